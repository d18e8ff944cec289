"""Our two algorithms, which keep their list equal to PRED's or to MTF's."""

from collections.abc import Sequence
from dataclasses import dataclass

from lutui.algorithms.switching import hedge, thrifty
from lutui.algorithms.switching.adversaries import ADVERSARIES
from lutui.algorithms.switching.arithmetic import HEDGE_ARITHMETIC, THRIFTY_ARITHMETIC
from lutui.algorithms.switching.claims import HEDGE_CLAIMS, THRIFTY_CLAIMS
from lutui.algorithms.switching.mutants import HEDGE_MUTANTS, THRIFTY_MUTANTS
from lutui.algorithms.switching.naive import NaiveHedge, NaiveThrifty
from lutui.algorithms.switching.recount import SwitchRecount
from lutui.engine.algorithm import ALGORITHMS, Algorithm
from lutui.engine.runner import Runner


class Switching(Algorithm):
    role = "PRED's list or MTF's"
    steers_by = ("pred", "mtf")
    recount = SwitchRecount
    adversaries = ADVERSARIES
    answers_paid_swaps = True
    finite = False


@ALGORITHMS.add("thrifty")
@dataclass(frozen=True)
class Thrifty(Switching):
    """Follows PRED, and changes to MTF's list when its savings pay for the way there and back."""

    story = "lutui.algorithms.switching.story:ThriftyStory"
    lines = thrifty.LINES
    variables = thrifty.VARIABLES
    claims = THRIFTY_CLAIMS
    uses_coins = False

    twin = NaiveThrifty
    mutants = THRIFTY_MUTANTS
    arithmetic = THRIFTY_ARITHMETIC

    def start(self, names: Sequence[str], k: int) -> Runner:
        return thrifty.ThriftyRunner(len(names), k)


@ALGORITHMS.add("hedge")
@dataclass(frozen=True)
class Hedge(Switching):
    """Has PRED's list or MTF's, and leans by chance towards the one that is doing better."""

    story = "lutui.algorithms.switching.story:HedgeStory"
    lines = hedge.LINES
    variables = hedge.VARIABLES
    claims = HEDGE_CLAIMS

    twin = NaiveHedge
    mutants = HEDGE_MUTANTS
    arithmetic = HEDGE_ARITHMETIC

    def start(self, names: Sequence[str], k: int) -> Runner:
        return hedge.HedgeRunner(len(names), k)
