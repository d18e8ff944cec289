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
from lutui.traces.columns import columns_given_by_name, names_key_column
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
DECORATION = re.compile(rf"(?i){RULE.pattern}| *+({_COUNT}|\(\d+ \w+\)|{_TIMING}) *")
_LONGEST_TITLE = 20  # rows
_ENOUGH_ROWS = 10  # for what they have in common to be no accident


class Aligned(str):
    """The separator of a table whose columns line up: the rule under its header, or two spaces."""

    def cells(self, line: str) -> list[str]:
        """Split a line where the rule's dashes start, or failing that, at two or more spaces."""
        starts = [dashes.start() for dashes in re.finditer(r"\S+", self)][1:]
        if starts and not any(line[start - 1 : start].strip() for start in starts):
            return [line[start:end] for start, end in pairwise([0, *starts, None])]
        return re.split("  +", line.strip())  # wide characters put a line out of step


class Row(NamedTuple):
    """One of a table's first rows, split into cells."""

    end: int  # how many lines have been read by the end of this row
    cells: list[str]

    @property
    def filled(self) -> int:
        """How many of its cells are not empty."""
        return sum(map(bool, self.cells))

    @property
    def is_column_numbers(self) -> bool:
        """Whether the row is 0, 1, 2…, as pandas heads columns with no names, after its index."""
        cells = self.cells if self.cells[0] else self.cells[1:]
        return len(self.cells) > 1 and cells == [str(i) for i in range(len(cells))]

    def is_above_rule(self, lines: list[str]) -> bool:
        """Whether the next of the file's lines is a rule, such as `-----`."""
        return self.end < len(lines) and bool(RULE.fullmatch(lines[self.end]))

    def cell(self, index: int) -> str:
        """The cell at this index, or "" if the row is too short."""
        return self.cells[index] if index < len(self.cells) else ""


@dataclass
class Layout:
    """One way to read a file's first lines as a table."""

    separator: str
    quotes: bool  # whether quotes enclose cells, rather than being part of them
    title: list[Row]
    rows: list[Row]  # the header, if there is one, is the first
    named: bool  # whether the first row names the key's column

    @cached_property
    def width(self) -> int:
        """The number of columns: the header's if it names the key, or else that of most rows."""
        return len(self.rows[0].cells) if self.named else _usual_shape(self.rows)[0]

    @cached_property
    def ragged(self) -> float:
        """The share of rows that do not have the usual width, or, split at spaces, span lines."""
        even = [row for row in self.rows if has_width(row.cells, self.width)]
        if self.separator == " ":
            even = [row for row in even if "\n" not in "".join(row.cells)]
        return (len(self.rows) - len(even)) / len(self.rows)

    @property
    def format(self) -> str:
        """The name of its format, as the report shows it."""
        names = {separator: name for name, separator in SEPARATORS.items()} | {WHOLE_LINE: "lines"}
        separator = " " if isinstance(self.separator, Aligned) else self.separator
        return names.get(separator, f"a table split at {separator!r}")

    def has_header(self) -> bool | None:
        """Whether the first row is a header. None if it is all words, as the next rows are."""
        first, *body = self.rows
        tops = [(i, top) for i, top in enumerate(first.cells) if top]
        columns = [(top, [row.cell(i) for row in body if row.cell(i)]) for i, top in tops]
        has_words = any(rest and not any(map(NUMBER.fullmatch, rest)) for _, rest in columns)
        if self.named or (first.is_column_numbers and (not first.cells[0] or has_words)):
            return True
        like_values = any(NUMBER.fullmatch(top) or top in rest for top, rest in columns)
        if len(first.cells) == 1 or like_values:
            return False
        if any(rest and _digit_rank(top) < min(map(_digit_rank, rest)) for top, rest in columns):
            return True
        return False if len(columns) == 1 or any(map(_digit_rank, first.cells)) else None

    def as_lines(self) -> "Layout":
        """The layout with each line as one cell. Only a header that names the key stays apart."""
        rows = [Row(row.end, ["".join(row.cells)]) for row in (*self.title, *self.rows)]
        top = len(self.title) if self.named else 0
        return Layout(WHOLE_LINE, False, rows[:top], rows[top:], self.named)


def has_width(cells: list[str], width: int) -> bool:
    """Whether a row has this many cells, not counting empty ones after those."""
    return len(cells) == width or (len(cells) > width and not "".join(cells[width:]).strip())


def delimiter(separator: str) -> str:
    """The one character that stands for a separator while parsing. Text has no NUL."""
    return separator if separator in SEPARATORS.values() else "\0"


def must_close_quotes(separator: str) -> bool:
    """Whether a quote must be closed, as in CSV, and may enclose the separator.

    Elsewhere, as in TSV, a quote is a character like any other, unless two enclose one cell.
    """
    return separator in (",", ";", "|", " ", WHOLE_LINE)


