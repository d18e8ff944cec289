"""A lower bound on OPT: no schedule beats the best one for each pair of items taken alone."""

import numpy as np

from lutui import progress
from lutui.engine.batch import spans
from lutui.engine.machine.columns import LANES, Column, blocks, count, get, load, put, store
from lutui.engine.machine.kernels import fast, work_of
from lutui.engine.trace import Trace

TABLE_ENTRIES = 2**22


def pairs_bound(trace: Trace) -> int:
    """The sum over all pairs of the two-item optimum, in the partial model.

    For a pair, a's lead over b is 2, 1 or 0: the optimum has a in front, either, or b. A request
    for a costs 1 if its lead is 0, and raises the lead. The table has a row for each a, holding
    its leads plus b's requests so far, so that b's requests need not touch a's row. It is built
    for a slice of the b's at a time, to bound memory.
    """
    n, total = trace.n, 0
    width = min(-(-n // LANES), max(4, TABLE_ENTRIES // n // LANES)) * LANES
    table = np.empty((n, width), np.uint32)
    with progress.task("Bounding OPT", -(-n // width) * len(trace)) as advance:
        for first in range(0, n, width):
            table[: first + width], table[first + width :] = 2, 0
            table[first : first + width] = np.triu(table[first : first + width])
            counts = np.zeros(width, np.uint32)
            for start, stop in spans(len(trace), width):
                kernel = fast(_serve, work_of(stop - start, width))
                total += kernel(table, counts, first, trace.requests[start:stop])
                advance(stop - start)
    return total


def _serve(table: Column, counts: Column, first: int, requests: Column) -> int:
    cost = 0
    for t in range(len(requests)):
        a = get(requests, t)
        leads = table[a]
        for start in blocks(0, len(counts) - 1):
            behind = load(leads, start) <= load(counts, start)
            store(leads, start, load(counts, start) + 2 - behind)
            cost += count(behind)
        if 0 <= a - first < len(counts):
            put(counts, a - first, get(counts, a - first) + 1)
    return cost
