"""SPECs in which a parameter has several values, as in `zipf:n=30,100,s=0.5,1`."""

import math
import re
from collections.abc import Sequence
from itertools import product

from lutui.spec import parse_parameters, require, split_specs

Specs = str | Sequence[str]

MAX_SPECS = 10_000

_ANOTHER_VALUE = re.compile(r",\s*(?=[-+]?\.?\d[\d._/eE+-]*\s*(,|$))")
_OR = "\0"  # stands for the comma between two values, and no argument can hold it


def expand(specs: Specs) -> list[str]:
    """Every combination, in order. A bare number is one more value for the key before it."""
    expanded: list[str] = []
    for text in [specs] if isinstance(specs, str) else specs:
        require(
            not re.search(r"\d,0\d", text),
            f"in {text!r}, commas separate values: write numbers as 10000 and 0.05",
        )
        for spec in split_specs(_ANOTHER_VALUE.sub(_OR, text)):
            name, parameters = parts(spec)
            require(_OR not in name, f"in {text!r}, a number has no key= before it")
            values = [value.split(_OR) for value in parameters.values()]
            size = len(expanded) + math.prod(map(len, values))
            require(size <= MAX_SPECS, f"a list of SPECs may stand for at most {MAX_SPECS:,}")
            for chosen in product(*values):
                expanded.append(joined(name, dict(zip(parameters, chosen, strict=True))))
    return expanded


def parts(spec: str) -> tuple[str, dict[str, str]]:
    """A SPEC's name, which for a user's class includes its file, and its parameters."""
    name = spec.partition("=")[0].rpartition(":")[0] if "=" in spec else ""
    return (name, parse_parameters(spec[len(name) + 1 :])) if name else (spec, {})


def joined(name: str, parameters: dict[str, str]) -> str:
    pairs = ",".join(f"{key}={value}" for key, value in parameters.items())
    return f"{name}:{pairs}" if pairs else name
