"""Tables for the terminal. A cell is always shown as text, and never read as markup."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from lutui.support.text import visible

if TYPE_CHECKING:
    from rich.console import Console

_NUMERIC = re.compile(r"-?\d|–|$")  # a cell that starts with a number, or holds none


def padded(texts: Iterable[str]) -> list[str]:
    """The texts as a left column: all of one width, with a gap after the longest."""
    texts = list(texts)
    width = max(map(len, texts), default=0) + 2
    return [text.ljust(width) for text in texts]


def field_lines(fields: Sequence[tuple[str, str]]) -> str:
    """A line for each label and its value, with the values aligned."""
    labels = padded(label for label, _ in fields)
    pairs = zip(labels, fields, strict=True)
    return "\n".join(f"{label}{visible(value)}".rstrip() for label, (_, value) in pairs)


def print_table(
    out: "Console",
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    title: str = "",
    bold_row: str | None = None,
) -> None:
    """Print a blank line and a table, whose first column names the rows.

    Columns of words wrap. A table of numbers that is too wide goes on in another one below.
    """
    from rich import box  # Rich is slow to import, and `lutui advice` does without it
    from rich.cells import cell_len
    from rich.table import Table
    from rich.text import Text

    lines = [[visible(str(cell)) for cell in line] for line in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    others = list(range(1, len(widths)))
    numeric = [i for i in others if all(_NUMERIC.match(line[i]) for line in lines[1:])]
    groups = _column_groups(widths, out.width) if numeric == others else [[0, *others]]
    for group in groups:
        # One space always parts the columns. There is a second if it fits, or words wrap anyway.
        roomy = numeric != others or sum(widths[i] + 2 for i in group) - 2 <= out.width
        padding = (0, 1 if roomy else 0, 0, 0)
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=padding)
        for i in group:
            heading = Text(lines[0][i])
            table.add_column(heading, justify="right" if i in numeric else "left", overflow="fold")
        for line in lines[1:]:
            style = "bold" if line[0] == bold_row else None
            table.add_row(*(Text(line[i]) for i in group), style=style)
        out.print()
        if title and group is groups[0]:
            out.print(Text(visible(title), "bold"))
        out.print(table)


def _column_groups(widths: list[int], screen_width: int) -> list[list[int]]:
    """Split the columns' indices into groups that fit the screen, each starting with column 0."""
    room = screen_width - min(widths[0], screen_width // 2)  # longer names wrap
    groups = [[0]]
    used = 0
    for index, width in enumerate(widths[1:], 1):
        if used and used + width + 1 > room:
            groups.append([0])
            used = 0
        groups[-1].append(index)
        used += width + 1
    return groups
