"""What is claimed of thrifty and hedge, and the metrics that the claims read from their logs."""

import math
from collections.abc import Callable, Hashable
from fractions import Fraction
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from lutui.algorithms.switching.hedge import CHANCE, FARTHEST, UNIT, Q, expected_cost
from lutui.algorithms.switching.lists import AWAY, DISTANCE
from lutui.algorithms.switching.thrifty import LEAD, MARGIN, SAVINGS, STAKE
from lutui.engine.claims import (
    Base,
    CostBound,
    Inequality,
    Metrics,
    Requirement,
    Setting,
    StepBound,
    Values,
    conformance,
    if_pred_pays,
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


def _unless_opt_could_pay(setting: Setting) -> str | None:
    """Why the bound with paid swaps does not apply, unless PRED's are known to be at most OPT."""
    affordable = not setting.pred_swaps or setting.pred_swaps <= setting.opt()
    return None if affordable else "PRED's paid swaps are not known to be at most OPT"


Factor = tuple[str, Callable[[Setting], float]]


def _totals(left: str, free: Factor, paid: Factor) -> list[CostBound]:
    """The three bounds on the total: smoothness, and robustness without and with paid swaps.

    Each holds in both cost models, and smoothness for any predictor.
    """
    bound, if_few = partial(on_the_total, left=left), "ours, if PRED's paid swaps ≤ OPT"
    return [
        bound("smoothness", "ours", "(1+ε)", lambda s: 1 + Fraction(1, s.k), Base.PRED),
        bound("robustness", "ours", *free, Base.OPT, not_applicable=if_pred_pays),
        bound("robustness-paid", if_few, *paid, Base.OPT, not_applicable=_unless_opt_could_pay),
    ]


def _after(f: SwitchingMetrics, variable: int) -> Values:
    """A variable's value after each branch, as the algorithm noted it."""
    return np.asarray(f.after)[..., variable]


def _before(f: SwitchingMetrics, variable: int) -> Values:
    """A variable's value before each branch, as the algorithm noted it."""
    return np.asarray(f.before)[..., variable]


def _must(what: str, holds: Callable[[SwitchingMetrics], Values]) -> Requirement:
    """The requirement that this holds of every branch."""
    return Requirement(lambda f: ~holds(f), lambda f: f"it is not true that {what}")


_KEEPS_TO_A_LIST = (
    _must("MTF has the item in front", lambda f: f.z_after == 1),
    _must("its d is the distance between the lists", lambda f: _after(f, DISTANCE) == f.next_d),
    _must(
        "its list is PRED's at home, and MTF's away",
        lambda f: np.where(_after(f, AWAY), f.from_mtf == 0, f.from_pred == 0),
    ),
)


# Thrifty. Savings, stake and margin are times k.


def savings(f: SwitchingMetrics) -> Values:
    """Thrifty's savings times k, from the totals of the logged moves."""
    return f.pred + f.k * (f.pred - f.total)


def t1(saved: Callable[[Metrics], Values]) -> list[Inequality]:
    """The inequalities of T1, given a function for the savings."""

    def only(away: bool, f: Metrics, left: Values, right: Values) -> tuple[Values, Values]:
        """The two sides where the algorithm is away, or at home; zeros elsewhere."""
        applies = _after(f, AWAY) == away
        return np.where(applies, left, 0), np.where(applies, right, 0)

    times_k = partial(Inequality, times_k=True)
    return [
        times_k("ε·lead", "savings", lambda f: only(False, f, _after(f, LEAD), saved(f))),
        times_k("0", "margin", lambda f: only(True, f, 0, _after(f, MARGIN))),
        times_k(
            "d + margin",
            "savings",
            lambda f: only(True, f, f.k * f.next_d + _after(f, MARGIN), saved(f)),
        ),
    ]


T1 = StepBound(
    "t1",
    "ours, T1",
    "at home ε·lead ≤ savings; away 0 ≤ margin and d + margin ≤ savings",
    inequalities=t1(savings),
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


def _follows_thriftys_table(f: SwitchingMetrics) -> Values:
    """Whether each branch did what thrifty's lines say, worked out again from the logged moves."""
    k, was_away = f.k, _before(f, AWAY) == 1
    margin = np.minimum(_before(f, STAKE), _before(f, MARGIN) + k * (f.p - f.z - f.next_d + f.d))
    returns = was_away & (margin < 0)
    home = ~was_away | returns
    lead = np.maximum(0, _before(f, LEAD) * ~returns + f.p - f.z)
    leaves = home & (_after(f, AWAY) == 1)
    funds = np.minimum(k * lead, savings(f) + k * f.next_d * leaves)
    stake = np.where(leaves, funds - 2 * k * f.next_d, _before(f, STAKE))
    return (
        (_after(f, AWAY) == (~home | ((funds > 0) & (funds >= 3 * k * f.next_d))))
        & (f.cost == returns * f.d + np.where(home, f.p, f.z) + leaves * f.next_d)
        & (_after(f, SAVINGS) == savings(f))
        & (~home | (_after(f, LEAD) == lead))
        & (_after(f, STAKE) == stake)
        & ((_after(f, AWAY) == 0) | (_after(f, MARGIN) == np.where(leaves, stake, margin)))
    )


THRIFTY_CLAIMS = (
    FACT_1,
    FACT_2,
    T1,
    T2,
    *_totals("cost", ("(9/ε+12)", lambda s: 9 * s.k + 12), ("(12/ε+16)", lambda s: 12 * s.k + 16)),
    conformance(
        *_KEEPS_TO_A_LIST,
        _must("it decided and paid as its lines say", _follows_thriftys_table),
    ),
)


# Hedge. Here p and z are partial costs.

TOLERANCE = 1e-11  # of 1 + D + p + z on each request, for q is a float


def _chances(f: SwitchingMetrics) -> tuple[Values, Values]:
    """Hedge's chance q of having MTF's list, before and after each branch."""
    return _before(f, Q) / UNIT, _after(f, Q) / UNIT


def _slack(f: SwitchingMetrics) -> Values:
    """What H1 and H2 allow for the rounding of q."""
    return TOLERANCE * (1 + f.next_farthest + f.p + f.z)


def _with_potential(f: SwitchingMetrics, potential: Callable[[Values, Values], Values]) -> Values:
    """The expected cost of each branch, plus the growth of a potential of q and D."""
    q, next_q = _chances(f)
    grown = potential(next_q, f.next_farthest) - potential(np.maximum(q, 0.25 / f.k), f.farthest)
    return expected_cost(q, next_q, f.d, f.p - 1, f.z - 1) + grown


def _h1(f: SwitchingMetrics) -> tuple[Values, Values]:
    """The two sides of H1, the step of the proof of smoothness."""
    right = f.p - 1 + 0.25 / f.k * (f.z - 1 + 2 * (f.next_farthest - f.farthest))
    return _with_potential(f, lambda q, far: 2 * q * far), right + _slack(f)


def _h2(f: SwitchingMetrics) -> tuple[Values, Values]:
    """The two sides of H2, the step of the proof of robustness."""
    right = 5 * (f.z - 1) + (10 + 3 * np.log(4 * f.k)) * (f.next_farthest - f.farthest)
    with np.errstate(all="ignore"):  # a q of 0 fails as it should
        return _with_potential(f, lambda q, far: -3 * far * np.log(q)), right + _slack(f)


H1 = on_every_step("h1", "ours, H1", _in_partial_costs("c + 2·Δ(qD)", "p + (ε/4)·(z + 2g)", _h1))
H2 = on_every_step(
    "h2", "ours, H2", _in_partial_costs("c + 3·Δ(D·ln(1/q))", "5z + (10 + 3·ln(4/ε))·g", _h2)
)


def _follows_hedges_table(f: SwitchingMetrics) -> Values:
    """Whether each branch did what hedge's lines say, worked out again from the logged moves."""
    (q, next_q), far, was_away = _chances(f), f.farthest, _before(f, AWAY) == 1
    u, chance = f.p - f.z - 2 * (f.next_farthest - far), _after(f, CHANCE) / UNIT
    with np.errstate(all="ignore"):
        risen = np.where(u >= 3 * far, 1, np.minimum(1, q * 3 * far / (3 * far - u)))
        due = np.maximum(0.25 / f.k, np.select([u > 0, u < 0], [risen, q * far / (far - u)], q))
    moved = np.maximum(np.where(was_away, q - next_q, next_q - q), 0)  # the share that must change
    changes = _after(f, AWAY) != was_away
    return (
        (np.abs(next_q - due) <= TOLERANCE * due)
        & (np.abs(chance * np.where(was_away, q, 1 - q) - moved) <= 1e-15)
        & np.where(changes, f.draw < chance * DRAWS + 1, f.draw >= chance * DRAWS)
        & (f.cost == changes * f.d + np.where(_after(f, AWAY), f.z, f.p))
        & (_after(f, FARTHEST) == f.next_farthest)
    )


HEDGE_CLAIMS = (
    FACT_1,
    FACT_2,
    H1,
    H2,
    *_totals(
        "E[cost]",
        ("(20+3·ln(4/ε))", lambda s: 20 + 3 * math.log(4 * s.k)),
        ("(30+6·ln(4/ε))", lambda s: 30 + 6 * math.log(4 * s.k)),
    ),
    conformance(
        *_KEEPS_TO_A_LIST,
        _must("it tossed and paid as its lines say", _follows_hedges_table),
        expected_cost=lambda f: expected_cost(*_chances(f), f.d, f.p, f.z),
    ),
)
