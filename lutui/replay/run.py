"""A trace ready to be looked at, with an algorithm on stage, and the ways to change it."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import takewhile
from operator import itemgetter
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
from rich.cells import cell_len

from lutui import traces
from lutui.algorithms import ALGORITHMS, DEFAULT_ALGORITHM, algorithm_named
from lutui.engine import compiled
from lutui.engine.algorithm import Algorithm, Display, Uses
from lutui.engine.batch import Batch
from lutui.engine.moves import NOTE
from lutui.engine.rule import Rule, RuleRunner
from lutui.engine.runner import Runner
from lutui.engine.settings import CostModel, parse_eps
from lutui.engine.trace import UNSET, Cue, Scene, Trace, Witness
from lutui.predictors import OWN_PREDICTION
from lutui.replay.checkpoints import CachedPrediction, CheckpointedRun, form_for
from lutui.replay.frames import PRED, RAW, Board, Cursor, FinalState, Lineup, RequestFrames
from lutui.replay.story import Story, short
from lutui.runs.recording import with_moves
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.spec import Spec, canonical, is_users, require
from lutui.support.text import counted, shell_command, visible
from lutui.traces.report import ReadReport

PREDICTED_AT_ONCE = 20_000  # requests × items
WIDEST_NAME = 30  # cells
FIRST_SCENE = "scene-list"


@dataclass(frozen=True)
class Setup:
    """What to open. `source` gives the trace for a seed; what is None is the trace's to say."""

    source: Callable[[int], Trace]
    seeded: bool = False  # whether another seed gives another trace
    eps: str | None = None
    predictor: str | None = None
    seed: int | None = None
    cost_model: str | None = None
    algorithm: str | None = None
    rivals: tuple[str, ...] = ()
    request: int = 0  # to open at, unless the trace is a witness
    path: str | None = None  # of the file that it reads
    whole: bool = False  # whether it reads all of that file, as it is

    @classmethod
    def of(cls, path: str, **settings: Any) -> "Setup":
        """A file or a sample."""
        return cls(
            lambda seed: announced(*traces.read_with_report(path)),
            path=path,
            whole=True,
            **settings,
        )

    def open(self) -> "Run":
        trace = self.source(self.seed or 0)
        scene, witness = trace.scene, trace.witness
        scenario = Scenario.of(trace, self.eps, self.predictor, self.seed)
        own, rivals = _own_algorithms(trace)
        given = [*filter(None, [self.algorithm]), *self.rivals]
        for spec in filter(None, [scene.algorithm, *scene.rivals]):
            if not _built_in(spec) and spec not in given:
                progress.notice(f"The scene names {spec}. {_how_to_load(spec)}")
        model = CostModel.named((witness and witness.cost_model) or scene.cost_model or "full")
        run = Run(
            self,
            scenario,
            CachedPrediction(scenario),
            canonical(self.algorithm or own),
            tuple(map(canonical, [*rivals, *self.rivals])),
            CostModel.named(self.cost_model or model),
            scene,
            written_for=_settings(Scenario.of(trace), own, model),
        )._with_tracks()
        if witness and not run.witness:
            progress.notice("The witness is not shown: it is about its own ε and prediction")
        return run


def announced(trace: Trace, report: ReadReport) -> Trace:
    """Say how a file was read. A scene speaks for itself, so it gets only the warnings."""
    if trace.scene.cues:
        for warning in report.warnings:
            progress.notice(warning)
    else:
        report.announce(trace)
    return trace


def course() -> dict[str, str]:
    """The title of each bundled scene by its sample's name, in the order of the course."""
    titles, name = {}, FIRST_SCENE
    while name:
        scene = traces.read_with_report(traces.samples()[name])[0].scene
        titles[name], name = scene.title, scene.next or ""
    return titles


def _built_in(spec: str) -> str | None:
    """What a trace names is taken only if it is no file."""
    return canonical(spec) if canonical(spec) in (*ALGORITHMS.entries, RAW) else None


def _own_algorithms(trace: Trace) -> tuple[str, list[str]]:
    """The algorithm on stage and its rivals, where the trace alone chooses them."""
    scene, witness = trace.scene, trace.witness
    named = witness.algorithm if witness else scene.algorithm or DEFAULT_ALGORITHM
    own = _built_in(named) or (PRED if witness and is_users(named) else DEFAULT_ALGORITHM)
    rivals = [*filter(None, map(_built_in, scene.rivals))]
    return own, [*rivals, PRED] if witness else rivals