def split(
    text: str, separator: str, quotes: bool, *, strict: bool = True, last: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Parse text as a table: for each row, the number of lines read so far, and its cells.

    Unless `last`, more text follows. If `strict`, a misplaced quote raises csv.Error.
    """
    mark = delimiter(separator)
    if isinstance(separator, Aligned):
        text = re.sub(".+", lambda line: mark.join(separator.cells(line[0])), text)
    elif separator == "|":
        text = re.sub("[│┃║┆]", "|", text)
    if not must_close_quotes(separator):
        text = text.replace(separator, mark)
        closed = rf'" *(?![^{mark}\n])' + ("" if last else r"|\Z")
        cell = rf'(?<![^{mark}\n]) *(?:("(?:[^"{mark}]|"")*+(?:{closed}))|("[^{mark}\n]*))'
        if '"' in text:
            text = re.sub(cell, _as_csv_cell, text)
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
    """A row that is too long, with quoted cells that hold the separator put together again.

    pandas writes such TSV. The row stays as it is unless that gives it `width` cells.
    """
    mark = delimiter(separator)
    with suppress(csv.Error):
        again = next(csv.reader([mark.join(cells)], delimiter=mark, strict=True))
        if len(again) == width:
            return [cell.replace(mark, separator) for cell in again]
    return cells


def _as_csv_cell(cell: re.Match[str]) -> str:
    """Rewrite a cell that starts with a quote so that the csv module reads it as meant.

    Group 1 is a properly quoted cell; in group 2 the quote is just a character.
    """
    return cell[1].rstrip(" ") if cell[1] else '"' + cell[2].replace('"', '""') + '"'


def find_layout(head: list[str], options: ReadOptions) -> Layout:
    """The best layout for a file's first lines.

    It is a table if the header, the rows or the user say so. Otherwise each line is one cell.
    """
    if options.separator:
        return _lay_out(head, options.separator, True, options)
    # One column that was saved as CSV has no quotes but those around its cells, and doubled ones.
    quotes = options.format != "lines" and all(_CELL.fullmatch(s) for s in head if '"' in s)
    lines = _lay_out(head, WHOLE_LINE, quotes, options)
    separators = _candidate_separators(head, options.format)
    tables = [_lay_out(head, separator, True, options) for separator in separators]
    # With no rule, only a header shows that columns are aligned.
    tables = [each for each in tables if each.width > 1 and (each.named or each.separator != "  ")]
    tables.sort(key=lambda table: table.ragged)
    for table in tables:
        if table.named and (columns_given_by_name(options) or _has_plausible_header(table, lines)):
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


def _candidate_separators(head: list[str], format: str | None) -> list[str]:
    """The separators to try for a format, or for any format if it is None."""
    rules = [line for line in head[:_LONGEST_TITLE] if re.fullmatch(" *([-=]+ +)+[-=]+ *", line)]
    spaces = [Aligned(rules[0]), " "] if rules else [" ", Aligned("  ")]
    if format is None:
        return ["\t", ";", ",", "|", *spaces, *_commonest(_RARE_SEPARATOR, head)]
    several = {"lines": [], "csv": [";", ","], "spaces": spaces}
    return several[format] if format in several else [SEPARATORS[format]]


def _commonest(marks: re.Pattern[str], head: list[str]) -> list[str]:
    """The text that `marks` matches most often in these lines, in a list; empty if none."""
    text = "\n".join(filterfalse(_IPV6.fullmatch, head[:SAMPLE]))
    return [mark for mark, _ in Counter(marks.findall(text)).most_common(1)]


def _has_plausible_header(table: Layout, lines: Layout) -> bool:
    """Whether a first row that names the key's column really heads this table.

    It need not: a list of phrases may start with one such as `file manager`.
    """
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
    numeric = [_mostly_match(_NUMBER_OR_TIME, column) for column in columns]
    least = 1 if distinct and table.width > 2 else 2  # `item 1`, `item 2`, … share a mere prefix
    repeats = any(least <= len(set(column) - {""}) <= lines / 2 for column in columns)
    even = table.separator == " " and table.ragged <= (0.25 if table.width > 2 else 0)
    if even and any(_mostly_match(_NO_WORD, column) for column in columns):
        return all(numeric) or repeats or distinct
    # Phrases would vary in length.
    uniform = even and not table.ragged and len(table.rows) >= _ENOUGH_ROWS
    return all(numeric) or (repeats and (any(numeric) or uniform))


def _has_timed_rows(table: Layout) -> bool:
    """Whether the rows of some length look like a log: one field counts up, and another repeats."""
    for width, count in Counter(len(row.cells) for row in table.rows).items():
        rows = [tuple(row.cells) for row in table.rows if len(row.cells) == width]
        columns = list(zip(*rows, strict=True))
        repeats = any(2 <= len(set(column)) <= len(set(rows)) / 2 for column in columns)
        enough = count >= max(_ENOUGH_ROWS, len(table.rows) / 5)
        if enough and repeats and any(map(_counts_up, columns)):
            return True
    return False


def _counts_up(cells: Sequence[str]) -> bool:
    """Whether the cells are numbers or times that nearly always rise."""
    rises = [(len(a), a) < (len(b), b) for a, b in pairwise(cells) if a != b]
    return _mostly_match(_NUMBER_OR_TIME, cells) and sum(rises) > 0.9 * len(rises)


def _mostly_match(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    """Whether at least three quarters of the cells match the pattern."""
    return sum(bool(pattern.fullmatch(cell[:100])) for cell in cells) >= 0.75 * len(cells)


def _lay_out(head: list[str], separator: str, quotes: bool, options: ReadOptions) -> Layout:
    """Split the first lines at a separator, and divide the rows into title and table.

    The table starts at the row that names the key's column, or else at its first usual row.
    """
    rows = rows_of(head[:SAMPLE], separator, quotes) or [Row(0, [""])]
    if options.header is not False and _skips_row_numbers(rows, separator, options):
        rows[0].cells.insert(0, "")
    tops = range(0 if options.header is False else min(_LONGEST_TITLE, len(rows)))
    naming = [top for top in tops if _is_header(rows[top], rows[top + 1 :], options)]
    headers = [top for top in naming if _title_length(rows[:top], rows[top:], True) == top]
    ruled = [top for top in naming if rows[top].is_above_rule(head)]
    # Best is a header with a rule under it, then the last with only a title above it.
    candidates = ruled + headers[-1:] + (naming if columns_given_by_name(options) else [])
    if candidates:
        top = candidates[0]
        return Layout(separator, quotes, rows[:top], rows[top:], named=True)
    width, filled = _usual_shape(rows)
    top = [has_width(row.cells, width) and row.filled >= min(filled, 2) for row in rows].index(True)
    above = rows[:top] if top <= min(_LONGEST_TITLE, len(rows) // 3) else []
    top = _title_length(above, rows[top:], headed=not any(map(_digit_rank, rows[top].cells)))
    return Layout(separator, quotes, rows[:top], rows[top:], named=False)


def _skips_row_numbers(rows: list[Row], separator: str, options: ReadOptions) -> bool:
    """Whether the header has no cell above a first column that numbers the rows, as R writes."""
    header, *body = rows
    numbers = {row.cells[0] for row in body if len(row.cells) == len(header.cells) + 1}
    numbered = len(numbers) == len(body) > 1 and all(map(str.isdigit, numbers))
    split_time = separator == " " and any(re.match(r"\d\d:\d\d", c) for c in rows[-1].cells)
    return numbered and not split_time and any(names_key_column(c, options) for c in header.cells)


def rows_of(lines: list[str], separator: str, quotes: bool) -> list[Row]:
    """Split lines into the rows that hold data, leaving out blanks, borders and footers.

    A quote left open is for the reader to report.
    """
    rows = []
    with suppress(csv.Error):
        for end, cells in split("\n".join(lines) + "\n", separator, quotes, strict=False):
            rows.append(Row(end, [cell.strip() for cell in cells]))
    if len(rows) > 1 and rows[-1].end > rows[-2].end + 1:
        rows.pop()
    return [row for row in rows if row.filled and not DECORATION.fullmatch(" ".join(row.cells))]


def _usual_shape(rows: list[Row]) -> tuple[int, int]:
    """How many cells most rows have, and how many filled ones."""
    return Counter((len(row.cells), row.filled) for row in rows[::-1]).most_common(1)[0][0]


def _is_header(row: Row, below: list[Row], options: ReadOptions) -> bool:
    """Whether a row names the key's column, and could head the rows below it."""
    named = [i for i, cell in enumerate(row.cells) if names_key_column(cell, options)]
    if not named or (below and all(other.filled > len(row.cells) for other in below)):
        return False
    if row.filled == 1 and named == [0]:
        return all(other.filled == 1 for other in below)
    wider = bool(below) and all(len(other.cells) < row.filled for other in below)
    repeats = sum(other.cell(named[0]) == row.cells[named[0]] for other in below)
    # `page 1`, `page 2`, … has no header.
    request = repeats * 2 > len(below) or any(map(NUMBER.fullmatch, row.cells))
    return bool(options.header or columns_given_by_name(options)) or not (wider or request)


def _title_length(above: list[Row], table: list[Row], headed: bool) -> int:
    """How many of the rows above a table, from the top, are a title and not requests.

    `headed` says whether the table's first row is a header.
    """

    def is_number(row: Row, index: int) -> bool:
        return bool(_NUMBER_OR_TIME.fullmatch(row.cell(index)))

    def stands_out(row: Row) -> bool:
        """Whether a row is unlike the table's, in its numbers, its length or its spacing."""
        first = table[0]
        body = table[1:] if headed else table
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


def _digit_rank(cell: str) -> int:
    """2 for a number, 1 for other text with a digit, else 0. A header ranks below its values."""
    if NUMBER.fullmatch(cell):
        return 2
    return 1 if any(map(str.isdigit, cell)) else 0
