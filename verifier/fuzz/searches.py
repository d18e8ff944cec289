"""The families that choose each case by how the last ones went."""

from dataclasses import replace

import numpy as np

from lutui.engine.claims import CostBound, Setting, StepBound
from lutui.engine.trace import Trace
from verifier.checks.claims import QUICK
from verifier.fuzz.cases import KS, CaseGenerator, Plan
from verifier.fuzz.families import random_trace
from verifier.fuzz.search import SMALL_LIST, Search

SEARCHED = 2  # cases that one search yields
CLOSE_CALL = QUICK._replace(requests=20 * QUICK.requests, refuting=20 * QUICK.refuting)


def on_each_request(plan: Plan) -> list[str]:
    return [
        id
        for id, claim in plan.claims.items()
        if isinstance(claim, StepBound) or (isinstance(claim, CostBound) and claim.each_request)
    ]


def climbing(attack: CaseGenerator) -> None:
    """Change a trace a request at a time, keeping each change that gets no further from a bound."""
    claim, n = attack.pick(*on_each_request(attack.plan)), attack.some_n(k := attack.some_k(5), 24)
    best, height = random_trace(attack, n, k, attack.between(8, 40)), -1.0
    while attack.has_budget:
        trace = _nudged(best, random_trace(attack, n, k, len(best)), attack.rng)
        finding = attack.check(trace, only=[claim]).findings.get(claim)
        if finding and (finding.closest or 0) >= height:
            best, height = trace, finding.closest or 0


def _nudged(trace: Trace, other: Trace, rng: np.random.Generator) -> Trace:
    """A few rows come from `other`, or repeat an earlier request."""
    changed = {}
    for field in ("requests", "to", "coins"):
        mine, theirs = getattr(trace, field), getattr(other, field)
        theirs = theirs if rng.random() < 0.5 else np.roll(mine, rng.integers(1, 5))
        changed[field] = np.where(rng.random(len(trace)) < 1.5 / len(trace), theirs, mine)
    return replace(trace, **changed)


def searching(id: str, attack: CaseGenerator) -> None:
    """The first search is the longest, and starts at the ε where the bound is tightest."""
    plan, bound, first = attack.plan, attack.subject.claims[id], not attack.index
    assert isinstance(bound, CostBound)
    ks = [plan.k] if plan.k else [attack.some_k(), *KS]
    if first:
        ks.sort(key=lambda k: bound.factor(Setting(plan.n or SMALL_LIST, k)))
    budget = plan.scale * (1 if first else 0.3) * (0.4 if attack.subject.compiles else 1.5)
    search = Search(attack.subject, bound, ks, attack.rng, budget, plan.n, plan.paid)
    search.deadline = attack.deadline
    start = SMALL_LIST if first else attack.between(4, 200)
    for pattern in search.best(start)[: attack.round.cases] if attack.is_open(id) else ():
        attack.check(pattern.trace(), effort=CLOSE_CALL)
    attack.made = attack.round.cases
