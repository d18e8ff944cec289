"""Which columns of a table hold the keys, and which the prediction."""

import re
from collections.abc import Sequence

from lutui.support.errors import InputError
from lutui.support.read_options import PREDICTIONS, ReadOptions
from lutui.support.text import shell_command, visible
from lutui.traces.report import ReadReport

# Names, once normalized, that mark the keys' column. A weak one counts only if its values repeat.
_KEY_NAME = re.compile(
    r"(cache|request|req)?(item|key|url|uri|path|object|obj|page|block|file)(id|name|key|path)?"
    r"|csuristem"
)
_WEAK_NAMES = {"id", "request", "requests", "items", "keys", "urls", "paths", "query", "sku"}
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d])[\s_.-]+(?=[^\W\d_])|(?<=[^\W\d_])[\s_](?=\d)")


def _normalized(name: str) -> str:
    """A column's name without its case or the marks between its words.

    `Item ID`, `item_id` and `itemId` are one name; `gap`, `-gap` and `gap %` are three.
    """
    return _BETWEEN_WORDS.sub("", name.strip().casefold())


def _bare(name: str) -> str:
    """A normalized name, also without the marks around it, as in `@url` or `_id`."""
    return _normalized(name.strip(" _@:"))


def _is_key_name(name: str) -> bool:
    """Whether a column with this name is likely to hold the keys."""
    return bool(_KEY_NAME.fullmatch(_bare(name))) or _bare(name) in _WEAK_NAMES


def columns_given_by_name(options: ReadOptions) -> list[str]:
    """The keys' columns that the user gave by name, not by number."""
    return [column for column in options.column if not column.isdecimal()]


def names_key_column(name: str, options: ReadOptions) -> bool:
    """Whether a cell is a name given in `--column`, or without that, a usual name for keys."""
    wanted = columns_given_by_name(options)
    if not wanted:
        return _is_key_name(name)
    return name != "" and _normalized(name) in map(_normalized, wanted)


class Columns:
    """A table's column names ("" for none) and first rows, from which columns are chosen.

    `hint` ends the message that asks the user to choose.
    """

    def __init__(self, names: Sequence[str], rows: Sequence[Sequence[str]], hint: str = ""):
        self.names, self._hint = names, hint
        self.values = [[r[i] for r in rows if i < len(r) and r[i]] for i in range(len(names))]

    def choose(self, options: ReadOptions, report: ReadReport) -> list[int]:
        """The indices of the key's columns, then of the prediction's; the report notes them."""
        source = report.source
        keys = [self.find(name, source) for name in options.column] or [self._guess_key(source)]
        report.column = " + ".join(map(self._label, keys))
        if options.prediction is None:
            for name in self.names:
                kind = "position" if _normalized(name) == "to" else _normalized(name)
                if kind in PREDICTIONS:
                    option = shell_command(f"--{kind}-column", name)
                    report.warn(f"column {name} is not used; {option} makes it the prediction")
            return keys
        kind, wanted = options.prediction
        if (value := self.find(wanted, source)) in keys:
            raise InputError(f"{source}: column {wanted} holds the keys, not a prediction")
        report.prediction = f"{kind}s from column {self._label(value)}"
        return [*keys, value]

    def _guess_key(self, source: str) -> int:
        """The index of the one column that seems to hold the keys. Any doubt is an error."""
        every = range(len(self.names))
        filled = [i for i in every if self.values[i] or self.names[i]]
        named = [i for i in every if _KEY_NAME.fullmatch(_bare(self.names[i]))]
        # An id that never repeats numbers the rows, not the items.
        repeating = [i for i in every if len(set(self.values[i])) < len(self.values[i])]
        found = named or [i for i in repeating if _is_key_name(self.names[i])] or filled or [0]
        if len(found) != 1:
            question = "which column holds the keys? Choose with --column"
            raise InputError(f"{source}: {question}: {self._listing()}{self._hint}")
        return found[0]

    def find(self, wanted: str, source: str) -> int:
        """The index of the column with this name, or this number from 1."""
        found = [i for i, name in enumerate(self.names) if name == wanted]
        if not found and wanted.isdecimal():
            found = [i for i in range(len(self.names)) if str(i + 1) == wanted]
        elif not found and (normal := _normalized(wanted)):
            found = [i for i, name in enumerate(self.names) if _normalized(name) == normal]
        if len(found) != 1:
            problem = "more than one" if found else "no"
            raise InputError(f"{source} has {problem} column {wanted!r}; it has {self._listing()}")
        return found[0]

    def _label(self, index: int) -> str:
        """A column's name, or its number if it has none."""
        return self.names[index] or str(index + 1)

    def _listing(self) -> str:
        """The columns' numbers, names and first values, for a message."""

        def describe_column(index: int) -> str:
            values = ", ".join(visible(v, 20) for v in list(dict.fromkeys(self.values[index]))[:3])
            return " ".join(filter(None, [str(index + 1), self.names[index][:40], f"({values})"]))

        shown = "; ".join(map(describe_column, range(min(len(self.names), 20))))
        return f"{shown}; … {len(self.names)} in all" if len(self.names) > 20 else shown
