"""A shortcut through polars, for native rows with just a move and a coin, as lutui writes them."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from lutui.engine.trace import UNSET
from lutui.traces.text import Block

_ROW = (
    r'^\{"item": "([^"\\\x00-\x1f]*)"(?:, "to": ([1-9][0-9]{0,6}))?(?:, "coin": (true|false))?\}$'
)


class PlainRows:
    def __init__(self, items: Iterable[str]) -> None:
        import polars as pl

        self._items = pl.Enum(list(items))

    def columns(self, block: Block) -> dict[str, NDArray[Any]] | None:
        """None if it would not pay, or any line is something else or names an unknown item."""
        import polars as pl

        lines = pl.read_lines(block.data).to_series()
        # Few distinct lines are quicker still to parse once each.
        if lines.n_unique() * 10 < len(lines) or not lines.str.contains(_ROW).all():
            return None
        item, to, coin = lines.str.extract_groups(_ROW).struct.unnest().get_columns()
        item = item.cast(self._items, strict=False)
        if item.has_nulls():
            return None
        return {
            "item": item.to_physical().cast(pl.Int32).to_numpy(),
            "to": to.cast(pl.Int32).fill_null(0).to_numpy(),
            "coin": (coin == "true").cast(pl.Int8).fill_null(UNSET).to_numpy(),
        }
