"""Lemmas that are proved for one pair of items, and added up over all pairs.

An access costs, in the partial model, one for each item ahead; a swap changes the order of one
pair; and the distance between two lists is the number of pairs that they order differently. So
all these numbers are sums over the pairs.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from operator import and_
from types import SimpleNamespace
from typing import NamedTuple

from lutui.algorithms.alg.reference import either
from lutui.engine.claims import Base, Claim, CostBound, Setting, StepBound
from lutui.engine.rule import Rule
from verifier.proofs.logic import Logic, Order, Value


def moved(logic: Logic, order: Order, item: Value, target: Value) -> Order:
    """The list after an item has moved forward to `target`."""
    source = order(item)

    @cache
    def position(other: Value) -> Value:
        at = order(other)
        is_passed = (target <= at) & (at < source)
        return logic.choose(other == item, target, logic.choose(is_passed, at + 1, at))

    return position


def distance(logic: Logic, one: Order, other: Order) -> Value:
    """The number of pairs that two lists order differently."""
    return logic.count_pairs(lambda a, b: (one(a) < one(b)) & (other(a) > other(b)))


def ahead(logic: Logic, order: Order, item: Value) -> Value:
    """The number of items ahead of this one: what accessing it costs in the partial model."""
    return logic.count_pairs(lambda a, b: (b == item) & (order(a) < order(b)))


class Service(NamedTuple):
    """How a list serves a request in any way at all: paid swaps, the access, and a free move."""

    before: Order
    accessed: Order
    after: Order
    swaps: Value
    cost: Value  # with the swaps, in the partial model

    @classmethod
    def of(cls, logic: Logic, name: str, e: Value) -> "Service":
        before, accessed = logic.order(name), logic.order(f"{name} at the access")
        to = logic.integer(f"{name}'s target")
        logic.assume("a free move is forward", (to >= 1) & (to <= accessed(e)))
        swaps = distance(logic, before, accessed)
        after = moved(logic, accessed, e, to)
        return cls(before, accessed, after, swaps, swaps + ahead(logic, accessed, e))


def eps_inverse(logic: Logic) -> Value:
    """The input k = 1/ε."""
    k = logic.integer("k")
    logic.assume("ε is at most 1/2", k >= 2)
    return k


def meets(claim: StepBound, metrics: SimpleNamespace) -> Value:
    """Whether these numbers meet all of a claim's own inequalities."""
    sides = (inequality.sides(metrics) for inequality in claim.inequalities)
    return reduce(and_, (left <= right for left, right in sides))


def conclude_totals(
    logic: Logic,
    bounds: Sequence[CostBound],
    k: Value,
    cost: Value,
    pred: Value,
    swaps: Value,
    opt: Value,
) -> None:
    """Prove each bound on the total from its own factor, wherever its own hypothesis is met."""
    setting: Value = Setting(1, k, pred_swaps=swaps, opt=lambda: opt)
    for bound in bounds:
        if not bound.not_applicable(setting):
            base = pred if bound.base is Base.PRED else opt
            logic.conclude(bound, cost <= bound.factor(setting) * base)


def move_to_front(rule: Rule, logic: Logic) -> None:
    """A request's amortized cost is at most c times any rival's: 2 for MTF, and k for MTF_ε."""
    k, e = eps_inverse(logic), logic.item("e")
    own, rival = logic.order("MTF"), Service.of(logic, "the predictor", e)
    tails, heads = (
        moved(logic, own, e, rule.target(None, (), e, own(e), 0, outcome))  # type: ignore[arg-type]
        for outcome in (0, 1)
    )
    cost, before = ahead(logic, own, e), distance(logic, own, rival.before)
    on_tails, on_heads = (distance(logic, each, rival.after) - before for each in (tails, heads))
    if rule.uses_eps_coin:  # the potential is k times the distance, and heads has the chance 1/k
        logic.prove("a request", cost + (k - 1) * on_tails + on_heads <= k * rival.cost)
    else:
        logic.prove("a request", cost + on_tails <= 2 * rival.cost)
    logic.observe("MTF afterwards", heads if logic.integer("outcome") else tails)


def competitive_in_total(claim: CostBound, rule: Rule, logic: Logic) -> None:
    """Prove the ratio in the full model, assuming the sum of the requests' bounds in the partial.

    That sum has no potential in it, for the potential starts at 0 and is never below it.
    """
    k, (cost, opt, requests) = eps_inverse(logic), map(logic.real, ("E[cost]", "OPT", "requests"))
    logic.assume(
        "the requests add up", (cost <= (k if rule.uses_eps_coin else 2) * opt) & (requests >= 0)
    )
    conclude_totals(logic, [claim], k, cost + requests, 0, 0, opt + requests)


