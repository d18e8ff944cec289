"""Each request's cost under each policy, as CSV."""

import csv
from collections.abc import Iterator
from itertools import count, islice
from typing import IO

from lutui import progress
from lutui.algorithms.pred import Pred
from lutui.engine.policy import Policy
from lutui.opt import exact
from lutui.runs.compare import OPT, PATIENCE_IF_ASKED, Comparison, discount
from lutui.runs.scenario import Scenario
from lutui.text import spreadsheet_safe


def write_steps(comparison: Comparison, file: IO[str]) -> None:
    """A row a request. OPT has a column only if its schedule can be computed."""
    scenario, less = comparison.scenario, discount(comparison.cost_model, 1)
    trace = scenario.trace
    columns = {name: _costs(scenario, policy, less) for name, policy in comparison.policies.items()}
    if comparison.opt and comparison.opt.exact and exact.seconds_for(trace) <= PATIENCE_IF_ASKED:
        columns[OPT] = _costs(Scenario.of(exact.schedule(trace)), Pred(), less)
    names = [spreadsheet_safe(name) for name in trace.names]
    rows = zip(count(1), map(names.__getitem__, trace.requests), *columns.values())
    writer = csv.writer(file)
    writer.writerow(["request", "item", *map(spreadsheet_safe, columns)])
    with progress.task("Writing the steps", len(trace)) as advance:
        while some := list(islice(rows, 50_000)):
            writer.writerows(some)
            advance(len(some))


def _costs(scenario: Scenario, policy: Policy, less: int) -> Iterator[int]:
    for charges in scenario.charges(policy):
        yield from (charges.totals - less).tolist()
