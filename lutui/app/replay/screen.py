"""The replay screen: opening a run, and every way to change or save it."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import ClassVar

from textual.binding import ActiveBinding, Binding, BindingType
from textual.widgets import Footer

from lutui.app.model import travel
from lutui.app.model.episode import Episode
from lutui.app.model.moment import Moment
from lutui.app.model.names import ALG
from lutui.app.model.run import Run, Setup
from lutui.app.replay.adversary import Adversary
from lutui.app.replay.keys import ALSO_SHOWN, GROUPS
from lutui.app.replay.player import Player
from lutui.app.replay.plot import Plot
from lutui.app.replay.stage import Stage
from lutui.app.shell import Shell
from lutui.app.worker import tell
from lutui.engine.machine import kernels
from lutui.engine.trace import Trace

SIDES = "-costs", "-plot", "-bounds", "-item"  # what a small screen shows beside the pseudocode
PATIENCE = 0.15  # seconds: a quick load then needs no frame of its own


class ReplayScreen(Player, inherit_bindings=False):
    """Opens a trace, at the failing request if it is a witness."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *chain(*GROUPS.values()),
        Binding("escape", "close", "Back"),
    ]

    def __init__(self, opening: Trace | Setup) -> None:
        super().__init__()
        self._opening = opening if isinstance(opening, Setup) else Setup(lambda seed: opening)
        self._original: Moment | None = None  # where the adversary stepped in

    def on_mount(self) -> None:
        self.call_next(self.open, lambda: self._opening)

    def open(self, setup: Callable[[], Setup]) -> None:
        def start() -> Moment:
            run = setup().open()
            return travel.to_request(run, run.witness.request if run.witness else 0)

        self._load(start)

    def change(self, changed: Callable[[Run], Run]) -> None:
        """Stay at the same request, in a run made from this one."""
        if (view := self.view) is not None:
            now = view.moment
            self._load(lambda: travel.to_request(changed(now.run), now.number), self._original)

    def _load(
        self, work: Callable[[], Moment], original: Moment | None = None, play: bool = False
    ) -> None:
        def plainly() -> Moment:
            with kernels.running("plain"):  # unless the model says that compiling pays
                moment = work()
            _ = moment.run.name_width
            return moment

        def loaded(moment: Moment) -> None:
            self._original = original
            self.begin(moment)
            self.refresh_bindings()
            self.playing = play
            if self.query_one(Adversary).display and self.view and self.view.selected is None:
                self.action_adversary()

        self.playing = False
        self.loader.start("Loading", plainly, loaded, self._failed, PATIENCE)

    def _failed(self, message: str) -> None:
        if self.view is None and self is self.app.screen_stack[0] and isinstance(self.app, Shell):
            self.app.failure = message
            self.app.exit()
        else:
            tell(self, message, error=True)

    def action_side(self) -> None:
        panels = self.query_one("#panels")
        shown = next(index for index, side in enumerate(SIDES) if panels.has_class(side))
        panels.set_classes(SIDES[(shown + 1) % len(SIDES)])

    def action_plot(self) -> None:
        plot = self.query_one(Plot)
        plot.relative = not plot.relative
        plot.redraw()
        self.query_one("#panels").set_classes("-plot")

    def on_stage_picked(self, event: Stage.Picked) -> None:
        self.action_deselect() if event.item is None else self.select(event.item)

    def action_deselect(self) -> None:
        if not self.query_one(Adversary).display:  # the adversary's request is the selected item
            self.select(None)

    def action_adversary(self) -> None:
        adversary = self.query_one(Adversary)
        adversary.display = not adversary.display
        self.set_focus(adversary if adversary.display else None)
        if not adversary.display:
            self.select(None)
        elif (view := self.view) is not None:
            self.playing = False
            last = view.moment.board.item(ALG, view.moment.run.trace.n)
            self.select(last if view.selected is None else view.selected)
            self.go(lambda moment: Moment(moment.episode))

    def on_adversary_chose(self, event: Adversary.Chose) -> None:
        assert self.view is not None
        now = self.view.moment

        def serve() -> Moment:
            run = now.run.with_request(now.number, event.play)
            return Moment(Episode(run, now.number + 1), 0)

        self._load(serve, self._original or now, play=True)

    def action_restore(self) -> None:
        if (original := self._original) is not None:
            self._load(lambda: original)

    def action_cost_model(self) -> None:
        self.change(Run.with_other_cost_model)

    def action_help(self) -> None:
        from lutui.app.help import Help
        from lutui.app.replay.help import IDEA
        from lutui.app.replay.keys import GROUPS

        self.app.push_screen(Help(IDEA, GROUPS))

    def action_ask(self, question: str) -> None:
        from lutui.app.replay import questions  # their widgets would slow the first frame

        if self.view is not None:
            getattr(questions, question)(self, self.view.moment.run)

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        """A wide footer lists more keys, and the adversary's lists only its own."""
        active = super().active_bindings
        for key, entry in active.items():
            if self.focused is not None and entry.node is not self.focused:
                shown = key in ("u", "question_mark")
            else:
                shown = entry.binding.show or (key in ALSO_SHOWN and self.size.width >= 190)
            active[key] = entry._replace(binding=replace(entry.binding, show=shown))
        return active

    def on_resize(self) -> None:
        self.query_one(Footer).compact = self.size.width < 100
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "restore":
            return self._original is not None
        if action == "side":
            return not (self.has_class("-wide") and self.has_class("-tall"))
        return super().check_action(action, parameters)