def fact_1(d: Value, pred: Value, pred_swaps: Value, firsts: Value, rival: Value) -> Value:
    """Fact 1, of totals in the partial model. `firsts` is what first requests must cost anyone."""
    return (d <= pred) & (d <= pred_swaps + firsts) & (firsts <= rival)


def first_requests(logic: Logic) -> None:
    """Fact 1: on a pair that PRED and MTF order differently, one of them has left the start."""
    e, start, mtf = logic.item("e"), logic.order("the start"), logic.order("MTF")
    pred, rival = Service.of(logic, "PRED", e), Service.of(logic, "the predictor", e)
    seen = logic.table("requested", lambda item: logic.integer("requested")[item])
    totals = [*map(logic.integer, ("PRED's total", "PRED's swaps", "the predictor's total"))]

    def invariant(
        lists: Sequence[Order], is_seen: Callable[[Value], Value], *totals: Value
    ) -> Value:
        firsts = logic.count_pairs(lambda a, b: (start(a) < start(b)) & is_seen(b))
        of_pred, of_mtf, of_rival = (distance(logic, start, each) for each in lists)
        pred_total, swaps, rival_total = totals
        return (
            (swaps >= 0)
            & (of_mtf <= firsts)
            & (of_pred <= firsts + swaps)
            & (of_pred <= pred_total)
            & (firsts <= pred_total)
            & (of_rival <= rival_total)
            & (firsts <= rival_total)
        )

    logic.prove("the start", invariant([start] * 3, lambda item: False, 0, 0, 0))
    before = invariant([pred.before, mtf, rival.before], lambda item: seen(item) == 1, *totals)
    logic.assume("it held after the last request", before)
    totals = [a + b for a, b in zip(totals, (pred.cost, pred.swaps, rival.cost), strict=True)]
    mtf = moved(logic, mtf, e, 1)

    def is_seen(item: Value) -> Value:
        return (seen(item) == 1) | (item == e)

    logic.prove("a request", invariant([pred.after, mtf, rival.after], is_seen, *totals))
    firsts = logic.count_pairs(lambda a, b: (start(a) < start(b)) & is_seen(b))
    d = distance(logic, pred.after, mtf)
    logic.prove("the distance", fact_1(d, totals[0], totals[1], firsts, totals[2]))


def fact_2(s: Value, y: Value, z: Value, d: Value, next_d: Value) -> Value:
    """Fact 2, and y − z ≤ d + s. Here y and z are costs in the partial model."""
    signs = (s >= 0) & (y >= 0) & (z >= 0) & (d >= 0) & (next_d >= 0)
    return signs & (next_d - d <= s + y) & (next_d - d <= s + z) & (y - z <= d + s)


def one_request(logic: Logic) -> None:
    """Fact 2: how far one request can take PRED and MTF apart."""
    e, mtf = logic.item("e"), logic.order("MTF")
    pred = Service.of(logic, "PRED", e)
    d, next_d = (
        distance(logic, pred.before, mtf),
        distance(logic, pred.after, moved(logic, mtf, e, 1)),
    )
    y, z = ahead(logic, pred.accessed, e), ahead(logic, mtf, e)
    logic.prove("a request", fact_2(pred.swaps, y, z, d, next_d))


LAZY_STEP = Claim(
    "lazy-step", "ours", "PRED costs no more than the predictor, and pays for no more swaps"
)


def lazy_step(logic: Logic) -> None:
    """PRED's distance from the predictor's own list is a potential that pays for all it does."""
    e = logic.item("e")
    pred, raw = Service.of(logic, "PRED", e), Service.of(logic, "the predictor", e)

    def is_kept(item: Value) -> Value:
        return (pred.before(item) < pred.before(e)) & (raw.after(item) < raw.after(e))

    def is_dropped(item: Value) -> Value:
        return (pred.before(item) < pred.before(e)) & (raw.after(item) > raw.after(e))

    def is_lazy(a: Value, b: Value) -> Value:
        """Kept items pay to pass dropped ones, e passes those for free, and nothing else moves."""
        paid = (pred.accessed(a) > pred.accessed(b)) == (is_dropped(a) & is_kept(b))
        free = (pred.after(a) > pred.after(b)) == (is_dropped(a) & (is_kept(b) | (b == e)))
        return either(pred.before(a) < pred.before(b), paid & free, True)

    logic.assume("the lazy step", logic.every(lambda a: logic.every(partial(is_lazy, a))))
    rise = distance(logic, pred.after, raw.after) - distance(logic, pred.before, raw.before)
    logic.conclude(LAZY_STEP, (pred.cost + rise <= raw.cost) & (pred.swaps + rise <= raw.swaps))
