"""Traces aimed at an algorithm that changes between PRED's list and MTF's."""

import numpy as np
from numpy.typing import NDArray

from lutui.engine.trace import Trace, numbered

LATE = 2**15  # requests: past the first batch in which a trace is served


def _trace(n: int, k: int, requests: NDArray[np.int64], to: NDArray[np.int64] | None) -> Trace:
    targets = np.zeros(len(requests)) if to is None else to
    return Trace(numbered(n), requests.astype(np.int32), targets.astype(np.int32), k=k)


def bursts(n: int, k: int, m: int, rng: np.random.Generator) -> Trace:
    """PRED never moves. Each item in turn is repeated for about as long as it takes to leave."""
    items = np.arange(n - 1, n - 1 - rng.integers(1, min(n, 6) + 1), -1)
    length = max(1, round(k * rng.uniform(0.5, 6)))
    return _trace(n, k, np.resize(np.repeat(items, length), m), None)


def there_and_back(n: int, k: int, m: int, rng: np.random.Generator) -> Trace:
    """One item until MTF is well ahead, then sweeps that cost MTF twice what they cost PRED."""
    depth, parts, length = int(rng.integers(2, min(n, 40) + 1)), [], 0
    while length < m:
        lure = np.full(rng.integers(1, 2 * k * depth + 2), rng.integers(depth // 2, depth))
        parts += [lure, np.tile(np.arange(depth), rng.integers(1, 2 * k + 2))]
        length += len(parts[-2]) + len(parts[-1])
    return _trace(n, k, np.concatenate(parts)[:m], None)


def far_apart(n: int, k: int, m: int, rng: np.random.Generator) -> Trace:
    """A sweep drives the lists apart; then an item that PRED left behind is repeated."""
    sweep = np.arange(rng.integers(1, min(n, max(m // 2, 1)) + 1))
    requests = np.concatenate([sweep, np.full(m, rng.integers(n // 2, n))])[:m]
    moves = rng.integers(1, n + 1, m) * (rng.random(m) < rng.random()) * (np.arange(m) < len(sweep))
    return _trace(n, k, requests, moves)


def narrow_margin(n: int, k: int, m: int, rng: np.random.Generator) -> Trace:
    """Nothing is saved until the very end, so that savings and not the lead set thrifty's stake,
    which is then no whole number. Sweeps take its margin to just below 0."""
    ending = np.concatenate([[1], np.full(5 * k, 2), np.tile([0, 1, 2], 3)])[:m] % n
    return _trace(n, k, np.pad(ending, (min(m - len(ending), LATE), 0)), None)


ADVERSARIES = {
    "bursts": bursts,
    "there and back": there_and_back,
    "far apart": far_apart,
    "narrow margin": narrow_margin,
}
