"""Patterns: traces described by a few repeated blocks, so that one description fits any size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, product
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from lutui.engine.rule import Rule
from lutui.engine.trace import Trace, numbered
from lutui.predictors import predictor_named
from lutui.predictors.prediction import predict
from lutui.runs.recording import real_moves

T = TypeVar("T")

MOST_BLOCKS = 10
FRONT = 0.0
CLAIRVOYANT = ("lookahead", "hostile")  # the predictors that help and hurt most
FEW = 3  # a count up to this is part of a pattern's shape, and need not grow with it
LONGEST_RUNS = {1: 5, 2: 5, 3: 3, 4: 3}  # in an enumerated cycle, by its number of sweeps


@dataclass(frozen=True)
class Block:
    """Sweeps over a stretch of the starting list. Places on it are shares of its length."""

    share: float = 1.0  # of the items
    items: int = 1  # at least
    at: float = 1.0  # 0 is the front, and 1 the back
    backwards: bool = False
    run: int = 1  # requests in a row for each item
    sweeps: int = 1
    to: float | None = None  # where PRED moves each requested item, if it does
    reverses: bool = False  # PRED first pays to turn its list round

    def width(self, n: int) -> int:
        """How many items it sweeps over, on a list of n."""
        return min(max(self.items, round(self.share * n)), n)

    def requests(self, n: int, most: int) -> NDArray[np.int32]:
        """Its requests on a list of n items, cut off after `most`."""
        first = round(self.at * (n - self.width(n)))
        stretch = np.arange(first, first + self.width(n), dtype=np.int32)
        steps = np.arange(min(len(stretch) * self.run * self.sweeps, most)) // self.run
        return stretch[:: -1 if self.backwards else 1][steps % len(stretch)]


@dataclass(frozen=True)
class Pattern:
    """A trace on n items at ε = 1/k, as some opening blocks and then a cycle of blocks."""

    n: int
    k: int
    blocks: tuple[Block, ...]
    opening: int = 0  # so many blocks come once, and the others in cycles
    cycles: int = 1
    predictor: str | None = None  # makes PRED's free moves, in place of the blocks

    @property
    def length(self) -> int:
        """The number of requests in its trace."""
        return self.length_with(self.cycles)

    def length_with(self, cycles: int) -> int:
        """The number of requests in the opening and so many cycles."""
        sizes = [block.width(self.n) * block.run * block.sweeps for block in self.blocks]
        return sum(sizes[: self.opening]) + sum(sizes[self.opening :]) * cycles

    def trace(self, most: int = 10**7) -> Trace:
        """The trace that it describes, cut off after `most` requests."""
        n, order = self.n, np.arange(self.n, dtype=np.int32)
        parts = {block: block.requests(n, most) for block in self.blocks}
        start, used, orders = 0, [], {}
        for block in self.blocks[: self.opening] + self.blocks[self.opening :] * self.cycles:
            if start >= most:
                break
            if block.reverses and not self.predictor:
                orders[start] = order = order[::-1].copy()
            used.append(block)
            start += len(parts[block])
        targets = [0 if block.to is None else 1 + round(block.to * (n - 1)) for block in used]
        to = np.repeat(np.array(targets, np.int32), [len(parts[block]) for block in used])
        requests = np.concatenate([parts[block] for block in used])
        trace = Trace(numbered(n), requests[:most], to[:most], orders, k=self.k)
        if self.predictor is None:
            return trace
        rule = cast(Rule, predictor_named(self.predictor))
        return replace(trace, to=predict(rule, trace).batch.to)

    def scaled(self, n: int = 1, items: float = 1, run: float = 1, sweeps: int = 1) -> "Pattern":
        """The pattern with its list, its items in use, its runs and its sweeps times these.

        Where some runs are longer than `FEW`, the others stay as they are. Likewise with sweeps.
        """
        short_runs = FEW if any(block.run > FEW for block in self.blocks) else 0
        blocks = (
            replace(
                block,
                share=min(block.share * items / n, 1),
                items=block.items if block.share else math.ceil(block.items * items),
                run=max(round(block.run * run), 1) if block.run > short_runs else block.run,
                sweeps=block.sweeps * sweeps if block.sweeps > FEW else block.sweeps,
            )
            for block in self.blocks
        )
        return replace(self, n=self.n * n, blocks=tuple(blocks))


def classic_patterns(n: int, k: int) -> list[Pattern]:
    """The literature's bad sequences. PRED never moves, unless that is said."""
    up, down, tail = Block(), Block(backwards=True), Block(share=0, backwards=True)
    every: list[tuple[Block, ...]] = [
        (down,),  # MTF pays twice what staying put does
        (replace(up, run=2),),  # so does TIMESTAMP against MTF, and COMB pays 1.6 times
        (replace(up, run=3),),
        (up, replace(up, run=2)),  # BIT pays 13/8 times
        (up, up, replace(down, run=2)),
        (replace(down, run=2), replace(up, run=2)),
        (replace(up, run=n),),  # frequency count learns too late
        (replace(tail, items=2, sweeps=4 * n),),  # transpose swaps the last two for ever
        (replace(tail, run=8 * n),),  # following PRED never brings the item forward
        (replace(tail, run=3 * k),),  # nor does waiting for heads, or for savings
        (replace(down, share=0.5, run=3 * k),),
        (replace(down, to=FRONT), replace(down, share=0.25, run=n)),  # PRED buries them first
    ]
    return [Pattern(n, k, blocks) for blocks in every]


