"""What the claims are about, worked out from the lists and the moves alone.

Nothing here trusts the engine's counters or the costs that it reports.
"""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.alg import AlgRunner, serve_request
from lutui.algorithms.alg.lemmas import Facts, k_times_expected_cost, per_request
from lutui.algorithms.alg.lists import Line, Lists, Log, copy_lists, move_at
from lutui.engine.batch import Batch
from lutui.engine.coins import Faces
from lutui.engine.machine.columns import Column, blocks, count, get, load, positions, put
from lutui.engine.machine.kernels import fast, jitable, work_of


@jitable
def inversions(y: Column, x: int) -> int:
    """|INV| of the item at `x`, where `y` holds PRED's position for each of ALG's."""
    total = 0
    for start in blocks(1, x):
        total += count((positions(y, start) < x) & (load(y, start) > get(y, x)))
    return total


@jitable
def read_facts(log: Log, item: int, x: int, to: int) -> Facts:
    """The facts of a request for `item`, found at `x`, from the log of serving it with heads."""
    y, x_at_3, swaps_2_3, swaps_3_3 = to, x, 0, 0
    for index in range(get(log, 0)):
        line, moved, source, target, _ = move_at(log, index)
        if line == Line.PRED_MOVE.value:
            y = source
        elif line == Line.REPAIR_I.value:
            swaps_3_3 += source - target
        elif line == Line.FOLLOW.value or line == Line.REPAIR_II.value:
            swaps_2_3 += source - target if line == Line.REPAIR_II.value else 0
            x_at_3 = target if moved == item else x_at_3 + (target <= x_at_3 < source)
    return Facts(x, y, swaps_2_3, x_at_3, swaps_3_3)


def facts_of(runner: AlgRunner, request: Batch) -> Facts:
    """The facts of ALG's next request, in plain Python. The runner does not change."""
    log = runner.log_for(request)
    x, _ = runner.serve_request(runner.copy().state, request, 0, True, log)
    return read_facts(log, int(request.items[0]), x, int(request.to[0]))


def expected_cost(k: int, facts: Facts) -> Fraction:
    return Fraction(k_times_expected_cost(k, facts), k)


def serve_and_gauge(runner: AlgRunner, batch: Batch, heads: Faces) -> NDArray[np.float64]:
    """Serve the batch. Returns the share of its (1+6ε)·y that each request's expected cost is."""
    shares, spare = np.empty(batch.size), runner.copy().state
    kernel = fast(_gauge, work_of(3 * batch.size, runner.n))
    kernel(runner.state, spare, batch, heads, runner.log_for(batch), shares)
    return shares


def _gauge(
    lists: Lists, spare: Lists, batch: Batch, heads: Faces, log: Log, shares: Column
) -> None:
    for t in range(len(batch.items)):
        copy_lists(lists, spare)
        put(log, 0, 0)
        x, _ = serve_request(spare, batch, t, True, log)
        left, right = per_request(
            lists.k, read_facts(log, get(batch.items, t), x, get(batch.to, t))
        )
        put(shares, t, left / right)
        serve_request(lists, batch, t, get(heads, t) == 1, None)
