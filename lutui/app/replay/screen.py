"""The replay screen: its keys, opening a run, and every way to change it."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import ClassVar

from textual.binding import ActiveBinding, Binding, BindingType
from textual.content import Content
from textual.widgets import Footer

from lutui.app.replay.adversary import Adversary
from lutui.app.replay.bars import Sentence
from lutui.app.replay.player import Player
from lutui.app.replay.stage import Stage
from lutui.app.shell import Shell
from lutui.app.worker import tell
from lutui.engine.trace import Trace
from lutui.replay.frames import Cursor
from lutui.replay.run import Run, Setup

_FOOTER = {  # the keys that it lists, from each width on
    0: ("right", "tab", "s", "a", "V", "l", "question_mark", "q", "escape"),
    90: ("space",),
    115: ("o", "A"),
    190: ("right_square_bracket", "plus", "r", "k", "w"),
}


def footer_keys(width: int) -> set[str]:
    return {key for least, keys in _FOOTER.items() if width >= least for key in keys}


def _key(keys: str, action: str, name: str, about: str, display: str | None = None) -> Binding:
    return Binding(keys, action, name, tooltip=about, key_display=display)


_PANELS = "pseudocode", "costs", "bounds", "plot", "item's details", "odds of being last"

GROUPS = {
    "Travel": [
        _key("space", "play", "Play", "Play or pause"),
        _key("right", "step(1)", "Step", "One line of the pseudocode on", "→"),
        _key("left", "step(-1)", "Step back", "One line back"),
        _key("full_stop,shift+right", "swap(1)", "Next swap", "One swap on", "."),
        _key("comma,shift+left", "swap(-1)", "Previous swap", "One swap back", ","),
        _key("right_square_bracket,pagedown", "request(1)", "Next request", "One request on", "]"),
        _key(
            "left_square_bracket,pageup", "request(-1)", "Previous request", "One request back", "["
        ),
        _key("plus,equals_sign", "speed(1)", "Faster", "Play faster", "+"),
        _key("minus", "speed(-1)", "Slower", "Play slower", "-"),
        _key("home", "rewind(False)", "Start", "Go to the start"),
        _key("end", "rewind(True)", "End", "Go to the end"),
        _key("g", "ask('go_to')", "Go to request", "Go to a request by its number"),
        _key("n", "jump('repair', 1)", "Next paid swap", "The algorithm's next paid swap"),
        _key("N", "jump('repair', -1)", "Previous paid swap", "The previous such swap"),
        _key("h", "jump('heads', 1)", "Next heads", "The next coin that falls heads"),
        _key("H", "jump('heads', -1)", "Previous heads", "The previous such coin"),
        _key("c", "jump('call', 1)", "Closest call ahead", "The later request nearest its bound"),
        _key("C", "jump('call', -1)", "Closest call behind", "The earlier such request"),
    ],
    "Look": [
        _key("tab", "panels", "Panels", "The panels in turn, beside the pseudocode"),
        _key("z", "lecture_view", "Lecture view", "No panels, or as many as fit"),
        *(
            _key(str(number), f"panel({number})", f"Panel: {name}", f"Show or hide the {name}")
            for number, name in enumerate(_PANELS, 1)
        ),
        _key("v", "plot", "Plot totals or ratios", "Plot costs, or costs over PRED's"),
        _key("down", "select(1)", "Select next item", "Select the next item"),
        _key("up", "select(-1)", "Select previous item", "Select the previous item"),
        _key("slash", "ask('find')", "Find item", "Select an item by its name", "/"),
        _key("V", "verify", "Verify", "Check the algorithm's claims on this trace"),
        _key("x", "deselect", "Deselect", "Follow the action again"),
    ],
    "Change": [
        _key("s", "ask('scenes')", "Scenes", "Open a scene of the course"),
        _key("o", "ask('source')", "Open", "Open a file, a sample or a generator"),
        _key("A", "ask('algorithm')", "Algorithm", "Put another algorithm on stage"),
        _key("r", "ask('rivals')", "Rivals", "Show or hide other algorithms"),
        _key("a", "adversary", "Adversary", "Pick the next request, PRED's move and the coin"),
        _key("u", "restore", "Restore", "Go back to the trace as it was"),
        _key("p", "ask('predictor')", "Predictor", "Choose the predictor"),
        _key("e", "ask('eps')", "Epsilon", "Change ε"),
        _key("d", "ask('seed')", "Seed", "Change the seed"),
        _key("m", "cost_model", "Cost model", "Switch between the full and partial models"),
        _key("k", "ask('note')", "Caption", "Write a caption for this request"),
        _key("w", "ask('save')", "Save", "Save this run as a trace, with its captions"),
        _key("question_mark,f1", "help", "Help", "What the screen means, and every key", "?"),
    ],
}


PATIENCE = 0.15  # seconds: a quick load then needs no frame of its own
Place = tuple[Run, Cursor]

PROBLEM = (
    "The problem",
    "Serving an item costs its position in a list. It may then move forward for free; any other "
    "swap of neighbours costs 1. PRED is the list that follows a predictor, MTF is move-to-front, "
    "and OPT is the least that any algorithm could pay if it knew every request in advance.",
)
MARKS = (
    "Marks",
    "The line under the lists explains each mark in sight. On the timeline, ▴ and ▾ are where the "
    "algorithm pays more than PRED, or less.",
)


class ReplayScreen(Player, inherit_bindings=False):
    """Opens a trace, at the failing request if it is a witness."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *chain(*GROUPS.values()),
        Binding("escape", "close", "Back"),
    ]

    def __init__(self, opening: Trace | Setup) -> None:
        super().__init__()
        self._opening = opening if isinstance(opening, Setup) else Setup(lambda seed: opening)
        self._original: Place | None = None  # where the adversary stepped in

    def on_mount(self) -> None:
        self.call_next(self.open, lambda: self._opening)

    def open(self, setup: Callable[[], Setup]) -> None:
        def start() -> Place:
            run = (chosen := setup()).open()
            return run, run.at(run.witness.request if run.witness else chosen.request)

        self.before_leaving(lambda: self._load(start))

    def change(self, changed: Callable[[Run], Run]) -> None:
        """Stay at the same request, in a run made from this one."""
        if (view := self.view) is not None:

            def there() -> Place:
                run = changed(view.run)
                if run.tracks is view.run.tracks and run.cost_model is view.run.cost_model:
                    return run, view.cursor
                return run, run.at(view.cursor.number)

            self._load(there, self._original)

    def _load(
        self, work: Callable[[], Place], original: Place | None = None, play: bool = False
    ) -> None:
        def prepared() -> Place:
            run, cursor = work()
            _ = run.name_width
            return run, cursor

        def loaded(place: Place) -> None:
            self._original = original
            self.begin(*place)
            self.refresh_bindings()
            self.playing = play
            if self.query_one(Adversary).display and self.view and self.view.selected is None:
                self.action_adversary()

        self.playing = False
        self.loader.start("Loading", prepared, loaded, self._failed, PATIENCE)

    def _failed(self, message: str) -> None:
        if self.view is None and self is self.app.screen_stack[0] and isinstance(self.app, Shell):
            self.app.failure = message
            self.app.exit()
        else:
            tell(self, message, error=True)

    def before_leaving(self, then: Callable[[], object]) -> None:
        self.before_dropping(self.view.run.unsaved.describe() if self.view else "", then)

    def before_dropping(self, work: str, then: Callable[[], object]) -> None:
        """Go on at once if no work would be lost; else once it is saved, or given up."""
        if work and self.view is not None:
            from lutui.app.replay import questions

            questions.save_first(self, self.view.run, work, then)
        else:
            then()

    def action_close(self) -> None:
        self.before_leaving(self.dismiss)

    def action_step(self, steps: int) -> None:
        if steps < 0 or not self._lead_on():
            super().action_step(steps)

    def action_play(self) -> None:
        if not self._lead_on():
            super().action_play()

    def _lead_on(self) -> bool:
        """From the end of a scene, open the one that follows."""
        if self.view is None or not self.at_end or not self.view.run.scene.next:
            return False
        self.open(self.view.run.next_scene)
        return True

    def on_stage_picked(self, event: Stage.Picked) -> None:
        self.action_deselect() if event.item is None else self.select(event.item)

    def action_deselect(self) -> None:
        if not self.query_one(Adversary).display:  # the adversary's request is the selected item
            self.select(None)

    def action_adversary(self) -> None:
        adversary = self.query_one(Adversary)
        adversary.display = not adversary.display
        self.query_one(Sentence).keys = Adversary.KEYS if adversary.display else None
        self.set_focus(adversary if adversary.display else None)
        if not adversary.display:
            self.select(None)
        elif (view := self.view) is not None:
            self.playing = False
            last = view.cursor.board.item(view.run.primary, view.run.trace.n)
            self.select(last if view.selected is None else view.selected)
            self.go(lambda run, cursor: Cursor(cursor.episode))

    def on_adversary_chose(self, event: Adversary.Chose) -> None:
        assert self.view is not None
        run, now = self.view.run, self.view.cursor

        def serve() -> Place:
            played = run.with_request(now.number, event.play)
            return played, Cursor(played.episode(now.number + 1), 0)

        lost = run.unsaved.within(range(now.number + 1, len(run.trace) + 1))
        second_try = len(lost.requests) == 1 and not lost.notes
        self.before_dropping(
            "" if second_try else lost.describe(),
            lambda: self._load(serve, self._original or (run, now), play=True),
        )

    def action_restore(self) -> None:
        if (original := self._original) is not None:
            self.before_leaving(lambda: self._load(lambda: original))

    def action_cost_model(self) -> None:
        self.change(Run.with_other_cost_model)

    def action_verify(self) -> None:
        from importlib.metadata import entry_points  # as `lutui` never imports the verifier

        if self.view is not None and self.is_active:
            for verdicts in entry_points(group="lutui.screens", name="verdicts"):
                self.app.push_screen(verdicts.load()(self.view.run))
                return
            tell(self, "The verifier is missing; install lutui again", error=True)

    def action_help(self) -> None:
        from lutui.app.help import Help

        paragraphs = PROBLEM, *(self.view.cursor.story.about() if self.view else ()), MARKS
        parts = (Content.assemble((title, "bold"), f"\n{text}\n") for title, text in paragraphs)
        self.app.push_screen(Help(Content("\n").join(parts), GROUPS))

    def action_ask(self, question: str) -> None:
        from lutui.app.replay import questions  # their widgets would slow the first frame

        if self.view is not None:
            getattr(questions, question)(self, self.view.run)

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        """A wide footer lists more keys, and the adversary's lists only its own."""
        active, listed = super().active_bindings, footer_keys(self.size.width)
        for key, entry in active.items():
            if self.focused is None:
                shown = key in listed
            else:
                shown = entry.binding.show if entry.node is self.focused else key == "u"
            active[key] = entry._replace(binding=replace(entry.binding, show=shown))
        return active

    def on_resize(self) -> None:
        self.query_one(Footer).compact = self.size.width < 140
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "restore":
            return self._original is not None
        return super().check_action(action, parameters)
