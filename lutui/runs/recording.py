"""A run as a native trace, which replays the same without its predictor, ε or seed."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lutui.engine import lazy
from lutui.engine.batch import Batch, request_at
from lutui.engine.compiled import fast, work_of
from lutui.engine.compiled.columns import Column, copy_entries, get, item_column, put
from lutui.engine.trace import Trace
from lutui.predictors import OWN_PREDICTION
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.errors import TooLarge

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
    paying = np.flatnonzero(batch.pred_swaps())
    if len(paying) * trace.n > MAX_POSITIONS:
        raise TooLarge(
            f"too large to save: PRED reorders its {trace.n:,} items on {len(paying):,} requests"
        )
    pred, lists, done = item_column(trace.n), np.empty(len(paying) * trace.n, np.int32), 0
    with progress.task("Recording PRED", batch.size) as advance:
        for part in batch.chunks(trace.n) if len(paying) else ():
            done = fast(_reorderings, work_of(part.size, trace.n))(pred, trace.n, part, lists, done)
            advance(part.size)
    orders = dict(zip(paying.tolist(), lists.reshape(-1, trace.n), strict=True))
    return replace(trace, to=batch.to, orders=orders, scores=None, gaps=None)


def _reorderings(pred: Column, n: int, batch: Batch, lists: Column, done: int) -> int:
    """Wherever PRED pays, add to `lists` its list after the swaps, but before its free move."""
    for t in range(len(batch.items)):
        item, dropped, to = request_at(batch, t)
        position, swaps = lazy.follow(pred, item, dropped, to)
        if swaps:
            order = lists[done : done + n]
            for index in range(n):
                put(order, index, get(pred, index + 1))
            copy_entries(order, to, order, to - 1, position - to)
            put(order, position - 1, item)
            done += n
    return done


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
