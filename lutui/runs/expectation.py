"""Expected costs: exact, by following every outcome of the coins, or from repeated runs."""

import math
import random
from collections.abc import Hashable, Iterator
from fractions import Fraction
from functools import partial

import numpy as np
from numpy.typing import NDArray

from lutui.engine.algorithm import Algorithm
from lutui.engine.batch import Batch
from lutui.engine.runner import State
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.errors import TooLarge
from lutui.support.spec import require
from lutui.support.threads import Part, cores, run_parts
from lutui.user.policy import UserPolicy

MAX_BRANCHES = 1_000_000  # about half a minute
FRACTIONS_MATTER_FROM = 1_000  # requests
SIMPLE_DENOMINATOR = 10**12
MAX_STATE_ENTRIES = 20_000_000  # states × items, to bound memory

# The straight runs that confirm an exact expectation of a user's class, and their requests in all.
FEWEST_PATHS, MOST_PATHS, CONFIRMED_REQUESTS = 8, 256, 50_000


class Distribution:
    """Every state that an algorithm can be in, with its exact chance.

    Where states need confirming, it also follows some random `paths` through them for `confirm`.
    """

    def __init__(self, start: State, paths: int = FEWEST_PATHS) -> None:
        self.states = {start.key(): (Fraction(1), start)}
        self.branches = 0  # followed for the latest request
        self.is_rounded = False  # whether a chance was a float that is no simple fraction
        self._start, self._rng = start, random.Random(0)
        self._paths = [(start.key(), list[Hashable]()) for _ in range(paths)]  # each with its end

    def serve(self, request: Batch, limit: float = MAX_BRANCHES) -> Fraction:
        """Serve a request from every state, and return its expected cost.

        Refuses past `limit` branches.
        """
        merged: dict[Hashable, tuple[Fraction, State]] = {}
        ways: dict[Hashable, list[tuple[Hashable, Hashable]]] = {end: [] for end, _ in self._paths}
        expected, self.branches = Fraction(0), 0
        limit = min(limit, MAX_STATE_ENTRIES / len(self._start.order()))
        for source, (chance, state) in self.states.items():
            for branch in state.branches(request):
                self.branches += 1
                if self.branches > limit:
                    raise TooLarge(
                        f"too many states for an exact expectation ({self.branches:,} at request "
                        f"{request.first + 1}); use a shorter list or trace, or --runs N"
                    )
                joint, key = chance * branch.chance, branch.state.key()
                expected += joint * branch.cost
                self.is_rounded |= branch.chance.denominator > SIMPLE_DENOMINATOR
                merged[key] = (merged[key][0] + joint if key in merged else joint, branch.state)
                if branch.transition is not None and source in ways:
                    ways[source].append((key, branch.transition))
        self.states = merged
        self._paths = [self._extended(path, ways[end]) for end, path in self._paths if ways[end]]
        return expected

    def confirm(self) -> None:
        """Raise `TooLarge` unless straight runs go as the paths did. Call it before any result."""
        for path in dict.fromkeys(tuple(path) for _, path in self._paths if path):
            self._start.confirm(path)

    def _extended(
        self, path: list[Hashable], ways: list[tuple[Hashable, Hashable]]
    ) -> tuple[Hashable, list[Hashable]]:
        """The path with one of these ways added at random, and the state at its new end.

        Each way is as likely as any other, so that rare coins are tried too.
        """
        end, transition = self._rng.choice(ways)
        path.append(transition)
        return end, path


def expected_cost(scenario: Scenario, algorithm: Algorithm) -> Fraction | float:
    """The exact expected cost of the whole trace.

    A float comes from the algorithm's formula, which suits any size.
    """
    sums = [float(part.sum()) for part in _by_formula(scenario, algorithm)]
    return math.fsum(sums) if sums else sum(exact_costs(scenario, algorithm)[0], Fraction(0))


def _by_formula(scenario: Scenario, algorithm: Algorithm) -> Iterator[NDArray[np.float64]]:
    """Each request's expected cost, in batches; nothing if the algorithm has no formula."""
    runner = scenario.start(algorithm)
    with progress.task("Adding up expected costs", len(scenario.trace)) as advance:
        for batch in scenario.batch_for(algorithm).chunks(runner.scanned):
            if (costs := runner.expected_costs(batch)) is None:
                return
            yield costs
            advance(batch.size)


def exact_costs(
    scenario: Scenario, algorithm: Algorithm, budget: int = MAX_BRANCHES
) -> tuple[list[Fraction] | list[float], bool]:
    """Each request's expected cost, and whether a float went into them.

    Refuses once going on at this rate would pass `budget`.
    """
    if by_formula := [cost for part in _by_formula(scenario, algorithm) for cost in part.tolist()]:
        return by_formula, True
    length = len(scenario.trace)
    paths = min(MOST_PATHS, budget // 50, CONFIRMED_REQUESTS // max(length, 1))
    distribution = Distribution(scenario.first_state(algorithm), max(paths, FEWEST_PATHS))
    costs = []
    # Fractions grow by a few bits a request, and on long traces that is most of the work.
    slowdown = (1 + length / FRACTIONS_MATTER_FROM) ** 1.5
    left = budget / slowdown
    with progress.task("Following every coin", length) as advance:
        for request in scenario.batch_for(algorithm).singles():
            costs.append(distribution.serve(request, left / (length - request.first)))
            left -= distribution.branches
            advance(1)
        distribution.confirm()
    return costs, distribution.is_rounded


def require_repeatable(
    scenario: Scenario, algorithm: Algorithm, run: int | None, total: int, times: int = 1
) -> None:
    """Raise unless a user's policy pays `total` again with the same coins, as means assume.

    A generator that was made at import is the same in every fork, so the file is imported again.
    """
    if isinstance(algorithm, UserPolicy) and times:
        user = algorithm.user
        again = UserPolicy(user.imported_again() if user.traits.has_own_generator else user)
        with progress.task("Runs", times) as advance:
            for _ in range(times):
                with progress.portion(advance, 1):
                    require(
                        scenario.cost(again, run).total == total,
                        f"{user.name} paid two different costs with the same coins: "
                        "draw all its randomness from request.coin",
                    )


def sample_costs(scenario: Scenario, algorithm: Algorithm, runs: range) -> list[int]:
    """The total costs of independent runs. Long runs of built-in algorithms use every core."""
    scenario.batch_for(algorithm)  # predict once, before the threads start
    totals: dict[int, int] = {}
    shares = shares_of(scenario, algorithm, runs)
    work = (partial(sample_into, totals, scenario, algorithm, share) for share in shares)
    run_parts("Runs", [Part(each, threaded=algorithm.compiles) for each in work], len(shares) > 1)
    return [totals[run] for run in runs]


def shares_of(scenario: Scenario, algorithm: Algorithm, runs: range) -> list[range]:
    """Split the runs into a share for each thread."""
    count = min(cores(), len(runs)) if scenario.worth_threads and algorithm.compiles else 1
    return [runs[first::count] for first in range(count)]


def sample_into(
    totals: dict[int, int], scenario: Scenario, algorithm: Algorithm, runs: range
) -> None:
    """Make these runs, and put the total cost of each into `totals`."""
    with progress.task("Runs", len(runs)) as advance:
        for run in runs:
            with progress.portion(advance, 1):
                totals[run] = scenario.cost(algorithm, run).total
