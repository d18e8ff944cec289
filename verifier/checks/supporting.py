"""The supporting checks: what verdicts rest on, beside the algorithm's own claims.

They test the lazy step, OPT's bracket, and the engine against a reference implementation. Those of
the coins are in `coins`. A report on one trace shows a supporting check only when it fails.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import combinations, permutations
from typing import NamedTuple, cast

import numpy as np

from lutui import opt
from lutui.algorithms import DEFAULT_ALGORITHM, algorithm_named
from lutui.algorithms.pred import Pred
from lutui.engine.batch import single
from lutui.engine.claims import Claim, Conformance, FairCoin
from lutui.engine.compiled import fast, work_of
from lutui.engine.compiled.columns import Column, find, get, item_column, put, rotate
from lutui.engine.reference import Reference
from lutui.engine.rule import Memory, Rule, RuleRunner
from lutui.engine.trace import Trace
from lutui.runs.recording import MAX_POSITIONS, recorded
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.errors import CrossedBracket, TooLarge
from lutui.user.policy import UserPolicy
from verifier.checks.totals import Totals
from verifier.subject import Subject

LAZY_STEP = Claim("lazy-step", "ours", "PRED trails the raw predictor as the lazy step says")
OPT_BRACKET = Claim("opt-bracket", "ours", "OPT lies between the two ends of its bracket")
DEFINITION = Claim(Conformance.ID, "ours", "lists and charges are those of its definition")
COINS = Claim("coins", "ours", "its coins have their stated chances, and are independent")
USERS_COINS = Claim(
    "users-coins", "ours", "a class's coins have the chances asked for, and are independent"
)

EXACT_SECONDS = 0.05  # that exact OPT may take, to test the brackets that stand in for it
BRUTE_ITEMS, BRUTE_REQUESTS = 4, 40  # the largest trace on which OPT is found by brute force
COMPARED_SINGLY = 64  # Lists are compared after each of so many requests, then ever more rarely.
SHOWN_ITEMS = 30  # of a list, in a message


class Result(NamedTuple):
    """What a supporting check found."""

    requests: int  # how many it checked; 0 if it is not about the trace
    problem: str | None = None  # what was wrong by the last of them


def needed_by(subject: Subject) -> dict[str, Claim]:
    """The supporting checks that the subject needs, by id, less any that it claims itself."""
    algorithm = subject.algorithm
    is_users = isinstance(algorithm, UserPolicy)
    needed = [LAZY_STEP, OPT_BRACKET]
    if algorithm.verification.reference is not None and DEFINITION.id not in subject.claims:
        needed.append(DEFINITION)
    if algorithm.uses_coins and not is_users and not subject.claims_of(FairCoin):
        needed.append(COINS)
    if is_users or algorithm == algorithm_named(DEFAULT_ALGORITHM):
        needed.append(USERS_COINS)
    return {check.id: check for check in needed}


def ids_that_totals_rest_on(subject: Subject) -> list[str]:
    """The ids of the supporting checks, and of any claims of conformance or of a fair coin."""
    return [*needed_by(subject), *subject.ids_of(Conformance, FairCoin)]


def ids_for_each_trace(subject: Subject) -> list[str]:
    """The ids of the supporting checks that are repeated on every trace."""
    return [id for id in needed_by(subject) if id in (LAZY_STEP.id, DEFINITION.id)]


# The lazy step


def check_lazy_step(subject: Subject, scenario: Scenario) -> Result:
    """Work out PRED's moves again from the raw predictor's, and report the first that differs.

    Unless the predictor is a built-in one that pays for swaps, only their costs are compared.
    """
    whole, raw = scenario.prediction.batch, scenario.prediction.raw_cost
    pred = subject.engine.algorithms.build("pred")
    if not raw.total:  # PRED's moves were given, with no predictor behind them
        return Result(whole.size)
    if (rule := _paying_predictor(subject, scenario)) is None:
        cost = scenario.cost(pred).total
        if cost > raw.total or (cost < raw.total and not raw.paid_swaps):
            return Result(whole.size, f"PRED paid {cost:,}, and the predictor itself {raw.total:,}")
        return Result(whole.size)
    n, runner, coins = scenario.trace.n, scenario.start(pred), scenario.coins()
    right_order = np.arange(n)
    lists = item_column(n), right_order, np.zeros(n, np.int64), np.zeros(n, np.int64)
    memory = rule.memory_for(scenario.trace, scenario.seed)
    lazy_step = _reference_lazy_step(rule.reorder, rule.target)
    with progress.task("Checking the lazy step", whole.size) as advance:
        for batch in whole.chunks(8 * n):
            to, swaps, access = np.empty((3, batch.size), np.int64)
            kernel = fast(lazy_step, work_of(batch.size * (1 + n // 20), n))
            kernel(lists, memory, batch.items, batch.first, to, swaps, access)
            # Each is asked for only if those before it were right: wrong moves may not be servable.
            for what, right, actual in (
                ("the item's new position", to, lambda: batch.to),  # noqa: B023
                ("its number of swaps", swaps, batch.pred_swaps),
                ("its cost", swaps + access, lambda: runner.serve(batch, coins).totals),  # noqa: B023
            ):
                values = actual()
                if len(wrong := np.flatnonzero(values != right)):
                    t = int(wrong[0])
                    text = f"{what} is {values[t]:,}, but the lazy step gives {right[t]:,}"
                    return Result(batch.first + t + 1, f"in PRED, {text}")
            if not np.array_equal(runner.order(), right_order):
                problem = "PRED's list is not the one the lazy step gives"
                return Result(batch.first + batch.size, problem)
            advance(batch.size)
    return Result(whole.size)


def with_raw_moves(subject: Subject, scenario: Scenario, stop: int) -> Trace:
    """The first requests with the raw predictor's own moves, which a recording leaves out."""
    rule, trace = _paying_predictor(subject, scenario), scenario.trace
    if rule is None or trace.orders:
        return recorded(scenario, stop)
    if stop * trace.n > MAX_POSITIONS:
        raise TooLarge(f"too large to save: {stop:,} lists of {trace.n:,} items")
    runner = RuleRunner(rule, trace.n, 2, rule.memory_for(trace, scenario.seed))
    to, orders = np.empty(stop, np.int32), {}
    for t, item in enumerate(trace.requests[:stop].tolist()):
        if runner.moves(single(t, item, 0), np.zeros(1, np.uint8), to[t:]).cost.paid_swaps:
            orders[t] = runner.order().astype(np.int32)
    return replace(trace.prefix(stop), to=to, orders=orders, scores=None, gaps=None, k=scenario.k)


