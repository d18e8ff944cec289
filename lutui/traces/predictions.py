"""A model's output beside the requests: scores, gaps or positions."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lutui.engine.compiled.columns import Column
from lutui.engine.trace import Trace
from lutui.support.errors import InputError
from lutui.support.spec import require
from lutui.support.text import counted, visible
from lutui.traces.report import ReadReport

if TYPE_CHECKING:
    import polars as pl

Floats = NDArray[np.float64]

_EXPECTED = {
    "score": "a number such as 0.25, written the same way as the others, or blank for no change",
    "gap": "a number of requests from 0, written the same way as the others, inf for never, "
    "or blank for no move",
    "position": "a whole number from 1 (the front), or blank for no move",
}
_REVERSED = {
    "gaps": "items with larger ones come back sooner; if larger is better, use --score-column",
    "scores": "items with higher ones come back later; negate them, "
    "or if they count the requests until the item's next, use --gap-column",
}
# 1,234 may be a thousand, or a little over one.
_DECIMAL_COMMA = re.compile(r"^[+-]?(?![1-9]\d{0,2},\d{3}$)\d*,\d+([eE][+-]?\d+)?$", re.MULTILINE)
_JUDGED_BY = 50_000  # requests


def has_decimal_commas(cells: str) -> bool | None:
    """Whether a column of numbers, a cell a line, has them. None if no cell shows it either way."""
    if "." in cells:
        return False
    return True if "," in cells and _DECIMAL_COMMA.search(cells) else None


def _valid(kind: str, values: Floats) -> NDArray[np.bool_]:
    """Which of the values are allowed as a score, a gap or a position. NaN never is."""
    if kind == "position":
        return (values >= 1) & np.equal(values, np.floor(values))
    return values >= (0 if kind == "gap" else -np.inf)


class PredictionColumn:
    """Gathers a file's scores, gaps or positions as numbers, a batch at a time."""

    def __init__(self, kind: str, report: ReadReport) -> None:
        self._kind, self._report = kind, report
        self._parts: list[Floats] = []
        self._rows = 0
        self._commas: bool | None = None

    def add(
        self, cells: "list[str] | pl.Series", kept: NDArray[np.bool_], line: int | None
    ) -> None:
        """Parse and keep the cells of the rows that are `kept`. The first is at line `line`."""
        import polars as pl

        text = pl.Series(cells, dtype=pl.String)[: len(kept)].fill_null("").str.strip_chars()
        if self._commas is None:
            self._commas = has_decimal_commas(text.filter(kept).str.join("\n").item())
        numbers = text.str.replace_many([",", "."], [".", ","]) if self._commas else text
        values = numbers.cast(float, strict=False).to_numpy()
        wrong = kept & ~_valid(self._kind, values) & (text != "").to_numpy()
        if wrong.any():
            at = int(wrong.argmax())
            where = f"line {line + at}" if line else f"row {self._rows + at + 1}"
            raise InputError(
                f"{self._report.source}, {where}: the {self._kind} must be "
                f"{_EXPECTED[self._kind]}, not {visible(text[at], 40)!r}"
            )
        self._parts.append(values[kept])
        self._rows += len(kept)

    def attach(self, trace: Trace) -> Trace:
        """The trace with the gathered values as its prediction. Blanks get a warning."""
        kind = self._kind
        values = np.concatenate(self._parts)
        if kind != "position" and (blank := int(np.isnan(values).sum())):
            require(blank < len(values), f"{self._report.source}: every {kind} is blank")
            kept = "score" if kind == "score" else "place"
            self._report.warn(
                f"{counted(blank, 'request')} with no {kind} left the item's {kept} as it was"
            )
        return with_column(trace, kind, values)


def as_column(values: object, what: str) -> Column:
    """The values as a flat array. A table of one column will do, as many models give."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"the {what} must be one column, not rows of several lengths") from None
    if array.ndim == 0 or array.size != len(array):
        raise InputError(f"the {what} must be one column, not a table of shape {array.shape}")
    return array.ravel()


def with_column(trace: Trace, kind: str, column: ArrayLike) -> Trace:
    """The trace with a column of scores, gaps or positions as its prediction.

    NaN is a blank. Infinities become the largest numbers, which JSON can hold.
    """
    sized = column if hasattr(column, "__len__") else list(column)  # type: ignore[arg-type]
    given = as_column(sized, f"{kind}s")
    require(given.dtype.kind not in "mM", f"the {kind}s must be numbers, not times")
    try:
        values = given.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the {kind}s must be numbers ({error})") from None
    require(
        len(values) == len(trace),
        f"give one {kind} for each of the {len(trace):,} requests, not {len(values):,}",
    )
    blank = np.isnan(values)
    if (wrong := ~(blank | _valid(kind, values))).any():
        at = int(wrong.argmax())
        raise InputError(f"row {at + 1}: the {kind} must be {_EXPECTED[kind]}, not {values[at]}")
    if kind == "position":
        return replace(trace, to=np.nan_to_num(values).clip(max=trace.n).astype(np.int32))
    require(not blank.all(), f"every {kind} is blank")
    if kind == "gap":
        return replace(trace, gaps=np.nan_to_num(values, copy=False, nan=np.nan))
    if blank.any():  # repeat the item's last score, or else take the lowest
        import polars as pl

        frame = pl.DataFrame({"item": trace.requests, "score": values}, nan_to_null=True)
        values = frame.select(pl.col("score").forward_fill().over("item")).to_series().to_numpy()
    return replace(trace, scores=np.nan_to_num(values, nan=np.finfo(float).min))


def prediction_warnings(trace: Trace) -> Iterator[str]:
    """Warnings if the scores or gaps seem reversed, or seem to be times of arrival."""
    values = trace.gaps if trace.scores is None else trace.scores
    if values is None:
        return
    requests, values = trace.requests[:_JUDGED_BY], values[:_JUDGED_BY]
    times = np.arange(len(requests))
    by_item = requests.argsort(kind="stable")
    again = requests[by_item[1:]] == requests[by_item[:-1]]
    waits = np.full(len(requests), np.inf)  # the true gaps
    waits[by_item[:-1][again]] = np.diff(by_item)[again]
    # Late in the trace, an item that does not come back may just not have had the time.
    known = ~np.isnan(values) & (np.isfinite(waits) | (times < len(times) / 2))
    lateness = values[known] if trace.scores is None else -values[known]
    chance = 2.5 / max(len(lateness), 1) ** 0.5  # beyond this, a correlation is hardly luck
    returns = np.isfinite(waits[known])
    if _rank_correlation(lateness[returns], times[known][returns]) > max(0.9, chance):
        what = "gaps grow" if trace.scores is None else "scores fall"
        yield (
            f"the {what} steadily, as if made from times of arrival; for --gap-column, "
            "give the number of requests from each row to the item's next"
        )
    elif _rank_correlation(lateness, waits[known]) < -max(0.2, chance):
        what = "gaps" if trace.scores is None else "scores"
        yield f"the {what} look reversed: {_REVERSED[what]}"


def _rank_correlation(first: Column, second: Column) -> float:
    """Spearman's correlation of two columns, or 0 if either is constant."""

    def ranks(values: Column) -> Floats:
        """Each value's rank less the mean rank. Equal values share one."""
        _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
        centred: Floats = (counts.cumsum() - counts / 2 - len(values) / 2)[which]
        return centred

    a, b = ranks(first), ranks(second)
    return float((a * b).sum() / (((a * a).sum() * (b * b).sum()) ** 0.5 or 1))