def _how_to_load(spec: str) -> str:
    return f"A trace loads no code; to see it, add {shell_command('--algorithm', spec)}"


def _over(old: Cue, new: Cue) -> Cue:
    return old._replace(**{key: value for key, value in new._asdict().items() if value is not None})


def _settings(scenario: Scenario, primary: str, cost_model: CostModel) -> tuple[str, ...]:
    """All that a caption can depend on, in words."""
    own = scenario.predictor_name == OWN_PREDICTION
    predictor = "its own prediction" if own else f"the predictor {scenario.predictor_name}"
    coins = scenario.trace.coins
    seeds = [f"seed {scenario.seed}"] * bool(coins is None or (coins == UNSET).any())
    return f"ε = 1/{scenario.k}", predictor, f"{primary} on stage", f"{cost_model} costs", *seeds


class RawPredictor(Algorithm):
    """The predictor's own list, which pays for every swap at once."""

    display = Display(RAW)
    uses = Uses.COINS

    def __init__(self, rule: Rule, scenario: Scenario) -> None:
        self._rule, self._scenario = rule, scenario

    def start(self, names: Sequence[str], k: int) -> Runner:
        memory = self._rule.memory_for(self._scenario.trace, self._scenario.seed)
        return RuleRunner(self._rule, len(names), 2, memory)


class Play(NamedTuple):
    """A request that the user picks as the adversary, and what PRED and the coin do on it."""

    item: int
    to: int  # where PRED then has the item
    heads: bool | None = None  # None tosses the coin
    dropped: tuple[int, ...] = ()  # as in the lazy step


@dataclass(frozen=True)
class Unsaved:
    """The requests that the user has played, and those that they have written a caption for."""

    requests: frozenset[int] = frozenset()
    notes: frozenset[int] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.requests or self.notes)

    def within(self, numbers: range) -> "Unsaved":
        kept = (frozenset(filter(numbers.__contains__, s)) for s in (self.requests, self.notes))
        return Unsaved(*kept)

    def describe(self) -> str:
        parts = (len(self.requests), "played request"), (len(self.notes), "caption")
        return " and ".join(counted(*part) for part in parts if part[0])


