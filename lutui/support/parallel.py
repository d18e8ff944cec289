"""Running many tasks: in this process, on every core, or on a Dask cluster.

Worker processes come from loky: `multiprocessing` would run an unguarded script again in every
worker, and its pools cannot be stopped in the middle of a task.
"""

import itertools
import logging
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.spec import require, whole_number
from lutui.support.threads import cores

if TYPE_CHECKING:
    from multiprocessing.queues import SimpleQueue

# After a SIGTERM, loky's helper process tidies up as it should, but would warn of that.
_QUIET = "ignore:resource_tracker"
# loky would take the memory that compiling needs for a leak, and replace the worker.
_KEPT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}

T = TypeVar("T")  # a task
R = TypeVar("R")  # its result

MAX_WORKERS = 1024
CONNECT_SECONDS = 5
LEAST_IN_FLIGHT = 64  # tasks on a cluster, which leaves work for workers that join later
COMPILING = -1  # in a worker's report, in place of a task's number
REPORT_SECONDS = 0.2  # between a worker's reports of how far its task is

# In a worker:
_function: Callable[[object], object]
_reports: "SimpleQueue[tuple[int, float]]"  # of a task's number, and how far it is


class WorkerDied(InputError):
    """A worker process crashed, or was killed."""


class Pool(NamedTuple, Generic[T, R]):
    """Where `run_tasks` sends its tasks."""

    submit: Callable[[T], Future[R]]
    room: int  # how many tasks to keep in flight
    check: Callable[[], None] = lambda: None  # raises if waiting longer is of no use
    share: Callable[[Future[R]], float] = lambda future: 0  # how far an unfinished task is


@contextmanager
def on_processes(function: Callable[[T], R], count: int) -> Iterator[Pool[T, R]]:
    """A pool of `count` processes that call `function`. They start with the first task."""
    from loky import ProcessPoolExecutor
    from loky.backend import get_context

    if _QUIET not in sys.warnoptions:
        sys.warnoptions.append(_QUIET)
    reports = get_context().SimpleQueue()
    given = pickle.dumps(function), reports, os.getpid()
    executor = ProcessPoolExecutor(count, initializer=_start_worker, initargs=given, env=_KEPT)
    numbers, new = WeakKeyDictionary[Future[R], int](), itertools.count()
    shares: dict[int, float] = {}

    def submit(task: T) -> Future[R]:
        with _deaf_to_ctrl_c():
            future: Future[R] = executor.submit(_call, number := next(new), task)
        numbers[future] = number
        return future

    def share(future: Future[R]) -> float:
        while not reports.empty():
            number, done = reports.get()
            with progress.compiling() if number == COMPILING else nullcontext():
                shares[number] = done
        return shares.get(numbers[future], 0)

    try:
        yield Pool(submit, 4 * count, share=share)
    except BrokenExecutor:
        raise WorkerDied("a worker died; if memory ran out, try fewer --workers") from None
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Block Ctrl-C for any process that starts meanwhile, for its parent does the stopping."""
    if sys.platform == "win32":  # which has no such mask
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # started later, it would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(function: bytes, reports: "SimpleQueue[tuple[int, float]]", parent: int) -> None:
    """Set up a worker process, which ends when its parent does."""

    def watch() -> None:
        """Tell the parent of any compiling, and end this process when the parent is gone."""
        while os.getppid() == parent:
            time.sleep(REPORT_SECONDS)
            if progress.last_compiling() > time.monotonic() - REPORT_SECONDS:
                reports.put((COMPILING, 0))
        os._exit(0)

    global _function, _reports
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # what a task prints is no part of the result
    threading.Thread(target=watch, daemon=True).start()
    _function, _reports = pickle.loads(function), reports


def _call(number: int, task: object) -> object:
    """Run one task in a worker, and report its progress under its number."""
    done, told = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, told
        done += amount
        if time.monotonic() - told > REPORT_SECONDS:
            told = time.monotonic()
            _reports.put((number, done))

    with progress.listening(progress.Portion(advance, 1)):
        return _function(task)


@contextmanager
def on_cluster(function: Callable[[T], R], address: str) -> Iterator[Pool[T, R]]:
    """A pool of a Dask cluster's workers, which call `function`."""
    with _connected(address) as client:
        from distributed import KilledWorker

        def check() -> None:
            # A future whose result was on its way when the scheduler stopped would never end.
            if client.status != "running" or shared.cancelled():
                raise CancelledError

        def submit(task: T) -> Future[R]:
            # As bytes, because Dask looks for tasks of its own inside tuples and lists.
            future: Future[R] = executor.submit(_call_pickled, shared, pickle.dumps(task))
            return future

        try:
            threads = sum(client.nthreads().values())
            if not threads:
                progress.notice(f"Waiting for workers to join {address}")
            executor = client.get_executor(pure=False)
            with warnings.catch_warnings(action="ignore"):  # that a long trace is large
                shared = client.submit(_load, pickle.dumps(function), pure=False)
            yield Pool(submit, max(LEAST_IN_FLIGHT, 4 * threads), check)
        except KilledWorker:
            raise InputError(f"a task kept killing the workers of {address}") from None
        except Exception as error:
            if isinstance(error, CancelledError) or client.status != "running":
                raise InputError(f"the Dask scheduler at {address} has stopped") from None
            raise


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """A Dask client for the scheduler at this address."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs the dask extra: pip install distributed") from None
    require(bool(address.strip()), "give the scheduler's address, as tcp://HOST:8786")
    with _silenced():
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        with closing(client):  # which cancels its tasks
            yield client


@contextmanager
def _silenced() -> Iterator[None]:
    """Silence Dask's logs, which have tracebacks for a lost connection and for cancelled tasks."""
    names = "distributed", "distributed.client", "tornado.application", "asyncio"
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _load(function: bytes) -> object:
    """Unpickle the function, on a worker of the cluster."""
    return pickle.loads(function)


def _call_pickled(function: Callable[[T], R], task: bytes) -> R:
    """Unpickle a task and run it, on a worker of the cluster."""
    return function(pickle.loads(task))


def run_tasks(
    function: Callable[[T], R],
    tasks: Iterable[T],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    advance: Callable[[T, float], None] = lambda task, share: None,
    apart: bool = False,
) -> Generator[tuple[T, R], None, None]:
    """Each task with its result, as they finish. `tasks` may be endless.

    `function` must come from a module, not from the running script. It is sent to each worker
    once, so bind large data to it with `functools.partial`. A task's exception is raised here.
    Closing the generator (`contextlib.closing`) stops the work at once. `advance` hears of each
    further share of a task that is done, as far as `function` reports it through a `progress.task`.
    A single worker is this process itself, unless it must be `apart`.
    """
    require(workers is None or scheduler is None, "give --workers or --scheduler, not both")
    count = cores() if workers is None else whole_number(workers, "workers", 1, MAX_WORKERS)
    if scheduler is None and count == 1 and not apart:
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
