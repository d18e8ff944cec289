"""ALG's facts, from its logged moves. Each move is compared with what the pseudocode says next.

A swap of neighbours changes the order of one pair, so |INV| follows from its definition.
"""

from typing import Any, NamedTuple

import numpy as np

from lutui.algorithms.alg.lines import (
    FOLLOW,
    ORDER_JPQ,
    ORDER_JQP,
    REPAIR_I,
    REPAIR_II,
    RESCUE,
    SWAP_QJ,
)
from lutui.engine.machine.columns import Column, blocks, count, get, load, positions, put
from lutui.engine.machine.kernels import fast, jitable
from lutui.engine.moves import (
    ACCESS,
    MTF,
    MTF_MOVE,
    OWN,
    PRED,
    PRED_MOVE,
    PRED_SWAP,
    Log,
    list_of,
    row_at,
)
from lutui.engine.recount import (
    RebuiltLists,
    Recount,
    Table,
    copy_rebuilt,
    count_of,
    end_of_play,
    is_legal,
    item_at,
    place,
    place_of,
    set_count,
)


class AlgFacts(NamedTuple):
    k: Any
    illegal: Any
    cost: Any
    pred_swaps: Any
    to: Any
    # Algorithm 1 alone. x and y follow any lazy swaps.
    x: Any
    y: Any
    swaps_2_3: Any
    x_at_3: Any  # the item's position when the coin is tossed
    swaps_3_3: Any
    departs: Any  # whether the moves left the pseudocode
    # The items nearest to breaking I and II, and the line after which they were.
    i_x: Any
    i_inv: Any
    i_after: Any
    ii_x: Any
    ii_z: Any
    ii_after: Any
    # Where it departed, the move that was due, if any.
    due_line: Any
    due_source: Any
    due_target: Any


class AlgRecount(Recount):
    facts = AlgFacts

    def fill(self, table: Table, log: Log, items: Column, spare: RebuiltLists) -> None:
        kernel = fast(_read, len(items) * (5 + self.n / 8))
        kernel((self.lists, spare), self.n, self.k, log, items, np.zeros(_KEPT, np.int64), table)


@jitable
def inversions(y: Column, x: int) -> int:
    """|INV| of the item at `x`, where `y` holds PRED's position for each of ALG's."""
    total = 0
    for start in blocks(1, x):
        total += count((positions(y, start) < x) & (load(y, start) > get(y, x)))
    return total


@jitable
def repairs(log: Log, start: int, end: int, item: int, x: int) -> tuple[int, int, int]:
    """From some rows of a log: the swaps in line 2.3, the item's x after them, those in 3.3."""
    swaps_2_3 = swaps_3_3 = 0
    for index in range(start, end):
        line, moved, source, target, _ = row_at(log, index)
        if line == REPAIR_I:
            swaps_3_3 += source - target
        elif line in (FOLLOW, REPAIR_II):
            swaps_2_3 += source - target if line == REPAIR_II else 0
            x = target if moved == item else x + (target <= x < source)
    return swaps_2_3, x, swaps_3_3


class _Reading(NamedTuple):
    """One play, as it is being read."""

    lists: RebuiltLists  # each item's count is its |INV|
    k: int
    log: Log
    end: int
    kept: Column


# What is kept meanwhile: the next row, the deepest position in ALG that has changed, and facts.
_ROW, _DEPTH, _I_X, _I_INV, _I_AFTER, _II_X, _II_Z, _II_AFTER, _LINE, _SOURCE, _TARGET, _KEPT = (
    range(12)
)


_WIDTH = len(AlgFacts._fields)


