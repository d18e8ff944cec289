"""Deciding whether an algorithm's expected cost on a trace is above or below a number.

The rare outcomes of a class's coins are forced. Such a run has a weight: how much likelier it is
without the forcing than with it. Weighted so, its cost has the same expectation as any other run's.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from lutui.engine.algorithm import Algorithm
from lutui.engine.compiled.columns import Column
from lutui.engine.runner import Runner
from lutui.runs.expectation import exact_costs, require_repeatable, sample_costs
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.errors import TooLarge
from lutui.support.statistics import Interval, confidence_interval
from lutui.user.classes import is_sharing
from lutui.user.overrides import MAX_WEIGHT, CoinKind, ImportanceSampler
from lutui.user.policy import UserPolicy, UserRunner

FALSE_ALARM = 1e-9  # the most that any one statistical refutation can be wrong with
FEWEST_RUNS = 4
RARE = 1 / 8  # a kind of outcome that a run sees less often than this is forced
FORCED = 1 / 3  # about so many outcomes are forced in a run
SIGHTINGS = 8  # of a built-in algorithm's rarest outcome, expected over all the runs
_CONFIDENCE = 0.9999  # of the interval, each time that it is looked at

# A refutation is a test by betting: these shares of its wealth are staked on each run.
_STAKES = np.array([[0.02], [0.05], [0.1], [0.25], [0.5], [0.75], [0.9], [0.999]])
REFUTING_WEALTH = math.log(len(_STAKES) / FALSE_ALARM)


@dataclass
class CoinTally:
    """The kinds of coin outcome that a class's runs have asked for so far, and have seen."""

    runs: Counter[CoinKind] = field(default_factory=Counter)  # that asked
    asked: Counter[CoinKind] = field(default_factory=Counter)
    seen: set[CoinKind] = field(default_factory=set)

    @property
    def unseen_chance(self) -> float | None:
        """About the chance of the likeliest outcome that was asked for and never came up."""
        return max((2.0**exponent for _, exponent in self.asked.keys() - self.seen), default=None)

    def raised_chances(self) -> dict[CoinKind, float]:
        """The chance with which the next run should force each rare kind of outcome."""
        per_run = {kind: self.asked[kind] / self.runs[kind] for kind in self.asked}
        rare = [kind for kind in per_run if per_run[kind] * 2.0 ** kind[1] <= RARE]
        return {kind: FORCED / len(rare) / per_run[kind] for kind in rare}

    def add(self, sampler: ImportanceSampler) -> None:
        """Count the coins of one more run."""
        self.runs.update(sampler.asked.keys())
        self.asked += sampler.asked
        self.seen |= sampler.seen


class Runs(NamedTuple):
    """How many runs a sample may have."""

    first: int
    most: int
    to_refute: int  # while they are on course for a refutation


