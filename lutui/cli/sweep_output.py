"""Where a sweep's results go: the terminal, a table of costs, and images."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from lutui import __version__
from lutui.cli.console import console, print_json
from lutui.cli.options import check_outputs
from lutui.cli.sweep_chart import draw
from lutui.cli.sweep_plan import SweepPlan
from lutui.engine.claims import Base, Setting
from lutui.render import images
from lutui.render.figure import Chart, Figure
from lutui.support import progress
from lutui.support.files import writing
from lutui.support.spec import require
from lutui.support.statistics import Interval
from lutui.support.text import visible
from lutui.sweeps.choice import Selection, choices, contenders
from lutui.sweeps.figures import method, predictor_label
from lutui.sweeps.grid import Point
from lutui.sweeps.results import Results

MAX_DRAWN = 8  # past this many charts in a figure, only their tables are printed


@dataclass(frozen=True)
class Destinations:
    output: str | None
    plot: str | None
    figure_count: int
    as_json: bool

    @property
    def images(self) -> list[str]:
        """Several figures go to `name-1.png`, `name-2.png` and so on."""
        if self.plot is None or self.figure_count == 1:
            return [self.plot] if self.plot else []
        stem, suffix = os.path.splitext(self.plot)
        return [f"{stem}-{number + 1}{suffix}" for number in range(self.figure_count)]

    def check(self, store: str | None) -> None:
        """Refuse now what would fail after the work."""
        if self.plot is not None:
            images.image_format(self.plot)
        if self.output == "-":
            require(not self.as_json, "-o - prints CSV; give that or --json, not both")
        elif self.output is not None:
            known = Path(self.output).suffix.lower() in (".csv", ".json")
            require(known, f"cannot write {self.output}: its name must end in .csv or .json")
        check_outputs(self.output, *self.images, updated=store)

    def deliver(self, plan: SweepPlan, results: Results) -> None:
        if self.output is not None:
            with writing(self.output) as file:
                if self.output.lower().endswith(".json"):
                    json.dump(_as_json(plan, results), file)
                else:
                    results.write_csv(file)
        if self.as_json:
            print_json(_as_json(plan, results))
        elif self.output != "-" and results.grid.holdout:
            _print_choices(results)
        elif self.output != "-":
            _print_figures(results, plan.figures(results))
        if self.images:
            for figure, path in zip(plan.figures(results), self.images, strict=True):
                images.save(figure, method(results.grid), path)
                progress.notice(f"Drew {path}")

    def deliver_so_far(self, results: Results) -> None:
        """After Ctrl-C. No file is written, since it would pass for a whole sweep's."""
        if self.as_json:
            print_json({"version": __version__, "unfinished": True, "rows": results.rows()})
        elif self.output == "-":
            with writing(self.output) as file:
                results.write_csv(file)
        else:
            _print_so_far(results)


def _print_so_far(results: Results) -> None:
    out, finished = _console(), results.so_far()
    out.print("Not finished. The costs so far, each on a whole trace:", style="bold")
    for trace in dict.fromkeys(cell.trace for cell in finished):
        rows = [[trace, "seeds", "mean cost"]]
        for cell, costs in sorted(finished.items(), key=lambda entry: fmean(entry[1])):
            if cell.trace == trace:
                settings = cell.algorithm, cell.predictor, cell.k and f"ε = 1/{cell.k}"
                name = ", ".join(setting for setting in settings if setting)
                rows.append([name, str(len(costs)), f"{fmean(costs):,.0f}"])
        _print_table(out, rows)


def _as_json(plan: SweepPlan, results: Results) -> dict[str, Any]:
    grid = results.grid
    return {
        "version": __version__,
        "seeds": list(grid.seeds),
        "cost_model": grid.cost_model,
        "choices": [choice.as_json() for choice in choices(results)] if grid.holdout else [],
        "ratios": results.ratios(plan.baseline),
        "rows": results.rows(),
    }


def _print_figures(results: Results, figures: Sequence[Figure]) -> None:
    out = _console()
    for figure in figures:
        for line in figure.title.splitlines():
            out.print(line, style="bold")
        for chart in figure.charts:
            out.print("\n" * bool(figure.title) + visible(chart.title), style="bold")
            panel = chart.panels[0]
            if panel.ordered and len(panel.ticks) > 1 and len(figure.charts) <= MAX_DRAWN:
                out.print(draw(chart, out.width))
            else:
                out.print(visible(chart.y_label))
            _print_table(out, _chart_rows(chart, len(results.grid.seeds) > 1))
            for note in chart.notes:
                out.print(visible(note), soft_wrap=True)
        out.print(method(results.grid) + "\n" * (figure is not figures[-1]))


def _print_choices(results: Results) -> None:
    out = _console()
    for choice in choices(results):
        _print_choice(out, results, choice)
    out.print(method(results.grid))


