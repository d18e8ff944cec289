"""Results go to stdout; progress and notices go to stderr."""

import json
import math
import sys
import time
from bisect import bisect
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import TYPE_CHECKING

import click

from lutui.support import progress
from lutui.support.progress import Advance, Listener
from lutui.support.text import visible

if TYPE_CHECKING:
    from rich.console import Console, Group
    from rich.live import Live

QUIET_SECONDS = 0.5  # shorter work shows no bar
SETTLED_SECONDS = 5  # by now an estimate is worth writing down
SAMPLE_SECONDS = 0.1  # between the notes of how far a task is
STEADY_SECONDS, STEADY_WITHIN = 1.5, 1.5  # for so long, its pace must vary by at most this factor
LONG_SECONDS = 20  # longer work says what would shorten it
MAX_PREVIEWS = 16
PIPED_WIDTH = 200


def console(stderr: bool = False) -> "Console":
    """A Rich console that takes strings as plain text, and does not wrap when piped."""
    from rich.console import Console

    class Plain(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # Rich would exit with status 1, which means "refuted"

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else PIPED_WIDTH
    return Plain(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def print_json(result: object) -> None:
    click.echo(json.dumps(result, default=str))


class Terminal(Listener):
    """Shows notices and progress on stderr. Only the outermost task gets a bar, if it is long."""

    def __init__(self) -> None:
        self._bar: _Bar | None = None

    def notice(self, message: str) -> None:
        """Print a message on stderr."""
        print(visible(message), file=sys.stderr)

    def advise(self, shorter: str) -> None:
        """Note the options that would shorten the task, for its bar to suggest."""
        if self._bar:
            self._bar.shorter = shorter

    def preview(self, result: str) -> None:
        """Add an early result to the lines above the bar."""
        if self._bar:
            self._bar.previews.append(result)

    @contextmanager
    def task(self, label: str, total: float | None) -> Iterator[Advance]:
        """Show a task's progress while the block runs, and yield the function that advances it."""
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
    """One task's progress: a live bar on a terminal, or an occasional line in a log."""

    def __init__(self, label: str, total: float | None) -> None:
        self.label = label
        self.total = total
        self.shorter = ""  # the options that would shorten the task
        self.previews: list[str] = []
        self.started = time.monotonic()
        self.done = 0.0
        self.elapsed = 0.0
        self.history = [(self.started, 0.0)]  # times and work done, since the last compiling
        self.on_terminal = sys.stderr.isatty()
        self.logged_duration = 0.0  # the last estimate of the whole task that a log was given
        self.logged_at = 0.0
        self.live: Live | None = None

    def advance(self, amount: float) -> None:
        """Count so much more work as done, and show the progress once that is worth it."""
        self.done += amount
        now = time.monotonic()
        self.elapsed = now - self.started
        if progress.last_compiling() > self.history[0][0]:
            self.history = [(now, self.done)]
        elif now - self.history[-1][0] >= SAMPLE_SECONDS:
            self.history.append((now, self.done))
        if not self.on_terminal:
            self._log()
        elif not self.live and (self.total is None or self.elapsed >= QUIET_SECONDS):
            from rich.live import Live

            self.live = Live(self, console=console(True), transient=True, redirect_stdout=False)
            self.live.start(refresh=True)

    def _log(self) -> None:
        """Print the time left for a long task: once, and again only if it turns out far off."""
        whole = self.elapsed + self.seconds_left()
        settled = self.elapsed >= max(SETTLED_SECONDS, 2 * self.logged_at)
        known = self.logged_duration / 2 < whole < self.logged_duration * 2
        if settled and self.seconds_left() >= LONG_SECONDS and not known:
            self.logged_duration = whole
            self.logged_at = self.elapsed
            line = f"{self.label}: {self.estimate()}. {self.advice()}"
            print(visible(line.rstrip()), file=sys.stderr)

    def close(self) -> None:
        if self.live:
            self.live.stop()

    def seconds_left(self) -> float:
        """The estimated time to finish, or 0 until the pace has been steady.

        That is, about the same in each third of the time since anything was last compiled.
        """
        (start, first), (end, last) = self.history[0], self.history[-1]
        if not self.total or end - start < STEADY_SECONDS:
            return 0
        times = [start + (end - start) * third / 3 for third in range(4)]
        marks = [self.history[max(bisect(self.history, (at, math.inf)) - 1, 0)][1] for at in times]
        thirds = [after - before for before, after in pairwise(marks)]
        if not 0 < max(thirds) <= STEADY_WITHIN * min(thirds):
            return 0
        return (end - start) * max(self.total - self.done, 0) / (last - first)

    def estimate(self) -> str:
        """The time left in words, or an empty string if it is unknown or under a second."""
        if progress.last_compiling() > time.monotonic() - 2 * QUIET_SECONDS:
            return "compiling"
        left = self.seconds_left()
        if left < 1:
            return ""
        if left < 90:
            return f"about {left:.0f} s left"
        if left < 7200:
            return f"about {left / 60:.0f} min left"
        return f"about {left / 3600:,.0f} hours left"

    def advice(self) -> str:
        """A sentence on how to shorten the task, or an empty string if it is not long."""
        long = self.elapsed + self.seconds_left() >= LONG_SECONDS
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
