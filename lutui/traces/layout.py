"""Finding the table in a file's first lines: its separator, its title and its header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, filterfalse, pairwise, takewhile
from typing import NamedTuple

from lutui.support.read_options import ReadOptions
from lutui.traces.columns import column_names, names_column
from lutui.traces.report import NUMBER
from lutui.traces.text import SAMPLE

WHOLE_LINE = "\n"  # as a separator: each line is one cell
SEPARATORS = {"tsv": "\t", "semicolons": ";", "csv": ",", "pipes": "|", "spaces": " "}

_NUMBER_OR_TIME = re.compile(r"(\w+=)?[\[(]?([+-]?\d[\d:.,/TZ +-]*|0x[0-9a-fA-F]+)[\]):]?")
_RARE_SEPARATOR = re.compile(r"::+|[~^\x01-\x08\x1c-\x1f]+")
_PUNCTUATION = re.compile(r"[:=<>@#!$*+]+")
_IPV6 = re.compile(r"([\da-f]{1,4}:){2,}[\da-f:]*|fe80:.*|::.*")
_NO_WORD = re.compile(r".*[\d/_=].*")
_CELL = re.compile(r'\s*"([^"]|"")*("\s*)?|[^"]*"')  # quoted, or the start or end of that
_REMARK = re.compile(r"sep=.|# .*")
RULE = re.compile(r"(?=.*(---|===|[─━═]))[^\w/]+|```\w*")  # or a border, or Markdown's fence
_COUNT = r"\(?\d+ (row|record)[s()]*( in set| \w+ed| +\d+ columns)?([.,)].*| \(\d+\..*)?"
_TIMING = r"(\w+ )?(time|elapsed): [\d:.T+-]+( ms.*)?"
# What a database shell prints around a table. psql counts in the user's language: (40 Zeilen).
FRAME = re.compile(rf"(?i){RULE.pattern}| *+({_COUNT}|\(\d+ \w+\)|{_TIMING}) *")
_LONGEST_TITLE = 20  # rows
_ENOUGH = 10  # rows, for what they have in common to be no accident


class Aligned(str):
    """A separator for columns that line up: the rule that marks them, or else two spaces."""

    def cells(self, line: str) -> list[str]:
        starts = [dashes.start() for dashes in re.finditer(r"\S+", self)][1:]
        if starts and not any(line[start - 1 : start].strip() for start in starts):
            return [line[start:end] for start, end in pairwise([0, *starts, None])]
        return re.split("  +", line.strip())  # wide characters put a line out of step


class Row(NamedTuple):
    end: int  # how many lines have been read by the end of this row
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    def is_above_rule(self, lines: list[str]) -> bool:
        return self.end < len(lines) and bool(RULE.fullmatch(lines[self.end]))

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


@dataclass
class Layout:
    separator: str
    quotes: bool  # whether quotes enclose cells, rather than being part of them
    title: list[Row]
    rows: list[Row]  # the header, if there is one, is the first
    named: bool  # whether the first row names the key's column

    @cached_property
    def width(self) -> int:
        return len(self.rows[0].cells) if self.named else _usual_shape(self.rows)[0]

    @cached_property
    def ragged(self) -> float:
        """The share of rows that have another number of cells, or at spaces, several lines."""
        spans = [self.separator == " " and "\n" in "".join(row.cells) for row in self.rows]
        uneven = [not fits(row.cells, self.width) for row in self.rows]
        return sum(map(max, spans, uneven)) / len(self.rows)

    @property
    def format(self) -> str:
        names = {separator: name for name, separator in SEPARATORS.items()} | {WHOLE_LINE: "lines"}
        separator = " " if isinstance(self.separator, Aligned) else self.separator
        return names.get(separator, f"a table split at {separator!r}")

    def as_lines(self) -> "Layout":
        """With each line as one cell. Only a header that names the key is still set apart."""
        rows = [Row(row.end, ["".join(row.cells)]) for row in (*self.title, *self.rows)]
        top = len(self.title) if self.named else 0
        return Layout(WHOLE_LINE, False, rows[:top], rows[top:], self.named)


def fits(cells: list[str], width: int) -> bool:
    return len(cells) == width or (len(cells) > width and not "".join(cells[width:]).strip())


def delimiter(separator: str) -> str:
    """The one character that stands for a separator while parsing. Text has no NUL."""
    return separator if separator in SEPARATORS.values() else "\0"


def pairs_quotes(separator: str) -> bool:
    """Whether a quote must be closed, as in CSV, and may enclose the separator.

    Elsewhere, as in TSV, a quote is a character like any other, unless two enclose one cell.
    """
    return separator in (",", ";", "|", " ", WHOLE_LINE)


def split(
    text: str, separator: str, quotes: bool, *, strict: bool = True, last: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, after the number of lines read. Unless `last`, more text follows."""
    mark = delimiter(separator)
    if isinstance(separator, Aligned):
        text = re.sub(".+", lambda line: mark.join(separator.cells(line[0])), text)
    elif separator == "|":
        text = re.sub("[│┃║┆]", "|", text)
    if not pairs_quotes(separator):
        text = text.replace(separator, mark)
        closed = rf'" *(?![^{mark}\n])' + ("" if last else r"|\Z")
        cell = rf'(?<![^{mark}\n]) *(?:("(?:[^"{mark}]|"")*+(?:{closed}))|("[^{mark}\n]*))'
        if '"' in text:
            text = re.sub(cell, _requoted, text)
    lines = text.removesuffix("\n").split("\n") if text else []
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(
        (line.rstrip(" ") + "\n" for line in lines),
        delimiter=mark,
        skipinitialspace=True,
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
    )
    return ((reader.line_num, cells) for cells in reader)


