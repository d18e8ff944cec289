"""Reading the native format: a header, then a JSON object a request. It holds data, never code."""

import json
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.engine.compiled.columns import Column
from lutui.engine.settings import parse_eps
from lutui.engine.trace import UNSET, Cue, Probabilities, Scene, Trace, Witness
from lutui.support.errors import InputError
from lutui.support.read_options import ReadOptions
from lutui.support.spec import require, whole_number
from lutui.traces.formats.json_records import JsonObject, parse_object, shown
from lutui.traces.keys import MAX_ITEMS, check_size
from lutui.traces.report import ReadReport, ignored_as
from lutui.traces.text import Text, TextBlock

FORMAT = "lutui-trace"
VERSION = 1
MAX_NATIVE_LINE = 200_000_000  # bytes; a header names every item

_HEADER_KEYS = {"format", "version", "items", "eps", "seed", "prediction", "witness", "title"}
_CUE_KEYS = set(Cue._fields)  # the keys of a scene that a row may have too
_ROW_KEYS = {"item", "to", "order", "coin", "score", "weights", *_CUE_KEYS}
_COLUMNS = np.dtype([("item", "i4"), ("to", "i4"), ("coin", "i1"), ("number", "f8")])
_PLAIN_ROW = (
    r'^\{"item": "([^"\\\x00-\x1f]*)"(?:, "to": ([1-9][0-9]{0,6}))?(?:, "coin": (true|false))?\}$'
)
_BLANK = -1  # in place of an item; each ignored key has a number below it


class _Row(NamedTuple):
    """One line of a native trace, parsed."""

    cells: tuple[int, int, int, float]  # as in _COLUMNS; the number is a score or a gap
    order: NDArray[np.int32] | None = None
    weights: list[tuple[int, float]] | None = None
    cue: JsonObject | None = None


def recognise(text: Text, options: ReadOptions) -> bool:
    """Whether the text has a native header, or rows that can only be native ones."""
    header = rf"""\{{.*["']format["']\s*:\s*["']{FORMAT}"""
    if any(re.match(header, line, re.IGNORECASE) for line in text.sample[:20]):
        return True
    # Rows that have lost their header must not lose their moves and coins as well.
    moves = re.search(r'"(coin": ?(true|false)|order": ?\[)', "".join(text.sample))
    return bool(moves) and all(line.startswith('{"item"') for line in text.sample)


def read(text: Text, options: ReadOptions, report: ReadReport) -> Trace:
    """Read a native trace, with its prediction, coins and scene."""
    blocks = text.blocks(MAX_NATIVE_LINE)
    first = next(blocks)  # Text refuses an empty file
    reader = _Reader(text, first.data.partition(b"\n")[0].decode(), options, report)
    for block in chain([first.after(text.start)], blocks):
        reader.add(block)
        if report.limited:
            break
    return reader.trace()


