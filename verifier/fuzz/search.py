"""Searching for the trace that comes nearest to a bound on the total, or goes furthest past it.

It climbs on small patterns, by a cheap and noisy estimate, and then doubles the best of them for
as long as that helps. What it finds is a candidate: only the checks give verdicts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from lutui.algorithms.classical import Mtf
from lutui.algorithms.pred import Pred
from lutui.engine.claims import Base, CostBound, Setting, on_the_total
from lutui.engine.trace import Trace
from lutui.predictors.clairvoyant import Lookahead
from lutui.predictors.prediction import predict
from lutui.support import progress
from lutui.support.forks import processor_time
from verifier.checks.claims import QUICK, totals_of
from verifier.fuzz.patterns import Pattern, classics, larger, varied
from verifier.subject import Subject

SMALL_LIST, LONGEST_LIST = 24, 4_096
FINALISTS = 3
CLIMBING_RUNS, FINAL_RUNS = 6, 24  # of a randomized algorithm, for one estimate


class Speed(NamedTuple):
    """Rough seconds, so that a budget buys the same search on any machine."""

    run: float
    request: float
    position: float


COMPILED, PLAIN = Speed(1e-4, 1e-7, 3e-11), Speed(3e-4, 7e-6, 1e-8)


def seconds_for(subject: Subject, n: int, requests: int) -> float:
    """About what one run takes."""
    speed = COMPILED if subject.compiles else PLAIN
    return speed.run + requests * (speed.request + n * speed.position)


@dataclass
class Search:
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
    _runs_matter: bool = field(default=True, init=False)

    def best(self, start_n: int = SMALL_LIST) -> list[Pattern]:
        """The highest first."""
        n = self.n or start_n
        starts = classics(n, self.ks[0])
        if self.bound.base is Base.PRED:
            starts = [replace(start, predictor="lookahead") for start in starts]
        starts.sort(key=lambda start: start.length)
        heights = {
            start: self._height(start, CLIMBING_RUNS)
            for start in starts
            if start is starts[0] or self._affords(start, CLIMBING_RUNS, 0.5)
        }
        starts = sorted(heights, key=heights.__getitem__, reverse=True)[:FINALISTS]
        shares = (0.3, 0.5) if self.n is None else (0.4, 0.65, 0.9)
        climbs = [
            self._climbed(start, heights[start], share)
            for start, share in zip(starts, shares, strict=False)
        ]
        # A climb overrates what suits its own coins, so the finalists get others.
        heights = {each: self._final_height(each) for each in dict.fromkeys(climbs + starts)}
        for start in sorted(heights, key=heights.__getitem__, reverse=True):
            grown, height = self._grown(start, heights.pop(start))
            heights[grown] = height
            if height > self.enough:  # if that was luck, its double may still be past the bound
                return [grown, self._doubled(grown)[0]]
        return sorted(heights, key=heights.__getitem__, reverse=True)

    def _climbed(self, best: Pattern, height: float, share: float) -> Pattern:
        """Until that share of the budget is spent."""
        while self.spent < share * self.budget and height <= self.enough and self._has_time:
            other = varied(best, self.rng, self.paid)
            while self.rng.random() < 0.4:
                other = varied(other, self.rng, self.paid)
            if self.rng.random() < 0.1:
                other = replace(other, k=int(self.rng.choice(self.ks)))
            if not self._affords(other, CLIMBING_RUNS, 0.02):
                self.spent += COMPILED.run
                continue
            # Length must earn its keep, or it would eat the budget.
            found = self._height(other, CLIMBING_RUNS)
            if found >= height * (other.length / best.length) ** 0.002:
                best, height = other, found
        return best

    def _grown(self, best: Pattern, height: float) -> tuple[Pattern, float]:
        """It stops just past the bound: a sample of runs on a longer trace would take longer."""
        latest, until = best, min(self.spent + self.budget / 2, 2.5 * self.budget)
        while 0 < height <= self.enough and self.spent < until:
            other, higher = self._doubled(latest)
            if higher > height * 1.0005:
                best, height = other, higher
            elif latest is not best or not self._runs_matter:  # one setback may be noise
                break
            if other is latest:
                break
            latest = other
        return best, height

    def _doubled(self, pattern: Pattern) -> tuple[Pattern, float]:
        heights = {
            other: self._height(other, CLIMBING_RUNS)
            for other in dict.fromkeys(larger(pattern))
            if other != pattern and (other.n == self.n if self.n else other.n <= LONGEST_LIST)
            if self._affords(other, CLIMBING_RUNS, 0.2)
        }
        other = max(heights, key=heights.__getitem__, default=pattern)
        noisy = self._runs_matter and other is not pattern
        return other, self._final_height(other) if noisy else heights.get(other, 0)

    def _final_height(self, pattern: Pattern) -> float:
        return self._height(pattern, FINAL_RUNS, CLIMBING_RUNS)

    @property
    def _has_time(self) -> bool:
        return processor_time() < self.deadline

    def _seconds(self, pattern: Pattern, runs: int) -> float:
        bases = 6 * COMPILED.run + pattern.length * (COMPILED.request + pattern.n * 5e-10)
        blocks = 2e-6 * len(pattern.blocks) * pattern.cycles
        swaps = sum(block.reverses for block in pattern.blocks) * pattern.cycles * pattern.n**2
        once = seconds_for(self.subject, pattern.n, pattern.length + swaps // 2)
        return bases + blocks + once * (runs if self._runs_matter else 1)

    def _affords(self, pattern: Pattern, runs: int, share: float) -> bool:
        return self._seconds(pattern, runs) <= max(share * self.budget, 0.003) and self._has_time

    def _height(self, pattern: Pattern, runs: int, first_run: int = 0) -> float:
        """The share of the bound that it uses, against the best schedule that is quick to find.

        A noisy mean is marked down, or the climb would go after luck.
        """
        subject, trace = self.subject, pattern.trace()
        scenario, model, m = subject.scenario(trace), subject.cost_model, len(trace)
        batch = scenario.prediction.batch

        @cache
        def pred() -> int:
            cost = scenario.cost(Pred()) if batch.pays else scenario.prediction.raw_cost
            return model.convert(cost.total, m)

        @cache
        def opt() -> int:
            costs = (predict(rule, trace).raw_cost.total for rule in (Lookahead(), Mtf()))
            return min(pred(), model.convert(min(costs), m))

        setting = Setting(trace.n, pattern.k, model, m, int(batch.pred_swaps().sum()), pred, opt)
        algorithm, costs = subject.tested, list[float]()
        if (exact := scenario.start(algorithm).expected_costs(batch)) is not None:
            costs = [float(np.sum(exact))]
        for run in range(first_run, first_run + runs * (exact is None)):
            runner = scenario.start(algorithm)
            costs.append(scenario.cost(algorithm, run, runner).total)
            if not (runner.randomized and self._has_time):
                break
        self._runs_matter = len(costs) > 1
        self.spent += self._seconds(pattern, len(costs))
        limit = 0 if self.bound.not_applicable(setting) else float(self.bound.limit(setting))
        cost = float(np.mean(costs) - np.std(costs) / math.sqrt(len(costs)))
        return model.convert(cost, m) / limit if limit else 0


class Worst(NamedTuple):
    """To OPT, the ratio is against the upper end of its bracket, so the true one is no lower."""

    ratio: Fraction
    trace: Trace
    method: str  # how the expected cost was found: exactly, or from fresh runs


def worst_found(
    subject: Subject,
    base: Base,
    k: int,
    budget: float = 1,
    *,
    n: int | None = None,
    seed: int = 0,
    paid: bool = False,
) -> Worst:
    """The highest ratio of expected cost to PRED or OPT that a search finds, on a fixed trace.

    `budget` is in rough seconds. The arguments fix the result.
    """
    bound = on_the_total("ratio", "", "1", lambda _: 1, base)
    search = Search(subject, bound, [k], np.random.default_rng(seed), budget, n, paid, math.inf)
    with progress.listening(progress.Portion(lambda _: None, 0)):
        trace = search.best()[0].trace()
        totals = totals_of(subject, subject.scenario(trace, seed=seed + 1), QUICK)
        totals.estimate.sample_fully()
        least = totals.opt.upper if base is Base.OPT else totals.pred
        return Worst(totals.mean / max(least, 1), trace, totals.estimate.method)
