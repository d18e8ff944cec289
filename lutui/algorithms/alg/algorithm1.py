"""Algorithm 1: serving a request when PRED moves the requested item forward for free.

Throughout, `x` is the requested item's position in ALG's list, and k = 1/ε.
"""

from lutui.algorithms.alg.lists import (
    FOLLOW,
    REPAIR_I,
    REPAIR_II,
    RESCUE,
    Lists,
    breaks_i,
    breaks_ii,
    move,
    mtf_moves,
    pred_moves,
)
from lutui.engine.compiled.columns import find, get, jitable, last_below
from lutui.engine.moves import ACCESS, Log, record


@jitable
def serve(lists: Lists, item: int, to: int, heads: bool, log: Log | None) -> tuple[int, int]:
    """Serve a request by Algorithm 1. Returns the access cost and the number of paid swaps."""
    access = find(lists.item, item)  # line 1
    record(log, ACCESS, item, access, access, 0)
    x, swaps = line_2(lists, access, to, log)
    if heads:
        swaps += line_3(lists, x, log)
    return access, swaps


@jitable
def line_2(lists: Lists, x: int, to: int, log: Log | None) -> tuple[int, int]:
    """PRED puts the item at `to`, and ALG follows. Returns its new x and the paid swaps."""
    new_x = end_of_line_2_2(lists, x, to)
    if to < get(lists.y, x):
        pred_moves(lists, x, to, log)  # line 2.1
    if new_x == x:
        return x, 0
    move(lists, x, new_x, FOLLOW, log, False)  # line 2.2
    return line_2_3(lists, new_x, x, log)


@jitable
def end_of_line_2_2(lists: Lists, x: int, to: int) -> int:
    """The position at which line 2.2 leaves the item.

    It passes its predecessor for as long as PRED has that one behind it, so it stops at the first
    that PRED has before `to`. Line 2.1 does not move those, which lets the processor work on both
    lines at once.
    """
    return x if get(lists.y, x - 1) < to else last_below(lists.y, to, x) + 1


@jitable
def line_2_3(lists: Lists, x: int, old_x: int, log: Log | None) -> tuple[int, int]:
    """While an item breaks II, swap the farthest such item with its predecessor.

    Only an item that line 2.2 pushed off a red position (a multiple of k) can. Returns the
    requested item's new x, and the paid swaps.
    """
    swaps, red = 0, (old_x - 1) // lists.k * lists.k
    while red >= x:
        if breaks_ii(lists, red + 1):
            swaps += move(lists, red + 1, red, REPAIR_II, log, True)
            x += x == red  # the predecessor was the requested item
        red -= lists.k
    return x, swaps


@jitable
def line_3(lists: Lists, x: int, log: Log | None) -> int:
    """On heads, follow MTF_ε. Returns the number of paid swaps."""
    mtf_moves(lists, x, log)  # line 3.1
    if x > lists.k:
        move(lists, x, lists.k, RESCUE, log, False)  # line 3.2
    return line_3_3(lists, x, log)


@jitable
def line_3_3(lists: Lists, old_x: int, log: Log | None) -> int:
    """While an item breaks I, swap the nearest such item with its predecessor.

    Only the items that line 3.2 moved can, and after a swap the nearest is at most a place ahead.
    """
    swaps = 0
    for nearest in range(lists.k, old_x + 1):
        x = nearest
        while x > 1 and breaks_i(lists, x):
            swaps += move(lists, x, x - 1, REPAIR_I, log, True)
            x -= 1
    return swaps
