"""The way of PRED's moves and of each algorithm through a trace, worked out as far as needed."""

import threading
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui import progress
from lutui.app.model.recorded import RecordedRunner
from lutui.engine.algorithm import Algorithm
from lutui.engine.batch import Batch, Charges, Cost
from lutui.engine.claims import Facts, StepBound
from lutui.engine.machine import kernels
from lutui.engine.machine.columns import Column, bytes_in
from lutui.engine.moves import Log, plays_of
from lutui.engine.recount import Recount, row_of
from lutui.engine.runner import KernelRunner, Rewindable
from lutui.engine.story import Story
from lutui.engine.trace import Trace
from lutui.errors import InputError
from lutui.runs.scenario import Scenario
from lutui.user.policy import UserPolicy

SHORTEST_STRIDE = 256  # requests between checkpoints
CHECKPOINT_BYTES = 2**23  # for a track; one that steers by other lists gets as much for each
SHORT_WAY = 64  # requests that are quicker to serve plain than to wait for a compile


def form_for(trace: Trace) -> Literal["plain", "compiled"]:
    small = kernels.work_of(len(trace), trace.n) < kernels.WORTH_COMPILING / 2
    return "plain" if small else "compiled"


class Forecast:
    """PRED's moves. The first requests of a long trace do not wait for all the others."""

    def __init__(self, scenario: Scenario, known: Batch | None = None) -> None:
        self._scenario, self._predicting = scenario, threading.Lock()
        self._known = known or Batch(0, np.zeros(0, np.int32), np.zeros(0, np.int32))

    def until(self, stop: int) -> Batch:
        """A batch that starts with the first request, and has at least that many."""
        if stop <= (known := self._known).size:
            return known
        scenario, trace = self._scenario, self._scenario.trace
        if 16 * stop < len(trace) and not scenario.sees_future:
            with kernels.running("plain" if stop <= SHORT_WAY else form_for(trace)):
                known = replace(scenario, trace=trace.prefix(2 * stop)).predict().batch
            self._known = max(known, self._known, key=lambda batch: batch.size)
            return known
        with progress.holding(self._predicting, "Predicting"), kernels.running(form_for(trace)):
            if self._known.size < stop:
                self._known = scenario.predict().batch
            return self._known


class Checkpoint(NamedTuple):
    served: int
    runner: Rewindable  # never served again: only its copies are
    cost: Cost


def _rewindable(algorithm: Algorithm, scenario: Scenario) -> Rewindable:
    if isinstance(algorithm, UserPolicy):
        return RecordedRunner(algorithm, scenario.trace.names, scenario.k)
    return scenario.start_built_in(algorithm)


