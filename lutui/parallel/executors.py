"""One way to run many tasks: in this process, on every core, or on a Dask cluster."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from itertools import islice
from typing import TypeVar

from lutui import progress
from lutui.parallel.cluster import on_cluster
from lutui.parallel.processes import on_processes
from lutui.spec import require, whole_number
from lutui.threads import cores

T = TypeVar("T")
R = TypeVar("R")

MAX_WORKERS = 1024


def run_tasks(
    function: Callable[[T], R],
    tasks: Iterable[T],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    advance: Callable[[T, float], None] = lambda task, share: None,
) -> Generator[tuple[T, R], None, None]:
    """Each task with its result, as they finish. `tasks` may be endless.

    `function` must come from a module, not from the running script. It is sent to each worker
    once, so bind large data to it with `functools.partial`. A task's exception is raised here.
    Closing the generator (`contextlib.closing`) stops the work at once. `advance` hears of each
    further share of a task that is done, as far as `function` reports it through a `progress.task`.
    """
    require(workers is None or scheduler is None, "give --workers or --scheduler, not both")
    count = cores() if workers is None else whole_number(workers, "workers", 1, MAX_WORKERS)
    if scheduler is None and count == 1:
        for task in tasks:
            with progress.portion(partial(advance, task), 1):
                result = function(task)
            yield task, result
        return
    pool = on_processes(function, count) if scheduler is None else on_cluster(function, scheduler)
    waiting, running = iter(tasks), dict[Future[R], T]()
    heard = defaultdict[Future[R], float](float)
    with pool as (submit, room, check, share_of):
        while True:
            running |= {submit(task): task for task in islice(waiting, room - len(running))}
            if not running:
                return
            # Windows delivers Ctrl-C only between waits.
            done = wait(running, timeout=0.2, return_when=FIRST_COMPLETED).done
            for future, task in running.items():
                share = 1 if future in done else share_of(future)
                advance(task, share - heard[future])
                heard[future] = share
            # Results go out before a failure does, so that the caller can keep them.
            for future in sorted(done, key=lambda f: f.cancelled() or f.exception() is not None):
                del heard[future]
                yield running.pop(future), future.result()
            check()
