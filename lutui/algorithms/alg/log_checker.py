"""ALG's metrics, from its logged moves. Each move is compared with what the pseudocode says next.

A swap of neighbours changes the order of one pair, so |INV| follows from its definition.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lutui.algorithms.alg.lists import (
    FOLLOW,
    ORDER_JPQ,
    ORDER_JQP,
    REPAIR_I,
    REPAIR_II,
    RESCUE,
    SWAP_QJ,
)
from lutui.engine.claims import Values
from lutui.engine.compiled import fast
from lutui.engine.compiled.columns import (
    Column,
    blocks,
    count,
    find,
    get,
    jitable,
    last_below,
    load,
    positions,
    put,
)
from lutui.engine.log_checker import (
    ActualAndTrial,
    LogChecker,
    RebuiltLists,
    Table,
    jump,
    legal_mover,
    next_branch,
    row_with,
    store_metrics,
    swap,
)
from lutui.engine.moves import (
    ACCESS,
    MTF,
    MTF_MOVE,
    OWN,
    PRED,
    PRED_MOVE,
    PRED_SWAP,
    Log,
    Row,
    list_of,
    row_at,
)


class AlgMetrics(NamedTuple):
    """What ALG did on each branch of a log, a column for each number."""

    k: Values
    illegal: Values
    cost: Values
    pred_swaps: Values
    to: Values
    # Algorithm 1 alone. x and y follow any lazy swaps.
    x: Values
    y: Values
    swaps_2_3: Values
    x_at_3: Values  # the item's position when the coin is tossed
    swaps_3_3: Values
    departs: Values  # whether the moves left the pseudocode
    # The items nearest to breaking I and II, and the line after which they were.
    i_x: Values
    i_inv: Values
    i_after: Values
    ii_x: Values
    ii_z: Values
    ii_after: Values
    # Where it departed, the move that was due, if any.
    due_line: Values
    due_source: Values
    due_target: Values
    due_paid: Values
    # And the move that was made in its place, if any.
    made_line: Values
    made_source: Values
    made_target: Values
    made_paid: Values


class AlgLogChecker(LogChecker):
    """Replays ALG's log beside the pseudocode, to give its `AlgMetrics`."""

    metrics = AlgMetrics

    def fill(self, table: Table, log: Log, items: Column, copies: ActualAndTrial) -> None:
        kernel = fast(_read, len(items) * (20 + self.n / 8))
        kernel(copies, self.k, log, items, np.zeros(_KEPT, np.int64), table)


@jitable
def inversions(y: Column, x: int) -> int:
    """|INV| of the item at `x`, where `y` holds PRED's position for each of ALG's."""
    total = 0
    for start in blocks(1, x):
        total += count((positions(y, start) < x) & (load(y, start) > get(y, x)))
    return total


@jitable
def repairs(log: Log, start: int, end: int, item: int, x: int) -> tuple[int, int, int]:
    """Count in some rows of a log: line 2.3's swaps, the item's x after them, and 3.3's swaps."""
    swaps_2_3 = swaps_3_3 = 0
    for index in range(start, end):
        line, moved, source, target, _ = row_at(log, index)
        if line == REPAIR_I:
            swaps_3_3 += source - target
        elif line in (FOLLOW, REPAIR_II):
            swaps_2_3 += source - target if line == REPAIR_II else 0
            x = target if moved == item else x + (target <= x < source)
    return swaps_2_3, x, swaps_3_3


# What is kept while a branch is read: the next row of the log, the deepest position in ALG that has
# changed, and the items nearest to breaking I and II.
_ROW, _DEPTH, _I_X, _I_INV, _I_AFTER, _II_X, _II_Z, _II_AFTER, _KEPT = range(9)

Due = tuple[int, int, int, int]  # a move's line, source and target, and the swaps to charge
_NO_MOVE = 0, 0, 0, 0


