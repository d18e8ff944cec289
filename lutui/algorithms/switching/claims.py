"""What is claimed of thrifty and hedge, and the metrics that the claims read from their logs."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from lutui.algorithms.switching.hedge import CHANCE, FARTHEST, UNIT, Q, expected_cost
from lutui.algorithms.switching.lists import AWAY, DISTANCE
from lutui.algorithms.switching.thrifty import LEAD, MARGIN, SAVINGS, STAKE
from lutui.engine.claims import (
    Base,
    Claim,
    CostBound,
    Inequality,
    Metrics,
    Requirement,
    Setting,
    StepBound,
    Values,
    conformance,
    if_pred_pays,
    if_pred_pays_more_than_opt,
    on_every_step,
    on_the_total,
)
from lutui.engine.coins import DRAWS
from lutui.engine.compiled.columns import Column
from lutui.engine.log_checker import LogChecker, StepMetrics
from lutui.engine.moves import HEADING, NOTE, Log, branches_in, rows_of

VARIABLES = 7  # at most


class SwitchingMetrics(NamedTuple):
    """What it did on each branch. All but `before` and `after` come from the logged moves."""

    k: Values
    illegal: Values
    cost: Values
    pred_swaps: Values
    to: Values
    y: Values
    z: Values
    z_after: Values
    d: Values
    next_d: Values
    farthest: Values  # D, before this request
    from_pred: Values
    from_mtf: Values
    draw: Values
    # Totals with this request, in the partial model.
    total: Values
    pred: Values
    mtf: Values
    all_pred_swaps: Values
    firsts: Values  # what first requests would cost at the starting positions, which OPT must pay
    # The variables as the algorithm noted them, by their numbers.
    before: Values
    after: Values

    @property
    def p(self) -> Values:
        """PRED's cost on the request."""
        return self.pred_swaps + self.y

    @property
    def next_farthest(self) -> Values:
        """D after the request: the largest distance so far."""
        return np.maximum(self.farthest, self.next_d)


class SwitchingLogChecker(LogChecker):
    """Adds running totals, and the variables that the algorithm noted, to the usual metrics."""

    def __init__(self, n: int, k: int) -> None:
        super().__init__(n, k)
        self.requested = np.zeros(n, np.bool_)
        self.totals = np.zeros(5, np.int64)
        self.farthest = 0
        self.variables = np.zeros(VARIABLES, np.int64)

    def read(self, log: Log, items: Column) -> SwitchingMetrics:
        d = int(self.distances[0])
        served: StepMetrics[Column] = super().read(log, items)
        branches = branches_in(log)
        taken = branches.taken == 1
        earlier = np.cumsum(taken) - taken  # how many taken branches come before each one

        def before(first: Column | int, afterwards: Column) -> Values:
            """The value before each branch, from the first one and that after each taken branch."""
            return np.concatenate([[first], afterwards])[earlier]

        is_first = np.zeros(int(taken.sum()), np.bool_)
        is_first[np.unique(items[taken], return_index=True)[1]] = True
        firsts = (is_first & ~self.requested[items[taken]])[earlier] * items
        p = served.pred_swaps + served.y
        added = np.stack([served.cost - 1, p - 1, served.z - 1, served.pred_swaps, firsts], axis=1)
        totals = before(self.totals, self.totals + np.cumsum(added[taken], axis=0)) + added
        farthest = np.maximum.accumulate(np.maximum(served.apart[taken], self.farthest))
        noted, values = _notes(log, len(items))
        latest = np.maximum.accumulate(noted[taken] * np.arange(1, taken.sum() + 1)[:, None])
        kept = np.take_along_axis(np.concatenate([[self.variables], values[taken]]), latest, 0)
        variables = before(self.variables, kept)
        total, pred, mtf, all_pred_swaps, all_firsts = totals.T
        metrics = SwitchingMetrics(
            **{
                name: getattr(served, name)
                for name in {*SwitchingMetrics._fields} & {*StepMetrics._fields}
            },
            d=before(d, served.apart[taken]),
            next_d=served.apart,
            farthest=before(self.farthest, farthest),
            draw=branches.outcome,
            total=total,
            pred=pred,
            mtf=mtf,
            all_pred_swaps=all_pred_swaps,
            firsts=all_firsts,
            before=variables,
            after=np.where(noted, values, variables),
        )
        self.requested[items] = True
        self.totals, self.farthest, self.variables = totals[-1], int(farthest[-1]), kept[-1]
        return metrics

    def key(self) -> Hashable:
        return self.requested.tobytes(), self.totals.tobytes(), self.farthest

    def copy(self) -> Self:
        other = super().copy()
        other.requested = self.requested.copy()
        return other


