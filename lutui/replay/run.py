"""What to show: a `Setup`, the `Run` that it opens as, and the ways to change and save that."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from lutui import traces
from lutui.algorithms import ALGORITHMS, DEFAULT_ALGORITHM, algorithm_named
from lutui.engine import compiled
from lutui.engine.batch import Batch
from lutui.engine.rule import Rule
from lutui.engine.settings import CostModel, parse_eps
from lutui.engine.trace import UNSET, Cue, Scene, Trace, Witness
from lutui.predictors import OWN_PREDICTION
from lutui.replay.checkpoints import CachedPrediction, CheckpointedRun, RawPredictor, form_for
from lutui.replay.frames import OPT, PRED, RAW
from lutui.replay.optimum import Opt
from lutui.replay.stepping import Replay
from lutui.runs.recording import with_moves
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.spec import canonical, is_users, require
from lutui.support.text import counted, shell_command, visible
from lutui.traces.report import ReadReport

PREDICTED_AT_ONCE = 20_000  # requests × items; a predictor's fault then shows on opening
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
    path: str | None = None  # of the file that it reads
    whole: bool = False  # whether it reads all of that file, as it is
    previous: "Setup | None" = None  # of the scene that led here

    @classmethod
    def of(cls, path: str, **settings: Any) -> "Setup":
        """The setup that reads a file or a sample."""
        return cls(
            lambda seed: announce_read(*traces.read_with_report(path)),
            path=path,
            whole=True,
            **settings,
        )

    def open(self) -> "Run":
        """Load the trace, settle what was left to it, and start the algorithms."""
        trace = self.source(self.seed or 0)
        scene, witness = trace.scene, trace.witness
        scenario = Scenario.of(trace, self.eps, self.predictor, self.seed)
        own_primary, own_rivals = _own_algorithms(trace)
        for spec in scene.algorithm, *scene.rivals:
            if spec and not _built_in(spec) and spec not in (self.algorithm, *self.rivals):
                progress.notice(f"The scene names {spec}. {_how_to_load(spec)}")
        witness_model = witness.cost_model if witness else None
        own_model = CostModel.named(witness_model or scene.cost_model or CostModel.FULL)
        run = Run(
            setup=self,
            scenario=scenario,
            prediction=CachedPrediction(scenario),
            primary=canonical(self.algorithm or own_primary),
            rivals=tuple(map(canonical, [*own_rivals, *self.rivals])),
            cost_model=CostModel.named(self.cost_model or own_model),
            scene=scene,
            written_for=_describe_settings(Scenario.of(trace), own_primary, own_model),
        )._started()
        if witness and not run.witness:
            progress.notice("The witness is not shown: it is about its own ε and prediction")
        return run


class AdversaryRequest(NamedTuple):
    """A request that the user picks as the adversary, and what PRED and the coin do on it."""

    item: int
    to: int  # where PRED then has the item
    heads: bool | None = None  # None tosses the coin
    dropped: tuple[int, ...] = ()  # as in the lazy step


@dataclass(frozen=True)
class Unsaved:
    """The numbers of the requests that the user has played, or has written a caption for."""

    requests: frozenset[int] = frozenset()
    captions: frozenset[int] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.requests or self.captions)

    def within(self, numbers: range) -> "Unsaved":
        """The part of this work that is on those requests."""
        return Unsaved(
            frozenset(number for number in self.requests if number in numbers),
            frozenset(number for number in self.captions if number in numbers),
        )

    def describe(self) -> str:
        """The work in words, as "2 played requests and 1 caption"; empty if there is none."""
        counts = {"played request": len(self.requests), "caption": len(self.captions)}
        return " and ".join(counted(count, noun) for noun, count in counts.items() if count)


@dataclass(frozen=True, eq=False, kw_only=True)
class Run(Replay):
    """A replay with its setup, captions and witness. Each `with_` method gives a changed copy."""

    setup: Setup
    scene: Scene  # the trace's, with the user's own captions
    written_for: tuple[str, ...]  # the settings that the captions are true of
    unsaved: Unsaved = Unsaved()
    own_captions: frozenset[int] = frozenset()  # the requests at which the user wrote one
    played: bool = False  # whether PRED's moves are the adversary's

    # The scene

    def cue(self, number: int) -> Cue:
        """The caption, the item to watch and the panels that are in force at that request."""
        latest = bisect_right(self._cues_in_force, number, key=itemgetter(0)) - 1
        return self._cues_in_force[latest][1]

    @cached_property
    def _cues_in_force(self) -> list[tuple[int, Cue]]:
        """The scene's cues in order, each with its request, and filled in from the earlier ones."""
        filled = [(0, Cue())]
        for number, cue in sorted(self.scene.cues.items()):
            filled.append((number, _merge_cues(filled[-1][1], cue)))
        return filled

    def caption(self, number: int) -> str:
        """The caption at that request, made safe to print."""
        lines = (self.cue(number).note or "").splitlines()
        return "\n".join(map(visible, lines))

    @cached_property
    def captions_were_for(self) -> str:
        """The settings that the captions are about but which have since changed, in words."""
        now = _describe_settings(self.scenario, self.primary, self.cost_model)
        changed = [setting for setting in self.written_for if setting not in now]
        return "" if self.played else visible(" and ".join(changed))

    def watched(self, number: int) -> int | None:
        """The item that the scene marks at that request, if any."""
        return self._watched_items.get(self.cue(number).watch)

    @cached_property
    def _watched_items(self) -> dict[str | None, int]:
        """Each item that the scene ever watches, by its name."""
        wanted = {cue.watch for cue in self.scene.cues.values() if cue.watch}
        if not wanted:  # spares reading a million names
            return {}
        return {name: item for item, name in enumerate(self.trace.names) if name in wanted}

    def next_scene(self) -> Setup:
        """The setup of the scene that follows: a file in the same folder, or else a sample."""
        name, path = self.scene.next or "", self.setup.path
        require(
            os.path.basename(name) == name, f"the next scene, {name}, must be in the same folder"
        )
        from_sample = path is None or (path in traces.samples() and not os.path.isfile(path))
        beside = os.path.join(os.path.dirname(path or "") or os.curdir, name)
        if name in traces.samples() and (from_sample or not os.path.isfile(beside)):
            beside = str(traces.samples()[name])
        return Setup.of(beside, previous=self.setup)

    def previous_scene(self) -> Setup | None:
        """The setup of the scene that led here, or else of the one before it in the course."""
        if self.setup.previous is not None or not self.scene.title:
            return self.setup.previous
        for (name, _), (_, following) in pairwise(course().items()):
            if following == self.scene.title:
                return Setup.of(str(traces.samples()[name]))
        return None

    # The witness

    @property
    def witness(self) -> Witness | None:
        return self.scenario.witness

    @property
    def stands_in(self) -> bool:
        """Whether the primary algorithm is only a stand-in for a witness's, which is not loaded."""
        if self.witness is None:
            return False
        return not _built_in(self.witness.algorithm) and not is_users(self.primary)

    def alarms(self) -> list[str]:
        """Lines that say why a user's class stopped, and what a witness shows. × marks bad news."""
        failures = [each.failure for each in self.checkpointed.values() if each.failure]
        lines = [f"× {visible(failures[0], 200)}"] if failures else []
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
            lines.append(f"That one is not built in. This is the true {self.labels[self.primary]}.")
        return lines

    # Saving

    def as_trace(self) -> Trace:
        """The run as a scene that replays alike with no options.

        A trace keeps its own prediction, and what was a scene already keeps all that is unchanged.
        """
        trace, scenario = self.trace, self.scenario
        as_opened = Scenario.of(trace)
        was_scene = bool(trace.scene.cues)
        if not was_scene:
            trace = replace(trace, coins=scenario.coins().heads(0, len(trace)).astype(np.int8))
        same_predictor = scenario.predictor_name == as_opened.predictor_name
        if not (same_predictor and (was_scene or trace.has_prediction)):
            trace = with_moves(trace, self.prediction.until(len(trace)))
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

    def _changed_scene(self, own_primary: str, own_rivals: list[str]) -> Scene:
        """Its scene, with the algorithms and the cost model where the user has changed them."""
        scene = self.scene
        if self.primary != own_primary:
            scene = replace(scene, algorithm=self.primary)
        if self.rivals != _without(own_rivals, [self.primary, *self.algorithm.steers_by]):
            never_loaded = (spec for spec in scene.rivals if not _built_in(spec))
            scene = replace(scene, rivals=tuple(dict.fromkeys([*self.rivals, *never_loaded])))
        if self.cost_model != (scene.cost_model or CostModel.FULL):
            scene = replace(scene, cost_model=str(self.cost_model))
        return scene

    # Changes

    def _started(self, reusable: Mapping[str, CheckpointedRun] | None = None) -> "Run":
        """A copy with a `CheckpointedRun` for each list: one of `reusable`, or else a new one."""
        require(self.primary != RAW, "the predictor's own list can only be a rival")
        require(self.primary != OPT, "OPT has no steps to explain, so it can only be a rival")
        scenario, known = self.scenario, dict(reusable or {})
        short_trace = form_for(self.trace) == "plain"

        def start(spec: str) -> None:
            """Add the list's run to `known`, unless it is there or cannot be shown."""
            if spec in known:
                return
            if spec == OPT:
                known[spec] = CheckpointedRun(Opt(self.trace), scenario, self.prediction)
            elif spec != RAW:
                known[spec] = CheckpointedRun(algorithm_named(spec), scenario, self.prediction)
            elif isinstance(scenario.predictor, Rule) and short_trace and not self.played:
                raw = RawPredictor(scenario.predictor, scenario)
                known[spec] = CheckpointedRun(raw, scenario, self.prediction)
            else:
                progress.notice("The predictor's own list shows for built-in ones, on short traces")

        with compiled.running("plain"):
            start(self.primary)
            steers_by = known[self.primary].algorithm.steers_by
            specs = self.primary, PRED, *steers_by, *self.rivals
            for spec in specs:
                start(spec)
        if len(self.trace) * self.trace.n <= PREDICTED_AT_ONCE:
            self.prediction.until(len(self.trace))
        checkpointed = {spec: known[spec] for spec in specs if spec in known}
        rivals = tuple(spec for spec in self.rivals if spec in known)
        rivals = _without(rivals, [self.primary, *steers_by])
        return replace(self, checkpointed=checkpointed, rivals=rivals)

    def with_eps(self, eps: str) -> "Run":
        return replace(self, scenario=replace(self.scenario, k=parse_eps(eps)))._started()

    def with_predictor(self, spec: str) -> "Run":
        scenario = Scenario.of(self.trace, Fraction(1, self.k), spec, self.scenario.seed)
        prediction = CachedPrediction(scenario)
        return replace(self, scenario=scenario, prediction=prediction, played=False)._started()

    def with_seed(self, seed: int) -> "Run":
        """The run with other coins, and with another trace if that is generated."""
        trace = self.setup.source(seed) if self.setup.seeded else self.trace
        scenario = replace(self.scenario, trace=trace, seed=seed)
        prediction = self.prediction if self.played else CachedPrediction(scenario)
        return replace(self, scenario=scenario, prediction=prediction)._started()

    def with_other_cost_model(self) -> "Run":
        other = next(model for model in CostModel if model is not self.cost_model)
        return replace(self, cost_model=other)

    def with_algorithm(self, spec: str) -> "Run":
        """The run with another primary algorithm. PRED stays in sight, if it was."""
        rivals = (PRED, *self.rivals) if PRED in self.drawn else self.rivals
        return replace(self, primary=canonical(spec), rivals=rivals)._started(self.checkpointed)

    def with_rivals(self, rivals: Iterable[str]) -> "Run":
        return replace(self, rivals=tuple(map(canonical, rivals)))._started(self.checkpointed)

    def with_cue(self, number: int, cue: Cue) -> "Run":
        """The run with a new cue at one request. What that leaves open stays as it was there."""
        cues = {**self.scene.cues, number: _merge_cues(self.scene.cues.get(number, Cue()), cue)}
        return replace(
            self,
            scene=replace(self.scene, cues=cues),
            written_for=_describe_settings(self.scenario, self.primary, self.cost_model),
            unsaved=replace(self.unsaved, captions=self.unsaved.captions | {number}),
            own_captions=self.own_captions | {number},
        )

    def with_request(self, served: int, request: AdversaryRequest) -> "Run":
        """The run of the first `served` requests, and then one that the adversary picks."""
        old = self.trace
        batch = _with_request(self.prediction.until(served).part(0, served), request)
        coins = np.full(served, UNSET, np.int8) if old.coins is None else old.coins[:served]
        coins = np.append(coins, np.int8(UNSET if request.heads is None else request.heads))
        trace = Trace(old.names, batch.items, coins=coins, title=old.title)
        scenario = replace(self.scenario, trace=trace, predictor_name="adversary")
        prediction = CachedPrediction(scenario, batch)
        with compiled.running("plain"):
            branched = {
                spec: each.branch(scenario, prediction, served)
                for spec, each in self.checkpointed.items()
                if spec not in (RAW, OPT)
            }

        scene = self.scene.prefix(served)
        # The scene's own caption was about other requests, but the user's is about these.
        latest = max((at for at, cue in scene.cues.items() if cue.note is not None), default=0)
        outdated = self.caption(served) and latest not in self.own_captions
        caption_ends = {served + 1: Cue(note="")} if outdated else {}
        unsaved = self.unsaved.within(range(served + 1))
        return replace(
            self,
            setup=replace(self.setup, seeded=False, whole=False),
            scenario=scenario,
            prediction=prediction,
            rivals=(*_without(self.rivals, [RAW]), PRED),
            scene=replace(scene, next=None, cues={**scene.cues, **caption_ends}),
            unsaved=replace(unsaved, requests=unsaved.requests | {served + 1}),
            own_captions=frozenset(at for at in self.own_captions if at <= served),
            played=True,
        )._started(branched)


