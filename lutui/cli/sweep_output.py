"""Where a sweep's results go: the terminal, a table of costs, and images."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from rich.console import Console

from lutui import __version__
from lutui.cli.console import console, print_json
from lutui.cli.options import check_outputs
from lutui.engine.claims import Base, Setting
from lutui.render import images
from lutui.render.figure import Chart, Figure
from lutui.render.table import print_table
from lutui.support import progress
from lutui.support.files import writing
from lutui.support.spec import require
from lutui.support.statistics import Interval
from lutui.support.text import visible
from lutui.sweeps.choice import Selection, candidate_algorithms, choices
from lutui.sweeps.figures import caption, predictor_label
from lutui.sweeps.grid import Point
from lutui.sweeps.results import Results

MAX_DRAWN = 8  # past this many charts in a figure, only their tables are printed


@dataclass(frozen=True)
class Destinations:
    """The outputs that a sweep was asked for: a file of costs, images, and JSON or text."""

    output: str | None
    plot: str | None
    figure_count: int
    as_json: bool

    @property
    def images(self) -> list[str]:
        """The images' paths. Several figures go to `name-1.png`, `name-2.png` and so on."""
        if self.plot is None or self.figure_count == 1:
            return [self.plot] if self.plot else []
        stem, suffix = os.path.splitext(self.plot)
        return [f"{stem}-{number + 1}{suffix}" for number in range(self.figure_count)]

    def check(self, store: str | None) -> None:
        """Refuse, before the work, any output or store that could not be written after it."""
        if self.plot is not None:
            images.image_format(self.plot)
        if self.output == "-":
            require(not self.as_json, "-o - prints CSV; give that or --json, not both")
        elif self.output is not None:
            known = Path(self.output).suffix.lower() in (".csv", ".json")
            require(known, f"cannot write {self.output}: its name must end in .csv or .json")
        check_outputs(self.output, *self.images, updated=store)

    def deliver(
        self, results: Results, figures: Callable[[Results], list[Figure]], baseline: str
    ) -> None:
        """Write the file of costs, print the results, and draw the images."""
        if self.output is not None:
            with writing(self.output) as file:
                if self.output.lower().endswith(".json"):
                    json.dump(_as_json(results, baseline), file)
                else:
                    results.write_csv(file)
        if self.as_json:
            print_json(_as_json(results, baseline))
        elif self.output != "-" and results.grid.holdout:
            _print_choices(results)
        elif self.output != "-":
            _print_figures(results, figures(results))
        if self.images:
            for figure, path in zip(figures(results), self.images, strict=True):
                images.save(figure, caption(results.grid), path)
                progress.notice(f"Drew {path}")

    def deliver_so_far(self, results: Results) -> None:
        """Print what a stopped sweep had finished. A file would pass for a whole sweep's."""
        if self.as_json:
            print_json({"version": __version__, "unfinished": True, "rows": results.rows()})
        elif self.output == "-":
            with writing(self.output) as file:
                results.write_csv(file)
        else:
            _print_so_far(results)


def _print_so_far(results: Results) -> None:
    """Print a table for each trace, of the mean costs that a stopped sweep had finished."""
    out = _console()
    finished = results.so_far()
    out.print("Not finished. The costs so far, each on a whole trace:", style="bold")
    for trace in dict.fromkeys(cell.trace for cell in finished):
        rows = []
        for cell, costs in sorted(finished.items(), key=lambda entry: fmean(entry[1])):
            if cell.trace == trace:
                settings = cell.algorithm, cell.predictor, f"ε = 1/{cell.k}" if cell.k else ""
                rows.append([", ".join(filter(None, settings)), len(costs), f"{fmean(costs):,.0f}"])
        print_table(out, [trace, "seeds", "mean cost"], rows)
    out.print()


def _as_json(results: Results, baseline: str) -> dict[str, object]:
    """The whole sweep as `--json` prints it."""
    grid = results.grid
    return {
        "version": __version__,
        "seeds": list(grid.seeds),
        "cost_model": grid.cost_model,
        "choices": [choice.as_json() for choice in choices(results)] if grid.holdout else [],
        "ratios": results.ratios(baseline),
        "rows": results.rows(),
    }


def _print_figures(results: Results, figures: Sequence[Figure]) -> None:
    """Print each chart's table and notes, under a drawing of it where that is of use."""
    out = _console()
    for figure in figures:
        for line in figure.title.splitlines():
            out.print(line, style="bold")
        for chart in figure.charts:
            if figure.title:
                out.print()
            out.print(visible(chart.title), style="bold")
            panel = chart.panels[0]
            if panel.ordered and len(panel.ticks) > 1 and len(figure.charts) <= MAX_DRAWN:
                out.print(chart.text(out.width))
            else:
                out.print(visible(chart.y_label))
            _print_chart_table(out, chart, with_margins=len(results.grid.seeds) > 1)
            for note in chart.notes:
                out.print(visible(note), soft_wrap=True)
        out.print(caption(results.grid))
        if figure is not figures[-1]:
            out.print()


def _print_choices(results: Results) -> None:
    """Print what was chosen for each trace, and how it did on the held-out part."""
    out = _console()
    for choice in choices(results):
        _print_choice_tables(out, results, choice)
        _print_conclusions(out, results, choice)
    out.print(caption(results.grid))


