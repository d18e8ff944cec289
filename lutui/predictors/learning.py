"""Predictors that learn from past requests. An item passes only strictly lighter items."""

from dataclasses import dataclass

import numpy as np

from lutui.engine.compiled.columns import Column, Order, get, jitable, put
from lutui.engine.rule import Memory, Rule, past_lighter, sink
from lutui.engine.trace import Trace
from lutui.predictors.prediction import PREDICTORS
from lutui.support.spec import require


@PREDICTORS.add("static")
@dataclass(frozen=True)
class Static(Rule):
    """Never moves anything."""

    @staticmethod
    @jitable
    def target(order: Order, memory: Memory, item: int, position: int, t: int, outcome: int) -> int:
        return position


@PREDICTORS.add("frequency")
@dataclass(frozen=True)
class Frequency(Rule):
    """Orders the items by how often they were requested."""

    def memory(self, n: int) -> Memory:
        return (np.zeros(n, np.int64),)

    def canonical(self, memory: Memory) -> Memory:
        return (memory[0] - memory[0].min(),)

    @staticmethod
    @jitable
    def target(order: Order, memory: Memory, item: int, position: int, t: int, outcome: int) -> int:
        counts = memory[0]
        put(counts, item, get(counts, item) + 1)
        return past_lighter(order, counts, position)


@PREDICTORS.add("multiplicative")
@dataclass(frozen=True)
class Multiplicative(Frequency):
    """Multiplies the item's weight by γ. For any γ that is the frequency order."""

    gamma: float = 1.1

    def __post_init__(self) -> None:
        require(self.gamma > 1, "gamma must be above 1")


RESCALE_AT = 2.0**800  # a power of two, so that dividing by it rounds nothing


@PREDICTORS.add("decay")
@dataclass(frozen=True)
class Decay(Rule):
    """Counts a request made d steps ago with weight γ^d."""

    gamma: float = 0.999

    def __post_init__(self) -> None:
        require(0 < self.gamma < 1, "gamma must be between 0 and 1")

    def memory(self, n: int) -> Memory:
        # Up to γ = 1/2 the newest request outweighs all the others together, which is MTF.
        # Such a γ is taken as 1/4, where rounding cannot turn that lead into a tie.
        return np.zeros(n), np.ones(1), 1 / self.gamma if self.gamma > 0.5 else 4.0

    @staticmethod
    @jitable
    def target(order: Order, memory: Memory, item: int, position: int, t: int, outcome: int) -> int:
        # Instead of shrinking every weight, grow what a request is worth. Weights that underflow
        # on rescaling do no harm: the list remembers their order, and any request outweighs them.
        weights, worth, growth = memory
        if get(worth, 0) > RESCALE_AT:
            for place in range(1, len(weights) + 1):
                other = get(order, place)
                if get(weights, other) == 0:  # and so are all behind it
                    break
                put(weights, other, get(weights, other) / RESCALE_AT)
            put(worth, 0, get(worth, 0) / RESCALE_AT)
        put(worth, 0, get(worth, 0) * growth)
        put(weights, item, get(weights, item) + get(worth, 0))
        return past_lighter(order, weights, position)


@PREDICTORS.add("window")
@dataclass(frozen=True)
class Window(Frequency):
    """Orders the items by their requests among the last w. Pays for swaps."""

    w: int = 1000

    def __post_init__(self) -> None:
        require(1 <= self.w <= 10**12, "w must be from 1 to 10^12")

    def memory_for(self, trace: Trace, seed: int) -> Memory:
        return *self.memory(trace.n), trace.requests, self.w

    @staticmethod
    @jitable
    def reorder(order: Column, memory: Memory, item: int, t: int) -> int:
        counts, requests, w = memory
        if t < w:
            return 0
        expired = get(requests, t - w)
        put(counts, expired, get(counts, expired) - 1)
        return 0 if expired == item else sink(order, counts, expired)
