"""A column of scores or target positions beside the requests."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lutui.engine.trace import Trace
from lutui.errors import InputError
from lutui.spec import require
from lutui.text import counted, visible
from lutui.traces.reading import Options, Reading

if TYPE_CHECKING:
    import polars as pl

_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"  # 1,234 may be a thousand, or a little over one
_PROBLEMS = {
    "score": "a number such as 0.25, written the same way as the others, or blank for no change",
    "position": "a whole number from 1 (the front), or blank for no move",
}


class Predictions:
    def __init__(self, options: Options, reading: Reading) -> None:
        self._kind = "position" if options.score_column is None else "score"
        self._source, self._warnings = reading.source, reading.warnings
        self._parts: list[NDArray[np.float64]] = []
        self._rows = 0
        self._decimal_comma: bool | None = None  # until a value shows which

    def add(
        self, cells: "list[str] | pl.Series", kept: NDArray[np.bool_], line: int | None
    ) -> None:
        """Take the cells of the rows that are `kept`."""
        import polars as pl

        text = pl.Series(cells, dtype=pl.String)[: len(kept)].fill_null("").str.strip_chars()
        values = self._numbers(text)
        valid = ~np.isnan(values)
        if self._kind == "position":
            valid = (values >= 1) & (values == np.floor(values))
        valid |= (text == "").to_numpy()
        if (wrong := kept & ~valid).any():
            at = int(wrong.argmax())
            where = f"line {line + at}" if line else f"row {self._rows + at + 1}"
            raise InputError(
                f"{self._source}, {where}: the {self._kind} must be {_PROBLEMS[self._kind]}, "
                f"not {visible(text[at], 40)!r}"
            )
        self._parts.append(values[kept])
        self._rows += len(kept)

    def attach(self, trace: Trace) -> Trace:
        if not self._parts:
            return trace
        values = np.concatenate(self._parts)
        if self._kind == "score":
            blank = int(np.isnan(values).sum())
            require(blank < len(values), f"{self._source}: every score is blank")
            if blank:
                told = f"{counted(blank, 'request')} with no score left the item's score as it was"
                self._warnings.append(f"{self._source}: {told}")
            return replace(trace, scores=_with_no_gaps(values, trace.requests))
        return replace(trace, to=np.nan_to_num(values).clip(max=trace.n).astype(np.int32))

    def _numbers(self, text: "pl.Series") -> NDArray[np.float64]:
        """NaN where a cell is not a number. A column keeps to one decimal mark."""
        if self._decimal_comma is None:
            if text.str.contains(".", literal=True).any():
                self._decimal_comma = False
            elif (text.str.contains(r"^[+-]?\d*,\d+$") & ~text.str.contains(_THOUSANDS)).any():
                self._decimal_comma = True
        if self._decimal_comma:
            text = text.str.replace_many([",", "."], [".", ","])
        return text.cast(float, strict=False).to_numpy()


def _with_no_gaps(scores: NDArray[np.float64], requests: NDArray[np.int32]) -> NDArray[np.float64]:
    """A blank repeats the item's last score, or is the lowest. Finite, so that JSON can hold it."""
    if np.isnan(scores).any():
        import polars as pl

        frame = pl.DataFrame({"item": requests, "score": scores}, nan_to_null=True)
        scores = frame.select(pl.col("score").forward_fill().over("item")).to_series().to_numpy()
    return np.nan_to_num(scores, nan=np.finfo(float).min)
