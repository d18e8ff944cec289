"""Results go to stdout; progress and notices go to stderr."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from lutui.support.progress import Advance, Listener
from lutui.support.text import visible

if TYPE_CHECKING:
    from rich.console import Console, Group
    from rich.live import Live

QUIET_SECONDS = 0.5  # shorter work shows no bar
SETTLED_SECONDS = 5  # by now an estimate is worth writing down
LONG_SECONDS = 20  # longer work says what would shorten it
MAX_PREVIEWS = 16


def console(stderr: bool = False) -> "Console":
    """A Rich console that takes strings as plain text, and does not wrap when piped."""
    from rich.console import Console

    class Plain(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # Rich would exit with status 1, which means "refuted"

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 200
    return Plain(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def print_json(result: Any) -> None:
    click.echo(json.dumps(result, default=str))


class Terminal(Listener):
    """One bar with the time left, for a task that turns out long. Tasks within it get none."""

    def __init__(self) -> None:
        self._bar: _Bar | None = None

    def notice(self, message: str) -> None:
        print(visible(message), file=sys.stderr)

    def advise(self, shorter: str) -> None:
        if self._bar:
            self._bar.shorter = shorter

    def preview(self, result: str) -> None:
        if self._bar:
            self._bar.previews.append(result)

    @contextmanager
    def task(self, label: str, total: float | None) -> Iterator[Advance]:
        if self._bar:
            yield lambda amount: None
            return
        self._bar = _Bar(label, total)
        try:
            yield self._bar.advance
        finally:
            bar, self._bar = self._bar, None
            bar.close()


class _Bar:
    def __init__(self, label: str, total: float | None) -> None:
        self.label, self.total, self.shorter = label, total, ""
        self.previews: list[str] = []
        self.started, self.done, self.elapsed = time.monotonic(), 0.0, 0.0
        self.on_terminal, self.told, self.told_at = sys.stderr.isatty(), 0.0, 0.0
        self.live: Live | None = None

    def advance(self, amount: float) -> None:
        self.done, self.elapsed = self.done + amount, time.monotonic() - self.started
        if not self.on_terminal:
            self._log()
        elif not self.live and (self.total is None or self.elapsed >= QUIET_SECONDS):
            from rich.live import Live

            self.live = Live(self, console=console(True), transient=True, redirect_stdout=False)
            self.live.start(refresh=True)

    def _log(self) -> None:
        """A log gets one line, and another only if the estimate turns out far off."""
        whole = self.elapsed + self.left()
        settled = self.elapsed >= max(SETTLED_SECONDS, 2 * self.told_at)
        if settled and self.left() >= LONG_SECONDS and not self.told / 2 < whole < self.told * 2:
            self.told, self.told_at = whole, self.elapsed
            print(visible(f"{self.label}: {self.estimate()}. {self.advice()}"), file=sys.stderr)

    def close(self) -> None:
        if self.live:
            self.live.stop()

    def left(self) -> float:
        """Seconds, or 0 where nothing can be said."""
        if not self.total or self.done <= 0:
            return 0
        return self.elapsed * max(self.total - self.done, 0) / self.done

    def estimate(self) -> str:
        left = self.left()
        unit, name = (1, "s") if left < 90 else (60, "min") if left < 7200 else (3600, "hours")
        return f"about {left / unit:,.0f} {name} left" if left >= 1 else ""

    def advice(self) -> str:
        long = self.elapsed + self.left() >= LONG_SECONDS
        return f"To shorten it: {self.shorter}" if self.shorter and long else ""

    def __rich__(self) -> "Group":
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        bar = Table.grid(padding=(0, 1))
        done = f"{min(self.done / self.total, 1):.0%}" if self.total else f"{self.done:,.0f}"
        meter = ProgressBar(self.total, self.done, width=30)
        bar.add_row(visible(self.label), meter, done, self.estimate())
        previews = map(visible, self.previews[-MAX_PREVIEWS:])
        return Group(*previews, bar, *filter(None, [visible(self.advice())]))
