"""Work on other threads: one piece in the background, or the parts of a job under one bar."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from lutui.support import progress

T = TypeVar("T")

TICK = 0.05  # seconds between looks at a job's parts, and the least that measures one


def cores() -> int:
    """How many cores this process may use, which in a container or a batch job is not all."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


class Background(Generic[T]):
    """Work on a thread of its own, which reports to `listener` and stops at its next step if told.

    The thread is a daemon, since a compile or a loop in compiled code cannot be interrupted.
    """

    def __init__(self, work: Callable[[], T], listener: progress.Listener) -> None:
        self.outcome, self._listener = Future[T](), _Cancellable(listener)
        run = partial(copy_context().run, self._run, work)
        threading.Thread(target=run, name=progress.THREAD_NAME, daemon=True).start()

    def cancel(self, timeout: float = 0) -> None:
        """Abandon the work, and give it `timeout` seconds to clear up after itself."""
        self._listener.cancelled = True
        wait([self.outcome], timeout)

    def _run(self, work: Callable[[], T]) -> None:
        try:
            with progress.listening(self._listener):
                self.outcome.set_result(work())
        except BaseException as error:
            self.outcome.set_exception(error)


class _Cancellable(progress.Forwarding):
    """Raises `Cancelled` at the next step of progress, once `cancelled` is set."""

    cancelled = False

    @contextmanager
    def task(self, label: str, total: float | None) -> Iterator[progress.Advance]:
        def step(amount: float) -> None:
            if self.cancelled:
                raise progress.Cancelled
            advance(amount)

        with self.outer.task(label, total) as advance:
            step(0)
            yield step


@dataclass(eq=False)
class Part:
    """A piece of a job. Its `work` reports through one `progress.task`, and keeps its result."""

    work: Callable[[], object]
    name: str = ""
    advice: str = "--limit N"  # the option that would shorten it; {} is the slow parts' names
    threaded: bool = True  # not worth it for plain Python, which holds the interpreter's lock
    after: "Part | None" = None  # one that must finish first, and is listed earlier
    weight: float = 1  # how long it should take, against the other parts
    finished: bool = False


def run_parts(
    label: str,
    parts: Sequence[Part],
    threads: bool = True,
    on_tick: Callable[[], None] = lambda: None,
) -> None:
    """Run the parts on every core. A failure or Ctrl-C stops the others at their next step.

    `on_tick` is called on this thread now and then, to show what the parts have found.
    """
    with progress.task(label, 1) as advance:
        _Job(parts, threads, advance, on_tick).run()


class _Pace:
    """How far a part is. Its first step is not timed, since that may have compiled."""

    def __init__(self) -> None:
        self.share = self._first_share = self._first_time = self._last_time = 0.0

    def step(self, amount: float) -> None:
        self._last_time = time.monotonic()
        if not self.share:
            self._first_share, self._first_time = amount, self._last_time
        self.share += amount

    @property
    def seconds(self) -> float | None:
        """What the whole part takes at this pace, once that is measured."""
        timed, done = self._last_time - self._first_time, self.share - self._first_share
        return timed / done if timed >= TICK and done > 0 else None


class _Job:
    """The state of `run_parts`: which parts wait or run, and how far each is."""

    def __init__(
        self,
        parts: Sequence[Part],
        threads: bool,
        advance: progress.Advance,
        on_tick: Callable[[], None],
    ) -> None:
        self.paces = {part: _Pace() for part in parts}
        self.on_this_thread = [part for part in parts if not (threads and part.threaded)]
        self.waiting = _in_order([part for part in parts if threads and part.threaded])
        self.running: dict[Part, Background[object]] = {}
        self.advance, self.on_tick, self.listener = advance, on_tick, progress.listener()
        self.started = self.ticked = time.monotonic()
        self.shown = 0.0

    def run(self) -> None:
        try:
            for part in self.on_this_thread:
                self._wait_for([part.after] if part.after else [])
                with progress.listening(progress.Portion(partial(self._step, part), 1)):
                    part.work()
                part.finished = True
            self._wait_for(list(self.paces))
        finally:
            for background in self.running.values():
                background.cancel()
            wait([each.outcome for each in self.running.values()], 0.5)  # a compile takes longer

    def _wait_for(self, parts: list[Part]) -> None:
        """Keep the job going until these parts have finished."""
        self._tick()
        while not all(part.finished for part in parts):
            wait([each.outcome for each in self.running.values()], TICK, FIRST_COMPLETED)
            self._tick()

    def _step(self, part: Part, amount: float) -> None:
        """Count the progress of a part that runs on this thread."""
        self.paces[part].step(amount)
        self._tick()

    def _tick(self) -> None:
        """Pass on any failure, give each free core a part, and move the bar."""
        for part in [part for part, each in self.running.items() if each.outcome.done()]:
            self.running.pop(part).outcome.result()
            part.finished = True
        ready = [part for part in self.waiting if part.after is None or part.after.finished]
        for part in ready[: cores() - len(self.running)]:
            self.waiting.remove(part)
            listener = progress.Portion(self.paces[part].step, 1, self.listener)
            self.running[part] = Background(part.work, listener)
        now, share = time.monotonic(), self.shown
        if now - self.ticked >= TICK:
            self.ticked, left = now, self._seconds_left()
            self.on_tick()
            if any(left.values()):
                in_turn = sum(left.get(part, 0) for part in self.on_this_thread)
                remaining = max(sum(left.values()) / cores(), in_turn, *left.values())
                share = (now - self.started) / (now - self.started + remaining)
                self.listener.advise(_advice(left))
        self.advance(share - self.shown)
        self.shown = share

    def _seconds_left(self) -> dict[Part, float]:
        """The seconds left of each unfinished part; from its weight, until its pace is measured."""
        measured = {part: pace.seconds for part, pace in self.paces.items() if pace.seconds}
        per_weight = sum(measured.values()) / (sum(part.weight for part in measured) or 1)
        return {
            part: max(1 - pace.share, 0) * measured.get(part, per_weight * part.weight)
            for part, pace in self.paces.items()
            if not part.finished
        }


def _in_order(parts: list[Part]) -> list[Part]:
    """The order to start parts in: awaited ones, the longest if it can have a core, quick ones."""
    awaited = [part for part in parts if any(other.after is part for other in parts)]
    quick_first = sorted(parts, key=lambda part: part.weight)
    longest = quick_first[-1:] if cores() > 1 else []
    return list(dict.fromkeys([*awaited, *longest, *quick_first]))


def _advice(left: dict[Part, float]) -> str:
    """The advice of the part with most left, naming all the slow ones that it is for."""
    longest = max(left, key=left.__getitem__)
    slow = (p for p in left if p.advice == longest.advice and left[p] >= left[longest] / 10)
    return longest.advice.format(", ".join(dict.fromkeys(part.name for part in slow)))
