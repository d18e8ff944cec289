"""Bin packing with advice: Section 4 of the notes.

They give their bounds no additive constants: those here are ours.
"""

from collections import Counter, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import floor
from typing import Any

from lutui.advice.bins import FirstFitBins, Items, Packing, SizeClass, bracket, first_fit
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
from lutui.support.spec import require

ROOM = Fraction(1, 3)  # all that the largest critical item leaves
PRINTED_ROOM = Fraction(1, 6)

# From the items, a prediction, the trust α and the room to a packing.
Packer = Callable[[Items, Number, Number, Number], Packing]


def reserve_critical(items: Items, c: Number, alpha: Number, room: Number) -> Packing:
    """Algorithm 5. A reserved bin is opened, and so paid for, when its first item comes."""
    return pack_by_class(items, room, int(c), lambda critical, tiny: False)


def robust_reserve_critical(items: Items, r: Number, alpha: Number, room: Number) -> Packing:
    """Algorithm 6: a new bin for a tiny item is critical while c′/(c′+t′) < β."""
    above, below = min(r, alpha).as_integer_ratio()
    return pack_by_class(
        items, room, 0, lambda critical, tiny: critical * below < above * (critical + tiny)
    )


def pack_by_class(
    items: Items, room: Number, reserved: int, opens_critical: Callable[[int, int], bool]
) -> Packing:
    """What Algorithms 5 and 6 share. They differ in when a tiny item gets a new critical bin."""
    packing = Packing()
    small = FirstFitBins(packing, SizeClass.SMALL, items.capacity)
    tiny = FirstFitBins(packing, SizeClass.TINY, items.capacity)
    critical = FirstFitBins(packing, SizeClass.CRITICAL, floor(room * items.capacity))
    waiting: deque[int] = deque()  # critical bins that have no critical item yet

    def reserve(size: int) -> int:
        waiting.append(critical.open(size))
        return waiting[-1]

    def place_tiny(size: int) -> int:
        fits_the_room = size <= critical.space
        if (fitted := critical.fit(size)) is not None:
            return fitted
        if fits_the_room and len(critical.bins) < reserved:
            return reserve(size)
        if (fitted := tiny.fit(size)) is not None:
            return fitted
        if fits_the_room and opens_critical(len(critical.bins), len(tiny.bins)):
            return reserve(size)
        return tiny.open(size)

    place: dict[SizeClass, Callable[[int], int]] = {
        SizeClass.LARGE: lambda size: packing.open(SizeClass.LARGE),
        SizeClass.SMALL: small.first_fit,
        SizeClass.CRITICAL: lambda size: waiting.popleft() if waiting else critical.open(0),
        SizeClass.TINY: place_tiny,
    }
    arrivals = zip(items.arriving("Packing"), items.kinds, strict=True)
    packing.bin_of += (place[kind](size) for size, kind in arrivals)
    return packing


ALGORITHMS: dict[str, Packer] = {
    "reserve-critical": reserve_critical,
    "robust-reserve-critical": robust_reserve_critical,
    "first-fit": first_fit,
}
TITLES = {name: name.title() for name in ALGORITHMS}
RESERVE, ROBUST, FIRST_FIT = ALGORITHMS
PREDICTED_NAMES = {RESERVE: "c", ROBUST: "r"}


@dataclass(frozen=True)
class PackRun(AdviceRun):
    algorithm: str
    items: Items
    predicted: Number  # c for Reserve-Critical, r for the robust one, else 0
    actual: Number
    alpha: Number
    room: Number
    packing: Packing
    bracket: NumberRange  # on OPT, from the items alone

    @property
    def opt(self) -> NumberRange:
        return NumberRange(self.bracket.lower, min(self.bracket.upper, self.cost))

    @property
    def cost(self) -> int:
        return len(self.packing.bins)

    @property
    def error(self) -> ErrorMeasures | None:
        return None if self.algorithm == FIRST_FIT else measure_error(self.predicted, self.actual)

    def inputs(self) -> dict[str, Number]:
        inputs: dict[str, Number] = {"n": len(self.items.sizes)}
        if letter := PREDICTED_NAMES.get(self.algorithm):
            inputs |= {f"predicted {letter}": self.predicted, f"true {letter}": self.actual}
            inputs |= {"α": self.alpha} if self.algorithm == ROBUST else {}
            inputs["room"] = self.room
        return inputs

    def outcome(self) -> str:
        bins = Counter(self.packing.bins)
        opened = ", ".join(f"{bins[kind]:,} {kind}" for kind in SizeClass if bins[kind])
        rival = f" (First-Fit: {self._first_fit_cost:,})" if self.algorithm != FIRST_FIT else ""
        return f"{TITLES[self.algorithm]} opens bins: {opened}{rival}"

    def particulars(self) -> dict[str, Any]:
        return {
            "items": len(self.items.sizes),
            **{key: str(getattr(self, key)) for key in ("predicted", "actual", "alpha", "room")},
            "bins": Counter(self.packing.bins),
            "first_fit": self._first_fit_cost,
        }

    def bounds(self) -> list[AdviceBound["PackRun"]]:
        return BOUNDS

    @property
    def _first_fit_cost(self) -> int:
        return self.cost if self.algorithm == FIRST_FIT else len(first_fit(self.items).bins)


