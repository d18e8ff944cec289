"""The packed search's table of states, and its kernels, which take and check every step.

Items are renamed so that ALG's list is 0 … n−1, which leaves y and z.
The engine's |INV| counters are stored too: wrong ones make a new state, in which they are checked.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.alg.claims import inequality_i, inequality_ii
from lutui.algorithms.alg.lists import REPAIR_I, REPAIR_II, Lists, copy_lists, starting_lists
from lutui.algorithms.alg.log_checker import inversions, repairs
from lutui.engine.batch import Batch, request_at
from lutui.engine.compiled import fast
from lutui.engine.compiled.columns import Column, find, get, jitable, put
from lutui.engine.lazy import first_moved, origin
from lutui.engine.moves import PRED_SWAP, Log, new_log

MAX_ITEMS = 10
ROW = 4  # words for each state: y, z, |INV|, and one for the search's own use

# A step is stored as one number: (state × STRIDE + action) × 2 + coin.
STRIDE = 2**11
SWAP = 2**10  # the action SWAP + y is PRED paying to swap its items at y − 1 and y
DIGIT = 16
# After a state's own words, its row has one with line 3's swaps: so many bits for each position.
SWAP_BITS, SWAP_MASK = 5, 31
WORDS, METRICS = 3, 8  # kept for each step, between line 2 and line 3

# Whose steps the runner takes too: all of the first states, and then one in so many.
COMPARED_STATES, COMPARED_EVERY = 2_048, 61
MISCOUNTED, NOT_THE_RUNNERS = 1, 2  # what is wrong with a step

_DIGITS = 0x000F_000F_000F_000F  # the lowest four bits of each of a word's four positions
_MIX = 0x2545F491, 0x3C6EF35F, 0x61C88647, 0x7FEB352D  # so small that no product overflows

Words = tuple[int, int, int]


class WideLists(NamedTuple):
    """The same memory as some `Lists`, four positions to a word."""

    y: NDArray[np.int64]
    z: NDArray[np.int64]
    inv: NDArray[np.int64]

    @classmethod
    def of(cls, lists: Lists) -> "WideLists":
        return cls(*(column.view(np.int64) for column in (lists.y, lists.z, lists.inv)))


class StateTable(NamedTuple):
    """A hash table of packed states, numbered in the order in which they were found."""

    size: NDArray[np.int64]  # one number
    rows: NDArray[np.int64]
    slots: NDArray[np.int32]  # an open-addressed index: a state's number plus one, or 0
    origin: NDArray[np.int64]  # the step that first led to each state


def new_table(capacity: int, old: StateTable | None = None) -> StateTable:
    """A table for `capacity` states, a power of two, that holds those of the `old` one."""
    rows, origin = np.zeros(ROW * capacity, np.int64), np.zeros(capacity, np.int64)
    table = StateTable(np.zeros(1, np.int64), rows, np.zeros(4 * capacity, np.int32), origin)
    if old is not None:
        table.size[:] = old.size
        rows[: len(old.rows)] = old.rows
        origin[: len(old.origin)] = old.origin
        fast(_index, int(old.size[0]) / 10)(table)
    return table


def _index(table: StateTable) -> None:
    """Enter every stored state into the table's empty slots."""
    for state in range(get(table.size, 0)):
        put(table.slots, _slot(table, words_at(table.rows, ROW * state)), state + 1)


@jitable
def words_at(array: Column, at: int) -> Words:
    """The three entries of the array from this index on."""
    return get(array, at), get(array, at + 1), get(array, at + 2)


@jitable
def first_slot(table: StateTable, words: Words) -> int:
    """The slot that a packed state hashes to."""
    mixed = (words[0] & 0xFFFFFFFF) * _MIX[0] + (words[0] >> 32) * _MIX[1]
    mixed += (words[1] & 0xFFFFFFFF) * _MIX[2] + (words[1] >> 32) * _MIX[3]
    return (mixed ^ mixed >> 28) >> 4 & (len(table.slots) - 1)


@jitable
def is_state(table: StateTable, state: int, words: Words) -> bool:
    """Whether the state with this number is the one that these words pack."""
    y, z, inv = words_at(table.rows, ROW * state)
    return (y ^ words[0]) | (z ^ words[1]) | (inv ^ words[2]) == 0


