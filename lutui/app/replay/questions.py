"""The replay screen's dialogs. Each function asks one question, and acts on the answer."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from lutui import traces
from lutui.algorithms import ALGORITHMS
from lutui.app.dialogs import Ask, Suggestion, among, ask, ask_where_to_save, files
from lutui.app.worker import tell
from lutui.engine.trace import UNSET, Cue
from lutui.predictors import OWN_PREDICTION, PREDICTORS
from lutui.replay.frames import RAW
from lutui.replay.run import Run, Setup, Unsaved, announced, course
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.files import check_outputs
from lutui.support.read_options import parse_flags
from lutui.support.spec import require, split_specs
from lutui.support.text import visible

if TYPE_CHECKING:
    from lutui.app.replay.screen import ReplayScreen


def _whole(text: str, what: str, most: int) -> int:
    digits = re.sub("[,_ ]", "", text)
    valid = re.fullmatch("[0-9]{1,19}", digits) is not None and int(digits) <= most
    require(valid, f"{what} must be a whole number from 0 to {most:,}, not {text!r}")
    return int(digits)


def _ask(screen: "ReplayScreen", dialog: Ask, then: Callable[[str], object]) -> None:
    def checked(answer: str) -> None:
        try:
            then(answer)
        except InputError as error:
            tell(screen, str(error), error=True)

    ask(screen, dialog, checked)


def go_to(screen: "ReplayScreen", run: Run) -> None:
    dialog = Ask("Go to request", f"From 0, the start, to {len(run.trace):,}.")
    _ask(screen, dialog, lambda text: screen.seek(_whole(text, "the request", len(run.trace))))


def find(screen: "ReplayScreen", run: Run) -> None:
    names = run.trace.names

    def matches(typed: str) -> Iterator[Suggestion]:
        exact, part = [typed] * (typed in names), typed.lower()
        others = (name for name in names if part in name.lower() and name != typed)
        return map(Suggestion, [*exact, *islice(others, 100)])

    def select(text: str) -> None:
        name = text if text in names else next(matches(text), Suggestion(text)).value
        require(name in names, f"no item is called {text!r}")
        screen.select(names.index(name))

    _ask(screen, Ask("Find an item", "", matches), select)


def scenes(screen: "ReplayScreen", run: Run) -> None:
    names = {title: name for name, title in course().items()}

    def show(text: str) -> None:
        found = [name for title, name in names.items() if text.lower() in title.lower()]
        require(bool(found), f"no scene is called {text!r}")
        screen.open(lambda: Setup.of(str(traces.samples()[found[0]])))

    following = (title for title, name in names.items() if name == run.scene.next)
    choices, hint = among((title, "") for title in names), "Each leads on to the next at its end."
    _ask(screen, Ask("The course", hint, choices, lit=next(following, next(iter(names)))), show)


def source(screen: "ReplayScreen", run: Run) -> None:
    samples = [(name, "sample") for name in traces.samples() if not name.startswith("scene-")]
    built_in = among([*samples, *traces.GENERATORS.describe()])
    hint = "A sample, a generator, or a path, which may end as in --format bytes or --column url."
    dialog = Ask("Open", hint, lambda typed: [*built_in(typed), *files(typed)])
    _ask(screen, dialog, lambda text: screen.open(lambda: _setup(text, run)))


def _setup(text: str, run: Run) -> Setup:
    seed = run.scenario.seed
    path, *flags = [text] if os.path.lexists(text) else re.split(r"\s+(?=--)", text, maxsplit=1)
    path = os.path.expanduser(path.strip("'\""))  # terminals quote a file that is dropped on them
    is_file = os.path.lexists(path) or path in traces.samples()
    if not is_file and text.partition(":")[0].lower() in traces.GENERATORS.entries:
        return _cast_as(
            run, Setup(lambda seed: traces.generate(text, seed), seeded=True, seed=seed)
        )
    require(path != "-", "the app cannot read standard input; start it as `lutui replay -`")
    options = parse_flags("".join(flags))
    trace = announced(*traces.read_with_report(path, **options))
    saved_with_one = trace.seed is not None or trace.witness or trace.scene.cues
    setup = Setup(
        lambda _: trace, seed=None if saved_with_one else seed, path=path, whole=not options
    )
    return (
        setup
        if trace.scene.cues or trace.scene.algorithm or trace.witness
        else _cast_as(run, setup)
    )


def _cast_as(run: Run, setup: Setup) -> Setup:
    """The algorithms stay, unless they were only a scene's."""
    chosen = run.primary != run.scene.algorithm or run.primary == run.setup.algorithm
    rivals = tuple(spec for spec in run.rivals if spec not in run.scene.rivals)
    return replace(setup, algorithm=run.primary if chosen else None, rivals=rivals)


