"""What a trace is like: its popular items, and how soon items come back."""

import numpy as np
from numpy.typing import NDArray

from lutui.engine.trace import Trace
from lutui.traces.formats.json_records import JsonObject
from lutui.traces.keys import STEP

WINDOWS = (1, 10, 100, 1000)  # how many requests back a repeat is looked for


def describe(trace: Trace, top: int = 10) -> JsonObject:
    """The figures that `lutui inspect` shows, with the `top` most requested items."""
    counts = np.zeros(trace.n, np.int64)
    np.add.at(counts, trace.requests, 1)
    shares = counts[counts > 0] / len(trace)
    popular = np.argsort(-counts, kind="stable")[: min(top, len(shares))].tolist()
    return {
        "requests": len(trace),
        "items": trace.n,
        "distinct": len(shares),
        "requested_once": int((counts == 1).sum()),
        "entropy_bits": float(shares @ np.log2(1 / shares)),
        "top": [{"item": trace.names[item], "requests": int(counts[item])} for item in popular],
        "locality": [
            {"window": window, "share": count / len(trace), "shuffled": _by_chance(counts, window)}
            for window, count in zip(WINDOWS, _repeats(trace), strict=True)
            if window < len(trace)
        ],
    }


def _repeats(trace: Trace) -> list[int]:
    """For each window, how many requests are for an item that was asked for within it."""
    last = np.full(trace.n, -max(WINDOWS) - 1, np.int64)
    repeats = np.zeros(len(WINDOWS), np.int64)
    for start in range(0, len(trace), STEP):
        part = trace.requests[start : start + STEP].astype(np.int64)
        # Sorted by item and then by time, each request follows its item's previous one.
        items, times = np.divmod(np.sort(part * STEP + np.arange(len(part))), STEP)
        times += start
        again = items[1:] == items[:-1]
        previous = last[items]
        previous[1:][again] = times[:-1][again]
        np.maximum.at(last, items, times)
        repeats += [np.count_nonzero(times - previous <= window) for window in WINDOWS]
    return [int(count) for count in repeats]


def _by_chance(counts: NDArray[np.int64], window: int) -> float:
    """The share of requests that would repeat one of the last `window`, if they were shuffled.

    `counts` has the number of requests for each item.
    """
    m = int(counts.sum())
    sizes, items = np.unique(counts[counts > 0], return_counts=True)
    before = np.arange(window)
    # The chance that none of the 1, 2, … `window` requests before one is for its item.
    missed = np.cumprod((1 - (sizes[:, None] - 1) / (m - 1 - before)).clip(min=0), axis=1)
    hits = (1 - missed[:, :-1]).sum(axis=1) + (1 - missed[:, -1]) * (m - window)
    return float((sizes * items) @ hits / m**2)
