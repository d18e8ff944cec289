"""The viewer's tabs, its settings and its result panel."""

from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from lutui.advice.claims import summary as words
from lutui.advice.claims.bounds import Standing
from lutui.advice.runs import rounded
from lutui.app.advice.picture import ADVICE, TRUTH
from lutui.app.advice.scene import Knob
from lutui.app.canvas import MUTED

STYLES = {Standing.WITHIN: TRUTH, Standing.OVER: "$text-error", Standing.UNDECIDED: ADVICE}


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


class Result(Static):
    """The whole run's figures, and the bounds that apply to it."""

    BORDER_TITLE = "The whole run"

    def show(self, run: words.AnyRun) -> None:
        figures = {
            "cost": f"{run.cost:,}",
            "OPT": words.span(*run.opt),
            "ratio": words.span(*words.ratio(run)),
        }
        if run.error is not None:
            figures |= zip(("error η", "η²", "ηc"), map(rounded, run.error), strict=True)
        lines = [
            Content("   ").join(
                Content.assemble((f"{name} ", MUTED), (value, "bold"))
                for name, value in figures.items()
            )
        ]
        readings = words.summarize(run).readings
        comparisons = words.comparisons(run.cost, readings)
        for reading, comparison in zip(readings, comparisons, strict=True):
            mark = f"{words.MARKS[reading.standing]} {comparison}  "
            caveat = f"  {words.caveat(reading)}"
            lines.append(
                Content.assemble(
                    (mark, STYLES[reading.standing]), reading.claim.statement, (caveat, ADVICE)
                )
            )
        if not readings:
            lines.append(Content.styled("No bound is claimed for this case.", MUTED))
        self.update(Content("\n").join(lines))
