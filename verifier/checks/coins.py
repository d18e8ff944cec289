"""Tests of a random draw: its rates, and its independence across requests, runs and seeds.

Each test counts events that would be independent if the draw were fair, so Chernoff's bound gives
the chance of a false alarm.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms import algorithm_named
from lutui.engine.batch import Batch, single
from lutui.engine.claims import FairCoin
from lutui.engine.coins import DRAWS, Outcomes
from lutui.engine.runner import KernelRunner, eps_coin
from lutui.runs.expectation import Distribution
from lutui.runs.scenario import Scenario
from lutui.user.request import PolicyRequest
from verifier.checks.estimate import FALSE_ALARM
from verifier.report import Finding, Verdict
from verifier.subject import Subject

MOST_TESTS = 1_000
TOO_SURPRISING = math.log(2 * MOST_TESTS / FALSE_ALARM)  # as an exponent in Chernoff's bound
LAST_REQUEST = 2**30  # at which a draw is sampled
USUAL_SAMPLE, LARGEST_SAMPLE, USERS_SAMPLE = 2**18, 2**22, 2**11  # requests of one run
_EDGES = np.array([1, 8, 32, 48]) * (DRAWS // 64)  # cut a uniform number into five outcomes


class RandomDraw(NamedTuple):
    """The random draw that is made for each request, as something to be tested."""

    sample: Callable[[int, int, int, int], Outcomes]  # of a seed and a run, from start to stop
    chances: Sequence[Fraction]  # what each outcome's chance should be
    size: int  # the requests in its longest sample
    problem: str | None = None  # anything wrong that is known without sampling


class Count(NamedTuple):
    """One test: an event that should happen with a given chance."""

    what: str
    events: NDArray[np.bool_]  # whether it happened, each time that it could
    chance: float


def judge(claim: FairCoin, subject: Subject, scenario: Scenario) -> Finding:
    """The finding on an algorithm's own claim that its coin is fair."""
    draw = draw_of_built_in(subject, scenario)
    scope = f"{draw.size:,} coins of one run, and some of others; false alarm under {FALSE_ALARM:g}"
    if problem := unfairness(draw, scenario.seed):
        return Finding(claim, Verdict.REFUTED, scope, problem)
    if draw.size * min(draw.chances) < TOO_SURPRISING:
        detail = "heads are so rare that none at all would pass"
        return Finding(claim, Verdict.VACUOUS, scope, detail)
    detail = "the right rate early and late, and no dependence across requests, runs or seeds"
    return Finding(claim, Verdict.HELD, scope, detail)


def draw_of_built_in(subject: Subject, scenario: Scenario) -> RandomDraw:
    """A built-in algorithm's random draw, ready to be tested. A trace's coins play no part."""
    k, coins = scenario.k, type(scenario.coins())
    runner = cast(KernelRunner, subject.tested.start(["a"], k))
    is_uniform = len(runner.chances) == 1  # it draws a number, not one of a few outcomes

    def sample(seed: int, run: int, start: int, stop: int) -> Outcomes:
        outcomes = runner.draw_outcomes(coins(k, seed, run), start, stop)
        return np.searchsorted(_EDGES, outcomes, "right") if is_uniform else outcomes

    if is_uniform:
        widths = [Fraction(int(width), DRAWS) for width in np.diff([0, *_EDGES, DRAWS])]
        return RandomDraw(sample, widths, USUAL_SAMPLE, _formula_problem(subject, k))
    chances = getattr(subject.algorithm.verification.reference, "chances", None) or runner.chances
    size, problem = USUAL_SAMPLE, None
    if subject.algorithm.uses_eps_coin:
        chances, size = eps_coin(k), min(max(USUAL_SAMPLE, 500 * k**3), LARGEST_SAMPLE)
    weights = [branch.chance for branch in runner.branches(single(0, 0, 1))]
    if weights != list(chances):
        problem = f"exact expectations weigh its outcomes {', '.join(map(str, weights))}"
    return RandomDraw(sample, chances, size, problem)


def _formula_problem(subject: Subject, k: int) -> str | None:
    """How the runner's formula for expected costs differs from following every coin, if it does."""
    requests = np.array([2, 2, 2, 2, 0, 1, 1, 1, 0, 1, 0, 1], np.int32)
    batch = Batch(0, requests, requests + 1)  # PRED never moves
    formula = subject.tested.start("abc", k).expected_costs(batch)
    states = Distribution(subject.tested.first_state("abc", k))
    followed = [float(states.serve(request)) for request in batch.singles()]
    if formula is None or np.allclose(formula, followed):
        return None
    return f"on a short trace its formula expects {sum(formula):g}, and its coins {sum(followed):g}"