def predictor(screen: "ReplayScreen", run: Run) -> None:
    own = [(OWN_PREDICTION, "The prediction that this trace carries.")] * run.trace.has_prediction
    now = run.scenario.predictor_name
    hint = f"Now “{now}”. Choose one, or type your own: mine.py:Name."
    dialog = Ask("Predictor", hint, among([*own, *PREDICTORS.describe()]), lit=now)

    def choose(spec: str) -> None:
        lost = "PRED's moves in your play" * bool(run.unsaved.requests)
        screen.before_dropping(lost, lambda: screen.change(lambda run: run.with_predictor(spec)))

    _ask(screen, dialog, choose)


def eps(screen: "ReplayScreen", run: Run) -> None:
    hint = f"Now 1/{run.k}. A smaller ε trusts the predictor more. Type any, as 0.1 or 1/10."
    choices = among((f"1/{k}", "") for k in sorted({2, 3, 5, 10, 20, 100, run.k}))
    dialog = Ask("ε", hint + _fixed_coins(run), choices, lit=f"1/{run.k}")
    _ask(screen, dialog, lambda text: screen.change(lambda run: run.with_eps(text)))


def seed(screen: "ReplayScreen", run: Run) -> None:
    def reseed(text: str) -> None:
        screen.change(lambda run: run.with_seed(_whole(text, "the seed", 2**63 - 1)))

    hint = f"Now {run.scenario.seed}. It fixes the coins, and a generated trace."
    _ask(screen, Ask("Seed", hint + _fixed_coins(run)), reseed)


def _fixed_coins(run: Run) -> str:
    fixed = 0 if run.trace.coins is None else int((run.trace.coins != UNSET).sum())
    return f" The trace records {fixed:,} of its coins, and those stay." * bool(fixed)


def algorithm(screen: "ReplayScreen", run: Run) -> None:
    hint = "Choose one to put on stage, or type your own: mine.py:Name."
    dialog = Ask("Algorithm", hint, among(ALGORITHMS.describe()), lit=run.primary)
    _ask(screen, dialog, lambda spec: screen.change(lambda run: run.with_algorithm(spec)))


def rivals(screen: "ReplayScreen", run: Run) -> None:
    on_stage = run.primary, *run.algorithm.steers_by
    built_in = {spec: about for spec, about in ALGORITHMS.describe() if spec not in on_stage}
    raw = {RAW: "The predictor's own list, which lazy PRED trails."}
    shown = dict.fromkeys(run.rivals, "Shown: choose it to hide it.")
    choices = [
        *(built_in | raw | shown).items(),
        ("all", "Show all the algorithms."),
        ("none", "Hide them all."),
    ]

    def toggle(text: str) -> None:
        named = split_specs(text)
        toggled = [spec for spec in [*named, *run.rivals] if (spec in shown) != (spec in named)]
        wanted = {"all": [*run.rivals, *built_in], "none": []}.get(text, toggled)
        screen.change(lambda run: run.with_rivals(wanted))

    hint = "Choose one to show its list and costs, or type your own: mine.py:Name."
    _ask(screen, Ask("Rivals", hint, among(choices)), toggle)


def note(screen: "ReplayScreen", run: Run) -> None:
    assert screen.view is not None
    number, selected = screen.view.cursor.number, screen.view.selected
    watch = None if selected is None else run.trace.names[selected]

    def write(text: str) -> None:
        cue = Cue("" if text == "-" else text, watch, screen.chosen_panels)
        screen.change(lambda run: run.with_cue(number, cue))

    hint = (
        "It shows until the next one, with the item and the panels that you have chosen. "
        "Type - for no caption. w saves."
    )
    old = visible(" ".join((run.scene.cues.get(number, Cue()).note or "").splitlines()))
    where = f"request {number:,}" if number else "the start"
    _ask(screen, Ask(f"Caption from {where} on", hint, typed=old), write)


def save(screen: "ReplayScreen", run: Run, then: Callable[[], object] = lambda: None) -> None:
    # Only a scene that was read whole may be saved over: of any other file, some would be lost.
    source, editing = run.setup.path, run.setup.whole and bool(run.trace.scene.cues)

    def saved(path: str) -> None:
        if (view := screen.view) is not None and view.run is run:
            screen.show(replace(view, run=replace(run, unsaved=Unsaved())))
        tell(screen, f"Saved {path}")
        then()

    def write(path: str) -> None:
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
        if len(run.trace) > 10**5:
            tell(screen, f"Saving {path}…")
        # Textual waits for its own workers, so quitting cannot cut the file short.
        screen.app.run_worker(lambda: write(path), thread=True)

    what = "the trace, with ε, the prediction, the coins and the captions,"
    ask_where_to_save(screen, what, "scene.jsonl", start)


def save_first(screen: "ReplayScreen", run: Run, work: str, then: Callable[[], object]) -> None:
    answers: dict[str, tuple[str, Callable[[], object]]] = {
        "save": ("Save the run as a trace, and go on", lambda: save(screen, run, then)),
        "discard": ("Go on without saving", then),
        "cancel": ("Stay here", lambda: None),
    }

    def answered(answer: str) -> None:
        require(answer in answers, f"answer {', '.join(answers)}")
        answers[answer][1]()

    choices = among((answer, about) for answer, (about, _) in answers.items())
    _ask(screen, Ask("Save first?", f"You would lose {work}.", choices), answered)
