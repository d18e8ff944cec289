"""Some lists at one instant."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutui.engine.moves import Move

Items = NDArray[Any]  # front to back


class Board:
    """Lists go by the SPEC of the algorithm that keeps them. Positions count from 1."""

    def __init__(self, orders: Mapping[str, Items]) -> None:
        self.orders = orders
        self._positions: dict[str, Items] = {}
        self._ranks: dict[tuple[str, str], Items] = {}

    def with_orders(self, changed: Mapping[str, Items]) -> "Board":
        if not changed:
            return self
        board = Board({**self.orders, **changed})
        board._positions = {s: p for s, p in dict(self._positions).items() if s not in changed}
        return board

    def after(self, moves: Iterable[tuple[str, Move]]) -> "Board":
        changed: dict[str, Items] = {}
        for spec, (_, item, source, target, _) in moves:
            if spec not in changed:
                changed[spec] = self.orders[spec].copy()
            order = changed[spec]
            order[target:source] = order[target - 1 : source - 1]
            order[target - 1] = item
        return self.with_orders(changed)

    def differs_from(self, other: "Board") -> bool:
        pairs = ((order, other.orders.get(spec, order)) for spec, order in self.orders.items())
        return any(a is not b and (a != b).any() for a, b in pairs)

    def item(self, spec: str, position: int) -> int:
        return int(self.orders[spec][position - 1])

    def position(self, spec: str, item: int) -> int:
        return int(self.positions(spec)[item])

    def positions(self, spec: str) -> Items:
        if spec not in self._positions:
            positions = np.empty(len(order := self.orders[spec]), np.int32)
            positions[order] = np.arange(1, len(order) + 1, dtype=np.int32)
            self._positions[spec] = positions
        return self._positions[spec]

    def inverted(self, spec: str, other: str, item: int) -> Items:
        """The items that are ahead of this one in one list and behind it in the other."""
        if (spec, other) not in self._ranks:
            self._ranks[spec, other] = self.positions(other)[self.orders[spec]]
        ranks, ahead = self._ranks[spec, other], self.position(spec, item) - 1
        return np.asarray(self.orders[spec][:ahead][ranks[:ahead] > ranks[ahead]])
