"""One screen for the three problems, with its tabs, settings, pictures and result."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message
from textual.widgets import Footer, Static

from lutui.advice.runs import AdviceRun, BoundStatus, rounded
from lutui.app.advice.binpack import PackView
from lutui.app.advice.errata import ERRATA, Erratum
from lutui.app.advice.search import SearchView
from lutui.app.advice.ski import SkiView
from lutui.app.advice.view import ADVICE, TRUTH, Knob, ProblemView, clamp
from lutui.app.dialogs import Ask, among, ask
from lutui.app.help import Help
from lutui.app.playback import PlaybackScreen
from lutui.app.widgets import Drawing
from lutui.render.canvas import MUTED, Canvas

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


MOST_KNOBS = 5
IDEA = """\
[b]{view.name}[/]
{view.problem}

{terms}

[b]Algorithms with advice[/]
An [b]online[/] algorithm decides before it has seen all its input. Its [b]competitive ratio[/] \
is the most that ALG ÷ OPT can be. With a prediction it has two: its [b]consistency[/], when the \
prediction is right, and its [b]robustness[/], however wrong it is. A [b]trust[/] setting improves \
the first at the price of the second.

The prediction's [b]error η[/] is its distance from the truth. The squared error is η², and the \
classification error is 1 if it is wrong at all.

[b]Marks[/]
  ✓   this run is within the bound
  ✗   it is over the bound
  ?   OPT is not known closely enough to tell
  ×3  in a bin: three items too thin to draw apart

Algorithms and theorems have their numbers in Hsiang-Hsuan Liu's lecture notes, \
[i]Online Algorithms and Machine-Learned Advice[/].
"""


class AdviceScreen(PlaybackScreen):
    """Opens on `run`, before its first step unless `finished`. The other problems hold examples."""

    # Textual ignores CSS_PATH on an app's first screen.
    DEFAULT_CSS = Path(__file__).with_name("advice.tcss").read_text(encoding="utf-8")
    AUTO_FOCUS = "#dial-1"  # the prediction
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "app.focus_next", "Next", tooltip="Choose the setting to change"),
        Binding("e", "errata", "Errata", tooltip="Open a counterexample to a printed claim"),
        Binding("question_mark,f1", "help", "Help", tooltip="The terms, and every key"),
        Binding("1", "problem(0)", "Search", show=False),
        Binding("2", "problem(1)", "Ski rental", show=False),
        Binding("3", "problem(2)", "Bin packing", show=False),
    ]

    def __init__(self, run: AdviceRun | None = None, finished: bool = False) -> None:
        super().__init__()
        self.views: list[ProblemView] = [SearchView(), SkiView(), PackView()]
        self.problem = self.step = 0
        self.erratum: Erratum | None = None
        if run is not None:
            self._open(run)
            self.step = self.view.steps * finished

    def _open(self, run: AdviceRun) -> None:
        self.problem = [type(view.run) for view in self.views].index(type(run))
        self.views[self.problem] = type(self.view)(run)

    @property
    def view(self) -> ProblemView:
        return self.views[self.problem]

    def compose(self) -> ComposeResult:
        with Horizontal(id="top"):
            for index, view in enumerate(self.views):
                yield ProblemTab(index, view.name)
            yield Static(id="transport")
        with Horizontal(id="dials"):
            yield from (Dial(id=f"dial-{index}") for index in range(MOST_KNOBS))
        yield Static(id="rule", markup=False)
        with Horizontal(id="pictures"):
            yield Picture(id="drawing")
            yield Picture(id="aside")
        yield Static(id="narration")
        yield Static(id="terms")
        yield Footer(show_command_palette=False, compact=True)

    def on_mount(self) -> None:
        self._show_view()

    def on_resize(self) -> None:
        self._show_step()

    def action_problem(self, index: int) -> None:
        self.playing, self.problem, self.step, self.erratum = False, index, 0, None
        self._show_view()

    def action_errata(self) -> None:
        def chosen(title: str) -> None:
            if erratum := ERRATA.get(title):
                self._open(erratum.run())
                self.step, self.erratum = 0, erratum
                self._show_view()

        choices = among((title, erratum.printed) for title, erratum in ERRATA.items())
        hint = "These claims are wrong as printed. Open a counterexample."
        ask(self, Ask("Errata", hint, choices), chosen)

    def action_help(self) -> None:
        def keys(owner: type[Dial | PlaybackScreen]) -> list[Binding]:
            return [key for key in owner.BINDINGS if isinstance(key, Binding)]

        groups = {"Step": keys(PlaybackScreen), "Change": keys(Dial)[:1] + keys(AdviceScreen)}
        self.app.push_screen(Help(IDEA.format(view=self.view, terms=self.view.terms()), groups))

    def on_dial_turned(self, event: Dial.Turned) -> None:
        # A turn may arrive after an earlier one has taken its knob away.
        for dial, knob in zip(self.query(Dial), self.view.knobs(), strict=False):
            if dial is event.dial:
                self.erratum = None
                finished = self.step == self.view.steps
                self.views[self.problem] = knob.turn(event.notches)
                self.step = self.view.steps if finished else min(self.step, self.view.steps)
                self._show_view()

    def advance(self, steps: int) -> bool:
        before, self.step = self.step, clamp(self.step + steps, 0, self.view.steps)
        self._show_step()
        return self.step != before

    def rewind(self, to_end: bool) -> None:
        self.advance(self.view.steps if to_end else -self.step)

    def show_transport(self) -> None:
        place = f"step {self.step:,}/{self.view.steps:,}"
        self.query_one("#transport", Static).update(f"{place}  {self.transport}")

    def _show_view(self) -> None:
        view, knobs = self.view, self.view.knobs()
        for index, tab in enumerate(self.query(ProblemTab)):
            tab.set_class(index == self.problem, "-current")
        for dial, knob in zip_longest(self.query(Dial), knobs):
            if knob is None and dial.has_focus:
                self.query_one("#dial-0").focus()
            dial.show(knob)
        self.query_one("#rule", Static).update(view.rule())
        aside = self.query_one("#aside", Picture)
        aside.set_class(view.aside_is_needed, "-needed")
        aside.show(view.aside_title, view.draw_aside)
        self._show_step()

    def _show_step(self) -> None:
        view, step = self.view, self.step
        self.query_one("#drawing", Picture).show(view.title, lambda canvas: view.draw(canvas, step))
        erratum, finished = self.erratum, step == view.steps
        if step == 0:
            said = f"The notes say: {erratum.printed} {erratum.case}" if erratum else view.problem
        else:
            said = view.narrate(step) + (f" {erratum.correction}" if erratum and finished else "")
        self.query_one("#narration", Static).update(Content(said))
        below = result(view.run, self.size.width >= 100) if finished else view.terms()
        self.query_one("#terms", Static).update(below)
        self.show_transport()
