"""What every screen uses: a widget that shows a canvas, closing only once, and playback."""

import time
from typing import ClassVar, TypeVar

from rich.segment import Segment
from rich.style import Style
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.keys import format_key
from textual.markup import parse_style
from textual.reactive import var
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

from lutui.render.canvas import FAINT, MUTED, Canvas, stretches

__all__ = ["FAINT", "MUTED", "Canvas", "ClosesOnce", "Drawing", "key_name"]

T = TypeVar("T")

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)  # steps a second
FRAME_RATE = 30  # frames a second, at most: faster play takes several steps a frame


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
        """Close this screen, unless it is closed already."""
        return super().dismiss(result) if self.is_active else AwaitComplete()


def key_name(binding: Binding) -> str:
    """How a binding's first key is written on screen."""
    return binding.key_display or format_key(binding.key.split(",")[0])


class PlaybackScreen(ClosesOnce[None]):
    """A screen with keys to play, pause and step.

    A subclass gives `advance` and `rewind`, and may show `transport` in `show_transport`.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "play", "Play", tooltip="Play or pause"),
        Binding("right", "step(1)", "Step", key_display="←→", tooltip="One step on, or back"),
        Binding("left", "step(-1)", "Step back", show=False),
        Binding("plus,equals_sign", "speed(1)", "Speed", key_display="+-"),
        Binding("minus", "speed(-1)", "Slower", show=False),
        Binding("home", "rewind(False)", "Start", show=False),
        Binding("end", "rewind(True)", "End", show=False),
        Binding("escape", "close", "Back"),
    ]

    speeds: ClassVar[tuple[float, ...]] = SPEEDS
    playing = var(False, init=False)
    speed: var[float] = var(1.0, init=False)

    def advance(self, steps: int) -> bool:
        """Go that many steps on (back, if negative) and redraw. False if already at that end."""
        raise NotImplementedError

    def rewind(self, to_end: bool) -> None:
        """Go to the start, or to the end, and redraw."""
        raise NotImplementedError

    def show_transport(self) -> None:
        """Show `transport` on screen. It is called whenever that changes."""

    @property
    def transport(self) -> str:
        """Whether it is playing or paused, and how fast, in words."""
        return f"{'▶ playing' if self.playing else '‖ paused'} {self.speed:g}×"

    @property
    def pace(self) -> float:
        """The steps that play takes in a second, from the one that is shown."""
        return self.speed

    def on_mount(self) -> None:
        """Set up the timer that drives play."""
        self._steps_due, self._last_tick = 0.0, time.monotonic()
        self._clock = self.set_interval(1 / FRAME_RATE, self._tick, pause=not self.playing)

    def on_screen_suspend(self) -> None:
        """Pause when another screen covers this one."""
        self.playing = False

    def watch_playing(self, playing: bool) -> None:
        """Start or stop the timer, when play starts or stops."""
        if self.is_mounted:
            self._steps_due, self._last_tick = 0.0, time.monotonic()
            if playing:
                self._clock.resume()
            else:
                self._clock.pause()
            self.show_transport()

    def watch_speed(self) -> None:
        """Show the new speed."""
        if self.is_mounted:
            self.show_transport()

    def _tick(self) -> None:
        """Take the steps that have come due since the last tick, and pause at the end."""
        now = time.monotonic()
        # A slow frame slows the play down; catching up would make the next one slower still.
        self._steps_due += min(now - self._last_tick, 2 / FRAME_RATE) * self.pace
        self._last_tick = now
        steps = int(self._steps_due)
        self._steps_due -= steps
        if steps and self.playing and not self.advance(steps):
            self.playing = False

    def action_play(self) -> None:
        """Pause, or play; from the start again, if it is at the end."""
        if not self.playing and not self.advance(1):
            self.rewind(to_end=False)
        self.playing = not self.playing

    def action_step(self, steps: int) -> None:
        """Pause, and go that many steps on or back."""
        self.playing = False
        self.advance(steps)

    def action_speed(self, notches: int) -> None:
        """Go that many places up or down the list of speeds."""
        notch = self.speeds.index(self.speed) + notches
        self.speed = self.speeds[max(0, min(notch, len(self.speeds) - 1))]

    def action_rewind(self, to_end: bool) -> None:
        """Pause, and go to the start or to the end."""
        self.playing = False
        self.rewind(to_end)

    def action_close(self) -> None:
        self.dismiss()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Whether an action is on offer: all are, but for closing the app's first screen."""
        return action != "close" or self is not self.app.screen_stack[0]
