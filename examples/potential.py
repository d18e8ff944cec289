"""Sleator and Tarjan's proof that move-to-front is 2-competitive, for lutui to check.

lutui verify exhaustive -n 4 --algorithm examples/potential.py:MoveToFront --robust 2
lutui verify exhaustive -n 4 --algorithm examples/potential.py:MoveToFront --robust 1.4
"""

from itertools import combinations


class MoveToFront:
    def serve(self, request):
        request.move_to(1)

    def potential(self, order, adversary):
        """The number of pairs that the two lists order differently."""
        return sum(adversary.index(a) > adversary.index(b) for a, b in combinations(order, 2))
