"""Searching a sorted array from a predicted position. Positions count from 1.

Section 1 of the notes. OPT is one probe, so a cost is a ratio too.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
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
    spell,
)
from lutui.engine.claims import Claim
from lutui.support.errors import InputError
from lutui.support.spec import require

# An algorithm sees the array only through a probe, so it cannot look without paying.
# The answer is the way to the request: -1 left, 0 here, +1 right.
Probe = Callable[[int], int]
Searcher = Callable[[Probe, int, int], int | None]


def binary_search(probe: Probe, low: int, high: int) -> int | None:
    while low <= high:
        middle = (low + high) // 2
        way = probe(middle)
        if way == 0:
            return middle
        low, high = (middle + 1, high) if way > 0 else (low, middle - 1)
    return None


def from_prediction(probe: Probe, n: int, p: int) -> int | None:
    """Algorithm 1: probe p, then search the side where the request lies, leaving p out."""
    way = probe(p)
    if way == 0:
        return p
    return binary_search(probe, p + 1, n) if way > 0 else binary_search(probe, 1, p - 1)


def doubling(probe: Probe, n: int, p: int) -> int | None:
    """Probe 1, 2, 4, … places from p until the request is passed, then search the last gap."""
    way = probe(p)
    if way == 0:
        return p
    near, far = p, p + way
    while 1 <= far <= n and (onward := probe(far)) != -way:
        if onward == 0:
            return far
        near, far = far, 2 * far - p
    return binary_search(probe, max(min(near, far) + 1, 1), min(max(near, far) - 1, n))


def no_advice(probe: Probe, n: int, p: int) -> int | None:
    return binary_search(probe, 1, n)


ALGORITHMS: dict[str, Searcher] = {"1": from_prediction, "doubling": doubling, "binary": no_advice}
TITLES = {"1": "Algorithm 1", "doubling": "Doubling", "binary": "Binary search"}


@dataclass(frozen=True)
class SortedArray:
    values: Sequence[Number]

    def __post_init__(self) -> None:
        require(len(self.values) > 0, "the array is empty")
        # A rising range needs no check, and may be too long for one.
        if not (isinstance(self.values, range) and self.values.step > 0):
            require(all(a <= b for a, b in pairwise(self.values)), "the array is not sorted")


@dataclass(frozen=True)
class SearchRun(AdviceRun):
    algorithm: str
    array: SortedArray
    request: Number
    predicted: int
    actual: int  # where the request is; of several copies, the nearest to the prediction
    probes: list[int]
    found: int | None

    @property
    def opt(self) -> NumberRange:
        return NumberRange(1, 1)

    @property
    def n(self) -> int:
        return len(self.array.values)

    @property
    def cost(self) -> int:
        return len(self.probes)

    @property
    def error(self) -> ErrorMeasures:
        return measure_error(self.predicted, self.actual)

    def inputs(self) -> dict[str, Number]:
        return {"n": self.n, "r": self.request, "p": self.predicted}

    def outcome(self) -> str:
        probes = " ".join(map(str, self.probes))
        return f"{TITLES[self.algorithm]} finds r at position {self.found}, probing {probes}"

    def particulars(self) -> dict[str, Any]:
        return {
            "n": self.n,
            "request": str(self.request),
            "predicted": self.predicted,
            "position": self.found,
            "probes": self.probes,
        }

    def bounds(self) -> list[AdviceBound["SearchRun"]]:
        return BOUNDS


def search(
    array: SortedArray,
    request: Number,
    predicted: int | None = None,
    algorithm: str = "1",
    algorithms: Mapping[str, Searcher] = ALGORITHMS,
) -> SearchRun:
    """Look for `request`. With no prediction given, the right one is used."""
    values, n = array.values, len(array.values)
    first, last = bisect_left(values, request) + 1, bisect_right(values, request)
    if first > last:
        raise InputError(f"the request {spell(request)} is not in the array")
    predicted = first if predicted is None else predicted
    require(1 <= predicted <= n, f"the predicted position must be from 1 to {n}, not {predicted}")
    probes: list[int] = []

    def probe(position: int) -> int:
        probes.append(position)
        return (position < first) - (position > last)

    found = choose(algorithms, algorithm)(probe, n, predicted)
    actual = min(max(predicted, first), last)
    return SearchRun(algorithm, array, request, predicted, actual, probes, found)


def ceil_log2(number: int) -> int:
    return (number - 1).bit_length()


def _doubling_limit(run: SearchRun, opt: Number) -> int:
    eta = int(run.error.absolute)
    return eta + 1 if eta < 2 else 2 * ceil_log2(eta) + 1


FINDS = Claim("search-finds", "Search", "the last probe is at the request")

BOUNDS: list[AdviceBound[SearchRun]] = [
    AdviceBound(
        Claim("search-consistency", "Algorithm 1", "p right: 1 probe"),
        "1",
        lambda run, opt: opt,
        is_right,
    ),
    AdviceBound(
        Claim("search-robustness", "Algorithm 1", "probes ≤ 1 + ⌈log₂ n⌉"),
        "1",
        lambda run, opt: 1 + ceil_log2(run.n),
    ),
    AdviceBound(
        Claim("search-doubling", "Doubling", "probes ≤ 2⌈log₂ η⌉ + 1, or η + 1 if η < 2"),
        "doubling",
        _doubling_limit,
    ),
    AdviceBound(
        Claim("search-binary", "Binary search", "probes ≤ ⌈log₂(n+1)⌉"),
        "binary",
        lambda run, opt: ceil_log2(run.n + 1),
    ),
]
