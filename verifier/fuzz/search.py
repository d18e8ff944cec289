"""Searching for the trace that comes nearest to a bound on the total, or goes furthest past it.

A *pattern* describes a trace by a few repeated blocks, so that one description fits any size. The
search hill-climbs on small patterns, by a cheap and noisy fitness, and then doubles the best of
them for as long as that helps. What it finds is a candidate: only the checks give verdicts.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache
from typing import NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.classical import Mtf
from lutui.algorithms.pred import Pred
from lutui.engine.claims import Base, CostBound, Setting, on_the_total
from lutui.engine.rule import Rule
from lutui.engine.trace import Trace, numbered
from lutui.predictors import predictor_named
from lutui.predictors.clairvoyant import Lookahead
from lutui.predictors.prediction import predict
from lutui.support import progress
from lutui.support.forks import processor_time
from verifier.checks import QUICK
from verifier.checks.totals import Totals
from verifier.subject import Subject

T = TypeVar("T")

MOST_BLOCKS = 10
FRONT = 0.0
CLAIRVOYANT = ("lookahead", "hostile")  # the predictors that help and hurt most

SMALL_LIST, LONGEST_LIST = 24, 4_096
FINALISTS = 3
CLIMBING_RUNS, FINAL_RUNS = 6, 24  # of a randomized algorithm, for one estimate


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
        sizes = [block.width(self.n) * block.run * block.sweeps for block in self.blocks]
        return sum(sizes[: self.opening]) + sum(sizes[self.opening :]) * self.cycles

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

    def with_doubled(self, attribute: str) -> "Pattern":
        """The pattern with each block's `run` or `sweeps` doubled, unless that is only a few."""
        blocks = list(self.blocks)
        for at, block in enumerate(blocks):
            if (value := getattr(block, attribute)) > 3:
                blocks[at] = replace(block, **{attribute: 2 * value})
        return replace(self, blocks=tuple(blocks))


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


def doublings(pattern: Pattern) -> Iterator[Pattern]:
    """The ways to make the pattern twice as large: in items, runs, sweeps or cycles."""
    wider = replace(pattern, n=2 * pattern.n)
    yield wider
    for attribute in ("run", "sweeps"):
        yield wider.with_doubled(attribute)
        yield pattern.with_doubled(attribute)
    yield replace(pattern, cycles=2 * pattern.cycles)


def mutated(pattern: Pattern, rng: np.random.Generator, paid: bool) -> Pattern:
    """The pattern with one random change, which leaves n and ε alone."""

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


class Speed(NamedTuple):
    """Rough seconds for each part of a run, so that a budget buys the same search anywhere."""

    run: float
    request: float
    position: float


COMPILED, PLAIN = Speed(1e-4, 1e-7, 3e-11), Speed(3e-4, 7e-6, 1e-8)