def _read(worlds: Any, n: int, k: int, log: Log, items: Column, kept: Column, table: Table) -> None:
    start = 0
    for play in range(len(items)):
        _, _, face, fell, _ = row_at(log, start)
        end, item = end_of_play(log, start), get(items, play)
        if not fell:
            copy_rebuilt(worlds[0], worlds[1])
        lists = worlds[1 - fell]
        reading = _Reading(lists, k, log, end, kept)
        for index in range(_KEPT):
            put(kept, index, 0)
        put(kept, _ROW, start + 1)
        x = y = illegal = 0
        if _algorithm_2(reading, n):
            x, y = place_of(lists, OWN, item), place_of(lists, PRED, item)
            _algorithm_1(reading, n, item, face == 1)
        followed = get(kept, _ROW)
        accessed = False
        swaps = pred_swaps = 0
        for index in range(start + 1, end):
            row = row_at(log, index)
            line, _, source, target, paid = row
            if index >= followed:  # off the pseudocode, so take the moves as they come
                if not is_legal(lists, n, row, item, accessed):
                    illegal = 1
                    break
                if line == ACCESS:
                    x, y = source, place_of(lists, PRED, item)
                _replay(reading, list_of(line), source, target)
            accessed |= line == ACCESS
            swaps += paid if list_of(line) == OWN else 0
            pred_swaps += paid if line == PRED_SWAP else 0
        _measure(reading, 1, max(get(kept, _DEPTH), 1), REPAIR_I if face else REPAIR_II)
        swaps_2_3, x_at_3, swaps_3_3 = repairs(log, start + 1, end, item, x)
        illegal = illegal if accessed else 1
        departs = 1 if followed < end or get(kept, _SOURCE) else 0
        of_any = k, illegal, x + swaps, pred_swaps, place_of(lists, PRED, item)
        facts = (*of_any, x, y, swaps_2_3, x_at_3, swaps_3_3, departs)
        for index in range(_WIDTH):
            fact = facts[index] if index < len(facts) else get(kept, index - len(facts) + _I_X)
            put(table, play * _WIDTH + index, fact)
        start = end


@jitable
def _algorithm_2(reading: _Reading, n: int) -> bool:
    """Follow PRED's paid swaps, and ALG's answers. Returns whether they were the pseudocode's."""
    lists, k = reading.lists, reading.k
    while _next_source(reading, PRED_SWAP, n) > 1:
        y = _next_source(reading, PRED_SWAP, n)
        i, j = item_at(lists, PRED, y - 1), item_at(lists, PRED, y)
        x = place_of(lists, OWN, j)
        line, target = SWAP_QJ, x - 1
        if (x - 1) % k == 0 and x > 2:
            q_has_slack = x <= k * place_of(lists, MTF, item_at(lists, OWN, x - 1))
            line, target = ORDER_JPQ if q_has_slack else ORDER_JQP, x - 2
        if not _made(reading, PRED_SWAP, y, y - 1, True):
            return False
        if _breaks_i(reading, x):
            for turn in range(2 if line == ORDER_JQP else 1):
                if not _made(reading, line, x, target + turn, True):
                    return False
        for first in (max(x - 2, 1), place_of(lists, OWN, i)):  # only p, q, j and i have changed
            _measure(reading, first, min(first + 2, n), PRED_SWAP)
    return True


@jitable
def _algorithm_1(reading: _Reading, n: int, e: int, heads: bool) -> None:
    """Follow a request for e, for as long as the log has the pseudocode's moves."""
    lists, k, kept = reading.lists, reading.k, reading.kept
    x, y = place_of(lists, OWN, e), place_of(lists, PRED, e)
    if not _made(reading, ACCESS, x, x, False):
        return
    if _next_source(reading, PRED_MOVE, n):
        to = min(max(row_at(reading.log, get(kept, _ROW))[3], 1), y)
        if not _made(reading, PRED_MOVE, y, to, False):
            return
    target = x
    while target > 1 and (
        place_of(lists, PRED, item_at(lists, OWN, target - 1)) > place_of(lists, PRED, e)
    ):
        target -= 1
    if target < x and not _made(reading, FOLLOW, x, target, False):
        return
    farthest = x  # the invariant held before, and nothing outside this stretch has changed for II
    while farthest > target:
        if farthest <= k * place_of(lists, MTF, item_at(lists, OWN, farthest)):
            farthest -= 1
        elif not _made(reading, REPAIR_II, farthest, farthest - 1, True):
            return
    if not heads or not _made(reading, MTF_MOVE, place_of(lists, MTF, e), 1, False):
        return
    x = place_of(lists, OWN, e)
    if x > k and not _made(reading, RESCUE, x, k, False):
        return
    nearest = 2
    while nearest <= get(kept, _DEPTH):
        if not _breaks_i(reading, nearest):
            nearest += 1
        elif _made(reading, REPAIR_I, nearest, nearest - 1, True):
            nearest = max(nearest - 1, 2)
        else:
            return


