"""PRED's list, MTF's, and the distance between them, for an algorithm that keeps to one of the two.

It is *home* while its list is PRED's, and *away* while it is MTF's.
"""

from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.engine.algorithm import Line
from lutui.engine.batch import Batch, request_at
from lutui.engine.compiled.columns import (
    MOST_IN_8_BITS,
    Column,
    blocks,
    column,
    copy_entries,
    count,
    find,
    get,
    item_column,
    jitable,
    load,
    positions,
    put,
    reinsert,
    store,
    within,
)
from lutui.engine.lazy import Dropped, first_moved, origin
from lutui.engine.moves import (
    ACCESS,
    FREE_MOVE,
    MTF_MOVE,
    PAID_MOVE,
    PRED_MOVE,
    PRED_SWAP,
    Log,
    record,
    record_reordering,
)
from lutui.engine.runner import LoggingRunner

AWAY, DISTANCE = range(2)  # the first two of such an algorithm's numbers, and of its variables

SERVING = {
    PRED_SWAP: Line("a", "  PRED may pay for swaps", after_paid_swap=True),
    PAID_MOVE: Line("b", "  at home: pay for the same swaps", after_paid_swap=True),
    ACCESS: Line("c", "  access e"),
    PRED_MOVE: Line("d", "  PRED may move e forward"),
    MTF_MOVE: Line("e", "  MTF moves e to its front"),
    FREE_MOVE: Line("f", "  move e as PRED did at home, as MTF did away"),
}


def serving_as_line(label: str) -> dict[int, Line]:
    """The lines that serve a request, labelled as parts of this line: 2a, 2b and so on."""
    return {at: line._replace(label=label + line.label) for at, line in SERVING.items()}


class TwoLists(NamedTuple):
    """MTF's list, a row a position: the item at z has y[z] in PRED."""

    n: int
    k: int  # 1/ε
    item: Column
    y: Column
    numbers: Column  # the whole numbers that the algorithm keeps
    reals: Column  # and the others
    # Scratch: for PRED's paid swaps, and for logging a change of list.
    z_of_y: Column
    own: Column
    goal: Column


def two_lists(n: int, k: int, numbers: int, reals: int = 0) -> TwoLists:
    """The lists at the start, with room for so many whole and real variables."""
    kept = np.zeros(numbers, np.int64), np.zeros(reals)
    y = column(np.arange(1, n + 1))
    return TwoLists(n, k, item_column(n), y, *kept, *(item_column(n) for _ in range(3)))


class RequestEffect(NamedTuple):
    """What a request will do to the two lists."""

    s: int  # PRED's paid swaps
    y: int
    z: int
    d: int  # the pairs that the lists order differently: before it,
    next_d: int  # and after


@jitable
def look_ahead(lists: TwoLists, batch: Batch, t: int) -> RequestEffect:
    """What request `t` will do to the two lists. It changes neither."""
    item, dropped, to = request_at(batch, t)
    z, d = find(lists.item, item), get(lists.numbers, DISTANCE)
    y, in_both = get(lists.y, z), -1  # the items that precede it in both; the filler is none
    for start in blocks(0, z):
        in_both += count((load(lists.y, start) < y) & (positions(lists.y, start) < z))
    s, change = _paid_swaps(lists, dropped, to) if len(dropped) else (0, 0)
    return RequestEffect(s, y, z, d, d + change + (to - 1) - (y + z - 2 - 2 * in_both))


@jitable
def _paid_swaps(lists: TwoLists, dropped: Dropped, to: int) -> tuple[int, int]:
    """The number of PRED's paid swaps, and how they change its distance from MTF.

    Also fills `z_of_y` as deep as they go.
    """
    z_of_y, depth = lists.z_of_y, origin(dropped, to - 1)
    z = seen = swaps = change = 0
    while seen < depth:
        z += 1
        put(z_of_y, get(lists.y, z), z)
        seen += get(lists.y, z) <= depth
    for slot in range(first_moved(dropped, to), to):
        source = origin(dropped, slot)
        swaps += source - slot
        for index in range(source - slot):
            change += 1 if get(z_of_y, get(dropped, index)) < get(z_of_y, source) else -1
    return swaps, change


