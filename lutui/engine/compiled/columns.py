"""Columns of numbers indexed by list position, and the few operations that kernels do on them.

These are the plain forms. `simd` gives each one a machine-vector form, so that a pass written as
`for start in blocks(…)` takes 32 positions a step when compiled, and the whole column at once here.
Positions count from 1; index 0 and the padding behind the last position hold a filler.
The operations that take an `Order` also work on a long list that is kept in `chunks`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

State = TypeVar("State")
Function = TypeVar("Function", bound=Callable[..., object])
Column = NDArray[Any]
Block = NDArray[Any]

LANES = 32
CACHE_LINE = 64

# The longest lists whose columns, with their fillers and padding, can be so narrow.
MOST_IN_8_BITS, MOST_IN_16_BITS = 2**8 - 1, 2**16 - LANES - 1


class Chunked(Protocol):
    """A long list that is not one flat column. `chunks.Chunks` is one."""

    def item(self, position: int, /) -> int:
        """The item at a position."""

    def find(self, item: int) -> int: ...

    def first_lighter(self, weights: Column, weight: float, first: int, last: int) -> int:
        """As the function `first_lighter`."""

    def reinsert(self, source: int, target: int, item: int) -> None: ...

    def items(self) -> NDArray[Any]: ...


Order = Column | Chunked  # a list of items


def jitable(function: Function) -> Function:
    """Mark a function that kernels may call. It stays plain Python."""
    function.jitable = True  # type: ignore[attr-defined]
    return function


def column(values: ArrayLike, filler: int = 0, dtype: type | None = None) -> Column:
    """A padded column with these values from position 1.

    It is 16 bits wide if they fit, which doubles the speed.
    """
    values = np.asarray(values)
    size = (len(values) // LANES + 1) * LANES
    narrowest = np.uint16 if len(values) <= MOST_IN_16_BITS else np.uint32
    result = _aligned(size, np.dtype(dtype or narrowest))
    result[:] = np.array(filler).astype(result.dtype)
    result[1 : len(values) + 1] = values
    return result


def item_column(n: int) -> Column:
    """The starting list, with a filler that is no item."""
    return column(np.arange(n), filler=-1)


def clone(state: State) -> State:
    """A copy of an array, or of a tuple of numbers, arrays and such tuples."""
    if isinstance(state, tuple):
        return tuple.__new__(type(state), map(clone, state))
    if not isinstance(state, np.ndarray):
        return state
    if state.size <= 4 * LANES:  # too short for alignment to pay
        return cast(State, state.copy())
    result = _aligned(state.size, state.dtype).reshape(state.shape)
    result[...] = state
    return cast(State, result)


@contextmanager
def narrowed(state: Any, n: int) -> Iterator[Any]:
    """Lend a named tuple with its columns as bytes, up to `MOST_IN_8_BITS`. Changes are kept."""
    arrays = {name: part for name, part in state._asdict().items() if isinstance(part, np.ndarray)}
    wide = {name: array for name, array in arrays.items() if array.dtype == np.uint16}
    narrow = {name: column.astype(np.uint8) for name, column in wide.items()}
    yield state._replace(**narrow)
    for name, column in wide.items():
        column[1 : n + 1] = narrow[name][1 : n + 1]


def bytes_in(state: object) -> int:
    """About the memory that a `clone` takes."""
    if isinstance(state, tuple):
        return sum(map(bytes_in, state))
    return state.nbytes + 200 if isinstance(state, np.ndarray) else 0


def _aligned(size: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """An empty array that starts on a cache line."""
    raw = np.empty(size * dtype.itemsize + CACHE_LINE, np.uint8)
    skip = -raw.ctypes.data % CACHE_LINE
    return raw[skip : skip + size * dtype.itemsize].view(dtype)


def get(array: Order, index: int) -> Any:
    """`array[index]` as a full-width number, so that arithmetic on it cannot wrap around."""
    return array.item(index)


def put(array: NDArray[Any], index: int, value: float) -> None:
    """Set `array[index]`."""
    array[index] = value


@jitable
def exchange(entries: Column, i: int, j: int) -> None:
    """Swap two entries."""
    first, second = get(entries, i), get(entries, j)
    put(entries, i, second)
    put(entries, j, first)


def find(column: Order, value: int) -> int:
    """The position of a value that the column holds."""
    if not isinstance(column, np.ndarray):
        return column.find(value)
    return int((column == value).argmax())


def expect(order: Order, item: int) -> None:
    """A hint that this item will soon be looked for. Only a compiled search in chunks takes it."""


def last_below(column: Column, value: int, stop: int) -> int:
    """The last position before `stop` that holds less than `value`; at worst the filler's, 0."""
    return stop - 1 - int((column[stop - 1 :: -1] < value).argmax())


def first_lighter(order: Order, weights: Column, weight: float, first: int, last: int) -> int:
    """The first position from `first` whose item weighs less than `weight`; at worst `last`.

    The items before `last` must be sorted, heaviest first.
    """
    if not isinstance(order, np.ndarray):
        return order.first_lighter(weights, weight, first, last)
    return bisect(order, weights, weight, first, last)


def bisect(order: Column, weights: Column, weight: float, first: int, last: int) -> int:
    """`first_lighter` on a flat column, by binary search."""
    span = last - first + 1
    while span > 1:
        half = span // 2
        first += half * (get(weights, get(order, first + half - 1)) >= weight)
        span -= half
    return first


def reinsert(column: Order, source: int, target: int, value: int) -> None:
    """Remove the entry at `source`, and insert `value` at `target`, which is not behind it."""
    if not isinstance(column, np.ndarray):
        column.reinsert(source, target, value)
    else:
        column[target + 1 : source + 1] = column[target:source]
        column[target] = value


def rotate(column: Order, source: int, target: int) -> None:
    """Take the entry at `source` forward to `target`; those in between go back by one."""
    reinsert(column, source, target, get(column, source))


def copy_entries(source: Column, start: int, target: Column, to: int, size: int) -> None:
    """Copy `size` entries from `source[start:]` to `target[to:]`.

    The two stretches may overlap. Both columns must have the same width.
    """
    target[to : to + size] = source[start : start + size]


def add(column: Column, start: int, stop: int, amount: int) -> None:
    """Add `amount` to the entries from `start` to before `stop`."""
    column[start:stop] += amount


def scatter(array: Column, indices: Column, value: int) -> None:
    """Set the entries at these indices to `value`."""
    array[indices] = value


def blocks(first: int, last: int) -> range:
    """Where the blocks that cover positions `first` to `last` start. They may cover more."""
    return range(1)


def load(column: Column, start: int) -> Block:
    """The block of entries from `start`."""
    return column[start:]


def store(column: Column, start: int, block: Block) -> None:
    """Write a block of entries from `start`."""
    column[start:] = block


def positions(column: Column, start: int) -> Block:
    """The positions of the block from `start`."""
    return np.arange(start, len(column))


def within(block: Block, first: int, stop: int) -> Block:
    """Which entries are from `first` to before `stop`, which is not less than `first`."""
    return (block >= first) & (block < stop)


def where(mask: Block, yes: Block | int, no: Block) -> Block:
    """A block with `yes` where the mask is set, and `no` elsewhere."""
    return np.where(mask, yes, no)


def count(mask: Block) -> int:
    """How many entries of the mask are set."""
    return int(np.count_nonzero(mask))