def _notes(log: Log, branches: int) -> tuple[Column, Column]:
    """Two tables by branch and variable: whether it was noted, and its last value."""
    rows = rows_of(log)
    notes = np.flatnonzero((rows[:, 1] == NOTE) & (rows[:, 0] != HEADING))
    cells = np.searchsorted(np.flatnonzero(rows[:, 0] == HEADING), notes) - 1, rows[notes, 2]
    last = np.zeros((branches, VARIABLES), np.int64)
    np.maximum.at(last, cells, notes)
    return last > 0, rows[last, 3]


def _in_partial_costs(
    left: str, right: str, sides: Callable[[Metrics], tuple[Values, Values]]
) -> Inequality:
    """An inequality that is in partial costs whatever the cost model, and says so."""
    plain = Inequality(left, right, sides)
    return plain._replace(says=lambda f: f"in partial costs, {plain.with_numbers(f)}")


FACT_1 = StepBound(
    "fact-1",
    "ours, Fact 1",
    "D ≤ PRED, and D ≤ PRED's paid swaps + what OPT must pay for first requests",
    inequalities=[
        _in_partial_costs("D", "PRED", lambda f: (f.next_farthest, f.pred)),
        _in_partial_costs(
            "D",
            "PRED's swaps + first requests",
            lambda f: (f.next_farthest, f.all_pred_swaps + f.firsts),
        ),
    ],
)
FACT_2 = on_every_step(
    "fact-2",
    "ours, Fact 2",
    Inequality(
        "d′ − d",
        "s + min(y, z) − 1",
        lambda f: (f.next_d - f.d, f.pred_swaps + np.minimum(f.y, f.z) - 1),
    ),
)


FACT_3 = Claim("fact-3", "Sleator and Tarjan, Fact 3", "MTF ≤ 2·OPT ≤ 2·PRED")

Factor = tuple[str, Callable[[Setting], float]]


def _totals(left: str, free: Factor, paid: Factor) -> list[CostBound]:
    """The three bounds on the total: smoothness, and robustness without and with paid swaps.

    Each holds in both cost models, and smoothness for any predictor.
    """
    bound, if_few = partial(on_the_total, left=left), "ours, if PRED's paid swaps ≤ OPT"
    return [
        bound("smoothness", "ours", "(1+ε)", lambda s: 1 + s.eps, Base.PRED),
        bound("robustness", "ours", *free, Base.OPT, not_applicable=if_pred_pays),
        bound(
            "robustness-paid", if_few, *paid, Base.OPT, not_applicable=if_pred_pays_more_than_opt
        ),
    ]


def _after(f: SwitchingMetrics, variable: int) -> Values:
    """A variable's value after each branch, as the algorithm noted it."""
    return np.asarray(f.after)[..., variable]


def _before(f: SwitchingMetrics, variable: int) -> Values:
    """A variable's value before each branch, as the algorithm noted it."""
    return np.asarray(f.before)[..., variable]


class Agreement(NamedTuple):
    """A number that the algorithm came to on each branch, and what its lines say that it is."""

    what: str
    actual: Values
    expected: Values
    tolerance: Values = 0

    @property
    def fails(self) -> Values:
        return ~(np.abs(self.actual - self.expected) <= self.tolerance)


def _all_agree(agreements: Callable[[SwitchingMetrics], list[Agreement]]) -> Requirement:
    """The requirement that these numbers are as expected. Its message has the first that is not."""

    def says(f: SwitchingMetrics) -> str:
        what, actual, expected, _ = next(each for each in agreements(f) if each.fails)
        return f"{what} is {float(actual):,.15g}, but its lines give {float(expected):,.15g}"

    return Requirement(lambda f: np.any([each.fails for each in agreements(f)], axis=0), says)


