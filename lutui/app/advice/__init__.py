"""The step viewer for the lecture notes' algorithms: one screen, with a tab for each problem."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import zip_longest
from pathlib import Path
from typing import ClassVar, NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message
from textual.widgets import Footer, Static

from lutui.advice.binpack import PRINTED_ROOM, ROBUST, PackRun, pack
from lutui.advice.inputs import read_sizes
from lutui.advice.runs import AdviceRun, BoundStatus, rounded
from lutui.advice.search import SearchRun
from lutui.advice.ski import SkiRun, rent_or_buy
from lutui.app.advice.binpack import PackView
from lutui.app.advice.search import SearchView
from lutui.app.advice.ski import SkiView
from lutui.app.advice.view import ADVICE, TRUTH, ProblemView, Setting, clamp
from lutui.app.dialogs import Ask, Help, among, ask
from lutui.app.widgets import Drawing, PlaybackScreen
from lutui.render.canvas import MUTED, Canvas
from lutui.render.table import padded

STYLES = {BoundStatus.WITHIN: TRUTH, BoundStatus.OVER: "$text-error", BoundStatus.UNDECIDED: ADVICE}
WIDE_RESULT = 100  # columns from which all three measures of error fit
MAX_SETTINGS = 5
HELP = """\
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
HARD_SIZES = "520x.0333 55x(.32 .33 .185 .168 .168 .168 .168 .33 .33 .175 .168 .168 .168) 343x.501"


class Erratum(NamedTuple):
    """A claim that the notes print wrongly, with a run that shows it."""

    printed: str
    case: str  # said before the run
    correction: str  # said after it
    run: Callable[[], AdviceRun]


ERRATA = {
    "Algorithm 3": Erratum(
        "Algorithm 3 beats Algorithm 2 whenever p < B ≤ S.",
        "Here skis cost B = 10, the forecast is p = 5 days, and the season has S = 12.",
        "Algorithm 2 rents on, and pays 12. Buying on day B is no worse only from S = 2B − 1.",
        lambda: rent_or_buy(price=10, days=12, predicted=5, algorithm="3"),
    ),
    "Algorithm 7": Erratum(
        "Algorithm 7 has consistency 2 − α − 1/B.",
        "Here skis cost B = 10, the trust is α = 1/4, and the forecast of 12 days is right.",
        "The notes buy on day B(1−α) = 7.5, but a day must be whole: ⌈7.5⌉ = 8.",
        lambda: rent_or_buy(price=10, days=12, algorithm="7", trust=Fraction(1, 4)),
    ),
    "Theorem 1": Erratum(
        "With room 1/6, Reserve-Critical is 1.5-competitive.",
        "Here 24 items of each size come: 0.21, 0.26 and 0.51. One of each would share a bin.",
        "No tiny item fits in 1/6, so 24 critical bins stay half empty, and more items waste"
        " more. Room 1/3 takes 32 bins.",
        lambda: pack(read_sizes("24x0.21 24x0.26 24x0.51"), room=PRINTED_ROOM),
    ),
    "Theorem 2": Erratum(
        "With r right and α = 1, the ratio is at most 1.5.",
        "Here tiny items bait the algorithm into reserving more bins than there are critical"
        " items. The End key skips to the result.",
        "Some reserved bins never get a critical item. No violation is known for α ≤ 0.9.",
        lambda: pack(read_sizes(HARD_SIZES), ROBUST, alpha=1),
    ),
}


class ProblemTab(Static):
    """A problem's name in the top row. A click switches to that problem."""

    ALLOW_SELECT = False

    def __init__(self, index: int, title: str) -> None:
        super().__init__(f"{index + 1} {title}")
        self.index = index

    async def on_click(self) -> None:
        await self.run_action(f"screen.problem({self.index})")


