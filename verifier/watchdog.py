"""Giving up on the verifier's own work if it does not end, as a planted bug's may not.

A loop in compiled code cannot even be interrupted. A user's class has a timeout of its own, in
`lutui.support.forks`.
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.threads import Background

T = TypeVar("T")

TIMEOUT = 60  # seconds of this process's processor time, so that a busy machine raises no alarm


class Stuck(InputError):
    """Some work has made no progress for `TIMEOUT` seconds."""


class _Heartbeat(progress.Listener):
    """Remembers when the work last reported progress."""

    def __init__(self) -> None:
        self.last = time.process_time()

    def task(self, label: str, total: float | None) -> AbstractContextManager[progress.Advance]:
        return nullcontext(self.beat)

    def beat(self, amount: float = 0) -> None:
        """Note that the work has just made progress."""
        self.last = time.process_time()


def watched(work: Callable[[], T], name: str, on_tick: Callable[[], None] = lambda: None) -> T:
    """Run the work silently and return its result, or raise `Stuck` if it stops making progress.

    Its thread is then left behind. `on_tick` is called on this thread while it waits.
    """
    heartbeat = _Heartbeat()
    background = Background(work, heartbeat)
    try:
        while not wait([background.outcome], timeout=0.2).done:
            on_tick()
            if _is_compiling():
                heartbeat.beat()
            if time.process_time() - heartbeat.last > TIMEOUT:
                raise Stuck(f"{name} made no progress for {TIMEOUT} s: a loop may never end")
        return background.outcome.result()
    finally:
        background.cancel()


def _is_compiling() -> bool:
    """Whether any thread is inside numba's compiler, which reports no progress."""
    modules = (frame.f_globals.get("__name__", "") for frame in sys._current_frames().values())
    return any(module.startswith(("numba", "llvmlite")) for module in modules)