def _keeps_to_a_list(f: SwitchingMetrics) -> list[Agreement]:
    """What both algorithms must get right about PRED's list and MTF's."""
    astray = np.where(_after(f, AWAY), f.from_mtf, f.from_pred)
    return [
        Agreement("the item's new position in MTF", f.z_after, 1),
        Agreement("its d", _after(f, DISTANCE), f.next_d),
        Agreement("its list's distance from the one that it keeps to", astray, 0),
    ]


# Thrifty. Savings, stake and margin are times k.


def savings(f: Metrics) -> Values:
    """Thrifty's savings times k, from the totals of the logged moves."""
    return f.pred + f.k * (f.pred - f.total)


def _if_away(away: bool, f: SwitchingMetrics, left: Values, right: Values) -> tuple[Values, Values]:
    """An inequality's two sides where thrifty is away, or where it is not; zeros elsewhere."""
    applies = _after(f, AWAY) == away
    return np.where(applies, left, 0), np.where(applies, right, 0)


_times_k = partial(Inequality, times_k=True)

T1 = StepBound(
    "t1",
    "ours, T1",
    "at home ε·lead ≤ savings; away 0 ≤ margin and d + margin ≤ savings",
    inequalities=[
        _times_k("ε·lead", "savings", lambda f: _if_away(False, f, _after(f, LEAD), savings(f))),
        _times_k("0", "margin", lambda f: _if_away(True, f, 0, _after(f, MARGIN))),
        _times_k(
            "d + margin",
            "savings",
            lambda f: _if_away(True, f, f.k * f.next_d + _after(f, MARGIN), savings(f)),
        ),
    ],
    implies="smoothness",
)
T2 = on_every_step(
    "t2",
    "ours, T2",
    _in_partial_costs(
        "cost",
        "(3/ε+5)·MTF + (3/ε+2)·D + 2·PRED's swaps",
        lambda f: (
            f.total,
            (3 * f.k + 5) * f.mtf + (3 * f.k + 2) * f.next_farthest + 2 * f.all_pred_swaps,
        ),
    ),
)


def _thriftys_lines(f: SwitchingMetrics) -> list[Agreement]:
    """Thrifty's decisions and variables, beside its lines worked out again from the log."""
    k, was_away = f.k, _before(f, AWAY) == 1
    margin = np.minimum(_before(f, STAKE), _before(f, MARGIN) + k * (f.p - f.z - f.next_d + f.d))
    returns = was_away & (margin < 0)
    home = ~was_away | returns
    lead = np.maximum(0, _before(f, LEAD) * ~returns + f.p - f.z)
    leaves = home & (_after(f, AWAY) == 1)
    funds = np.minimum(k * lead, savings(f) + k * f.next_d * leaves)
    stake = np.where(leaves, funds - 2 * k * f.next_d, _before(f, STAKE))
    away = ~home | ((funds > 0) & (funds >= 3 * k * f.next_d))
    cost = returns * f.d + np.where(home, f.p, f.z) + leaves * f.next_d
    margin = np.where(leaves, stake, margin)
    return [
        Agreement("“away”", _after(f, AWAY), away),
        Agreement("its cost", f.cost, cost),
        Agreement("its savings ÷ ε", _after(f, SAVINGS), savings(f)),
        Agreement("its lead", _after(f, LEAD), np.where(home, lead, _after(f, LEAD))),
        Agreement("its stake ÷ ε", _after(f, STAKE), stake),
        Agreement("its margin ÷ ε", _after(f, MARGIN), np.where(away, margin, _after(f, MARGIN))),
    ]


THRIFTY_TOTALS = _totals(
    "cost", ("(9/ε+12)", lambda s: 9 * s.k + 12), ("(12/ε+16)", lambda s: 12 * s.k + 16)
)
THRIFTY_CLAIMS = (
    FACT_1,
    FACT_2,
    T1,
    T2,
    *THRIFTY_TOTALS,
    conformance(_all_agree(_keeps_to_a_list), _all_agree(_thriftys_lines)),
)


# Hedge. Here p and z are partial costs.

TOLERANCE = 1e-11  # of 1 + D + p + z on each request, for q is a float


def _chances(f: SwitchingMetrics) -> tuple[Values, Values]:
    """Hedge's chance q of having MTF's list, before and after each branch."""
    return _before(f, Q) / UNIT, _after(f, Q) / UNIT


