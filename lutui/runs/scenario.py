"""A trace with its predictor, ε and seed: all that decides what an algorithm pays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from lutui.engine.algorithm import Algorithm
from lutui.engine.batch import Batch, Charges, Cost
from lutui.engine.coins import Coins
from lutui.engine.compiled import work_of
from lutui.engine.rule import Rule
from lutui.engine.runner import KernelRunner, Runner, State
from lutui.engine.settings import DEFAULT_K, Eps, parse_eps
from lutui.engine.trace import Trace, Witness, require_trace
from lutui.predictors import DEFAULT_PREDICTOR, OWN_PREDICTION, predictor_named
from lutui.predictors.prediction import PREDICTORS, Prediction, UserPredicting, predict
from lutui.predictors.recorded import recorded_in
from lutui.support import progress
from lutui.support.spec import Named, name_of, require, whole_number
from lutui.user.classes import UserClass


@dataclass(frozen=True, eq=False)
class Scenario:
    """A trace with its predictor, ε and seed."""

    trace: Trace
    predictor: Rule | UserClass
    predictor_name: str  # a SPEC, or OWN_PREDICTION
    k: int
    seed: int

    @classmethod
    def of(
        cls,
        trace: Trace,
        eps: Eps | None = None,
        predictor: Named | None = None,
        seed: int | None = None,
    ) -> "Scenario":
        """The scenario with these settings. Those not given are the trace's, or the defaults."""
        require_trace(trace)
        seed = trace.own_seed if seed is None else whole_number(seed, "the seed")
        k = (trace.k or DEFAULT_K) if eps is None else parse_eps(eps)
        spec = predictor or (OWN_PREDICTION if trace.has_prediction else DEFAULT_PREDICTOR)
        if spec == OWN_PREDICTION:
            require(trace.has_prediction, "this trace carries no prediction; name a predictor")
            return cls(trace, recorded_in(trace), OWN_PREDICTION, k, seed)
        chosen = predictor_named(spec)
        name = PREDICTORS.spell(chosen) if isinstance(chosen, Rule) else name_of(spec)
        return cls(trace, chosen, name, k, seed)

    def with_k(self, k: int) -> "Scenario":
        """The same at another ε, without predicting again."""
        other = replace(self, k=k)
        vars(other)["prediction"] = self.prediction
        return other

    def with_moves(self, moves: Batch) -> "Scenario":
        """The same with these moves of PRED's, and no list of the predictor's own."""
        other = replace(self)
        vars(other)["prediction"] = Prediction(moves, Cost())
        return other

    @cached_property
    def prediction(self) -> Prediction:
        return self.predict()

    def predict(self) -> Prediction:
        """Run the predictor afresh.

        Other threads do not wait for this, as they do for any `cached_property`.
        """
        if isinstance(self.predictor, Rule):
            return predict(self.predictor, self.trace, self.seed)
        return UserPredicting(self.predictor, self.trace.names, self.seed).through(self.trace)

    @property
    def sees_future(self) -> bool:
        return isinstance(self.predictor, Rule) and self.predictor.sees_future

    @property
    def witness(self) -> Witness | None:
        """The trace's witness, if ε and the prediction are those that it is about."""
        trace, witness = self.trace, self.trace.witness
        own = self.predictor_name == OWN_PREDICTION or not trace.has_prediction
        return (
            witness
            if witness and (witness.predictor or (own and trace.k in (None, self.k)))
            else None
        )

    def coins(self, run: int | None = None) -> Coins:
        """The coins of the run that is shown, or of a numbered run, which ignores recorded ones."""
        if run is None:
            tosses = (self.witness and self.witness.tosses) or ""
            return Coins(self.k, self.seed, 0, self.trace.coins, tosses)
        return Coins(self.k, self.seed, run)

    def start(self, algorithm: Algorithm) -> Runner:
        """The algorithm's runner, before the first request."""
        return algorithm.start(self.trace.names, self.k)

    def start_built_in(self, algorithm: Algorithm) -> KernelRunner:
        """The runner of an algorithm that is known to be built in."""
        return cast(KernelRunner, self.start(algorithm))

    def first_state(self, algorithm: Algorithm) -> State:
        return algorithm.first_state(self.trace.names, self.k)

    def batch_for(self, algorithm: Algorithm) -> Batch:
        """The whole trace as a batch, with PRED's moves if the algorithm reads them."""
        if not algorithm.uses_pred:
            return Batch(0, self.trace.requests, np.zeros(0, np.int32))
        return self.prediction.batch

    def charges(
        self, algorithm: Algorithm, run: int | None = None, runner: Runner | None = None
    ) -> Iterator[Charges]:
        """Each request's cost, a chunk of the trace at a time."""
        runner, coins = runner or self.start(algorithm), self.coins(run)
        return (runner.serve(batch, coins) for batch in self._pieces(algorithm, runner))

    def _pieces(self, algorithm: Algorithm, runner: Runner) -> Iterator[Batch]:
        """The trace in batches of a size that suits the runner."""
        whole = self.batch_for(algorithm)
        return whole.chunks(runner.scanned) if algorithm.compiles else whole.timed_chunks()

    def cost(
        self,
        algorithm: Algorithm,
        run: int | None = None,
        runner: Runner | None = None,
        label: str = "",
        watch: Callable[[Batch, Charges], None] = lambda batch, charges: None,
    ) -> Cost:
        """The cost of one run, in the full model."""
        whole, runner = self.batch_for(algorithm), runner or self.start(algorithm)
        cost, coins, scanning = Cost(), self.coins(run), algorithm.scans and algorithm.compiles
        with progress.task(label or "Serving", whole.effort(scanning)) as advance:
            for batch in self._pieces(algorithm, runner):
                charges = runner.serve(batch, coins)
                cost = cost.plus(charges.cost)
                watch(batch, charges)
                advance(batch.effort(scanning))
        return cost

    @property
    def worth_threads(self) -> bool:
        """Whether a run is long enough for threads to pay."""
        return work_of(len(self.trace), self.trace.n) >= 20_000
