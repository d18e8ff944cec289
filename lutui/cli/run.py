"""`lutui run`"""

from typing import Any

import click

from lutui.cli import options
from lutui.cli.console import print_json
from lutui.cli.outputs import check_outputs
from lutui.cli.source import Source, force, listing_all, source_options
from lutui.files import writing


@click.command(cls=listing_all)
@source_options
@click.option(
    "--algorithms",
    metavar="LIST",
    help="Any of those below, opt, or your own mine.py:Name.  [default: all, and opt]",
)
@options.predictor
@options.eps
@options.seed
@options.cost_model
@click.option(
    "--runs",
    type=click.IntRange(1, 10**6),
    default=1,
    metavar="N",
    help="Add the mean of N runs, with its 95% confidence interval.",
)
@click.option("--exact", is_flag=True, help="Add exact expected costs. For short lists.")
@click.option("--steps", metavar="FILE.csv", help="Write each request's costs.")
@click.option("--schedule", metavar="FILE", help="Write the trace with OPT as its prediction.")
@force
@options.as_json
def run(
    source: Source,
    steps: str | None,
    schedule: str | None,
    force: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Print what each algorithm pays on a trace."""
    from lutui import traces
    from lutui.cli.cost_table import print_costs
    from lutui.opt import exact
    from lutui.runs.compare import compare
    from lutui.runs.steps import write_steps

    check_outputs(steps, schedule)
    trace = source.load(settings["seed"])
    if schedule:
        traces.write(exact.schedule(trace), schedule)
    comparison = compare(trace, **settings)
    if steps:
        with writing(steps) as file:
            write_steps(comparison, file)
    if "-" in (steps, schedule):
        return
    if as_json:
        print_json(comparison.as_json())
    else:
        print_costs(comparison)
