"""Base classes for the app: a widget that shows a canvas, and a screen that closes only once."""

from typing import TypeVar

from rich.segment import Segment
from rich.style import Style
from textual.await_complete import AwaitComplete
from textual.markup import parse_style
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

from lutui.render.canvas import FAINT, MUTED, Canvas, stretches

__all__ = ["FAINT", "MUTED", "Canvas", "Drawing"]


class Drawing(Widget):
    """Draws itself afresh, for whatever size it has, after each `redraw`."""

    ALLOW_SELECT = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._canvas: Canvas | None = None
        self._styles_by_name: dict[str, Style] = {}

    def draw(self, canvas: Canvas) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        self._canvas = None
        self.refresh()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._styles_by_name.clear()

    @property
    def canvas(self) -> Canvas:
        if self._canvas is None or (self._canvas.width, self._canvas.height) != self.size:
            self._canvas = Canvas(*self.size)
            self.draw(self._canvas)
        return self._canvas

    def render_line(self, y: int) -> Strip:
        canvas = self.canvas
        row = canvas.rows[y] if y < canvas.height else ()
        return Strip(Segment(text, self._style(name)) for text, name in stretches(row))

    def _style(self, name: str) -> Style:
        if name not in self._styles_by_name:
            self._styles_by_name[name] = (self.visual_style + parse_style(name)).rich_style
        return self._styles_by_name[name]


T = TypeVar("T")


class ClosesOnce(Screen[T]):
    """Textual's `dismiss` pops whichever screen is on top, and keys can come faster than that."""

    def dismiss(self, result: T | None = None) -> AwaitComplete:
        return super().dismiss(result) if self.is_active else AwaitComplete()