class _Reader:
    """Builds a trace from a native file's header and its blocks of rows."""

    def __init__(
        self, text: Text, first_line: str, options: ReadOptions, report: ReadReport
    ) -> None:
        self.text, self.limit, self.report = text, options.limit, report
        try:
            record = parse_object(first_line)
            self.header = _Header(record)
        except InputError as error:
            raise text.error(text.start, str(error)) from None
        self.numbers = self.header.items or {}
        self.ignored = {key: _BLANK - i for i, key in enumerate(options.ignore, 1)}
        self.unknown_keys = set(record) - _HEADER_KEYS - _SCENE_TYPES.keys()
        self.scene = _SceneReader(record, text.start)
        self.size = 0
        self.columns: dict[str, list[Column]] = {name: [] for name in _COLUMNS.names or ()}
        self.orders: dict[int, NDArray[np.int32]] = {}
        self.changes: list[NDArray[np.float64]] | None = None  # rows of (at, item, weight)
        self.has_gaps = self.header.prediction == "gaps"
        self.keys = _ROW_KEYS | ({"gap"} if self.has_gaps else set())
        self.has_scores: bool | None = None  # whether rows have scores; the first one decides
        whole = options.limit is None and not options.ignore
        quick = text.large and whole and self.header.items and self.header.prediction is True
        self.bulk = _BulkParser(self.numbers) if quick else None

    def add(self, block: TextBlock) -> None:
        """Add a block's rows, in bulk if they are all plain ones."""
        if self.bulk and self.has_scores is False and (columns := self.bulk.columns(block)):
            for name, column in columns.items():
                self.columns[name].append(column)
            self.size += block.size
        else:
            self._add_up_to_limit(block)
        check_size(self.size, len(self.numbers), self.text.name)

    def _add_up_to_limit(self, block: TextBlock) -> None:
        """Add a block's rows, stopping at `--limit` requests."""
        lines = block.lines()
        done = 0
        while done < len(lines) and not self.report.limited:
            end = len(lines) if self.limit is None else done + self.limit - self.size
            self._add_lines(lines[done:end], block.line + done)
            done = end
            self.report.limited = self.size == self.limit

    def _add_lines(self, lines: list[str], first: int) -> None:
        """Add the rows on these lines, which start at line number `first`.

        Each distinct line is parsed once, since most traces repeat a few lines many times.
        """
        distinct = {line: i for i, line in enumerate(dict.fromkeys(lines))}
        rows = []
        for line in distinct:
            try:
                rows.append(self._parse(line))
            except InputError as error:
                raise self.text.error(first + lines.index(line), str(error)) from None
        which = np.fromiter(map(distinct.__getitem__, lines), np.intp, len(lines))
        table = np.array([row.cells for row in rows], _COLUMNS)
        items = table["item"][which]
        self.report.skip_where("blank", items == _BLANK, first)
        for key, code in self.ignored.items():
            self.report.skip_where(ignored_as(key), items == code, first)
        kept = items >= 0
        for name, parts in self.columns.items():
            if name != "number" or self.has_scores or self.has_gaps:
                parts.append(table[name][which[kept]])
        at = self.size + kept.cumsum() - kept
        self._add_orders_and_weights(rows, which, at)
        for index in np.flatnonzero(np.array([bool(row.cue) for row in rows])[which]).tolist():
            self.scene.add(int(at[index]) + 1, rows[which[index]].cue or {}, first + index)
        self.size += int(kept.sum())

    def _add_orders_and_weights(
        self, rows: list[_Row], which: NDArray[np.intp], at: NDArray[np.intp]
    ) -> None:
        """Record the `order` and `weights` of the lines that have them.

        Line i is `rows[which[i]]`. Its request is `at[i]`: the next one, if the line is ignored.
        """
        listed = np.array([o is not None or w is not None for _, o, w, _ in rows], bool)[which]
        changes = []
        for request, index in zip(at[listed].tolist(), which[listed].tolist(), strict=True):
            _, order, weights, _ = rows[index]
            if order is not None:
                self.orders[request] = order
            if weights is not None:
                self.changes = self.changes or []
                changes += [(request, *change) for change in weights]
        if self.changes is not None:
            self.changes.append(np.array(changes, np.float64).reshape(-1, 3))

    def _parse(self, line: str) -> _Row:
        """Parse and check one line."""
        if not line.strip():
            return _Row((_BLANK, 0, UNSET, np.nan))
        record = parse_object(line)
        if "item" not in record:
            raise InputError("a second header" if "format" in record else 'the row has no "item"')
        if not record.keys() <= self.keys:
            self.unknown_keys |= record.keys() - self.keys
        item = self.ignored.get(_item_name(record["item"])) if self.ignored else None
        if item is None:
            item = self._number(record["item"])
        to, coin, score = record.get("to"), record.get("coin"), record.get("score")
        order, weights = record.get("order"), record.get("weights")
        if to is not None and (type(to) not in (int, float) or to < 1 or to % 1):
            raise InputError(f'"to" is a position from 1 (the front), not {shown(to)}')
        if coin not in (None, True, False):
            raise InputError(f'"coin" is true or false, not {shown(coin)}')
        moves = to is not None or order is not None
        scored = score is not None
        if self.has_scores is None:
            self.has_scores = scored
        if scored != self.has_scores or (scored and moves):
            raise InputError('give a "score" in every row or in none, and not with "to" or "order"')
        if (scored or moves) and self.header.prediction is not True:
            said = shown(self.header.prediction)
            raise InputError(f'the row predicts, but the header says "prediction": {said}')
        number = _finite(score, "score") if scored else np.nan
        if self.has_gaps and record.get("gap") is not None:
            number = _finite(record["gap"], "gap")
            require(number >= 0, f"a gap is a number of requests from 0, not {number}")
        return _Row(
            (item, int(min(to or 0, MAX_ITEMS)), UNSET if coin is None else coin, number),
            None if order is None else self._order(order),
            None if weights is None else self._weights(weights),
            None if _CUE_KEYS.isdisjoint(record) else record,
        )

    def _number(self, item: object) -> int:
        """An item's number. A new item gets the next, unless the header lists the items."""
        if type(item) is str and item in self.numbers:
            return self.numbers[item]
        name = _item_name(item)
        if self.header.items and name not in self.numbers:
            raise InputError(f"unknown item {shown(name)}: it is not among the header's items")
        return self.numbers.setdefault(name, len(self.numbers))

    def _order(self, order: object) -> NDArray[np.int32]:
        """A row's "order" as item numbers, checked to list each item once."""
        require(self.header.items is not None, '"order" needs a header that lists the items')
        numbers = list(map(self._number, order)) if isinstance(order, list) else []
        n = len(self.numbers)
        require(
            len(numbers) == n == len(set(numbers)), f'"order" must list all {n} items, once each'
        )
        return np.array(numbers, np.int32)

    def _weights(self, pairs: Iterable[tuple[object, object]]) -> list[tuple[int, float]]:
        """A row's "weights", as pairs of item number and weight."""
        try:
            return [(self._number(item), _finite(weight, "weight")) for item, weight in pairs]
        except InputError:
            raise
        except (TypeError, ValueError):
            raise InputError('"weights" is a list of [item, weight] pairs') from None

    def trace(self) -> Trace:
        """The trace of all the rows added. Its warnings go to the report."""
        header, report = self.header, self.report
        if self.unknown_keys:
            keys = ", ".join(map(shown, sorted(self.unknown_keys)[:10]))
            report.warn(f"keys that mean nothing to lutui: {keys}")
        report.warnings += [f"{report.source}, {each}" for each in self.scene.warnings.values()]
        parts = (each or [np.empty(0, "i4")] for each in self.columns.values())
        item, to, coin, given = map(np.concatenate, parts)
        moves = header.prediction is True and not self.has_scores
        probabilities = None
        if self.changes is not None:
            changes = np.concatenate(self.changes)
            at, changed, weight = changes[changes[:, 0] < self.size].T
            probabilities = Probabilities(at.astype("i8"), changed.astype("i4"), weight.copy())
        if header.prediction:
            report.prediction = "with its own prediction"
        witness = header.witness
        if witness and (self.ignored or (report.limited and witness.request > self.size)):
            witness = None  # without those requests, the trace may refute nothing
        return Trace(
            names=list(self.numbers),
            requests=item,
            to=to.clip(max=len(self.numbers)) if moves else None,
            orders={at: order for at, order in self.orders.items() if at < self.size},
            scores=given if self.has_scores else None,
            gaps=given if self.has_gaps else None,
            coins=coin if (coin != UNSET).any() else None,
            k=header.k,
            seed=header.seed,
            probabilities=probabilities,
            witness=witness,
            scene=self.scene.scene(self.size),
            title=header.title,
        )