@jitable
def _slot(table: StateTable, words: Words) -> int:
    """The slot that holds a packed state, or the empty one where it belongs."""
    slot = first_slot(table, words)
    while get(table.slots, slot) and not is_state(table, get(table.slots, slot) - 1, words):
        slot = (slot + 1) & (len(table.slots) - 1)
    return slot


@jitable
def _word(column: NDArray[np.int64]) -> int:
    """A column's first 12 positions, packed into one word at four bits each."""
    first, second, third = words_at(column, 0)
    return first & _DIGITS | (second & _DIGITS) << 4 | (third & _DIGITS) << 8


@jitable
def packed(lists: WideLists) -> Words:
    """The lists' state as three words: y, z and |INV|."""
    return _word(lists.y), _word(lists.z), _word(lists.inv)


@jitable
def number_of(table: StateTable, words: Words, origin: int) -> tuple[int, bool]:
    """A packed state's number, and whether it is new. A new one is added, with its origin."""
    slot = _slot(table, words)
    if get(table.slots, slot):
        return get(table.slots, slot) - 1, False
    state = get(table.size, 0)
    put(table.size, 0, state + 1)
    put(table.slots, slot, state + 1)
    for index, word in enumerate(words):
        put(table.rows, ROW * state + index, word)
    put(table.origin, state, origin)
    return state, True


@jitable
def restore(table: StateTable, state: int, lists: WideLists) -> None:
    """Unpack a stored state into the lists' y, z and |INV|."""
    y, z, inv = words_at(table.rows, ROW * state)
    for index in range(3):
        put(lists.y, index, y >> 4 * index & _DIGITS)
        put(lists.z, index, z >> 4 * index & _DIGITS)
        put(lists.inv, index, inv >> 4 * index & _DIGITS)


class Scratch(NamedTuple):
    """Where one thread takes steps."""

    base: Lists  # the state being expanded
    lists: Lists
    wide_base: WideLists
    wide: WideLists
    log: Log


class Pending(NamedTuple):
    """What line 2 left, for each action of each state from `first` on."""

    first: int
    words: NDArray[np.int64]
    metrics: NDArray[np.int16]


class Workspace(NamedTuple):
    """All that the kernel which finishes steps reads and writes."""

    table: StateTable
    scratch: Scratch
    found: NDArray[np.int64]  # by action: the state after line 2, if a quick look found it
    # Equal metrics need checking once. By metrics, as digits: the first step with them, plus one.
    seen_requests: NDArray[np.int64]
    seen_items: NDArray[np.int64]
    # Whether to stop; and a wrong step, plus one, with its problem, its charge and its true cost.
    alarm: NDArray[np.int64]
    requests: Batch  # the actions, with room for their items
    # Kept only for a graph:
    after_heads: NDArray[np.int32]
    edges: NDArray[np.int32]  # by state and action: after tails, after heads, k × expected cost


def new_scratch(n: int, k: int) -> Scratch:
    """Scratch lists for one thread, in the starting state."""
    base, lists = starting_lists(n, k), starting_lists(n, k)
    return Scratch(base, lists, WideLists.of(base), WideLists.of(lists), new_log(400))


@cache
def start_kernel(
    line_2: Callable[..., tuple[int, int]], on_swap: Callable[..., int]
) -> Callable[..., None]:
    """A kernel that takes each step of some states as far as line 2.

    It only reads states that are stored, so it can run beside the kernel that finishes earlier
    steps.
    """

    def start(
        table: StateTable, scratch: Scratch, actions: Batch, pending: Pending, stop: int
    ) -> None:
        """Fill `pending` with what line 2 leaves, for each action of the states up to `stop`."""
        base, lists, log, at = scratch.base, scratch.lists, scratch.log, 0
        for state in range(pending.first, stop):
            restore(table, state, scratch.wide_base)
            for action in range(len(actions.items)):
                y, dropped, to = request_at(actions, action)
                x = find(base.y, y)
                item, early_swaps = get(base.item, x), 0
                copy_lists(base, lists)
                if len(dropped):
                    for slot in range(first_moved(dropped, to), to):
                        for j in range(origin(dropped, slot), slot, -1):
                            x_i, x_j = find(lists.y, j - 1), find(lists.y, j)
                            early_swaps += on_swap(lists, x_i, x_j, None)
                    x = find(lists.item, item)
                put(log, 0, 0)
                x_at_3, charged = line_2(lists, x, to, log)
                swaps, landed, _ = repairs(log, 0, get(log, 0), item, x)
                for index, word in enumerate(packed(scratch.wide)):
                    put(pending.words, WORDS * at + index, word)
                for index, metric in enumerate((early_swaps, x, y, charged, x_at_3, swaps, landed)):
                    put(pending.metrics, METRICS * at + index, metric)
                at += 1

    return start


