"""The lists on screen: where each goes, how it is drawn, and how its items travel."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from rich.cells import cell_len
from textual import events
from textual.message import Message

from lutui.app.replay.view import FREE, PAID, TONES, View, ViewPart
from lutui.app.widgets import FAINT, MUTED, Canvas
from lutui.replay.frames import Board, Cursor
from lutui.replay.gauges import Tone
from lutui.replay.story import Mark
from lutui.support.text import visible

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
    specs = [spec for spec in run.lists if spec in view.cursor.board.orders]
    specs = specs[: max(height // BARE, specs.index(run.primary) + 1)]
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
    firsts: Mapping[str, int], cursor: Cursor, item: int | None, grid: Placement
) -> dict[str, int]:
    """The first position in sight in each list, so that `item` and its move can be seen.

    The lists scroll together when they can, and no more often than they must.
    """
    spans = {}
    for spec in grid.tops:
        at = to = 1 if item is None else cursor.board.position(spec, item)
        if (move := cursor.move_in(spec)) is not None and move.item == item:
            to = move.source if abs(move.source - at) < grid.cells else at
        spans[spec] = min(at, to), max(at, to)
    n, low, high = len(cursor.cast.names), min(min(spans.values())), max(map(max, spans.values()))
    if high - low < grid.cells:
        first = _window(firsts.get(cursor.cast.primary, 1), low, high, grid.cells, n)
        return dict.fromkeys(spans, first)
    return {spec: _window(firsts.get(spec, 1), *spans[spec], grid.cells, n) for spec in spans}


def _window(first: int, low: int, high: int, cells: int, n: int) -> int:
    if not first <= low <= high < first + cells:
        first = 1 if high <= cells else low - (cells - (high - low + 1)) // 2
    return max(1, min(first, n - cells + 1))


THIN, THICK, DOUBLE = "╭─╮│╰╯", "┏━┓┃┗┛", "╔═╗║╚╝"
PAID_SWAP = "paid swaps"
Legend = dict[str, tuple[str, str]]  # for each meaning, its glyph and style


@dataclass
class Lane:
    canvas: Canvas
    view: View
    grid: Placement
    spec: str
    first: int  # position in sight
    legend: Legend  # gets each mark that is drawn

    def __post_init__(self) -> None:
        self.cursor, self.board = self.view.cursor, self.view.cursor.board
        self.colour, self.n = self.view.colour(self.spec), self.view.run.trace.n
        self.ruler = self.grid.tops[self.spec] + (self.grid.rows > BARE)
        self.row = self.ruler + 1 + (self.grid.rows == BOXED)  # of the items' names
        self.positions = range(self.first, self.first + self.grid.cells)
        moves = (m for m in self.cursor.moves if self.cursor.cast.moved_by(m.line) == self.spec)
        self.paid_for = {move.item for move in moves if move.paid}
        self.detailed = bool({"code", "item"} & set(self.view.panels))

    def draw(self, origin: Board, phase: float) -> None:
        """The items are a share `phase` of the way from their places in `origin`."""
        if self.grid.rows > BARE:
            self._title()
        self._trail()
        self._ruler()
        ways = []
        for position in self.positions:
            item = self.board.item(self.spec, position)
            known = phase < 1 and self.spec in origin.orders
            was = origin.position(self.spec, item) if known else position
            ways.append((abs(was - position), was > position, item, was, position))
        subject = self.cursor.subject
        for _, _, item, was, position in sorted(ways, key=lambda way: (way[2] == subject, way)):
            was = max(self.first, min(was, self.positions[-1]))
            lifted = item == subject and was != position and 0.08 < phase < 0.92
            self._item(item, was + (position - was) * phase - self.first, lifted)
        self._margins()

    def _explained(self, glyph: str, style: str, meaning: str) -> tuple[str, str]:
        self.legend.setdefault(meaning, (glyph, style))
        return glyph, style

    def _marked(self, mark: Mark) -> tuple[str, str]:
        return self._explained(mark.glyph, TONES[mark.tone], mark.meaning)

    def _title(self) -> None:
        canvas, run, y = self.canvas, self.view.run, self.ruler - 1
        canvas.put(1, y, "─" * (canvas.width - 2), FAINT)
        label = visible(run.labels[self.spec], canvas.width // 3)
        x = canvas.put(1, y, f"{label} ", f"bold {self.colour}")
        stop = canvas.put_right(
            canvas.width - 1, y, f"{self.cursor.costs[self.spec].total:,}", f"bold {self.colour}"
        )
        stop = canvas.put_right(stop, y, " cost so far ", MUTED)
        if self.grid.cells < self.n:
            self.overview(y, range(max(x, 10), min(stop, canvas.width - 26)))
        elif role := run.role(self.cursor, self.spec):
            canvas.put(x, y, f" {visible(role, max(stop - x - 3, 1))} ", MUTED)

    def overview(self, y: int, columns: range) -> None:
        """The whole list on one line, with the part in sight and the request marked."""
        canvas = self.canvas
        start = canvas.put(columns.start, y, " 1 ", MUTED)
        width = canvas.put_right(columns.stop, y, f" {self.n:,} ", MUTED) - start
        if width < 2:
            return

        def column(position: int) -> int:
            return start + (position - 1) * width // self.n

        canvas.put(start, y, "─" * width, self.colour)
        if move := self.cursor.move_in(self.spec):
            low, high = sorted([column(move.source), column(move.target)])
            line, style = ("═", PAID) if move.paid else ("╌", FREE)
            canvas.put(low, y, line * (high - low + 1), style)
        window = range(column(self.first), column(self.positions[-1]) + 1)
        self._explained("█", MUTED, "in sight")
        canvas.put(window.start, y, "█" * len(window), self.colour)
        if (item := self.cursor.episode.item) is not None:
            at = column(self.board.position(self.spec, item))
            canvas.put(at, y, "▸", f"bold {self.colour}" + " reverse" * (at in window))

    def _margins(self) -> None:
        canvas, left = self.canvas, self.grid.left
        if self.grid.rows == BARE:
            label = visible(self.view.run.labels[self.spec], left - 1 - (self.first > 1))
            canvas.put(1, self.row, label, f"bold {self.colour}")
        if self.first > 1:
            canvas.put(left - 1, self.row, "‹", MUTED)
        if self.positions[-1] < self.n:
            canvas.put(self.grid.column(self.grid.cells) - 1, self.row, "›", MUTED)

    def _ruler(self) -> None:
        for slot, position in enumerate(self.positions):
            text, style = str(position), f"{self.colour} 75%"
            if mark := self.cursor.story.position_mark(
                self.cursor, self.spec, position, self.detailed
            ):
                glyph, style = self._marked(mark)
                text = glyph + text
            self.canvas.put(self._ruled(slot) - len(text) + 1, self.ruler, text, style)

    def _ruled(self, slot: int) -> int:
        """The column in which a position's number ends."""
        return self.grid.middle(slot) + len(str(self.positions[-1])) // 3

    def _trail(self) -> None:
        """An arrow through the ruler: dotted for a free move, doubled and priced for a paid one."""
        move, grid = self.cursor.move_in(self.spec), self.grid
        if move is None:
            return
        line, style = ("═", PAID) if move.paid else ("╌", FREE)
        self._explained(*(("◀$", style, PAID_SWAP) if move.paid else ("◀╌", style, "free move")))
        head, tail = (self._ruled(at - self.first) for at in (move.target, move.source))
        start, stop = max(head, grid.left), min(tail, grid.column(grid.cells) - 1)
        self.canvas.put(start, self.ruler, line * (stop - start), style)
        if move.target in self.positions:
            self.canvas.put(head + 1, self.ruler, "◀$" if move.paid else "◀", f"bold {style}")

    def _item(self, item: int, slot: float, lifted: bool) -> None:
        mark, style = self._look(item)
        boxed, picked = self.grid.rows == BOXED, item == self.view.picked
        x, y, width = self.grid.column(slot), self.row - lifted, self.grid.pitch - 1
        inside = width - 2 * boxed
        name = self.view.name(item, inside - 2)
        text = f"{' ' * ((inside - cell_len(name)) // 2 - 1)}{mark}{name}"
        text += " " * (inside - cell_len(text))
        if picked:
            meaning = "watched" if self.view.selected is None else "selected"
            self._explained("╔╗" if boxed else "[]", "bold", meaning)
            style += " bold underline"
            if not boxed:
                text = f"{text[0].strip() or '['}{text[1:-1]}]"
        if not boxed:
            self.canvas.put(x, y, text, style if "reverse" in style else f"{style} on $panel")
            return
        box = DOUBLE if picked else THICK if item == self.cursor.episode.item else THIN
        edge = FAINT if box == THIN else self.colour
        self.canvas.put(x, y - 1, box[0] + box[1] * inside + box[2], edge)
        self.canvas.put(x, y, box[3] + " " * inside + box[3], edge)
        self.canvas.put(x + 1, y, text, style)
        self.canvas.put(x, y + 1, box[4] + box[1] * inside + box[5], edge)

    def _look(self, item: int) -> tuple[str, str]:
        """An item's mark and style."""
        cursor = self.cursor
        mark = cursor.story.item_mark(cursor, self.spec, item, self.view.inspected, self.detailed)
        if mark is not None and mark.tone is Tone.BAD:
            glyph, style = self._marked(mark)
        elif item == cursor.episode.item:
            glyph, _ = self._marked(mark) if mark else self._explained("▸", "bold", "requested")
            style = self.colour
        elif item in self.paid_for:
            glyph, style = self._explained("$", PAID, PAID_SWAP)
        else:
            return (" ", "") if mark is None else self._marked(mark)
        return glyph, f"bold reverse {style}"


