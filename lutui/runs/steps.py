"""Each request's cost under each algorithm, as CSV."""

import csv
from collections.abc import Iterator
from itertools import count, islice
from typing import IO

from lutui import progress
from lutui.algorithms.pred import Pred
from lutui.engine.algorithm import Algorithm
from lutui.engine.cost_model import CostModel
from lutui.opt import exact
from lutui.runs.compare import OPT, ComparisonJob
from lutui.runs.scenario import Scenario
from lutui.text import spreadsheet_safe


def write_steps(job: ComparisonJob, file: IO[str]) -> None:
    """A row a request. OPT has a column only if it is exact."""
    scenario, model, trace = job.scenario, job.model, job.scenario.trace
    columns = {name: _costs(scenario, each, model) for name, each in job.algorithms.items()}
    with progress.task("Writing the steps", len(trace) * (1 + job.exact_opt)) as advance:
        if job.exact_opt:
            with progress.portion(advance, len(trace)):
                columns[OPT] = _costs(Scenario.of(exact.schedule(trace)), Pred(), model)
        names = [spreadsheet_safe(name) for name in trace.names]
        rows = zip(count(1), map(names.__getitem__, trace.requests), *columns.values())
        writer = csv.writer(file)
        writer.writerow(["request", "item", *map(spreadsheet_safe, columns)])
        while some := list(islice(rows, 2_000)):
            writer.writerows(some)
            advance(len(some))


def _costs(scenario: Scenario, algorithm: Algorithm, model: CostModel) -> Iterator[int]:
    for charges in scenario.charges(algorithm):
        yield from model.convert(charges.totals, 1).tolist()
