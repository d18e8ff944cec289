"""Where the lists go on the stage, and which part of each is in sight."""

from collections.abc import Mapping
from typing import NamedTuple

from lutui.app.replay.panel import View
from lutui.engine.story import Moment

# A list takes a ruler and its items; with more room, a title above them; with more still, boxes.
BARE, TITLED, BOXED = 2, 3, 5


class Placement(NamedTuple):
    left: int  # the column of the first cell
    pitch: int  # columns from one cell to the next
    cells: int  # in sight, in each list
    rows: int  # of each list
    tops: dict[str, int]  # each list's first row, from the top down
    gap: int  # rows between lists

    def column(self, slot: float) -> int:
        """Where the cell starts that is `slot` places after the first one in sight."""
        return self.left + round(slot * self.pitch)

    def middle(self, slot: float) -> int:
        return self.column(slot) + (self.pitch - 2) // 2


def grid_for(view: View, width: int, height: int) -> Placement:
    run, n = view.run, view.run.trace.n
    specs = [spec for spec in run.lists if spec in view.moment.board.orders]
    specs = specs[: max(height // BARE, specs.index(run.star) + 1)]
    fits = (height + 1) // len(specs) > BOXED and width >= min(n, 12) * (min(run.name_width, 3) + 5)
    rows = BOXED if fits else TITLED if height >= len(specs) * TITLED else BARE
    spare = max(height - len(specs) * rows, 0)
    gap = 2 if spare > 2 * len(specs) else int(spare >= len(specs) - 1)
    top = (spare - gap * (len(specs) - 1) + 1) // 2
    tops = {spec: top + index * (rows + gap) for index, spec in enumerate(specs)}

    longest = max(len(run.labels[spec]) for spec in specs)
    left = 2 if rows > BARE else max(8, min(longest + 2, 12))
    room, trim = width - left, 5 if rows == BOXED else 3  # a gap, a mark, a margin; a box's sides
    fitting = min(max(run.name_width + trim, 14 if rows == BOXED else 10), room // n)
    readable = min(run.name_width, 8 if width < 120 else 12) + trim
    pitch = max(fitting, readable, len(str(n)) + 3, 5)
    return Placement(left, pitch, max(1, min(n, room // pitch)), rows, tops, gap)


def follow(
    firsts: Mapping[str, int], moment: Moment, item: int | None, grid: Placement
) -> dict[str, int]:
    """The first position in sight in each list, so that `item` and its move can be seen.

    The lists scroll together when they can, and no more often than they must.
    """
    spans = {}
    for spec in grid.tops:
        at = to = 1 if item is None else moment.board.position(spec, item)
        if (move := moment.move_in(spec)) is not None and move.item == item:
            to = move.source if abs(move.source - at) < grid.cells else at
        spans[spec] = min(at, to), max(at, to)
    n, low, high = len(moment.cast.names), min(min(spans.values())), max(map(max, spans.values()))
    if high - low < grid.cells:
        first = _window(firsts.get(moment.cast.star, 1), low, high, grid.cells, n)
        return dict.fromkeys(spans, first)
    return {spec: _window(firsts.get(spec, 1), *spans[spec], grid.cells, n) for spec in spans}


def _window(first: int, low: int, high: int, cells: int, n: int) -> int:
    if not first <= low <= high < first + cells:
        first = 1 if high <= cells else low - (cells - (high - low + 1)) // 2
    return max(1, min(first, n - cells + 1))
