"""A job of several parts, on every core, under one bar.

Each part first runs for a moment, which measures it. From then on one core serves a part that
others wait for, or else the longest, so that the job ends soonest. The other cores take the
quickest parts first.
"""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import dataclass

from lutui import progress
from lutui.engine.machine import cores

TICK = 0.05  # seconds between decisions, and the least that measures a part


@dataclass(eq=False)
class Part:
    """Its `work` reports through one `progress.task`, and keeps its own result."""

    work: Callable[[], object]
    name: str = ""
    shorter: str = "--limit N"  # the option that would shorten it; {} is the slow parts' names
    compiled: bool = True  # else it holds Python's lock or runs a user's code, and gets no thread
    after: "Part | None" = None  # one that must finish first, and is listed earlier
    times: float = 1  # as long as that one, until it is measured itself
    finished: bool = False


def run_parts(
    label: str,
    parts: Sequence[Part],
    threads: bool = True,
    on_tick: Callable[[], None] = lambda: None,
) -> None:
    """Returns when all are done. A failure or Ctrl-C stops the others at their next step.

    `on_tick` is called on this thread now and then, to show what the parts have found.
    """
    with progress.task(label, 1) as advance:
        _Job(parts, advance, threads, on_tick).run()


class _Abandoned(BaseException):
    """Unwinds a part whose job has ended."""


class _Progress:
    """How far a part is, and how long that took while it had a core."""

    def __init__(self) -> None:
        self.done, self.seconds = 0.0, 0.0
        self.recent_done, self.recent_seconds = 0.0, 0.0
        self.thread: threading.Thread | None = None
        self.turn = threading.Event()

    def step(self, amount: float, seconds: float) -> None:
        """The first is not timed, since it may have compiled. Old ones fade, as paces change."""
        if self.done:
            self.seconds += seconds
            kept = math.exp(-seconds / (1 + self.seconds / 4))
            self.recent_done = kept * self.recent_done + amount
            self.recent_seconds = kept * self.recent_seconds + seconds
        self.done += amount

    @property
    def left(self) -> float | None:
        """Seconds, once that is measured."""
        if self.seconds < TICK or self.recent_done <= 0:
            return None
        return (1 - self.done) * self.recent_seconds / self.recent_done


class _Job:
    def __init__(
        self,
        parts: Sequence[Part],
        advance: progress.Advance,
        threads: bool,
        on_tick: Callable[[], None],
    ) -> None:
        self.parts = {part: _Progress() for part in parts}
        self.threaded = dict.fromkeys(part for part in parts if threads and part.compiled)
        self.advance, self.shown, self.on_tick = advance, 0.0, on_tick
        self.started = self.ticked = time.monotonic()
        self.context, self.listener, self.cores = copy_context(), progress.listener(), cores()
        self.changed, self.ended = threading.Condition(), False
        self.failure: BaseException | None = None

    def run(self) -> None:
        try:
            self._schedule()
            for part in self.parts:
                if part not in self.threaded:
                    self._wait_for([part.after] if part.after else [])
                    self._work(part, self._tick)
            self._wait_for(list(self.parts))
        finally:
            with self.changed:
                self.ended = True
                for state in self.parts.values():
                    state.turn.set()
            for state in self.parts.values():
                if state.thread:
                    state.thread.join(0.5)  # only a compile takes longer

    def _wait_for(self, parts: list[Part]) -> None:
        while not all(part.finished for part in parts):
            with self.changed:
                if not all(part.finished for part in parts):
                    self.changed.wait(TICK)
            self._tick()

    def _work(self, part: Part, pause: Callable[[], None]) -> None:
        state, resumed = self.parts[part], 0.0

        def advance(amount: float) -> None:
            nonlocal resumed
            state.step(amount, time.monotonic() - resumed)
            pause()
            resumed = time.monotonic()

        with progress.listening(progress.Portion(advance, 1)):
            part.work()
        part.finished = True
        self._schedule()

    def _work_in_thread(self, part: Part) -> None:
        def pause() -> None:
            self.parts[part].turn.wait()
            if self.ended:
                raise _Abandoned

        try:
            self._work(part, pause)
        except BaseException as error:
            self.failure = self.failure or error

    def _schedule(self) -> None:
        with self.changed:
            self.changed.notify()
            if self.ended:
                return
            ready = [
                part
                for part in self.threaded
                if not part.finished and (part.after is None or part.after.finished)
            ]
            left = {part: self.parts[part].left for part in ready}
            measured = sorted((p for p in ready if left[p] is not None), key=lambda p: left[p] or 0)
            awaited = {part.after for part in self.parts}
            first = [part for part in ready if part in awaited][:1] or measured[-1:]
            unmeasured = (part for part in ready if left[part] is None)
            queue = list(dict.fromkeys([*first * (self.cores > 1), *unmeasured, *measured]))
            for part in queue[self.cores :]:
                self.parts[part].turn.clear()
            for part in queue[: self.cores]:
                state = self.parts[part]
                state.turn.set()
                if not state.thread:
                    args = self._work_in_thread, part
                    state.thread = threading.Thread(
                        None, self.context.copy().run, progress.WORKER, args, daemon=True
                    )
                    state.thread.start()

    def _tick(self) -> None:
        """On the calling thread: pass on a failure, share out the cores, and move the bar."""
        if self.failure:
            raise self.failure
        now = time.monotonic()
        share = self.shown
        if now - self.ticked >= TICK:
            self.ticked, left = now, self._seconds_left()
            self._schedule()
            self.on_tick()
            if any(left.values()):
                share = (now - self.started) / (now - self.started + self._makespan(left))
                self.listener.advise(_advice(left))
        self.advance(share - self.shown)
        self.shown = share

    def _seconds_left(self) -> dict[Part, float]:
        """Until it is measured, a part counts as the one it waits for, or else as the average."""
        lengths = {
            p: s.seconds + (s.left or 0) for p, s in self.parts.items() if p.finished or s.left
        }
        usual = sum(lengths.values()) / max(len(lengths), 1)
        left = {}
        for part, state in self.parts.items():
            guess = part.times * (lengths[part.after] if part.after else usual)
            lengths.setdefault(part, guess)
            if not part.finished:
                left[part] = state.left or guess
        return left

    def _makespan(self, left: dict[Part, float]) -> float:
        one_by_one = sum(seconds for part, seconds in left.items() if part not in self.threaded)
        chains = (seconds + (left.get(p.after, 0) if p.after else 0) for p, seconds in left.items())
        return max(sum(left.values()) / self.cores, one_by_one, *chains)


def _advice(left: dict[Part, float]) -> str:
    longest = max(left, key=left.__getitem__)
    slow = (p for p in left if p.shorter == longest.shorter and left[p] >= left[longest] / 10)
    return longest.shorter.format(", ".join(dict.fromkeys(part.name for part in slow)))
