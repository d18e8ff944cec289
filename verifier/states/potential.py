"""Checking a user's own proof: cost + ΔΦ ≤ c × the adversary's cost, on every step.

Φ is tabulated once for each state and each list of the adversary's. The table is finite, so Φ is
bounded below, and the steps add up to E[cost] ≤ c·OPT + Φ(start) − min Φ. The steps are requests
and the adversary's paid swaps. A free move is the same as paid swaps just before the access, at the
same total cost, so its inequality is the sum of theirs.
"""

from fractions import Fraction
from functools import lru_cache
from numbers import Rational
from typing import Any

import numpy as np

from lutui.engine.claims import ROBUSTNESS, ROUNDING, Base, Claim, CostBound, compared, number
from lutui.engine.trace import numbered
from lutui.support import progress
from lutui.support.errors import TooLarge
from lutui.support.spec import as_fraction
from lutui.user.policy import CopiedState, UserPolicy
from verifier.report import Finding, Report, Table, Verdict
from verifier.states.cost_bounds import Judge
from verifier.states.explore import Exploration
from verifier.states.fixed_traces import Weights
from verifier.states.graph import Game, game_on, orders_of, spelled
from verifier.states.long_run import Values, clearly_gaining, gaining
from verifier.subject import Subject


def potential_parameters(subject: Subject) -> tuple[str, ...] | None:
    """Those of the subject's potential function, if it has one."""
    algorithm = subject.algorithm
    return algorithm.user.traits.potential_parameters if isinstance(algorithm, UserPolicy) else None


def check_potential(judge: Judge, report: Report) -> None:
    """Adds the finding, and the step that fails."""
    subject = judge.subject
    ratio = f"({subject.robust})" if subject.robust else "c"
    claim = Claim("potential", "your proof", f"E[cost + ΔΦ] ≤ {ratio} × the adversary's cost")
    bound = subject.claims.get(ROBUSTNESS.id)
    assert isinstance(bound, CostBound)
    verdict, detail = Verdict.NOT_APPLICABLE, bound.not_applicable(judge.setting)
    if not subject.robust:
        detail = "give the ratio c that it should prove, with --robust"
    try:
        if detail is None:
            verdict, detail = Proof(judge, bound.factor(judge.setting)).check(report)
    except TooLarge as error:
        verdict, detail = Verdict.INCONCLUSIVE, str(error)
    report.findings.append(Finding(claim, verdict, judge.scope, detail))


