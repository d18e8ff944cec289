"""Reading arrays and item sizes from text: a row, a column, or one column of a table.

`12x0.21` repeats a number, and `55x(0.32 0.33)` a group.
"""

import csv
import re
from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise
from typing import TYPE_CHECKING

from lutui.advice.binpack import CHUNK, Items, check_size
from lutui.advice.runs import Number, spell
from lutui.advice.search import SortedArray
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.read_options import ReadOptions
from lutui.support.spec import parse_fraction, require
from lutui.support.text import visible

if TYPE_CHECKING:
    from lutui.traces.layout import Layout

MAX_NUMBERS = 10_000_000
HEADING_LINES = 20  # how far down a table's header is looked for

_RAGGED_HINT = ". No row may have more cells than the header"
_PLAIN_DECIMAL = re.compile(r"(\d{1,30})(?:\.(\d{1,30}))?")
_REPEAT_OR_WORD = re.compile(r"(\d{1,30}) *[xX×*] *(?:\(([^()]*)\)|([^\s()]+))|(\S+)")
_TO_SPACES = str.maketrans(',;|"[]', "      ")
# No size is 0, so `0,5` and `1,00` can only have a decimal comma.
_SIZE_WITH_COMMA = re.compile(r"(?<![\d.,/])(0|1(?=,0+\b)),(\d+)(?![\d./])")
_ONE_NUMBER_OR_TWO = re.compile(
    r"(?<![\d.,/])((\d+|[1-9]\d{0,2}(\.\d{3})+),\d+|\d{1,3}(,\d{3})+(\.\d+)?)(?![\d./]|,\d)"
)


def read_sizes(text: str, name: str = "sizes", column: str | None = None) -> Items:
    """Parse bin-packing items. `name` is for messages, and `column` picks one from a table."""

    def check(numbers: list[Number], start: int) -> None:
        """Refuse any size from index `start` on that is out of range."""
        for size in numbers[start:]:
            check_size(size)

    rows = [
        (line, _SIZE_WITH_COMMA.sub(r"\1.\2", row) if "," in row else row)
        for line, row in _data_rows(text, name, column, "size")
    ]
    return Items.of(_parse_rows(rows, name, check))


def read_array(text: str, name: str = "array", column: str | None = None) -> SortedArray:
    """Parse a sorted array. `name` is for messages, and `column` picks one from a table."""

    def check(numbers: list[Number], start: int) -> None:
        """Refuse any number from index `start` on that is below the one before it."""
        for a, b in pairwise(numbers[max(start - 1, 0) :]):
            if a > b:
                raise InputError(f"the array is not sorted: {spell(b)} comes after {spell(a)}")

    return SortedArray(_parse_rows(_data_rows(text, name, column, "value"), name, check))


def _parse_rows(
    rows: list[tuple[int, str]], name: str, check: Callable[[list[Number], int], None]
) -> list[Number]:
    """Every number in the rows. After each row, `check` gets all so far and where its own start."""
    numbers: list[Number] = []
    with progress.task(f"Reading {name}", len(rows)) as advance:
        for line, row in rows:
            start = len(numbers)
            try:
                if _PLAIN_DECIMAL.fullmatch(row):
                    numbers.append(_parse_number(row))
                else:
                    _add_row(numbers, row, is_only_row=len(rows) == 1)
                if len(numbers) > MAX_NUMBERS:
                    raise InputError(f"more than {MAX_NUMBERS:,} numbers")
                check(numbers, start)
            except InputError as error:
                raise InputError(f"{name}, line {line}: {error}") from None
            if line % CHUNK == 0:
                advance(CHUNK)
    require(bool(numbers), f"{name} has no numbers")
    return numbers


