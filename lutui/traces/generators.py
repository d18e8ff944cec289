"""Made-up traces. To add a generator, define a dataclass here with a `draw` method."""

import math
import string
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lutui.engine.trace import Probabilities, Trace
from lutui.support import progress
from lutui.support.spec import Catalogue, require, whole_number
from lutui.traces.keys import MAX_ITEMS, MAX_REQUESTS, STEP

Items = NDArray[np.int32]
Floats = NDArray[np.float64]
Drawn = tuple[Items, Probabilities | None]

MAX_CHANGES = 20_000_000  # to a generator's true distribution, which the trace keeps


def _draw_in_steps(m: int, draw: Callable[[int, int], NDArray[np.integer]]) -> Items:
    """m requests, from calls of `draw(start, end)` on one stretch after another, with progress."""
    requests = np.empty(m, np.int32)
    with progress.task("Generating requests", m) as advance:
        for start in range(0, m, STEP):
            end = min(m, start + STEP)
            requests[start:end] = draw(start, end)
            advance(end - start)
    return requests


def _draw_fixed(rng: np.random.Generator, weights: Floats, m: int) -> Items:
    """m items, drawn independently by their weights.

    A table of equal slices of [0, 1) spares most draws a binary search.
    """
    slices = 1 << min(23, (16 * len(weights)).bit_length())
    bounds = weights.cumsum()
    bounds = bounds[:-1] * (slices / bounds[-1])
    edges = bounds.searchsorted(np.arange(slices + 1), side="right").astype(np.int32)
    table = np.where(edges[:-1] == edges[1:], edges[:-1], -1)

    def draw(start: int, end: int) -> Items:
        points = rng.random(end - start) * slices
        items: Items = table.take(points.astype(np.intp))
        split = np.flatnonzero(items < 0)
        items[split] = bounds.searchsorted(points[split], side="right")
        return items

    return _draw_in_steps(m, draw)


def _draw_growing(
    rng: np.random.Generator, n: int, m: int, block: int, chosen: Items, log_gains: Floats
) -> Items:
    """m draws from n weights that start at 1. After each block, `block` more gains are added.

    Picking an item by its weight is picking one of the gains so far by its size, and taking the
    item that it went to. The gains only accumulate, so one running total serves every request.
    """
    owners = np.concatenate([np.arange(n, dtype=np.int32), chosen])
    log_totals = np.logaddexp.accumulate(np.concatenate([np.zeros(n), log_gains]))

    def draw(start: int, end: int) -> Items:
        last_gain = n - 1 + np.arange(start, end) // block * block
        points = log_totals[last_gain] - rng.standard_exponential(end - start)
        return owners[log_totals.searchsorted(points)]

    return _draw_in_steps(m, draw)


def _accumulate_by_item(operation: np.ufunc, items: Items, values: Floats) -> Floats:
    """At each index, `operation` accumulated over the values of that index's item so far."""
    # numpy sorts 16-bit numbers in linear time.
    order = items.astype(np.min_scalar_type(items.max(initial=0))).argsort(kind="stable")
    grouped = values[order]
    counts = np.bincount(items)
    ends = counts.cumsum()
    for start, end in np.stack([ends - counts, ends], axis=1)[counts > 1].tolist():
        operation.accumulate(grouped[start:end], out=grouped[start:end])
    totals = np.empty_like(values)
    totals[order] = grouped
    return totals


@dataclass(frozen=True)
class Generator(ABC):
    """A kind of made-up trace. Its fields are the keys of its SPEC."""

    n: int = 100  # items
    m: int = 10_000  # requests

    def __post_init__(self) -> None:
        self.require_within("n", 1, MAX_ITEMS)
        self.require_within("m", 1, MAX_REQUESTS)
        self.check()

    def check(self) -> None:  # noqa: B027 (not every generator has more to check)
        """Refuse parameters that make no sense."""

    def require_within(self, name: str, low: float, high: float) -> None:
        """Refuse the parameter `name` unless it is from `low` to `high`."""
        value = getattr(self, name)
        require(low <= value <= high, f"{name} must be from {low:,} to {high:,}, not {value:,}")

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Drawn:
        """The requests, and the distribution that they came from if there is one."""


GENERATORS = Catalogue[Generator]("generator")


def generate(spec: str, seed: int = 0) -> Trace:
    """The trace that a SPEC such as `zipf:n=1000,m=100000` and a seed stand for."""
    generator = GENERATORS.build(spec)
    requests, probabilities = generator.draw(random_stream(seed, "requests"))
    n = generator.n
    names = list(string.ascii_lowercase[:n] if n <= 26 else map(str, range(1, n + 1)))
    return Trace(names, requests, probabilities=probabilities, title=GENERATORS.spell(generator))


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """A random generator fixed by the seed and the purpose, and independent of the coins."""
    seed = whole_number(seed, "the seed")
    key = zlib.crc32(purpose.encode())
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[key]))


def _changes(at: ArrayLike, item: ArrayLike, weight: ArrayLike) -> Probabilities:
    """Changes to the true distribution, from times, items and weights that broadcast together."""
    at, item, weight = map(np.ravel, np.broadcast_arrays(at, item, weight))
    return Probabilities(at.astype(np.int64), item.astype(np.int32), weight.astype(np.float64))


@GENERATORS.add("uniform")
@dataclass(frozen=True)
class Uniform(Generator):
    """Every item is equally likely."""

    def draw(self, rng: np.random.Generator) -> Drawn:
        return rng.integers(self.n, size=self.m, dtype=np.int32), _changes([], [], [])


