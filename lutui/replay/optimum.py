"""OPT as a rival, and the potential with which a user's class compares its list to OPT's."""

import threading
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np

from lutui import opt
from lutui.algorithms.pred import PredRunner
from lutui.engine import compiled
from lutui.engine.algorithm import Algorithm, Display, Uses
from lutui.engine.batch import Batch, Charges
from lutui.engine.coins import Outcomes
from lutui.engine.runner import Runner
from lutui.engine.trace import Trace
from lutui.replay.checkpoints import CachedPrediction, form_for
from lutui.replay.frames import OPT, PRED, ListOrders
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.spec import as_fraction, require
from lutui.user.policy import UserPolicy


class Opt(Algorithm):
    """Makes the cheapest moves for one trace, which it knows in advance."""

    display = Display("OPT", "optimal for the whole trace")
    uses = Uses.NOTHING

    def __init__(self, trace: Trace) -> None:
        """Work out its moves, or raise an `InputError` if the trace is too large for that."""
        self._moves = _optimal_moves(trace)

    def start(self, names: Sequence[str], k: int) -> Runner:
        return _OptRunner(len(names), self._moves)


@lru_cache(1)  # a change of ε or of the predictor keeps the trace
def _optimal_moves(trace: Trace) -> Batch:
    """An optimal schedule, after the lazy step, which puts free moves in place of swaps."""
    with compiled.running(form_for(trace)):
        return Scenario.of(opt.schedule(trace)).predict().batch


class _OptRunner(PredRunner):
    """Makes OPT's moves in place of those that come with each batch."""

    def __init__(self, n: int, moves: Batch) -> None:
        super().__init__(n)
        self._moves = moves

    def serve_with(self, batch: Batch, outcomes: Outcomes) -> Charges:
        return super().serve_with(self._moves.part(batch.first, batch.first + batch.size), outcomes)


class ClassPotential:
    """The potential function of a user's class, between any two requests.

    It may depend on `self`, so a run of its own follows the one on screen, and starts again to go
    back.
    """

    def __init__(
        self, spec: str, policy: UserPolicy, scenario: Scenario, prediction: CachedPrediction
    ) -> None:
        self._spec, self._policy = spec, policy
        self._scenario, self._prediction = scenario, prediction
        self._lock = threading.Lock()
        self._known: dict[int, Fraction] = {}  # by the number of requests served
        self._restart()

    def _restart(self) -> None:
        """Begin a new run of the class."""
        self._runner = self._policy.start(self._scenario.trace.names, self._scenario.k)
        self._served = 0

    def after(self, served: int, lists: ListOrders) -> Fraction:
        """Φ once that many requests are served, given the lists at that time."""
        with progress.holding(self._lock, "Running your class"):
            if served not in self._known:
                self._known[served] = self._evaluate(served, lists)
            return self._known[served]

    def _evaluate(self, served: int, lists: ListOrders) -> Fraction:
        """Bring the run to that request, and call the class's `potential`."""
        scenario, user = self._scenario, self._policy.user
        if served < self._served:
            self._restart()
        if served > self._served:
            batch = self._prediction.until(served).part(self._served, served)
            self._runner.serve(batch, scenario.coins())
            self._served = served
        require(
            np.array_equal(self._runner.order(), lists.orders[self._spec]),
            f"two runs of {user.name} differ, so its potential cannot be shown; "
            "draw all its randomness from request.coin",
        )
        order, adversary, pred = (
            [scenario.trace.names[item] for item in lists.orders[spec].tolist()]
            for spec in (self._spec, OPT, PRED)
        )
        offered = {"predicted_order": pred, "eps": Fraction(1, scenario.k)}
        wanted = user.traits.potential_parameters or ()
        more = {name: value for name, value in offered.items() if name in wanted}
        return as_fraction(self._runner.started(scenario.coins()).potential(order, adversary, more))
