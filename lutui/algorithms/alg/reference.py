"""ALG's reference implementation: Algorithms 1 and 2, with nothing else in the way."""

from lutui.engine.reference import Endless, Reference, put_at


class AlgReference(Reference):
    def work(self, outcome: int, paid_swaps: int) -> int:
        return len(self.own) ** 2 * (1 + outcome + paid_swaps)  # a scan, again after each repair

    def inv(self, item: int) -> set[int]:
        """INV: the items that ALG has ahead of this one, and PRED behind it."""
        return set(self.own[: self.x(item) - 1]) & set(self.pred[self.y(item) :])

    def breaks_i(self, item: int) -> bool:
        return len(self.inv(item)) >= self.eps * self.x(item)

    def breaks_ii(self, item: int) -> bool:
        return self.eps * self.x(item) > self.z(item)

    def serve(self, e: int, to: int, outcome: int) -> None:
        """Algorithm 1."""
        self.access += self.x(e)  # 1
        put_at(self.pred, e, to)  # 2.1
        while self.x(e) > 1 and self.y(self.own[self.x(e) - 2]) > self.y(e):  # 2.2
            put_at(self.own, e, self.x(e) - 1)
        limit = self.swaps + len(self.own) ** 2
        while broken := [i for i in self.own if self.breaks_ii(i)]:  # 2.3
            self.paid_swap(broken[-1], limit)
        if outcome:  # 3: heads
            put_at(self.mtf, e, 1)  # 3.1
            if self.x(e) > 1 / self.eps:  # 3.2
                put_at(self.own, e, int(1 / self.eps))
            while broken := [i for i in self.own if self.breaks_i(i)]:  # 3.3
                self.paid_swap(broken[0], limit)

    def paid_swap(self, item: int, limit: int) -> None:
        """Pay for the item to pass its predecessor. Past `limit` swaps in all, give up."""
        put_at(self.own, item, self.x(item) - 1)
        self.swaps += 1
        if self.swaps > limit:
            raise Endless

    def pred_pays(self, j: int) -> None:
        """Algorithm 2."""
        super().pred_pays(j)  # 1
        if not self.breaks_i(j):  # 2
            return
        x = self.x(j)
        if (self.eps * (x - 1)).denominator != 1:  # 2.1
            put_at(self.own, j, x - 1)
            self.swaps += 1
            return
        p, q = self.own[x - 3 : x - 1]
        if self.eps * (self.x(q) + 1) > self.z(q):  # 2.2.1
            self.own[x - 3 : x] = j, q, p
            self.swaps += 3
        else:  # 2.2.2
            self.own[x - 3 : x] = j, p, q
            self.swaps += 2