def announce_read(trace: Trace, report: ReadReport) -> Trace:
    """Tell the user how a file was read, and return its trace. A scene gets only the warnings."""
    if trace.scene.cues:
        for warning in report.warnings:
            progress.notice(warning)
    else:
        report.announce(trace)
    return trace


@cache
def course() -> dict[str, str]:
    """The title of each bundled scene by its sample's name, in the order of the course."""
    titles = {}
    name: str | None = FIRST_SCENE
    while name:
        scene = traces.read_with_report(traces.samples()[name])[0].scene
        titles[name] = scene.title
        name = scene.next
    return titles


def _built_in(spec: str) -> str | None:
    """The canonical SPEC of a built-in algorithm, or None for any other: a trace loads no code."""
    return canonical(spec) if canonical(spec) in (*ALGORITHMS.entries, RAW, OPT) else None


def _own_algorithms(trace: Trace) -> tuple[str, list[str]]:
    """The primary algorithm and the rivals that a trace opens with, if no option names others."""
    scene, witness = trace.scene, trace.witness
    rivals = [built_in for spec in scene.rivals if (built_in := _built_in(spec))]
    if witness is None:
        return _built_in(scene.algorithm or DEFAULT_ALGORITHM) or DEFAULT_ALGORITHM, rivals
    stand_in = PRED if is_users(witness.algorithm) else DEFAULT_ALGORITHM
    return _built_in(witness.algorithm) or stand_in, [*rivals, PRED]