def _add_row(numbers: list[Number], row: str, is_only_row: bool) -> None:
    """Append a row's numbers, with repeats expanded. Refuses a comma that could be in a number."""
    unclear = _ONE_NUMBER_OR_TWO.search(row)
    if unclear and not (is_only_row and unclear[0] == row.strip("[],+-")):
        raise InputError(
            f"is {visible(unclear[0], 40)} one number or several? Write decimals with a point,"
            " thousands with no mark, and a space between numbers"
        )
    for times, group, single, word in _REPEAT_OR_WORD.findall(row.translate(_TO_SPACES)):
        repeated = [_parse_number(each) for each in (group or single or word).split()]
        count = int(times or 1)
        require(count > 0 and bool(repeated), "a repeat needs a count above 0 and a number")
        if len(numbers) + count * len(repeated) > MAX_NUMBERS:
            raise InputError(f"more than {MAX_NUMBERS:,} numbers")
        numbers += repeated * count


def _parse_number(word: str) -> Number:
    """The exact value of a whole number, a decimal or a fraction."""
    if plain := _PLAIN_DECIMAL.fullmatch(word):  # most numbers; three times as quick this way
        whole, decimals = plain.groups()
        return Fraction(int(whole + decimals), 10 ** len(decimals)) if decimals else int(whole)
    return parse_fraction(visible(word, 70).replace("−", "-"), "each entry")


def _data_rows(
    text: str, name: str, column: str | None, default_column: str
) -> list[tuple[int, str]]:
    """The lines, or the cells of one column, that hold the numbers, with their line numbers."""
    lines = text.splitlines()
    wanted = column or default_column
    if column or wanted in "".join(lines[:HEADING_LINES]).casefold():
        from lutui.traces.layout import find_layout  # brings in NumPy, which is slow
        from lutui.traces.text import SAMPLE

        layout = find_layout(lines[:SAMPLE], ReadOptions(column=(wanted,)))
        require(
            layout.named or column is None, f"{name} has no column named {column!r}{_RAGGED_HINT}"
        )
        if layout.named and layout.width > 1:
            return _column_cells(lines, layout, wanted, name)
    stripped = (line.partition("#")[0].strip() for line in lines)
    rows = [(at, row) for at, row in enumerate(stripped, 1) if row.strip(",; \t")]
    headings = next((i for i, (_, row) in enumerate(rows) if not _is_heading(row)), len(rows))
    if 0 < headings < len(rows):
        (at, header_row), (_, first) = rows[headings - 1 : headings + 1]
        if all(re.search("[\t;|,]", row[:1000].strip(",;")) for row in (header_row, first)):
            raise InputError(f"{name}, line {at}: this is a table; give --column{_RAGGED_HINT}")
        progress.notice(f"{name}: the numbers start on line {rows[headings][0]}, under a heading")
    return rows[headings:]


def _is_heading(row: str) -> bool:
    """Whether a row is words, with nothing that could be a mistyped or missing number."""
    return row.lstrip('"')[:1].isalpha() and not re.search(
        r"[.,/]\d|^\W*(nan|inf|n/?a|null|none)\W*$|[:=] *\d+[ ,;]+\d", row, re.IGNORECASE
    )


def _column_cells(
    lines: list[str], layout: "Layout", wanted: str, name: str
) -> list[tuple[int, str]]:
    """The cells of the table's column `wanted`, with their line numbers."""
    from lutui.traces.columns import Columns
    from lutui.traces.layout import split
    from lutui.traces.predictions import has_decimal_commas

    (start, header), *_ = layout.rows
    index = Columns(header, []).find(wanted, name)
    found = []
    line = start
    try:
        for end, cells in split("\n".join(lines[start:]), layout.separator, layout.quotes):
            line = start + end
            if "".join(cells).strip():
                require(cells[0].casefold() != "total", "this row is a total; remove it")
                require(not any(cells[len(header) :]), "more cells than the header has")
                cell = "".join(cells[index : index + 1]).strip()
                require(len(cell.split()) == 1, f"expected one number under {wanted!r}")
                found.append((line, cell))
    except (csv.Error, InputError) as error:
        if isinstance(error, csv.Error):  # it is in the row after the last one that was read
            line += 1
        raise InputError(f"{name}, line {line}: {error}") from None
    if has_decimal_commas("\n".join(cell for _, cell in found)):
        return [(line, cell.replace(",", ".")) for line, cell in found]
    return found