@cache
def finish_kernel(
    line_3: Callable[..., int],
    on_swap: Callable[..., int],
    serve_request: Callable[..., tuple[int, int]],
) -> Callable[..., int]:
    """A kernel that finishes the steps of the states from `first` on. Returns where it stopped."""

    @jitable
    def take_line_3(work: Workspace, state: int, x: int, step: int) -> int:
        """Run line 3 on heads for position x, and return the number of the state afterwards."""
        scratch, spare = work.scratch, ROW * state + WORDS
        copy_lists(scratch.base, scratch.lists)  # for the items' names
        restore(work.table, state, scratch.wide)
        put(scratch.log, 0, 0)
        charged = line_3(scratch.lists, x, scratch.log)
        swaps = repairs(scratch.log, 0, get(scratch.log, 0), x - 1, x)[2]
        if charged != swaps:
            _alarm(work, step, MISCOUNTED, charged, swaps)
        put(
            work.table.rows,
            spare,
            get(work.table.rows, spare) | min(swaps + 1, SWAP_MASK) << SWAP_BITS * x,
        )
        heads = _visit(work, packed(scratch.wide), step, REPAIR_I)
        if len(work.edges):
            put(work.after_heads, state * scratch.base.n + x - 1, heads)
        return heads

    @jitable
    def compare(work: Workspace, step: int, x: int, successor: int, cost: int) -> None:
        """Take the step as the runner does, which must reach the same state at the same cost."""
        scratch, state, action = work.scratch, step // 2 // STRIDE, step // 2 % STRIDE
        base, lists, heads = scratch.base, scratch.lists, step % 2
        restore(work.table, state, scratch.wide_base)
        copy_lists(base, lists)
        put(work.requests.items, action, get(base.item, x))
        access, swaps = serve_request(lists, work.requests, action, heads, None)
        same = access + swaps == cost and is_state(work.table, successor, packed(scratch.wide))
        for position in range(1, lists.n + 1):  # each item's name must have moved with its z
            z = get(base.z, min(get(lists.item, position), lists.n - 1) + 1)
            if heads and z <= get(base.z, x):
                z = 1 if z == get(base.z, x) else z + 1
            same = same and z == get(lists.z, position)
        if not same:
            _alarm(work, step, NOT_THE_RUNNERS, access + swaps, cost)

    def finish(
        work: Workspace, actions: Batch, pending: Pending, swaps: bool, first: int, stop: int
    ) -> int:
        """Finish and check the pending steps. Returns the first state that is not expanded."""
        table, scratch, count = work.table, work.scratch, len(actions.items)
        n, k, lists = scratch.base.n, scratch.base.k, scratch.lists
        for state in range(first, stop):
            if get(table.size, 0) + 2 * STRIDE > len(table.origin) or get(work.alarm, 0):
                return state
            start = (state - pending.first) * count
            _look_up(table, pending.words, start, work.found)
            for action in range(count):
                step, at = 2 * (state * STRIDE + action), start + action
                early_swaps, x, y = words_at(pending.metrics, METRICS * at)
                charged, x_at_3, swaps_2_3 = words_at(pending.metrics, METRICS * at + 3)
                if charged != swaps_2_3 or x_at_3 != get(pending.metrics, METRICS * at + 6):
                    _alarm(work, step, MISCOUNTED, charged, swaps_2_3)
                    return state
                tails = get(work.found, action)
                if tails < 0:
                    tails = _visit(work, words_at(pending.words, WORDS * at), step, REPAIR_II)
                if _heads_swaps(table, tails, x_at_3) < 0:
                    if get(work.alarm, 0):
                        return state
                    take_line_3(work, tails, x_at_3, step + 1)
                swaps_3_3 = _heads_swaps(table, tails, x_at_3)
                _note_metrics(work.seen_requests, (x, y, swaps_2_3, x_at_3, swaps_3_3), step + 1)
                if state < COMPARED_STATES or state % COMPARED_EVERY == 0:
                    restore(table, state, scratch.wide_base)
                    requested = find(scratch.base.y, y)  # before Algorithm 2 has moved it
                    cost = early_swaps + x + swaps_2_3
                    compare(work, step, requested, tails, cost)
                    if not get(work.alarm, 0):
                        heads = take_line_3(work, tails, x_at_3, step + 1)
                        compare(work, step + 1, requested, heads, cost + swaps_3_3)
                if len(work.edges):
                    edge = 3 * (state * count + action)
                    put(work.edges, edge, tails)
                    put(work.edges, edge + 1, get(work.after_heads, tails * n + x_at_3 - 1))
                    put(work.edges, edge + 2, k * (early_swaps + x + swaps_2_3) + swaps_3_3)
            for y in range(2, n + 1 if swaps else 0):
                copy_lists(scratch.base, lists)
                restore(table, state, scratch.wide)
                on_swap(lists, find(lists.y, y - 1), find(lists.y, y), None)
                _visit(work, packed(scratch.wide), 2 * (state * STRIDE + SWAP + y), PRED_SWAP)
        return stop

    return finish


