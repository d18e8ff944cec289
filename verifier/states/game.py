"""A state graph as a game: the adversary wants the algorithm to pay many times what it pays.

Against PRED, the adversary pays for PRED's list. Against OPT it also keeps a list of its own, and
serves each request before it sees that request's coins. Paid swaps and accesses are all that it
needs: a free move costs the same as paying to make it just before the access.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.engine.claims import Base
from lutui.engine.cost_model import CostModel
from verifier.states.graph import Graph, Step, orders_of, require_room, shuffles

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
