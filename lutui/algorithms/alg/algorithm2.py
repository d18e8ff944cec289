"""Algorithm 2: ALG's answer to each swap that PRED pays for."""

from lutui.algorithms.alg.lists import (
    ORDER_JPQ,
    ORDER_JQP,
    SWAP_QJ,
    Lists,
    breaks_i,
    move,
    pred_swaps,
)
from lutui.engine.compiled.columns import get, jitable, put
from lutui.engine.lazy import Dropped, first_moved, origin
from lutui.engine.moves import Log


@jitable
def on_paid_swap(lists: Lists, x_i: int, x: int, log: Log | None) -> int:
    """PRED lets j pass i. ALG has p, q, j at x − 2, x − 1, x. Returns ALG's paid swaps.

    The paper calls q "k", which here is 1/ε.
    """
    pred_swaps(lists, x_i, x, log)  # line 1
    if not breaks_i(lists, x):  # line 2
        return 0
    if (x - 1) % lists.k != 0:  # line 2.1
        return move(lists, x, x - 1, SWAP_QJ, log, True)
    if x > lists.k * get(lists.z, x - 1):  # line 2.2.1: one place back, q would break II
        swaps = move(lists, x, x - 2, ORDER_JQP, log, True)
        return swaps + move(lists, x, x - 1, ORDER_JQP, log, True)
    return move(lists, x, x - 2, ORDER_JPQ, log, True)  # line 2.2.2


@jitable
def before_request(lists: Lists, dropped: Dropped, to: int, log: Log | None) -> int:
    """Run Algorithm 2 after each of lazy PRED's swaps for a request. Returns ALG's paid swaps."""
    if len(dropped) == 0:
        return 0
    _locate(lists, origin(dropped, to - 1))
    swaps = 0
    for slot in range(first_moved(dropped, to), to):
        for y in range(origin(dropped, slot), slot, -1):
            x_i, x = get(lists.x_of_y, y - 1), get(lists.x_of_y, y)
            swaps += on_paid_swap(lists, x_i, x, log)
            put(lists.x_of_y, y, x_i)
            for changed in range(max(x - 2, 1), x + 1):
                put(lists.x_of_y, get(lists.y, changed), changed)
    return swaps


@jitable
def _locate(lists: Lists, depth: int) -> None:
    """Note where ALG has PRED's first `depth` items, to save two searches a swap."""
    x = seen = 0
    while seen < depth:
        x += 1
        put(lists.x_of_y, get(lists.y, x), x)
        seen += get(lists.y, x) <= depth