@dataclass
class PatternSearch:
    """A search for the patterns that use the largest share of a bound: their *fitness*."""

    subject: Subject
    bound: CostBound
    ks: Sequence[int]  # it starts with the first
    rng: np.random.Generator
    budget: float  # in `Speed`'s seconds
    n: int | None = None  # only this list length
    paid: bool = False
    enough: float = 1  # of the bound
    deadline: float = math.inf  # in processor time, for a class far slower than most
    spent: float = 0
    _is_noisy: bool = field(default=True, init=False)  # whether the last fitness was sampled

    def best(self, start_n: int = SMALL_LIST) -> list[Pattern]:
        """Run the search, and return the patterns that it ends with, the fittest first."""
        n = self.n or start_n
        starts = classic_patterns(n, self.ks[0])
        if self.bound.base is Base.PRED:
            starts = [replace(start, predictor="lookahead") for start in starts]
        starts.sort(key=lambda start: start.length)
        fitnesses = {
            start: self._fitness(start, CLIMBING_RUNS)
            for start in starts
            if start is starts[0] or self._can_afford(start, CLIMBING_RUNS, 0.5)
        }
        starts = _fittest_first(fitnesses)[:FINALISTS]
        shares = (0.3, 0.5) if self.n is None else (0.4, 0.65, 0.9)
        climbs = [
            self._climb(start, fitnesses[start], share)
            for start, share in zip(starts, shares, strict=False)
        ]
        # A climb overrates what suits its own coins, so the finalists get others.
        fitnesses = {each: self._final_fitness(each) for each in dict.fromkeys(climbs + starts)}
        for start in _fittest_first(fitnesses):
            grown, fitness = self._grow(start, fitnesses.pop(start))
            fitnesses[grown] = fitness
            if fitness > self.enough:  # if that was luck, its double may still be past the bound
                return [grown, self._best_doubling(grown)[0]]
        return _fittest_first(fitnesses)

    def _climb(self, best: Pattern, fitness: float, share: float) -> Pattern:
        """Hill-climb until that share of the budget is spent, and return the best pattern."""
        while self.spent < share * self.budget and fitness <= self.enough and self._has_time:
            other = mutated(best, self.rng, self.paid)
            while self.rng.random() < 0.4:
                other = mutated(other, self.rng, self.paid)
            if self.rng.random() < 0.1:
                other = replace(other, k=int(self.rng.choice(self.ks)))
            if not self._can_afford(other, CLIMBING_RUNS, 0.02):
                self.spent += COMPILED.run
                continue
            # A longer pattern must be a little fitter, for it takes more of the budget.
            found = self._fitness(other, CLIMBING_RUNS)
            if found >= fitness * (other.length / best.length) ** 0.002:
                best, fitness = other, found
        return best

    def _grow(self, best: Pattern, fitness: float) -> tuple[Pattern, float]:
        """Double the pattern for as long as that helps. Returns the best, with its fitness.

        It stops just past the bound: a sample of runs on a longer trace would take longer.
        """
        latest, until = best, min(self.spent + self.budget / 2, 2.5 * self.budget)
        while 0 < fitness <= self.enough and self.spent < until:
            other, its_fitness = self._best_doubling(latest)
            if its_fitness > fitness * 1.0005:
                best, fitness = other, its_fitness
            elif latest is not best or not self._is_noisy:  # one setback may be noise
                break
            if other is latest:
                break
            latest = other
        return best, fitness

    def _best_doubling(self, pattern: Pattern) -> tuple[Pattern, float]:
        """The fittest affordable doubling and its fitness; or the pattern itself and 0."""
        fitnesses = {
            other: self._fitness(other, CLIMBING_RUNS)
            for other in dict.fromkeys(doublings(pattern))
            if other != pattern and (other.n == self.n if self.n else other.n <= LONGEST_LIST)
            if self._can_afford(other, CLIMBING_RUNS, 0.2)
        }
        other = max(fitnesses, key=fitnesses.__getitem__, default=pattern)
        noisy = self._is_noisy and other is not pattern
        return other, self._final_fitness(other) if noisy else fitnesses.get(other, 0)

    def _final_fitness(self, pattern: Pattern) -> float:
        """The pattern's fitness from more runs, with coins that no climb has used."""
        return self._fitness(pattern, FINAL_RUNS, CLIMBING_RUNS)

    @property
    def _has_time(self) -> bool:
        """Whether the deadline, in processor time, is still ahead."""
        return processor_time() < self.deadline

    def _seconds(self, pattern: Pattern, runs: int) -> float:
        """About how long it takes to find the pattern's fitness from so many runs."""
        bases = 6 * COMPILED.run + pattern.length * (COMPILED.request + pattern.n * 5e-10)
        blocks = 2e-6 * len(pattern.blocks) * pattern.cycles
        swaps = sum(block.reverses for block in pattern.blocks) * pattern.cycles * pattern.n**2
        speed = COMPILED if self.subject.compiles else PLAIN
        once = speed.run + (pattern.length + swaps // 2) * (
            speed.request + pattern.n * speed.position
        )
        return bases + blocks + once * (runs if self._is_noisy else 1)

    def _can_afford(self, pattern: Pattern, runs: int, share: float) -> bool:
        """Whether finding the pattern's fitness takes at most that share of the budget."""
        return self._seconds(pattern, runs) <= max(share * self.budget, 0.003) and self._has_time

    def _fitness(self, pattern: Pattern, runs: int, first_run: int = 0) -> float:
        """Run the pattern, and return the share of the bound that its cost uses.

        OPT is taken as the best schedule that is quick to find. A noisy mean is marked down, or the
        climb would go after luck.
        """
        trace, model = pattern.trace(), self.subject.cost_model
        scenario, m = self.subject.scenario(trace), len(trace)
        batch = scenario.prediction.batch

        @cache
        def pred() -> int:
            """What PRED pays for the trace."""
            cost = scenario.cost(Pred()) if batch.pays else scenario.prediction.raw_cost
            return model.convert(cost.total, m)

        @cache
        def opt() -> int:
            """An upper bound on OPT: the cheapest of three quick schedules."""
            costs = (predict(rule, trace).raw_cost.total for rule in (Lookahead(), Mtf()))
            return min(pred(), model.convert(min(costs), m))

        setting = Setting(trace.n, pattern.k, model, m, int(batch.pred_swaps().sum()), pred, opt)
        algorithm, costs = self.subject.tested, list[float]()
        if (exact := scenario.start(algorithm).expected_costs(batch)) is not None:
            costs = [float(np.sum(exact))]
        else:
            for run in range(first_run, first_run + runs):
                runner = scenario.start(algorithm)
                costs.append(scenario.cost(algorithm, run, runner).total)
                if not (runner.randomized and self._has_time):
                    break
        self._is_noisy = len(costs) > 1
        self.spent += self._seconds(pattern, len(costs))
        limit = 0 if self.bound.not_applicable(setting) else float(self.bound.limit(setting))
        cost = float(np.mean(costs) - np.std(costs) / math.sqrt(len(costs)))
        return model.convert(cost, m) / limit if limit else 0


def _fittest_first(fitnesses: dict[Pattern, float]) -> list[Pattern]:
    return sorted(fitnesses, key=fitnesses.__getitem__, reverse=True)


class Worst(NamedTuple):
    """The worst trace that a search found, and its ratio."""

    ratio: Fraction  # to OPT, it is against the upper end, so the true one is no lower
    trace: Trace
    method: str  # how the expected cost was found: exactly, or from fresh runs


def worst_found(
    subject: Subject, base: Base, k: int, budget: float, n: int | None = None, seed: int = 0
) -> Worst:
    """The highest ratio of expected cost to PRED or OPT that a search finds, on a fixed trace.

    `budget` is in rough seconds. The arguments fix the result.
    """
    bound = on_the_total("ratio", "", "1", lambda _: 1, base)
    rng = np.random.default_rng(seed)
    search = PatternSearch(subject, bound, [k], rng, budget, n, enough=math.inf)
    with progress.listening(progress.Portion(lambda _: None, 0)):
        trace = search.best()[0].trace()
        totals = Totals(subject, subject.scenario(trace, seed=seed + 1), QUICK)
        totals.estimate.sample_fully()
        least = totals.opt.upper if base is Base.OPT else totals.pred
        return Worst(totals.mean / max(least, 1), trace, totals.estimate.method)
