"""The proofs for thrifty and hedge, which run each one's own `serve_request` on symbols.

In place of the two lists it gets the numbers that a request comes down to, of which Fact 2 is all
that is known. Unless a name says otherwise, costs here are in the partial model.
"""

from collections.abc import Callable, Sequence
from types import SimpleNamespace

import numpy as np

from lutui.algorithms.alg.reference import either
from lutui.algorithms.switching import claims, hedge, thrifty
from lutui.algorithms.switching.lists import AWAY, DISTANCE, RequestEffect
from lutui.algorithms.switching.thrifty import FUNDS, SAVINGS
from lutui.engine.coins import DRAWS
from verifier.proofs.logic import Logic, Value, rebound, unchanged
from verifier.proofs.pairs import conclude_totals, eps_inverse, fact_1, fact_2, meets

Serve = Callable[..., tuple[int, int]]


class TwoLists:
    """Stands in for PRED's list and MTF's on one request, and keeps its own count of the cost."""

    def __init__(self, k: Value, effect: RequestEffect, numbers: Sequence[Value], q: Value) -> None:
        self.k, self.effect, self.cost = k, effect, 0
        self.numbers, self.reals = np.array(numbers, object), np.array([q, 0], object)

    def in_place_of_the_lists(self, function: Callable[..., Value]) -> Callable[..., Value]:
        """A function of the algorithm's module, made to work on these."""
        stand_ins = {"serve": self._serve, "change_list": self._change_list}
        return rebound(function, look_ahead=lambda *_: self.effect, int=unchanged, **stand_ins)

    def serve(self, logic: Logic, serve_request: Serve, draw: Value = 0) -> None:
        access, swaps = self.in_place_of_the_lists(serve_request)(self, None, 0, draw, None)
        logic.prove("all that it does is charged", access + swaps == self.cost)

    def _change_list(self, *arguments: object) -> Value:
        self.numbers[AWAY] = 0 if self.numbers[AWAY] else 1
        self.cost += self.numbers[DISTANCE]
        return self.numbers[DISTANCE]

    def _serve(self, *arguments: object) -> tuple[Value, Value]:
        effect = self.effect
        access, swaps = (effect.z, 0) if self.numbers[AWAY] else (effect.y, effect.s)
        self.numbers[DISTANCE] = effect.next_d
        self.cost += access + swaps
        return access, swaps


def _any_request(logic: Logic) -> tuple[RequestEffect, Value, Value]:
    """A request's numbers, with D before it and after."""
    effect, farthest = (
        RequestEffect(*map(logic.integer, ("s", "y", "z", "d", "d′"))),
        logic.integer("D"),
    )
    s, y, z, d, next_d = effect
    logic.assume("Fact 2", fact_2(s, y - 1, z - 1, d, next_d))
    logic.assume("D is the largest d so far", d <= farthest)
    return effect, farthest, max(farthest, next_d)


def room_left(k: Value, cost: Value, mtf: Value, pred_swaps: Value) -> Value:
    """How much more thrifty could have paid, by the part of T2 that does not mention D."""
    return (3 * k + 4) * mtf + 2 * pred_swaps - cost


def _thrifty_invariant(k: Value, account: Sequence[Value], room: Value, farthest: Value) -> Value:
    """T1, and T2 as a statement about each moment. Savings, stake and margin are times k."""
    away, d, savings, lead, stake, margin = account
    at_home = (lead >= 0) & (lead <= savings) & (room + lead >= 0) & (lead <= 3 * k * farthest)
    can_return = (margin >= 0) & (margin <= stake) & (k * d + margin <= savings)
    has_room = (k * room + (3 * k + 2) * margin >= k * d) & (room + (3 * k + 2) * farthest >= 0)
    return either(away == 0, at_home, (away == 1) & can_return & has_room)


def _any_account(logic: Logic) -> list[Value]:
    return [*map(logic.integer, thrifty.VARIABLES[:FUNDS])]


