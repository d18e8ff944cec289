"""The families of cases that do not adapt to their results, and the lower-bound constructions."""

import math
from contextlib import suppress
from dataclasses import fields, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from lutui.engine.algorithm import Adversary, Algorithm
from lutui.engine.batch import single
from lutui.engine.claims import Base, Conformance, CostBound, FairCoin, Setting, StepBound
from lutui.engine.coins import Coins
from lutui.engine.compiled.chunks import LONG
from lutui.engine.compiled.columns import MOST_IN_8_BITS, MOST_IN_16_BITS
from lutui.engine.runner import WORTH_NARROWING
from lutui.engine.trace import Trace, numbered
from lutui.predictors import PREDICTORS
from lutui.runs.expectation import Distribution
from lutui.support.errors import TooLarge
from lutui.traces import GENERATORS, generate
from verifier.checks import QUICK, supporting
from verifier.fuzz.cases import KS, CaseGenerator, Plan
from verifier.fuzz.patterns import (
    CLAIRVOYANT,
    FRONT,
    Block,
    Pattern,
    classic_patterns,
    varied,
)

LONGEST_LIST = 20_000
LONGEST_STRUCTURE = 4_000  # requests, after which a structured trace repeats, with other coins
LONGEST_PAID = 400  # items that a prediction may pay to reorder, which takes n² swaps
STEP_KS = range(2, 101)  # the claims about steps are cheap enough to try at all of these


def random_trace(cases: CaseGenerator, n: int, k: int, m: int, paid: bool = False) -> Trace:
    """A trace of uniformly random requests, with random moves of PRED's and random coins.

    How often PRED moves, and how often heads come, vary from case to case.
    """
    rng = cases.rng
    requests = rng.integers(n, size=m, dtype=np.int32)
    to = rng.integers(1, n + 1, size=m, dtype=np.int32) * (rng.random(m) < rng.random())
    coins = (rng.random(m) < cases.pick(1 / k, 0.5, 0.9)).astype(np.int8)
    reordered = np.flatnonzero(rng.random(m) < rng.random() / 2).tolist() if paid else []
    shuffled = min(n, LONGEST_PAID)
    rest = np.arange(shuffled, n)
    orders = {t: np.append(rng.permutation(shuffled), rest).astype(np.int32) for t in reordered}
    return Trace(numbered(n), requests, to, orders, coins=coins, k=k)


def structured_trace(cases: CaseGenerator, n: int, k: int, m: int) -> Trace:
    """A random trace of runs, cycles and sweeps at every depth, so that every line runs often."""
    rng = cases.rng
    parts, targets, length = [], [], 0
    while length < min(m, LONGEST_STRUCTURE):
        depth = cases.pick(n, cases.between(2, n))
        items = rng.integers(depth, size=cases.between(1, 30))
        items[0] = cases.pick(items[0], items[0], n - 1)
        hot, run = items[: cases.between(1, 4)], cases.between(1, min(8 * k, m / 20))
        sweeps = np.tile(np.unique(items), cases.between(1, min(k, 4)))
        parts.append(cases.pick(items, items, np.repeat(hot, run), np.tile(hot, run), sweeps))
        anywhere = rng.random(len(parts[-1]))
        to = cases.pick(1 + anywhere * n, n**anywhere, np.minimum(n, (3 * k) ** anywhere))
        targets.append(to * (rng.random(len(to)) < cases.pick(0, 0, 0.3, 0.9)))
        length += len(to)
    requests, to = (
        np.resize(np.concatenate(each), m).astype(np.int32) for each in (parts, targets)
    )
    coins = (rng.random(m) < max(0.3, 1 / k)).astype(np.int8)
    return Trace(numbered(n), requests, to, coins=coins, k=k)


def step_check_ids(plan: Plan) -> list[str]:
    """The ids of the claims about single steps, and of the checks that support them.

    It is empty for an algorithm with no such claim and no reference implementation.
    """
    ids = plan.subject.ids_of(StepBound, Conformance)
    rest = supporting.ids_for_each_trace(plan.subject)
    return ids + rest if ids or Conformance.ID in rest else []


