import asyncio
import threading
import time
from pathlib import Path

import pytest

import lutui
from lutui.app.advice import AdviceScreen
from lutui.app.replay import ReplayScreen
from lutui.app.shell import Shell
from lutui.replay.run import Setup
from lutui.support import progress
from lutui.support.errors import InputError
from verifier.advice import check_ski
from verifier.checks.claims import check_claims
from verifier.cli.dashboard import ClaimTable, Dashboard
from verifier.fuzz.cases import Plan
from verifier.modes.exhaustive import verify_exhaustively
from verifier.modes.fuzz import run_plan
from verifier.report import Report, Verdict
from verifier.subject import Subject


def drive(first):
    """Runs the function below it at once, with a pilot of the app on that screen."""

    async def session(steps):
        async with Shell(first).run_test() as pilot:
            await steps(pilot)

    return lambda steps: asyncio.run(session(steps))


async def until(pilot, condition):
    deadline = time.monotonic() + 300  # only so that a hang ends
    while not condition():
        assert time.monotonic() < deadline
        await pilot.pause(0.02)


async def opened(pilot, id):
    """The screen that Enter opens on that claim."""
    dashboard = pilot.app.screen
    row = [finding.claim.id for finding in dashboard.findings].index(id)
    dashboard.query_one(ClaimTable).move_cursor(row=row)
    await pilot.press("enter")
    await until(pilot, lambda: pilot.app.screen is not dashboard and pilot.app.screen.view)
    return pilot.app.screen


async def verified(pilot):
    await until(pilot, lambda: pilot.app.screen.view)
    await pilot.press("V")
    await until(pilot, lambda: pilot.app.screen.finished or pilot.app.screen.failure)
    return {finding.claim.id: finding for finding in pilot.app.screen.findings}


def test_a_witness_opens_from_the_dashboard_and_leaving_keeps_it():
    job = run_plan(Plan(Subject.named("pred"), k=2, paid=False), seconds=600, workers=1)
    dashboard = Dashboard(job)

    @drive(dashboard)
    async def _(pilot):
        await until(pilot, lambda: any(finding.witness for finding in dashboard.findings))
        witness = (await opened(pilot, "robustness")).view.run.witness
        assert (witness.claim, witness.holds) == ("robustness", None)
        await pilot.press("escape")
        assert (await opened(pilot, "smoothness")).view.run.witness.holds

    assert not dashboard.finished and dashboard.report.exit_status == 1


def test_a_proved_claim_opens_at_a_request_that_comes_as_close():
    *_, report = verify_exhaustively(Subject.named(), 4, 2, paid=False)
    proved = [f for f in report.findings if f.verdict is Verdict.PROVED and f.closest]
    assert proved
    for finding in proved:
        subject, id = Subject.named(), finding.claim.id
        again = check_claims(subject, subject.scenario(finding.closest_trace), only=[id])
        assert again.findings[id].closest == pytest.approx(finding.closest)


def test_a_claim_of_the_lecture_notes_opens_in_their_viewer():
    @drive(Dashboard(iter([Report(check_ski(dearest=4))])))
    async def _(pilot):
        await until(pilot, lambda: pilot.app.screen.finished)
        screen = await opened(pilot, "ski-no-advice")
        assert isinstance(screen, AdviceScreen) and screen.step == screen.view.steps
        assert (screen.view.run.price, screen.view.run.cost) == (4, 7)


def test_a_key_verifies_the_open_trace_as_the_command_does(cli):
    claims = cli("verify", "trace", "demo", "--eps", "1/2", "--json").json["claims"]

    @drive(first := ReplayScreen(Setup.of("demo", eps="1/2")))
    async def _(pilot):
        found = await verified(pilot)
        assert [(id, f.verdict, f.detail) for id, f in found.items()] == [
            (claim["id"], claim["verdict"], claim["detail"]) for claim in claims
        ]
        view = (await opened(pilot, "per-request")).view
        assert found["per-request"].detail.startswith(f"request {view.cursor.number}:")
        assert view.run.trace.names == first.view.run.trace.names
        await pilot.press("escape", "escape")
        assert pilot.app.screen is first


def test_a_users_primary_class_is_verified_and_its_refutation_opens(cli):
    Path("lazy.py").write_text("class Stays:\n def serve(self, r):\n  assert r.number < 70\n")
    trace = lutui.from_keys([*"abcdefghijkl", *"l" * 60], scores=range(72))

    @drive(ReplayScreen(Setup(lambda seed: trace, algorithm="lazy.py:Stays")))
    async def _(pilot):
        found = await verified(pilot)
        assert {id: each.verdict for id, each in found.items()} == {"assertions": Verdict.REFUTED}
        run = (await opened(pilot, "assertions")).view.run
        assert (run.primary, list(run.trace.names)) == ("lazy.py:Stays", [*"abcdefghijkl"])


@pytest.mark.parametrize("fails", [False, True])
def test_leaving_stops_the_job_and_its_error_leaves_the_app_open(fails):
    ended = threading.Event()

    def job():
        try:
            with progress.task("Working") as advance:
                while not fails:
                    advance(1)
                    time.sleep(0.01)
                    yield Report()
            raise InputError("[b]broken")
        finally:
            ended.set()

    @drive(first := AdviceScreen())
    async def _(pilot):
        await pilot.app.push_screen(dashboard := Dashboard(job()))
        await until(pilot, lambda: dashboard.failure == "[b]broken" if fails else dashboard.report)
        await pilot.press("enter", "escape")
        await until(pilot, ended.is_set)
        assert pilot.app.screen is first


def test_watching_needs_a_terminal(cli):
    result = cli("verify", "mutants", "--watch")
    assert result.status == 2 and "needs a terminal" in result.err
