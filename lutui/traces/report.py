"""How a file was read, and the signs that this was not as its owner meant."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import filterfalse, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.engine.trace import Trace
from lutui.support.progress import notice
from lutui.support.read_options import ReadOptions
from lutui.support.spec import require
from lutui.support.text import counted, shell_command, visible

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?")
_LOGGED_PATH = '"[A-Z]+ (?:https?://[^/ ]*)?([^ ?"]+)'  # as a --pattern, gives the path
# What may set a header or a total apart from keys. pandas calls a column with no name 0.
_TRAITS = r"[A-Z]", r"\W", r".*\d", r".*/", r"[01]$", r"(?i).*total"
_KEYS_JUDGED = 300  # the first distinct keys, by which the signs of a misreading are told
LINE_START = 2000  # characters: as much of a line as a pattern that may be slow gets to search


class Skipped(NamedTuple):
    """The lines that were left out for one reason."""

    lines: int
    first: int | None  # the first such line, where the format has lines

    def describe(self, reason: str) -> str:
        """In words for the user, as `3 blank (first at line 7)`."""
        if not self.first:
            return f"{self.lines:,} {reason}"
        where = "first at line" if self.lines > 1 else "line"
        return f"{self.lines:,} {reason} ({where} {self.first:,})"


@dataclass
class ReadReport:
    """How a file was read. The readers fill it in, and `lutui inspect` shows it."""

    source: str
    format: str = ""
    compression: str | None = None
    encoding: str | None = None
    header: bool | None = None
    column: str | None = None
    prediction: str | None = None
    limited: bool = False  # whether the limit on requests was reached
    skipped: dict[str, Skipped] = field(default_factory=dict)  # by reason
    warnings: list[str] = field(default_factory=list)

    def skip(self, reason: str, lines: int, first: int | None) -> None:
        """Count more lines as left out for a reason, the first of them at line `first`."""
        if lines:
            before = self.skipped.get(reason, Skipped(0, first))
            self.skipped[reason] = Skipped(before.lines + lines, before.first)

    def skip_where(self, reason: str, found: NDArray[np.bool_], line: int | None) -> None:
        """Count the rows that `found` marks as skipped. `line` is the first row's, if known."""
        self.skip(reason, int(found.sum()), line + int(found.argmax()) if line else None)

    def warn(self, warning: str) -> None:
        """Add a warning about this file, to be shown after reading."""
        self.warnings.append(f"{self.source}: {warning}")

    def how(self) -> str:
        """How the file was read, in a phrase such as `csv, gz, with a header, column url`."""
        parts = [
            self.format,
            self.compression,
            None if self.encoding == "UTF-8" else self.encoding,
            {True: "with a header", False: "no header", None: None}[self.header],
            f"column {self.column}" if self.column else None,
            self.prediction,
        ]
        return ", ".join(filter(None, parts))

    def skips(self) -> list[str]:
        """A phrase for each reason why lines were left out."""
        return [skipped.describe(reason) for reason, skipped in self.skipped.items()]

    def announce(self, trace: Trace) -> None:
        """Print a line that says what was read and how, and one for each warning."""
        size = f"{'the first ' if self.limited else ''}{counted(len(trace), 'request')}"
        skipped = f"; skipped {', '.join(self.skips())}" if self.skipped else ""
        notice(f"Read {self.source} as {self.how()}: {size}, {counted(trace.n, 'item')}{skipped}")
        for warning in self.warnings:
            notice(warning)


def ignored_as(key: str) -> str:
    """The reason under which a report counts the requests that `--ignore` left out for a key."""
    return f"ignored as {key!r}"


def log_advice(lines: Iterable[str]) -> str:
    """A sentence to end a message with, giving the `--pattern` for a web log's paths.

    It is empty unless one of the lines quotes a web request.
    """
    starts = (line[:LINE_START] for line in lines if "HTTP" in line)
    logged = any(re.search(f"{_LOGGED_PATH}.* HTTP/", start) for start in starts)
    option = shell_command("--pattern", _LOGGED_PATH)
    return f". {option} takes its requests' paths" if logged else ""


def misreading_warnings(trace: Trace, options: ReadOptions, report: ReadReport) -> Iterator[str]:
    """A warning for each sign that the keys are not what the user meant, as a header among them.

    Raises InputError if the lines are plainly whole records rather than keys.
    """
    for key in options.ignore:
        if ignored_as(key) not in report.skipped:
            yield f"--ignore {key!r} left nothing out; it takes a whole key, not a pattern"
    if report.format in ("native", "bytes", "words"):
        return
    if report.column and not options.pattern and (advice := log_advice(trace.names[:_KEYS_JUDGED])):
        yield f"column {report.column} holds lines of a web log{advice}"
    if (report.format, report.column) == ("log", "target") and trace.names[0].startswith("/"):
        yield "no host was found beside the first request; --pattern REGEX takes it from anywhere"
    # isdigit is the quicker test, and settles most keys.
    words = list(islice(filterfalse(NUMBER.fullmatch, filterfalse(str.isdigit, trace.names)), 6))
    first, last = trace.names[0], trace.names[-1]
    by_line = report.format == "lines" and not (options.pattern or report.header)
    assumed_no_header = (by_line or report.header is False) and options.header is None
    if by_line and not options.format and first.startswith("# "):
        option = shell_command("--pattern", "^[^#].*")
        yield f"lines that start with # are not only at the top, so they count; {option} skips them"
    elif assumed_no_header and _is_odd_one_out(trace, 0):
        key = visible(first, 30)
        yield f"the first key, {key!r}, is unlike the others; if it is a header, add --header"
    elif 0 < len(words) <= min(5, trace.n // 3):
        keys = ", ".join(repr(visible(key, 30)) for key in words)
        yield f"every key is a number except {keys}; --ignore KEY leaves out what is no request"
    if (by_line or report.header is not None) and not report.limited and _is_odd_one_out(trace, -1):
        option = shell_command("--ignore", visible(last))
        yield f"the last key is unlike the others; if it is a total or a footer, add {option}"
    if len(trace) >= 10 and trace.n >= 0.95 * len(trace):
        keys_judged = trace.names[:_KEYS_JUDGED]
        records = np.mean([" " in key and any(map(str.isdigit, key)) for key in keys_judged])
        require(
            bool(records < 0.5) or not by_line or bool(options.format) or report.limited,
            f"{report.source}: hardly any line repeats; --pattern REGEX or --column N takes "
            "the key from each, and --format lines takes each whole line as a key",
        )
        if len(trace) >= 50:
            yield "hardly any key repeats; check --format, --column and --pattern"


def _is_odd_one_out(trace: Trace, end: int) -> bool:
    """Whether the first key (`end` = 0) or the last (-1) looks like a header or a total.

    It must occur once, and either that is rare or it has a trait that sets it apart.
    """
    item = trace.requests[end]
    key = trace.names[item]
    others = [name for name in trace.names[:_KEYS_JUDGED] if name != key]
    unlike = len(others) > 2 and any(
        all(bool(re.match(trait, key)) != bool(re.match(trait, name)) for name in others)
        for trait in _TRAITS
    )
    counts = np.bincount(trace.requests[:10_000])
    rare = np.count_nonzero(counts == 1) <= min(counts.sum() / 20, 5)
    return bool(unlike or rare) and np.count_nonzero(trace.requests == item) == 1
