"""How close a run is to an algorithm's claims.

Bounds on costs are on expectations, so a randomized run above one is shown as luck, not failure.
"""

from collections.abc import Sequence
from enum import Enum, auto
from fractions import Fraction
from typing import NamedTuple

from lutui.engine.claims import (
    Base,
    CostBound,
    Inequality,
    Metrics,
    Setting,
    StepBound,
    digits_to_tell_apart,
    number,
)
from lutui.replay.frames import PRED, Cursor


class Tone(Enum):
    PLAIN = auto()
    QUIET = auto()
    GOOD = auto()
    WARY = auto()
    BAD = auto()


class Gauge(NamedTuple):
    title: str
    statement: str
    note: str = ""
    shares: tuple[float, float] | None = None  # of the bound: at least, and at most
    tone: Tone = Tone.GOOD
    brief: str = ""  # the statement, for a narrow panel


class Optimum(NamedTuple):
    """OPT on the first requests, and what the algorithm paid for them."""

    served: int
    lower: int
    upper: int
    cost: int


class Readings(NamedTuple):
    """What takes time to work out, and so arrives after the frame."""

    optimum: Optimum | None = None
    plays: Sequence[Metrics] = ()  # of the request in hand: one for each way its coins could fall


def brief(amount: int) -> str:
    """In five characters at most."""
    if amount < 100_000:
        return str(amount)
    power = next(power for power in range(1, 7) if amount < 999.5 * 1000**power)
    return f"{amount / 1000**power:.3g}{' kMGTPE'[power]}"


def setting_at(cursor: Cursor, opt: int = 0) -> Setting:
    cast, pred = cursor.cast, cursor.costs[PRED]
    facts = len(cast.names), cast.k, cast.cost_model, cursor.number, pred.paid_swaps
    return Setting(*facts, lambda: pred.total, lambda: opt)


def step_gauge(
    cursor: Cursor, claim: StepBound, inequality: Inequality, plays: Sequence[Metrics]
) -> Gauge:
    """For the way of the request's coins that comes nearest to the bound."""
    title = f"{claim.id}, at the end of this request"
    if why := claim.not_applicable(setting_at(cursor)):
        return Gauge(title, f"{claim.id}: not claimed", why)
    if not plays or not cursor.ends_request:
        return Gauge(title, f"{inequality.left} ≤ {inequality.right}")
    play = max(plays, key=lambda play: float(inequality.sides(play)[0] - inequality.sides(play)[1]))
    left, right = inequality.sides(play)
    share = float(left / right) if right > 0 else 1.0
    tone = Tone.GOOD if left <= right else Tone.BAD
    return Gauge(title, inequality.with_numbers(play), claim.id, (share, share), tone)


def cost_gauge(cursor: Cursor, claim: CostBound, optimum: Optimum | None) -> Gauge:
    """This run's ratio to PRED, to OPT or to the requests, against the claim's."""
    primary, name, title, note = cursor.cast.primary, claim.id, claim.statement, ""
    if why := claim.not_applicable(setting_at(cursor)):
        return Gauge(title, f"{name}: not claimed", why)
    if claim.each_request:
        name, title = "this request", "Each request, against PRED's"
        cost, least = (cursor.paid_now(spec) * cursor.ends_request for spec in (primary, PRED))
        most = least = least * (cursor.number > 0)
    elif claim.base is Base.OPT:
        served, least, most, cost = optimum or Optimum(0, 0, 0, 0)
        span = f"{least:,}" if least == most else f"{brief(least)}–{brief(most)}"
        note = f"OPT {span} to request {brief(served)}"
    else:
        cost = cursor.costs[primary].total
        least = most = cursor.costs[PRED].total if claim.base is Base.PRED else cursor.number
    if not least:
        return Gauge(title, f"{name}: no ratio yet")

    setting = setting_at(cursor, least)
    bound = Fraction(claim.factor(setting)) + Fraction(claim.additive(setting)) / least
    low, high = Fraction(cost, most), Fraction(cost, least)
    digits = digits_to_tell_apart(low, bound) if low > bound else 2
    ratio = "–".join(dict.fromkeys(number(end, digits) for end in (low, high)))
    sign, tone = "≤" if high <= bound else "vs", Tone.GOOD
    if low > bound and cursor.episode.after.randomized:
        sign, tone, note = ">", Tone.WARY, "over; a bound on the mean"
    elif low > bound and claim.base is not Base.OPT and not cursor.ends_request:
        sign, tone, note = ">", Tone.WARY, "the request is not over"
    elif low > bound:
        sign, tone, note = ">", Tone.BAD, note or "over the bound"
    statement = f"{cursor.cast.labels[primary]}/{claim.base} {ratio} {sign} {number(bound, digits)}"
    shares = float(low / bound), float(high / bound)
    return Gauge(title, f"{name}: {statement}", note, shares, tone, statement)
