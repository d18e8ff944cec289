"""What ALG is attacked with: adversaries that aim at its weak spots, and mutants of its code."""

from enum import IntEnum
from functools import partial

import numpy as np

from lutui.algorithms.alg import algorithm1
from lutui.algorithms.alg.lists import Lists, starting_lists
from lutui.engine.algorithm import Mutant
from lutui.engine.compiled import fast, work_of
from lutui.engine.compiled.columns import Column, find, get, jitable, put
from lutui.engine.trace import Trace, numbered


class Aim(IntEnum):
    """The weak spot that an adversary aims at."""

    RED = 0  # push an item with no slack in II off its red position
    NO_SLACK = 1  # put one more inversion in front of an item with no slack in I
    TAIL = 2  # pull PRED's last item forward with heads


def aimed(aim: Aim, n: int, k: int, m: int, rng: np.random.Generator) -> Trace:
    """A trace of m requests that aims at one of ALG's weak spots.

    It picks the coins too, which is fair on the claims about single steps.
    """
    requests, to, coins = np.empty(m, np.int32), np.empty(m, np.int32), np.empty(m, np.int8)
    draws = rng.integers(2**30, size=4 * m)
    fast(_fill_trace, work_of(m, 40 * n))(
        starting_lists(n, k), aim.value, draws, requests, to, coins
    )
    return Trace(numbered(n), requests, to, coins=coins, k=k)


def _fill_trace(
    lists: Lists, aim: int, draws: Column, requests: Column, to: Column, coins: Column
) -> None:
    """Fill in requests, PRED's moves and coins, watching ALG. `draws` has four a request."""
    for t in range(len(requests)):
        a, b = get(draws, 4 * t), get(draws, 4 * t + 1)
        c, d = get(draws, 4 * t + 2), get(draws, 4 * t + 3)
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


_ONE, _TWO = "algorithms.alg.algorithm1", "algorithms.alg.algorithm2"

