"""Figures as PNG, SVG or PDF files, through matplotlib."""

import math
import textwrap
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from lutui.render.chart import Curve, round_ticks
from lutui.render.figure import GUARANTEE, Chart, Figure, Subplot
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
_DASHES = {"◆": "-.", "◇": ":"}  # of a line that was not measured, by its mark; else plain dashes


def image_format(path: PathLike) -> str:
    """The image format that the path's suffix names. Refuses others, or a missing matplotlib.

    Call it before the work starts, so that a refusal wastes none.
    """
    format = Path(path).suffix.lower().removeprefix(".")
    require(format in FORMATS, f"cannot draw {path}: its name must end in .png, .svg or .pdf")
    require(
        find_spec("matplotlib") is not None, "--plot needs the plot extra: pip install matplotlib"
    )
    return format


def save(figure: Figure, caption: str, path: PathLike) -> None:
    """Draw the figure's charts in a grid, and write them as an image file."""
    format = image_format(path)
    charts = figure.charts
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
            line_length = int(width * 14)
            place.suptitle(textwrap.fill(visible(chart.title), line_length - 20), weight="bold")
            notes = (textwrap.fill(visible(note), line_length) for note in chart.notes)
            place.supxlabel("\n".join(notes), fontsize=8, color="0.3")
            _draw_chart(chart, list(place.subplots(1, panels, sharey=True, squeeze=False).flat))
        with writing(path, "wb") as file:
            page.savefig(file, format=format, dpi=130)


def _draw_chart(chart: Chart, row: list["Axes"]) -> None:
    """Draw a chart's panels on a row of axes, with one vertical axis and one legend."""
    for panel, axes in zip(chart.panels, row, strict=True):
        _draw_panel(panel, axes)
    y_axis = chart.y_axis
    row[0].set_ylabel(visible(y_axis.title))
    if y_axis.logarithmic:
        ticks = round_ticks(*y_axis.extent([]), logarithmic=True)
        row[0].set_yscale("log")
        row[0].set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        row[0].minorticks_off()
    lines = row[-1].lines[1:]  # the first marks 1
    labels = [str(line.get_label()) for line in lines]
    row[-1].legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _draw_panel(panel: Subplot, axes: "Axes") -> None:
    """Draw one subplot's curves and ticks on matplotlib's axes."""
    axes.axhline(1, color="black", linewidth=0.7, linestyle=":")
    curves = panel.curves()
    for curve in curves:
        _draw_curve(curve, axes)
    if panel.x_axis.logarithmic:
        axes.set_xscale("log")
        extent = panel.x_axis.extent(x for curve in curves for x, _ in curve.points)
        ticks = round_ticks(*extent, logarithmic=True)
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


def _draw_curve(curve: Curve, axes: "Axes") -> None:
    """Draw a measured curve with markers and error bars, and any other as a dashed line."""
    xs = [x for x, _ in curve.points]
    ys = [y for _, y in curve.points]
    index = curve.colour_index
    colour = "black" if index is None else _COLOURS[index % len(_COLOURS)]
    (line,) = axes.plot(xs, ys, label=visible(curve.name, 40), color=colour)
    if index is None or curve.error_bars is None:
        line.set(linestyle=_DASHES.get(curve.mark, "--"), linewidth=1, marker=".")
        if curve.name == GUARANTEE:
            line.set(linewidth=1.5, marker="_")
        return
    line.set(linestyle="-" if curve.joined else "", linewidth=1.3, zorder=3 if index == 0 else 2)
    line.set(marker=_MARKERS[index % len(_MARKERS)], markersize=4)
    bars = curve.error_bars
    axes.vlines(xs, [low for low, _ in bars], [high for _, high in bars], colour)
