"""The classical rules' naive twins: their definitions, on a Python list."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

from lutui.engine.twin import Twin, put_at


class NaiveRule(Twin):
    def __init__(self, n: int, k: int) -> None:
        super().__init__(n, k)
        self.times = defaultdict[int, list[int]](list)  # of each item's requests before this one
        self.now = 0

    def work(self, face: int, paid_swaps: int) -> int:
        return 10 + len(self.own) // 4

    def request(self, e: int, face: int, to: int = 0, order: Sequence[int] | None = None) -> None:
        self.access += (x := self.x(e))
        put_at(self.own, e, self.target(e, x, face))
        self.times[e].append(self.now)
        self.now += 1

    def target(self, e: int, x: int, face: int) -> int:
        raise NotImplementedError


class NaiveMtf(NaiveRule):
    def target(self, e: int, x: int, face: int) -> int:
        return 1


class NaiveMtfEps(NaiveRule):
    def target(self, e: int, x: int, face: int) -> int:
        return 1 if face == 1 else x


class NaiveTranspose(NaiveRule):
    def target(self, e: int, x: int, face: int) -> int:
        return x - 1 if x > 1 else x


class NaiveFrequency(NaiveRule):
    def target(self, e: int, x: int, face: int) -> int:
        while x > 1 and len(self.times[self.own[x - 2]]) < len(self.times[e]) + 1:
            x -= 1
        return x


class NaiveTimestamp(NaiveRule):
    def target(self, e: int, x: int, face: int) -> int:
        for position, other in enumerate(self.own[: x - 1] if self.times[e] else (), 1):
            if sum(time > self.times[e][-1] for time in self.times[other][-2:]) <= 1:
                return position
        return x


class NaiveBit(NaiveRule):
    """An item's first roll is its bit after the first flip."""

    chances: Sequence[Fraction] = (Fraction(1, 2), Fraction(1, 2))

    def __init__(self, n: int, k: int) -> None:
        super().__init__(n, k)
        self.bits: dict[int, int] = {}

    def target(self, e: int, x: int, face: int) -> int:
        self.bits[e] = 1 - self.bits[e] if e in self.bits else face
        return 1 if self.bits[e] == 1 else x


class NaiveComb(NaiveBit, NaiveTimestamp):
    """The first roll picks BIT on faces 0 and 1. Odd faces are the bit 1."""

    chances = tuple(pick / 2 for pick in (Fraction(4, 5), Fraction(1, 5)) for _ in range(2))

    def target(self, e: int, x: int, face: int) -> int:
        if self.now == 0:
            self.picked = NaiveBit if face in (0, 1) else NaiveTimestamp
        return self.picked.target(self, e, x, face % 2)