def thrifty_request(serve_request: Serve, logic: Logic) -> None:
    """Thrifty keeps its invariant on every request."""
    k, (effect, farthest, next_farthest) = eps_inverse(logic), _any_request(logic)
    account, room = _any_account(logic), logic.integer("room")
    logic.prove("the start", _thrifty_invariant(k, [0] * FUNDS, 0, 0))
    logic.assume("its d is the distance", account[DISTANCE] == effect.d)
    logic.assume("the invariant held before", _thrifty_invariant(k, account, room, farthest))
    lists = TwoLists(k, effect, account, 0)
    lists.serve(logic, serve_request)

    was, now = ("away" if each[AWAY] else "home" for each in (account, lists.numbers))
    cost, pred = lists.cost - 1, effect.s + effect.y - 1
    saved = claims.savings(SimpleNamespace(k=k, pred=pred, total=cost))
    logic.prove("its savings are true", lists.numbers[SAVINGS] == account[SAVINGS] + saved)
    room += room_left(k, cost, effect.z - 1, effect.s)
    invariant = _thrifty_invariant(k, [*lists.numbers], room, next_farthest)
    logic.prove(f"the invariant holds from {was} to {now}", invariant)
    logic.observe("cost", lists.cost)
    for name, value in zip(thrifty.VARIABLES, lists.numbers, strict=False):
        logic.observe(f"{name} afterwards", value)


def _any_totals(logic: Logic) -> SimpleNamespace:
    """The totals of a trace, named as the claims read them, with Facts 1 and 3 assumed."""
    names = {
        "pred": "PRED's total",
        "mtf": "MTF's total",
        "opt": "OPT",
        "all_pred_swaps": "PRED's swaps",
    }
    names |= {"firsts": "first requests", "next_farthest": "D", "requests": "requests"}
    f = SimpleNamespace(k=eps_inverse(logic), **{a: logic.real(b) for a, b in names.items()})
    logic.assume(
        "totals are not negative", (f.next_farthest >= 0) & (f.requests >= 0) & (f.mtf >= 0)
    )
    logic.assume("Fact 1", fact_1(f.next_farthest, f.pred, f.all_pred_swaps, f.firsts, f.opt))
    logic.assume("Fact 3", (f.mtf <= 2 * f.opt) & (f.mtf <= 2 * f.pred) & (f.all_pred_swaps >= 0))
    return f


def _conclude_in_both_models(logic: Logic, bounds: Sequence[Value], f: SimpleNamespace) -> None:
    """The full model adds the number of requests to each cost, and the partial one adds 0."""
    cost, pred, opt = (each + f.requests for each in (f.total, f.pred, f.opt))
    conclude_totals(logic, bounds, f.k, cost, pred, f.all_pred_swaps, opt)


def facts(logic: Logic) -> None:
    """Facts 1 to 3, as the claims state them."""
    f = _any_totals(logic)
    logic.conclude(claims.FACT_1, meets(claims.FACT_1, f))
    logic.conclude(claims.FACT_3, (f.mtf <= 2 * f.opt) & (f.mtf <= 2 * f.pred))
    s, y, z, d, next_d = map(logic.integer, ("s", "y", "z", "d", "d′"))
    logic.assume("Fact 2", fact_2(s, y - 1, z - 1, d, next_d))
    request = SimpleNamespace(pred_swaps=s, y=y, z=z, d=d, next_d=next_d)
    logic.conclude(claims.FACT_2, meets(claims.FACT_2, request))


def thrifty_totals(logic: Logic) -> None:
    """T1, T2, smoothness and robustness follow from thrifty's invariant."""
    f = _any_totals(logic)
    f.total, f.after = logic.real("total"), _any_account(logic)
    f.next_d, room = f.after[DISTANCE], room_left(f.k, f.total, f.mtf, f.all_pred_swaps)
    logic.assume("the savings add up", (f.after[SAVINGS] == claims.savings(f)) & (f.next_d >= 0))
    logic.assume("the invariant", _thrifty_invariant(f.k, f.after, room, f.next_farthest))
    logic.conclude(claims.T1, meets(claims.T1, f))
    logic.conclude(claims.T2, meets(claims.T2, f))
    _conclude_in_both_models(logic, claims.THRIFTY_TOTALS, f)


class _Draw:
    """Hedge's random draw. It gives a fixed answer to `draw < limit`, and notes its chance."""

    def __init__(self, is_below: bool) -> None:
        self.is_below, self.chances = is_below, list[Value]()

    def __lt__(self, limit: Value) -> bool:
        self.chances.append(limit / DRAWS if self.is_below else 1 - limit / DRAWS)
        return self.is_below


