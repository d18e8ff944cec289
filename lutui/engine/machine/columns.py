"""Columns of numbers indexed by list position, and the few operations that kernels do on them.

These are the plain forms. `simd` gives each one a machine-vector form, so that a pass written as
`for start in blocks(…)` takes 32 positions a step when compiled, and the whole column at once here.
Positions count from 1; index 0 and the padding behind the last position hold a filler.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lutui.engine.machine.kernels import jitable

Column = NDArray[Any]
Block = NDArray[Any]

LANES = 32
CACHE_LINE = 64


def column(values: ArrayLike, filler: int = 0, dtype: type | None = None) -> Column:
    """A column of positions or items: 16 bits wide if they fit, which doubles the speed."""
    values = np.asarray(values)
    size = (len(values) // LANES + 1) * LANES
    result = _aligned(size, np.dtype(dtype or (np.uint16 if size < 2**16 else np.uint32)))
    result[:] = np.array(filler).astype(result.dtype)
    result[1 : len(values) + 1] = values
    return result


def item_column(n: int) -> Column:
    """The starting list, with a filler that is no item."""
    return column(np.arange(n), filler=-1)


def clone(array: NDArray[Any]) -> NDArray[Any]:
    if array.size <= 4 * LANES:  # too short for alignment to pay
        return array.copy()
    result = _aligned(array.size, array.dtype).reshape(array.shape)
    result[...] = array
    return result


def _aligned(size: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    raw = np.empty(size * dtype.itemsize + CACHE_LINE, np.uint8)
    skip = -raw.ctypes.data % CACHE_LINE
    return raw[skip : skip + size * dtype.itemsize].view(dtype)


def get(array: NDArray[Any], index: int) -> Any:
    """`array[index]` as a full-width number, so that arithmetic on it cannot wrap around."""
    return array.item(index)


def put(array: NDArray[Any], index: int, value: float) -> None:
    array[index] = value


@jitable
def exchange(entries: Column, i: int, j: int) -> None:
    first, second = get(entries, i), get(entries, j)
    put(entries, i, second)
    put(entries, j, first)


def find(column: Column, value: int) -> int:
    """The position of a value that the column holds."""
    return int((column == value).argmax())


def last_below(column: Column, value: int, stop: int) -> int:
    """The last position before `stop` that holds less than `value`; at worst the filler's, 0."""
    return stop - 1 - int((column[stop - 1 :: -1] < value).argmax())


def reinsert(column: Column, source: int, target: int, value: int) -> None:
    """Remove the entry at `source`, and insert `value` at `target`, which is not behind it."""
    column[target + 1 : source + 1] = column[target:source]
    column[target] = value


def rotate(column: Column, source: int, target: int) -> None:
    """Take the entry at `source` forward to `target`; those in between go back by one."""
    reinsert(column, source, target, get(column, source))


def blocks(first: int, last: int) -> range:
    """Where the blocks that cover positions `first` to `last` start. They may cover more."""
    return range(1)


def load(column: Column, start: int) -> Block:
    return column[start:]


def store(column: Column, start: int, block: Block) -> None:
    column[start:] = block


def positions(column: Column, start: int) -> Block:
    return np.arange(start, len(column))


def where(mask: Block, yes: Block | int, no: Block) -> Block:
    return np.where(mask, yes, no)


def count(mask: Block) -> int:
    return int(np.count_nonzero(mask))
