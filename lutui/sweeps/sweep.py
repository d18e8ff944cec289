"""Running a grid: only the cells that are not finished yet, saving each as it comes."""

import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from itertools import product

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
from lutui.support.errors import InputError
from lutui.support.files import PathLike
from lutui.support.forks import closing_servers
from lutui.support.parallel import run_tasks
from lutui.support.spec import Specs, require
from lutui.support.threads import Part, run_parts
from lutui.sweeps.grid import (
    ACCESSES,
    OPT_LOWER,
    Cell,
    Epsilons,
    Grid,
    Measurement,
    TraceMaker,
    cell_at,
)
from lutui.sweeps.results import Results
from lutui.sweeps.store import Store, code_digest
from lutui.traces import GENERATORS
from lutui.user.classes import UserClass
from lutui.user.policy import UserPolicy

Job = tuple[Cell, ...]  # cells that one worker measures on one trace and prediction

LONG_CELL_SECONDS = 0.5  # a cell that takes less is not worth a job of its own


def sweep(
    source: Trace | str | Sequence[str],
    algorithms: Specs | None = None,
    *,
    predictor: Specs | None = None,
    eps: Epsilons | None = None,
    seeds: int | None = None,
    seed: int = 0,
    cost_model: str = "full",
    holdout: float = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    store: PathLike | None = None,
    fresh: bool = False,
    resume: bool = False,
) -> Results:
    """What the algorithms, PRED and MTF pay for every trace, predictor, ε and seed.

    `source` is a trace, or generators' SPECs. In any SPEC a parameter may have several values:
    `sweep("zipf:s=0.5,1,2", eps=[0.1, 0.5]).ratios("mtf")`.
    """
    with closing_servers():
        grid = Grid.of(
            source,
            algorithms,
            predictor=predictor,
            eps=eps,
            seeds=seeds,
            seed=seed,
            cost_model=cost_model,
            holdout=holdout,
        )
        return run(grid.with_algorithms("pred,mtf"), workers, scheduler, store, fresh, resume)


def run(
    grid: Grid,
    workers: int | None = None,
    scheduler: str | None = None,
    store: PathLike | None = None,
    fresh: bool = False,
    resume: bool = False,
) -> Results:
    """Measure the grid's cells that the store does not have, and return the costs of all.

    Ctrl-C raises `progress.Stopped` with the finished ones, if there are any.
    """
    require(not (fresh and resume), "give --fresh or --resume, not both")
    every = product(grid.points, grid.seeds, grid.algorithms)
    cells = dict.fromkeys(cell_at(grid, *where) for where in every)
    # A user's code may read a model or a file, and we would not see that change.
    user_cells = [cell for cell in cells if runs_users_code(grid, cell)]
    with closing(Store(store, grid)) as kept:
        # Old costs are deleted, or they would come back if this run were stopped and resumed.
        if fresh:
            kept.forget(cells)
        elif not resume:
            if left := len(kept.load(user_cells)):
                progress.notice(f"Without --resume, {left:,} cells of your code are measured again")
            kept.forget(user_cells)
        measured = kept.load(cells)
        if measured:
            progress.notice(
                f"{len(measured):,} of {len(cells):,} cells were finished earlier; "
                "--fresh measures them again"
            )
        estimates = TimeEstimates(grid)
        missing = (cell for cell in cells if cell not in measured)
        jobs = {job: estimates.of_job(job) for job in jobs_for(estimates, missing)}
        work = partial(
            _measure_on_worker, replace(grid, points=[]), code_digest() if scheduler else None
        )

        def measure_all() -> None:
            """Run the jobs on the workers, and save each one's cells as it finishes."""
            with progress.task("Sweeping", sum(jobs.values())) as advance:
                finished = run_tasks(
                    work,
                    jobs,
                    workers=workers,
                    scheduler=scheduler,
                    advance=lambda job, share: advance(share * jobs[job]),
                )
                with closing(finished):
                    for job, costs in finished:
                        new = dict(zip(job, costs, strict=True))
                        kept.save(new)
                        measured.update(new)

        try:
            run_parts(
                "Sweeping", [Part(measure_all, advice=_options_to_shorten(grid), threaded=False)]
            )
        except (KeyboardInterrupt, InputError) as error:
            if measured and kept.usable:
                again = "a rerun with --resume" if user_cells else "a rerun"
                progress.notice(f"{len(measured):,} of {len(cells):,} cells are kept for {again}")
            if measured and isinstance(error, KeyboardInterrupt):
                raise progress.Stopped(Results(grid, measured)) from None
            raise
        kept.forget(user_cells)
        kept.forget_old()
    return Results(grid, measured)


def _options_to_shorten(grid: Grid) -> str:
    """The options that would make this sweep shorter, as advice for the progress bar."""
    choices = {"--seeds": grid.seeds, "--eps": grid.ks, "--predictor": grid.predictors}
    several = [option for option, values in choices.items() if len(values) > 1]
    return "--limit N, or fewer of " + ", ".join([*several, "--algorithms"])


def _measure_on_worker(grid: Grid, code: bytes | None, job: Job) -> list[Measurement]:
    """Measure a job, after checking that this process has the code whose digest is given."""
    require(code in (None, code_digest()), "a worker has another version of lutui or of numpy")
    return measure(grid, job)


