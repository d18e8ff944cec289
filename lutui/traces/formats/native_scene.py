"""A scene's keys in the native format: in the header, and on any row.

They never change a cost, so one of the wrong type is left out with a warning, like an unknown key.
"""

from collections.abc import Callable
from typing import Any

from lutui.engine.trace import Cue, Scene
from lutui.traces.formats.native_header import shown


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


def header_keys(scene: Scene) -> dict[str, Any]:
    settings = {key: value for key, value in vars(scene).items() if value and key != "cues"}
    return settings | cue_keys(scene.cues.get(0, Cue()))


def cue_keys(cue: Cue) -> dict[str, Any]:
    return {key: value for key, value in cue._asdict().items() if value is not None}
