"""The metrics of an algorithm that keeps to PRED's list or MTF's: its moves, and running totals."""

from collections.abc import Hashable
from typing import NamedTuple, Self

import numpy as np

from lutui.engine.claims import Values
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
    def __init__(self, n: int, k: int) -> None:
        super().__init__(n, k)
        self.requested = np.zeros(n, np.bool_)
        self.totals = np.zeros(5, np.int64)
        self.farthest = 0
        self.variables = np.zeros(VARIABLES, np.int64)

    def read(self, log: Log, items: Column) -> SwitchingMetrics:
        d = int(self.distances[0])
        served: StepMetrics[Column] = super().read(log, items)
        plays = branches_in(log)
        fell = plays.fell == 1
        earlier = np.cumsum(fell) - fell  # how many taken branches come before each one

        def before(first: Column | int, afterwards: Column) -> Values:
            """The value before each branch, from the first one and that after each taken branch."""
            return np.concatenate([[first], afterwards])[earlier]

        is_first = np.zeros(int(fell.sum()), np.bool_)
        is_first[np.unique(items[fell], return_index=True)[1]] = True
        firsts = (is_first & ~self.requested[items[fell]])[earlier] * items
        p = served.pred_swaps + served.y
        added = np.stack([served.cost - 1, p - 1, served.z - 1, served.pred_swaps, firsts], axis=1)
        totals = before(self.totals, self.totals + np.cumsum(added[fell], axis=0)) + added
        farthest = np.maximum.accumulate(np.maximum(served.apart[fell], self.farthest))
        noted, values = _notes(log, len(items))
        latest = np.maximum.accumulate(noted[fell] * np.arange(1, fell.sum() + 1)[:, None])
        kept = np.take_along_axis(np.concatenate([[self.variables], values[fell]]), latest, 0)
        variables = before(self.variables, kept)
        total, pred, mtf, all_pred_swaps, all_firsts = totals.T
        facts = SwitchingMetrics(
            **{
                name: getattr(served, name)
                for name in {*SwitchingMetrics._fields} & {*StepMetrics._fields}
            },
            d=before(d, served.apart[fell]),
            next_d=served.apart,
            farthest=before(self.farthest, farthest),
            draw=plays.outcome,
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
        return facts

    def key(self) -> Hashable:
        return self.requested.tobytes(), self.totals.tobytes(), self.farthest

    def copy(self) -> Self:
        twin = super().copy()
        twin.requested = self.requested.copy()
        return twin


def _notes(log: Log, plays: int) -> tuple[Column, Column]:
    """Two tables by branch and variable: whether it was noted, and its last value."""
    rows = rows_of(log)
    notes = np.flatnonzero((rows[:, 1] == NOTE) & (rows[:, 0] != HEADING))
    cells = np.searchsorted(np.flatnonzero(rows[:, 0] == HEADING), notes) - 1, rows[notes, 2]
    last = np.zeros((plays, VARIABLES), np.int64)
    np.maximum.at(last, cells, notes)
    return last > 0, rows[last, 3]
