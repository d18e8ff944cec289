"""The families of inputs that do not look at how earlier cases went. Each makes one case."""

import math
from contextlib import suppress
from dataclasses import fields, replace
from typing import NamedTuple

import numpy as np

from lutui.engine.algorithm import Adversary
from lutui.engine.claims import Base, Conformance, CostBound, FairCoin, Setting, StepBound
from lutui.engine.trace import Trace, numbered
from lutui.predictors import PREDICTORS
from lutui.support.errors import TooLarge
from lutui.traces import GENERATORS, generate
from verifier.checks import supporting
from verifier.checks.claims import QUICK
from verifier.fuzz.adversaries import last_item, likelier_tail
from verifier.fuzz.cases import KS, CaseGenerator, Plan
from verifier.fuzz.patterns import CLAIRVOYANT, FRONT, Block, Pattern, classics, varied

LONGEST_LIST, LONGEST_PAID = 20_000, 400
STEP_KS = range(2, 101)  # the claims about steps are cheap enough to try at all of these


def random_trace(attack: CaseGenerator, n: int, k: int, m: int, paid: bool = False) -> Trace:
    """Anything goes: how often PRED moves and how often heads come vary from case to case."""
    rng = attack.rng
    requests = rng.integers(n, size=m, dtype=np.int32)
    to = rng.integers(1, n + 1, size=m, dtype=np.int32) * (rng.random(m) < rng.random())
    coins = (rng.random(m) < attack.pick(1 / k, 0.5, 0.9)).astype(np.int8)
    reordered = np.flatnonzero(rng.random(m) < rng.random() / 2).tolist() if paid else []
    shuffled = min(n, LONGEST_PAID)  # reordering costs n² swaps
    rest = np.arange(shuffled, n)
    orders = {t: np.append(rng.permutation(shuffled), rest).astype(np.int32) for t in reordered}
    return Trace(numbered(n), requests, to, orders, coins=coins, k=k)


def restless_trace(attack: CaseGenerator, n: int, k: int, m: int) -> Trace:
    """Runs, cycles and sweeps, at every depth of the list, so that every line keeps running."""
    rng, parts, targets = attack.rng, [], []
    length = 0
    while length < m:
        depth = attack.pick(n, attack.between(2, n))
        items = rng.integers(depth, size=attack.between(1, 30))
        items[0] = attack.pick(items[0], items[0], n - 1)
        hot, run = items[: attack.between(1, 4)], attack.between(1, min(8 * k, m / 20))
        sweeps = np.tile(np.unique(items), attack.between(1, min(k, 4)))
        parts.append(attack.pick(items, items, np.repeat(hot, run), np.tile(hot, run), sweeps))
        anywhere = rng.random(len(parts[-1]))
        to = attack.pick(1 + anywhere * n, n**anywhere, np.minimum(n, (3 * k) ** anywhere))
        targets.append(to * (rng.random(len(to)) < attack.pick(0, 0, 0.3, 0.9)))
        length += len(to)
    requests, to = (np.concatenate(each)[:m].astype(np.int32) for each in (parts, targets))
    coins = (rng.random(m) < max(0.3, 1 / k)).astype(np.int8)
    return Trace(numbered(n), requests, to, coins=coins, k=k)


def about_steps(plan: Plan) -> list[str]:
    """The ids of all that is checked on each request, if the algorithm has any such claim."""
    ids = [id for id, claim in plan.claims.items() if isinstance(claim, StepBound | Conformance)]
    rest = supporting.on_any_trace(plan.subject)
    return ids + rest if ids or Conformance.ID in rest else []


def about_coins(plan: Plan) -> list[str]:
    ids = [id for id, claim in plan.claims.items() if isinstance(claim, FairCoin)]
    return ids + [supporting.COINS.id] * (supporting.COINS.id in supporting.of(plan.subject))


