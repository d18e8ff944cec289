"""Each algorithm's way through a trace, worked out as far as needed, and seeking within it."""

import copy
import threading
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lutui.engine import compiled
from lutui.engine.algorithm import Algorithm
from lutui.engine.batch import Batch, Charges, Cost
from lutui.engine.claims import Metrics, StepBound
from lutui.engine.coins import Coins
from lutui.engine.compiled.columns import Column, bytes_in, item_column, rotate
from lutui.engine.log_checker import LogChecker, row_of
from lutui.engine.moves import ACCESS, FIELDS, OWN, Log, Move, branches_in, list_of
from lutui.engine.runner import KernelRunner, Rewindable
from lutui.engine.trace import Trace
from lutui.replay.story import Story
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.user.policy import UserPolicy

MOST_AT_ONCE = 512  # requests


class _Recording:
    """The moves of a run, which gets only as far as it has been asked to."""

    def __init__(self, policy: UserPolicy, names: Sequence[str], k: int) -> None:
        self.runner, self._lock = policy.start(names, k), threading.Lock()
        self._fields, self._ends = array("i"), array("q", [0])  # where each request's fields end
        self._failure: InputError | None = None

    def __len__(self) -> int:
        return len(self._ends) - 1

    def moves(self, index: int) -> list[Move]:
        fields = self._fields[self._ends[index] : self._ends[index + 1]]
        return [Move(*fields[at : at + FIELDS]) for at in range(0, len(fields), FIELDS)]

    def extend(self, batch: Batch, coins: Coins) -> None:
        """Record up to the end of a batch that starts within what is recorded."""
        while len(self) < batch.first + batch.size:
            with progress.holding(self._lock, "Running your class"):
                if len(self) >= batch.first + batch.size:  # another thread got there meanwhile
                    return
                if self._failure is not None:
                    raise self._failure
                # A crash loses the requests that it came with, so early parts are short.
                start, size = len(self) - batch.first, min(1 + len(self) // 16, MOST_AT_ONCE)
                self._record(batch.part(start, start + size), coins)

    def _record(self, batch: Batch, coins: Coins) -> None:
        try:
            self.runner.serve(batch, coins, logged=True)
        except InputError as error:
            self._failure = error
        with suppress(InputError):  # it has crashed
            for fields in self.runner.started(coins).take_moves():
                self._fields.frombytes(fields)
                self._ends.append(len(self._fields))


class RecordedRunner(Rewindable):
    """Replays a recording, which its copies share."""

    def __init__(self, policy: UserPolicy, names: Sequence[str], k: int) -> None:
        self._recording, self._n = _Recording(policy, names, k), len(names)
        self._list, self.randomized = item_column(self._n), False

    def serve(self, batch: Batch, coins: Coins) -> Charges:
        self._recording.extend(batch, coins)
        self.randomized = self._recording.runner.randomized
        charges = Charges.blank(batch.size)
        for t in range(batch.size):
            own = [m for m in self._recording.moves(batch.first + t) if list_of(m.line) == OWN]
            for move in own:
                if move.line == ACCESS:
                    charges.access[t] = move.source
                else:
                    rotate(self._list, move.source, move.target)
            charges.paid_swaps[t] = sum(move.paid for move in own)
        return charges

    def step(self, request: Batch, coins: Coins) -> list[Move]:
        self.serve(request, coins)
        return self._recording.moves(request.first)

    def order(self) -> NDArray[Any]:
        return self._list[1 : self._n + 1]

    def copy(self) -> Self:
        clone = copy.copy(self)
        clone._list = self._list.copy()
        return clone


SHORTEST_STRIDE = 256  # requests between checkpoints
CHECKPOINT_BYTES = 2**23  # for a track; one that steers by other lists gets as much for each
SHORT_WAY = 64  # requests that are quicker to serve plain than to wait for a compile


def form_for(trace: Trace) -> Literal["plain", "compiled"]:
    small = compiled.work_of(len(trace), trace.n) < compiled.WORTH_COMPILING / 2
    return "plain" if small else "compiled"


class CachedPrediction:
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
            with compiled.running("plain" if stop <= SHORT_WAY else form_for(trace)):
                known = replace(scenario, trace=trace.prefix(2 * stop)).predict().batch
            self._known = max(known, self._known, key=lambda batch: batch.size)
            return known
        with progress.holding(self._predicting, "Predicting"), compiled.running(form_for(trace)):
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


class CheckpointedRun:
    """One algorithm. `index_on` runs on one thread, and the rest on others, before or during it."""

    def __init__(
        self, algorithm: Algorithm, scenario: Scenario, forecast: CachedPrediction
    ) -> None:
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
        self._recounted: list[tuple[int, Rewindable, LogChecker]] = []
        self._shares: NDArray[np.float32] | None = None

    def branch(
        self, scenario: Scenario, forecast: CachedPrediction, shared: int
    ) -> "CheckpointedRun":
        """The track for a scenario whose first `shared` requests are the same as here."""
        other = CheckpointedRun(self.algorithm, scenario, forecast)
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
        with progress.holding(self._indexing, "Indexing"), compiled.running(self._form):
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
                with compiled.running("plain" if cold else self._form):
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

    def plays(self, number: int) -> list[Metrics]:
        """The facts of one request, for each way in which its coins can fall."""
        known = [each for each in self._recounted if each[0] < number]
        served, runner, log_checker = (
            max(known, key=lambda each: each[0]) if known else self._start()
        )
        runner, log_checker = runner.copy(), log_checker.copy()
        for log, t in self._logs(runner, served, number - 1):
            log_checker.read(log, self._trace.requests[t])
        self._recounted = [*self._recounted[-7:], (number - 1, runner.copy(), log_checker.copy())]
        rows = []
        for log, t in self._logs(runner, number - 1, number):
            facts = log_checker.read(log, self._trace.requests[t])
            rows += [row_of(facts, play) for play in range(len(t))]
        return rows

    def shares(self, claims: list[StepBound], story: type[Story]) -> NDArray[np.float32]:
        """How much of these claims' bounds each request takes, by request number."""
        if self._shares is None:
            size, (_, runner, log_checker) = len(self._trace), self._start()
            shares, whole = np.zeros(size + 1, np.float32), self.batch(0, size)
            for log, t in self._logs(runner, 0, size):
                facts = story.quick_metrics(log, whole, self._k) or log_checker.read(
                    log, whole.items[t]
                )
                for inequality in (each for claim in claims for each in claim.inequalities):
                    left, right = inequality.sides(facts)
                    share = left / np.where(right > 0, right, np.inf)
                    np.maximum.at(shares, t + 1, share.astype(np.float32))
            self._shares = shares
        return self._shares

    def _start(self) -> tuple[int, Rewindable, LogChecker]:
        runner = self._checkpoints[0].runner.copy()
        return 0, runner, self.algorithm.verification.log_checker(self._trace.n, self._k)

    def _logs(self, runner: Rewindable, start: int, stop: int) -> Iterator[tuple[Log, Column]]:
        """Each log, with the index of the request that each of its plays is for."""
        small = (stop - start) * (10 + self._trace.n) < 10 * compiled.WORTH_COMPILING
        with (
            progress.task("Gauging", stop - start) as advance,
            compiled.running("plain" if small else "compiled"),
        ):
            for batch in self.batch(start, stop).chunks(self._trace.n):
                for log in runner.logs(batch, self._coins):
                    plays = branches_in(log)
                    yield log, plays.t
                    advance(int(plays.fell.sum()))
