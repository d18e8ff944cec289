"""One round of a campaign: some cases from one family of inputs."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lutui.engine.claims import Claim, FairCoin
from lutui.engine.trace import Trace
from lutui.runs.scenario import Scenario
from lutui.support.forks import processor_time
from verifier.checks import supporting
from verifier.checks.claims import QUICK, Effort, check_claims
from verifier.checks.findings import CheckedTrace
from verifier.fuzz.evidence import Evidence
from verifier.subject import Subject

KS = range(2, 21)
MAX_K = 1_000  # a list must be longer than k to exercise ALG
PROBES = 60  # requests that are timed, before a class is given a large trace


class Plan(NamedTuple):
    """What all the rounds of a campaign share."""

    subject: Subject
    seed: int = 0
    k: int | None = None  # None ranges over KS
    n: int | None = None  # None ranges from 2 to thousands
    paid: bool = True  # whether predictions may pay for swaps
    scale: float = 1  # under 1 when the budget is too small for the usual lengths
    timed: bool = False  # whether the budget is in seconds, so that slow work may be cut short

    @property
    def claims(self) -> dict[str, Claim]:
        return self.subject.claims


class Round(NamedTuple):
    number: int
    family: str
    cases: int
    first: int = 0  # how many cases the family has had before
    refuted: Collection[str] = ()  # ids, which need no more cases
    seconds: float = np.inf  # of processor time, after which no case is begun


@dataclass
class CaseGenerator:
    plan: Plan
    round: Round
    evidence: Evidence = field(default_factory=Evidence)
    made: int = 0  # cases, in this round

    def __post_init__(self) -> None:
        self.subject = self.plan.subject
        self.rng = np.random.default_rng([self.plan.seed, self.round.number])
        self.deadline = processor_time() + self.round.seconds

    @property
    def has_budget(self) -> bool:
        return self.made < self.round.cases and processor_time() < self.deadline

    @property
    def index(self) -> int:
        """Of the next case, among all those of its family."""
        return self.round.first + self.made

    def is_open(self, id: str) -> bool:
        return id not in self.round.refuted and id not in self.evidence.refuted

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def between(self, low: float, high: float) -> int:
        """A whole number, each order of magnitude being equally likely."""
        return int(np.exp(self.rng.uniform(np.log(low), np.log(max(low, high) + 1))))

    def some_k(self, most: int = KS[-1]) -> int:
        """Mostly small, where the claims have the least room."""
        return self.plan.k or self.between(2, min(most, (self.plan.n or MAX_K) - 1))

    def some_n(self, k: int, most: int = 4_000) -> int:
        """Mostly longer than 1/ε, where ALG is more than PRED."""
        most = min(most, 300) if not self.subject.compiles else most
        low = 2 if self.rng.random() < 0.05 else k + 1
        return self.plan.n or self.between(low, max(most, min(4 * k, 2 * k + 1_000)))

    def some_m(self, n: int, most: int = 20_000) -> int:
        return self.between(10, min(most, (3_000_000 if self.subject.compiles else 30_000) // n))

    def check(
        self,
        trace: Trace,
        predictor: str | None = None,
        only: Collection[str] | None = None,
        effort: Effort = QUICK,
    ) -> CheckedTrace:
        if only is None:
            claims = (id for id, c in self.plan.claims.items() if not isinstance(c, FairCoin))
            only = [*claims, *supporting.on_any_trace(self.subject)]
        seed = int(self.rng.integers(2**31))  # or a coin that is tossed once would never change
        scenario = self.subject.scenario(trace, predictor=predictor, seed=seed)
        return self._checked(scenario, [id for id in only if self.is_open(id)], effort)

    def _checked(self, scenario: Scenario, only: list[str], effort: Effort) -> CheckedTrace:
        self.made += 1
        if only and (length := self._affordable(scenario)) < len(scenario.trace):
            shorter = scenario.trace.prefix(length)
            scenario = Scenario.of(shorter, predictor=scenario.predictor_name, seed=scenario.seed)
        checked = check_claims(self.subject, scenario, effort, only)
        self.evidence.add(self.round.family, checked)
        return checked

    def _affordable(self, scenario: Scenario) -> int:
        """How many of the requests a class gets. Some take a long time over each long list."""
        trace, algorithm = scenario.trace, self.subject.algorithm
        if algorithm.compiles or trace.n * len(trace) < 100_000:
            return len(trace)
        allowed = (1.5 * self.plan.scale if self.plan.timed else 15) / len(trace)  # a request
        runner, coins, whole = scenario.start(algorithm), scenario.coins(0), scenario.prediction
        served, spent = 0, 0.0
        while served < min(PROBES, len(trace)) and spent < allowed * len(trace) / 8:
            batch, started = whole.batch.part(served, 4 * served + 1), processor_time()
            runner.serve(batch, coins)
            served, spent = served + batch.size, spent + processor_time() - started
        return max(served, int(len(trace) * min(1, allowed * served / max(spent, 1e-9))))