@dataclass(frozen=True, eq=False)
class Run:
    setup: Setup
    scenario: Scenario
    forecast: CachedPrediction
    primary: str  # the SPEC of the algorithm on stage
    rivals: tuple[str, ...]
    cost_model: CostModel
    scene: Scene  # the trace's, with the user's own captions
    written_for: tuple[str, ...]  # the settings that the captions are true of
    unsaved: Unsaved = Unsaved()
    played: bool = False  # whether PRED's moves are the adversary's
    tracks: Mapping[str, CheckpointedRun] = field(
        default_factory=dict
    )  # by SPEC; PRED is always there

    @property
    def trace(self) -> Trace:
        return self.scenario.trace

    @property
    def k(self) -> int:
        return self.scenario.k

    @property
    def algorithm(self) -> Algorithm:
        return self.tracks[self.primary].algorithm

    @cached_property
    def lists(self) -> list[str]:
        """Those to draw, from the top: the algorithm's own is between those that it steers by."""
        steers = self.algorithm.steers_by
        raw = [RAW] * (RAW in self.rivals)
        return list(dict.fromkeys([*raw, *steers[:1], self.primary, *steers[1:], *self.rivals]))

    @cached_property
    def labels(self) -> dict[str, str]:
        """A user's class goes by its name and parameters, without the file."""
        return {
            spec: visible(
                track.algorithm.display.label or str(replace(Spec.parse(spec), file=None))
            )
            for spec, track in self.tracks.items()
        }

    @cached_property
    def cast(self) -> Lineup:
        drawn = self.rivals, self.labels, self.trace.names
        named = self.algorithm.display.story
        story = resolve_name(named) if named else Story
        return Lineup(self.algorithm, story, self.primary, *drawn, self.k, self.cost_model)

    @cached_property
    def name_width(self) -> int:
        """Of the widest name, judging by a thousand of them."""
        names = self.trace.names[:: 1 + self.trace.n // 1000]
        return max(cell_len(short(name, WIDEST_NAME)) for name in names)

    def role(self, cursor: Cursor, spec: str) -> str:
        """A few words on a list."""
        return cursor.story.role(cursor, spec) or self.tracks[spec].algorithm.display.role

    # Frames

    def episode(self, number: int) -> RequestFrames:
        served, own = max(number - 1, 0), self.tracks[self.primary]
        points = {}
        for spec, track in self.tracks.items():
            try:
                points[spec] = track.after(served), track.after(number)
            except InputError:  # a rival's track tells why
                if spec not in self.rivals or spec == PRED:
                    raise
        board = Board({spec: before.runner.order() for spec, (before, _) in points.items()})
        costs = {spec: before.cost for spec, (before, _) in points.items()}
        runners = before, _ = points[self.primary][0].runner, points[self.primary][1].runner
        if not number:
            return RequestFrames(self.cast, 0, board, costs, *runners)
        request, coins = own.batch(served, number), self.scenario.coins()
        with compiled.running("plain"):
            log = before.copy().step(request, coins)
        logged = {self.primary, *(self.cast.moved_by(row.line) for row in log if row.item != NOTE)}
        outcomes = {
            spec: FinalState(after.runner.order(), after.cost)
            for spec, (_, after) in points.items()
            if spec not in logged
        }
        heads = bool(coins.heads(served, number)[0])
        return RequestFrames(
            self.cast, number, board, costs, *runners, request, heads, log, outcomes
        )

    def at(self, number: int) -> Cursor:
        """The end of that request, or of the nearest that there is."""
        number, own = max(0, min(number, len(self.trace))), self.tracks[self.primary]
        self.forecast.until(number)
        try:
            return Cursor(self.episode(number))
        except InputError:
            own.index_on(number)
            if own.failure is None:
                raise
            return Cursor(self.episode(own.indexed))  # `alarms` tells why it gets no further

    def cursors(self, first: int, last: int) -> Iterator[Cursor]:
        """Every frame of these requests and those between, as stepping by line shows them."""
        for episode in map(self.episode, range(first, last + 1)):
            yield from (Cursor(episode, i) for i, f in enumerate(episode.frames) if not f.skipped)

    def ends_at(self, cursor: Cursor) -> bool:
        return cursor.served == len(self.trace)

    def index(self, until: Callable[[], object] = lambda: False) -> None:
        """Take all the tracks through the trace together."""
        size = len(self.trace)
        self.forecast.until(size)
        step = min(track.step for track in self.tracks.values())
        with progress.task("Indexing", size) as advance:
            for start in takewhile(lambda _: not until(), range(0, size, step)):
                for track in self.tracks.values():
                    track.index_on(min(start + step, size))
                advance(step)

    # The scene

    def cue(self, number: int) -> Cue:
        """The latest note, item to watch and panels, at that request."""
        return self._cues[bisect_right(self._cues, number, key=itemgetter(0)) - 1][1]

    @cached_property
    def _cues(self) -> list[tuple[int, Cue]]:
        filled = [(0, Cue())]
        for number, cue in sorted(self.scene.cues.items()):
            filled.append((number, _over(filled[-1][1], cue)))
        return filled

    def note(self, number: int) -> str:
        lines = (self.cue(number).note or "").splitlines()
        return "\n".join(map(visible, lines))

    @cached_property
    def note_was_for(self) -> str:
        """The settings that the captions are about, where those are no longer this run's."""
        now = _settings(self.scenario, self.primary, self.cost_model)
        changed = [setting for setting in self.written_for if setting not in now]
        return "" if self.played else visible(" and ".join(changed))

    def watched(self, number: int) -> int | None:
        return self._watchable.get(self.cue(number).watch) if self.scene.cues else None

    @cached_property
    def _watchable(self) -> dict[str | None, int]:
        wanted = {cue.watch for cue in self.scene.cues.values() if cue.watch}
        names = enumerate(self.trace.names if wanted else ())
        return {name: item for item, name in names if name in wanted}

    def next_scene(self) -> Setup:
        name, path = self.scene.next or "", self.setup.path
        require(
            os.path.basename(name) == name, f"the next scene, {name}, must be in the same folder"
        )
        sample = path is None or (path in traces.samples() and not os.path.isfile(path))
        beside = os.path.join(os.path.dirname(path or "") or os.curdir, name)
        if name in traces.samples() and (sample or not os.path.isfile(beside)):
            return Setup.of(str(traces.samples()[name]))
        return Setup.of(beside)

    @property
    def witness(self) -> Witness | None:
        return self.scenario.witness

    @property
    def stands_in(self) -> bool:
        """Whether a witness's algorithm cannot be shown, so that another is on stage."""
        witness = self.witness
        return bool(witness and not _built_in(witness.algorithm) and not is_users(self.primary))

    def alarms(self) -> list[str]:
        """Why a user's class stopped, and what a witness shows. × starts the bad news."""
        failures = [track.failure for track in self.tracks.values() if track.failure]
        lines = [f"× {visible(failure, 200)}" for failure in failures[:1]]
        if (witness := self.witness) is None:
            return lines
        algorithm = visible(witness.predictor or witness.algorithm, 80)
        verdict = (
            f"Closest call: {algorithm} meets" if witness.holds else f"× Witness: {algorithm} fails"
        )
        where = f"{visible(witness.claim, 30)} at request {witness.request:,}"
        broken = witness.broken.removeprefix(f"request {witness.request}: ")
        lines.append(f"{verdict} {where}: {visible(broken, 160)}")
        if self.stands_in and is_users(witness.algorithm):
            lines.append(_how_to_load(algorithm))
        elif self.stands_in:
            lines.append(
                f"That one is not built in. On stage is the true {self.labels[self.primary]}."
            )
        return lines

    def as_trace(self) -> Trace:
        """The run as a scene that replays alike with no options.

        A trace keeps its own prediction, and what was a scene already keeps all that is unchanged.
        """
        trace, scenario, as_opened = self.trace, self.scenario, Scenario.of(self.trace)
        was_scene = bool(trace.scene.cues)
        if not was_scene:
            trace = replace(trace, coins=scenario.coins().heads(0, len(trace)).astype(np.int8))
        same_predictor = scenario.predictor_name == as_opened.predictor_name
        if not (same_predictor and (was_scene or trace.has_prediction)):
            trace = with_moves(trace, self.forecast.until(len(trace)))
        trace = replace(
            trace,
            k=trace.k if was_scene and self.k == as_opened.k else self.k,
            seed=trace.seed if was_scene and scenario.seed == as_opened.seed else scenario.seed,
            witness=self.witness if self._shows_its_witness else None,
            scene=self.scene,
        )
        return replace(trace, scene=self._changed_scene(*_own_algorithms(trace)))

    @property
    def _shows_its_witness(self) -> bool:
        """Whether the algorithm and the cost model are those that the witness would open with."""
        if (witness := self.witness) is None:
            return False
        same_model = self.cost_model == (witness.cost_model or CostModel.FULL)
        return same_model and self.primary in (witness.algorithm, _own_algorithms(self.trace)[0])

    def _changed_scene(self, own: str, own_rivals: list[str]) -> Scene:
        """Its scene, with the algorithms and the cost model where the user has changed them."""
        scene = self.scene
        if self.primary != own:
            scene = replace(scene, algorithm=self.primary)
        drawn = self.primary, *self.algorithm.steers_by
        if list(self.rivals) != [spec for spec in dict.fromkeys(own_rivals) if spec not in drawn]:
            never_loaded = (spec for spec in scene.rivals if not _built_in(spec))
            scene = replace(scene, rivals=tuple(dict.fromkeys([*self.rivals, *never_loaded])))
        if self.cost_model != (scene.cost_model or CostModel.FULL):
            scene = replace(scene, cost_model=str(self.cost_model))
        return scene

    # Changes

    def _with_tracks(self, known: Mapping[str, CheckpointedRun] | None = None) -> "Run":
        tracks: dict[str, CheckpointedRun] = {}
        scenario, reusable = self.scenario, known or {}
        require(self.primary != RAW, "the predictor's own list can be a rival, but not on stage")

        def add(spec: str) -> None:
            if track := tracks.get(spec) or reusable.get(spec):
                tracks[spec] = track
            elif spec != RAW:
                tracks[spec] = CheckpointedRun(algorithm_named(spec), scenario, self.forecast)
            elif isinstance(scenario.predictor, Rule) and small and not self.played:
                raw = RawPredictor(scenario.predictor, scenario)
                tracks[spec] = CheckpointedRun(raw, scenario, self.forecast)
            else:
                progress.notice("The predictor's own list shows for built-in ones, on short traces")

        small = form_for(self.trace) == "plain"
        with compiled.running("plain"):
            add(self.primary)
            steers = tracks[self.primary].algorithm.steers_by
            for spec in PRED, *steers, *self.rivals:
                add(spec)
        if (
            len(self.trace) * self.trace.n <= PREDICTED_AT_ONCE
        ):  # so that a predictor's fault is told at once
            self.forecast.until(len(self.trace))
        rivals = (
            spec for spec in self.rivals if spec in tracks and spec not in (self.primary, *steers)
        )
        return replace(self, tracks=tracks, rivals=tuple(dict.fromkeys(rivals)))

    def with_eps(self, eps: str) -> "Run":
        return replace(self, scenario=replace(self.scenario, k=parse_eps(eps)))._with_tracks()

    def with_predictor(self, spec: str) -> "Run":
        scenario = Scenario.of(self.trace, Fraction(1, self.k), spec, self.scenario.seed)
        run = replace(self, scenario=scenario, forecast=CachedPrediction(scenario), played=False)
        return run._with_tracks()

    def with_seed(self, seed: int) -> "Run":
        trace = self.setup.source(seed) if self.setup.seeded else self.trace
        scenario = replace(self.scenario, trace=trace, seed=seed)
        forecast = self.forecast if self.played else CachedPrediction(scenario)
        return replace(self, scenario=scenario, forecast=forecast)._with_tracks()

    def with_other_cost_model(self) -> "Run":
        return replace(self, cost_model=next(m for m in CostModel if m is not self.cost_model))

    def with_algorithm(self, spec: str) -> "Run":
        """PRED stays in sight, if it was."""
        rivals = *[PRED] * (PRED in self.lists), *self.rivals
        return replace(self, primary=canonical(spec), rivals=rivals)._with_tracks(self.tracks)

    def with_rivals(self, rivals: Iterable[str]) -> "Run":
        return replace(self, rivals=tuple(map(canonical, rivals)))._with_tracks(self.tracks)

    def with_cue(self, number: int, cue: Cue) -> "Run":
        """What the cue leaves open stays as that request had it."""
        cues = {**self.scene.cues, number: _over(self.scene.cues.get(number, Cue()), cue)}
        return replace(
            self,
            scene=replace(self.scene, cues=cues),
            written_for=_settings(self.scenario, self.primary, self.cost_model),
            unsaved=replace(self.unsaved, notes=self.unsaved.notes | {number}),
        )

    def with_request(self, served: int, play: Play) -> "Run":
        """The first `served` requests, and then one that the adversary picks."""
        item, to, heads, dropped = play
        trace, past = self.trace, self.forecast.until(served).part(0, served)
        requests = np.append(past.items, np.int32(item))
        starts = past.starts if len(past.starts) else np.zeros(served + 1, np.int64)
        drops = np.append(past.dropped[: starts[-1]], np.array(dropped, np.int32))
        targets, starts = np.append(past.to, np.int32(to)), np.append(starts, len(drops))
        coins = np.full(served, UNSET, np.int8) if trace.coins is None else trace.coins[:served]
        coins = np.append(coins, np.int8(UNSET if heads is None else heads))
        played = Trace(trace.names, requests, coins=coins, title=trace.title)
        scenario = replace(self.scenario, trace=played, predictor_name="adversary")
        forecast = CachedPrediction(scenario, Batch(0, requests, targets, starts, drops))

        scene, kept = self.scene.prefix(served), self.unsaved.within(range(served + 1))
        silence = {served + 1: Cue(note="")} if self.note(served) else {}
        with compiled.running("plain"):
            known = {
                s: t.branch(scenario, forecast, served) for s, t in self.tracks.items() if s != RAW
            }
        return replace(
            self,
            setup=replace(self.setup, seeded=False, whole=False),
            scenario=scenario,
            forecast=forecast,
            rivals=(*(spec for spec in self.rivals if spec != RAW), PRED),
            scene=replace(scene, next=None, cues={**scene.cues, **silence}),
            unsaved=replace(kept, requests=kept.requests | {served + 1}),
            played=True,
        )._with_tracks(known)
