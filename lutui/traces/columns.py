"""Which columns of a table hold the keys, and which the prediction."""

import re
from collections.abc import Sequence

from lutui.errors import InputError
from lutui.read_options import PREDICTIONS, ReadOptions
from lutui.text import shell_command, visible
from lutui.traces.report import ReadReport

_KEY_NAME = re.compile(
    r"(cache|request|req)?(item|key|url|uri|path|object|obj|page|block|file)(id|name|key|path)?"
    r"|csuristem"
)
_WEAK_NAMES = {"id", "request", "requests", "items", "keys", "urls", "paths", "query", "sku"}
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d])[\s_.-]+(?=[^\W\d_])|(?<=[^\W\d_])[\s_](?=\d)")
LOGGED_PATH = '"[A-Z]+ (?:https?://[^/ ]*)?([^ ?"]+)'  # as a --pattern, gives the path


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


def holds_requests(lines: Sequence[str]) -> bool:
    return any(re.search(f"{LOGGED_PATH}.* HTTP/", line[:2000]) for line in lines if "HTTP" in line)


class Columns:
    """A table's column names ("" if it has none) and first rows."""

    def __init__(self, names: Sequence[str], rows: Sequence[Sequence[str]], hint: str = ""):
        self.names, self._hint = names, hint
        self.values = [[r[i] for r in rows if i < len(r) and r[i]] for i in range(len(names))]

    def choose(self, options: ReadOptions, report: ReadReport) -> list[int]:
        """The key's columns, then the prediction's if one was asked for."""
        source = report.source
        keys = [self.find(name, source) for name in options.column]
        keys = keys or [self._guess(options, source)]
        report.column = " + ".join(map(self._label, keys))
        if options.column and not options.pattern and (advice := self._log_advice(keys)):
            report.warn(advice)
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

    def _guess(self, options: ReadOptions, source: str) -> int:
        every = range(len(self.names))
        filled = [i for i in every if self.values[i] or self.names[i]]
        named = [i for i in every if _KEY_NAME.fullmatch(_word(self.names[i]))]
        # An id that never repeats numbers the rows, not the items.
        weakly = [
            i
            for i, values in enumerate(self.values)
            if names_key(self.names[i]) and len(set(values)) < len(values)
        ]
        found = named or weakly or filled or [0]
        advice = "" if options.pattern or self.names == [""] else self._log_advice(found)
        if len(found) != 1 or advice:
            start = f"Its {advice}. Or choose" if advice else "Choose"
            raise InputError(
                f"{source}: which column holds the keys? {start} with --column: "
                f"{self._listing()}{self._hint}"
            )
        return found[0]

    def _log_advice(self, columns: Sequence[int]) -> str:
        for index in columns:
            if holds_requests(self.values[index]):
                name = self._label(index)
                option = shell_command("--column", name, "--pattern", LOGGED_PATH)
                return f"column {name} holds lines of a web log, and {option} takes their paths"
        return ""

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
        return shown + f"; … {len(self.names)} in all" * (len(self.names) > 20)
