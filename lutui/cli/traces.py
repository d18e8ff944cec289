"""`lutui generate` and `lutui inspect`: making a trace, and describing one."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from lutui.cli import options
from lutui.cli.console import console, print_json
from lutui.cli.source import GENERATORS, Source, force, listing, source_options
from lutui.render.table import field_lines, print_table
from lutui.support import progress
from lutui.support.text import visible

if TYPE_CHECKING:
    from lutui.engine.trace import Trace
    from lutui.traces.report import ReadReport

Json = dict[str, Any]


@click.command(cls=listing(Generators=GENERATORS))
@click.argument("spec")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="-",
    help="Compressed if it ends in .gz, .bz2, .xz or .zst.  [default: stdout]",
)
@force
@options.seed
def generate(spec: str, output: str, force: bool, seed: int) -> None:
    """Write a made-up trace, such as zipf:n=1000,m=100000.

    Running the file gives the same result as --generate SPEC with the same seed.
    """
    from lutui import traces

    options.check_outputs(output)
    trace = traces.generate(spec, seed)
    traces.write(trace, output)
    if output != "-":
        progress.notice(f"Wrote {trace.title} with seed {seed} to {output}")


@click.command(cls=listing(Formats="lutui.traces.formats", Generators=GENERATORS))
@source_options
@click.option(
    "--top", type=click.IntRange(0), metavar="N", default=10, help="Items to list.  [default: 10]"
)
@options.seed
@options.as_json
def inspect(source: Source, top: int, seed: int, as_json: bool) -> None:
    """Show how a trace is read, and what it is like.

    SOURCE is a file, - for stdin, or the name of a bundled sample.
    """
    from lutui.traces.statistics import describe

    trace, report = source.load_with_report(seed)
    summary = _extra_contents(trace) | describe(trace, top)
    if as_json:
        skipped = [{"reason": why, **lines._asdict()} for why, lines in report.skipped.items()]
        print_json(asdict(report) | {"skipped": skipped} | summary)
    else:
        click.echo(field_lines(_summary_fields(report, summary)))
        _print_tables(summary)


def _extra_contents(trace: "Trace") -> Json:
    """What the trace holds besides requests: a prediction, ε, fixed coins, a refuted claim."""
    prediction = None
    if trace.scores is not None:
        prediction = "scores"
    elif trace.gaps is not None:
        prediction = "gaps"
    elif trace.orders:
        prediction = "paid swaps"
    elif trace.to is not None:
        prediction = "free moves"
    return {
        "prediction": prediction,
        "eps": f"1/{trace.k}" if trace.k else None,
        "fixed_coins": 0 if trace.coins is None else int((trace.coins >= 0).sum()),
        "witness": asdict(trace.witness) if trace.witness else None,
    }


def _summary_fields(report: "ReadReport", summary: Json) -> list[tuple[str, str]]:
    """The labels and values that say how a trace was read and what it holds."""
    never = summary["items"] - summary["distinct"]
    unused = f", {never:,} never" if never else ""
    limited = " (stopped at --limit)" if report.limited else ""
    coins, witness = summary["fixed_coins"], summary["witness"]
    fields = [
        ("Source", report.source),
        ("Read as", report.how()),
        *(("Skipped", skip) for skip in report.skips()),
        ("Requests", f"{summary['requests']:,}{limited}"),
        (
            "Items",
            f"{summary['items']:,} ({summary['requested_once']:,} requested only once{unused})",
        ),
        ("Entropy", f"{summary['entropy_bits']:.2f} bits a request"),
        ("Prediction", summary["prediction"]),
        ("ε", summary["eps"]),
        ("Coins", f"{coins:,} fixed by the trace" if coins else ""),
        ("Witness", "{claim}, request {request}: {broken}".format(**witness) if witness else ""),
        *(("Check", warning) for warning in report.warnings),
    ]
    return [(label, value) for label, value in fields if value]


def _print_tables(summary: Json) -> None:
    """Print the most requested items, and how often a request repeats a recent one."""
    total = summary["requests"]
    top = [
        (visible(row["item"], 60), f"{row['requests']:,}", f"{row['requests'] / total:.1%}")
        for row in summary["top"]
    ]
    locality = [
        (f"the last {row['window']:,}", f"{row['share']:.1%}", f"{row['shuffled']:.1%}")
        for row in summary["locality"]
    ]
    if top:
        print_table(console(), ("Top items", "Requests", "Share"), top)
    if locality:
        print_table(console(), ("Repeats one of", "Share", "If shuffled"), locality)
