"""The claims as they stand while a job runs: `verify --watch`, and the app's key to verify."""

import time
from dataclasses import replace
from typing import ClassVar

import click
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import Screen
from textual.widgets import DataTable, Footer, Static

from lutui.app.advice import AdviceScreen
from lutui.app.replay import ReplayScreen
from lutui.app.shell import require_terminal, show
from lutui.app.widgets import ClosesOnce
from lutui.app.worker import Worker, tell
from lutui.engine.claims import PAPERS_BOUNDS
from lutui.replay.run import Run, Setup
from lutui.support.errors import InputError
from lutui.support.spec import is_users, require
from lutui.support.text import visible
from verifier.cli.output import settings_line, verdict_text
from verifier.report import Finding, Job, Report, Verdict

GAUGE = 10  # characters
CANCEL_TIMEOUT = 5  # seconds for a job to end its processes
MEANINGS = {
    Verdict.PROVED: ("success", "every case in this scope was checked"),
    Verdict.HELD: ("success", "no violation in what was tried"),
    Verdict.REFUTED: ("error", "there is a counterexample"),
    Verdict.VACUOUS: ("secondary", "it could not have failed here"),
    Verdict.NOT_APPLICABLE: ("secondary", "its hypothesis is not met"),
    Verdict.INCONCLUSIVE: ("warning", "what was tried does not decide it"),
}


class ClaimTable(DataTable[Text]):
    """The dashboard's table, with a row for each claim."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "select_cursor", "Open the run")]


class Dashboard(ClosesOnce[None]):
    """A screen that runs a job, with a table of its findings so far."""

    DEFAULT_CSS = """
    Dashboard #status { height: auto; padding: 0 1; background: $panel; }
    ClaimTable { height: 1fr; scrollbar-size: 0 1; }
    ClaimTable:focus > .datatable--cursor { color: $foreground; background: $primary 25%; }
    Dashboard #detail { height: 7; padding: 0 1; border-top: solid $primary; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "Back")]

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job, self.worker = job, Worker(self)
        self.report: Report | None = None  # the job's latest
        self.failure: str | None = None
        self.finished = False
        self.findings: list[Finding] = []  # those in the table
        self._started, self._seconds = time.monotonic(), 0.0

    @property
    def _alone(self) -> bool:
        """Whether it is the command's own screen, with no app to go back to."""
        return self is self.app.screen_stack[0]

    def compose(self) -> ComposeResult:
        yield Static(id="status")
        yield ClaimTable(cursor_type="row", cursor_foreground_priority="renderable")
        yield Static(id="detail")
        yield Footer()

    def on_mount(self) -> None:
        self._timeout = CANCEL_TIMEOUT if self._alone else 0
        self.worker.start("Verifying", self._run_job, self._finish, self._fail)
        self.app.theme_changed_signal.subscribe(self, lambda _: self._fill_table())
        self._show_latest()
        self.set_interval(0.2, self._show_latest)

    def on_unmount(self) -> None:
        self.worker.cancel(self._timeout)

    def action_close(self) -> None:
        self.dismiss()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Disable Back where there is no app to go back to."""
        return action != "close" or not self._alone

    def _run_job(self) -> None:
        """Run the job on the worker's thread, keeping its latest report."""
        for report in self.job:
            self.report = report

    def _finish(self, _: None) -> None:
        """Note that the job has ended, and show its last report."""
        self.finished = True
        self._show_latest()

    def _fail(self, message: str) -> None:
        """Show the job's error; or, as the command's own screen, leave so that it is printed."""
        self.failure = message
        if self._alone:
            self.app.exit()
        else:
            self._show_latest()

    def _show_latest(self) -> None:
        """Bring the status line and the table up to date with the job's latest report."""
        report = self.report or Report()
        if self.worker.status:
            self._seconds = time.monotonic() - self._started
        done = "Finished; q prints the report" if self._alone else "Finished"
        doing = visible(f"{self.failure or self.worker.status or done} · {self._seconds:.0f} s")
        status = Content.assemble((f"{doing}\n", "bold"), settings_line(report))
        self.query_one("#status", Static).update(status)
        if report.findings != self.findings:
            self.findings = list(report.findings)
            self._fill_table()

    def _fill_table(self) -> None:
        """Write a row for each finding, keeping the cursor where it was."""
        table = self.query_one(ClaimTable)
        row, scrolled = table.cursor_row, table.scroll_y
        table.clear(columns=True).add_columns("verdict", "claim", "share of its bound", "source")
        for finding in self.findings:
            claim, verdict = finding.claim, verdict_text(finding)
            role = "accent" if "erratum" in verdict else MEANINGS[finding.verdict][0]
            verdict.style = self.app.theme_variables[f"text-{role}"][:7].removeprefix("ansi_")
            names = (Text(visible(name)) for name in (claim.id, _gauge(finding), claim.source))
            table.add_row(verdict, *names)
        table.scroll_y = scrolled
        table.move_cursor(row=row)
        self.on_data_table_row_highlighted()

    @property
    def selected(self) -> Finding | None:
        """The finding under the table's cursor."""
        return self.findings[self.query_one(ClaimTable).cursor_row] if self.findings else None

    def on_data_table_row_highlighted(self) -> None:
        """Show the details of the finding under the cursor."""
        if finding := self.selected:
            meaning = f"{finding.verdict}: {MEANINGS[finding.verdict][1]} ({finding.scope})"
            lines = "\n".join(map(visible, (finding.detail, meaning, finding.replay or "")))
            text = Content.assemble((visible(finding.claim.statement) + "\n", "bold"), lines)
            self.query_one("#detail", Static).update(text)

    def on_data_table_row_selected(self) -> None:
        """Open the run that refutes the selected claim, or that came closest to it."""
        if self.is_active and (finding := self.selected):
            if screen := _screen_for(finding):
                self.app.push_screen(screen)
            else:
                why = finding.detail or finding.scope
                tell(self, f"No single run shows {finding.claim.id}: {why}")


