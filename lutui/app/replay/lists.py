"""The lists on screen: where each goes, how it is drawn, and how its items slide."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from rich.cells import cell_len
from textual import events
from textual.message import Message

from lutui.app.replay.view import FREE, PAID, TONES, View, ViewWidget
from lutui.app.widgets import FAINT, MUTED, Canvas
from lutui.render.names import shorten
from lutui.replay.explainer import Blocks, ItemStates, Mark, Tone
from lutui.replay.frames import Cursor, ListOrders
from lutui.replay.gauges import abbreviate
from lutui.support.text import visible

# A list takes a ruler and its items; with more room, a title above them; with more still, boxes.
BARE, TITLED, BOXED = 2, 3, 5  # rows
THIN, THICK, DOUBLE = "╭─╮│╰╯", "┏━┓┃┗┛", "╔═╗║╚╝"  # the boxes
PAID_SWAP, COST = "paid swaps", "cost so far"
PLAINEST = "requested", "selected", "watched", "in sight", "free move", COST  # in the legend
ALLOWED = f"bold {TONES[Tone.GOOD]}"  # the blocks that an item may be in
FRAME_RATE = 40  # a second, while items slide

Legend = dict[str, tuple[str, str]]  # for each meaning, its glyph and style


class Grid(NamedTuple):
    """Where the lists and their cells go on the canvas."""

    left: int  # the column of the first cell
    pitch: int  # columns from one cell to the next
    cells: int  # in sight, in each list
    rows: int  # of each list
    tops: dict[str, int]  # each list's first row, from the top down
    gap: int  # rows between lists
    under_primary: int  # rows, for its blocks or its items' states

    def column(self, slot: float) -> int:
        """Where the cell starts that is `slot` places after the first one in sight."""
        return self.left + round(slot * self.pitch)

    def middle(self, slot: float) -> int:
        """The column in the middle of the cell that is `slot` places after the first in sight."""
        return self.column(slot) + (self.pitch - 2) // 2


def grid_for(view: View, width: int, height: int) -> Grid:
    """Lay out the view's lists in so many columns and rows, as richly as there is room for."""
    run, n = view.run, view.run.trace.n
    specs = [spec for spec in run.drawn if spec in view.cursor.lists.orders]
    specs = specs[: max(height // BARE, specs.index(run.primary) + 1)]
    under_primary = view.rows_under_primary if height > BARE * len(specs) else 0
    height -= under_primary
    boxes_width = min(n, 12) * (min(run.name_width, 3) + 5)
    if (height + 1) // len(specs) > BOXED and width >= boxes_width:
        rows = BOXED
    else:
        rows = TITLED if height >= len(specs) * TITLED else BARE
    spare = max(height - len(specs) * rows, 0)
    gap = 1 if spare >= len(specs) - 1 else 0
    if spare > 2 * len(specs):
        gap = 2
    top = (spare - gap * (len(specs) - 1) + 1) // 2
    tops = {}
    for spec in specs:
        tops[spec] = top
        top += rows + gap + (under_primary if spec == run.primary else 0)

    longest = max(len(run.labels[spec]) for spec in specs)
    left = 2 if rows > BARE else max(8, min(longest + 2, 12))
    room = width - left
    trim = 5 if rows == BOXED else 3  # a gap, a mark, a margin; a box's sides
    fitting = min(max(run.name_width + trim, 14 if rows == BOXED else 10), room // n)
    readable = min(run.name_width, 8 if width < 120 else 12) + trim
    pitch = max(fitting, readable, len(str(n)) + 3, 5)
    return Grid(left, pitch, max(1, min(n, room // pitch)), rows, tops, gap, under_primary)


def scroll_to_item(
    first_shown: Mapping[str, int], cursor: Cursor, item: int | None, grid: Grid
) -> dict[str, int]:
    """The first position in sight in each list, so that `item` and its move can be seen.

    The lists scroll together when they can, and no more often than they must.
    """
    spans = {}
    for spec in grid.tops:
        at = to = 1 if item is None else cursor.lists.position(spec, item)
        if (move := cursor.move_in(spec)) is not None and move.item == item:
            to = move.source if abs(move.source - at) < grid.cells else at
        spans[spec] = min(at, to), max(at, to)
    n = len(cursor.lineup.names)
    low = min(start for start, _ in spans.values())
    high = max(end for _, end in spans.values())
    if high - low < grid.cells:
        first = _scrolled(first_shown.get(cursor.lineup.primary, 1), low, high, grid.cells, n)
        return dict.fromkeys(spans, first)
    return {
        spec: _scrolled(first_shown.get(spec, 1), *spans[spec], grid.cells, n) for spec in spans
    }


def _scrolled(first: int, low: int, high: int, cells: int, n: int) -> int:
    """The first position to show so that `low` to `high` are in sight; `first`, if it will do."""
    if not first <= low <= high < first + cells:
        first = 1 if high <= cells else low - (cells - (high - low + 1)) // 2
    return max(1, min(first, n - cells + 1))


@dataclass
class ListPainter:
    """Draws one list: its title, its ruler of positions, its latest move and its items."""

    canvas: Canvas
    view: View
    grid: Grid
    spec: str
    first: int  # position in sight
    legend: Legend  # gets each mark that is drawn

    def __post_init__(self) -> None:
        self.cursor = self.view.cursor
        self.lists = self.cursor.lists
        self.colour = self.view.colour(self.spec)
        self.n = self.view.run.trace.n
        self.boxed = self.grid.rows == BOXED
        top = self.grid.tops[self.spec]
        self.ruler = top if self.grid.rows == BARE else top + 1  # the row of the positions
        self.row = self.ruler + 2 if self.boxed else self.ruler + 1  # of the items' names
        self.under = top + self.grid.rows  # the row under the list
        self.positions = range(self.first, self.first + self.grid.cells)
        moves = (m for m in self.cursor.moves if self.cursor.lineup.moved_by(m.line) == self.spec)
        self.paid_for = {move.item for move in moves if move.paid}
        self.detailed = bool({"code", "item"} & set(self.view.panels))

    def draw(self, origin: ListOrders, progress: float) -> None:
        """Draw the list, with its items a share `progress` of the way from `origin`'s places."""
        if self.grid.rows > BARE:
            self._draw_title()
        self._draw_arrow()
        self._draw_ruler()
        if self.spec == self.view.run.primary and self.grid.under_primary:
            if blocks := self.view.blocks:
                self._draw_blocks(blocks)
            elif states := self.view.item_states:
                self._draw_states(states)
        sliding = progress < 1 and self.spec in origin.orders
        slides = []
        for position in self.positions:
            item = self.lists.item(self.spec, position)
            was = origin.position(self.spec, item) if sliding else position
            is_subject = item == self.cursor.subject
            slides.append((is_subject, abs(was - position), was > position, item, was, position))
        # What is drawn last is on top: those that go far, and above all the frame's own item.
        for is_subject, _, _, item, was, position in sorted(slides):
            was = max(self.first, min(was, self.positions[-1]))
            lifted = is_subject and was != position and 0.08 < progress < 0.92
            self._draw_item(item, was + (position - was) * progress - self.first, lifted)
        self._draw_margins()

    def _add_to_legend(self, glyph: str, style: str, meaning: str) -> tuple[str, str]:
        """Note what a glyph means for the legend, and return the glyph and its style."""
        self.legend.setdefault(meaning, (glyph, style))
        return glyph, style

    def _use_mark(self, mark: Mark) -> tuple[str, str]:
        """Note a mark for the legend, and return its glyph and style."""
        return self._add_to_legend(mark.glyph, TONES[mark.tone], mark.meaning)

    def _draw_title(self) -> None:
        """Draw the line above the list: its label, its role or an overview, and its cost."""
        canvas, run, y = self.canvas, self.view.run, self.ruler - 1
        canvas.put(1, y, "─" * (canvas.width - 2), FAINT)
        label = visible(run.labels[self.spec], canvas.width // 3)
        x = canvas.put(1, y, f"{label} ", f"bold {self.colour}")
        cost = self.cursor.costs[self.spec].total
        stop = canvas.put_right(canvas.width - 1, y, f"{cost:,}", f"bold {self.colour}")
        stop = canvas.put_right(stop, y, " cost so far ", MUTED)
        if self.grid.cells < self.n:
            self.draw_overview(y, range(max(x, 10), min(stop, canvas.width - 26)))
        elif role := run.role(self.cursor, self.spec):
            canvas.put(x, y, f" {visible(role, max(stop - x - 3, 1))} ", MUTED)

    def draw_overview(self, y: int, columns: range) -> None:
        """Draw the whole list on one line, marking the part in sight, the move and the request."""
        canvas = self.canvas
        start = canvas.put(columns.start, y, " 1 ", MUTED)
        width = canvas.put_right(columns.stop, y, f" {self.n:,} ", MUTED) - start
        if width < 2:
            return

        def column(position: int) -> int:
            """The overview's column for a position."""
            return start + (position - 1) * width // self.n

        canvas.put(start, y, "─" * width, self.colour)
        if move := self.cursor.move_in(self.spec):
            low, high = sorted([column(move.source), column(move.target)])
            line, style = ("═", PAID) if move.paid else ("╌", FREE)
            canvas.put(low, y, line * (high - low + 1), style)
        window = range(column(self.first), column(self.positions[-1]) + 1)
        self._add_to_legend("█", MUTED, "in sight")
        canvas.put(window.start, y, "█" * len(window), self.colour)
        if (item := self.cursor.request.item) is not None:
            at = column(self.lists.position(self.spec, item))
            style = f"bold {self.colour}"
            canvas.put(at, y, "▸", f"{style} reverse" if at in window else style)

    def _draw_margins(self) -> None:
        """Draw arrows where the list goes on out of sight; with no title, its label and cost."""
        canvas, left = self.canvas, self.grid.left
        if self.grid.rows == BARE:
            label = visible(self.view.run.labels[self.spec], left - 1)
            canvas.put(1, self.ruler, label, f"bold {self.colour}")
            x = canvas.put(1, self.row, *self._add_to_legend("Σ", MUTED, COST))
            cost = abbreviate(self.cursor.costs[self.spec].total)
            canvas.put(x + (len(cost) < 5), self.row, cost, f"bold {self.colour}")
        if self.first > 1:
            canvas.put(left - 1, self.row, "‹", MUTED)
        if self.positions[-1] < self.n:
            canvas.put(self.grid.column(self.grid.cells) - 1, self.row, "›", MUTED)

    def _draw_ruler(self) -> None:
        """Draw the number of each position in sight."""
        for slot, position in enumerate(self.positions):
            stop = self._number_column(slot) + 1
            self.canvas.put_right(stop, self.ruler, str(position), f"{self.colour} 75%")

    def _draw_blocks(self, blocks: Blocks) -> None:
        """Draw a bracket under each block in sight: a heavy one if the marked item may be there."""
        canvas, grid, size = self.canvas, self.grid, blocks.size
        if blocks.meaning:
            self._add_to_legend("┗┛", ALLOWED, blocks.meaning)
        for block, positions in groupby(self.positions, lambda at: (at - 1) // size + 1):
            in_sight = list(positions)
            low, high = in_sight[0], in_sight[-1]
            start, stop = grid.column(low - self.first), grid.column(high + 1 - self.first) - 1
            (left, line, right), style = (
                ("┗━┛", ALLOWED) if block in blocks.allowed else ("╰─╯", MUTED)
            )
            names = f" block {block:,} ", f" {block:,} "
            name = next((name for name in names if len(name) + 2 <= stop - start), "")
            canvas.put(start, self.under, name.center(stop - start, line), style)
            if (low - 1) % size == 0:
                canvas.put(start, self.under, left, style)
            if high % size == 0 or high == self.n:
                canvas.put(stop - 1, self.under, right, style)

    def _draw_states(self, states: ItemStates) -> None:
        """Draw under each item in sight what the algorithm remembers of it."""
        grid = self.grid
        self.canvas.put(grid.left - 1, self.under, *self._add_to_legend("↳", MUTED, states.meaning))
        for slot, position in enumerate(self.positions):
            item = self.lists.item(self.spec, position)
            text = shorten(states.of(item), grid.pitch - 1)
            style = f"bold {self.colour}" if item == self.cursor.request.item else MUTED
            self.canvas.label(grid.middle(slot), self.under, text, style)

    def _number_column(self, slot: int) -> int:
        """The column in which a position's number ends."""
        return self.grid.middle(slot) + len(str(self.positions[-1])) // 3

    def _draw_arrow(self) -> None:
        """Draw the move as an arrow through the ruler: dotted if free, doubled if paid for."""
        move, grid = self.cursor.move_in(self.spec), self.grid
        if move is None:
            return
        line, style = ("═", PAID) if move.paid else ("╌", FREE)
        glyph, meaning = ("◀$", PAID_SWAP) if move.paid else ("◀╌", "free move")
        self._add_to_legend(glyph, style, meaning)
        head, tail = (self._number_column(at - self.first) for at in (move.target, move.source))
        start, stop = max(head, grid.left), min(tail, grid.column(grid.cells) - 1)
        self.canvas.put(start, self.ruler, line * (stop - start), style)
        if move.target in self.positions:
            self.canvas.put(head + 1, self.ruler, "◀$" if move.paid else "◀", f"bold {style}")

    def _draw_item(self, item: int, slot: float, lifted: bool) -> None:
        """Draw one item at a slot, which is fractional while it slides; a row up, if `lifted`."""
        mark, style = self._appearance(item)
        boxed, marked = self.boxed, item == self.view.marked
        x = self.grid.column(slot)
        y = self.row - 1 if lifted else self.row
        inside = self.grid.pitch - (3 if boxed else 1)
        name = self.view.name(item, inside - 2)
        text = f"{' ' * ((inside - cell_len(name)) // 2 - 1)}{mark}{name}"
        text += " " * (inside - cell_len(text))
        if marked:
            meaning = "watched" if self.view.selected is None else "selected"
            self._add_to_legend("╔╗" if boxed else "[]", "bold", meaning)
            style += " bold underline"
            if not boxed:
                text = f"{text[0].strip() or '['}{text[1:-1]}]"
        if not boxed:
            self.canvas.put(x, y, text, style if "reverse" in style else f"{style} on $panel")
            return
        box = THICK if item == self.cursor.request.item else THIN
        if marked:
            box = DOUBLE
        edge = FAINT if box == THIN else self.colour
        self.canvas.put(x, y - 1, box[0] + box[1] * inside + box[2], edge)
        self.canvas.put(x, y, box[3] + " " * inside + box[3], edge)
        self.canvas.put(x + 1, y, text, style)
        self.canvas.put(x, y + 1, box[4] + box[1] * inside + box[5], edge)

    def _appearance(self, item: int) -> tuple[str, str]:
        """The glyph to put before an item's name, and the style of both."""
        view, cursor = self.view, self.cursor
        mark = view.run.explainer.item_mark(cursor, self.spec, item, view.inspected, self.detailed)
        if mark is not None and mark.tone is Tone.BAD:
            glyph, style = self._use_mark(mark)
        elif item == cursor.request.item:
            glyph, _ = (
                self._use_mark(mark) if mark else self._add_to_legend("▸", "bold", "requested")
            )
            style = self.colour
        elif item in self.paid_for:
            glyph, style = self._add_to_legend("$", PAID, PAID_SWAP)
        else:
            return (" ", "") if mark is None else self._use_mark(mark)
        return glyph, f"bold reverse {style}"


class ListsView(ViewWidget):
    """The lists, one above another, with a legend of their marks."""

    @dataclass
    class ItemClicked(Message):
        """The user has clicked on an item, or on none."""

        item: int | None

    def __init__(self) -> None:
        super().__init__()
        self.first_shown: dict[str, int] = {}  # the first position in sight, in each list
        self.grid: Grid | None = None
        self.placeholder = ""  # shown until there is a view
        self.painted = threading.Event()
        self._followed: int | None = None
        self._origin: ListOrders | None = None  # where the items are sliding from
        self._slide_started = 0.0
        self._slide_seconds = 0.0

    def on_mount(self) -> None:
        """Set up the timer that drives slides."""
        self._slide_timer = self.set_interval(1 / FRAME_RATE, self._next_frame, pause=True)

    def show(self, view: View) -> None:
        """Show the view, and scroll to its frame's item or to a newly selected one."""
        if self.view is None or view.cursor is not self.view.cursor:
            self._origin = None
            self._followed = view.cursor.subject
        elif view.selected != self.view.selected:
            self._followed = view.inspected
        super().show(view)

    def slide_from(self, origin: ListOrders, seconds: float) -> None:
        """Animate the items of the view just shown, from their places in `origin`."""
        assert self.view is not None
        if self.view.cursor.lists.differs_from(origin) and self.app.animation_level != "none":
            self._origin = origin
            self._slide_started = time.monotonic()
            self._slide_seconds = seconds
            self._slide_timer.resume()

    def _next_frame(self) -> None:
        """Draw the next frame of the slide, and stop its timer at the end."""
        if self.progress == 1:
            self._origin = None
            self._slide_timer.pause()
        self.redraw()

    @property
    def progress(self) -> float:
        """How far the items have slid, from 0 to 1, easing in and out."""
        if self._origin is None:
            return 1
        share = min((time.monotonic() - self._slide_started) / self._slide_seconds, 1)
        return share * share * (3 - 2 * share)

    def draw(self, canvas: Canvas) -> None:
        """Draw the view, or the placeholder until there is one."""
        if self.view is None:
            canvas.label(canvas.width // 2, canvas.height // 2, self.placeholder, MUTED)
        super().draw(canvas)

    def paint(self, canvas: Canvas, view: View) -> None:
        """Lay out and draw the lists, the selected item's summary and the legend."""
        height = canvas.height - 1  # the legend has the last row
        if view.summarized is not None:
            height -= 1
            _draw_item_summary(canvas, height, view, view.summarized)
        grid = grid_for(view, canvas.width, height)
        # With no titles to hold the overviews, the algorithm's own list gets a row for its one.
        overview = grid.rows == BARE and grid.cells < view.run.trace.n
        if overview:
            grid = grid_for(view, canvas.width, height - 1)
        self.grid = grid
        self.first_shown = scroll_to_item(self.first_shown, view.cursor, self._followed, grid)
        progress, legend = self.progress, Legend()
        if view.inspected is not None and grid.gap and grid.rows == BARE and progress == 1:
            self._draw_links(canvas, view, view.inspected, grid)
        for spec in grid.tops:
            painter = ListPainter(canvas, view, grid, spec, self.first_shown[spec], legend)
            painter.draw(self._origin or view.cursor.lists, progress)
            if overview and spec == view.run.primary:
                canvas.put(1, height - 1, "all of", MUTED)
                x = canvas.put(8, height - 1, view.run.labels[spec], painter.colour)
                painter.draw_overview(height - 1, range(x, canvas.width))
        if hidden := sum(spec not in grid.tops for spec in view.run.drawn):
            legend[f"{'list' if hidden == 1 else 'lists'} with no room"] = f"+{hidden}", "bold"
        _draw_legend(canvas, legend)
        self.painted.set()

    def _draw_links(self, canvas: Canvas, view: View, item: int, grid: Grid) -> None:
        """Draw lines that join the item's places in neighbouring lists."""
        slots = {s: view.cursor.lists.position(s, item) - self.first_shown[s] for s in grid.tops}
        for upper, lower in pairwise(grid.tops):
            if not (0 <= slots[upper] < grid.cells and 0 <= slots[lower] < grid.cells):
                continue
            a, b = grid.middle(slots[upper]), grid.middle(slots[lower])
            y, span = grid.tops[lower] - grid.gap, "─" * (abs(a - b) - 1)
            bend = f"╰{span}╮" if a < b else f"╭{span}╯"
            canvas.put(min(a, b), y, "│" if a == b else bend, FAINT)
            for row in range(y + 1, grid.tops[lower]):
                canvas.put(b, row, "│", FAINT)

    def on_click(self, event: events.Click) -> None:
        """Post which item was clicked, if any."""
        at, grid = event.get_content_offset(self), self.grid
        if self.view is None or grid is None or at is None:
            return
        slot = (at.x - grid.left) // grid.pitch
        item = None
        for spec, top in grid.tops.items():
            if top <= at.y < top + grid.rows and 0 <= slot < grid.cells:
                item = self.view.cursor.lists.item(spec, self.first_shown[spec] + slot)
        self.post_message(self.ItemClicked(item))

    async def on_mouse_scroll_down(self) -> None:
        """Select the next item."""
        await self.run_action("screen.select(1)")

    async def on_mouse_scroll_up(self) -> None:
        """Select the previous item."""
        await self.run_action("screen.select(-1)")


def _draw_item_summary(canvas: Canvas, y: int, view: View, item: int) -> None:
    """Draw an item's name and its details in brief, on row `y`."""
    x = canvas.put(1, y, view.name(item, canvas.width // 7), "bold")
    for detail in view.run.explainer.item_details(view.cursor, item):
        if detail.brief:
            x = canvas.put(x + 2, y, detail.brief, TONES[detail.tone])


def _draw_legend(canvas: Canvas, legend: Legend) -> None:
    """Draw each glyph with its meaning, on the canvas's last row."""

    def width() -> int:
        """The cells that the legend's entries take, without gaps."""
        return sum(cell_len(f"{glyph} {meaning}") for meaning, (glyph, _) in legend.items())

    for meaning in PLAINEST:  # these give way in turn
        if width() + 2 * len(legend) > canvas.width:
            legend.pop(meaning, None)
    gap = 3 if width() + 3 * len(legend) <= canvas.width else 2
    x = 1
    for meaning, (glyph, style) in legend.items():
        x = canvas.put(x, canvas.height - 1, glyph, style)
        x = canvas.put(x + 1, canvas.height - 1, meaning, MUTED) + gap
