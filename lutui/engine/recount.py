"""The numbers that claims are about, worked out from logged moves alone.

Nothing here trusts the engine's lists, its counters or the costs that it reports.
"""

import copy
from collections.abc import Hashable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lutui.engine.claims import Facts
from lutui.engine.machine.columns import Column, blocks, column, get, load, put, store
from lutui.engine.machine.kernels import fast, jitable
from lutui.engine.moves import (
    ACCESS,
    HEADING,
    MTF,
    NOTE,
    OWN,
    PRED,
    PRED_SWAP,
    Log,
    list_of,
    row_at,
)

Table = NDArray[np.int64]  # facts, a row after another


class RebuiltLists(NamedTuple):
    """Seven columns end to end: the three lists' items, each item's position in each, and a
    count for each item that is its user's to keep."""

    cells: Column
    stride: int


def rebuilt_lists(n: int) -> RebuiltLists:
    items = column(np.arange(n))
    places = np.roll(column(np.arange(1, n + 1)), -1)
    return RebuiltLists(np.concatenate([items] * 3 + [places] * 3 + [items * 0]), len(items))


@jitable
def copy_rebuilt(source: RebuiltLists, target: RebuiltLists) -> None:
    for start in blocks(0, len(source.cells) - 1):
        store(target.cells, start, load(source.cells, start))


@jitable
def item_at(lists: RebuiltLists, which: int, position: int) -> int:
    return int(get(lists.cells, which * lists.stride + position))


@jitable
def place_of(lists: RebuiltLists, which: int, item: int) -> int:
    return int(get(lists.cells, (3 + which) * lists.stride + item))


@jitable
def place(lists: RebuiltLists, which: int, item: int, position: int) -> None:
    put(lists.cells, which * lists.stride + position, item)
    put(lists.cells, (3 + which) * lists.stride + item, position)


@jitable
def count_of(lists: RebuiltLists, item: int) -> int:
    return int(get(lists.cells, 6 * lists.stride + item))


@jitable
def set_count(lists: RebuiltLists, item: int, count: int) -> None:
    put(lists.cells, 6 * lists.stride + item, count)


@jitable
def is_legal(lists: RebuiltLists, n: int, row: Any, requested: int, accessed: bool) -> bool:
    """A move starts where its item is. Only the requested item moves for free, once accessed."""
    line, item, source, target, paid = row
    if not (0 <= item < n and 1 <= target <= source == place_of(lists, list_of(line), item)):
        return False
    if line == ACCESS:
        return item == requested and source == target and not accessed
    return bool(paid == source - target or (paid == 0 and item == requested and accessed))


@jitable
def end_of_play(log: Log, heading: int) -> int:
    end = heading + 1
    while end < get(log, 0) and row_at(log, end)[0] != HEADING:
        end += 1
    return end


@jitable
def store_facts(table: Table, play: int, facts: Any) -> None:
    for index in range(len(facts)):
        put(table, play * len(facts) + index, facts[index])


class Served(NamedTuple):
    """What any algorithm did on one play. Costs are in the full model."""

    k: Any  # 1/ε
    n: Any
    illegal: Any  # whether a move broke the rules of list update; nothing else is then known
    cost: Any
    access: Any
    paid_swaps: Any
    landed: Any  # the requested item's position afterwards
    # Of the lists that it steers by, if it does:
    pred_swaps: Any
    y: Any  # the item's position in PRED at the access
    to: Any  # and afterwards
    z: Any  # its position in the other list at the access
    z_after: Any
    # The pairs that two lists order differently, afterwards:
    from_pred: Any
    from_mtf: Any
    apart: Any  # PRED and the other list


