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
from lutui.engine.user.instance import Instance
from lutui.engine.user.loading import FAILURES, UserClass
from lutui.engine.user.request import Names, Request, nothing_returned
from lutui.predictors.prediction import Prediction, trail

TURN = 256  # requests; then another thread may run the user's code


def predict_with(user: UserClass, trace: Trace, seed: int) -> Prediction:
    instance, names, coins = Instance(user), Names(trace.names), Coins(2, seed)
    instance.seed(coins)
    toss = partial(_toss, coins, count())
    raw, pred = item_column(trace.n), item_column(trace.n)
    marks, scratch = np.zeros(trace.n, np.uint8), np.empty(trace.n, np.int32)
    to, starts = np.empty(len(trace), np.int32), np.zeros(len(trace) + 1, np.int64)
    dropped, cost = array("i"), Cost()
    with progress.task("Predicting", len(trace)) as advance:
        for start in range(0, len(trace), TURN):
            with instance.running() as predictor:
                for t, item in enumerate(trace.requests[start : start + TURN].tolist(), start):
                    request = Request(t + 1, item, raw, names, toss)
                    try:
                        nothing_returned(predictor.predict(request), "predict")
                    except FAILURES as error:
                        raise user.explain(error, t + 1) from error
                    cost = cost.plus(Cost(request._accessed(), request._swaps))
                    to[t], size = fast(trail, 1 + trace.n / 100)(raw, pred, marks, item, scratch)
                    dropped.frombytes(scratch[:size].tobytes())
                    starts[t + 1] = len(dropped)
                    advance(1)
    return Prediction(Batch(0, trace.requests, to, starts, np.array(dropped, np.int32)), cost)


def _toss(coins: Coins, numbers: Iterator[int], chance: Fraction | None) -> bool:
    assert chance is not None  # a predictor has no ε-coin
    return coins.toss(chance, f"predictor {next(numbers)}")
