"""The offline optimum: exact on short lists, and bracketed on long ones.

Exact OPT is a dynamic program over all n! orders. A free move costs the same as paying to make it
just before the access, so it is enough to consider paid swaps between accesses.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.classical import Mtf, Timestamp
from lutui.engine.batch import spans
from lutui.engine.compiled import fast, work_of
from lutui.engine.compiled.columns import LANES, Column, blocks, count, get, load, put, store
from lutui.engine.rule import Rule
from lutui.engine.runner import estimated_seconds
from lutui.engine.trace import Trace
from lutui.predictors.clairvoyant import Lookahead
from lutui.predictors.learning import Frequency
from lutui.predictors.prediction import predict
from lutui.support import progress
from lutui.support.errors import CrossedBracket, TooLarge
from lutui.support.spec import require

MAX_ITEMS = 10
MAX_SECONDS = 600  # by `seconds_for`, even where exact OPT is asked for by name
SCHEDULE_PASSES = 3  # over the trace, where the cost alone takes one

# For each order, the least cost of serving the requests so far and ending there, less the minimum.
Work = NDArray[np.uint8]


class Orders:
    """All orders of n items, numbered lexicographically."""

    def __init__(self, n: int) -> None:
        self.n = n
        table = np.zeros((1, 0), np.uint8)
        for size in range(1, n + 1):
            table = np.vstack([np.insert(table + (table >= i), 0, i, axis=1) for i in range(size)])
        self.table = table
        self.position = np.zeros((n, len(table)), np.uint8)
        for place in range(n):
            self.position[table[:, place], np.arange(len(table))] = place + 1
        # Swapping places i and i + 1 changes two digits of an order's number, and no others.
        self.swaps = [
            np.array([self._swapped(a, b, radix) for a in range(radix + 1) for b in range(radix)])
            for radix in range(n - 1, 0, -1)
        ]

    @staticmethod
    def _swapped(a: int, b: int, radix: int) -> int:
        """The two digits a and b of an order's number, as one number, after their places swap."""
        return (b + 1) * radix + a if a <= b else b * radix + a - 1

    def start(self) -> Work:
        """The work before any request, when the list is in order 0."""
        work = np.full(len(self.table), 100, np.uint8)
        work[0] = 0
        return self.spread(work)

    def spread(self, work: Work) -> Work:
        """Lower the work, in place, to what paid swaps from any other order allow.

        Every shortest way between two orders fits in a sorting network.
        """
        for last in range(self.n - 1):
            for i in range(last, -1, -1):
                digits = work.reshape(-1, len(self.swaps[i]), math.factorial(self.n - i - 2))
                neighbours = digits.take(self.swaps[i], axis=1)
                neighbours += 1
                np.minimum(digits, neighbours, out=digits)
        return work

    def serve(self, work: Work, item: int) -> tuple[Work, int]:
        """The work after one more request, and how much the optimum rose."""
        work = work + self.position[item]
        rise = work.min()
        return self.spread(work - rise), int(rise)

    def neighbours(self, number: int) -> Iterator[int]:
        """The numbers of the orders that are one swap away."""
        for i, swap in enumerate(self.swaps):
            unit = math.factorial(self.n - i - 2)
            digits = number // unit % len(swap)
            yield number + (int(swap[digits]) - digits) * unit


_orders = cache(Orders)


def _items_in_play(trace: Trace) -> int:
    """The length of the list up to its last requested item. Those behind it never matter."""
    return int(trace.requests.max(initial=0)) + 1


def seconds_for(trace: Trace) -> float:
    """A rough, repeatable estimate of what `optimum` takes."""
    n = _items_in_play(trace)
    if n > MAX_ITEMS:
        return math.inf
    return len(trace) * (1 + n * (n - 1) / 2) * (3e-6 + math.factorial(n) * 3e-10)


def rises(trace: Trace) -> Iterator[int]:
    """How much each request adds to the optimum of the prefix that it ends."""
    orders = _orders(_items_in_play(trace))
    work = orders.start()
    with progress.task("Computing OPT", len(trace)) as advance:
        for item in trace.requests:
            work, rise = orders.serve(work, item)
            advance(1)
            yield rise


def optimum(trace: Trace) -> int:
    """Exact OPT, in the full model."""
    return sum(rises(trace))


def require_schedulable(trace: Trace) -> None:
    """Refuse a trace with too many items for an optimal schedule, or if that takes too long."""
    n = _items_in_play(trace)
    require(n <= MAX_ITEMS, f"OPT's schedule needs at most {MAX_ITEMS} items, not {trace.n:,}")
    if (seconds := SCHEDULE_PASSES * seconds_for(trace)) > MAX_SECONDS:
        raise TooLarge(
            f"OPT's schedule would take about {seconds / 60:,.0f} minutes, and the limit is "
            f"{MAX_SECONDS // 60}; try --limit {int(len(trace) * MAX_SECONDS / seconds)}"
        )


def schedule(trace: Trace) -> Trace:
    """The trace with an optimal schedule as its prediction."""
    require_schedulable(trace)
    n = _items_in_play(trace)
    orders, rest = _orders(n), np.arange(n, trace.n)
    chosen: dict[int, Any] = {}
    number = None
    for t, served in _backwards(orders, trace.requests):
        # Walk downhill from where the next access found the list to where this one left it.
        reachable = orders.spread(served.copy())
        number = int(served.argmin()) if number is None else number
        while reachable[number] < served[number]:
            number = min(orders.neighbours(number), key=reachable.item)
        chosen[t] = number
    changes = {
        t: np.concatenate([orders.table[chosen[t]], rest]).astype(np.int32)
        for t in range(len(trace))
        if chosen[t] != chosen.get(t - 1, 0)
    }
    stay = np.zeros(len(trace), np.int32)
    return replace(trace, to=stay, orders=changes, scores=None, gaps=None, witness=None)


