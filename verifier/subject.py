"""The algorithm under test, and the claims that it is held to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lutui.algorithms import ALGORITHMS, DEFAULT_ALGORITHM, algorithm_named
from lutui.engine.algorithm import Algorithm, Mutant
from lutui.engine.claims import (
    PAPERS_BOUNDS,
    PER_REQUEST,
    ROBUSTNESS,
    SMOOTHNESS,
    CostBound,
    Proposition,
    never,
    on_the_total,
)
from lutui.engine.cost_model import CostModel
from lutui.engine.trace import Trace, Witness
from lutui.runs.scenario import Scenario
from lutui.spec import Named, is_users, name_of, require
from verifier.bounds import bound_at
from verifier.engines import Engine, engine_with


def declared_mutants() -> dict[str, tuple[Algorithm, Mutant]]:
    return {
        name: (kind(), mutant)
        for kind in ALGORITHMS.entries.values()
        for name, mutant in vars(kind).get("mutants", {}).items()
    }


@dataclass(frozen=True)
class Subject:
    name: str
    algorithm: Algorithm  # as declared, even if a mutant of it runs
    mutant: Mutant | None = None
    smooth: str | None = None  # the user's own bounds, as formulas
    robust: str | None = None
    cost_model: CostModel = CostModel.FULL

    @classmethod
    def named(
        cls, spec: Named | None = None, smooth: str | None = None, robust: str | None = None
    ) -> "Subject":
        for formula in (smooth, robust):
            if formula is not None:
                bound_at(formula, 2)
        spec = spec or DEFAULT_ALGORITHM
        if isinstance(spec, str) and spec.startswith("mutant:"):
            name, mutants = spec.removeprefix("mutant:"), declared_mutants()
            require(name in mutants, f"unknown mutant {name!r}; choose from {', '.join(mutants)}")
            return cls(spec, *mutants[name], smooth, robust)
        return cls(name_of(spec), algorithm_named(spec), None, smooth, robust)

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
        model = CostModel.named(cost_model or CostModel.FULL)
        return replace(cls.named(spec, smooth, robust), cost_model=model)

    @property
    def compiles(self) -> bool:
        return self.mutant is None and self.algorithm.compiles

    @property
    def has_packed_search(self) -> bool:
        """A subclass may serve in any way, which that search would never see."""
        return bool(vars(type(self.algorithm)).get("packed_search"))

    @property
    def engine(self) -> Engine:
        return engine_with(self.mutant)

    @property
    def tested(self) -> Algorithm:
        """What runs."""
        if self.mutant is None:
            return self.algorithm
        return self.engine.algorithms.build(ALGORITHMS.spell(self.algorithm))

    def scenario(self, trace: Trace, **settings: Any) -> Scenario:
        return self.engine.scenario.of(trace, **settings)

    @cached_property
    def claims(self) -> dict[str, Proposition]:
        """By id: the declared ones, with the user's own bounds in their places."""
        claims = {claim.id: claim for claim in self.algorithm.claims}
        for papers, formula in ((SMOOTHNESS, self.smooth), (ROBUSTNESS, self.robust)):
            if formula is not None:
                claims[papers.id] = _own_bound(claims.get(papers.id, papers), papers, formula)
        if self.smooth and claims.get(PER_REQUEST.id) is PER_REQUEST:
            del claims[PER_REQUEST.id]  # a bound on the total says nothing about one request
        return claims

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "claims"}

    def witness(self, trace: Trace, claim: str, text: str, seed: int, holds: bool = False) -> Trace:
        """The run alone, marked as failing at its last request, or as coming closest there."""
        model = None if self.cost_model is CostModel.FULL else str(self.cost_model)
        about = claim, self.name, len(trace), text, self.smooth, self.robust, model
        return Trace(
            trace.names,
            trace.requests,
            trace.to,
            trace.orders,
            coins=trace.coins,
            k=trace.k,
            witness=Witness(*about, seed=seed or None, holds=holds or None),
            title=f"{self.name} against {claim}",
        )


def _own_bound(declared: Proposition, papers: CostBound, formula: str) -> CostBound:
    """It keeps the hypothesis of a theorem that it replaces, but not of a borrowed bound."""
    return on_the_total(
        papers.id,
        "your bound",
        f"({formula})",
        lambda setting: bound_at(formula, setting.k),
        papers.base,
        declared.left if isinstance(declared, CostBound) else papers.left,
        not_applicable=never if declared in PAPERS_BOUNDS else declared.not_applicable,
        vacuous=declared.vacuous,
    )