def runs_users_code(grid: Grid, cell: Cell) -> bool:
    """Whether the cell runs a class from a file, or one that a script added to the built-ins."""
    return any(
        isinstance(part, UserPolicy | UserClass) or not type(part).__module__.startswith("lutui.")
        for part in (grid.algorithms[cell.algorithm], grid.predictors.get(cell.predictor))
        if part is not None
    )


class TimeEstimates:
    """Rough seconds for each piece of a sweep, to order its jobs and to move its bar."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.sizes = {name: _trace_size(name, source) for name, source in grid.traces.items()}

    def of_job(self, job: Job) -> float:
        """Seconds for the job's prediction and all its cells."""
        return self.of_prediction(job[0]) + sum(map(self.of_cell, job))

    def of_prediction(self, cell: Cell) -> float:
        """Seconds to run the cell's predictor over its trace."""
        predictor = self.grid.predictors.get(cell.predictor)
        if isinstance(predictor, Rule):
            return self._seconds(cell, scans=3 * predictor.scans)
        return self._seconds(cell, plain=True) if predictor else 0

    def of_cell(self, cell: Cell) -> float:
        """Seconds to run the cell's algorithm, once the prediction is made."""
        algorithm = self.grid.algorithms[cell.algorithm]
        if algorithm is None:
            return 0 if cell.algorithm == ACCESSES else 3 * self._seconds(cell)
        return self._seconds(cell, algorithm.scans, not algorithm.compiles)

    def _seconds(self, cell: Cell, scans: int = 0, plain: bool = False) -> float:
        """Seconds for one pass over the cell's trace, compiled or in plain Python."""
        return estimated_seconds(*self.sizes[cell.trace], scans, plain)


def _trace_size(name: str, source: Trace | TraceMaker) -> tuple[int, int]:
    """A trace's numbers of items and of requests, without generating it."""
    if isinstance(source, Trace):
        return source.n, len(source)
    generator = GENERATORS.build(name)
    return generator.n, generator.m


def jobs_for(estimates: TimeEstimates, cells: Iterable[Cell]) -> list[Job]:
    """Group cells into jobs, ordered by seed and then with the quick ones first.

    Cells share a job, and so a prediction, unless they take far longer than the prediction does.
    """
    jobs: dict[object, list[Cell]] = {}
    for cell in cells:
        algorithm = estimates.grid.algorithms[cell.algorithm]
        alone = algorithm is not None and (
            not algorithm.compiles
            or estimates.of_cell(cell) > max(LONG_CELL_SECONDS, 10 * estimates.of_prediction(cell))
        )
        key = cell if alone else (cell.trace, cell.seed, cell.predictor)
        jobs.setdefault(key, []).append(cell)
    return sorted(map(tuple, jobs.values()), key=lambda job: (job[0].seed, estimates.of_job(job)))


def measure(grid: Grid, job: Job) -> list[Measurement]:
    """Make the job's trace and prediction, and measure each of its cells on them."""
    source = grid.traces[job[0].trace]
    seed, name = job[0].seed, job[0].predictor
    estimates = TimeEstimates(replace(grid, traces={job[0].trace: source}))
    with progress.task("Measuring", estimates.of_job(job)) as advance:
        trace = source if isinstance(source, Trace) else source.load(seed)
        predictor = grid.predictors[name] if name else Static()
        scenario = Scenario(trace, predictor, name, DEFAULT_K, seed)
        held_out = math.floor(len(trace) * grid.holdout)
        require(held_out > 0 or not grid.holdout, "the trace is too short to hold any of it out")
        bracket = cache(lambda: opt.bracket(trace))
        with progress.portion(advance, estimates.of_prediction(job[0])):
            accesses = scenario.prediction.raw_cost.access if name else 0

        def measurement(cell: Cell) -> Measurement:
            """Measure one cell: an algorithm, the predictor's accesses, or a bound on OPT."""
            algorithm = grid.algorithms[cell.algorithm]
            k = cell.k or DEFAULT_K
            with progress.portion(advance, estimates.of_cell(cell)):
                if algorithm is not None:
                    at_k = scenario.with_k(k) if name else replace(scenario, k=k)
                    return _run_algorithm(at_k, algorithm, held_out)
                if cell.algorithm == ACCESSES:
                    return Measurement(trace.n, len(trace), accesses)
                lower, upper = bracket()
                return Measurement(
                    trace.n, len(trace), lower if cell.algorithm == OPT_LOWER else upper
                )

        return [measurement(cell) for cell in job]


def _run_algorithm(scenario: Scenario, algorithm: Algorithm, held_out: int) -> Measurement:
    """Measure an algorithm's cost on the whole trace, and on its last `held_out` requests."""
    length = len(scenario.trace)
    held_out_costs = []

    def watch(batch: Batch, charges: Charges) -> None:
        """Note what a batch's held-out requests cost."""
        before = length - held_out - batch.first
        if before < batch.size:
            held_out_costs.append(int(charges.totals[max(before, 0) :].sum()))

    # A numbered run ignores a trace's recorded coins, which would make every seed the same.
    cost = scenario.cost(algorithm, run=0, watch=watch)
    return Measurement(scenario.trace.n, length, *cost, held_out, sum(held_out_costs))