def highest_ratio(plan: Plan, k: int) -> int:
    """The loosest of the claimed ratios to OPT that a list within reach could break."""
    bounds = [c for c in plan.claims.values() if isinstance(c, CostBound) and c.base is Base.OPT]
    factors = (math.ceil(bound.factor(Setting(100, k))) for bound in bounds)
    most = LONGEST_LIST // (2 if plan.subject.compiles or plan.k else 10)
    return max((factor for factor in factors if factor <= most), default=2)


def small(attack: CaseGenerator) -> None:
    """The edge cases: a few requests, on a list about as long as 1/ε."""
    k = attack.some_k(5)
    n = attack.plan.n or int(attack.rng.integers(2, min(3 * k + 3, 60)))
    paid = attack.plan.paid and n <= 60 and attack.rng.random() < 0.5
    attack.check(random_trace(attack, n, k, attack.between(1, 25), paid))


def random_free(attack: CaseGenerator) -> None:
    n = attack.some_n(k := attack.some_k())
    attack.check(attack.pick(random_trace, restless_trace)(attack, n, k, attack.some_m(n)))


def random_paid(attack: CaseGenerator) -> None:
    n = attack.some_n(k := attack.some_k(), 100)
    attack.check(random_trace(attack, n, k, attack.some_m(n * n // 4 + 1, 1_000), paid=True))


def generated(attack: CaseGenerator) -> None:
    """Any generator with any predictor."""
    name = attack.pick(*GENERATORS.entries)
    predictor = attack.pick(*PREDICTORS.entries)
    pays = PREDICTORS.entries[predictor].reorder is not None
    n = attack.some_n(k := attack.some_k(), 200 if pays else 4_000)
    sizes = {"n": n, "m": attack.some_m(n * (n if pays else 1), 5_000)}
    known = {field.name for field in fields(GENERATORS.entries[name])}
    given = ",".join(f"{key}={size}" for key, size in sizes.items() if key in known)
    trace = generate(f"{name}:{given}", int(attack.rng.integers(2**32)))
    may_pay = attack.plan.paid and n <= LONGEST_PAID
    if (pays and not may_pay) or (predictor == "true" and trace.probabilities is None):
        predictor = "decay"
    if predictor == "window":
        predictor = f"window:w={attack.between(2, 200)}"
    attack.check(replace(trace, k=k), predictor)


def aiming(aim: Adversary, attack: CaseGenerator) -> None:
    n = attack.some_n(k := attack.some_k())
    attack.check(aim(n, k, attack.some_m(n), attack.rng))


def lower_bounds(attack: CaseGenerator) -> None:
    k, policy = attack.some_k(), attack.subject.tested
    if attack.plan.n in (None, 2) and attack.rng.random() < 0.2:
        with suppress(TooLarge):
            attack.check(likelier_tail(policy, k, 40)[0])
            return
    n = attack.some_n(k, 100)
    depth, seed = attack.pick(n, attack.between(2, n)), int(attack.rng.integers(2**32))
    attack.check(last_item(policy, n, k, min(attack.between(n, 20 * n), 300), seed, depth))


def _stuck(attack: CaseGenerator, n: int, k: int, m: int, hot: int = 1) -> Trace:
    """The hot items are at PRED's tail, and PRED leaves them there."""
    n, m = attack.plan.n or min(max(n, 2), LONGEST_LIST), min(m, 2 * LONGEST_LIST)
    requests = (n - 1 - attack.rng.integers(min(hot, n), size=m)).astype(np.int32)
    return Trace(numbered(n), requests, np.zeros(m, np.int32), k=k)


def bad_prediction(attack: CaseGenerator) -> None:
    """A list long enough to break the bounds on OPT, with its hot items at PRED's tail."""
    first = not attack.made  # each round starts with a small trace that PRED fails on
    k = attack.some_k(2 if first else 10 if attack.subject.compiles else 3)
    bound, hot = highest_ratio(attack.plan, k), attack.pick(1, 1, 2, 3)
    if first or attack.rng.random() < 0.3:  # long enough for following PRED blindly to fail
        n = int(bound * hot * attack.rng.uniform(2, 4))
        m = n * attack.between(1, 4) * hot + 1
    else:  # short, so that later, cheap requests do not dilute the cost of a slow rescue
        n, m = bound * hot * attack.between(4, 50), attack.between(k, 10 * k * hot)
    trace = _stuck(attack, n, k, m, hot)
    if attack.plan.paid and not first and attack.rng.random() < 0.3:
        # Few enough swaps for Theorem 0.18.
        rolled = np.roll(np.arange(trace.n, dtype=np.int32), -1)
        trace = replace(trace, orders={attack.between(1, len(trace)) - 1: rolled})
    attack.check(trace)


def every_eps(attack: CaseGenerator) -> None:
    """At each ε in turn: a prediction that must be followed, and one that must not."""
    k = KS[attack.index // 2 % len(KS)]
    if attack.index % 2:
        bound = highest_ratio(attack.plan, k)
        attack.check(_stuck(attack, 5 * bound, k, 3 * bound // 2 + 2))
    else:
        blocks = Block(), Block(share=0, items=3, run=60, to=FRONT)
        attack.check(Pattern(attack.plan.n or 6 * k + 20, k, blocks[k < 7 :]).trace(400))


def steps_at_every_eps(attack: CaseGenerator) -> None:
    k = STEP_KS[attack.index % len(STEP_KS)]
    n, ids = attack.plan.n or 4 * k + 8, about_steps(attack.plan)
    trace = restless_trace(attack, n, k, 200 + 4 * k)
    if attack.plan.paid and n <= LONGEST_PAID + 8:
        shuffled = attack.rng.permutation(n).astype(np.int32)
        trace = replace(trace, orders={len(trace) - 8: shuffled})
    attack.check(trace, only=ids, effort=QUICK._replace(twin=QUICK.twin / 4))


# A long list and a long trace, with a good prediction and a bad one: n, requests, k, the block.
FAR = (
    (4_000, 2_000, 20, Block(0.5, run=8, to=FRONT)),
    (4_000, 4_000, 2, Block(0.5, run=40)),
    (600, 40_000, 20, Block(0.5, run=200, to=FRONT)),
    (600, 40_000, 2, Block(0.5, run=600)),
    (3_000, 3_000, 20, Block(backwards=True)),
)


def far(attack: CaseGenerator) -> None:
    """Thousands of items or tens of thousands of requests, for the bounds on the total."""
    plan, longest = attack.plan, 40_000 if attack.subject.compiles else 5_000
    if attack.index < len(FAR):
        n, m, k, block = FAR[attack.index]
        pattern = Pattern(plan.n or n, plan.k or k, (block,))
    else:
        n, m, k = plan.n or attack.between(100, 5_000), attack.between(1_000, longest), 0
        if attack.index == len(FAR) or attack.rng.random() < 0.3:
            attack.check(restless_trace(attack, n, attack.some_k(), int(m * plan.scale) + 1))
            return
        pattern = attack.pick(*classics(n, attack.some_k()))
        pattern = replace(pattern, predictor=attack.pick(None, None, *CLAIRVOYANT))
        pattern = varied(pattern, attack.rng, paid=False)
    m = min(int(m * plan.scale**2) + 1, 2_000 if plan.subject.mutant else m)
    attack.check(replace(pattern, opening=0, cycles=m // pattern.length + 1).trace(m))


class Bulk(NamedTuple):
    n: int
    m: int
    k: int
    window: int = 0  # of a predictor that pays for swaps
    shuffles: bool = False  # the predictor pays to rearrange its whole list, once
    used: int = 0  # only so many items at the front, so that the same states keep coming back
    idle: int = 0  # requests for the first item come before, so that the start happens late
    aim: Adversary | None = None


BULK = (
    Bulk(14, 70_000, 2),
    Bulk(14, 70_000, 3, window=12),
    Bulk(4, 40_000, 2),
    Bulk(31, 300, 2, window=9),  # some lists end where a block of the machine's does
    Bulk(255, 300, 3),
    Bulk(288, 1_500, 2),
    Bulk(287, 1_500, 3, window=40),
    Bulk(300, 3_000, 2, used=4),
    Bulk(300, 3_000, 2, used=6, window=5),
    Bulk(300, 30, 2, shuffles=True),
    Bulk(1_000, 1_500, 3),
    Bulk(700, 1_500, 2, window=900),
    Bulk(12_000, 400, 2),
    Bulk(70, 3_000, 2, idle=32_800),
    Bulk(40, 3_000, 3, window=20, idle=32_800),
)
AIMED_BULK = (Bulk(14, 40_000, 2), Bulk(700, 6_000, 2))  # for each of its own adversaries


def bulk_cases(plan: Plan) -> list[Bulk]:
    aims = plan.subject.algorithm.verification.adversaries.values()
    cases = [case for case in BULK if plan.paid or not (case.window or case.shuffles)]
    cases += [case._replace(aim=aim) for aim in aims for case in AIMED_BULK]
    return cases if about_steps(plan) else []


def bulk(attack: CaseGenerator) -> None:
    """A long list or a long trace, for the claims about single steps alone."""
    plan, effort, fixed = attack.plan, QUICK, bulk_cases(attack.plan)
    if attack.index < len(fixed):
        case = fixed[attack.index]
        if Conformance.ID not in plan.subject.claims:  # only its naive twin can check it
            effort = effort._replace(twin=1e6)
    else:
        n = attack.some_n(k := attack.some_k())
        aim = attack.pick(None, *plan.subject.algorithm.verification.adversaries.values())
        case = Bulk(n, min(3_000_000 // n, 100_000), k, aim=aim)
    n, k = plan.n or case.n, plan.k or case.k
    m = int(min(case.m, 20_000_000 // n) * plan.scale**2) + 10
    m = min(m, plan.subject.mutant.after + 1_000) if plan.subject.mutant else m
    if case.aim is None:
        trace = replace(restless_trace(attack, min(case.used or n, n), k, m), names=numbered(n))
    else:
        trace = case.aim(n, k, m, attack.rng)
    if idle := int(case.idle * plan.scale**2):
        assert trace.to is not None and trace.coins is not None
        requests, to = np.pad(trace.requests, (idle, 0)), np.pad(trace.to, (idle, 0))
        trace = replace(trace, requests=requests, to=to, coins=np.pad(trace.coins, (idle, 0)))
    if case.shuffles and n <= LONGEST_PAID:
        trace = replace(trace, orders={m // 2: attack.rng.permutation(n).astype(np.int32)})
    predictor = f"window:w={case.window}" if case.window and n <= 1_000 else None
    attack.check(trace, predictor, about_steps(plan), effort)


def coins(attack: CaseGenerator) -> None:
    k = attack.plan.k or KS[attack.index % len(KS)]
    ids = about_coins(attack.plan)
    if not attack.index and supporting.USERS_COINS.id in supporting.of(attack.subject):
        ids.append(supporting.USERS_COINS.id)
    attack.check(_stuck(attack, 2, k, 1), only=ids)


SWEPT = (50, 3_000, 100_001)  # items: each is bounded in another way


def optimum(attack: CaseGenerator) -> None:
    """Lists short enough for brute force; and sweeps, on which both ends of the bracket meet."""
    if attack.index < len(SWEPT):
        n = SWEPT[attack.index]
        trace = Pattern(n, 2, (Block(share=0, items=min(n, 3_000), at=0, backwards=True),)).trace()
    else:
        trace = random_trace(attack, attack.between(2, 6), 2, attack.between(2, 16))
    attack.check(trace, only=[supporting.OPT_BRACKET.id])
