"""`lutui sweep`"""

from typing import Any

import click

from lutui.cli import options
from lutui.cli.source import Source, force, listing_all, source_options
from lutui.support import progress


@click.command(cls=listing_all)
@source_options
@click.option(
    "--preset",
    type=click.Choice(["paper", "error"], case_sensitive=False),
    help="The paper's Figures 1 and 2, or cost against the prediction's error.",
)
@click.option(
    "--algorithms",
    metavar="LIST",
    help="Any of those below, all, opt, accesses, or your own mine.py:Name.  "
    "[default: the paper's, thrifty and hedge; all when choosing]",
)
@click.option("--predictor", metavar="LIST", help="Predictors, or your own mine.py:Name.")
@click.option("--eps", metavar="LIST", help="Values of ε, as 0.5,0.1 or 1/2,1/10.")
@click.option(
    "--seeds",
    type=click.IntRange(1, 10**6),
    metavar="N",
    help="How many seeds, counting from --seed.  [default: 20 with --generate, else up to 5]",
)
@options.seed
@options.cost_model
@click.option(
    "--holdout",
    metavar="SHARE",
    help="Choose a predictor and ε without this share of the trace, at its end, and report on "
    "that. 0 chooses nothing.  [default: 1/2; 0 with --generate]",
)
@click.option(
    "--x",
    "axis",
    metavar="NAME",
    help="The horizontal axis: eps, a parameter such as trace.gamma, predictor, trace or error.",
)
@click.option(
    "--baseline",
    metavar="ALGORITHM",
    help="What costs are divided by.  [default: pred; mtf with several predictors]",
)
@click.option("-o", "--output", metavar="FILE", help="Write every run's cost, as .csv or .json.")
@click.option("--plot", metavar="FILE", help="Draw the figure as .png, .svg or .pdf.")
@force
@options.as_json
@options.workers
@options.scheduler
@click.option("--store", metavar="FILE", help="Keep finished cells here, not in the cache folder.")
@click.option("--fresh", is_flag=True, help="Measure finished cells again.")
@click.option(
    "--resume",
    is_flag=True,
    help="Also reuse a stopped sweep's cells that ran your own code. "
    "Only if no model or data file that it reads has changed.",
)
def sweep(
    source: Source,
    output: str | None,
    plot: str | None,
    force: bool,
    as_json: bool,
    workers: int | None,
    scheduler: str | None,
    store: str | None,
    fresh: bool,
    resume: bool,
    **settings: Any,
) -> None:
    """Run a grid of experiments, or find the best predictor and ε for a trace.

    Any parameter of a SPEC may have several values. A stopped sweep goes on where it was.

    \b
      lutui sweep --preset paper --plot figure.png
      lutui sweep --generate zipf:s=0.5,1,2 --eps 1/2,1/10 -o costs.csv
      lutui sweep access.log
    """
    from lutui.cli.sweep_output import Destinations
    from lutui.cli.sweep_plan import plan_for
    from lutui.sweeps.sweep import run

    plan = plan_for(source, **settings)
    destinations = Destinations(output, plot, plan.figure_count, as_json)
    destinations.check(store)
    try:
        results = run(plan.grid, workers, scheduler, store, fresh, resume)
    except progress.Stopped as stop:
        destinations.deliver_so_far(stop.finished)
        raise
    destinations.deliver(plan, results)
