"""A cell is one algorithm's run on one trace: the unit that is measured, and saved."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from lutui import opt
from lutui.engine.algorithm import Algorithm
from lutui.engine.batch import Batch, Charges
from lutui.engine.rule import Rule
from lutui.engine.runner import estimated_seconds
from lutui.engine.settings import DEFAULT_K
from lutui.engine.trace import Trace
from lutui.predictors.learning import Static
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.spec import require
from lutui.sweeps.grid import ACCESSES, OPT_LOWER, Grid, Maker, Point
from lutui.traces import GENERATORS
from lutui.user.classes import UserClass
from lutui.user.policy import UserPolicy


class Cell(NamedTuple):
    """What cannot change the cost is blank, so that points share the cells that they can."""

    trace: str
    seed: int
    predictor: str
    k: int
    algorithm: str


class Measurement(NamedTuple):
    """Costs are in the full model."""

    items: int
    requests: int
    access: int
    paid_swaps: int = 0
    held_out_requests: int = 0
    held_out_cost: int = 0


Job = tuple[Cell, ...]


def cell_at(grid: Grid, point: Point, seed: int, algorithm: str) -> Cell:
    one = grid.algorithms[algorithm]
    eps, pred, coins = False, algorithm == ACCESSES, False
    if one is not None:
        eps, pred, coins = one.uses_eps, one.uses_pred, one.uses_coins
    predictor = grid.predictors[point.predictor]
    noisy = not isinstance(predictor, Rule) or predictor.uses_coins or predictor.sees_future
    seeded = grid.generated or coins or (pred and noisy)
    return Cell(point.trace, seed * seeded, point.predictor * pred, point.k * eps, algorithm)


def runs_users_code(grid: Grid, cell: Cell) -> bool:
    """A class from a file, or one that a script has added to the built-ins."""
    return any(
        isinstance(part, UserPolicy | UserClass) or not type(part).__module__.startswith("lutui.")
        for part in (grid.algorithms[cell.algorithm], grid.predictors.get(cell.predictor))
        if part is not None
    )


class Efforts:
    """Rough seconds for each piece of a sweep, to order its jobs and to move its bar."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.sizes = {name: _size(name, source) for name, source in grid.traces.items()}

    def of_job(self, job: Job) -> float:
        return self.of_prediction(job[0]) + sum(map(self.of_cell, job))

    def of_prediction(self, cell: Cell) -> float:
        predictor = self.grid.predictors.get(cell.predictor)
        if isinstance(predictor, Rule):
            return self._seconds(cell, scans=3 * predictor.scans)
        return self._seconds(cell, plain=True) if predictor else 0

    def of_cell(self, cell: Cell) -> float:
        algorithm = self.grid.algorithms[cell.algorithm]
        if algorithm is None:
            return 0 if cell.algorithm == ACCESSES else 3 * self._seconds(cell)
        return self._seconds(cell, algorithm.scans, not algorithm.compiles)

    def _seconds(self, cell: Cell, scans: int = 0, plain: bool = False) -> float:
        return estimated_seconds(*self.sizes[cell.trace], scans, plain)


def _size(name: str, source: Trace | Maker) -> tuple[int, int]:
    if isinstance(source, Trace):
        return source.n, len(source)
    generator = GENERATORS.build(name)
    return generator.n, generator.m


def jobs_for(efforts: Efforts, cells: Iterable[Cell]) -> list[Job]:
    """Seed by seed, the quick ones first. Cells share a prediction, unless they far outlast it."""
    jobs: dict[object, list[Cell]] = {}
    for cell in cells:
        algorithm = efforts.grid.algorithms[cell.algorithm]
        alone = algorithm is not None and (
            not algorithm.compiles
            or efforts.of_cell(cell) > max(0.5, 10 * efforts.of_prediction(cell))
        )
        jobs.setdefault(cell if alone else cell[:3], []).append(cell)
    return sorted(map(tuple, jobs.values()), key=lambda job: (job[0].seed, efforts.of_job(job)))


def measure(grid: Grid, job: Job) -> list[Measurement]:
    source, seed, name = grid.traces[job[0].trace], job[0].seed, job[0].predictor
    efforts = Efforts(replace(grid, traces={job[0].trace: source}))
    with progress.task("Measuring", efforts.of_job(job)) as advance:
        trace = source if isinstance(source, Trace) else source.load(seed)
        predictor = grid.predictors[name] if name else Static()
        scenario = Scenario(trace, predictor, name, DEFAULT_K, seed)
        held_out = math.floor(len(trace) * grid.holdout)
        require(held_out > 0 or not grid.holdout, "the trace is too short to hold any of it out")
        bracket = cache(lambda: opt.bracket(trace))
        with progress.portion(advance, efforts.of_prediction(job[0])):
            accesses = scenario.prediction.raw_cost.access if name else 0

        def measurement(cell: Cell) -> Measurement:
            algorithm, k = grid.algorithms[cell.algorithm], cell.k or DEFAULT_K
            with progress.portion(advance, efforts.of_cell(cell)):
                if algorithm is not None:
                    at_k = scenario.with_k(k) if name else replace(scenario, k=k)
                    return _serve(at_k, algorithm, held_out)
                if cell.algorithm == ACCESSES:
                    return Measurement(trace.n, len(trace), accesses)
                lower, upper = bracket()
                return Measurement(
                    trace.n, len(trace), lower if cell.algorithm == OPT_LOWER else upper
                )

        return [measurement(cell) for cell in job]


def _serve(scenario: Scenario, algorithm: Algorithm, held_out: int) -> Measurement:
    length, late = len(scenario.trace), []

    def watch(batch: Batch, charges: Charges) -> None:
        if (before := length - held_out - batch.first) < batch.size:
            late.append(int(charges.totals[max(before, 0) :].sum()))

    # A numbered run ignores a trace's recorded coins, which would make every seed the same.
    cost = scenario.cost(algorithm, run=0, watch=watch)
    return Measurement(scenario.trace.n, length, *cost, held_out, sum(late))