@jitable
def _look_up(
    table: StateTable, words: NDArray[np.int64], start: int, found: NDArray[np.int64]
) -> None:
    """Set each action's entry of `found` to its state, if that is in its first slot; else to −1.

    These loops never branch, so that all their reads can wait for memory at once.
    """
    for action in range(len(found)):
        slot = first_slot(table, words_at(words, WORDS * (start + action)))
        put(found, action, max(get(table.slots, slot) - 1, 0))
    for action in range(len(found)):
        state = get(found, action)
        there = is_state(table, state, words_at(words, WORDS * (start + action)))
        put(found, action, (state + 1) * there - 1)


@jitable
def _heads_swaps(table: StateTable, state: int, x: int) -> int:
    """The swaps that line 3 makes on heads from this state and position, or −1 until it has run.

    Tails leaves a state as it is, so line 3 needs running once for each state and position.
    """
    return int((get(table.rows, ROW * state + WORDS) >> SWAP_BITS * x & SWAP_MASK) - 1)


@jitable
def _visit(work: Workspace, words: Words, step: int, line: int) -> int:
    """The number of a packed state, which `step` reached: a state, action and coin in one number.

    A new state is added, checked against invariants I and II, and left in the scratch lists.
    """
    state, new = number_of(work.table, words, step)
    if new:
        lists = work.scratch.lists
        restore(work.table, state, work.scratch.wide)
        for x in range(1, lists.n + 1):
            inv = inversions(lists.y, x)
            z = get(lists.z, x)
            _note_metrics(work.seen_items, (x, inv, z, line + 0), step)
            i, ii = inequality_i(lists.k, inv, x), inequality_ii(lists.k, x, z)
            if i[0] > i[1] or ii[0] > ii[1]:
                put(work.alarm, 0, 1)
            if inv != get(lists.inv, x):
                _alarm(work, step, MISCOUNTED, 0, 0)
    return state


@jitable
def _note_metrics(seen: NDArray[np.int64], metrics: tuple[int, ...], step: int) -> None:
    """Record the step as the first with these metrics, unless an earlier one had them."""
    key = 0
    for metric in metrics:
        key = DIGIT * key + min(metric, DIGIT - 1)  # that many swaps break a lemma already
    if not get(seen, key):
        put(seen, key, step + 1)


@jitable
def _alarm(work: Workspace, step: int, problem: int, charged: int, cost: int) -> None:
    """Stop the search and record what is wrong with this step, unless an earlier one was wrong."""
    if not get(work.alarm, 1):
        for index, value in enumerate((1, step + 1, problem + 0, charged + 0, cost + 0)):
            put(work.alarm, index, value)
