"""Tables, and files of one key a line, which are tables of one column.

The csv module decides what a row means. Polars is many times quicker, but it drops or shifts rows
that are malformed, so it gets only the blocks whose every line has the same plain shape.
"""

import csv
import re
from collections.abc import Iterator

import numpy as np

from lutui.support.errors import InputError
from lutui.support.read_options import ReadOptions
from lutui.support.spec import require
from lutui.support.text import counted, shell_command
from lutui.traces.columns import Columns, columns_given_by_name, names_key_column
from lutui.traces.keys import KeyBatch, Skip, overlapped
from lutui.traces.layout import (
    DECORATION,
    RULE,
    WHOLE_LINE,
    Layout,
    delimiter,
    find_layout,
    has_width,
    must_close_quotes,
    rejoined,
    rows_of,
    split,
)
from lutui.traces.report import ReadReport, log_advice
from lutui.traces.text import MAX_LINE, Text, TextBlock

_AS_LINES = "--format lines takes each whole line as a key"
_BY_PATTERN = "--pattern REGEX takes the key from the lines that have one"


def read(text: Text, options: ReadOptions, report: ReadReport) -> Iterator[KeyBatch]:
    """Yield the keys and predictions of a table, or of a file with one key a line."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    return _TableReader(text, options, report).batches()


class _TableReader:
    """Finds a table's layout, header and columns in its first lines, and then reads its rows."""

    def __init__(self, text: Text, options: ReadOptions, report: ReadReport) -> None:
        self.text, self.options, self.report = text, options, report
        layout = find_layout(text.head, options)
        if options.by_line:  # the pattern decides which lines are requests
            layout = layout.as_lines()
        report.format = layout.format
        self.separator, self.quotes = layout.separator, layout.quotes
        first = layout.rows[0]
        # Whether every line counts as it is, even one that looks like a border.
        self.literal = (options.by_line or options.format == "lines") and not layout.named
        # A first key that comes again is no header, whatever follows it.
        ruled = [row.is_above_rule(text.head) for row in layout.rows if row.cells == first.cells]
        boxed = any(map(RULE.fullmatch, text.head[: first.end]))
        underlined = ruled[0] if layout.named else all(ruled)
        self.has_borders = not self.literal and (boxed or underlined)
        commented = self._names_in_comment(layout)
        heading = 0 if commented else self._heading_rows(layout)
        self.header = first.cells if heading else None
        report.header = bool(self.header or commented)
        self.width = len(self.header) if self.header else layout.width
        self.last_top_line, body = self._skip_top(layout, heading)

        # To go by names that count from 0 would shift --column, which counts from 1.
        header_names = None if first.is_column_numbers else self.header
        names = commented or header_names or [""] * self.width
        if not report.header and layout.ragged:  # offer the columns that every row has
            lengths = list(map(len, body))
            names = [""] * (max(lengths) if options.column else max(2, min(lengths)))
        ways = f"{_BY_PATTERN}, and {_AS_LINES}{log_advice(text.head)}"
        columns = Columns(names, body, f". Or --separator TEXT splits elsewhere, {ways}")
        self.columns = columns.choose(options, report)
        self.keys = self.columns[: options.key_width]
        self.uneven = False  # whether a row of another length has been met
        if self.separator == WHOLE_LINE and (options.by_line or not report.header):
            report.column = None
            report.header = report.header or None  # "no header" is not worth saying of a list

    def _skip_top(self, layout: Layout, heading: int) -> tuple[int, list[list[str]]]:
        """Count the title and borders above the requests as skipped.

        Returns the number of the last line above the requests, and the first rows below it.
        """
        start = self.text.start
        top = [*layout.title, *layout.rows[:heading]]
        lines = top[-1].end if top else 0
        numbered = enumerate(self.text.head[:lines], start)
        borders = [at for at, line in numbered if DECORATION.fullmatch(line)]
        types = max(heading - 1, 0)  # the row that gives the columns' types counts as a border
        self.report.skip("of title", len(layout.title), start)
        self.report.skip(Skip.DECORATION.reason, len(borders) + types, min(borders, default=None))
        self.report.skip("blank", lines - len(top) - len(borders), None)
        return start - 1 + lines, [row.cells for row in layout.rows[heading:]]

    def _heading_rows(self, layout: Layout) -> int:
        """How many rows head the table: none, the header, or the header and the columns' types."""
        options = self.options
        ruled = [row.is_above_rule(self.text.head) for row in layout.rows[:3]]
        header = layout.has_header() if options.header is None else options.header
        if self.has_borders and options.header is not False and any(ruled[:2]) and not ruled[-1]:
            return 2 if ruled[1] else 1
        require(
            header is not None or not options.column or bool(columns_given_by_name(options)),
            f"{self.text.name}: is {', '.join(layout.rows[0].cells)[:80]!r} a header or the first "
            "request? Say which with --header or --no-header",
        )
        return 1 if header else 0

    def _names_in_comment(self, layout: Layout) -> list[str] | None:
        """The column names in the last leading comment, if it can serve as the table's header."""
        comment = "".join(self.text.comments[-1:])
        rows = rows_of([comment.lstrip("# ")], layout.separator, True)
        if not rows or self.options.header is False or layout.has_header():
            return None
        names = rows[0].cells
        if layout.separator == " " and comment.startswith("# ") and not self.options.column:
            return None  # it may as well be a sentence
        named = self.options.header or any(names_key_column(name, self.options) for name in names)
        return names if named and len(names) == layout.width > 1 else None

    def batches(self) -> Iterator[KeyBatch]:
        """Yield a batch for each block of lines, parsed in bulk where that is safe."""
        unread = None  # a row whose quoted cell goes on in the next block
        blocks = (block.after(self.last_top_line) for block in self.text.blocks())
        ahead = self.text.large and self.options.limit is None
        for block, batch in overlapped(blocks, self._parse_in_bulk, ahead):
            if unread:
                block = TextBlock(unread.line, unread.size + block.size, unread.data + block.data)
            if unread or not batch:
                batch, unread = self._parse_by_row(block, last=False)
            yield batch
            if unread and len(unread.data) > MAX_LINE:
                break
        if unread and (must_close_quotes(self.separator) or len(unread.data) > MAX_LINE):
            raise self._unclosed_quote(unread.line, "is never closed")
        if unread:
            yield self._parse_by_row(unread, last=True)[0]

    def _parse_by_row(self, block: TextBlock, last: bool) -> tuple[KeyBatch, TextBlock | None]:
        """Parse a block with the csv module.

        Returns its batch, and any last row whose quoted cell goes on past the block.
        """
        keys: list[str] = []
        others: list[tuple[int, list[str]]] = [(index, []) for index in self.columns[1:]]
        unread = None
        first = self.keys[0]
        decorated = self._may_be_decorated(block)
        # A row of the usual width, with a key that is not the header's name, needs no more checks.
        usual = self.width if max(self.columns) < self.width else -1
        name = self.header[first] if self.header else None
        try:
            for end, cells in split(block.data.decode(), self.separator, self.quotes, last=last):
                key = cells[first].strip() if len(cells) == usual else ""
                if decorated and DECORATION.fullmatch(" ".join(cells)):
                    key = Skip.DECORATION
                elif not key or key == name or end > len(keys) + 1:
                    if len(cells) > self.width and not must_close_quotes(self.separator):
                        cells = rejoined(cells, self.separator, self.width)
                    key = self._key(cells, block.line + len(keys))
                keys.append(key)
                while len(keys) < end:
                    keys.append(Skip.CONTINUED)
                for index, column in others:
                    column.append(cells[index] if index < len(cells) else "")
                    column += [""] * (end - len(column))
        except csv.Error as error:
            line = block.line + len(keys)
            if "end of data" not in str(error):
                raise self._unclosed_quote(line, "is not closed at the end of its cell") from None
            unread = block.after(line - 1)
        return KeyBatch([keys, *(column for _, column in others)], block.line), unread

    def _key(self, cells: list[str], line: int) -> str:
        """A row's first key cell, or the `Skip` that says why it is no request."""
        if not has_width(cells, self.width) or len(cells) <= max(self.keys):
            if not "".join(cells).strip():
                return Skip.BLANK
            self._check_length(cells, line)
        key = cells[self.keys[0]].strip()
        if not key and not any(cells[index].strip() for index in self.keys):
            return Skip.NO_KEY if "".join(cells).strip() else Skip.BLANK
        if "\n" in key:
            raise self._unclosed_quote(line, "is not closed on the key's line")
        if (self.width > 1 or self.has_borders) and [cell.strip() for cell in cells] == self.header:
            return Skip.HEADER
        return key

    def _may_be_decorated(self, block: TextBlock) -> bool:
        """Whether the block may hold borders or footers. Elsewhere, such lines count as keys."""
        counts_rows = b")" in block.data and b" rows)" in block.data  # one byte is quicker to find
        return self.has_borders or (counts_rows and not self.literal)

    def _check_length(self, cells: list[str], line: int) -> None:
        """Refuse a row of unusual length if its key may be missing or cut; else warn once."""
        found = f"{counted(len(cells), 'column')} where the table has {self.width}"
        if len(cells) <= max(self.keys):
            raise self.text.error(line, f"{found}, and no key; {_BY_PATTERN}")
        if len(cells) > self.width and not self.options.column:  # the key may be cut in two
            option = shell_command("--column", self.report.column or 1)
            raise self.text.error(
                line,
                f"{found}; put quotes around a cell that holds the separator, or if rows do "
                f"differ in length, give {option}",
            )
        if not self.uneven:
            self.report.warn(f"rows differ in length, first at line {line:,}: {found}")
        self.uneven = True

    def _unclosed_quote(self, line: int, problem: str) -> InputError:
        """The error for a quote that is not closed, with the option that reads the file anyway."""
        way_out = _AS_LINES if self.width == 1 else _BY_PATTERN
        return self.text.error(line, f'an unclosed quote: a " {problem}; {way_out}')

    def _parse_in_bulk(self, block: TextBlock) -> KeyBatch | None:
        """Parse a block all at once, or return None if its rows need looking at one by one."""
        # Between pipes, only a border line such as |---|---| can have the shape of a row.
        if self._may_be_decorated(block) and (self.separator != "|" or b"---" in block.data):
            return None
        whole_lines = self.separator == WHOLE_LINE and len(self.columns) == 1
        verbatim = whole_lines and not (self.quotes and b'"' in block.data)
        if not (self.text.large and block.size):
            return KeyBatch([block.lines()], block.line) if verbatim else None
        import polars as pl

        if verbatim:
            return KeyBatch([pl.read_lines(block.data).to_series()], block.line)
        data, mark = block.data, delimiter(self.separator).encode()
        if mark != self.separator.encode():
            data = data.replace(self.separator.encode(), mark)
        shape, lines = _shape(data, mark, block.size)
        # Where a quote may be a mere character, polars is trusted only with two to a cell.
        only_in_pairs = b'"""' not in shape and b'"' not in shape.replace(b'""', b"")
        quotes = only_in_pairs or must_close_quotes(self.separator)
        if b'"' in shape:
            if quotes and mark != b" " and _pads_a_quote(data, mark):
                return None
            shape = re.sub(rb'"[^"\n]*"' if quotes else b'"', b"", shape.replace(b'""', b""))
        rows_are_alike = shape == (mark * (self.width - 1) + b"\n") * lines
        if not rows_are_alike or max(self.columns) >= self.width:
            return None
        if mark == b" " and _is_padded(data):
            return None
        wanted = sorted(set(self.columns))
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=mark.decode(),
                columns=wanted,
                infer_schema=False,
                quote_char='"' if quotes else None,
            )
        except pl.exceptions.PolarsError:
            return None
        if not quotes:
            inner = pl.all().str.extract('^ *"((?:[^"]|"")*)" *$').str.replace_all('""', '"')
            frame = frame.select(inner.fill_null(pl.all()))
        columns = [frame.to_series(wanted.index(index)) for index in self.columns]
        keys = columns[0]
        header = self.header and keys.eq(self.header[self.keys[0]]).any()
        if len(keys) != block.size or keys.has_nulls() or header:
            return None
        return KeyBatch(columns, block.line)


def _shape(data: bytes, separator: bytes, lines: int) -> tuple[bytes, int]:
    """The block's separators, quotes and line ends alone, and how many lines those are.

    If all the lines have the same shape, only the first is returned.
    """
    shape = data.translate(None, bytes(set(range(256)) - set(separator + b'"\n')))
    first = shape[: shape.index(b"\n") + 1]
    return (first, 1) if shape == first * lines else (shape, lines)


def _pads_a_quote(data: bytes, mark: bytes) -> bool:
    """Whether a cell may start with spaces and then a quote, which polars would keep."""
    return b" " in data and b' "' in data and bool(re.search(b'[\n%b] +"' % mark, b"\n" + data))


def _is_padded(data: bytes) -> bool:
    """Whether cells are set apart by anything more than one space."""
    gaps = np.frombuffer(data, np.uint8) <= ord(" ")
    return bool(gaps[0] or (gaps[1:] & gaps[:-1]).any() or b"\t" in data)
