"""Names cut to a width, so that different ones still look different."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from os.path import commonprefix

from rich.cells import cell_len

from lutui.render.canvas import graphemes
from lutui.support.text import visible

COMPARED = 3000  # names that are compared at once; any later one is numbered if it clashes
ROUNDS = 3  # of moving on to where clashing names differ


@lru_cache(4096)
def shorten(name: str, cells: int) -> str:
    """A name made safe and no wider than `cells`. Keys often differ at the end, so that stays."""
    text = visible(name) if name.strip() else visible(f'"{name}"')
    if cell_len(text) <= cells:
        return text
    if cells < 1:
        return ""
    head = "".join(_fitting(graphemes(text[: 4 * cells]), (cells - 1) // 3))
    tail = _fitting(reversed(graphemes(text[-8 * cells :])), cells - 1 - cell_len(head))
    return f"{head}…{''.join(reversed(tail))}"


class ShortNames:
    """Gives each item of a list a name that fits a width, and that no other item has.

    Names that `shorten` would make alike are cut to the part where they differ. If that does not
    tell them apart, they end in the item's starting position, as `…html#12`.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._by_width: dict[int, tuple[dict[int, str], dict[str, int]]] = {}

    def __call__(self, item: int, cells: int) -> str:
        """The item's name in that many cells. Only a number that does not fit makes it wider."""
        if cells not in self._by_width:
            labels = _told_apart(self._names[:COMPARED], cells)
            self._by_width[cells] = labels, {_look(label): each for each, label in labels.items()}
        labels, owners = self._by_width[cells]
        if item not in labels:
            label = shorten(self._names[item], cells)
            free = owners.setdefault(_look(label), item) == item
            labels[item] = label if free else _numbered(self._names[item], item, cells)
        return labels[item]


def _told_apart(names: Sequence[str], cells: int) -> dict[int, str]:
    """A label of its own for each of the names, by index."""
    labels = {item: shorten(name, cells) for item, name in enumerate(names)}
    for _ in range(ROUNDS):
        for group in _clashes(labels):
            texts = {item: visible(names[item]) for item in group}
            shared = commonprefix(list(texts.values()))  # noqa: RUF071, for they are not paths
            start = len(re.sub(rf"\w{{0,{cells // 3}}}$", "", shared))  # back to a word's start
            for item, text in texts.items():
                if cell_len(text) > cells > 2:
                    labels[item] = _cut_at_end(f"…{text[start:]}" if start else text, cells)
    for group in _clashes(labels):
        labels |= {item: _numbered(names[item], item, cells) for item in group}
    return labels


def _clashes(labels: dict[int, str]) -> list[list[int]]:
    """The groups of items whose labels look alike."""
    groups = defaultdict(list)
    for item, label in labels.items():
        groups[_look(label)].append(item)
    return [group for group in groups.values() if len(group) > 1]


def _look(label: str) -> str:
    """The label as the eye has it, with one kind of space and one way to write an accent."""
    return label if label.isascii() else unicodedata.normalize("NFC", re.sub(r"\s", " ", label))


def _numbered(name: str, item: int, cells: int) -> str:
    """As much of the name as fits before the item's starting position."""
    number = f"#{item + 1}"
    return shorten(name, cells - len(number)) + number


def _cut_at_end(text: str, cells: int) -> str:
    """The text, or as much of its start as fits before an ellipsis."""
    if cell_len(text) <= cells:
        return text
    return "".join(_fitting(graphemes(text[: 8 * cells]), cells - 1)) + "…"


def _fitting(pieces: Iterable[str], cells: int) -> list[str]:
    """The first pieces, as many as fit in that many cells."""
    fitting = []
    for piece in pieces:
        cells -= cell_len(piece)
        if cells < 0:
            break
        fitting.append(piece)
    return fitting