class Recount:
    """Follows one run's logs. A subclass may work out other facts, with a kernel of its own.

    Any facts have `k`, `illegal`, `cost`, `pred_swaps` and `to`, as in `Served`.
    """

    facts: Any = Served

    def __init__(self, n: int, k: int) -> None:
        self.n, self.k = n, k
        self.lists = rebuilt_lists(n)
        self.distances = np.zeros(3, np.int64)  # each between the two lists other than its index

    def read(self, log: Log, items: Column) -> Facts:
        """The facts of each play, given the item that it was asked for."""
        table = np.zeros(len(items) * len(self.facts._fields), np.int64)
        spare = RebuiltLists(np.empty_like(self.lists.cells), self.lists.stride)
        self.fill(table, log, items, spare)
        return self.facts(*table.reshape(len(items), -1).T)

    def fill(self, table: Table, log: Log, items: Column, spare: RebuiltLists) -> None:
        kernel = fast(_read, len(items) * (2 + self.n / 8))
        kernel((self.lists, spare), self.distances, self.n, self.k, log, items, table)

    def order(self, which: int = OWN) -> Column:
        return self.lists.cells[which * self.lists.stride + 1 :][: self.n]

    def key(self) -> Hashable:
        """What later facts depend on, beside the lists."""
        return None

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.lists = RebuiltLists(self.lists.cells.copy(), self.lists.stride)
        twin.distances = self.distances.copy()
        return twin


def row_of(facts: Facts, play: int) -> Facts:
    return type(facts)(*(values[play].tolist() for values in facts))


def _read(
    worlds: Any, distances: Column, n: int, k: int, log: Log, items: Column, table: Table
) -> None:
    start = 0
    for play in range(len(items)):
        fell, end, item = row_at(log, start)[3], end_of_play(log, start), get(items, play)
        if not fell:
            copy_rebuilt(worlds[0], worlds[1])
        lists = worlds[1 - fell]
        apart, from_mtf, from_pred = get(distances, OWN), get(distances, PRED), get(distances, MTF)
        access = y = z = swaps = pred_swaps = illegal = 0
        for index in range(start + 1, end):
            row = row_at(log, index)
            line, moved, source, target, paid = row
            if moved == NOTE:
                continue
            if not is_legal(lists, n, row, item, access > 0):
                illegal = 1
                break
            which = list_of(line)
            if line == ACCESS:
                access, y, z = source, place_of(lists, PRED, item), place_of(lists, MTF, item)
            swaps += paid if which == OWN else 0
            pred_swaps += paid if line == PRED_SWAP else 0
            with_own, with_pred, with_mtf = _replay(lists, which, source, target)
            apart += with_mtf if which == PRED else with_pred if which == MTF else 0
            from_pred += with_pred if which == OWN else with_own if which == PRED else 0
            from_mtf += with_mtf if which == OWN else with_own if which == MTF else 0
        if fell:
            put(distances, OWN, apart)
            put(distances, PRED, from_mtf)
            put(distances, MTF, from_pred)
        illegal = illegal if access else 1
        facts = Served(
            k=k,
            n=n,
            illegal=illegal,
            cost=access + swaps,
            access=access,
            paid_swaps=swaps,
            landed=place_of(lists, OWN, item),
            pred_swaps=pred_swaps,
            y=y,
            to=place_of(lists, PRED, item),
            z=z,
            z_after=place_of(lists, MTF, item),
            from_pred=from_pred,
            from_mtf=from_mtf,
            apart=apart,
        )
        store_facts(table, play, facts)
        start = end


@jitable
def _replay(lists: RebuiltLists, which: int, source: int, target: int) -> tuple[int, int, int]:
    """Move an item forward. Returns how that changes the list's distance from each list."""
    mover, own, pred, mtf = item_at(lists, which, source), 0, 0, 0
    x, y, z = place_of(lists, OWN, mover), place_of(lists, PRED, mover), place_of(lists, MTF, mover)
    for position in range(source, target, -1):
        passed = item_at(lists, which, position - 1)
        own += place_of(lists, OWN, passed) < x
        pred += place_of(lists, PRED, passed) < y
        mtf += place_of(lists, MTF, passed) < z
        place(lists, which, passed, position)
    place(lists, which, mover, target)
    passed = source - target
    return 2 * own - passed, 2 * pred - passed, 2 * mtf - passed