def _how_to_load(spec: str) -> str:
    """The hint on which option loads a user's class that a trace names."""
    return f"A trace loads no code; to see it, add {shell_command('--algorithm', spec)}"


def _without(specs: Iterable[str], unwanted: list[str]) -> tuple[str, ...]:
    """The SPECs in order, without repeats and without the unwanted ones."""
    return tuple(spec for spec in dict.fromkeys(specs) if spec not in unwanted)


def _merge_cues(old: Cue, new: Cue) -> Cue:
    """The new cue, with the old one's value for each field that it leaves as None."""
    return old._replace(**{key: value for key, value in new._asdict().items() if value is not None})


def _describe_settings(scenario: Scenario, primary: str, cost_model: CostModel) -> tuple[str, ...]:
    """A phrase for each setting that a caption can depend on."""
    own = scenario.predictor_name == OWN_PREDICTION
    predictor = "its own prediction" if own else f"the predictor {scenario.predictor_name}"
    settings = f"ε = 1/{scenario.k}", predictor, f"the algorithm {primary}", f"{cost_model} costs"
    coins = scenario.trace.coins
    if coins is None or (coins == UNSET).any():
        return *settings, f"seed {scenario.seed}"
    return settings


def _with_request(past: Batch, request: AdversaryRequest) -> Batch:
    """A batch that starts with the first request, with the adversary's request added at its end."""
    starts = past.starts if len(past.starts) else np.zeros(past.size + 1, np.int64)
    dropped = np.append(past.dropped[: starts[-1]], np.array(request.dropped, np.int32))
    items = np.append(past.items, np.int32(request.item))
    to = np.append(past.to, np.int32(request.to))
    return Batch(0, items, to, np.append(starts, len(dropped)), dropped)
