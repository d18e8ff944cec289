"""The game between an adversary and an algorithm: states, actions, coins, and what each side pays.

Against PRED, the adversary pays for PRED's list. Against OPT it also keeps a list of its own, and
serves each request before it sees that request's coins. Paid swaps and accesses are all that it
needs: a free move costs the same as paying to make it just before the access.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.engine import lazy
from lutui.engine.batch import Batch, batch_of, request_at
from lutui.engine.claims import Base
from lutui.engine.compiled.columns import item_column
from lutui.engine.settings import CostModel
from lutui.engine.trace import Trace, numbered
from lutui.runs.recording import with_moves
from lutui.support.errors import TooLarge

MAX_EDGES = 12_000_000  # pairs of state and action

Step = tuple[int, bool | None]  # an action, and the ε-coin if that is what decides the outcome


class Permutations:
    """All the orders of n things, numbered lexicographically."""

    def __init__(self, n: int) -> None:
        self.table, self._digits = np.array(list(permutations(range(n)))), n ** np.arange(n)[::-1]
        table = self.table
        swaps = [table + (table == p) - (table == p + 1) for p in range(n - 1)]
        self.swapped = self.numbers(
            np.stack(swaps, axis=1)
        )  # by order and p: p and p + 1 exchanged

    def numbers(self, rows: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.searchsorted(self.table @ self._digits, rows @ self._digits))


orders_of = cache(Permutations)


def require_room(n: int, states: int, actions: int) -> None:
    """For pairing each state with each list of n items."""
    if (edges := states * math.factorial(n) * actions) > MAX_EDGES:
        raise TooLarge(
            f"on {n} items the game has {edges:,} moves, and the limit is {MAX_EDGES:,}; "
            "try a shorter list"
        )


def staying(n: int) -> Batch:
    """Every request, with a PRED that never moves."""
    places = np.arange(1, n + 1, dtype=np.int32)
    return Batch(0, places, places)


def actions_on(n: int, lazy_swaps: bool) -> Batch:
    """Every request with every answer of PRED. In place of an item, each has its place in PRED."""
    rows = []
    for y in range(1, n + 1):
        for to in range(y, 0, -1):
            for kept in combinations(range(1, y), to - 1) if lazy_swaps else [range(1, to)]:
                rows.append((y, [p for p in range(1, max(kept, default=0)) if p not in kept], to))
    return batch_of(rows)


def shuffles(actions: Batch, n: int) -> NDArray[Any]:
    """By action: the place, from 0, that each item of PRED's list afterwards comes from."""
    rows = []
    for action in range(actions.size):
        place, passed, to = request_at(actions, action)
        lazy.follow(pred := item_column(n), place - 1, passed, to)
        rows.append(pred[1 : n + 1])
    return np.array(rows, np.int64)


def trace_of(steps: Iterable[Step], actions: Batch, n: int, k: int) -> Trace:
    """The requests that these actions come to, from the starting list."""
    pred, requests = item_column(n), []
    taken, coins = zip(*steps, strict=True)
    for action in taken:
        place, dropped, to = request_at(actions, action)
        requests.append(request := (int(pred[place]), dropped, to))
        lazy.follow(pred, *request)
    batch = batch_of(requests)
    fixed = None if None in coins else np.array(coins, np.int8)
    return with_moves(Trace(numbered(n), batch.items, coins=fixed, k=k), batch)


def spelled(steps: list[Step], actions: Batch, n: int) -> list[str]:
    """Each request's item, with PRED's move if it makes one: 3→1."""
    if not steps:
        return []
    items = (trace_of(steps, actions, n, 2).requests + 1).tolist()
    moves = ((actions.items[action], actions.to[action]) for action, _ in steps)
    return [f"{item}" + f"→{to}" * bool(to < y) for item, (y, to) in zip(items, moves, strict=True)]


