"""Giving up on work that does not end. A loop in compiled code cannot even be interrupted."""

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
    def __init__(self) -> None:
        self.last = time.process_time()

    def task(self, label: str, total: float | None) -> AbstractContextManager[progress.Advance]:
        return nullcontext(self.beat)

    def beat(self, amount: float = 0) -> None:
        self.last = time.process_time()


def watched(work: Callable[[], T], name: str, waiting: Callable[[], None] = lambda: None) -> T:
    """Run the work silently, on a thread that is left behind if it stops making progress."""
    background = Background(work, heartbeat := _Heartbeat())
    try:
        while not wait([background.outcome], timeout=0.2).done:
            waiting()
            if _is_compiling():
                heartbeat.beat()
            if time.process_time() - heartbeat.last > TIMEOUT:
                raise Stuck(f"{name} made no progress for {TIMEOUT} s: a loop may never end")
        return background.outcome.result()
    finally:
        background.cancel()


def _is_compiling() -> bool:
    modules = (frame.f_globals.get("__name__", "") for frame in sys._current_frames().values())
    return any(module.startswith(("numba", "llvmlite")) for module in modules)
