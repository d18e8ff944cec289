"""The lazy pre-processing: PRED trails a raw predictor, and pays only for swaps that matter now.

The paper's appendix is not public, so this is our reconstruction. On a request for e, the items
before e in PRED are *kept* if the raw list, after its own moves, has them before e too; the rest
are *dropped*. The kept items, front to back, pay to pass the dropped ones, and e then moves right
behind them for free. So a request is described by `to`, e's new position, and by the positions of
the dropped items that some kept item must pass.
"""

import numpy as np
from numpy.typing import NDArray

from lutui.engine.compiled.columns import Column, Order, find, get, jitable, put, reinsert, rotate

Dropped = NDArray[np.int32]


@jitable
def plan(pred: Column, raw: Column, item: int, marks: Column, dropped: Dropped) -> tuple[int, int]:
    """Work out lazy PRED's moves for a request, and write the dropped positions to `dropped`.

    Returns `to`, and how many positions were written. `marks` is scratch, and all zeros.
    """
    raw_position = find(raw, item)
    for position in range(1, raw_position):
        put(marks, get(raw, position), 1)
    kept = seen = passed = 0
    for position in range(1, find(pred, item)):
        if get(marks, get(pred, position)):
            kept, passed = kept + 1, seen
        else:
            put(dropped, seen, position)
            seen += 1
    for position in range(1, raw_position):
        put(marks, get(raw, position), 0)
    return kept + 1, passed


@jitable
def first_moved(dropped: Dropped, to: int) -> int:
    """The first position that a paid swap changes. Kept items move to there, and on to `to` − 1."""
    return int(get(dropped, 0)) if len(dropped) else to


@jitable
def origin(dropped: Dropped, slot: int) -> int:
    """Where the kept item that ends up at position `slot` starts."""
    for index in range(len(dropped)):
        if get(dropped, index) > slot:
            break
        slot += 1
    return slot


@jitable
def follow(pred: Order, item: int, dropped: Dropped, to: int) -> tuple[int, int]:
    """Make a planned request's moves on PRED's list. Returns its access cost and paid swaps."""
    swaps = 0
    for slot in range(first_moved(dropped, to), to):
        source = origin(dropped, slot)
        rotate(pred, source, slot)
        swaps += source - slot
    access = find(pred, item)
    if to < access:
        reinsert(pred, access, to, item)
    return access, swaps


@jitable
def trail(raw: Column, pred: Column, marks: Column, item: int, dropped: Column) -> tuple[int, int]:
    """Plan a request and make its moves on PRED. Returns `to` and the size of `dropped`."""
    to, count = plan(pred, raw, item, marks, dropped)
    follow(pred, item, dropped[:count], to)
    return to, count
