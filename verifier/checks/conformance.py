"""What the lemmas cannot see: that the engine is the pseudocode, and that its coin is fair."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

from lutui.algorithms.alg import lemmas
from lutui.algorithms.alg.naive import Endless, Naive
from lutui.algorithms.pred import Pred
from lutui.engine.batch import single
from lutui.engine.trace import Trace
from lutui.progress import Advance
from lutui.runs.scenario import Scenario
from lutui.verdicts import Finding, Verdict
from verifier.checks.estimate import FALSE_ALARM
from verifier.subject import Subject


class Match(NamedTuple):
    requests: int  # how many were compared
    difference: str | None = None  # on the last of them


def against_transcription(subject: Subject, trace: Trace, budget: float, advance: Advance) -> Match:
    """Run a native trace, with all its coins, on both, until `budget` items were looked at."""
    assert trace.to is not None and trace.coins is not None
    scenario = subject.scenario(trace)
    runner: Any = scenario.start(subject.policy)
    pred, naive, coins = scenario.start(Pred()), Naive(trace.n, scenario.k), scenario.coins()
    access = swaps = pred_cost = 0
    pred_swaps = scenario.prediction.batch.pred_swaps()
    for t, request in enumerate(scenario.prediction.batch.singles()):
        advance(1)
        heads = bool(trace.coins[t])
        # A scan for broken items takes n², and comes once more after each repair.
        cost = runner.serve(request, coins).cost
        budget -= trace.n * (trace.n * (1 + heads + cost.paid_swaps) + pred_swaps[t])
        if budget < 0:
            return Match(t)
        order = trace.orders[t].tolist() if t in trace.orders else None
        try:
            naive.request(int(trace.requests[t]), heads, int(trace.to[t]), order)
        except Endless:
            return Match(t + 1, "the pseudocode's repairs do not end")
        access, swaps = access + cost.access, swaps + cost.paid_swaps
        pred_cost += pred.serve(request, coins).cost.total
        alg_list, pred_list, mtf_list = (order.tolist() for order in runner.orders())
        for what, ours, right in (
            ("PRED's list", pred_list, naive.pred),
            ("MTF_ε's list", mtf_list, naive.mtf),
            ("ALG's list", alg_list, naive.alg),
            ("ALG's access cost", access, naive.alg_access),
            ("ALG's number of paid swaps", swaps, naive.alg_swaps),
            ("PRED's cost", pred_cost, naive.pred_access + naive.pred_swaps),
        ):
            if ours != right:
                shown = f"{_shown(ours, trace)}, but the pseudocode gives {_shown(right, trace)}"
                return Match(t + 1, f"{what} is {shown}")
    return Match(len(trace))


def _shown(value: int | list[int], trace: Trace) -> str:
    if isinstance(value, int):
        return str(value)
    return " ".join(trace.names[item] for item in value[:30]) + " …" * (len(value) > 30)


def coin_rate(subject: Subject, scenario: Scenario) -> Finding:
    """Toss the seed's coins, never a trace's own, and bound the odds of the count by Chernoff."""
    k, tosses = scenario.k, min(max(200_000, 400 * scenario.k**3), 4_000_000)
    heads = int(scenario.coins(run=0).heads(0, tosses).sum())
    runner = subject.policy.start(["a"], k)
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
    return Finding(lemmas.COIN_RATE, verdict, scope, detail, surprise / too_surprising)
