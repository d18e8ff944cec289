"""From a predictor to PRED's moves. These depend on neither ALG, ε nor the coins."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from lutui.engine import lazy
from lutui.engine.batch import Batch, Cost
from lutui.engine.coins import Coins
from lutui.engine.compiled import fast, work_of
from lutui.engine.compiled.columns import Column, find, get, item_column, put, rotate
from lutui.engine.rule import Memory, Rule, RuleRunner
from lutui.engine.settings import DEFAULT_K
from lutui.engine.trace import Trace
from lutui.support import progress
from lutui.support.spec import Catalogue
from lutui.user.classes import UserClass
from lutui.user.loading import ClassFailure
from lutui.user.policy import FailedPrediction
from lutui.user.serving import PredictorRun

PREDICTORS: Catalogue[Rule] = Catalogue("predictor")


@dataclass(frozen=True, eq=False)
class Prediction:
    """A predictor's moves on a whole trace."""

    batch: Batch  # the whole trace, with lazy PRED's moves
    raw_cost: Cost  # what the predictor's own list paid


class Predicting(ABC):
    """A predictor part-way through a trace."""

    raw_cost = Cost()  # what its own list has paid
    scanned: int  # sizes a batch, as a runner's does
    scans: bool  # whether a request takes time in proportion to its position

    @abstractmethod
    def moves(self, batch: Batch) -> Batch:
        """The next requests with lazy PRED's moves. It fills in the batch's own `to`."""

    def through(self, trace: Trace) -> Prediction:
        """Predict the whole trace."""
        whole = Batch(0, trace.requests, np.empty(len(trace), np.int32))
        starts, dropped = np.zeros(len(trace) + 1, np.int64), []  # unused pages cost nothing
        with progress.task("Predicting", whole.effort(self.scans)) as advance:
            for batch in map(self.moves, self._pieces(whole)):
                if len(batch.starts):
                    part = starts[batch.first : batch.first + batch.size + 1]
                    part[:] = part[0] + batch.starts
                    dropped.append(batch.dropped)
                advance(batch.effort(self.scans))
        if dropped:
            whole = whole._replace(starts=starts, dropped=np.concatenate(dropped))
        return Prediction(whole, self.raw_cost)

    def _pieces(self, whole: Batch) -> Iterator[Batch]:
        """The trace in batches of a size that suits the predictor."""
        return whole.chunks(self.scanned)


def predicting(rule: Rule, trace: Trace, seed: int = 0) -> Predicting:
    """A built-in predictor at the start of a trace."""
    memory = rule.memory_for(trace, seed)
    if rule.reorder is None:
        return _FreePredicting(RuleRunner(rule, trace.n, 2, memory), Coins(2, seed))
    return _LazyPredicting(_kernel(rule.reorder, rule.target), memory, trace.n)


def predict(rule: Rule, trace: Trace, seed: int = 0) -> Prediction:
    """A built-in predictor's moves on a whole trace."""
    return predicting(rule, trace, seed).through(trace)


class _FreePredicting(Predicting):
    """A predictor that pays for no swaps, which the lazy step leaves as it is."""

    def __init__(self, runner: RuleRunner, coins: Coins) -> None:
        self.runner, self.coins = runner, coins
        self.scanned, self.scans = runner.scanned, runner.rule.scans

    def moves(self, batch: Batch) -> Batch:
        outcomes = self.runner.draw_outcomes(self.coins, batch.first, batch.first + batch.size)
        access = self.runner.moves(batch, outcomes, batch.to).access
        self.raw_cost = Cost(self.raw_cost.access + int(access.sum()))
        return batch


class _LazyPredicting(Predicting):
    """A predictor that pays for swaps, with lazy PRED trailing it."""

    def __init__(self, kernel: Callable[..., tuple[int, int]], memory: Memory, n: int) -> None:
        self.kernel, self.memory, self.scanned, self.scans = kernel, memory, n, True
        self.lists = item_column(n), item_column(n), np.zeros(n, np.uint8)

    def moves(self, batch: Batch) -> Batch:
        n, starts = self.scanned, np.zeros(batch.size + 1, np.int64)
        dropped = np.empty(batch.size * n, np.int32)  # at worst; unused pages cost nothing
        serve = fast(self.kernel, work_of(batch.size * (1 + n // 50), n))
        cost = Cost(*serve(self.lists, self.memory, batch, starts[1:], dropped))
        self.raw_cost, starts = self.raw_cost.plus(cost), starts.cumsum()
        return batch._replace(starts=starts, dropped=dropped[: starts[-1]].copy())


@cache
def _kernel(
    reorder: Callable[..., int], target: Callable[..., int]
) -> Callable[..., tuple[int, int]]:
    """The function that serves a batch by a rule that pays, and applies the lazy step."""

    def serve(
        lists: tuple[Column, Column, Column],
        memory: Memory,
        batch: Batch,
        counts: Column,
        dropped: Column,
    ) -> tuple[int, int]:
        raw, pred, marks = lists
        access = swaps = used = 0
        for t in range(len(batch.items)):
            item = get(batch.items, t)
            swaps += reorder(raw, memory, item, batch.first + t)
            position = find(raw, item)
            access += position
            rotate(raw, position, target(raw, memory, item, position, batch.first + t, 0))
            to, count = lazy.trail(raw, pred, marks, item, dropped[used:])
            put(batch.to, t, to)
            put(counts, t, count)
            used += count
        return access, swaps

    return serve


class UserPredicting(Predicting):
    """A user's predictor, in the process that holds it."""

    scanned, scans = 2**17, False

    def __init__(self, user: UserClass, names: Sequence[str], seed: int) -> None:
        self.user, self.names, self.coins = user, names, Coins(DEFAULT_K, seed)
        self.run = user.start(PredictorRun, names, self.coins)
        self._batches: list[Batch] = []

    def moves(self, batch: Batch) -> Batch:
        if self.user.isolated:  # a live list has no use for them
            self._batches.append(batch)
        try:
            moves, self.raw_cost = self.run.predict(batch)
        except ClassFailure as error:
            if not error.is_assertion:
                raise
            raise FailedPrediction.of(
                error, self.names, self.coins, self._batches
            ) from error.__cause__
        batch.to[:] = moves.to
        return batch._replace(starts=moves.starts, dropped=moves.dropped)

    def _pieces(self, whole: Batch) -> Iterator[Batch]:
        return whole.timed_chunks()
