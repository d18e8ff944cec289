"""The screen that replays a trace through an algorithm."""

from lutui.app.replay.screen import ReplayScreen

__all__ = ["ReplayScreen"]
