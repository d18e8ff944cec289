"""A cell is one algorithm's run on one trace: the unit that is measured, and saved."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from lutui import opt
from lutui.engine.algorithm import Algorithm
from lutui.engine.epsilon import DEFAULT_K
from lutui.engine.rule import Rule
from lutui.engine.trace import Trace
from lutui.engine.user.loading import UserClass
from lutui.engine.user.policy import UserPolicy
from lutui.predictors.learning import Static
from lutui.runs.scenario import Scenario
from lutui.spec import require
from lutui.sweeps.grid import ACCESSES, OPT_LOWER, Grid, Point


class Cell(NamedTuple):
    """What cannot change the cost is blank, so that points share the cells that they can."""

    trace: str
    seed: int
    predictor: str
    k: int
    algorithm: str


class Outcome(NamedTuple):
    """Costs are in the full model."""

    items: int
    requests: int
    access: int
    paid_swaps: int = 0
    held_out_requests: int = 0
    held_out_cost: int = 0


Job = tuple[Cell, ...]


def cell_at(grid: Grid, point: Point, seed: int, algorithm: str) -> Cell:
    policy = grid.algorithms[algorithm]
    eps, pred, coins = False, algorithm == ACCESSES, False
    if policy is not None:
        eps, pred, coins = policy.uses_eps, policy.uses_pred, policy.uses_coins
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


def jobs_for(grid: Grid, cells: Iterable[Cell]) -> list[Job]:
    """Cells that share a prediction go together. A user's policy is slow, and goes alone."""
    jobs: dict[object, list[Cell]] = {}
    for cell in cells:
        algorithm = grid.algorithms[cell.algorithm]
        alone = algorithm is not None and not algorithm.compiles
        jobs.setdefault(cell if alone else cell[:3], []).append(cell)
    return [tuple(job) for job in jobs.values()]


def measure(grid: Grid, job: Job) -> list[Outcome]:
    source, seed, name = grid.traces[job[0].trace], job[0].seed, job[0].predictor
    trace = source if isinstance(source, Trace) else source.load(seed)
    scenario = Scenario(trace, grid.predictors[name] if name else Static(), name, DEFAULT_K, seed)
    held_out = math.floor(len(trace) * grid.holdout)
    require(held_out > 0 or not grid.holdout, "the trace is too short to hold any of it out")
    bracket = cache(lambda: opt.bracket(trace))

    def outcome(cell: Cell) -> Outcome:
        policy, k = grid.algorithms[cell.algorithm], cell.k or DEFAULT_K
        if policy is not None:
            return _serve(scenario.with_k(k) if name else replace(scenario, k=k), policy, held_out)
        if cell.algorithm == ACCESSES:
            return Outcome(trace.n, len(trace), scenario.prediction.raw_cost.access)
        lower, upper = bracket()
        return Outcome(trace.n, len(trace), lower if cell.algorithm == OPT_LOWER else upper)

    return [outcome(cell) for cell in job]


def _serve(scenario: Scenario, policy: Algorithm, held_out: int) -> Outcome:
    length = len(scenario.trace)
    access = swaps = held_out_cost = 0
    before = length - held_out
    # A numbered run ignores a trace's recorded coins, which would make every seed the same.
    for charges in scenario.charges(policy, run=0):
        cost = charges.cost
        access, swaps = access + cost.access, swaps + cost.paid_swaps
        if before < len(charges.access):
            held_out_cost += int(charges.totals[max(before, 0) :].sum())
        before -= len(charges.access)
    return Outcome(scenario.trace.n, length, access, swaps, held_out, held_out_cost)
