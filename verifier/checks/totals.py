"""The claims about expected costs, over all the coins of a trace."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lutui.algorithms.pred import Pred
from lutui.engine.claims import ROUNDING, Base, CostBound, Setting, compared, number
from lutui.engine.compiled.columns import Column
from lutui.engine.settings import CostModel
from lutui.opt import Bracket
from lutui.runs.scenario import Scenario
from lutui.user.policy import UserPolicy
from verifier.checks import Effort
from verifier.checks.estimate import FEWEST_RUNS, Estimate, Runs
from verifier.report import Finding, Verdict
from verifier.subject import Subject

MOST_RUNS = 8_192
PLAIN_SLOWDOWN = 40  # of plain Python, against compiled code
WITHIN_ROUNDING = "which is within the rounding of a float"

_VERDICTS = {True: Verdict.HELD, False: Verdict.REFUTED, None: Verdict.INCONCLUSIVE}


class PaidRatios(NamedTuple):
    """The ratios that Theorem 0.18 is about. It proves no constants, so they are measured."""

    hypothesis: bool | None  # whether PRED's paid swaps ≤ OPT, if the bracket decides that
    to_pred: float
    to_opt: float  # at most


def why_vacuous(bound: CostBound, setting: Setting) -> str | None:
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
    """The costs of the algorithm, PRED and OPT on one trace, and the verdicts on its bounds.

    Each is worked out when first needed. All but `estimate` are in the subject's cost model.
    """

    subject: Subject
    scenario: Scenario
    effort: Effort
    needed_opt: bool = False  # whether anything has asked for OPT's bracket

    @cached_property
    def estimate(self) -> Estimate:
        """The algorithm's expected cost, with as many runs allowed as the effort pays for."""
        trace, algorithm, effort = self.scenario.trace, self.subject.tested, self.effort
        work = (len(trace) + 50) * (1 + trace.n / 1_000)  # of one run, in requests
        if not self.subject.compiles:
            work *= PLAIN_SLOWDOWN
        runs = effort.requests / work
        first = min(runs, effort.minimum_runs) if isinstance(algorithm, UserPolicy) else 0
        allowed = Runs(
            first=int(max(first, FEWEST_RUNS)),
            most=int(min(max(runs, 4 * FEWEST_RUNS), MOST_RUNS)),
            to_refute=int(min(max(effort.requests_to_refute / work, 16 * FEWEST_RUNS), MOST_RUNS)),
        )
        return Estimate(self.scenario, algorithm, effort.branches, allowed)

    def _converted(self, full_cost: int) -> int:
        """A cost of the whole trace, taken from the full model into the subject's."""
        return self.subject.cost_model.convert(full_cost, len(self.scenario.trace))

    @cached_property
    def pred_costs(self) -> Column:
        """What PRED pays for each request."""
        costs = np.concatenate([charges.totals for charges in self.scenario.charges(Pred())])
        return self.subject.cost_model.convert(costs, 1)

    @property
    def pred(self) -> int:
        """What PRED pays for the whole trace."""
        return int(self.pred_costs.sum())

    @property
    def mean(self) -> Fraction:
        """The algorithm's expected cost, or the mean of its runs so far."""
        return self.estimate.mean + self._converted(0)

    @cached_property
    def opt(self) -> Bracket:
        """OPT's bracket, tightened by PRED's cost."""
        self.needed_opt = True
        ends = self.subject.engine.bracket(self.scenario.trace, self.effort.opt_timeout)
        return Bracket(*map(self._converted, ends)).at_most(self.pred)

    @cached_property
    def setting(self) -> Setting:
        """What bounds depend on, with OPT at its lower end: a bound that holds there holds."""
        trace, swaps = self.scenario.trace, int(self.scenario.prediction.batch.pred_swaps().sum())
        about = trace.n, self.scenario.k, self.subject.cost_model, len(trace), swaps
        return Setting(*about, pred=lambda: self.pred, opt=lambda: self.opt.lower)

    @property
    def _cheapest_setting(self) -> Setting:
        """The setting if PRED and OPT paid the least that anything can, which is quick to find."""
        least = self._converted(len(self.scenario.trace))
        return self.setting._replace(pred=lambda: least, opt=lambda: least)

    def highest_limit(self, bound: CostBound) -> Fraction:
        """The cost that the bound allows if OPT is at the upper end of its bracket."""
        return bound.limit(self.setting._replace(opt=lambda: self.opt.upper))

    def pred_breaks(self, bound: CostBound) -> bool:
        """Whether following PRED blindly breaks this bound on OPT, which shows a hard trace."""
        can_fail = bound.base is Base.OPT and not why_vacuous(bound, self.setting)
        return can_fail and self.pred > self.highest_limit(bound)

    def seems_broken(self, bound: CostBound) -> bool:
        """Whether the sampled runs are clearly above a bound on the total, even if too few."""
        if bound.each_request:
            return False
        return self.estimate.seems_above(self.highest_limit(bound) - self._converted(0))

    def paid_ratios(self, bound: CostBound) -> PaidRatios | None:
        """The measured ratios, for a bound on OPT in the full model where PRED pays for swaps."""
        swaps, full = self.setting.pred_swaps, self.subject.cost_model is CostModel.FULL
        if not (swaps and full and bound.base is Base.OPT):
            return None
        hypothesis = None if self.opt.lower < swaps <= self.opt.upper else swaps <= self.opt.lower
        to_pred, to_opt = self.mean / self.pred, self.mean / self.opt.lower
        return PaidRatios(hypothesis, float(to_pred), float(to_opt))

    def judge(self, bound: CostBound) -> tuple[Finding, int]:
        """The finding on a bound, and the number of requests up to where it came closest."""
        requests = len(self.scenario.trace)
        if why := bound.not_applicable(self.setting):
            if not bound.each_request:
                why += f"; measured {self._measured_ratio(bound.base)}"
            return Finding(bound, Verdict.NOT_APPLICABLE, self.estimate.method, why), requests
        why = why_vacuous(bound, self.setting)
        if bound.each_request:
            finding, requests = self._judge_each_request(bound)
        elif why and self.mean <= bound.limit(self._cheapest_setting):  # spare computing OPT
            finding = Finding(bound, Verdict.HELD, self.estimate.method)
        else:
            finding = self._judge_total(bound)
        if why and finding.verdict is Verdict.HELD:
            finding = Finding(bound, Verdict.VACUOUS, finding.scope, why)
        return finding, requests

    def _measured_ratio(self, base: Base) -> str:
        """The ratio of the expected cost to the base as text, such as `1.200 to 1.300 × OPT`."""
        if base is Base.OPT:
            ends = [self.opt.upper, self.opt.lower]
        else:
            ends = [self.pred if base is Base.PRED else len(self.scenario.trace)]
        ratios = dict.fromkeys(_ratio_text(self.mean, end) for end in ends)
        return f"{' to '.join(ratios)} × {base}"

    def _judge_each_request(self, bound: CostBound) -> tuple[Finding, int]:
        """As `judge`, for a bound on each request's expected cost.

        The expectation is over all the coins so far: a bad state alone refutes nothing.
        """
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

    def _judge_total(self, bound: CostBound) -> Finding:
        """The finding on a bound on the expected total cost."""
        low, high = bound.limit(self.setting), self.highest_limit(bound)  # as OPT is bracketed
        shift = self._converted(0)
        holds = self.estimate.decide(low - shift, high - shift, lambda: self.opt.lower - shift)
        nearest = high if holds is False else low
        unclear = self._is_rounded(bound) and _is_rounding(self.mean - nearest, nearest - shift)
        verdict = _VERDICTS[None if unclear else holds]
        limit, end = (high, "upper") if verdict is Verdict.REFUTED else (low, "lower")
        text = compared(bound.left, self.mean, bound.right, limit)
        if low != high:
            text += f" with the {end} bound on OPT"
        if verdict is Verdict.INCONCLUSIVE:
            text += f", {WITHIN_ROUNDING if unclear else self._why_undecided(low, high)}"
        share = float(self.mean / limit) if limit else None
        return Finding(bound, verdict, self.estimate.method, text, share)

    def _is_rounded(self, bound: CostBound) -> bool:
        """Whether a float went into the expected cost or the bound."""
        return self.estimate.is_rounded or bound.is_rounded(self.setting)

    def _why_undecided(self, low: Fraction, high: Fraction) -> str:
        """Words for why the mean decides nothing about a limit between `low` and `high`."""
        if self.mean > high:
            return "but the runs are too few to be sure"
        if unseen := self.estimate.unseen_coin:
            return f"but {unseen}"
        return "too close to call" if low == high else f"but it may be {number(high)}"


def _is_rounding(difference: Fraction | float, size: Fraction | float) -> bool:
    """Whether floats of this size could differ so by rounding alone."""
    return 0 < abs(Fraction(difference)) <= ROUNDING * Fraction(size)


def _ratio_text(cost: Fraction, base: int) -> str:
    """cost / base to three decimals, allowing for a base of 0."""
    if base:
        return f"{float(cost / base):.3f}"
    return "∞" if cost else "1"
