"""Solving a game exactly: the worst long-run ratio, and the most by which a ratio is exceeded.

A ratio ρ is certified from both sides. The adversary's strategy reaches ρ on a closed set of
states. And a value h for each state satisfies cost − ρ·base + E[h(next)] ≤ h for every action,
so no strategy does better. Floats only suggest a strategy; policy iteration in fractions ends it.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.engine.compiled.columns import Column
from lutui.support import progress
from verifier.states.graph import STOP, Game, Ratio, Strategy, ratio_of

SWEEPS, SWEPT_EDGES = 600, 3 * 10**8  # the most that floats get
MARGIN = 1e-9  # of the largest value; rounding errors are far below it


class Values:
    """An exact value for each state: a sum of terms, each a whole number times a fraction."""

    def __init__(
        self,
        table: Sequence[Fraction],
        rows: Column,
        terms: Sequence[tuple[Column, Fraction]] = (),
    ) -> None:
        """State s has `table[rows[s]]`, and `column[s] × factor` for each of the `terms`."""
        self.table, self.rows, self.terms = table, rows, terms
        more = sum(column.astype(float) * float(factor) for column, factor in terms)
        self.rough = np.array(table, float)[rows] + more

    def __getitem__(self, state: int) -> Fraction:
        more = sum(int(column[state]) * factor for column, factor in self.terms)
        return self.table[int(self.rows[state])] + more

    def numerators(self) -> tuple[NDArray[np.object_], int]:
        """The values as numerators, and their common denominator."""
        fractions = *self.table, *(factor for _, factor in self.terms)
        unit = math.lcm(*{fraction.denominator for fraction in fractions})
        numerators = np.array([v.numerator * (unit // v.denominator) for v in self.table], object)
        more = sum(column.astype(object) * int(factor * unit) for column, factor in self.terms)
        return numerators[self.rows] + more, unit


class Chain:
    """The Markov chain that a strategy makes of a game, solved exactly.

    Stretches without coins are jumped, in whole numbers. The states that they lead to, the
    *junctions*, are then eliminated one after another.
    """

    def __init__(self, game: Game, strategy: Strategy) -> None:
        self.scale = game.scale
        states, stops = np.arange(len(strategy)), strategy == STOP
        taken = states, strategy
        successor, chance = game.successor[taken], game.chance[taken]
        paid = np.stack([game.cost[taken], game.base[taken]], axis=1)
        paid = paid.astype(object if game.scale > 10**9 else np.int64)
        onward = successor[states, chance.argmax(axis=1)]
        junction = _with_one_of_each_loop(stops | (chance.max(axis=1) < game.scale), onward)
        self._junction_of, self._paid_until = _jumps(junction, onward, paid)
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
                    more_cost, more_base = self._paid_until[later].tolist()
                    cost, base = cost + weight * more_cost, base + weight * more_base
                    row[int(self._junction_of[later])] += Fraction(weight, self.scale)
                    self.before[int(self._junction_of[later])].add(state)
            self.paid[state] = Fraction(cost, self.scale**2), Fraction(base, self.scale)

        self.cycles: dict[int, Ratio] = {}  # a state of each closed class, and its ratio
        self.order: list[int] = []
        queue = [(self._fill_in(state), state) for state in junctions]
        heapq.heapify(queue)
        while queue:
            fill, state = heapq.heappop(queue)
            if self._fill_in(state) > fill:
                heapq.heappush(queue, (self._fill_in(state), state))
            else:
                self._eliminate(state)

    def _fill_in(self, state: int) -> int:
        """How many edges eliminating this junction could add. The cheapest goes first."""
        return len(self.before[state]) * len(self.next[state])

    def _eliminate(self, state: int) -> None:
        """Route the chain around a junction; or, if it leads only to itself, record its ratio."""
        row = self.next[state]
        cost, base = self.paid[state]
        leaves = 1 - row.pop(state, Fraction(0))
        self.before[state].discard(state)
        if not leaves:
            self.cycles[state] = ratio_of(cost, base)
            return  # the chain ends here, as it does at a stop
        cost, base = cost / leaves, base / leaves
        self.paid[state] = cost, base
        for successor in row:
            row[successor] /= leaves
            self.before[successor].discard(state)
        for earlier in self.before[state]:
            chance = self.next[earlier].pop(state)
            its_cost, its_base = self.paid[earlier]
            self.paid[earlier] = its_cost + chance * cost, its_base + chance * base
            for successor, onward in row.items():
                self.next[earlier][successor] += chance * onward
                self.before[successor].add(earlier)
        self.order.append(state)

    def values(self, ratio: Fraction) -> Values:
        """Each state's expected cost − ratio·base, until a stop or a state in `cycles`."""
        known = self._solved({s: cost - ratio * base for s, (cost, base) in self.paid.items()}, {})
        rows = np.zeros(len(self._junction_of), np.int64)
        rows[list(known)] = np.arange(1, len(known) + 1)
        terms = (self._paid_until[:, 0], Fraction(1, self.scale)), (self._paid_until[:, 1], -ratio)
        return Values([Fraction(0), *known.values()], rows[self._junction_of], terms)

    def mean_ratio(self, state: int) -> Fraction:
        """The expected ratio of the closed class that the chain ends in, from here."""
        ends = {end: Fraction(ratio) for end, ratio in self.cycles.items()}
        return self._solved({}, ends)[int(self._junction_of[state])]

    def _solved(
        self, own: Mapping[int, Fraction], ends: Mapping[int, Fraction]
    ) -> dict[int, Fraction]:
        """Each junction's value, by back-substitution: its `own` amount plus that expected ahead.

        `ends` gives the values of the closed classes, which are otherwise 0.
        """
        values = dict(ends)
        for state in reversed(self.order):
            ahead = sum(chance * values.get(later, 0) for later, chance in self.next[state].items())
            values[state] = own.get(state, Fraction(0)) + ahead
        return values


