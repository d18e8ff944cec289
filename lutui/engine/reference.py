"""Reference implementations: an algorithm's pseudocode, transcribed as directly as possible.

They are slow on purpose and share no code with the engine, which must match them at every step.
"""

from collections.abc import Sequence
from fractions import Fraction


class Reference:
    """Keeps the raw predictor's list and lazy PRED's. A subclass gives `serve`."""

    def __init__(self, n: int, k: int) -> None:
        self.k, self.eps = k, Fraction(1, k)
        self.own, self.pred, self.mtf, self.raw = (list(range(n)) for _ in range(4))
        self.access = self.swaps = self.pred_access = self.pred_swaps = 0
        self.raw_access = self.raw_swaps = 0

    def work(self, outcome: int, paid_swaps: int) -> int:
        """About how many items it looks at for a request on which it pays for so many swaps."""
        return len(self.own) ** 2

    def x(self, item: int) -> int:
        """The item's position in the algorithm's own list."""
        return self.own.index(item) + 1

    def y(self, item: int) -> int:
        """The item's position in PRED."""
        return self.pred.index(item) + 1

    def z(self, item: int) -> int:
        """The item's position in MTF's list."""
        return self.mtf.index(item) + 1

    def request(
        self, e: int, outcome: int, to: int = 0, order: Sequence[int] | None = None
    ) -> None:
        """Serve a request for e, with this outcome of the random draw.

        The raw predictor rearranges to `order`, then moves e to `to` if that is forward.
        """
        if order is not None:
            for i, item in enumerate(order):
                self.raw_swaps += self.raw.index(item) - i
                put_at(self.raw, item, i + 1)
        self.raw_access += self.raw.index(e) + 1
        if 0 < to <= self.raw.index(e):
            put_at(self.raw, e, to)
        ahead_in_raw = self.raw[: self.raw.index(e)]
        kept = [item for item in self.pred[: self.y(e) - 1] if item in ahead_in_raw]
        for slot, j in enumerate(kept, 1):
            while self.y(j) > slot:
                self.pred_pays(j)
        self.pred_access += self.y(e)
        self.serve(e, len(kept) + 1, outcome)

    def pred_pays(self, j: int) -> None:
        """PRED pays for j to pass its predecessor, and the algorithm answers."""
        self.pred_swap(j)

    def pred_swap(self, j: int) -> None:
        """PRED pays for j to pass its predecessor."""
        put_at(self.pred, j, self.y(j) - 1)
        self.pred_swaps += 1

    def serve(self, e: int, to: int, outcome: int) -> None:
        """Do all that follows PRED's paid swaps, including its move of e to `to`."""
        raise NotImplementedError


def put_at(order: list[int], item: int, position: int) -> None:
    """Move the item to this position, from 1."""
    order.remove(item)
    order.insert(position - 1, item)
