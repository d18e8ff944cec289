"""Each request's cost under each policy, as CSV."""

import csv
from collections.abc import Iterator
from itertools import count, islice
from typing import IO

from lutui import progress
from lutui.algorithms.pred import Pred
from lutui.engine.algorithm import Algorithm
from lutui.engine.cost_model import CostModel
from lutui.opt import exact
from lutui.runs.compare import OPT, PATIENCE_IF_ASKED, Comparison
from lutui.runs.scenario import Scenario
from lutui.text import spreadsheet_safe


def write_steps(comparison: Comparison, file: IO[str]) -> None:
    """A row a request. OPT has a column only if its schedule can be computed."""
    scenario, model = comparison.scenario, comparison.cost_model
    trace = scenario.trace
    columns = {
        name: _costs(scenario, algorithm, model) for name, algorithm in comparison.policies.items()
    }
    if comparison.opt and comparison.opt.exact and exact.seconds_for(trace) <= PATIENCE_IF_ASKED:
        columns[OPT] = _costs(Scenario.of(exact.schedule(trace)), Pred(), model)
    names = [spreadsheet_safe(name) for name in trace.names]
    rows = zip(count(1), map(names.__getitem__, trace.requests), *columns.values())
    writer = csv.writer(file)
    writer.writerow(["request", "item", *map(spreadsheet_safe, columns)])
    with progress.task("Writing the steps", len(trace)) as advance:
        while some := list(islice(rows, 50_000)):
            writer.writerows(some)
            advance(len(some))


def _costs(scenario: Scenario, algorithm: Algorithm, model: CostModel) -> Iterator[int]:
    for charges in scenario.charges(algorithm):
        yield from model.convert(charges.totals, 1).tolist()
