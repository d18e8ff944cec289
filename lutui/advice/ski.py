"""Ski rental: rent for 1 a day or buy for B, with a prediction p of the S days of skiing.

Sections 2, 3 and 5 of the notes. The error η is |p − S|.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import ceil
from typing import Any

from lutui.advice.runs import (
    AdviceBound,
    AdviceRun,
    ErrorMeasures,
    Number,
    NumberRange,
    choose,
    is_right,
    measure_error,
)
from lutui.engine.claims import Claim
from lutui.support.errors import InputError
from lutui.support.spec import require

# From the price, the prediction and the trust to the day of buying; None is never.
BuyingRule = Callable[[int, int, Number], int | None]


def trusting(price: int, predicted: int, trust: Number) -> int | None:
    return 1 if predicted >= price else None


def modified_trusting(price: int, predicted: int, trust: Number) -> int:
    return 1 if predicted >= price else price


def trusting_by_day(price: int, predicted: int, k: Number) -> int:
    return int(k) if predicted >= price else price


def trusting_by_share(price: int, predicted: int, alpha: Number) -> int:
    return ceil(price * (1 - alpha)) if predicted >= price else ceil(price / Fraction(1 - alpha))


def break_even(price: int, predicted: int, trust: Number) -> int:
    return price


ALGORITHMS: dict[str, BuyingRule] = {
    "2": trusting,
    "3": modified_trusting,
    "4": trusting_by_day,
    "7": trusting_by_share,
    "no-advice": break_even,
}
TITLES = {name: f"Algorithm {name}" for name in "2347"} | {"no-advice": "No advice"}
TRUST_NAMES = {"4": "k", "7": "α"}


@dataclass(frozen=True)
class SkiRun(AdviceRun):
    algorithm: str
    price: int
    days: int
    predicted: int
    trust: Number  # k for Algorithm 4, α for Algorithm 7, else 0
    buy_day: int | None  # as planned: the season may end first

    @property
    def bought(self) -> bool:
        return self.buy_day is not None and self.buy_day <= self.days

    def paid_by(self, day: int) -> int:
        return day if self.buy_day is None or day < self.buy_day else self.buy_day - 1 + self.price

    @property
    def cost(self) -> int:
        return self.paid_by(self.days)

    @property
    def opt(self) -> NumberRange:
        best = min(self.days, self.price)
        return NumberRange(best, best)

    @property
    def error(self) -> ErrorMeasures:
        return measure_error(self.predicted, self.days)

    def inputs(self) -> dict[str, Number]:
        trust = {letter: self.trust} if (letter := TRUST_NAMES.get(self.algorithm)) else {}
        return {"B": self.price, "S": self.days, "p": self.predicted, **trust}

    def outcome(self) -> str:
        title, day = TITLES[self.algorithm], self.buy_day
        plan = "" if day is None else f", and would have bought on day {day:,}"
        return f"{title} buys on day {day:,}" if self.bought else f"{title} rents every day{plan}"

    def particulars(self) -> dict[str, Any]:
        keys = "price", "days", "predicted", "buy_day", "bought"
        return {key: getattr(self, key) for key in keys} | {"trust": str(self.trust)}

    def bounds(self) -> list[AdviceBound["SkiRun"]]:
        return BOUNDS


def rent_or_buy(
    price: int,
    days: int,
    predicted: int | None = None,
    algorithm: str = "7",
    trust: Number | None = None,
    algorithms: Mapping[str, BuyingRule] = ALGORITHMS,
) -> SkiRun:
    """Play one season. By default the prediction is right and the trust is halfway."""
    rule = choose(algorithms, algorithm)
    predicted = days if predicted is None else predicted
    require(price >= 1, f"the price must be at least 1, not {price}")
    require(days >= 1, f"the season must have at least 1 day, not {days}")
    require(predicted >= 0, f"the predicted days must be at least 0, not {predicted}")
    trust = _checked_trust(algorithm, price, trust)
    return SkiRun(algorithm, price, days, predicted, trust, rule(price, predicted, trust))


def _checked_trust(algorithm: str, price: int, trust: Number | None) -> Number:
    if algorithm == "4":
        k = (price + 1) // 2 if trust is None else trust
        if k.denominator != 1 or not 1 <= k <= price:
            raise InputError(f"k must be a whole number from 1 to the price, {price}, not {k}")
        return k
    if algorithm == "7":
        alpha = Fraction(1, 2) if trust is None else trust
        if not 0 < alpha < 1:
            raise InputError(f"α must be above 0 and below 1, not {alpha}")
        return alpha
    require(not trust, f"{TITLES[algorithm]} has no trust parameter")
    return 0


def tradeoff(algorithm: str, price: int, trust: Number) -> tuple[Fraction, Fraction | None]:
    """The worst ratio under a right prediction, and under any; None is unbounded."""

    def ratio(days: int, predicted: int) -> Fraction:
        run = rent_or_buy(price, days, predicted, algorithm, trust)
        return Fraction(run.cost, run.opt.lower)

    # A right prediction below the price costs OPT, and no season is worse than one that ends
    # on the day of buying.
    consistency, robustness = ratio(price, price), Fraction(1)
    for predicted in (0, price):
        day = ALGORITHMS[algorithm](price, predicted, trust)
        if day is None:
            return consistency, None
        robustness = max(robustness, ratio(day, predicted))
    return consistency, robustness


def _break_even_ratio(run: SkiRun) -> Fraction:
    return 2 - Fraction(1, run.price)


def _algorithm_2_cost(run: SkiRun, opt: Number) -> int:
    return rent_or_buy(run.price, run.days, run.predicted, "2").cost


def _late_day(run: SkiRun) -> int:
    return ceil(run.price / Fraction(1 - run.trust))


BOUNDS: list[AdviceBound[SkiRun]] = [
    AdviceBound(
        Claim("ski-no-advice", "No advice", "ALG ≤ (2 − 1/B)·OPT"),
        "no-advice",
        lambda run, opt: _break_even_ratio(run) * opt,
    ),
    AdviceBound(
        Claim("ski2-consistency", "Algorithm 2", "p right: ALG = OPT"),
        "2",
        lambda run, opt: opt,
        is_right,
    ),
    AdviceBound(
        Claim("ski2-robustness", "Algorithm 2", "ALG ≤ max{S/B, B}·OPT"),
        "2",
        lambda run, opt: max(Fraction(run.days, run.price), Fraction(run.price)) * opt,
    ),
    AdviceBound(
        Claim("ski3-consistency", "Algorithm 3", "p right: ALG = OPT"),
        "3",
        lambda run, opt: opt,
        is_right,
    ),
    AdviceBound(
        Claim("ski3-robustness", "Algorithm 3", "ALG ≤ max{2 − 1/B, B}·OPT"),
        "3",
        lambda run, opt: max(_break_even_ratio(run), Fraction(run.price)) * opt,
    ),
    AdviceBound(
        Claim("ski3-improves-printed", "Algorithm 3", "p < B ≤ S: ALG ≤ Algorithm 2", erratum=True),
        "3",
        _algorithm_2_cost,
        lambda run: run.predicted < run.price <= run.days,
    ),
    AdviceBound(
        Claim("ski3-improves", "Algorithm 3", "p < B, S ≥ 2B − 1: ALG ≤ Algorithm 2"),
        "3",
        _algorithm_2_cost,
        lambda run: run.predicted < run.price and run.days >= 2 * run.price - 1,
    ),
    AdviceBound(
        Claim("ski4-consistency", "Algorithm 4", "p right: ALG ≤ (1 + (k−1)/B)·OPT"),
        "4",
        lambda run, opt: (1 + Fraction(run.trust - 1, run.price)) * opt,
        is_right,
    ),
    AdviceBound(
        Claim("ski4-robustness", "Algorithm 4", "ALG ≤ max{2 − 1/B, 1 + (B−1)/k}·OPT"),
        "4",
        lambda run, opt: max(_break_even_ratio(run), 1 + Fraction(run.price - 1, run.trust)) * opt,
    ),
    AdviceBound(
        Claim(
            "ski7-consistency-printed",
            "Algorithm 7",
            "p = S ≥ B: ALG ≤ (2 − α − 1/B)·OPT",
            erratum=True,
        ),
        "7",
        lambda run, opt: (_break_even_ratio(run) - run.trust) * opt,
        lambda run: run.predicted == run.days >= run.price,
    ),
    AdviceBound(
        Claim("ski7-consistency", "Algorithm 7", "p right: ALG ≤ (⌈B(1−α)⌉ − 1 + B)/B·OPT"),
        "7",
        lambda run, opt: (1 + Fraction(ceil(run.price * (1 - run.trust)) - 1, run.price)) * opt,
        is_right,
    ),
    AdviceBound(
        Claim("ski7-error", "Algorithm 7", "ALG ≤ (2−α)(OPT + η)"),
        "7",
        lambda run, opt: (2 - run.trust) * (opt + run.error.absolute),
    ),
    AdviceBound(
        Claim("ski7-short-season", "Algorithm 7", "p < B, S < B: ALG = OPT"),
        "7",
        lambda run, opt: opt,
        lambda run: max(run.predicted, run.days) < run.price,
    ),
    AdviceBound(
        Claim("ski7-renting", "Algorithm 7", "p < B ≤ S < ⌈B/(1−α)⌉: ALG ≤ OPT + η"),
        "7",
        lambda run, opt: opt + run.error.absolute,
        lambda run: run.predicted < run.price <= run.days < _late_day(run),
    ),
    AdviceBound(
        Claim("ski7-late-buy", "Algorithm 7", "p < B, S ≥ ⌈B/(1−α)⌉: ALG ≤ OPT + η/α"),
        "7",
        lambda run, opt: opt + Fraction(run.error.absolute, run.trust),
        lambda run: run.predicted < run.price and run.days >= _late_day(run),
    ),
]
