"""The replay screen's dialogs. Each function asks one question, and acts on the answer."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from lutui import traces
from lutui.algorithms import ALGORITHMS
from lutui.app.dialogs import (
    MOST_CHOICES,
    Ask,
    Suggestion,
    among,
    ask,
    ask_where_to_save,
    matching_paths,
)
from lutui.app.replay.player import Player
from lutui.app.worker import tell
from lutui.engine.trace import UNSET, Cue
from lutui.predictors import OWN_PREDICTION, PREDICTORS
from lutui.replay.frames import OPT, RAW
from lutui.replay.run import Run, Setup, Unsaved, announce_read, course
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.files import check_outputs
from lutui.support.read_options import parse_flags
from lutui.support.spec import require, split_specs
from lutui.support.text import visible

LONG_SAVE = 100_000  # requests, above which saving is announced


def _whole_number(text: str, what: str, most: int) -> int:
    """Parse a number from 0 to `most`, or raise an `InputError` that calls it `what`."""
    digits = re.sub("[,_ ]", "", text)
    valid = re.fullmatch("[0-9]{1,19}", digits) is not None and int(digits) <= most
    require(valid, f"{what} must be a whole number from 0 to {most:,}, not {text!r}")
    return int(digits)


def ask_request(screen: Player, run: Run) -> None:
    """Ask for a request's number, and go there."""
    dialog = Ask("Go to request", f"From 0, the start, to {len(run.trace):,}.")
    ask(
        screen, dialog, lambda text: screen.seek(_whole_number(text, "the request", len(run.trace)))
    )


def ask_item(screen: Player, run: Run) -> None:
    """Ask for an item's name, and select that item."""
    names = run.trace.names

    def matches(typed: str) -> Iterator[Suggestion]:
        """The names that contain the typed text, an exact match first."""
        exact = [typed] if typed in names else []
        part = typed.lower()
        others = (name for name in names if part in name.lower() and name != typed)
        return map(Suggestion, [*exact, *islice(others, MOST_CHOICES)])

    def select(text: str) -> None:
        """Select the item of that name, or else the first whose name contains the text."""
        name = text if text in names else next(matches(text), Suggestion(text)).value
        require(name in names, f"no item is called {text!r}")
        screen.select(names.index(name))

    ask(screen, Ask("Find an item", "", matches), select)


def ask_scene(screen: Player, run: Run) -> None:
    """Ask for a scene of the course, and open it."""
    names = {title: name for name, title in course().items()}

    def show(text: str) -> None:
        """Open the first scene whose title contains the text."""
        found = [name for title, name in names.items() if text.lower() in title.lower()]
        require(bool(found), f"no scene is called {text!r}")
        open_safely(screen, lambda: Setup.of(str(traces.samples()[found[0]])))

    following = (title for title, name in names.items() if name == run.scene.next)
    current = next(following, next(iter(names)))
    choices = among((title, "") for title in names)
    hint = "Each leads on to the next at its end."
    ask(screen, Ask("The course", hint, choices, current=current), show)


def ask_source(screen: Player, run: Run) -> None:
    """Ask for a sample, a generator or a file, and open it."""
    samples = [(name, "sample") for name in traces.samples() if not name.startswith("scene-")]
    built_in = among([*samples, *traces.GENERATORS.describe()])
    hint = "A sample, a generator, or a path, which may end as in --format bytes or --column url."
    dialog = Ask("Open", hint, lambda typed: [*built_in(typed), *matching_paths(typed)])
    ask(screen, dialog, lambda text: open_safely(screen, lambda: _parse_source(text, run)))


