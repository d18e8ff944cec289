"""Parquet."""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO

from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.read_options import ReadOptions
from lutui.support.spec import require
from lutui.traces import limits
from lutui.traces.columns import Columns
from lutui.traces.keys import KeyBatch, Skip
from lutui.traces.report import ReadReport
from lutui.traces.text import SAMPLE, Stream

if TYPE_CHECKING:
    import polars as pl


def recognise(stream: Stream, options: ReadOptions) -> bool:
    return stream.head.startswith(b"PAR1\x15")


def read(stream: Stream, options: ReadOptions, report: ReadReport) -> Iterator[KeyBatch]:
    import polars as pl

    try:
        table = pl.scan_parquet(_seekable(stream))
        while any(kind == pl.Struct for kind in table.collect_schema().dtypes()):
            table = table.unnest(pl.selectors.struct(), separator=".")  # as in JSON Lines
        first = table.head(SAMPLE).collect()
        rows = list(zip(*map(_shown, first.get_columns()), strict=True))
        chosen = Columns(first.columns, rows).choose(options, report)
        count = len(options.column) or 1
        keys = [_key_as_text(table, index) for index in chosen[:count]]
        keyed = pl.any_horizontal(key.is_not_null() for key in keys)
        keys[0] = pl.when(keyed).then(keys[0].fill_null("")).otherwise(pl.lit(Skip.NO_KEY.value))
        columns = [*keys, *(pl.nth(index).cast(pl.String) for index in chosen[count:])]
        cells = table.select(column.alias(str(i)) for i, column in enumerate(columns))
        size = table.select(pl.len()).collect().item()
        with progress.task(f"Reading the rows of {stream.name}", size) as advance:
            for start in range(0, size, 1 << 21):
                part = cells.slice(start, 1 << 21).collect()
                yield KeyBatch(part.get_columns())
                advance(len(part))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0][:100]
        raise InputError(
            f"{stream.name}: the Parquet file is truncated or damaged, "
            f"or its key is not text or a number ({cause})"
        ) from None


def _key_as_text(table: "pl.LazyFrame", index: int) -> "pl.Expr":
    import polars as pl

    key, kind = pl.nth(index), table.collect_schema().dtypes()[index]
    if kind.is_float():  # as pandas keeps whole numbers with gaps
        return key.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if kind == pl.Binary:  # text from an old writer, or else a digest or the like
        unprintable = key.cast(pl.String).str.contains(r"\p{Cc}|^\s|\s$").any()
        with suppress(pl.exceptions.ComputeError):
            if not table.select(unprintable).collect(engine="streaming").item():
                return key.cast(pl.String)
        return key.bin.encode("hex")
    return key.cast(pl.String)


def _shown(column: "pl.Series") -> list[str]:
    try:
        cells = column.to_list()
    except (ValueError, OverflowError):  # a date past the year 9999
        cells = column.to_physical().to_list()
    return ["" if cell is None else str(cell) for cell in cells]


def _seekable(stream: Stream) -> BinaryIO:
    """Parquet's index is at its end."""
    if stream.compression is None and stream.file.seekable():
        stream.file.seek(0)
        return stream.file
    held, most = io.BytesIO(), limits.MAX_HELD_BYTES
    for chunk in stream.chunks():
        held.write(chunk)
        require(held.tell() <= most, f"{stream.name}: Parquet over {most:,} bytes must be a file")
    held.seek(0)
    return held
