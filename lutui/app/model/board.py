"""The lists at one instant, and how each item stands with the invariant."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.alg.lemmas import inequality_i, inequality_ii
from lutui.algorithms.alg.lists import Line, Move
from lutui.algorithms.alg.recount import inversions
from lutui.app.model.names import ALG, MTF, PRED
from lutui.engine.machine.columns import rotate

Order = NDArray[Any]  # items, front to back

_LIST_OF = {Line.PRED_SWAP: PRED, Line.PRED_MOVE: PRED, Line.MTF_MOVE: MTF}


def list_of(move: Move) -> str:
    return _LIST_OF.get(move.line, ALG)


class Standing(NamedTuple):
    k: int
    x: int
    y: int
    z: int
    inv: int

    @property
    def slack_i(self) -> int:
        """Negative while inequality I is broken."""
        left, right = inequality_i(self.k, self.inv, self.x)
        return right - left

    @property
    def slack_ii(self) -> int:
        left, right = inequality_ii(self.k, self.x, self.z)
        return right - left

    @property
    def i(self) -> str:
        """Inequality I in numbers, with the sign that is true of them."""
        return f"{self.k}·{self.inv} {'≥' if self.slack_i < 0 else '<'} {self.x}"

    @property
    def ii(self) -> str:
        return f"{self.x} {'>' if self.slack_ii < 0 else '≤'} {self.k}·{self.z}"

    @property
    def broken(self) -> str:
        slacks = {"I": self.slack_i, "II": self.slack_ii}
        return ",".join(name for name, slack in slacks.items() if slack < 0)


class Board:
    def __init__(self, k: int, orders: Mapping[str, Order]) -> None:
        self.k, self.orders = k, orders
        self._positions: dict[str, Order] = {}
        self._standings: dict[int, Standing] = {}

    def after(self, moves: Iterable[Move]) -> "Board":
        orders = {spec: order.copy() for spec, order in self.orders.items()}
        for move in moves:
            rotate(orders[list_of(move)], move.source - 1, move.target - 1)
        return Board(self.k, orders)

    def item(self, spec: str, position: int) -> int:
        return int(self.orders[spec][position - 1])

    def position(self, spec: str, item: int) -> int:
        return int(self.positions(spec)[item])

    def positions(self, spec: str) -> Order:
        if spec not in self._positions:
            positions = np.empty(len(order := self.orders[spec]), np.int32)
            positions[order] = np.arange(1, len(order) + 1)
            self._positions[spec] = positions
        return self._positions[spec]

    @cached_property
    def _y(self) -> Order:
        """PRED's position for each of ALG's, from 1."""
        return np.insert(self.positions(PRED)[self.orders[ALG]], 0, 0)

    def standing(self, item: int) -> Standing:
        if item not in self._standings:
            x, y, z = (self.position(spec, item) for spec in (ALG, PRED, MTF))
            self._standings[item] = Standing(self.k, x, y, z, inversions(self._y[: x + 1], x))
        return self._standings[item]

    def inverted(self, item: int) -> Order:
        """The item's INV set, front to back."""
        x = self.position(ALG, item)
        return np.asarray(self.orders[ALG][: x - 1][self._y[1:x] > self._y[x]])
