"""ALG part-way through a trace."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.alg import algorithm1, algorithm2
from lutui.algorithms.alg.lists import Lists, starting_lists
from lutui.engine.batch import Batch, request_at
from lutui.engine.coins import Coins, Faces
from lutui.engine.machine.kernels import jitable
from lutui.engine.moves import Log
from lutui.engine.rebuilt import catch_up
from lutui.engine.runner import LoggingRunner, eps_coin


class AlgRunner(LoggingRunner):
    state: Lists
    copy_state = catch_up
    # What `serve_request` is made of, for a search that takes these steps one at a time.
    parts = algorithm1.line_2, algorithm1.line_3, algorithm2.on_paid_swap

    def __init__(self, n: int, k: int) -> None:
        super().__init__(n, starting_lists(n, k), eps_coin(k))
        self.fits_bytes = n < 256

    @staticmethod
    @jitable
    def serve_request(lists: Lists, batch: Batch, t: int, face: int, log: Log | None) -> Any:
        item, dropped, to = request_at(batch, t)
        early_swaps = algorithm2.before_request(lists, dropped, to, log)
        access, swaps = algorithm1.serve(lists, item, to, face == 1, log)
        return access, early_swaps + swaps

    def roll(self, coins: Coins, start: int, stop: int) -> Faces:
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