def _paying_predictor(subject: Subject, scenario: Scenario) -> Rule | None:
    """The scenario's predictor, if it is a built-in one that pays for swaps."""
    if getattr(scenario.predictor, "reorder", None) is None:
        return None
    if subject.mutant is not None:  # its copy of the predictor would not compile
        scenario = Scenario.of(scenario.trace, predictor=scenario.predictor_name)
    return cast(Rule, scenario.predictor)


@cache
def _reference_lazy_step(
    reorder: Callable[..., int], target: Callable[..., int]
) -> Callable[..., None]:
    """A kernel that runs this predictor, and takes the lazy step straight from its definition."""

    def serve(
        lists: tuple[Column, Column, Column, Column],
        memory: Memory,
        items: Column,
        first: int,
        to: Column,
        swaps: Column,
        access: Column,
    ) -> None:
        """Serve the items, and fill in PRED's `to`, `swaps` and `access` for each."""
        raw, pred, ahead_at, dropped = lists  # PRED's places count from 0 here
        for t in range(len(items)):
            item, now = get(items, t), first + t + 1
            reorder(raw, memory, item, first + t)
            position = find(raw, item)
            rotate(raw, position, target(raw, memory, item, position, first + t, 0))
            for position in range(1, find(raw, item)):
                put(ahead_at, get(raw, position), now)
            kept = passed = paid = 0
            while get(pred, kept + passed) != item:
                other = get(pred, kept + passed)
                if get(ahead_at, other) == now:
                    put(pred, kept, other)
                    kept, paid = kept + 1, paid + passed
                else:
                    put(dropped, passed, other)
                    passed += 1
            put(pred, kept, item)
            for index in range(passed):
                put(pred, kept + 1 + index, get(dropped, index))
            put(to, t, kept + 1)
            put(swaps, t, paid)
            put(access, t, kept + passed + 1)

    return serve


# OPT's bracket


