"""Searching for the trace that comes nearest to a bound on the total, or goes furthest past it.

The search ranks many small patterns by a cheap and noisy fitness, hill-climbs from the best, and
then resizes them for as long as that helps. What it finds is a candidate: only the checks give
verdicts.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

import numpy as np

from lutui.engine.claims import Base, CostBound, on_the_total
from lutui.engine.trace import Trace
from lutui.support import progress
from lutui.support.forks import processor_time, time_in_calls
from verifier.checks import QUICK
from verifier.checks.totals import Totals
from verifier.fuzz.costs import FINAL_CYCLES, PatternCosts
from verifier.fuzz.patterns import Pattern, classic_patterns, cycles_of_sweeps, resized, varied
from verifier.subject import Subject

SWEPT_LIST, SMALL_LIST, LONGEST_LIST = 12, 24, 8_192
LONGEST_TRACE, MOST_CYCLES = 2_000_000, 1_200
FINALISTS = 3
CLIMBING_RUNS, FINAL_RUNS = 6, 24  # of a randomized algorithm, for one estimate
STEADY_REQUESTS = 5_000  # with more than so many, the noise is low, and fewer runs will do
CLIMBING_CYCLES = 4  # of which the first half is for warming up
TIMED_SECONDS = 0.1  # a class's runs must take this long for its speed to be judged
FAR_SLOWER = 4  # by at most this factor may a slow class make a search overrun its budget
NEAR = 0.8  # of a bound's factor
QUICK_WITNESS, SLOWEST = 0.5, 1e6  # seconds that a refutation takes


class Speed(NamedTuple):
    """Rough seconds for each part of a run, so that a budget buys the same search anywhere."""

    run: float
    request: float
    position: float


COMPILED, USERS, MUTANT = Speed(1e-4, 1e-7, 6e-11), Speed(4e-4, 2e-6, 3e-9), Speed(3e-4, 7e-6, 1e-8)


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
    _slowness: float = field(default=1, init=False)  # above 1 only for a class far slower than most

    def __post_init__(self) -> None:
        self._first_run = int(self.rng.integers(2**31))  # so that each search has its own coins

    def best(self, start_n: int = SMALL_LIST, more: Iterable[Pattern] = ()) -> list[Pattern]:
        """Run the search, and return the patterns that it ends with, the fittest first.

        It starts from the classic patterns, and from any `more` that it can afford to rank.
        """
        classics = classic_patterns(self.n or start_n, self.ks[0])
        if self.bound.base is Base.PRED:
            classics = [replace(start, predictor="lookahead") for start in classics]
        classics.sort(key=lambda start: start.length)
        fitnesses = {
            start: self._fitness(start, CLIMBING_RUNS)
            for start in classics
            if start is classics[0] or self._can_afford(start, CLIMBING_RUNS, 0.5)
        }
        fitnesses |= self._best_of(more)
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
            if fitness > self.enough:  # if that was luck, a larger one may still be past the bound
                return [grown, self._best_resizing(grown)[0]]
        return _fittest_first(fitnesses)

    def _best_of(self, patterns: Iterable[Pattern]) -> dict[Pattern, float]:
        """The fittest of many patterns. Each gets one run, and the better ones get more.

        This has a budget of its own, twice that of the rest of the search.
        """
        before, fitnesses = self.spent, {}
        for pattern in patterns:
            if self.spent - before > 2 * self.budget or not self._has_time:
                break
            if self._can_afford(pattern, 1, 0.02):
                fitnesses[pattern] = self._fitness(pattern, 1)
        better = _fittest_first(fitnesses)[: len(fitnesses) // 20 + FINALISTS]
        fitnesses = {pattern: self._fitness(pattern, CLIMBING_RUNS, 1) for pattern in better}
        self.spent = before
        return fitnesses

    def _climb(self, best: Pattern, fitness: float, share: float) -> Pattern:
        """Hill-climb until that share of the budget is spent, and return the best pattern."""
        while self.spent < share * self.budget and fitness <= self.enough and self._has_time:
            other = varied(best, self.rng, self.paid)
            while self.rng.random() < 0.4:
                other = varied(other, self.rng, self.paid)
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
        """Resize the pattern for as long as that helps. Returns the best, with its fitness."""
        latest, before = best, self.spent
        while 0 < fitness <= self.enough:
            allowed = self._allowance(fitness)
            if self.spent > min(before + allowed * self.budget, (1.5 + allowed) * self.budget):
                break
            other, its_fitness = self._best_resizing(latest, allowed / 5)
            if its_fitness > fitness * 1.0005:
                best, fitness = other, its_fitness
            elif latest is not best or not self._is_noisy:  # one setback may be noise
                break
            if other is latest:
                break
            latest = other
        return best, fitness

    def _allowance(self, fitness: float) -> float:
        """The share of the budget that resizing may spend on a pattern of this fitness."""
        return 1

    def _best_resizing(self, pattern: Pattern, share: float = 0.2) -> tuple[Pattern, float]:
        """The fittest resizing within that share of the budget; or the pattern itself and 0."""
        fitnesses = {
            other: self._fitness(other, CLIMBING_RUNS)
            for other in dict.fromkeys(map(self._as_measured, resized(pattern)))
            if other != self._as_measured(pattern) and self._is_in_range(other, pattern)
            if self._can_afford(other, CLIMBING_RUNS, share)
        }
        other = max(fitnesses, key=fitnesses.__getitem__, default=pattern)
        return other, self._final_fitness(other) if fitnesses else 0

    def _is_in_range(self, pattern: Pattern, before: Pattern) -> bool:
        """Whether a resized pattern has an n and an ε that the search may try."""
        fits = pattern.n == self.n if self.n else pattern.n <= LONGEST_LIST
        if pattern.k == before.k:
            return fits
        return fits and pattern.k in self.ks and self.subject.depends_on_eps(self.bound)

    def _final_fitness(self, pattern: Pattern) -> float:
        """The pattern's fitness from more runs, with coins that no climb has used."""
        return self._fitness(pattern, FINAL_RUNS, CLIMBING_RUNS)

    @property
    def _has_time(self) -> bool:
        """Whether the deadline, in processor time, is still ahead."""
        return processor_time() < self.deadline

    def seconds(self, pattern: Pattern, runs: float) -> float:
        """About how long it takes to find the pattern's costs from so many runs."""
        position = 7e-10 if pattern.predictor else 2e-10  # in PRED's run and OPT's schedules
        bases = 6 * COMPILED.run + pattern.length * (COMPILED.request + pattern.n * position)
        blocks = 2e-6 * len(pattern.blocks) * pattern.cycles
        return bases + blocks + self._usual_seconds(pattern) * self._slowness * runs

    def _usual_seconds(self, pattern: Pattern) -> float:
        """About how long one run takes, for an algorithm of the subject's kind."""
        swaps = sum(block.reverses for block in pattern.blocks) * pattern.cycles * pattern.n**2
        speed = MUTANT if self.subject.mutant else COMPILED if self.subject.compiles else USERS
        served = (pattern.length + swaps // 2) * (speed.request + pattern.n * speed.position)
        return speed.run + served

    def _can_afford(self, pattern: Pattern, runs: int, share: float) -> bool:
        """Whether finding the pattern's fitness takes at most that share of the budget."""
        pattern = self._as_measured(pattern)
        seconds = self.seconds(pattern, self.runs_for(pattern, runs) if self._is_noisy else 1)
        return seconds <= max(share * self.budget, 0.003) and self._has_time

    def _as_measured(self, pattern: Pattern) -> Pattern:
        """The pattern as it is run, to find its fitness."""
        return pattern

    def runs_for(self, pattern: Pattern, runs: int) -> int:
        """How many runs it gets in place of so many: fewer if it is long."""
        return min(max(runs * STEADY_REQUESTS // pattern.length, runs // 3, 1), runs)

    def _costs(self, pattern: Pattern, runs: int, first_run: int, spare: int = 0) -> PatternCosts:
        """Run the pattern, and charge that to the budget."""
        first_run += self._first_run
        numbers = range(first_run, first_run + self.runs_for(pattern, runs))
        before = time_in_calls()
        costs = PatternCosts(self.subject, pattern, numbers, spare)
        if (taken := time_in_calls() - before) > TIMED_SECONDS:
            allowed = FAR_SLOWER * self._usual_seconds(pattern) * len(costs.runs)
            self._slowness = max(self._slowness, taken / allowed)
        if len(numbers) > 1:
            self._is_noisy = len(costs.runs) > 1
        self.spent += self.seconds(pattern, len(costs.runs))
        return costs

    def _fitness(self, pattern: Pattern, runs: int, first_run: int = 0) -> float:
        """Run the pattern, and return the share of the bound that its cost uses."""
        costs = self._costs(pattern, runs, first_run)
        setting = costs.setting()
        limit = 0 if self.bound.not_applicable(setting) else float(self.bound.limit(setting))
        return costs.cost() / limit if limit else 0


@dataclass
class LongRunSearch(PatternSearch):
    """The same search by the ratio in the steady state, which no start-up or additive term sways.

    If it `seeks_witness`, a pattern past the bound's factor has a fitness above 1: `SLOWEST` over
    the seconds that it would take to refute the bound.
    """

    enough: float = SLOWEST / QUICK_WITNESS
    seeks_witness: bool = True

    def _allowance(self, fitness: float) -> float:
        """More where a refutation is near, and more still where it would take long as it is."""
        if not self.seeks_witness or fitness < NEAR:
            return 1
        return 3 if fitness <= 1 else min(max(SLOWEST / fitness / 5 / self.budget, 1), 8)

    def best(self, start_n: int = SMALL_LIST, more: Iterable[Pattern] = ()) -> list[Pattern]:
        """The fittest patterns. From the usual start, it also tries every short cycle of sweeps."""
        sweeps = cycles_of_sweeps(self.n or SWEPT_LIST, self.ks[0])
        if self.bound.base is Base.PRED:
            sweeps = (replace(each, predictor="lookahead") for each in sweeps)
        return super().best(start_n, chain(more, sweeps if start_n == SMALL_LIST else ()))

    def _as_measured(self, pattern: Pattern) -> Pattern:
        """The pattern with enough cycles for its first half to be over the start-up.

        In that half, OPT should pay about as much as it takes to fetch the items in use. And where
        ε matters, each of those should be requested several times 1/ε.
        """
        used = max(block.width(pattern.n) for block in pattern.blocks[pattern.opening :])
        length = pattern.length_with(1) - pattern.length_with(0)
        half = max(used * pattern.n / (length + used**2), CLIMBING_CYCLES / 2)
        if self.subject.depends_on_eps(self.bound):
            half = max(half, 4 * pattern.k * used / length)
        return replace(pattern, cycles=2 * math.ceil(half))

    def at_length(self, pattern: Pattern, share: float = 0.01) -> Pattern:
        """The same with more cycles still: at least as many as that share of the budget buys."""
        short = self._as_measured(pattern)
        bought = short.cycles * share * self.budget / self.seconds(short, 1)
        most = min(bought, short.cycles * LONGEST_TRACE / short.length, MOST_CYCLES)
        cycles = int(most) // FINAL_CYCLES * FINAL_CYCLES
        return replace(pattern, cycles=max(2 * short.cycles, FINAL_CYCLES, cycles))

    def _fitness(self, pattern: Pattern, runs: int, first_run: int = 0) -> float:
        """Run a few cycles of the pattern, and return its fitness."""
        return self._fitness_of(self._costs(self._as_measured(pattern), runs, first_run, spare=1))

    def _final_fitness(self, pattern: Pattern) -> float:
        """The fitness from more cycles too, for a few may be only on the way to a steady state."""
        costs = self._costs(self.at_length(pattern), FINAL_RUNS, CLIMBING_RUNS, spare=1)
        return self._fitness_of(costs)

    def _fitness_of(self, costs: PatternCosts) -> float:
        """The fitness that these costs give their pattern."""
        if (share := self.share_of(costs)) <= 1 or not self.seeks_witness:
            return share
        witness = costs.cheapest_witness(self.bound)
        return 1 + SLOWEST / self.seconds(*witness) if witness else 1

    def share_of(self, costs: PatternCosts) -> float:
        """The long-run ratio, as a share of the bound's factor."""
        setting = costs.setting()
        if self.bound.not_applicable(setting) or not (factor := self.bound.factor(setting)):
            return 0
        return min(costs.long_run_ratio(self.bound.base) / float(factor), 1e6)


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
    """The highest ratio of expected cost to PRED or OPT that two searches find, on a fixed trace.

    `budget` is in rough seconds. The arguments fix the result.
    """
    bound = on_the_total("ratio", "", "1", lambda _: 1, base)
    settings = subject, bound, [k], np.random.default_rng(seed), budget, n
    whole = PatternSearch(*settings, enough=math.inf)
    steady = LongRunSearch(*settings, enough=math.inf, seeks_witness=False)

    def checked(pattern: Pattern) -> Worst:
        totals = Totals(subject, subject.scenario(pattern.trace(), seed=seed + 1), QUICK)
        totals.estimate.sample_fully()
        least = totals.opt.upper if base is Base.OPT else totals.pred
        return Worst(totals.mean / max(least, 1), totals.scenario.trace, totals.estimate.method)

    with progress.listening(progress.Portion(lambda _: None, 0)):
        cycle = replace(steady.best()[0], cycles=1)
        # Its start-up is part of the trace, so it gets as many cycles as the budget allows.
        cycles = min(budget / steady.seconds(cycle, 4), LONGEST_TRACE / cycle.length, 200)
        longer = replace(cycle, cycles=max(int(cycles), 1))
        return max(checked(whole.best()[0]), checked(longer), key=lambda worst: worst.ratio)
