"""The game between an adversary and an algorithm: states, actions, coins, and what each side pays.

Against PRED, the adversary pays for PRED's list. Against OPT it also keeps a list of its own, and
serves each request before it sees that request's coins. Paid swaps and accesses are all that it
needs: a free move costs the same as paying to make it just before the access.
"""

import math
from collections.abc import Hashable, Iterable, Iterator
from fractions import Fraction
from functools import cache
from itertools import combinations, islice
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from lutui.engine import lazy
from lutui.engine.batch import Batch, batch_of, request_at
from lutui.engine.claims import Base
from lutui.engine.compiled.columns import Column, item_column
from lutui.engine.settings import CostModel
from lutui.engine.trace import Trace, numbered
from lutui.opt import Orders
from lutui.runs.recording import with_moves
from lutui.support.errors import TooLarge

MAX_EDGES = 12_000_000  # pairs of state and action

MOVES_MEANING = "e→p is PRED's move of e to position p"  # in what `spelled` gives

STOP = -1  # in a strategy: play no further, for a value of 0

T = TypeVar("T")
Step = tuple[int, bool | None]  # an action, and the ε-coin if that is what decides the outcome
Strategy = NDArray[np.int64]  # each state's action
Ratio = Fraction | float  # the only float is infinity


class Limits(NamedTuple):
    """How much work the exact methods may do before they give up: by default, seconds."""

    branches: int = 500_000  # followed, to find an algorithm's states
    distributions: int = 3_000_000  # steps from single states, to find the distributions over them
    cycles: int = 400_000  # steps, in the search for a bad cycle


def ratio_of(cost: Fraction | int, base: Fraction | int) -> Ratio:
    """cost / base. With a base of 0 that is infinite, unless the cost is 0 too."""
    if base:
        return Fraction(cost, base)
    return math.inf if cost else Fraction(0)


class BreadthFirst(Generic[T]):
    """The states of a search, numbered as they are found.

    A loop over `found` also visits those that it adds with `number`, and so is breadth first.
    """

    def __init__(self, start: T, key: Hashable) -> None:
        self.found = [start]
        self._numbers = {key: 0}

    def number(self, state: T, key: Hashable) -> int:
        """The number of the state with this key. If there is none yet, `state` is added as that."""
        number = self._numbers.setdefault(key, len(self.found))
        if number == len(self.found):
            self.found.append(state)
        return number


orders_of = cache(Orders)


def order_numbers(permutations: Column) -> Column:
    """The number in `orders_of(n).table` of each permutation along the array's last axis."""
    n = permutations.shape[-1]
    digits = n ** np.arange(n)[::-1]
    return np.asarray(np.searchsorted(orders_of(n).table @ digits, permutations @ digits))


def require_room(n: int, states: int, actions: int) -> None:
    """Raise `TooLarge` if pairing each state with each list of n items makes too many edges."""
    if (edges := states * math.factorial(n) * actions) > MAX_EDGES:
        raise TooLarge(
            f"on {n} items the game has {edges:,} moves, and the limit is {MAX_EDGES:,}; "
            "try a shorter list"
        )


def actions_without_moves(n: int) -> Batch:
    """The adversary's actions if PRED never moves: a request for each of its places."""
    places = np.arange(1, n + 1, dtype=np.int32)
    return Batch(0, places, places)


def actions_on(n: int, lazy_swaps: bool) -> Batch:
    """The adversary's actions: every request, with every answer of PRED's.

    In place of an item, each has its place in PRED. With `lazy_swaps`, PRED may pay for swaps.
    """
    rows = []
    for y in range(1, n + 1):
        for to in range(y, 0, -1):
            for kept in combinations(range(1, y), to - 1) if lazy_swaps else [range(1, to)]:
                rows.append((y, [p for p in range(1, max(kept, default=0)) if p not in kept], to))
    return batch_of(rows)


