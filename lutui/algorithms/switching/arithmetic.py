"""The steps' arithmetic with no lists at all: every small value of the numbers involved.

Whatever the lists are, a request comes down to these numbers, within the limit of Fact 2.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from lutui.algorithms.switching.claims import H1, H2, t1
from lutui.algorithms.switching.hedge import UNIT, Q, next_chance
from lutui.algorithms.switching.lists import AWAY, RequestEffect
from lutui.algorithms.switching.thrifty import (
    FUNDS,
    LEAD,
    MARGIN,
    SAVINGS,
    STAKE,
    update_margin,
    update_savings,
)
from lutui.engine.claims import Arithmetic, Inequality, Values
from lutui.engine.compiled import fast
from lutui.engine.compiled.columns import Column, get, put

KS = (2, 3, 5, 10)
MOST = 6  # for p, z and the distances
CHANCES = 64


class Numbers(NamedTuple):
    """Steps as numbers alone, with the fields that the inequalities read."""

    k: int
    p: Values
    z: Values
    d: Values
    next_d: Values
    farthest: Values
    next_farthest: Values
    before: Column
    after: Column
    paid: Values


def _requests() -> Iterator[tuple[int, int, int, int]]:
    """Every small (p, z, d, d′) that Fact 2 allows."""
    for p, z, d in product(range(1, MOST + 1), range(1, MOST + 1), range(MOST + 1)):
        yield from ((p, z, d, next_d) for next_d in range(min(d + p, MOST + 1)))


def _thrifty_steps() -> Iterator[Numbers]:
    """Thrifty's step for every small request, from every small account that meets T1."""
    for k in KS:
        # Every account that meets T1: at home by lead, away by margin and stake; then by surplus.
        amounts, surpluses = range(3 * MOST + 1), range(3 * k * MOST + 1)
        home = [(0, 0, lead + more, lead, 0, 0) for lead in amounts for more in surpluses]
        away = [
            (1, 0, margin + more, 0, stake, margin)
            for stake, margin, more in product(amounts, amounts, range(2 * k + 1))
            if margin <= stake
        ]
        accounts = np.array(home + away)
        for p, z, d, next_d in _requests():
            # At home d plays no part, so one value of it will do.
            before = (accounts if d == next_d else accounts[len(home) :]).copy()
            before[:, SAVINGS] += k * d * before[:, AWAY]
            after, paid = before.copy(), np.zeros(len(before), np.int64)
            fast(_thrifty, len(paid))(after.reshape(-1), k, RequestEffect(0, p, z, d, next_d), paid)
            yield Numbers(k, p, z, d, next_d, 0, 0, before, after, paid)


def _thrifty(accounts: Column, k: int, request: RequestEffect, paid: Column) -> None:
    """Serve one request from each account, and write what each paid."""
    for row in range(len(paid)):
        account, cost = accounts[FUNDS * row : FUNDS * (row + 1)], 0
        if update_margin(account, k, request, None):
            put(account, AWAY, 0)
            cost += request.d
        cost += request.z if get(account, AWAY) else request.y
        if update_savings(account, k, request, None):
            put(account, AWAY, 1)
            cost += request.next_d
        put(paid, row, cost)


def _saved(f: Numbers) -> Values:
    """The savings after the step, times k, from what was paid."""
    return np.asarray(f.before)[..., SAVINGS] + f.p - 1 + f.k * (f.p - f.paid)


def _step_of_t2(at: int, f: Numbers) -> tuple[Values, Values]:
    """The two sides of one of the four inequalities that T2 adds up; zeros where it is silent."""
    before, after = np.asarray(f.before), np.asarray(f.after)
    was_away, is_away = before[..., AWAY] == 1, after[..., AWAY] == 1
    leaves, stays = is_away & ~was_away, is_away & was_away & (f.paid == f.z)
    return [
        (stays * (before[..., MARGIN] - after[..., MARGIN]), stays * f.k * (f.z - 1)),
        (leaves * f.k * f.next_d, leaves * after[..., STAKE]),
        (leaves * after[..., LEAD], leaves * 3 * after[..., STAKE]),
        (~is_away * after[..., LEAD], ~is_away * 3 * f.k * f.next_d),
    ][at]


_T2_STEPS = [
    ("the margin's fall", "z − 1"),
    ("on leaving, d′", "stake"),
    ("on leaving, ε·lead", "3·stake"),
    ("on staying home, ε·lead", "3d′"),
]

THRIFTY_ARITHMETIC = Arithmetic(
    "each line keeps T1, and meets the four inequalities that T2 adds up",
    f"p, z and d up to {MOST}, every account in range, 1/ε in {KS}",
    _thrifty_steps,
    [
        *t1(_saved),
        *(
            Inequality(left, right, partial(_step_of_t2, at), times_k=True)
            for at, (left, right) in enumerate(_T2_STEPS)
        ),
    ],
    complete=True,
)


def _hedge_steps() -> Iterator[Numbers]:
    """Hedge's step for every small request and D, from many values of q."""
    for k in KS:
        chances = np.concatenate([np.geomspace(0.25 / k, 1, CHANCES), np.linspace(0.5, 1, CHANCES)])
        rows = [(*request, far) for request in _requests() for far in range(request[2], 2 * MOST)]
        p, z, d, next_d, far = np.repeat(np.array(rows), len(chances), axis=0).T.copy()
        q, (before, after) = np.tile(chances, len(rows)), np.zeros((2, len(p), Q + 1))
        before[:, Q] = q * UNIT
        fast(_hedge, len(q))(k, p, z, d, next_d, far, q)
        after[:, Q] = q * UNIT
        yield Numbers(k, p, z, d, next_d, far, np.maximum(far, next_d), before, after, 0)


def _hedge(k: int, p: Column, z: Column, d: Column, next_d: Column, far: Column, q: Column) -> None:
    """Replace each q by q′."""
    for i in range(len(q)):
        request = RequestEffect(0, get(p, i), get(z, i), get(d, i), get(next_d, i))
        put(q, i, next_chance(get(q, i), get(far, i), k, request, None))


HEDGE_ARITHMETIC = Arithmetic(
    "lines 1 to 3 meet H1 and H2",
    f"p, z and d up to {MOST}, D below {2 * MOST}, {2 * CHANCES} values of q, 1/ε in {KS}",
    _hedge_steps,
    [*H1.inequalities, *H2.inequalities],
    complete=False,  # q takes more values than any list of them
)
