"""Ski rental: rent for 1 a day or buy for B, with a prediction p of the S days of skiing.

Sections 2, 3 and 5 of the notes. The error η is |p − S|.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import ceil

from lutui.advice.runs import (
    AdviceBound,
    AdviceRun,
    Number,
    NumberRange,
    algorithm_named,
    is_predicted_right,
)
from lutui.support.errors import InputError
from lutui.support.spec import require

# From the price, the prediction and the trust to the day of buying; None is never.
BuyingRule = Callable[[int, int, Number], int | None]


def trusting(price: int, predicted: int, trust: Number) -> int | None:
    """Algorithm 2's day of buying: the first if a long season is predicted, else never."""
    return 1 if predicted >= price else None


def modified_trusting(price: int, predicted: int, trust: Number) -> int:
    """Algorithm 3's day of buying: the first if a long season is predicted, else day B."""
    return 1 if predicted >= price else price


def trusting_by_day(price: int, predicted: int, k: Number) -> int:
    """Algorithm 4's day of buying: day k if a long season is predicted, else day B."""
    return int(k) if predicted >= price else price


def trusting_by_share(price: int, predicted: int, alpha: Number) -> int:
    """Algorithm 7's day of buying: ⌈B(1−α)⌉ if a long season is predicted, else ⌈B/(1−α)⌉."""
    return ceil(price * (1 - alpha)) if predicted >= price else ceil(price / Fraction(1 - alpha))


def break_even(price: int, predicted: int, trust: Number) -> int:
    """The day of buying without advice: day B, when the rent would reach the price."""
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
    """A season, whose cost is the rent and the price paid."""

    predicted: int
    actual: int
    price: int
    trust: Number  # k for Algorithm 4, α for Algorithm 7, else 0
    buy_day: int | None  # as planned: the season may end first

    @property
    def days(self) -> int:
        """S, the season's true length."""
        return self.actual

    @property
    def bought(self) -> bool:
        """Whether the day of buying came before the season ended."""
        return self.buy_day is not None and self.buy_day <= self.days

    def inputs(self) -> dict[str, Number]:
        """The price B, the days S, the prediction p and any trust, by letter."""
        inputs: dict[str, Number] = {"B": self.price, "S": self.days, "p": self.predicted}
        if self.algorithm in TRUST_NAMES:
            inputs[TRUST_NAMES[self.algorithm]] = self.trust
        return inputs

    def summary(self) -> str:
        """A line on when the algorithm bought, if it did."""
        title, day = TITLES[self.algorithm], self.buy_day
        plan = "" if day is None else f", and would have bought on day {day:,}"
        return f"{title} buys on day {day:,}" if self.bought else f"{title} rents every day{plan}"

    def details(self) -> dict[str, object]:
        """The JSON keys of a season: its input and its day of buying."""
        keys = "price", "days", "predicted", "buy_day", "bought"
        return {key: getattr(self, key) for key in keys} | {"trust": str(self.trust)}

    def bounds(self) -> list[AdviceBound["SkiRun"]]:
        """The bounds on this run's algorithm, from BOUNDS."""
        return BOUNDS.get(self.algorithm, [])


def paid_by(day: int, buy_day: int | None, price: int) -> int:
    """The total paid by the end of `day`, by a skier who rents until `buy_day` and then buys."""
    return day if buy_day is None or day < buy_day else buy_day - 1 + price


def rent_or_buy(
    price: int,
    days: int,
    predicted: int | None = None,
    algorithm: str = "7",
    trust: Number | None = None,
    algorithms: Mapping[str, BuyingRule] = ALGORITHMS,
) -> SkiRun:
    """Run an algorithm for one season. By default the prediction is right and the trust halfway."""
    rule = algorithm_named(algorithms, algorithm)
    predicted = days if predicted is None else predicted
    require(price >= 1, f"the price must be at least 1, not {price}")
    require(days >= 1, f"the season must have at least 1 day, not {days}")
    require(predicted >= 0, f"the predicted days must be at least 0, not {predicted}")
    trust = _checked_trust(algorithm, price, trust)
    buy_day = rule(price, predicted, trust)
    cost = paid_by(days, buy_day, price)
    opt = min(days, price)
    return SkiRun(algorithm, predicted, days, cost, NumberRange(opt, opt), price, trust, buy_day)


