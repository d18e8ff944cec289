"""The readings of the gauges: how close the run is to the paper's bounds.

The bounds are on expectations, so one run's cost above a bound is shown as luck, never as failure.
"""

from fractions import Fraction
from typing import NamedTuple

from lutui.algorithms.alg import lemmas
from lutui.algorithms.alg.recount import expected_cost
from lutui.app.model.moment import Moment
from lutui.app.model.names import ALG, PRED
from lutui.app.replay.costs import brief
from lutui.app.replay.panel import GOOD, RED
from lutui.engine.claims import number
from lutui.opt import Bracket

LUCK = "$text-warning"


class Optimum(NamedTuple):
    served: int
    bracket: Bracket
    alg: int  # what ALG paid for those requests


class Gauge(NamedTuple):
    title: str
    statement: str
    note: str = ""
    shares: tuple[float, float] | None = None  # of the bound: at least, and at most
    style: str = GOOD


def request_gauge(moment: Moment, width: int) -> Gauge:
    facts, k, claim = moment.episode.facts, moment.run.k, lemmas.PER_REQUEST
    if facts is None or moment.run.partial:
        return Gauge("This request", claim.statement, _unclaimed(moment))
    left, right = lemmas.per_request(k, facts)
    tails = facts.x + facts.swaps_2_3
    heads = tails + facts.swaps_3_3
    note = f"{tails:,} on either coin" if tails == heads else f"tails {tails:,}, heads {heads:,}"
    style = GOOD if left <= right else RED
    if moment.coin and heads > expected_cost(k, facts) * right / left:
        note = f"heads {heads:,}: unlucky, not wrong"
    statement = lemmas.with_numbers(claim, k, facts)
    if len(statement) > width:
        statement = lemmas.compared("mean ≤ bound", Fraction(left, k), Fraction(right, k))
    return Gauge("This request", statement, note, (left / right, left / right), style)


def smoothness_gauge(moment: Moment) -> Gauge:
    bound, base = lemmas.smoothness_bound(moment.run.k), moment.costs[PRED].total
    if not base:
        return Gauge("Against PRED", lemmas.SMOOTHNESS.statement, _unclaimed(moment))
    ratio = Fraction(moment.costs[ALG].total, base)
    statement = f"ALG/PRED = {number(ratio)}; 1+6ε = {number(bound)}"
    return _of_this_run("Against PRED", statement, moment, (ratio / bound, ratio / bound), "")


def robustness_gauge(moment: Moment, optimum: Optimum | None) -> Gauge:
    if optimum is None or not optimum.bracket.lower:
        return Gauge("Against OPT", lemmas.ROBUSTNESS.statement, _unclaimed(moment))
    bound, (lower, upper) = lemmas.robustness_bound(moment.run.k), optimum.bracket
    low, high = optimum.bracket.ratio(optimum.alg)
    ratio = number(low) + f"–{number(high)}" * (number(low) != number(high))
    sign = "=" if upper < 10**5 else "≈"
    span = f"= {lower:,}" if lower == upper else f"{sign} {brief(lower)}–{brief(upper)}"
    # The costs on screen include the request in hand, and OPT does not.
    note = f"OPT {span} to request {brief(optimum.served)}"
    vacuous = moment.run.trace.n <= bound and not _unclaimed(moment, whole_run=True)
    title = "Against OPT" + " (too few items to fail)" * vacuous
    statement = f"ALG/OPT = {ratio}; 3/ε² = {bound:,}"
    return _of_this_run(title, statement, moment, (low / bound, high / bound), note)


def _of_this_run(
    title: str, statement: str, moment: Moment, shares: tuple[Fraction, Fraction], note: str
) -> Gauge:
    if why := _unclaimed(moment, whole_run=True):
        return Gauge(title, statement, f"{why}; {note}" if note else why)
    unlucky, (low, high) = shares[0] > 1, map(float, shares)
    note = "unlucky: the bound is on the mean" if unlucky else note
    return Gauge(title, statement, note, (low, high), LUCK if unlucky else GOOD)


def _unclaimed(moment: Moment, whole_run: bool = False) -> str:
    if moment.run.partial:
        return "not claimed: partial"
    return "not claimed: PRED swaps" if whole_run and moment.costs[PRED].paid_swaps else ""
