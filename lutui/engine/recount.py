"""The numbers that claims are about, worked out from logged moves alone.

Nothing here trusts the engine's lists, its counters or the costs that it reports.
"""

import copy
from collections.abc import Hashable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lutui.engine.claims import Facts
from lutui.engine.machine.columns import (
    Column,
    blocks,
    clone,
    count,
    find,
    get,
    load,
    positions,
    put,
    within,
)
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
    reach_of,
    row_at,
)
from lutui.engine.rebuilt import RebuiltLists, catch_up, jump, legal_mover, rebuilt_lists, swap

Table = NDArray[np.int64]  # facts, a column after another
Worlds = tuple[RebuiltLists, RebuiltLists]  # for the faces that fell, and for those only tried


@jitable
def next_play(worlds: Worlds, log: Log, heading: int, reach: int) -> tuple[RebuiltLists, int, int]:
    """The lists to make a play on, where its rows end, and how deep the worlds may then differ."""
    end, fell = heading + 1, row_at(log, heading)[3]
    while end < get(log, 0) and row_at(log, end)[0] != HEADING:
        end += 1
    if not fell:
        catch_up(worlds[0], worlds[1], reach)
        reach = 1
    return worlds[1 - fell], end, max(reach, reach_of(log, heading + 1, end))


@jitable
def store_facts(table: Table, play: int, facts: Any) -> None:
    plays = len(table) // len(facts)
    for index in range(len(facts)):
        put(table, index * plays + play, facts[index])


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
        self.fill(table, log, items, (self.lists, clone(self.lists)))
        return self.facts(*table.reshape(-1, len(items)))

    def fill(self, table: Table, log: Log, items: Column, worlds: Worlds) -> None:
        kernel = fast(_read, len(items) * (10 + self.n / 8))
        kernel(worlds, self.distances, self.k, log, items, table)

    def order(self, which: int = OWN) -> Column:
        items = self.lists.item[1 : self.n + 1]
        if which == OWN:
            return items
        order = np.empty_like(self.lists.item)
        order[(self.lists.y if which == PRED else self.lists.z)[1 : self.n + 1]] = items
        return order[1 : self.n + 1]

    def key(self) -> Hashable:
        """What later facts depend on, beside the lists."""
        return None

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.lists = clone(self.lists)
        twin.distances = self.distances.copy()
        return twin


def row_of(facts: Facts, play: int) -> Facts:
    return type(facts)(*(values[play].tolist() for values in facts))


def _read(worlds: Worlds, distances: Column, k: int, log: Log, items: Column, table: Table) -> None:
    start, reach = 0, 1
    for play in range(len(items)):
        fell, item = row_at(log, start)[3], get(items, play)
        lists, end, reach = next_play(worlds, log, start, reach)
        apart, from_mtf, from_pred = get(distances, OWN), get(distances, PRED), get(distances, MTF)
        access = y = z = swaps = pred_swaps = illegal = 0
        for index in range(start + 1, end):
            move = row_at(log, index)
            line, moved, _, _, paid = move
            if moved == NOTE:
                continue
            which, x = list_of(line), legal_mover(lists, move, item, access > 0)
            if not x:
                illegal = 1
                break
            if line == ACCESS:
                access, y, z = x, get(lists.y, x), get(lists.z, x)
            swaps += paid if which == OWN else 0
            pred_swaps += paid if line == PRED_SWAP else 0
            with_own, with_pred, with_mtf = _replay(lists, x, move)
            apart += with_mtf if which == PRED else with_pred if which == MTF else 0
            from_pred += with_pred if which == OWN else with_own if which == PRED else 0
            from_mtf += with_mtf if which == OWN else with_own if which == MTF else 0
        if fell:
            put(distances, OWN, apart)
            put(distances, PRED, from_mtf)
            put(distances, MTF, from_pred)
        landed = find(lists.item, item)
        facts = Served(
            k=k,
            n=lists.n,
            illegal=illegal if access else 1,
            cost=access + swaps,
            access=access,
            paid_swaps=swaps,
            landed=landed,
            pred_swaps=pred_swaps,
            y=y,
            to=get(lists.y, landed),
            z=z,
            z_after=get(lists.z, landed),
            from_pred=from_pred,
            from_mtf=from_mtf,
            apart=apart,
        )
        store_facts(table, play, facts)
        start = end


@jitable
def _replay(lists: RebuiltLists, x: int, move: Any) -> tuple[int, int, int]:
    """Move row x's item. Returns how that changes its list's distance from each other list."""
    line, _, source, target, paid = move
    which, y, z = list_of(line), get(lists.y, x), get(lists.z, x)
    own = pred = mtf = 0  # how many of the items that it passes each list has ahead of it
    if paid:
        for position in range(source, target, -1):
            x, other = swap(lists, which, x, position)
            own += other < x
            pred += get(lists.y, other) < y
            mtf += get(lists.z, other) < z
    elif target < source:
        for start in blocks(target if which == OWN else 1, jump(lists, which, x, source, target)):
            xs, ys, zs = positions(lists.y, start), load(lists.y, start), load(lists.z, start)
            places = xs if which == OWN else ys if which == PRED else zs
            passed = within(places, target + 1, source + 1)
            own += count(passed & (xs < x))
            pred += count(passed & (ys < y))
            mtf += count(passed & (zs < z))
    return 2 * own - (source - target), 2 * pred - (source - target), 2 * mtf - (source - target)
