"""Figures as PNG, SVG or PDF files, through matplotlib."""

import math
import textwrap
import warnings
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

from lutui.render.chart import round_ticks
from lutui.render.figure import Chart, Figure, Subplot
from lutui.support.files import PathLike, writing
from lutui.support.spec import require
from lutui.support.text import visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMATS = ("png", "svg", "pdf")
MAX_CHARTS = 36

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#D55E00", "#0072B2", "#009E73", "#999999", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osv^DPX*<"


def image_format(path: PathLike) -> str:
    """Call before the work starts, so that a refusal wastes none of it."""
    format = Path(path).suffix.lower().removeprefix(".")
    require(format in FORMATS, f"cannot draw {path}: its name must end in .png, .svg or .pdf")
    require(
        find_spec("matplotlib") is not None, "--plot needs the plot extra: pip install matplotlib"
    )
    return format


def save(figure: Figure, caption: str, path: PathLike) -> None:
    format, charts = image_format(path), figure.charts
    require(
        len(charts) <= MAX_CHARTS, f"{len(charts)} charts do not fit in an image; {MAX_CHARTS} do"
    )
    import matplotlib.figure

    panels = len(charts[0].panels)
    columns = 1 if panels > 1 else math.ceil(math.sqrt(len(charts)))
    rows = math.ceil(len(charts) / columns)
    width, height = (3 * panels + 1.6, 3.1) if panels > 1 else (7.2, 4.6)
    # Users' names are text, even with a $ in them or a glyph that the font lacks.
    style = matplotlib.rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 9})
    with style, warnings.catch_warnings(action="ignore", category=UserWarning):
        page = matplotlib.figure.Figure(
            (width * columns, height * rows + 0.6), layout="constrained"
        )
        page.suptitle("\n".join([*figure.title.splitlines(), caption]), fontsize=10)
        places = page.subfigures(rows, columns, squeeze=False)
        for chart, place in zip(charts, places.flat, strict=False):
            letters = int(width * 14)
            place.suptitle(textwrap.fill(visible(chart.title), letters - 20), weight="bold")
            notes = (textwrap.fill(visible(note), letters) for note in chart.notes)
            place.supxlabel("\n".join(notes), fontsize=8, color="0.3")
            _draw_chart(chart, list(place.subplots(1, panels, sharey=True, squeeze=False).flat))
        with writing(path, "wb") as file:
            page.savefig(file, format=format, dpi=130)


def _draw_chart(chart: Chart, row: list["Axes"]) -> None:
    for panel, axes in zip(chart.panels, row, strict=True):
        _draw_panel(panel, axes)
    row[0].set_ylabel(visible(chart.y_label))
    if chart.logarithmic:
        ticks = round_ticks(min(chart.heights), max(chart.heights), logarithmic=True)
        row[0].set_yscale("log")
        row[0].set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        row[0].minorticks_off()
    lines = row[-1].lines[1:]  # the first marks 1
    labels = [str(line.get_label()) for line in lines]
    row[-1].legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _draw_panel(panel: Subplot, axes: "Axes") -> None:
    axes.axhline(1, color="black", linewidth=0.7, linestyle=":")
    for number, (name, points) in enumerate(panel.lines()):
        xs, colour = [x for x, _ in points], _COLOURS[number % len(_COLOURS)]
        axes.plot(
            xs,
            [ratio.mean for _, ratio in points],
            label=visible(name, 40),
            color=colour,
            marker=_MARKERS[number % len(_MARKERS)],
            markersize=4,
            linestyle="-" if panel.ordered else "",
            linewidth=1.3,
            zorder=3 if number == 0 else 2,
        )
        axes.vlines(xs, [r.low for _, r in points], [r.high for _, r in points], colour)
    if panel.guarantee:
        xs, ys = (list(values) for values in zip(*panel.guarantee, strict=True))
        axes.plot(xs, ys, label="guarantee", color="black", linestyle="--", marker="_")
    colours, dashes = dict(zip(panel.series, cycle(_COLOURS))), cycle(("-.", ":"))
    for name, corners, about in panel.limits:
        colour, dash = (colours[about], "--") if about else ("black", next(dashes))
        xs, ys = (list(values) for values in zip(*corners, strict=True))
        axes.plot(xs, ys, label=visible(name, 40), color=colour, linestyle=dash, marker=".", lw=1)
    if panel.xs:
        axes.set_xscale("log")
        xs = [*panel.xs, *(x for x, _ in panel.corners)]
        ticks = round_ticks(min(xs), max(xs), logarithmic=True)
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.minorticks_off()
    else:
        labels = [visible(tick, 44) for tick in panel.ticks]
        axes.set_xticks(range(len(labels)), labels)
        if sum(map(len, labels)) > 45:
            axes.set_xticks(range(len(labels)), labels, rotation=30, ha="right")
    axes.set_xlabel(visible(panel.x_label))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.92")