class Proof:
    def __init__(self, judge: Judge, factor: Fraction | float) -> None:
        self.judge, self.n = judge, judge.setting.n
        self.rounded = isinstance(factor, float)  # or if Φ comes as floats
        self.factor = Fraction(factor) * (1 - ROUNDING if self.rounded else 1)
        graph, search = judge.space.against(Base.OPT), judge.space.search
        assert isinstance(search, Exploration)
        if not graph.complete:
            raise TooLarge(judge.space.too_large)
        self.game, self.states = game_on(graph, Base.OPT, judge.setting.cost_model), search.found
        self.names = np.array(numbered(self.n), object)
        self.places = orders_of(self.n).table.argsort(axis=1)  # in PRED, of each list's items
        with progress.task("Computing the potential", len(self.states)) as advance:
            rows = []
            for state in self.states:
                assert isinstance(state.runner, CopiedState)
                rows.append(self._row(state.runner))
                advance(1)
        self.table = np.array(rows, object)

    def _row(self, state: CopiedState) -> list[Fraction]:
        order, pred = (self.names[items] for items in state.orders())
        offered = {"predicted_order": pred.tolist(), "eps": Fraction(1, state.k)}
        wanted = potential_parameters(self.judge.subject) or ()
        more = {key: value for key, value in offered.items() if key in wanted}
        lists = pred[self.places].tolist()
        values = state.copier.potentials(state.snapshot, order.tolist(), lists, more)
        self.rounded |= not all(isinstance(value, Rational) for value in values)
        return list(map(_exactly, values))

    def check(self, report: Report) -> tuple[Verdict, str]:
        game, table, verdict = self.game, self.table, Verdict.REFUTED
        mixes: list[Weights] = [((state, 1),) for state in range(len(table))]
        step, how = _failing_step(game, self.factor, table, len(table)), "from every state"
        if step is not None and game.graph.has_coins:
            # A proof may also average Φ over the coins that fell earlier, as BIT's does.
            graph, all_mixes = self.judge.unseen
            averaged = game_on(graph, Base.OPT, self.judge.setting.cost_model)
            whole, unit = _values(table).whole()
            means = np.array([_mean(whole.reshape(table.shape), unit, mix) for mix in all_mixes])
            on_average = _failing_step(averaged, self.factor, means, len(means) - graph.dead_ends)
            if on_average is not None or graph.complete:
                game, table, mixes, step = averaged, means, all_mixes, on_average
                how = "averaged over all earlier coins"
            else:
                verdict = Verdict.INCONCLUSIVE
        if step is not None:
            unsure = "; it may still hold on average over the earlier coins"
            detail = self._show(report, game, table, mixes, *step)
            if self.rounded and not clearly_gaining(game, self.factor, _values(table))[step]:
                verdict = Verdict.INCONCLUSIVE
                unsure = "; rounding may explain so small a gap, so return exact fractions"
            return verdict, detail + unsure * (verdict is Verdict.INCONCLUSIVE)
        start, least = table[0, 0], table.min()
        report.figures["potential"] = {
            "start": str(start),
            "least": str(least),
            "additive": str(start - least),
        }
        return Verdict.PROVED, (
            f"on all {game.cost.size:,} steps, {how}, with the adversary's free moves and paid "
            f"swaps. Φ starts at {_shown(start)} and is never below {_shown(least)}, so "
            f"E[cost] ≤ {_shown(self.factor)}·OPT" + f" + {_shown(start - least)}" * (start > least)
        )

    def _show(
        self, report: Report, game: Game, table: Any, mixes: list[Weights], state: int, action: int
    ) -> str:
        graph, flat = game.graph, table.ravel()
        here, swaps = state // game.lists, action - graph.actions.size
        path = graph.path_to(here)
        request = [graph.step(action, 0)] * (swaps < 0)
        words = spelled(path + request, graph.actions, self.n)
        outcomes: dict[int, Fraction] = {}
        for later, chance in zip(
            game.successor[state, action], game.chance[state, action], strict=True
        ):
            if chance:
                outcomes[int(later)] = Fraction(int(chance), game.scale)

        def row(when: str, state: int) -> dict[str, Any]:
            mix, which = mixes[state // game.lists], state % game.lists
            orders = [self.states[member].runner.orders() for member, _ in mix]
            lists = sorted({" ".join(self.names[own]) for own, _ in orders})
            adversary = " ".join(self.names[orders[0][1][self.places[which]]])
            return {
                "when": when,
                "list": " or ".join(lists),
                "adversary": adversary,
                "potential": _shown(flat[state]),
            }

        rows = [row("before", state)]
        rows += [row("after" + f", with chance {p}" * (p < 1), s) for s, p in outcomes.items()]
        paid, cost = (
            int(game.base[state, action]),
            Fraction(int(game.cost[state, action]), game.scale),
        )
        rise = sum(chance * flat[later] for later, chance in outcomes.items()) - flat[state]
        if swaps < 0:
            what = f"{words[-1]} is requested"
        else:
            pair = rows[0]["adversary"].split()[swaps : swaps + 2]
            what = f"the adversary pays to swap {' and '.join(pair)}"
        earlier = words[: len(path)]
        what += (
            f", after requests for {' '.join(earlier)}"
            if earlier
            else ", as the first request" * (swaps < 0)
        )
        report.figures["failing_step"] = {
            "after_requests": earlier,
            "step": what,
            "states": rows,
            "cost": str(cost),
            "rise": str(rise),
            "adversary_cost": paid,
        }
        columns = "", "its list", "the adversary's list", "Φ"
        title = f"The step that fails: {what}"
        report.tables.append(Table(title, columns, [list(each.values()) for each in rows]))
        left = f"cost + ΔΦ = {number(cost)} {'−' if rise < 0 else '+'} {number(abs(rise))}"
        return f"when {what}: " + compared(
            left, cost + rise, f"{_shown(self.factor)} × {paid}", self.factor * paid
        )


def _values(table: Any) -> Values:
    return Values(table.ravel().tolist(), np.arange(table.size))


def _mean(whole: Any, unit: int, mix: Weights) -> list[Fraction]:
    unit *= sum(weight for _, weight in mix)
    states, weights = zip(*mix, strict=True)
    return [_fraction(total, unit) for total in np.array(weights, object) @ whole[list(states)]]


_fraction = lru_cache(maxsize=4096)(Fraction)


def _failing_step(game: Game, factor: Fraction, table: Any, states: int) -> tuple[int, int] | None:
    """The one nearest the start, among the graph's first `states`. A clear failure comes first."""
    values = _values(table)
    for fails in clearly_gaining, gaining:
        if len(failing := np.argwhere(fails(game, factor, values)[: states * game.lists])):
            return int(failing[0, 0]), int(failing[0, 1])
    return None


def _exactly(value: object) -> Fraction:
    return Fraction(0) if isinstance(value, float) and abs(value) < 1e-13 else as_fraction(value)


def _shown(value: Fraction) -> str:
    return str(value) if value.denominator < 1_000 else number(value, 6)
