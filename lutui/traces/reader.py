"""Finding a source, telling its format, and handing it to that format's reader."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from lutui.engine.trace import Trace
from lutui.errors import InputError
from lutui.files import PathLike
from lutui.spec import require
from lutui.traces.binary import read_bytes, read_oracle, read_parquet
from lutui.traces.bundled import samples
from lutui.traces.doubts import doubts
from lutui.traces.formats.native import read_native
from lutui.traces.formats.native_header import FORMAT
from lutui.traces.keys import collect
from lutui.traces.layout import SAMPLE, SEPARATORS
from lutui.traces.logs import is_log, read_log
from lutui.traces.reading import Options, Reading
from lutui.traces.records import JSON_LINE, read_jsonl, read_words
from lutui.traces.stream import Stream, opened
from lutui.traces.tables import read_table
from lutui.traces.text import Text

_TABLES = ("lines", *SEPARATORS)
_TEXT_READERS = {"jsonl": read_jsonl, "log": read_log, "words": read_words}
_BINARY_READERS = {"parquet": read_parquet, "oracle": read_oracle}
FORMATS = ("native", *_TABLES, *_TEXT_READERS, *_BINARY_READERS, "bytes")
_ALIASES = {"oraclegeneral": "oracle", "ndjson": "jsonl", "clf": "log", "combined": "log"}

_NATIVE_ROW = re.compile(r'"(coin": ?(true|false)|order": ?\[)')
_WITH_COLUMNS = (*_TABLES, "jsonl", "parquet")
_APPLIES_TO = {
    "column": (*_WITH_COLUMNS, "log"),
    "header": _TABLES,
    "score_column": _WITH_COLUMNS,
    "position_column": _WITH_COLUMNS,
}


def read(source: PathLike, **options: Any) -> Trace:
    """Read a path, `-` (stdin) or a bundled sample. The options are those of `examine`."""
    trace, reading = examine(source, **options)
    reading.announce(trace)
    return trace


def examine(
    source: PathLike,
    *,
    format: str | None = None,
    column: str | int | None = None,
    header: bool | None = None,
    score_column: str | int | None = None,
    position_column: str | int | None = None,
    limit: int | None = None,
    ignore: Iterable[str] = (),
) -> tuple[Trace, Reading]:
    """A trace, and how it was read. Columns go by name, or by number from 1."""
    format = format and _ALIASES.get(format.lower(), format.lower())
    require(format in (None, *FORMATS), f"unknown format {format!r}; use {', '.join(FORMATS)}")
    require(limit is None or limit > 0, f"the limit must be at least 1, not {limit}")
    require(None in (score_column, position_column), "give scores or positions, not both")
    key, score, to = (
        None if c is None else str(c) for c in (column, score_column, position_column)
    )
    ignored = (ignore,) if isinstance(ignore, str) else tuple(map(str, ignore))
    options = Options(format, key, header, score, to, limit, ignored)

    name = os.fspath(source)
    reading = Reading("stdin" if name == "-" else name)
    with opened(_locate(name), reading.source) as stream:
        reading.compression = stream.compression
        trace = _read(stream, options, reading)
    skipped = f" (skipped {', '.join(reading.skips())})" if reading.skipped else ""
    require(len(trace) > 0, f"{reading.source} has no requests{skipped}")
    reading.warnings += [f"{reading.source}: {doubt}" for doubt in doubts(trace, options, reading)]
    return replace(trace, title=trace.title or os.path.basename(reading.source)), reading


def _locate(name: str) -> str:
    require(not os.path.isdir(name) or name in samples(), f"{name} is a folder, not a file")
    if name == "-" or (os.path.lexists(name) and not os.path.isdir(name)):
        return name
    if name in samples():
        return str(samples()[name])
    if re.fullmatch(r"[\w-]+:\w+=.*", name):
        raise InputError(f"no such file: {name}; for a generator, use --generate {name}")
    bare = re.fullmatch(r"[\w-]+", name)
    raise InputError(
        f"no such file: {name}" + f"; the samples are {', '.join(samples())}" * bool(bare)
    )


def _read(stream: Stream, options: Options, reading: Reading) -> Trace:
    require(bool(stream.head), f"{stream.name} is empty")
    format = options.format or _binary_format(stream)
    if format == "bytes" or format in _BINARY_READERS:
        _settle(format, options, reading)
        if format == "bytes":
            return read_bytes(stream, options, reading)
        return collect(_BINARY_READERS[format](stream, options, reading), True, options, reading)

    _refuse_archives(stream)
    text = Text(stream)
    format = format or _text_format(text)
    _settle(format, options, reading)
    if format != "words":
        text.refuse_binary()
        reading.skip("blank", text.start - 1, 1)
    if format == "native":
        trace = read_native(text, options, reading)
    else:
        batches = _TEXT_READERS.get(format, read_table)(text, options, reading)
        trace = collect(batches, text.large, options, reading)
    reading.encoding = text.encoding or "UTF-8"
    return trace


def _settle(format: str, options: Options, reading: Reading) -> None:
    reading.format = format
    for option, formats in _APPLIES_TO.items():
        hint = "; predictions go beside the keys in a table, JSON Lines or Parquet"
        require(
            getattr(options, option) is None or format in formats,
            f"--{option.replace('_', '-')} does not apply to {reading.source}, read as {format}"
            + hint * option.endswith("_column"),
        )


def _binary_format(stream: Stream) -> str | None:
    if stream.head.startswith(b"PAR1\x15"):
        return "parquet"
    named = re.search(r"\.oraclegeneral\b", os.path.basename(stream.name), re.IGNORECASE)
    return "oracle" if named and b"\0" in stream.head else None


def _refuse_archives(stream: Stream) -> None:
    require(
        stream.head[257:263] not in (b"ustar\0", b"ustar "),
        f"{stream.name} is a tar archive; extract the trace from it first",
    )
    require(
        not stream.head.startswith(b"PK\x03\x04"),
        f"{stream.name} is a zip archive or a workbook; extract the trace, or save it as CSV",
    )


def _text_format(text: Text) -> str:
    """Any table counts as `lines` here; its reader finds the separator."""
    lines = [line.strip() for line in text.head[:SAMPLE] if line.strip()]
    start = "".join(lines[:2])
    if re.match(r'\[\s*[{"]|\[[\d\s,]*\]?$', start) or lines[:1] in (["{"], ["["]):
        raise InputError(
            f"{text.name} is one JSON document, but lutui reads JSON Lines, an object a line; "
            "jq -c '.[]' converts an array"
        )
    native = rf"""\s*\{{.*["']format["']\s*:\s*["']{FORMAT}"""
    if any(re.match(native, line, re.IGNORECASE) for line in lines[:20]):
        return "native"
    # Native rows that have lost their header must not lose their moves and coins as well.
    if all(line.startswith('{"item"') for line in lines) and _NATIVE_ROW.search("".join(lines)):
        return "native"
    if sum(bool(JSON_LINE.match(line)) for line in lines) * 2 >= len(lines) > 0:
        return "jsonl"
    return "log" if is_log(lines) else "lines"
