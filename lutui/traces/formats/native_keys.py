"""What the native format says beside the requests: the header, and a scene's keys."""

import json
import re
from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields
from typing import Any

from lutui.engine.settings import parse_eps
from lutui.engine.trace import Cue, Scene, Witness
from lutui.support.errors import InputError
from lutui.support.spec import require, whole_number
from lutui.support.text import visible
from lutui.traces import limits

FORMAT = "lutui-trace"
VERSION = 1
HEADER_KEYS = {"format", "version", "items", "eps", "seed", "prediction", "witness", "title"}


@dataclass(frozen=True)
class Header:
    items: dict[str, int] | None  # each item's number
    k: int | None
    seed: int | None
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
        seed=None if record.get("seed") is None else whole_number(record["seed"], "seed"),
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


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_names(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


_KINDS: dict[str, tuple[str, Callable[[object], bool]]] = {
    "note": ("text", _is_text),
    "watch": ("an item", lambda value: type(value) in (str, int)),
    "panels": ("a list of names", _is_names),
    "title": ("text", _is_text),
    "algorithm": ("text", _is_text),
    "rivals": ("a list of names", _is_names),
    "cost_model": ('"full" or "partial"', lambda value: value in ("full", "partial")),
    "next": ("text", _is_text),
}
CUE_KEYS = frozenset(Cue._fields)
SCENE_KEYS = frozenset(_KINDS)


class SceneReader:
    """A scene never changes a cost, so a key of the wrong type is left out with a warning."""

    def __init__(self, header: dict[str, Any], line: int) -> None:
        self.warnings: dict[str, str] = {}  # the first for each key
        self._cues: dict[int, Cue] = {}
        self._settings = self._values(header, SCENE_KEYS - CUE_KEYS, line)
        self.add(0, header, line)

    def add(self, number: int, record: dict[str, Any], line: int) -> None:
        """Take what a line says from request `number` on."""
        if values := self._values(record, CUE_KEYS, line):
            self._cues[number] = self._cues.get(number, Cue())._replace(**values)

    def scene(self, requests: int) -> Scene:
        return Scene(cues=self._cues, **self._settings).prefix(requests)

    def _values(self, record: dict[str, Any], keys: frozenset[str], line: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key in sorted(keys & record.keys()):
            value, (kind, fits) = record[key], _KINDS[key]
            if fits(value):
                values[key] = tuple(value) if isinstance(value, list) else str(value)
            elif value is not None:
                warning = f'line {line}: "{key}" is {kind}, not {shown(value)}; it is left out'
                self.warnings.setdefault(key, warning)
        return values
