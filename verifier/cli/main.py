"""The `verify` commands. Each returns its mode's job, which `reported` runs and prints.

A command imports its own mode only when it runs, so that help comes quickly and none waits for
the others to load.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from lutui.cli import options
from lutui.cli.console import print_json
from lutui.cli.source import Source, force, listing, listing_all, source_options
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.files import check_folder
from lutui.support.spec import require

if TYPE_CHECKING:
    from verifier.report import Job, Report

DEFAULT_SECONDS = 15
DEFAULT_FOLDER = "lutui-witnesses"

with_algorithms = listing(Algorithms=options.ALGORITHMS)
items = click.option("-n", type=click.IntRange(2), metavar="N", required=True, help="List length.")
one_length = click.option(
    "-n", type=click.IntRange(2, 20_000), metavar="N", help="Only this list length."
)
algorithm = click.option(
    "--algorithm",
    metavar="SPEC",
    help="Check a rival, or your own mine.py:Name, instead of ALG.",
)
robust = click.option(
    "--robust", metavar="BOUND", help="Your bound on cost/OPT, as 4/eps or 2-2/(n+1)."
)
smooth = click.option("--smooth", metavar="BOUND", help="Your bound on cost/PRED, as 1+3eps.")


def subject_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that name the algorithm under test, and the user's own bounds."""
    for option in (
        click.option(
            "--smooth-additive", metavar="TERM", help="Another additive term, for smoothness."
        ),
        click.option(
            "--additive", metavar="TERM", help="The b in cost ≤ c·OPT + b and c·PRED + b, as n^2."
        ),
        robust,
        smooth,
        algorithm,
    ):
        command = option(command)
    return command


def reported(command: Callable[..., Job]) -> Callable[..., int]:
    """Turn a function that returns a job into a command that runs it and prints its report.

    The command saves the report's traces too, and returns the exit status.
    """

    @click.option(
        "--out",
        metavar="DIR",
        default=DEFAULT_FOLDER,
        show_default=True,
        type=click.Path(file_okay=False),
        help="Where to save witnesses.",
    )
    @click.option("--watch", is_flag=True, help="Follow the claims on a live dashboard.")
    @click.option("--verbose", "-v", is_flag=True, help="Print every claim and table in full.")
    @options.as_json
    @functools.wraps(command)
    def run(out: str, watch: bool, verbose: bool, as_json: bool, **settings: Any) -> int:
        from verifier import witnesses
        from verifier.cli import output
        from verifier.report import UNDECIDED_STATUS

        if out != DEFAULT_FOLDER:  # a read-only working folder must not stop a check that holds
            check_folder(out)
        job = command(**settings)
        if watch:
            from verifier.cli.dashboard import watch_on_dashboard

            report, finished = watch_on_dashboard(job)
        else:
            report, finished = _run_until_interrupted(job)
        if report is None:
            raise click.Abort
        if not finished:
            progress.notice("Stopped early; this is what was found so far")
        paths: list[str | None] = [None] * len(report.findings)
        try:
            report, paths = witnesses.saved(report, out)
        except (OSError, InputError) as error:  # the verdicts still stand
            progress.notice(f"No trace was saved ({error}); give another folder with --out")
        if as_json:
            print_json(output.as_json(report, paths) | {"finished": finished})
        else:
            output.print_report(report, verbose)
        return report.exit_status or (0 if finished else UNDECIDED_STATUS)

    return run


def _run_until_interrupted(job: Job) -> tuple[Report | None, bool]:
    """Run the job until it ends or Ctrl-C. Returns its last report, and whether it ended."""
    report = None
    try:
        for report in job:  # noqa: B007  (the last one is wanted, even after Ctrl-C)
            pass
    except KeyboardInterrupt:
        return report, False
    return report, True


@click.command()
@options.seed
@subject_options
@options.workers
@reported
def everything(**settings: Any) -> Job:
    """Run the default suite, which `verify` does if no command is named."""
    from verifier.modes.suite import everything

    return everything(**settings)


@click.group(invoke_without_command=True, params=everything.params)
@click.pass_context
def verify(ctx: click.Context, /, **settings: Any) -> Any:
    """Prove, refute or measure the paper's claims.

    With no command, runs a little of each, for every built-in algorithm.

    Exit status: 0 fine, 1 a claim was refuted, 2 bad usage or input, 3 undecided.
    """
    if ctx.invoked_subcommand is None:
        return ctx.invoke(everything, **settings)
    for option in everything.params:
        require(
            not options.given(option.name or ""),
            f"put {option.opts[0]} after {ctx.invoked_subcommand}",
        )
    return None


