"""Each algorithm's way through a trace, worked out as far as needed, and seeking within it."""

import copy
import threading
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lutui.engine import compiled
from lutui.engine.algorithm import Algorithm, Display, Uses
from lutui.engine.batch import Batch, Charges, Cost
from lutui.engine.claims import Metrics, StepBound
from lutui.engine.coins import Coins
from lutui.engine.compiled.columns import Column, bytes_in, item_column, rotate
from lutui.engine.log_checker import LogChecker, row_of
from lutui.engine.moves import ACCESS, FIELDS, OWN, Log, Move, branches_in, list_of
from lutui.engine.rule import Rule, RuleRunner
from lutui.engine.runner import KernelRunner, Rewindable, Runner
from lutui.engine.trace import Trace
from lutui.replay.frames import RAW
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.user.policy import UserPolicy

MOST_AT_ONCE = 512  # requests that a user's class is given in one batch
SHORTEST_STRIDE = 256  # requests between checkpoints
CHECKPOINT_BYTES = 2**23  # for each list that an algorithm keeps
RECORDED_CHECKPOINTS = 128  # of a user's class, for which each is only a list
SHORT_WAY = 64  # requests that are quicker to serve plain than to wait for a compile
KEPT_LOG_CHECKS = 8  # states of the log checker, to go on from