def loosest_ratio(plan: Plan, k: int) -> int:
    """The highest claimed ratio to OPT that a list of affordable length could break, or 2."""
    bounds = [bound for bound in plan.subject.claims_of(CostBound) if bound.base is Base.OPT]
    factors = (math.ceil(bound.factor(Setting(100, k))) for bound in bounds)
    most = LONGEST_LIST // (2 if plan.subject.compiles or plan.k else 10)
    return max((factor for factor in factors if factor <= most), default=2)


def small(cases: CaseGenerator) -> None:
    """Check an edge case: a few requests, on a list about as long as 1/ε."""
    k = cases.random_k(5)
    n = cases.plan.n or int(cases.rng.integers(2, min(3 * k + 3, 60)))
    paid = cases.plan.paid and n <= 60 and cases.rng.random() < 0.5
    cases.check(random_trace(cases, n, k, cases.between(1, 25), paid))


def random_free(cases: CaseGenerator) -> None:
    """Check a random trace whose prediction makes only free moves."""
    n, k = cases.random_n_and_k()
    cases.check(cases.pick(random_trace, structured_trace)(cases, n, k, cases.random_length(n)))


def random_paid(cases: CaseGenerator) -> None:
    """Check a random trace whose prediction pays for swaps."""
    n, k = cases.random_n_and_k(most_n=100)
    cases.check(random_trace(cases, n, k, cases.random_length(n * n // 4 + 1, 1_000), paid=True))


def generated(cases: CaseGenerator) -> None:
    """Check a trace from a random built-in generator, with a random built-in predictor."""
    name = cases.pick(*GENERATORS.entries)
    predictor = cases.pick(*PREDICTORS.entries)
    pays = PREDICTORS.entries[predictor].reorder is not None
    n, k = cases.random_n_and_k(most_n=200 if pays else 4_000)
    sizes = {"n": n, "m": cases.random_length(n * (n if pays else 1), 5_000)}
    known = {field.name for field in fields(GENERATORS.entries[name])}
    given = ",".join(f"{key}={size}" for key, size in sizes.items() if key in known)
    trace = generate(f"{name}:{given}", int(cases.rng.integers(2**32)))
    may_pay = cases.plan.paid and n <= LONGEST_PAID
    if (pays and not may_pay) or (predictor == "true" and trace.probabilities is None):
        predictor = "decay"
    if predictor == "window":
        predictor = f"window:w={cases.between(2, 200)}"
    cases.check(replace(trace, k=k), predictor)


def from_adversary(adversary: Adversary, cases: CaseGenerator) -> None:
    """Check a trace from one of the adversaries that the algorithm declares."""
    n, k = cases.random_n_and_k()
    cases.check(adversary(n, k, cases.random_length(n), cases.rng))


def lower_bounds(cases: CaseGenerator) -> None:
    """Check a trace from one of the two lower-bound constructions."""
    k, algorithm = cases.random_k(), cases.subject.tested
    if cases.plan.n in (None, 2) and cases.rng.random() < 0.2:
        with suppress(TooLarge):
            cases.check(likelier_tail(algorithm, k, 40)[0])
            return
    n = cases.random_n(k, 100)
    depth, seed = cases.pick(n, cases.between(2, n)), int(cases.rng.integers(2**32))
    cases.check(last_item(algorithm, n, k, min(cases.between(n, 20 * n), 300), seed, depth))


def _tail_trace(cases: CaseGenerator, n: int, k: int, m: int, hot: int = 1) -> Trace:
    """A trace that requests only the last `hot` items, which PRED leaves at its tail."""
    n, m = cases.plan.n or min(max(n, 2), LONGEST_LIST), min(m, 2 * LONGEST_LIST)
    requests = (n - 1 - cases.rng.integers(min(hot, n), size=m)).astype(np.int32)
    return Trace(numbered(n), requests, np.zeros(m, np.int32), k=k)


def bad_prediction(cases: CaseGenerator) -> None:
    """Check a list long enough to break the bounds on OPT, with its hot items at PRED's tail."""
    first = cases.made == 0  # each round starts with a small trace that PRED fails on
    most_k = 10 if cases.subject.compiles else 3
    k = cases.random_k(2 if first else most_k)
    bound, hot = loosest_ratio(cases.plan, k), cases.pick(1, 1, 2, 3)
    if first or cases.rng.random() < 0.3:  # long enough for following PRED blindly to fail
        n = int(bound * hot * cases.rng.uniform(2, 4))
        m = n * cases.between(1, 4) * hot + 1
    else:  # short, so that later, cheap requests do not dilute the cost of a slow rescue
        n, m = bound * hot * cases.between(4, 50), cases.between(k, 10 * k * hot)
    trace = _tail_trace(cases, n, k, m, hot)
    if cases.plan.paid and not first and cases.rng.random() < 0.3:
        # Few enough swaps for Theorem 0.18.
        rolled = np.roll(np.arange(trace.n, dtype=np.int32), -1)
        trace = replace(trace, orders={cases.between(1, len(trace)) - 1: rolled})
    cases.check(trace)


def every_eps(cases: CaseGenerator) -> None:
    """Check, at each ε in turn, a prediction that must be followed and one that must not."""
    k = KS[cases.index // 2 % len(KS)]
    if cases.index % 2:
        bound = loosest_ratio(cases.plan, k)
        cases.check(_tail_trace(cases, 5 * bound, k, 3 * bound // 2 + 2))
    else:
        hot = Block(share=0, items=3, run=60, to=FRONT)
        blocks = (hot,) if k < 7 else (Block(), hot)
        cases.check(Pattern(cases.plan.n or 6 * k + 20, k, blocks).trace(400))


def steps_at_every_eps(cases: CaseGenerator) -> None:
    """Check the claims about single steps on one trace, at each ε down to 1/100 in turn."""
    k = STEP_KS[cases.index % len(STEP_KS)]
    n, ids = cases.plan.n or 4 * k + 8, step_check_ids(cases.plan)
    trace = structured_trace(cases, n, k, 200 + 4 * k)
    if cases.plan.paid and n <= LONGEST_PAID + 8:
        shuffled = cases.rng.permutation(n).astype(np.int32)
        trace = replace(trace, orders={len(trace) - 8: shuffled})
    cases.check(trace, only=ids, effort=QUICK._replace(reference_items=QUICK.reference_items / 4))


# A long list and a long trace, with a good prediction and a bad one: n, requests, k, the block.
FAR = (
    (4_000, 2_000, 20, Block(0.5, run=8, to=FRONT)),
    (4_000, 4_000, 2, Block(0.5, run=40)),
    (600, 40_000, 20, Block(0.5, run=200, to=FRONT)),
    (600, 40_000, 2, Block(0.5, run=600)),
    (3_000, 3_000, 20, Block(backwards=True)),
)


def far(cases: CaseGenerator) -> None:
    """Check the bounds on the total with thousands of items, or tens of thousands of requests."""
    plan, longest = cases.plan, 40_000 if cases.subject.compiles else 5_000
    if cases.index < len(FAR):
        n, m, k, block = FAR[cases.index]
        pattern = Pattern(plan.n or n, plan.k or k, (block,))
    else:
        n, m = plan.n or cases.between(100, 5_000), cases.between(1_000, longest)
        if cases.index == len(FAR) or cases.rng.random() < 0.3:
            cases.check(structured_trace(cases, n, cases.random_k(), int(m * plan.scale) + 1))
            return
        pattern = cases.pick(*classic_patterns(n, cases.random_k()))
        pattern = replace(pattern, predictor=cases.pick(None, None, *CLAIRVOYANT))
        pattern = varied(pattern, cases.rng, paid=False)
    m = min(int(m * plan.scale**2) + 1, 2_000 if plan.subject.mutant else m)  # mutants are slow
    cases.check(replace(pattern, opening=0, cycles=m // pattern.length + 1).trace(m))


class BulkCase(NamedTuple):
    """How to make one large case: n items and m requests, at ε = 1/k."""

    n: int
    m: int
    k: int
    window: int = 0  # of a predictor that pays for swaps
    shuffles: bool = False  # the predictor pays to rearrange its whole list, once
    used: int = 0  # only so many items at the front, so that the same states keep coming back
    idle: int = 0  # requests for the first item come before, so that the start happens late
    adversary: Adversary | None = None


BULK = (
    BulkCase(14, 70_000, 2),
    BulkCase(14, 70_000, 3, window=12),
    BulkCase(4, 40_000, 2),
    BulkCase(31, 300, 2, window=9),  # some lists end where a compiled pass's block does
    BulkCase(255, 300, 3),
    BulkCase(288, 1_500, 2),
    BulkCase(287, 1_500, 3, window=40),
    BulkCase(300, 3_000, 2, used=4),
    BulkCase(300, 3_000, 2, used=6, window=5),
    BulkCase(300, 30, 2, shuffles=True),
    BulkCase(1_000, 1_500, 3),
    BulkCase(700, 1_500, 2, window=900),
    BulkCase(12_000, 400, 2),
    BulkCase(70, 3_000, 2, idle=32_800),
    BulkCase(40, 3_000, 3, window=20, idle=32_800),
)
ADVERSARY_BULK = BulkCase(14, 40_000, 2), BulkCase(700, 6_000, 2)  # for each of its own


def bulk_cases(plan: Plan) -> list[BulkCase]:
    """The fixed cases that `bulk` starts with, for this plan."""
    adversaries = plan.subject.algorithm.verification.adversaries.values()
    fixed = [case for case in BULK if plan.paid or not (case.window or case.shuffles)]
    for adversary in adversaries:
        fixed += [case._replace(adversary=adversary) for case in ADVERSARY_BULK]
    return fixed


def bulk(cases: CaseGenerator) -> None:
    """Check only the claims about single steps, on a long list or a long trace."""
    plan, effort = cases.plan, QUICK
    fixed = bulk_cases(plan)
    if cases.index < len(fixed):
        case = fixed[cases.index]
        if Conformance.ID not in plan.subject.claims:  # only its reference can check it
            effort = effort._replace(reference_items=1e6)
    else:
        n, k = cases.random_n_and_k()
        adversary = cases.pick(None, *plan.subject.algorithm.verification.adversaries.values())
        case = BulkCase(n, min(3_000_000 // n, 100_000), k, adversary=adversary)
    n, k = plan.n or case.n, plan.k or case.k
    m = int(min(case.m, 20_000_000 // n) * plan.scale**2) + 10
    if plan.subject.mutant:
        m = min(m, plan.subject.mutant.after + 1_000)
    if case.adversary is None:
        trace = replace(structured_trace(cases, min(case.used or n, n), k, m), names=numbered(n))
    else:
        trace = case.adversary(n, k, m, cases.rng)
    if idle := int(case.idle * plan.scale**2):
        assert trace.to is not None and trace.coins is not None
        requests, to = np.pad(trace.requests, (idle, 0)), np.pad(trace.to, (idle, 0))
        trace = replace(trace, requests=requests, to=to, coins=np.pad(trace.coins, (idle, 0)))
    if case.shuffles and n <= LONGEST_PAID:
        trace = replace(trace, orders={m // 2: cases.rng.permutation(n).astype(np.int32)})
    predictor = f"window:w={case.window}" if case.window and n <= 1_000 else None
    cases.check(trace, predictor, step_check_ids(plan), effort)


# Lengths on both sides of each change in how the engine keeps a list, and one past any 16 bits.
SIZES = (
    *(most + more for most in (MOST_IN_8_BITS, LONG, MOST_IN_16_BITS) for more in (0, 1)),
    70_000,
)


def sizes(cases: CaseGenerator) -> None:
    """Check the claims about single steps on each of `SIZES`, with requests at both ends."""
    n, rng = SIZES[cases.index % len(SIZES)], cases.rng
    m = 2 * WORTH_NARROWING if n < LONG else 24
    requests = rng.choice([0, 1, n // 2, n - 3, n - 2, n - 1], m).astype(np.int32)
    to = rng.choice([0, 0, 1, n // 3, n - 2], m).astype(np.int32)
    coins = (rng.random(m) < 0.3).astype(np.int8)
    trace = Trace(numbered(n), requests, to, coins=coins, k=cases.plan.k or 3)
    has_log = Conformance.ID in cases.subject.claims  # if not, only its reference can check it
    effort = QUICK if has_log else QUICK._replace(reference_items=1e6)
    cases.check(trace, only=step_check_ids(cases.plan), effort=effort)


def coins(cases: CaseGenerator) -> None:
    """Test that the coins are fair, at each ε in turn."""
    k = cases.plan.k or KS[cases.index % len(KS)]
    ids = cases.subject.ids_of(FairCoin)
    ids.append(supporting.COINS.id)  # this and the next are checked only where they are needed
    if cases.index == 0:
        ids.append(supporting.USERS_COINS.id)
    cases.check(_tail_trace(cases, 2, k, 1), only=ids)


SWEPT = (50, 3_000, 100_001)  # items: each is bounded in another way
# On these rare requests the upper end of the bracket for long lists is OPT, and the lower is not.
# So the upper cannot be any too low unnoticed.
TIGHT_ABOVE = [3, 1, 2, 2, 3, 3, 0], [4, 1, 2, 4, 2, 4, 0, 2]


def optimum(cases: CaseGenerator) -> None:
    """Check OPT's brackets: on sweeps, where their ends meet, and on short lists against OPT."""
    if (index := cases.index - len(TIGHT_ABOVE)) < 0:
        requests = np.array(TIGHT_ABOVE[cases.index], np.int32)
        trace = Trace(numbered(int(requests.max()) + 1), requests, np.zeros_like(requests), k=2)
    elif index < len(SWEPT):
        n = SWEPT[index]
        trace = Pattern(n, 2, (Block(share=0, items=min(n, 3_000), at=0, backwards=True),)).trace()
    else:
        n = cases.between(2, 7)
        trace = random_trace(cases, n, 2, cases.between(2, 16 if n <= 4 else 200))
    cases.check(trace, only=[supporting.OPT_BRACKET.id])


# The families that choose each case by how the last ones went


def per_request_ids(plan: Plan) -> list[str]:
    """The ids of the claims that bound something on each request."""
    return [
        id
        for id, claim in plan.subject.claims.items()
        if isinstance(claim, StepBound) or (isinstance(claim, CostBound) and claim.each_request)
    ]


def climbing(cases: CaseGenerator) -> None:
    """Hill-climb towards a bound on single requests, changing a short trace a little at a time."""
    claim = cases.pick(*per_request_ids(cases.plan))
    n, k = cases.random_n_and_k(most_n=24, most_k=5)
    best, fitness = random_trace(cases, n, k, cases.between(8, 40)), -1.0
    while cases.has_budget:
        trace = _nudged(best, random_trace(cases, n, k, len(best)), cases.rng)
        finding = cases.check(trace, only=[claim]).findings.get(claim)
        if finding and (finding.closest or 0) >= fitness:
            best, fitness = trace, finding.closest or 0


def _nudged(trace: Trace, other: Trace, rng: np.random.Generator) -> Trace:
    """The trace with a few entries taken from `other`, or repeated from an earlier request."""
    changed = {}
    for field in ("requests", "to", "coins"):
        mine = getattr(trace, field)
        theirs = getattr(other, field) if rng.random() < 0.5 else np.roll(mine, rng.integers(1, 5))
        changed[field] = np.where(rng.random(len(trace)) < 1.5 / len(trace), theirs, mine)
    return replace(trace, **changed)


def last_item(algorithm: Algorithm, n: int, k: int, m: int, seed: int = 0, depth: int = 0) -> Trace:
    """The deterministic lower bound's trace: always request the algorithm's last item.

    PRED never moves. With `depth`, it requests the item at that position instead, so that only a
    part of the list churns.
    """
    runner, coins = algorithm.start(numbered(n), k), Coins(k, seed)
    requests = np.empty(m, np.int32)
    for t in range(m):
        requests[t] = item = runner.order()[depth - 1]
        runner.serve(single(t, item, int(item) + 1), coins)
    return Trace(numbered(n), requests, np.zeros(m, np.int32), k=k)


def likelier_tail(algorithm: Algorithm, k: int, m: int) -> tuple[Trace, list[Fraction]]:
    """The randomized lower bound: two items; always request the one more likely to be last.

    Returns the trace and each request's exact expected cost.
    """
    distribution = Distribution(algorithm.first_state(numbered(2), k))
    requests, costs = np.empty(m, np.int32), []
    for t in range(m):
        states = distribution.states.values()
        as_at_start = sum(chance for chance, state in states if state.order()[1] == 1)
        requests[t] = item = int(2 * as_at_start > 1)
        costs.append(distribution.serve(single(t, item, item + 1), limit=5_000))
    distribution.confirm()
    return Trace(numbered(2), requests, np.zeros(m, np.int32), k=k), costs
