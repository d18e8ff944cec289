"""The starting list: given outright, or put in one of the usual orders."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lutui.engine.trace import Trace
from lutui.errors import InputError
from lutui.spec import require
from lutui.traces.generators import random_stream

STARTS = ("first", "sorted", "reversed", "random", "popular")


def with_items(trace: Trace, items: Iterable[object]) -> Trace:
    """The trace on a list that starts as `items`, which may include some that are never used."""
    places: dict[str, int] = {}
    for place, name in enumerate(map(str, items)):
        if places.setdefault(name, place) != place:
            raise InputError(f"the starting list has {name!r} twice")
    for name in trace.names:
        if name not in places:
            raise InputError(f"{name!r} is in the trace, but not in the starting list")
    require(
        len(places) == trace.n or not trace.orders,
        "the trace's prediction orders its own items, so the starting list cannot add any",
    )
    return _renumbered(trace, list(places), np.array([places[n] for n in trace.names], np.int32))


def reorder(trace: Trace, start: str, seed: int = 0) -> Trace:
    """The same requests, on a list that starts in the order called `start` (see STARTS)."""
    require(start in STARTS, f"unknown starting order {start!r}; choose from {', '.join(STARTS)}")
    if start == "first":
        first = np.full(trace.n, len(trace), np.int32)
        np.minimum.at(first, trace.requests, np.arange(len(trace), dtype=np.int32))
        order = first.argsort(kind="stable")
    elif start == "sorted":
        order = np.array(sorted(range(trace.n), key=lambda item: _natural(trace.names[item])))
    elif start == "reversed":
        order = np.arange(trace.n)[::-1]
    elif start == "random":
        order = random_stream(seed, "start").permutation(trace.n)
    else:
        order = np.argsort(-np.bincount(trace.requests, minlength=trace.n), kind="stable")
    names = [trace.names[item] for item in order.tolist()]
    return _renumbered(trace, names, order.argsort().astype(np.int32))


def _natural(name: str) -> tuple[str, str]:
    """Sorts item2 before item10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name


def _renumbered(trace: Trace, names: list[str], new: NDArray[np.int32]) -> Trace:
    true = trace.probabilities
    return replace(
        trace,
        names=names,
        requests=new[trace.requests],
        orders={at: new[order] for at, order in trace.orders.items()},
        probabilities=true and true._replace(item=new[true.item]),
        witness=trace.witness if names == list(trace.names) else None,
    )