class HedgeStep(NamedTuple):
    """The numbers that H1 and H2 are about, of one request or of all so far."""

    k: Values
    q: Values
    next_q: Values
    farthest: Values
    next_farthest: Values
    cost: Values  # expected
    p: Values
    z: Values


def h1(s: HedgeStep) -> tuple[Values, Values]:
    """The two sides of hedge's lemma H1: cost + 2·Δ(qD) ≤ p + (ε/4)·(z + 2·ΔD)."""
    rise = 2 * (s.next_q * s.next_farthest - s.q * s.farthest)
    return s.cost + rise, s.p + 0.25 / s.k * (s.z + 2 * (s.next_farthest - s.farthest))


def h2(s: HedgeStep) -> tuple[Values, Values]:
    """The two sides of hedge's lemma H2: cost + 3·Δ(D·ln(1/q)) ≤ 5z + (10 + 3·ln(4/ε))·ΔD."""
    rise = 3 * (s.next_farthest * np.log(1 / s.next_q) - s.farthest * np.log(1 / s.q))
    return s.cost + rise, 5 * s.z + (10 + 3 * np.log(4 * s.k)) * (s.next_farthest - s.farthest)


def _with_slack(
    sides: Callable[[HedgeStep], tuple[Values, Values]], f: SwitchingMetrics
) -> tuple[Values, Values]:
    """The two sides of H1 or H2 on each branch, with an allowance for the rounding of q."""
    (q, next_q), p, z = _chances(f), f.p - 1, f.z - 1
    cost = expected_cost(q, next_q, f.d, p, z)
    step = HedgeStep(
        f.k, np.maximum(q, 0.25 / f.k), next_q, f.farthest, f.next_farthest, cost, p, z
    )
    with np.errstate(all="ignore"):  # a q of 0 fails as it should
        left, right = sides(step)
    return left, right + TOLERANCE * (1 + f.next_farthest + f.p + f.z)


H1 = on_every_step(
    "h1",
    "ours, H1",
    _in_partial_costs("c + 2·Δ(qD)", "p + (ε/4)·(z + 2g)", partial(_with_slack, h1)),
)
H2 = on_every_step(
    "h2",
    "ours, H2",
    _in_partial_costs("c + 3·Δ(D·ln(1/q))", "5z + (10 + 3·ln(4/ε))·g", partial(_with_slack, h2)),
)


def _hedges_lines(f: SwitchingMetrics) -> list[Agreement]:
    """Hedge's chances and decisions, beside its lines worked out again from the log."""
    (q, next_q), far, was_away = _chances(f), f.farthest, _before(f, AWAY) == 1
    u, chance = f.p - f.z - 2 * (f.next_farthest - far), _after(f, CHANCE) / UNIT
    with np.errstate(all="ignore"):
        risen = np.where(u >= 3 * far, 1, np.minimum(1, q * 3 * far / (3 * far - u)))
        due = np.maximum(0.25 / f.k, np.select([u > 0, u < 0], [risen, q * far / (far - u)], q))
    moved = np.maximum(np.where(was_away, q - next_q, next_q - q), 0)  # the share that must change
    changes = _after(f, AWAY) != was_away
    # The log rounds the chance down, so a draw within 1 of it may go either way.
    is_drawn = f.draw < chance * DRAWS + changes
    return [
        Agreement("q′", next_q, due, TOLERANCE * due),
        Agreement(
            "the chance that it changes lists", chance * np.where(was_away, q, 1 - q), moved, 1e-15
        ),
        Agreement("“away”", _after(f, AWAY), was_away ^ is_drawn),
        Agreement("its cost", f.cost, changes * f.d + np.where(_after(f, AWAY), f.z, f.p)),
        Agreement("its D", _after(f, FARTHEST), f.next_farthest),
    ]


HEDGE_TOTALS = _totals(
    "E[cost]",
    ("(20+3·ln(4/ε))", lambda s: 20 + 3 * np.log(4 * s.k)),
    ("(30+6·ln(4/ε))", lambda s: 30 + 6 * np.log(4 * s.k)),
)
HEDGE_CLAIMS = (
    FACT_1,
    FACT_2,
    H1,
    H2,
    *HEDGE_TOTALS,
    conformance(
        _all_agree(_keeps_to_a_list),
        _all_agree(_hedges_lines),
        expected_cost=lambda f: expected_cost(*_chances(f), f.d, f.p, f.z),
    ),
)