@jitable
def _breaks_i(reading: _Reading, x: int) -> bool:
    return reading.k * count_of(reading.lists, item_at(reading.lists, OWN, x)) >= x


@jitable
def _next_source(reading: _Reading, line: int, n: int) -> int:
    """Where the next move starts, if it is this line's; else 0."""
    if get(reading.kept, _ROW) == reading.end:
        return 0
    logged, _, source, _, _ = row_at(reading.log, get(reading.kept, _ROW))
    return source if logged == line and 0 < source <= n else 0


@jitable
def _made(reading: _Reading, line: int, source: int, target: int, paid: bool) -> bool:
    """Whether the next row is this move. If so it is replayed, and if not it is kept as due."""
    lists, _, log, end, kept = reading
    due = line, item_at(lists, list_of(line), source), source, target, (source - target) * paid
    if get(kept, _ROW) < end and row_at(log, get(kept, _ROW)) == due:
        put(kept, _ROW, get(kept, _ROW) + 1)
        _replay(reading, list_of(line), source, target)
        return True
    put(kept, _LINE, line)
    put(kept, _SOURCE, source)
    put(kept, _TARGET, target)
    return False


@jitable
def _replay(reading: _Reading, which: int, source: int, target: int) -> None:
    lists = reading.lists
    mover = item_at(lists, which, source)
    x, y, inv = place_of(lists, OWN, mover), place_of(lists, PRED, mover), count_of(lists, mover)
    depth = max(x, get(reading.kept, _DEPTH))
    for position in range(source, target, -1):
        passed = item_at(lists, which, position - 1)
        place(lists, which, passed, position)
        if which == OWN:
            was_inverted = place_of(lists, PRED, passed) > y
            inv -= was_inverted
            set_count(lists, passed, count_of(lists, passed) + 1 - was_inverted)
        elif which == PRED:
            depth = max(depth, place_of(lists, OWN, passed))
            now_inverted = place_of(lists, OWN, passed) < x
            inv += now_inverted
            set_count(lists, passed, count_of(lists, passed) - 1 + now_inverted)
    place(lists, which, mover, target)
    set_count(lists, mover, inv)
    put(reading.kept, _DEPTH, depth)


@jitable
def _measure(reading: _Reading, first: int, last: int, after: int) -> None:
    """Keep the items of this stretch of ALG's list that come nearest to breaking I and II."""
    lists, kept = reading.lists, reading.kept
    i_x, i_inv, ii_x, ii_z = get(kept, _I_X), get(kept, _I_INV), get(kept, _II_X), get(kept, _II_Z)
    for x in range(first, last + 1):
        item = item_at(lists, OWN, x)
        inv, z = count_of(lists, item), place_of(lists, MTF, item)
        if i_x <= 1 or inv * (i_x - 1) > i_inv * (x - 1):
            i_x, i_inv = x, inv
        if ii_x == 0 or x * ii_z > ii_x * z:
            ii_x, ii_z = x, z
    if (i_x, i_inv) != (get(kept, _I_X), get(kept, _I_INV)):
        put(kept, _I_X, i_x)
        put(kept, _I_INV, i_inv)
        put(kept, _I_AFTER, after)
    if (ii_x, ii_z) != (get(kept, _II_X), get(kept, _II_Z)):
        put(kept, _II_X, ii_x)
        put(kept, _II_Z, ii_z)
        put(kept, _II_AFTER, after)
