"""Checking a user's own proof: cost + ΔΦ ≤ c × the adversary's cost, on every step.

Φ is tabulated once for each state and each list of the adversary's. The table is finite, so Φ is
bounded below, and the steps add up to E[cost] ≤ c·OPT + Φ(start) − min Φ. The steps are requests
and the adversary's paid swaps. A free move is the same as paid swaps just before the access, at the
same total cost, so its inequality is the sum of theirs.
"""

from fractions import Fraction
from functools import lru_cache
from numbers import Rational

import numpy as np

from lutui.engine.claims import ROBUSTNESS, ROUNDING, Base, Claim, CostBound, compared, number
from lutui.engine.compiled.columns import Column
from lutui.engine.trace import numbered
from lutui.support import progress
from lutui.support.errors import TooLarge
from lutui.support.spec import as_fraction
from lutui.user.policy import CopiedState, UserPolicy
from verifier.report import Finding, Json, Report, Table, Verdict
from verifier.states.cost_bounds import Judge
from verifier.states.explore import Exploration
from verifier.states.fixed_traces import Weights
from verifier.states.graph import Game, game_on, orders_of, spelled
from verifier.states.long_run import Values, clearly_gaining, gaining
from verifier.subject import Subject


def potential_parameters(subject: Subject) -> tuple[str, ...] | None:
    """The names of the parameters of the subject's potential function, if it has one."""
    algorithm = subject.algorithm
    return algorithm.user.traits.potential_parameters if isinstance(algorithm, UserPolicy) else None


