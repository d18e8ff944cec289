"""What a figure shows, apart from how: the terminal and image files draw the same ones."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from lutui.support.statistics import Interval

Series = dict[str, list[Interval | None]]


class Limit(NamedTuple):
    """A line that was not measured. It has the colour of the series that it is about, if any."""

    name: str
    corners: list[tuple[float, float]]
    about: str | None = None


@dataclass(frozen=True)
class Subplot:
    x_label: str
    ticks: list[str]
    series: Series  # a ratio for each tick
    ordered: bool = True  # whether a line from tick to tick means anything
    xs: list[float] | None = None  # places on a logarithmic axis; by default, even steps
    guarantee: list[tuple[float, float]] = field(default_factory=list)  # a line's corners
    remarks: dict[str, list[str]] = field(default_factory=dict)  # more columns for a table
    limits: list[Limit] = field(default_factory=list)

    @property
    def corners(self) -> list[tuple[float, float]]:
        return [*self.guarantee, *(corner for limit in self.limits for corner in limit.corners)]

    def lines(self) -> Iterator[tuple[str, list[tuple[float, Interval]]]]:
        """Each series' points, from left to right."""
        for name, ratios in self.series.items():
            placed = zip(self.xs or range(len(ratios)), ratios, strict=True)
            yield name, sorted((x, ratio) for x, ratio in placed if ratio is not None)


@dataclass(frozen=True)
class Chart:
    """Panels side by side, on one vertical axis."""

    title: str
    y_label: str
    panels: list[Subplot]
    notes: list[str] = field(default_factory=list)

    @property
    def heights(self) -> list[float]:
        """All that the axis must hold, which includes the baseline's 1."""
        ratios = (r for panel in self.panels for series in panel.series.values() for r in series)
        corners = (y for panel in self.panels for _, y in panel.corners)
        return [1.0, *(ratio.mean for ratio in ratios if ratio), *corners]

    @property
    def logarithmic(self) -> bool:
        return 0 < 4 * min(self.heights) < max(self.heights)


@dataclass(frozen=True)
class Figure:
    title: str
    charts: list[Chart]
