"""JSON objects: one a line, or laid out freely, in an array or one after another."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from lutui.support.errors import InputError
from lutui.support.read_options import ReadOptions
from lutui.support.spec import require
from lutui.support.text import shell_command, visible
from lutui.traces.columns import Columns
from lutui.traces.keys import STEP, KeyBatch, Skip
from lutui.traces.report import ReadReport, log_advice
from lutui.traces.text import MAX_LINE, SAMPLE, Text, TextBlock

JsonObject = dict[str, Any]
Numbered = tuple[int, JsonObject | None]  # a line's number, and its object unless it is blank

_JSON = json.JSONDecoder()
_GAP = re.compile(r"[\s,]*")
# Polars spells fractions its own way, turns lists into text, and half a character into a NUL.
_DOUBTFUL = r"^(-?\d+(\.\d+)?e[+-]?\d+|-?\d+\.\d+|-?\d{21,}|-0|[\[{].*|\s*)$|\x00"


def recognise_lines(text: Text, options: ReadOptions) -> bool:
    """Whether the text looks like JSON Lines: an object on each line."""
    lines = text.sample
    objects = sum(bool(re.match(r"""\{\s*["'][^:]*:""", line)) for line in lines)
    return objects * 2 >= len(lines) > 0 and lines[0][0] != "[" and lines[0][-1] != ","


def recognise(text: Text, options: ReadOptions) -> bool:
    """Whether the text looks like a JSON array, or objects that span several lines."""
    start = "\n".join(text.head[:2]).strip()
    lines = text.head[:SAMPLE]
    parts = sum(bool(re.match(r'\s*("[^"]*" ?:|[{}],?\s*$)', line)) for line in lines)
    opens = re.match(r'\[\s*[{"]|\[[\d\s,]*\]?$|[\[{] *\n|\{\s*"[^"]*"\s*:', start)
    return bool(opens) or parts * 2 > len(lines)


def read_lines(text: Text, options: ReadOptions, report: ReadReport) -> Iterator[KeyBatch]:
    """Yield the keys and predictions of a JSON Lines file."""
    fields = None
    for block in text.blocks():
        objects = _objects_by_line(block, text)
        if fields is None:
            first = list(islice(objects, SAMPLE))
            fields = _Fields(first, text, options, report)
            objects = chain(first, objects)
        yield fields.parse_in_bulk(block) or KeyBatch(fields.columns(objects), block.line)


def read(text: Text, options: ReadOptions, report: ReadReport) -> Iterator[KeyBatch]:
    """Yield the keys and predictions of a JSON array, or of objects in any layout."""
    objects = _objects_in_any_layout(text)
    first = list(islice(objects, SAMPLE))
    whole = _flattened(first[0][1] or {}) if len(first) == 1 else {}
    if name := next((name for name, value in whole.items() if type(value) is list), None):
        path = "." + ".".join(map(json.dumps, name.split("."))) + "[]"
        command = shell_command("jq", "-c", path, text.name)
        raise InputError(f"{text.name} is one JSON object; for its list, pipe in {command}")
    fields = _Fields(first, text, options, report)
    objects = chain(first, objects)
    while (columns := fields.columns(islice(objects, STEP)))[0]:
        yield KeyBatch(columns)


class _Fields:
    """The fields that hold the key and the prediction, chosen from the first objects."""

    def __init__(
        self, first: list[Numbered], text: Text, options: ReadOptions, report: ReadReport
    ) -> None:
        records = [_flattened(record) for _, record in first if record]
        names = list(dict.fromkeys(name for record in records for name in record))
        require(bool(names), f"{text.name}: its first JSON objects are empty")
        rows = [[_as_cell(record.get(name)) for name in names] for record in records]
        columns = Columns(names, rows, log_advice(text.sample))
        chosen = columns.choose(options, report)
        self.text = text
        self.names = [names[index] for index in chosen]
        self.keys = self.names[: options.key_width]
        self.nested = any("." in name for name in self.names)
        urls = {key for key in columns.values[chosen[0]] if key.startswith(("/", "http"))}
        paths = {url.partition("?")[0] for url in urls}
        if len(urls) >= 2 * len(paths) > 0 and not (options.column or options.pattern):
            column = shell_command("--column", self.names[0])
            raise InputError(
                f"{text.name}: many of its URLs differ only in their query; {column} "
                f"{shell_command('--pattern', '^[^?]*')} leaves that out, and {column} keeps it"
            )

    def columns(self, objects: Iterator[Numbered]) -> list[list[str]]:
        """Each chosen field's cells, a row an object. An object with no key gets a `Skip`."""
        columns: list[list[str]] = [[] for _ in self.names]
        for line, record in objects:
            cells = _flattened(record or {}) if self.nested else record or {}
            keyed = False
            for name, column in zip(self.names, columns, strict=True):
                value = cells.get(name)
                column.append(_as_cell(value).strip())
                if name in self.keys and isinstance(value, list | dict):
                    raise self.text.error(line, f"{name} must be a string or a number")
                keyed = keyed or (name in self.keys and column[-1] != "")
            if not keyed:
                columns[0][-1] = Skip.BLANK if record is None else Skip.NO_KEY
        return columns

    def parse_in_bulk(self, block: TextBlock) -> KeyBatch | None:
        """Parse a block of JSON Lines with polars; None if that might misread it, or not pay."""
        if self.nested or not self.text.large:
            return None
        import polars as pl

        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_ndjson(block.data, schema=dict.fromkeys(self.names, pl.String))
            keys = [frame[name] for name in self.keys]
            doubtful = any(key.has_nulls() or key.str.contains(_DOUBTFUL).any() for key in keys)
            if len(frame) == block.size and not doubtful:
                return KeyBatch([frame[name] for name in self.names], block.line)
        return None


