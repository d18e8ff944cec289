"""`lutui run`, and its table of costs."""

from contextlib import nullcontext
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING

import click

from lutui.cli import options
from lutui.cli.console import console, print_json
from lutui.cli.source import Source, force, listing_all, source_options
from lutui.render.table import print_table
from lutui.support import progress
from lutui.support.files import writing
from lutui.support.text import visible

if TYPE_CHECKING:
    from lutui.engine.batch import Cost
    from lutui.runs.compare import Comparison

STEP_ROWS_PER_SECOND = 500_000
MEAN = "mean of {runs} (95%)"
REST = "rest ÷ MTF"  # the ratio without the cost of each item's first request
COLUMNS = ("accesses", "paid swaps", "cost", "expected", MEAN, "÷ PRED", "÷ MTF", REST)
WIDE = 100  # columns of the terminal, from which REST fits beside a mean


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
    algorithms: str | None,
    eps: str | None,
    predictor: str | None,
    seed: int,
    cost_model: str,
    runs: int,
    exact: bool,
    steps: str | None,
    schedule: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Print what each algorithm pays on a trace."""
    from lutui import opt, traces
    from lutui.runs.compare import ComparisonJob, write_steps
    from lutui.runs.scenario import Scenario
    from lutui.support.threads import Part

    def show(comparison: "Comparison") -> None:
        """Print the costs, unless an output file is going to stdout."""
        if "-" in (steps, schedule):
            return
        if as_json:
            print_json(comparison.as_json())
        else:
            _print_costs(comparison)

    options.check_outputs(steps, schedule)
    trace = source.load(seed)
    scenario = Scenario.of(trace, eps, predictor, seed if options.given("seed") else None)
    job = ComparisonJob(scenario, algorithms, cost_model, runs, exact)
    if schedule:
        opt.require_schedulable(trace)
        seconds = opt.SCHEDULE_PASSES * opt.seconds_for(trace)
        plan = lambda: traces.write(opt.schedule(trace), schedule)  # noqa: E731
        job.parts.insert(0, Part(plan, "--schedule", threaded=False, weight=seconds))
    try:
        with writing(steps) if steps else nullcontext() as file:
            if file:
                write_rows = Part(
                    partial(write_steps, job, file),
                    "--steps",
                    advice="--limit N, or no --steps",
                    threaded=False,
                    after=job.prediction,
                    weight=len(trace) / STEP_ROWS_PER_SECOND,
                )
                job.parts.append(write_rows)
            comparison = job.run()
    except progress.Stopped as stop:
        if stop.finished.results or stop.finished.opt:
            show(stop.finished)
        raise
    show(comparison)


def _print_costs(comparison: "Comparison") -> None:
    """Print the run's settings, the table of costs, and notes on how to read it."""
    from lutui.algorithms import DEFAULT_ALGORITHM

    out = console()
    scenario = comparison.scenario
    trace = scenario.trace
    future = " (sees the future)" if scenario.sees_future else ""
    out.print(visible(f"{trace.title}: {len(trace):,} requests, {trace.n:,} items"), style="bold")
    out.print(
        visible(
            f"ε = 1/{scenario.k}, predictor {scenario.predictor_name}{future}, "
            f"seed {scenario.seed}, {comparison.cost_model} cost model"
        )
    )
    rows = _cost_rows(comparison)
    columns = [name for name in COLUMNS if any(name in row for row in rows.values())]
    has_means = "expected" in columns or MEAN in columns
    if REST in columns and has_means and out.width < WIDE:
        columns.remove(REST)
    headings = ["algorithm", *(name.format(runs=comparison.runs) for name in columns)]
    cells = ([name, *(row.get(column, "") for column in columns)] for name, row in rows.items())
    print_table(out, headings, cells, bold_row=DEFAULT_ALGORITHM)
    out.print()

    firsts, floor = comparison.first_requests
    mtf = comparison.results.get("mtf")
    share = f", {floor / mtf.cost.total:.0%} of MTF's total" if mtf and mtf.cost.total else ""
    out.print(f"First requests ({firsts:,}) cost every algorithm at least {floor:,}{share}.")
    if REST in columns:
        out.print(f"“{REST}” takes that off both costs.")
    if comparison.error is not None:
        low, high = (f"{float(end):.3f}" for end in comparison.error)
        size = f"= {low}" if low == high else f"is between {low} and {high}"
        out.print(f"The prediction's error δ = PRED/OPT − 1 {size}.")
    randomized = [name for name, result in comparison.results.items() if result.randomized]
    if randomized and not has_means:
        out.print(visible(f"One run each of {', '.join(randomized)}; --runs N gives their means."))
    if comparison.unfinished:
        out.print(visible(f"Not finished: {', '.join(comparison.unfinished)}."), style="bold")


def _cost_rows(comparison: "Comparison") -> dict[str, dict[str, str]]:
    """The table's rows by name, each with its cells by column. A row lacks what does not apply."""
    results = comparison.results
    totals = {name: results[name].cost.total for name in ("pred", "mtf") if name in results}
    mtf = totals.get("mtf", 0)
    floor = comparison.first_requests[1]

    def ratio_cells(cost: Fraction | float) -> dict[str, str]:
        """The cells that divide this cost by PRED's and by MTF's."""
        ratios = {f"÷ {name.upper()}": cost / total for name, total in totals.items() if total}
        if mtf / 10 <= floor < mtf:  # first requests hide the differences
            ratios[REST] = max(cost - floor, 0) / (mtf - floor)
        return {column: f"{float(ratio):.3f}" for column, ratio in ratios.items()}

    def count_cells(cost: "Cost") -> dict[str, str]:
        """The cells for accesses, paid swaps and their total."""
        accesses, paid_swaps = cost
        counts = {"accesses": accesses, "paid swaps": paid_swaps, "cost": cost.total}
        return {column: f"{count:,}" for column, count in counts.items()}

    rows = {}
    for name, result in results.items():
        row = count_cells(result.cost)
        best_estimate: Fraction | float = result.cost.total
        if result.interval is not None:
            mean, _, high = result.interval
            digits = 0 if high - mean >= 10 else 2
            row[MEAN] = f"{mean:,.{digits}f} ± {high - mean:,.{digits}f}"
            best_estimate = mean
        if result.expected is not None:
            row["expected"] = f"{float(result.expected):,.3f}"
            best_estimate = result.expected
        rows[name] = row | ratio_cells(best_estimate)
        if name == "pred" and (raw := comparison.raw_predictor):
            rows["raw predictor"] = count_cells(raw) | ratio_cells(raw.total)
    if opt := comparison.opt:
        ends = {"OPT": opt.lower} if opt.exact else {"OPT is ≥": opt.lower, "OPT is ≤": opt.upper}
        rows |= {name: {"cost": f"{cost:,}"} | ratio_cells(cost) for name, cost in ends.items()}
    return rows
