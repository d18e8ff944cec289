"""Slow work on a thread, so that the screen never freezes."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from textual.widget import Widget

from lutui import progress
from lutui.errors import InputError
from lutui.text import visible

T = TypeVar("T")


class _Cancelled(BaseException):
    """Like Ctrl-C, this is no Exception, which would be blamed on a user's class."""


class _BackgroundWork(progress.Listener):
    """Work on a thread of its own, which stops at its next step once `cancelled` is set."""

    def __init__(self, work: Callable[[], Any], label: str, owner: Widget) -> None:
        self.work, self.status, self._owner = work, label, owner
        self.done = threading.Event()
        self.started = time.monotonic()
        self.cancelled = False
        self.result: Any = None
        self.error: BaseException | None = None

    def run(self, deliver: Callable[[], object]) -> None:
        try:
            with progress.listening(self):
                self.result = self.work()
        except BaseException as error:
            self.error = error
        self.done.set()
        if not self.cancelled:
            self._owner.call_later(deliver)

    def notice(self, message: str) -> None:
        if not self.cancelled:
            tell(self._owner, message)

    @contextmanager
    def task(self, label: str, total: float | None) -> Iterator[progress.Advance]:
        done = 0.0

        def advance(amount: float) -> None:
            nonlocal done
            if self.cancelled:
                raise _Cancelled
            done += amount
            share = f"{min(done / total, 1):.0%}" if total else f"{done:,.0f}" if done else ""
            self.status = f"{label} {share}".rstrip()

        outer = self.status
        advance(0)
        yield advance
        self.status = outer


class Worker:
    """Runs one job at a time: starting another abandons it.

    Textual's own thread workers would hold up quitting until a compile or a user's loop ended.
    """

    def __init__(self, owner: Widget) -> None:
        self._owner = owner
        self._job: _BackgroundWork | None = None

    @property
    def status(self) -> str | None:
        """What it is doing, if anything."""
        return None if self._job is None else visible(self._job.status)

    @property
    def slow(self) -> bool:
        """Whether the job has run long enough to be worth a mention."""
        return self._job is not None and time.monotonic() - self._job.started > 0.35

    def start(
        self,
        label: str,
        work: Callable[[], T],
        then: Callable[[T], object],
        failed: Callable[[str], object] | None = None,
        patience: float = 0,
    ) -> None:
        """`then` gets the result on the UI thread: at once, if ready in `patience` seconds."""
        self.cancel()
        self._job = job = _BackgroundWork(work, label, self._owner)

        def deliver() -> None:
            if self._job is not job:
                return
            self._job = None
            if job.error is None:
                then(job.result)
            elif isinstance(job.error, InputError | OSError | MemoryError):
                message = str(job.error) or "out of memory; try a shorter trace"
                failed(message) if failed else tell(self._owner, message, error=True)
            else:
                raise job.error

        threading.Thread(target=job.run, args=[deliver], name=progress.WORKER, daemon=True).start()
        if job.done.wait(patience):
            deliver()

    def cancel(self, patience: float = 0) -> None:
        """Abandon the job, and give it `patience` seconds to clear up after itself."""
        if (job := self._job) is not None:
            job.cancelled, self._job = True, None
            job.done.wait(patience)


def tell(owner: Widget, message: str, error: bool = False) -> None:
    """Show one line of plain text, from any thread."""
    if owner.is_attached:
        owner.notify(
            visible(message, 600),
            severity="error" if error else "information",
            timeout=8 if error else 4,
            markup=False,
        )
