"""The two lower-bound constructions, which watch any algorithm's list."""

from fractions import Fraction

import numpy as np

from lutui.engine.algorithm import Algorithm
from lutui.engine.batch import single
from lutui.engine.coins import Coins
from lutui.engine.trace import Trace, numbered
from lutui.runs.expectation import Distribution


def last_item(algorithm: Algorithm, n: int, k: int, m: int, seed: int = 0, depth: int = 0) -> Trace:
    """The deterministic lower bound's trace: always request the algorithm's last item.

    PRED never moves. With `depth`, it requests the item at that position instead, so that only a
    part of the list churns.
    """
    runner, coins = algorithm.start(numbered(n), k), Coins(k, seed)
    requests = np.empty(m, np.int32)
    for t in range(m):
        requests[t] = item = runner.order()[depth - 1]
        runner.serve(single(t, item, int(item) + 1), coins)
    return Trace(numbered(n), requests, np.zeros(m, np.int32), k=k)


def likelier_tail(algorithm: Algorithm, k: int, m: int) -> tuple[Trace, list[Fraction]]:
    """The randomized lower bound: two items; always request the one more likely to be last.

    Returns the trace and each request's exact expected cost.
    """
    distribution = Distribution(algorithm.first_state(numbered(2), k))
    requests, costs = np.empty(m, np.int32), []
    for t in range(m):
        states = distribution.states.values()
        as_at_start = sum(chance for chance, state in states if state.order()[1] == 1)
        requests[t] = item = int(2 * as_at_start > 1)
        costs.append(distribution.serve(single(t, item, item + 1), limit=5_000))
    distribution.confirm()
    return Trace(numbered(2), requests, np.zeros(m, np.int32), k=k), costs
