"""The adversary of the theorems, who fixes its trace before any coin falls.

All that it knows is how likely each state is. Where there are finitely many such distributions,
they are the states of a game without coins, which is solved exactly. Else cycles are searched for.
"""

import math
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import count, islice, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.engine.claims import Base
from lutui.engine.settings import CostModel
from lutui.support import progress
from lutui.support.errors import TooLarge
from verifier.states.graph import Game, Graph, Step, game_on, orders_of, shuffles
from verifier.states.long_run import Chain, LongRun, Ratio, worst_long_run

MAX_EDGES, MAX_WORK, MAX_SCALE = 100_000, 3_000_000, 10**9
SEARCHED_STEPS = 400_000

Weights = tuple[tuple[int, int], ...]  # states, with whole numbers in proportion to their chances
Word = tuple[int, ...]  # actions


class Cycle(NamedTuple):
    """A trace that goes round for ever, and its ratio in expectation."""

    ratio: Ratio
    lead_in: list[Step]
    steps: list[Step]

    def unrolled(self, length: int) -> list[Step]:
        return self.lead_in + self.steps * -(-length // len(self.steps))


def cycle_of(game: Game, worst: LongRun) -> Cycle:
    """In a game without coins."""
    seen: dict[int, Step] = {}
    for state, step in game.play(worst.strategy, worst.state):
        if state in seen:
            break
        seen[state] = step
    return Cycle(worst.ratio, game.graph.path_to(worst.state // game.lists), list(seen.values()))


def distributions(graph: Graph) -> tuple[Graph, list[Weights]]:
    """The graph of distributions, as far as a budget allows, and what each of its states is."""
    found: list[Weights] = [((0, 1),)]
    numbers, successors, costs, scale, work = {found[0]: 0}, [], list[tuple[int, int]](), 1, 0

    @cache
    def edges(state: int) -> list[Any]:
        arrays = graph.cost[state], graph.successor[state], graph.chance[state]
        return list(zip(*(array.tolist() for array in arrays), strict=True))

    with progress.task("Following every coin") as advance:
        for weights in found:
            unit = sum(weight for _, weight in weights) * graph.scale
            work += len(weights) * graph.actions.size
            if len(costs) > MAX_EDGES or work > MAX_WORK or math.lcm(scale, unit) > MAX_SCALE:
                break
            scale = math.lcm(scale, unit)
            for action in range(graph.actions.size):
                later, total = Counter[int](), 0
                for state, weight in weights:
                    cost, states, chances = edges(state)[action]
                    total += weight * cost
                    for successor, chance in zip(states, chances, strict=True):
                        later[successor] += weight * chance
                common = math.gcd(*later.values())
                key = tuple(sorted((s, weight // common) for s, weight in later.items() if weight))
                successors.append(numbers.setdefault(key, len(found)))
                found += [key] * (successors[-1] == len(found))
                costs.append((total, unit))
            advance(1)
    rows = [
        [(s, scale, total * (scale // unit))]
        for s, (total, unit) in zip(successors, costs, strict=True)
    ]
    unseen = Graph.of(
        graph.actions, np.array(rows, np.int64).reshape(-1, 1, 3), len(found), scale, False
    )
    return unseen._replace(complete=unseen.complete and graph.complete), found


def worst_fixed(
    game: Game, worst: LongRun, base: Base, model: CostModel, seed: int
) -> tuple[Cycle, bool]:
    """The worst cycle found, and whether no fixed trace is worse. `worst` sees the coins."""
    unseen, _ = distributions(game.graph)
    with suppress(TooLarge):
        if unseen.complete:
            blind = game_on(unseen, base, model)
            return cycle_of(blind, worst_long_run(blind)), True
    played = [action for _, (action, _) in islice(game.play(worst.strategy, worst.state), 200)]
    cycle = CycleSearch(game.graph, base, model).run(played, worst.ratio, seed)
    return cycle, cycle.ratio == worst.ratio


class CycleSearch:
    """Climbs in floats, from words of actions to better ones; the result is computed exactly."""

    def __init__(self, graph: Graph, base: Base, model: CostModel) -> None:
        self.graph, self.base, self.model = graph, base, model
        self._chance = np.ascontiguousarray(np.moveaxis(graph.chance / graph.scale, 0, -1))
        self._successor = np.moveaxis(graph.successor, 0, -1).reshape(graph.actions.size, -1)
        self._cost = np.ascontiguousarray(model.convert(graph.cost / graph.scale, 1).T)
        self._settling = int(min(20 + 6 / self._chance[self._chance > 0].min(), 2_000))
        self._steps, self._rough = 0.0, dict[Word, float]()
        self._shuffles, self._served = shuffles(graph.actions, graph.n), cache(self._serve)

    def run(self, played: list[int], ceiling: Ratio, seed: int) -> Cycle:
        rng, actions = np.random.default_rng(seed), range(self.graph.actions.size)
        starts = [tuple(played[at : at + size]) for size in range(1, 25) for at in (0, 50, 100)]
        starts += [*islice(product(actions, repeat=2), 300), (len(actions) - 1,)]
        with progress.task("Searching for a fixed trace", SEARCHED_STEPS) as advance:
            pool, done = self._best(filter(None, starts), 12), 0.0
            while self._steps < SEARCHED_STEPS and self._ratio(pool[0]) < ceiling - 1e-9:
                changed = [self._changed(word, pool, rng) for word in pool for _ in range(3)]
                pool, self._steps = self._best(changed + pool, 12), self._steps + 100
                advance(self._steps - done)
                done = self._steps
        ratio, word = max((self.exact_ratio(word), word) for word in pool[:2])
        return Cycle(ratio, [], [(action, None) for action in word])

    def _best(self, words: Iterable[Word], most: int) -> list[Word]:
        """The shortest word for each ratio, so that rotations and repeats do not fill the pool."""
        ranked = sorted(words, key=len, reverse=True)
        by_ratio = {round(self._ratio(word), 4): word for word in ranked}
        return [by_ratio[ratio] for ratio in sorted(by_ratio, reverse=True)[:most]]

    def _changed(self, word: Word, pool: list[Word], rng: np.random.Generator) -> Word:
        at, size = int(rng.integers(len(word))), int(rng.geometric(0.6))
        fresh, other = (int(rng.integers(self.graph.actions.size)),), pool[rng.integers(len(pool))]
        word = word[at:] + word[:at]
        changes = (
            fresh + word[1:],
            fresh * size + word,
            word[size:],
            word[:size] + word,
            other + word,
        )
        return changes[rng.integers(len(changes))][: 4 * self._settling] or word

    def _ratio(self, word: Word) -> float:
        if word not in self._rough:
            chances, rounds = np.eye(1, len(self.graph.cost))[0], -(-self._settling // len(word))
            cost = 0.0
            for t, action in enumerate(word * 2 * rounds):
                cost += chances @ self._cost[action] if t >= rounds * len(word) else 0
                weights = (self._chance[action] * chances).ravel()
                chances = np.bincount(self._successor[action], weights, len(chances))
            self._steps += 2 * rounds * len(word) * (1 + len(chances) / 500)
            base = self._base_of(word)
            self._rough[word] = (
                cost / rounds / base if base else math.inf if cost > 0.01 * rounds else 0
            )
        return self._rough[word]

    def exact_ratio(self, word: Word) -> Ratio:
        """Each round of the word is a layer of states, in a game with one action and no choice."""
        graph, numbers, found = self.graph, {(0, 0): 0}, [(0, 0)]
        successor: list[list[int]] = []
        for phase, state in found:
            outcomes = (
                graph.successor[state, word[phase]].tolist(),
                graph.chance[state, word[phase]],
            )
            successor.append([])
            for later, chance in zip(*outcomes, strict=True):
                key = ((phase + 1) % len(word), later) if chance else (0, 0)
                successor[-1].append(numbers.setdefault(key, len(found)))
                found += [key] * (successor[-1][-1] == len(found))
        phases, states = np.array(found).T
        taken = states[:, None], np.array(word)[phases, None]
        cost, layers = (
            self.model.convert(graph.cost[taken], graph.scale),
            np.array(successor)[:, None],
        )
        game = Game(graph, 1, layers, graph.chance[taken], cost, np.ones_like(cost))
        paid, base = (
            Chain(game, np.zeros_like(states)).mean_ratio(0) * len(word),
            self._base_of(word),
        )
        return paid / base if base else math.inf if paid else Fraction(0)

    def _base_of(self, word: Word) -> Fraction:
        """What a round costs PRED or OPT, in the long run."""
        if self.base is not Base.OPT:
            paid = self.graph.pred_cost[list(word)].sum()
            return Fraction(
                self.model.convert(int(paid), len(word)) if self.base is Base.PRED else len(word)
            )
        work, total, seen = bytes(math.factorial(self.graph.n)), 0, dict[bytes, tuple[int, int]]()
        for rounds in count():
            if work in seen:
                break
            seen[work] = rounds, total
            for action in word:
                work, rise = self._served(work, action)
                total += self.model.convert(rise, 1)
        return Fraction(total - seen[work][1], rounds - seen[work][0])

    def _serve(self, work: bytes, action: int) -> tuple[bytes, int]:
        """`work` is OPT's cost of ending in each list, less the least. Returns how that rose."""
        orders = orders_of(self.graph.n)
        costs: NDArray[Any] = np.empty(len(work), np.int64)
        served = (
            np.frombuffer(work, np.uint8) + orders.table[:, self.graph.actions.items[action] - 1]
        )
        costs[orders.numbers(orders.table[:, self._shuffles[action]])] = served + 1
        while (costs > (nearby := costs[orders.swapped].min(axis=1) + 1)).any():
            costs = np.minimum(costs, nearby)
        self._steps += 5 + len(work) / 20
        return (costs - costs.min()).astype(np.uint8).tobytes(), int(costs.min())
