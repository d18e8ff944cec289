"""SPEC strings, `name:key=value,…`, and the catalogues of things that they name."""

import dataclasses
import math
import re
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import chain, count, product
from numbers import Integral, Rational
from typing import Any, Generic, TypeVar

from lutui.support.errors import InputError

T = TypeVar("T")
C = TypeVar("C", bound=type)

Named = str | type  # a SPEC, or a user's class itself
Specs = Named | Sequence[Named]

MAX_SPECS = 10_000

# The exponent is kept short: Fraction("1e999999999") would run for hours.
_NUMBER = re.compile(r"[+-]?(\d{1,30}/\d{1,30}|(\d{1,30}\.?\d{0,30}|\.\d{1,30})(e[+-]?\d{1,2})?)")
_USERS = re.compile(r"(?P<file>.+?\.py)(:(?P<rest>.*))?", re.I | re.S)
_ANOTHER_VALUE = re.compile(r",\s*(?=[-+]?\.?\d[\d._/eE+-]*\s*(,|$))")
_OR = "\0"  # stands for the comma between two values, and no argument can hold it


def as_fraction(number: Any) -> Fraction:
    """The number as a fraction. A float gives the simple one that it rounds, such as 4/3."""
    if isinstance(number, Rational):
        return Fraction(int(number.numerator), int(number.denominator))
    exact = Fraction(float(number))
    simple = exact.limit_denominator(10**5)
    return simple if math.isclose(simple, exact, rel_tol=1e-13) else Fraction(str(float(number)))


def parse_fraction(text: str, what: str) -> Fraction:
    """Read `0.1`, `1/10` or `1e-1` exactly."""
    plain = text.strip().lower().replace("_", "").replace(" / ", "/")
    if not _NUMBER.fullmatch(plain) or re.search("/0+$", plain):
        raise InputError(f"{what} must be a number such as 3, 0.1 or 1/10, not {text!r}")
    return Fraction(plain)


@dataclasses.dataclass(frozen=True)
class Spec:
    """`name:key=value,…` for a built-in, or `file.py:Name:key=value,…` for a user's class."""

    name: str
    parameters: dict[str, str]
    file: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Spec":
        users = _USERS.fullmatch(text.strip())
        name, _, pairs = ((users["rest"] or "") if users else text).partition(":")
        parameters: dict[str, str] = {}
        for pair in filter(str.strip, pairs.split(",")):
            key, equals, value = (part.strip() for part in pair.partition("="))
            require(bool(key and equals and value), f"{name}: expected key=value, not {pair!r}")
            require(key not in parameters, f"{name}: {key} is given twice")
            parameters[key] = value
        return cls(name, parameters, users["file"] if users else None)

    def having(self, parameters: Iterable[tuple[str, object]]) -> "Spec":
        """The same name with these parameters in place of its own."""
        return Spec(self.name, {key: str(value) for key, value in parameters}, self.file)

    def __str__(self) -> str:
        pairs = ",".join(f"{key}={value}" for key, value in self.parameters.items())
        return ":".join(filter(None, (self.file, self.name, pairs)))


def is_users(spec: str) -> bool:
    """Whether a SPEC names a user's class in a file."""
    return _USERS.fullmatch(spec.strip()) is not None


def split_specs(text: str) -> list[str]:
    """Split a comma-separated list of SPECs, whose parameters are comma-separated too."""
    specs: list[str] = []
    for part in filter(None, map(str.strip, text.split(","))):
        if specs and "=" in part and ":" not in part.partition("=")[0]:
            specs[-1] += "," + part
        else:
            specs.append(part)
    return specs


