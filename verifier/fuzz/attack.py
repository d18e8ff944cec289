"""One round of a campaign: some cases from one family of inputs."""

import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lutui.engine.claims import FairCoin
from lutui.engine.trace import Trace
from verifier.checks.claims import QUICK, CheckedTrace, check_claims
from verifier.fuzz.evidence import Evidence
from verifier.subject import Subject

KS = (2, 3, 4, 5, 7, 10, 20)
MAX_K = 1_000  # a list must be longer than k to exercise ALG


class Plan(NamedTuple):
    """What all the rounds of a campaign share."""

    subject: Subject
    seed: int = 0
    k: int | None = None  # None ranges over KS
    n: int | None = None  # None ranges from 2 to thousands
    paid: bool = True  # whether predictions may pay for swaps
    round_seconds: float = np.inf  # under a time budget, a round of slow cases ends early


@dataclass
class Attack:
    plan: Plan
    family: str
    cases: int
    rng: np.random.Generator
    evidence: Evidence = field(default_factory=Evidence)
    started: float = field(default_factory=time.monotonic)

    @property
    def subject(self) -> Subject:
        return self.plan.subject

    @property
    def has_budget(self) -> bool:
        done, late = self.evidence.cases.total(), time.monotonic() - self.started
        return done < self.cases and not (done and late > self.plan.round_seconds)

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def between(self, low: float, high: float) -> int:
        """A whole number, each order of magnitude being equally likely."""
        return int(np.exp(self.rng.uniform(np.log(low), np.log(max(low, high) + 1))))

    def some_k(self, most: int = KS[-1]) -> int:
        """Mostly small, where the claims have the least room."""
        fitting = [k for k in KS if k <= most and k < (self.plan.n or np.inf)] or [2]
        return self.plan.k or fitting[self.between(1, len(fitting)) - 1]

    def some_n(self, k: int, most: int = 4_000) -> int:
        """Mostly longer than 1/ε, where ALG is more than PRED."""
        most = min(most, 60) if not self.subject.compiles else most
        low = 2 if self.rng.random() < 0.05 else k + 1
        return self.plan.n or self.between(low, max(most, min(4 * k, 2 * k + 1_000)))

    def some_m(self, n: int, most: int = 20_000) -> int:
        most = 80 if not self.subject.compiles else min(most, 3_000_000 // n)
        return self.between(10, most)

    def check(
        self, trace: Trace, predictor: str | None = None, only: list[str] | None = None
    ) -> CheckedTrace:
        scenario = self.subject.scenario(trace, predictor=predictor, seed=self.plan.seed)
        if only is None:
            again = self.evidence.cases.total() > 0  # tossing the coin once a round is plenty
            claims = self.subject.claims.items()
            only = [id for id, claim in claims if not (again and isinstance(claim, FairCoin))]
        checked = check_claims(self.subject, scenario, QUICK, only)
        self.evidence.add(self.family, checked)
        return checked
