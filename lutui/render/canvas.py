"""A grid of styled cells, to draw on with or without the app."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from rich.cells import cell_len
from rich.text import Text

MUTED = "$foreground 65%"
FAINT = "$foreground 30%"


class Canvas:
    """A grid of characters with styles. Whatever is drawn outside it is clipped.

    A style is as in Textual's markup: `bold $text-error`.
    """

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.rows = [[(" ", "")] * width for _ in range(height)]

    def put(self, x: int, y: int, text: str, style: str = "") -> int:
        """Write rightward from (x, y), and return the column after the text."""
        cells = text if text.isascii() else _cells(text)
        start, stop = max(x, 0), min(x + len(cells), self.width)
        if 0 <= y < self.height and start < stop:
            row = self.rows[y]
            row[start:stop] = [(cell, style) for cell in cells[start - x : stop - x]]
            for edge in start, stop:  # blank what is left of a wide character that an edge cuts
                before = row[edge - 1][0] if edge else " "
                after = row[edge][0] if edge < self.width else " "
                if after and cell_len(before) == 2:
                    row[edge - 1] = (" ", row[edge - 1][1])
                elif not after and cell_len(before) != 2:
                    row[edge] = (" ", row[edge][1])
        return x + len(cells)

    def put_right(self, stop: int, y: int, text: str, style: str = "") -> int:
        """Write up to the column before `stop`, and return the text's first column."""
        start = stop - cell_len(text)
        self.put(start, y, text, style)
        return start

    def label(self, x: int, y: int, text: str, style: str = "") -> None:
        """Write centred on x, as far as the edges allow."""
        width = cell_len(text)
        self.put(max(0, min(x - width // 2, self.width - width)), y, text, style)

    def rule(self, y: int, title: str) -> int:
        """Draw a line across row y with a title in it, and return the column after the title."""
        self.put(0, y, "─" * self.width, FAINT)
        return self.put(0, y, f"{title} ", "bold")

    def paste(self, x: int, y: int, other: "Canvas") -> None:
        """Copy another canvas onto this one, with its top left corner at (x, y)."""
        for row, cells in enumerate(other.rows, y):
            if 0 <= row < self.height and 0 <= x <= self.width - other.width:
                self.rows[row][x : x + other.width] = cells
                continue
            column = x
            for text, style in stretches(cells):
                column = self.put(column, row, text, style)

    def text(self) -> Text:
        """The canvas as Rich text, to print. Its styles must be Rich's, or MUTED or FAINT."""
        lines = [
            Text.assemble(*((t, "dim" if s in (MUTED, FAINT) else s) for t, s in stretches(row)))
            for row in self.rows
        ]
        for line in lines:
            line.rstrip()
        return Text("\n").join(lines)


def stretches(cells: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Join neighbouring cells of one style, and yield each text with its style."""
    for style, same in groupby(cells, key=itemgetter(1)):
        yield "".join(map(itemgetter(0), same)), style


def graphemes(text: str) -> Sequence[str]:
    """Split text into what is drawn as one sign: a letter with its accents, or joined emoji."""
    if text.isascii():
        return text
    signs: list[str] = []
    for character in text:
        if signs and (not cell_len(character) or _joins(signs[-1], character)):
            signs[-1] += character
        elif cell_len(character):
            signs.append(character)
    return signs


def _joins(sign: str, character: str) -> bool:
    """Whether the character takes no room after the sign, as after a zero-width joiner."""
    return cell_len(sign + character) == cell_len(sign)


@lru_cache(4096)
def _cells(text: str) -> tuple[str, ...]:
    """Split text into cells: one for each grapheme, and then '' if that is a wide one."""
    return tuple(cell for sign in graphemes(text) for cell in (sign, "")[: cell_len(sign)])
