"""The three lists as a log's moves leave them, kept apart from any algorithm's own state.

A paid move is made swap by swap, and a free one in a pass over the rows that it can change.
"""

from typing import Any, NamedTuple

import numpy as np

from lutui.engine.machine.columns import (
    Column,
    blocks,
    column,
    copy_entries,
    count,
    exchange,
    find,
    get,
    item_column,
    last_below,
    load,
    positions,
    put,
    rotate,
    store,
    within,
)
from lutui.engine.machine.kernels import jitable
from lutui.engine.moves import ACCESS, OWN, PRED, list_of


class RebuiltLists(NamedTuple):
    """The algorithm's list, a row a position: the item at x is at y[x] in PRED and z[x] in MTF."""

    n: int
    item: Column
    y: Column
    z: Column
    inv: Column  # how many of the items ahead of it PRED has behind it
    x_of_y: Column  # only a hint, which is tested at each use


def rebuilt_lists(n: int) -> RebuiltLists:
    order, zeros = np.arange(1, n + 1), np.zeros(n)
    return RebuiltLists(n, item_column(n), *map(column, (order, order, zeros, order)))


@jitable
def depth_of(places: Column, n: int, reach: int) -> int:
    """In a column of another list's positions, the last row that holds one of its first `reach`."""
    unseen, last = reach, 0
    for start in blocks(1, n):
        unseen, last = unseen - count(within(load(places, start), 1, reach + 1)), start
        if unseen == 0:
            break
    return last_below(places, reach + 1, last + count(positions(places, last) <= n))


@jitable
def catch_up(source: Any, target: Any, reach: int) -> None:
    """Copy rows like these, which differ only by moves in the first `reach` places of each list."""
    reach = min(reach, source.n)
    rows = depth_of(source.y, source.n, reach) + 1
    copy_entries(source.item, 0, target.item, 0, reach + 1)
    copy_entries(source.y, 0, target.y, 0, rows)
    copy_entries(source.inv, 0, target.inv, 0, rows)
    copy_entries(source.z, 0, target.z, 0, depth_of(source.z, source.n, reach) + 1)


@jitable
def row_with(lists: RebuiltLists, which: int, position: int, paid: bool) -> int:
    """The row of the item at this position of a list."""
    if which == OWN:
        return position
    if which == PRED and get(lists.y, get(lists.x_of_y, position)) == position:
        return int(get(lists.x_of_y, position))
    row = find(lists.y if which == PRED else lists.z, position)
    if paid:  # more swaps will follow, too many to search for each
        for x in range(1, min(2 * row, lists.n) + 1):
            put(lists.x_of_y, get(lists.y, x), x)
    return row


@jitable
def legal_mover(lists: RebuiltLists, move: Any, requested: int, accessed: bool) -> int:
    """The row of the move's item, or 0 if the move breaks the rules of list update.

    A move starts where its item is. Only the requested item moves for free, once accessed.
    """
    line, item, source, target, paid = move
    if line == ACCESS:
        allowed = item == requested and source == target and paid == 0 and not accessed
    else:
        allowed = paid == source - target or (paid == 0 and item == requested and accessed)
    if not (allowed and 1 <= target <= source <= lists.n):
        return 0
    x = row_with(lists, list_of(line), source, paid > 0)
    return x if get(lists.item, x) == item else 0


@jitable
def swap(lists: RebuiltLists, which: int, x: int, position: int) -> tuple[int, int]:
    """Row x's item, at this position of a list, passes its predecessor. Returns their new rows."""
    passed = row_with(lists, which, position - 1, which == PRED)
    if which == OWN:
        were_inverted = get(lists.y, passed) > get(lists.y, x)
        mover_inv = get(lists.inv, x) - were_inverted
        put(lists.inv, x, get(lists.inv, passed) + 1 - were_inverted)
        put(lists.inv, passed, mover_inv)
        exchange(lists.item, x, passed)
        exchange(lists.y, x, passed)
        exchange(lists.z, x, passed)
        x, passed = passed, x
    elif which == PRED:
        exchange(lists.y, x, passed)
        later = max(x, passed)
        put(lists.inv, later, get(lists.inv, later) + (1 if later == x else -1))
    else:
        exchange(lists.z, x, passed)
    put(lists.x_of_y, get(lists.y, x), x)
    put(lists.x_of_y, get(lists.y, passed), passed)
    return x, passed


@jitable
def jump(lists: RebuiltLists, which: int, x: int, source: int, target: int) -> int:
    """Row x's item goes forward in a list. Returns a row beyond which nothing has changed."""
    if which == OWN:
        _jump_in_own(lists, source, target)
        return source
    if which == PRED:
        return _jump_in_pred(lists, x, source, target)
    depth = depth_of(lists.z, lists.n, source)
    for start in blocks(1, depth):
        z = load(lists.z, start)
        store(lists.z, start, z + within(z, target, source))
    put(lists.z, x, target)
    return depth


@jitable
def _jump_in_own(lists: RebuiltLists, source: int, target: int) -> None:
    y, inverted = get(lists.y, source), 0
    for start in blocks(target, source):
        passed = within(positions(lists.y, start), target, source)
        now_inverted = passed & (load(lists.y, start) < y)
        store(lists.inv, start, load(lists.inv, start) + now_inverted)
        inverted += count(now_inverted)
    put(lists.inv, source, get(lists.inv, source) - (source - target - inverted))
    for entries in (lists.item, lists.y, lists.z, lists.inv):
        rotate(entries, source, target)


@jitable
def _jump_in_pred(lists: RebuiltLists, x: int, source: int, target: int) -> int:
    depth, righted = depth_of(lists.y, lists.n, source), 0
    for start in blocks(1, depth):
        y = load(lists.y, start)
        passed = within(y, target, source)
        were_inverted = passed & (positions(lists.y, start) > x)
        store(lists.y, start, y + passed)
        store(lists.inv, start, load(lists.inv, start) - were_inverted)
        righted += count(were_inverted)
    put(lists.y, x, target)
    put(lists.inv, x, get(lists.inv, x) + (source - target - righted))
    return depth
