"""The families of inputs. Each makes one case and has it checked."""

import math
from contextlib import suppress
from dataclasses import fields, replace

import numpy as np

from lutui.engine.algorithm import Adversary
from lutui.engine.claims import Base, Conformance, CostBound, Setting, StepBound
from lutui.engine.trace import Trace, numbered
from lutui.errors import TooLarge
from lutui.predictors import PREDICTORS
from lutui.traces import GENERATORS, generate
from verifier.fuzz.adversaries import last_item, likelier_tail
from verifier.fuzz.attack import KS, Attack
from verifier.subject import Subject

LONGEST_LIST, LONGEST_PAID = 20_000, 400


def random_trace(attack: Attack, n: int, k: int, m: int, paid: bool = False) -> Trace:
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


def about_steps(subject: Subject) -> list[str]:
    claims = subject.claims.items()
    return [id for id, claim in claims if isinstance(claim, StepBound | Conformance)]


def highest_ratio(subject: Subject, k: int) -> float:
    """The loosest of the claimed ratios to OPT."""
    bounds = [c for c in subject.claims.values() if isinstance(c, CostBound) and c.base is Base.OPT]
    return max((float(bound.factor(Setting(LONGEST_LIST, k))) for bound in bounds), default=2)


def small(attack: Attack) -> None:
    """The edge cases: a few requests, on a list about as long as 1/ε."""
    k = attack.some_k(5)
    n = attack.plan.n or int(attack.rng.integers(2, min(3 * k + 3, 60)))
    paid = attack.plan.paid and n <= 60 and attack.rng.random() < 0.5
    attack.check(random_trace(attack, n, k, attack.between(1, 25), paid))


def random_free(attack: Attack) -> None:
    n = attack.some_n(k := attack.some_k())
    attack.check(random_trace(attack, n, k, attack.some_m(n)))


def bulk(attack: Attack) -> None:
    """A long trace for the claims about single steps alone, which compiled code checks fastest."""
    n = attack.some_n(k := attack.some_k())
    m = attack.some_m(n) if not attack.subject.compiles else min(15_000_000 // n, 200_000)
    aim = attack.pick(None, *attack.subject.algorithm.adversaries.values())
    trace = random_trace(attack, n, k, m) if aim is None else aim(n, k, m, attack.rng)
    attack.check(trace, only=about_steps(attack.subject))


def random_paid(attack: Attack) -> None:
    n = attack.some_n(k := attack.some_k(), 100)
    attack.check(random_trace(attack, n, k, attack.some_m(n * n // 4 + 1, 1_000), paid=True))


def generated(attack: Attack) -> None:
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


def aiming(aim: Adversary, attack: Attack) -> None:
    n = attack.some_n(k := attack.some_k())
    attack.check(aim(n, k, attack.some_m(n), attack.rng))


def lower_bounds(attack: Attack) -> None:
    k, policy = attack.some_k(), attack.subject.tested
    if attack.plan.n in (None, 2) and attack.rng.random() < 0.2:
        with suppress(TooLarge):
            attack.check(likelier_tail(policy, k, 40)[0])
            return
    n = attack.some_n(k, 40)
    depth, seed = attack.pick(n, attack.between(2, n)), int(attack.rng.integers(2**32))
    attack.check(last_item(policy, n, k, min(attack.between(n, 20 * n), 300), seed, depth))


def bad_prediction(attack: Attack) -> None:
    """A list long enough to break the bounds on OPT, with its hot items at PRED's tail."""
    first = not attack.evidence.cases  # each round starts with a small trace that PRED fails on
    ks = KS[:1] if first else [k for k in KS if k <= (3 if not attack.subject.compiles else 10)]
    k = attack.plan.k or attack.pick(*ks)
    bound = math.ceil(highest_ratio(attack.subject, k))
    hot = attack.pick(1, 1, 2, 3)
    if first or attack.rng.random() < 0.3:  # long enough for following PRED blindly to fail
        n = int(bound * hot * attack.rng.uniform(2, 4))
        m = n * attack.between(1, 4) * hot + 1
    else:  # short, so that later, cheap requests do not dilute the cost of a slow rescue
        n, m = bound * hot * attack.between(4, 50), attack.between(k, 10 * k * hot)
    n, m = attack.plan.n or min(max(n, 2), LONGEST_LIST), min(m, 2 * LONGEST_LIST)
    requests = (n - 1 - attack.rng.integers(min(hot, n), size=m)).astype(np.int32)
    orders = {}
    if attack.plan.paid and not first and attack.rng.random() < 0.3:
        # Few enough swaps for Theorem 0.18.
        orders[attack.between(1, m) - 1] = np.roll(np.arange(n, dtype=np.int32), -1)
    attack.check(Trace(numbered(n), requests, np.zeros(m, np.int32), orders, k=k))
