"""What thrifty and hedge are attacked with: adversarial traces, and mutants of their code."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from lutui.engine.algorithm import Mutant
from lutui.engine.trace import Trace, numbered

LATE = 2**15  # requests: past the first batch in which a trace is served


def _trace(n: int, k: int, requests: NDArray[np.int64], to: NDArray[np.int64] | None) -> Trace:
    """A trace with these requests and PRED's targets. Without targets, PRED never moves."""
    targets = np.zeros(len(requests)) if to is None else to
    return Trace(numbered(n), requests.astype(np.int32), targets.astype(np.int32), k=k)


def bursts(n: int, k: int, m: int, rng: np.random.Generator) -> Trace:
    """A trace that repeats each item in turn for about as long as it takes to leave PRED."""
    items = np.arange(n - 1, n - 1 - rng.integers(1, min(n, 6) + 1), -1)
    length = max(1, round(k * rng.uniform(0.5, 6)))
    return _trace(n, k, np.resize(np.repeat(items, length), m), None)


def there_and_back(n: int, k: int, m: int, rng: np.random.Generator) -> Trace:
    """A trace of one item until MTF is well ahead, then sweeps that cost MTF twice PRED's cost."""
    depth, parts, length = int(rng.integers(2, min(n, 40) + 1)), [], 0
    while length < m:
        lure = np.full(rng.integers(1, 2 * k * depth + 2), rng.integers(depth // 2, depth))
        parts += [lure, np.tile(np.arange(depth), rng.integers(1, 2 * k + 2))]
        length += len(parts[-2]) + len(parts[-1])
    return _trace(n, k, np.concatenate(parts)[:m], None)


def far_apart(n: int, k: int, m: int, rng: np.random.Generator) -> Trace:
    """A trace whose sweep drives the lists apart, then repeats an item that PRED left behind."""
    sweep = np.arange(rng.integers(1, min(n, max(m // 2, 1)) + 1))
    requests = np.concatenate([sweep, np.full(m, rng.integers(n // 2, n))])[:m]
    moves = rng.integers(1, n + 1, m) * (rng.random(m) < rng.random()) * (np.arange(m) < len(sweep))
    return _trace(n, k, requests, moves)


def narrow_margin(n: int, k: int, m: int, rng: np.random.Generator) -> Trace:
    """A trace that takes thrifty's margin to just below 0.

    Nothing is saved before that, so that savings and not the lead set the stake, which is then no
    whole number. If there is room, it comes only after `LATE` requests.
    """
    ending = np.concatenate([[1], np.full(5 * k, 2), np.tile([0, 1, 2], 3)])[:m] % n
    idle = LATE if m >= LATE + len(ending) else 0
    return _trace(n, k, np.pad(ending, (idle, 0)), None)


ADVERSARIES = {
    "bursts": bursts,
    "there and back": there_and_back,
    "far apart": far_apart,
    "narrow margin": narrow_margin,
}


_in_lists = partial(Mutant, module="algorithms.switching.lists")
_in_thrifty = partial(Mutant, module="algorithms.switching.thrifty")
_in_hedge = partial(Mutant, module="algorithms.switching.hedge")

# fmt: off
THRIFTY_MUTANTS = {
    "thrifty-leaves-early": _in_thrifty(
        "it leaves with funds of 2d′", right="3 * k * next_d", wrong="2 * k * next_d"),
    "thrifty-stays": _in_thrifty(
        "it never comes home", right="if margin >= 0:", wrong="if True:"),
    "thrifty-uncapped": _in_thrifty(
        "the margin may pass the stake",
        right="min(get(account, STAKE), get", wrong="min(2**60, get"),
    "thrifty-spends": _in_thrifty(
        "its funds ignore its savings", right="min(k * lead, savings)", wrong="k * lead"),
    "thrifty-keeps-lead": _in_thrifty(
        "the lead outlasts a stay away",
        right="_set(account, LEAD, 0, GO_HOME, log)", wrong="pass"),
    "thrifty-free-return": _in_thrifty(
        "the way home is not charged",
        right="swaps += change_list(lists, GO_HOME", wrong="change_list(lists, GO_HOME"),
    "distance-ignores-swaps": _in_lists(
        "PRED's paid swaps leave d as it is", right="d + change + (to", wrong="d + (to"),
}
HEDGE_MUTANTS = {
    "hedge-hasty": _in_hedge(
        "q rises three times too fast",
        right="u >= 3 * farthest * (1 - q) else q * (3 * farthest / (3 * farthest - u))",
        wrong="u >= farthest * (1 - q) else q * (farthest / (farthest - u))"),
    "hedge-low-floor": _in_hedge(
        "q may fall to ε/8", right="0.25 / k", wrong="0.125 / k"),
    "hedge-ignores-growth": _in_hedge(
        "u leaves out D's growth", right="request.z - 2 * g", wrong="request.z"),
    "hedge-forgets": _in_hedge(
        "D follows d down", right="max(farthest, request.next_d))", wrong="request.next_d)"),
    "hedge-wrong-toss": _in_hedge(
        "it leaves with chance q′ − q", right="(next_q - q) / (1 - q)", wrong="(next_q - q)"),
    "hedge-shy-toss": _in_hedge(
        "it changes lists half as often as it should",
        right="draw < chance * DRAWS", wrong="draw < chance * DRAWS / 2"),
    "hedge-wrong-formula": _in_hedge(
        "its expected cost leaves out the changes of list",
        right="get(lists.reals, _Q), request.d, p", wrong="get(lists.reals, _Q), 0, p"),
}
# fmt: on
