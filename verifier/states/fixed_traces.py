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
from typing import NamedTuple

import numpy as np

from lutui.engine.claims import Base
from lutui.engine.settings import CostModel
from lutui.support import progress
from lutui.support.errors import TooLarge
from verifier.states.graph import (
    BreadthFirst,
    Game,
    Graph,
    Limits,
    Ratio,
    Step,
    game_on,
    order_numbers,
    orders_of,
    pred_permutations,
    ratio_of,
    spelled,
)
from verifier.states.long_run import Chain, LongRun, worst_long_run

MAX_EDGES, MAX_SCALE = 100_000, 10**9  # of the graph of distributions
POOL = 12  # of the best words so far

Weights = tuple[tuple[int, int], ...]  # states, with whole numbers in proportion to their chances
Word = tuple[int, ...]  # actions


class Cycle(NamedTuple):
    """A trace that goes round for ever, and its ratio in expectation."""

    ratio: Ratio
    lead_in: list[Step]
    steps: list[Step]

    def unrolled(self, length: int) -> list[Step]:
        """The lead-in, and then whole rounds of the cycle for at least `length` steps."""
        return self.lead_in + self.steps * math.ceil(length / len(self.steps))

    def closed(self, graph: Graph) -> "Cycle":
        """The cycle, repeated until PRED's list is back where it was, so that the items repeat."""
        moves, places = pred_permutations(graph.actions, graph.n), np.arange(graph.n)
        for rounds in count(1):
            for action, _ in self.steps:
                places = places[moves[action]]
            if (places == np.arange(graph.n)).all():
                return self._replace(steps=self.steps * rounds)
        raise AssertionError("a permutation has a finite order")

    def words(self, graph: Graph) -> tuple[str, str]:
        """The requests of the lead-in and of the closed cycle, as `spelled` gives them."""
        steps, start = self.lead_in + self.closed(graph).steps, len(self.lead_in)
        words = spelled(steps, graph.actions, graph.n)
        return " ".join(words[:start]), " ".join(words[start:])


def cycle_of(game: Game, worst: LongRun) -> Cycle:
    """The cycle that the worst strategy goes round, in a game without coins."""
    seen: dict[int, Step] = {}
    for state, step in game.play(worst.strategy, worst.state):
        if state in seen:
            break
        seen[state] = step
    return Cycle(worst.ratio, game.path_to(worst.state), list(seen.values()))


