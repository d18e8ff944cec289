"""`lutui inspect`"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from lutui.cli import options
from lutui.cli.console import console, print_json
from lutui.cli.source import GENERATORS, Source, listing, source_options
from lutui.support.text import visible

if TYPE_CHECKING:
    from lutui.engine.trace import Trace
    from lutui.traces.report import ReadReport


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
    facts = describe(trace, top)
    if as_json:
        skipped = [{"reason": why, **lines._asdict()} for why, lines in report.skipped.items()]
        print_json(asdict(report) | {"skipped": skipped} | _extras(trace) | facts)
    else:
        _print_summary(trace, report, facts)
        _print_tables(facts)


def _extras(trace: "Trace") -> dict[str, Any]:
    moves = "paid swaps" if trace.orders else None if trace.to is None else "free moves"
    gaps = trace.gaps is not None
    return {
        "prediction": "scores" if trace.scores is not None else "gaps" if gaps else moves,
        "eps": trace.k and f"1/{trace.k}",
        "fixed_coins": 0 if trace.coins is None else int((trace.coins >= 0).sum()),
        "witness": trace.witness and asdict(trace.witness),
    }


def _print_summary(trace: "Trace", report: "ReadReport", facts: dict[str, Any]) -> None:
    extras, witness = _extras(trace), trace.witness
    unused = f", {trace.n - facts['distinct']:,} never" if trace.n > facts["distinct"] else ""
    rows = [
        ("Source", report.source),
        ("Read as", report.how()),
        *(("Skipped", skip) for skip in report.skips()),
        ("Requests", f"{len(trace):,}" + (" (stopped at --limit)" if report.limited else "")),
        ("Items", f"{trace.n:,} ({facts['requested_once']:,} requested only once{unused})"),
        ("Entropy", f"{facts['entropy_bits']:.2f} bits a request"),
        ("Prediction", extras["prediction"]),
        ("ε", extras["eps"]),
        ("Coins", extras["fixed_coins"] and f"{extras['fixed_coins']:,} fixed by the trace"),
        ("Witness", witness and f"{witness.claim}, request {witness.request}: {witness.broken}"),
        *(("Check", warning) for warning in report.warnings),
    ]
    for label, value in rows:
        if value:
            click.echo(f"{label:<12}{visible(value)}")


def _print_tables(facts: dict[str, Any]) -> None:
    top = [
        (
            visible(row["item"], 60),
            f"{row['requests']:,}",
            f"{row['requests'] / facts['requests']:.1%}",
        )
        for row in facts["top"]
    ]
    locality = [
        (f"the last {row['window']:,}", f"{row['share']:.1%}", f"{row['shuffled']:.1%}")
        for row in facts["locality"]
    ]
    _print_table(("Top items", "Requests", "Share"), top)
    _print_table(("Repeats one of", "Share", "If shuffled"), locality)


def _print_table(headings: tuple[str, str, str], rows: list[tuple[str, str, str]]) -> None:
    from rich.table import Column, Table

    if rows:
        numbers = (Column(heading, justify="right") for heading in headings[1:])
        table = Table(headings[0], *numbers, box=None, pad_edge=False)
        for row in rows:
            table.add_row(*row)
        click.echo()
        console().print(table)
