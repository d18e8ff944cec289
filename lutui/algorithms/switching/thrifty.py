"""Thrifty: deterministic, (1+ε)-smooth and O(1/ε)-robust. docs/switching.md has the proofs.

Its savings are ε·(PRED − requests) + PRED − its own cost. It goes away once MTF's lead over PRED
and those savings would pay for the way there and back, and comes home while they still would.
Savings, funds, stake and margin are kept times k = 1/ε, so that they are whole.
"""

from lutui.algorithms.switching.lists import (
    AWAY,
    DISTANCE,
    RequestEffect,
    SwitchingRunner,
    TwoLists,
    change_list,
    look_ahead,
    serve,
    serving_as_line,
    two_lists,
)
from lutui.engine.algorithm import Line
from lutui.engine.batch import Batch, Charges
from lutui.engine.coins import Outcomes
from lutui.engine.compiled.columns import Column, get, jitable, put
from lutui.engine.moves import (
    FIRST_OWN_LINE,
    Log,
    note,
)
from lutui.support.errors import TooLarge

VARIABLES = ("away", "d", "savings", "lead", "stake", "margin", "funds")
SAVINGS, LEAD, STAKE, MARGIN, FUNDS = range(2, 7)

WEIGH_STAYING, GO_HOME, SAVE, WEIGH_LEAVING, GO_AWAY = range(FIRST_OWN_LINE, FIRST_OWN_LINE + 5)

LINES = {
    WEIGH_STAYING: Line("1", "if away: margin ← min(stake, margin + p − z − (d′ − d))"),
    GO_HOME: Line("1.1", "  if margin < 0: go home, paying d; lead ← 0"),
    **serving_as_line("2"),
    SAVE: Line("2g", "  savings grow by ε·(p − 1) + p − what it paid"),
    WEIGH_LEAVING: Line("3", "if home: lead ← max(0, lead + p − z); funds ← min(lead, savings)"),
    GO_AWAY: Line("3.1", "  if funds > 0 and ≥ 3d′: go away for d′; stake, margin ← funds − 2d′"),
}


@jitable
def serve_request(
    lists: TwoLists, batch: Batch, t: int, outcome: int, log: Log | None
) -> tuple[int, int]:
    """Serve request `t` of the batch. Returns the access cost and the paid swaps."""
    request, swaps = look_ahead(lists, batch, t), 0
    if update_margin(lists.numbers, lists.k, request, log):
        swaps += change_list(lists, GO_HOME, log)
        note(log, GO_HOME, AWAY, 0)
    access, paid = serve(lists, batch, t, request, log)  # line 2
    if update_savings(lists.numbers, lists.k, request, log):
        swaps += change_list(lists, GO_AWAY, log)
        note(log, GO_AWAY, AWAY, 1)
    return access, swaps + paid


@jitable
def update_margin(account: Column, k: int, request: RequestEffect, log: Log | None) -> bool:
    """Update the margin while thrifty has MTF's list. Returns whether to go back to PRED's.

    These are lines 1 and 1.1, but for the change of list, which the caller makes.
    """
    s, y, z, d, next_d = request
    if not get(account, AWAY):
        return False
    margin = min(get(account, STAKE), get(account, MARGIN) + k * (s + y - z - (next_d - d)))
    _set(account, MARGIN, margin, WEIGH_STAYING, log)
    if margin >= 0:
        return False
    _set(account, SAVINGS, get(account, SAVINGS) - k * d, GO_HOME, log)
    _set(account, LEAD, 0, GO_HOME, log)
    return True


@jitable
def update_savings(account: Column, k: int, request: RequestEffect, log: Log | None) -> bool:
    """Add the request to thrifty's savings. Returns whether to change to MTF's list.

    These are lines 2g, 3 and 3.1, but for the change of list, which the caller makes.
    """
    s, y, z, _, next_d = request
    p, away = s + y, get(account, AWAY)
    savings = get(account, SAVINGS) + (p - 1) + (k * (p - z) if away else 0)
    note(log, SAVE, DISTANCE, next_d)
    _set(account, SAVINGS, savings, SAVE, log)
    if away:
        return False
    lead = max(0, get(account, LEAD) + p - z)
    funds = min(k * lead, savings)
    _set(account, LEAD, lead, WEIGH_LEAVING, log)
    note(log, WEIGH_LEAVING, FUNDS, funds)
    if funds < max(1, 3 * k * next_d):
        return False
    _set(account, SAVINGS, savings - k * next_d, GO_AWAY, log)
    _set(account, STAKE, funds - 2 * k * next_d, GO_AWAY, log)
    _set(account, MARGIN, get(account, STAKE), GO_AWAY, log)
    return True


@jitable
def _set(account: Column, variable: int, value: int, line: int, log: Log | None) -> None:
    """Set a variable of the account, and note that in the log."""
    put(account, variable, value)
    note(log, line, variable, value)


class ThriftyRunner(SwitchingRunner):
    """Runs thrifty, and refuses once its savings would not fit 64 bits."""

    serve_request = serve_request

    def __init__(self, n: int, k: int) -> None:
        super().__init__(two_lists(n, k, numbers=FUNDS))

    def serve_with(self, batch: Batch, outcomes: Outcomes) -> Charges:
        _, d, savings, lead, *_ = self.state.numbers.tolist()
        if max(savings, self.state.k * max(lead, 3 * d)) > 2**61:
            raise TooLarge("thrifty's savings no longer fit 64 bits; use a larger --eps")
        return super().serve_with(batch, outcomes)

    def rows_for(self, batch: Batch) -> int:
        return super().rows_for(batch) + len(LINES)
