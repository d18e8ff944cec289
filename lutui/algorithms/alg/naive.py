"""The pseudocode, transcribed as directly as possible, sharing no code with the engine.

It is slow on purpose. The engine must match it at every step.
"""

from collections.abc import Sequence
from fractions import Fraction


class Endless(Exception):
    """A repair loop did not end."""


class Naive:
    def __init__(self, n: int, k: int) -> None:
        self.eps = Fraction(1, k)
        self.alg, self.pred, self.mtf, self.raw = (list(range(n)) for _ in range(4))
        self.alg_access = self.alg_swaps = self.pred_access = self.pred_swaps = 0
        self.mtf_access = self.raw_access = self.raw_swaps = 0

    def x(self, item: int) -> int:
        return self.alg.index(item) + 1

    def y(self, item: int) -> int:
        return self.pred.index(item) + 1

    def z(self, item: int) -> int:
        return self.mtf.index(item) + 1

    def inv(self, item: int) -> set[int]:
        return set(self.alg[: self.x(item) - 1]) & set(self.pred[self.y(item) :])

    def breaks_i(self, item: int) -> bool:
        return len(self.inv(item)) >= self.eps * self.x(item)

    def breaks_ii(self, item: int) -> bool:
        return self.eps * self.x(item) > self.z(item)

    def request(self, e: int, heads: bool, to: int = 0, order: Sequence[int] | None = None) -> None:
        """The raw predictor rearranges to `order`, then moves e to `to` if that is forward."""
        if order is not None:
            for i, item in enumerate(order):
                self.raw_swaps += self.raw.index(item) - i
                place(self.raw, item, i + 1)
        self.raw_access += self.raw.index(e) + 1
        if 0 < to <= self.raw.index(e):
            place(self.raw, e, to)
        ahead_in_raw = self.raw[: self.raw.index(e)]
        kept = [item for item in self.pred[: self.y(e) - 1] if item in ahead_in_raw]
        for slot, j in enumerate(kept, 1):
            while self.y(j) > slot:
                self.algorithm_2(j)
        self.algorithm_1(e, len(kept) + 1, heads)

    def algorithm_1(self, e: int, to: int, heads: bool) -> None:
        self.alg_access += self.x(e)  # 1
        self.pred_access += self.y(e)
        self.mtf_access += self.z(e)
        place(self.pred, e, to)  # 2.1
        while self.x(e) > 1 and self.y(self.alg[self.x(e) - 2]) > self.y(e):  # 2.2
            place(self.alg, e, self.x(e) - 1)
        limit = self.alg_swaps + len(self.alg) ** 2
        while broken := [i for i in self.alg if self.breaks_ii(i)]:  # 2.3
            self.paid_swap(broken[-1], limit)
        if heads:  # 3
            place(self.mtf, e, 1)  # 3.1
            if self.x(e) > 1 / self.eps:  # 3.2
                place(self.alg, e, int(1 / self.eps))
            while broken := [i for i in self.alg if self.breaks_i(i)]:  # 3.3
                self.paid_swap(broken[0], limit)

    def paid_swap(self, item: int, limit: int) -> None:
        place(self.alg, item, self.x(item) - 1)
        self.alg_swaps += 1
        if self.alg_swaps > limit:
            raise Endless

    def algorithm_2(self, j: int) -> None:
        place(self.pred, j, self.y(j) - 1)  # 1
        self.pred_swaps += 1
        if not self.breaks_i(j):  # 2
            return
        x = self.x(j)
        if (self.eps * (x - 1)).denominator != 1:  # 2.1
            place(self.alg, j, x - 1)
            self.alg_swaps += 1
            return
        p, q = self.alg[x - 3 : x - 1]
        if self.eps * (self.x(q) + 1) > self.z(q):  # 2.2.1
            self.alg[x - 3 : x] = j, q, p
            self.alg_swaps += 3
        else:  # 2.2.2
            self.alg[x - 3 : x] = j, p, q
            self.alg_swaps += 2


def place(order: list[int], item: int, position: int) -> None:
    order.remove(item)
    order.insert(position - 1, item)
