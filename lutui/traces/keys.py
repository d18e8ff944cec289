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
from lutui.traces.predictions import PredictionColumn
from lutui.traces.report import ReadReport, ignored_as

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")
R = TypeVar("R")
Cells: TypeAlias = "list[str] | pl.Series"

# Past these, input is refused rather than left to exhaust memory.
MAX_REQUESTS = 100_000_000
MAX_ITEMS = 10_000_000

STEP = 1 << 16  # requests that are worked on at a time, so that temporaries stay in the cache

_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # what str.strip removes

# Among many keys a look-up is slow, so whole numbers, as block traces have, try a cache first.
MANY_KEYS = 50_000
CACHE_SLOTS = 2**20 - 3  # a prime
_MAX_DIGITS = 17  # so that the number, with a 1 put in front, fits in 64 bits


class Skip(StrEnum):
    """Why a line is no request. It stands in place of the key, for no key starts with a NUL."""

    BLANK = ""
    NO_KEY = "\0without a key"
    DECORATION = "\0of border or footer"
    HEADER = "\0repeating the header"
    CONTINUED = "\0continuing a quoted cell"
    NOT_LOGGED = "\0with no request logged"
    NO_MATCH = "\0not matching --pattern"

    @property
    def reason(self) -> str:
        """The words under which a report counts such lines."""
        return self.removeprefix("\0") or "blank"


class KeyBatch(NamedTuple):
    """The cells that a reader takes from a run of consecutive rows."""

    columns: Sequence[Cells]  # the key's, then the prediction's; a `Skip` goes in the first
    line: int | None = None  # if given, there is one key a line, starting at this line


class Numbering:
    """Gives each distinct key a number, the `reserved` ones first. It suits small files."""

    def __init__(self, reserved: Sequence[str]) -> None:
        self._numbers = defaultdict(count(len(reserved)).__next__, zip(reserved, count()))

    def number(self, keys: Cells) -> NDArray[np.int32]:
        """Each key's number, ignoring spaces around it. A new key gets the next one."""
        numbers = map(self._numbers.__getitem__, map(str.strip, keys))
        return np.fromiter(numbers, np.int32, len(keys))

    def names(self, numbers: NDArray[np.intp]) -> list[str]:
        """The keys that have these numbers."""
        names = list(self._numbers)
        return [names[number] for number in numbers.tolist()]


class BulkNumbering(Numbering):
    """A `Numbering` through polars, which is slow to import but quick on large files."""

    def __init__(self, reserved: Sequence[str]) -> None:
        import polars as pl

        self._categories = pl.Categories.random()
        self._type = pl.Categorical(self._categories)
        # Numbers last only while some series uses them.
        self._held = [pl.Series([str(key)], dtype=self._type) for key in reserved]
        self._checked = 0  # the keys with lower numbers have no spaces around them
        self._padded = False  # whether any key has had spaces around it
        self._cache = np.zeros((CACHE_SLOTS, 2), np.int64)  # (whole number, its key's number)

    def number(self, keys: Cells) -> NDArray[np.int32]:
        import polars as pl

        column = keys if isinstance(keys, pl.Series) else pl.Series(keys, dtype=pl.String)
        if not self._padded:  # stripping costs as much as numbering, so try without
            numbers = self._number_as_is(column)
            fresh = column.filter(numbers >= self._checked)
            self._checked = max(self._checked, int(numbers.max(initial=-1)) + 1)
            self._padded = not fresh.equals(fresh.str.strip_chars(_SPACES))
        return self._number_as_is(column.str.strip_chars(_SPACES)) if self._padded else numbers

    def _number_as_is(self, column: "pl.Series") -> NDArray[np.int32]:
        """Number the keys without stripping them, through the cache if they are whole numbers."""
        wholes = _whole_numbers(column) if self._checked > MANY_KEYS else None
        if wholes is None:
            return self._look_up(column)
        cached = self._cache.take(wholes % CACHE_SLOTS, axis=0)
        missed = np.flatnonzero(cached[:, 0] != wholes)
        cached[missed, 0] = wholes[missed]
        cached[missed, 1] = self._look_up(column.gather(missed))
        self._cache[wholes[missed] % CACHE_SLOTS] = cached[missed]
        return cached[:, 1].astype(np.int32)

    def _look_up(self, column: "pl.Series") -> NDArray[np.int32]:
        """Each key's number, from polars' table of categories."""
        return column.cast(self._type).to_physical().to_numpy().view(np.int32)

    def names(self, numbers: NDArray[np.intp]) -> list[str]:
        import polars as pl

        return pl.Series(numbers, dtype=pl.UInt32).cat.to(self._type).cast(pl.String).to_list()


def _whole_numbers(column: "pl.Series") -> NDArray[np.int64] | None:
    """A distinct integer for each key, or None unless all the keys are digits alone.

    It is the key with a 1 put in front, which tells 7 from 007.
    """
    import polars as pl

    if column.is_empty() or not column[0].isdigit():
        return None
    wholes = column.cast(pl.UInt64, strict=False)
    digits = column.str.len_bytes().to_numpy()
    signed = str(column.min()) < "0"  # + and - sort before the digits
    if wholes.has_nulls() or digits.max() > _MAX_DIGITS or signed:
        return None
    return wholes.to_numpy().view(np.int64) + (10 ** np.arange(_MAX_DIGITS + 1)).take(digits)


