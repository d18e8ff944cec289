"""The algorithm under test, and the bounds that it is held to."""

from dataclasses import dataclass, replace
from fractions import Fraction
from importlib import import_module
from typing import Any

from lutui.algorithms import policy_named
from lutui.algorithms.alg import Alg, lemmas
from lutui.engine.policy import Policy
from lutui.engine.trace import Trace, Witness
from lutui.engine.user.loading import is_users
from lutui.engine.user.policy import UserPolicy
from lutui.runs.scenario import Scenario
from lutui.spec import Named, name_of, require
from lutui.verdicts import Claim
from verifier.bounds import bound_at
from verifier.mutants import MUTANTS, Mutant, mutated_engine


@dataclass(frozen=True)
class Subject:
    name: str = "alg"
    rival: Policy | None = None  # None is ALG, or with `mutant` a wrong ALG
    mutant: Mutant | None = None
    smooth: str | None = None  # the user's own bounds, as formulas
    robust: str | None = None
    cost_model: str = "full"

    @classmethod
    def named(cls, spec: Named, smooth: str | None = None, robust: str | None = None) -> "Subject":
        for formula in (smooth, robust):
            if formula is not None:
                bound_at(formula, 2)
        if isinstance(spec, str) and spec.startswith("mutant:"):
            name = spec.removeprefix("mutant:")
            require(name in MUTANTS, f"unknown mutant {name!r}; choose from {', '.join(MUTANTS)}")
            return cls(spec, None, MUTANTS[name], smooth, robust)
        policy = policy_named(spec)
        return cls(name_of(spec), None if isinstance(policy, Alg) else policy, None, smooth, robust)

    @classmethod
    def for_trace(
        cls,
        trace: Trace,
        spec: str | None,
        smooth: str | None,
        robust: str | None,
        cost_model: str | None,
    ) -> "Subject":
        """What was asked for; where nothing was, what the trace is a witness against."""
        if (witness := trace.witness) is not None:
            require(
                spec is not None or not is_users(witness.algorithm),
                f"this trace is a witness against {witness.algorithm}, and a trace never loads "
                "code: if you trust that file, name it with --algorithm",
            )
            spec, cost_model = spec or witness.algorithm, cost_model or witness.cost_model
            smooth, robust = smooth or witness.smooth, robust or witness.robust
        return replace(cls.named(spec or "alg", smooth, robust), cost_model=cost_model or "full")

    @property
    def is_alg(self) -> bool:
        return self.rival is None

    @property
    def is_slow(self) -> bool:
        """Whether it runs as plain Python, however much work there is."""
        return self.mutant is not None or isinstance(self.rival, UserPolicy)

    def module(self, name: str) -> Any:
        """A module of the engine that the subject runs on."""
        package = mutated_engine(self.mutant) if self.mutant else "lutui"
        return import_module(f"{package}.{name}")

    @property
    def policy(self) -> Policy:
        return self.rival or self.module("algorithms.alg").Alg()

    def scenario(self, trace: Trace, **settings: Any) -> Scenario:
        scenario: Scenario = self.module("runs.scenario").Scenario.of(trace, **settings)
        return scenario

    def smoothness(self, k: int) -> Fraction:
        return bound_at(self.smooth, k) if self.smooth else lemmas.smoothness_bound(k)

    def robustness(self, k: int) -> Fraction:
        return bound_at(self.robust, k) if self.robust else Fraction(lemmas.robustness_bound(k))

    @property
    def claims(self) -> dict[str, Claim]:
        """By id. A bound on the total, such as a user's own, says nothing about one request."""
        smooth = _restated(lemmas.SMOOTHNESS, self.smooth, "PRED")
        robust = _restated(lemmas.ROBUSTNESS, self.robust, "OPT")
        if self.is_alg:
            inner = [lemmas.INVARIANT, *lemmas.REQUEST_CLAIMS]
            claims = [*inner, smooth, robust, lemmas.CONFORMANCE, lemmas.COIN_RATE]
        else:
            claims = [smooth, robust] if self.smooth else [lemmas.PER_REQUEST, smooth, robust]
            claims = [replace(c, statement=c.statement.replace("ALG", "cost")) for c in claims]
        return {claim.id: claim for claim in claims}

    def witness(self, trace: Trace, claim: Claim, broken: str) -> Trace:
        """The trace, marked as failing at its last request."""
        model = None if self.cost_model == "full" else self.cost_model
        note = Witness(claim.id, self.name, len(trace), broken, self.smooth, self.robust, model)
        return replace(
            trace, witness=note, probabilities=None, title=f"{self.name} against {claim.id}"
        )


def _restated(claim: Claim, formula: str | None, base: str) -> Claim:
    if formula is None:
        return claim
    return replace(claim, source="your bound", statement=f"E[ALG] ≤ ({formula})·{base}")
