"""Traces made by watching ALG's lists and aiming at their weak spots."""

from enum import IntEnum
from functools import partial

import numpy as np

from lutui.algorithms.alg import algorithm1
from lutui.algorithms.alg.lists import Lists, starting_lists
from lutui.engine.machine.columns import Column, find, get, put
from lutui.engine.machine.kernels import fast, jitable, work_of
from lutui.engine.trace import Trace, numbered


class Aim(IntEnum):
    RED = 0  # push an item with no slack in II off its red position
    NO_SLACK = 1  # put one more inversion in front of an item with no slack in I
    TAIL = 2  # pull PRED's last item forward with heads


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


ADVERSARIES = {
    "red positions": partial(aimed, Aim.RED),
    "no slack": partial(aimed, Aim.NO_SLACK),
    "PRED's tail": partial(aimed, Aim.TAIL),
}
