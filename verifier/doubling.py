"""The simplest algorithm that meets the randomized lower bound, written as a user would."""

from fractions import Fraction

from lutui.user.request import PolicyRequest


class Doubling:
    """Randomized, for two items: after j requests in a row for PRED's last item, it has that
    item in front with probability ε·2^(j−1). In the partial model that is (1+ε)-smooth."""

    def __init__(self) -> None:
        self.chance = Fraction(0)

    def serve(self, request: PolicyRequest) -> None:
        if request.predicted_position == 1:
            request.move_to(1)
            self.chance = Fraction(0)
            return
        before, self.chance = self.chance, min(Fraction(1), 2 * self.chance or request.eps)
        if request.position > 1 and request.coin((self.chance - before) / (1 - before)):
            request.move_to(1)