def cycles_of_sweeps(n: int, k: int) -> Iterator[Pattern]:
    """Every short cycle of sweeps over the whole list, the shortest first.

    The first sweep is from the back, for the other way only renames the items. A rotation counts as
    another cycle, for it meets the algorithm in another state.
    """
    for count, longest in LONGEST_RUNS.items():
        runs = range(1, longest + 1)
        sweeps = [Block(backwards=way, run=run) for run in runs for way in (True, False)]
        for blocks in product(sweeps, repeat=count):
            repeats = any(blocks == blocks[at:] + blocks[:at] for at in range(1, count))
            if blocks[0].backwards and not repeats:
                yield Pattern(n, k, blocks)


def lifted(trace: Trace, opening: int, backwards: bool) -> Pattern:
    """A trace on a short list as a pattern, in which each item stands for a stretch of the list.

    So on a longer list, any two items of different stretches get the requests that those two got.
    The first `opening` requests come once, and the others are the cycle.
    """
    assert trace.k is not None
    last, rows = trace.n - 1, list(zip(trace.requests, real_moves(trace), strict=True))

    def blocks(rows: list[tuple[int, int]]) -> Iterator[Block]:
        for (item, to), run in groupby(rows):
            target = float(to - 1) / last if to else None
            yield Block(1 / trace.n, 1, float(item) / last, backwards, len([*run]), to=target)

    first, cycle = [*blocks(rows[:opening])], [*blocks(rows[opening:])]
    return Pattern(trace.n, trace.k, (*first, *cycle), len(first))


def resized(pattern: Pattern) -> Iterator[Pattern]:
    """The pattern with each of its sizes changed alone, and with those that go together.

    The sizes are the list, the items in use, the runs, the sweeps, the cycles and 1/ε. The first
    three also grow by a factor of 1/ε, which is what it takes to matter to some algorithms. Last
    comes each block of a short cycle alone, which may do as well at this size.
    """
    for times in {2, pattern.k}:
        yield pattern.scaled(n=times, items=times)
        yield pattern.scaled(n=times)
        yield pattern.scaled(run=times)
    yield pattern.scaled(n=2, items=2, run=2)
    yield pattern.scaled(n=2, run=2)
    yield pattern.scaled(n=2, sweeps=2)
    yield pattern.scaled(sweeps=2)
    for factor in (2, 1 / 2):
        yield pattern.scaled(items=factor)
    for factor in (3 / 2, 2 / 3):
        yield pattern.scaled(run=factor)
    yield replace(pattern, cycles=2 * pattern.cycles)
    yield replace(pattern, k=2 * pattern.k)
    yield replace(pattern, k=2 * pattern.k).scaled(n=2, run=2)
    if not pattern.opening and 1 < len(pattern.blocks) <= max(LONGEST_RUNS):
        yield from (replace(pattern, blocks=(block,)) for block in pattern.blocks)


def varied(pattern: Pattern, rng: np.random.Generator, paid: bool) -> Pattern:
    """The pattern with one random change, but not of n or ε. If `paid`, PRED may pay for swaps."""

    def pick(*choices: T) -> T:
        return choices[rng.integers(len(choices))]

    def count(now: int) -> int:
        """A random new value for a count: near what it is now, or a natural one."""
        near = now + 1, now - 1, 2 * now, now // 2, round(now * rng.uniform(0.7, 1.4))
        return int(max(1, pick(*near, 1, 2, 3, pattern.k, pattern.n)))

    def changed(block: Block) -> Block:
        """The block with one random change."""
        return pick(
            replace(block, share=pick(0, 0, 0.25, 0.5, 1)),
            replace(block, share=0, items=pick(1, 1, 2, 3, pattern.k + 1), at=rng.random()),
            replace(block, at=pick(0, 1, rng.random())),
            replace(block, backwards=not block.backwards),
            replace(block, run=count(block.run)),
            replace(block, run=count(block.run)),
            replace(block, sweeps=count(block.sweeps)),
            replace(
                block, to=pick(None, FRONT, rng.random()), reverses=paid and rng.random() < 0.3
            ),
        )

    blocks = list(pattern.blocks)
    at, draw = int(rng.integers(len(blocks))), rng.random()
    if draw < 0.1:
        return replace(pattern, cycles=count(pattern.cycles), opening=pick(0, at))
    if draw < 0.15:
        return replace(pattern, predictor=pick(None, None, *CLAIRVOYANT))
    if draw < 0.25 and len(blocks) > 1:
        del blocks[at]
    elif draw < 0.5 and len(blocks) < MOST_BLOCKS:
        blocks.insert(rng.integers(len(blocks) + 1), changed(pick(blocks[at], Block())))
    else:
        blocks[at] = changed(blocks[at])
    return replace(pattern, blocks=tuple(blocks), opening=min(pattern.opening, len(blocks) - 1))