@GENERATORS.add("zipf")
@dataclass(frozen=True)
class Zipf(Generator):
    """The item of rank r has weight 1/r^s; ranks are shuffled."""

    s: float = 1.0

    def check(self) -> None:
        self.require_within("s", 0, 100)

    def draw(self, rng: np.random.Generator) -> Drawn:
        log_weights = -self.s * np.log(rng.permutation(self.n) + 1)
        requests = _draw_fixed(rng, np.exp(log_weights), self.m)
        return requests, _changes(0, np.arange(self.n), log_weights)


@dataclass(frozen=True)
class _Drift(Generator):
    """The paper's experiments: after each block of requests, as many random items gain weight."""

    block: int = 1

    def check(self) -> None:
        self.require_within("m", 1, MAX_CHANGES)
        self.require_within("block", 1, MAX_REQUESTS)

    @abstractmethod
    def grow(self, chosen: Items) -> tuple[Floats, Floats]:
        """The logarithms of each chosen item's gain and new weight. All weights start at 1."""

    def draw(self, rng: np.random.Generator) -> Drawn:
        updates = (self.m - 1) // self.block * self.block
        chosen = rng.integers(self.n, size=updates, dtype=np.int32)
        log_gains, log_weights = self.grow(chosen)
        requests = _draw_growing(rng, self.n, self.m, self.block, chosen, log_gains)
        at = (np.arange(updates, dtype=np.int64) // self.block + 1) * self.block
        return requests, Probabilities(at, chosen, log_weights)


@GENERATORS.add("drift-decay")
@dataclass(frozen=True)
class DriftDecay(_Drift):
    """The paper's: probabilities shrink by gamma, and a random item gets the rest."""

    gamma: float = 0.9

    def check(self) -> None:
        super().check()
        require(0 < self.gamma < 1, f"gamma must be above 0 and below 1, not {self.gamma}")

    def grow(self, chosen: Items) -> tuple[Floats, Floats]:
        # Shrinking all the others is the same as making each gain 1/gamma times the last.
        steps = np.arange(1, len(chosen) + 1)
        log_gains = math.log(self.n * (1 - self.gamma)) - steps * math.log(self.gamma)
        return log_gains, np.logaddexp(0, _accumulate_by_item(np.logaddexp, chosen, log_gains))


@GENERATORS.add("drift-mult")
@dataclass(frozen=True)
class DriftMult(_Drift):
    """The paper's: a random item's weight is multiplied by gamma."""

    gamma: float = 1.25

    def check(self) -> None:
        super().check()
        require(self.gamma > 1, f"gamma must be above 1, not {self.gamma}")

    def grow(self, chosen: Items) -> tuple[Floats, Floats]:
        times_chosen = _accumulate_by_item(np.add, chosen, np.ones(len(chosen)))
        log_weights = times_chosen * math.log(self.gamma)
        return log_weights + math.log((self.gamma - 1) / self.gamma), log_weights


@GENERATORS.add("locality")
@dataclass(frozen=True)
class Locality(Generator):
    """With probability p, repeats one of the last window requests; else uniform."""

    p: float = 0.8
    window: int = 10

    def check(self) -> None:
        self.require_within("m", 1, MAX_CHANGES // 2)
        self.require_within("p", 0, 1)
        self.require_within("window", 1, MAX_REQUESTS)

    def draw(self, rng: np.random.Generator) -> Drawn:
        now = np.arange(self.m)
        back = rng.integers(1, np.clip(now, 1, self.window), endpoint=True)
        # Follow each copy back to the uniform request that it came from, doubling the stride.
        origin = np.where(rng.random(self.m) < self.p, np.maximum(now - back, 0), now)
        while not np.array_equal(further := origin[origin], origin):
            origin = further
        requests = rng.integers(self.n, size=self.m, dtype=np.int32)[origin]

        # An item's weight is its count in the window: after each request one leaves, one enters.
        pairs = np.stack([now[:-1] - self.window, now[:-1]], axis=1).ravel()
        real = np.flatnonzero(pairs >= 0)
        items = requests[pairs[real]]
        counts = _accumulate_by_item(np.add, items, real % 2 * 2.0 - 1)
        weights = counts if self.p > 0 else np.zeros_like(counts)
        return requests, Probabilities(real // 2 + 1, items, weights)


@GENERATORS.add("phases")
@dataclass(frozen=True)
class Phases(Generator):
    """In each phase of this length, a few hot items get a share p of the requests."""

    length: int = 1000
    hot: int = 5
    p: float = 0.9

    def check(self) -> None:
        self.require_within("length", 1, MAX_REQUESTS)
        self.require_within("hot", 1, MAX_ITEMS)
        self.require_within("p", 0, 1)
        most = MAX_CHANGES // 2
        require(self.m * self.hot <= most * self.length, f"hot × m / length is limited to {most:,}")

    def draw(self, rng: np.random.Generator) -> Drawn:
        starts = np.arange(0, self.m, self.length)[:, None]
        width = min(self.hot, self.n)
        runs = rng.integers(self.n, size=starts.shape) + np.arange(width)
        hot = rng.permutation(self.n)[runs % self.n]

        def draw(start: int, end: int) -> Items:
            size = end - start
            favoured = hot[np.arange(start, end) // self.length, rng.integers(width, size=size)]
            return np.where(rng.random(size) < self.p, favoured, rng.integers(self.n, size=size))

        cooled_then_hot = np.hstack([np.roll(hot, 1, axis=0), hot])
        weights = np.repeat([0, self.p], width)
        return _draw_in_steps(self.m, draw), _changes(starts, cooled_then_hot, weights)


@GENERATORS.add("round-robin")
@dataclass(frozen=True)
class RoundRobin(Generator):
    """Every item in turn, from the back of the list: the worst case for MTF."""

    def draw(self, rng: np.random.Generator) -> Drawn:
        return np.resize(np.arange(self.n, dtype=np.int32)[::-1], self.m), None