def check_bracket(totals: Totals, thorough: bool) -> Result:
    """Check that no lower bound on OPT is above an upper bound, or above the cost of a run.

    `thorough` works the bracket out again in every other way that the trace allows.
    """
    trace, bracket = totals.scenario.trace, totals.subject.engine.bracket
    shift = totals.subject.cost_model.convert(0, len(trace))
    try:
        ends = {"the bracket": [end - shift for end in totals.opt]}
        if thorough:
            ends["the bracket for long lists"] = list(bracket(trace, 0))
        if thorough and opt.seconds_for(trace) <= EXACT_SECONDS:
            ends["the bracket for the longest lists"] = list(bracket(trace, 0, most_pairs=0))
            ends["the exact method"] = list(bracket(trace, math.inf))
        if thorough and trace.n <= BRUTE_ITEMS and len(trace) <= BRUTE_REQUESTS:
            ends["brute force"] = [_opt_by_brute_force(trace)] * 2
    except CrossedBracket as error:
        return Result(len(trace), error.args[0] if error.args else "the bracket's ends are crossed")
    if "estimate" in vars(totals):  # the algorithm has been run
        ends["a run of the algorithm"] = [0, totals.estimate.cheapest]
    low = max(ends, key=lambda method: ends[method][0])
    high = min(ends, key=lambda method: ends[method][1])
    if ends[low][0] <= ends[high][1]:
        return Result(len(trace))
    problem = f"by {low} OPT is at least {ends[low][0]:,}, but by {high} at most {ends[high][1]:,}"
    return Result(len(trace), problem)


def _opt_by_brute_force(trace: Trace) -> int:
    """OPT, from trying any paid swaps, then the access, then any free move, on each request.

    It is there to disagree with `lutui.opt`, and so shares no code with it.
    """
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


# The reference implementation


def check_against_reference(
    subject: Subject, scenario: Scenario, budget: float, most_requests: float = math.inf
) -> Result:
    """Run the engine beside the reference implementation, and report the first difference.

    It stops early once the reference has looked at `budget` items.
    """
    algorithm, n = subject.tested, scenario.trace.n  # a mutant's bug may be in the reference
    assert algorithm.verification.reference is not None
    reference = algorithm.verification.reference(n, scenario.k)
    length = int(min(len(scenario.trace), budget / reference.work(0, 0), most_requests))
    if not length:
        return Result(0)
    trace = recorded(scenario, length)
    assert trace.to is not None and trace.coins is not None
    runner, pred = scenario.start_built_in(subject.tested), scenario.start(Pred())
    coins, whole = scenario.coins(), scenario.prediction.batch
    outcomes = (
        trace.coins if algorithm.uses_eps_coin else runner.draw_outcomes(coins, 0, length)
    ).tolist()
    items, to = trace.requests.tolist(), trace.to.tolist()
    pred_swaps = whole.part(0, length).pred_swaps().tolist()
    owners = ["its", *(f"{algorithm_named(spec).display.label}'s" for spec in algorithm.steers_by)]
    start = 0
    with progress.task("Comparing with the reference implementation", length) as advance:
        while start < length:
            batch = whole.part(start, min(start + 1 + start // COMPARED_SINGLY, length))
            charges = runner.serve(batch, coins)
            costs = [charges.access.tolist(), charges.paid_swaps.tolist()]
            if algorithm.uses_pred:
                costs.append(pred.serve(batch, coins).totals.tolist())
            for t, charged in enumerate(zip(*costs, strict=True), start):
                budget -= reference.work(outcomes[t], charged[1])
                if algorithm.uses_pred:
                    budget -= n * pred_swaps[t]
                if budget < 0:
                    return Result(t)
                before = _costs_so_far(reference)
                order = trace.orders[t].tolist() if t in trace.orders else None
                reference.request(items[t], outcomes[t], to[t], order)
                after = _costs_so_far(reference)
                for what, actual in zip(after, charged, strict=False):
                    if actual != (right := after[what] - before[what]):
                        return Result(t + 1, _DIFFERS.format(what, actual, right))
            start += batch.size
            right_orders = reference.own, reference.pred, reference.mtf
            lists = zip(owners, runner.orders(), right_orders, strict=False)
            for owner, order, right_order in reversed(list(lists)):
                if order.tolist() != right_order:
                    shown = _list_text(order.tolist()), _list_text(right_order)
                    return Result(start, _DIFFERS.format(f"{owner} list", *shown))
            advance(batch.size)
    return Result(length)


_DIFFERS = "{} is {}, but the pseudocode gives {}"


def _costs_so_far(reference: Reference) -> dict[str, int]:
    """The reference's running totals, by what a message calls them."""
    return {
        "its access cost": reference.access,
        "its number of paid swaps": reference.swaps,
        "PRED's cost": reference.pred_access + reference.pred_swaps,
    }


def _list_text(order: list[int]) -> str:
    """The front of a list. Items go by their starting positions, for their names may be private."""
    text = " ".join(str(item + 1) for item in order[:SHOWN_ITEMS])
    return f"{text} …" if len(order) > SHOWN_ITEMS else text
