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
from verifier.states.packed.table import StateTable, number_of, packed, restore

# A step is stored as one number: (state × STRIDE + action) × 2 + coin.
STRIDE = 2**11
SWAP = 2**10  # the action SWAP + y is PRED paying to swap its items at y − 1 and y
DIGIT = 16
PENDING = 7  # numbers kept for each action, between line 2 and line 3


class Workspace(NamedTuple):
    table: StateTable
    base: Lists  # the state being expanded
    lists: Lists
    log: Log
    pending: NDArray[np.int64]
    # The same facts need checking once. By facts, as digits: the first step with them, plus one.
    seen_requests: NDArray[np.int64]
    seen_items: NDArray[np.int64]
    # Whether to stop; and a step that miscounted, plus one, with its charge and its true cost.
    alarm: NDArray[np.int64]
    # Tails leaves a state as it is, so line 3 needs running once for each state and position.
    heads_swaps: NDArray[np.int8]  # plus one, and 0 until then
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
        front, back = packed(lists)
        for index, value in enumerate((front, back, early_swaps, x, y, charged, x_at_3)):
            put(work.pending, PENDING * action + index, value)

    @jitable
    def take_line_3(work: Workspace, state: int, x: int, step: int) -> None:
        lists, log, known = work.lists, work.log, state * work.base.n + x - 1
        copy_lists(work.base, lists)  # for the items' names
        restore(work.table, state, lists)
        put(log, 0, 0)
        charged = line_3(lists, x, log)
        swaps = repairs(log, 0, get(log, 0), x - 1, x)[2]
        if charged != swaps:
            _miscounted(work, step, charged, swaps)
        put(work.heads_swaps, known, swaps + 1)
        heads = _visit(work, packed(lists), step, REPAIR_I)
        if len(work.edges):
            put(work.after_heads, known, heads)

    def expand(work: Workspace, actions: Batch, swaps: bool, first: int, stop: int) -> int:
        table, base, lists, count = work.table, work.base, work.lists, len(actions.items)
        for state in range(first, stop):
            full = get(table.size, 0) + 2 * STRIDE > len(table.origin)
            if state == get(table.size, 0) or full or get(work.alarm, 0):
                return state
            restore(table, state, base)
            # Two loops, so that the second one's look-ups can all wait for memory at once.
            for action in range(count):
                take_line_2(work, actions, action, 2 * (state * STRIDE + action))
            for action in range(count):
                step = 2 * (state * STRIDE + action)
                words, early_swaps, x, y, swaps_2_3, x_at_3 = _pending(work.pending, action)
                tails = _visit(work, words, step, REPAIR_II)
                known = tails * base.n + x_at_3 - 1
                if get(work.heads_swaps, known) == 0:
                    if get(work.alarm, 0):
                        return state
                    take_line_3(work, tails, x_at_3, step + 1)
                swaps_3_3 = get(work.heads_swaps, known) - 1
                _see(work.seen_requests, (x, y, swaps_2_3, x_at_3, swaps_3_3), step + 1)
                if len(work.edges):
                    edge = 3 * (state * count + action)
                    put(work.edges, edge, tails)
                    put(work.edges, edge + 1, get(work.after_heads, known))
                    put(work.edges, edge + 2, base.k * (early_swaps + x + swaps_2_3) + swaps_3_3)
            for y in range(2, base.n + 1 if swaps else 0):
                copy_lists(base, lists)
                on_swap(lists, find(lists.y, y - 1), find(lists.y, y), None)
                _visit(work, packed(lists), 2 * (state * STRIDE + SWAP + y), PRED_SWAP)
        return stop

    return expand


@jitable
def _pending(pending: NDArray[np.int64], action: int) -> Any:
    """What line 2 left for this action. Unpacking a slice is slower."""
    at = PENDING * action
    words = get(pending, at), get(pending, at + 1)
    early_swaps, x, y = get(pending, at + 2), get(pending, at + 3), get(pending, at + 4)
    return words, early_swaps, x, y, get(pending, at + 5), get(pending, at + 6)


@jitable
def _visit(work: Workspace, words: tuple[int, int], step: int, line: int) -> int:
    """The state's number. A new state is checked, and left in `work.lists`."""
    state, new = number_of(work.table, words, step)
    if new:
        lists = work.lists
        restore(work.table, state, lists)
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
