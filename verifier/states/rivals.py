"""The state graph of any other policy. Its memory is opaque, so items cannot be renamed."""

import math
from collections.abc import Hashable

import numpy as np

from lutui import progress
from lutui.algorithms.pred import PredRunner
from lutui.engine.batch import Batch, request_at, single
from lutui.engine.coins import Coins
from lutui.engine.policy import Branch, Policy
from lutui.errors import TooLarge
from verifier.fuzz.adversaries import numbered
from verifier.states.graph import Graph

MAX_BRANCHES = 500_000


def rival_graph(policy: Policy, n: int, k: int, actions: Batch) -> Graph:
    states = [(policy.start(numbered(n), k), PredRunner(n), 0)]
    numbers: dict[Hashable, int] = {(states[0][0].key(), states[0][1].key()): 0}
    edges: list[list[tuple[int, Branch]]] = []
    followed = 0
    with progress.task("Visiting states") as advance, states[0][0].enumerating():
        for runner, pred, depth in states:
            for action in range(actions.size):
                place, dropped, to = request_at(actions, action)
                request = single(depth, int(pred.order()[place - 1]), to, dropped.tolist())
                moved = pred.copy()
                moved.serve(request, Coins(k))
                edges.append([])
                for branch in runner.branches(request):
                    number = numbers.setdefault((branch.runner.key(), moved.key()), len(states))
                    if number == len(states):
                        states.append((branch.runner, moved, depth + 1))
                    edges[-1].append((number, branch._replace(runner=runner)))
                    followed += 1
                    if max(followed, len(states) * actions.size) > MAX_BRANCHES:
                        raise TooLarge(
                            f"the policy has over {len(states) - 1:,} states on {n} items; "
                            "one that counts requests or time has no end of them"
                        )
            advance(1)
    scale = math.lcm(*(branch.chance.denominator for edge in edges for _, branch in edge))
    if scale > 10**12:
        raise TooLarge("the policy's chances have no small common denominator")
    table = np.zeros((len(edges), max(map(len, edges)), 3), np.int64)
    for row, edge in zip(table, edges, strict=True):
        row[: len(edge)] = [(number, int(b.chance * scale), b.cost) for number, b in edge]
    successor, chance, cost = np.moveaxis(table.reshape(len(states), actions.size, -1, 3), 3, 0)
    return Graph(actions, successor.astype(np.int32), chance, (chance * cost).sum(2), scale, False)
