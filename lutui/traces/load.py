"""A trace from a file or from keys in memory, and the order in which its list starts."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lutui.engine.trace import Trace
from lutui.support.errors import InputError
from lutui.support.files import PathLike
from lutui.support.progress import notice
from lutui.support.read_options import OptionValue, ReadOptions, flag
from lutui.support.spec import require
from lutui.traces.formats import ALIASES, BINARY, FOR_EVERY_FORMAT, FORMATS, TEXT, Content, Format
from lutui.traces.generators import random_stream
from lutui.traces.keys import MAX_ITEMS, MAX_REQUESTS, collect, renumber_by_first_appearance
from lutui.traces.predictions import as_column, prediction_warnings, with_column
from lutui.traces.report import ReadReport, misreading_warnings
from lutui.traces.text import Stream, Text, opened

STARTS = ("first", "sorted", "reversed", "random", "popular")

# How files that lutui cannot read begin, and what to tell the user.
_NOT_READ = {
    rb"(?s).{257}ustar[\0 ]": "a tar archive; extract the trace from it first",
    rb"PK\x03\x04": "a zip archive or a workbook; extract the trace, or save it as CSV",
    rb"\x04\x22M\x18": "an LZ4 archive; unpack it first",
    rb"SQLite format 3\0": "an SQLite database; save a query's result as CSV",
    rb"\x93NUMPY": "a NumPy array; in Python, lutui.from_keys(numpy.load(FILE)) reads it",
}


def read(source: PathLike, **options: OptionValue) -> Trace:
    """Read a path, `-` (stdin) or a bundled sample. The keywords are the commands' options."""
    trace, report = read_with_report(source, **options)
    report.announce(trace)
    return trace


def read_with_report(source: PathLike, **keywords: OptionValue) -> tuple[Trace, ReadReport]:
    """Read a trace as `read` does, but return the report of how, in place of announcing it."""
    options = ReadOptions(**keywords)  # type: ignore[arg-type]
    if asked := options.format:
        options = replace(options, format=ALIASES.get(asked.lower(), asked.lower()))
        require(options.format in FORMATS, f"unknown format {asked!r}; use {', '.join(FORMATS)}")
    name = os.fspath(source)
    report = ReadReport("stdin" if name == "-" else name)
    with opened(_locate(name), report.source) as stream:
        trace = _read(stream, options, report)
    advice = "check --format, --column and --pattern"
    skipped = f" (skipped {', '.join(report.skips())}); {advice}" if report.skipped else ""
    require(len(trace) > 0, f"{report.source} has no requests{skipped}")
    for warning in (*misreading_warnings(trace, options, report), *prediction_warnings(trace)):
        report.warn(warning)
    return replace(trace, title=trace.title or os.path.basename(report.source)), report


def samples() -> dict[str, Path]:
    """Each bundled sample's file, by its name without the extension."""
    installed = Path(__file__).parents[1] / "samples"
    folder = installed if installed.is_dir() else Path(__file__).parents[2] / "traces"
    return {path.stem: path for path in sorted(folder.glob("[!.]*.*"))}


def _locate(name: str) -> str:
    """The path to open for a name: the file if there is one, else a bundled sample's."""
    if name == "-" or (os.path.lexists(name) and not os.path.isdir(name)):
        return name
    if name in samples():
        return str(samples()[name])
    require(not os.path.isdir(name), f"{name} is a folder, not a file")
    if re.fullmatch(r"[\w-]+:\w+=.*", name):
        raise InputError(f"no such file: {name}; for a generator, use --generate {name}")
    hint = f"; the samples are {', '.join(samples())}" if re.fullmatch(r"[\w-]+", name) else ""
    raise InputError(f"no such file: {name}{hint}")


def _read(stream: Stream, options: ReadOptions, report: ReadReport) -> Trace:
    """Read an open file in the format that was asked for, or else the one that it seems to have."""
    require(bool(stream.head), f"{stream.name} is empty")
    report.compression = stream.compression
    report.format = options.format or _recognised(BINARY, stream, options)
    if report.format in BINARY:
        return _read_as(BINARY[report.format], stream, options, report)
    for start, what in _NOT_READ.items():
        require(not re.match(start, stream.head), f"{stream.name} is {what}")
    text = Text(stream)
    if report.format != "words":
        text.refuse_binary(next(text.pieces()), text.start)
        report.skip("blank", text.start - 1, 1)
        if report.format != "lines":
            text.drop_comments(report)
    if not report.format:
        report.format = _recognised(TEXT, text, options)
        if (options.separator or options.by_line) and report.format != "native":
            report.format = "lines"
    trace = _read_as(TEXT[report.format], text, options, report)
    report.encoding = text.encoding or "UTF-8"
    return trace


