"""What the lemmas cannot see: that the engine is the pseudocode, and that its coin is fair."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

from lutui.algorithms import algorithm_named
from lutui.algorithms.pred import Pred
from lutui.engine.batch import single
from lutui.engine.twin import Endless
from lutui.progress import Advance
from lutui.runs.scenario import Scenario
from lutui.verdicts import Claim, Finding, Verdict
from verifier.checks.estimate import FALSE_ALARM
from verifier.subject import Subject


class Match(NamedTuple):
    requests: int  # how many were compared
    difference: str | None = None  # on the last of them


def against_twin(subject: Subject, scenario: Scenario, budget: float, advance: Advance) -> Match:
    """Run a native trace on the engine and on the naive twin, until `budget` items were seen."""
    trace, algorithm, coins = scenario.trace, subject.algorithm, scenario.coins()
    runner: Any = scenario.start(subject.tested)
    assert trace.to is not None and algorithm.twin is not None
    pred, twin = scenario.start(Pred()), algorithm.twin(trace.n, scenario.k)
    access = swaps = pred_cost = 0
    pred_swaps, faces = scenario.prediction.batch.pred_swaps(), runner.roll(coins, 0, len(trace))
    owners = ["its", *(f"{algorithm_named(spec).label}'s" for spec in algorithm.steers_by)]
    for t, request in enumerate(scenario.prediction.batch.singles()):
        advance(1)
        cost, face = runner.serve(request, coins).cost, int(faces[t])
        budget -= twin.work(face, cost.paid_swaps) + trace.n * pred_swaps[t]
        if budget < 0:
            return Match(t)
        order = trace.orders[t].tolist() if t in trace.orders else None
        try:
            twin.request(int(trace.requests[t]), face, int(trace.to[t]), order)
        except Endless:
            return Match(t + 1, "the pseudocode's repairs do not end")
        access, swaps = access + cost.access, swaps + cost.paid_swaps
        pred_cost += pred.serve(request, coins).cost.total
        lists = zip(owners, runner.orders(), (twin.own, twin.pred, twin.mtf), strict=False)
        for what, ours, right in (
            *reversed([(f"{owner} list", ours.tolist(), right) for owner, ours, right in lists]),
            ("its access cost", access, twin.access),
            ("its number of paid swaps", swaps, twin.swaps),
            ("PRED's cost", pred_cost, twin.pred_access + twin.pred_swaps),
        ):
            if ours != right:
                shown = f"{_shown(ours)}, but the pseudocode gives {_shown(right)}"
                return Match(t + 1, f"{what} is {shown}")
    return Match(len(trace))


def _shown(value: int | list[int]) -> str:
    """Items go by their starting positions, for their names may be private."""
    if isinstance(value, int):
        return str(value)
    return " ".join(str(item + 1) for item in value[:30]) + " …" * (len(value) > 30)


def coin_rate(claim: Claim, subject: Subject, scenario: Scenario) -> Finding:
    """Toss the seed's coins, never a trace's own, and bound the odds of the count by Chernoff."""
    k, tosses = scenario.k, min(max(200_000, 400 * scenario.k**3), 4_000_000)
    heads = int(scenario.coins(run=0).heads(0, tosses).sum())
    runner = subject.tested.start(["a"], k)
    weights = [branch.chance for branch in runner.branches(single(0, 0, 1))]
    surprise = sum(
        seen * math.log(seen / due)
        for seen, due in ((heads, tosses / k), (tosses - heads, tosses - tosses / k))
        if seen
    )
    too_surprising = math.log(2 / FALSE_ALARM)
    scope = f"{tosses:,} coins at eps=1/{k}; false alarm under {FALSE_ALARM:g}"
    detail, verdict = f"{heads:,} heads, for {tosses / k:,.0f} expected", Verdict.HELD
    if weights != [1 - Fraction(1, k), Fraction(1, k)]:
        detail, verdict = f"exact expectations give heads the chance {weights[-1]}", Verdict.REFUTED
    elif surprise > too_surprising:
        verdict = Verdict.REFUTED
    elif tosses / k < too_surprising:
        detail, verdict = "heads are so rare that none at all would pass", Verdict.VACUOUS
    return Finding(claim, verdict, scope, detail)