@verify.command(cls=listing_all)
@source_options
@options.predictor
@options.eps
@options.seed
@options.cost_model
@subject_options
@reported
def trace(source: Source, **settings: Any) -> Job:
    """Check every claim on one trace."""
    from verifier.modes.trace import check_trace

    given = {option: value for option, value in settings.items() if options.given(option)}
    return check_trace(source.load(settings["seed"]), **given)


@verify.command(cls=with_algorithms)
@click.option(
    "--seconds",
    type=click.FloatRange(0, 1e7, min_open=True),
    metavar="S",
    help=f"Time budget.  [default: {DEFAULT_SECONDS}]",
)
@click.option(
    "--cases", type=click.IntRange(1), metavar="N", help="Case budget; repeatable exactly."
)
@one_length
@click.option("--eps", metavar="ε", help="Only this ε.  [default: from 1/2 to 1/20]")
@click.option(
    "--paid/--free",
    default=None,
    help="Let predictions pay for swaps.  [default: if its claims cover that]",
)
@options.seed
@options.cost_model
@subject_options
@options.workers
@options.scheduler
@reported
def fuzz(seconds: float | None, cases: int | None, **settings: Any) -> Job:
    """Test the claims on random and adversarial traces."""
    from verifier.modes.fuzz import fuzz

    seconds = seconds or (None if cases else DEFAULT_SECONDS)
    return fuzz(seconds=seconds, cases=cases, **settings)


@verify.command(cls=with_algorithms)
@items
@click.option("--paid", is_flag=True, help="PRED may also pay for any single swap.")
@options.eps
@options.cost_model
@subject_options
@reported
def exhaustive(**settings: Any) -> Job:
    """Prove claims for traces of any length, by visiting every state of a short list."""
    from verifier.modes.exhaustive import exhaustive

    return exhaustive(**settings)


@verify.command("worst-case", cls=with_algorithms)
@items
@click.option(
    "--against",
    type=click.Choice(["pred", "opt"], case_sensitive=False),
    default="pred",
    show_default=True,
    help="What the cost is divided by.",
)
@click.option("--paid", is_flag=True, help="Allow any lazy prediction.")
@options.eps
@options.seed
@options.cost_model
@algorithm
@reported
def worst_case(**settings: Any) -> Job:
    """Compute the exact worst ratio to PRED or OPT, on a short list."""
    from verifier.modes.worst_case import worst_case

    return worst_case(**settings)


@verify.command(cls=with_algorithms)
@click.option(
    "--algorithms",
    "--algorithm",
    metavar="SPECS",
    help="Rivals or your own, with commas between.  [default: alg,thrifty,hedge]",
)
@click.option("--eps", metavar="ε,…", help="The values of ε.  [default: 1/2,1/4,1/8,1/16]")
@click.option(
    "--effort",
    type=click.FloatRange(0, 1_000, min_open=True),
    metavar="S",
    help="For each search, in rough seconds; repeatable exactly.  [default: 1]",
)
@one_length
@click.option("--plot", metavar="FILE", help="Draw the chart as .png, .svg or .pdf.")
@force
@options.seed
@options.cost_model
@options.workers
@reported
def tradeoff(force: bool, workers: int | None, **settings: Any) -> Job:
    """Chart the worst smoothness against the worst robustness found, across ε."""
    from verifier.modes.tradeoff import tradeoff

    options.check_outputs(settings["plot"])
    given = {option: value for option, value in settings.items() if value is not None}
    return tradeoff(workers=workers, **given)


@verify.command("lower-bounds", cls=with_algorithms)
@click.option("--eps", metavar="ε", help="Only this ε.  [default: several]")
@algorithm
@reported
def lower_bounds(**settings: Any) -> Job:
    """Measure algorithms against the two lower-bound constructions."""
    from verifier.modes.lower_bounds import lower_bounds

    return lower_bounds(**settings)


@verify.command()
@click.option("--algorithm", metavar="NAME", help="Only alg, mtf, mtf-eps, thrifty, hedge or ski.")
@smooth
@robust
@click.option("--eps", metavar="ε", help="Prove your bounds only for this ε.  [default: every ε]")
@reported
def proof(**settings: Any) -> Job:
    """Prove the theorems for every list, every ε and every trace."""
    from verifier.modes.proof import proof

    return proof(**settings)


@verify.command()
@click.option(
    "--mechanical",
    is_flag=True,
    help="Change every operator and constant in turn. Takes some minutes.",
)
@options.seed
@options.workers
@reported
def mutants(**settings: Any) -> Job:
    """Show that the checks catch bugs planted in the algorithms."""
    from verifier.modes.mutants import mutants

    return mutants(**settings)


@verify.command()
@options.seed
@reported
def advice(seed: int) -> Job:
    """Check the lecture notes' claims, and show their errata."""
    from verifier.advice import check

    yield check(seed)
