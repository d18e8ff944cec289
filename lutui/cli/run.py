"""`lutui run`"""

from contextlib import nullcontext
from functools import partial
from typing import Any

import click

from lutui.cli import options
from lutui.cli.console import print_json
from lutui.cli.options import check_outputs
from lutui.cli.source import Source, force, listing_all, source_options
from lutui.support import progress
from lutui.support.files import writing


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
@click.option("--exact", is_flag=True, help="Add expected costs: on short lists, or hedge's.")
@click.option("--steps", metavar="FILE.csv", help="Write each request's costs.")
@click.option("--schedule", metavar="FILE", help="Write the trace with OPT as its prediction.")
@force
@options.as_json
def run(
    source: Source,
    eps: str | None,
    predictor: str | None,
    seed: int,
    steps: str | None,
    schedule: str | None,
    force: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Print what each algorithm pays on a trace."""
    from lutui import opt, traces
    from lutui.cli.cost_table import print_costs
    from lutui.runs.compare import Comparison, ComparisonJob, write_steps
    from lutui.runs.scenario import Scenario
    from lutui.support.threads import Part

    def show(comparison: Comparison) -> None:
        if "-" in (steps, schedule):
            return
        if as_json:
            print_json(comparison.as_json())
        else:
            print_costs(comparison)

    check_outputs(steps, schedule)
    trace = source.load(seed)
    scenario = Scenario.of(trace, eps, predictor, seed if options.given("seed") else None)
    job = ComparisonJob(scenario, **settings)
    if schedule:
        opt.require_schedulable(trace)
        seconds = opt.SCHEDULE_PASSES * opt.seconds_for(trace)
        plan = lambda: traces.write(opt.schedule(trace), schedule)  # noqa: E731
        job.parts.insert(0, Part(plan, "--schedule", threaded=False, weight=seconds))
    try:
        with writing(steps) if steps else nullcontext() as file:
            if file:
                rows, shorter = partial(write_steps, job, file), "--limit N, or no --steps"
                job.parts.append(
                    Part(rows, "--steps", shorter, False, job.prediction, len(trace) / 5e5)
                )
            comparison = job.run()
    except progress.Stopped as stop:
        if stop.finished.results or stop.finished.opt:
            show(stop.finished)
        raise
    show(comparison)
