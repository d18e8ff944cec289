"""The `verify` commands. Each returns a job; `reporting` does the rest."""

from typing import TYPE_CHECKING, Any

import click

from lutui import progress
from lutui.cli import options
from lutui.cli.source import Source, listing, listing_all, source_options
from lutui.spec import require
from verifier.cli.reporting import Job, algorithm, reported, subject_options

if TYPE_CHECKING:
    from verifier.subject import Subject

DEFAULT_SECONDS = 15

with_policies = listing(Algorithms=options.ALGORITHMS)
items = click.option("-n", type=click.IntRange(2), metavar="N", required=True, help="List length.")


def _given(option: str) -> bool:
    source = click.get_current_context().get_parameter_source(option)
    return source is not click.core.ParameterSource.DEFAULT


def _k(eps: str | None) -> int | None:
    from lutui.engine.epsilon import parse_eps

    return None if eps is None else parse_eps(eps)


def _subject(
    algorithm: str | None, smooth: str | None = None, robust: str | None = None
) -> "Subject":
    from verifier.subject import Subject

    return Subject.named(algorithm, smooth, robust)


@click.command()
@options.seed
@subject_options
@options.workers
@reported
def everything(seed: int, workers: int | None, **subject: Any) -> Job:
    from verifier.suite import verify_all

    progress.notice(f"Seed {seed}")
    return verify_all(_subject(**subject), seed, workers)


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
            not _given(option.name or ""), f"put {option.opts[0]} after {ctx.invoked_subcommand}"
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
def trace(
    source: Source,
    cost_model: str,
    algorithm: str | None,
    smooth: str | None,
    robust: str | None,
    **settings: Any,
) -> Job:
    """Check every claim on one trace."""
    from verifier.subject import Subject
    from verifier.trace import verify_trace

    loaded = source.load(settings["seed"])
    model = cost_model if _given("cost_model") else None
    if loaded.witness and loaded.witness.seed and not _given("seed"):
        settings["seed"] = loaded.witness.seed
    subject = Subject.for_trace(loaded, algorithm, smooth, robust, model)
    return verify_trace(subject, subject.scenario(loaded, **settings))


@verify.command(cls=with_policies)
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
@subject_options
@options.workers
@options.scheduler
@reported
def fuzz(
    seconds: float | None,
    cases: int | None,
    n: int | None,
    eps: str | None,
    paid: bool | None,
    seed: int,
    workers: int | None,
    scheduler: str | None,
    **named: Any,
) -> Job:
    """Attack the claims with random and adversarial traces."""
    from verifier.fuzz import campaign
    from verifier.fuzz.attack import Plan

    progress.notice(f"Seed {seed}")
    subject = _subject(**named)
    paid = subject.algorithm.answers_paid_swaps if paid is None else paid
    plan = Plan(subject, seed, _k(eps), n, paid)
    return campaign.fuzz(
        plan, seconds or (None if cases else DEFAULT_SECONDS), cases, workers, scheduler
    )


@verify.command(cls=with_policies)
@items
@click.option("--paid", is_flag=True, help="PRED may also pay for any single swap.")
@options.eps
@subject_options
@reported
def exhaustive(n: int, paid: bool, eps: str | None, **subject: Any) -> Job:
    """Prove the claims about steps by visiting every reachable state."""
    from lutui.engine.epsilon import DEFAULT_K
    from verifier.states.exhaustive import verify_exhaustively

    return verify_exhaustively(_subject(**subject), n, _k(eps) or DEFAULT_K, paid)


@verify.command("worst-case", cls=with_policies)
@items
@click.option("--paid", is_flag=True, help="Allow any lazy prediction.")
@options.eps
@options.seed
@algorithm
@reported
def worst_case(n: int, paid: bool, eps: str | None, seed: int, algorithm: str | None) -> Job:
    """Compute the exact worst ratios to PRED, on a short list."""
    from lutui.engine.epsilon import DEFAULT_K
    from verifier.states.worst_case import find_worst_case

    return find_worst_case(_subject(algorithm), n, _k(eps) or DEFAULT_K, paid, seed)


@verify.command("lower-bounds", cls=with_policies)
@click.option("--eps", metavar="ε", help="Only this ε.  [default: several]")
@algorithm
@reported
def lower_bounds(eps: str | None, algorithm: str | None) -> Job:
    """Measure policies against the two lower-bound constructions."""
    from verifier.lower_bounds import measure

    return measure(algorithm, _k(eps))


@verify.command(cls=with_policies)
@algorithm
@reported
def arithmetic(algorithm: str | None) -> Job:
    """Check thrifty's and hedge's steps on all small numbers, for lists of any length."""
    from verifier.arithmetic import verify_arithmetic

    return verify_arithmetic(algorithm)


@verify.command()
@options.seed
@reported
def mutants(seed: int) -> Job:
    """Show that the checks catch bugs planted in the algorithms."""
    from verifier.mutants import verify_mutants

    return verify_mutants(seed)


@verify.command()
@options.seed
@reported
def advice(seed: int) -> Job:
    """Check the lecture notes' claims, and show their errata."""
    from verifier.advice import check

    yield check(seed)
