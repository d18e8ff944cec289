"""Subtly wrong versions of thrifty and hedge, which the checks must catch."""

from functools import partial

from lutui.engine.algorithm import Mutant

_in_lists = partial(Mutant, module="algorithms.switching.lists")
_in_thrifty = partial(Mutant, module="algorithms.switching.thrifty")
_in_hedge = partial(Mutant, module="algorithms.switching.hedge")

# fmt: off
THRIFTY_MUTANTS = {
    "thrifty-leaves-early": _in_thrifty(
        "it leaves with funds of 2d′", right="3 * k * next_d", wrong="2 * k * next_d"),
    "thrifty-stays": _in_thrifty(
        "it never comes home", right="if margin >= 0:", wrong="if True:"),
    "thrifty-uncapped": _in_thrifty(
        "the margin may pass the stake",
        right="min(get(account, STAKE), get", wrong="min(2**60, get"),
    "thrifty-spends": _in_thrifty(
        "its funds ignore its savings", right="min(k * lead, savings)", wrong="k * lead"),
    "thrifty-keeps-lead": _in_thrifty(
        "the lead outlasts a stay away",
        right="_set(account, LEAD, 0, GO_HOME, log)", wrong="pass"),
    "thrifty-free-return": _in_thrifty(
        "the way home is not charged",
        right="swaps += change_list(lists, GO_HOME", wrong="change_list(lists, GO_HOME"),
    "distance-ignores-swaps": _in_lists(
        "PRED's paid swaps leave d as it is", right="d + change + (to", wrong="d + (to"),
}
HEDGE_MUTANTS = {
    "hedge-hasty": _in_hedge(
        "q rises three times too fast",
        right="u >= 3 * farthest * (1 - q) else q * (3 * farthest / (3 * farthest - u))",
        wrong="u >= farthest * (1 - q) else q * (farthest / (farthest - u))"),
    "hedge-low-floor": _in_hedge(
        "q may fall to ε/8", right="0.25 / k", wrong="0.125 / k"),
    "hedge-ignores-growth": _in_hedge(
        "u leaves out D's growth", right="request.z - 2 * g", wrong="request.z"),
    "hedge-forgets": _in_hedge(
        "D follows d down", right="max(farthest, request.next_d))", wrong="request.next_d)"),
    "hedge-wrong-toss": _in_hedge(
        "it leaves with chance q′ − q", right="(next_q - q) / (1 - q)", wrong="(next_q - q)"),
    "hedge-shy-toss": _in_hedge(
        "it changes lists half as often as it should",
        right="draw < chance * DRAWS", wrong="draw < chance * DRAWS / 2"),
    "hedge-wrong-formula": _in_hedge(
        "its expected cost leaves out the changes of list",
        right="get(lists.reals, _Q), request.d, p", wrong="get(lists.reals, _Q), 0, p"),
}
# fmt: on