# fmt: off
MUTANTS = {
    "no-2.2": Mutant(
        "line 2.2 dropped", _ONE,
        "new_x = end_of_line_2_2(lists, x, to)", "new_x = x"),
    "no-line-2": Mutant(
        "a request is served without line 2", _ONE,
        "x, swaps = line_2(lists, access, to, log)", "x, swaps = access, 0"),
    "short-2.2": Mutant(
        "line 2.2 swaps once, not in a loop", _ONE,
        "last_below(lists.y, to, x) + 1", "x - 1"),
    "no-2.3": Mutant(
        "line 2.3 dropped", _ONE,
        "if breaks_ii(lists, red + 1):", "if False:"),
    "eager-2.3": Mutant(
        "line 2.3 swaps at every red position", _ONE,
        "if breaks_ii(lists, red + 1):", "if True:"),
    "no-3.2": Mutant(
        "line 3.2 dropped", _ONE,
        "if x > lists.k:", "if False:"),
    "front-3.2": Mutant(
        "line 3.2 aims one place too far forward", _ONE,
        "move(lists, x, lists.k, RESCUE", "move(lists, x, lists.k - 1, RESCUE"),
    "back-3.2": Mutant(
        "line 3.2 aims one place too far back", _ONE,
        "move(lists, x, lists.k, RESCUE", "move(lists, x, lists.k + 1, RESCUE"),
    "no-3.3": Mutant(
        "line 3.3 dropped", _ONE,
        "return line_3_3(lists, x, log)", "return 0"),
    "loose-i": Mutant(
        "I is tested with ≤ for <", "algorithms.alg.lists",
        "get(lists.inv, x) >= x", "get(lists.inv, x) > x"),
    "free-2.3": Mutant(
        "line 2.3's swaps are not charged", _ONE,
        "REPAIR_II, log, True", "REPAIR_II, log, False"),
    "free-3.3": Mutant(
        "line 3.3's swaps are left out of the total", _ONE,
        "swaps += line_3(lists, x, log)", "line_3(lists, x, log)"),
    "biased-coin": Mutant(
        "heads come at rate 1/(k+1)", "engine.coins",
        "Fraction(1, self.k)", "Fraction(1, self.k + 1)"),
    "biased-weights": Mutant(
        "exact expectations weigh heads by 1/(k+1)", "engine.runner",
        "1 - Fraction(1, k), Fraction(1, k)", "1 - Fraction(1, k + 1), Fraction(1, k + 1)"),
    "stuck-coin": Mutant(
        "a batch reuses its first coin", "engine.runner",
        "t, get(outcomes, t), None)", "t, get(outcomes, 0), None)"),
    "no-algorithm-2": Mutant(
        "ALG ignores paid swaps", _TWO,
        "if not breaks_i(lists, x):", "if True:"),
    "exchanged-2.2": Mutant(
        "Algorithm 2's cases 2.2.1 and 2.2.2 exchanged", _TWO,
        "if x > lists.k * get(lists.z, x - 1):", "if x <= lists.k * get(lists.z, x - 1):"),
    "always-2.1": Mutant(
        "Algorithm 2 always takes case 2.1", _TWO,
        "if (x - 1) % lists.k != 0:", "if True:"),
    "no-lazy-step": Mutant(
        "PRED skips the lazy step's swaps", "engine.lazy",
        "return kept + 1, passed", "return kept + 1, 0"),
    "deep-3.2": Mutant(
        "line 3.2 aims wrong only from past position 256", _ONE,
        "move(lists, x, lists.k, RESCUE", "move(lists, x, lists.k + (x > 256), RESCUE"),
    "one-eps-3.2": Mutant(
        "line 3.2 aims wrong only at ε = 1/6", _ONE,
        "move(lists, x, lists.k, RESCUE", "move(lists, x, lists.k - (lists.k == 6), RESCUE"),
    "late-heads": Mutant(
        "heads are ignored after request 32,768", _ONE,
        "if heads:", "if False:", after=32_768),
    "endless-2.3": Mutant(
        "line 2.3's loop never ends", _ONE,
        "red -= lists.k", "red -= 0"),
    "periodic-coin": Mutant(
        "heads come on exactly every k-th request", "engine.coins",
        "if self.recorded is not None:",
        "heads[:] = np.arange(start, stop) % self.k == 0\n        if self.recorded is not None:"),
    "recycled-coins": Mutant(
        "the coins repeat after 2²⁰ requests", "engine.coins",
        "advance(start // 4)", "advance(start // 4 % 2**18)"),
    "one-run": Mutant(
        "every run has the same coins", "engine.coins",
        "spawn_key=(self.run,", "spawn_key=(0,"),
    "one-toss": Mutant(
        "a class's coins are all alike within a request", "engine.coins",
        "{self.run} {label}", "{self.run} {label.split()[0]}"),
    "hasty-lazy-step": Mutant(
        "the lazy step drops the item just before the requested one", "engine.lazy",
        "if get(marks, get(pred, position)):",
        "if get(marks, get(pred, position)) and (seen == 0 or get(pred, position + 1) != item):"),
    "doubled-opt": Mutant(
        "OPT's lower bound is doubled", "opt",
        "m + pairs_bound(trace)", "m + 2 * pairs_bound(trace)"),
    "low-upper-opt": Mutant(
        "OPT's upper bound is 5% too low, but not below the lower", "opt",
        "return Bracket(m + pairs_bound(trace), upper)",
        "return Bracket(low := m + pairs_bound(trace), max(low, int(0.95 * upper)))"),
    "cheap-opt": Mutant(
        "exact OPT pays nothing for the last request", "opt",
        "return sum(rises(trace))", "return sum(list(rises(trace))[:-1])"),
}

# Wrong versions of the text that is proved. Each must lose its proof.
_in_reference = partial(Mutant, module="algorithms.alg.reference")
MUTANTS |= {
    "reference-no-2.2": _in_reference(
        "line 2.2 dropped", right="self.line_2_2(e, x)", wrong="pass"),
    "reference-reversed-2.2": _in_reference(
        "line 2.2 passes the items that PRED has ahead",
        right="(e)) < self.y(e)", wrong="(e)) > self.y(e)"),
    "reference-no-2.3": _in_reference(
        "line 2.3 dropped", right="self.line_2_3(e, x)", wrong="pass"),
    "reference-no-3.1": _in_reference(
        "line 3.1 dropped", right="self.mtf_moves(e)  #", wrong="pass  #"),
    "reference-back-3.2": _in_reference(
        "line 3.2 stops one place too far back",
        right="self.x(e) > self.k:", wrong="self.x(e) > self.k + 1:"),
    "reference-no-3.3": _in_reference(
        "line 3.3 dropped", right="self.line_3_3(e, x)", wrong="pass"),
    "reference-loose-i": _in_reference(
        "I is tested with ≤ for <",
        right="self.inv(item) >= self.block", wrong="self.inv(item) > self.block"),
    "reference-wide-blocks": _in_reference(
        "a block has one position too many",
        right="(position + self.k - 1) // self.k", wrong="(position + self.k) // (self.k + 1)"),
    "reference-always-2.1": _in_reference(
        "Algorithm 2 always takes case 2.1",
        right="if self.block(x - 1) < self.block(x):", wrong="if False:"),
    "reference-no-2.2.1": _in_reference(
        "Algorithm 2 never takes case 2.2.1", right="if self.breaks_ii(q):", wrong="if False:"),
}
# fmt: on
