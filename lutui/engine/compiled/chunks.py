"""A list of items in the form that suits its length: a flat column, or about √n chunks.

The operations of `columns` that a rule needs work on it as they do on a flat column: `get`,
`find`, `reinsert`, `rotate` and `first_lighter`. A chunk's items lie at the end of its room, so
a move shifts only the items ahead of it in two chunks. A chunk's *rank* is its place among the
chunks, from 1. The spare chunks are empty, and rank last.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.engine.compiled.columns import (
    LANES,
    Column,
    Order,
    add,
    column,
    copy_entries,
    find,
    first_lighter,
    get,
    jitable,
    put,
    reinsert,
    rotate,
    scatter,
)


class Chunks(NamedTuple):
    """A long list, kept as about √n chunks so that a move shifts few items."""

    room: int  # for so many items in each chunk
    slots: Column  # the rooms, one after another
    chunk_of: Column  # by item
    rank_of: Column  # by chunk
    chunk_at: Column  # by rank
    ends: Column  # by rank: the position of the chunk's last item
    last_items: Column  # by rank
    finger: Column  # the rank that was last looked up, which is usually wanted again

    @classmethod
    def of(cls, items: NDArray[Any], room: int | None = None) -> "Chunks":
        """The chunks for these items, given front to back."""
        room = room or 2 ** max(2, int(math.log2(len(items)) / 2 + 0.25))
        count = 2 * len(items) // room + 3
        slots = np.zeros(count * room + LANES, np.uint32)
        chunk_at, ends, last_items = (column(np.arange(count), dtype=np.uint32) for _ in range(3))
        chunk_of, rank_of = items.astype(np.uint32), np.zeros(count, np.uint32)
        finger = np.ones(1, np.uint32)
        chunks = cls(room, slots, chunk_of, rank_of, chunk_at, ends, last_items, finger)
        _deal(chunks)
        return chunks

    def items(self) -> NDArray[Any]:
        """The items, front to back."""
        count = len(self.rank_of)
        ends = self.ends[: count + 1].astype(np.intp)
        shifts = (self.chunk_at[1 : count + 1].astype(np.intp) + 1) * self.room - ends[1:]
        return np.take(self.slots, np.repeat(shifts, np.diff(ends)) + np.arange(ends[-1]))

    # What the operations of `columns` call. `simd` compiles these same methods.

    def item(self, position: int) -> int:
        """The item at a position."""
        return int(get(self.slots, _slot(self, _rank(self, position), position)))

    def find(self, item: int) -> int:
        """The position of an item."""
        rank = get(self.rank_of, get(self.chunk_of, item))
        put(self.finger, 0, rank)
        head, size = _head(self, rank), _size(self, rank)
        return int(get(self.ends, rank - 1) + 1 + find(self.slots[head : head + size], item))

    def first_lighter(self, weights: Column, weight: float, first: int, last: int) -> int:
        """The first position from `first` whose item weighs less than `weight`; at worst `last`."""
        last_rank = _rank(self, last)
        rank = first_lighter(self.last_items, weights, weight, _rank(self, first), last_rank)
        put(self.finger, 0, rank)
        first, last = max(first, get(self.ends, rank - 1) + 1), min(last, get(self.ends, rank))
        shift = _slot(self, rank, 0)
        return first_lighter(self.slots, weights, weight, first + shift, last + shift) - shift

    def reinsert(self, source: int, target: int, item: int) -> None:
        """Move `item`, which must be the one at `source`, forward to `target`."""
        old = get(self.rank_of, get(self.chunk_of, item))
        new = _rank(self, target)
        while new < old and _size(self, new) == self.room:
            _make_room(self, new)
            old, new = get(self.rank_of, get(self.chunk_of, item)), _rank(self, target)
        out, into = _slot(self, old, source), _slot(self, new, target)
        was_last = source == get(self.ends, old)
        if new == old:
            reinsert(self.slots, out, into, item)
        else:
            head = _head(self, old)
            copy_entries(self.slots, head, self.slots, head + 1, out - head)
            head = _head(self, new)
            copy_entries(self.slots, head, self.slots, head - 1, into - head)
            put(self.slots, into - 1, item)
            put(self.chunk_of, item, get(self.chunk_at, new))
            add(self.ends, new, old, 1)
        if was_last:
            put(self.last_items, old, get(self.slots, out))
            if _size(self, old) == 0:
                _retire(self, old)


@jitable
def _size(chunks: Chunks, rank: int) -> int:
    """How many items the chunk of this rank holds."""
    return int(get(chunks.ends, rank) - get(chunks.ends, rank - 1))


@jitable
def _slot(chunks: Chunks, rank: int, position: int) -> int:
    """The index in `slots` of a position, which is in the chunk of this rank."""
    last_slot = (get(chunks.chunk_at, rank) + 1) * chunks.room - 1
    return int(last_slot - (get(chunks.ends, rank) - position))


@jitable
def _head(chunks: Chunks, rank: int) -> int:
    """The index in `slots` of the first item of the chunk of this rank."""
    return _slot(chunks, rank, get(chunks.ends, rank - 1) + 1)


@jitable
def _rank(chunks: Chunks, position: int) -> int:
    """The rank of the chunk that holds this position."""
    if position <= get(chunks.ends, 1):
        return 1
    rank = get(chunks.finger, 0)
    if get(chunks.ends, rank - 1) < position <= get(chunks.ends, rank):
        return int(rank)
    rank, span = 1, len(chunks.rank_of)
    while span > 1:
        half = span // 2
        rank += half * (get(chunks.ends, rank + half - 1) < position)
        span -= half
    return int(rank)


@jitable
def _make_room(chunks: Chunks, rank: int) -> None:
    """Give the front half of a full chunk to a spare one. If none is left, deal anew."""
    last, half = len(chunks.rank_of), chunks.room // 2
    if _size(chunks, last) > 0:
        for each in range(1, last + 1):
            before, size = get(chunks.ends, each - 1), _size(chunks, each)
            copy_entries(chunks.slots, _head(chunks, each), chunks.chunk_of, before, size)
        _deal(chunks)
        return
    head, spare = _head(chunks, rank), get(chunks.chunk_at, last)
    copy_entries(chunks.slots, head, chunks.slots, (spare + 1) * chunks.room - half, half)
    scatter(chunks.chunk_of, chunks.slots[head : head + half], spare)
    reinsert(chunks.ends, last, rank, get(chunks.ends, rank - 1) + half)
    reinsert(chunks.last_items, last, rank, get(chunks.slots, head + half - 1))
    rotate(chunks.chunk_at, last, rank)
    _renumber(chunks)


@jitable
def _retire(chunks: Chunks, rank: int) -> None:
    """Make an empty chunk a spare one."""
    last, chunk = len(chunks.rank_of), get(chunks.chunk_at, rank)
    for by_rank in (chunks.chunk_at, chunks.ends, chunks.last_items):
        copy_entries(by_rank, rank + 1, by_rank, rank, last - rank)
    put(chunks.chunk_at, last, chunk)
    _renumber(chunks)


@jitable
def _renumber(chunks: Chunks) -> None:
    """Bring `rank_of` in line with `chunk_at`."""
    for rank in range(1, len(chunks.rank_of) + 1):
        put(chunks.rank_of, get(chunks.chunk_at, rank), rank)


@jitable
def _deal(chunks: Chunks) -> None:
    """Fill the chunks to three quarters. The items come in `chunk_of`, to need no more memory."""
    items, share, ranks = chunks.chunk_of, chunks.room * 3 // 4, range(1, len(chunks.rank_of) + 1)
    for rank in ranks:
        put(chunks.ends, rank, min(rank * share, len(items)))
        before, head, size = get(chunks.ends, rank - 1), _head(chunks, rank), _size(chunks, rank)
        copy_entries(items, before, chunks.slots, head, size)
        put(chunks.last_items, rank, get(items, before + size - 1))
    for rank in ranks:
        head, size = _head(chunks, rank), _size(chunks, rank)
        scatter(chunks.chunk_of, chunks.slots[head : head + size], get(chunks.chunk_at, rank))
    _renumber(chunks)


LONG = 10_000  # items. Up to here a scan is as quick as the chunks' bookkeeping.


def order_of(items: NDArray[Any]) -> Order:
    """A list with the items 0 … n − 1, given front to back."""
    return Chunks.of(items) if len(items) > LONG else column(items, filler=-1)


def starting_order(n: int) -> Order:
    """The list 0 … n − 1."""
    return order_of(np.arange(n))


def items_of(order: Order, n: int) -> NDArray[Any]:
    """The items of a list in either form, front to back."""
    return order[1 : n + 1] if isinstance(order, np.ndarray) else order.items()
