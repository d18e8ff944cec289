"""The replay screen: its keys, its footer, its help, and playing the adversary."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import ClassVar

from textual.binding import ActiveBinding, Binding, BindingType
from textual.content import Content
from textual.widgets import Footer

from lutui.app.dialogs import Help
from lutui.app.replay import prompts
from lutui.app.replay.bars import AdversaryBar, QuizBar, SentenceBar
from lutui.app.replay.lists import ListsView
from lutui.app.replay.player import Place, Player
from lutui.app.worker import tell
from lutui.engine.trace import Trace
from lutui.replay.explainer import PROBLEM
from lutui.replay.frames import Cursor
from lutui.replay.run import Run, Setup

_FOOTER_KEYS = {  # the keys that it lists, from each width on
    0: ("right", "tab", "s", "a", "V", "l", "question_mark", "q", "escape"),
    90: ("y",),
    100: ("space",),
    115: ("o", "A"),
    190: ("right_square_bracket", "plus", "r", "k", "w"),
}


def footer_keys(width: int) -> set[str]:
    """The keys that a footer of that width lists."""
    return {key for least, keys in _FOOTER_KEYS.items() if width >= least for key in keys}


def _key(keys: str, action: str, name: str, about: str, display: str | None = None) -> Binding:
    """A key binding with a tooltip, which puts it in the help and the palette too."""
    return Binding(keys, action, name, tooltip=about, key_display=display)


_PANEL_NAMES = "pseudocode", "costs", "bounds", "plot", "item's details", "odds of being last"

KEY_GROUPS = {
    "Navigate": [
        _key("space", "play", "Play", "Play or pause"),
        _key("right", "step(1)", "Step", "One line of the pseudocode on", "→"),
        _key(
            "left", "step(-1)", "Step back", "One line back; at a scene's start, the scene before"
        ),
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
        _key("g", "prompt('ask_request')", "Go to request", "Go to a request by its number"),
        _key("n", "jump('paid', 1)", "Next paid swap", "The algorithm's next paid swap"),
        _key("N", "jump('paid', -1)", "Previous paid swap", "The previous such swap"),
        _key("h", "jump('heads', 1)", "Next heads", "The next coin that falls heads"),
        _key("H", "jump('heads', -1)", "Previous heads", "The previous such coin"),
        _key("c", "jump('close', 1)", "Closest call ahead", "The later request nearest its bound"),
        _key("C", "jump('close', -1)", "Closest call behind", "The earlier such request"),
    ],
    "Look": [
        _key("tab", "next_panels", "Panels", "The panels in turn, beside the pseudocode"),
        _key("z", "lecture_view", "Lecture view", "No panels, or as many as fit"),
        *(
            _key(str(digit), f"toggle_panel({digit})", f"Panel: {name}", f"Show or hide the {name}")
            for digit, name in enumerate(_PANEL_NAMES, 1)
        ),
        _key("v", "plot", "Plot totals or ratios", "Plot costs, or costs over PRED's"),
        _key("down", "select(1)", "Select next item", "Select the next item"),
        _key("up", "select(-1)", "Select previous item", "Select the previous item"),
        _key("slash", "prompt('ask_item')", "Find item", "Select an item by its name", "/"),
        _key("y", "quiz", "Quiz", "Ask what each request will do, before it is shown"),
        _key("V", "verify", "Verify", "Check the algorithm's claims on this trace"),
        _key("x", "deselect", "Deselect", "Follow the action again"),
    ],
    "Change": [
        _key("s", "prompt('ask_scene')", "Scenes", "Open a scene of the course"),
        _key("o", "prompt('ask_source')", "Open", "Open a file, a sample or a generator"),
        _key("A", "prompt('ask_algorithm')", "Algorithm", "Step through another algorithm"),
        _key("r", "prompt('ask_rivals')", "Rivals", "Show or hide other algorithms"),
        _key("a", "adversary", "Adversary", "Pick the next request, PRED's move and the coin"),
        _key("u", "restore", "Restore", "Go back to the trace as it was"),
        _key("p", "prompt('ask_predictor')", "Predictor", "Choose the predictor"),
        _key("e", "prompt('ask_eps')", "Epsilon", "Change ε"),
        _key("d", "prompt('ask_seed')", "Seed", "Change the seed"),
        _key("m", "cost_model", "Cost model", "Switch between the full and partial models"),
        _key("k", "prompt('ask_caption')", "Caption", "Write a caption for this request"),
        _key("w", "prompt('ask_to_save')", "Save", "Save this run as a trace, with its captions"),
        _key("question_mark,f1", "help", "Help", "What the screen means, and every key", "?"),
    ],
}


MARKS_HELP = (
    "Marks",
    "The line under the lists explains each mark in sight. On the timeline, ▴ and ▾ are where the "
    "algorithm pays more than PRED, or less.",
)


class ReplayScreen(Player, inherit_bindings=False):
    """The screen that replays a trace. It opens a witness at its failing request."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *chain(*KEY_GROUPS.values()),
        Binding("escape", "close", "Back"),
    ]

    def __init__(self, opening: Trace | Setup) -> None:
        super().__init__()
        self._opening = opening if isinstance(opening, Setup) else Setup(lambda seed: opening)

    def on_mount(self) -> None:
        """Start loading the run that it was given."""
        self.call_next(self.open, lambda: self._opening)

    def show_run(self, run: Run, cursor: Cursor) -> None:
        """Show another run, and stop playing the adversary if that has other items."""
        super().show_run(run, cursor)
        if self.query_one(AdversaryBar).display and self.view and self.view.selected is None:
            self.action_adversary()

    def before_leaving(self, then: Callable[[], object]) -> None:
        """Call `then` once any unsaved work is saved or given up."""
        prompts.confirm_losing(self, self.unsaved_work, then)

    def action_close(self) -> None:
        """Close the screen, once any unsaved work is saved or given up."""
        self.before_leaving(self.dismiss)

    def action_step(self, steps: int) -> None:
        """Step; or past either end of a scene, open its neighbour."""
        if not (self._open_next_scene() if steps > 0 else self._open_previous_scene()):
            super().action_step(steps)

    def action_play(self) -> None:
        """Play or pause; or at the end of a scene, open the next."""
        if not self._open_next_scene():
            super().action_play()

    def _open_next_scene(self) -> bool:
        """Open the next scene, if the cursor is at the end of one. Returns whether it is."""
        if self.view is None or not self.at_end or not self.view.run.scene.next:
            return False
        prompts.open_safely(self, self.view.run.next_scene)
        return True

    def _open_previous_scene(self) -> bool:
        """Open the previous scene at its end, from the start of one. Returns whether it does."""
        if self.view is None or not self.at_start:
            return False
        if (previous := self.view.run.previous_scene()) is not None:
            prompts.open_safely(self, lambda: previous, at_end=True)
        return previous is not None

    def action_quiz(self) -> None:
        """Start or stop the quiz."""
        if self.query_one(AdversaryBar).display:
            self.action_adversary()
        self.playing = False
        self.quiz.switch()
        self.set_focus(self.quiz if self.quiz.display else None)
        self.update()

    def on_quiz_bar_changed(self, event: QuizBar.Changed) -> None:
        """Make room for the quiz's new text."""
        self.update()

    def on_lists_view_item_clicked(self, event: ListsView.ItemClicked) -> None:
        """Select the item that was clicked; a click on none deselects."""
        if event.item is None:
            self.action_deselect()
        else:
            self.select(event.item)

    def action_deselect(self) -> None:
        """Select no item, unless the adversary needs the selected one for its request."""
        if not self.query_one(AdversaryBar).display:
            self.select(None)

    def action_adversary(self) -> None:
        """Start or stop playing the adversary."""
        if self.quiz.display:
            self.action_quiz()
        adversary = self.query_one(AdversaryBar)
        adversary.display = not adversary.display
        self.query_one(SentenceBar).keys = AdversaryBar.KEYS if adversary.display else None
        self.set_focus(adversary if adversary.display else None)
        if not adversary.display:
            self.select(None)
        elif (view := self.view) is not None:
            self.playing = False
            last = view.cursor.lists.item(view.run.primary, view.run.trace.n)
            self.select(last if view.selected is None else view.selected)
            self.navigate(lambda run, cursor: Cursor(cursor.request))

    def on_adversary_bar_chosen(self, event: AdversaryBar.Chosen) -> None:
        """Serve the adversary's request in place of all later ones, asking before losing work."""
        assert self.view is not None
        run, now = self.view.run, self.view.cursor

        def serve() -> Place:
            """The run with the adversary's request, at that request's first frame."""
            played = run.with_request(now.number, event.request)
            return played, Cursor(played.frames_of(now.number + 1), 0)

        lost = run.unsaved.within(range(now.number + 1, len(run.trace) + 1))
        second_try = len(lost.requests) == 1 and not lost.captions
        prompts.confirm_losing(
            self,
            "" if second_try else lost.describe(),
            lambda: self.load(serve, self.original or (run, now), play=True),
        )

    def action_restore(self) -> None:
        """Go back to the run as it was before the adversary stepped in."""
        if (original := self.original) is not None:
            self.before_leaving(lambda: self.load(lambda: original))

    def action_cost_model(self) -> None:
        """Switch between the full and the partial cost model."""
        self.change(Run.with_other_cost_model)

    def action_verify(self) -> None:
        """Open the verifier's screen on the current run."""
        from importlib.metadata import entry_points  # as `lutui` never imports the verifier

        if self.view is not None and self.is_active:
            for verdicts in entry_points(group="lutui.screens", name="verdicts"):
                self.app.push_screen(verdicts.load()(self.view.run))
                return
            tell(self, "The verifier is missing; install lutui again", error=True)

    def action_help(self) -> None:
        """Open the help: the problem, the algorithm, the marks and the keys."""
        on_the_algorithm = self.view.run.explainer.help_sections() if self.view else []
        paragraphs = PROBLEM, *on_the_algorithm, MARKS_HELP
        parts = (Content.assemble((title, "bold"), f"\n{text}\n") for title, text in paragraphs)
        self.app.push_screen(Help(Content("\n").join(parts), KEY_GROUPS))

    def action_prompt(self, name: str) -> None:
        """Open a dialog, by the name of its function in `prompts`."""
        if self.view is not None:
            getattr(prompts, name)(self, self.view.run)

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        """The bindings, marked for the footer: more if it is wide, or only a focused bar's."""
        active, listed = super().active_bindings, footer_keys(self.size.width)
        for key, entry in active.items():
            if self.focused is None:
                shown = key in listed
            else:
                shown = entry.binding.show if entry.node is self.focused else key == "u"
            active[key] = entry._replace(binding=replace(entry.binding, show=shown))
        return active

    def on_resize(self) -> None:
        """Fit the footer to the new width."""
        self.query_one(Footer).compact = self.size.width < 140
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Whether an action is on offer. Restoring is, only once the adversary has played."""
        if action == "restore":
            return self.original is not None
        return super().check_action(action, parameters)
