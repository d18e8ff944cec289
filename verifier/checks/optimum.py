"""That OPT's bracket agrees with itself, with real schedules and with brute force."""

import math
from itertools import combinations, permutations

from lutui.engine.trace import Trace
from lutui.support.errors import CrossedBracket
from verifier.checks.totals import Totals

BRUTE_ITEMS, BRUTE_REQUESTS = 4, 40


def disagreement(totals: Totals, thorough: bool) -> str | None:
    """`thorough` works the bracket out again in every other way that the trace allows."""
    trace, bracket = totals.scenario.trace, totals.subject.engine.bracket
    shift = totals.subject.cost_model.convert(0, len(trace))
    try:
        found = {"the bracket": [end - shift for end in totals.opt]}
        if thorough:
            found["the bracket for long lists"] = list(bracket(trace, 0))
        if thorough and trace.n <= BRUTE_ITEMS and len(trace) <= BRUTE_REQUESTS:
            found["the exact method"] = list(bracket(trace, math.inf))
            found["brute force"] = [brute_force(trace)] * 2
    except CrossedBracket as error:
        return error.args[0] if error.args else "the bracket's ends are crossed"
    if "estimate" in vars(totals):
        found["a run of the algorithm"] = [0, totals.estimate.cheapest]
    low, high = max(found, key=lambda by: found[by][0]), min(found, key=lambda by: found[by][1])
    if found[low][0] <= found[high][1]:
        return None
    return f"by {low} OPT is at least {found[low][0]:,}, but by {high} at most {found[high][1]:,}"


def brute_force(trace: Trace) -> int:
    """Over every order: any paid swaps, then the access, then any free move."""
    orders = list(permutations(range(trace.n)))
    pairs = {order: set(combinations(order, 2)) for order in orders}
    swaps = {(a, b): len(pairs[a] - pairs[b]) for a in orders for b in orders}
    costs = {orders[0]: 0}
    for item in trace.requests.tolist():
        before, costs = costs, {}
        for order in orders:
            at = order.index(item)
            cost = min(paid + swaps[old, order] for old, paid in before.items()) + at + 1
            for to in range(at + 1):
                moved = (*order[:to], item, *order[to:at], *order[at + 1 :])
                costs[moved] = min(cost, costs.get(moved, cost))
    return min(costs.values())
