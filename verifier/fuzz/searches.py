"""The families that choose each case by how the last ones went."""

import os
from contextlib import suppress
from dataclasses import replace

import numpy as np
from platformdirs import user_cache_path

from lutui.algorithms.alg import lemmas
from lutui.engine.trace import Trace
from lutui.verdicts import Verdict
from verifier.fuzz.adversaries import numbered
from verifier.fuzz.attack import Attack
from verifier.fuzz.families import random_trace

SHRINKING_STEPS = 100  # beyond the budget; `verifier.shrink` takes it from there


class _Refuted(Exception):
    pass


def structured(attack: Attack) -> None:
    """Hypothesis builds small traces, and shrinks one that fails."""
    # Hypothesis would otherwise leave a folder wherever the user happens to be.
    os.environ.setdefault(
        "HYPOTHESIS_STORAGE_DIRECTORY", str(user_cache_path("lutui") / "hypothesis")
    )
    import hypothesis
    from hypothesis import strategies as st

    k, shrinking = attack.some_k(5), 0

    @st.composite
    def traces(draw: st.DrawFn) -> Trace:
        n = attack.plan.n or draw(st.integers(2, min(3 * k + 2, 60)))
        order = st.permutations(range(n)) if attack.plan.paid and n <= 60 else st.nothing()
        row = st.tuples(st.integers(0, n - 1), st.integers(0, n), st.booleans(), st.none() | order)
        items, to, coins, orders = zip(*draw(st.lists(row, min_size=1, max_size=25)), strict=True)
        reordered = {t: np.array(order, np.int32) for t, order in enumerate(orders) if order}
        requests, targets = np.array(items, np.int32), np.array(to, np.int32)
        return Trace(numbered(n), requests, targets, reordered, coins=np.array(coins, np.int8), k=k)

    @hypothesis.seed(int(attack.rng.integers(2**32)))
    @hypothesis.settings(
        max_examples=attack.cases,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
        report_multiple_bugs=False,
    )
    @hypothesis.given(traces())
    def holds(trace: Trace) -> None:
        nonlocal shrinking
        shrinking += shrinking > 0
        if attack.has_budget or 0 < shrinking <= SHRINKING_STEPS:
            findings = attack.examine(trace).findings.values()
            if any(finding.verdict is Verdict.REFUTED for finding in findings):
                shrinking = max(shrinking, 1)
                raise _Refuted

    with suppress(_Refuted, hypothesis.errors.Flaky):  # flaky: the budget ran out while shrinking
        holds()


_CLIMBABLE = (*lemmas.REQUEST_CLAIMS, lemmas.SMOOTHNESS, lemmas.ROBUSTNESS)


def climbing(attack: Attack) -> None:
    """Change a trace a request at a time, keeping each change that gets no further from a bound."""
    claim = attack.pick(*(c.id for c in _CLIMBABLE if c.id in attack.subject.claims))
    n = attack.some_n(k := attack.some_k(5), 24)
    if claim == lemmas.ROBUSTNESS.id:
        n = attack.plan.n or min(int(attack.subject.robustness(k)) + attack.between(2, 40), 400)
    best, height = random_trace(attack, n, k, attack.between(8, 40)), -1.0
    while attack.has_budget:
        trace = _nudged(best, random_trace(attack, n, k, len(best)), attack.rng)
        finding = attack.examine(trace, only=[claim]).findings[claim]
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
