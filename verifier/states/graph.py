"""The game between an adversary and a policy: states, the adversary's actions, and the coins."""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.engine import lazy
from lutui.engine.batch import Batch, request_at
from lutui.engine.machine.columns import item_column
from lutui.engine.trace import Trace, numbered
from lutui.runs.recording import with_moves

Step = tuple[int, bool | None]  # an action, and the ε-coin if that is what decides the outcome


def actions_on(n: int, lazy_swaps: bool) -> Batch:
    """Every request with every answer of PRED. In place of an item, each has its place in PRED."""
    rows: list[tuple[int, int, list[int]]] = []
    for y in range(1, n + 1):
        for to in range(y, 0, -1):
            for kept in combinations(range(1, y), to - 1) if lazy_swaps else [range(1, to)]:
                rows.append((y, to, [p for p in range(1, max(kept, default=0)) if p not in kept]))
    places, targets, dropped = zip(*rows, strict=True)
    starts = np.cumsum([0, *map(len, dropped)])
    flat = np.array([p for some in dropped for p in some], np.int32)
    return Batch(0, np.array(places, np.int32), np.array(targets, np.int32), starts, flat)


def trace_of(steps: Iterable[Step], actions: Batch, n: int, k: int) -> Trace:
    """The requests that these actions come to, from the starting list."""
    pred, items, dropped = item_column(n), [], []
    taken, coins = zip(*steps, strict=True)
    for action in taken:
        place, passed, to = request_at(actions, action)
        items.append(int(pred[place]))
        dropped.append(passed)
        lazy.follow(pred, items[-1], passed, to)
    starts = np.cumsum([0, *map(len, dropped)])
    batch = Batch(
        0, np.array(items, np.int32), actions.to[list(taken)], starts, np.concatenate(dropped)
    )
    fixed = None if None in coins else np.array(coins, np.int8)
    return with_moves(Trace(numbered(n), batch.items, coins=fixed, k=k), batch)


class Graph(NamedTuple):
    """State 0 is the start. Chances and costs are whole numbers, in units of 1/`scale`."""

    actions: Batch
    successor: NDArray[np.int32]  # by state, action and outcome
    chance: NDArray[np.int64]  # likewise
    cost: NDArray[np.int64]  # the policy's expected cost, by state and action
    scale: int
    coin_decides: bool  # outcomes 0 and 1 are tails and heads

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