class Estimate:
    """An algorithm's expected cost on a trace, in the full model.

    It is exact where the coins can be enumerated, and else comes from as many runs as the question
    needs. Coins recorded in the trace play no part.
    """

    def __init__(self, scenario: Scenario, algorithm: Algorithm, branches: int, runs: Runs) -> None:
        self.scenario, self.algorithm, self.allowed = scenario, algorithm, runs
        self.per_request: Sequence[Fraction | float] | None = None  # expected costs, if exact
        self.is_rounded = False  # whether a float went into those
        self.tally = CoinTally()
        self.forced: list[bool] = []  # for each run, whether it had outcomes forced
        runner = scenario.start(algorithm)
        self._chances = getattr(runner, "chances", [1])
        more = runs.first - 1 if algorithm.uses_coins else 0
        self._repeats = 0  # of the first run, to see that the seed fixes its cost
        if isinstance(algorithm, UserPolicy):
            if algorithm.user.traits.has_own_generator:  # then two runs can agree by luck
                self._repeats = runs.first
            elif not is_sharing():
                self._repeats = 1
        with progress.task("Runs", 1 + self._repeats + more) as advance:
            with progress.portion(advance, 1):
                first = self._run(0, runner)[0]
            self.cheapest = int(first.sum())  # of any run
            # Each has the expected cost as its mean. With nothing forced, it is the run's cost.
            self.values: list[float] = [self.cheapest]
            with progress.portion(advance, self._repeats):
                require_repeatable(scenario, algorithm, 0, self.cheapest, self._repeats)
            if not runner.randomized:
                self.per_request = first.tolist()
                return
            with suppress(TooLarge):
                self.per_request, self.is_rounded = exact_costs(scenario, algorithm, branches)
            with progress.portion(advance, more):
                self._sample(runs.first)

    @property
    def mean(self) -> Fraction:
        """The expected cost if that is exact, and else the mean of the runs so far."""
        if self.per_request is not None:
            if isinstance(self.per_request[0], float):
                return Fraction(math.fsum(self.per_request))
            return Fraction(sum(self.per_request))
        return Fraction(math.fsum(self.values)) / len(self.values)

    @property
    def method(self) -> str:
        """How the mean was found, in words."""
        if self.per_request is not None:
            alike = f"its own random generator changed nothing in {self._repeats:,} runs"
            return alike if self._repeats > 1 else "exact expectation"
        mean = f"mean of {len(self.values):,} runs"
        return f"{mean}, with rare coins forced" if any(self.forced) else mean

    @property
    def unseen_coin(self) -> str | None:
        """Why the runs cannot vouch for all the coins, if they cannot."""
        if self.per_request is not None:
            return None
        if (chance := self.tally.unseen_chance) is not None:
            return f"a coin with a chance under 1 in {1 / chance:,.0f} never came up"
        rarest, draws = min(self._chances), len(self.values) * len(self.scenario.trace)
        if rarest * draws < SIGHTINGS:
            return f"a coin with the chance {rarest} may never have come up"
        return None

    def sample_fully(self) -> None:
        """Add runs until the sample is as large as is allowed."""
        self._sample(self.allowed.most)

    def decide(
        self, holds_to: Fraction, fails_above: Fraction, floor: Callable[[], int] = int
    ) -> bool | None:
        """True if the expectation is at most `holds_to`, False if above `fails_above`, else None.

        It adds runs until one of those is clear. No run can cost less than `floor`.
        """
        if self.per_request is not None:
            return None if holds_to < self.mean <= fails_above else self.mean <= holds_to
        while True:
            most, runs = self.allowed.most, len(self.values)
            interval = self._interval()
            if self.mean > fails_above:
                wealth = self._log_wealth(float(fails_above), floor())
                if wealth.max() > REFUTING_WEALTH:
                    return False
                if wealth[:, -1].max() / runs * self.allowed.to_refute > REFUTING_WEALTH / 2:
                    most = self.allowed.to_refute
            elif not self.unseen_coin and interval.high <= holds_to:
                return True
            elif not self.unseen_coin and holds_to < interval.low and interval.high <= fails_above:
                return None
            if runs >= most:
                return None
            self._sample(min(runs + max(runs // (2 if runs < 64 else 8), FEWEST_RUNS), most))

    def seems_above(self, limit: Fraction) -> bool:
        """Whether a sample's confidence interval is above the limit.

        That is too weak to refute a claim, but strong enough that it must not be said to hold.
        """
        return self.per_request is None and self._interval().low > limit

    def _interval(self) -> Interval:
        """Student's confidence interval for the mean, widened. It is no guarantee.

        It errs most when a few runs cost far more or less than the rest, so each end is taken as if
        the most extreme run had come more often.
        """
        extra, runs = min(len(self.values) // 2, SIGHTINGS), len(self.values)
        low, high = (
            confidence_interval(self.values + [extreme(self.values)] * extra, _CONFIDENCE)
            for extreme in (min, max)
        )
        return Interval(math.fsum(self.values) / runs, low.low, high.high)

    def _log_wealth(self, limit: float, floor: int) -> NDArray[np.float64]:
        """By stake and run, the logarithm of the wealth from betting that runs pass the limit.

        That assumes nothing of the costs' distribution: if their mean is within the limit, Ville's
        inequality caps the chance that the wealth ever gets large.
        """
        least, first = min(floor, self.cheapest, limit - 1e-6), self.values[0]
        lowest = np.where(self.forced, first - MAX_WEIGHT * (first - least), least)
        gains = (np.array(self.values) - limit) / (limit - lowest)
        return np.cumsum(np.log1p(_STAKES * gains), axis=1)

    def _sample(self, runs: int) -> None:
        """Add runs until there are so many, unless the expectation is exact."""
        if self.per_request is not None:
            return
        more = range(len(self.values), runs)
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

    def _run(self, run: int, runner: Runner) -> tuple[Column, float]:
        """Serve the trace once, forcing rare coins. Returns each request's cost, and the weight."""
        sampler = ImportanceSampler(f"{self.scenario.seed} {run}", self.tally.raised_chances())
        if isinstance(runner, UserRunner):
            runner.override = sampler
        costs = []
        with progress.task("Serving", len(self.scenario.trace)) as advance:
            for charges in self.scenario.charges(self.algorithm, run, runner):
                costs.append(charges.totals)
                advance(len(charges.totals))
        if isinstance(runner, UserRunner):
            sampler = cast(ImportanceSampler, runner.override)  # as the class's process left it
        self.tally.add(sampler)
        self.forced.append(bool(sampler.raised_chances))
        return np.concatenate(costs), sampler.weight
