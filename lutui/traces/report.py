"""How a file was read, and the signs that this was not as its owner meant."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import filterfalse, islice
from typing import NamedTuple

import numpy as np

from lutui.engine.trace import Trace
from lutui.support.progress import notice
from lutui.support.read_options import ReadOptions
from lutui.support.spec import require
from lutui.support.text import counted, shell_command, visible

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?")
_LOGGED_PATH = '"[A-Z]+ (?:https?://[^/ ]*)?([^ ?"]+)'  # as a --pattern, gives the path
# What may set a header or a total apart from keys. pandas calls a column with no name 0.
_TRAITS = r"[A-Z]", r"\W", r".*\d", r".*/", r"[01]$", r"(?i).*total"


class Skipped(NamedTuple):
    lines: int
    first: int | None  # the first such line, where the format has lines


@dataclass
class ReadReport:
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
        if lines:
            before = self.skipped.get(reason, Skipped(0, first))
            self.skipped[reason] = Skipped(before.lines + lines, before.first)

    def warn(self, warning: str) -> None:
        self.warnings.append(f"{self.source}: {warning}")

    def how(self) -> str:
        parts = [
            self.format,
            self.compression,
            None if self.encoding == "UTF-8" else self.encoding,
            None if self.header is None else "with a header" if self.header else "no header",
            self.column and f"column {self.column}",
            self.prediction,
        ]
        return ", ".join(filter(None, parts))

    def skips(self) -> list[str]:
        return [
            f"{lines:,} {reason}"
            + (f" ({'first at ' if lines > 1 else ''}line {first:,})" if first else "")
            for reason, (lines, first) in self.skipped.items()
        ]

    def announce(self, trace: Trace) -> None:
        """Tell the user in one line, and in one more for anything that looks wrong."""
        size = f"{'the first ' if self.limited else ''}{counted(len(trace), 'request')}"
        skipped = f"; skipped {', '.join(self.skips())}" if self.skipped else ""
        notice(f"Read {self.source} as {self.how()}: {size}, {counted(trace.n, 'item')}{skipped}")
        for warning in self.warnings:
            notice(warning)


def ignored_as(key: str) -> str:
    return f"ignored as {key!r}"


def log_advice(lines: Iterable[str]) -> str:
    """A sentence that gives the pattern for paths, if any of the lines quotes a web request."""
    logged = any(re.search(f"{_LOGGED_PATH}.* HTTP/", s[:2000]) for s in lines if "HTTP" in s)
    option = shell_command("--pattern", _LOGGED_PATH)
    return f". {option} takes its requests' paths" if logged else ""


def misreading_signs(trace: Trace, options: ReadOptions, report: ReadReport) -> Iterator[str]:
    """Warnings, or an error if the lines are plainly records rather than keys."""
    for key in options.ignore:
        if ignored_as(key) not in report.skipped:
            yield f"--ignore {key!r} left nothing out; it takes a whole key, not a pattern"
    if report.format in ("native", "bytes", "words"):
        return
    if report.column and not options.pattern and (advice := log_advice(trace.names[:300])):
        yield f"column {report.column} holds lines of a web log{advice}"
    if (report.format, report.column) == ("log", "target") and trace.names[0].startswith("/"):
        yield "no host was found beside the first request; --pattern REGEX takes it from anywhere"
    odd = list(islice(filterfalse(NUMBER.fullmatch, filterfalse(str.isdigit, trace.names)), 6))
    first, last = trace.names[0], trace.names[-1]
    by_line = report.format == "lines" and not (options.pattern or report.header)
    guessed = (by_line or report.header is False) and options.header is None
    if by_line and not options.format and first.startswith("# "):
        option = shell_command("--pattern", "^[^#].*")
        yield f"lines that start with # are not only at the top, so they count; {option} skips them"
    elif guessed and _stands_out(trace, 0):
        key = visible(first, 30)
        yield f"the first key, {key!r}, is unlike the others; if it is a header, add --header"
    elif 0 < len(odd) <= min(5, trace.n // 3):
        keys = ", ".join(repr(visible(key, 30)) for key in odd)
        yield f"every key is a number except {keys}; --ignore KEY leaves out what is no request"
    if (by_line or report.header is not None) and not report.limited and _stands_out(trace, -1):
        option = shell_command("--ignore", visible(last))
        yield f"the last key is unlike the others; if it is a total or a footer, add {option}"
    if len(trace) >= 10 and trace.n >= 0.95 * len(trace):
        fields = np.mean([" " in key and any(map(str.isdigit, key)) for key in trace.names[:300]])
        require(
            bool(fields < 0.5) or not by_line or bool(options.format) or report.limited,
            f"{report.source}: hardly any line repeats; --pattern REGEX or --column N takes "
            "the key from each, and --format lines takes each whole line as a key",
        )
        if len(trace) >= 50:
            yield "hardly any key repeats; check --format, --column and --pattern"


def _stands_out(trace: Trace, end: int) -> bool:
    """Whether the key at this end occurs once, and either that is rare or the key looks odd."""
    item, counts = trace.requests[end], np.bincount(trace.requests[:10_000])
    key = trace.names[item]
    others = [name for name in trace.names[:300] if name != key]
    unlike = len(others) > 2 and any(
        all(bool(re.match(trait, key)) != bool(re.match(trait, name)) for name in others)
        for trait in _TRAITS
    )
    rare = np.count_nonzero(counts == 1) <= min(counts.sum() / 20, 5)
    return bool(unlike or rare) and np.count_nonzero(trace.requests == item) == 1
