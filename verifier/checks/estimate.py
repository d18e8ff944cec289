"""Deciding whether an algorithm's expected cost on a trace is above or below a number.

The rare outcomes of a class's coins are forced. Such a run has a weight: how much likelier it is
without the forcing than with it. Weighted so, its cost has the same expectation as any other run's.
"""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple, cast

import numpy as np

from lutui.engine.algorithm import Algorithm
from lutui.runs.expectation import exact_costs, require_repeatable, sample_costs
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.errors import TooLarge
from lutui.support.statistics import Interval, confidence_interval
from lutui.user.overrides import MAX_WEIGHT, CoinKind, ImportanceSampler
from lutui.user.policy import UserPolicy, UserRunner
from lutui.user.sharing import is_sharing

RARE = 1 / 8  # a kind of face that a run sees less often than this is forced
FORCED = 1 / 3  # about so many faces are forced in a run


@dataclass
class Tally:
    """What the runs so far have asked for."""

    runs: Counter[CoinKind] = field(default_factory=Counter)  # that asked
    asked: Counter[CoinKind] = field(default_factory=Counter)
    seen: set[CoinKind] = field(default_factory=set)

    @property
    def unseen(self) -> float | None:
        """About the chance of a face that was asked for and never fell."""
        return max((2.0**exponent for _, exponent in self.asked.keys() - self.seen), default=None)

    def raised_chances(self) -> dict[CoinKind, float]:
        each = {kind: self.asked[kind] / self.runs[kind] for kind in self.asked}
        rare = [kind for kind in each if each[kind] * 2.0 ** kind[1] <= RARE]
        return {kind: FORCED / len(rare) / each[kind] for kind in rare}

    def add(self, coins: ImportanceSampler) -> None:
        self.runs.update(coins.asked.keys())
        self.asked += coins.asked
        self.seen |= coins.seen


FALSE_ALARM = 1e-9  # the most that any one statistical refutation can be wrong with
FEWEST_RUNS = 4
SIGHTINGS = 8  # of a built-in die's rarest face, expected over all the runs
_PER_LOOK = 0.9999
_STAKES = np.array([[0.02], [0.05], [0.1], [0.25], [0.5], [0.75], [0.9], [0.999]])
_RICH = math.log(len(_STAKES) / FALSE_ALARM)


class Runs(NamedTuple):
    """How many runs a sample may have."""

    first: int
    most: int
    to_refute: int  # while they are on course for a refutation


