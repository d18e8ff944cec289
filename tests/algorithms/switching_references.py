"""The naive twins of thrifty and hedge: their tables, with whole lists and exact fractions."""

from fractions import Fraction
from itertools import combinations

from lutui.engine.reference import Reference, put_at


def distance(one: list[int], other: list[int]) -> int:
    place = {item: index for index, item in enumerate(other)}
    return sum(place[a] > place[b] for a, b in combinations(one, 2))


class _Switcher(Reference):
    def __init__(self, n: int, k: int) -> None:
        super().__init__(n, k)
        self.away, self.requests, self.d, self.earlier_swaps = False, 0, 0, 0

    def work(self, outcome: int, paid_swaps: int) -> int:
        return 2 * len(self.own) ** 2

    def serve(self, e: int, to: int, outcome: int) -> None:
        s, y, z = self.pred_swaps - self.earlier_swaps, self.y(e), self.z(e)
        self.requests, self.earlier_swaps = self.requests + 1, self.pred_swaps
        put_at(self.pred, e, to)
        put_at(self.mtf, e, 1)
        d, self.d = self.d, distance(self.pred, self.mtf)
        self.decide(s, y, z, d, self.d, outcome)
        self.own = list(self.mtf if self.away else self.pred)

    def decide(self, s: int, y: int, z: int, d: int, next_d: int, outcome: int) -> None:
        raise NotImplementedError

    def pay_for_the_request(self, s: int, y: int, z: int) -> None:
        self.access += z if self.away else y
        self.swaps += 0 if self.away else s


class ThriftyReference(_Switcher):
    lead = stake = margin = Fraction(0)

    def decide(self, s: int, y: int, z: int, d: int, next_d: int, outcome: int) -> None:
        p = s + y
        if self.away:  # 1
            self.margin = min(self.stake, self.margin + p - z - (next_d - d))
            if self.margin < 0:  # 1.1
                self.away, self.lead = False, Fraction(0)
                self.swaps += d
        self.pay_for_the_request(s, y, z)  # 2
        if not self.away:  # 3
            pred = self.pred_access + self.pred_swaps
            savings = self.eps * (pred - self.requests) + pred - (self.access + self.swaps)
            self.lead = max(Fraction(0), self.lead + p - z)
            funds = min(self.lead, savings)
            if funds > 0 and funds >= 3 * next_d:  # 3.1
                self.away, self.stake, self.margin = True, funds - 2 * next_d, funds - 2 * next_d
                self.swaps += next_d


class HedgeReference(_Switcher):
    q, farthest = Fraction(0), 0

    def decide(self, s: int, y: int, z: int, d: int, next_d: int, outcome: int) -> None:
        far, lowest = self.farthest, self.eps / 4
        q = self.q or lowest
        g = max(0, next_d - far)  # 1
        u = s + y - z - 2 * g
        if u > 0:  # 2
            next_q = Fraction(1) if u >= 3 * far * (1 - q) else q * 3 * far / (3 * far - u)
        else:  # 3
            next_q = max(lowest, q * far / (far - u)) if u < 0 else q
        q, draw = self.q, Fraction(outcome, 2**53)  # the first toss is the opening one too
        if self.away and next_q < q and draw < (q - next_q) / q:  # 4
            self.away, self.swaps = False, self.swaps + d
        elif not self.away and next_q > q and draw < (next_q - q) / (1 - q):
            self.away, self.swaps = True, self.swaps + d
        self.pay_for_the_request(s, y, z)  # 5
        self.q, self.farthest = next_q.limit_denominator(2**100), far + g
