"""How close a run is to its algorithm's claims, and how it does over all outcomes of the coins.

Bounds on costs are on expectations, so a randomized run above one is shown as luck, not failure.
`step_metrics`, `optimum` and `odds` take time, so the screen calls them on another thread.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from operator import sub
from typing import NamedTuple

from lutui import opt
from lutui.engine import compiled
from lutui.engine.claims import (
    PAPERS_BOUNDS,
    ROBUSTNESS,
    SMOOTHNESS,
    Base,
    CostBound,
    Inequality,
    Metrics,
    Setting,
    StepBound,
    digits_to_tell_apart,
    number,
)
from lutui.replay.checkpoints import form_for
from lutui.replay.explainer import Gauge, Tone
from lutui.replay.frames import PRED, Cursor
from lutui.replay.run import Run
from lutui.runs.expectation import Distribution
from lutui.support import progress
from lutui.support.errors import TooLarge

OPT_TIMEOUT = 0.5  # seconds
ODDS_BUDGET = 20_000  # branches to follow
MOST_ODDS_LISTED = 6  # items; a list of no more names even those that are never last


class Optimum(NamedTuple):
    """Bounds on OPT for the first requests, and what the primary algorithm paid for them."""

    served: int
    lower: int
    upper: int
    cost: int


class Odds(NamedTuple):
    """How the primary algorithm stands after some requests, over all outcomes of its coins."""

    served: int
    last: Mapping[int, float] | None = None  # the chance that an item is last; None if unknown
    mean: float = 0  # its cost
    pred: int = 0  # PRED's


def step_metrics(run: Run, cursor: Cursor) -> Sequence[Metrics]:
    """What the gauges on the current request need: a row of metrics for each outcome."""
    if not cursor.number:
        return []
    if (own := run.explainer.step_metrics(cursor.request)) is not None:
        return own
    return run.checkpointed[run.primary].step_metrics(cursor.number) if run.step_bounds else []


def optimum(run: Run, served: int) -> Optimum | None:
    """Bracket OPT on the first `served` requests, in the run's cost model."""
    if not served:
        return None
    prefix = run.trace.prefix(served)
    with progress.task("Bounding OPT"), compiled.running(form_for(prefix)):
        bracket = opt.bracket(prefix, OPT_TIMEOUT)
    specs = run.primary, PRED, *run.algorithm.steers_by
    costs = [run.checkpointed[spec].after(served).cost.total for spec in specs]
    lower, upper = bracket.at_most(*costs)
    figures = (run.cost_model.convert(figure, served) for figure in (lower, upper, costs[0]))
    return Optimum(served, *figures)


def odds(run: Run, served: int) -> Odds:
    """Follow every coin through the first `served` requests, unless the branches are too many."""
    primary = run.checkpointed[run.primary]
    mean, budget = 0.0, ODDS_BUDGET
    try:
        distribution = Distribution(run.scenario.first_state(run.algorithm))
        with progress.task("Following every coin", served) as advance, compiled.running("plain"):
            for request in primary.batch(0, served).singles():
                mean += float(distribution.serve(request, budget))
                budget -= distribution.branches
                advance(1)
            distribution.confirm()
    except TooLarge:
        return Odds(served)
    last = dict.fromkeys(range(run.trace.n), 0.0) if run.trace.n <= MOST_ODDS_LISTED else {}
    for chance, state in distribution.states.values():
        item = int(state.order()[-1])
        last[item] = last.get(item, 0) + float(chance)
    pred = run.cost_model.convert(run.checkpointed[PRED].after(served).cost.total, served)
    return Odds(served, last, run.cost_model.convert(mean, served), pred)


def gauges(
    run: Run, cursor: Cursor, metrics: Sequence[Metrics] = (), best: Optimum | None = None
) -> list[Gauge]:
    """The primary algorithm's gauges at a cursor, given its `step_metrics` and `optimum`, if known.

    Under a witness, its claim comes first, and none shows that would seem to contradict it.
    """
    if run.stands_in:
        return []
    by_claim = run.explainer.step_gauges(cursor, metrics)
    if by_claim is None:
        by_claim = {claim.id: _step_gauge(cursor, claim, metrics) for claim in run.step_bounds}
    if cursor.request.potentials is not None:
        by_claim = {"potential": run.explainer.potential_gauge(cursor), **by_claim}
    for claim in _bounds_to_show(run, cursor.setting(best.lower if best else 0)):
        by_claim[claim.id] = _cost_gauge(cursor, claim, best)
    if (witness := run.witness) is None:
        return list(by_claim.values())

    for bound in PAPERS_BOUNDS:
        if bound.id == witness.claim and bound.id not in by_claim:
            gauge = _cost_gauge(cursor, bound, best)
            by_claim[bound.id] = gauge._replace(title=f"ALG's bound: {bound.statement}")
    if witness.smooth or witness.smooth_additive or witness.additive:
        by_claim.pop(SMOOTHNESS.id, None)
    if witness.robust or witness.additive:
        by_claim.pop(ROBUSTNESS.id, None)
    return [by_claim[id] for id in sorted(by_claim, key=lambda id: id != witness.claim)]