def pred_permutations(actions: Batch, n: int) -> Column:
    """By action, how PRED's list changes: the place, from 0, that each item comes from."""
    rows = []
    for action in range(actions.size):
        place, passed, to = request_at(actions, action)
        pred = item_column(n)
        lazy.follow(pred, place - 1, passed, to)
        rows.append(pred[1 : n + 1])
    return np.array(rows, np.int64)


def trace_of(steps: Iterable[Step], actions: Batch, n: int, k: int) -> Trace:
    """The trace that these steps come to, from the starting list."""
    pred, requests = item_column(n), []
    taken, coins = zip(*steps, strict=True)
    for action in taken:
        place, dropped, to = request_at(actions, action)
        request = int(pred[place]), dropped, to
        requests.append(request)
        lazy.follow(pred, *request)
    batch = batch_of(requests)
    fixed = None if None in coins else np.array(coins, np.int8)
    return with_moves(Trace(numbered(n), batch.items, coins=fixed, k=k), batch)


def spelled(steps: list[Step], actions: Batch, n: int) -> list[str]:
    """The steps as words: each request's item, with PRED's move if it makes one, as in 3→1."""
    if not steps:
        return []
    items = (trace_of(steps, actions, n, 2).requests + 1).tolist()
    moves = ((actions.items[action], actions.to[action]) for action, _ in steps)
    return [
        f"{item}→{to}" if to < y else str(item) for item, (y, to) in zip(items, moves, strict=True)
    ]


class Graph(NamedTuple):
    """An algorithm's states, with where each action leads and what it costs.

    State 0 is the start. Chances and costs are whole numbers, in units of 1/`scale`.
    """

    actions: Batch
    successor: NDArray[np.int32]  # by state, action and outcome
    chance: NDArray[np.int64]  # likewise
    cost: NDArray[np.int64]  # the algorithm's expected cost, by state and action
    scale: int
    coin_decides: bool  # outcomes 0 and 1 are tails and heads
    complete: bool = True  # if not, some states are dead ends, where each request costs 1
    dead_ends: int = 0  # the last so many, as the graph is first made

    @classmethod
    def of(cls, actions: Batch, edges: Column, states: int, scale: int, coin: bool) -> "Graph":
        """The graph with so many states, of which those without `edges` are dead ends.

        `edges` has a row for each action of the first states, and in it each outcome's successor,
        chance and share of the cost.
        """
        known = edges.reshape(-1, actions.size, *edges.shape[1:])
        table = np.zeros((states, *known.shape[1:]), np.int64)
        table[..., 0] = np.arange(states)[:, None, None]  # a dead end leads to itself,
        table[:, :, 0, 1:] = scale  # with certainty and at a cost of 1
        table[: len(known)] = known
        successor, chance, cost = np.moveaxis(table, 3, 0)
        arrays = successor.astype(np.int32), chance.copy(), cost.sum(axis=2)
        dead_ends = states - len(known)
        return cls(actions, *arrays, scale, coin, complete=not dead_ends, dead_ends=dead_ends)

    @property
    def n(self) -> int:
        """The number of items in the list."""
        return int(self.actions.items.max())

    @property
    def has_coins(self) -> bool:
        """Whether any action has more than one outcome."""
        return bool(self.chance[..., 1:].any())

    @property
    def pred_cost(self) -> NDArray[np.int64]:
        """What PRED pays, by action."""
        return self.actions.items + self.actions.pred_swaps()

    def step(self, action: int, outcome: int) -> Step:
        """The action with its outcome, if a trace can record that."""
        return action, bool(outcome) if self.coin_decides else None

    def path_to(self, goal: int) -> list[Step]:
        """The shortest steps from the start to a state.

        States are numbered breadth first, so a state's first predecessor is nearer the start.
        """
        steps = []
        while goal:
            first = ((self.successor[:goal] == goal) & (self.chance[:goal] > 0)).argmax()
            goal, action, outcome = map(int, np.unravel_index(first, self.successor.shape))
            steps.append(self.step(action, outcome))
        return steps[::-1]

    def with_predictions(self, actions: Batch) -> "Graph":
        """From the graph of an algorithm that ignores PRED, the one in which PRED moves too."""
        require_room(self.n, len(self.cost), actions.size)
        orders = orders_of(self.n).table
        lists, items = len(orders), orders[:, actions.items - 1]
        after = order_numbers(orders[:, pred_permutations(actions, self.n)])
        numbers = np.full(len(self.cost) * lists, -1, np.int32)  # by state, then PRED's list
        numbers[0] = 0
        level: Column = np.zeros(1, np.int64)
        parts = []
        while len(level):  # breadth first, but a whole level at a time, for there may be millions
            state, order = np.divmod(level, lists)
            taken = state[:, None], items[order]
            successor = self.successor[taken] * lists + after[order, :, None]
            parts.append((successor, self.chance[taken], self.cost[taken]))
            reached = np.unique(successor[self.chance[taken] > 0])
            level = reached[numbers[reached] < 0]
            numbers[level] = numbers.max() + 1 + np.arange(len(level))
        successor, chance, cost = map(np.concatenate, zip(*parts, strict=True))
        successor = np.maximum(numbers[successor], 0)
        return self._replace(actions=actions, successor=successor, chance=chance, cost=cost)


