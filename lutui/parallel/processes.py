"""Worker processes on this machine, through loky.

`multiprocessing` would run an unguarded script again in every worker, and its pools cannot be
stopped in the middle of a task.
"""

import itertools
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from lutui import progress
from lutui.errors import InputError

# After a SIGTERM, loky's helper process tidies up as it should, but would warn of that.
_QUIET = "ignore:resource_tracker"

REPORT_SECONDS = 0.2  # between a worker's reports of how far its task is

# In a worker:
_function: Callable[[Any], Any]
_reports: Any


class Pool(NamedTuple):
    submit: Callable[[Any], Future[Any]]
    room: int  # how many tasks to keep in flight
    check: Callable[[], None] = lambda: None  # raises if waiting longer is of no use
    share: Callable[[Future[Any]], float] = lambda future: 0  # how far an unfinished task is


@contextmanager
def on_processes(function: Callable[[Any], Any], count: int) -> Iterator[Pool]:
    """Workers start with the first task."""
    from loky import ProcessPoolExecutor
    from loky.backend import get_context

    sys.warnoptions += [_QUIET] * (_QUIET not in sys.warnoptions)
    reports = get_context().SimpleQueue()
    given = pickle.dumps(function), reports, os.getpid()
    executor = ProcessPoolExecutor(count, initializer=_start_worker, initargs=given)
    numbers, new = WeakKeyDictionary[Future[Any], int](), itertools.count()
    shares: dict[int, float] = {}

    def submit(task: Any) -> Future[Any]:
        with _deaf_to_ctrl_c():
            future: Future[Any] = executor.submit(_call, number := next(new), task)
        numbers[future] = number
        return future

    def share(future: Future[Any]) -> float:
        while not reports.empty():
            shares.update([reports.get()])
        return shares.get(numbers[future], 0)

    try:
        yield Pool(submit, 4 * count, share=share)
    except BrokenExecutor:
        raise InputError("a worker died; if memory ran out, try fewer --workers") from None
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A process that starts meanwhile inherits this: the parent does the stopping."""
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


def _start_worker(function: bytes, reports: Any, parent: int) -> None:
    def end_with_the_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(0)

    global _function, _reports
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # what a task prints is no part of the result
    threading.Thread(target=end_with_the_parent, daemon=True).start()
    _function, _reports = pickle.loads(function), reports


def _call(number: int, task: Any) -> Any:
    done, told = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, told
        done += amount
        if time.monotonic() - told > REPORT_SECONDS:
            told = time.monotonic()
            _reports.put((number, done))

    with progress.listening(progress.Portion(advance, 1)):
        return _function(task)
