"""The table that `lutui run` prints."""

from fractions import Fraction

from rich import box
from rich.table import Table

from lutui.algorithms import DEFAULT_ALGORITHM
from lutui.cli.console import console
from lutui.engine.batch import Cost
from lutui.runs.compare import Comparison, Result
from lutui.support.text import visible


def print_costs(comparison: Comparison) -> None:
    scenario, out = comparison.scenario, console()
    trace = scenario.trace
    future = " (sees the future)" if scenario.sees_future else ""
    out.print(visible(f"{trace.title}: {len(trace):,} requests, {trace.n:,} items"), style="bold")
    out.print(
        visible(
            f"ε = 1/{scenario.k}, predictor {scenario.predictor_name}{future}, "
            f"seed {scenario.seed}, {comparison.cost_model} cost model"
        )
    )
    rows = _rows(comparison)
    columns = [name for name in _COLUMNS if any(name in row for row in rows.values())]
    if _REST in columns and {"expected", _MEAN} & {*columns} and out.width < 100:
        columns.remove(_REST)
    table = Table("algorithm", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.columns[0].overflow = "fold"
    for name in columns:
        table.add_column(name.format(runs=comparison.runs), justify="right", no_wrap=True)
    for name, row in rows.items():
        cells = (row.get(column, "") for column in columns)
        table.add_row(visible(name), *cells, style="bold" if name == DEFAULT_ALGORITHM else None)
    out.print(table, crop=False)
    firsts, floor = comparison.first_requests
    mtf = comparison.results.get("mtf")
    share = f", {floor / mtf.cost.total:.0%} of MTF's total" if mtf and mtf.cost.total else ""
    out.print(f"First requests ({firsts:,}) cost every algorithm at least {floor:,}{share}.")
    if _REST in columns:
        out.print(f"“{_REST}” takes that off both costs.")
    if comparison.error is not None:
        low, high = (f"{float(end):.3f}" for end in comparison.error)
        size = f"= {low}" if low == high else f"is between {low} and {high}"
        out.print(f"The prediction's error δ = PRED/OPT − 1 {size}.")
    if "expected" not in columns and _MEAN not in columns:
        chancy = [name for name, result in comparison.results.items() if result.randomized]
        if chancy:
            out.print(visible(f"One run each of {', '.join(chancy)}; --runs N gives their means."))
    if comparison.unfinished:
        out.print(visible(f"Not finished: {', '.join(comparison.unfinished)}."), style="bold")


_MEAN = "mean of {runs} (95%)"
_REST = "rest ÷ MTF"
_COLUMNS = ("accesses", "paid swaps", "cost", "expected", _MEAN, "÷ PRED", "÷ MTF", _REST)


def _rows(comparison: Comparison) -> dict[str, dict[str, str]]:
    results = comparison.results
    bases = {f"÷ {name.upper()}": results[name] for name in ("pred", "mtf") if name in results}

    floor, mtf = comparison.first_requests[1], results["mtf"].cost.total if "mtf" in results else 0

    def priced(cost: Fraction | float) -> dict[str, str]:
        ratios = {name: cost / base.cost.total for name, base in bases.items() if base.cost.total}
        if mtf / 10 <= floor < mtf:  # first requests hide the differences
            ratios[_REST] = max(cost - floor, 0) / (mtf - floor)
        return {column: f"{float(ratio):.3f}" for column, ratio in ratios.items()}

    def counted(cost: Cost) -> dict[str, str]:
        return {
            name: f"{value:,}" for name, value in zip(_COLUMNS, (*cost, cost.total), strict=False)
        }

    rows = {}
    for name, result in results.items():
        rows[name] = counted(result.cost) | priced(_best_estimate(result))
        if result.expected is not None:
            rows[name]["expected"] = f"{float(result.expected):,.3f}"
        if result.interval is not None:
            mean, _, high = result.interval
            digits = 0 if high - mean >= 10 else 2
            rows[name][_MEAN] = f"{mean:,.{digits}f} ± {high - mean:,.{digits}f}"
        if name == "pred" and (raw := comparison.raw_predictor):
            rows["raw predictor"] = counted(raw) | priced(raw.total)
    if opt := comparison.opt:
        ends = {"OPT": opt.lower} if opt.exact else {"OPT is ≥": opt.lower, "OPT is ≤": opt.upper}
        rows |= {name: {"cost": f"{cost:,}"} | priced(cost) for name, cost in ends.items()}
    return rows


def _best_estimate(result: Result) -> Fraction | float:
    if result.expected is not None:
        return result.expected
    return result.cost.total if result.interval is None else result.interval.mean
