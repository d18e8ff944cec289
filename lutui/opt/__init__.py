"""The offline optimum: exact on short lists, and bracketed on long ones."""

from fractions import Fraction
from typing import NamedTuple

from lutui import progress
from lutui.algorithms.classical import Mtf, Timestamp
from lutui.engine.rule import Rule
from lutui.engine.runner import estimated_seconds
from lutui.engine.trace import Trace
from lutui.errors import CrossedBracket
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
        """Tightened by the costs of real schedules. All that shows a bracket goes through this."""
        if (upper := min([self.upper, *costs])) < self.lower:
            raise CrossedBracket(
                f"a bug in lutui put OPT's lower bound, {self.lower:,}, above its upper, {upper:,}"
            )
        return Bracket(self.lower, upper)

    def ratio(self, cost: int | Fraction) -> tuple[Fraction, Fraction]:
        """The range of cost / OPT, for a bracket above zero."""
        return Fraction(cost) / self.upper, Fraction(cost) / self.lower


def bracket(trace: Trace, patience: float = PATIENCE) -> Bracket:
    """OPT in the full model: exact if that takes under about `patience` seconds."""
    if exact.seconds_for(trace) <= patience:
        cost = exact.optimum(trace)
        return Bracket(cost, cost)
    m, pairs = len(trace), trace.n * (len(trace) + trace.n)
    rule = estimated_seconds(trace.n, m)
    scans = min(estimated_seconds(trace.n, m, scans=1), LOOKAHEAD_BUDGET / 1e9)
    table = pairs / 4e9 if pairs <= PAIRS_BUDGET else 0
    with progress.task("Bounding OPT", 3 * rule + scans + table) as advance:

        def cost_of(schedule: Rule, effort: float) -> int:
            with progress.portion(advance, effort):
                return predict(schedule, trace).raw_cost.total

        mtf = cost_of(Mtf(), rule)
        upper = min(mtf, cost_of(Timestamp(), rule), cost_of(Frequency(), rule))
        if mtf <= LOOKAHEAD_BUDGET:
            upper = min(upper, cost_of(Lookahead(), scans))
        if not table:
            return Bracket(m + (mtf - m + 1) // 2, upper)  # MTF pays at most twice on each pair
        with progress.portion(advance, table):
            return Bracket(m + pairs_bound(trace), upper)
