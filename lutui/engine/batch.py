"""Requests with PRED's moves, as algorithms receive them, and what serving them cost."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.engine.compiled.columns import get, jitable
from lutui.engine.lazy import Dropped

NO_STARTS = np.zeros(0, np.int64)
NOTHING_DROPPED = np.zeros(0, np.int32)
FIRST_TIMED_CHUNK = 512  # requests
QUICK_CHUNK = 0.02  # seconds


class Batch(NamedTuple):
    """Consecutive requests, and what lazy PRED does on each (see `lazy`)."""

    first: int  # the index of the first request in its trace
    items: NDArray[np.int32]
    to: NDArray[np.int32]
    starts: NDArray[np.int64] = NO_STARTS  # each request's part of `dropped`; empty if none pays
    dropped: Dropped = NOTHING_DROPPED

    @property
    def size(self) -> int:
        return len(self.items)

    @property
    def pays(self) -> bool:
        """Whether PRED makes a paid swap."""
        return len(self.starts) > 0 and bool(self.starts[-1] > self.starts[0])

    def pred_swaps(self) -> NDArray[np.int64]:
        """PRED's paid swaps on each request: every kept item behind a dropped one passes it."""
        if not self.pays:
            return np.zeros(self.size, np.int64)
        counts, first = np.diff(self.starts), self.starts[0]
        sums = np.concatenate([[0], np.cumsum(self.dropped[first : self.starts[-1]])])
        swaps = counts * self.to + counts * (counts - 1) // 2 - np.diff(sums[self.starts - first])
        return np.asarray(swaps, np.int64)

    def effort(self, scanning: bool) -> float:
        """The batch's weight in a progress bar.

        With `scanning`, items with high numbers weigh more, for they start far back in the list.
        """
        return self.size + (int(self.items.sum(dtype=np.int64)) / 100 if scanning else 0)

    def part(self, start: int, stop: int) -> "Batch":
        """The requests from `start` to before `stop`, counted within this batch."""
        items, to = self.items[start:stop], self.to[start:stop]
        return Batch(self.first + start, items, to, self.starts[start : stop + 1], self.dropped)

    def trimmed(self) -> "Batch":
        """The same requests, without the `dropped` of others, which a `part` shares."""
        if len(self.starts) == 0:
            return self
        dropped = self.dropped[self.starts[0] : self.starts[-1]]
        return self._replace(starts=self.starts - self.starts[0], dropped=dropped)

    def chunks(self, n: int) -> Iterator["Batch"]:
        """The batch in consecutive parts, of a size that suits a list of n items."""
        for start, stop in spans(self.size, n):
            yield self.part(start, stop)

    def timed_chunks(self) -> Iterator["Batch"]:
        """The batch in parts that grow while the caller is quick, for code of unknown speed."""
        start, size = 0, FIRST_TIMED_CHUNK
        while start < self.size:
            began = time.monotonic()
            yield self.part(start, start + size)
            start += size
            if time.monotonic() - began < QUICK_CHUNK:
                size *= 2

    def singles(self) -> Iterator["Batch"]:
        """A batch for each request."""
        return (self.part(t, t + 1) for t in range(self.size))


def single(index: int, item: int, to: int, dropped: Sequence[int] = ()) -> Batch:
    """A batch of one request for `item`, with PRED's moves, at this index in its trace."""
    items, targets = np.array([item], np.int32), np.array([to], np.int32)
    return Batch(index, items, targets, np.array([0, len(dropped)]), np.array(dropped, np.int32))


def batch_of(requests: Iterable[tuple[int, Iterable[int], int]]) -> Batch:
    """A batch that starts a trace, from requests as `request_at` gives them."""
    items, dropped, to = zip(*requests, strict=True)
    starts = np.cumsum([0, *map(len, dropped)])
    flat = np.fromiter(chain.from_iterable(dropped), np.int32)
    return Batch(0, np.array(items, np.int32), np.array(to, np.int32), starts, flat)


def spans(length: int, n: int) -> Iterator[tuple[int, int]]:
    """Cut a trace into pieces that fit the processor's cache and end soon enough for Ctrl-C."""
    step = max(16, min(2**17, 2**25 // n))
    return ((start, min(start + step, length)) for start in range(0, length, step))


@jitable
def request_at(batch: Batch, t: int) -> tuple[int, Dropped, int]:
    """The item, the dropped positions and the target of the batch's request `t`."""
    if len(batch.starts) == 0:
        return get(batch.items, t), batch.dropped[:0], get(batch.to, t)
    dropped = batch.dropped[get(batch.starts, t) : get(batch.starts, t + 1)]
    return get(batch.items, t), dropped, get(batch.to, t)


class Cost(NamedTuple):
    """A cost, split into accesses and paid swaps."""

    access: int = 0
    paid_swaps: int = 0

    @property
    def total(self) -> int:
        return self.access + self.paid_swaps

    def plus(self, other: "Cost") -> "Cost":
        return Cost(self.access + other.access, self.paid_swaps + other.paid_swaps)


class Charges(NamedTuple):
    """Each request's cost, in the full model."""

    access: NDArray[np.int64]
    paid_swaps: NDArray[np.int64]

    @classmethod
    def blank(cls, size: int) -> "Charges":
        """Charges for so many requests, for a kernel to fill in."""
        return cls(np.empty(size, np.int64), np.empty(size, np.int64))

    @property
    def cost(self) -> Cost:
        """The sum over the requests."""
        return Cost(int(self.access.sum()), int(self.paid_swaps.sum()))

    @property
    def totals(self) -> NDArray[np.int64]:
        """Each request's access cost plus its paid swaps."""
        return self.access + self.paid_swaps
