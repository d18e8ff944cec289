"""`lutui sweep`: from its options to a grid, and to the figures that will show it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from lutui.cli import options
from lutui.cli.source import Source, force, listing_all, source_options
from lutui.support import progress
from lutui.support.spec import parse_fraction, require

if TYPE_CHECKING:
    from lutui.engine.trace import Trace
    from lutui.render.figure import Figure
    from lutui.sweeps.grid import Grid
    from lutui.sweeps.results import Results

GridOptions = dict[str, Any]  # keyword arguments of Grid.of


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
    from lutui.sweeps.sweep import run

    plan = _plan(source, **settings)
    destinations = Destinations(output, plot, plan.figure_count, as_json)
    destinations.check(store)
    try:
        results = run(plan.grid, workers, scheduler, store, fresh, resume)
    except progress.Stopped as stop:
        destinations.deliver_so_far(stop.finished)
        raise
    destinations.deliver(results, plan.figures, plan.baseline)


class SweepPlan(NamedTuple):
    """What a sweep will measure, and how its results become figures and ratios."""

    grid: "Grid"
    figures: Callable[["Results"], list["Figure"]]
    baseline: str
    figure_count: int = 1


def _plan(
    source: Source,
    preset: str | None,
    axis: str | None,
    baseline: str | None,
    holdout: str | None,
    **given: Any,
) -> SweepPlan:
    """The plan that the options ask for: a preset, a choice on held-out data, or a plain grid."""
    from lutui.sweeps import figures
    from lutui.sweeps.grid import algorithm_name

    given = {key: value for key, value in given.items() if value is not None}
    if preset == "paper":
        _refuse_options(
            "--preset paper", x=axis, baseline=baseline, holdout=holdout, eps=given.get("eps")
        )
        require(source == Source(), "--preset paper makes its own traces")
        return SweepPlan(
            figures.paper_grid(**given), figures.paper_figures, "pred", len(figures.MODELS)
        )
    if preset == "error" or (axis or "").lower() == "error":
        _refuse_options(
            "the error plot", x=axis if preset else None, baseline=baseline, holdout=holdout
        )
        return _error_plan(source, given)
    require(source.given, "give a trace, --generate SPEC or --preset paper; see lutui sweep --help")
    if holdout is None:
        holdout = "0" if source.generate or axis or baseline else "1/2"
    if parse_fraction(holdout, "--holdout"):
        _refuse_options("choosing with --holdout", x=axis, baseline=baseline)
        return _choice_plan(source, given | {"holdout": holdout})

    grid = _grid(source, given)
    name = algorithm_name(baseline or ("pred" if len(grid.predictors) == 1 else "mtf"))
    along = figures.axis_named(grid, axis)
    return SweepPlan(
        grid.with_algorithms(["pred", name]),
        lambda results: [figures.grid_figure(results, along, name)],
        name,
    )


def _error_plan(source: Source, given: GridOptions) -> SweepPlan:
    """The plan for cost against the prediction's error."""
    from lutui.sweeps import figures
    from lutui.sweeps.grid import OPT_UPPER, robust_algorithms

    if not source.given:
        source = replace(source, generate=figures.ERROR_TRACE)
    defaults = {
        "predictor": figures.ERROR_PREDICTORS,
        "eps": figures.ERROR_EPS,
        "algorithms": [*robust_algorithms(), *figures.ERROR_RIVALS],
    }
    grid = _grid(source, defaults | given).with_algorithms("pred,opt")
    return SweepPlan(grid, lambda results: [figures.error_figure(results)], OPT_UPPER)


def _choice_plan(source: Source, given: GridOptions) -> SweepPlan:
    """The plan for choosing a predictor and ε on a trace's first part."""
    from lutui.predictors import OWN_PREDICTION
    from lutui.sweeps import choice

    require(
        (source.start or "").lower() != "popular",
        "--start popular would look at the part that is held out; add --holdout 0",
    )
    trace = _fixed_trace(source, given["seed"])
    if source.prediction and "predictor" in given:  # the user named both, so both are tried
        given["predictor"] = f"{OWN_PREDICTION},{given['predictor']}"
    defaults = {
        "predictor": given.get("predictor") or choice.candidate_predictors(trace),
        "eps": choice.EPS,
        "algorithms": "all",
        "seeds": 2 if choice.is_heavy(trace) else None,
    }
    grid = _grid(source, defaults | given, trace).with_algorithms("pred,mtf")
    choice.candidate_algorithms(grid)  # to refuse an impossible choice before the work
    return SweepPlan(grid, lambda results: [choice.choice_figure(results)], "mtf")


def _grid(source: Source, settings: GridOptions, trace: "Trace | None" = None) -> "Grid":
    """The grid over the source's trace or generators. Pass `trace` if it is already loaded."""
    from lutui.sweeps.grid import Grid

    trace = trace or _fixed_trace(source, settings["seed"])
    return Grid.of(
        trace or source.generate or "",
        maker=lambda spec: replace(source, generate=spec),
        **settings,
    )


def _fixed_trace(source: Source, seed: int) -> "Trace | None":
    """Load the source's one trace, or return None if each seed generates its own."""
    generated = source.generate is not None and (source.path, source.requests) == (None, None)
    return None if generated else source.load(seed)


def _refuse_options(mode: str, **options: object) -> None:
    """Raise an InputError if any of these options was given, as `mode` does not take them."""
    for name, value in options.items():
        require(value is None, f"--{name} does not go with {mode}")