def _screen_for(finding: Finding) -> Screen[None] | None:
    """A screen that replays the finding's witness or closest run, if it has one."""
    if finding.advice_run is not None:
        return AdviceScreen(finding.advice_run, finished=True)
    trace = finding.witness or finding.closest_trace
    if trace is None or trace.witness is None:
        return None
    # The user named this class for the job, so it may be loaded, as a file's may not.
    own = trace.witness.algorithm if is_users(trace.witness.algorithm) else None
    return ReplayScreen(Setup(lambda seed: trace, algorithm=own))


def _gauge(finding: Finding) -> str:
    """A bar and a percentage for how much of its bound the claim used."""
    if finding.closest is None:
        return ""
    filled = round(max(min(finding.closest, 1), 0) * GAUGE)
    share = f"{finding.closest:.0%}" if finding.closest < 100 else "over"
    return f"{'━' * filled}{'·' * (GAUGE - filled)} {share:>5}"


def watch_on_dashboard(job: Job) -> tuple[Report | None, bool]:
    """Run the job on a dashboard. Returns its last report, and whether it had finished."""
    require_terminal("lutui verify, without --watch")
    dashboard = Dashboard(job)
    if status := show(dashboard):
        raise click.exceptions.Exit(status)
    if dashboard.failure is not None:
        raise InputError(dashboard.failure)
    return dashboard.report, dashboard.finished


def verdicts_on(run: Run) -> Dashboard:
    """A dashboard that verifies the app's open trace with its primary algorithm, for key V."""

    def job() -> Job:
        """Check the open trace. It runs on the dashboard's worker."""
        from verifier.modes.trace import verify_trace
        from verifier.subject import Subject  # here, so that the screen does not wait for them

        subject = Subject.for_trace(run.trace, run.primary, cost_model=run.cost_model)
        papers_ids = [bound.id for bound in PAPERS_BOUNDS]
        about_papers = run.witness is not None and run.witness.claim in papers_ids
        subject = replace(subject, tries_papers_bounds=about_papers)
        require(
            bool(subject.claims),
            f"{run.labels[run.primary]} claims no bound. To try one, give lutui verify --robust",
        )
        scenario = run.scenario
        if run.played:  # the adversary's moves are in no predictor
            scenario = subject.scenario(run.as_trace(), seed=scenario.seed)
        yield from verify_trace(subject, scenario, to_share=False)

    return Dashboard(job())