class Graph(NamedTuple):
    """State 0 is the start. Chances and costs are whole numbers, in units of 1/`scale`."""

    actions: Batch
    successor: NDArray[np.int32]  # by state, action and outcome
    chance: NDArray[np.int64]  # likewise
    cost: NDArray[np.int64]  # the algorithm's expected cost, by state and action
    scale: int
    coin_decides: bool  # outcomes 0 and 1 are tails and heads
    complete: bool = True  # if not, some states are dead ends, where each request costs 1
    dead_ends: int = 0  # the last so many, as the graph is first made

    @classmethod
    def of(
        cls, actions: Batch, edges: NDArray[Any], states: int, scale: int, coin: bool
    ) -> "Graph":
        """`edges` has a row for each action of the first states, and in it each outcome's
        successor, chance and share of the cost."""
        known = edges.reshape(-1, actions.size, *edges.shape[1:])
        table = np.zeros((states, *known.shape[1:]), np.int64)
        table[..., 0], table[:, :, 0, 1:] = np.arange(states)[:, None, None], scale
        table[: len(known)] = known
        successor, chance, cost = np.moveaxis(table, 3, 0)
        about = (
            chance.copy(),
            cost.sum(axis=2),
            scale,
            coin,
            len(known) == states,
            states - len(known),
        )
        return cls(actions, successor.astype(np.int32), *about)

    @property
    def n(self) -> int:
        return int(self.actions.items.max())

    @property
    def has_coins(self) -> bool:
        return bool(self.chance[..., 1:].any())

    @property
    def pred_cost(self) -> NDArray[np.int64]:
        """By action."""
        return self.actions.items + self.actions.pred_swaps()

    def step(self, action: int, outcome: int) -> Step:
        return action, bool(outcome) if self.coin_decides else None

    def path_to(self, goal: int) -> list[Step]:
        """States are numbered breadth first, so a state's first predecessor is nearer the start."""
        steps = []
        while goal:
            first = ((self.successor[:goal] == goal) & (self.chance[:goal] > 0)).argmax()
            goal, action, outcome = map(int, np.unravel_index(first, self.successor.shape))
            steps.append(self.step(action, outcome))
        return steps[::-1]

    def with_predictions(self, actions: Batch) -> "Graph":
        """From the graph of an algorithm that ignores PRED, the one in which PRED moves too."""
        require_room(self.n, len(self.cost), actions.size)
        orders = orders_of(self.n)
        lists, items = len(orders.table), orders.table[:, actions.items - 1]
        after = orders.numbers(orders.table[:, shuffles(actions, self.n)])
        numbers = np.full(len(self.cost) * lists, -1, np.int32)
        numbers[0], levels, parts = 0, [np.zeros(1, np.int64)], []
        while len(level := levels[-1]):  # breadth first, for not every pair can be reached
            state, order = np.divmod(level, lists)
            taken = state[:, None], items[order]
            successor = self.successor[taken] * lists + after[order, :, None]
            parts.append((successor, self.chance[taken], self.cost[taken]))
            reached = np.unique(successor[self.chance[taken] > 0])
            levels.append(new := reached[numbers[reached] < 0])
            numbers[new] = numbers.max() + 1 + np.arange(len(new))
        successor, chance, cost = map(np.concatenate, zip(*parts, strict=True))
        successor = np.maximum(numbers[successor], 0)
        return self._replace(actions=actions, successor=successor, chance=chance, cost=cost)


STOP = -1  # in a strategy: play no further, for a value of 0

Strategy = NDArray[np.int64]  # each state's action


class Game(NamedTuple):
    """State s·`lists` + l is the graph's state s, with the adversary's list l.

    That list gives the position of the item at each of PRED's places, so items need no names.
    The graph's actions come first, and then the adversary's swaps.
    """

    graph: Graph
    lists: int
    successor: NDArray[Any]  # by state, action and outcome
    chance: NDArray[np.int64]  # likewise, in units of 1/`scale`
    cost: NDArray[np.int64]  # by state and action, in the same units
    base: NDArray[Any]  # what the adversary pays; a whole number

    @property
    def scale(self) -> int:
        return self.graph.scale

    def play(self, strategy: Strategy, state: int, seed: int = 0) -> Iterator[tuple[int, Step]]:
        """The strategy's requests against fair coins, each with the state that it is made in."""
        rng = np.random.default_rng(seed)
        while (action := int(strategy[state])) != STOP:
            draw = rng.integers(self.scale) if action < self.graph.actions.size else 0
            outcome = int(np.searchsorted(self.chance[state, action].cumsum(), draw, side="right"))
            if action < self.graph.actions.size:
                yield state, self.graph.step(action, outcome)
            state = int(self.successor[state, action, outcome])


def game_on(graph: Graph, base: Base, model: CostModel) -> Game:
    cost = model.convert(graph.cost, graph.scale)
    if base is not Base.OPT:
        paid = model.convert(graph.pred_cost, 1) if base is Base.PRED else 1
        return Game(
            graph, 1, graph.successor, graph.chance, cost, np.broadcast_to(paid, cost.shape)
        )
    (states, actions, outcomes), n = graph.successor.shape, graph.n
    require_room(n, states, actions + n - 1)
    orders = orders_of(n)
    lists = len(orders.table)
    shape = states, lists, actions + n - 1
    successor = np.empty((*shape, outcomes), np.int32)
    chance = np.zeros(successor.shape, np.int64)
    costs, paid = np.zeros(shape, np.int64), np.ones(shape, np.int8)
    after = orders.numbers(orders.table[:, shuffles(graph.actions, n)])
    successor[:, :, :actions] = graph.successor[:, None] * lists + after[..., None]
    successor[:, :, actions:] = (np.arange(states)[:, None, None] * lists + orders.swapped)[
        ..., None
    ]
    chance[:, :, :actions], chance[:, :, actions:, 0] = graph.chance[:, None], graph.scale
    costs[:, :, :actions] = cost[:, None]
    paid[:, :, :actions] = model.convert(orders.table[:, graph.actions.items - 1] + 1, 1)
    flat = (array.reshape(-1, *array.shape[2:]) for array in (successor, chance, costs, paid))
    return Game(graph, lists, *flat)
