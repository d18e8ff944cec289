"""Our two algorithms, which keep their list equal to PRED's or to MTF's."""

from collections.abc import Sequence
from dataclasses import dataclass

from lutui.algorithms.switching import hedge, thrifty
from lutui.algorithms.switching.attacks import ADVERSARIES, HEDGE_MUTANTS, THRIFTY_MUTANTS
from lutui.algorithms.switching.claims import HEDGE_CLAIMS, THRIFTY_CLAIMS, SwitchingLogChecker
from lutui.engine.algorithm import ALGORITHMS, Algorithm, Display, Uses, Verification
from lutui.engine.runner import Runner

_ROLE, _EXPLAINERS = "PRED's list or MTF's", "lutui.replay.switching_explainer"
_CHECKS = Verification(SwitchingLogChecker, adversaries=ADVERSARIES, finite=False)


@ALGORITHMS.add("thrifty")
@dataclass(frozen=True)
class Thrifty(Algorithm):
    """Follows PRED, and changes to MTF's list when its savings pay for the way there and back."""

    lines = thrifty.LINES
    variables = thrifty.VARIABLES
    steers_by = ("pred", "mtf")
    claims = THRIFTY_CLAIMS
    uses = Uses.EPS | Uses.PRED
    display = Display(role=_ROLE, explainer=f"{_EXPLAINERS}:ThriftyExplainer")
    verification = _CHECKS._replace(mutants=THRIFTY_MUTANTS)

    def start(self, names: Sequence[str], k: int) -> Runner:
        return thrifty.ThriftyRunner(len(names), k)


@ALGORITHMS.add("hedge")
@dataclass(frozen=True)
class Hedge(Algorithm):
    """Has PRED's list or MTF's, and leans by chance towards the one that is doing better."""

    lines = hedge.LINES
    variables = hedge.VARIABLES
    steers_by = ("pred", "mtf")
    claims = HEDGE_CLAIMS
    display = Display(role=_ROLE, explainer=f"{_EXPLAINERS}:HedgeExplainer")
    verification = _CHECKS._replace(mutants=HEDGE_MUTANTS)

    def start(self, names: Sequence[str], k: int) -> Runner:
        return hedge.HedgeRunner(len(names), k)
