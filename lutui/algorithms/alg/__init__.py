"""The paper's algorithm, ALG."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.alg import algorithm1, algorithm2
from lutui.algorithms.alg.lists import Lists, Log, Move, logged_moves, new_log, starting_lists
from lutui.engine.batch import Batch, Charges, request_at
from lutui.engine.coins import Coins, Faces
from lutui.engine.machine.columns import get, put
from lutui.engine.machine.kernels import fast, jitable, work_of
from lutui.engine.policy import POLICIES, KernelRunner, Runner, eps_coin
from lutui.errors import TooLarge

MAX_LOGGED_SWAPS = 25_000_000  # each takes up to 60 bytes


@jitable
def serve_request(lists: Lists, batch: Batch, t: int, heads: bool, log: Log | None) -> Any:
    """All that ALG does for the batch's request `t`. Returns its access cost and paid swaps."""
    item, dropped, to = request_at(batch, t)
    early_swaps = algorithm2.before_request(lists, dropped, to, log)
    access, swaps = algorithm1.serve(lists, item, to, heads, log)
    return access, early_swaps + swaps


def _serve_alg(lists: Lists, batch: Batch, heads: Faces, charges: Charges) -> None:
    for t in range(len(batch.items)):
        access, swaps = serve_request(lists, batch, t, get(heads, t) == 1, None)
        put(charges.access, t, access)
        put(charges.paid_swaps, t, swaps)


class AlgRunner(KernelRunner):
    state: Lists
    serve_request = staticmethod(serve_request)

    def __init__(self, n: int, k: int) -> None:
        super().__init__(n, starting_lists(n, k), eps_coin(k))

    def roll(self, coins: Coins, start: int, stop: int) -> Faces:
        return coins.heads(start, stop)

    def play(self, batch: Batch, faces: Faces) -> Charges:
        charges = Charges.blank(batch.size)
        fast(_serve_alg, work_of(batch.size, self.n))(self.state, batch, faces, charges)
        return charges

    def step(self, request: Batch, heads: bool) -> tuple[int, list[Move]]:
        """Serve one request, in plain Python. Returns the access cost and every move made."""
        log = self.log_for(request)
        access, _ = serve_request(self.state, request, 0, heads, log)
        return access, logged_moves(log)

    def log_for(self, batch: Batch) -> Log:
        """A log with room for any one request of the batch, and for twice the lemmas' swaps."""
        swaps = int(batch.pred_swaps().max(initial=0))
        if swaps > MAX_LOGGED_SWAPS:
            raise TooLarge(f"PRED pays for {swaps:,} swaps on one request: too many to follow")
        return new_log(3 * swaps + 3 * self.n + 4)

    def order(self) -> NDArray[Any]:
        return self.state.item[1 : self.n + 1]

    def orders(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The items of ALG, PRED and MTF_ε, each front to back."""
        alg = self.order()
        pred, mtf = np.empty_like(alg), np.empty_like(alg)
        pred[self.state.y[1 : self.n + 1] - 1] = mtf[self.state.z[1 : self.n + 1] - 1] = alg
        return alg.copy(), pred, mtf

    def key(self) -> Hashable:
        return self.state.item.tobytes() + self.state.y.tobytes() + self.state.z.tobytes()


@POLICIES.add("alg")
@dataclass(frozen=True)
class Alg:
    """The paper's algorithm: follows PRED, but keeps every item near its place in MTF_ε."""

    def start(self, names: Sequence[str], k: int) -> Runner:
        return AlgRunner(len(names), k)
