"""Reading the native format: a header, then a JSON object a request. It holds data, never code."""

import re
import sys
from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.engine.trace import UNSET, Probabilities, Trace
from lutui.support.errors import InputError
from lutui.support.read_options import ReadOptions
from lutui.support.spec import require
from lutui.traces import limits
from lutui.traces.formats.json_records import parse_object
from lutui.traces.formats.native_keys import (
    CUE_KEYS,
    FORMAT,
    HEADER_KEYS,
    SCENE_KEYS,
    SceneReader,
    item_name,
    parse_header,
    shown,
)
from lutui.traces.keys import check_size
from lutui.traces.report import ReadReport, ignored_as
from lutui.traces.text import Text, TextBlock

_ROW_KEYS = {"item", "to", "order", "coin", "score", "weights", *CUE_KEYS}
_COLUMNS = np.dtype([("item", "i4"), ("to", "i4"), ("coin", "i1"), ("number", "f8")])
_PLAIN_ROW = (
    r'^\{"item": "([^"\\\x00-\x1f]*)"(?:, "to": ([1-9][0-9]{0,6}))?(?:, "coin": (true|false))?\}$'
)
_BLANK = -1  # in place of an item; each ignored key has a number below it

_Cells = tuple[int, int, int, float]  # as in _COLUMNS; the number is a score or a gap


class _Row(NamedTuple):
    cells: _Cells
    order: NDArray[np.int32] | None = None
    weights: list[tuple[int, float]] | None = None
    cue: dict[str, Any] | None = None


def recognise(text: Text, options: ReadOptions) -> bool:
    header = rf"""\{{.*["']format["']\s*:\s*["']{FORMAT}"""
    if any(re.match(header, line, re.IGNORECASE) for line in text.sample[:20]):
        return True
    # Rows that have lost their header must not lose their moves and coins as well.
    moves = re.search(r'"(coin": ?(true|false)|order": ?\[)', "".join(text.sample))
    return bool(moves) and all(line.startswith('{"item"') for line in text.sample)


def read(text: Text, options: ReadOptions, report: ReadReport) -> Trace:
    blocks = text.blocks(limits.MAX_NATIVE_LINE)
    first = next(blocks)  # Text refuses an empty file
    rows = _Rows(text, first.data.partition(b"\n")[0].decode(), options, report)
    for block in chain([first.after(text.start)], blocks):
        rows.add(block)
        if report.limited:
            break
    return rows.trace()