def collect(
    batches: Iterable[KeyBatch], use_polars: bool, options: ReadOptions, report: ReadReport
) -> Trace:
    """Make a trace of a reader's batches, with its items in order of first appearance.

    This applies `--pattern`, `--ignore` and `--limit`, and counts skipped lines in the report.
    """
    reasons = {key.strip(): ignored_as(key) for key in options.ignore}
    reasons |= {skip.value: skip.reason for skip in Skip}
    # The keys to skip get the lowest numbers.
    numbering = BulkNumbering(list(reasons)) if use_polars else Numbering(list(reasons))
    predictions = PredictionColumn(options.prediction[0], report) if options.prediction else None
    requests = np.empty(0, np.int32)
    numbers_used = 0
    # Ctrl-C can stop a slow search only in the main thread.
    ahead = use_polars and options.limit is None and not options.pattern

    def number(batch: KeyBatch) -> NDArray[np.int32]:
        """The numbers of a batch's keys, once columns are joined and the pattern is applied."""
        keys = _joined(batch.columns[: options.key_width])
        if options.pattern:
            keys = _matched(keys, options.pattern, padded=report.format != "lines")
        return numbering.number(keys)

    for batch, numbers in overlapped(batches, number, ahead):
        size = len(requests)
        kept = numbers >= len(reasons)
        if options.limit is not None and size + np.count_nonzero(kept) >= options.limit:
            end = np.flatnonzero(kept)[options.limit - size - 1] + 1
            numbers, kept = numbers[:end], kept[:end]
            report.limited = True
        if not kept.all():
            for skip in np.flatnonzero(np.bincount(numbers[~kept])):
                report.skip_where(list(reasons.values())[skip], numbers == skip, batch.line)
            numbers = numbers[kept]
        if predictions:
            predictions.add(batch.columns[-1], kept, batch.line)
        numbers_used = max(numbers_used, int(numbers.max(initial=0)) + 1)
        check_size(size + len(numbers), numbers_used - len(reasons), report.source)
        requests.resize(size + len(numbers), refcheck=False)  # grows in place, with no copy
        requests[size:] = numbers
        if report.limited:
            break
    trace = Trace(numbering.names(renumber_by_first_appearance(requests, numbers_used)), requests)
    return predictions.attach(trace) if predictions and len(trace) else trace


def _joined(columns: Sequence[Cells]) -> Cells:
    """Join several columns into one key a row, as `a,b`. Commas within a cell are escaped."""
    if len(columns) == 1:
        return columns[0]
    import polars as pl

    frame = pl.DataFrame([pl.Series(str(i), cells, pl.String) for i, cells in enumerate(columns)])
    frame = frame.select(pl.all().fill_null("").str.strip_chars(_SPACES))
    joined = pl.concat_str(pl.all().str.replace_many(["\\", ","], ["\\\\", "\\,"]), separator=",")
    skipped = pl.first().str.starts_with("\0") | pl.all_horizontal(pl.all() == "")
    return frame.select(pl.when(skipped).then(pl.first()).otherwise(joined)).to_series()


def _matched(cells: Cells, pattern: str, padded: bool) -> list[str]:
    """The key that `--pattern` finds in each cell: its groups joined by commas, or the match.

    With `padded`, the spaces around a cell are dropped first.
    """
    search = re.compile(pattern).search

    def key_in(cell: str) -> str:
        if not cell.strip() or cell[0] == "\0":
            return cell
        found = search(cell.strip() if padded else cell)
        if not found:
            return Skip.NO_MATCH
        parts = found.groups("") or [found[0]]
        if not "".join(parts).strip():
            return Skip.NO_MATCH
        if len(parts) == 1:
            return parts[0]
        return ",".join([part.replace("\\", "\\\\").replace(",", "\\,") for part in parts])

    return list(map(key_in, cells))


def overlapped(items: Iterable[T], work: Callable[[T], R], ahead: bool) -> Iterator[tuple[T, R]]:
    """Yield each item with `work(item)`, in order.

    With `ahead`, a second thread works on each item while this one makes the next.
    """
    if not ahead:
        yield from ((item, work(item)) for item in items)
        return
    with ThreadPoolExecutor(1) as thread:
        jobs = ((item, thread.submit(work, item)) for item in items)
        for previous, _ in pairwise(chain(jobs, [None])):
            assert previous is not None
            yield previous[0], previous[1].result()


def check_size(requests: int, items: int, name: str) -> None:
    """Refuse the file `name` if it has more requests or distinct items than a trace may hold."""
    too_many = f"{name} has more than the limit of"
    require(requests <= MAX_REQUESTS, f"{too_many} {MAX_REQUESTS:,} requests; use --limit")
    require(items <= MAX_ITEMS, f"{too_many} {MAX_ITEMS:,} distinct items; use --limit")


def renumber_by_first_appearance(requests: NDArray[np.int32], bound: int) -> NDArray[np.intp]:
    """Renumber items in place as 0, 1, … by first appearance; return each one's old number.

    The old numbers are below `bound`.
    """
    new = np.full(bound, -1, np.int32)
    seen = 0
    for start in range(0, len(requests), STEP):
        part = requests[start : start + STEP]
        renumbered = new.take(part)
        unseen = np.flatnonzero(renumbered < 0)
        fresh, first = np.unique(part[unseen], return_index=True)
        new[fresh[first.argsort()]] = np.arange(seen, seen + len(fresh))
        seen += len(fresh)
        renumbered[unseen] = new[part[unseen]]
        part[:] = renumbered
    used = np.flatnonzero(new >= 0)
    return used[new[used].argsort()]