def hedge_request(serve_request: Serve, expect: Callable[..., None], logic: Logic) -> None:
    """Line 4 keeps hedge away with chance q, and each request meets H1 and H2."""
    k, (effect, farthest, next_farthest) = eps_inverse(logic), _any_request(logic)
    q, floor = logic.real("q"), 0.25 / k
    logic.assume(
        "q is from ε/4 to 1, or 0 at first",
        ((q >= floor) & (q <= 1)) | ((q == 0) & (farthest == 0)),
    )
    ends, cost, away = [], 0, 0
    for was_away in (0, 1) if q > 0 else (0,):
        for draw in (_Draw(True), _Draw(False)):
            lists = TwoLists(k, effect, [was_away, effect.d, farthest], q)
            lists.serve(logic, serve_request, draw)
            (chance,) = draw.chances
            logic.prove("line 4 tosses a coin", logic.at_most(0, chance))
            chance *= q if was_away else 1 - q
            cost, away = cost + chance * lists.cost, away + chance * lists.numbers[AWAY]
            ends.append((lists.reals[0], lists.numbers[hedge.FARTHEST]))
    next_q = ends[0][0]
    for each_q, each_farthest in ends:
        logic.prove(
            "q′ and D do not depend on the coins",
            (each_q == next_q) & (each_farthest == next_farthest),
        )
    logic.observe("q afterwards", next_q)
    logic.observe("cost", cost)
    logic.prove("q′ is from ε/4 to 1", logic.at_most(floor, next_q) & (next_q <= 1))
    logic.prove("it is away with chance q′", logic.equal(away, next_q))

    p, z = effect.s + effect.y, effect.z
    costs, lists = np.zeros(1, object), TwoLists(k, effect, [0, effect.d, farthest], q)
    lists.in_place_of_the_lists(expect)(lists, SimpleNamespace(items=[0]), costs)
    logic.prove("its formula gives the expected cost", logic.equal(costs[0], cost))
    step = claims.HedgeStep(
        k, max(q, floor), next_q, farthest, next_farthest, costs[0] - 1, p - 1, z - 1
    )
    logic.conclude(claims.H1, logic.at_most(*claims.h1(step)))
    logic.prove("H2, without its logarithms", _h2_without_logarithms(logic, step))


def _h2_without_logarithms(logic: Logic, s: claims.HedgeStep) -> Value:
    """H2 before D grows, with (q′ − q)/q′ in place of ln(q′/q), which is no less."""
    excess = s.cost - 5 * s.z - 10 * (s.next_farthest - s.farthest)
    return logic.at_most(s.next_q * excess, 3 * s.farthest * (s.next_q - s.q))


def hedge_logarithms(logic: Logic) -> None:
    """H2 follows from its form without logarithms."""
    names = "q", "q afterwards", "D", "D afterwards", "cost", "s", "y", "z"
    k, (*variables, cost, swaps, y, z) = eps_inverse(logic), map(logic.real, names)
    s = claims.HedgeStep._make([k, *variables, cost - 1, swaps + y - 1, z - 1])
    logic.assume("q is from ε/4 to 1", (s.q > 0) & logic.at_most(0.25 / s.k, s.next_q))
    logic.assume("D never falls", (s.farthest >= 0) & (s.farthest <= s.next_farthest))
    logic.assume("H2, without its logarithms", _h2_without_logarithms(logic, s))
    fall = np.log(1 / s.q) - np.log(1 / s.next_q)
    logic.deduce("ln(q′/q) ≥ (q′ − q)/q′", logic.at_most(s.next_q - s.q, s.next_q * fall))
    excess = s.cost - 5 * s.z - 10 * (s.next_farthest - s.farthest)
    logic.deduce("H2, before D grows", logic.at_most(excess, 3 * s.farthest * fall))
    logic.deduce("ln(1/q′) ≤ ln(4/ε)", logic.at_most(np.log(1 / s.next_q), np.log(4 * s.k)))
    logic.conclude(claims.H2, logic.at_most(*claims.h2(s)))


def hedge_totals(logic: Logic) -> None:
    """Smoothness and robustness follow from H1 and H2, added up from D = 0."""
    f = _any_totals(logic)
    f.total, q = logic.real("total"), logic.real("q")
    logic.assume("q is from ε/4 to 1", logic.at_most(0.25 / f.k, q) & (q <= 1))
    whole = claims.HedgeStep(f.k, 1, q, 0, f.next_farthest, f.total, f.pred, f.mtf)
    logic.assume(
        "H1 and H2 add up", logic.at_most(*claims.h1(whole)) & logic.at_most(*claims.h2(whole))
    )
    _conclude_in_both_models(logic, claims.HEDGE_TOTALS, f)