class _BulkParser:
    """Parses with polars the rows that have just a move and a coin, as lutui writes them."""

    def __init__(self, items: Iterable[str]) -> None:
        import polars as pl

        self._items = pl.Enum(list(items))

    def columns(self, block: TextBlock) -> dict[str, Column] | None:
        """The block's `item`, `to` and `coin` columns.

        None if this would not pay, or any line is something else or names an unknown item.
        """
        import polars as pl

        lines = pl.read_lines(block.data).to_series()
        # Few distinct lines are quicker still to parse once each.
        if lines.n_unique() * 10 < len(lines) or not lines.str.contains(_PLAIN_ROW).all():
            return None
        item, to, coin = lines.str.extract_groups(_PLAIN_ROW).struct.unnest().get_columns()
        item = item.cast(self._items, strict=False)
        if item.has_nulls():
            return None
        return {
            "item": item.to_physical().cast(pl.Int32).to_numpy(),
            "to": to.cast(pl.Int32).fill_null(0).to_numpy(),
            "coin": (coin == "true").cast(pl.Int8).fill_null(UNSET).to_numpy(),
        }


def _item_name(value: object) -> str:
    """An item's name, from a JSON string or whole number. Anything else is refused."""
    if type(value) is str:
        if not value.isascii() and re.search("[\ud800-\udfff]", value):
            raise InputError(f"the item {shown(value)} holds half of a character")
        return value
    if type(value) is int:
        return str(value)
    raise InputError(f"an item is a string or a whole number, not {shown(value)}")


def _finite(value: object, what: str) -> float:
    """A JSON value as a finite float. Anything else is refused, as not being a `what`."""
    if (type(value) is int or type(value) is float) and abs(value) <= sys.float_info.max:
        return float(value)
    raise InputError(f"a {what} is a finite number, not {shown(value)}")


