"""The algorithm under test, and the claims that it is held to."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypedDict, TypeVar, Unpack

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
from lutui.engine.settings import CostModel, Eps
from lutui.engine.trace import Scene, Trace, Witness
from lutui.runs.scenario import Scenario
from lutui.support.spec import Named, checked_spec, is_users, name_of, require
from lutui.user.policy import UserPolicy
from verifier.formulas import Bound, formula_of, restated
from verifier.mutation.engines import Engine, engine_with

C = TypeVar("C", bound=Claim)


class Theorem(TypedDict, total=False):
    """The options with which a user states bounds of their own. A witness records them."""

    smooth: Bound | None
    robust: Bound | None
    additive: Bound | None
    smooth_additive: Bound | None
    cost_model: str | None


def declared_mutants() -> dict[str, tuple[Algorithm, Mutant]]:
    """Every mutant that a built-in algorithm declares, by name, with that algorithm."""
    return {
        name: (kind(), mutant)
        for kind in ALGORITHMS.entries.values()
        for name, mutant in vars(kind).get("verification", Verification()).mutants.items()
    }


@dataclass(frozen=True)
class Subject:
    """An algorithm under test, perhaps with a planted bug, and the bounds that it is held to."""

    name: str
    algorithm: Algorithm  # as declared, even if a mutant of it runs
    mutant: Mutant | None = None
    smooth: str | None = None  # the user's own bounds, as formulas
    robust: str | None = None
    cost_model: CostModel = CostModel.FULL
    additive: str | None = None  # for each bound that is given; if none is, for the declared ones
    smooth_additive: str | None = None  # in its place, for smoothness
    predictor: Named | None = None  # a user's, when its asserts are all that is under test
    tries_papers_bounds: bool = True  # even on an algorithm that does not claim them

    @classmethod
    def named(
        cls,
        spec: Named | None = None,
        *,
        smooth: Bound | None = None,
        robust: Bound | None = None,
        additive: Bound | None = None,
        smooth_additive: Bound | None = None,
        cost_model: str | None = None,
    ) -> "Subject":
        """The subject for a SPEC, a class or `mutant:NAME`, with the user's own bounds."""
        with_bounds = partial(
            cls,
            smooth=formula_of(smooth),
            robust=formula_of(robust),
            cost_model=CostModel.named((cost_model or CostModel.FULL).lower()),
            additive=formula_of(additive, additive=True),
            smooth_additive=formula_of(smooth_additive, additive=True),
        )
        spec = spec or DEFAULT_ALGORITHM
        if isinstance(spec, str) and spec.startswith("mutant:"):
            name, mutants = spec.removeprefix("mutant:"), declared_mutants()
            require(name in mutants, f"unknown mutant {name!r}; choose from {', '.join(mutants)}")
            return with_bounds(spec, *mutants[name])
        return with_bounds(name_of(checked_spec(spec)), algorithm_named(spec))

    @classmethod
    def for_trace(cls, trace: Trace, spec: Named | None, **theorem: Unpack[Theorem]) -> "Subject":
        """As `named`, but if the trace is a witness, it supplies whatever is not given."""
        if (witness := trace.witness) is None:
            return cls.named(spec, **theorem)
        require(
            spec is not None or not is_users(witness.algorithm),
            f"this trace is a witness against {witness.algorithm}, and a trace never loads "
            "code: if you trust that file, name it with --algorithm",
        )
        terms = {term: getattr(witness, term) for term in Theorem.__annotations__}
        terms |= {term: value for term, value in theorem.items() if value is not None}
        return cls.named(spec or witness.algorithm, **terms)

    @property
    def compiles(self) -> bool:
        """Whether it can run compiled, which mutants and users' classes cannot."""
        return self.mutant is None and self.algorithm.compiles

    @property
    def runs_users_code(self) -> bool:
        return isinstance(self.algorithm, UserPolicy) or self.predictor is not None

    @property
    def has_packed_search(self) -> bool:
        """Whether the packed search applies: to ALG itself, for a subclass may serve otherwise."""
        return type(self.algorithm) is Alg

    @property
    def engine(self) -> Engine:
        """The code under test: lutui's own, or the mutant's copy of it."""
        return engine_with(self.mutant)

    @property
    def tested(self) -> Algorithm:
        """The algorithm that actually runs: the declared one, or its mutant."""
        if self.mutant is None:
            return self.algorithm
        return self.engine.algorithms.build(ALGORITHMS.spell(self.algorithm))

    def scenario(
        self,
        trace: Trace,
        eps: Eps | None = None,
        predictor: Named | None = None,
        seed: int | None = None,
    ) -> Scenario:
        """As `Scenario.of`, but in the engine under test."""
        return self.engine.scenario.of(trace, eps, predictor or self.predictor, seed)

    @property
    def _reads_pred(self) -> bool:
        """Whether the algorithm looks at PRED. For a class, as far as its source shows."""
        if isinstance(self.algorithm, UserPolicy):
            return self.algorithm.user.traits.reads_pred
        return self.algorithm.uses_pred

    def depends_on_eps(self, claim: Claim) -> bool:
        """Whether ε can matter to the claim. For a class, as far as its source shows."""
        if "ε" in claim.statement or "eps" in claim.statement.lower():
            return True
        if isinstance(self.algorithm, UserPolicy):
            return self.algorithm.user.traits.reads_eps
        return self.algorithm.uses_eps

    def setting_text(self, claim: Claim, n: int, k: int) -> str:
        """A case's n and ε as `n=12, eps=1/3`, without an ε that cannot matter to the claim."""
        return f"n={n:,}, eps=1/{k}" if self.depends_on_eps(claim) else f"n={n:,}"

    @cached_property
    def claims(self) -> dict[str, Claim]:
        """The claims to check, by id: the declared ones, with the user's bounds in their places."""
        if self.predictor is not None:
            return {ASSERTIONS.id: ASSERTIONS}
        claims = {claim.id: claim for claim in self.algorithm.claims}
        if isinstance(self.algorithm, UserPolicy) and self.algorithm.user.traits.asserts:
            claims = {ASSERTIONS.id: ASSERTIONS} | claims
        # A theorem with --robust is not about a prediction, if the algorithm never looks at one.
        if not self.tries_papers_bounds or (self.robust and not self._reads_pred):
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
                if factor and bound is papers:  # the paper's hypothesis is about ALG
                    bound = replace(bound, not_applicable=never)
                claims[papers.id] = restated(bound, factor, additive)
        if claims.get(PER_REQUEST.id) is PER_REQUEST and claims[SMOOTHNESS.id] is not SMOOTHNESS:
            del claims[PER_REQUEST.id]  # a bound on the total says nothing about one request
        return claims

    def claims_of(self, *kinds: type[C]) -> list[C]:
        """Its claims of these kinds."""
        return [claim for claim in self.claims.values() if isinstance(claim, kinds)]

    def ids_of(self, *kinds: type[Claim]) -> list[str]:
        """The ids of its claims of these kinds."""
        return [claim.id for claim in self.claims_of(*kinds)]

    def __getstate__(self) -> dict[str, object]:
        """Leave the cached claims out of a pickle, which would keep only their texts."""
        return {key: value for key, value in vars(self).items() if key != "claims"}

    @property
    def _saved_cost_model(self) -> str | None:
        """The cost model as a trace's file names it, where the full one goes without saying."""
        return None if self.cost_model is CostModel.FULL else str(self.cost_model)

    def example(self, trace: Trace) -> Trace:
        """The trace, set to be replayed with this algorithm and cost model."""
        return replace(trace, scene=Scene(algorithm=self.name, cost_model=self._saved_cost_model))

    def witness(self, trace: Trace, claim: str, text: str, seed: int, holds: bool = False) -> Trace:
        """The bare trace, marked as refuting the claim at its last request.

        If the claim `holds`, it is marked as coming closest there.
        """
        terms = {term: getattr(self, term) for term in Theorem.__annotations__}
        terms["cost_model"] = self._saved_cost_model
        terms["predictor"] = name_of(self.predictor) if self.predictor else None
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
