"""The states found so far. Items are renamed so that ALG's list is 0 … n−1, which leaves y and z.

The engine's |INV| counters are stored too: wrong ones make a new state, which is then recounted.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.alg.lists import Lists
from lutui.engine.machine.columns import get, put
from lutui.engine.machine.kernels import fast, jitable

MAX_ITEMS = 10
_HALF = MAX_ITEMS // 2  # positions in one word, at 12 bits each
_MIX = 0x2545F491, 0x3C6EF35F  # small enough that plain and compiled products agree


class StateTable(NamedTuple):
    size: NDArray[np.int64]  # one number
    words: NDArray[np.int64]  # two a state
    slots: NDArray[np.int32]  # an open-addressed index: a state's number, or −1
    origin: NDArray[np.int64]  # the step that first led to each state


def new_table(capacity: int, old: StateTable | None = None) -> StateTable:
    """`capacity` is a power of two."""
    words, origin = np.zeros(2 * capacity, np.int64), np.zeros(capacity, np.int64)
    table = StateTable(np.zeros(1, np.int64), words, np.full(4 * capacity, -1, np.int32), origin)
    if old is not None:
        table.size[:], words[: len(old.words)], origin[: len(old.origin)] = old[0], old[1], old[3]
        fast(_index, int(old.size[0]) / 10)(table)
    return table


def _index(table: StateTable) -> None:
    for state in range(get(table.size, 0)):
        slot = _slot(table, get(table.words, 2 * state), get(table.words, 2 * state + 1))
        put(table.slots, slot, state)


@jitable
def _slot(table: StateTable, front: int, back: int) -> int:
    """Where the state is, or where it belongs."""
    mask = len(table.slots) - 1
    mixed = ((front ^ front >> 29) & 0xFFFFFFFF) * _MIX[0]
    mixed += ((back ^ back >> 27) & 0x7FFFFFFF) * _MIX[1]
    slot = (mixed ^ mixed >> 30) >> 8 & mask
    while get(table.slots, slot) >= 0:
        state = get(table.slots, slot)
        if get(table.words, 2 * state) == front and get(table.words, 2 * state + 1) == back:
            break
        slot = (slot + 1) & mask
    return slot


@jitable
def _word(lists: Lists, first: int) -> int:
    word = 0
    for i in range(_HALF):
        x = first + i
        word |= (get(lists.y, x) | get(lists.z, x) << 4 | (get(lists.inv, x) & 15) << 8) << 12 * i
    return word


@jitable
def packed(lists: Lists) -> tuple[int, int]:
    return _word(lists, 1), _word(lists, 1 + _HALF)


@jitable
def number_of(table: StateTable, words: tuple[int, int], origin: int) -> tuple[int, bool]:
    """The state's number, and whether it is new."""
    front, back = words
    slot = _slot(table, front, back)
    state = get(table.slots, slot)
    if state >= 0:
        return state, False
    state = get(table.size, 0)
    put(table.size, 0, state + 1)
    put(table.slots, slot, state)
    put(table.words, 2 * state, front)
    put(table.words, 2 * state + 1, back)
    put(table.origin, state, origin)
    return state, True


@jitable
def restore(table: StateTable, state: int, lists: Lists) -> None:
    for i in range(lists.n):
        row = get(table.words, 2 * state + i // _HALF) >> 12 * (i % _HALF)
        put(lists.y, i + 1, row & 15)
        put(lists.z, i + 1, row >> 4 & 15)
        put(lists.inv, i + 1, row >> 8 & 15)
