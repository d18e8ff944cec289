"""Writing the native format."""

import json
import math
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict

import numpy as np

from lutui.engine.compiled.columns import Column
from lutui.engine.trace import UNSET, Cue, Trace
from lutui.support import progress
from lutui.support.files import PathLike, writing
from lutui.traces.formats.json_records import JsonObject
from lutui.traces.formats.native import FORMAT, VERSION
from lutui.traces.keys import STEP


def write(trace: Trace, path: PathLike) -> None:
    """Write a native trace, whole or not at all, compressed if the name ends as an archive's."""
    with ExitStack() as stack:
        advance = stack.enter_context(progress.task(f"Writing {path}", len(trace)))
        file = stack.enter_context(writing(path, "wb"))
        if (compression := os.path.splitext(path)[1][1:]) in ("gz", "bz2", "xz", "zst"):
            from xopen import xopen

            file = stack.enter_context(xopen(file, "wb", format=compression, threads=0))
        file.write(json.dumps(_header(trace)).encode() + b"\n")
        for rows in _rows(trace):
            file.write(("}\n".join(rows) + "}\n").encode())
            advance(len(rows))


def _header(trace: Trace) -> JsonObject:
    """The object on a native file's first line."""
    header: JsonObject = {"format": FORMAT, "version": VERSION}
    if trace.k is not None:
        header["eps"] = f"1/{trace.k}"
    if trace.seed is not None:
        header["seed"] = trace.seed
    if not trace.has_prediction and not trace.orders:
        header["prediction"] = False
    if trace.gaps is not None:
        header["prediction"] = "gaps"
    if trace.witness is not None:
        header["witness"] = _without_none(asdict(trace.witness))
    header |= {key: value for key, value in vars(trace.scene).items() if value and key != "cues"}
    header |= _without_none(trace.scene.cues.get(0, Cue())._asdict())
    return header | {"items": list(trace.names)}


def _without_none(values: JsonObject) -> JsonObject:
    return {key: value for key, value in values.items() if value is not None}


def _finite(numbers: Column) -> list[float]:
    """The numbers as floats, with the largest float for infinity, which JSON does not have."""
    return list(numbers.astype(np.float64).clip(-sys.float_info.max, sys.float_info.max).tolist())


def _rows(trace: Trace) -> Iterator[list[str]]:
    """Yield the requests' JSON rows in batches, each row without its closing brace.

    They are built as text, since json.dumps is ten times slower.
    """
    names = [json.dumps(name) for name in trace.names]
    starts = [f'{{"item": {name}' for name in names]
    for start in range(0, len(trace), STEP):
        part = slice(start, start + STEP)
        rows = [starts[item] for item in trace.requests[part].tolist()]
        if trace.orders:
            for i in range(len(rows)):
                if (order := trace.orders.get(start + i)) is not None:
                    rows[i] += f', "order": [{", ".join(names[item] for item in order)}]'
        for i, to in enumerate([] if trace.to is None else trace.to[part].tolist()):
            if to:
                rows[i] += f', "to": {to}'
        for key, numbers in ("score", trace.scores), ("gap", trace.gaps):
            for i, number in enumerate([] if numbers is None else _finite(numbers[part])):
                if not math.isnan(number):
                    rows[i] += f', "{key}": {number}'
        for i, coin in enumerate([] if trace.coins is None else trace.coins[part].tolist()):
            if coin != UNSET:
                rows[i] += ', "coin": true' if coin else ', "coin": false'
        for at, pairs in _weights(trace, names, start, start + len(rows)).items():
            rows[at - start] += f', "weights": [{", ".join(pairs)}]'
        for number, cue in trace.scene.cues.items():  # these count requests from 1
            if start < number <= start + len(rows) and (keys := _without_none(cue._asdict())):
                rows[number - 1 - start] += f", {json.dumps(keys)[1:-1]}"
        yield rows


def _weights(trace: Trace, names: list[str], start: int, end: int) -> dict[int, list[str]]:
    """The `[item, weight]` pairs, as JSON, of each request from `start` to `end` that has any.

    The first request always gets a list, to show that the trace has a true distribution.
    """
    if trace.probabilities is None:
        return {}
    changes: dict[int, list[str]] = {} if start else {0: []}
    part = slice(*np.searchsorted(trace.probabilities.at, [start, end]))
    times, items, weights = (column[part] for column in trace.probabilities)
    for at, item, weight in zip(times.tolist(), items.tolist(), _finite(weights), strict=True):
        changes.setdefault(at, []).append(f"[{names[item]}, {weight}]")
    return changes
