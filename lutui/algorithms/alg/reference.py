"""ALG's reference implementation: Algorithms 1 and 2, one swap at a time.

The engine is compared with it, and `verify proof` runs this same text on symbols. For the proof,
each loop states its invariant, and a number that falls with every turn. A plain run ignores both.

Cut the list into blocks of k = 1/ε positions. Invariants I and II then say |INV| < block ≤ z.
"""

from collections.abc import Callable

from lutui.engine.reference import Reference, put_at

Test = Callable[[int], bool]  # of an item


class AlgReference(Reference):
    frontier = 0  # how far a repair loop has come; only its invariant reads this

    def serve(self, e: int, to: int, outcome: int) -> None:
        """Algorithm 1."""
        x = self.x(e)
        self.access += x  # line 1
        self.pred_moves(e, to)  # line 2.1
        self.line_2_2(e, x)
        self.line_2_3(e, x)
        if outcome:  # line 3: heads
            x = self.x(e)
            self.mtf_moves(e)  # line 3.1
            self.line_3_2(e, x)
            self.line_3_3(e, x)

    def line_2_2(self, e: int, start: int) -> None:
        """While PRED has e's predecessor behind it, swap the two for free."""
        swaps = self.swaps

        def invariant() -> bool:
            return (
                (self.swaps == swaps)
                & (self.x(e) <= start)
                & (self.block(start) <= self.z(e))
                & self.every(lambda item: (item == e) | self.is_fine_or_passed(item, e, start))
            )

        while self.loop("line 2.2", invariant, lambda: self.x(e)) and self.x(e) > 1:
            if self.y(self.predecessor(e)) < self.y(e):
                break
            self.swap(e)

    def line_2_3(self, e: int, start: int) -> None:
        """While an item breaks II, pay to swap the farthest such item with its predecessor."""
        swaps, self.frontier = self.swaps, start

        def invariant() -> bool:
            return (
                (self.x(e) <= start)
                & (self.block(start) <= self.z(e))
                & (self.frontier >= 1)
                & (self.frontier <= start)
                & (self.swaps >= swaps)
                & (self.swaps - swaps <= self.block(start) - self.block(self.frontier))
                & self.every(lambda item: self.is_fine_or_passed(item, e, self.frontier))
            )

        while self.loop("line 2.3", invariant, lambda: self.frontier):
            if (item := self.farthest(self.breaks_ii)) is None:
                break
            self.paid_swap(item)
            self.frontier = self.x(item)

    def line_3_2(self, e: int, start: int) -> None:
        """If e is behind position k, move it there for free."""
        swaps = self.swaps

        def is_ready(item: int) -> bool:
            """An item ahead of e may go a place back and keep II. One that did nearly keeps I."""
            x = self.x(item)
            return either(
                x < self.x(e),
                self.keeps_i(item, x) & self.keeps_ii(item, x + 1),
                self.keeps_ii(item, x) & self.keeps_i_or_nearly(item, self.x(e), start),
            )

        def invariant() -> bool:
            x = self.x(e)
            return (
                (self.swaps == swaps)
                & (self.z(e) == 1)
                & either(start <= self.k, (x == start) & (self.inv(e) == 0), x >= self.k)
                & (x <= start)
                & self.every(lambda item: (item == e) | is_ready(item))
            )

        while self.loop("line 3.2", invariant, lambda: self.x(e)) and self.x(e) > self.k:
            self.swap(e)

    def line_3_3(self, e: int, start: int) -> None:
        """While an item breaks I, pay to swap the nearest such item with its predecessor."""
        swaps, self.frontier = self.swaps, self.k

        def invariant() -> bool:
            paid, is_mending_e = self.swaps - swaps, self.frontier == self.k
            return (
                (paid >= 0)
                & either(
                    is_mending_e,
                    (paid + self.x(e) <= self.k) & (paid + self.x(e) <= start),
                    (self.k < self.frontier) & (self.frontier <= start) & (paid < self.frontier),
                )
                & self.every(lambda item: self.keeps_ii(item, self.x(item)))
                & self.every(
                    lambda item: (
                        (is_mending_e & (item == e))
                        | self.keeps_i_or_nearly(item, self.frontier, start)
                    )
                )
            )

        while self.loop("line 3.3", invariant, lambda: start + swaps - self.swaps):
            if (item := self.nearest(self.breaks_i)) is None:
                break
            self.frontier = max(self.x(item), self.k)
            self.paid_swap(item)

    def pred_pays(self, j: int) -> None:
        """Algorithm 2, in which ALG has p, q, j in a row."""
        self.pred_swap(j)  # line 1
        if not self.breaks_i(j):  # line 2
            return
        x, q = self.x(j), self.predecessor(j)
        self.paid_swap(j)  # p, j, q, which is all of line 2.1
        if self.block(x - 1) < self.block(x):  # q was on a red position
            self.paid_swap(j)  # j, p, q, which is all of line 2.2.2
            if self.breaks_ii(q):
                self.paid_swap(q)  # line 2.2.1: j, q, p

    def paid_swap(self, item: int) -> None:
        self.swap(item)
        self.swaps += 1

    # The invariants, for one item.

    def block(self, position: int) -> int:
        """⌈position/k⌉."""
        return (position + self.k - 1) // self.k

    def keeps_i(self, item: int, position: int) -> bool:
        """Whether the item's |INV| would be allowed at this position."""
        return self.inv(item) < self.block(position)

    def keeps_ii(self, item: int, position: int) -> bool:
        """Whether the item's z would be allowed at this position."""
        return self.block(position) <= self.z(item)

    def breaks_i(self, item: int) -> bool:
        return self.inv(item) >= self.block(self.x(item))

    def breaks_ii(self, item: int) -> bool:
        return self.block(self.x(item)) > self.z(item)

    def is_fine_at(self, item: int, position: int) -> bool:
        return self.keeps_i(item, position) & self.keeps_ii(item, position)

    def is_fine_or_passed(self, item: int, e: int, last: int) -> bool:
        """Whether the item is fine; or, if it is behind e up to `last`, would be a place ahead."""
        x = self.x(item)
        passed = (self.x(e) < x) & (x <= last)
        return either(passed, self.is_fine_at(item, x - 1), self.is_fine_at(item, x))

    def keeps_i_or_nearly(self, item: int, after: int, last: int) -> bool:
        """Whether the item keeps I; or, from `after` to `last`, would a place ahead with 1 less."""
        x = self.x(item)
        pushed = (after < x) & (x <= last)
        return either(pushed, self.inv(item) <= self.block(x - 1), self.keeps_i(item, x))

    # The lists. The proof puts its own in their place.

    def inv(self, item: int) -> int:
        """|INV|: how many items ALG has ahead of this one, and PRED behind it."""
        return len(set(self.own[: self.x(item) - 1]) & set(self.pred[self.y(item) :]))

    def predecessor(self, item: int) -> int:
        return self.own[self.x(item) - 2]

    def nearest(self, test: Test) -> int | None:
        return next(filter(test, self.own), None)

    def farthest(self, test: Test) -> int | None:
        return next(filter(test, reversed(self.own)), None)

    def every(self, test: Test) -> bool:
        return all(map(test, self.own))

    def swap(self, item: int) -> None:
        """Let the item pass its predecessor in ALG's list."""
        put_at(self.own, item, self.x(item) - 1)

    def pred_moves(self, item: int, to: int) -> None:
        put_at(self.pred, item, to)

    def mtf_moves(self, item: int) -> None:
        put_at(self.mtf, item, 1)

    def loop(self, name: str, invariant: Callable[[], bool], variant: Callable[[], int]) -> bool:
        """Mark the head of a loop, and return True. Only the proof reads the arguments."""
        return True

    def work(self, outcome: int, paid_swaps: int) -> int:
        return len(self.own) ** 2 * (1 + outcome + paid_swaps)  # a scan, again after each repair


def either(condition: bool, if_so: bool, if_not: bool) -> bool:
    """`if_so if condition else if_not`, written without a branch so that it suits symbols too."""
    return (condition & if_so) | (negated(condition) & if_not)


def negated(condition: bool) -> bool:
    """`not condition`, written so that it suits symbols too."""
    return condition ^ True
