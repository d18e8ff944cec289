"""The states found so far. Items are renamed so that ALG's list is 0 … n−1, which leaves y and z.

The engine's |INV| counters are stored too: wrong ones make a new state, which is then recounted.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.alg.lists import Lists
from lutui.engine.machine.columns import get, put
from lutui.engine.machine.kernels import fast, jitable

MAX_ITEMS = 10
ROW = 4  # words for each state: y, z, |INV|, and one for the search's own use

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
    size: NDArray[np.int64]  # one number
    rows: NDArray[np.int64]
    slots: NDArray[np.int32]  # an open-addressed index: a state's number plus one, or 0
    origin: NDArray[np.int64]  # the step that first led to each state


def new_table(capacity: int, old: StateTable | None = None) -> StateTable:
    """`capacity` is a power of two."""
    rows, origin = np.zeros(ROW * capacity, np.int64), np.zeros(capacity, np.int64)
    table = StateTable(np.zeros(1, np.int64), rows, np.zeros(4 * capacity, np.int32), origin)
    if old is not None:
        table.size[:], rows[: len(old.rows)], origin[: len(old.origin)] = old[0], old[1], old[3]
        fast(_index, int(old.size[0]) / 10)(table)
    return table


def _index(table: StateTable) -> None:
    for state in range(get(table.size, 0)):
        put(table.slots, _slot(table, words_at(table.rows, ROW * state)), state + 1)


@jitable
def words_at(array: NDArray[Any], at: int) -> Words:
    return get(array, at), get(array, at + 1), get(array, at + 2)


@jitable
def first_slot(table: StateTable, words: Words) -> int:
    mixed = (words[0] & 0xFFFFFFFF) * _MIX[0] + (words[0] >> 32) * _MIX[1]
    mixed += (words[1] & 0xFFFFFFFF) * _MIX[2] + (words[1] >> 32) * _MIX[3]
    return (mixed ^ mixed >> 28) >> 4 & (len(table.slots) - 1)


@jitable
def is_state(table: StateTable, state: int, words: Words) -> bool:
    y, z, inv = words_at(table.rows, ROW * state)
    return (y ^ words[0]) | (z ^ words[1]) | (inv ^ words[2]) == 0


@jitable
def _slot(table: StateTable, words: Words) -> int:
    """Where the state is, or where it belongs."""
    slot = first_slot(table, words)
    while get(table.slots, slot) and not is_state(table, get(table.slots, slot) - 1, words):
        slot = (slot + 1) & (len(table.slots) - 1)
    return slot


@jitable
def _word(column: NDArray[np.int64]) -> int:
    first, second, third = words_at(column, 0)
    return first & _DIGITS | (second & _DIGITS) << 4 | (third & _DIGITS) << 8


@jitable
def packed(lists: WideLists) -> Words:
    return _word(lists.y), _word(lists.z), _word(lists.inv)


@jitable
def number_of(table: StateTable, words: Words, origin: int) -> tuple[int, bool]:
    """The state's number, and whether it is new."""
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
    y, z, inv = words_at(table.rows, ROW * state)
    for index in range(3):
        put(lists.y, index, y >> 4 * index & _DIGITS)
        put(lists.z, index, z >> 4 * index & _DIGITS)
        put(lists.inv, index, inv >> 4 * index & _DIGITS)
