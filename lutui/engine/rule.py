"""Algorithms and predictors that are one decision: where does the requested item go?"""

from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from lutui.engine.algorithm import FREE_LINES, PAID_LINES, Algorithm, Uses
from lutui.engine.batch import Batch, Charges
from lutui.engine.coins import Coins, Outcomes
from lutui.engine.compiled import fast, work_of
from lutui.engine.compiled.chunks import starting_order
from lutui.engine.compiled.columns import (
    Column,
    Order,
    expect,
    find,
    first_lighter,
    get,
    item_column,
    jitable,
    put,
    reinsert,
    rotate,
)
from lutui.engine.runner import KernelRunner, Runner, eps_coin
from lutui.engine.trace import Trace

Memory = tuple[Any, ...]

PREFETCH_AHEAD = 8  # requests: how early an item's place in a long list is fetched from memory


class Rule(Algorithm):
    """An algorithm or predictor that only decides where the requested item goes.

    Subclass this as a dataclass, and add it to `ALGORITHMS`, to `PREDICTORS` or to both.
    """

    chances: ClassVar[Sequence[Fraction]] = (Fraction(1),)  # of each request's random outcomes
    sees_future: ClassVar[bool] = False

    uses = Uses.NOTHING  # with `chances` it uses coins; it may also declare the ε-coin
    scans = False  # if it does, its list stays a flat column, however long

    # For a rule that pays for swaps: a jitable `reorder(order, memory, item, t) -> swaps`, which
    # rearranges the list before the access, and counts the pairs that changed order.
    reorder: ClassVar[Callable[..., int] | None] = None

    def __init_subclass__(cls) -> None:
        cls.scans = cls.scans or cls.reorder is not None
        if len(cls.chances) > 1:
            cls.uses |= Uses.COINS
        if cls.lines in (FREE_LINES, PAID_LINES):
            cls.lines = PAID_LINES if cls.reorder else FREE_LINES

    def memory(self, n: int) -> Memory:
        """The numbers and arrays that the rule keeps, for a list of n items."""
        return ()

    def memory_for(self, trace: Trace, seed: int) -> Memory:
        """The memory for a run on this trace. A predictor that reads the trace overrides this."""
        return self.memory(trace.n)

    def canonical(self, memory: Memory) -> Memory:
        """The part of the memory that decides future moves, so that like states are equal."""
        return memory

    @staticmethod
    def target(order: Order, memory: Memory, item: int, position: int, t: int, outcome: int) -> int:
        """The position that `item` moves to, for free, after request `t`. Must be jitable."""
        raise NotImplementedError

    def start(self, names: Sequence[str], k: int) -> Runner:
        return RuleRunner(self, len(names), k, self.memory(len(names)))


class RuleRunner(KernelRunner):
    """Runs a `Rule`. Its state is the list, followed by the rule's memory."""

    def __init__(self, rule: Rule, n: int, k: int, memory: Memory) -> None:
        chances = eps_coin(k) if rule.uses_eps_coin else rule.chances
        super().__init__(n, (item_column(n) if rule.scans else starting_order(n), *memory), chances)
        self.rule = rule

    def draw_outcomes(self, coins: Coins, start: int, stop: int) -> Outcomes:
        if self.rule.uses_eps_coin:
            return coins.heads(start, stop)
        return super().draw_outcomes(coins, start, stop)

    def key(self) -> Hashable:
        memory = self.rule.canonical(self.state[1:])
        parts = self.order(), *(part for part in memory if isinstance(part, np.ndarray))
        return b"".join(part.tobytes() for part in parts)

    def serve_with(self, batch: Batch, outcomes: Outcomes) -> Charges:
        return self.moves(batch, outcomes, np.empty(batch.size, np.int32))

    def moves(self, batch: Batch, outcomes: Outcomes, to: NDArray[np.int32]) -> Charges:
        """Serve the batch, noting in `to` where each item went."""
        charges = Charges.blank(batch.size)
        kernel = _kernel(self.rule.reorder or _no_reordering, self.rule.target)
        kernel = fast(kernel, work_of(batch.size, self.scanned))
        kernel(self.state[0], self.state[1:], batch.items, batch.first, outcomes, charges, to)
        return charges


@jitable
def _no_reordering(order: Order, memory: Memory, item: int, t: int) -> int:
    """The `reorder` of a rule that pays for no swaps."""
    return 0


@cache
def _kernel(reorder: Callable[..., int], target: Callable[..., int]) -> Callable[..., None]:
    """The function that serves a batch by a rule with these two methods."""

    def serve(
        order: Order,
        memory: Memory,
        items: Column,
        first: int,
        outcomes: Outcomes,
        paid: Charges,
        to: Column,
    ) -> None:
        for t in range(len(items)):
            item = get(items, t)
            expect(order, get(items, min(t + PREFETCH_AHEAD, len(items) - 1)))
            put(paid.paid_swaps, t, reorder(order, memory, item, first + t))
            position = find(order, item)
            goal = target(order, memory, item, position, first + t, get(outcomes, t))
            if goal < position:
                reinsert(order, position, goal, item)
            put(paid.access, t, position)
            put(to, t, min(goal, position))

    return serve


@jitable
def past_lighter(order: Order, weights: Column, position: int) -> int:
    """Where the item at `position` lands by passing the strictly lighter items before it.

    Those are sorted, heaviest first. Most requests pass none, so look next door before bisecting.
    """
    weight = get(weights, get(order, position))
    if position == 1 or get(weights, get(order, position - 1)) >= weight:
        return position
    return first_lighter(order, weights, weight, 1, position - 1)


@jitable
def sink(order: Column, weights: Column, item: int) -> int:
    """Let strictly heavier items pass one that got lighter. Returns the number of swaps."""
    start = position = find(order, item)
    while position < len(weights) and get(weights, get(order, position + 1)) > get(weights, item):
        put(order, position, get(order, position + 1))
        position += 1
    put(order, position, item)
    return position - start


@jitable
def sort(order: Column, weights: Column) -> int:
    """Sort the list, heaviest first, with the fewest swaps. Returns their number."""
    swaps = 0
    for position in range(2, len(weights) + 1):
        goal = past_lighter(order, weights, position)
        if goal < position:
            rotate(order, position, goal)
            swaps += position - goal
    return swaps