def _with_one_of_each_loop(junction: NDArray[np.bool_], onward: Column) -> NDArray[np.bool_]:
    """Mark as a junction the lowest state of each loop that has none, and return the marks."""
    lowest = np.arange(len(onward))
    onward = np.where(junction, lowest, onward)
    for _ in range(len(onward).bit_length()):
        lowest, onward = np.minimum(lowest, lowest[onward]), onward[onward]
    junction[lowest[onward]] = True
    return junction


def _jumps(junction: NDArray[np.bool_], onward: Column, paid: Column) -> tuple[Column, Column]:
    """Each state's first junction, and what is paid until then. Each round doubles the jump."""
    onward = np.where(junction, np.arange(len(onward)), onward)
    paid = paid * ~junction[:, None]
    while not junction[onward].all():
        onward, paid = onward[onward], paid + paid[onward]
    return onward, paid


class LongRun(NamedTuple):
    """A game's worst long-run ratio, and how the adversary attains it."""

    ratio: Ratio
    strategy: Strategy
    state: int  # from here, the strategy attains the ratio


class Excess(NamedTuple):
    """The most by which a game's cost can exceed a multiple of its base, and how."""

    amount: Ratio  # the highest expected cost − factor·base, over traces of every length
    strategy: Strategy
    state: int = 0  # where the strategy starts


def worst_long_run(game: Game) -> LongRun:
    """The highest long-run ratio of cost to base that any strategy attains, exactly."""
    strategy = _guess_strategy(game)
    best = LongRun(Fraction(0), strategy, 0)
    with progress.task("Certifying the ratio") as advance:
        while True:
            chain = Chain(game, strategy)
            if chain.cycles:
                state = max(chain.cycles, key=chain.cycles.__getitem__)
                if chain.cycles[state] > best.ratio:
                    best = LongRun(chain.cycles[state], strategy.copy(), state)
            strategy[list(chain.cycles)] = STOP
            advance(1)
            if best.ratio == math.inf or not _improve(game, strategy, chain, Fraction(best.ratio)):
                return best


