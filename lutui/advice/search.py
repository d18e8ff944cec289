"""Searching a sorted array from a predicted position. Positions count from 1.

Section 1 of the notes. OPT is one probe, so a cost is a ratio too.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from lutui.advice.runs import (
    AdviceBound,
    AdviceRun,
    Number,
    NumberRange,
    algorithm_named,
    is_predicted_right,
    spell,
)
from lutui.engine.claims import Claim
from lutui.support.errors import InputError
from lutui.support.spec import require

# An algorithm sees the array only through a probe, so it cannot look without paying.
# The answer is the direction of the request: -1 left, 0 here, +1 right.
Probe = Callable[[int], int]
# From a probe, the length n and the predicted position p to the position found.
Searcher = Callable[[Probe, int, int], int | None]


def binary_search(probe: Probe, low: int, high: int) -> int | None:
    """The request's position from `low` to `high` inclusive, or None if it is not there."""
    while low <= high:
        middle = (low + high) // 2
        direction = probe(middle)
        if direction == 0:
            return middle
        if direction > 0:
            low = middle + 1
        else:
            high = middle - 1
    return None


def from_prediction(probe: Probe, n: int, p: int) -> int | None:
    """Algorithm 1: probe p, then search the side where the request lies, leaving p out."""
    direction = probe(p)
    if direction == 0:
        return p
    return binary_search(probe, p + 1, n) if direction > 0 else binary_search(probe, 1, p - 1)


def doubling(probe: Probe, n: int, p: int) -> int | None:
    """Probe 1, 2, 4, … places from p until the request is passed, then search the last gap."""
    direction = probe(p)
    if direction == 0:
        return p
    near, far = p, p + direction
    while 1 <= far <= n:
        onward = probe(far)
        if onward == 0:
            return far
        if onward != direction:
            break
        near, far = far, 2 * far - p
    return binary_search(probe, max(min(near, far) + 1, 1), min(max(near, far) - 1, n))


def no_advice(probe: Probe, n: int, p: int) -> int | None:
    """Binary search of the whole array, ignoring the prediction."""
    return binary_search(probe, 1, n)


ALGORITHMS: dict[str, Searcher] = {"1": from_prediction, "doubling": doubling, "binary": no_advice}
TITLES = {"1": "Algorithm 1", "doubling": "Doubling", "binary": "Binary search"}


@dataclass(frozen=True)
class SortedArray:
    """The array to search, which is checked to be in order."""

    values: Sequence[Number]

    def __post_init__(self) -> None:
        require(len(self.values) > 0, "the array is empty")
        # A rising range needs no check, and may be too long for one.
        if not (isinstance(self.values, range) and self.values.step > 0):
            require(all(a <= b for a, b in pairwise(self.values)), "the array is not sorted")


@dataclass(frozen=True)
class SearchRun(AdviceRun):
    """A search, whose cost is its number of probes."""

    predicted: int
    actual: int  # where the request is; of several copies, the nearest to the prediction
    array: SortedArray
    request: Number
    probes: list[int]
    found: int | None

    @property
    def n(self) -> int:
        """The array's length."""
        return len(self.array.values)

    def inputs(self) -> dict[str, Number]:
        """The length n, the request r and the prediction p, by letter."""
        return {"n": self.n, "r": self.request, "p": self.predicted}

    def summary(self) -> str:
        """A line on where the request was found, and with which probes."""
        probes = " ".join(map(str, self.probes))
        return f"{TITLES[self.algorithm]} finds r at position {self.found}, probing {probes}"

    def details(self) -> dict[str, object]:
        """The JSON keys of a search: its input, its answer and its probes."""
        return {
            "n": self.n,
            "request": str(self.request),
            "predicted": self.predicted,
            "position": self.found,
            "probes": self.probes,
        }

    def bounds(self) -> list[AdviceBound["SearchRun"]]:
        """The bounds on this run's algorithm, from BOUNDS."""
        return BOUNDS.get(self.algorithm, [])


def search(
    array: SortedArray,
    request: Number,
    predicted: int | None = None,
    algorithm: str = "1",
    algorithms: Mapping[str, Searcher] = ALGORITHMS,
) -> SearchRun:
    """Run a search for `request`, and record its probes. By default the prediction is right."""
    values, n = array.values, len(array.values)
    first, last = bisect_left(values, request) + 1, bisect_right(values, request)
    if first > last:
        raise InputError(f"the request {spell(request)} is not in the array")
    predicted = first if predicted is None else predicted
    require(1 <= predicted <= n, f"the predicted position must be from 1 to {n}, not {predicted}")
    probes: list[int] = []

    def probe(position: int) -> int:
        """Record a probe, and return the request's direction from it."""
        probes.append(position)
        if position < first:
            return 1
        return -1 if position > last else 0

    found = algorithm_named(algorithms, algorithm)(probe, n, predicted)
    actual = min(max(predicted, first), last)
    opt = NumberRange(1, 1)
    return SearchRun(algorithm, predicted, actual, len(probes), opt, array, request, probes, found)


def ceil_log2(number: int) -> int:
    return (number - 1).bit_length()


FINDS = Claim("search-finds", "Search", "the last probe is at the request")

# Each row has its statement on one line, and below that its limit and when it applies.
# fmt: off
BOUNDS: dict[str, list[AdviceBound[SearchRun]]] = {
    "1": [
        AdviceBound("search-consistency", "p right: 1 probe",
            lambda run, opt: opt, is_predicted_right),
        AdviceBound("search-robustness", "probes ≤ 1 + ⌈log₂ n⌉",
            lambda run, opt: 1 + ceil_log2(run.n)),
    ],
    "doubling": [
        AdviceBound("search-doubling", "probes ≤ 2⌈log₂ η⌉ + 1, or η + 1 if η < 2",
            lambda run, opt: run.eta + 1 if run.eta < 2 else 2 * ceil_log2(int(run.eta)) + 1),
    ],
    "binary": [
        AdviceBound("search-binary", "probes ≤ ⌈log₂(n+1)⌉",
            lambda run, opt: ceil_log2(run.n + 1)),
    ],
}
# fmt: on
