"""What a sweep shows, apart from how: the terminal and image files draw the same figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lutui.predictors import foresight
from lutui.runs.expectation import Interval
from lutui.support.spec import Spec, require
from lutui.sweeps.grid import Grid, Point
from lutui.sweeps.results import Results, parameters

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


def method(grid: Grid) -> str:
    seeds, varied = grid.seeds, "traces and coins" if grid.generated else "coins"
    if len(seeds) == 1:
        return f"One run, seed {seeds[0]}; {grid.cost_model} cost model"
    return f"Means ± 95% over seeds {seeds[0]}–{seeds[-1]} ({varied}); {grid.cost_model} cost model"


def predictor_label(grid: Grid, name: str, shown: str = "") -> str:
    known = foresight(grid.predictors[name])
    return (shown or name) + (f" ({known})" if known else "")


def against(results: Results, points: Sequence[Point], baseline: str) -> Series:
    others = [name for name in results.grid.algorithms if name != baseline] or [baseline]
    return {name: [results.ratio(point, name, baseline) for point in points] for name in others}


def axes(grid: Grid) -> dict[str, dict[Point, Any]]:
    """What could go along the bottom, with each point's value. The best choice comes first."""
    own = {point: parameters(grid, point) for point in grid.points}
    numeric = {
        key: {point: values[key] for point, values in own.items()}
        for key in own[grid.points[0]]
        if all(isinstance(values.get(key), int | float) for values in own.values())
    }
    every = numeric | {key: {p: getattr(p, key) for p in own} for key in ("predictor", "trace")}

    def merit(key: str) -> tuple[bool, bool, int, bool]:
        count = len(set(every[key].values()))
        return count > 1, key in numeric, count, key == "eps"

    return {key: every[key] for key in sorted(every, key=merit, reverse=True)}


def axis_named(grid: Grid, name: str | None) -> str:
    """`gamma` will do for `trace.gamma`, if it can mean nothing else that varies."""
    known = axes(grid)
    if name is None:
        return next(iter(known))
    name = name.strip().lower().replace("ε", "eps")
    found = [key for key in known if name in (key.lower(), key.lower().partition(".")[2])]
    found = [key for key in found if len(set(known[key].values())) > 1] or found
    require(len(found) == 1, f"--x must be one of {', '.join(found or [*known, 'error'])}")
    return found[0]


def grid_figure(results: Results, axis: str, baseline: str) -> Figure:
    """A chart along `axis` for each combination of everything else."""
    grid = results.grid
    values, ordered = axes(grid)[axis], axis not in ("predictor", "trace")
    groups: dict[str, list[Point]] = {}
    for point in sorted(grid.points, key=values.__getitem__) if ordered else grid.points:
        groups.setdefault(_all_but(grid, point, axis), []).append(point)

    def tick(point: Point) -> str:
        if axis == "predictor":
            return predictor_label(grid, point.predictor)
        return f"1/{point.k}" if axis == "eps" else str(values[point]).removesuffix(".0")

    charts = []
    for title, points in groups.items():
        label, ticks = "ε" if axis == "eps" else axis, [*map(tick, points)]
        panel = Subplot(label, ticks, against(results, points, baseline), ordered)
        charts.append(Chart(title, f"cost ÷ {baseline}", [panel]))
    return Figure("", charts)


def _all_but(grid: Grid, point: Point, axis: str) -> str:
    def without(owner: str, spec: str) -> str:
        if not axis.startswith(f"{owner}."):
            return spec
        parsed = Spec.parse(spec)
        return str(parsed.having(p for p in parsed.parameters.items() if f"{owner}.{p[0]}" != axis))

    predictor = predictor_label(grid, point.predictor, without("predictor", point.predictor))
    facts = {
        "trace": without("trace", point.trace),
        "predictor": f"predictor {predictor}",
        "eps": f"ε = 1/{point.k}",
    }
    return ", ".join(fact for key, fact in facts.items() if key != axis)
