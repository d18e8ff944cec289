import asyncio

import lutui
from lutui.app.replay import ReplayScreen
from lutui.app.shell import Shell
from verifier.dashboard import Claims, Dashboard
from verifier.fuzz.attack import Plan
from verifier.fuzz.campaign import fuzz
from verifier.subject import Subject


def test_a_witness_opens_from_the_dashboard_and_leaving_keeps_it():
    job = fuzz(Plan(Subject.named("pred"), k=2, paid=False), seconds=600, workers=1)
    dashboard = Dashboard(job)

    async def drive():
        app = Shell(dashboard)
        async with app.run_test() as pilot:
            while not any(finding.witness for finding in dashboard.findings):
                assert dashboard.worker.status
                await pilot.pause(0.1)
            assert dashboard.query_one(Claims).row_count == 3
            await pilot.press("enter")
            assert app.screen is dashboard  # that claim held
            await pilot.press("down", "down", "enter")
            assert isinstance(app.screen, ReplayScreen)
            await pilot.press("escape")
            assert app.screen is dashboard

    asyncio.run(drive())
    assert not dashboard.finished
    assert dashboard.report.exit_status == 1
    assert isinstance(dashboard.report.findings[-1].witness, lutui.Trace)


def test_watching_needs_a_terminal(cli):
    result = cli("verify", "mutants", "--watch")
    assert result.status == 2 and "needs a terminal" in result.err