def distributions(graph: Graph, limits: Limits) -> tuple[Graph, list[Weights]]:
    """The graph whose states are distributions over this graph's, and those distributions.

    It goes only as far as the limits allow.
    """
    start: Weights = ((0, 1),)
    search = BreadthFirst(start, start)
    found: list[tuple[int, int, int]] = []  # for each action: successor, cost, and the cost's unit
    scale, work = 1, 0

    @cache
    def edges(state: int) -> list[tuple[int, list[int], list[int]]]:
        """By action: the state's expected cost, its successors and their chances, as lists."""
        arrays = graph.cost[state], graph.successor[state], graph.chance[state]
        return list(zip(*(array.tolist() for array in arrays), strict=True))

    with progress.task("Following every coin") as advance:
        for weights in search.found:
            unit = sum(weight for _, weight in weights) * graph.scale
            work += len(weights) * graph.actions.size
            too_large = len(found) > MAX_EDGES or math.lcm(scale, unit) > MAX_SCALE
            if too_large or work > limits.distributions:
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
                found.append((search.number(key, key), total, unit))
            advance(1)
    rows = [(successor, scale, total * (scale // unit)) for successor, total, unit in found]
    table = np.array(rows, np.int64).reshape(-1, 1, 3)
    averaged = Graph.of(graph.actions, table, len(search.found), scale, coin=False)
    return averaged._replace(complete=averaged.complete and graph.complete), search.found


def worst_fixed(
    game: Game, worst: LongRun, base: Base, model: CostModel, seed: int, limits: Limits
) -> tuple[Cycle, bool]:
    """The worst cycle found for a fixed trace, and whether no fixed trace is worse.

    `worst` is the solution for an adversary that sees the coins.
    """
    averaged, _ = distributions(game.graph, limits)
    with suppress(TooLarge):
        if averaged.complete:
            fixed = game_on(averaged, base, model)
            return cycle_of(fixed, worst_long_run(fixed)), True
    played = [action for _, (action, _) in islice(game.play(worst.strategy, worst.state), 200)]
    cycle = CycleSearch(game.graph, base, model, limits).run(played, worst.ratio, seed)
    return cycle, cycle.ratio == worst.ratio


class CycleSearch:
    """A search for the *word*, a sequence of actions, that has the worst ratio when repeated.

    It hill-climbs in floats, and computes the result exactly.
    """

    def __init__(self, graph: Graph, base: Base, model: CostModel, limits: Limits) -> None:
        self.graph, self.base, self.model = graph, base, model
        self._most_steps = limits.cycles
        self._chance = np.ascontiguousarray(np.moveaxis(graph.chance / graph.scale, 0, -1))
        self._successor = np.moveaxis(graph.successor, 0, -1).reshape(graph.actions.size, -1)
        self._cost = np.ascontiguousarray(model.convert(graph.cost / graph.scale, 1).T)
        self._mixing_time = int(min(20 + 6 / self._chance[self._chance > 0].min(), 2_000))
        self._steps = 0.0  # of work so far
        self._rough_ratios: dict[Word, float] = {}
        self._pred_permutations = pred_permutations(graph.actions, graph.n)
        self._opt_step = cache(self._serve_optimally)

    def run(self, played: list[int], ceiling: Ratio, seed: int) -> Cycle:
        """Search until the budget is spent or the ratio reaches `ceiling`. Returns the worst cycle.

        Pieces of `played` are among the words that it starts from.
        """
        rng, actions = np.random.default_rng(seed), range(self.graph.actions.size)
        starts = [tuple(played[at : at + size]) for size in range(1, 25) for at in (0, 50, 100)]
        starts += [*islice(product(actions, repeat=2), 300), (len(actions) - 1,)]
        with progress.task("Searching for a fixed trace", self._most_steps) as advance:
            pool, done = self._best(filter(None, starts)), 0.0
            while self._steps < self._most_steps and self._rough_ratio(pool[0]) < ceiling - 1e-9:
                changed = [self._mutated(word, pool, rng) for word in pool for _ in range(3)]
                pool = self._best(changed + pool)
                self._steps += 100
                advance(self._steps - done)
                done = self._steps
        ratio, word = max((self.exact_ratio(word), word) for word in pool[:2])
        return Cycle(ratio, [], [(action, None) for action in word])

    def _best(self, words: Iterable[Word]) -> list[Word]:
        """The words with the highest ratios.

        Only the shortest for each ratio is kept, so that rotations and repeats do not fill the
        pool.
        """
        ranked = sorted(words, key=len, reverse=True)
        by_ratio = {round(self._rough_ratio(word), 4): word for word in ranked}
        return [by_ratio[ratio] for ratio in sorted(by_ratio, reverse=True)[:POOL]]

    def _mutated(self, word: Word, pool: list[Word], rng: np.random.Generator) -> Word:
        """The word, rotated, with one random change; which may splice in another from the pool."""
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
        return changes[rng.integers(len(changes))][: 4 * self._mixing_time] or word

    def _rough_ratio(self, word: Word) -> float:
        """The long-run ratio of repeating the word, estimated in floats."""
        if word not in self._rough_ratios:
            rounds = math.ceil(self._mixing_time / len(word))
            chances, cost = np.eye(1, len(self.graph.cost))[0], 0.0
            for t, action in enumerate(word * 2 * rounds):
                if t >= rounds * len(word):  # the first half only lets the chances settle
                    cost += chances @ self._cost[action]
                weights = (self._chance[action] * chances).ravel()
                chances = np.bincount(self._successor[action], weights, len(chances))
            self._steps += 2 * rounds * len(word) * (1 + len(chances) / 500)
            if base := self._base_of(word):
                self._rough_ratios[word] = cost / rounds / base
            else:
                self._rough_ratios[word] = math.inf if cost > 0.01 * rounds else 0
        return self._rough_ratios[word]

    def exact_ratio(self, word: Word) -> Ratio:
        """The exact long-run ratio of repeating the word.

        Each place in the word is a layer of states, in a game with one action and no choice.
        """
        graph, start = self.graph, (0, 0)
        search = BreadthFirst(start, start)  # of places in the word, each with a state
        successors = []
        for place, state in search.found:
            taken, row = (state, word[place]), []
            for later, chance in zip(graph.successor[taken], graph.chance[taken], strict=True):
                pair = ((place + 1) % len(word), int(later)) if chance else start
                row.append(search.number(pair, pair))
            successors.append([row])
        places, states = np.array(search.found).T
        edges = states[:, None], np.array(word)[places, None]
        cost = self.model.convert(graph.cost[edges], graph.scale)
        game = Game(graph, 1, np.array(successors), graph.chance[edges], cost, np.ones_like(cost))
        per_request = Chain(game, np.zeros_like(states)).mean_ratio(0)
        return ratio_of(per_request * len(word), self._base_of(word))

    def _base_of(self, word: Word) -> Fraction:
        """What one round of the word costs PRED or OPT, in the long run."""
        if self.base is Base.REQUESTS:
            return Fraction(len(word))
        if self.base is Base.PRED:
            paid = int(self.graph.pred_cost[list(word)].sum())
            return Fraction(self.model.convert(paid, len(word)))
        work, total = bytes(math.factorial(self.graph.n)), 0
        seen: dict[bytes, tuple[int, int]] = {}  # each work function, with its round and total
        while work not in seen:
            seen[work] = len(seen), total
            for action in word:
                work, rise = self._opt_step(work, action)
                total += self.model.convert(rise, 1)
        first_round, first_total = seen[work]
        return Fraction(total - first_total, len(seen) - first_round)

    def _serve_optimally(self, work: bytes, action: int) -> tuple[bytes, int]:
        """OPT's work function after one more action, and how much OPT rose.

        Items go by their places in PRED, so they are renamed when PRED moves.
        """
        orders, place = orders_of(self.graph.n), self.graph.actions.items[action]
        served, rise = orders.serve(np.frombuffer(work, np.uint8), place - 1)
        old_orders = order_numbers(self._pred_permutations[action][orders.table])
        self._steps += 5 + len(work) / 20
        return served[old_orders].tobytes(), rise
