"""Bin packing with advice: Section 4 of the notes.

They give their bounds no additive constants: those here are ours.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from math import floor, lcm

from lutui.advice.runs import (
    AdviceBound,
    AdviceRun,
    ErrorMeasures,
    Number,
    NumberRange,
    algorithm_named,
    is_predicted_right,
    spell,
)
from lutui.engine.claims import Claim
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.spec import require

MAX_DENOMINATOR_DIGITS = 150
CHUNK = 20_000  # items between two reports of progress
# The room is the part of a critical bin that is given to tiny items.
ROOM = Fraction(1, 3)  # all that the largest critical item leaves
PRINTED_ROOM = Fraction(1, 6)


class SizeClass(StrEnum):
    """The four ranges of size by which the notes' algorithms sort items."""

    TINY = "tiny"
    SMALL = "small"
    CRITICAL = "critical"
    LARGE = "large"
    MIXED = "mixed"  # a bin of an algorithm that has no classes


@dataclass(frozen=True)
class Items:
    """The items' sizes as whole numbers of 1/capacity, which keeps sums exact and quick."""

    sizes: Sequence[int]
    capacity: int

    @staticmethod
    def of(sizes: Sequence[Number]) -> "Items":
        """Items from sizes in (0, 1], scaled by their common denominator."""
        require(len(sizes) > 0, "there are no items")
        capacity = 1
        for denominator in {size.denominator for size in sizes}:
            capacity = lcm(capacity, denominator)
            require(
                capacity < 10**MAX_DENOMINATOR_DIGITS,
                f"the sizes' common denominator has over {MAX_DENOMINATOR_DIGITS} digits;"
                " write them as decimals",
            )
        scaled = [size.numerator * (capacity // size.denominator) for size in sizes]
        for extreme in (min(scaled), max(scaled)):
            check_size(Fraction(extreme, capacity))
        return Items(scaled, capacity)

    def kind(self, size: int) -> SizeClass:
        """The class of an item of this size, given in units of 1/capacity."""
        if 2 * size <= self.capacity:
            return SizeClass.TINY if 3 * size <= self.capacity else SizeClass.SMALL
        return SizeClass.CRITICAL if 3 * size <= 2 * self.capacity else SizeClass.LARGE

    @cached_property
    def kinds(self) -> list[SizeClass]:
        """Each item's size class."""
        return list(map(self.kind, self.sizes))

    def with_progress(self, label: str) -> Iterator[int]:
        """Yield the sizes in order, and report progress under `label`."""
        with progress.task(label, len(self.sizes)) as advance:
            for start in range(0, len(self.sizes), CHUNK):
                chunk = self.sizes[start : start + CHUNK]
                yield from chunk
                advance(len(chunk))


def check_size(size: Number) -> None:
    """Raise an InputError unless the size is above 0 and at most 1."""
    if not 0 < size.numerator <= size.denominator:
        raise InputError(f"a size must be above 0 and at most 1, not {spell(size)}")


@dataclass
class Packing:
    """The bins that were opened, and the bin that each item went in."""

    bins: list[SizeClass] = field(default_factory=list)  # in order of first use
    bin_of: list[int] = field(default_factory=list)  # for each item, an index into `bins`

    def open(self, kind: SizeClass) -> int:
        """Add a bin, and return its index."""
        self.bins.append(kind)
        return len(self.bins) - 1


class FirstFitBins:
    """Bins of one kind, each with `space` for these items, filled first-fit in logarithmic time."""

    def __init__(self, packing: Packing, kind: SizeClass, space: int) -> None:
        self.packing, self.kind, self.space = packing, kind, space
        self.bins: list[int] = []
        # A heap-shaped tree. A leaf is a bin's free space, and a node the most below it.
        self._free = [0, 0]
        self._leaves = 1

    def fit(self, size: int) -> int | None:
        """Put an item in the first bin with space, and return that bin's index, or None."""
        free, leaves = self._free, self._leaves
        node = 1
        if free[1] < size:
            return None
        while node < leaves:
            node += node
            if free[node] < size:
                node += 1
        self._set_free(node, free[node] - size)
        return self.bins[node - leaves]

    def open(self, size: int) -> int:
        """Open a bin with `size` of its space taken, and return its index."""
        if len(self.bins) == self._leaves:
            self._grow()
        self._set_free(self._leaves + len(self.bins), self.space - size)
        self.bins.append(self.packing.open(self.kind))
        return self.bins[-1]

    def first_fit(self, size: int) -> int:
        """Put an item in the first bin with space, or in a new one. Returns the bin's index."""
        fitted = self.fit(size)
        return self.open(size) if fitted is None else fitted

    def _set_free(self, node: int, most: int) -> None:
        """Set a leaf's free space, and update the maxima above it."""
        free = self._free
        while node and free[node] != most:
            free[node] = most
            if free[node ^ 1] > most:
                most = free[node ^ 1]
            node >>= 1

    def _grow(self) -> None:
        """Double the number of leaves, making the tree the left half of the new one."""
        old = self._free
        self._free = [0, old[1]]
        width = 1
        while width <= self._leaves:
            self._free += old[width : 2 * width] + [0] * width
            width *= 2
        self._leaves *= 2


# From the items, a prediction, the trust α and the room to a packing.
Packer = Callable[[Items, Number, Number, Number], Packing]


def first_fit(items: Items, *advice: Number) -> Packing:
    """Pack each item in the first bin with space for it, ignoring any advice."""
    packing = Packing()
    bins = FirstFitBins(packing, SizeClass.MIXED, items.capacity)
    packing.bin_of += map(bins.first_fit, items.with_progress("First-fit"))
    return packing


def reserve_critical(items: Items, c: Number, alpha: Number, room: Number) -> Packing:
    """Algorithm 5: pack by size class, with `c` bins reserved for critical items.

    A reserved bin is opened, and so paid for, when its first item comes.
    """
    return pack_by_class(items, room, int(c), lambda critical, tiny: False)


def robust_reserve_critical(items: Items, r: Number, alpha: Number, room: Number) -> Packing:
    """Algorithm 6: pack by size class, keeping the critical bins' share near β = min(r, α)."""
    beta_numerator, beta_denominator = min(r, alpha).as_integer_ratio()

    def opens_critical(critical: int, tiny: int) -> bool:
        """Whether critical/(critical + tiny) < β, for these numbers of bins."""
        return critical * beta_denominator < beta_numerator * (critical + tiny)

    return pack_by_class(items, room, 0, opens_critical)


def pack_by_class(
    items: Items, room: Number, reserved: int, opens_critical: Callable[[int, int], bool]
) -> Packing:
    """Pack each size class in bins of its own, except that tiny items may share critical bins.

    A tiny item gets a new critical bin while there are fewer than `reserved`, or if it fits in no
    bin and `opens_critical` holds of the numbers of critical and tiny bins.
    """
    packing = Packing()
    small = FirstFitBins(packing, SizeClass.SMALL, items.capacity)
    tiny = FirstFitBins(packing, SizeClass.TINY, items.capacity)
    critical = FirstFitBins(packing, SizeClass.CRITICAL, floor(room * items.capacity))
    waiting: deque[int] = deque()  # critical bins that have no critical item yet

    def reserve(size: int) -> int:
        """Open a critical bin for a tiny item, to wait for its critical one."""
        waiting.append(critical.open(size))
        return waiting[-1]

    def place_tiny(size: int) -> int:
        """Pack a tiny item, and return its bin's index."""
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
    arrivals = zip(items.with_progress("Packing"), items.kinds, strict=True)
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


def bracket(items: Items) -> NumberRange:
    """Bounds on the fewest bins possible: Martello and Toth's L2, and first-fit-decreasing."""
    ascending = sorted(items.sizes)
    decreasing = first_fit(Items(ascending[::-1], items.capacity))
    return NumberRange(_lower_bound(ascending, items.capacity), len(decreasing.bins))


def _lower_bound(ascending: list[int], capacity: int) -> int:
    """Martello and Toth's lower bound L2 on the number of bins."""
    n = len(ascending)
    total = [0, *accumulate(ascending)]
    halves, thirds = bisect_right(ascending, capacity // 2), bisect_right(ascending, capacity // 3)
    best = max(n - halves, (n - thirds + 1) // 2)  # a bin holds one over 1/2, or two over 1/3
    for least in set(ascending[:halves]):
        # Among the items of size `least` or more, those over 1 − least share with no other.
        start, alone = bisect_left(ascending, least), bisect_right(ascending, capacity - least)
        best = max(best, n - alone - (total[start] - total[alone]) // capacity)
    return best


@dataclass(frozen=True)
class PackRun(AdviceRun):
    """A packing, whose cost is its number of bins. The prediction is c, r, or 0 for First-Fit."""

    items: Items
    alpha: Number
    room: Number
    packing: Packing

    @property
    def error(self) -> ErrorMeasures | None:
        """The prediction's error, or None for First-Fit, which takes no prediction."""
        return None if self.algorithm == FIRST_FIT else super().error

    def inputs(self) -> dict[str, Number]:
        """The number of items n, and whichever of the prediction, α and the room apply, by name."""
        inputs: dict[str, Number] = {"n": len(self.items.sizes)}
        if letter := PREDICTED_NAMES.get(self.algorithm):
            inputs |= {f"predicted {letter}": self.predicted, f"true {letter}": self.actual}
            if self.algorithm == ROBUST:
                inputs["α"] = self.alpha
            inputs["room"] = self.room
        return inputs

    def summary(self) -> str:
        """A line on how many bins of each class were opened."""
        bins = Counter(self.packing.bins)
        opened = ", ".join(f"{bins[kind]:,} {kind}" for kind in SizeClass if bins[kind])
        rival = f" (First-Fit: {self._first_fit_cost:,})" if self.algorithm != FIRST_FIT else ""
        return f"{TITLES[self.algorithm]} opens bins: {opened}{rival}"

    def details(self) -> dict[str, object]:
        """The JSON keys of a packing: its settings, its bins by class, and First-Fit's cost."""
        return {
            "items": len(self.items.sizes),
            **{key: str(getattr(self, key)) for key in ("predicted", "actual", "alpha", "room")},
            "bins": Counter(self.packing.bins),
            "first_fit": self._first_fit_cost,
        }

    def bounds(self) -> list[AdviceBound["PackRun"]]:
        """The bounds on this run's algorithm, from BOUNDS."""
        return BOUNDS.get(self.algorithm, [])

    @property
    def _first_fit_cost(self) -> int:
        """The number of bins that first fit takes on the same items."""
        return self.cost if self.algorithm == FIRST_FIT else len(first_fit(self.items).bins)


def right_prediction(items: Items, algorithm: str, room: Number) -> Number:
    """What a right prediction says: the number c of critical items, or the share r = c/(c+t).

    Here t is the number of tiny bins in Reserve-Critical's packing.
    """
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
    """Run a packing algorithm. By default the prediction is right and α is 1/2.

    Pass `opt` if bounds on it are already known.
    """
    packer = algorithm_named(algorithms, algorithm)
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
    cost = len(packing.bins)
    lower, upper = opt or bracket(items)
    opt = NumberRange(lower, min(upper, cost))
    return PackRun(algorithm, predicted, actual, cost, opt, items, alpha, room, packing)


def _check_prediction(algorithm: str, predicted: Number) -> None:
    """Raise an InputError unless the algorithm can take this prediction."""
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


def _theorem_1_limit(run: PackRun, opt: Number) -> Fraction:
    """The most bins that Theorem 1 allows Reserve-Critical."""
    return BASE_RATIO * opt + 1


def _consistency_limit(run: PackRun, opt: Number) -> Fraction:
    """The most bins that Theorem 2 allows under a right prediction."""
    return (BASE_RATIO + Fraction(1 - run.alpha, 4 - 3 * run.alpha)) * opt + Fraction(3, 2)


def _robustness_limit(run: PackRun, opt: Number) -> Fraction:
    """The most bins that Theorem 2 allows under any prediction."""
    extra = max(Fraction(1, 4), Fraction(9 * run.alpha, 8 - 6 * run.alpha))
    return (BASE_RATIO + extra) * opt + Fraction(5, 4)


def _is_ideal(run: PackRun) -> bool:
    """Whether the prediction is right and the room is 1/3."""
    return run.room == ROOM and is_predicted_right(run)


FEASIBLE = Claim("pack-feasible", "Bin packing", "every item is packed and no bin overflows")

SOURCES = {FIRST_FIT: "First-Fit", RESERVE: "Theorem 1", ROBUST: "Theorem 2"}  # of the bounds

# Each row has its statement on one line, and below that its limit and when it applies.
# fmt: off
BOUNDS: dict[str, list[AdviceBound[PackRun]]] = {
    FIRST_FIT: [
        AdviceBound("pack-first-fit", "ALG ≤ 1.7·OPT",
            lambda run, opt: Fraction(17, 10) * opt),
    ],
    RESERVE: [
        AdviceBound("pack5-printed", "room 1/6, c right: ALG ≤ 1.5·OPT + 1",
            _theorem_1_limit, lambda run: run.room == PRINTED_ROOM and is_predicted_right(run),
            asymptotic=True, erratum=True),
        AdviceBound("pack5", "room 1/3, c right: ALG ≤ 1.5·OPT + 1",
            _theorem_1_limit, _is_ideal, asymptotic=True),
    ],
    ROBUST: [
        AdviceBound("pack6-consistency-printed",
            "r right, α > 0.9: ALG ≤ (1.5 + (1−α)/(4−3α))·OPT + 3/2",
            _consistency_limit, lambda run: _is_ideal(run) and run.alpha > HIGHEST_CONSISTENT_ALPHA,
            asymptotic=True, erratum=True),
        AdviceBound("pack6-consistency", "r right, α ≤ 0.9: ALG ≤ (1.5 + (1−α)/(4−3α))·OPT + 3/2",
            _consistency_limit,
            lambda run: _is_ideal(run) and run.alpha <= HIGHEST_CONSISTENT_ALPHA, asymptotic=True),
        AdviceBound("pack6-robustness", "ALG ≤ (1.5 + max{1/4, 9α/(8−6α)})·OPT + 5/4",
            _robustness_limit, lambda run: run.room == ROOM, asymptotic=True),
    ],
}
# fmt: on
