"""Rebuilding lists and costs from logged moves alone, to give the metrics that claims are about.

Nothing here trusts the engine's lists, its counters or the costs that it reports. A paid move is
made swap by swap, and a free one in a pass over the rows that it can change.
"""

import copy
from collections.abc import Hashable
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from lutui.engine.claims import Metrics
from lutui.engine.compiled import fast
from lutui.engine.compiled.columns import (
    Column,
    blocks,
    clone,
    column,
    copy_entries,
    count,
    exchange,
    find,
    get,
    item_column,
    jitable,
    last_below,
    load,
    positions,
    put,
    rotate,
    store,
    within,
)
from lutui.engine.moves import (
    ACCESS,
    HEADING,
    MTF,
    NOTE,
    OWN,
    PRED,
    PRED_SWAP,
    Log,
    Row,
    depth_of_moves,
    list_of,
    row_at,
)


class RebuiltLists(NamedTuple):
    """The algorithm's list, a row a position: the item at x is at y[x] in PRED and z[x] in MTF."""

    n: int
    item: Column
    y: Column
    z: Column
    inv: Column  # how many of the items ahead of it PRED has behind it
    x_of_y: Column  # only a hint, which is tested at each use


def rebuilt_lists(n: int) -> RebuiltLists:
    """The three lists at the start, when they are equal."""
    order, zeros = np.arange(1, n + 1), np.zeros(n)
    return RebuiltLists(n, item_column(n), *map(column, (order, order, zeros, order)))


@jitable
def depth_of(places: Column, n: int, depth: int) -> int:
    """The last row whose item is among the first `depth` of another list.

    `places` is the column of that list's positions.
    """
    unseen, last = depth, 0
    for start in blocks(1, n):
        unseen, last = unseen - count(within(load(places, start), 1, depth + 1)), start
        if unseen == 0:
            break
    return last_below(places, depth + 1, last + count(positions(places, last) <= n))


@jitable
def catch_up(source: Any, target: Any, depth: int) -> None:
    """Make the rows `target` equal to `source`.

    They must differ only by moves in the first `depth` places of each list.
    """
    depth = min(depth, source.n)
    rows = depth_of(source.y, source.n, depth) + 1
    copy_entries(source.item, 0, target.item, 0, depth + 1)
    copy_entries(source.y, 0, target.y, 0, rows)
    copy_entries(source.inv, 0, target.inv, 0, rows)
    copy_entries(source.z, 0, target.z, 0, depth_of(source.z, source.n, depth) + 1)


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
def legal_mover(lists: RebuiltLists, move: Row, requested: int, accessed: bool) -> int:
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
    """Let row x's item, at this position of a list, pass its predecessor. Returns their rows."""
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
    """Move row x's item forward in a list. Returns a row beyond which nothing has changed."""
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
    """Move an item forward in the algorithm's own list, keeping `inv` right."""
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
    """Move row x's item forward in PRED, keeping `inv` right. Returns the last row changed."""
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


Table = NDArray[np.int64]  # metrics, a column after another
# The lists for the outcomes that were taken, and for those that are only tried.
ActualAndTrial = tuple[RebuiltLists, RebuiltLists]
V = TypeVar("V")  # a whole number, or a column of them


@jitable
def next_branch(
    copies: ActualAndTrial, log: Log, heading: int, depth: int
) -> tuple[RebuiltLists, int, int]:
    """Get ready for the branch at this heading: the trial lists catch up if it is only tried.

    Returns the lists to replay it on, the row at which it ends, and how deep the actual and the
    trial lists may differ afterwards.
    """
    end, taken = heading + 1, row_at(log, heading)[3]
    while end < get(log, 0) and row_at(log, end)[0] != HEADING:
        end += 1
    if not taken:
        catch_up(copies[0], copies[1], depth)
        depth = 1
    return copies[1 - taken], end, max(depth, depth_of_moves(log, heading + 1, end))


@jitable
def store_metrics(table: Table, branch: int, metrics: Any) -> None:
    """Write one branch's metrics into the table."""
    branches = len(table) // len(metrics)
    for index in range(len(metrics)):
        put(table, index * branches + branch, metrics[index])


class StepMetrics(NamedTuple, Generic[V]):
    """What any algorithm did on one branch, or on each of many. Costs are in the full model."""

    k: V  # 1/ε
    n: V
    illegal: V  # whether a move broke the rules of list update; nothing else is then known
    cost: V
    access: V
    paid_swaps: V
    landed: V  # the requested item's position afterwards
    # Of the lists that it steers by, if it does:
    pred_swaps: V
    y: V  # the item's position in PRED at the access
    to: V  # and afterwards
    z: V  # its position in the other list at the access
    z_after: V
    # The pairs that two lists order differently, afterwards:
    from_pred: V
    from_mtf: V
    apart: V  # PRED and the other list


class LogChecker:
    """Replays one run's logs to give each branch's metrics.

    A subclass may work out other metrics, with a kernel of its own. Any metrics have `k`,
    `illegal`, `cost`, `pred_swaps` and `to`, as in `StepMetrics`.
    """

    metrics: Any = StepMetrics

    def __init__(self, n: int, k: int) -> None:
        self.n, self.k = n, k
        self.lists = rebuilt_lists(n)
        self.distances = np.zeros(3, np.int64)  # each between the two lists other than its index

    def read(self, log: Log, items: Column) -> Metrics:
        """Replay a log, and return the metrics of each branch. `items` has the item of each."""
        table = np.zeros(len(items) * len(self.metrics._fields), np.int64)
        self.fill(table, log, items, (self.lists, clone(self.lists)))
        return self.metrics(*table.reshape(-1, len(items)))

    def fill(self, table: Table, log: Log, items: Column, copies: ActualAndTrial) -> None:
        """Run the kernel that writes the metrics into `table`."""
        kernel = fast(_read, len(items) * (10 + self.n / 8))
        kernel(copies, self.distances, self.k, log, items, table)

    def order(self, which: int = OWN) -> Column:
        """The items of one of the rebuilt lists, front to back."""
        items = self.lists.item[1 : self.n + 1]
        if which == OWN:
            return items
        order = np.empty_like(self.lists.item)
        order[(self.lists.y if which == PRED else self.lists.z)[1 : self.n + 1]] = items
        return order[1 : self.n + 1]

    def key(self) -> Hashable:
        """What later metrics depend on, beside the lists."""
        return None

    def copy(self) -> Self:
        other = copy.copy(self)
        other.lists = clone(self.lists)
        other.distances = self.distances.copy()
        return other


def row_of(metrics: Metrics, branch: int) -> Metrics:
    """The metrics of one branch, as plain numbers."""
    return type(metrics)(*(values[branch].tolist() for values in metrics))


def _read(
    copies: ActualAndTrial, distances: Column, k: int, log: Log, items: Column, table: Table
) -> None:
    """Replay each branch of the log, and store its `StepMetrics` in the table."""
    start, depth = 0, 1
    for branch in range(len(items)):
        taken, item = row_at(log, start)[3], get(items, branch)
        lists, end, depth = next_branch(copies, log, start, depth)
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
        if taken:
            put(distances, OWN, apart)
            put(distances, PRED, from_mtf)
            put(distances, MTF, from_pred)
        landed = find(lists.item, item)
        metrics = StepMetrics(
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
        store_metrics(table, branch, metrics)
        start = end


@jitable
def _replay(lists: RebuiltLists, x: int, move: Row) -> tuple[int, int, int]:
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
