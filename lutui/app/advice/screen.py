"""One screen for the three problems."""

from itertools import zip_longest
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Footer, Static

from lutui.advice.binpack import PackRun
from lutui.advice.claims.summary import AnyRun
from lutui.advice.search import SearchRun
from lutui.advice.ski import SkiRun
from lutui.app.advice.binpack import PackScene
from lutui.app.advice.picture import Picture
from lutui.app.advice.scene import Scene, clamp
from lutui.app.advice.search import SearchScene
from lutui.app.advice.ski import SkiScene
from lutui.app.advice.widgets import Dial, ProblemTab, Result
from lutui.app.canvas import MUTED
from lutui.app.playback import PlaybackScreen

MOST_KNOBS = 5


class AdviceScreen(PlaybackScreen):
    """Opens on `run`, played to its end. The other problems hold examples."""

    # Textual ignores CSS_PATH on an app's first screen.
    DEFAULT_CSS = Path(__file__).with_name("advice.tcss").read_text(encoding="utf-8")
    AUTO_FOCUS = "#dial-1"  # the prediction
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "app.focus_next", "Next", tooltip="Choose the setting to change"),
        Binding("1", "problem(0)", "Search", show=False),
        Binding("2", "problem(1)", "Ski rental", show=False),
        Binding("3", "problem(2)", "Bin packing", show=False),
    ]

    def __init__(self, run: AnyRun | None = None) -> None:
        super().__init__()
        self.scenes: list[Scene] = [
            SearchScene(run if isinstance(run, SearchRun) else None),
            SkiScene(run if isinstance(run, SkiRun) else None),
            PackScene(run if isinstance(run, PackRun) else None),
        ]
        self.problem = next((i for i, scene in enumerate(self.scenes) if scene.run is run), 0)
        self.step = self.scene.steps

    @property
    def scene(self) -> Scene:
        return self.scenes[self.problem]

    def compose(self) -> ComposeResult:
        with Horizontal(id="top"):
            for index, scene in enumerate(self.scenes):
                yield ProblemTab(index, scene.name)
            yield Static(id="transport")
        with Horizontal(id="dials"):
            yield from (Dial(id=f"dial-{index}") for index in range(MOST_KNOBS))
        yield Static(id="rule", markup=False)
        with Horizontal(id="pictures"):
            yield Picture(id="drawing")
            yield Picture(id="aside")
        yield Static(id="narration")
        yield Result()
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self._show_scene()

    def action_problem(self, index: int) -> None:
        self.playing, self.problem = False, index
        self.step = self.scene.steps
        self._show_scene()

    def on_dial_turned(self, event: Dial.Turned) -> None:
        # A turn may arrive after an earlier one has taken its knob away.
        for dial, knob in zip(self.query(Dial), self.scene.knobs(), strict=False):
            if dial is event.dial:
                finished = self.step == self.scene.steps
                self.scenes[self.problem] = knob.turn(event.notches)
                self.step = self.scene.steps if finished else min(self.step, self.scene.steps)
                self._show_scene()

    def advance(self, steps: int) -> bool:
        before, self.step = self.step, clamp(self.step + steps, 0, self.scene.steps)
        self._show_step()
        return self.step != before

    def rewind(self, to_end: bool) -> None:
        self.advance(self.scene.steps if to_end else -self.step)

    def show_transport(self) -> None:
        place = f"step {self.step:,}/{self.scene.steps:,}"
        self.query_one("#transport", Static).update(f"{place}  {self.transport}")

    def _show_scene(self) -> None:
        scene, knobs = self.scene, self.scene.knobs()
        for index, tab in enumerate(self.query(ProblemTab)):
            tab.set_class(index == self.problem, "-current")
        for dial, knob in zip_longest(self.query(Dial), knobs):
            if knob is None and dial.has_focus:
                self.query_one("#dial-0").focus()
            dial.show(knob)
        self.query_one("#rule", Static).update(scene.rule())
        aside = self.query_one("#aside", Picture)
        aside.set_class(scene.aside_is_needed, "-needed")
        aside.show(scene.aside_title, scene.draw_aside)
        self.query_one(Result).show(scene.run)
        self._show_step()

    def _show_step(self) -> None:
        scene, step = self.scene, self.step
        self.query_one("#drawing", Picture).show(
            scene.title, lambda canvas: scene.draw(canvas, step)
        )
        hint = "  Space replays." if step == scene.steps else ""
        self.query_one("#narration", Static).update(
            Content.assemble(scene.narrate(step), (hint, MUTED))
        )
        self.show_transport()