def _print_choice_tables(out: Console, results: Results, choice: Selection) -> None:
    """Print each candidate's ratio on the first part, then each algorithm's on the rest."""
    grid = results.grid
    trace, name = choice.point.trace, choice.algorithm
    run = results.runs(choice.point, name)[0]
    out.print(visible(f"{trace}: {run.requests:,} requests, {run.items:,} items"), style="bold")
    out.print()

    first = run.requests - run.held_out_requests
    others = [other for other in candidate_algorithms(grid) if other != name]
    beaten = f" (no worse than {', '.join(others)})" if others else ""
    out.print(visible(f"Choosing on the first {first:,} requests: {name} ÷ mtf{beaten}"))
    rows = []
    for spec in grid.predictors:
        row = [predictor_label(grid, spec)]
        for point in (Point(trace, spec, k) for k in grid.ks):
            ratio = _ratio_text(results.ratio(point, name, "mtf", "first"), with_margin=False)
            row.append(f"{ratio}*" if point == choice.point else ratio)
        rows.append(row)
    print_table(out, ["predictor", *(f"ε = 1/{k}" for k in grid.ks)], rows)

    out.print(f"\nJudging that choice (*) on the last {run.held_out_requests:,} requests")
    rows = []
    for other, held_out in sorted(choice.held_out.items(), key=lambda entry: entry[1].mean):
        cost = fmean(results.costs(choice.point, other, "held out"))
        rows.append([other, f"{cost:,.0f}", _ratio_text(held_out, len(grid.seeds) > 1)])
    print_table(out, ["algorithm", "cost", "÷ mtf"], rows)
    out.print()


def _print_conclusions(out: Console, results: Results, choice: Selection) -> None:
    """Say in sentences how the choice did against MTF, and what else the user should know."""
    grid = results.grid
    _, predictor, k = choice.point
    name = choice.algorithm
    result = _against_mtf(choice.held_out[name])
    sentence = f"With --predictor {predictor} --eps 1/{k}, {name} {result}."
    out.print(visible(sentence), style="bold", soft_wrap=True)
    algorithm = grid.algorithms[name]
    is_smallest = len(grid.ks) > 1 and k == grid.ks[0]
    items = results.runs(choice.point, name)[0].items
    if algorithm and is_smallest and algorithm.guarantee(Base.OPT, Setting(items, k)):
        out.print("That is the smallest ε tried, and the least guarded against a bad prediction.")
    rivals = [other for other, one in grid.algorithms.items() if one and not one.uses_pred]
    rival = min(rivals, key=lambda other: choice.held_out[other].mean)
    if rival != "mtf" and choice.held_out[rival].high < choice.held_out[name].low:
        result = _against_mtf(choice.held_out[rival])
        out.print(f"Better still is {rival} on its own: it {result}.")
    for own in choice.own:
        _, spec, k = own.point
        chosen = "chosen" if spec == predictor else "not chosen"
        sentence = (
            f"Your prediction ({spec}) was {chosen}. With it, at "
            f"ε = 1/{k}, {own.algorithm} {_against_mtf(own.held_out[own.algorithm])}"
        )
        if "pred" in own.held_out and own.algorithm != "pred":
            sentence += f"; following it blindly {_against_mtf(own.held_out['pred'])}"
        out.print(visible(sentence + "."))


def _against_mtf(ratio: Interval) -> str:
    """A ratio to MTF's cost in words, such as `pays 8.0% less than MTF`."""
    if ratio.low <= 1 <= ratio.high:
        return "is not measurably better or worse than MTF"
    gap = abs(ratio.mean - 1)
    size = f"{gap:.1%}" if gap >= 0.001 else "under 0.1%"
    return f"pays {size} {'less' if ratio.mean < 1 else 'more'} than MTF"


def _print_chart_table(out: Console, chart: Chart, with_margins: bool) -> None:
    """Print a chart's numbers: a row for each tick of each panel, and a column for each series."""
    first = chart.panels[0]
    several = len(chart.panels) > 1
    heading = "predictor" if first.xs else first.x_label
    rows = []
    for panel in chart.panels:
        for at, tick in enumerate(panel.ticks):
            label = f"{panel.x_label.split()[0]} {tick}" if several else tick
            remarks = (column[at] for column in panel.remarks.values())
            ratios = (_ratio_text(column[at], with_margins) for column in panel.series.values())
            rows.append([label, *remarks, *ratios])
    print_table(out, ["" if several else heading, *first.remarks, *first.series], rows)
    out.print()


def _ratio_text(ratio: Interval | None, with_margin: bool) -> str:
    """A ratio to about four digits, as `1.027` or `1.027±.006`, or a dash if there is none."""
    if ratio is None:
        return "–"
    digits = max(4 - len(str(int(ratio.mean))), 1)
    margin = f"±{ratio.high - ratio.mean:.{digits}f}".replace("±0.", "±.") if with_margin else ""
    return f"{ratio.mean:.{digits}f}{margin}"


def _console() -> Console:
    """A console for stdout, which is 80 columns wide when piped."""
    out = console()
    if not sys.stdout.isatty():
        out.width = 80  # a chart has to have some width
    return out
