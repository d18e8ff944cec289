"""The options for reading a file. The API's keywords and every flag come from this one list.

It stands outside `lutui.traces` so that a command can list its options without importing NumPy.
"""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from lutui.support.errors import InputError
from lutui.support.spec import require

PREDICTIONS = "score", "gap", "position"  # each has an option, as --score-column

OptionValue = str | int | bool | Iterable[str | int] | None


def _option(metavar: str | None, help: str, default: OptionValue = None) -> Any:
    """A field of `ReadOptions`, with what its flag shows in `--help`.

    An option with no metavar is a switch, and one whose default is () may be repeated.
    """
    return field(default=default, metadata={"metavar": metavar, "help": help})


def flag(option: str) -> str:
    """The command-line flag for a keyword: `--gap-column` for `gap_column`."""
    return "--" + option.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file, checked when it is made. A field that is None or () was not given."""

    format: str | None = _option(
        "NAME", "One of those in `lutui inspect --help`.  [default: told from the content]"
    )
    separator: str | None = _option("TEXT", r"What splits a row into cells, as :: or \t.")
    header: bool | None = _option(None, "Whether the table has a header.")
    column: tuple[str, ...] = _option(
        "COLUMN", "The keys' column, by name or number from 1. Repeat it to join columns.", ()
    )
    pattern: str | None = _option(
        "REGEX", "The key is what its groups match in the line, or in --column."
    )
    score_column: str | None = _option("COLUMN", "Predict by each item's new score.")
    gap_column: str | None = _option("COLUMN", "Predict by the requests until the item's next.")
    position_column: str | None = _option("COLUMN", "Predict by each item's new place.")
    limit: int | None = _option("N", "Only the first N requests.")
    ignore: tuple[str, ...] = _option("KEY", "Leave out this key; repeatable.", ())

    def __post_init__(self) -> None:
        values = vars(self)  # from Python, a column may be a number, and one value needs no list
        for name in ("column", "ignore"):
            given = () if values[name] is None else values[name]
            several = isinstance(given, Iterable) and not isinstance(given, str)
            values[name] = tuple(map(str, given if several else [given]))
        named = [f"{kind}_column" for kind in PREDICTIONS if values[f"{kind}_column"] is not None]
        require(len(named) < 2, f"give one prediction, not {' and '.join(map(flag, named))}")
        values.update({name: str(values[name]) for name in named})
        require(self.limit is None or self.limit > 0, f"--limit is at least 1, not {self.limit}")
        if self.separator is not None:
            escapes = r"\\(t|x[0-9a-fA-F]{2})"
            text = re.sub(escapes, lambda m: m[0].encode().decode("unicode_escape"), self.separator)
            valid = re.fullmatch(r'[^\0\r\n"]+', text) is not None
            require(valid, "--separator needs some text, with no line break, NUL or double quote")
            values["separator"] = text
        try:
            re.compile(self.pattern or "")
        except (re.error, OverflowError, RecursionError) as error:
            raise InputError(f"--pattern is not a regular expression: {error}") from None

    @property
    def given_options(self) -> dict[str, OptionValue]:
        """The options that were given, as keywords."""
        values = {option.name: getattr(self, option.name) for option in fields(ReadOptions)}
        return {name: value for name, value in values.items() if value not in (None, ())}

    @property
    def prediction(self) -> tuple[str, str] | None:
        """The kind of prediction and the column that holds it, if one was given."""
        columns = ((kind, getattr(self, f"{kind}_column")) for kind in PREDICTIONS)
        return next((pair for pair in columns if pair[1] is not None), None)

    @property
    def key_width(self) -> int:
        """How many columns make up a key."""
        return len(self.column) or 1

    @property
    def by_line(self) -> bool:
        """Whether a pattern searches whole lines, as it does when no option needs their cells."""
        return bool(self.pattern) and not (self.column or self.prediction or self.separator)


def parse_flags(text: str) -> dict[str, OptionValue]:
    """The keywords for reading options typed as on a command line, as `--column url`.

    A backslash is just a character, and a value of several words needs no quotes.
    """
    words = shlex.shlex(text, posix=True)
    words.whitespace_split = True
    words.escape = words.commenters = ""
    typed: list[list[str]] = []  # each flag, followed by the words of its value
    try:
        for word in words:
            if word.startswith("--") or not typed:
                typed.append(word.split("=", 1))
            else:
                typed[-1].append(word)
    except ValueError:
        raise InputError(f"a quote is never closed in {text}") from None
    options = {flag(option.name): option for option in fields(ReadOptions)}
    values: dict[str, OptionValue] = {}
    repeated: dict[str, list[str]] = {}
    for name, *rest in typed:
        option = options.get(name.replace("--no-header", "--header"))
        value = " ".join(rest)
        if option is None or bool(rest) != bool(option.metadata["metavar"]):
            usage = (f"{name} {o.metadata['metavar'] or ''}".strip() for name, o in options.items())
            raise InputError(f"{name}: the options are {', '.join(usage)}")
        if option.default == ():
            repeated.setdefault(option.name, []).append(value)
        elif option.name == "limit":
            digits = re.sub("[,_ ]", "", value)
            require(bool(re.fullmatch("[0-9]{1,19}", digits)), f"--limit is a count, not {value!r}")
            values["limit"] = int(digits)
        else:
            values[option.name] = value if rest else name == "--header"
    return {**values, **repeated}
