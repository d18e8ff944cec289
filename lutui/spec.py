"""SPEC strings, `name:key=value,…`, and the catalogues of things that they name."""

import dataclasses
import math
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Generic, TypeVar

from lutui.errors import InputError

T = TypeVar("T")
C = TypeVar("C", bound=type)

Named = str | type  # a SPEC, or a user's class itself

# The exponent is kept short: Fraction("1e999999999") would run for hours.
_NUMBER = re.compile(r"[+-]?(\d{1,30}/\d{1,30}|(\d{1,30}\.?\d{0,30}|\.\d{1,30})(e[+-]?\d{1,2})?)")


def parse_fraction(text: str, what: str) -> Fraction:
    """Read `0.1`, `1/10` or `1e-1` exactly."""
    plain = text.strip().lower().replace("_", "").replace(" / ", "/")
    if not _NUMBER.fullmatch(plain) or re.search("/0+$", plain):
        raise InputError(f"{what} must be a number such as 3, 0.1 or 1/10, not {text!r}")
    return Fraction(plain)


def parse_parameters(text: str) -> dict[str, str]:
    """Read the `key=value,…` part of a SPEC."""
    parameters: dict[str, str] = {}
    for pair in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals and value):
            raise InputError(f"expected key=value, not {pair!r}")
        if key in parameters:
            raise InputError(f"{key} is given twice")
        parameters[key] = value
    return parameters


def split_specs(text: str) -> list[str]:
    """Split a comma-separated list of SPECs, whose parameters are comma-separated too."""
    specs: list[str] = []
    for part in filter(None, map(str.strip, text.split(","))):
        if specs and "=" in part and ":" not in part.partition("=")[0]:
            specs[-1] += "," + part
        else:
            specs.append(part)
    return specs


def name_of(spec: Named) -> str:
    return spec if isinstance(spec, str) else spec.__name__


def canonical(name: str) -> str:
    """A built-in's name as the catalogues spell it."""
    return name.strip().lower().replace("_", "-")


def require(condition: bool, message: str) -> None:
    if not condition:
        raise InputError(message)


class Catalogue(Generic[T]):
    """Dataclasses by name. Their fields are the SPEC's keys, and their docstrings its help."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.entries: dict[str, Any] = {}

    def add(self, name: str) -> Callable[[C], C]:
        def register(entry: C) -> C:
            self.entries[name] = entry
            return entry

        return register

    def build(self, spec: str) -> T:
        name, _, rest = spec.partition(":")
        name = canonical(name)
        if name not in self.entries:
            raise InputError(f"unknown {self.kind} {name!r}; choose from {', '.join(self.entries)}")
        types = {field.name: field.type for field in dataclasses.fields(self.entries[name])}
        try:
            values = {}
            for key, text in parse_parameters(rest).items():
                key = key.lower()
                require(key in types, f"no parameter {key!r}; it has {', '.join(types) or 'none'}")
                values[key] = _convert(text, types[key], key)
            built: T = self.entries[name](**values)
        except InputError as error:
            raise InputError(f"{self.kind} {name}: {error}") from None
        return built

    def spell(self, built: T) -> str:
        """The SPEC that builds `built` again, with its defaults written out."""
        name = next(name for name, entry in self.entries.items() if type(built) is entry)
        values = ",".join(f"{key}={value}" for key, value in vars(built).items())
        return f"{name}:{values}" if values else name

    def describe(self) -> list[tuple[str, str]]:
        """Each entry's SPEC, with defaults, and the first line of its docstring."""
        return [(self.spell(e()), e.__doc__.splitlines()[0]) for e in self.entries.values()]


def _convert(text: str, kind: object, key: str) -> object:
    if kind is str:
        return text
    number = parse_fraction(text, key)
    if kind is int:
        require(number.denominator == 1, f"{key} must be a whole number, not {text!r}")
        return math.floor(number)
    return float(number) if kind is float else number