def rejoined(cells: list[str], separator: str, width: int) -> list[str]:
    """A row that is too long only because a quoted cell holds the separator, as pandas writes."""
    mark = delimiter(separator)
    with suppress(csv.Error):
        again = next(csv.reader([mark.join(cells)], delimiter=mark, strict=True))
        if len(again) == width:
            return [cell.replace(mark, separator) for cell in again]
    return cells


def _requoted(cell: re.Match[str]) -> str:
    return cell[1].rstrip(" ") if cell[1] else '"' + cell[2].replace('"', '""') + '"'


def find_layout(head: list[str], options: ReadOptions) -> Layout:
    """A table if the header, the rows or the user say so. Otherwise each line is one cell."""
    if options.separator:
        return _lay_out(head, options.separator, True, options)
    # One column that was saved as CSV has no quotes but those around its cells, and doubled ones.
    quotes = options.format != "lines" and all(_CELL.fullmatch(s) for s in head if '"' in s)
    lines = _lay_out(head, WHOLE_LINE, quotes, options)
    tables = [_lay_out(head, each, True, options) for each in _separators(head, options.format)]
    # With no rule, only a header shows that columns are aligned.
    tables = [each for each in tables if each.width > 1 and (each.named or each.separator != "  ")]
    tables.sort(key=lambda table: table.ragged)
    for table in tables:
        if table.named and (column_names(options) or _has_plausible_header(table, lines)):
            return table
    if lines.named:
        return lines
    if evident := [table for table in tables if _holds_records(table)]:
        # Spaces turn up within cells too, so they need to split better than any other separator.
        first, *others = evident
        rivals = (other for other in others if first.ragged or other.width >= first.width)
        return next(rivals, first) if first.separator == " " else first
    # Keys have punctuation, and phrases come in many lengths. Only a clock tells a log from those.
    marks = [] if options.format else _commonest(_PUNCTUATION, head)
    doubtful = [*tables, *(_lay_out(head, mark, True, options) for mark in marks)]
    asked = tables if options.format or options.column else []
    return next(chain(filter(_has_timed_rows, doubtful), asked), lines)


def _separators(head: list[str], format: str | None) -> list[str]:
    rules = [line for line in head[:_LONGEST_TITLE] if re.fullmatch(" *([-=]+ +)+[-=]+ *", line)]
    spaces = [Aligned(rules[0]), " "] if rules else [" ", Aligned("  ")]
    if format is None:
        return ["\t", ";", ",", "|", *spaces, *_commonest(_RARE_SEPARATOR, head)]
    several = {"lines": [], "csv": [";", ","], "spaces": spaces}
    return several[format] if format in several else [SEPARATORS[format]]


