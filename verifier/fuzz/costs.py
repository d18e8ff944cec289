"""Measuring a pattern: its costs cycle by cycle, and its ratio to PRED or OPT in the long run."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from lutui.algorithms.classical import Mtf
from lutui.algorithms.pred import Pred
from lutui.engine.batch import Batch
from lutui.engine.claims import Base, CostBound, Setting
from lutui.engine.compiled.columns import Column
from lutui.engine.rule import RuleRunner
from lutui.predictors.clairvoyant import Lookahead
from lutui.support import progress
from verifier.checks.estimate import REFUTING_WEALTH
from verifier.fuzz.patterns import Pattern
from verifier.subject import Subject

FINAL_CYCLES = 12  # the fewest from which a long-run ratio is relied on


class PatternCosts:
    """What a pattern has cost after its opening, and after each of its cycles.

    Costs are in the subject's model. `runs` has a row for each run of the algorithm, or just one if
    that is exact.
    """

    def __init__(self, subject: Subject, pattern: Pattern, runs: range, spare: int = 0) -> None:
        """With `spare` more cycles to come, a schedule that sees the future cannot slacken."""
        self.subject, self.pattern = subject, pattern
        longer = replace(pattern, cycles=pattern.cycles + spare)
        self._scenario = subject.scenario(longer.trace(most=longer.length))
        opening, cycle = pattern.length_with(0), pattern.length_with(1) - pattern.length_with(0)
        self._ends = opening + cycle * np.arange(pattern.cycles + 1)
        self._batch = self._scenario.prediction.batch.part(0, pattern.length)
        self.runs = np.array([*map(self._totals, self._each_run(runs))])

    def _each_run(self, runs: range) -> Iterable[Column]:
        """Each request's cost, in each run."""
        scenario, algorithm = self._scenario, self.subject.tested
        if (exact := scenario.start(algorithm).expected_costs(self._batch)) is not None:
            yield exact
            return
        with progress.task("Runs", len(runs)) as advance:
            for run in runs:
                runner = scenario.start(algorithm)
                yield runner.serve(self._batch, scenario.coins(run)).totals
                advance(1)
                if not runner.randomized:
                    return

    def _totals(self, costs: Column) -> Column:
        """From each request's cost in the full model, the totals at the ends of the cycles."""
        totals = np.concatenate([[0], np.cumsum(costs)])[self._ends]
        return np.asarray(totals + self.subject.cost_model.convert(0, 1) * self._ends)

    @cached_property
    def _pred(self) -> Column:
        """PRED's totals."""
        runner = self._scenario.start(Pred())
        return self._totals(runner.serve(self._batch, self._scenario.coins()).totals)

    @cached_property
    def _schedules(self) -> list[Column]:
        """The totals of three schedules that are quick to find, each an upper bound on OPT."""
        trace, found = self._scenario.trace, [self._pred]
        requests = Batch(0, self._batch.items, self._batch.items[:0])
        for rule in Lookahead(), Mtf():
            runner = RuleRunner(rule, trace.n, 2, rule.memory_for(trace, 0))
            found.append(self._totals(runner.serve(requests, self._scenario.coins()).totals))
        return found

    def setting(self, first: int | None = None, last: int = -1) -> Setting:
        """What bounds depend on, from the end of one cycle, or the start, to the end of another."""

        def paid(totals: Column) -> int:
            return int(totals[last] - (0 if first is None else totals[first]))

        about = self.pattern.n, self.pattern.k, self.subject.cost_model, paid(self._ends)
        swaps = int(self._batch.pred_swaps().sum())
        return Setting(
            *about, swaps, lambda: paid(self._pred), lambda: min(map(paid, self._schedules))
        )

    def cost(self, first: int | None = None, last: int = -1, errors: float = 1) -> float:
        """The mean cost of such a stretch, less so many standard errors, lest luck be rewarded."""
        costs = self.runs[:, last] - (0 if first is None else self.runs[:, first])
        error = np.std(costs, ddof=1) / math.sqrt(len(costs)) if len(costs) > 1 else 0
        return float(np.mean(costs) - errors * error)

    def ratio(self, base: Base, first: int | None, last: int = -1, errors: float = 1) -> float:
        """That cost, divided by the base's on the same stretch."""
        cost, paid = max(self.cost(first, last, errors), 0), self.setting(first, last).cost_of(base)
        if paid:
            return cost / paid
        return math.inf if cost >= 1 else 0

    def long_run_ratio(self, base: Base, errors: float = 1) -> float:
        """The ratio to the base once half of the cycles are over.

        Without coins to average over, a cost that comes only now and then could fall into that
        half. So the ratio is also taken on its two parts, and the least of the three counts.
        """
        cycles = self.pattern.cycles
        half, three_quarters = cycles // 2, 3 * cycles // 4
        stretches = [(half, cycles)]
        if len(self.runs) == 1 and cycles >= FINAL_CYCLES:
            stretches += (half, three_quarters), (three_quarters, cycles)
        return min(self.ratio(base, first, last, errors) for first, last in stretches)

    def cheapest_witness(self, bound: CostBound) -> tuple[Pattern, float] | None:
        """The pattern with the number of cycles that refutes the bound soonest, and its runs.

        It takes the costs to go on as they did in the second half. None if no number is enough.
        """
        done, warm = self.pattern.cycles, self.pattern.cycles // 2
        whole, steady = self.setting(), self.setting(warm)
        cycles = np.unique(np.geomspace(warm, 10**6, 100).astype(int))
        more = (cycles - done) / (done - warm)  # stretches like the second half
        cost = self.cost() + more * self.cost(warm)
        base = whole.cost_of(bound.base) + more * steady.cost_of(bound.base)
        excess = cost - float(bound.factor(whole)) * base - float(bound.additive(whole))
        if not (enough := excess > 0).any():
            return None
        if len(self.runs) == 1:  # twice as many leave room for an error in this estimate
            return replace(self.pattern, cycles=2 * int(cycles[enough][0])), 1
        # Each run multiplies the test's wealth by the cost's lead over OPT, against the limit's.
        gains = np.log1p(excess[enough] / np.maximum(cost - excess - base, 1)[enough])
        runs = 1 + REFUTING_WEALTH / gains
        best = np.argmin(runs * cycles[enough])
        return replace(self.pattern, cycles=int(cycles[enough][best])), float(runs[best])