@jitable
def serve(
    lists: TwoLists, batch: Batch, t: int, effect: RequestEffect, log: Log | None
) -> tuple[int, int]:
    """Both lists serve the request. Returns the access cost and paid swaps of the chosen one."""
    item, dropped, to = request_at(batch, t)
    away, y, z = get(lists.numbers, AWAY), effect.y, effect.z
    if len(dropped):
        _pred_pays(lists, dropped, to, not away, log)
    access, target = (z, 1) if away else (y, to)
    record(log, ACCESS, item, access, access, 0)
    if to < y:
        record(log, PRED_MOVE, item, y, to, 0)
        _push_back(lists, to, y)
    if z > 1:
        record(log, MTF_MOVE, item, z, 1, 0)
    reinsert(lists.item, z, 1, item)
    reinsert(lists.y, z, 1, to)
    if target < access:
        record(log, FREE_MOVE, item, access, target, 0)
    put(lists.numbers, DISTANCE, effect.next_d)
    return access, 0 if away else effect.s


@jitable
def _pred_pays(lists: TwoLists, dropped: Dropped, to: int, home: bool, log: Log | None) -> None:
    """Make and log PRED's paid swaps for a request.

    If `home`, the algorithm's list is PRED's, so they are logged as its own too.
    """
    for slot in range(first_moved(dropped, to), to):
        source = origin(dropped, slot)
        z = get(lists.z_of_y, source)
        put(lists.y, z, slot)
        record(log, PRED_SWAP, get(lists.item, z), source, slot, source - slot)
        if home:
            record(log, PAID_MOVE, get(lists.item, z), source, slot, source - slot)
    for index in range(len(dropped)):
        put(lists.y, get(lists.z_of_y, get(dropped, index)), to + index)


@jitable
def _push_back(lists: TwoLists, first: int, stop: int) -> None:
    """PRED's items from position `first` to before `stop` go one place back."""
    unseen = stop - first
    for start in blocks(1, lists.n):
        y = load(lists.y, start)
        passed = within(y, first, stop)
        store(lists.y, start, y + passed)
        unseen -= count(passed)
        if unseen == 0:
            break


@jitable
def change_list(lists: TwoLists, line: int, log: Log | None) -> int:
    """Switch the algorithm from PRED's list to MTF's, or back. Returns the paid swaps.

    The swaps are made one by one only for a log.
    """
    away = 1 - get(lists.numbers, AWAY)
    put(lists.numbers, AWAY, away)
    if log is not None:
        for z in range(1, lists.n + 1):
            put(lists.own, get(lists.y, z) if away else z, get(lists.item, z))
            put(lists.goal, z if away else get(lists.y, z), get(lists.item, z))
        record_reordering(log, line, lists.own, lists.goal, lists.n)
    return int(get(lists.numbers, DISTANCE))


@jitable
def _copy(source: TwoLists, target: TwoLists, depth: int) -> None:
    """Make `target` equal to `source`."""
    copy_entries(source.item, 0, target.item, 0, source.n + 1)
    copy_entries(source.y, 0, target.y, 0, source.n + 1)
    for index in range(len(source.numbers)):
        put(target.numbers, index, get(source.numbers, index))
    for index in range(len(source.reals)):
        put(target.reals, index, get(source.reals, index))


class SwitchingRunner(LoggingRunner):
    """Runs an algorithm whose list is always PRED's or MTF's."""

    state: TwoLists
    copy_state = _copy

    def __init__(self, lists: TwoLists, chances: Sequence[Fraction] = (Fraction(1),)) -> None:
        super().__init__(lists.n, lists, chances)
        self.fits_bytes = lists.n <= MOST_IN_8_BITS

    def order(self) -> NDArray[Any]:
        return self.orders()[0]

    def orders(self) -> Sequence[NDArray[Any]]:
        mtf = self.state.item[1 : self.n + 1].copy()
        pred = np.empty_like(mtf)
        pred[self.state.y[1 : self.n + 1] - 1] = mtf
        return (mtf if self.state.numbers[AWAY] else pred).copy(), pred, mtf

    def key(self) -> Hashable:
        kept = self.state.item, self.state.y, self.state.numbers, self.state.reals
        return b"".join(part.tobytes() for part in kept)
