"""Slow work on a thread, so that the screen never freezes."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from typing import Any, TypeVar

from textual.widget import Widget

from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.text import visible
from lutui.support.threads import Background

T = TypeVar("T")

SLOW = 0.35  # seconds, after which a job is worth a mention


class _Status(progress.Listener):
    """Keeps a few words on what some work is doing, and shows its notices."""

    def __init__(self, label: str, owner: Widget) -> None:
        self.text = label
        self.started = time.monotonic()
        self.owner: Widget | None = owner  # None once the work is abandoned

    def notice(self, message: str) -> None:
        """Show the message as a toast, unless the work was abandoned."""
        if self.owner is not None:
            tell(self.owner, message)

    @contextmanager
    def task(self, label: str, total: float | None) -> Iterator[progress.Advance]:
        """Keep `text` as the label and its progress, for as long as a part of the work lasts."""
        done, outer = 0.0, self.text

        def advance(amount: float) -> None:
            """Count that much more as done, and put the new figure in `text`."""
            nonlocal done
            done += amount
            if total:
                self.text = f"{label} {min(done / total, 1):.0%}"
            else:
                self.text = f"{label} {done:,.0f}" if done else label

        yield advance
        self.text = outer


class Worker:
    """Runs one job at a time: starting another abandons it.

    Textual's own thread workers would hold up quitting until a compile ended.
    """

    def __init__(self, owner: Widget) -> None:
        self._owner = owner
        self._status = _Status("", owner)
        self._job: Background[Any] | None = None

    @property
    def status(self) -> str | None:
        """A few words on what the job is doing, or None if there is no job."""
        return None if self._job is None else visible(self._status.text)

    @property
    def slow(self) -> bool:
        """Whether the job has run long enough to be worth a mention."""
        return self._job is not None and time.monotonic() - self._status.started > SLOW

    def start(
        self,
        label: str,
        work: Callable[[], T],
        then: Callable[[T], object],
        failed: Callable[[str], object] | None = None,
        timeout: float = 0,
    ) -> None:
        """Run `work` on a thread, in place of any job that is running.

        `then` gets its result on the UI thread: at once, if it is ready within `timeout` seconds.
        The message of an error that the user can mend goes to `failed`, or else into a toast.
        """
        self.cancel()
        self._status = _Status(label, self._owner)
        self._job = job = Background(work, self._status)

        def deliver() -> None:
            """Pass on the job's result or error once, unless the job was abandoned."""
            if self._job is not job:
                return
            self._job = None
            try:
                result = job.outcome.result()
            except (InputError, OSError, MemoryError) as error:
                message = str(error) or "out of memory; try a shorter trace"
                if failed is None:
                    tell(self._owner, message, error=True)
                else:
                    failed(message)
            else:
                then(result)

        def finished(outcome: object) -> None:
            """Have the UI thread call `deliver`, unless the job was abandoned."""
            if self._job is job:
                self._owner.call_later(deliver)

        job.outcome.add_done_callback(finished)
        if wait([job.outcome], timeout).done:
            deliver()

    def cancel(self, timeout: float = 0) -> None:
        """Abandon the job, and give it `timeout` seconds to clear up after itself."""
        if (job := self._job) is not None:
            self._job = self._status.owner = None
            job.cancel(timeout)


def tell(owner: Widget, message: str, error: bool = False) -> None:
    """Show one line of plain text as a toast. Any thread may call this."""
    if owner.is_attached:
        owner.notify(
            visible(message, 600),
            severity="error" if error else "information",
            timeout=8 if error else 4,
            markup=False,
        )
