"""Items of exact sizes, the bins that they go in, first-fit, and a bracket on OPT."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from math import lcm

from lutui.advice.runs import (
    Number,
    NumberRange,
    spell,
)
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.spec import require

MAX_DENOMINATOR_DIGITS = 150
CHUNK = 20_000  # items between two reports of progress


class SizeClass(StrEnum):
    TINY = "tiny"
    SMALL = "small"
    CRITICAL = "critical"
    LARGE = "large"
    MIXED = "mixed"  # a bin of an algorithm that has no classes


@dataclass(frozen=True)
class Items:
    """Sizes as whole numbers of 1/capacity, which keeps sums exact and quick."""

    sizes: Sequence[int]
    capacity: int

    @staticmethod
    def of(sizes: Sequence[Number]) -> "Items":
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
        if 2 * size <= self.capacity:
            return SizeClass.TINY if 3 * size <= self.capacity else SizeClass.SMALL
        return SizeClass.CRITICAL if 3 * size <= 2 * self.capacity else SizeClass.LARGE

    @cached_property
    def kinds(self) -> list[SizeClass]:
        return list(map(self.kind, self.sizes))

    def arriving(self, label: str) -> Iterator[int]:
        with progress.task(label, len(self.sizes)) as advance:
            for start in range(0, len(self.sizes), CHUNK):
                yield from (chunk := self.sizes[start : start + CHUNK])
                advance(len(chunk))


def check_size(size: Number) -> None:
    if not 0 < size.numerator <= size.denominator:
        raise InputError(f"a size must be above 0 and at most 1, not {spell(size)}")


@dataclass
class Packing:
    bins: list[SizeClass] = field(default_factory=list)  # in order of first use
    bin_of: list[int] = field(default_factory=list)  # for each item, an index into `bins`

    def open(self, kind: SizeClass) -> int:
        self.bins.append(kind)
        return len(self.bins) - 1


class FirstFitBins:
    """Bins of one kind, each with `space` for these items, filled first-fit in logarithmic time."""

    def __init__(self, packing: Packing, kind: SizeClass, space: int) -> None:
        self.packing, self.kind, self.space = packing, kind, space
        self.bins: list[int] = []
        # A heap-shaped tree. A leaf is a bin's free space, and a node the most below it.
        self._free, self._leaves = [0, 0], 1

    def fit(self, size: int) -> int | None:
        """Put an item in the first bin that has space for it, if there is one."""
        free, leaves, node = self._free, self._leaves, 1
        if free[1] < size:
            return None
        while node < leaves:
            node += node
            if free[node] < size:
                node += 1
        self._set(node, free[node] - size)
        return self.bins[node - leaves]

    def open(self, size: int) -> int:
        """Open a bin, with `size` of its space taken."""
        if len(self.bins) == self._leaves:
            self._grow()
        self._set(self._leaves + len(self.bins), self.space - size)
        self.bins.append(self.packing.open(self.kind))
        return self.bins[-1]

    def first_fit(self, size: int) -> int:
        fitted = self.fit(size)
        return self.open(size) if fitted is None else fitted

    def _set(self, node: int, most: int) -> None:
        free = self._free
        while node and free[node] != most:
            free[node] = most
            if free[node ^ 1] > most:
                most = free[node ^ 1]
            node >>= 1

    def _grow(self) -> None:
        """Make the tree the left half of one twice as wide."""
        old, self._free, width = self._free, [0, self._free[1]], 1
        while width <= self._leaves:
            self._free += old[width : 2 * width] + [0] * width
            width *= 2
        self._leaves *= 2


def first_fit(items: Items, *advice: Number) -> Packing:
    packing = Packing()
    row = FirstFitBins(packing, SizeClass.MIXED, items.capacity)
    packing.bin_of += map(row.first_fit, items.arriving("First-fit"))
    return packing


def bracket(items: Items) -> NumberRange:
    """From Martello and Toth's bound L2 up to first-fit-decreasing."""
    rising = sorted(items.sizes)
    decreasing = first_fit(Items(rising[::-1], items.capacity))
    return NumberRange(_lower_bound(rising, items.capacity), len(decreasing.bins))


def _lower_bound(rising: list[int], capacity: int) -> int:
    n, total = len(rising), [0, *accumulate(rising)]
    halves, thirds = bisect_right(rising, capacity // 2), bisect_right(rising, capacity // 3)
    best = max(n - halves, (n - thirds + 1) // 2)  # a bin holds one over 1/2, or two over 1/3
    for least in set(rising[:halves]):
        # Among the items of size `least` or more, those over 1 − least share with no other.
        start, alone = bisect_left(rising, least), bisect_right(rising, capacity - least)
        best = max(best, n - alone - (total[start] - total[alone]) // capacity)
    return best
