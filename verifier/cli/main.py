"""The `verify` commands. Each returns a job; `reporting` does the rest."""

from typing import Any

import click

from lutui.cli import options
from lutui.cli.source import Source, force, listing, listing_all, source_options
from lutui.support.spec import require
from verifier.cli.reporting import Job, algorithm, reported, subject_options

DEFAULT_SECONDS = 15

with_algorithms = listing(Algorithms=options.ALGORITHMS)
items = click.option("-n", type=click.IntRange(2), metavar="N", required=True, help="List length.")


def _job(name: str, *args: Any, **settings: Any) -> Job:
    from verifier import jobs  # only now, so that help comes quickly

    job: Job = getattr(jobs, name)(*args, **settings)
    return job


@click.command()
@options.seed
@subject_options
@options.workers
@reported
def everything(**settings: Any) -> Job:
    return _job("everything", **settings)


@click.group(invoke_without_command=True, params=everything.params)
@click.pass_context
def verify(ctx: click.Context, /, **settings: Any) -> Any:
    """Prove, refute or measure the paper's claims.

    With no command, runs the whole default suite, in about a minute.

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
    given = {option: value for option, value in settings.items() if options.given(option)}
    return _job("check_trace", source.load(settings["seed"]), **given)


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
@click.option("-n", type=click.IntRange(2, 20_000), metavar="N", help="Only this list length.")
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
    """Attack the claims with random and adversarial traces."""
    seconds = seconds or (None if cases else DEFAULT_SECONDS)
    return _job("fuzz", seconds=seconds, cases=cases, **settings)


@verify.command(cls=with_algorithms)
@items
@click.option("--paid", is_flag=True, help="PRED may also pay for any single swap.")
@options.eps
@options.cost_model
@subject_options
@reported
def exhaustive(**settings: Any) -> Job:
    """Prove claims for traces of any length, by visiting every state of a short list."""
    return _job("exhaustive", **settings)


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
    return _job("worst_case", **settings)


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
@click.option("-n", type=click.IntRange(2, 20_000), metavar="N", help="Only this list length.")
@click.option("--plot", metavar="FILE", help="Draw the chart as .png, .svg or .pdf.")
@force
@options.seed
@options.cost_model
@options.workers
@reported
def tradeoff(force: bool, workers: int | None, **settings: Any) -> Job:
    """Chart the worst smoothness against the worst robustness found, across ε."""
    from lutui.cli.options import check_outputs

    check_outputs(settings["plot"])
    given = {option: value for option, value in settings.items() if value is not None}
    return _job("tradeoff", workers=workers, **given)


@verify.command("lower-bounds", cls=with_algorithms)
@click.option("--eps", metavar="ε", help="Only this ε.  [default: several]")
@algorithm
@reported
def lower_bounds(**settings: Any) -> Job:
    """Measure algorithms against the two lower-bound constructions."""
    return _job("lower_bounds", **settings)


@verify.command(cls=with_algorithms)
@algorithm
@reported
def arithmetic(**settings: Any) -> Job:
    """Check thrifty's and hedge's steps on all small numbers, for lists of any length."""
    return _job("arithmetic", **settings)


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
    return _job("mutants", **settings)


@verify.command()
@options.seed
@reported
def advice(**settings: Any) -> Job:
    """Check the lecture notes' claims, and show their errata."""
    return _job("advice", **settings)
