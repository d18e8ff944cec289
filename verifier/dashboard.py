"""`--watch`: the claims as they stand, while the job runs."""

import time
from collections.abc import Iterator
from typing import ClassVar

import click
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import DataTable, Footer, Static

from lutui.app.replay import ReplayScreen
from lutui.app.shell import require_terminal, show
from lutui.app.worker import Worker
from lutui.errors import InputError
from lutui.text import visible
from lutui.verdicts import Finding, Report
from verifier.output import settings_line, verdict_text

GAUGE = 12


class Claims(DataTable[Text]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "select_cursor", "Open the witness")]


class Dashboard(Screen[None]):
    DEFAULT_CSS = """
    Dashboard #status { height: auto; padding: 0 1; background: $panel; }
    Dashboard Claims { height: 1fr; }
    Dashboard Claims:focus > .datatable--cursor { color: $foreground; background: $primary 25%; }
    Dashboard #detail { height: 7; padding: 0 1; border-top: solid $primary; }
    """

    def __init__(self, job: Iterator[Report]) -> None:
        super().__init__()
        self.job, self.worker = job, Worker(self)
        self.report: Report | None = None  # the job's latest
        self.failure: str | None = None
        self.finished = False
        self.findings, self._started, self._seconds = list[Finding](), time.monotonic(), 0.0

    def compose(self) -> ComposeResult:
        yield Static(id="status")
        yield Claims(cursor_type="row", cursor_foreground_priority="renderable")
        yield Static(id="detail")
        yield Footer()

    def on_mount(self) -> None:
        self.query_one(Claims).add_columns("verdict", "claim", "share of its bound", "source")
        self.worker.start("Starting", self._follow, self._finish, self._fail)
        self.catch_up()
        self.set_interval(0.2, self.catch_up)

    def on_unmount(self) -> None:
        self.worker.cancel(patience=5)  # for the job to end its processes

    def _follow(self) -> None:
        for report in self.job:
            self.report = report

    def _finish(self, _: None) -> None:
        self.finished = True

    def _fail(self, message: str) -> None:
        self.failure = message
        self.app.exit()

    def catch_up(self) -> None:
        report, table = self.report or Report(), self.query_one(Claims)
        self._seconds = self._seconds if self.finished else time.monotonic() - self._started
        doing = self.worker.status or "Finished; q prints the report"
        status = Text(visible(f"{doing} · {self._seconds:.0f} s") + "\n", "bold")
        self.query_one("#status", Static).update(status + Text(settings_line(report), "not bold"))
        if report.findings != self.findings:
            self.findings, row = list(report.findings), table.cursor_row
            table.clear()
            for finding in self.findings:
                claim = finding.claim
                table.add_row(
                    verdict_text(finding), Text(claim.id), _gauge(finding), Text(claim.source)
                )
            table.move_cursor(row=row)

    @property
    def selected(self) -> Finding | None:
        return self.findings[self.query_one(Claims).cursor_row] if self.findings else None

    def on_data_table_row_highlighted(self) -> None:
        if finding := self.selected:
            lines = (finding.scope, finding.detail, finding.replay or "")
            text = Text(visible(finding.claim.statement) + "\n", "bold")
            text.append("\n".join(map(visible, lines)), "not bold")
            self.query_one("#detail", Static).update(text)

    def on_data_table_row_selected(self) -> None:
        if (finding := self.selected) and finding.witness is not None:
            self.app.push_screen(ReplayScreen(finding.witness))
        else:
            self.notify("Only a refuted claim about list update has a witness")


def _gauge(finding: Finding) -> Text:
    if finding.closest is None:
        return Text()
    filled = round(min(finding.closest, 1) * GAUGE)
    return Text(f"{'━' * filled}{'·' * (GAUGE - filled)} {finding.closest:5.0%}")


def watched(job: Iterator[Report]) -> tuple[Report | None, bool]:
    """The job's last report, and whether the job had finished when the user left."""
    require_terminal("lutui verify, without --watch")
    dashboard = Dashboard(job)
    if status := show(dashboard):
        raise click.exceptions.Exit(status)
    if dashboard.failure is not None:
        raise InputError(dashboard.failure)
    return dashboard.report, dashboard.finished