def _parse_source(text: str, run: Run) -> Setup:
    """The setup for a typed source: a generator's SPEC, or a path with any options to read it."""
    seed = run.scenario.seed
    path, *flags = [text] if os.path.lexists(text) else re.split(r"\s+(?=--)", text, maxsplit=1)
    path = os.path.expanduser(path.strip("'\""))  # terminals quote a file that is dropped on them
    is_file = os.path.lexists(path) or path in traces.samples()
    if not is_file and text.partition(":")[0].lower() in traces.GENERATORS.entries:
        generated = Setup(lambda seed: traces.generate(text, seed), seeded=True, seed=seed)
        return _keeping_algorithms(run, generated)
    require(path != "-", "the app cannot read standard input; start it as `lutui replay -`")
    options = parse_flags("".join(flags))
    trace = announce_read(*traces.read_with_report(path, **options))
    has_own_seed = trace.seed is not None or trace.witness or trace.scene.cues
    setup = Setup(
        lambda _: trace, seed=None if has_own_seed else seed, path=path, whole=not options
    )
    if trace.scene.cues or trace.scene.algorithm or trace.witness:
        return setup
    return _keeping_algorithms(run, setup)


def _keeping_algorithms(run: Run, setup: Setup) -> Setup:
    """The setup with the run's algorithms in it, but for those that only its scene chose.

    OPT is left out too, for most traces are too large for it.
    """
    chosen = run.primary != run.scene.algorithm or run.primary == run.setup.algorithm
    rivals = tuple(spec for spec in run.rivals if spec not in (*run.scene.rivals, OPT))
    return replace(setup, algorithm=run.primary if chosen else None, rivals=rivals)


def ask_predictor(screen: Player, run: Run) -> None:
    """Ask for a predictor, and switch the run to it."""
    choices = list(PREDICTORS.describe())
    if run.trace.has_prediction:
        choices.insert(0, (OWN_PREDICTION, "The prediction that this trace carries."))
    now = run.scenario.predictor_name
    hint = f"Now “{now}”. Choose one, or type your own: mine.py:Name."
    dialog = Ask("Predictor", hint, among(choices), current=now)

    def choose(spec: str) -> None:
        """Switch to that predictor, asking first if the adversary's moves would be lost."""
        lost = "PRED's moves in your play" if run.unsaved.requests else ""
        confirm_losing(screen, lost, lambda: screen.change(lambda run: run.with_predictor(spec)))

    ask(screen, dialog, choose)


def ask_eps(screen: Player, run: Run) -> None:
    """Ask for ε, and switch the run to it."""
    hint = f"Now 1/{run.k}. A smaller ε trusts the predictor more. Type any, as 0.1 or 1/10."
    choices = among((f"1/{k}", "") for k in sorted({2, 3, 5, 10, 20, 100, run.k}))
    dialog = Ask("ε", hint + _note_on_fixed_coins(run), choices, current=f"1/{run.k}")
    ask(screen, dialog, lambda text: screen.change(lambda run: run.with_eps(text)))


def ask_seed(screen: Player, run: Run) -> None:
    """Ask for a seed, and switch the run to it."""

    def reseed(text: str) -> None:
        """Switch the run to the typed seed."""
        screen.change(lambda run: run.with_seed(_whole_number(text, "the seed", 2**63 - 1)))

    hint = f"Now {run.scenario.seed}. It fixes the coins, and a generated trace."
    ask(screen, Ask("Seed", hint + _note_on_fixed_coins(run)), reseed)


def _note_on_fixed_coins(run: Run) -> str:
    """A sentence on how many coins the trace records; empty if it records none."""
    fixed = 0 if run.trace.coins is None else int((run.trace.coins != UNSET).sum())
    return f" The trace records {fixed:,} of its coins, and those stay." if fixed else ""


def ask_algorithm(screen: Player, run: Run) -> None:
    """Ask for an algorithm, and make it the primary one."""
    hint = "Choose one to step through, or type your own: mine.py:Name."
    dialog = Ask("Algorithm", hint, among(ALGORITHMS.describe()), current=run.primary)
    ask(screen, dialog, lambda spec: screen.change(lambda run: run.with_algorithm(spec)))


