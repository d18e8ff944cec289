"""A list of items in the form that suits its length: a flat column, or chunks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutui.engine.machine.chunks import Chunks
from lutui.engine.machine.columns import Column, column

Order = Column | Chunks

LONG = 10_000  # items. Up to here a scan is as quick as the chunks' bookkeeping.


def order_of(items: NDArray[Any]) -> Order:
    """A list with the items 0 … n − 1, given front to back."""
    return Chunks.of(items) if len(items) > LONG else column(items, filler=-1)


def starting_order(n: int) -> Order:
    return order_of(np.arange(n))


def items_of(order: Order, n: int) -> NDArray[Any]:
    """Front to back."""
    return order.items() if isinstance(order, Chunks) else order[1 : n + 1]
