"""The pseudocode's lines, the three lists, and the only moves that change them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from lutui.engine.algorithm import Line
from lutui.engine.compiled.columns import (
    Column,
    blocks,
    column,
    count,
    exchange,
    get,
    item_column,
    jitable,
    load,
    positions,
    put,
    reinsert,
    rotate,
    store,
    within,
)
from lutui.engine.moves import ACCESS, FIRST_OWN_LINE, MTF_MOVE, PRED_MOVE, PRED_SWAP, Log, record

FOLLOW, REPAIR_II, TOSS, RESCUE, REPAIR_I, TEST_I, SWAP_QJ, ORDER_JQP, ORDER_JPQ = range(
    FIRST_OWN_LINE, FIRST_OWN_LINE + 9
)

_first = partial(Line, listing="Algorithm 1")
_second = partial(Line, listing="Algorithm 2", after_paid_swap=True)

LINES = {
    ACCESS: _first("1", "access e, paying its position x"),
    PRED_MOVE: _first("2.1", "PRED may move e forward"),
    FOLLOW: _first("2.2", "while PRED has e's predecessor behind it: swap"),
    REPAIR_II: _first("2.3", "while an item breaks (II): swap the farthest forward"),
    TOSS: _first("3", "with probability ε:", logged=False),
    MTF_MOVE: _first("3.1", "  MTF_ε moves e to its front"),
    RESCUE: _first("3.2", "  if x > 1/ε: move e to position 1/ε"),
    REPAIR_I: _first("3.3", "  while an item breaks (I): swap the nearest forward"),
    PRED_SWAP: _second("1", "PRED pays for j to pass i"),
    TEST_I: _second("2", "if j now breaks (I), where ALG has p, q, j:", logged=False),
    SWAP_QJ: _second("2.1", "  if q is in j's block: make it p, j, q"),
    ORDER_JQP: _second("2.2.1", "  else if (II) keeps q in its block: make it j, q, p"),
    ORDER_JPQ: _second("2.2.2", "  else: make it j, p, q"),
}


class Lists(NamedTuple):
    """ALG's list, a row a position: the item at x has y[x] in PRED and z[x] in MTF_ε."""

    n: int
    k: int  # 1/ε
    item: Column
    y: Column
    z: Column
    inv: Column  # |INV|, kept up to date by the moves
    x_of_y: Column  # scratch for Algorithm 2


def starting_lists(n: int, k: int) -> Lists:
    """The three lists at the start, when they are equal."""
    order, zeros = np.arange(1, n + 1), np.zeros(n)
    return Lists(n, k, item_column(n), column(order), column(order), column(zeros), column(zeros))


@jitable
def copy_lists(source: Lists, target: Lists) -> None:
    """Make `target` equal to `source`."""
    for start in blocks(0, source.n):
        store(target.item, start, load(source.item, start))
        store(target.y, start, load(source.y, start))
        store(target.z, start, load(source.z, start))
        store(target.inv, start, load(source.inv, start))


@jitable
def move(lists: Lists, source: int, target: int, line: int, log: Log | None, paid: bool) -> int:
    """ALG moves its item at `source` forward to `target`. Returns what that costs."""
    cost = source - target if paid else 0
    record(log, line, get(lists.item, source), source, target, cost)
    if source - target <= 3:  # for a short move, a pass over blocks would be a detour
        for x in range(source, target, -1):
            _swap(lists, x)
    else:
        _slide(lists, source, target)
    return cost


@jitable
def _swap(lists: Lists, x: int) -> None:
    """Swap ALG's item at `x` with its predecessor, keeping |INV| right."""
    undoes_inversion = get(lists.y, x - 1) > get(lists.y, x)
    passed, passer = get(lists.inv, x - 1), get(lists.inv, x)
    put(lists.inv, x - 1, passer - undoes_inversion)
    put(lists.inv, x, passed + 1 - undoes_inversion)
    exchange(lists.item, x - 1, x)
    exchange(lists.y, x - 1, x)
    exchange(lists.z, x - 1, x)


@jitable
def _slide(lists: Lists, source: int, target: int) -> None:
    """Move ALG's item at `source` forward to `target` in one pass, keeping |INV| right."""
    y, inv = get(lists.y, source), get(lists.inv, source) - (source - target)
    for start in blocks(target, source):
        passed = within(positions(lists.y, start), target, source)
        newly_inverted = passed & (load(lists.y, start) < y)
        store(lists.inv, start, load(lists.inv, start) + newly_inverted)
        inv += count(newly_inverted)
    rotate(lists.item, source, target)
    rotate(lists.y, source, target)
    rotate(lists.z, source, target)
    reinsert(lists.inv, source, target, inv)


@jitable
def pred_moves(lists: Lists, x: int, target: int, log: Log | None) -> None:
    """PRED moves the item that ALG has at `x` forward to `target`."""
    source, inv = get(lists.y, x), get(lists.inv, x)
    record(log, PRED_MOVE, get(lists.item, x), source, target, 0)
    unseen = source - target
    for start in blocks(1, lists.n):
        y = load(lists.y, start)
        passed = within(y, target, source)
        no_longer_inverted = passed & (positions(lists.y, start) > x)
        store(lists.y, start, y + passed)
        store(lists.inv, start, load(lists.inv, start) - no_longer_inverted)
        inv += count(passed) - count(no_longer_inverted)
        unseen -= count(passed)
        if unseen == 0:
            break
    put(lists.y, x, target)
    put(lists.inv, x, inv)


@jitable
def pred_swaps(lists: Lists, x_i: int, x_j: int, log: Log | None) -> None:
    """PRED pays for j to pass its predecessor i. ALG has them at `x_j` and `x_i`."""
    y = get(lists.y, x_j)
    record(log, PRED_SWAP, get(lists.item, x_j), y, y - 1, 1)
    exchange(lists.y, x_i, x_j)
    if x_i < x_j:
        put(lists.inv, x_j, get(lists.inv, x_j) + 1)
    else:
        put(lists.inv, x_i, get(lists.inv, x_i) - 1)


@jitable
def mtf_moves(lists: Lists, x: int, log: Log | None) -> None:
    """MTF_ε moves the item that ALG has at `x` to its front."""
    source = get(lists.z, x)
    record(log, MTF_MOVE, get(lists.item, x), source, 1, 0)
    unseen = source - 1
    for start in blocks(1, lists.n):
        z = load(lists.z, start)
        passed = within(z, 1, source)
        store(lists.z, start, z + passed)
        unseen -= count(passed)
        if unseen == 0:
            break
    put(lists.z, x, 1)


@jitable
def breaks_i(lists: Lists, x: int) -> bool:
    """Whether the item at `x` breaks invariant I: |INV| < ε·x."""
    return bool(lists.k * get(lists.inv, x) >= x)


@jitable
def breaks_ii(lists: Lists, x: int) -> bool:
    """Whether the item at `x` breaks invariant II: ε·x ≤ z."""
    return bool(x > lists.k * get(lists.z, x))
