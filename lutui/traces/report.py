"""How a file was read, and the signs that this was not as its owner meant."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import filterfalse, islice
from typing import NamedTuple

from lutui.engine.trace import Trace
from lutui.progress import notice
from lutui.read_options import ReadOptions
from lutui.text import counted, shell_command, visible

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?")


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
            + (f" ({'first at ' * (lines > 1)}line {first:,})" if first else "")
            for reason, (lines, first) in self.skipped.items()
        ]

    def announce(self, trace: Trace) -> None:
        """Tell the user in one line, and in one more for anything that looks wrong."""
        size = f"{'the first ' * self.limited}{counted(len(trace), 'request')}"
        skipped = f"; skipped {', '.join(self.skips())}" if self.skipped else ""
        notice(f"Read {self.source} as {self.how()}: {size}, {counted(trace.n, 'item')}{skipped}")
        for warning in self.warnings:
            notice(warning)


def ignored_as(key: str) -> str:
    return f"ignored as {key!r}"


def misreading_signs(trace: Trace, options: ReadOptions, report: ReadReport) -> Iterator[str]:
    for key in options.ignore:
        if ignored_as(key) not in report.skipped:
            yield f"--ignore {key!r} left nothing out; it takes a whole key, not a pattern"
    if report.format in ("native", "bytes", "words"):
        return
    odd = list(islice(filterfalse(NUMBER.fullmatch, filterfalse(str.isdigit, trace.names)), 6))
    advice = "if that is no request, leave it out with --ignore KEY"
    by_line = report.format == "lines" and not (options.pattern or report.header)
    if by_line and not options.format and trace.names[0].startswith("# "):
        option = shell_command("--pattern", "^[^#].*")
        yield f"lines that start with # are not only at the top, so they count; {option} skips them"
    elif 0 < len(odd) <= min(5, trace.n // 3):
        keys = ", ".join(repr(visible(key, 30)) for key in odd)
        yield f"every key is a number except {keys}; {advice}"
    elif trace.names[-1] == "```":
        yield f"it ends in a Markdown fence; {advice}"
    elif by_line and options.header is None and _starts_oddly(trace):
        first = visible(trace.names[0], 30)
        yield f"the first line, {first!r}, is unlike the others; if it is a header, add --header"
    if len(trace) >= 50 and trace.n >= 0.95 * len(trace):
        few = "hardly any" if trace.n < len(trace) else "no"
        yield f"{few} key repeats; check --format, --column and --pattern"


def _starts_oddly(trace: Trace) -> bool:
    """A name above paths, or the 0 that pandas calls a column with no name."""
    first, *rest = trace.names[:100]
    paths = "/" not in first and all("/" in key for key in rest)
    unnamed = first == "0" and not any(map(NUMBER.fullmatch, rest))
    return len(rest) > 2 and (paths or unnamed) and bool(trace.requests[1:].all())