def worst_excess(game: Game, factor: Fraction) -> Excess:
    """The highest expected cost − factor·base that any strategy attains, exactly.

    The adversary may stop when it likes, so this is the least additive term that will do.
    """
    strategy, values = np.full(len(game.cost), STOP), np.zeros(len(game.cost))
    with progress.task("Bounding the excess") as advance:
        for _ in range(_sweeps(game) // 4):
            gains = _gains(game, float(factor), values)
            best = gains.max(axis=1)
            better = best > values + MARGIN * (1 + values.max())
            if not better.any():
                break
            strategy[better], values[better] = gains[better].argmax(axis=1), best[better]
            advance(1)
        while True:  # a switch only ever adds value, so any cycle is one that gains
            chain = Chain(game, strategy)
            if chain.cycles:
                return Excess(math.inf, strategy, min(chain.cycles))
            advance(1)
            if not _improve(game, strategy, chain, factor):
                return Excess(chain.values(factor)[0], strategy)


def gaining(game: Game, ratio: Fraction, values: Values) -> NDArray[np.bool_]:
    """By state and action, exactly: whether cost − ratio·base + E[value next] > value."""
    slack, margin = _slack(game, ratio, values)
    gains, close = slack > margin, np.nonzero(np.abs(slack) <= margin)
    numerators, unit = values.numerators()
    ahead = (game.chance[close].astype(object) * numerators[game.successor[close]]).sum(axis=1)
    risen = game.cost[close].astype(object) * unit + ahead - game.scale * numerators[close[0]]
    allowed = game.base[close].astype(object) * (game.scale * unit * ratio.numerator)
    gains[close] = risen * ratio.denominator > allowed
    return gains


def clearly_gaining(game: Game, ratio: Fraction, values: Values) -> NDArray[np.bool_]:
    """By state and action: whether it is `gaining` by more than any rounding could explain."""
    slack, margin = _slack(game, ratio, values)
    return slack > margin


def _slack(game: Game, ratio: Fraction, values: Values) -> tuple[Column, float]:
    """In floats, by how much each action beats its state's value; and the margin for rounding."""
    slack = _gains(game, float(ratio), values.rough) - values.rough[:, None]
    return slack, MARGIN * (1 + float(ratio) + np.abs(values.rough).max())


def _improve(game: Game, strategy: Strategy, chain: Chain, ratio: Fraction) -> bool:
    """Switch each state to a strictly better action, if it has one. Returns whether any did."""
    values = chain.values(ratio)
    merit, margin = _slack(game, ratio, values)
    if merit.max() <= margin:
        merit, margin = gaining(game, ratio, values), 0
    better = merit.max(axis=1) > margin
    strategy[better] = merit[better].argmax(axis=1)
    return bool(better.any())


def _gains(game: Game, ratio: float, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """By state and action, in floats: cost − ratio·base + the expected value of the next state."""
    ahead = np.einsum("sao,sao->sa", values[game.successor], game.chance)
    return np.asarray((game.cost + ahead) / game.scale - ratio * game.base)


def _sweeps(game: Game) -> int:
    """How many sweeps of value iteration to spend on a guess.

    A game without coins is quick to solve exactly, so it gets fewer.
    """
    outcomes = game.successor.shape[2]
    return int(min(SWEEPS, SWEPT_EDGES // game.successor.size // (1 if outcomes > 1 else 8)))


def _guess_strategy(game: Game) -> Strategy:
    """A strategy that is probably the worst, found in floats.

    It is relative value iteration, steering the ratio to where the average gain is zero.
    """
    ratio, values = 1.0, np.zeros(len(game.cost))
    with progress.task("Searching for the worst strategy", _sweeps(game)) as advance:
        for _ in range(_sweeps(game)):
            change = _gains(game, ratio, values).max(axis=1) - values
            if np.abs(change).max() < 1e-9:
                break
            values += 0.7 * (change - change[0])  # damped, or it would go round with a cycle
            ratio += 0.3 * change.mean() / game.graph.n
            advance(1)
    return np.asarray(_gains(game, ratio, values).argmax(axis=1))
