"""The three lists, and the only moves that change them."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.engine.machine.columns import (
    Column,
    blocks,
    column,
    count,
    exchange,
    get,
    item_column,
    load,
    positions,
    put,
    reinsert,
    rotate,
    store,
    where,
)
from lutui.engine.machine.kernels import jitable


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
    order, zeros = np.arange(1, n + 1), np.zeros(n)
    return Lists(n, k, item_column(n), column(order), column(order), column(zeros), column(zeros))


@jitable
def copy_lists(source: Lists, target: Lists) -> None:
    for start in blocks(0, source.n):
        store(target.item, start, load(source.item, start))
        store(target.y, start, load(source.y, start))
        store(target.z, start, load(source.z, start))
        store(target.inv, start, load(source.inv, start))


class Line(IntEnum):
    """The lines of the pseudocode that move something."""

    PRED_SWAP = 0  # Algorithm 2, line 1
    SWAP_QJ = 1  # Algorithm 2, line 2.1.1
    ORDER_JQP = 2  # Algorithm 2, line 2.2.1.1
    ORDER_JPQ = 3  # Algorithm 2, line 2.2.2.1
    PRED_MOVE = 4  # 2.1
    FOLLOW = 5  # 2.2
    REPAIR_II = 6  # 2.3
    MTF_MOVE = 7  # 3.1
    RESCUE = 8  # 3.2
    REPAIR_I = 9  # 3.3


@jitable
def in_algorithm_2(line: int) -> bool:
    return line <= Line.ORDER_JPQ.value


class Move(NamedTuple):
    """In the list that `line` acts on, `item` went forward from `source` to `target`."""

    line: Line
    item: int
    source: int
    target: int
    paid: int  # the swaps charged for it


# A log is a count, then each move's fields.
Log = NDArray[np.int32]
FIELDS = len(Move._fields)


def new_log(capacity: int) -> Log:
    return np.zeros(1 + FIELDS * capacity, np.int32)


def logged_moves(log: Log) -> list[Move]:
    rows = log[1 : 1 + FIELDS * int(log[0])].reshape(-1, FIELDS).tolist()
    return [Move(Line(line), *fields) for line, *fields in rows]


@jitable
def move_at(log: Log, index: int) -> tuple[int, int, int, int, int]:
    """The fields of a logged `Move`."""
    at = 1 + FIELDS * index
    return get(log, at), get(log, at + 1), get(log, at + 2), get(log, at + 3), get(log, at + 4)


@jitable
def record(log: Log | None, line: Line, item: int, source: int, target: int, paid: int) -> None:
    if log is not None:
        at = 1 + FIELDS * get(log, 0)
        if at == len(log):
            raise OverflowError("more moves than any request should take")
        put(log, 0, get(log, 0) + 1)
        put(log, at, line.value)
        put(log, at + 1, item)
        put(log, at + 2, source)
        put(log, at + 3, target)
        put(log, at + 4, paid)


@jitable
def move(lists: Lists, source: int, target: int, line: Line, log: Log | None, paid: bool) -> int:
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
    undoes_inversion = get(lists.y, x - 1) > get(lists.y, x)
    passed, passer = get(lists.inv, x - 1), get(lists.inv, x)
    put(lists.inv, x - 1, passer - undoes_inversion)
    put(lists.inv, x, passed + 1 - undoes_inversion)
    exchange(lists.item, x - 1, x)
    exchange(lists.y, x - 1, x)
    exchange(lists.z, x - 1, x)


@jitable
def _slide(lists: Lists, source: int, target: int) -> None:
    y, inv = get(lists.y, source), get(lists.inv, source) - (source - target)
    for start in blocks(target, source):
        x = positions(lists.y, start)
        newly_inverted = (x >= target) & (x < source) & (load(lists.y, start) < y)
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
    record(log, Line.PRED_MOVE, get(lists.item, x), source, target, 0)
    unseen = source - target + 1
    for start in blocks(1, lists.n):
        y, at = load(lists.y, start), positions(lists.y, start)
        passed = (y >= target) & (y < source)
        store(lists.y, start, where(at == x, target, y + passed))
        store(lists.inv, start, load(lists.inv, start) - (passed & (at > x)))
        inv += count(passed & (at < x))
        unseen -= count((y >= target) & (y <= source))
        if unseen == 0:
            break
    put(lists.inv, x, inv)


@jitable
def pred_swaps(lists: Lists, x_i: int, x_j: int, log: Log | None) -> None:
    """PRED pays for j to pass its predecessor i. ALG has them at `x_j` and `x_i`."""
    y = get(lists.y, x_j)
    record(log, Line.PRED_SWAP, get(lists.item, x_j), y, y - 1, 1)
    exchange(lists.y, x_i, x_j)
    if x_i < x_j:
        put(lists.inv, x_j, get(lists.inv, x_j) + 1)
    else:
        put(lists.inv, x_i, get(lists.inv, x_i) - 1)


@jitable
def mtf_moves(lists: Lists, x: int, log: Log | None) -> None:
    """MTF_ε moves the item that ALG has at `x` to its front."""
    source = get(lists.z, x)
    record(log, Line.MTF_MOVE, get(lists.item, x), source, 1, 0)
    unseen = source - 1
    for start in blocks(1, lists.n):
        z = load(lists.z, start)
        passed = (z >= 1) & (z < source)
        store(lists.z, start, z + passed)
        unseen -= count(passed)
        if unseen == 0:
            break
    put(lists.z, x, 1)


@jitable
def breaks_i(lists: Lists, x: int) -> bool:
    return bool(lists.k * get(lists.inv, x) >= x)


@jitable
def breaks_ii(lists: Lists, x: int) -> bool:
    return bool(x > lists.k * get(lists.z, x))
