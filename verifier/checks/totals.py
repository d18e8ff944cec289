"""The claims about expected costs, over all the coins of a trace."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lutui.algorithms.pred import Pred
from lutui.engine.claims import ROUNDING, Base, CostBound, Setting, compared, number
from lutui.engine.settings import CostModel
from lutui.opt import Bracket
from lutui.runs.scenario import Scenario
from verifier.checks.estimate import Estimate
from verifier.report import Finding, Verdict
from verifier.subject import Subject

WITHIN_ROUNDING = "which is within the rounding of a float"

_VERDICTS = {True: Verdict.HELD, False: Verdict.REFUTED, None: Verdict.INCONCLUSIVE}


class PaidRatios(NamedTuple):
    """What Theorem 0.18 is about. It proves no constants, so they are measured."""

    hypothesis: bool | None  # whether PRED's paid swaps ≤ OPT, if the bracket decides that
    to_pred: float
    to_opt: float  # at most


def beyond_reach(bound: CostBound, setting: Setting) -> str | None:
    """Why no algorithm could break the bound without paying for swaps, if none could.

    In the full model a request costs it at most n, and costs PRED or OPT at least 1.
    """
    factor = bound.factor(setting)
    if setting.cost_model is CostModel.FULL and setting.n <= factor:
        return f"with {setting.n:,} ≤ {number(factor)} items, even a list that never moves passes"
    if setting.requests and (additive := bound.additive(setting)):
        most, least = (setting.cost_model.convert(cost, 1) for cost in (setting.n, 1))
        if setting.requests * (most - Fraction(factor) * least) <= additive:
            return "on so few requests, the additive term lets even a list that never moves pass"
    return None


@dataclass
class Totals:
    """Everything here is worked out when first needed, and is in the subject's cost model."""

    subject: Subject
    scenario: Scenario
    make_estimate: Callable[[], Estimate]
    patience: float  # for exact OPT
    needed_opt: bool = False

    @cached_property
    def estimate(self) -> Estimate:
        return self.make_estimate()

    def _converted(self, full_cost: int) -> int:
        return self.subject.cost_model.convert(full_cost, len(self.scenario.trace))

    @cached_property
    def pred_costs(self) -> np.ndarray:
        costs = np.concatenate([charges.totals for charges in self.scenario.charges(Pred())])
        return self.subject.cost_model.convert(costs, 1)

    @property
    def pred(self) -> int:
        return int(self.pred_costs.sum())

    @property
    def mean(self) -> Fraction:
        return self.estimate.mean + self._converted(0)

    @cached_property
    def opt(self) -> Bracket:
        self.needed_opt = True
        ends = self.subject.engine.bracket(self.scenario.trace, self.patience)
        return Bracket(*map(self._converted, ends)).at_most(self.pred)

    @cached_property
    def setting(self) -> Setting:
        """With the lower end of OPT's bracket: a bound that holds there holds."""
        trace, swaps = self.scenario.trace, int(self.scenario.prediction.batch.pred_swaps().sum())
        about = trace.n, self.scenario.k, self.subject.cost_model, len(trace), swaps
        return Setting(*about, pred=lambda: self.pred, opt=lambda: self.opt.lower)

    @property
    def _cheapest(self) -> Setting:
        least = self._converted(len(self.scenario.trace))
        return self.setting._replace(pred=lambda: least, opt=lambda: least)

    def highest_limit(self, bound: CostBound) -> Fraction:
        return bound.limit(self.setting._replace(opt=lambda: self.opt.upper))

    def is_too_much_for_pred(self, bound: CostBound) -> bool:
        """Whether following PRED blindly breaks this bound on OPT, which shows a hard trace."""
        reachable = bound.base is Base.OPT and not beyond_reach(bound, self.setting)
        return reachable and self.pred > self.highest_limit(bound)

    def seems_broken(self, bound: CostBound) -> bool:
        if bound.each_request:
            return False
        return self.estimate.seems_above(self.highest_limit(bound) - self._converted(0))

    def paid_ratios(self, bound: CostBound) -> PaidRatios | None:
        swaps, full = self.setting.pred_swaps, self.subject.cost_model is CostModel.FULL
        if not (swaps and full and bound.base is Base.OPT):
            return None
        hypothesis = swaps <= self.opt.lower or (None if swaps <= self.opt.upper else False)
        return PaidRatios(
            hypothesis, float(self.mean / self.pred), float(self.mean / self.opt.lower)
        )

    def judge(self, bound: CostBound) -> tuple[Finding, int]:
        """The finding, and the number of requests up to its closest call."""
        requests = len(self.scenario.trace)
        if why := bound.not_applicable(self.setting):
            detail = why if bound.each_request else f"{why}; measured {self._measured(bound.base)}"
            scope = self.estimate.method
            return Finding(bound, Verdict.NOT_APPLICABLE, scope, detail), requests
        why = beyond_reach(bound, self.setting)
        if bound.each_request:
            finding, requests = self._on_each_request(bound)
        elif why and self.mean <= bound.limit(self._cheapest):  # spare computing OPT
            finding = Finding(bound, Verdict.HELD, self.estimate.method)
        else:
            finding = self._on_the_total(bound)
        if why and finding.verdict is Verdict.HELD:
            finding = Finding(bound, Verdict.VACUOUS, finding.scope, why)
        return finding, requests

    def _measured(self, base: Base) -> str:
        ends = [self.pred if base is Base.PRED else len(self.scenario.trace)]
        ends = [self.opt.upper, self.opt.lower] if base is Base.OPT else ends
        return f"{' to '.join(dict.fromkeys(_ratio(self.mean, end) for end in ends))} × {base}"

    def _on_each_request(self, bound: CostBound) -> tuple[Finding, int]:
        """The expectation is over all the coins so far: a bad state alone refutes nothing."""
        if self.estimate.per_request is None:
            why = "too many coins to follow; give --smooth to check totals only"
            return Finding(bound, Verdict.INCONCLUSIVE, "no exact expectation", why), 1
        costs = [self.subject.cost_model.convert(cost, 1) for cost in self.estimate.per_request]
        factor = Fraction(bound.factor(self.setting))
        shares = np.array(costs, float) / np.maximum(self.pred_costs * float(factor), 1e-9)
        excesses = {
            t: costs[t] - factor * int(self.pred_costs[t])
            for t in np.flatnonzero(shares > 0.999).tolist()
        }
        rounded = self._is_rounded(bound)
        unclear = [
            t for t, over in excesses.items() if rounded and _is_rounding(over, costs[t] + 1)
        ]
        broken = [t for t, over in excesses.items() if over > 0 and t not in unclear]
        t = [*broken, *unclear, int(shares.argmax())][0]
        text = compared(bound.left, costs[t], bound.right, factor * int(self.pred_costs[t]))
        verdict, scope = _VERDICTS[not broken], self.estimate.method
        if unclear and not broken:
            verdict, text = Verdict.INCONCLUSIVE, f"{text}, {WITHIN_ROUNDING}"
        return Finding(bound, verdict, scope, f"request {t + 1:,}: {text}", shares[t]), t + 1

    def _on_the_total(self, bound: CostBound) -> Finding:
        """The limit lies between `low` and `high`, which differ when OPT is bracketed."""
        low, high, shift = bound.limit(self.setting), self.highest_limit(bound), self._converted(0)
        settled = self.estimate.settle(low - shift, high - shift, lambda: self.opt.lower - shift)
        nearest = high if settled is False else low
        unclear = self._is_rounded(bound) and _is_rounding(self.mean - nearest, nearest - shift)
        verdict = _VERDICTS[None if unclear else settled]
        limit, end = (high, "upper") if verdict is Verdict.REFUTED else (low, "lower")
        text = compared(bound.left, self.mean, bound.right, limit)
        text += f" with the {end} bound on OPT" * (low != high)
        if verdict is Verdict.INCONCLUSIVE:
            text += f", {WITHIN_ROUNDING if unclear else self._why_undecided(low, high)}"
        share = float(self.mean / limit) if limit else None
        return Finding(bound, verdict, self.estimate.method, text, share)

    def _is_rounded(self, bound: CostBound) -> bool:
        return self.estimate.is_rounded or bound.is_rounded(self.setting)

    def _why_undecided(self, low: Fraction, high: Fraction) -> str:
        if self.mean > high:
            return "but the runs are too few to be sure"
        if unseen := self.estimate.unseen:
            return f"but {unseen}"
        return "too close to call" if low == high else f"but it may be {number(high)}"


def _is_rounding(difference: Fraction | float, size: Fraction | float) -> bool:
    """Whether floats of this size could differ so by rounding alone."""
    return 0 < abs(Fraction(difference)) <= ROUNDING * Fraction(size)


def _ratio(cost: Fraction, base: int) -> str:
    return f"{float(cost / base):.3f}" if base else "∞" if cost else "1"
