"""The table of file formats. A file has the first format here that recognises it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from lutui.engine.trace import Trace
from lutui.support.read_options import PREDICTIONS, ReadOptions
from lutui.traces.formats import json_records, log, native, simple, table
from lutui.traces.keys import KeyBatch
from lutui.traces.report import ReadReport
from lutui.traces.text import Stream, Text

Content = TypeVar("Content", Stream, Text)

FOR_EVERY_FORMAT = "format", "limit", "ignore"
_COLUMNS = "column", "pattern", *(f"{kind}_column" for kind in PREDICTIONS)
_TABLE = *_COLUMNS, "header", "separator"


@dataclass(frozen=True)
class Format(Generic[Content]):
    """How to recognise and read one format, from bytes (`Stream`) or from `Text`."""

    about: str  # for --help
    read: Callable[[Content, ReadOptions, ReadReport], Iterator[KeyBatch] | Trace]
    recognise: Callable[[Content, ReadOptions], bool] | None = None  # else only when asked for
    options: tuple[str, ...] = ()  # those of `ReadOptions` that it takes


BINARY: dict[str, Format[Stream]] = {
    "parquet": Format("Parquet.", simple.read_parquet, simple.recognise_parquet, _COLUMNS),
    "oracle": Format(
        "libCacheSim's oracleGeneral.", simple.read_oracle, simple.recognise_oracle, ("pattern",)
    ),
    "bytes": Format("Any file, a request a byte.", simple.read_bytes),
}
TEXT: dict[str, Format[Text]] = {
    "native": Format("lutui's own.", native.read, native.recognise),
    "jsonl": Format(
        "JSON, an object a line.", json_records.read_lines, json_records.recognise_lines, _COLUMNS
    ),
    "json": Format(
        "A JSON array, or objects in a row.", json_records.read, json_records.recognise, _COLUMNS
    ),
    "log": Format("A web access log.", log.read, log.recognise, ("column", "pattern")),
    # Any other text comes here, and `table` finds its separator.
    "lines": Format("One key a line.", table.read, lambda text, options: True, _TABLE),
    "csv": Format("A table, split at commas.", table.read, options=_TABLE),
    "tsv": Format("A table, split at tabs.", table.read, options=_TABLE),
    "semicolons": Format("A table, split at semicolons.", table.read, options=_TABLE),
    "pipes": Format("A table, split at | signs.", table.read, options=_TABLE),
    "spaces": Format("A table, split at runs of spaces and tabs.", table.read, options=_TABLE),
    "words": Format("Any text, a request a word.", simple.read_words, options=("pattern",)),
}
FORMATS: dict[str, Format[Text] | Format[Stream]] = {**TEXT, **BINARY}
ALIASES = {"oraclegeneral": "oracle", "ndjson": "jsonl", "clf": "log", "combined": "log"}


def describe() -> list[tuple[str, str]]:
    """Each format's name and description, for --help."""
    return [(name, format.about) for name, format in FORMATS.items()]