class SpinBox(Static, can_focus=True):
    """Shows one setting, and changes it by key or mouse wheel."""

    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "adjust(1)", "Change", key_display="↑↓", tooltip="PgUp and PgDn go by ten"),
        Binding("down", "adjust(-1)", "Lower", show=False),
        Binding("pageup", "adjust(10)", "Raise by ten", show=False),
        Binding("pagedown", "adjust(-10)", "Lower by ten", show=False),
    ]

    @dataclass
    class Adjusted(Message):
        """Posted when the user raises or lowers the setting."""

        box: "SpinBox"
        increments: int

    def show(self, setting: Setting | None) -> None:
        """Display this setting, or hide the widget if there is none."""
        self.display = setting is not None
        if setting is not None:
            self.update(
                Content.assemble(f"{setting.label} ".lstrip(), (setting.value, "bold"), " ↕")
            )

    def action_adjust(self, increments: int) -> None:
        """Ask the screen to raise the setting by so many increments, or lower it."""
        self.post_message(self.Adjusted(self, increments))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.action_adjust(1)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.action_adjust(-1)


class Picture(Drawing):
    """A titled area that a given function draws."""

    _draw: Callable[[Canvas], None] | None = None

    def show(self, title: str, draw: Callable[[Canvas], None]) -> None:
        """Set the title and the drawing function, and redraw."""
        self.border_title = Content(title)
        self._draw = draw
        self.redraw()

    def draw(self, canvas: Canvas) -> None:
        if self._draw is not None:
            self._draw(canvas)


def result_text(run: AdviceRun, wide: bool) -> Content:
    """The run's cost, ratio and error on one line, and then a line for each bound that applies."""
    figures = {"ALG": f"{run.cost:,}", "OPT": str(run.opt), "ALG ÷ OPT": str(run.ratio)}
    errors = ["error η", "squared", "classification"] if wide else ["error η"]
    figures |= zip(errors, map(rounded, run.error or ()), strict=False)
    named = (Content.assemble((f"{name} ", MUTED), (n, "bold")) for name, n in figures.items())
    lines = [Content("   ").join(named)]
    checks = run.checks()
    for check, comparison in zip(checks, padded(each.comparison for each in checks), strict=True):
        statement, caveat = f"{check.bound.statement}  ", (check.caveat, ADVICE)
        lines.append(Content.assemble((comparison, STYLES[check.status]), statement, caveat))
    if not checks:
        lines.append(Content.styled("No bound is claimed for this case.", MUTED))
    return Content("\n").join(lines)


