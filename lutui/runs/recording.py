"""A run as a native trace, which replays the same without its predictor, ε or seed."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lutui import progress
from lutui.engine import lazy
from lutui.engine.batch import Batch, request_at
from lutui.engine.machine.columns import item_column
from lutui.engine.trace import Trace
from lutui.errors import TooLarge
from lutui.predictors import OWN_PREDICTION
from lutui.runs.scenario import Scenario

MAX_POSITIONS = 2 * 10**7  # a request on which PRED pays is saved with its whole list


def recorded(scenario: Scenario, stop: int | None = None) -> Trace:
    """The requests before `stop`, with their prediction, ε and coins."""
    stop = len(scenario.trace) if stop is None else stop
    coins = scenario.coins().heads(0, stop).astype(np.int8)
    trace = replace(scenario.trace.prefix(stop), k=scenario.k, coins=coins, witness=None)
    if scenario.predictor_name == OWN_PREDICTION and trace.to is not None:
        return trace
    return with_moves(trace, scenario.prediction.batch.part(0, stop))


def with_moves(trace: Trace, batch: Batch) -> Trace:
    """The trace with lazy PRED itself as its raw predictor, which the lazy step leaves as it is."""
    paying = int(np.count_nonzero(batch.pred_swaps()))
    if paying * trace.n > MAX_POSITIONS:
        raise TooLarge(
            f"too large to save: PRED reorders its {trace.n:,} items on {paying:,} requests"
        )
    pred, orders = item_column(trace.n), {}
    with progress.task("Recording PRED", batch.size) as advance:
        for t in range(batch.size if paying else 0):
            item, dropped, to = request_at(batch, t)
            position, swaps = lazy.follow(pred, item, dropped, to)
            if swaps:  # PRED's list after its swaps, but before its free move
                others = np.delete(pred[1 : trace.n + 1], to - 1).astype(np.int32)
                orders[t] = np.insert(others, position - 1, item)
            advance(1)
    return replace(trace, to=batch.to, orders=orders, scores=None, gaps=None)


def real_moves(trace: Trace) -> NDArray[np.int32]:
    """A native trace's `to`, with 0 wherever the item stays, whatever comes before."""
    assert trace.to is not None
    order, to = list(range(trace.n)), np.zeros_like(trace.to)
    for t, (item, target) in enumerate(
        zip(trace.requests.tolist(), trace.to.tolist(), strict=True)
    ):
        order = trace.orders[t].tolist() if t in trace.orders else order
        if target and target <= (position := order.index(item)):
            order.insert(target - 1, order.pop(position))
            to[t] = target
    return to
