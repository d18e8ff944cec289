"""A scenario ready to be looked at, and the ways to change it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len

from lutui import opt, progress
from lutui.algorithms import ALGORITHMS, algorithm_named
from lutui.algorithms.alg import AlgRunner
from lutui.algorithms.alg.recount import serve_and_gauge
from lutui.app.model.names import ALG, LABELS, label_of, short
from lutui.app.model.script import Play, with_request
from lutui.app.model.track import Track, form_for
from lutui.engine.epsilon import parse_eps
from lutui.engine.machine import kernels
from lutui.engine.trace import Trace, Witness
from lutui.engine.user.loading import is_users
from lutui.runs.scenario import Scenario

OPT_PATIENCE = 0.5  # seconds
WIDEST_NAME = 30  # cells


@dataclass(frozen=True)
class Setup:
    """What to open. `source` gives the trace for a seed."""

    source: Callable[[int], Trace]
    seeded: bool = False  # whether another seed gives another trace
    eps: str | None = None
    predictor: str | None = None
    seed: int = 0
    partial: bool = False  # the cost model
    rivals: tuple[str, ...] = ()
    notes: Mapping[int, str] = field(default_factory=dict)  # a scene's, each from a request on

    def open(self) -> "Run":
        scenario = Scenario.of(self.source(self.seed), self.eps, self.predictor, self.seed)
        witness, rivals = scenario.trace.witness, self.rivals
        if witness is not None and (self.predictor or scenario.trace.k not in (None, scenario.k)):
            progress.notice("The witness is not shown: it is about its own ε and prediction")
            witness = None
        if witness is not None and witness.algorithm in ALGORITHMS.entries:  # so it is no file
            rivals = (witness.algorithm, *rivals)
        remake = self.source if self.seeded else None
        return Run(scenario, _tracks(scenario, rivals), self.partial, remake, self.notes, witness)


def _tracks(scenario: Scenario, rivals: Iterable[str]) -> dict[str, Track]:
    specs = (spec if is_users(spec) else spec.strip().lower().replace("_", "-") for spec in rivals)
    policies = {spec: algorithm_named(spec) for spec in (*LABELS, *specs)}
    with kernels.running(form_for(scenario.trace)):
        return {spec: Track(label_of(spec), policy, scenario) for spec, policy in policies.items()}


@dataclass(frozen=True, eq=False)
class Run:
    scenario: Scenario
    tracks: dict[str, Track]  # by SPEC: ALG, PRED and MTF_ε, then the rivals
    partial: bool = False
    remake: Callable[[int], Trace] | None = None
    notes: Mapping[int, str] = field(default_factory=dict)
    witness: Witness | None = None

    @property
    def trace(self) -> Trace:
        return self.scenario.trace

    @property
    def k(self) -> int:
        return self.scenario.k

    @property
    def rivals(self) -> list[str]:
        return [spec for spec in self.tracks if spec not in LABELS]

    @cached_property
    def name_width(self) -> int:
        """Of the widest name, judging by a thousand of them."""
        names = self.trace.names[:: 1 + self.trace.n // 1000]
        return max(cell_len(short(name, WIDEST_NAME)) for name in names)

    def note(self, number: int) -> str:
        return self.notes.get(max((at for at in self.notes if at <= number), default=0), "")

    def index(self) -> None:
        for track in self.tracks.values():
            track.index()

    @cached_property
    def heads(self) -> NDArray[np.bool_]:
        """Each coin, by request number."""
        return np.concatenate([[False], self.scenario.coins().heads(0, len(self.trace)) == 1])

    def shares(self) -> NDArray[np.float64]:
        """How much of its bound each request's expected cost takes, by request number."""
        if "_shares" not in vars(self):  # cached_property would make other threads wait
            runner, shares = AlgRunner(self.trace.n, self.k), np.zeros(len(self.trace) + 1)
            with progress.task("Gauging", len(self.trace)) as advance:
                for batch in self.scenario.prediction.batch.chunks(self.trace.n):
                    part = slice(batch.first + 1, batch.first + batch.size + 1)
                    with kernels.running(form_for(self.trace)):
                        heads = self.heads[part].view(np.uint8)
                        shares[part] = serve_and_gauge(runner, batch, heads)
                    advance(batch.size)
            vars(self)["_shares"] = shares
        return np.asarray(vars(self)["_shares"])

    def bracket(self, served: int) -> tuple[opt.Bracket, int]:
        """OPT on the first requests, and what ALG paid for them, in this run's cost model."""
        prefix, less = self.trace.prefix(served), served * self.partial
        with progress.task("Bounding OPT"), kernels.running(form_for(prefix)):
            lower, upper = opt.bracket(prefix, OPT_PATIENCE)
        costs = {spec: self.tracks[spec].after(served).cost.total - less for spec in LABELS}
        return opt.Bracket(lower - less, upper - less).at_most(*costs.values()), costs[ALG]

    def _on(self, scenario: Scenario) -> "Run":
        """A scene's notes and a witness are true of their own scenario only, so they go."""
        return Run(scenario, _tracks(scenario, self.rivals), self.partial, self.remake)

    def with_eps(self, eps: str) -> "Run":
        return self._on(self.scenario.with_k(parse_eps(eps)))

    def with_predictor(self, spec: str) -> "Run":
        return self._on(Scenario.of(self.trace, Fraction(1, self.k), spec, self.scenario.seed))

    def with_seed(self, seed: int) -> "Run":
        trace = self.trace if self.remake is None else self.remake(seed)
        return self._on(replace(self.scenario, trace=trace, seed=seed))

    def with_other_cost_model(self) -> "Run":
        return Run(self.scenario, self.tracks, not self.partial, self.remake)

    def with_rivals(self, rivals: Iterable[str]) -> "Run":
        tracks = _tracks(self.scenario, rivals)
        return replace(self, tracks={spec: self.tracks.get(spec, tracks[spec]) for spec in tracks})

    def with_request(self, served: int, play: Play) -> "Run":
        """The first `served` requests, and then one that the adversary picks."""
        scenario = with_request(self.scenario, served, play)
        tracks = {spec: track.branch(scenario, served) for spec, track in self.tracks.items()}
        return Run(scenario, tracks, self.partial)