def _backwards(orders: Orders, requests: NDArray[np.int32]) -> Iterator[tuple[int, Work]]:
    """The work right after each access, last first, keeping only √m of them at a time."""
    stride = math.isqrt(len(requests)) + 1
    checkpoints, work = {}, orders.start()
    with progress.task("Computing OPT's schedule", 2 * len(requests)) as advance:
        for t, item in enumerate(requests):
            if t % stride == 0:
                checkpoints[t] = work
            work, _ = orders.serve(work, item)
            advance(1)
        for first, work in reversed(checkpoints.items()):
            stretch = []
            for t, item in enumerate(requests[first : first + stride], first):
                stretch.append((t, work + orders.position[item]))
                work, _ = orders.serve(work, item)
                advance(1)
            yield from reversed(stretch)


TABLE_ENTRIES = 2**22


def pairs_bound(trace: Trace) -> int:
    """The sum over all pairs of the two-item optimum, in the partial model.

    For a pair, a's lead over b is 2, 1 or 0: the optimum has a in front, either, or b. A request
    for a costs 1 if its lead is 0, and raises the lead. The table has a row for each a, holding
    its leads plus b's requests so far, so that b's requests need not touch a's row. It is built
    for a slice of the b's at a time, to bound memory.
    """
    n, total = trace.n, 0
    width = min(-(-n // LANES), max(4, TABLE_ENTRIES // n // LANES)) * LANES
    table = np.empty((n, width), np.uint32)
    with progress.task("Bounding OPT", -(-n // width) * len(trace)) as advance:
        for first in range(0, n, width):
            table[: first + width], table[first + width :] = 2, 0
            table[first : first + width] = np.triu(table[first : first + width])
            counts = np.zeros(width, np.uint32)
            for start, stop in spans(len(trace), width):
                kernel = fast(_serve, work_of(stop - start, width))
                total += kernel(table, counts, first, trace.requests[start:stop])
                advance(stop - start)
    return total


def _serve(table: Column, counts: Column, first: int, requests: Column) -> int:
    """Serve the requests on the table of `pairs_bound`. Returns the pairs' cost."""
    cost = 0
    for t in range(len(requests)):
        a = get(requests, t)
        leads = table[a]
        for start in blocks(0, len(counts) - 1):
            behind = load(leads, start) <= load(counts, start)
            store(leads, start, load(counts, start) + 2 - behind)
            cost += count(behind)
        if 0 <= a - first < len(counts):
            put(counts, a - first, get(counts, a - first) + 1)
    return cost


EXACT_SECONDS = 10  # seconds that exact OPT may take, unless the caller says otherwise
PAIRS_BUDGET = 10**10  # item pairs looked at: a few seconds
LOOKAHEAD_BUDGET = 10**9  # positions scanned


class Bracket(NamedTuple):
    """lower ≤ OPT ≤ upper. Only when they meet may the number be called OPT."""

    lower: int
    upper: int

    @property
    def exact(self) -> bool:
        """Whether the two bounds meet."""
        return self.lower == self.upper

    def at_most(self, *costs: int) -> "Bracket":
        """The bracket tightened by the costs of real schedules. Raises if its ends then cross.

        All that shows a bracket goes through this.
        """
        if (upper := min([self.upper, *costs])) < self.lower:
            raise CrossedBracket(
                f"a bug in lutui put OPT's lower bound, {self.lower:,}, above its upper, {upper:,}"
            )
        return Bracket(self.lower, upper)

    def ratio(self, cost: int | Fraction) -> tuple[Fraction, Fraction]:
        """The range of cost / OPT, for a bracket above zero."""
        return Fraction(cost) / self.upper, Fraction(cost) / self.lower


def bracket(
    trace: Trace, timeout: float = EXACT_SECONDS, most_pairs: int = PAIRS_BUDGET
) -> Bracket:
    """Bounds on OPT in the full model, which meet if exact OPT takes under `timeout` seconds.

    The lower one is weaker if it would have to look at more than `most_pairs` pairs of items.
    """
    if seconds_for(trace) <= timeout:
        cost = optimum(trace)
        return Bracket(cost, cost)
    m, pairs = len(trace), trace.n * (len(trace) + trace.n)
    rule = estimated_seconds(trace.n, m)
    scans = min(estimated_seconds(trace.n, m, scans=1), LOOKAHEAD_BUDGET / 1e9)
    table = pairs / 4e9 if pairs <= most_pairs else 0
    with progress.task("Bounding OPT", 3 * rule + scans + table) as advance:

        def cost_of(schedule: Rule, effort: float) -> int:
            with progress.portion(advance, effort):
                return predict(schedule, trace).raw_cost.total

        mtf = cost_of(Mtf(), rule)
        upper = min(mtf, cost_of(Timestamp(), rule), cost_of(Frequency(), rule))
        if mtf <= LOOKAHEAD_BUDGET:
            upper = min(upper, cost_of(Lookahead(), scans))
        if not table:
            return Bracket(m + (mtf - m + 1) // 2, upper)  # MTF pays at most twice on each pair
        with progress.portion(advance, table):
            return Bracket(m + pairs_bound(trace), upper)
