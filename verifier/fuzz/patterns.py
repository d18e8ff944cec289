"""Traces described by a few repeated blocks, so that one description fits any size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lutui.engine.trace import Trace, numbered
from lutui.predictors import predictor_named
from lutui.predictors.prediction import predict

MOST_BLOCKS = 10
FRONT = 0.0
CLAIRVOYANT = ("lookahead", "hostile")  # the predictors that help and hurt most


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
        return min(max(self.items, round(self.share * n)), n)

    def requests(self, n: int, most: int) -> np.ndarray:
        first = round(self.at * (n - self.width(n)))
        stretch = np.arange(first, first + self.width(n), dtype=np.int32)
        steps = np.arange(min(len(stretch) * self.run * self.sweeps, most)) // self.run
        return stretch[:: -1 if self.backwards else 1][steps % len(stretch)]


@dataclass(frozen=True)
class Pattern:
    n: int
    k: int
    blocks: tuple[Block, ...]
    opening: int = 0  # so many blocks are played once, and the others in cycles
    cycles: int = 1
    predictor: str | None = None  # makes PRED's free moves, in place of the blocks

    def played(self) -> tuple[Block, ...]:
        return self.blocks[: self.opening] + self.blocks[self.opening :] * self.cycles

    @property
    def length(self) -> int:
        sizes = [block.width(self.n) * block.run * block.sweeps for block in self.blocks]
        return sum(sizes[: self.opening]) + sum(sizes[self.opening :]) * self.cycles

    def trace(self, most: int = 10**7) -> Trace:
        """Its first `most` requests."""
        n, start, order = self.n, 0, np.arange(self.n, dtype=np.int32)
        parts = {block: block.requests(n, most) for block in self.blocks}
        played, orders = [], {}
        for block in self.played():
            if start >= most:
                break
            if block.reverses and not self.predictor:
                orders[start] = order = order[::-1].copy()
            played.append(block)
            start += len(parts[block])
        targets = [0 if block.to is None else 1 + round(block.to * (n - 1)) for block in played]
        to = np.repeat(np.array(targets, np.int32), [len(parts[block]) for block in played])
        requests = np.concatenate([parts[block] for block in played])
        trace = Trace(numbered(n), requests[:most], to[:most], orders, k=self.k)
        if self.predictor is None:
            return trace
        rule: Any = predictor_named(self.predictor)
        return replace(trace, to=predict(rule, trace).batch.to)

    def with_each(self, field: str, factor: int) -> "Pattern":
        """Its runs or its sweeps multiplied, where they are more than a fixed few."""
        blocks = tuple(
            replace(block, **{field: value * factor}) if value > 3 else block
            for block in self.blocks
            for value in [getattr(block, field)]
        )
        return replace(self, blocks=blocks)


def classics(n: int, k: int) -> list[Pattern]:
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


def larger(pattern: Pattern) -> Iterator[Pattern]:
    """The ways to double it."""
    wider = replace(pattern, n=2 * pattern.n)
    yield wider
    for field in ("run", "sweeps"):
        yield wider.with_each(field, 2)
        yield pattern.with_each(field, 2)
    yield replace(pattern, cycles=2 * pattern.cycles)


def varied(pattern: Pattern, rng: np.random.Generator, paid: bool) -> Pattern:
    """With one random change, which leaves n and ε alone."""

    def pick(*choices: Any) -> Any:
        return choices[rng.integers(len(choices))]

    def count(now: int) -> int:
        near = now + 1, now - 1, 2 * now, now // 2, round(now * rng.uniform(0.7, 1.4))
        return int(max(1, pick(*near, 1, 2, 3, pattern.k, pattern.n)))

    def changed(block: Block) -> Block:
        return replace(
            block,
            **pick(
                {"share": pick(0, 0, 0.25, 0.5, 1)},
                {"share": 0, "items": pick(1, 1, 2, 3, pattern.k + 1), "at": rng.random()},
                {"at": pick(0, 1, rng.random())},
                {"backwards": not block.backwards},
                {"run": count(block.run)},
                {"run": count(block.run)},
                {"sweeps": count(block.sweeps)},
                {"to": pick(None, FRONT, rng.random()), "reverses": paid and rng.random() < 0.3},
            ),
        )

    blocks, at, dice = list(pattern.blocks), int(rng.integers(len(pattern.blocks))), rng.random()
    if dice < 0.1:
        return replace(pattern, cycles=count(pattern.cycles), opening=pick(0, at))
    if dice < 0.15:
        return replace(pattern, predictor=pick(None, None, *CLAIRVOYANT))
    if dice < 0.25 and len(blocks) > 1:
        del blocks[at]
    elif dice < 0.5 and len(blocks) < MOST_BLOCKS:
        blocks.insert(rng.integers(len(blocks) + 1), changed(pick(blocks[at], Block())))
    else:
        blocks[at] = changed(blocks[at])
    return replace(pattern, blocks=tuple(blocks), opening=min(pattern.opening, len(blocks) - 1))