class Track:
    """One algorithm. `index_on` runs on one thread, and the rest on others, before or during it."""

    def __init__(self, algorithm: Algorithm, scenario: Scenario, forecast: Forecast) -> None:
        self.algorithm, self._trace, self._forecast = algorithm, scenario.trace, forecast
        self._k, self._coins, self._form = scenario.k, scenario.coins(), form_for(scenario.trace)
        start = Checkpoint(0, _rewindable(algorithm, scenario), Cost())
        self._recent = self._behind = start
        self._checkpoints, size = [start], len(scenario.trace)
        count = 128  # of a recording, which are only its list
        if isinstance(start.runner, KernelRunner):
            budget = CHECKPOINT_BYTES * (1 + len(algorithm.steers_by))
            count = max(4, budget // (bytes_in(start.runner.state) + 1000))
        self._stride = max(SHORTEST_STRIDE, size // count)
        self.step = max(SHORTEST_STRIDE, min(2**15, 2**27 // start.runner.scanned))  # soon over
        self._indexing, self._front = threading.Lock(), start
        self.indexed = 0  # the arrays below are filled in up to this request
        self.totals = np.zeros(size + 1, np.int64)  # the cost so far, by request number
        self.swapped = np.zeros(size + 1, np.bool_)  # whether that request had a paid swap
        self.failure: str | None = None  # why a user's class got no further
        self._recounted: list[tuple[int, Rewindable, Recount]] = []
        self._shares: NDArray[np.float32] | None = None

    def branch(self, scenario: Scenario, forecast: Forecast, shared: int) -> "Track":
        """The track for a scenario whose first `shared` requests are the same as here."""
        other = Track(self.algorithm, scenario, forecast)
        if isinstance(self.algorithm, UserPolicy):  # its run has seen the old trace
            return other
        other._checkpoints = [each for each in self._checkpoints if each.served <= shared]
        other._front = other._checkpoints[-1]
        other._recent = self._nearest(shared)
        other.indexed = other._front.served
        known = slice(other.indexed + 1)
        other.totals[known], other.swapped[known] = self.totals[known], self.swapped[known]
        return other

    def batch(self, start: int, stop: int) -> Batch:
        if self.algorithm.uses_pred:
            return self._forecast.until(stop).part(start, stop)
        return Batch(start, self._trace.requests[start:stop], np.zeros(0, np.int32))

    def index_on(self, stop: int) -> None:
        """Fill in the arrays, and keep checkpoints, up to that request."""
        with progress.holding(self._indexing, "Indexing"), kernels.running(self._form):
            while self.indexed < stop and self.failure is None:
                last = self._checkpoints[-1]
                due = last.served + self._stride
                try:
                    self._record(min(due, stop))
                except InputError as error:
                    self._find_failure(last, min(due, stop))
                    self.failure = str(error)
                if self.indexed == due and self.failure is None:
                    self._checkpoints.append(self._front)

    def _record(self, stop: int) -> None:
        front = self._front
        if front is self._checkpoints[-1]:
            front = front._replace(runner=front.runner.copy())
        charges = front.runner.serve(self.batch(front.served, stop), self._coins)
        part = slice(front.served + 1, stop + 1)
        self.totals[part] = front.cost.total + np.cumsum(charges.totals)
        self.swapped[part] = charges.paid_swaps > 0
        self._front = Checkpoint(stop, front.runner, front.cost.plus(charges.cost))
        self.indexed = stop

    def _find_failure(self, last: Checkpoint, stop: int) -> None:
        self._front = last
        try:
            for served in range(last.served, stop):
                self._record(served + 1)
        except InputError:
            return

    def after(self, served: int) -> Checkpoint:
        """The algorithm once it has served that many requests."""
        if self.failure is not None and served > self.indexed:
            raise InputError(self.failure)
        point, behind = self._nearest(served), served - served % SHORT_WAY
        with progress.task("Seeking", served - point.served) as advance:
            self.batch(0, served)
            while (start := point.served) < served:
                cold = not self.indexed and served - start <= SHORT_WAY
                stop = min(start + 8 * self.step, behind if start < behind else served)
                with kernels.running("plain" if cold else self._form):
                    point, _ = self._serve(point, stop)
                if stop == behind:  # so that stepping back is quick too
                    self._behind = point
                point = self._nearest(served, point)  # indexing may have got further meanwhile
                advance(point.served - start)
        self._recent = point
        return point

    def _nearest(self, served: int, *more: Checkpoint) -> Checkpoint:
        index = bisect_right(self._checkpoints, served, key=lambda each: each.served) - 1
        known = self._checkpoints[index], self._recent, self._behind, *more
        return max((each for each in known if each.served <= served), key=lambda each: each.served)

    def _serve(self, point: Checkpoint, stop: int) -> tuple[Checkpoint, Charges]:
        runner = point.runner.copy()
        charges = runner.serve(self.batch(point.served, stop), self._coins)
        return Checkpoint(stop, runner, point.cost.plus(charges.cost)), charges

    # What claims on steps are about comes from a recount, which must follow from the start.

    def plays(self, number: int) -> list[Facts]:
        """The facts of one request, for each way in which its coins can fall."""
        known = [each for each in self._recounted if each[0] < number]
        served, runner, recount = max(known, key=lambda each: each[0]) if known else self._start()
        runner, recount = runner.copy(), recount.copy()
        for log, t in self._logs(runner, served, number - 1):
            recount.read(log, self._trace.requests[t])
        self._recounted = [*self._recounted[-7:], (number - 1, runner.copy(), recount.copy())]
        rows = []
        for log, t in self._logs(runner, number - 1, number):
            facts = recount.read(log, self._trace.requests[t])
            rows += [row_of(facts, play) for play in range(len(t))]
        return rows

    def shares(self, claims: list[StepBound], story: type[Story]) -> NDArray[np.float32]:
        """How much of these claims' bounds each request takes, by request number."""
        if self._shares is None:
            size, (_, runner, recount) = len(self._trace), self._start()
            shares, whole = np.zeros(size + 1, np.float32), self.batch(0, size)
            for log, t in self._logs(runner, 0, size):
                facts = story.quick_facts(log, whole, self._k) or recount.read(log, whole.items[t])
                for inequality in (each for claim in claims for each in claim.inequalities):
                    left, right = inequality.sides(facts)
                    share = left / np.where(right > 0, right, np.inf)
                    np.maximum.at(shares, t + 1, share.astype(np.float32))
            self._shares = shares
        return self._shares

    def _start(self) -> tuple[int, Rewindable, Recount]:
        runner = self._checkpoints[0].runner.copy()
        return 0, runner, self.algorithm.verification.log_checker(self._trace.n, self._k)

    def _logs(self, runner: Rewindable, start: int, stop: int) -> Iterator[tuple[Log, Column]]:
        """Each log, with the index of the request that each of its plays is for."""
        small = (stop - start) * (10 + self._trace.n) < 10 * kernels.WORTH_COMPILING
        with (
            progress.task("Gauging", stop - start) as advance,
            kernels.running("plain" if small else "compiled"),
        ):
            for batch in self.batch(start, stop).chunks(self._trace.n):
                for log in runner.logs(batch, self._coins):
                    plays = plays_of(log)
                    yield log, plays.t
                    advance(int(plays.fell.sum()))
