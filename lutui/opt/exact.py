"""Exact OPT, by dynamic programming over all n! orders.

A free move costs the same as paying to make it just before the access, so it is enough to
consider paid swaps between accesses.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutui import progress
from lutui.engine.trace import Trace
from lutui.errors import TooLarge
from lutui.spec import require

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
        return (b + 1) * radix + a if a <= b else b * radix + a - 1

    def start(self) -> Work:
        work = np.full(len(self.table), 100, np.uint8)
        work[0] = 0
        return self.spread(work)

    def spread(self, work: Work) -> Work:
        """Allow any paid swaps. Every shortest way between two orders fits in a sorting network."""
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
        for i, swap in enumerate(self.swaps):
            unit = math.factorial(self.n - i - 2)
            digits = number // unit % len(swap)
            yield number + (int(swap[digits]) - digits) * unit


_orders = cache(Orders)


def _items_in_play(trace: Trace) -> int:
    """Items behind all the requested ones never matter."""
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
    return sum(rises(trace))


def require_schedulable(trace: Trace) -> None:
    """Refuse a trace whose optimal schedule would take over `MAX_SECONDS`."""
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
