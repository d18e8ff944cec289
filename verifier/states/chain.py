"""A strategy's Markov chain, solved in fractions."""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verifier.states.game import STOP, Game, Strategy

Ratio = Fraction | float  # the only float is infinity


class Values:
    """An exact value for each state: a sum of terms, each a whole number times a fraction."""

    def __init__(
        self,
        table: Sequence[Fraction],
        rows: NDArray[Any],
        terms: Sequence[tuple[NDArray[Any], Fraction]] = (),
    ) -> None:
        """State s has `table[rows[s]]`, and `column[s] × factor` for each of the `terms`."""
        self.table, self.rows, self.terms = table, rows, terms
        self.rough = np.array(table, float)[rows] + sum(
            c.astype(float) * float(f) for c, f in terms
        )

    def __getitem__(self, state: int) -> Fraction:
        more = sum(int(column[state]) * factor for column, factor in self.terms)
        return self.table[int(self.rows[state])] + more

    def whole(self) -> tuple[NDArray[np.object_], int]:
        """Their numerators, over a common denominator."""
        fractions = *self.table, *(factor for _, factor in self.terms)
        unit = math.lcm(*{fraction.denominator for fraction in fractions})
        whole = np.array([v.numerator * (unit // v.denominator) for v in self.table], object)
        more = sum(column.astype(object) * int(factor * unit) for column, factor in self.terms)
        return whole[self.rows] + more, unit


class Chain:
    """Stretches without coins are jumped, in whole numbers. The states that they lead to, the
    *junctions*, are then eliminated one after another."""

    def __init__(self, game: Game, strategy: Strategy) -> None:
        self.scale, states = game.scale, np.arange(len(strategy))
        taken, stops = (states, strategy), strategy == STOP
        successor, chance = game.successor[taken], game.chance[taken]
        paid = np.stack([game.cost[taken], game.base[taken]], axis=1)
        paid = paid.astype(object if game.scale > 10**9 else np.int64)
        onward = successor[states, chance.argmax(axis=1)]
        junction = _with_one_of_each_loop(stops | (chance.max(axis=1) < game.scale), onward)
        self._ahead, self._way = _jumps(junction, onward, paid)
        junctions = np.flatnonzero(junction & ~stops).tolist()

        # From each junction: where the chain goes next, and what the two sides pay on the way.
        self.next: dict[int, dict[int, Fraction]] = {}
        self.paid: dict[int, tuple[Fraction, Fraction]] = {}
        self.before: dict[int, set[int]] = defaultdict(set)
        for state in junctions:
            row = self.next[state] = defaultdict(Fraction)
            cost, base = (int(amount) * self.scale for amount in paid[state])
            for weight, later in zip(chance[state].tolist(), successor[state], strict=True):
                if weight:
                    more_cost, more_base = self._way[later].tolist()
                    cost, base = cost + weight * more_cost, base + weight * more_base
                    row[int(self._ahead[later])] += Fraction(weight, self.scale)
                    self.before[int(self._ahead[later])].add(state)
            self.paid[state] = Fraction(cost, self.scale**2), Fraction(base, self.scale)

        self.cycles: dict[int, Ratio] = {}  # a state of each closed class, and its ratio
        self.order: list[int] = []
        queue = [(self._fill(state), state) for state in junctions]
        heapq.heapify(queue)
        while queue:
            fill, state = heapq.heappop(queue)
            if self._fill(state) > fill:
                heapq.heappush(queue, (self._fill(state), state))
            else:
                self._eliminate(state)

    def _fill(self, state: int) -> int:
        return len(self.before[state]) * len(self.next[state])

    def _eliminate(self, state: int) -> None:
        row, (cost, base) = self.next[state], self.paid[state]
        leaves = 1 - row.pop(state, Fraction(0))
        self.before[state].discard(state)
        if not leaves:
            self.cycles[state] = cost / base if base else math.inf if cost else Fraction(0)
            return  # the chain ends here, as it does at a stop
        self.paid[state] = cost, base = cost / leaves, base / leaves
        for successor in row:
            row[successor] /= leaves
            self.before[successor].discard(state)
        for earlier in self.before[state]:
            chance, (its_cost, its_base) = self.next[earlier].pop(state), self.paid[earlier]
            self.paid[earlier] = its_cost + chance * cost, its_base + chance * base
            for successor, onward in row.items():
                self.next[earlier][successor] += chance * onward
                self.before[successor].add(earlier)
        self.order.append(state)

    def values(self, ratio: Fraction) -> Values:
        """Each state's expected cost − ratio·base, until a stop or a state in `cycles`."""
        known = self._solved({s: cost - ratio * base for s, (cost, base) in self.paid.items()}, {})
        rows = np.zeros(len(self._ahead), np.int64)
        rows[list(known)] = np.arange(1, len(known) + 1)
        terms = (self._way[:, 0], Fraction(1, self.scale)), (self._way[:, 1], -ratio)
        return Values([Fraction(0), *known.values()], rows[self._ahead], terms)

    def mean_ratio(self, state: int) -> Fraction:
        """The expected ratio of the closed class that the chain ends in, from here."""
        ends = {end: Fraction(ratio) for end, ratio in self.cycles.items()}
        return self._solved({}, ends)[int(self._ahead[state])]

    def _solved(
        self, own: Mapping[int, Fraction], ends: Mapping[int, Fraction]
    ) -> dict[int, Fraction]:
        values = dict(ends)
        for state in reversed(self.order):
            ahead = sum(chance * values.get(later, 0) for later, chance in self.next[state].items())
            values[state] = own.get(state, Fraction(0)) + ahead
        return values


def _with_one_of_each_loop(junction: NDArray[np.bool_], onward: NDArray[Any]) -> NDArray[np.bool_]:
    lowest = np.arange(len(onward))
    onward = np.where(junction, lowest, onward)
    for _ in range(len(onward).bit_length()):
        lowest, onward = np.minimum(lowest, lowest[onward]), onward[onward]
    junction[lowest[onward]] = True
    return junction


def _jumps(
    junction: NDArray[np.bool_], onward: NDArray[Any], paid: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each state's first junction, and what is paid until then. Each round doubles the jump."""
    onward, paid = np.where(junction, np.arange(len(onward)), onward), paid * ~junction[:, None]
    while not junction[onward].all():
        onward, paid = onward[onward], paid + paid[onward]
    return onward, paid
