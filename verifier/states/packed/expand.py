"""The search's kernel: every step from a state, taken with the engine's own lines and checked."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.alg.claims import inequality_i, inequality_ii
from lutui.algorithms.alg.lines import REPAIR_I, REPAIR_II
from lutui.algorithms.alg.lists import Lists, copy_lists
from lutui.algorithms.alg.recount import inversions, repairs
from lutui.engine.batch import Batch, request_at
from lutui.engine.machine.columns import find, get, put
from lutui.engine.machine.kernels import jitable
from lutui.engine.moves import PRED_SWAP, Log
from verifier.states.packed.table import (
    ROW,
    StateTable,
    WideLists,
    Words,
    first_slot,
    is_state,
    number_of,
    packed,
    restore,
    words_at,
)

# A step is stored as one number: (state × STRIDE + action) × 2 + coin.
STRIDE = 2**11
SWAP = 2**10  # the action SWAP + y is PRED paying to swap its items at y − 1 and y
DIGIT = 16
PENDING = 9  # numbers kept for each action, between line 2 and line 3


class Workspace(NamedTuple):
    table: StateTable
    base: Lists  # the state being expanded
    lists: Lists
    wide_base: WideLists
    wide: WideLists
    log: Log
    pending: NDArray[np.int64]
    # The same facts need checking once. By facts, as digits: the first step with them, plus one.
    seen_requests: NDArray[np.int64]
    seen_items: NDArray[np.int64]
    # Whether to stop; and a step that miscounted, plus one, with its charge and its true cost.
    alarm: NDArray[np.int64]
    # Kept only for a graph:
    after_heads: NDArray[np.int32]
    edges: NDArray[np.int32]  # by state and action: after tails, after heads, k × expected cost


@cache
def expander(line_2: Any, line_3: Any, before_request: Any, on_swap: Any) -> Callable[..., int]:
    """A kernel that expands the states from `first` on, and returns where it stopped."""

    @jitable
    def take_line_2(work: Workspace, actions: Batch, action: int, step: int) -> None:
        base, lists, log = work.base, work.lists, work.log
        y, dropped, to = request_at(actions, action)
        x = find(base.y, y)
        item, early_swaps = get(base.item, x), 0
        copy_lists(base, lists)
        if len(dropped):
            early_swaps = before_request(lists, dropped, to, None)
            x = find(lists.item, item)
        put(log, 0, 0)
        x_at_3, charged = line_2(lists, x, to, log)
        swaps, landed, _ = repairs(log, 0, get(log, 0), item, x)
        if (x_at_3, charged) != (landed, swaps):
            _miscounted(work, step, charged, swaps)
        words = packed(work.wide)
        facts = early_swaps, x, y, charged, x_at_3, first_slot(work.table, words)
        for index, value in enumerate(words + facts):
            put(work.pending, PENDING * action + index, value)

    @jitable
    def take_line_3(work: Workspace, state: int, x: int, step: int) -> None:
        lists, log, known = work.lists, work.log, state * work.base.n + x - 1
        copy_lists(work.base, lists)  # for the items' names
        restore(work.table, state, work.wide)
        put(log, 0, 0)
        charged = line_3(lists, x, log)
        swaps = repairs(log, 0, get(log, 0), x - 1, x)[2]
        if charged != swaps:
            _miscounted(work, step, charged, swaps)
        spare = ROW * state + 3
        put(work.table.rows, spare, get(work.table.rows, spare) | min(swaps + 1, 31) << 5 * x)
        heads = _visit(work, packed(work.wide), step, REPAIR_I)
        if len(work.edges):
            put(work.after_heads, known, heads)

    def expand(work: Workspace, actions: Batch, swaps: bool, first: int, stop: int) -> int:
        table, base, lists, count = work.table, work.base, work.lists, len(actions.items)
        for state in range(first, stop):
            full = get(table.size, 0) + 2 * STRIDE > len(table.origin)
            if state == get(table.size, 0) or full or get(work.alarm, 0):
                return state
            restore(table, state, work.wide_base)
            for action in range(count):
                take_line_2(work, actions, action, 2 * (state * STRIDE + action))
            _look_up(table, work.pending, count)
            for action in range(count):
                step = 2 * (state * STRIDE + action)
                at = PENDING * action
                early_swaps, x, y = words_at(work.pending, at + 3)
                swaps_2_3, x_at_3, tails = words_at(work.pending, at + 6)
                if tails < 0:
                    tails = _visit(work, words_at(work.pending, at), step, REPAIR_II)
                known = tails * base.n + x_at_3 - 1
                if _heads_swaps(table, tails, x_at_3) < 0:
                    if get(work.alarm, 0):
                        return state
                    take_line_3(work, tails, x_at_3, step + 1)
                swaps_3_3 = _heads_swaps(table, tails, x_at_3)
                _see(work.seen_requests, (x, y, swaps_2_3, x_at_3, swaps_3_3), step + 1)
                if len(work.edges):
                    edge = 3 * (state * count + action)
                    put(work.edges, edge, tails)
                    put(work.edges, edge + 1, get(work.after_heads, known))
                    put(work.edges, edge + 2, base.k * (early_swaps + x + swaps_2_3) + swaps_3_3)
            for y in range(2, base.n + 1 if swaps else 0):
                copy_lists(base, lists)
                on_swap(lists, find(lists.y, y - 1), find(lists.y, y), None)
                _visit(work, packed(work.wide), 2 * (state * STRIDE + SWAP + y), PRED_SWAP)
        return stop

    return expand


@jitable
def _look_up(table: StateTable, pending: NDArray[np.int64], count: int) -> None:
    """Replaces each action's first slot by its state, if that is the one; else by −1.

    These loops never branch, so that all their reads can wait for memory at once.
    """
    for at in range(PENDING - 1, PENDING * count, PENDING):
        put(pending, at, max(get(table.slots, get(pending, at)) - 1, 0))
    for at in range(0, PENDING * count, PENDING):
        state = get(pending, at + PENDING - 1)
        found = is_state(table, state, words_at(pending, at))
        put(pending, at + PENDING - 1, (state + 1) * found - 1)


@jitable
def _heads_swaps(table: StateTable, state: int, x: int) -> int:
    """Those of line 3, or −1 until it has run.

    Tails leaves a state as it is, so line 3 needs running once for each state and position.
    """
    return int((get(table.rows, ROW * state + 3) >> 5 * x & 31) - 1)


@jitable
def _visit(work: Workspace, words: Words, step: int, line: int) -> int:
    """The state's number. A new state is checked, and left in `work.lists`."""
    state, new = number_of(work.table, words, step)
    if new:
        lists = work.lists
        restore(work.table, state, work.wide)
        for x in range(1, lists.n + 1):
            inv = inversions(lists.y, x)
            z = get(lists.z, x)
            _see(work.seen_items, (x, inv, z, line + 0), step)
            i, ii = inequality_i(lists.k, inv, x), inequality_ii(lists.k, x, z)
            if i[0] > i[1] or ii[0] > ii[1]:
                put(work.alarm, 0, 1)
            if inv != get(lists.inv, x):
                _miscounted(work, step, 0, 0)
    return state


@jitable
def _see(seen: NDArray[np.int64], facts: tuple[int, ...], step: int) -> None:
    key = 0
    for fact in facts:
        key = DIGIT * key + min(fact, DIGIT - 1)  # that many swaps break a lemma already
    if not get(seen, key):
        put(seen, key, step + 1)


@jitable
def _miscounted(work: Workspace, step: int, charged: int, cost: int) -> None:
    if not get(work.alarm, 1):
        for index, value in enumerate((1, step + 1, charged + 0, cost + 0)):
            put(work.alarm, index, value)
