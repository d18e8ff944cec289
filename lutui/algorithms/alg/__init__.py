"""The paper's algorithm, ALG: its declaration and its runner."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.alg import algorithm1, algorithm2
from lutui.algorithms.alg.attacks import ADVERSARIES, MUTANTS
from lutui.algorithms.alg.claims import CLAIMS
from lutui.algorithms.alg.lists import LINES, Lists, starting_lists
from lutui.algorithms.alg.log_checker import AlgLogChecker
from lutui.algorithms.alg.reference import AlgReference
from lutui.engine.algorithm import ALGORITHMS, Algorithm, Display, Uses, Verification
from lutui.engine.batch import Batch, request_at
from lutui.engine.coins import Coins, Outcomes
from lutui.engine.compiled.columns import MOST_IN_8_BITS, jitable
from lutui.engine.log_checker import catch_up
from lutui.engine.moves import Log
from lutui.engine.runner import LoggingRunner, Runner, eps_coin


class AlgRunner(LoggingRunner):
    """Runs ALG, with PRED and MTF_ε beside it."""

    state: Lists
    copy_state = catch_up
    # What `serve_request` is made of, for a search that takes these steps one at a time.
    parts = algorithm1.line_2, algorithm1.line_3, algorithm2.on_paid_swap

    def __init__(self, n: int, k: int) -> None:
        super().__init__(n, starting_lists(n, k), eps_coin(k))
        self.fits_bytes = n <= MOST_IN_8_BITS

    @staticmethod
    @jitable
    def serve_request(
        lists: Lists, batch: Batch, t: int, outcome: int, log: Log | None
    ) -> tuple[int, int]:
        """Serve request `t` by Algorithms 2 and 1. Returns the access cost and the paid swaps."""
        item, dropped, to = request_at(batch, t)
        early_swaps = algorithm2.before_request(lists, dropped, to, log)
        access, swaps = algorithm1.serve(lists, item, to, outcome == 1, log)
        return access, early_swaps + swaps

    def draw_outcomes(self, coins: Coins, start: int, stop: int) -> Outcomes:
        return coins.heads(start, stop)

    def order(self) -> NDArray[Any]:
        return self.state.item[1 : self.n + 1]

    def orders(self) -> Sequence[NDArray[Any]]:
        alg = self.order()
        pred, mtf = np.empty_like(alg), np.empty_like(alg)
        pred[self.state.y[1 : self.n + 1] - 1] = mtf[self.state.z[1 : self.n + 1] - 1] = alg
        return alg.copy(), pred, mtf

    def key(self) -> Hashable:
        return self.state.item.tobytes() + self.state.y.tobytes() + self.state.z.tobytes()


@ALGORITHMS.add("alg")
@dataclass(frozen=True)
class Alg(Algorithm):
    """The paper's algorithm: follows PRED, but keeps every item near its place in MTF_ε."""

    lines = LINES
    steers_by = ("pred", "mtf-eps")
    claims = CLAIMS
    uses = Uses.PRED | Uses.EPS_COIN
    display = Display("ALG", "the paper's algorithm", "lutui.replay.alg_explainer:AlgExplainer")
    verification = Verification(AlgLogChecker, AlgReference, ADVERSARIES, MUTANTS)

    def start(self, names: Sequence[str], k: int) -> Runner:
        return AlgRunner(len(names), k)
