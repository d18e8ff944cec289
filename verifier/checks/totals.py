"""The claims about expected costs over a whole trace: smoothness and robustness."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lutui import opt
from lutui.algorithms.alg import lemmas
from lutui.algorithms.alg.lemmas import compared, number
from lutui.algorithms.pred import Pred
from lutui.opt import Bracket
from lutui.runs.scenario import Scenario
from lutui.verdicts import Claim, Finding, Verdict
from verifier.checks.estimate import Estimate
from verifier.subject import Subject

PARTIAL_MODEL = "the paper's bounds are for the full cost model"
_VERDICTS = {True: Verdict.HELD, False: Verdict.REFUTED, None: Verdict.INCONCLUSIVE}


class PaidRatios(NamedTuple):
    """What Theorem 0.18 is about. It proves no constants, so they are measured."""

    hypothesis: bool | None  # whether PRED's paid swaps ≤ OPT, if the bracket decides that
    to_pred: float
    to_opt: float  # at most


@dataclass
class Totals:
    subject: Subject
    scenario: Scenario
    estimate: Estimate
    patience: float  # for exact OPT
    less: int  # what the cost model takes off every total

    @cached_property
    def pred_costs(self) -> np.ndarray:
        return np.concatenate([charges.totals for charges in self.scenario.charges(Pred())])

    @property
    def pred(self) -> int:
        return int(self.pred_costs.sum()) - self.less

    @property
    def mean(self) -> Fraction:
        return self.estimate.mean - self.less

    @cached_property
    def opt(self) -> Bracket:
        lower, upper = opt.bracket(self.scenario.trace, self.patience)
        return Bracket(lower - self.less, upper - self.less).at_most(self.pred)

    @property
    def refutes_blind_pred(self) -> bool:
        bound = self.subject.robustness(self.scenario.k)
        return self.scenario.trace.n > bound and self.pred > bound * self.opt.upper

    @property
    def paid_ratios(self) -> PaidRatios | None:
        swaps = int(self.scenario.prediction.batch.pred_swaps().sum())
        if not swaps or self.less:
            return None
        hypothesis = swaps <= self.opt.lower or (None if swaps <= self.opt.upper else False)
        return PaidRatios(
            hypothesis, float(self.mean / self.pred), float(self.mean / self.opt.lower)
        )

    def smoothness(self, claim: Claim) -> Finding:
        if why := self._outside_the_paper(self.subject.smooth):
            return self._measured(claim, why, f"{_ratio(self.mean, self.pred)} × PRED")
        limit = self.subject.smoothness(self.scenario.k) * self.pred
        return self._judged(claim, limit, limit)

    def robustness(self, claim: Claim) -> Finding:
        if why := self._outside_the_paper(self.subject.robust):
            ends = dict.fromkeys(_ratio(self.mean, end) for end in reversed(self.opt))
            return self._measured(claim, why, f"{' to '.join(ends)} × OPT")
        bound, trace = self.subject.robustness(self.scenario.k), self.scenario.trace
        if trace.n <= bound and not self.less:
            # OPT pays 1 a request or more, so only paid swaps could break the bound.
            finding = None
            if self.mean > bound * len(trace):
                finding = self._judged(claim, bound * self.opt.lower, bound * self.opt.upper)
            if finding is None or finding.verdict is Verdict.HELD:
                why = f"with {trace.n} ≤ {number(bound)} items, even blind PRED passes"
                return Finding(claim, Verdict.VACUOUS, self.estimate.method, why)
            return finding
        return self._judged(claim, bound * self.opt.lower, bound * self.opt.upper)

    def per_request(self, claim: Claim) -> tuple[Finding, int]:
        """For a policy other than ALG, with the index of the closest call.

        The expectation is over all the coins so far: a bad state that they reach refutes nothing.
        """
        costs, scope = self.estimate.per_request, self.estimate.method
        if why := self._outside_the_paper(None):
            return Finding(claim, Verdict.NOT_APPLICABLE, scope, why), 0
        if costs is None:
            why = "too many coins to follow; give --smooth to check totals only"
            return Finding(claim, Verdict.INCONCLUSIVE, "no exact expectation", why), 0
        bound = lemmas.smoothness_bound(self.scenario.k)
        shares = np.array(costs, float) / self.pred_costs / float(bound)
        suspects = (t for t in np.flatnonzero(shares > 0.999).tolist())
        broken = next((t for t in suspects if costs[t] > bound * int(self.pred_costs[t])), None)
        t = int(shares.argmax()) if broken is None else broken
        text = compared(claim.statement, costs[t], bound * int(self.pred_costs[t]))
        verdict = _VERDICTS[broken is None]
        return Finding(claim, verdict, scope, f"request {t + 1:,}: {text}", shares[t]), t

    def _outside_the_paper(self, own_bound: str | None) -> str | None:
        if own_bound and not self.subject.is_alg:
            return None
        if self.less:
            return PARTIAL_MODEL
        return "PRED pays for swaps" if self.scenario.prediction.batch.pays else None

    def _measured(self, claim: Claim, why: str, ratio: str) -> Finding:
        scope = self.estimate.method
        return Finding(claim, Verdict.NOT_APPLICABLE, scope, f"{why}; measured {ratio}")

    def _judged(self, claim: Claim, low: Fraction, high: Fraction) -> Finding:
        """The bound lies between `low` and `high`, which differ when OPT is bracketed."""
        verdict = _VERDICTS[self.estimate.settle(low + self.less, high + self.less)]
        limit, statement = high if verdict is Verdict.REFUTED else low, claim.statement
        if low != high:
            side = "upper" if verdict is Verdict.REFUTED else "lower"
            statement = statement.replace("·OPT", f"·({side} bound on OPT)")
        text = compared(statement, self.mean, limit)
        if verdict is Verdict.INCONCLUSIVE:
            text += ", too close to call" if low == high else f", but it may be {number(high)}"
        share = float(self.mean / limit) if limit else None
        return Finding(claim, verdict, self.estimate.method, text, share)


def _ratio(cost: Fraction, base: int) -> str:
    return f"{float(cost / base):.3f}" if base else "∞" if cost else "1"