def parse_object(line: str) -> JsonObject:
    """Parse a line as one JSON object, or raise InputError to say why it is not."""
    line = line.strip()
    try:
        record, end = _JSON.raw_decode(line)
        if end < len(line):
            raise json.JSONDecodeError("Extra data", line, end)
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        raise InputError(f"not one whole JSON object ({problem})") from None
    except (RecursionError, ValueError):
        raise InputError("JSON that is nested too deeply, or has too long a number") from None
    if not isinstance(record, dict):
        raise InputError('expected a JSON object, such as {"item": "a"}')
    return record


def _objects_by_line(block: TextBlock, text: Text) -> Iterator[Numbered]:
    """Each line's number and its JSON object, or None for a blank line."""
    for number, line in enumerate(block.lines(), block.line):
        try:
            yield number, parse_object(line) if line.strip() else None
        except InputError as error:
            raise text.error(number, str(error)) from None


def _objects_in_any_layout(text: Text) -> Iterator[Numbered]:
    """Each object of an array or a sequence, after its line. A bare key becomes `{"item": key}`.

    It reads a piece at a time, since an array may be one long line.
    """
    rest, at = "", 0  # the text in hand, and how much of it has been parsed
    line = text.start
    in_array = False
    for piece in chain(text.pieces(), [None]):
        rest, at = rest[at:] + (piece or b"").decode(), 0
        if len(rest) > 2 * MAX_LINE:
            raise text.error(line, f"broken JSON, or a value of over {MAX_LINE:,} bytes")
        while (start := _GAP.match(rest, at).end()) < len(rest):  # type: ignore[union-attr]
            line, at = line + rest.count("\n", at, start), start
            if rest[at] == ("]" if in_array else "["):
                in_array = not in_array
                at += 1
                if in_array and line > text.start:
                    raise text.error(line, "a second array; --pattern REGEX reads any line's key")
                continue
            try:
                value, end = _JSON.raw_decode(rest, at)
            except (RecursionError, ValueError):
                end = None
            if piece is not None and (end is None or end > len(rest) - 2):
                break  # the value may go on, as 1 does in 1e+5
            if end is None or type(value) is list or not (in_array or type(value) is dict):
                raise text.error(line, "not a whole JSON object, nor a key in an array")
            yield line, value if type(value) is dict else {"item": value}
            line, at = line + rest.count("\n", at, end), end
    if in_array:
        raise text.error(line, "the JSON array is never closed")


def _flattened(record: JsonObject, depth: int = 5) -> JsonObject:
    """The object with the fields of inner objects at its top level, named as `request.path`."""
    flat: JsonObject = {}
    for name, value in record.items():
        if isinstance(value, dict) and depth:
            flat |= {f"{name}.{inner}": v for inner, v in _flattened(value, depth - 1).items()}
        else:
            flat[name] = value
    return flat


def _as_cell(value: object) -> str:
    """A JSON value as the text of a table's cell, with "" for null."""
    if isinstance(value, str):  # JSON can spell half a character, which polars refuses
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e20:
        return str(int(value))  # 7.0 is the number 7
    if isinstance(value, list | dict):
        return "…"
    return "" if value is None else str(value).lower()


def shown(value: object) -> str:
    """A JSON value, short enough for a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return visible(json.dumps(value, ensure_ascii=False), 60)
