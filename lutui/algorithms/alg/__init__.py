"""The paper's algorithm, ALG."""

from collections.abc import Sequence
from dataclasses import dataclass

from lutui.algorithms.alg.adversaries import ADVERSARIES
from lutui.algorithms.alg.claims import CLAIMS
from lutui.algorithms.alg.lines import LINES
from lutui.algorithms.alg.mutants import MUTANTS
from lutui.algorithms.alg.naive import NaiveAlg
from lutui.algorithms.alg.recount import AlgRecount
from lutui.algorithms.alg.runner import AlgRunner
from lutui.engine.algorithm import ALGORITHMS, Algorithm, Display, Uses, Verification
from lutui.engine.runner import Runner


@ALGORITHMS.add("alg")
@dataclass(frozen=True)
class Alg(Algorithm):
    """The paper's algorithm: follows PRED, but keeps every item near its place in MTF_ε."""

    lines = LINES
    steers_by = ("pred", "mtf-eps")
    claims = CLAIMS
    uses = Uses.PRED | Uses.EPS_COIN
    display = Display("ALG", "the paper's algorithm", "lutui.algorithms.alg.story:AlgStory")
    verification = Verification(AlgRecount, NaiveAlg, ADVERSARIES, MUTANTS)

    def start(self, names: Sequence[str], k: int) -> Runner:
        return AlgRunner(len(names), k)