class Stage(ViewPart):
    @dataclass
    class Picked(Message):
        item: int | None

    @dataclass
    class Wheeled(Message):
        way: int

    def __init__(self) -> None:
        super().__init__()
        self.firsts: dict[str, int] = {}  # the first position in sight, in each list
        self.grid: Placement | None = None
        self.waiting = ""  # shown until there is a view
        self.painted = threading.Event()
        self._followed: int | None = None
        self._origin: Board | None = None
        self._departed = self._duration = 0.0

    def on_mount(self) -> None:
        self._frames = self.set_interval(1 / 40, self._next_frame, pause=True)

    def show(self, view: View) -> None:
        if self.view is None or view.cursor is not self.view.cursor:
            self._origin, self._followed = None, view.cursor.subject
        elif view.selected != self.view.selected:
            self._followed = view.inspected
        super().show(view)

    def travel_from(self, origin: Board, seconds: float) -> None:
        """Let the items of the view just shown arrive from their places in `origin`."""
        assert self.view is not None
        if self.view.cursor.board.differs_from(origin) and self.app.animation_level != "none":
            self._origin, self._departed, self._duration = origin, time.monotonic(), seconds
            self._frames.resume()

    def _next_frame(self) -> None:
        if self.phase == 1:
            self._origin = None
            self._frames.pause()
        self.redraw()

    @property
    def phase(self) -> float:
        """How far the items have got, from 0 to 1, easing in and out."""
        if self._origin is None:
            return 1
        share = min((time.monotonic() - self._departed) / self._duration, 1)
        return share * share * (3 - 2 * share)

    def draw(self, canvas: Canvas) -> None:
        if self.view is None:
            canvas.label(canvas.width // 2, canvas.height // 2, self.waiting, MUTED)
        super().draw(canvas)

    def paint(self, canvas: Canvas, view: View) -> None:
        height = canvas.height - 1  # the legend has the last row
        if view.selected is not None and "item" not in view.panels:
            height -= 1
            _glance(canvas, height, view, view.selected)
        grid = grid_for(view, canvas.width, height)
        # With no titles to hold the overviews, the algorithm's own list gets a row for its one.
        overview = grid.rows == BARE and grid.cells < view.run.trace.n
        self.grid = grid = grid_for(view, canvas.width, height - 1) if overview else grid
        self.firsts = follow(self.firsts, view.cursor, self._followed, grid)
        phase, legend = self.phase, Legend()
        if view.inspected is not None and grid.gap and grid.rows == BARE and phase == 1:
            self._link(canvas, view, view.inspected, grid)
        for spec in grid.tops:
            lane = Lane(canvas, view, grid, spec, self.firsts[spec], legend)
            lane.draw(self._origin or view.cursor.board, phase)
            if overview and spec == view.run.primary:
                canvas.put(1, height - 1, "all of", MUTED)
                x = canvas.put(8, height - 1, view.run.labels[spec], lane.colour)
                lane.overview(height - 1, range(x, canvas.width))
        if hidden := sum(spec not in grid.tops for spec in view.run.lists):
            legend[f"{'list' if hidden == 1 else 'lists'} with no room"] = f"+{hidden}", "bold"
        _legend(canvas, legend)
        self.painted.set()

    def _link(self, canvas: Canvas, view: View, item: int, grid: Placement) -> None:
        """A thread through the item's place in each list."""
        slots = {s: view.cursor.board.position(s, item) - self.firsts[s] for s in grid.tops}
        for upper, lower in pairwise(grid.tops):
            if not (0 <= slots[upper] < grid.cells and 0 <= slots[lower] < grid.cells):
                continue
            a, b = grid.middle(slots[upper]), grid.middle(slots[lower])
            y, span = grid.tops[upper] + grid.rows, "─" * (abs(a - b) - 1)
            canvas.put(
                min(a, b), y, "│" if a == b else f"╰{span}╮" if a < b else f"╭{span}╯", FAINT
            )
            for row in range(y + 1, grid.tops[lower]):
                canvas.put(b, row, "│", FAINT)

    def on_click(self, event: events.Click) -> None:
        at, grid = event.get_content_offset(self), self.grid
        if self.view is None or grid is None or at is None:
            return
        slot, item = (at.x - grid.left) // grid.pitch, None
        for spec, top in grid.tops.items():
            if top <= at.y < top + grid.rows and 0 <= slot < grid.cells:
                item = self.view.cursor.board.item(spec, self.firsts[spec] + slot)
        self.post_message(self.Picked(item))

    def on_mouse_scroll_down(self) -> None:
        self.post_message(self.Wheeled(1))

    def on_mouse_scroll_up(self) -> None:
        self.post_message(self.Wheeled(-1))


def _glance(canvas: Canvas, y: int, view: View, item: int) -> None:
    """Where an item stands, on one line."""
    x = canvas.put(1, y, view.name(item, canvas.width // 7), "bold")
    for fact in view.cursor.story.facts(view.cursor, item):
        if fact.brief:
            x = canvas.put(x + 2, y, fact.brief, TONES[fact.tone])


def _legend(canvas: Canvas, legend: Legend) -> None:
    width = sum(cell_len(f"{glyph} {meaning}") for meaning, (glyph, _) in legend.items())
    if width + len(legend) > canvas.width:  # the plainest marks give way
        legend = {k: v for k, v in legend.items() if k not in ("requested", "selected", "in sight")}
    gap, x = 3 if width + 3 * len(legend) <= canvas.width else 1, 1
    for meaning, (glyph, style) in legend.items():
        x = canvas.put(x, canvas.height - 1, glyph, style)
        x = canvas.put(x + 1, canvas.height - 1, meaning, MUTED) + gap