class _ThreeCoins:
    """A user's class that tosses three coins, and spells them in binary as its number of swaps."""

    def serve(self, request: PolicyRequest) -> None:
        for _ in range(4 * request.heads() + 2 * request.coin(0.25) + request.coin(0.25)):
            request.swap(2)


def draw_of_users_class(scenario: Scenario) -> RandomDraw:
    """The coins that a user's class is handed, three of them as one draw."""
    k, coins = scenario.k, type(scenario.coins())
    policy = algorithm_named(_ThreeCoins, isolated=False)

    def sample(seed: int, run: int, start: int, stop: int) -> Outcomes:
        ones = np.ones(stop - start, np.int32)
        batch = Batch(start, ones - 1, ones)
        return policy.start("ab", k).serve(batch, coins(k, seed, run)).paid_swaps

    outcomes = product(eps_coin(k), eps_coin(4), eps_coin(4))
    return RandomDraw(sample, [a * b * c for a, b, c in outcomes], USERS_SAMPLE)


def unfairness(draw: RandomDraw, seed: int) -> str | None:
    """What is wrong with the draw, if any test shows something."""
    if draw.problem:
        return draw.problem
    outcomes = draw.sample(seed, 0, 0, draw.size)
    if not np.array_equal(draw.sample(seed, 0, 37, 101), outcomes[37:101]):
        return "a request's coin depends on where its batch starts"
    for what, events, chance in _counts(draw, seed, outcomes):
        seen, tries = np.count_nonzero(events), events.size
        expected = tries * chance
        sides = (seen, expected), (tries - seen, tries - expected)
        if sum(a * math.log(a / b) for a, b in sides if a) > TOO_SURPRISING:
            return f"{what}: {seen:,} times in {tries:,}, for {expected:,.0f} expected"
    return None


def _counts(draw: RandomDraw, seed: int, outcomes: Outcomes) -> Iterator[Count]:
    """Every test of the draw. `outcomes` is its longest sample, from the start of run 0."""
    alike = float(sum(chance**2 for chance in draw.chances))  # that two outcomes are equal
    window = min(draw.size // 16, 2**14)
    start, sample = outcomes[:window], outcomes[:USUAL_SAMPLE]

    def rates(where: str, drawn: Outcomes) -> Iterator[Count]:
        """The tests of how often each outcome comes up in a sample."""
        if len(draw.chances) == 2:
            yield Count(f"heads {where}", drawn == 1, float(draw.chances[1]))
        else:
            for outcome, chance in enumerate(draw.chances):
                yield Count(f"outcome {outcome} {where}", drawn == outcome, float(chance))

    def repeats(where: str, first: Outcomes, second: Outcomes) -> Count:
        """The test of how often two independent samples agree."""
        return Count(f"the same outcome {where}", first == second, alike)

    yield from rates("in one run", outcomes)
    for rest in range(4):
        yield from rates(f"on every fourth request from {rest + 1}", sample[rest::4])
    powers = [2**power for power in range(LAST_REQUEST.bit_length())]
    for power in powers:
        if 2 * power <= len(outcomes):
            yield from rates(f"after request {power:,}", outcomes[power : 2 * power])
    for lag in sorted({*range(1, 25), 100, 1_000, 10_000, 100_000, *powers}):
        if 2 * lag <= len(sample):
            pairs = sample[: len(sample) // (2 * lag) * 2 * lag].reshape(-1, 2, lag)
            yield repeats(f"{lag:,} requests later", pairs[:, 0], pairs[:, 1])
        elif lag in powers:
            late = draw.sample(seed, 0, lag, lag + window)
            yield from rates(f"after request {lag:,}", late)
            yield repeats(f"{lag:,} requests later", start, late)
    for other, run in ((seed + 1, 0), *((seed, run) for run in (1, 2, 3, 256, 1_024, 4_096))):
        again = draw.sample(other, run, 0, window)
        yield from rates(f"in run {run:,} of seed {other}", again)
        yield repeats(f"in run {run:,} of seed {other}", start, again)
    next_seed, next_run = draw.sample(seed + 1, 0, 0, window), draw.sample(seed, 1, 0, window)
    yield repeats("in the next run as with the next seed", next_seed, next_run)
    openings = np.array([draw.sample(seed, run, 0, 4) for run in range(min(2 * window, 512))])
    yield from rates("on the first request of a run", openings[:, 0])
    yield repeats("in the next run", openings[::2], openings[1::2])
