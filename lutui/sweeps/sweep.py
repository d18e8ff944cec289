"""Running a grid: only the cells that are not finished yet, saving each as it comes."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import product

from lutui.engine.trace import Trace
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.files import PathLike
from lutui.support.forks import closing_servers
from lutui.support.parallel import run_tasks
from lutui.support.spec import Specs, require
from lutui.support.threads import Part, run_parts
from lutui.sweeps.cells import (
    Efforts,
    Job,
    Measurement,
    cell_at,
    jobs_for,
    measure,
    runs_users_code,
)
from lutui.sweeps.grid import Epsilons, Grid
from lutui.sweeps.results import Results
from lutui.sweeps.store import Store, code_digest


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
        return run(grid.measuring("pred,mtf"), workers, scheduler, store, fresh, resume)


def run(
    grid: Grid,
    workers: int | None = None,
    scheduler: str | None = None,
    store: PathLike | None = None,
    fresh: bool = False,
    resume: bool = False,
) -> Results:
    require(not (fresh and resume), "give --fresh or --resume, not both")
    every = product(grid.points, grid.seeds, grid.algorithms)
    cells = dict.fromkeys(cell_at(grid, *where) for where in every)
    # A user's code may read a model or a file, and we would not see that change.
    users = [cell for cell in cells if runs_users_code(grid, cell)]
    with closing(Store(store, grid)) as kept:
        if not (fresh or resume) and (left := len(kept.load(users))):
            progress.notice(f"Without --resume, {left:,} cells of your code are measured again")
        # Forgotten, or they would come back if this run were stopped and resumed.
        kept.forget(cells if fresh else [] if resume else users)
        measured = kept.load(cells)
        if measured:
            progress.notice(
                f"{len(measured):,} of {len(cells):,} cells were finished earlier; "
                "--fresh measures them again"
            )
        efforts = Efforts(grid)
        missing = (cell for cell in cells if cell not in measured)
        jobs = {job: efforts.of_job(job) for job in jobs_for(efforts, missing)}
        work = partial(_measure, replace(grid, points=[]), code_digest() if scheduler else None)

        def measure_all() -> None:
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
            run_parts("Sweeping", [Part(measure_all, advice=_shorter(grid), threaded=False)])
        except (KeyboardInterrupt, InputError) as error:
            if measured and kept.usable:
                again = "a rerun with --resume" if users else "a rerun"
                progress.notice(f"{len(measured):,} of {len(cells):,} cells are kept for {again}")
            if measured and isinstance(error, KeyboardInterrupt):
                raise progress.Stopped(Results(grid, measured)) from None
            raise
        kept.forget(users)
        kept.forget_old()
    return Results(grid, measured)


def _shorter(grid: Grid) -> str:
    choices = {"--seeds": grid.seeds, "--eps": grid.ks, "--predictor": grid.predictors}
    several = [option for option, values in choices.items() if len(values) > 1]
    return "--limit N, or fewer of " + ", ".join([*several, "--algorithms"])


def _measure(grid: Grid, code: bytes | None, job: Job) -> list[Measurement]:
    require(code in (None, code_digest()), "a worker has another version of lutui or of numpy")
    return measure(grid, job)
