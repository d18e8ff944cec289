"""The replay screen's dialogs. Each function asks one question, and acts on the answer."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

from lutui import progress, traces
from lutui.algorithms import ALGORITHMS
from lutui.app.dialogs import Ask, Choice, among, ask, ask_where_to_save, files
from lutui.app.model.names import LABELS
from lutui.app.model.run import Run, Setup
from lutui.app.model.scenes import SCENES
from lutui.app.worker import tell
from lutui.engine.trace import UNSET
from lutui.errors import InputError
from lutui.predictors import OWN_PREDICTION, PREDICTORS
from lutui.read_options import parse_flags
from lutui.runs.recording import recorded
from lutui.spec import require, split_specs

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

    def matches(typed: str) -> Iterator[Choice]:
        exact, part = [typed] * (typed in names), typed.lower()
        others = (name for name in names if part in name.lower() and name != typed)
        return map(Choice, [*exact, *islice(others, 100)])

    def select(text: str) -> None:
        name = text if text in names else next(matches(text), Choice(text)).value
        require(name in names, f"no item is called {text!r}")
        screen.select(names.index(name))

    _ask(screen, Ask("Find an item", "", matches), select)


def scenes(screen: "ReplayScreen", run: Run) -> None:
    def show(text: str) -> None:
        found = [scene for scene in SCENES if text.lower() in scene.title.lower()]
        require(bool(found), f"no scene is called {text!r}")
        screen.open(min(found, key=lambda scene: len(scene.title)).setup)

    following = {a.title: b.title for a, b in pairwise(SCENES)}.get(run.trace.title, "")
    choices = among((scene.title, scene.about) for scene in SCENES)
    _ask(screen, Ask("Guided scenes", "", choices, lit=following), show)


def source(screen: "ReplayScreen", run: Run) -> None:
    samples = [(name, "sample") for name in traces.samples() if not name.startswith("scene-")]
    built_in = among([*samples, *traces.GENERATORS.describe()])
    hint = "A sample, a generator, or a path, which may end as in --format bytes or --column url."
    dialog = Ask("Open", hint, lambda typed: [*built_in(typed), *files(typed)])
    _ask(screen, dialog, lambda text: screen.open(lambda: _setup(text, run)))


def _setup(text: str, run: Run) -> Setup:
    kept: dict[str, Any] = {"seed": run.scenario.seed, "rivals": tuple(run.rivals)}
    path, *flags = [text] if os.path.lexists(text) else re.split(r"\s+(?=--)", text, maxsplit=1)
    path = os.path.expanduser(path.strip("'\""))  # terminals quote a file that is dropped on them
    is_file = os.path.lexists(path) or path in traces.samples()
    if not is_file and text.partition(":")[0].lower() in traces.GENERATORS.entries:
        return Setup(lambda seed: traces.generate(text, seed), seeded=True, **kept)
    require(path != "-", "the app cannot read standard input; start it as `lutui replay -`")
    options = parse_flags("".join(flags))
    return Setup(lambda seed: traces.read(path, **options), **kept)


def predictor(screen: "ReplayScreen", run: Run) -> None:
    own = [(OWN_PREDICTION, "The prediction that this trace carries.")] * run.trace.has_prediction
    now = run.scenario.predictor_name
    hint = f"Now “{now}”. Choose one, or type your own: mine.py:Name."
    dialog = Ask("Predictor", hint, among([*own, *PREDICTORS.describe()]), lit=now)
    _ask(screen, dialog, lambda spec: screen.change(lambda run: run.with_predictor(spec)))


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


def rivals(screen: "ReplayScreen", run: Run) -> None:
    built_in = {spec: about for spec, about in ALGORITHMS.describe() if spec not in LABELS}
    shown = dict.fromkeys(run.rivals, "Shown: choose it to hide it.")
    choices = [*(built_in | shown).items(), ("all", "Show them all."), ("none", "Hide them all.")]

    def toggle(text: str) -> None:
        named = split_specs(text)
        toggled = [spec for spec in [*named, *run.rivals] if (spec in shown) != (spec in named)]
        wanted = {"all": [*run.rivals, *built_in], "none": []}.get(text, toggled)
        screen.change(lambda run: run.with_rivals(wanted))

    hint = "Choose one to show its list and costs, or type your own: mine.py:Name."
    _ask(screen, Ask("Rivals", hint, among(choices)), toggle)


def save(screen: "ReplayScreen", run: Run) -> None:
    def write(path: str) -> None:
        try:
            with progress.listening(progress.Listener()):  # not the terminal's progress bars
                traces.write(recorded(run.scenario), path)
            tell(screen, f"Saved {path}")
        except InputError as error:
            tell(screen, str(error), error=True)

    def start(path: str) -> None:
        if len(run.trace) > 10**5:
            tell(screen, f"Saving {path}…")
        # Textual waits for its own workers, so quitting cannot cut the file short.
        screen.app.run_worker(lambda: write(path), thread=True)

    ask_where_to_save(
        screen, "the trace, with ε, PRED's moves and the coins,", "scene.jsonl", start
    )
