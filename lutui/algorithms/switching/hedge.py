"""Hedge: randomized, (1+ε)-smooth and O(log 1/ε)-robust. docs/switching.md has the proofs.

It is away with probability q, which grows while MTF beats PRED and shrinks while it does not, the
more slowly the further apart the lists have been. q is a float: exact, its denominator has no end.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.switching.lists import (
    AWAY,
    DISTANCE,
    RequestEffect,
    SwitchingRunner,
    TwoLists,
    change_list,
    look_ahead,
    serve,
    serving_as_line,
    two_lists,
)
from lutui.engine.algorithm import Line
from lutui.engine.batch import Batch
from lutui.engine.claims import Values
from lutui.engine.coins import DRAWS, Coins, Outcomes
from lutui.engine.compiled import fast, work_of
from lutui.engine.compiled.columns import Column, get, jitable, put
from lutui.engine.moves import FIRST_OWN_LINE, Log, note

VARIABLES = ("away", "d", "D", "g", "u", "q", "chance")
FARTHEST, GROWTH, GAIN, Q, CHANCE = range(2, 7)
UNIT = 2.0**62  # a log holds whole numbers, so q and the chance are noted times this

COMPARE, RAISE, LOWER, TOSS, CHANGE, REMEMBER = range(FIRST_OWN_LINE, FIRST_OWN_LINE + 6)

LINES = {
    COMPARE: Line("1", "g ← max(0, d′ − D); u ← p − z − 2g"),
    RAISE: Line("2", "if u > 0: q′ ← 1 if u ≥ 3D(1 − q), else q·3D/(3D − u)"),
    LOWER: Line("3", "else: q′ ← max(ε/4, q·D/(D − u))"),
    TOSS: Line("4", "toss, so as to be away with probability q′"),
    CHANGE: Line("4.1", "  if the coin says so: change lists, paying d"),
    **serving_as_line("5"),
    REMEMBER: Line("5g", "  q ← q′; D ← D + g"),
}

_Q, _CHANCE = range(2)  # among its reals


@jitable
def serve_request(
    lists: TwoLists, batch: Batch, t: int, draw: int, log: Log | None
) -> tuple[int, int]:
    """Serve request `t` of the batch. Returns the access cost and the paid swaps.

    The opening toss is part of the first request's: q starts at 0, when the lists are equal.
    """
    request, swaps = look_ahead(lists, batch, t), 0
    q, farthest = get(lists.reals, _Q), get(lists.numbers, FARTHEST)
    next_q = next_chance(q, farthest, lists.k, request, log)
    if get(lists.numbers, AWAY):  # line 4
        chance = max(q - next_q, 0.0) / q
    else:
        chance = (next_q - q) / (1 - q) if next_q > q else 0.0
    put(lists.reals, _CHANCE, chance)
    note(log, TOSS, CHANCE, int(chance * UNIT))
    if draw < chance * DRAWS:
        swaps = change_list(lists, CHANGE, log)
        note(log, CHANGE, AWAY, get(lists.numbers, AWAY))
    access, paid = serve(lists, batch, t, request, log)  # line 5
    put(lists.reals, _Q, next_q)
    put(lists.numbers, FARTHEST, max(farthest, request.next_d))
    note(log, REMEMBER, DISTANCE, request.next_d)
    note(log, REMEMBER, FARTHEST, get(lists.numbers, FARTHEST))
    return access, swaps + paid


@jitable
def next_chance(q: float, farthest: int, k: int, request: RequestEffect, log: Log | None) -> float:
    """The new chance q′ of having MTF's list, by lines 1 to 3. `farthest` is D."""
    g = max(0, request.next_d - farthest)
    u = request.s + request.y - request.z - 2 * g
    note(log, COMPARE, GROWTH, g)
    note(log, COMPARE, GAIN, u)
    if u > 0:
        q = 1.0 if u >= 3 * farthest * (1 - q) else q * (3 * farthest / (3 * farthest - u))
        q = min(q, 1.0)  # in spite of rounding
    else:
        q = max(0.25 / k, q * (farthest / (farthest - u)) if u < 0 else q)
    note(log, RAISE if u > 0 else LOWER, Q, int(q * UNIT))
    return q


@jitable
def expected_cost(q: Values, next_q: Values, d: Values, p: Values, z: Values) -> Values:
    """A request's expected cost: the change of list, and then PRED's cost or MTF's."""
    return d * abs(next_q - q) + p + next_q * (z - p)


def _expect(lists: TwoLists, batch: Batch, costs: Column) -> None:
    """Serve the batch without changing lists, and write each request's expected cost."""
    for t in range(len(batch.items)):
        request = look_ahead(lists, batch, t)
        q = get(lists.reals, _Q)
        serve_request(lists, batch, t, DRAWS, None)
        p = request.s + request.y
        put(costs, t, expected_cost(q, get(lists.reals, _Q), request.d, p, request.z))


TRY_CHANGES_UP_TO = 200  # items. On a longer list, logging a change on each request is too slow.


class HedgeRunner(SwitchingRunner):
    """Runs hedge. Its random draw is a number below `DRAWS`, and a low one changes lists."""

    serve_request = serve_request

    def __init__(self, n: int, k: int) -> None:
        super().__init__(two_lists(n, k, numbers=FARTHEST + 1, reals=2))
        self.randomized = True

    def draw_outcomes(self, coins: Coins, start: int, stop: int) -> Outcomes:
        return coins.draws(start, stop)

    def as_outcomes(self, outcome: int) -> Outcomes:
        return np.array([outcome], np.int64)

    def tried_outcomes(self) -> Outcomes:
        return np.array([0] if self.n <= TRY_CHANGES_UP_TO else [], np.int64)

    def outcomes_for(self, request: Batch) -> Iterator[tuple[int, Fraction]]:
        tried = self.copy()
        tried.serve_with(request, self.as_outcomes(0))
        chance = Fraction(tried.state.reals.item(_CHANCE))
        return (outcome for outcome in ((DRAWS - 1, 1 - chance), (0, chance)) if outcome[1])

    def expected_costs(self, batch: Batch) -> NDArray[np.float64]:
        """Each request's expected cost. q does not depend on the coins, so one run gives them."""
        costs = np.empty(batch.size)
        fast(_expect, work_of(batch.size, self.n))(self.state, batch, costs)
        return costs