def _bounds_to_show(run: Run, setting: Setting) -> list[CostBound]:
    """Of the bounds on each base, a witness's, or else the first that applies, or the first."""
    witnessed = run.witness.claim if run.witness else None
    by_base = defaultdict[tuple[Base, bool], list[CostBound]](list)
    for claim in run.algorithm.own_claims:
        if isinstance(claim, CostBound):
            by_base[claim.base, claim.each_request].append(claim)
    return [
        min(bounds, key=lambda each: (each.id != witnessed, bool(each.not_applicable(setting))))
        for bounds in by_base.values()
    ]


def _step_gauge(cursor: Cursor, claim: StepBound, metrics: Sequence[Metrics]) -> Gauge:
    """The gauge of the claim's inequality that comes nearest to failing on this request."""
    title = f"{claim.id}, at the end of this request"
    if why := claim.not_applicable(cursor.setting()):
        return Gauge(title, f"{claim.id}: not claimed", why)
    if not metrics or not cursor.ends_request:
        first = claim.inequalities[0]
        return Gauge(title, f"{first.left} ≤ {first.right}")

    def on_worst_outcome(inequality: Inequality) -> Gauge:
        """The inequality's gauge, for the outcome on which its left side is furthest ahead."""
        row = max(metrics, key=lambda row: float(sub(*inequality.sides(row))))
        left, right = inequality.sides(row)
        share = float(left / right) if right > 0 else 1.0
        tone = Tone.GOOD if left <= right else Tone.BAD
        return Gauge(title, inequality.with_numbers(row), claim.id, (share, share), tone)

    each = map(on_worst_outcome, claim.inequalities)
    return max(each, key=lambda gauge: (gauge.tone is Tone.BAD, gauge.shares))


def _cost_gauge(cursor: Cursor, claim: CostBound, best: Optimum | None) -> Gauge:
    """The gauge of this run's ratio to PRED, to OPT or to the requests, against the claim's."""
    primary = cursor.lineup.primary
    name, title, note = claim.id, claim.statement, ""
    if why := claim.not_applicable(cursor.setting(best.lower if best else 0)):
        return Gauge(title, f"{name}: not claimed", why)
    # The base of the ratio is between `least` and `most`.
    if claim.each_request:
        name, title = "this request", "Each request, against PRED's"
        cost = cursor.request_costs[primary].total
        least = most = cursor.request_costs[PRED].total if cursor.ends_request else 0
    elif claim.base is Base.OPT:
        served, least, most, cost = best or Optimum(0, 0, 0, 0)
        span = f"{least:,}" if least == most else f"{abbreviate(least)}–{abbreviate(most)}"
        note = f"OPT {span} for the first {abbreviate(served)}"
    elif not (cursor.has_paid(primary) and cursor.has_paid(PRED)):
        return Gauge(title, f"{name}: once both have paid")
    else:
        cost = cursor.costs[primary].total
        least = most = cursor.costs[PRED].total if claim.base is Base.PRED else cursor.number
    if not least:
        return Gauge(title, f"{name}: no ratio yet")

    setting = cursor.setting(opt=least)
    bound = Fraction(claim.factor(setting)) + Fraction(claim.additive(setting)) / least
    low, high = Fraction(cost, most), Fraction(cost, least)
    if low <= bound:
        sign, tone = "≤" if high <= bound else "vs", Tone.GOOD
    elif cursor.request.randomized:
        sign, tone, note = ">", Tone.WARNING, "over; a bound on the mean"
    elif claim.base is not Base.OPT and not cursor.ends_request:
        sign, tone, note = ">", Tone.WARNING, "the request is not over"
    else:
        sign, tone, note = ">", Tone.BAD, note or "over the bound"
    digits = digits_to_tell_apart(low, bound) if low > bound else 2
    ratio = "–".join(dict.fromkeys(number(end, digits) for end in (low, high)))
    label = cursor.lineup.labels[primary]
    statement = f"{label}/{claim.base} {ratio} {sign} {number(bound, digits)}"
    shares = float(low / bound), float(high / bound)
    return Gauge(title, f"{name}: {statement}", note, shares, tone, statement)


def abbreviate(amount: int) -> str:
    """A number in five characters at most, such as 1.23M."""
    if amount < 100_000:
        return str(amount)
    power = next(power for power in range(1, 7) if amount < 999.5 * 1000**power)
    return f"{amount / 1000**power:.3g}{' kMGTPE'[power]}"
