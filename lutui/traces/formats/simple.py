"""The formats that need only a function or two: words, bytes, oracleGeneral and Parquet."""

import io
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from lutui.engine.trace import Trace
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.read_options import ReadOptions
from lutui.support.spec import require
from lutui.traces.columns import Columns
from lutui.traces.keys import KeyBatch, Skip, check_size
from lutui.traces.report import ReadReport, ignored_as
from lutui.traces.text import MAX_LINE, SAMPLE, Stream, Text

if TYPE_CHECKING:
    import polars as pl

MAX_HELD_BYTES = 2_000_000_000  # Parquet from a pipe or an archive has to be held in memory
BYTE_NAMES = tuple(chr(byte) if 32 < byte < 127 else f"0x{byte:02x}" for byte in range(256))

_ORACLE_RECORD = np.dtype([("time", "<u4"), ("id", "<u8"), ("size", "<u4"), ("next", "<i8")])
_PARQUET_BATCH = 1 << 21  # rows


def read_words(text: Text, options: ReadOptions, report: ReadReport) -> Iterator[KeyBatch]:
    """Yield the words of any text as keys."""
    # Accents and vowel signs may be characters of their own, which \w leaves out.
    marks = "".join(c for c in map(chr, range(0x3100)) if unicodedata.category(c)[0] == "M")
    word = re.compile(rf"\w++(?:['’]\w++|[{marks}]\w*+)*+")
    rest = ""  # pieces are used, not lines, since a corpus may be one long line
    for data in text.pieces():
        piece = rest + data.decode()
        end = max(piece.rfind(" "), piece.rfind("\n")) + 1
        rest = piece[end:]
        if len(rest) > MAX_LINE:
            raise InputError(f"{text.name} has over {MAX_LINE:,} characters without a space")
        yield KeyBatch([word.findall(piece, 0, end)])
    yield KeyBatch([word.findall(rest)])


def read_bytes(stream: Stream, options: ReadOptions, report: ReadReport) -> Trace:
    """A trace with each byte of the file as a request, on the list of all 256."""
    for key in options.ignore:
        require(key in BYTE_NAMES, f"cannot ignore {key!r}: bytes have names such as e and 0x0a")
    data = bytearray()
    for chunk in stream.chunks():
        for key in options.ignore:
            size = len(chunk)
            chunk = chunk.replace(bytes([BYTE_NAMES.index(key)]), b"")
            report.skip(ignored_as(key), size - len(chunk), None)
        data += chunk
        if options.limit is not None and len(data) >= options.limit:
            del data[options.limit :]
            report.limited = True
        check_size(len(data), len(BYTE_NAMES), stream.name)
        if report.limited:
            break
    return Trace(BYTE_NAMES, np.frombuffer(data, np.uint8).astype(np.int32))


def recognise_oracle(stream: Stream, options: ReadOptions) -> bool:
    """Whether the file is libCacheSim's oracleGeneral, which only its name shows."""
    named = re.search(r"\.oraclegeneral\b", os.path.basename(stream.name), re.IGNORECASE)
    return bool(named) and b"\0" in stream.head


def read_oracle(stream: Stream, options: ReadOptions, report: ReadReport) -> Iterator[KeyBatch]:
    """Yield the object ids of an oracleGeneral file's records as keys."""
    import polars as pl

    for chunk in stream.chunks():
        require(
            len(chunk) % _ORACLE_RECORD.itemsize == 0,
            f"{stream.name} ends in the middle of a {_ORACLE_RECORD.itemsize}-byte record: "
            "it is truncated, or is not oracleGeneral",
        )
        ids = np.frombuffer(chunk, _ORACLE_RECORD)["id"].copy()
        yield KeyBatch([pl.Series(ids).cast(pl.String)])


def recognise_parquet(stream: Stream, options: ReadOptions) -> bool:
    return stream.head.startswith(b"PAR1\x15")


def read_parquet(stream: Stream, options: ReadOptions, report: ReadReport) -> Iterator[KeyBatch]:
    """Yield the cells of a Parquet file's key and prediction columns, as text."""
    import polars as pl

    try:
        table = pl.scan_parquet(_seekable(stream))
        while any(kind == pl.Struct for kind in table.collect_schema().dtypes()):
            table = table.unnest(pl.selectors.struct(), separator=".")  # as in JSON Lines
        first = table.head(SAMPLE).collect()
        rows = list(zip(*map(_cells_as_text, first.get_columns()), strict=True))
        chosen = Columns(first.columns, rows).choose(options, report)
        keys = [_key_as_text(table, index) for index in chosen[: options.key_width]]
        keyed = pl.any_horizontal(key.is_not_null() for key in keys)
        keys[0] = pl.when(keyed).then(keys[0].fill_null("")).otherwise(pl.lit(Skip.NO_KEY.value))
        columns = [*keys, *(pl.nth(index).cast(pl.String) for index in chosen[len(keys) :])]
        cells = table.select(column.alias(str(i)) for i, column in enumerate(columns))
        size = table.select(pl.len()).collect().item()
        with progress.task(f"Reading the rows of {stream.name}", size) as advance:
            for start in range(0, size, _PARQUET_BATCH):
                part = cells.slice(start, _PARQUET_BATCH).collect()
                yield KeyBatch(part.get_columns())
                advance(len(part))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0][:100]
        raise InputError(
            f"{stream.name}: the Parquet file is truncated or damaged, "
            f"or its key is not text or a number ({cause})"
        ) from None


def _key_as_text(table: "pl.LazyFrame", index: int) -> "pl.Expr":
    """An expression for a column as text, spelled as the same keys would be in a CSV."""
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


def _cells_as_text(column: "pl.Series") -> list[str]:
    """A column's values as strings, with "" for a missing one."""
    try:
        cells = column.to_list()
    except (ValueError, OverflowError):  # a date past the year 9999
        cells = column.to_physical().to_list()
    return ["" if cell is None else str(cell) for cell in cells]


def _seekable(stream: Stream) -> BinaryIO:
    """The stream as a file that can seek, held in memory if need be: Parquet's index is last."""
    if stream.compression is None and stream.file.seekable():
        stream.file.seek(0)
        return stream.file
    held = io.BytesIO()
    too_large = f"{stream.name}: Parquet over {MAX_HELD_BYTES:,} bytes must be a file"
    for chunk in stream.chunks():
        held.write(chunk)
        require(held.tell() <= MAX_HELD_BYTES, too_large)
    held.seek(0)
    return held
