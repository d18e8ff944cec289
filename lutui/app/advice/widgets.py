"""The viewer's tabs, its settings, its pictures and its result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from lutui.advice.runs import AdviceRun, BoundStatus, rounded
from lutui.app.advice.view import ADVICE, TRUTH, Knob
from lutui.app.canvas import Drawing
from lutui.canvas import MUTED, Canvas

STYLES = {BoundStatus.WITHIN: TRUTH, BoundStatus.OVER: "$text-error", BoundStatus.UNDECIDED: ADVICE}


class ProblemTab(Static):
    ALLOW_SELECT = False

    def __init__(self, index: int, title: str) -> None:
        super().__init__(f"{index + 1} {title}")
        self.index = index

    async def on_click(self) -> None:
        await self.run_action(f"screen.problem({self.index})")


class Dial(Static, can_focus=True):
    """Shows a knob, and turns it by key or mouse wheel."""

    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "turn(1)", "Change", key_display="↑↓", tooltip="PgUp and PgDn go by ten"),
        Binding("down", "turn(-1)", "Lower", show=False),
        Binding("pageup", "turn(10)", "Raise by ten", show=False),
        Binding("pagedown", "turn(-10)", "Lower by ten", show=False),
    ]

    @dataclass
    class Turned(Message):
        dial: "Dial"
        notches: int

    def show(self, knob: Knob | None) -> None:
        self.display = knob is not None
        if knob is not None:
            self.update(Content.assemble(f"{knob.label} ".lstrip(), (knob.value, "bold"), " ↕"))

    def action_turn(self, notches: int) -> None:
        self.post_message(self.Turned(self, notches))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.action_turn(1)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.action_turn(-1)


class Picture(Drawing):
    _draw: Callable[[Canvas], None] | None = None

    def show(self, title: str, draw: Callable[[Canvas], None]) -> None:
        self.border_title, self._draw = Content(title), draw
        self.redraw()

    def draw(self, canvas: Canvas) -> None:
        if self._draw is not None:
            self._draw(canvas)


def result(run: AdviceRun, wide: bool) -> Content:
    """The whole run's figures, and the bounds that apply to it."""
    figures = {"ALG": f"{run.cost:,}", "OPT": str(run.opt), "ALG ÷ OPT": str(run.ratio)}
    errors = ("error η", "squared", "classification")[: 3 if wide else 1]
    figures |= zip(errors, map(rounded, run.error or ()), strict=False)
    named = (Content.assemble((f"{name} ", MUTED), (n, "bold")) for name, n in figures.items())
    lines, checks = [Content("   ").join(named)], run.checks()
    for check in checks:
        comparison = check.comparison.ljust(max(len(each.comparison) for each in checks) + 2)
        statement, caveat = f"{check.bound.claim.statement}  ", (check.caveat, ADVICE)
        lines.append(Content.assemble((comparison, STYLES[check.status]), statement, caveat))
    if not checks:
        lines.append(Content.styled("No bound is claimed for this case.", MUTED))
    return Content("\n").join(lines)