class _Rows:
    def __init__(
        self, text: Text, first_line: str, options: ReadOptions, report: ReadReport
    ) -> None:
        self.text, self.limit, self.report = text, options.limit, report
        try:
            record = parse_object(first_line)
            self.header = parse_header(record)
        except InputError as error:
            raise text.error(text.start, str(error)) from None
        self.numbers = self.header.items or {}
        self.ignored = {key: -2 - i for i, key in enumerate(options.ignore)}
        self.unknown_keys = set(record) - HEADER_KEYS - SCENE_KEYS
        self.scene = SceneReader(record, text.start)
        self.size = 0
        self.columns: dict[str, list[NDArray[Any]]] = {name: [] for name in _COLUMNS.names or ()}
        self.orders: dict[int, NDArray[np.int32]] = {}
        self.changes: list[NDArray[np.float64]] | None = None  # rows of (at, item, weight)
        self.gapped = self.header.prediction == "gaps"
        self.keys = _ROW_KEYS | ({"gap"} if self.gapped else set())
        self.scored: bool | None = None
        whole = options.limit is None and not options.ignore
        quick = text.large and whole and self.header.items and self.header.prediction is True
        self.plain = _PlainRows(self.numbers) if quick else None

    def add(self, block: TextBlock) -> None:
        if self.plain and self.scored is False and (columns := self.plain.columns(block)):
            for name, column in columns.items():
                self.columns[name].append(column)
            self.size += block.size
        else:
            self._add_up_to_limit(block)
        check_size(self.size, len(self.numbers), self.text.name)

    def _add_up_to_limit(self, block: TextBlock) -> None:
        lines, done = block.lines(), 0
        while done < len(lines) and not self.report.limited:
            end = len(lines) if self.limit is None else done + self.limit - self.size
            self._add_lines(lines[done:end], block.line + done)
            done, self.report.limited = end, self.size == self.limit

    def _add_lines(self, lines: list[str], first: int) -> None:
        """Parses each distinct line once: most traces repeat a few lines many times."""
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
        for key, code in [(None, _BLANK), *self.ignored.items()]:
            found, reason = items == code, "blank" if key is None else ignored_as(key)
            self.report.skip(reason, int(found.sum()), first + int(found.argmax()))
        kept = items >= 0
        for name, parts in self.columns.items():
            if name != "number" or self.scored or self.gapped:
                parts.append(table[name][which[kept]])
        at = self.size + kept.cumsum() - kept
        self._add_lists(rows, which, at)
        for index in np.flatnonzero(np.array([bool(row.cue) for row in rows])[which]).tolist():
            self.scene.add(int(at[index]) + 1, rows[which[index]].cue or {}, first + index)
        self.size += int(kept.sum())

    def _add_lists(self, rows: list[_Row], which: NDArray[np.intp], at: NDArray[np.intp]) -> None:
        """`at` is each line's request: the next one, for a line that is ignored."""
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
        if not line.strip():
            return _Row((_BLANK, 0, UNSET, np.nan))
        record = parse_object(line)
        if "item" not in record:
            raise InputError("a second header" if "format" in record else 'the row has no "item"')
        if not record.keys() <= self.keys:
            self.unknown_keys |= record.keys() - self.keys
        item = self.ignored.get(item_name(record["item"])) if self.ignored else None
        item = item or self._number(record["item"])
        to, coin, score = record.get("to"), record.get("coin"), record.get("score")
        order, weights = record.get("order"), record.get("weights")
        if to is not None and (type(to) not in (int, float) or to < 1 or to % 1):
            raise InputError(f'"to" is a position from 1 (the front), not {shown(to)}')
        if coin not in (None, True, False):
            raise InputError(f'"coin" is true or false, not {shown(coin)}')
        moves, scored = to is not None or order is not None, score is not None
        if self.scored is None:
            self.scored = scored
        if scored != self.scored or (scored and moves):
            raise InputError('give a "score" in every row or in none, and not with "to" or "order"')
        if (scored or moves) and self.header.prediction is not True:
            said = shown(self.header.prediction)
            raise InputError(f'the row predicts, but the header says "prediction": {said}')
        number = _finite(score, "score") if scored else np.nan
        if self.gapped and record.get("gap") is not None:
            number = _finite(record["gap"], "gap")
            require(number >= 0, f"a gap is a number of requests from 0, not {number}")
        cells = (
            item,
            int(min(to or 0, limits.MAX_ITEMS)),
            UNSET if coin is None else coin,
            number,
        )
        return _Row(
            cells,
            None if order is None else self._order(order),
            None if weights is None else self._weights(weights),
            None if CUE_KEYS.isdisjoint(record) else record,
        )

    def _number(self, item: object) -> int:
        if type(item) is str and item in self.numbers:
            return self.numbers[item]
        name = item_name(item)
        if self.header.items and name not in self.numbers:
            raise InputError(f"unknown item {shown(name)}: it is not among the header's items")
        return self.numbers.setdefault(name, len(self.numbers))

    def _order(self, order: object) -> NDArray[np.int32]:
        require(self.header.items is not None, '"order" needs a header that lists the items')
        numbers = list(map(self._number, order)) if isinstance(order, list) else []
        n = len(self.numbers)
        require(
            len(numbers) == n == len(set(numbers)), f'"order" must list all {n} items, once each'
        )
        return np.array(numbers, np.int32)

    def _weights(self, pairs: Any) -> list[tuple[int, float]]:
        try:
            return [(self._number(item), _finite(weight, "weight")) for item, weight in pairs]
        except InputError:
            raise
        except (TypeError, ValueError):
            raise InputError('"weights" is a list of [item, weight] pairs') from None

    def trace(self) -> Trace:
        header, report = self.header, self.report
        if self.unknown_keys:
            keys = ", ".join(map(shown, sorted(self.unknown_keys)[:10]))
            report.warn(f"keys that mean nothing to lutui: {keys}")
        report.warnings += [f"{report.source}, {each}" for each in self.scene.warnings.values()]
        item, to, coin, given = (np.concatenate(p or [np.empty(0)]) for p in self.columns.values())
        moves = header.prediction is True and not self.scored
        probabilities = None
        if self.changes is not None:
            changes = np.concatenate(self.changes)
            at, changed, weight = changes[changes[:, 0] < self.size].T
            probabilities = Probabilities(at.astype("i8"), changed.astype("i4"), weight.copy())
        if header.prediction:
            report.prediction = "with its own prediction"
        witness = header.witness
        if witness and (self.ignored or (report.limited and witness.request > self.size)):
            witness = None
        return Trace(
            names=list(self.numbers),
            requests=item,
            to=to.clip(max=len(self.numbers)) if moves else None,
            orders={at: order for at, order in self.orders.items() if at < self.size},
            scores=given if self.scored else None,
            gaps=given if self.gapped else None,
            coins=coin if (coin != UNSET).any() else None,
            k=header.k,
            seed=header.seed,
            probabilities=probabilities,
            witness=witness,
            scene=self.scene.scene(self.size),
            title=header.title,
        )


class _PlainRows:
    """A shortcut through polars, for rows with just a move and a coin, as lutui writes them."""

    def __init__(self, items: Iterable[str]) -> None:
        import polars as pl

        self._items = pl.Enum(list(items))

    def columns(self, block: TextBlock) -> dict[str, NDArray[Any]] | None:
        """None if it would not pay, or any line is something else or names an unknown item."""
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


def _finite(value: Any, what: str) -> float:
    if type(value) not in (int, float) or not abs(value) <= sys.float_info.max:
        raise InputError(f"a {what} is a finite number, not {shown(value)}")
    return float(value)
