"""What no inequality can see: that the engine does what a naive twin of the pseudocode does."""

import math
from typing import Any, NamedTuple

from lutui.algorithms import algorithm_named
from lutui.algorithms.pred import Pred
from lutui.engine.reference import Endless
from lutui.runs.recording import recorded
from lutui.runs.scenario import Scenario
from lutui.support import progress
from verifier.subject import Subject

SINGLY = 64  # Lists are compared after each of so many requests, and then ever more rarely.


class Match(NamedTuple):
    requests: int  # how many were compared
    difference: str | None = None  # on the last of them


def against_reference(
    subject: Subject, scenario: Scenario, budget: float, most: float = math.inf
) -> Match:
    """Run the engine and the naive twin side by side, for `most` requests or `budget` items."""
    algorithm, n = subject.algorithm, scenario.trace.n
    assert algorithm.verification.reference is not None
    twin = algorithm.verification.reference(n, scenario.k)
    if not (length := int(min(len(scenario.trace), budget / twin.work(0, 0), most))):
        return Match(0)
    trace = recorded(scenario, length)
    assert trace.to is not None and trace.coins is not None
    runner: Any = scenario.start(subject.tested)
    pred, coins, whole = scenario.start(Pred()), scenario.coins(), scenario.prediction.batch
    outcomes = trace.coins if algorithm.uses_eps_coin else runner.roll(coins, 0, length)
    items, to, outcomes = trace.requests.tolist(), trace.to.tolist(), outcomes.tolist()
    pred_swaps = whole.part(0, length).pred_swaps().tolist()
    owners = ["its", *(f"{algorithm_named(spec).display.label}'s" for spec in algorithm.steers_by)]
    start = 0
    with progress.task("Comparing with the naive twin", length) as advance:
        while start < length:
            batch = whole.part(start, min(start + 1 + start // SINGLY, length))
            charges = runner.serve(batch, coins)
            costs = [charges.access.tolist(), charges.paid_swaps.tolist()]
            costs += [pred.serve(batch, coins).totals.tolist()] if algorithm.uses_pred else []
            for t, ours in enumerate(zip(*costs, strict=True), start):
                budget -= twin.work(outcomes[t], ours[1]) + n * pred_swaps[t] * algorithm.uses_pred
                if budget < 0:
                    return Match(t)
                before = _totals(twin)
                try:
                    order = trace.orders[t].tolist() if t in trace.orders else None
                    twin.request(items[t], outcomes[t], to[t], order)
                except Endless:
                    return Match(t + 1, "the pseudocode's repairs do not end")
                for what, own, old, new in zip(_COSTS, ours, before, _totals(twin), strict=False):
                    if own != new - old:
                        return Match(t + 1, _differs(what, own, new - old))
            start += batch.size
            lists = zip(owners, runner.orders(), (twin.own, twin.pred, twin.mtf), strict=False)
            for owner, order, right in reversed(list(lists)):
                if order.tolist() != right:
                    return Match(start, _differs(f"{owner} list", order.tolist(), right))
            advance(batch.size)
    return Match(length)


_COSTS = "its access cost", "its number of paid swaps", "PRED's cost"


def _totals(twin: Any) -> tuple[int, int, int]:
    return twin.access, twin.swaps, twin.pred_access + twin.pred_swaps


def _differs(what: str, ours: int | list[int], right: int | list[int]) -> str:
    return f"{what} is {_shown(ours)}, but the pseudocode gives {_shown(right)}"


def _shown(value: int | list[int]) -> str:
    """Items go by their starting positions, for their names may be private."""
    if isinstance(value, int):
        return str(value)
    return " ".join(str(item + 1) for item in value[:30]) + " …" * (len(value) > 30)