class Estimate:
    """Exact where the coins can be enumerated; else from as many runs as the question needs.

    Coins recorded in the trace play no part.
    """

    def __init__(self, scenario: Scenario, algorithm: Algorithm, branches: int, runs: Runs) -> None:
        self.scenario, self.algorithm, self.allowed = scenario, algorithm, runs
        self.per_request: Any = None  # expected costs, if exact
        self.is_rounded = False  # whether a float went into those
        self.tally, self.forced = Tally(), list[bool]()
        runner = scenario.start(algorithm)
        self._chances = getattr(runner, "chances", [1])
        more = runs.first - 1 if algorithm.uses_coins else 0
        # Two runs can agree by luck, if the class has a random generator of its own.
        wary = isinstance(algorithm, UserPolicy) and algorithm.user.traits.has_own_generator
        once = isinstance(algorithm, UserPolicy) and not is_sharing()
        self._repeats = again = runs.first if wary else int(once)
        with progress.task("Runs", 1 + again + more) as advance:
            with progress.portion(advance, 1):
                first = self._run(0, runner)[0]
            self.cheapest = int(first.sum())  # of any run
            # Each has the expected cost as its mean. With no face forced, it is the run's cost.
            self.values: list[float] = [self.cheapest]
            with progress.portion(advance, again):
                require_repeatable(scenario, algorithm, 0, self.cheapest, again)
            if not runner.randomized:
                self.per_request = first.tolist()
                return
            with suppress(TooLarge):
                self.per_request, self.is_rounded = exact_costs(scenario, algorithm, branches)
            with progress.portion(advance, more):
                self._sample(runs.first)

    @property
    def mean(self) -> Fraction:
        if self.per_request is not None:
            total = math.fsum if isinstance(self.per_request[0], float) else sum
            return Fraction(total(self.per_request))
        return Fraction(math.fsum(self.values)) / len(self.values)

    @property
    def method(self) -> str:
        if self.per_request is not None:
            alike = f"its own random generator changed nothing in {self._repeats:,} runs"
            return alike if self._repeats > 1 else "exact expectation"
        return f"mean of {len(self.values):,} runs" + ", with rare coins forced" * any(self.forced)

    @property
    def unseen(self) -> str | None:
        """Why the runs cannot vouch for all the coins, if they cannot."""
        if self.per_request is not None:
            return None
        chance, rolls = self.tally.unseen, len(self.values) * len(self.scenario.trace)
        if chance is not None:
            return f"a coin with a chance under 1 in {1 / chance:,.0f} never came up"
        if (rarest := min(self._chances)) * rolls < SIGHTINGS:
            return f"a coin with the chance {rarest} may never have come up"
        return None

    def sample_fully(self) -> None:
        self._sample(self.allowed.most)

    def settle(
        self, holds_to: Fraction, fails_above: Fraction, floor: Callable[[], int] = int
    ) -> bool | None:
        """True if the expectation is at most `holds_to`, False if it is above `fails_above`.

        No run can cost less than `floor`.
        """
        if self.per_request is not None:
            return True if self.mean <= holds_to else False if self.mean > fails_above else None
        while True:
            most, runs, interval = self.allowed.most, len(self.values), self._interval()
            if self.mean > fails_above:
                wealth = self._wealth(float(fails_above), floor())
                if wealth.max() > _RICH:
                    return False
                if wealth[:, -1].max() / runs * self.allowed.to_refute > _RICH / 2:
                    most = self.allowed.to_refute
            elif not self.unseen and interval.high <= holds_to:
                return True
            elif not self.unseen and holds_to < interval.low and interval.high <= fails_above:
                return None
            if runs >= most:
                return None
            self._sample(min(runs + max(runs // (2 if runs < 64 else 8), FEWEST_RUNS), most))

    def seems_above(self, limit: Fraction) -> bool:
        """Too weak to refute a claim, but strong enough that it must not be said to hold."""
        return self.per_request is None and self._interval().low > limit

    def _interval(self) -> Interval:
        """Student's, which is no guarantee. It errs most when a few runs cost far more or less
        than the rest, so each end is taken as if the most extreme run had come more often."""
        extra, runs = min(len(self.values) // 2, SIGHTINGS), len(self.values)
        low, high = (
            confidence_interval(self.values + [extreme(self.values)] * extra, _PER_LOOK)
            for extreme in (min, max)
        )
        return Interval(math.fsum(self.values) / runs, low.low, high.high)

    def _wealth(self, limit: float, floor: int) -> np.ndarray:
        """Its logarithm after each run, for each stake, from betting on runs passing the limit.

        That assumes nothing of the costs' distribution: if their mean is within the limit,
        Ville's inequality caps the chance of ever getting rich.
        """
        least, first = min(floor, self.cheapest, limit - 1e-6), self.values[0]
        lowest = np.where(self.forced, first - MAX_WEIGHT * (first - least), least)
        gains = (np.array(self.values) - limit) / (limit - lowest)
        return np.cumsum(np.log1p(_STAKES * gains), axis=1)

    def _sample(self, runs: int) -> None:
        more = range(len(self.values), runs if self.per_request is None else 0)
        if isinstance(self.algorithm, UserPolicy):
            with progress.task("Runs", len(more)) as advance:
                for run in more:
                    costs, weight = self._run(run, self.scenario.start(self.algorithm))
                    cost, first = int(costs.sum()), self.values[0]
                    self.values.append(first + weight * (cost - first))
                    self.cheapest = min(self.cheapest, cost)
                    advance(1)
        elif more:
            self.values += sample_costs(self.scenario, self.algorithm, more)
            self.forced += [False] * len(more)
            self.cheapest = int(min(self.values))

    def _run(self, run: int, runner: Any) -> tuple[np.ndarray, float]:
        """Each request's cost, and the run's weight."""
        watched = ImportanceSampler(f"{self.scenario.seed} {run}", self.tally.raised_chances())
        if isinstance(runner, UserRunner):
            runner.override = watched
        costs = []
        with progress.task("Serving", len(self.scenario.trace)) as advance:
            for charges in self.scenario.charges(self.algorithm, run, runner):
                costs.append(charges.totals)
                advance(len(charges.totals))
        if isinstance(runner, UserRunner):
            watched = cast(ImportanceSampler, runner.override)  # as the class's process left it
        self.tally.add(watched)
        self.forced.append(bool(watched.raised_chances))
        return np.concatenate(costs), watched.weight