def _recognised(formats: dict[str, Format[Content]], file: Content, options: ReadOptions) -> str:
    """The name of the first of these formats that recognises the file, or "" if none does."""
    fitting = (name for name, f in formats.items() if f.recognise and f.recognise(file, options))
    return next(fitting, "")


def _read_as(
    format: Format[Content], file: Content, options: ReadOptions, report: ReadReport
) -> Trace:
    """Read a file in this format, refusing the options that the format does not take."""
    for option in options.given_options:
        refusal = f"{flag(option)} does not apply to {report.source}, read as {report.format}"
        if option.endswith("_column"):
            refusal += "; predictions go beside the keys in a table, JSON or Parquet"
        require(option in FOR_EVERY_FORMAT + format.options, refusal)
    found = format.read(file, options, report)
    use_polars = file.large or report.format in BINARY
    return found if isinstance(found, Trace) else collect(found, use_polars, options, report)


def from_keys(
    keys: Iterable[object],
    items: Iterable[object] | None = None,
    *,
    scores: ArrayLike | None = None,
    gaps: ArrayLike | None = None,
) -> Trace:
    """A trace of `str(key)` for each key. The list starts as `items`, or by first appearance.

    `scores` or `gaps` holds a model's output for each request, with NaN or None for none.
    """
    require(scores is None or gaps is None, "give scores or gaps, not both")
    names, requests = _number_column(keys) if hasattr(keys, "__array__") else _number(keys)
    require(0 < len(requests) <= MAX_REQUESTS, f"a trace has from 1 to {MAX_REQUESTS:,} requests")
    require(len(names) <= MAX_ITEMS, f"a trace has at most {MAX_ITEMS:,} items")
    trace = Trace(names, requests, title="requests")
    if scores is not None:
        trace = with_column(trace, "score", scores)
    if gaps is not None:
        trace = with_column(trace, "gap", gaps)
    for warning in prediction_warnings(trace):
        notice(warning)
    if hasattr(items, "__array__"):  # so that they are spelled as the keys are
        items = as_column(items, "items")
    return trace if items is None else with_items(trace, items)


def _number(keys: Iterable[object]) -> tuple[list[str], NDArray[np.int32]]:
    """The distinct keys in order of first appearance, and each request as an index into them."""
    numbers: dict[str, int] = {}
    first = islice(keys, MAX_REQUESTS + 1)  # an iterable may be endless
    requests = np.fromiter((numbers.setdefault(str(key), len(numbers)) for key in first), np.int32)
    return list(numbers), requests


def _number_column(column: object) -> tuple[list[str], NDArray[np.int32]]:
    """As `_number`, for an array or a data frame's column. A missing value is refused."""
    keys = as_column(column, "keys")
    if keys.dtype.kind in "iuf":
        distinct, which = np.unique(keys, return_inverse=True)
        requests = which.astype(np.int32)
        names = list(map(str, distinct[renumber_by_first_appearance(requests, len(distinct))]))
    else:
        names, requests = _number(keys)
    for missing in {"None", "nan", "<NA>", "NaT"}.intersection(names):
        for at in np.flatnonzero(requests == names.index(missing)):
            require(isinstance(keys[at], str), f"the key of row {at + 1:,} is missing")
    return names, requests


def with_items(trace: Trace, items: Iterable[object]) -> Trace:
    """The trace on a list that starts as `items`, which may include some that are never used."""
    places: dict[str, int] = {}
    for place, name in enumerate(map(str, items)):
        if places.setdefault(name, place) != place:
            raise InputError(f"the starting list has {name!r} twice")
    for name in trace.names:
        if name not in places:
            raise InputError(f"{name!r} is in the trace, but not in the starting list")
    if trace.orders and len(places) != trace.n:
        problem = "the trace's prediction orders its own items"
        raise InputError(f"{problem}, so the starting list cannot add any")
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
    else:  # popular
        order = np.argsort(-np.bincount(trace.requests, minlength=trace.n), kind="stable")
    names = [trace.names[item] for item in order.tolist()]
    return _renumbered(trace, names, order.argsort().astype(np.int32))


def _natural(name: str) -> tuple[str, str]:
    """A sort key that compares digits as numbers, so that item2 comes before item10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name


def _renumbered(trace: Trace, names: list[str], new: NDArray[np.int32]) -> Trace:
    """The trace on the starting list `names`, where its item i has the number `new[i]`."""
    true = trace.probabilities
    return replace(
        trace,
        names=names,
        requests=new[trace.requests],
        orders={at: new[order] for at, order in trace.orders.items()},
        probabilities=None if true is None else true._replace(item=new[true.item]),
        witness=trace.witness if names == list(trace.names) else None,
    )
