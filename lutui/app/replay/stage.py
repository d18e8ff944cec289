"""The lists, aligned, with their items travelling, and what each mark in sight means."""

import threading
import time
from dataclasses import dataclass
from itertools import pairwise

from rich.cells import cell_len
from textual import events
from textual.message import Message

from lutui.app.canvas import FAINT, MUTED, Canvas
from lutui.app.replay.grid import BARE, Placement, follow, grid_for
from lutui.app.replay.lane import Lane, Legend
from lutui.app.replay.panel import TONES, View, ViewPart
from lutui.engine.story import Board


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
        if self.view is None or view.moment is not self.view.moment:
            self._origin, self._followed = None, view.moment.subject
        elif view.selected != self.view.selected:
            self._followed = view.inspected
        super().show(view)

    def travel_from(self, origin: Board, seconds: float) -> None:
        """Let the items of the view just shown arrive from their places in `origin`."""
        assert self.view is not None
        if self.view.moment.board.differs_from(origin) and self.app.animation_level != "none":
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
        self.firsts = follow(self.firsts, view.moment, self._followed, grid)
        phase, legend = self.phase, Legend()
        if view.inspected is not None and grid.gap and grid.rows == BARE and phase == 1:
            self._link(canvas, view, view.inspected, grid)
        for spec in grid.tops:
            lane = Lane(canvas, view, grid, spec, self.firsts[spec], legend)
            lane.draw(self._origin or view.moment.board, phase)
            if overview and spec == view.run.star:
                canvas.put(1, height - 1, "all of", MUTED)
                x = canvas.put(8, height - 1, view.run.labels[spec], lane.colour)
                lane.overview(height - 1, range(x, canvas.width))
        if hidden := sum(spec not in grid.tops for spec in view.run.lists):
            legend[f"{'list' if hidden == 1 else 'lists'} with no room"] = f"+{hidden}", "bold"
        _legend(canvas, legend)
        self.painted.set()

    def _link(self, canvas: Canvas, view: View, item: int, grid: Placement) -> None:
        """A thread through the item's place in each list."""
        slots = {s: view.moment.board.position(s, item) - self.firsts[s] for s in grid.tops}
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
                item = self.view.moment.board.item(spec, self.firsts[spec] + slot)
        self.post_message(self.Picked(item))

    def on_mouse_scroll_down(self) -> None:
        self.post_message(self.Wheeled(1))

    def on_mouse_scroll_up(self) -> None:
        self.post_message(self.Wheeled(-1))


def _glance(canvas: Canvas, y: int, view: View, item: int) -> None:
    """Where an item stands, on one line."""
    x = canvas.put(1, y, view.name(item, canvas.width // 7), "bold")
    for fact in view.moment.story.facts(view.moment, item):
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
