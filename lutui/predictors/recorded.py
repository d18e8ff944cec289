"""The prediction that a trace records: moves, orders, or a model's scores or gaps."""

import numpy as np

from lutui.engine.compiled.columns import Column, Order, get, jitable, put
from lutui.engine.rule import Memory, Rule, past_lighter, sink, sort
from lutui.engine.trace import Trace


def recorded_in(trace: Trace) -> Rule:
    """The rule that follows the trace's own prediction."""
    if trace.scores is not None:
        return Scores()
    if trace.gaps is not None:
        return Gaps()
    return RecordedOrders() if trace.orders else RecordedMoves()


class RecordedMoves(Rule):
    """Makes the free moves that the trace records."""

    def memory_for(self, trace: Trace, seed: int) -> Memory:
        return (trace.to,)

    @staticmethod
    @jitable
    def target(order: Order, memory: Memory, item: int, position: int, t: int, outcome: int) -> int:
        to = get(memory[0], t)
        return to if 0 < to < position else position


class RecordedOrders(RecordedMoves):
    """Also pays for the whole orders that the trace records."""

    def memory_for(self, trace: Trace, seed: int) -> Memory:
        row_of = np.full(len(trace), -1, np.int32)
        weights = np.empty((len(trace.orders), trace.n), np.int32)
        for row, (t, order) in enumerate(trace.orders.items()):
            row_of[t] = row
            weights[row, order] = np.arange(trace.n, 0, -1)
        return trace.to, row_of, weights

    @staticmethod
    @jitable
    def reorder(order: Column, memory: Memory, item: int, t: int) -> int:
        _, row_of, weights = memory
        return sort(order, weights[get(row_of, t)]) if get(row_of, t) >= 0 else 0


class Scores(Rule):
    """Follows the trace's scores: a rise is a free move up, and a fall sinks at a price."""

    def memory_for(self, trace: Trace, seed: int) -> Memory:
        return np.full(trace.n, -np.inf), trace.scores, trace.requests

    @staticmethod
    @jitable
    def reorder(order: Column, memory: Memory, item: int, t: int) -> int:
        weights, _, requests = memory
        return sink(order, weights, get(requests, t - 1)) if t else 0

    @staticmethod
    @jitable
    def target(order: Order, memory: Memory, item: int, position: int, t: int, outcome: int) -> int:
        weights, scores, _ = memory
        put(weights, item, get(scores, t))
        return past_lighter(order, weights, position)


class Gaps(Rule):
    """Follows the trace's gaps, which say when each item is due again.

    It moves the requested item forward to where it has passed the most items that are due later,
    less those due sooner. An overdue item is expected to stay away as long again as it has been.
    """

    scans = True

    def memory_for(self, trace: Trace, seed: int) -> Memory:
        # By position: when its item is due, and when it was last requested.
        return np.full(trace.n + 1, np.inf), np.zeros(trace.n + 1), trace.gaps

    @staticmethod
    @jitable
    def target(order: Order, memory: Memory, item: int, position: int, t: int, outcome: int) -> int:
        due, last, gaps = memory
        gap, goal, gain, best = get(gaps, t), position, 0, 0
        for ahead in range(position - 1, 0, -1):  # nothing is later than a blank gap, NaN
            wait = get(due, ahead) - t if get(due, ahead) > t else t - get(last, ahead)
            gain += 1 if wait > gap else -1
            goal = ahead if gain > best else goal
            best = max(best, gain)
        for place in range(position, goal, -1):
            put(due, place, get(due, place - 1))
            put(last, place, get(last, place - 1))
        put(due, goal, t + gap)
        put(last, goal, t)
        return goal
