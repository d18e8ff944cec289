"""Giving up on work that does not end. A loop in compiled code cannot even be interrupted."""

import contextvars
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from lutui import progress
from lutui.errors import InputError

T = TypeVar("T")

PATIENCE = 60  # seconds of this process's processor time, so that a busy machine raises no alarm


class Stuck(InputError):
    pass


class _Pulse(progress.Listener):
    def __init__(self) -> None:
        self.last, self.abandoned = time.process_time(), False

    def task(self, label: str, total: float | None) -> AbstractContextManager[progress.Advance]:
        self.beat(0)
        return nullcontext(self.beat)

    def beat(self, amount: float) -> None:
        if self.abandoned:
            raise KeyboardInterrupt
        self.last = time.process_time()


def watched(work: Callable[[], T], name: str, waiting: Callable[[], None] = lambda: None) -> T:
    """Run it unseen, in a thread that is left behind if it stops making progress."""
    pulse, outcome = _Pulse(), Future[T]()

    def run() -> None:
        try:
            with progress.listening(pulse):
                outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    context = contextvars.copy_context()
    thread = threading.Thread(target=context.run, args=[run], name=progress.WORKER, daemon=True)
    thread.start()
    try:
        while not wait([outcome], timeout=0.2).done:
            waiting()
            if _is_compiling():
                pulse.beat(0)
            if time.process_time() - pulse.last > PATIENCE:
                raise Stuck(f"{name} made no progress for {PATIENCE} s: a loop may never end")
        return outcome.result()
    finally:
        pulse.abandoned = True
        thread.join(2)  # a user's class has the standard output while it runs


def _is_compiling() -> bool:
    modules = (frame.f_globals.get("__name__", "") for frame in sys._current_frames().values())
    return any(module.startswith(("numba", "llvmlite")) for module in modules)
