"""Reading ten million requests, beside polars reading the same column and checking nothing."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

import lutui
from benchmarks import timing

REQUESTS = 10_000_000
COLUMNS = "File", "`lutui.read`", "Polars alone", "Ratio", "Peak memory"

PolarsReader = Callable[[Path], pl.DataFrame]


def measure() -> list[tuple[str, ...]]:
    """The table's rows. Times are the best of three; memory is that of all of `lutui inspect`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace")
        return [_row(name, path, polars_read) for name, polars_read in _files(path)]


def _files(path: Path) -> Iterator[tuple[str, PolarsReader]]:
    """Write each file in turn to `path`, and yield its name and polars' way to read it."""
    few, many = _table(1000), _table(1_000_000)
    few.select("key").write_csv(path, include_header=False)
    yield "One key a line, 1,000 items", pl.read_lines
    few.write_csv(path)
    yield "CSV, 1,000 items", _csv
    few.write_csv(path, quote_style="always", line_terminator="\r\n")
    yield "CSV, every cell quoted, CRLF, 1,000 items", _csv
    few.write_ndjson(path)
    yield "JSON Lines, 1,000 items", lambda path: pl.read_ndjson(path, schema={"key": pl.String})
    many.write_csv(path)
    yield "CSV, a million items", _csv
    many.write_parquet(path)
    yield "Parquet, a million items", lambda path: pl.read_parquet(path, columns=["key"])


def _table(items: int) -> pl.DataFrame:
    """A table of times, sizes and uniform keys, for this many items."""
    keys, sizes = np.random.default_rng(0).integers(0, [[items], [10_000]], (2, REQUESTS))
    return pl.DataFrame({"time": np.arange(REQUESTS), "key": keys, "size": sizes})


def _csv(path: Path) -> pl.DataFrame:
    """A CSV's key column, as text."""
    return pl.read_csv(path, columns=["key"], infer_schema=False)


def _row(name: str, path: Path, polars_read: PolarsReader) -> tuple[str, ...]:
    """Time lutui and polars on a file, check that they agree, and return the cells of its row."""

    def encoded() -> pl.Series:
        keys = polars_read(path).to_series().cast(pl.String)
        return keys.cast(pl.Categorical(pl.Categories.random()))

    ours = timing.call(lambda: lutui.read(path), repeats=3)
    theirs = timing.call(encoded, repeats=3)
    if (len(ours.result), ours.result.n) != (len(theirs.result), theirs.result.n_unique()):
        raise SystemExit(f"{name}: lutui and polars disagree")
    _, peak = timing.with_peak_megabytes("inspect", path)
    times = (f"{timed.seconds:.2f} s" for timed in (ours, theirs))
    return name, *times, f"{ours.seconds / theirs.seconds:.1f}×", f"{peak:.0f} MB"
