"""Figures of measured ratios. The terminal and image files draw the same curves and axes."""

from dataclasses import dataclass, field
from itertools import cycle
from typing import NamedTuple

from rich.text import Text

from lutui.render.canvas import Canvas
from lutui.render.chart import Axis, Curve, draw_plot, legend, styles_and_marks
from lutui.support.spec import Spec, is_users
from lutui.support.statistics import Interval

PLOT_HEIGHT = 18
MAX_WIDTH = 110
GUARANTEE = "guarantee"  # its curve's name

Series = dict[str, list[Interval | None]]


class Limit(NamedTuple):
    """A line that was not measured. It looks like the series that it is about, if any."""

    name: str
    corners: list[tuple[float, float]]
    about: str | None = None


@dataclass(frozen=True)
class Subplot:
    """One panel of a chart: a table of ratios, with a row for each tick."""

    x_label: str
    ticks: list[str]
    series: Series  # a ratio for each tick
    ordered: bool = True  # whether a line from tick to tick means anything
    xs: list[float] | None = None  # places on a logarithmic axis; by default, even steps
    guarantee: list[tuple[float, float]] = field(default_factory=list)  # a line's corners
    remarks: dict[str, list[str]] = field(default_factory=dict)  # more columns for a table
    limits: list[Limit] = field(default_factory=list)

    @property
    def x_axis(self) -> Axis:
        if self.xs:
            return Axis(self.x_label, logarithmic=True)
        return Axis(self.x_label, ticks=dict(enumerate(self.ticks)))

    def curves(self) -> list[Curve]:
        """All that is drawn: a curve for each series, then the limits and the guarantee."""
        looks = styles_and_marks(Spec.parse(n).name if is_users(n) else n for n in self.series)
        curves = []
        for index, (name, ratios) in enumerate(self.series.items()):
            placed = zip(self.xs or range(len(ratios)), ratios, strict=True)
            measured = sorted((x, ratio) for x, ratio in placed if ratio is not None)
            points = [(x, ratio.mean) for x, ratio in measured]
            error_bars = [(ratio.low, ratio.high) for _, ratio in measured]
            curves.append(Curve(name, points, *looks[index], self.ordered, error_bars, index))
        marks = cycle("◆◇")
        for name, corners, about in self.limits:
            if about:
                index = list(self.series).index(about)
                style, mark = curves[index].style, curves[index].mark.swapcase()
                curves.append(Curve(name, corners, style, mark, colour_index=index))
            else:
                curves.append(Curve(name, corners, mark=next(marks)))
        if self.guarantee:
            curves.append(Curve(GUARANTEE, self.guarantee, mark="•"))
        return curves


@dataclass(frozen=True)
class Chart:
    """Panels side by side, on one vertical axis."""

    title: str
    y_label: str
    panels: list[Subplot]
    notes: list[str] = field(default_factory=list)

    @property
    def y_axis(self) -> Axis:
        """An axis that holds every point and the baseline's 1, logarithmic if they vary widely."""
        curves = (curve for panel in self.panels for curve in panel.curves())
        heights = [1.0, *(y for curve in curves for _, y in curve.points)]
        low, high = min(heights), max(heights)
        return Axis(self.y_label, logarithmic=0 < 4 * low < high, span=(low, high))

    def text(self, width: int) -> Text:
        """The panels drawn in characters under one legend, to print."""
        width = min(width, MAX_WIDTH)
        first, y_axis = self.panels[0], self.y_axis
        height = PLOT_HEIGHT * 3 // 2 if first.xs else PLOT_HEIGHT  # then both axes span decades
        heading = legend(first.curves(), y_axis, width)
        canvas = Canvas(width, heading.height + height)
        canvas.paste(0, 0, heading)
        pitch = (width + 2) // len(self.panels)
        for index, panel in enumerate(self.panels):
            plot = Canvas(pitch - 2, height)
            draw_plot(plot, panel.curves(), panel.x_axis, y_axis, level=1)
            canvas.paste(index * pitch, heading.height, plot)
        return canvas.text()


@dataclass(frozen=True)
class Figure:
    """Charts under one title, which go in one image file."""

    title: str
    charts: list[Chart]
