"""Sections 2, 3 and 5 of the notes. B is the price, S the days, p the prediction, η = |p − S|."""

from fractions import Fraction
from math import ceil

from lutui.advice.claims.bounds import Bound, is_right
from lutui.advice.ski import SkiRun, rent_or_buy
from lutui.verdicts import Claim


def _break_even_ratio(run: SkiRun) -> Fraction:
    return 2 - Fraction(1, run.price)


def _algorithm_2_cost(run: SkiRun, opt: int) -> int:
    return rent_or_buy(run.price, run.days, run.predicted, "2").cost


def _late_day(run: SkiRun) -> int:
    return ceil(run.price / Fraction(1 - run.trust))


BOUNDS: list[Bound[SkiRun]] = [
    Bound(
        Claim("ski-no-advice", "No advice", "ALG ≤ (2 − 1/B)·OPT"),
        "no-advice",
        lambda run, opt: _break_even_ratio(run) * opt,
    ),
    Bound(
        Claim("ski2-consistency", "Algorithm 2", "p right: ALG = OPT"),
        "2",
        lambda run, opt: opt,
        is_right,
    ),
    Bound(
        Claim("ski2-robustness", "Algorithm 2", "ALG ≤ max{S/B, B}·OPT"),
        "2",
        lambda run, opt: max(Fraction(run.days, run.price), Fraction(run.price)) * opt,
    ),
    Bound(
        Claim("ski3-consistency", "Algorithm 3", "p right: ALG = OPT"),
        "3",
        lambda run, opt: opt,
        is_right,
    ),
    Bound(
        Claim("ski3-robustness", "Algorithm 3", "ALG ≤ max{2 − 1/B, B}·OPT"),
        "3",
        lambda run, opt: max(_break_even_ratio(run), Fraction(run.price)) * opt,
    ),
    Bound(
        Claim("ski3-improves-printed", "Algorithm 3", "p < B ≤ S: ALG ≤ Algorithm 2", erratum=True),
        "3",
        _algorithm_2_cost,
        lambda run: run.predicted < run.price <= run.days,
    ),
    Bound(
        Claim("ski3-improves", "Algorithm 3", "p < B, S ≥ 2B − 1: ALG ≤ Algorithm 2"),
        "3",
        _algorithm_2_cost,
        lambda run: run.predicted < run.price and run.days >= 2 * run.price - 1,
    ),
    Bound(
        Claim("ski4-consistency", "Algorithm 4", "p right: ALG ≤ (1 + (k−1)/B)·OPT"),
        "4",
        lambda run, opt: (1 + Fraction(run.trust - 1, run.price)) * opt,
        is_right,
    ),
    Bound(
        Claim("ski4-robustness", "Algorithm 4", "ALG ≤ max{2 − 1/B, 1 + (B−1)/k}·OPT"),
        "4",
        lambda run, opt: max(_break_even_ratio(run), 1 + Fraction(run.price - 1, run.trust)) * opt,
    ),
    Bound(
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
    Bound(
        Claim("ski7-consistency", "Algorithm 7", "p right: ALG ≤ (⌈B(1−α)⌉ − 1 + B)/B·OPT"),
        "7",
        lambda run, opt: (1 + Fraction(ceil(run.price * (1 - run.trust)) - 1, run.price)) * opt,
        is_right,
    ),
    Bound(
        Claim("ski7-error", "Algorithm 7", "ALG ≤ (2−α)(OPT + η)"),
        "7",
        lambda run, opt: (2 - run.trust) * (opt + run.error.absolute),
    ),
    Bound(
        Claim("ski7-short-season", "Algorithm 7", "p < B, S < B: ALG = OPT"),
        "7",
        lambda run, opt: opt,
        lambda run: max(run.predicted, run.days) < run.price,
    ),
    Bound(
        Claim("ski7-renting", "Algorithm 7", "p < B ≤ S < ⌈B/(1−α)⌉: ALG ≤ OPT + η"),
        "7",
        lambda run, opt: opt + run.error.absolute,
        lambda run: run.predicted < run.price <= run.days < _late_day(run),
    ),
    Bound(
        Claim("ski7-late-buy", "Algorithm 7", "p < B, S ≥ ⌈B/(1−α)⌉: ALG ≤ OPT + η/α"),
        "7",
        lambda run, opt: opt + Fraction(run.error.absolute, run.trust),
        lambda run: run.predicted < run.price and run.days >= _late_day(run),
    ),
]