class _Header:
    """The settings on a native trace's first line, checked."""

    def __init__(self, record: JsonObject) -> None:
        _check_format(record)
        self.prediction: bool | str = record.get("prediction", True)
        known = isinstance(self.prediction, bool) or self.prediction == "gaps"
        require(known, 'prediction must be true or false, or "gaps"')
        self.title = record.get("title") or ""
        require(isinstance(self.title, str), "title must be a string")
        items, eps, seed, witness = map(record.get, ("items", "eps", "seed", "witness"))
        require(eps is None or type(eps) in (str, int, float), 'eps must be a number, or as "1/10"')
        self.items = None if items is None else _parse_items(items)
        self.k = None if eps is None else parse_eps(eps)
        self.seed = None if seed is None else whole_number(seed, "seed")
        self.witness = None if witness is None else _parse_witness(witness)


def _check_format(record: JsonObject) -> None:
    """Refuse a first line that is no native header, or is of a version that lutui cannot read."""
    example = json.dumps({"format": FORMAT, "version": VERSION, "items": ["a", "b"]})
    require(record.get("format") == FORMAT, f"a native trace starts with a header, as {example}")
    version = record.get("version", VERSION)
    if type(version) not in (int, float) or not version >= VERSION:
        raise InputError(f"version must be the number {VERSION}, not {shown(version)}")
    newer = f"format version {shown(version)} is newer than this lutui reads ({VERSION})"
    require(version == VERSION, f"{newer}; upgrade it")


def _parse_items(items: object) -> dict[str, int]:
    """Each item's number by its name, from the header's starting list."""
    if not isinstance(items, list) or not items:
        raise InputError("items must be a list of at least one item")
    require(len(items) <= MAX_ITEMS, f"more than the limit of {MAX_ITEMS:,} items")
    numbers: dict[str, int] = {}
    for number, name in enumerate(map(_item_name, items)):
        if numbers.setdefault(name, number) != number:
            raise InputError(f"items lists {shown(name)} twice")
    return numbers


def _parse_witness(record: object) -> Witness:
    if not isinstance(record, dict):
        raise InputError("witness must be an object")
    for field in fields(Witness):
        value = record.get(field.name, None if field.default is MISSING else field.default)
        if not isinstance(value, field.type):  # type: ignore[arg-type]
            raise InputError(f"the witness's {field.name} is missing, or of the wrong type")
    return Witness(**{f.name: record[f.name] for f in fields(Witness) if f.name in record})


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_list_of_text(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


# Each key of a scene: what its value must be, in words and as a test.
_SCENE_TYPES: dict[str, tuple[str, Callable[[object], bool]]] = {
    "note": ("text", _is_text),
    "watch": ("an item", lambda value: type(value) in (str, int)),
    "panels": ("a list of names", _is_list_of_text),
    "title": ("text", _is_text),
    "algorithm": ("text", _is_text),
    "rivals": ("a list of names", _is_list_of_text),
    "cost_model": ('"full" or "partial"', lambda value: value in ("full", "partial")),
    "next": ("text", _is_text),
}


class _SceneReader:
    """Gathers a trace's captions and other keys for the app.

    A scene never changes a cost, so a key of the wrong type is left out with a warning.
    """

    def __init__(self, header: JsonObject, line: int) -> None:
        self.warnings: dict[str, str] = {}  # the first for each key
        self._cues: dict[int, Cue] = {}
        self._settings = self._values(header, _SCENE_TYPES.keys() - _CUE_KEYS, line)
        self.add(0, header, line)

    def add(self, number: int, record: JsonObject, line: int) -> None:
        """Record a line's caption, watched item and panels, to apply from request `number` on."""
        if values := self._values(record, _CUE_KEYS, line):
            self._cues[number] = self._cues.get(number, Cue())._replace(**values)

    def scene(self, requests: int) -> Scene:
        """The scene, cut to this many requests."""
        return Scene(cues=self._cues, **self._settings).prefix(requests)

    def _values(self, record: JsonObject, keys: set[str], line: int) -> JsonObject:
        """The record's values for these keys. One of the wrong type gives a warning instead."""
        values: JsonObject = {}
        for key in sorted(keys & record.keys()):
            value = record[key]
            kind, fits = _SCENE_TYPES[key]
            if fits(value):
                values[key] = tuple(value) if isinstance(value, list) else str(value)
            elif value is not None:
                warning = f'line {line}: "{key}" is {kind}, not {shown(value)}; it is left out'
                self.warnings.setdefault(key, warning)
        return values
