"""The figures that a sweep's results make."""

from collections.abc import Sequence
from typing import Any

from lutui.predictors import foresight
from lutui.render.figure import Chart, Figure, Series, Subplot
from lutui.support.spec import Spec, require
from lutui.sweeps.grid import Grid, Point
from lutui.sweeps.results import Results, parameters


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