def expand(specs: str | Sequence[str]) -> list[str]:
    """Every combination, in order, where parameters have several values: `zipf:n=30,100,s=0.5,1`.

    A bare number is one more value for the key before it.
    """
    expanded: list[str] = []
    for text in [specs] if isinstance(specs, str) else specs:
        require(
            not re.search(r"\d,0\d", text),
            f"in {text!r}, commas separate values: write numbers as 10000 and 0.05",
        )
        for spec in map(Spec.parse, split_specs(_ANOTHER_VALUE.sub(_OR, text))):
            require(_OR not in spec.name, f"in {text!r}, a number has no key= before it")
            values = [value.split(_OR) for value in spec.parameters.values()]
            size = len(expanded) + math.prod(map(len, values))
            require(size <= MAX_SPECS, f"a list of SPECs may stand for at most {MAX_SPECS:,}")
            for chosen in product(*values):
                expanded.append(str(spec.having(zip(spec.parameters, chosen, strict=True))))
    return expanded


def name_of(spec: Named) -> str:
    """The SPEC itself, or the class's name."""
    return spec if isinstance(spec, str) else spec.__name__


def distinctly_named(specs: Iterable[Named], reserved: Iterable[str] = ()) -> dict[str, Named]:
    """Each SPEC or class once, by its name. A class whose name is taken gets a number after it."""
    specs = list(dict.fromkeys(specs))
    taken, named = {*reserved, *(spec for spec in specs if isinstance(spec, str))}, {}
    for spec in specs:
        name = name_of(spec)
        if not isinstance(spec, str):
            numbered = (f"{name} ({number})" for number in count(2))
            taken.add(name := next(each for each in chain([name], numbered) if each not in taken))
        named[name] = spec
    return named


def as_list(specs: Specs, split: Callable[[str], list[str]]) -> list[Named]:
    """One SPEC or class, or several, as a list. `split` parts a text that holds several SPECs."""
    several = isinstance(specs, Iterable) and not isinstance(specs, str)
    parts: list[Named] = []
    for spec in specs if several else [specs]:  # type: ignore[union-attr]
        parts += split(spec) if isinstance(spec, str) else [checked_spec(spec)]
    return parts


def checked_spec(spec: object) -> Named:
    """Return the value if it is a SPEC or a class, and refuse anything else."""
    if not isinstance(spec, str | type):
        raise InputError(f"expected a name, or a class itself and not an object of it: {spec!r}")
    return spec


def whole_number(value: object, what: str, least: int = 0, most: int = 2**63 - 1) -> int:
    """The value as an `int`, if it is a whole number in that range."""
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        limit = "" if most == 2**63 - 1 else f" to {most:,}"
        raise InputError(f"{what} must be a whole number from {least}{limit}, not {value!r}")
    return int(value)


def canonical(spec: str) -> str:
    """A built-in's SPEC as the catalogues spell it. A user's stays as it is."""
    return spec if is_users(spec) else spec.strip().lower().replace("_", "-")


def require(condition: bool, message: str) -> None:
    """Raise an `InputError` with this message unless the condition holds."""
    if not condition:
        raise InputError(message)


class Catalogue(Generic[T]):
    """Dataclasses by name. Their fields are the SPEC's keys, and their docstrings its help."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.entries: dict[str, Any] = {}

    def add(self, name: str) -> Callable[[C], C]:
        """A class decorator that enters the class under this name."""

        def register(entry: C) -> C:
            self.entries[name] = entry
            return entry

        return register

    def build(self, spec: str) -> T:
        """Make the entry that a SPEC names, with its parameters."""
        parsed = Spec.parse(spec)
        name = spec if parsed.file else canonical(parsed.name)
        if name not in self.entries:
            raise InputError(f"unknown {self.kind} {name!r}; choose from {', '.join(self.entries)}")
        types = {field.name: field.type for field in dataclasses.fields(self.entries[name])}
        try:
            values = {}
            for key, text in parsed.parameters.items():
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
        return str(Spec(name, {}).having(vars(built).items()))

    def describe(self) -> list[tuple[str, str]]:
        """Each entry's SPEC, with defaults, and the first line of its docstring."""
        return [(self.spell(e()), e.__doc__.splitlines()[0]) for e in self.entries.values()]


def _convert(text: str, kind: object, key: str) -> object:
    """A parameter's text as a value of its field's type."""
    if kind is str:
        return text
    number = parse_fraction(text, key)
    if kind is int:
        require(number.denominator == 1, f"{key} must be a whole number, not {text!r}")
        return math.floor(number)
    return float(number) if kind is float else number
