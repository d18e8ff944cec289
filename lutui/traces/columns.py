"""Which columns of a table hold the keys, and which the prediction."""

import re
from collections.abc import Sequence

from lutui.support.errors import InputError
from lutui.support.read_options import PREDICTIONS, ReadOptions
from lutui.support.text import shell_command, visible
from lutui.traces.report import ReadReport

_KEY_NAME = re.compile(
    r"(cache|request|req)?(item|key|url|uri|path|object|obj|page|block|file)(id|name|key|path)?"
    r"|csuristem"
)
_WEAK_NAMES = {"id", "request", "requests", "items", "keys", "urls", "paths", "query", "sku"}
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d])[\s_.-]+(?=[^\W\d_])|(?<=[^\W\d_])[\s_](?=\d)")


def plain(name: str) -> str:
    """`Item ID`, `item_id` and `itemId` are one name; `gap`, `-gap` and `gap %` are three."""
    return _BETWEEN_WORDS.sub("", name.strip().casefold())


def _word(name: str) -> str:
    return plain(name.strip(" _@:"))


def names_key(name: str) -> bool:
    return bool(_KEY_NAME.fullmatch(_word(name))) or _word(name) in _WEAK_NAMES


def column_names(options: ReadOptions) -> list[str]:
    """The keys' columns that the user gave by name, not by number."""
    return [column for column in options.column if not column.isdecimal()]


def names_column(name: str, options: ReadOptions) -> bool:
    """Whether a cell is a column that the user named, or else has a key column's name."""
    wanted = column_names(options)
    return plain(name) in map(plain, wanted) and name != "" if wanted else names_key(name)


class Columns:
    """A table's column names ("" if it has none) and first rows."""

    def __init__(self, names: Sequence[str], rows: Sequence[Sequence[str]], hint: str = ""):
        self.names, self._hint = names, hint
        self.values = [[r[i] for r in rows if i < len(r) and r[i]] for i in range(len(names))]

    def choose(self, options: ReadOptions, report: ReadReport) -> list[int]:
        """The key's columns, then the prediction's if one was asked for."""
        source = report.source
        keys = [self.find(name, source) for name in options.column] or [self._guess(source)]
        report.column = " + ".join(map(self._label, keys))
        if options.prediction is None:
            for name in self.names:
                if (kind := {"to": "position"}.get(plain(name), plain(name))) in PREDICTIONS:
                    option = shell_command(f"--{kind}-column", name)
                    report.warn(f"column {name} is not used; {option} makes it the prediction")
            return keys
        kind, wanted = options.prediction
        if (value := self.find(wanted, source)) in keys:
            raise InputError(f"{source}: column {wanted} holds the keys, not a prediction")
        report.prediction = f"{kind}s from column {self._label(value)}"
        return [*keys, value]

    def _guess(self, source: str) -> int:
        every = range(len(self.names))
        filled = [i for i in every if self.values[i] or self.names[i]]
        named = [i for i in every if _KEY_NAME.fullmatch(_word(self.names[i]))]
        # An id that never repeats numbers the rows, not the items.
        repeating = [i for i in every if len(set(self.values[i])) < len(self.values[i])]
        found = named or [i for i in repeating if names_key(self.names[i])] or filled or [0]
        if len(found) != 1:
            choices = self._listing() + self._hint
            raise InputError(
                f"{source}: which column holds the keys? Choose with --column: {choices}"
            )
        return found[0]

    def find(self, wanted: str, source: str) -> int:
        found = [i for i, name in enumerate(self.names) if name == wanted]
        if not found and wanted.isdecimal():
            found = [i for i in range(len(self.names)) if str(i + 1) == wanted]
        elif not found:
            found = [i for i, name in enumerate(self.names) if plain(name) == plain(wanted) != ""]
        if len(found) != 1:
            problem = "more than one" if found else "no"
            raise InputError(f"{source} has {problem} column {wanted!r}; it has {self._listing()}")
        return found[0]

    def _label(self, index: int) -> str:
        return self.names[index] or str(index + 1)

    def _listing(self) -> str:
        def describe(index: int) -> str:
            values = ", ".join(visible(v, 20) for v in list(dict.fromkeys(self.values[index]))[:3])
            return " ".join(filter(None, [str(index + 1), self.names[index][:40], f"({values})"]))

        shown = "; ".join(map(describe, range(min(len(self.names), 20))))
        return f"{shown}; … {len(self.names)} in all" if len(self.names) > 20 else shown
