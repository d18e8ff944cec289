"""PRED as an algorithm: following the prediction blindly."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from lutui.engine import lazy
from lutui.engine.algorithm import ALGORITHMS, PAID_LINES, Algorithm, Display, Line, Uses
from lutui.engine.batch import Batch, Charges, request_at
from lutui.engine.coins import Outcomes
from lutui.engine.compiled import fast, work_of
from lutui.engine.compiled.chunks import Chunks, starting_order
from lutui.engine.compiled.columns import Order, column, put
from lutui.engine.moves import FREE_MOVE, PAID_MOVE
from lutui.engine.runner import KernelRunner, Runner


def _serve_pred(pred: Order, batch: Batch, charges: Charges) -> None:
    """Make PRED's planned moves for each request, and write down its charges."""
    for t in range(len(batch.items)):
        item, dropped, to = request_at(batch, t)
        access, swaps = lazy.follow(pred, item, dropped, to)
        put(charges.access, t, access)
        put(charges.paid_swaps, t, swaps)


class PredRunner(KernelRunner):
    """Makes PRED's moves on a list of its own."""

    def __init__(self, n: int) -> None:
        super().__init__(n, (starting_order(n),))

    def serve_with(self, batch: Batch, outcomes: Outcomes) -> Charges:
        if batch.pays and isinstance(self.state[0], Chunks):  # many short moves are quicker flat
            self.state, self.scanned = (column(self.order(), filler=-1),), self.n
        charges = Charges.blank(batch.size)
        fast(_serve_pred, work_of(batch.size, self.scanned))(self.state[0], batch, charges)
        return charges

    def key(self) -> Hashable:
        return self.order().astype(np.uint32).tobytes()


@ALGORITHMS.add("pred")
@dataclass(frozen=True)
class Pred(Algorithm):
    """Follows the prediction blindly, postponing its paid swaps until they matter."""

    lines = PAID_LINES | {
        PAID_MOVE: Line("0", "pay for the swaps that e needs"),
        FREE_MOVE: Line("2", "move e as far as the predictor did"),
    }
    display = Display("PRED", "follows the predictor")
    uses = Uses.PRED
    scans = False

    def start(self, names: Sequence[str], k: int) -> Runner:
        return PredRunner(len(names))
