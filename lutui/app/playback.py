"""Play, pause, step and speed, for any screen that shows a run one step at a time."""

import time
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.reactive import var

from lutui.app.widgets import ClosesOnce

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)  # steps a second
FRAME_RATE = 30  # frames a second, at most: faster play takes several steps a frame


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
        self._steps_due += min(now - self._last_tick, 2 / FRAME_RATE) * self.speed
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
