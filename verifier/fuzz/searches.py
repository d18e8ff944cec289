"""The families that choose each case by how the last ones went."""

from dataclasses import replace

import numpy as np

from lutui.engine.claims import Base, CostBound, Setting, StepBound
from lutui.engine.trace import Trace
from verifier.fuzz.attack import Attack
from verifier.fuzz.families import random_trace


def climbing(attack: Attack) -> None:
    """Change a trace a request at a time, keeping each change that gets no further from a bound."""
    bounds = [c for c in attack.subject.claims.values() if isinstance(c, StepBound | CostBound)]
    bound = attack.pick(*bounds)
    claim, n = bound.id, attack.some_n(k := attack.some_k(5), 24)
    if isinstance(bound, CostBound) and bound.base is Base.OPT:
        n = attack.plan.n or min(int(bound.factor(Setting(n, k))) + attack.between(2, 40), 400)
    best, height = random_trace(attack, n, k, attack.between(8, 40)), -1.0
    while attack.has_budget:
        trace = _nudged(best, random_trace(attack, n, k, len(best)), attack.rng)
        finding = attack.check(trace, only=[claim]).findings[claim]
        if (finding.closest or 0) >= height:
            best, height = trace, finding.closest or 0


def _nudged(trace: Trace, other: Trace, rng: np.random.Generator) -> Trace:
    """A few rows come from `other`, or repeat an earlier request."""
    changed = {}
    for field in ("requests", "to", "coins"):
        mine, theirs = getattr(trace, field), getattr(other, field)
        theirs = theirs if rng.random() < 0.5 else np.roll(mine, rng.integers(1, 5))
        changed[field] = np.where(rng.random(len(trace)) < 1.5 / len(trace), theirs, mine)
    return replace(trace, **changed)