def _read(
    copies: ActualAndTrial, k: int, log: Log, items: Column, kept: Column, table: Table
) -> None:
    """Replay each branch of the log beside the pseudocode, and store its `AlgMetrics`."""
    start, depth = 0, 1
    for branch in range(len(items)):
        outcome, item = row_at(log, start)[2], get(items, branch)
        lists, end, depth = next_branch(copies, log, start, depth)
        for index in range(_KEPT):
            put(kept, index, 0)
        put(kept, _ROW, start + 1)
        pseudocode = _moves_due(lists, k, item, outcome == 1, log, end, kept)
        x = y = swaps = pred_swaps = illegal = departs = 0
        due, made = next(pseudocode), _NO_MOVE
        for index in range(start + 1, end):
            move = row_at(log, index)
            line, _, source, target, paid = move
            if not departs and due != (line, source, target, paid):
                departs, made = 1, (line, source, target, paid)  # then take the moves as they come
            mover = legal_mover(lists, move, item, x > 0)
            if not mover:
                illegal = 1
                break
            if line == ACCESS:
                x, y = mover, get(lists.y, mover)
            swaps += paid if list_of(line) == OWN else 0
            pred_swaps += paid if line == PRED_SWAP else 0
            put(kept, _DEPTH, max(get(kept, _DEPTH), _replay(lists, mover, move)))
            put(kept, _ROW, index + 1)
            if not departs:
                due = next(pseudocode)
        _measure_all(lists, kept, REPAIR_I if outcome else REPAIR_II)
        swaps_2_3, x_at_3, swaps_3_3 = repairs(log, start + 1, end, item, x)
        to = get(lists.y, find(lists.item, item))
        of_any = k, illegal if x else 1, x + swaps, pred_swaps, to
        own = x, y, swaps_2_3, x_at_3, swaps_3_3, departs if due == _NO_MOVE else 1
        i = get(kept, _I_X), get(kept, _I_INV), get(kept, _I_AFTER)
        ii = get(kept, _II_X), get(kept, _II_Z), get(kept, _II_AFTER)
        store_metrics(table, branch, of_any + own + i + ii + due + made)
        start = end