def _print_choice(out: Console, results: Results, choice: Selection) -> None:
    grid, (trace, predictor, k), name = results.grid, choice.point, choice.algorithm
    run, spread = results.runs(choice.point, name)[0], len(grid.seeds) > 1
    out.print(visible(f"{trace}: {run.requests:,} requests, {run.items:,} items"), style="bold")
    out.print()

    first = run.requests - run.held_out_requests
    others = [other for other in contenders(grid) if other != name]
    beaten = f" (no worse than {', '.join(others)})" * bool(others)
    out.print(visible(f"Choosing on the first {first:,} requests: {name} ÷ mtf{beaten}"))
    rows = [["predictor", *(f"ε = 1/{each} " for each in grid.ks)]]
    for spec in grid.predictors:
        points = [Point(trace, spec, each) for each in grid.ks]
        cells = (
            _shown(results.ratio(point, name, "mtf", "first"), False)
            + ("*" if point == choice.point else " ")
            for point in points
        )
        rows.append([predictor_label(grid, spec), *cells])
    _print_table(out, rows)

    out.print(f"Judging that choice (*) on the last {run.held_out_requests:,} requests")
    rows = [["algorithm", "cost", "÷ mtf"]]
    for other, ratio in sorted(choice.held_out.items(), key=lambda entry: entry[1].mean):
        costs = results.costs(choice.point, other, "held out")
        rows.append([other, f"{sum(costs) / len(costs):,.0f}", _shown(ratio, spread)])
    _print_table(out, rows)

    verdict = f"With --predictor {predictor} --eps 1/{k}, {name} {_verdict(choice.held_out[name])}."
    out.print(visible(verdict), style="bold", soft_wrap=True)
    algorithm, smallest = grid.algorithms[name], k == grid.ks[0] != grid.ks[-1]
    if algorithm and smallest and algorithm.guarantee(Base.OPT, Setting(run.items, k)):
        out.print("That is the smallest ε tried, and the least guarded against a bad prediction.")
    rivals = [other for other, one in grid.algorithms.items() if one and not one.uses_pred]
    rival = min(rivals, key=lambda other: choice.held_out[other].mean)
    if rival != "mtf" and choice.held_out[rival].high < choice.held_out[name].low:
        out.print(f"Better still is {rival} on its own: it {_verdict(choice.held_out[rival])}.")
    for own in choice.own:
        _, spec, k = own.point
        told = (
            f"Your prediction ({spec}) was {'not ' * (spec != predictor)}chosen. With it, at "
            f"ε = 1/{k}, {own.algorithm} {_verdict(own.held_out[own.algorithm])}"
        )
        if "pred" in own.held_out and own.algorithm != "pred":
            told += f"; following it blindly {_verdict(own.held_out['pred'])}"
        out.print(visible(told + "."))


def _verdict(ratio: Interval) -> str:
    if ratio.low <= 1 <= ratio.high:
        return "is not measurably better or worse than MTF"
    gap = abs(ratio.mean - 1)
    size = f"{gap:.1%}" if gap >= 0.001 else "under 0.1%"
    return f"pays {size} {'less' if ratio.mean < 1 else 'more'} than MTF"


def _chart_rows(chart: Chart, spread: bool) -> list[list[str]]:
    first, several = chart.panels[0], len(chart.panels) > 1
    heading = "" if several else "predictor" if first.xs else first.x_label
    rows = [[heading, *first.remarks, *first.series]]
    for panel in chart.panels:
        for at, tick in enumerate(panel.ticks):
            label = f"{panel.x_label.split()[0]} {tick}" if several else tick
            remarks = (column[at] for column in panel.remarks.values())
            ratios = (_shown(column[at], spread) for column in panel.series.values())
            rows.append([label, *remarks, *ratios])
    return rows


def _shown(ratio: Interval | None, spread: bool) -> str:
    if ratio is None:
        return "–"
    digits = 3 if ratio.mean < 10 else 2 if ratio.mean < 100 else 1
    margin = f"±{ratio.high - ratio.mean:.{digits}f}".replace("±0.", "±.")
    return f"{ratio.mean:.{digits}f}" + margin * spread


def _print_table(out: Console, rows: list[list[str]]) -> None:
    """The first row is the header. Columns that do not fit go on in another table below."""
    names, *columns = ([*map(visible, column)] for column in zip(*rows, strict=True))
    blocks: list[list[list[str]]] = []
    room = 0
    for column in columns:
        width = max(map(cell_len, column)) + 1
        if width > room:
            blocks.append([names])
            room = out.width - max(map(cell_len, names))
        blocks[-1].append(column)
        room -= width
    for block in blocks:
        gap = int(sum(max(map(cell_len, column)) + 3 for column in block) <= out.width)
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, gap))
        for column in block:
            justify = "left" if column is names else "right"
            table.add_column(column[0], justify=justify, overflow="fold")  # type: ignore[arg-type]
        for row in zip(*(column[1:] for column in block), strict=True):
            table.add_row(*row)
        out.print()
        out.print(table)
    out.print()


def _console() -> Console:
    out = console()
    if not sys.stdout.isatty():
        out.width = 80  # a chart has to have some width
    return out