def _commonest(marks: re.Pattern[str], head: list[str]) -> list[str]:
    text = "\n".join(filterfalse(_IPV6.fullmatch, head[:SAMPLE]))
    return [mark for mark, _ in Counter(marks.findall(text)).most_common(1)]


def _has_plausible_header(table: Layout, lines: Layout) -> bool:
    """A list of phrases may start with one such as `file manager`."""
    if table.format != "spaces":
        return table.format in SEPARATORS and (table.ragged < 0.1 or not lines.named)
    recurs = any(row.cells == table.rows[0].cells for row in table.rows[1:])
    return table.ragged < 0.1 and (not recurs or _holds_records(table))


def _holds_records(table: Layout) -> bool:
    """Whether the lines are rows of fields, and not keys or phrases that happen to split."""
    marked = table.separator in (";", ",", "|") or isinstance(table.separator, Aligned)
    if table.separator == "\t" or (marked and table.ragged <= 0.25):
        return True
    lines = len({tuple(row.cells) for row in table.rows})
    distinct = lines > len(table.rows) / 2
    columns = [[row.cell(i) for row in table.rows] for i in [*range(table.width), -1]]
    numeric = [_mostly(_NUMBER_OR_TIME, column) for column in columns]
    least = 1 if distinct and table.width > 2 else 2  # `item 1`, `item 2`, … share a mere prefix
    repeats = any(least <= len(set(column) - {""}) <= lines / 2 for column in columns)
    even = table.separator == " " and table.ragged <= (0.25 if table.width > 2 else 0)
    if even and any(_mostly(_NO_WORD, column) for column in columns):
        return all(numeric) or repeats or distinct
    uniform = even and not table.ragged and len(table.rows) >= _ENOUGH  # phrases vary in length
    return all(numeric) or (repeats and (any(numeric) or uniform))


def _has_timed_rows(table: Layout) -> bool:
    """Whether, in the rows of some length, one field counts up and another repeats."""
    for width, count in Counter(len(row.cells) for row in table.rows).items():
        rows = [tuple(row.cells) for row in table.rows if len(row.cells) == width]
        columns = list(zip(*rows, strict=True))
        repeats = any(2 <= len(set(column)) <= len(set(rows)) / 2 for column in columns)
        if count >= max(_ENOUGH, len(table.rows) / 5) and repeats and any(map(_counts_up, columns)):
            return True
    return False


def _counts_up(cells: Sequence[str]) -> bool:
    rises = [(len(a), a) < (len(b), b) for a, b in pairwise(cells) if a != b]
    return _mostly(_NUMBER_OR_TIME, cells) and sum(rises) > 0.9 * len(rises)