@jitable
def _moves_due(
    lists: RebuiltLists, k: int, e: int, heads: bool, log: Log, end: int, kept: Column
) -> Iterator[Due]:
    """Yield the moves that the pseudocode makes for a request, and then `_NO_MOVE` for ever.

    Each move must be made before the next is asked for. PRED's moves are its own choice, so they
    are read from the log.
    """
    while True:  # Algorithm 2
        y, _ = _next_move(log, get(kept, _ROW), end, PRED_SWAP, lists.n)
        if y <= 1:
            break
        x = row_with(lists, PRED, y, True)
        yield PRED_SWAP, y, y - 1, 1
        if k * get(lists.inv, x) >= x:
            if (x - 1) % k != 0 or x <= 2:
                yield SWAP_QJ, x, x - 1, 1
            elif x > k * get(lists.z, x - 1):
                yield ORDER_JQP, x, x - 2, 2
                yield ORDER_JQP, x, x - 1, 1
            else:
                yield ORDER_JPQ, x, x - 2, 2
        _measure_swap(lists, kept, x, row_with(lists, PRED, y, True))

    x = find(lists.item, e)  # Algorithm 1
    yield ACCESS, x, x, 0
    y, (logged, to) = get(lists.y, x), _next_move(log, get(kept, _ROW), end, PRED_MOVE, lists.n)
    if logged:
        yield PRED_MOVE, y, min(max(to, 1), y), 0
    target = last_below(lists.y, get(lists.y, x), x) + 1
    if target < x:
        yield FOLLOW, x, target, 0
    farthest = x  # the invariant held before, and nothing outside this stretch has changed for II
    while farthest > target:
        if farthest > k * get(lists.z, farthest):
            yield REPAIR_II, farthest, farthest - 1, 1
        else:  # no item nearer than this one can break II with a larger z
            farthest = last_below(lists.z, farthest // k + 1, farthest)
    if heads:
        x = find(lists.item, e)
        yield MTF_MOVE, get(lists.z, x), 1, 0
        if x > k:
            yield RESCUE, x, k, 0
        nearest = 2
        while nearest <= get(kept, _DEPTH):
            if k * get(lists.inv, nearest) >= nearest:
                yield REPAIR_I, nearest, nearest - 1, 1
                nearest = max(nearest - 1, 2)
            else:  # no item farther than this one can break I with a smaller |INV|
                nearest = _first_above(lists.inv, nearest // k, nearest + 1, get(kept, _DEPTH))
    while True:
        yield _NO_MOVE


@jitable
def _next_move(log: Log, index: int, end: int, line: int, n: int) -> tuple[int, int]:
    """The source and target in this row of the log, if it is that line's; else zeros."""
    if index == end:
        return 0, 0
    logged, _, source, target, _ = row_at(log, index)
    return (source, target) if logged == line and 0 < source <= n else (0, 0)


@jitable
def _replay(lists: RebuiltLists, x: int, move: Row) -> int:
    """Move row x's item. Returns a row beyond which no item has come nearer to breaking I or II."""
    line, _, source, target, paid = move
    which, depth = list_of(line), x
    if paid:
        for position in range(source, target, -1):
            x, passed = swap(lists, which, x, position)
            depth = max(depth, passed)
    elif target < source:
        depth = jump(lists, which, x, source, target)
    return x if which == MTF else depth


@jitable
def _measure_swap(lists: RebuiltLists, kept: Column, x_j: int, x_i: int) -> None:
    """Apply `_measure` to all that Algorithm 2 changes: i, and three items up to where j was."""
    for x in (max(x_j - 2, 1), max(x_j - 1, 1), x_j, x_i):
        _measure(lists, kept, x, PRED_SWAP)


@jitable
def _measure_all(lists: RebuiltLists, kept: Column, after: int) -> None:
    """Apply `_measure` to every item that has changed, skipping those that cannot be nearest."""
    x, depth = 1, max(get(kept, _DEPTH), 1)
    while x <= depth:
        _measure(lists, kept, x, after)
        as_near = get(kept, _I_INV) * x // max(get(kept, _I_X) - 1, 1)
        x = 2 if x == 1 else _first_above(lists.inv, as_near, x + 1, depth)
    # MTF's first item is a good start, which lets the search from the back skip far.
    _measure(lists, kept, min(find(lists.z, 1), depth), after)
    x = depth
    while x > 0:
        _measure(lists, kept, x, after)
        as_near = (get(kept, _II_Z) * x - 1) // get(kept, _II_X)
        x = last_below(lists.z, min(as_near, lists.n) + 1, x)


@jitable
def _measure(lists: RebuiltLists, kept: Column, x: int, after: int) -> None:
    """Keep the item at x, if it is the nearest yet to breaking I, or II."""
    inv, z = get(lists.inv, x), get(lists.z, x)
    if get(kept, _I_X) <= 1 or inv * (get(kept, _I_X) - 1) > get(kept, _I_INV) * (x - 1):
        put(kept, _I_X, x)
        put(kept, _I_INV, inv)
        put(kept, _I_AFTER, after)
    if get(kept, _II_X) == 0 or x * get(kept, _II_Z) > get(kept, _II_X) * z:
        put(kept, _II_X, x)
        put(kept, _II_Z, z)
        put(kept, _II_AFTER, after)


@jitable
def _first_above(entries: Column, value: int, first: int, last: int) -> int:
    """The first position from `first` that holds more than `value`; at worst `last` + 1."""
    for x in range(first, min(first + 3, last + 1)):  # it is mostly near
        if get(entries, x) > value:
            return x
    for start in blocks(first, last):
        if count((load(entries, start) > value) & (positions(entries, start) >= first)):
            x = max(start, first)
            while x <= last and get(entries, x) <= value:
                x += 1
            return x
    return last + 1
