"""Deciding whether a policy's expected cost on a trace is above or below a number."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from lutui.engine.algorithm import Algorithm
from lutui.errors import TooLarge
from lutui.runs.expectation import (
    confidence_interval,
    exact_costs,
    require_repeatable,
    sample_costs,
)
from lutui.runs.scenario import Scenario

FALSE_ALARM = 1e-9  # the most that any one statistical refutation can be wrong with
CONFIDENCE = "99.9%"
_PER_LOOK = 0.9999  # the sample doubles at most ten times
FIRST_RUNS, WARY_RUNS = 16, 1_024
_STAKES = np.array([[0.1], [0.5], [0.9], [0.999]])


class Estimate:
    """Exact where the coins can be enumerated; else from as many runs as the question needs.

    Coins recorded in the trace play no part.
    """

    def __init__(
        self, scenario: Scenario, algorithm: Algorithm, branches: int, most_runs: int
    ) -> None:
        self.scenario, self.algorithm, self.most_runs = scenario, algorithm, most_runs
        self.per_request: Sequence[Fraction | float] | None = None  # expected costs, if exact
        runner = scenario.start(algorithm)
        first = np.concatenate([c.totals for c in scenario.charges(algorithm, 0, runner)])
        self.runs = [int(first.sum())]
        require_repeatable(scenario, algorithm, 0, self.runs[0])
        if not runner.randomized:
            self.per_request = first.tolist()
            return
        try:
            self.per_request = exact_costs(scenario, algorithm, branches)
        except TooLarge:
            # We know how the built-in policies use their coins. A user's may have a rare one.
            self._sample(min(most_runs, WARY_RUNS) if not algorithm.compiles else FIRST_RUNS)

    @property
    def mean(self) -> Fraction:
        if self.per_request is not None:
            return Fraction(sum(self.per_request))
        return Fraction(sum(self.runs), len(self.runs))

    @property
    def method(self) -> str:
        if self.per_request is not None:
            return "exact expectation"
        return f"mean of {len(self.runs):,} runs, {CONFIDENCE} Student bound"

    def settle(self, holds_to: Fraction, fails_above: Fraction) -> bool | None:
        """True if the expectation is at most `holds_to`, False if it is above `fails_above`."""
        while True:
            if self._surely_above(fails_above):
                return False
            if self._at_most(holds_to):
                return True
            hopeless = holds_to < min(self.runs) and max(self.runs) <= fails_above
            if self.per_request is not None or hopeless or len(self.runs) >= self.most_runs:
                return None
            self._sample(2 * len(self.runs))

    def _sample(self, runs: int) -> None:
        self.runs += sample_costs(self.scenario, self.algorithm, range(len(self.runs), runs))

    def _at_most(self, limit: Fraction) -> bool:
        if self.per_request is not None:
            return self.mean <= limit
        # Runs that are all alike say little about rare coins, until there are many of them.
        if min(self.runs) == max(self.runs) and len(self.runs) < min(self.most_runs, 256):
            return False
        return confidence_interval(self.runs, _PER_LOOK).high <= limit

    def _surely_above(self, limit: Fraction) -> bool:
        """Bet on each run passing the limit. That assumes nothing of the costs' distribution:
        if their mean is within it, Ville's inequality caps the chance of ever getting rich."""
        if self.per_request is not None:
            return self.mean > limit
        wealth = np.log1p(_STAKES * (np.array(self.runs) / float(limit) - 1)).sum(axis=1)
        return bool(wealth.max() > np.log(len(_STAKES) / FALSE_ALARM))
