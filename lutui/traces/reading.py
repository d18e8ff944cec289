"""What the user asked of a reader, and its account of what it did."""

from dataclasses import dataclass, field
from typing import NamedTuple

from lutui.engine.trace import Trace
from lutui.progress import notice
from lutui.text import counted


@dataclass(frozen=True)
class Options:
    format: str | None = None
    column: str | None = None
    header: bool | None = None
    score_column: str | None = None
    position_column: str | None = None
    limit: int | None = None
    ignore: tuple[str, ...] = ()

    @property
    def prediction_column(self) -> str | None:
        return self.position_column if self.score_column is None else self.score_column


class Skipped(NamedTuple):
    lines: int
    first: int | None  # the first such line, where the format has lines


@dataclass
class Reading:
    """How a source was read."""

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