class Game(NamedTuple):
    """A graph together with what the adversary pays, and against OPT with its own list.

    State s·`lists` + l is the graph's state s, with the adversary's list l. That list gives the
    position of the item at each of PRED's places, so items need no names. The graph's actions come
    first, and then the adversary's swaps.
    """

    graph: Graph
    lists: int
    successor: Column  # by state, action and outcome
    chance: NDArray[np.int64]  # likewise, in units of 1/`scale`
    cost: NDArray[np.int64]  # by state and action, in the same units
    base: Column  # what the adversary pays; a whole number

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

    def path_to(self, state: int) -> list[Step]:
        """The shortest steps from the start to this state's place in the graph."""
        return self.graph.path_to(state // self.lists)

    def steps_of(self, strategy: Strategy, state: int, length: int, seed: int = 0) -> list[Step]:
        """The steps to `state`, and then up to `length` of the strategy's against fair coins."""
        played = islice(self.play(strategy, state, seed), length)
        return self.path_to(state) + [step for _, step in played]


def game_on(graph: Graph, base: Base, model: CostModel) -> Game:
    """The game on this graph in which the adversary pays what PRED does, or OPT, or 1."""
    cost = model.convert(graph.cost, graph.scale)
    if base is not Base.OPT:
        paid = model.convert(graph.pred_cost, 1) if base is Base.PRED else 1
        paid_by_state = np.broadcast_to(paid, cost.shape)
        return Game(graph, 1, graph.successor, graph.chance, cost, paid_by_state)
    n = graph.n
    states, actions, outcomes = graph.successor.shape
    require_room(n, states, actions + n - 1)
    positions = orders_of(n).table  # by the adversary's list, and PRED's place
    lists = len(positions)
    shape = states, lists, actions + n - 1
    successor = np.empty((*shape, outcomes), np.int32)
    chance = np.zeros(successor.shape, np.int64)
    costs, paid = np.zeros(shape, np.int64), np.ones(shape, np.int8)

    # A request leaves the adversary's list as it is, but PRED's places may change.
    after = order_numbers(positions[:, pred_permutations(graph.actions, n)])
    successor[:, :, :actions] = graph.successor[:, None] * lists + after[..., None]
    chance[:, :, :actions] = graph.chance[:, None]
    costs[:, :, :actions] = cost[:, None]
    paid[:, :, :actions] = model.convert(positions[:, graph.actions.items - 1] + 1, 1)

    # A swap exchanges two of the adversary's positions, and costs it 1.
    swapped = [positions + (positions == p) - (positions == p + 1) for p in range(n - 1)]
    after = np.arange(states)[:, None, None] * lists + order_numbers(np.stack(swapped, axis=1))
    successor[:, :, actions:] = after[..., None]
    chance[:, :, actions:, 0] = graph.scale

    flat = (array.reshape(-1, *array.shape[2:]) for array in (successor, chance, costs, paid))
    return Game(graph, lists, *flat)