class AdviceScreen(PlaybackScreen):
    """Steps through a run of search, ski rental or bin packing.

    It opens on `run`, before its first step unless `finished`. The other tabs hold examples.
    """

    # Textual ignores CSS_PATH on an app's first screen.
    DEFAULT_CSS = Path(__file__).with_name("advice.tcss").read_text(encoding="utf-8")
    AUTO_FOCUS = "#setting-1"  # the prediction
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
            self.step = self.view.steps if finished else 0

    def _open(self, run: AdviceRun) -> None:
        """Put the run in its problem's tab, and make that tab the current one."""
        view: ProblemView
        match run:
            case SearchRun():
                view = SearchView(run)
            case SkiRun():
                view = SkiView(run)
            case PackRun():
                view = PackView(run)
        self.problem = [each.name for each in self.views].index(view.name)
        self.views[self.problem] = view

    @property
    def view(self) -> ProblemView:
        """The current problem's view."""
        return self.views[self.problem]

    def compose(self) -> ComposeResult:
        with Horizontal(id="top"):
            for index, view in enumerate(self.views):
                yield ProblemTab(index, view.name)
            yield Static(id="transport")
        with Horizontal(id="settings"):
            yield from (SpinBox(id=f"setting-{index}") for index in range(MAX_SETTINGS))
        yield Static(id="rule", markup=False)
        with Horizontal(id="pictures"):
            yield Picture(id="drawing")
            yield Picture(id="side-chart")
        yield Static(id="narration")
        yield Static(id="terms")
        yield Footer(show_command_palette=False, compact=True)

    def on_mount(self) -> None:
        self._show_view()

    def on_resize(self) -> None:
        self._show_step()

    def action_problem(self, index: int) -> None:
        """Switch to the problem at this index, before its first step."""
        self.playing = False
        self.problem = index
        self.step = 0
        self.erratum = None
        self._show_view()

    def action_errata(self) -> None:
        """Offer the list of errata, and open the chosen one's counterexample."""

        def open_erratum(title: str) -> None:
            if erratum := ERRATA.get(title):
                self._open(erratum.run())
                self.step = 0
                self.erratum = erratum
                self._show_view()

        choices = among((title, erratum.printed) for title, erratum in ERRATA.items())
        hint = "These claims are wrong as printed. Open a counterexample."
        ask(self, Ask("Errata", hint, choices), open_erratum)

    def action_help(self) -> None:
        def keys(owner: type[SpinBox | PlaybackScreen]) -> list[Binding]:
            """The key bindings that a class declares."""
            return [key for key in owner.BINDINGS if isinstance(key, Binding)]

        groups = {"Step": keys(PlaybackScreen), "Change": keys(SpinBox)[:1] + keys(AdviceScreen)}
        self.app.push_screen(Help(HELP.format(view=self.view, terms=self.view.terms()), groups))

    def on_spin_box_adjusted(self, event: SpinBox.Adjusted) -> None:
        """Run the problem again with the changed setting, and stay at the same step."""
        # A change may arrive after an earlier one has taken its setting away.
        for box, setting in zip(self.query(SpinBox), self.view.settings(), strict=False):
            if box is event.box:
                self.erratum = None
                finished = self.step == self.view.steps
                self.views[self.problem] = setting.adjust(event.increments)
                self.step = self.view.steps if finished else min(self.step, self.view.steps)
                self._show_view()

    def advance(self, steps: int) -> bool:
        """Move by so many steps, backward if negative. Returns whether the step changed."""
        before = self.step
        self.step = clamp(self.step + steps, 0, self.view.steps)
        self._show_step()
        return self.step != before

    def rewind(self, to_end: bool) -> None:
        """Jump to the start of the run, or to its end."""
        self.advance(self.view.steps if to_end else -self.step)

    def show_transport(self) -> None:
        """Show the step number and the state of playback in the top row."""
        place = f"step {self.step:,}/{self.view.steps:,}"
        self.query_one("#transport", Static).update(f"{place}  {self.transport}")

    def _show_view(self) -> None:
        """Redraw the whole screen, after a change of problem or run."""
        view, settings = self.view, self.view.settings()
        for index, tab in enumerate(self.query(ProblemTab)):
            tab.set_class(index == self.problem, "-current")
        for box, setting in zip_longest(self.query(SpinBox), settings):
            if setting is None and box.has_focus:
                self.query_one("#setting-0").focus()
            box.show(setting)
        self.query_one("#rule", Static).update(view.rule())
        side_chart = self.query_one("#side-chart", Picture)
        side_chart.set_class(view.always_shows_side_chart, "-needed")
        side_chart.show(view.side_chart_title, view.draw_side_chart)
        self._show_step()

    def _show_step(self) -> None:
        """Redraw what depends on the step: the picture, the narration, and terms or result."""
        view, step = self.view, self.step
        self.query_one("#drawing", Picture).show(view.title, lambda canvas: view.draw(canvas, step))
        erratum = self.erratum
        finished = step == view.steps
        if step == 0:
            narration = (
                f"The notes say: {erratum.printed} {erratum.case}" if erratum else view.problem
            )
        else:
            narration = view.narrate(step) + (
                f" {erratum.correction}" if erratum and finished else ""
            )
        self.query_one("#narration", Static).update(Content(narration))
        below = result_text(view.run, self.size.width >= WIDE_RESULT) if finished else view.terms()
        self.query_one("#terms", Static).update(below)
        self.show_transport()
