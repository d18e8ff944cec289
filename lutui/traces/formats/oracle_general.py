"""libCacheSim's oracleGeneral: binary records, with no mark but the file's name."""

import os
import re
from collections.abc import Iterator

import numpy as np

from lutui.support.read_options import ReadOptions
from lutui.support.spec import require
from lutui.traces.keys import KeyBatch
from lutui.traces.report import ReadReport
from lutui.traces.text import Stream

_RECORD = np.dtype([("time", "<u4"), ("id", "<u8"), ("size", "<u4"), ("next", "<i8")])


def recognise(stream: Stream, options: ReadOptions) -> bool:
    named = re.search(r"\.oraclegeneral\b", os.path.basename(stream.name), re.IGNORECASE)
    return bool(named) and b"\0" in stream.head


def read(stream: Stream, options: ReadOptions, report: ReadReport) -> Iterator[KeyBatch]:
    import polars as pl

    for chunk in stream.chunks():
        require(
            len(chunk) % _RECORD.itemsize == 0,
            f"{stream.name} ends in the middle of a {_RECORD.itemsize}-byte record: "
            "it is truncated, or is not oracleGeneral",
        )
        yield KeyBatch([pl.Series(np.frombuffer(chunk, _RECORD)["id"].copy()).cast(pl.String)])
