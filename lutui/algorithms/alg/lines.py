"""The pseudocode of Algorithms 1 and 2, with the paper's labels."""

from functools import partial

from lutui.engine.algorithm import Line
from lutui.engine.moves import ACCESS, FIRST_OWN_LINE, MTF_MOVE, PRED_MOVE, PRED_SWAP

FOLLOW, REPAIR_II, TOSS, RESCUE, REPAIR_I, TEST_I, SWAP_QJ, ORDER_JQP, ORDER_JPQ = range(
    FIRST_OWN_LINE, FIRST_OWN_LINE + 9
)

_first = partial(Line, listing="Algorithm 1")
_second = partial(Line, listing="Algorithm 2", after_paid_swap=True)

LINES = {
    ACCESS: _first("1", "access e, paying its position x"),
    PRED_MOVE: _first("2.1", "PRED may move e forward"),
    FOLLOW: _first("2.2", "while PRED has e's predecessor behind it: swap"),
    REPAIR_II: _first("2.3", "while an item breaks (II): swap the farthest forward"),
    TOSS: _first("3", "with probability ε:", logged=False),
    MTF_MOVE: _first("3.1", "  MTF_ε moves e to its front"),
    RESCUE: _first("3.2", "  if x > 1/ε: move e to position 1/ε"),
    REPAIR_I: _first("3.3", "  while an item breaks (I): swap the nearest forward"),
    PRED_SWAP: _second("1", "PRED pays for j to pass i"),
    TEST_I: _second("2", "if j now breaks (I), where ALG has p, q, j:", logged=False),
    SWAP_QJ: _second("2.1", "  if q is not on a red position: make it p, j, q"),
    ORDER_JQP: _second("2.2.1", "  else if q has no slack in (II): make it j, q, p"),
    ORDER_JPQ: _second("2.2.2", "  else: make it j, p, q"),
}
