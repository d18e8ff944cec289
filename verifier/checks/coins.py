"""Tests of a die: its rates, and its independence across requests, runs and seeds.

Each test counts events that would be independent if the die were fair, so Chernoff's bound gives
the chance of a false alarm.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from lutui.algorithms import algorithm_named
from lutui.engine.batch import Batch, single
from lutui.engine.coins import DRAWS, Outcomes
from lutui.engine.runner import eps_coin
from lutui.runs.expectation import Distribution
from lutui.runs.scenario import Scenario
from lutui.user.request import PolicyRequest
from verifier.checks.estimate import FALSE_ALARM
from verifier.subject import Subject

MOST_TESTS = 1_000
TOO_SURPRISING = math.log(2 * MOST_TESTS / FALSE_ALARM)
LAST_REQUEST = 2**30  # at which the die is sampled
_EDGES = np.array([1, 8, 32, 48]) * (DRAWS // 64)  # cut a uniform number into five faces


class Die(NamedTuple):
    roll: Callable[[int, int, int, int], Outcomes]  # seed, run, first request, last and one more
    chances: Sequence[Fraction]
    rolls: int  # in the longest stretch that is worth its time
    fault: str | None = None  # that shows without rolling it


class Count(NamedTuple):
    what: str
    events: np.ndarray  # whether it happened, each time that it could
    chance: float


def die_of(subject: Subject, scenario: Scenario) -> Die:
    """A built-in algorithm's, as its runner rolls it. A trace's own coins play no part."""
    k, coins = scenario.k, type(scenario.coins())
    runner: Any = subject.tested.start(["a"], k)
    rolls = min(max(2**18, 500 * k**3), 2**22)

    def roll(seed: int, run: int, start: int, stop: int) -> Outcomes:
        outcomes: Outcomes = runner.roll(coins(k, seed, run), start, stop)
        return outcomes if len(runner.chances) > 1 else np.searchsorted(_EDGES, outcomes, "right")

    if len(runner.chances) == 1:  # it draws a uniform number
        widths = [Fraction(int(width), DRAWS) for width in np.diff([0, *_EDGES, DRAWS])]
        return Die(roll, widths, 2**18, _formula_fault(subject, k))
    stated = getattr(subject.algorithm.verification.reference, "chances", None) or runner.chances
    chances = eps_coin(k) if subject.algorithm.uses_eps_coin else stated
    weights = [branch.chance for branch in runner.branches(single(0, 0, 1))]
    fault = f"exact expectations weigh its faces {', '.join(map(str, weights))}"
    rolls = rolls if subject.algorithm.uses_eps_coin else 2**18
    return Die(roll, chances, rolls, fault if weights != list(chances) else None)


def _formula_fault(subject: Subject, k: int) -> str | None:
    """Following every coin must give what a formula for the expected cost does."""
    requests = np.array([2, 2, 2, 2, 0, 1, 1, 1, 0, 1, 0, 1], np.int32)
    batch = Batch(0, requests, requests + 1)  # PRED never moves
    formula = subject.tested.start("abc", k).expected_costs(batch)
    states = Distribution(subject.tested.first_state("abc", k))
    followed = [float(states.serve(request)) for request in batch.singles()]
    if formula is None or np.allclose(formula, followed):
        return None
    return f"on a short trace its formula expects {sum(formula):g}, and its coins {sum(followed):g}"


class _Tosser:
    """Its paid swaps tell how three coins fell."""

    def serve(self, request: PolicyRequest) -> None:
        for _ in range(4 * request.heads() + 2 * request.coin(0.25) + request.coin(0.25)):
            request.swap(2)


def users_die(scenario: Scenario) -> Die:
    """The coins that a user's class is handed."""
    k, coins, tosser = scenario.k, type(scenario.coins()), algorithm_named(_Tosser, isolated=False)

    def roll(seed: int, run: int, start: int, stop: int) -> Outcomes:
        ones = np.ones(stop - start, np.int32)
        batch = Batch(start, ones - 1, ones)
        return tosser.start("ab", k).serve(batch, coins(k, seed, run)).paid_swaps

    outcomes = product(eps_coin(k), eps_coin(4), eps_coin(4))
    return Die(roll, [a * b * c for a, b, c in outcomes], 2**11)


def unfairness(die: Die, seed: int) -> str | None:
    """What is wrong with the die, if anything shows."""
    if die.fault:
        return die.fault
    outcomes = die.roll(seed, 0, 0, die.rolls)
    if not np.array_equal(die.roll(seed, 0, 37, 101), outcomes[37:101]):
        return "a request's coin depends on where its batch starts"
    for what, events, chance in _counts(die, seed, outcomes):
        seen, due, tries = np.count_nonzero(events), events.size * chance, events.size
        sides = (seen, due), (tries - seen, tries - due)
        if sum(a * math.log(a / b) for a, b in sides if a) > TOO_SURPRISING:
            return f"{what}: {seen:,} times in {tries:,}, for {due:,.0f} expected"
    return None


def _counts(die: Die, seed: int, outcomes: Outcomes) -> Iterator[Count]:
    alike, window = float(sum(chance**2 for chance in die.chances)), min(die.rolls // 16, 2**14)
    start, sample = outcomes[:window], outcomes[: 2**18]

    def rates(where: str, rolled: Outcomes) -> Iterator[Count]:
        for outcome, chance in enumerate(die.chances):
            if outcome or len(die.chances) > 2:
                name = f"face {outcome}" if len(die.chances) > 2 else "heads"
                yield Count(f"{name} {where}", rolled == outcome, float(chance))

    yield from rates("in one run", outcomes)
    for rest in range(4):
        yield from rates(f"on every fourth request from {rest + 1}", sample[rest::4])
    powers = [2**power for power in range(LAST_REQUEST.bit_length())]
    for power in (power for power in powers if 2 * power <= len(outcomes)):
        yield from rates(f"after request {power:,}", outcomes[power : 2 * power])
    for lag in sorted({*range(1, 25), 100, 1_000, 10_000, 100_000, *powers}):
        if 2 * lag <= len(sample):
            pairs = sample[: len(sample) // (2 * lag) * 2 * lag].reshape(-1, 2, lag)
            yield Count(f"the same face {lag:,} requests later", pairs[:, 0] == pairs[:, 1], alike)
        elif lag in powers:
            late = die.roll(seed, 0, lag, lag + window)
            yield from rates(f"after request {lag:,}", late)
            yield Count(f"the same face {lag:,} requests later", late == start, alike)
    for other, run in ((seed + 1, 0), *((seed, run) for run in (1, 2, 3, 256, 1_024, 4_096))):
        again = die.roll(other, run, 0, window)
        yield from rates(f"in run {run:,} of seed {other}", again)
        yield Count(f"the same face in run {run:,} of seed {other}", again == start, alike)
    shifted = die.roll(seed + 1, 0, 0, window) == die.roll(seed, 1, 0, window)
    yield Count("the same face in the next run as with the next seed", shifted, alike)
    openings = np.array([die.roll(seed, run, 0, 4) for run in range(min(2 * window, 512))])
    yield from rates("on the first request of a run", openings[:, 0])
    yield Count("the same face in the next run", openings[::2] == openings[1::2], alike)
