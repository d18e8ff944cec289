"""The classical rules, and some flawed policies, as a user would write them."""

from collections import Counter
from fractions import Fraction


class Mtf:
    def serve(self, request):
        request.move_to(1)


class Transpose:
    def serve(self, request):
        request.move_to(max(request.position - 1, 1))


class Frequency:
    def __init__(self):
        self.counts = Counter()

    def serve(self, request):
        self.counts[request.item] += 1
        place = request.position
        while place > 1 and self.counts[request.item_at(place - 1)] < self.counts[request.item]:
            place -= 1
        request.move_to(place)


class Timestamp:
    def __init__(self):
        self.last, self.second_last = {}, {}

    def serve(self, request):
        item = request.item
        if item in self.last:
            for place, other in enumerate(request.order[: request.position - 1], 1):
                if self.second_last.get(other, 0) < self.last[item]:
                    request.move_to(place)
                    break
            self.second_last[item] = self.last[item]
        self.last[item] = request.number


class Bit:
    def __init__(self):
        self.bits = {}

    def serve(self, request):
        if request.item not in self.bits:
            self.bits[request.item] = request.coin(0.5)
        self.bits[request.item] ^= True
        if self.bits[request.item]:
            request.move_to(1)


class Comb:
    rule = None

    def serve(self, request):
        self.rule = self.rule or (Bit() if request.coin(Fraction(4, 5)) else Timestamp())
        self.rule.serve(request)


class Follows:
    """PRED, except on a list or in a place past `items`, past `requests`, or at ε = 1/`k`."""

    def __init__(self, items=10**9, place=10**9, requests=10**9, k=0):
        self.items, self.place, self.requests, self.k = items, place, requests, k

    def target(self, request):
        return min(request.position, request.predicted_position)

    def serve(self, request):
        too_far = request.n > self.items or request.position > self.place
        if not (too_far or request.number > self.requests or request.eps * self.k == 1):
            request.move_to(self.target(request))


class Tires(Follows):
    """MTF, with the same exceptions."""

    def target(self, request):
        return 1


class RarelyRuinous(Bit):
    """BIT, which has too many states to follow, but for one coin."""

    def __init__(self, odds=2000, swaps=20_000):
        super().__init__()
        self.odds, self.swaps = odds, swaps

    def serve(self, request):
        if request.number == 12 and request.coin(1 / self.odds):
            for _ in range(self.swaps // (request.n * (request.n - 1))):
                request.reorder(request.order[::-1])
                request.reorder(request.order[::-1])
        super().serve(request)
