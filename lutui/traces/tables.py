"""Tables, and files of one key a line, which are tables of one column.

The csv module decides what a row means. Polars is many times quicker, but it drops or shifts rows
that are malformed, so it gets only the blocks whose every line has the same plain shape.
"""

import csv
import re
from collections.abc import Iterator

import numpy as np

from lutui.text import counted
from lutui.traces import limits
from lutui.traces.columns import Columns
from lutui.traces.headers import counts_columns, fits, starts_with_names
from lutui.traces.keys import Batch, Skip, overlapped
from lutui.traces.layout import WHOLE_LINE, find_layout, split
from lutui.traces.reading import Options, Reading
from lutui.traces.text import Block, Text

_AS_LINES = "--format lines takes each whole line as a key"


def read_table(text: Text, options: Options, reading: Reading) -> Iterator[Batch]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE))
    return _Table(text, options, reading).batches()


class _Table:
    def __init__(self, text: Text, options: Options, reading: Reading) -> None:
        layout = find_layout(text.head, options, reading)
        self.text, self.separator, self.width = text, layout.separator, layout.width
        self.quotes, self.ahead = layout.quotes, text.large and options.limit is None
        reading.format, reading.header = layout.format, options.header
        if options.header is None:
            reading.header = layout.named or starts_with_names(layout.rows, options, text.name)

        first, *rest = layout.rows
        self.header = first.cells if reading.header else None
        body = [row.cells for row in (rest if self.header else layout.rows)]
        body = [cells for cells in body if fits(cells, self.width)]
        # To go by names that count from 0 would shift --column, which counts from 1.
        names = self.header if self.header and not counts_columns(first) else [""] * self.width
        columns = Columns(names, body, hint=f". Or {_AS_LINES}")
        self.columns = columns.choose(options, reading)
        if self.separator == WHOLE_LINE and not self.header:
            reading.column = reading.header = None

        title = layout.title[-1].end if layout.title else 0
        reading.skip("of title", len(layout.title), text.start)
        above = first.end if self.header else title
        reading.skip("blank", above - len(layout.title) - bool(self.header), None)
        self.above = text.start - 1 + above

    def batches(self) -> Iterator[Batch]:
        unread = None  # a row whose quoted cell goes on in the next block
        blocks = (block.after(self.above) for block in self.text.blocks())
        for block, batch in overlapped(blocks, self._plain_batch, self.ahead):
            if unread:
                block = Block(unread.line, unread.size + block.size, unread.data + block.data)
            if unread or not batch:
                batch, unread = self._careful_batch(block)
            yield batch
            if unread and len(unread.data) > limits.MAX_LINE:
                break
        if unread:
            raise self.text.error(unread.line, self._quote_problem("is never closed"))

    def _careful_batch(self, block: Block) -> tuple[Batch, Block | None]:
        keys: list[str] = []
        values: list[str] = []
        reader = split(block.lines(), self.separator, self.quotes, strict=True)
        unread = None
        try:
            for cells in reader:
                keys.append(self._key(cells, block.line + len(keys)))
                values.append(cells[self.columns[-1]] if len(cells) >= self.width else "")
                while len(keys) < reader.line_num:
                    keys.append(Skip.CONTINUED)
                    values.append("")
        except csv.Error as error:
            line = block.line + len(keys)
            if "end of data" not in str(error):
                problem = self._quote_problem("is not closed at the end of its cell")
                raise self.text.error(line, problem) from None
            unread = block.after(line - 1)
        return Batch(keys, block.line, values if len(self.columns) > 1 else None), unread

    def _key(self, cells: list[str], line: int) -> str:
        key = cells[self.columns[0]].strip() if fits(cells, self.width) else None
        if not key:
            if not "".join(cells).strip():
                return Skip.BLANK
            if key is None:
                found = counted(len(cells), "column")
                raise self.text.error(
                    line, f"{found} where the table has {self.width}; {_AS_LINES}"
                )
            return Skip.NO_KEY
        if "\n" in key:
            raise self.text.error(line, self._quote_problem("is not closed on the key's line"))
        if self.header and self.width > 1 and key == self.header[self.columns[0]]:
            return Skip.HEADER if [cell.strip() for cell in cells] == self.header else key
        return key

    def _quote_problem(self, problem: str) -> str:
        return f'an unclosed quote: a " {problem}' + f"; {_AS_LINES}" * (self.width == 1)

    def _plain_batch(self, block: Block) -> Batch | None:
        verbatim = self.separator == WHOLE_LINE and not (self.quotes and b'"' in block.data)
        if not (self.text.large and block.size):
            return Batch(block.lines(), block.line) if verbatim else None
        import polars as pl

        data = block.data
        if verbatim:
            return Batch(pl.read_lines(data).to_series(), block.line)
        if not self._is_plain(data, block.size):
            return None
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=self.separator,
                columns=sorted(self.columns),
                infer_schema=False,
            )
        except pl.exceptions.PolarsError:
            return None
        keys, *values = (frame.to_series(sorted(self.columns).index(i)) for i in self.columns)
        header = self.header and keys.eq(self.header[self.columns[0]]).any()
        if len(keys) != block.size or keys.has_nulls() or header:
            return None
        return Batch(keys, block.line, *values)

    def _is_plain(self, data: bytes, lines: int) -> bool:
        """Whether each line has the table's number of separators, outside quotes that it closes."""
        separator = self.separator.encode()
        shape = data.translate(None, bytes(set(range(256)) - set(separator + b'"\n')))
        if shape == (first := shape[: shape.index(b"\n") + 1]) * lines:
            shape, lines = first, 1
        if b'"' in shape:
            if separator != b" " and _pads_a_quote(data, separator):
                return False
            shape = re.sub(rb'"[^"\n]*"', b"", shape.replace(b'""', b""))
        if separator == b" " and _is_padded(data):
            return False
        return shape == (separator * (self.width - 1) + b"\n") * lines


def _pads_a_quote(data: bytes, separator: bytes) -> bool:
    """Whether a cell may start with spaces and then a quote, which polars would keep."""
    return (
        b" " in data and b' "' in data and bool(re.search(b'[\n%b] +"' % separator, b"\n" + data))
    )


def _is_padded(data: bytes) -> bool:
    """Whether cells are set apart by anything more than one space."""
    gaps = np.frombuffer(data, np.uint8) <= ord(" ")
    return bool(gaps[0] or (gaps[1:] & gaps[:-1]).any() or b"\t" in data)
