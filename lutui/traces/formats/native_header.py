"""The first line of a native trace."""

import json
import re
from dataclasses import MISSING, dataclass, fields
from typing import Any

from lutui.engine.epsilon import parse_eps
from lutui.engine.trace import Witness
from lutui.errors import InputError
from lutui.spec import require
from lutui.text import visible
from lutui.traces import limits

FORMAT = "lutui-trace"
VERSION = 1
HEADER_KEYS = {"format", "version", "items", "eps", "prediction", "witness", "title"}


@dataclass(frozen=True)
class Header:
    items: dict[str, int] | None  # each item's number
    k: int | None
    prediction: bool | str  # or "gaps"
    witness: Witness | None
    title: str


def parse_header(record: dict[str, Any]) -> Header:
    example = json.dumps({"format": FORMAT, "version": VERSION, "items": ["a", "b"]})
    require(record.get("format") == FORMAT, f"a native trace starts with a header, as {example}")
    version = record.get("version", VERSION)
    require(
        type(version) in (int, float) and version >= VERSION,
        f"version must be the number {VERSION}, not {shown(version)}",
    )
    require(
        version == VERSION,
        f"format version {shown(version)} is newer than this lutui reads ({VERSION}); upgrade it",
    )
    items, eps, witness = record.get("items"), record.get("eps"), record.get("witness")
    prediction, title = record.get("prediction", True), record.get("title") or ""
    known = isinstance(prediction, bool) or prediction == "gaps"
    require(known, 'prediction must be true or false, or "gaps"')
    require(isinstance(title, str), "title must be a string")
    require(eps is None or type(eps) in (str, int, float), 'eps must be a number, or as "1/10"')
    return Header(
        items=None if items is None else _items(items),
        k=None if eps is None else parse_eps(eps),
        prediction=prediction,
        witness=None if witness is None else _witness(witness),
        title=title,
    )


def item_name(value: object) -> str:
    if type(value) is str:
        if not value.isascii() and re.search("[\ud800-\udfff]", value):
            raise InputError(f"the item {shown(value)} holds half of a character")
        return value
    if type(value) is int:
        return str(value)
    raise InputError(f"an item is a string or a whole number, not {shown(value)}")


def shown(value: object) -> str:
    """A JSON value, short enough for a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return visible(json.dumps(value, ensure_ascii=False), 60)


def _items(items: object) -> dict[str, int]:
    if not isinstance(items, list) or not items:
        raise InputError("items must be a list of at least one item")
    most = limits.MAX_ITEMS
    require(len(items) <= most, f"more than the limit of {most:,} items")
    numbers: dict[str, int] = {}
    for number, name in enumerate(map(item_name, items)):
        if numbers.setdefault(name, number) != number:
            raise InputError(f"items lists {shown(name)} twice")
    return numbers


def _witness(record: object) -> Witness:
    if not isinstance(record, dict):
        raise InputError("witness must be an object")
    for field in fields(Witness):
        value = record.get(field.name, None if field.default is MISSING else field.default)
        valid = isinstance(value, field.type)  # type: ignore[arg-type]
        require(valid, f"the witness's {field.name} is missing, or of the wrong type")
    return Witness(**{f.name: record[f.name] for f in fields(Witness) if f.name in record})
