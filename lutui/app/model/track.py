"""One policy's way through a trace, with checkpoints to seek from."""

import threading
from bisect import bisect_right
from typing import Literal, NamedTuple

import numpy as np

from lutui import progress
from lutui.algorithms.alg import AlgRunner
from lutui.engine.algorithm import Algorithm
from lutui.engine.batch import Charges, Cost
from lutui.engine.machine import kernels
from lutui.engine.runner import KernelRunner, Runner
from lutui.engine.trace import Trace
from lutui.errors import InputError
from lutui.runs.scenario import Scenario

SHORTEST_STRIDE = 256  # requests between checkpoints
CHECKPOINT_BYTES = 2**23  # for a track; ALG, the slowest to serve, gets three times that
SHORT_WAY = 64  # requests that are quicker to serve plain than to wait for a compile


def form_for(trace: Trace) -> Literal["plain", "compiled"]:
    small = kernels.work_of(len(trace), trace.n) < kernels.WORTH_COMPILING / 2
    return "plain" if small else "compiled"


def _checkpoints(runner: Runner) -> int:
    if not isinstance(runner, KernelRunner):
        return 128  # a user's policy may remember anything, so its size is unknown
    size = sum(part.nbytes + 200 for part in runner.state if isinstance(part, np.ndarray))
    return max(4, CHECKPOINT_BYTES * (3 if isinstance(runner, AlgRunner) else 1) // size)


class Mark(NamedTuple):
    served: int
    runner: Runner  # never served again: only its copies are
    cost: Cost


class Track:
    """`index` runs on one thread, and `after` on others, before or during that."""

    def __init__(self, label: str, policy: Algorithm, scenario: Scenario) -> None:
        self.label, self.policy = label, policy
        self._batch, self._coins = scenario.batch_for(policy), scenario.coins()
        self._form, size = form_for(scenario.trace), len(scenario.trace)
        self._recent = Mark(0, scenario.start(policy), Cost())
        self._marks = [self._recent]
        self._stride = max(SHORTEST_STRIDE, size // _checkpoints(self._recent.runner))
        self._indexing = threading.Lock()  # runs share tracks, and a cancelled job ends late
        self.indexed = 0  # the arrays below are filled in up to this request
        self.totals = np.zeros(size + 1, np.int64)  # the cost so far, by request number
        self.swapped = np.zeros(size + 1, np.bool_)  # whether that request had a paid swap
        self.failure: str | None = None  # why a user's policy got no further

    def branch(self, scenario: Scenario, shared: int) -> "Track":
        """The track for a scenario whose first `shared` requests are the same as here."""
        other = Track(self.label, self.policy, scenario)
        other._marks = [mark for mark in self._marks if mark.served <= shared]
        other.indexed = other._marks[-1].served
        known = slice(other.indexed + 1)
        other.totals[known], other.swapped[known] = self.totals[known], self.swapped[known]
        return other

    def index(self) -> None:
        size = self._batch.size
        with self._indexing, progress.task(f"Indexing {self.label}", size) as advance:
            mark = self._marks[-1]
            while mark.served < size and self.failure is None:
                start, stop = mark.served, min(mark.served + self._stride, size)
                try:
                    mark = self._record(mark, stop)
                    self._marks.append(mark)
                except InputError as error:
                    self._record_until_failure(mark, stop)
                    self.failure = str(error)
                advance(stop - start)

    def _record(self, mark: Mark, stop: int) -> Mark:
        with kernels.running(self._form):
            reached, charges = self._serve(mark, stop)
        part = slice(mark.served + 1, stop + 1)
        self.totals[part] = mark.cost.total + np.cumsum(charges.totals)
        self.swapped[part] = charges.paid_swaps > 0
        self.indexed = max(self.indexed, stop)
        return reached

    def _record_until_failure(self, mark: Mark, stop: int) -> None:
        step = stop - mark.served
        while step > 1:
            step = (step + 1) // 2
            try:
                mark = self._record(mark, min(mark.served + step, stop))
            except InputError:
                continue

    def after(self, served: int) -> Mark:
        """The policy once it has served that many requests."""
        if self.failure is not None and served > self.indexed:
            raise InputError(self.failure)
        mark = self._nearest(self._recent, served)
        with progress.task(f"Seeking in {self.label}", served - mark.served) as advance:
            while (start := mark.served) < served:
                cold = not self.indexed and served - start <= SHORT_WAY
                with kernels.running("plain" if cold else self._form):
                    mark, _ = self._serve(mark, min(start + self._stride, served))
                mark = self._nearest(mark, served)  # indexing may have got further meanwhile
                advance(mark.served - start)
        self._recent = mark
        return mark

    def _nearest(self, mark: Mark, served: int) -> Mark:
        checkpoint = self._marks[bisect_right(self._marks, served, key=lambda m: m.served) - 1]
        return mark if checkpoint.served <= mark.served <= served else checkpoint

    def _serve(self, mark: Mark, stop: int) -> tuple[Mark, Charges]:
        runner = mark.runner.copy()
        charges = runner.serve(self._batch.part(mark.served, stop), self._coins)
        return Mark(stop, runner, mark.cost.plus(charges.cost)), charges
