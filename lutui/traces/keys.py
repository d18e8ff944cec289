"""From batches of keys to a trace: what every format but the native one has in common."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from itertools import chain, count, pairwise
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from lutui.engine.trace import Trace
from lutui.support.read_options import ReadOptions
from lutui.support.spec import require
from lutui.traces import limits
from lutui.traces.predictions import PredictionColumn
from lutui.traces.report import ReadReport, ignored_as

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")
R = TypeVar("R")
Cells: TypeAlias = "list[str] | pl.Series"

_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # what str.strip removes

# Among many keys a look-up is slow, so whole numbers, as block traces have, try a table first.
MANY_KEYS = 50_000
RECENT = 2**20 - 3  # a prime


class Skip(StrEnum):
    """Stands in for the key of a line that is no request. No key starts with a NUL."""

    BLANK = ""
    NO_KEY = "\0without a key"
    FRAME = "\0of border or footer"
    HEADER = "\0repeating the header"
    CONTINUED = "\0continuing a quoted cell"
    NOT_LOGGED = "\0with no request logged"
    NO_MATCH = "\0not matching --pattern"


class KeyBatch(NamedTuple):
    columns: Sequence[Cells]  # the key's, then the prediction's; a `Skip` goes in the first
    line: int | None = None  # if given, there is one key a line, starting at this line


class Numbering:
    """Gives each distinct key a number, the `reserved` ones first. Quick to start."""

    def __init__(self, reserved: Sequence[str]) -> None:
        self._numbers = defaultdict(count(len(reserved)).__next__, zip(reserved, count()))

    def number(self, keys: Cells) -> NDArray[np.int32]:
        numbers = map(self._numbers.__getitem__, map(str.strip, keys))
        return np.fromiter(numbers, np.int32, len(keys))

    def names(self, numbers: NDArray[np.intp]) -> list[str]:
        names = list(self._numbers)
        return [names[number] for number in numbers.tolist()]


class BulkNumbering(Numbering):
    """The same through polars, which is quick once started."""

    def __init__(self, reserved: Sequence[str]) -> None:
        import polars as pl

        self._categories = pl.Categories.random()
        self._type = pl.Categorical(self._categories)
        # Numbers last only while some series uses them.
        self._held = [pl.Series([str(key)], dtype=self._type) for key in reserved]
        self._checked = 0  # the keys with lower numbers have no spaces around them
        self._padded = False
        self._recent = np.zeros((RECENT, 2), np.int64)  # (whole number, its key's number)

    def number(self, keys: Cells) -> NDArray[np.int32]:
        import polars as pl

        column = keys if isinstance(keys, pl.Series) else pl.Series(keys, dtype=pl.String)
        if not self._padded:  # stripping costs as much as numbering, so try without
            numbers = self._cast(column)
            fresh = column.filter(numbers >= self._checked)
            self._checked = max(self._checked, int(numbers.max(initial=-1)) + 1)
            self._padded = not fresh.equals(fresh.str.strip_chars(_SPACES))
        return self._cast(column.str.strip_chars(_SPACES)) if self._padded else numbers

    def _cast(self, column: "pl.Series") -> NDArray[np.int32]:
        wholes = _whole_numbers(column) if self._checked > MANY_KEYS else None
        if wholes is None:
            return self._look_up(column)
        recent = self._recent.take(wholes % RECENT, axis=0)
        missed = np.flatnonzero(recent[:, 0] != wholes)
        recent[missed, 0], recent[missed, 1] = wholes[missed], self._look_up(column.gather(missed))
        self._recent[wholes[missed] % RECENT] = recent[missed]
        return recent[:, 1].astype(np.int32)

    def _look_up(self, column: "pl.Series") -> NDArray[np.int32]:
        return column.cast(self._type).to_physical().to_numpy().view(np.int32)

    def names(self, numbers: NDArray[np.intp]) -> list[str]:
        import polars as pl

        return pl.Series(numbers, dtype=pl.UInt32).cat.to(self._type).cast(pl.String).to_list()


def _whole_numbers(column: "pl.Series") -> NDArray[np.int64] | None:
    """A number for each key, if all are digits alone. It tells 7 from 007."""
    import polars as pl

    if column.is_empty() or not column[0].isdigit():
        return None
    wholes, digits = column.cast(pl.UInt64, strict=False), column.str.len_bytes().to_numpy()
    if wholes.has_nulls() or digits.max() > 17 or str(column.min()) < "0":  # a sign comes before 0
        return None
    return wholes.to_numpy().view(np.int64) + (10 ** np.arange(18)).take(digits)


def collect(
    batches: Iterable[KeyBatch], large: bool, options: ReadOptions, report: ReadReport
) -> Trace:
    """Number the keys in order of first appearance, leaving out the lines that are skipped."""
    reasons = {key.strip(): ignored_as(key) for key in options.ignore}
    reasons |= {skip.value: skip[1:] or "blank" for skip in Skip}
    numbering = (BulkNumbering if large else Numbering)(list(reasons))
    predictions = options.prediction and PredictionColumn(options.prediction[0], report)
    requests, size, top = np.empty(0, np.int32), 0, 0
    # Ctrl-C can stop a slow search only in the main thread.
    ahead = large and options.limit is None and not options.pattern

    def number(batch: KeyBatch) -> NDArray[np.int32]:
        keys = _joined(batch.columns[: len(options.column) or 1])
        if options.pattern:
            keys = _matched(keys, options.pattern, padded=report.format != "lines")
        return numbering.number(keys)

    for batch, numbers in overlapped(batches, number, ahead):
        kept = numbers >= len(reasons)
        if options.limit is not None and size + np.count_nonzero(kept) >= options.limit:
            end = np.flatnonzero(kept)[options.limit - size - 1] + 1
            numbers, kept, report.limited = numbers[:end], kept[:end], True
        if not kept.all():
            _count_skips(numbers, list(reasons.values()), batch.line, report)
            numbers = numbers[kept]
        if predictions:
            predictions.add(batch.columns[-1], kept, batch.line)
        top = max(top, int(numbers.max(initial=0)) + 1)
        check_size(size + len(numbers), top - len(reasons), report.source)
        requests.resize(size + len(numbers), refcheck=False)  # grows in place, with no copy
        requests[size:], size = numbers, len(requests)
        if report.limited:
            break
    names = numbering.names(renumber_by_first_appearance(requests, top))
    trace = Trace(names, requests)
    return predictions.attach(trace) if predictions and size else trace


def _joined(columns: Sequence[Cells]) -> Cells:
    """Cells side by side, as `a,b`. A comma within one is escaped, so that keys stay apart."""
    if len(columns) == 1:
        return columns[0]
    import polars as pl

    frame = pl.DataFrame([pl.Series(str(i), cells, pl.String) for i, cells in enumerate(columns)])
    frame = frame.select(pl.all().fill_null("").str.strip_chars(_SPACES))
    joined = pl.concat_str(pl.all().str.replace_many(["\\", ","], ["\\\\", "\\,"]), separator=",")
    skipped = pl.first().str.starts_with("\0") | pl.all_horizontal(pl.all() == "")
    return frame.select(pl.when(skipped).then(pl.first()).otherwise(joined)).to_series()


def _matched(cells: Cells, pattern: str, padded: bool) -> list[str]:
    """What the pattern's groups match in each cell, joined as columns are, or else all of it."""
    search = re.compile(pattern).search

    def key(cell: str) -> str:
        if not cell.strip() or cell[0] == "\0":
            return cell
        found = search(cell.strip() if padded else cell)
        parts = (found.groups("") or [found[0]]) if found else []
        if not "".join(parts).strip():
            return Skip.NO_MATCH
        if len(parts) == 1:
            return parts[0]
        return ",".join([part.replace("\\", "\\\\").replace(",", "\\,") for part in parts])

    return list(map(key, cells))