def right_prediction(items: Items, algorithm: str, room: Number) -> Number:
    """The number c of critical items, or r = c/(c+t) in Reserve-Critical's packing."""
    if algorithm == FIRST_FIT:
        return 0
    c = items.kinds.count(SizeClass.CRITICAL)
    if algorithm == RESERVE or c == 0:
        return c
    return Fraction(c, c + reserve_critical(items, c, 0, room).bins.count(SizeClass.TINY))


def pack(
    items: Items,
    algorithm: str = RESERVE,
    predicted: Number | None = None,
    alpha: Number | None = None,
    room: Number = ROOM,
    opt: NumberRange | None = None,
    algorithms: Mapping[str, Packer] = ALGORITHMS,
) -> PackRun:
    """Pack the items. By default the prediction is right and α is 1/2; pass `opt` if known."""
    packer = choose(algorithms, algorithm)
    require(0 <= room <= ROOM, f"the room for tiny items must be from 0 to 1/3, not {room}")
    require(algorithm == ROBUST or not alpha, f"{TITLES[algorithm]} has no trust parameter")
    if alpha is None:
        alpha = Fraction(1, 2) if algorithm == ROBUST else 0
    require(0 <= alpha <= 1, f"α must be from 0 to 1, not {alpha}")
    if predicted:
        _check_prediction(algorithm, predicted)
    actual = right_prediction(items, algorithm, room)
    predicted = actual if predicted is None else predicted
    packing = packer(items, predicted, alpha, room)
    return PackRun(algorithm, items, predicted, actual, alpha, room, packing, opt or bracket(items))


def _check_prediction(algorithm: str, predicted: Number) -> None:
    require(algorithm != FIRST_FIT, "First-Fit takes no prediction")
    if algorithm == ROBUST:
        require(0 <= predicted <= 1, f"the predicted r must be from 0 to 1, not {predicted}")
    else:
        require(
            predicted >= 0 and predicted.denominator == 1,
            f"the predicted c must be a whole number of critical items, not {predicted}",
        )


BASE_RATIO = Fraction(3, 2)
HIGHEST_CONSISTENT_ALPHA = Fraction(9, 10)  # no violation is known up to here


def _theorem_1(run: PackRun, opt: Number) -> Fraction:
    return BASE_RATIO * opt + 1


def _consistency(run: PackRun, opt: Number) -> Fraction:
    return (BASE_RATIO + Fraction(1 - run.alpha, 4 - 3 * run.alpha)) * opt + Fraction(3, 2)


def _robustness(run: PackRun, opt: Number) -> Fraction:
    extra = max(Fraction(1, 4), Fraction(9 * run.alpha, 8 - 6 * run.alpha))
    return (BASE_RATIO + extra) * opt + Fraction(5, 4)


FEASIBLE = Claim("pack-feasible", "Bin packing", "every item is packed and no bin overflows")

BOUNDS: list[AdviceBound[PackRun]] = [
    AdviceBound(
        Claim("pack-first-fit", "First-Fit", "ALG ≤ 1.7·OPT"),
        FIRST_FIT,
        lambda run, opt: Fraction(17, 10) * opt,
    ),
    AdviceBound(
        Claim("pack5-printed", "Theorem 1", "room 1/6, c right: ALG ≤ 1.5·OPT + 1", erratum=True),
        RESERVE,
        _theorem_1,
        lambda run: run.room == PRINTED_ROOM and is_right(run),
        asymptotic=True,
    ),
    AdviceBound(
        Claim("pack5", "Theorem 1", "room 1/3, c right: ALG ≤ 1.5·OPT + 1"),
        RESERVE,
        _theorem_1,
        lambda run: run.room == ROOM and is_right(run),
        asymptotic=True,
    ),
    AdviceBound(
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
    AdviceBound(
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
    AdviceBound(
        Claim("pack6-robustness", "Theorem 2", "ALG ≤ (1.5 + max{1/4, 9α/(8−6α)})·OPT + 5/4"),
        ROBUST,
        _robustness,
        lambda run: run.room == ROOM,
        asymptotic=True,
    ),
]
