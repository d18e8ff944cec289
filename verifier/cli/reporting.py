"""What all of `verify`'s commands share: their options, and how a job becomes output."""

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from lutui.cli import options
from lutui.cli.console import print_json
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.files import check_folder

if TYPE_CHECKING:
    from verifier.report import Report

Job = Iterator["Report"]  # the report so far, again and again; the last one is final

UNDECIDED = 3
DEFAULT_FOLDER = "lutui-witnesses"


def reported(command: Callable[..., Job]) -> Callable[..., int]:
    """Run the job that `command` returns, print its report, and give the exit status."""

    @click.option(
        "--out",
        metavar="DIR",
        default=DEFAULT_FOLDER,
        show_default=True,
        type=click.Path(file_okay=False),
        help="Where to save witnesses.",
    )
    @click.option("--watch", is_flag=True, help="Follow the claims on a live dashboard.")
    @options.as_json
    @functools.wraps(command)
    def run(out: str, watch: bool, as_json: bool, **settings: Any) -> int:
        from verifier.cli import output
        from verifier.witnesses import saving

        if out != DEFAULT_FOLDER:  # a read-only working folder must not stop a check that holds
            check_folder(out)
        job = command(**settings)
        if watch:
            from verifier.cli.dashboard import watched

            report, finished = watched(job)
        else:
            report, finished = _followed(job)
        if report is None:
            raise click.Abort
        if not finished:
            progress.notice("Stopped early; this is what was found so far")
        paths: list[str | None] = [None] * len(report.findings)
        try:
            report, paths = saving.saved(report, out)
        except (OSError, InputError) as error:  # the verdicts still stand
            progress.notice(f"No trace was saved ({error}); give another folder with --out")
        if as_json:
            print_json(output.as_json(report, paths) | {"finished": finished})
        else:
            output.print_report(report)
        return report.exit_status or (0 if finished else UNDECIDED)

    return run


def _followed(job: Job) -> tuple["Report | None", bool]:
    report = None
    try:
        for report in job:  # noqa: B007  (the last one is wanted, even after Ctrl-C)
            pass
    except KeyboardInterrupt:
        return report, False
    return report, True


def subject_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option(
            "--smooth-additive", metavar="TERM", help="Another additive term, for smoothness."
        ),
        click.option(
            "--additive", metavar="TERM", help="The b in cost ≤ c·OPT + b and c·PRED + b, as n^2."
        ),
        click.option(
            "--robust", metavar="BOUND", help="Your bound on cost/OPT, as 4/eps or 2-2/(n+1)."
        ),
        click.option("--smooth", metavar="BOUND", help="Your bound on cost/PRED, as 1+3eps."),
        algorithm,
    ):
        command = option(command)
    return command


algorithm = click.option(
    "--algorithm",
    metavar="SPEC",
    help="Check a rival, or your own mine.py:Name, instead of ALG.",
)
