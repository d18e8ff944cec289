"""Predictors that know what no real one can: the true probabilities, or the future."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lutui.engine.compiled import fast
from lutui.engine.compiled.columns import Column, Order, column, get, jitable, put, rotate
from lutui.engine.rule import Memory, Rule, sort
from lutui.engine.trace import Trace
from lutui.predictors.learning import Static
from lutui.predictors.prediction import PREDICTORS
from lutui.support.errors import InputError
from lutui.support.spec import require


@PREDICTORS.add("true")
@dataclass(frozen=True)
class TrueOrder(Static):
    """Orders the items by a generator's true probabilities. Pays for swaps."""

    def memory_for(self, trace: Trace, seed: int) -> Memory:
        if trace.probabilities is None:
            raise InputError("predictor true needs a generator with known probabilities")
        return np.zeros(trace.n), np.zeros(1, np.int64), *trace.probabilities

    @staticmethod
    @jitable
    def reorder(order: Column, memory: Memory, item: int, t: int) -> int:
        weights, applied, at, changed, weight = memory
        first = change = get(applied, 0)
        while change < len(at) and get(at, change) <= t:
            put(weights, get(changed, change), get(weight, change))
            change += 1
        put(applied, 0, change)
        return sort(order, weights) if change > first else 0


def _next_requests(requests: Column, upcoming: Column, following: Column) -> None:
    """Fill `following` with the time of each request's next for the same item.

    `upcoming` starts as the time for never, and ends as each item's first request.
    """
    for t in range(len(requests) - 1, -1, -1):
        put(following, t, get(upcoming, get(requests, t)))
        put(upcoming, get(requests, t), t)


@PREDICTORS.add("lookahead")
@dataclass(frozen=True)
class Lookahead(Rule):
    """Sees the future, and moves the item where that helps most; at random with chance `noise`."""

    noise: float = 0.0
    sees_future = scans = True
    intent: ClassVar[int] = +1

    def __post_init__(self) -> None:
        require(0 <= self.noise <= 1, "noise must be from 0 to 1")

    def memory_for(self, trace: Trace, seed: int) -> Memory:
        first, following = np.full(trace.n, len(trace), np.int32), np.empty(len(trace), np.int32)
        fast(_next_requests, len(trace) / 20)(trace.requests, first, following)
        draws = np.random.default_rng([seed, *b"noise"]).random(len(trace) if self.noise else 0)
        return column(first, dtype=np.uint32), following, draws, float(self.noise), self.intent

    @staticmethod
    @jitable
    def target(order: Order, memory: Memory, item: int, position: int, t: int, outcome: int) -> int:
        due, following, draws, noise, intent = memory  # due: each position's next request
        put(due, position, get(following, t))
        if noise > 0 and get(draws, t) < noise:
            goal = min(position, 1 + int(get(draws, t) / noise * position))
        else:
            goal = _best_move(due, position, intent)
        if goal < position:
            rotate(due, position, goal)
        return goal


@jitable
def _best_move(due: Column, position: int, intent: int) -> int:
    """The position to move to that gains most; or with `intent` −1, that loses most.

    Passing an item gains 1 if that one is due later, and loses 1 if it is due sooner.
    """
    goal, gain, best, mine = position, 0, 0, get(due, position)
    for ahead in range(position - 1, 0, -1):
        gain += intent if get(due, ahead) > mine else -intent
        goal = ahead if gain > best else goal
        best = max(best, gain)
    return goal


@PREDICTORS.add("hostile")
@dataclass(frozen=True)
class Hostile(Lookahead):
    """Sees the future, and moves the item where that hurts most; at random with chance `noise`."""

    intent = -1