def _checked_trust(algorithm: str, price: int, trust: Number | None) -> Number:
    """The algorithm's trust parameter, k or α: its default if None, and refused if out of range."""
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
    """An algorithm's consistency and robustness. A robustness of None is unbounded.

    They are its worst ratios to OPT under a right prediction, and under any.
    """

    def ratio(days: int, predicted: int) -> Fraction:
        """The algorithm's cost divided by OPT, in one season."""
        return Fraction(rent_or_buy(price, days, predicted, algorithm, trust).ratio.upper)

    # A right prediction below the price costs OPT, and no season is worse than one that ends
    # on the day of buying.
    consistency = ratio(price, price)
    robustness = Fraction(1)
    for predicted in (0, price):
        day = ALGORITHMS[algorithm](price, predicted, trust)
        if day is None:
            return consistency, None
        robustness = max(robustness, ratio(day, predicted))
    return consistency, robustness


def _break_even_ratio(run: SkiRun) -> Fraction:
    """2 − 1/B, the competitive ratio of buying on day B."""
    return 2 - Fraction(1, run.price)


def _algorithm_2_cost(run: SkiRun, opt: Number) -> int:
    """What Algorithm 2 pays on the same input."""
    return rent_or_buy(run.price, run.days, run.predicted, "2").cost


def _late_day(run: SkiRun) -> int:
    """⌈B/(1−α)⌉, the day on which Algorithm 7 buys if the season is predicted to be short."""
    return ceil(run.price / Fraction(1 - run.trust))


# Each row has its statement on one line, and below that its limit and when it applies.
# fmt: off
BOUNDS: dict[str, list[AdviceBound[SkiRun]]] = {
    "no-advice": [
        AdviceBound("ski-no-advice", "ALG ≤ (2 − 1/B)·OPT",
            lambda run, opt: _break_even_ratio(run) * opt),
    ],
    "2": [
        AdviceBound("ski2-consistency", "p right: ALG = OPT",
            lambda run, opt: opt, is_predicted_right),
        AdviceBound("ski2-robustness", "ALG ≤ max{S/B, B}·OPT",
            lambda run, opt: max(Fraction(run.days, run.price), Fraction(run.price)) * opt),
    ],
    "3": [
        AdviceBound("ski3-consistency", "p right: ALG = OPT",
            lambda run, opt: opt, is_predicted_right),
        AdviceBound("ski3-robustness", "ALG ≤ max{2 − 1/B, B}·OPT",
            lambda run, opt: max(_break_even_ratio(run), Fraction(run.price)) * opt),
        AdviceBound("ski3-improves-printed", "p < B ≤ S: ALG ≤ Algorithm 2",
            _algorithm_2_cost, lambda run: run.predicted < run.price <= run.days, erratum=True),
        AdviceBound("ski3-improves", "p < B, S ≥ 2B − 1: ALG ≤ Algorithm 2",
            _algorithm_2_cost,
            lambda run: run.predicted < run.price and run.days >= 2 * run.price - 1),
    ],
    "4": [
        AdviceBound("ski4-consistency", "p right: ALG ≤ (1 + (k−1)/B)·OPT",
            lambda run, opt: (1 + Fraction(run.trust - 1, run.price)) * opt, is_predicted_right),
        AdviceBound("ski4-robustness", "ALG ≤ max{2 − 1/B, 1 + (B−1)/k}·OPT",
            lambda run, opt:
                max(_break_even_ratio(run), 1 + Fraction(run.price - 1, run.trust)) * opt),
    ],
    "7": [
        AdviceBound("ski7-consistency-printed", "p = S ≥ B: ALG ≤ (2 − α − 1/B)·OPT",
            lambda run, opt: (_break_even_ratio(run) - run.trust) * opt,
            lambda run: run.predicted == run.days >= run.price, erratum=True),
        AdviceBound("ski7-consistency", "p right: ALG ≤ (⌈B(1−α)⌉ − 1 + B)/B·OPT",
            lambda run, opt: (1 + Fraction(ceil(run.price * (1 - run.trust)) - 1, run.price)) * opt,
            is_predicted_right),
        AdviceBound("ski7-error", "ALG ≤ (2−α)(OPT + η)",
            lambda run, opt: (2 - run.trust) * (opt + run.eta)),
        AdviceBound("ski7-short-season", "p < B, S < B: ALG = OPT",
            lambda run, opt: opt, lambda run: max(run.predicted, run.days) < run.price),
        AdviceBound("ski7-renting", "p < B ≤ S < ⌈B/(1−α)⌉: ALG ≤ OPT + η",
            lambda run, opt: opt + run.eta,
            lambda run: run.predicted < run.price <= run.days < _late_day(run)),
        AdviceBound("ski7-late-buy", "p < B, S ≥ ⌈B/(1−α)⌉: ALG ≤ OPT + η/α",
            lambda run, opt: opt + Fraction(run.eta, run.trust),
            lambda run: run.predicted < run.price and run.days >= _late_day(run)),
    ],
}
# fmt: on
