"""The prediction that a trace records: recorded moves, recorded orders, or a model's scores."""

import numpy as np

from lutui.engine.machine.columns import Column, get, put
from lutui.engine.machine.kernels import jitable
from lutui.engine.rule import Memory, Rule, past_lighter, sink, sort
from lutui.engine.trace import Trace


def recorded_in(trace: Trace) -> Rule:
    if trace.scores is not None:
        return Scores()
    return RecordedOrders() if trace.orders else RecordedMoves()


class RecordedMoves(Rule):
    def memory_for(self, trace: Trace, seed: int) -> Memory:
        return (trace.to,)

    @staticmethod
    @jitable
    def target(order: Column, memory: Memory, item: int, position: int, t: int, face: int) -> int:
        to = get(memory[0], t)
        return to if 0 < to < position else position


class RecordedOrders(RecordedMoves):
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
    """An item whose score rose moves up for free; one whose score fell sinks, at a price."""

    def memory_for(self, trace: Trace, seed: int) -> Memory:
        return np.full(trace.n, -np.inf), trace.scores, trace.requests

    @staticmethod
    @jitable
    def reorder(order: Column, memory: Memory, item: int, t: int) -> int:
        weights, _, requests = memory
        return sink(order, weights, get(requests, t - 1)) if t else 0

    @staticmethod
    @jitable
    def target(order: Column, memory: Memory, item: int, position: int, t: int, face: int) -> int:
        weights, scores, _ = memory
        put(weights, item, get(scores, t))
        return past_lighter(order, weights, position)
