"""Deciding a bound on expected costs for every trace on one short list, however long."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import Any

from lutui.engine.claims import ROUNDING, Base, CostBound, Setting, digits_to_tell_apart, number
from lutui.engine.settings import CostModel
from lutui.engine.trace import Trace
from lutui.support.errors import TooLarge
from verifier.checks.claims import check_claims
from verifier.checks.totals import WITHIN_ROUNDING, beyond_reach
from verifier.report import Finding, Verdict
from verifier.states.fixed_traces import CycleSearch, Weights, distributions
from verifier.states.graph import Game, Graph, Step, game_on, trace_of
from verifier.states.long_run import Excess, Ratio, worst_excess
from verifier.states.space import StateSpace
from verifier.subject import Subject
from verifier.witnesses.shrink import shrink

LONGEST_WITNESS = 2**16


def worst_request(graph: Graph, base: Base, model: CostModel) -> tuple[Ratio, list[Step]]:
    """The highest expected cost of one request over the least that the base can pay for it."""
    costs = model.convert(graph.cost.max(axis=0), graph.scale).tolist()
    bases = graph.pred_cost.tolist() if base is Base.PRED else [1] * len(costs)
    bases = bases if base is Base.REQUESTS else [model.convert(paid, 1) for paid in bases]
    ratios = [
        Fraction(cost, graph.scale * paid) if paid else math.inf if cost else Fraction(0)
        for cost, paid in zip(costs, bases, strict=True)
    ]
    action = ratios.index(max(ratios))
    path = graph.path_to(int(graph.cost[:, action].argmax()))
    return max(ratios), [*path, graph.step(action, 1)]


def replayed(subject: Subject, trace: Trace, finding: Finding) -> Finding | None:
    """The finding with a witness, if the trace refutes its claim."""
    id = finding.claim.id
    again = check_claims(subject, subject.scenario(trace), only=[id]).findings[id]
    return replace(shrink(subject, again), scope=finding.scope) if again.witness else None


class Judge:
    def __init__(self, space: StateSpace, setting: Setting, scope: str) -> None:
        self.space, self.subject, self.setting, self.scope = space, space.subject, setting, scope
        self.excesses: dict[str, dict[str, Any]] = {}  # of refuted bounds, where it is exact

    @cached_property
    def unseen(self) -> tuple[Graph, list[Weights]]:
        return distributions(self.space.graph)

    def judge(self, bound: CostBound) -> Finding:
        if why := bound.not_applicable(self.setting):
            return Finding(bound, Verdict.NOT_APPLICABLE, self.scope, why)
        try:  # a rounded bound must fail a little higher, or hold a little lower
            finding = self._decided(bound, 1 + ROUNDING if bound.is_rounded(self.setting) else 1)
            if finding.verdict is Verdict.PROVED and bound.is_rounded(self.setting):
                finding = self._decided(bound, 1 - ROUNDING)
        except TooLarge as error:
            return self._undecided(bound, str(error))
        idle = beyond_reach(bound, self.setting) or bound.vacuous(self.setting)
        if idle and finding.verdict is Verdict.PROVED:
            return Finding(bound, Verdict.VACUOUS, self.scope, idle)
        return finding

    def _undecided(self, bound: CostBound, why: str) -> Finding:
        return Finding(bound, Verdict.INCONCLUSIVE, self.scope, why)

    def _trace(self, graph: Graph, steps: list[Step]) -> Trace:
        return trace_of(steps, graph.actions, self.setting.n, self.setting.k)

    def _decided(self, bound: CostBound, scale: Fraction | int) -> Finding:
        """The verdict with any float among its terms multiplied by `scale`."""
        model, setting = self.setting.cost_model, self.setting
        longer = setting._replace(requests=97, pred_swaps=89, pred=lambda: 997, opt=lambda: 499)
        terms = bound.factor(setting), bound.additive(setting)
        if (bound.factor(longer), bound.additive(longer)) != terms:
            return self._undecided(bound, "its terms depend on the trace; try verify fuzz")
        factor, additive = (
            Fraction(t) * scale if isinstance(t, float) else Fraction(t) for t in terms
        )
        graph = self.space.against(bound.base)
        ratio, steps = worst_request(graph, bound.base, model)
        unit = "× PRED" if bound.base is Base.PRED else "on average"
        detail = f"the worst request costs {ratio} {unit}, from a state that the coins can reach"
        if graph.complete and ratio <= factor and additive >= 0:  # so it holds in total too
            call = self.subject.witness(self._trace(graph, steps), bound.id, detail, 0, holds=True)
            share = float(ratio / factor) if factor else None
            return Finding(bound, Verdict.PROVED, self.scope, detail, share, closest_call=call)
        if bound.each_request:
            why = f"{detail}, which alone refutes nothing; try verify worst-case and verify fuzz"
            undecided = self._undecided(bound, self.space.too_large or why)
            return replayed(self.subject, self._trace(graph, steps), undecided) or undecided

        if graph.has_coins:
            if graph.complete:
                seen = worst_excess(game_on(graph, bound.base, model), factor).amount
                if seen <= additive:
                    return self._proved(bound, seen, "even if the adversary sees past coins")
            fixed = self.space.against(bound.base, self.unseen[0])
        else:
            fixed = graph
        game = game_on(fixed, bound.base, model)
        excess = worst_excess(game, factor)
        if excess.amount > additive and scale < 1:
            return self._undecided(bound, f"it holds or fails by a margin {WITHIN_ROUNDING}")
        if excess.amount > additive:
            return self._refuted(bound, game, excess)
        if fixed.complete:
            return self._proved(bound, excess.amount, "in expectation" * graph.has_coins)
        if self.space.too_large:
            return self._undecided(bound, self.space.too_large)
        cycle = CycleSearch(graph, bound.base, model).run([], factor * 2, seed=0)
        if cycle.ratio > factor:
            shown = number(cycle.ratio, max(4, digits_to_tell_apart(cycle.ratio, factor)))
            why = f"a cycle costs {shown} × {bound.base}, so no additive term helps"
            self.excesses[bound.id] = {"excess": "grows"}
            return self._witnessed(bound, why, lambda m: self._trace(graph, cycle.unrolled(m)))
        return self._undecided(
            bound,
            "an adversary that sees past coins breaks it, but no fixed trace that was tried does; "
            "see verify worst-case",
        )

    def _proved(self, bound: CostBound, excess: Ratio, how: str) -> Finding:
        above = f"never more than {_shown(excess)} above" if excess else "never above"
        detail = f"for traces of any length it is {above} {_multiple(bound, self.setting)}"
        detail += f", {how}" * bool(how)
        return Finding(bound, Verdict.PROVED, self.scope, detail)

    def _refuted(self, bound: CostBound, game: Game, excess: Excess) -> Finding:
        why = f"on {self.setting.n} items "
        if excess.amount == math.inf or (not game.graph.complete and self._some_cycle_gains(bound)):
            why += "a cycle makes the excess grow for ever, so no additive term helps"
            self.excesses[bound.id] = {"excess": "grows"}
        elif game.graph.complete:
            least = _shown(excess.amount)
            why += f"it is a start-up effect, which an additive term of {least} just cures"
            self.excesses[bound.id] = {"excess": "start-up", "least_additive": str(excess.amount)}
        else:
            why += f"the excess reaches at least {_shown(excess.amount)}"
        lead_in = game.graph.path_to(excess.state // game.lists)

        def trace(length: int) -> Trace:
            played = islice(game.play(excess.strategy, excess.state), length)
            return self._trace(game.graph, lead_in + [step for _, step in played])

        return self._witnessed(bound, why, trace)

    def _some_cycle_gains(self, bound: CostBound) -> bool:
        """Where the distributions have no end, no cycle closes among them."""
        graph, factor = self.space.against(bound.base), Fraction(bound.factor(self.setting))
        if not graph.complete:
            return False
        search = CycleSearch(graph, bound.base, self.setting.cost_model)
        return search.run([], factor + Fraction(1, 10**4), seed=0).ratio > factor

    def _witnessed(
        self, bound: CostBound, why: str, trace_of_length: Callable[[int], Trace]
    ) -> Finding:
        """The bound is known to be false. Find a trace on which `verify trace` says so too."""
        finding, length = Finding(bound, Verdict.REFUTED, self.scope, why), 4
        longest = LONGEST_WITNESS // (64 if self.space.graph.has_coins else 1)
        while length <= longest:
            if shown := replayed(self.subject, trace := trace_of_length(length), finding):
                return replace(shown, detail=f"{shown.detail}; {why}")
            if len(trace) < length and not self.space.graph.has_coins:  # that was all of it
                return self._undecided(bound, "the trace that broke it did not do so again")
            length = 2 * length if len(trace) >= length else longest + 1
        return replace(finding, detail=f"{why}; a witness would be too long to check")


def _multiple(bound: CostBound, setting: Setting) -> str:
    return f"{_shown(Fraction(bound.factor(setting)))} × {bound.base}"


def _shown(value: Ratio) -> str:
    """A simple fraction as it is, and anything else in decimals."""
    simple = isinstance(value, Fraction) and value.denominator < 1_000
    return str(value) if simple else number(value, max(4, digits_to_tell_apart(value, 0)))
