"""The algorithm under test, and the claims that it is held to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lutui.algorithms import ALGORITHMS, DEFAULT_ALGORITHM, algorithm_named
from lutui.algorithms.alg import Alg
from lutui.engine.algorithm import Algorithm, Mutant, Verification
from lutui.engine.claims import (
    ASSERTIONS,
    PAPERS_BOUNDS,
    PER_REQUEST,
    ROBUSTNESS,
    SMOOTHNESS,
    Claim,
    CostBound,
    never,
)
from lutui.engine.settings import CostModel
from lutui.engine.trace import Scene, Trace, Witness
from lutui.runs.scenario import Scenario
from lutui.support.spec import Named, checked_spec, is_users, name_of, require
from lutui.user.policy import UserPolicy
from verifier.checks.formulas import Bound, formula_of, restated
from verifier.mutation.engines import Engine, engine_with

_TERMS = "smooth", "robust", "additive", "smooth_additive", "cost_model"


def declared_mutants() -> dict[str, tuple[Algorithm, Mutant]]:
    return {
        name: (kind(), mutant)
        for kind in ALGORITHMS.entries.values()
        for name, mutant in vars(kind).get("verification", Verification()).mutants.items()
    }


@dataclass(frozen=True)
class Subject:
    name: str
    algorithm: Algorithm  # as declared, even if a mutant of it runs
    mutant: Mutant | None = None
    smooth: str | None = None  # the user's own bounds, as formulas
    robust: str | None = None
    cost_model: CostModel = CostModel.FULL
    additive: str | None = None  # for each bound that is given; if none is, for the declared ones
    smooth_additive: str | None = None  # in its place, for smoothness
    predictor: Named | None = None  # a user's, when its asserts are all that is under test
    borrows: bool = True  # whether ALG's bounds are tried on an algorithm that does not claim them

    @classmethod
    def named(
        cls,
        spec: Named | None = None,
        smooth: Bound | None = None,
        robust: Bound | None = None,
        *,
        additive: Bound | None = None,
        smooth_additive: Bound | None = None,
        cost_model: str | None = None,
    ) -> "Subject":
        terms = (
            formula_of(smooth),
            formula_of(robust),
            CostModel.named((cost_model or CostModel.FULL).lower()),
            formula_of(additive, additive=True),
            formula_of(smooth_additive, additive=True),
        )
        spec = spec or DEFAULT_ALGORITHM
        if isinstance(spec, str) and spec.startswith("mutant:"):
            name, mutants = spec.removeprefix("mutant:"), declared_mutants()
            require(name in mutants, f"unknown mutant {name!r}; choose from {', '.join(mutants)}")
            algorithm, mutant = mutants[name]
            return cls(spec, algorithm, mutant, *terms)
        return cls(name_of(checked_spec(spec)), algorithm_named(spec), None, *terms)

    @classmethod
    def for_trace(cls, trace: Trace, spec: Named | None, **terms: Any) -> "Subject":
        """What was asked for; where nothing was, what the trace is a witness against."""
        if (witness := trace.witness) is not None:
            require(
                spec is not None or not is_users(witness.algorithm),
                f"this trace is a witness against {witness.algorithm}, and a trace never loads "
                "code: if you trust that file, name it with --algorithm",
            )
            given = {term: value for term, value in terms.items() if value is not None}
            spec, terms = (
                spec or witness.algorithm,
                {t: getattr(witness, t) for t in _TERMS} | given,
            )
        return cls.named(spec, **terms)

    @property
    def compiles(self) -> bool:
        return self.mutant is None and self.algorithm.compiles

    @property
    def runs_users_code(self) -> bool:
        return isinstance(self.algorithm, UserPolicy) or self.predictor is not None

    @property
    def has_packed_search(self) -> bool:
        """Whether it is ALG itself. A subclass may serve in a way that the search would not see."""
        return type(self.algorithm) is Alg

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
        settings.setdefault("predictor", self.predictor)
        return self.engine.scenario.of(trace, **settings)

    @property
    def _reads_pred(self) -> bool:
        """Whether the algorithm looks at PRED. For a class, as far as its source shows."""
        algorithm = self.algorithm
        return (
            algorithm.user.traits.reads_pred
            if isinstance(algorithm, UserPolicy)
            else algorithm.uses_pred
        )

    @cached_property
    def claims(self) -> dict[str, Claim]:
        """By id: the declared ones, with the user's own bounds in their places."""
        if self.predictor is not None:
            return {ASSERTIONS.id: ASSERTIONS}
        claims = {claim.id: claim for claim in self.algorithm.claims}
        if isinstance(self.algorithm, UserPolicy) and self.algorithm.user.traits.asserts:
            claims = {ASSERTIONS.id: ASSERTIONS} | claims
        # A theorem with --robust is not about a prediction, if the algorithm never looks at one.
        if not self.borrows or (self.robust and not self._reads_pred):
            claims = {id: claim for id, claim in claims.items() if claim not in PAPERS_BOUNDS}
        for papers, factor, additive in (
            (SMOOTHNESS, self.smooth, self.smooth_additive),
            (ROBUSTNESS, self.robust, None),
        ):
            if factor or not (self.smooth or self.robust):
                additive = additive or self.additive
            if factor or additive:
                bound = claims.get(papers.id, papers)
                assert isinstance(bound, CostBound)
                if factor and bound is papers:  # borrowed, so its hypothesis is not this one's
                    bound = replace(bound, not_applicable=never)
                claims[papers.id] = restated(bound, factor, additive)
        if claims.get(PER_REQUEST.id) is PER_REQUEST and claims[SMOOTHNESS.id] is not SMOOTHNESS:
            del claims[PER_REQUEST.id]  # a bound on the total says nothing about one request
        return claims

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "claims"}

    def example(self, trace: Trace) -> Trace:
        """The trace, set to be replayed with this algorithm and cost model."""
        model = None if self.cost_model is CostModel.FULL else str(self.cost_model)
        return replace(trace, scene=Scene(algorithm=self.name, cost_model=model))

    def witness(self, trace: Trace, claim: str, text: str, seed: int, holds: bool = False) -> Trace:
        """The run alone, marked as failing at its last request, or as coming closest there."""
        terms = {term: getattr(self, term) for term in _TERMS}
        terms["cost_model"] = None if self.cost_model is CostModel.FULL else str(self.cost_model)
        terms["predictor"] = self.predictor and name_of(self.predictor)
        about = Witness(claim, self.name, len(trace), text, **terms)
        return Trace(
            trace.names,
            trace.requests,
            trace.to,
            trace.orders,
            coins=trace.coins,
            k=trace.k,
            witness=replace(about, seed=seed or None, holds=holds or None),
            title=f"{self.name} against {claim}",
        )
