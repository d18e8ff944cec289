"""Running a user's predictor: a class with `predict(self, request)`."""

from array import array
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import count

import numpy as np

from lutui import progress
from lutui.engine.batch import Batch, Cost
from lutui.engine.coins import Coins
from lutui.engine.machine.columns import item_column
from lutui.engine.machine.kernels import fast
from lutui.engine.trace import Trace
from lutui.engine.user.loading import UserClass
from lutui.engine.user.request import Names, Request, nothing_returned
from lutui.engine.user.state import unshared
from lutui.predictors.prediction import Prediction, trail


def predict_with(user: UserClass, trace: Trace, seed: int) -> Prediction:
    predictor, names = user.create(), Names(trace.names)
    toss = partial(_toss, Coins(2, seed), count())
    raw, pred = item_column(trace.n), item_column(trace.n)
    marks, scratch = np.zeros(trace.n, np.uint8), np.empty(trace.n, np.int32)
    to, starts = np.empty(len(trace), np.int32), np.zeros(len(trace) + 1, np.int64)
    dropped, cost = array("i"), Cost()
    with progress.task("Predicting", len(trace)) as advance, unshared(predictor):
        for t, item in enumerate(map(int, trace.requests)):
            request = Request(t + 1, item, raw, names, toss)
            with user.blame(t + 1):
                nothing_returned(predictor.predict(request), "predict")
            cost = cost.plus(Cost(request._accessed(), request._swaps))
            to[t], size = fast(trail, 1 + trace.n / 100)(raw, pred, marks, item, scratch)
            dropped.frombytes(scratch[:size].tobytes())
            starts[t + 1] = len(dropped)
            advance(1)
    return Prediction(Batch(0, trace.requests, to, starts, np.array(dropped, np.int32)), cost)


def _toss(coins: Coins, numbers: Iterator[int], chance: Fraction | None) -> bool:
    assert chance is not None  # a predictor has no ε-coin
    return coins.toss(chance, f"predictor {next(numbers)}")
