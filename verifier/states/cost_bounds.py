"""Deciding a bound on expected costs for every trace on one short list, however long."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from lutui.engine.claims import ROUNDING, Base, CostBound, Setting, digits_to_tell_apart, number
from lutui.engine.settings import CostModel
from lutui.engine.trace import Trace
from lutui.support.errors import TooLarge
from verifier.checks.claims import check_claims
from verifier.checks.totals import WITHIN_ROUNDING, why_vacuous
from verifier.report import Finding, Json, Verdict
from verifier.states.explore import StateSpace
from verifier.states.fixed_traces import Cycle, CycleSearch, Weights, cycle_of, distributions
from verifier.states.graph import (
    MOVES_MEANING,
    Game,
    Graph,
    Ratio,
    Step,
    game_on,
    ratio_of,
    trace_of,
)
from verifier.states.long_run import Excess, worst_excess, worst_long_run
from verifier.subject import Subject
from verifier.witnesses.shrink import shrink

LONGEST_WITNESS = 2**16


def worst_request(graph: Graph, base: Base, model: CostModel) -> tuple[Ratio, list[Step]]:
    """The worst ratio on a single request, and the steps that lead to it.

    That is its expected cost over the least that the base can pay for it.
    """
    costs = model.convert(graph.cost.max(axis=0), graph.scale).tolist()
    if base is Base.PRED:
        bases = model.convert(graph.pred_cost, 1).tolist()
    else:
        bases = [model.convert(1, 1) if base is Base.OPT else 1] * len(costs)
    ratios = [ratio_of(cost, graph.scale * paid) for cost, paid in zip(costs, bases, strict=True)]
    action = ratios.index(max(ratios))
    path = graph.path_to(int(graph.cost[:, action].argmax()))
    return max(ratios), [*path, graph.step(action, 1)]


def replayed(subject: Subject, trace: Trace, finding: Finding) -> Finding | None:
    """The finding with a shrunk witness, if checking the trace refutes its claim; else None."""
    id = finding.claim.id
    again = check_claims(subject, subject.scenario(trace), only=[id]).findings[id]
    return replace(shrink(subject, again), scope=finding.scope) if again.witness else None


class Judge:
    """Gives verdicts on bounds on expected costs, by solving games on a state space."""

    def __init__(self, space: StateSpace, setting: Setting, scope: str) -> None:
        self.space, self.setting, self.scope = space, setting, scope
        self.subject = space.subject
        self.excesses: dict[str, Json] = {}  # of refuted bounds, where it is exact
        self.ratios: dict[str, Ratio] = {}  # of the cycles that refute bounds

    @cached_property
    def distributions(self) -> tuple[Graph, list[Weights]]:
        """The graph for an adversary that cannot see coins, and the distribution in each state."""
        return distributions(self.space.graph, self.space.limits)

    def judge(self, bound: CostBound) -> Finding:
        """The finding on a bound, for all traces on this list."""
        if why := bound.not_applicable(self.setting):
            return Finding(bound, Verdict.NOT_APPLICABLE, self.scope, why)
        try:  # a rounded bound must fail a little higher, or hold a little lower
            finding = self._decide(bound, 1 + ROUNDING if bound.is_rounded(self.setting) else 1)
            if finding.verdict is Verdict.PROVED and bound.is_rounded(self.setting):
                finding = self._decide(bound, 1 - ROUNDING)
        except TooLarge as error:
            return self._undecided(bound, str(error))
        why = why_vacuous(bound, self.setting) or bound.vacuous(self.setting)
        if why and finding.verdict is Verdict.PROVED:
            return Finding(bound, Verdict.VACUOUS, self.scope, why)
        return finding

    def _undecided(self, bound: CostBound, why: str) -> Finding:
        """The `inconclusive` finding on a bound, for this reason."""
        return Finding(bound, Verdict.INCONCLUSIVE, self.scope, why)

    def _trace(self, graph: Graph, steps: list[Step]) -> Trace:
        """The trace that these steps in the graph come to."""
        return trace_of(steps, graph.actions, self.setting.n, self.setting.k)

    def _decide(self, bound: CostBound, scale: Fraction | int) -> Finding:
        """The verdict on a bound, with any float among its terms multiplied by `scale`."""
        setting = self.setting
        longer = setting._replace(requests=97, pred_swaps=89, pred=lambda: 997, opt=lambda: 499)
        terms = bound.factor(setting), bound.additive(setting)
        if (bound.factor(longer), bound.additive(longer)) != terms:
            return self._undecided(bound, "its terms depend on the trace; try verify fuzz")
        factor, additive = (
            Fraction(t) * scale if isinstance(t, float) else Fraction(t) for t in terms
        )
        graph = self.space.against(bound.base)
        ratio, steps = worst_request(graph, bound.base, setting.cost_model)
        unit = "× PRED" if bound.base is Base.PRED else "on average"
        detail = f"the worst request costs {ratio} {unit}, from a state that the coins can reach"
        if graph.complete and ratio <= factor and additive >= 0:  # so it holds in total too
            trace = self.subject.witness(self._trace(graph, steps), bound.id, detail, 0, holds=True)
            share = float(ratio / factor) if factor else None
            return Finding(bound, Verdict.PROVED, self.scope, detail, share, closest_trace=trace)
        if bound.each_request:
            why = f"{detail}, which alone refutes nothing; try verify worst-case and verify fuzz"
            undecided = self._undecided(bound, self.space.too_large or why)
            return replayed(self.subject, self._trace(graph, steps), undecided) or undecided
        return self._decide_total(bound, graph, factor, additive, lowered=scale < 1)

    def _decide_total(
        self, bound: CostBound, graph: Graph, factor: Fraction, additive: Fraction, lowered: bool
    ) -> Finding:
        """The verdict on a bound on the total, from the games on the graph.

        If the terms were `lowered` to allow for rounding, a failure refutes nothing.
        """
        model, fixed = self.setting.cost_model, graph
        if graph.has_coins:
            if graph.complete:
                seen = worst_excess(game_on(graph, bound.base, model), factor).amount
                if seen <= additive:
                    return self._proved(bound, seen, ", even if the adversary sees past coins")
            fixed = self.space.against(bound.base, self.distributions[0])
        game = game_on(fixed, bound.base, model)
        excess = worst_excess(game, factor)
        if excess.amount > additive and lowered:
            return self._undecided(bound, f"it holds or fails by a margin {WITHIN_ROUNDING}")
        if excess.amount > additive:
            return self._refuted(bound, game, excess)
        if fixed.complete:
            return self._proved(bound, excess.amount, ", in expectation" if graph.has_coins else "")
        if self.space.too_large:
            return self._undecided(bound, self.space.too_large)
        cycle = CycleSearch(graph, bound.base, model, self.space.limits).run([], factor * 2, seed=0)
        if cycle.ratio > factor:
            why = self._note_cycle(bound, graph, cycle)
            return self._witnessed(bound, why, lambda m: self._trace(graph, cycle.unrolled(m)))
        return self._undecided(
            bound,
            "an adversary that sees past coins breaks it, but no fixed trace that was tried does; "
            "see verify worst-case",
        )

    def _proved(self, bound: CostBound, excess: Ratio, how: str) -> Finding:
        """The finding that a bound is proved, with the most by which its ratio is ever exceeded."""
        above = f"never more than {_number_text(excess)} above" if excess else "never above"
        factor = _number_text(Fraction(bound.factor(self.setting)))
        detail = f"for traces of any length it is {above} {factor} × {bound.base}{how}"
        return Finding(bound, Verdict.PROVED, self.scope, detail)

    def _refuted(self, bound: CostBound, game: Game, excess: Excess) -> Finding:
        """The finding on a bound that a strategy breaks. It records whether the excess grows."""
        why = f"on {self.setting.n} items "
        if excess.amount == math.inf:
            why = self._note_cycle(bound, game.graph, cycle_of(game, worst_long_run(game)))
        elif not game.graph.complete and (cycle := self._gaining_cycle(bound)):
            why = self._note_cycle(bound, self.space.against(bound.base), cycle)
        elif game.graph.complete:
            least = _number_text(excess.amount)
            why += f"it is a start-up effect, which an additive term of {least} just cures"
            self.excesses[bound.id] = {"excess": "start-up", "least_additive": str(excess.amount)}
        else:
            why += f"the excess reaches at least {_number_text(excess.amount)}"

        def trace(length: int) -> Trace:
            return self._trace(game.graph, game.steps_of(excess.strategy, excess.state, length))

        return self._witnessed(bound, why, trace)

    def _gaining_cycle(self, bound: CostBound) -> Cycle | None:
        """A cycle whose ratio is above the bound's factor, if a search finds one.

        That is needed where the distributions have no end, so that no cycle closes among them.
        """
        graph, factor = self.space.against(bound.base), Fraction(bound.factor(self.setting))
        if not graph.complete:
            return None
        search = CycleSearch(graph, bound.base, self.setting.cost_model, self.space.limits)
        cycle = search.run([], factor + Fraction(1, 10**4), seed=0)
        return cycle if cycle.ratio > factor else None

    def _note_cycle(self, bound: CostBound, graph: Graph, cycle: Cycle) -> str:
        """Record that this cycle makes the excess over a bound grow, and say so in words."""
        (lead_in, repeated), factor = cycle.words(graph), bound.factor(self.setting)
        self.excesses[bound.id] = {"excess": "grows", "lead_in": lead_in, "cycle": repeated}
        self.ratios[bound.id] = cycle.ratio
        first = f"{lead_in} and then " if lead_in else ""
        moves = f" ({MOVES_MEANING})" if "→" in lead_in + repeated else ""
        ratio = _number_text(cycle.ratio, beside=factor)
        return (
            f"on {self.setting.n} items, requesting {first}{repeated} again and again{moves} costs "
            f"{ratio} × {bound.base}, so no additive term helps"
        )

    def _witnessed(
        self, bound: CostBound, why: str, trace_of_length: Callable[[int], Trace]
    ) -> Finding:
        """The refutation of a bound that is known to be false, with a witness if one is found.

        Ever longer traces are tried, until `verify trace` refutes the bound on one too.
        """
        finding, length = Finding(bound, Verdict.REFUTED, self.scope, why), 4
        longest = LONGEST_WITNESS // (64 if self.space.graph.has_coins else 1)
        while length <= longest:
            trace = trace_of_length(length)
            if shown := replayed(self.subject, trace, finding):
                return replace(shown, detail=f"{shown.detail}; {why}")
            if len(trace) < length:  # that was all of it
                if self.space.graph.has_coins:
                    break
                return self._undecided(bound, "the trace that broke it did not do so again")
            length *= 2
        return replace(finding, detail=f"{why}; a witness would be too long to check")


def _number_text(value: Ratio, beside: Ratio = 0) -> str:
    """A simple fraction as it is, and anything else in enough decimals to differ from `beside`."""
    simple = isinstance(value, Fraction) and value.denominator < 1_000
    return str(value) if simple else number(value, max(4, digits_to_tell_apart(value, beside)))