class _Recording:
    """The moves of a user's class, which is run once, and only as far as has been asked for."""

    def __init__(self, policy: UserPolicy, names: Sequence[str], k: int) -> None:
        self.runner = policy.start(names, k)
        self._lock = threading.Lock()
        self._fields = array("i")  # of all the moves, one after another
        self._ends = array("q", [0])  # where each request's fields end
        self._failure: InputError | None = None

    def __len__(self) -> int:
        """How many requests are recorded."""
        return len(self._ends) - 1

    def moves(self, index: int) -> list[Move]:
        """The recorded moves of the request with that index."""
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
                size = min(1 + len(self) // 16, MOST_AT_ONCE)
                start = len(self) - batch.first
                self._record(batch.part(start, start + size), coins)

    def _record(self, batch: Batch, coins: Coins) -> None:
        """Run the class on a batch, and keep its moves, even those before a failure."""
        try:
            self.runner.serve(batch, coins, logged=True)
        except InputError as error:
            self._failure = error
        with suppress(InputError):  # it has crashed
            for fields in self.runner.started(coins).take_moves():
                self._fields.frombytes(fields)
                self._ends.append(len(self._fields))


class RecordedRunner(Rewindable):
    """Lets a user's class be rewound, by replaying a recording that all its copies share."""

    def __init__(self, policy: UserPolicy, names: Sequence[str], k: int) -> None:
        self._recording = _Recording(policy, names, k)
        self._n = len(names)
        self._list = item_column(self._n)
        self.randomized = False

    def serve(self, batch: Batch, coins: Coins) -> Charges:
        """Make the recorded moves of these requests, recording them first if need be."""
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
        """Serve one request, and return its recorded moves."""
        self.serve(request, coins)
        return self._recording.moves(request.first)

    def order(self) -> Column:
        return self._list[1 : self._n + 1]

    def copy(self) -> Self:
        clone = copy.copy(self)
        clone._list = self._list.copy()
        return clone


class RawPredictor(Algorithm):
    """The predictor's own list as an algorithm, which pays for every swap at once."""

    display = Display(RAW)
    uses = Uses.COINS

    def __init__(self, rule: Rule, scenario: Scenario) -> None:
        self._rule, self._scenario = rule, scenario

    def start(self, names: Sequence[str], k: int) -> Runner:
        """A runner that moves the list as the predictor's rule does."""
        memory = self._rule.memory_for(self._scenario.trace, self._scenario.seed)
        return RuleRunner(self._rule, len(names), 2, memory)


def form_for(trace: Trace) -> Literal["plain", "compiled"]:
    """Whether a trace is short enough to run as plain Python, or is worth compiling for."""
    small = compiled.work_of(len(trace), trace.n) < compiled.WORTH_COMPILING / 2
    return "plain" if small else "compiled"


class CachedPrediction:
    """PRED's moves. The first requests of a long trace do not wait for all the others."""

    def __init__(self, scenario: Scenario, known: Batch | None = None) -> None:
        self._scenario = scenario
        self._predicting = threading.Lock()
        self._known = known or Batch(0, np.zeros(0, np.int32), np.zeros(0, np.int32))

    def until(self, stop: int) -> Batch:
        """A batch that starts with the first request, and has at least that many."""
        if stop <= (known := self._known).size:
            return known
        scenario, trace = self._scenario, self._scenario.trace
        near_the_start = 16 * stop < len(trace)
        if near_the_start and not scenario.sees_future:
            with compiled.running("plain" if stop <= SHORT_WAY else form_for(trace)):
                known = replace(scenario, trace=trace.prefix(2 * stop)).predict().batch
            self._known = max(known, self._known, key=lambda batch: batch.size)
            return known
        with progress.holding(self._predicting, "Predicting"), compiled.running(form_for(trace)):
            if self._known.size < stop:
                self._known = scenario.predict().batch
            return self._known


class Checkpoint(NamedTuple):
    """An algorithm's state and its full-model cost, after it has served that many requests."""

    served: int
    runner: Rewindable  # never served again: only its copies are
    cost: Cost


class _LogCheck(NamedTuple):
    """A runner, and a log checker that has followed it through that many requests."""

    served: int
    runner: Rewindable
    log_checker: LogChecker


def _start_runner(algorithm: Algorithm, scenario: Scenario) -> Rewindable:
    """A runner at the start of the trace that can be copied, even for a user's class."""
    if isinstance(algorithm, UserPolicy):
        return RecordedRunner(algorithm, scenario.trace.names, scenario.k)
    return scenario.start_built_in(algorithm)


class CheckpointedRun:
    """One algorithm's run through a trace, with checkpoints from which to seek any request.

    `index_until` runs on one thread, and the rest on others, before or during it.
    """

    def __init__(
        self, algorithm: Algorithm, scenario: Scenario, prediction: CachedPrediction
    ) -> None:
        self.algorithm = algorithm
        self._prediction = prediction
        self._trace = scenario.trace
        self._k = scenario.k
        self._coins = scenario.coins()
        self._form = form_for(scenario.trace)

        start = Checkpoint(0, _start_runner(algorithm, scenario), Cost())
        self._checkpoints = [start]
        self._front = start  # where indexing has got to
        self._recent = start  # where the last seek ended
        self._behind = start  # a short way before that
        size, count = len(scenario.trace), RECORDED_CHECKPOINTS
        if isinstance(start.runner, KernelRunner):
            budget = CHECKPOINT_BYTES * (1 + len(algorithm.steers_by))
            count = max(4, budget // (bytes_in(start.runner.state) + 1000))
        self._stride = max(SHORTEST_STRIDE, size // count)
        # So many requests are soon served, so that work can be abandoned between two such steps.
        self.step = max(SHORTEST_STRIDE, min(2**15, 2**27 // start.runner.scanned))

        self._indexing = threading.Lock()
        self.indexed = 0  # the arrays below are filled in up to this request
        self.totals = np.zeros(size + 1, np.int64)  # the cost so far, by request number
        self.swapped = np.zeros(size + 1, np.bool_)  # whether that request had a paid swap
        self.failure: str | None = None  # why a user's class got no further
        self._log_checks: list[_LogCheck] = []
        self._shares: NDArray[np.float32] | None = None

    def branch(
        self, scenario: Scenario, prediction: CachedPrediction, shared: int
    ) -> "CheckpointedRun":
        """The run on a scenario with the same first `shared` requests, reusing what is known."""
        other = CheckpointedRun(self.algorithm, scenario, prediction)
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
        """The requests from index `start` up to `stop`, with PRED's moves if it uses them."""
        if self.algorithm.uses_pred:
            return self._prediction.until(stop).part(start, stop)
        return Batch(start, self._trace.requests[start:stop], np.zeros(0, np.int32))

    def index_until(self, stop: int) -> None:
        """Fill in `totals` and `swapped`, and keep checkpoints, up to that request."""
        with progress.holding(self._indexing, "Indexing"), compiled.running(self._form):
            while self.indexed < stop and self.failure is None:
                last = self._checkpoints[-1]
                due = last.served + self._stride
                try:
                    self._index_batch(min(due, stop))
                except InputError as error:
                    self._index_up_to_failure(last, min(due, stop))
                    self.failure = str(error)
                if self.indexed == due and self.failure is None:
                    self._checkpoints.append(self._front)

    def _index_batch(self, stop: int) -> None:
        """Serve from where indexing has got to up to `stop`, and fill in the arrays for that."""
        front = self._front
        if front is self._checkpoints[-1]:
            front = front._replace(runner=front.runner.copy())
        charges = front.runner.serve(self.batch(front.served, stop), self._coins)
        part = slice(front.served + 1, stop + 1)
        self.totals[part] = front.cost.total + np.cumsum(charges.totals)
        self.swapped[part] = charges.paid_swaps > 0
        self._front = Checkpoint(stop, front.runner, front.cost.plus(charges.cost))
        self.indexed = stop

    def _index_up_to_failure(self, last: Checkpoint, stop: int) -> None:
        """Index again from a checkpoint, a request at a time, up to the one that fails."""
        self._front = last
        with suppress(InputError):
            for served in range(last.served, stop):
                self._index_batch(served + 1)

    def after(self, served: int) -> Checkpoint:
        """The algorithm's state and cost once it has served that many requests."""
        if self.failure is not None and served > self.indexed:
            raise InputError(self.failure)
        point = self._nearest(served)
        behind = served - served % SHORT_WAY
        with progress.task("Seeking", served - point.served) as advance:
            self.batch(0, served)  # predicts all the way at once, and not in many parts
            while (start := point.served) < served:
                cold = not self.indexed and served - start <= SHORT_WAY
                stop = min(start + 8 * self.step, behind if start < behind else served)
                with compiled.running("plain" if cold else self._form):
                    point = self._serve(point, stop)
                if stop == behind:  # so that stepping back is quick too
                    self._behind = point
                point = self._nearest(served, point)  # indexing may have got further meanwhile
                advance(point.served - start)
        self._recent = point
        return point

    def _nearest(self, served: int, *more: Checkpoint) -> Checkpoint:
        """The latest checkpoint that is not past `served`, among those kept and `more`."""
        index = bisect_right(self._checkpoints, served, key=lambda each: each.served) - 1
        known = self._checkpoints[index], self._recent, self._behind, *more
        return max((each for each in known if each.served <= served), key=lambda each: each.served)

    def _serve(self, point: Checkpoint, stop: int) -> Checkpoint:
        """The checkpoint after `stop` requests, got by serving a copy of an earlier one."""
        runner = point.runner.copy()
        charges = runner.serve(self.batch(point.served, stop), self._coins)
        return Checkpoint(stop, runner, point.cost.plus(charges.cost))

    # Step metrics come from the log checker, which must follow the run from its start.

    def step_metrics(self, number: int) -> list[Metrics]:
        """The metrics of one request: a row for each outcome of its random draw."""
        known = [each for each in self._log_checks if each.served < number]
        nearest = max(known, key=lambda each: each.served) if known else self._first_log_check()
        runner, log_checker = nearest.runner.copy(), nearest.log_checker.copy()
        for log, t in self._logs(runner, nearest.served, number - 1):
            log_checker.read(log, self._trace.requests[t])
        latest = _LogCheck(number - 1, runner.copy(), log_checker.copy())
        self._log_checks = [*self._log_checks, latest][-KEPT_LOG_CHECKS:]
        rows = []
        for log, t in self._logs(runner, number - 1, number):
            metrics = log_checker.read(log, self._trace.requests[t])
            rows += [row_of(metrics, branch) for branch in range(len(t))]
        return rows

    def shares_of_bounds(
        self, claims: list[StepBound], quick_metrics: Callable[[Log, Batch], Metrics | None]
    ) -> NDArray[np.float32]:
        """How much of these claims' bounds each request takes, by request number.

        `quick_metrics` is tried before the log checker. The first answer is kept for later calls.
        """
        if self._shares is None:
            size = len(self._trace)
            _, runner, log_checker = self._first_log_check()
            shares, whole = np.zeros(size + 1, np.float32), self.batch(0, size)
            for log, t in self._logs(runner, 0, size):
                metrics = quick_metrics(log, whole) or log_checker.read(log, whole.items[t])
                for inequality in (each for claim in claims for each in claim.inequalities):
                    left, right = inequality.sides(metrics)
                    share = left / np.where(right > 0, right, np.inf)
                    np.maximum.at(shares, t + 1, share.astype(np.float32))
            self._shares = shares
        return self._shares

    def _first_log_check(self) -> _LogCheck:
        """A new runner and log checker, at the start of the trace."""
        log_checker = self.algorithm.verification.log_checker(self._trace.n, self._k)
        return _LogCheck(0, self._checkpoints[0].runner.copy(), log_checker)

    def _logs(self, runner: Rewindable, start: int, stop: int) -> Iterator[tuple[Log, Column]]:
        """Serve these requests, and yield each log with the request index of each branch in it."""
        small = (stop - start) * (10 + self._trace.n) < 10 * compiled.WORTH_COMPILING
        with (
            progress.task("Measuring", stop - start) as advance,
            compiled.running("plain" if small else "compiled"),
        ):
            for batch in self.batch(start, stop).chunks(self._trace.n):
                for log in runner.logs(batch, self._coins):
                    branches = branches_in(log)
                    yield log, branches.t
                    advance(int(branches.taken.sum()))
