"""Running a user's predictor: a class with `predict(self, request)`."""

from array import array
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import count

import numpy as np

from lutui.engine.batch import Batch, Cost
from lutui.engine.coins import Coins
from lutui.engine.epsilon import DEFAULT_K
from lutui.engine.machine.columns import item_column
from lutui.engine.machine.kernels import fast
from lutui.engine.user.history import FailedPrediction, History
from lutui.engine.user.instance import Instance
from lutui.engine.user.loading import FAILURES, UserClass
from lutui.engine.user.request import Names, Request, nothing_returned
from lutui.predictors.prediction import Predicting, trail


class UserPredicting(Predicting):
    scanned, scans = 2**17, False  # short batches, between which another thread may run the class

    def __init__(self, user: UserClass, names: Sequence[str], seed: int) -> None:
        self.instance, self.names, coins = Instance(user), Names(names), Coins(2, seed)
        self.instance.seed(coins)
        self.toss = partial(_toss, coins, count())
        self.raw, self.pred = item_column(len(names)), item_column(len(names))
        self.marks = np.zeros(len(self.raw), np.uint8)
        self.seed = seed
        self._history: History | None = None  # kept only for a class that asserts

    def add_item(self, name: str) -> None:
        self.raw, self.pred = self.names.add(name, self.raw, self.pred)
        if len(self.marks) < len(self.raw):
            self.marks = np.zeros(len(self.raw), np.uint8)

    def moves(self, batch: Batch) -> Batch:
        n, lists = len(self.names.of), (self.raw, self.pred, self.marks)
        starts, dropped, scratch = np.zeros(batch.size + 1, np.int64), array("i"), np.empty(n, "i")
        if self.instance.asserts:
            no_coins = partial(np.zeros, batch.size, np.uint8)
            self._history = History(self._history, batch, no_coins, bytearray(), self.seed)
        with self.instance.running() as predictor:
            for t, item in enumerate(batch.items.tolist()):
                number = batch.first + t + 1
                request = Request(number, item, self.raw, self.names, self.toss)
                try:
                    nothing_returned(predictor.predict(request), "predict")
                except FAILURES as error:
                    failure = self.instance.user.explain(error, number)
                    if isinstance(error, AssertionError) and self._history is not None:
                        about = number, self._history, self.names.of, DEFAULT_K
                        failure = FailedPrediction(str(failure), *about)
                    raise failure from error
                self.raw_cost = self.raw_cost.plus(Cost(request._accessed(), request._swaps))
                batch.to[t], size = fast(trail, 1 + n / 100)(*lists, item, scratch)
                dropped.frombytes(scratch[:size].tobytes())
                starts[t + 1] = len(dropped)
        return batch._replace(starts=starts, dropped=np.array(dropped, np.int32))


def _toss(coins: Coins, numbers: Iterator[int], chance: Fraction | None) -> bool:
    assert chance is not None  # a predictor has no ε-coin
    return coins.toss(chance, f"predictor {next(numbers)}")
