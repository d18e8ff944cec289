"""What every screen uses: a widget that shows a canvas, closing only once, and keys' names."""

from typing import TypeVar

from rich.segment import Segment
from rich.style import Style
from textual.await_complete import AwaitComplete
from textual.binding import Binding
from textual.keys import format_key
from textual.markup import parse_style
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

from lutui.render.canvas import FAINT, MUTED, Canvas, stretches

__all__ = ["FAINT", "MUTED", "Canvas", "ClosesOnce", "Drawing", "key_name"]

T = TypeVar("T")


class Drawing(Widget):
    """A widget that draws itself on a `Canvas` of its own size, afresh after each `redraw`."""

    ALLOW_SELECT = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._canvas: Canvas | None = None
        self._styles_by_name: dict[str, Style] = {}

    def draw(self, canvas: Canvas) -> None:
        """Fill in a blank canvas. A subclass gives this."""
        raise NotImplementedError

    def redraw(self) -> None:
        """Drop what was drawn, so that the next refresh calls `draw` again."""
        self._canvas = None
        self.refresh()

    def notify_style_update(self) -> None:
        """Forget the resolved styles, as the theme or the CSS has changed."""
        super().notify_style_update()
        self._styles_by_name.clear()

    @property
    def canvas(self) -> Canvas:
        """What the widget shows; drawn now, if it is missing or has the wrong size."""
        if self._canvas is None or (self._canvas.width, self._canvas.height) != self.size:
            self._canvas = Canvas(*self.size)
            self.draw(self._canvas)
        return self._canvas

    def render_line(self, y: int) -> Strip:
        """One row of the canvas, for Textual."""
        canvas = self.canvas
        row = canvas.rows[y] if y < canvas.height else ()
        return Strip(Segment(text, self._style(name)) for text, name in stretches(row))

    def _style(self, name: str) -> Style:
        """The Rich style for a style in Textual's markup, on top of the widget's own."""
        if name not in self._styles_by_name:
            self._styles_by_name[name] = (self.visual_style + parse_style(name)).rich_style
        return self._styles_by_name[name]


class ClosesOnce(Screen[T]):
    """A screen that ignores `dismiss` unless it is on top.

    Textual's `dismiss` pops whichever screen is on top, and keys can come faster than that.
    """

    def dismiss(self, result: T | None = None) -> AwaitComplete:
        return super().dismiss(result) if self.is_active else AwaitComplete()


def key_name(binding: Binding) -> str:
    """How a binding's first key is written on screen."""
    return binding.key_display or format_key(binding.key.split(",")[0])