def _mostly(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    return sum(bool(pattern.fullmatch(cell[:100])) for cell in cells) >= 0.75 * len(cells)


def _lay_out(head: list[str], separator: str, quotes: bool, options: ReadOptions) -> Layout:
    """The table starts at the row that names the key's column, or else at its first usual row."""
    rows = rows_of(head[:SAMPLE], separator, quotes) or [Row(0, [""])]
    if options.header is not False and _skips_row_numbers(rows, separator, options):
        rows[0].cells.insert(0, "")
    tops = range(0 if options.header is False else min(_LONGEST_TITLE, len(rows)))
    naming = [top for top in tops if _names_key_column(rows[top], rows[top + 1 :], options)]
    headers = [top for top in naming if _title_length(rows[:top], rows[top:], True) == top]
    ruled = [top for top in naming if rows[top].is_above_rule(head)]
    if headers := ruled or headers[-1:] or (naming if column_names(options) else []):
        return Layout(separator, quotes, rows[: headers[0]], rows[headers[0] :], True)
    width, filled = _usual_shape(rows)
    top = [fits(row.cells, width) and row.filled >= min(filled, 2) for row in rows].index(True)
    above = rows[:top] if top <= min(_LONGEST_TITLE, len(rows) // 3) else []
    top = _title_length(above, rows[top:], headed=not any(map(_kind, rows[top].cells)))
    return Layout(separator, quotes, rows[:top], rows[top:], False)


def _skips_row_numbers(rows: list[Row], separator: str, options: ReadOptions) -> bool:
    """Whether the header has no cell above a first column that numbers the rows, as R writes."""
    header, *body = rows
    numbers = {row.cells[0] for row in body if len(row.cells) == len(header.cells) + 1}
    numbered = len(numbers) == len(body) > 1 and all(map(str.isdigit, numbers))
    split_time = separator == " " and any(re.match(r"\d\d:\d\d", c) for c in rows[-1].cells)
    return numbered and not split_time and any(names_column(c, options) for c in header.cells)


def rows_of(lines: list[str], separator: str, quotes: bool) -> list[Row]:
    """The rows that hold data. A quote left open is for the reader to report."""
    rows = []
    with suppress(csv.Error):
        for end, cells in split("\n".join(lines) + "\n", separator, quotes, strict=False):
            rows.append(Row(end, [cell.strip() for cell in cells]))
    if len(rows) > 1 and rows[-1].end > rows[-2].end + 1:
        rows.pop()
    return [row for row in rows if row.filled and not FRAME.fullmatch(" ".join(row.cells))]


def _usual_shape(rows: list[Row]) -> tuple[int, int]:
    """How many cells most rows have, and how many filled ones."""
    return Counter((len(row.cells), row.filled) for row in rows[::-1]).most_common(1)[0][0]


def _names_key_column(row: Row, below: list[Row], options: ReadOptions) -> bool:
    named = [i for i, cell in enumerate(row.cells) if names_column(cell, options)]
    if not named or (below and all(other.filled > len(row.cells) for other in below)):
        return False
    if row.filled == 1 and named == [0]:
        return all(other.filled == 1 for other in below)
    wider = bool(below) and all(len(other.cells) < row.filled for other in below)
    repeats = sum(other.cell(named[0]) == row.cells[named[0]] for other in below)
    # `page 1`, `page 2`, … has no header.
    request = repeats * 2 > len(below) or any(map(NUMBER.fullmatch, row.cells))
    return bool(options.header or column_names(options)) or not (wider or request)


def _title_length(above: list[Row], table: list[Row], headed: bool) -> int:
    """How many of the rows above a table, from the top, could not be among its requests."""

    def is_number(row: Row, index: int) -> bool:
        return bool(_NUMBER_OR_TIME.fullmatch(row.cell(index)))

    def stands_out(row: Row) -> bool:
        first, body = table[0], table[headed:]
        for i, cell in enumerate(row.cells):  # the first column of numbers decides
            if is_number(first, i) and (headed or is_number(row, i)):
                return False
            numbers = len(body) > 1 and all(is_number(other, i) for other in body)
            if numbers and cell and not is_number(row, i):
                return True
        if all(len(other.cells) != len(row.cells) for other in table):
            return True
        gap = first.end > above[-1].end + 1 and bool(body) and body[0].end == first.end + 1
        if len(first.cells) > 1:
            return headed and (gap or row.filled < first.filled)
        # In one column, a title has spaces where the keys have none.
        spaced = " " in row.cells[0] and (gap or not any(" " in other.cells[0] for other in body))
        return spaced or bool(_REMARK.fullmatch(row.cells[0]))

    return len(list(takewhile(stands_out, above)))


def starts_with_names(layout: Layout) -> bool | None:
    """Whether the table's first row is a header. None if it is all words, as the next rows are."""
    first, *body = layout.rows
    columns = [
        (top, [row.cell(i) for row in body if row.cell(i)])
        for i, top in enumerate(first.cells)
        if top
    ]
    wordy = any(rest and not any(map(NUMBER.fullmatch, rest)) for _, rest in columns)
    if layout.named or (counts_columns(first) and (not first.cells[0] or wordy)):
        return True
    if len(first.cells) == 1 or any(NUMBER.fullmatch(top) or top in rest for top, rest in columns):
        return False
    if any(rest and _kind(top) < min(map(_kind, rest)) for top, rest in columns):
        return True
    return False if len(columns) == 1 or any(map(_kind, first.cells)) else None


def counts_columns(row: Row) -> bool:
    """Whether the row is 0, 1, 2…, as pandas heads columns with no names, after its index."""
    cells = row.cells if row.cells[0] else row.cells[1:]
    return len(row.cells) > 1 and cells == [str(i) for i in range(len(cells))]


def _kind(cell: str) -> int:
    """2 for a number, 1 for other text with a digit, else 0. Names rank below their values."""
    return 2 if NUMBER.fullmatch(cell) else any(map(str.isdigit, cell))