def overlapped(items: Iterable[T], work: Callable[[T], R], ahead: bool) -> Iterator[tuple[T, R]]:
    """With `ahead`, a second thread works on each item while this one makes the next."""
    if not ahead:
        yield from ((item, work(item)) for item in items)
        return
    with ThreadPoolExecutor(1) as thread:
        jobs = ((item, thread.submit(work, item)) for item in items)
        for previous, _ in pairwise(chain(jobs, [None])):
            assert previous is not None
            yield previous[0], previous[1].result()


def check_size(requests: int, items: int, name: str) -> None:
    for size, most, what in (
        (requests, limits.MAX_REQUESTS, "requests"),
        (items, limits.MAX_ITEMS, "distinct items"),
    ):
        require(size <= most, f"{name} has more than the limit of {most:,} {what}; use --limit")


def _count_skips(
    numbers: NDArray[np.int32], reasons: list[str], line: int | None, report: ReadReport
) -> None:
    for number in np.flatnonzero(np.bincount(numbers[numbers < len(reasons)])):
        found = numbers == number
        report.skip(reasons[number], int(found.sum()), line and line + int(found.argmax()))


def renumber_by_first_appearance(requests: NDArray[np.int32], top: int) -> NDArray[np.intp]:
    """Renumber in place, and return each new number's old one."""
    new = np.full(top, -1, np.int32)
    seen = 0
    for start in range(0, len(requests), 1 << 16):
        part = requests[start : start + (1 << 16)]
        renumbered = new.take(part)
        unseen = np.flatnonzero(renumbered < 0)
        fresh, first = np.unique(part[unseen], return_index=True)
        new[fresh[first.argsort()]] = np.arange(seen, seen + len(fresh))
        seen += len(fresh)
        renumbered[unseen] = new[part[unseen]]
        part[:] = renumbered
    used = np.flatnonzero(new >= 0)
    return used[new[used].argsort()]