def ask_rivals(screen: Player, run: Run) -> None:
    """Ask which rivals to show or hide, and do that."""
    always_drawn = run.primary, *run.algorithm.steers_by
    built_in = {spec: about for spec, about in ALGORITHMS.describe() if spec not in always_drawn}
    only_rivals = {
        OPT: "The optimum, on short lists; with MTF, the potential too.",
        RAW: "The predictor's own list, which lazy PRED trails.",
    }
    shown = dict.fromkeys(run.rivals, "Shown: choose it to hide it.")
    choices = [
        *(built_in | only_rivals | shown).items(),
        ("all", "Show all the algorithms."),
        ("none", "Hide them all."),
    ]

    def toggle(text: str) -> None:
        """Hide each named rival that is shown and show each that is not; or show all, or none."""
        named = split_specs(text)
        toggled = [spec for spec in [*named, *run.rivals] if (spec in shown) != (spec in named)]
        wanted = {"all": [*run.rivals, *built_in], "none": []}.get(text, toggled)
        screen.change(lambda run: run.with_rivals(wanted))

    hint = "Choose one to show its list and costs, or type your own: mine.py:Name."
    ask(screen, Ask("Rivals", hint, among(choices)), toggle)


def ask_caption(screen: Player, run: Run) -> None:
    """Ask for the current request's caption, and add it to the scene."""
    assert screen.view is not None
    number, selected = screen.view.cursor.number, screen.view.selected
    watch = None if selected is None else run.trace.names[selected]

    def write(text: str) -> None:
        """Add the caption, with the selected item and the chosen panels."""
        cue = Cue("" if text == "-" else text, watch, screen.chosen_panels)
        screen.change(lambda run: run.with_cue(number, cue))

    hint = (
        "It shows until the next one, with the item and the panels that you have chosen. "
        "Type - for no caption. w saves."
    )
    old = visible(" ".join((run.scene.cues.get(number, Cue()).note or "").splitlines()))
    where = f"request {number:,}" if number else "the start"
    ask(screen, Ask(f"Caption from {where} on", hint, typed=old), write)


def ask_to_save(screen: Player, run: Run, then: Callable[[], object] = lambda: None) -> None:
    """Ask for a path, save the run there as a scene, and then call `then`."""
    # Only a scene that was read whole may be saved over: of any other file, some would be lost.
    source = run.setup.path
    editing = run.setup.whole and bool(run.trace.scene.cues)

    def saved(path: str) -> None:
        """Mark the run as saved, say so, and go on."""
        if (view := screen.view) is not None and view.run is run:
            screen.show(replace(view, run=replace(run, unsaved=Unsaved())))
        tell(screen, f"Saved {path}")
        then()

    def write(path: str) -> None:
        """Write the trace, unless that would lose part of the input. It runs on a thread."""
        try:
            # A warning is about keys that were not understood, and so would not be written.
            whole = editing and not (source and traces.read_with_report(source)[1].warnings)
            check_outputs([path], [source] if source and not whole else [])
            with progress.listening(progress.Listener()):  # not the terminal's progress bars
                traces.write(run.as_trace(), path)
            screen.call_later(saved, path)
        except InputError as error:
            tell(screen, str(error), error=True)

    def start(path: str) -> None:
        """Start writing the file in the background."""
        if len(run.trace) > LONG_SAVE:
            tell(screen, f"Saving {path}…")
        # Textual waits for its own workers, so quitting cannot cut the file short.
        screen.app.run_worker(lambda: write(path), thread=True)

    what = "the trace, with ε, the prediction, the coins and the captions,"
    ask_where_to_save(screen, what, "scene.jsonl", start)


def open_safely(screen: Player, setup: Callable[[], Setup], at_end: bool = False) -> None:
    """Open another run, once any unsaved work is saved or given up."""
    confirm_losing(screen, screen.unsaved_work, lambda: screen.open(setup, at_end))


def confirm_losing(screen: Player, work: str, then: Callable[[], object]) -> None:
    """Call `then` once the described `work` is saved or given up; at once, if there is none."""
    if not work or screen.view is None:
        then()
        return
    run = screen.view.run
    answers: dict[str, tuple[str, Callable[[], object]]] = {
        "save": ("Save the run as a trace, and go on", lambda: ask_to_save(screen, run, then)),
        "discard": ("Go on without saving", then),
        "cancel": ("Stay here", lambda: None),
    }

    def answered(answer: str) -> None:
        """Do what the answer says."""
        require(answer in answers, f"answer {', '.join(answers)}")
        answers[answer][1]()

    choices = among((answer, about) for answer, (about, _) in answers.items())
    ask(screen, Ask("Save first?", f"You would lose {work}.", choices), answered)