def check_potential(judge: Judge, report: Report) -> None:
    """Check the class's potential function, adding the result to the report."""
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
    """A class's potential function Φ, tabulated, and the ratio that it should prove."""

    def __init__(self, judge: Judge, factor: Fraction | float) -> None:
        self.judge, self.n = judge, judge.setting.n
        self.rounded = isinstance(factor, float)  # or if Φ comes as floats
        self.factor = Fraction(factor) * (1 - ROUNDING if self.rounded else 1)
        graph, search = judge.space.against(Base.OPT), judge.space.search
        assert isinstance(search, Exploration)
        if not graph.complete:
            raise TooLarge(judge.space.too_large)
        self.game = game_on(graph, Base.OPT, judge.setting.cost_model)
        self.states = search.found
        self.names = np.array(numbered(self.n), object)
        self.places = orders_of(self.n).table.argsort(axis=1)  # in PRED, of each list's items
        with progress.task("Computing the potential", len(self.states)) as advance:
            rows = []
            for state in self.states:
                assert isinstance(state.runner, CopiedState)
                rows.append(self._potentials_in(state.runner))
                advance(1)
        self.table = np.array(rows, object)  # Φ, by state and the adversary's list

    def _potentials_in(self, state: CopiedState) -> list[Fraction]:
        """Φ in this state of the class, for each list of the adversary's."""
        order, pred = (self.names[items] for items in state.orders())
        offered = {"predicted_order": pred.tolist(), "eps": Fraction(1, state.k)}
        wanted = potential_parameters(self.judge.subject) or ()
        more = {key: value for key, value in offered.items() if key in wanted}
        lists = pred[self.places].tolist()
        values = state.copier.potentials(state.snapshot, order.tolist(), lists, more)
        self.rounded |= not all(isinstance(value, Rational) for value in values)
        return list(map(_exactly, values))

    def check(self, report: Report) -> tuple[Verdict, str]:
        """The verdict on the proof, and its detail. Figures and any failing step go into the
        report.
        """
        game, table = self.game, self.table
        doubt = ""  # why a failing step refutes nothing
        distributions: list[Weights] = [((state, 1),) for state in range(len(table))]
        step = _failing_step(game, self.factor, table, len(table))
        how = "from every state"
        if step is not None and game.graph.has_coins:
            # A proof may also average Φ over the coins that fell earlier, as BIT's does.
            graph, all_distributions = self.judge.distributions
            averaged = game_on(graph, Base.OPT, self.judge.setting.cost_model)
            numerators, unit = _values(table).numerators()
            numerators = numerators.reshape(table.shape)
            means = np.array([_mean(numerators, unit, weights) for weights in all_distributions])
            on_average = _failing_step(averaged, self.factor, means, len(means) - graph.dead_ends)
            if on_average is not None or graph.complete:
                game, table, distributions, step = averaged, means, all_distributions, on_average
                how = "averaged over all earlier coins"
            else:
                doubt = "; it may still hold on average over the earlier coins"
        if step is not None:
            detail = self._report_failing_step(report, game, table, distributions, *step)
            if self.rounded and not clearly_gaining(game, self.factor, _values(table))[step]:
                doubt = "; rounding may explain so small a gap, so return exact fractions"
            return Verdict.INCONCLUSIVE if doubt else Verdict.REFUTED, detail + doubt
        start, least = table[0, 0], table.min()
        report.figures["potential"] = {
            "start": str(start),
            "least": str(least),
            "additive": str(start - least),
        }
        additive = f" + {_number_text(start - least)}" if start > least else ""
        return Verdict.PROVED, (
            f"on all {game.cost.size:,} steps, {how}, with the adversary's free moves and paid "
            f"swaps. Φ starts at {_number_text(start)} and is never below {_number_text(least)}, "
            f"so E[cost] ≤ {_number_text(self.factor)}·OPT{additive}"
        )

    def _report_failing_step(
        self,
        report: Report,
        game: Game,
        table: Column,
        distributions: list[Weights],
        state: int,
        action: int,
    ) -> str:
        """Add the failing step to the report, with the states around it. Returns it in words."""
        graph, flat = game.graph, table.ravel()
        swap = action - graph.actions.size  # which of the adversary's swaps, unless it is negative
        path = game.path_to(state)
        earlier = spelled(path, graph.actions, self.n)
        chances = zip(game.successor[state, action], game.chance[state, action], strict=True)
        outcomes = {int(later): Fraction(int(p), game.scale) for later, p in chances if p}

        def row(when: str, state: int) -> Json:
            """A state of the game as a row of the table: both lists, and Φ."""
            weights, which = distributions[state // game.lists], state % game.lists
            orders = [self.states[member].runner.orders() for member, _ in weights]
            lists = sorted({" ".join(self.names[own]) for own, _ in orders})
            adversary = " ".join(self.names[orders[0][1][self.places[which]]])
            return {
                "when": when,
                "list": " or ".join(lists),
                "adversary": adversary,
                "potential": _number_text(flat[state]),
            }

        rows = [row("before", state)]
        for later, chance in outcomes.items():
            rows.append(row("after" if chance == 1 else f"after, with chance {chance}", later))
        paid = int(game.base[state, action])
        cost = Fraction(int(game.cost[state, action]), game.scale)
        rise = sum(chance * flat[later] for later, chance in outcomes.items()) - flat[state]
        if swap < 0:
            request = spelled([*path, graph.step(action, 0)], graph.actions, self.n)[-1]
            what = f"{request} is requested"
        else:
            pair = rows[0]["adversary"].split()[swap : swap + 2]
            what = f"the adversary pays to swap {' and '.join(pair)}"
        if earlier:
            what += f", after requests for {' '.join(earlier)}"
        elif swap < 0:
            what += ", as the first request"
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
        right = f"{_number_text(self.factor)} × {paid}"
        return f"when {what}: {compared(left, cost + rise, right, self.factor * paid)}"


def _values(table: Column) -> Values:
    """A table of Φ as the values of a game's states."""
    return Values(table.ravel().tolist(), np.arange(table.size))


def _mean(numerators: Column, unit: int, weights: Weights) -> list[Fraction]:
    """Φ averaged over a distribution of states, for each list of the adversary's."""
    unit *= sum(weight for _, weight in weights)
    states, shares = zip(*weights, strict=True)
    totals = np.array(shares, object) @ numerators[list(states)]
    return [_fraction(total, unit) for total in totals]


_fraction = lru_cache(maxsize=4096)(Fraction)


def _failing_step(
    game: Game, factor: Fraction, table: Column, states: int
) -> tuple[int, int] | None:
    """The state and action nearest the start at which cost + ΔΦ is too high, if there is one.

    Only the graph's first `states` count. A clear failure comes before a narrow one.
    """
    values = _values(table)
    for fails in clearly_gaining, gaining:
        if len(failing := np.argwhere(fails(game, factor, values)[: states * game.lists])):
            return int(failing[0, 0]), int(failing[0, 1])
    return None


def _exactly(value: object) -> Fraction:
    """A value of Φ as a fraction. A float within rounding of 0 is 0."""
    return Fraction(0) if isinstance(value, float) and abs(value) < 1e-13 else as_fraction(value)


def _number_text(value: Fraction) -> str:
    """A simple fraction as it is, and anything else in decimals."""
    return str(value) if value.denominator < 1_000 else number(value, 6)
