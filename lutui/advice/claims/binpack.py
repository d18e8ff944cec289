"""Section 4 of the notes. They give no additive constants: these are ours."""

from fractions import Fraction

from lutui.advice.binpack import FIRST_FIT, PRINTED_ROOM, RESERVE, ROBUST, ROOM, PackRun
from lutui.advice.claims.bounds import Bound, is_right
from lutui.verdicts import Claim

BASE_RATIO = Fraction(3, 2)
HIGHEST_CONSISTENT_ALPHA = Fraction(9, 10)  # no violation is known up to here


def _theorem_1(run: PackRun, opt: int) -> Fraction:
    return BASE_RATIO * opt + 1


def _consistency(run: PackRun, opt: int) -> Fraction:
    return (BASE_RATIO + Fraction(1 - run.alpha, 4 - 3 * run.alpha)) * opt + Fraction(3, 2)


def _robustness(run: PackRun, opt: int) -> Fraction:
    extra = max(Fraction(1, 4), Fraction(9 * run.alpha, 8 - 6 * run.alpha))
    return (BASE_RATIO + extra) * opt + Fraction(5, 4)


FEASIBLE = Claim("pack-feasible", "Bin packing", "every item is packed and no bin overflows")

BOUNDS: list[Bound[PackRun]] = [
    Bound(
        Claim("pack-first-fit", "First-Fit", "ALG ≤ 1.7·OPT"),
        FIRST_FIT,
        lambda run, opt: Fraction(17, 10) * opt,
    ),
    Bound(
        Claim("pack5-printed", "Theorem 1", "room 1/6, c right: ALG ≤ 1.5·OPT + 1", erratum=True),
        RESERVE,
        _theorem_1,
        lambda run: run.room == PRINTED_ROOM and is_right(run),
        asymptotic=True,
    ),
    Bound(
        Claim("pack5", "Theorem 1", "room 1/3, c right: ALG ≤ 1.5·OPT + 1"),
        RESERVE,
        _theorem_1,
        lambda run: run.room == ROOM and is_right(run),
        asymptotic=True,
    ),
    Bound(
        Claim(
            "pack6-consistency-printed",
            "Theorem 2",
            "r right, α > 0.9: ALG ≤ (1.5 + (1−α)/(4−3α))·OPT + 3/2",
            erratum=True,
        ),
        ROBUST,
        _consistency,
        lambda run: run.room == ROOM and is_right(run) and run.alpha > HIGHEST_CONSISTENT_ALPHA,
        asymptotic=True,
    ),
    Bound(
        Claim(
            "pack6-consistency",
            "Theorem 2",
            "r right, α ≤ 0.9: ALG ≤ (1.5 + (1−α)/(4−3α))·OPT + 3/2",
        ),
        ROBUST,
        _consistency,
        lambda run: run.room == ROOM and is_right(run) and run.alpha <= HIGHEST_CONSISTENT_ALPHA,
        asymptotic=True,
    ),
    Bound(
        Claim("pack6-robustness", "Theorem 2", "ALG ≤ (1.5 + max{1/4, 9α/(8−6α)})·OPT + 5/4"),
        ROBUST,
        _robustness,
        lambda run: run.room == ROOM,
        asymptotic=True,
    ),
]
