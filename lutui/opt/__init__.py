"""The offline optimum: exact on short lists, and bracketed on long ones."""

from fractions import Fraction
from typing import NamedTuple

from lutui.algorithms.classical import Mtf, Timestamp
from lutui.engine.trace import Trace
from lutui.opt import exact
from lutui.opt.pairs import pairs_bound
from lutui.predictors.clairvoyant import Lookahead
from lutui.predictors.learning import Frequency
from lutui.predictors.prediction import predict

PATIENCE = 10  # seconds that exact OPT may take, unless the caller says otherwise
PAIRS_BUDGET = 10**10  # item pairs looked at: a few seconds
LOOKAHEAD_BUDGET = 10**9  # positions scanned


class Bracket(NamedTuple):
    """lower ≤ OPT ≤ upper. Only when they meet may the number be called OPT."""

    lower: int
    upper: int

    @property
    def exact(self) -> bool:
        return self.lower == self.upper

    def at_most(self, *costs: int) -> "Bracket":
        """Tightened by the costs of real schedules."""
        return Bracket(self.lower, min([self.upper, *costs]))

    def ratio(self, cost: int | Fraction) -> tuple[Fraction, Fraction]:
        """The range of cost / OPT, for a bracket above zero."""
        return Fraction(cost) / self.upper, Fraction(cost) / self.lower


def bracket(trace: Trace, patience: float = PATIENCE) -> Bracket:
    """OPT in the full model: exact if that takes under about `patience` seconds."""
    if exact.seconds_for(trace) <= patience:
        cost = exact.optimum(trace)
        return Bracket(cost, cost)
    m = len(trace)
    costs = [predict(rule, trace).raw_cost.total for rule in (Mtf(), Timestamp(), Frequency())]
    mtf = costs[0]
    if mtf <= LOOKAHEAD_BUDGET:
        costs.append(predict(Lookahead(), trace).raw_cost.total)
    if trace.n * (m + trace.n) <= PAIRS_BUDGET:
        return Bracket(m + pairs_bound(trace), min(costs))
    return Bracket(m + (mtf - m + 1) // 2, min(costs))  # MTF pays at most twice on each pair
