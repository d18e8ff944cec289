"""Traces made by watching the lists and aiming at their weak spots."""

from enum import IntEnum
from fractions import Fraction

import numpy as np

from lutui.algorithms.alg import algorithm1
from lutui.algorithms.alg.lists import Lists, starting_lists
from lutui.engine.batch import single
from lutui.engine.coins import Coins
from lutui.engine.machine.columns import Column, find, get, put
from lutui.engine.machine.kernels import fast, jitable, work_of
from lutui.engine.policy import Policy
from lutui.engine.trace import Trace
from lutui.runs.expectation import Distribution


class Aim(IntEnum):
    RED = 0  # push an item with no slack in II off its red position
    NO_SLACK = 1  # put one more inversion in front of an item with no slack in I
    TAIL = 2  # pull PRED's last item forward with heads


def numbered(n: int) -> list[str]:
    return [str(number) for number in range(1, n + 1)]


def aimed(aim: Aim, n: int, k: int, m: int, rng: np.random.Generator) -> Trace:
    """These adversaries pick the coins too, which is fair on the claims about single steps."""
    requests, to, coins = np.empty(m, np.int32), np.empty(m, np.int32), np.empty(m, np.int8)
    dice = rng.integers(2**30, size=4 * m)
    fast(_play, work_of(m, 40 * n))(starting_lists(n, k), aim.value, dice, requests, to, coins)
    return Trace(numbered(n), requests, to, coins=coins, k=k)


def _play(
    lists: Lists, aim: int, dice: Column, requests: Column, to: Column, coins: Column
) -> None:
    for t in range(len(requests)):
        a, b, c, d = (
            get(dice, 4 * t),
            get(dice, 4 * t + 1),
            get(dice, 4 * t + 2),
            get(dice, 4 * t + 3),
        )
        weak = _weak_spot(lists, aim, 1 + a % lists.n) if d % 4 else 0
        if weak and aim == Aim.TAIL.value:
            x, heads = weak, d % 3 > 0
            target = get(lists.y, x)
        elif weak:
            x, heads = weak + 1 + b % (lists.n - weak), aim == Aim.NO_SLACK.value
            target = get(lists.y, x) if heads else 1 + c % min(weak, get(lists.y, x))
        else:  # stir, so that weak spots form
            x, heads = 1 + b % lists.n, d % 3 > 0
            target = 1 + c % get(lists.y, x) if d % 5 == 0 else get(lists.y, x)
        put(requests, t, get(lists.item, x))
        put(to, t, target)
        put(coins, t, 1 if heads else 0)
        algorithm1.serve(lists, get(lists.item, x), target, heads, None)


@jitable
def _weak_spot(lists: Lists, aim: int, start: int) -> int:
    """A position worth aiming at, looking from `start` on and around; 0 if there is none."""
    if aim == Aim.TAIL.value:
        return find(lists.y, lists.n)
    for step in range(lists.n - 1):
        x = 1 + (start + step) % (lists.n - 1)
        if aim == Aim.RED.value and x == lists.k * get(lists.z, x):
            return x
        if aim == Aim.NO_SLACK.value and x >= lists.k and lists.k * (get(lists.inv, x) + 1) > x:
            return x
    return 0


def last_item(policy: Policy, n: int, k: int, m: int, seed: int = 0, depth: int = 0) -> Trace:
    """The deterministic lower bound: PRED never moves; always request the policy's last item.

    With `depth`, the item at that position instead, so that only a part of the list churns.
    """
    runner, coins = policy.start(numbered(n), k), Coins(k, seed)
    requests = np.empty(m, np.int32)
    for t in range(m):
        requests[t] = item = runner.order()[depth - 1]
        runner.serve(single(t, item, int(item) + 1), coins)
    return Trace(numbered(n), requests, np.zeros(m, np.int32), k=k)


def likelier_tail(policy: Policy, k: int, m: int) -> tuple[Trace, list[Fraction]]:
    """The randomized lower bound: two items; always request the one more likely to be last.

    Returns the trace and each request's exact expected cost.
    """
    runner = policy.start(numbered(2), k)
    distribution, requests, costs = Distribution(runner), np.empty(m, np.int32), []
    with runner.enumerating():
        for t in range(m):
            as_at_start = sum(chance for chance, run in distribution.states if run.order()[1] == 1)
            requests[t] = item = int(2 * as_at_start > 1)
            costs.append(distribution.serve(single(t, item, item + 1), limit=5_000))
    return Trace(numbered(2), requests, np.zeros(m, np.int32), k=k), costs
