"""How long work tells whoever is watching what it is doing.

The library is silent unless a `Listener` is installed, which may end the work with `Cancelled`.
A job is one `task`, so that it has one bar and one estimate: give each of its steps a `portion`.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

Advance = Callable[[float], None]

THREAD_NAME = "lutui worker"  # of a thread whose work may be abandoned when the user leaves


class Listener:
    """Hears nothing; subclasses draw bars and show notices."""

    def task(self, label: str, total: float | None) -> AbstractContextManager[Advance]:
        return nullcontext(lambda amount: None)

    def notice(self, message: str) -> None:
        pass

    def advise(self, shorter: str) -> None:
        pass

    def preview(self, result: str) -> None:
        pass


class Forwarding(Listener):
    """Passes all that it hears on to an outer listener."""

    def __init__(self, outer: Listener) -> None:
        self.outer = outer

    def task(self, label: str, total: float | None) -> AbstractContextManager[Advance]:
        return self.outer.task(label, total)

    def notice(self, message: str) -> None:
        self.outer.notice(message)

    def advise(self, shorter: str) -> None:
        self.outer.advise(shorter)

    def preview(self, result: str) -> None:
        self.outer.preview(result)


class Cancelled(BaseException):
    """Unwinds work that is no longer wanted. Like Ctrl-C, no check may take it for a failure."""


class Stopped(KeyboardInterrupt):
    """Ctrl-C, with what was finished by then."""

    def __init__(self, finished: Any) -> None:
        super().__init__()
        self.finished = finished


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_compiling: set[object] = set()
_compiled_at = [-math.inf]


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send this thread's progress and notices to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def listener() -> Listener:
    """This thread's listener, or one that hears nothing."""
    return _listener.get() or Listener()


def task(label: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Report a piece of work: `with task("Reading", size) as advance:`, then `advance(amount)`."""
    return listener().task(label, total)


def notice(message: str) -> None:
    """Tell the user one line that is not part of the result."""
    listener().notice(message)


def advise(shorter: str) -> None:
    """Name the option that would shorten the task at hand. It shows if that turns out long."""
    listener().advise(shorter)


def preview(result: str) -> None:
    """Show a line of the result that is ready early, for as long as the task lasts."""
    listener().preview(result)


@contextmanager
def compiling() -> Iterator[None]:
    """Mark the block as compiling, here or in a worker. No estimate may count its time."""
    token = object()
    _compiling.add(token)
    try:
        yield
    finally:
        _compiling.remove(token)
        _compiled_at[0] = time.monotonic()


def last_compiling() -> float:
    """When anything was last compiling, by `time.monotonic`; infinite if something is now."""
    return math.inf if _compiling else _compiled_at[0]


class Portion(Forwarding):
    """Counts the tasks that it hears as `amount` of a larger one, and passes on their notices."""

    def __init__(self, advance: Advance, amount: float, outer: Listener | None = None) -> None:
        super().__init__(outer or listener())
        self.advance, self.left, self.busy = advance, amount, False

    def advise(self, shorter: str) -> None:
        """Ignore it: only the larger task knows which options its command has."""

    @contextmanager
    def task(self, label: str, total: float | None) -> Iterator[Advance]:
        # A task within a task is counted already, but is still a chance to cancel.
        worth = self.left / total if total and not self.busy else 0

        def advance(amount: float) -> None:
            step = min(amount * worth, self.left)
            self.left -= step
            self.advance(step)

        was_busy, self.busy = self.busy, True
        try:
            yield advance
        finally:
            self.busy = was_busy


@contextmanager
def portion(advance: Advance, amount: float) -> Iterator[None]:
    """Count the work inside as `amount` of the task that `advance` belongs to, with no bar."""
    inner = Portion(advance, amount)
    with listening(inner):
        yield
    advance(inner.left)


@contextmanager
def holding(lock: threading.Lock, label: str) -> Iterator[None]:
    """Take the lock. A wait for it is a task, so that it can be cancelled."""
    if not lock.acquire(blocking=False):
        with task(label) as advance:
            while not lock.acquire(timeout=0.05):
                advance(0)
    try:
        yield
    finally:
        lock.release()
