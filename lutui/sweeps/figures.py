"""The figures that a sweep's results make: any grid's, the error curve, and the paper's two.

The paper gives each parameter's range, but not the value that it keeps while another one varies.
Those are from the middle of each range.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from lutui.engine.claims import Base, Setting
from lutui.predictors import DEFAULT_PREDICTOR, foresight
from lutui.render.figure import Chart, Figure, Series, Subplot
from lutui.support.spec import Spec, expand, require
from lutui.sweeps.grid import ACCESSES, OPT_LOWER, OPT_UPPER, Grid, Point
from lutui.sweeps.results import Results, mean_ratio, parameters
from lutui.traces import GENERATORS

# The error figure's defaults. Its predictors go from well informed,
# through random (a noise of 1), to hostile.
ERROR_PREDICTORS = "lookahead:noise=0,0.5,1,hostile:noise=0.5,0.2,0.05,0.01,0.002,0"
# Long enough that 3/ε² can matter, and skewed enough that a hostile predictor can do harm.
ERROR_TRACE = "zipf:n=1000,m=50000,s=2"
ERROR_EPS = "1/2,1/5"
ERROR_RIVALS = ["mtf", "mtf-eps", "pred"]


def caption(grid: Grid) -> str:
    """A line that says which seeds and cost model the numbers are for."""
    seeds = grid.seeds
    varied = "traces and coins" if grid.generated else "coins"
    if len(seeds) == 1:
        return f"One run, seed {seeds[0]}; {grid.cost_model} cost model"
    return f"Means ± 95% over seeds {seeds[0]}–{seeds[-1]} ({varied}); {grid.cost_model} cost model"


def predictor_label(grid: Grid, name: str, shown: str = "") -> str:
    """A predictor's name, or `shown` in its place, and what it knows of the future, if anything."""
    known = foresight(grid.predictors[name])
    return (shown or name) + (f" ({known})" if known else "")


def series_against(results: Results, points: Sequence[Point], baseline: str) -> Series:
    """Each other algorithm's cost ÷ the baseline's, at each of the points."""
    others = [name for name in results.grid.algorithms if name != baseline] or [baseline]
    return {name: [results.ratio(point, name, baseline) for point in points] for name in others}


def _possible_axes(grid: Grid) -> dict[str, dict[Point, float | str]]:
    """What could go on the horizontal axis, best first, each with its value at every point."""
    own = {point: parameters(grid, point) for point in grid.points}
    numeric = {
        key: {point: values[key] for point, values in own.items()}
        for key in own[grid.points[0]]
        if all(isinstance(values.get(key), int | float) for values in own.values())
    }
    every = numeric | {key: {p: getattr(p, key) for p in own} for key in ("predictor", "trace")}

    def merit(key: str) -> tuple[bool, bool, int, bool]:
        """A sort key that prefers what varies, then numbers, then more values, then ε."""
        count = len(set(every[key].values()))
        return count > 1, key in numeric, count, key == "eps"

    return {key: every[key] for key in sorted(every, key=merit, reverse=True)}


def axis_named(grid: Grid, name: str | None) -> str:
    """The full name of the axis that `--x` means, or of the best axis if none is named.

    `gamma` will do for `trace.gamma`, if it can mean nothing else that varies.
    """
    known = _possible_axes(grid)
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
    values = _possible_axes(grid)[axis]
    ordered = axis not in ("predictor", "trace")
    groups: dict[str, list[Point]] = {}
    for point in sorted(grid.points, key=values.__getitem__) if ordered else grid.points:
        groups.setdefault(_chart_title(grid, point, axis), []).append(point)

    def tick(point: Point) -> str:
        """A point's label on the horizontal axis."""
        if axis == "predictor":
            return predictor_label(grid, point.predictor)
        return f"1/{point.k}" if axis == "eps" else str(values[point]).removesuffix(".0")

    charts = []
    for title, points in groups.items():
        label = "ε" if axis == "eps" else axis
        panel = Subplot(
            label, [*map(tick, points)], series_against(results, points, baseline), ordered
        )
        charts.append(Chart(title, f"cost ÷ {baseline}", [panel]))
    return Figure("", charts)


def _chart_title(grid: Grid, point: Point, axis: str) -> str:
    """A point's trace, predictor and ε in words, leaving out what varies along `axis`."""

    def without(owner: str, spec: str) -> str:
        """The trace's or predictor's SPEC, less the parameter that is on the axis."""
        if not axis.startswith(f"{owner}."):
            return spec
        parsed = Spec.parse(spec)
        return str(parsed.having(p for p in parsed.parameters.items() if f"{owner}.{p[0]}" != axis))

    predictor = predictor_label(grid, point.predictor, without("predictor", point.predictor))
    phrases = {
        "trace": without("trace", point.trace),
        "predictor": f"predictor {predictor}",
        "eps": f"ε = 1/{point.k}",
    }
    return ", ".join(phrase for key, phrase in phrases.items() if key != axis)


def error_figure(results: Results) -> Figure:
    """Charts of cost against the prediction's error, with a guarantee, for each trace and ε.

    OPT is usually only bracketed, so both axes are in units of its upper bound, the cheapest
    schedule known. In those units a guarantee is still a theorem: cost ≤ c × OPT ≤ c × that.
    """
    grid = results.grid
    brackets = {trace: _opt_bracket(results, trace) for trace in grid.traces}
    groups: dict[tuple[str, int, bool], list[Point]] = {}
    for point in grid.points:
        pred_swaps = any(run.paid_swaps for run in results.runs(point, "pred"))
        groups.setdefault((point.trace, point.k, pred_swaps), []).append(point)
    charts = [
        _error_chart(results, points, *brackets[trace], pred_swaps)
        for (trace, _, pred_swaps), points in groups.items()
    ]
    return Figure("Cost against the prediction's error δ = PRED/OPT − 1", charts)


def _opt_bracket(results: Results, trace: str) -> tuple[list[int], list[int]]:
    """OPT's lower and upper bounds, for each seed. Any run's cost may tighten the upper one."""
    points = [point for point in results.grid.points if point.trace == trace]
    real = [name for name in results.grid.algorithms if name not in (ACCESSES, OPT_LOWER)]
    schedules = [results.costs(point, name) for point in points for name in real]
    lower = results.costs(points[0], OPT_LOWER)
    require(all(lower), f"OPT may pay nothing on {trace}, so δ has no value")
    return lower, [min(costs) for costs in zip(*schedules, strict=True)]


def _error_chart(
    results: Results, points: list[Point], lower: list[int], upper: list[int], pred_swaps: bool
) -> Chart:
    """The error figure's chart for one trace and ε, given OPT's bounds for each seed."""
    grid = results.grid
    trace, _, k = points[0]

    def pred_over(bound: list[int], point: Point) -> float:
        """PRED's cost at a point ÷ a bound on OPT, averaged over the seeds."""
        return fmean(a / b for a, b in zip(results.costs(point, "pred"), bound, strict=True))

    points = sorted(points, key=lambda point: pred_over(upper, point))
    xs = [pred_over(upper, point) for point in points]
    names = [name for name in grid.algorithms if name not in (OPT_LOWER, OPT_UPPER)]
    series = {name: [mean_ratio(results.costs(p, name), upper) for p in points] for name in names}
    remarks = {"δ": [_range_text(pred_over(upper, p) - 1, pred_over(lower, p) - 1) for p in points]}

    notes = []
    corners = []
    if lower != upper:
        gap = max(high / low for low, high in zip(lower, upper, strict=True))
        percent = math.ceil(1000 * (gap - 1)) / 10
        notes.append(f"OPT is bracketed: the best schedule known is at most {percent:g}% above it.")
    items = results.runs(points[0], "pred")[0].items
    guarantees = _guarantees(grid, Setting(items, k, grid.cost_model, pred_swaps=int(pred_swaps)))
    if guarantees:
        drawn, (slope, cap) = next(iter(guarantees.items()))
        knee = [cap / slope] if xs[0] < cap / slope < xs[-1] else []
        corners = [(x, min(slope * x, cap)) for x in (xs[0], *knee, xs[-1])]
        for name, (smooth, robust) in guarantees.items():
            shown = ", and is the one drawn" if name == drawn else ""
            notes.append(f"{name}'s guarantee is min{{{smooth:.3g}(1+δ), {robust:.3g}}}{shown}.")
    else:
        reason = "PRED pays for swaps" if pred_swaps else "none of these algorithms has one here"
        notes.append(f"No guarantee is drawn: {reason}.")

    # When every predictor knows the same, say so once.
    known = {foresight(grid.predictors[point.predictor]) for point in points}
    ticks = [p.predictor if len(known) == 1 else predictor_label(grid, p.predictor) for p in points]
    notes += [f"Each predictor here {phrase}." for phrase in known if phrase and len(known) == 1]
    x_label = "1 + δ = PRED ÷ OPT" if lower == upper else "PRED ÷ best known (at most 1 + δ)"
    panel = Subplot(x_label, ticks, series, xs=xs, guarantee=corners, remarks=remarks)
    unit = "OPT" if lower == upper else "best known"
    return Chart(f"{trace}, ε = 1/{k}", f"cost ÷ {unit}", [panel], notes)


def _guarantees(grid: Grid, setting: Setting) -> dict[str, tuple[float, float]]:
    """The ratios to PRED and to OPT, of the algorithms that are proved to have both."""
    found = {}
    for name, algorithm in grid.algorithms.items():
        if algorithm is None:
            continue
        smooth = algorithm.guarantee(Base.PRED, setting)
        robust = algorithm.guarantee(Base.OPT, setting)
        if smooth and robust:
            found[name] = float(smooth), float(robust)
    return found


def _range_text(low: float, high: float) -> str:
    """A range as `low–high`, or as one number if its ends are equal."""
    digits = 2 if high < 10 else 1
    if low == high:
        return f"{low:.{digits}f}"
    scale = 10**digits  # round outwards, so that the range still holds δ
    return (
        f"{math.floor(low * scale) / scale:.{digits}f}–{math.ceil(high * scale) / scale:.{digits}f}"
    )


# The paper's experiments.
TRUE = "true"  # the predictor that knows the true order
BLOCKS = (1, 3, 10, 30, 100)
KS = (100, 50, 20, 10, 5)
# What is kept while another parameter varies.
BLOCK = 10
K = 10


@dataclass(frozen=True)
class DriftModel:
    """One figure's generator, with the values of γ to try and the one to keep otherwise."""

    title: str
    generator: str
    gammas: tuple[float, ...]
    gamma: float

    def trace(self, block: int = BLOCK, gamma: float | None = None) -> str:
        """The generator's SPEC for this block size and γ."""
        spec = f"{self.generator}:n=100,m=10000,block={block},gamma={gamma or self.gamma}"
        return GENERATORS.spell(GENERATORS.build(spec))

    def panels(self, predictor: str) -> dict[str, dict[str, Point]]:
        """Each panel's points, by their ticks."""
        return {
            "block size": {str(b): Point(self.trace(block=b), predictor, K) for b in BLOCKS},
            "γ": {str(g): Point(self.trace(gamma=g), predictor, K) for g in self.gammas},
            "ε": {str(1 / k): Point(self.trace(), predictor, k) for k in KS},
        }

    def points(self, predictor: str) -> list[Point]:
        """The points of all three panels, without repeats."""
        every = (point for panel in self.panels(predictor).values() for point in panel.values())
        return list(dict.fromkeys(every))


MODELS = (
    DriftModel("Figure 1: exponential decay", "drift-decay", (0.9, 0.93, 0.95, 0.97, 0.99), 0.95),
    DriftModel("Figure 2: multiplicative weights", "drift-mult", (1.01, 1.05, 1.1, 1.2, 1.25), 1.1),
)


def paper_grid(predictor: str | Sequence[str] | None = None, **settings: Any) -> Grid:
    """The grid for both figures, with `settings` as in `Grid.of`.

    `predictor` names those that learn; the true order is always there.
    """
    traces = [point.trace for model in MODELS for point in model.points(TRUE)]
    predictors = [TRUE, *expand(predictor or DEFAULT_PREDICTOR)]
    grid = Grid.of(traces, predictor=predictors, **settings).with_algorithms(["pred", ACCESSES])
    points = [p for model in MODELS for name in grid.predictors for p in model.points(name)]
    return replace(grid, points=points)


def paper_figures(results: Results) -> list[Figure]:
    """A figure for each drift model, with a chart for each way of counting PRED."""
    figures = []
    for model in MODELS:
        charts = [
            _chart(results, model, "PRED: the true order, swaps charged", TRUE, "pred"),
            _chart(results, model, "PRED: the true order, accesses only", TRUE, ACCESSES),
        ]
        for name in list(results.grid.predictors)[1:]:
            charts.append(_chart(results, model, f"PRED: predictor {name}", name, "pred"))
        fixed = (
            f"n = 100, m = 10,000; where not varied, block {BLOCK}, γ = {model.gamma}, ε = {1 / K}"
        )
        figures.append(Figure(f"{model.title}\n{fixed}", charts))
    return figures


def _chart(results: Results, model: DriftModel, title: str, predictor: str, baseline: str) -> Chart:
    """Costs ÷ the baseline under one predictor, in panels for block size, γ and ε."""
    panels = []
    for label, points in model.panels(predictor).items():
        series = series_against(results, list(points.values()), baseline)
        series = {name: ratios for name, ratios in series.items() if name not in ("pred", ACCESSES)}
        if baseline == ACCESSES and "alg" in series:
            series["alg, no swaps"] = [
                mean_ratio(results.costs(point, "alg", "accesses"), results.costs(point, ACCESSES))
                for point in points.values()
            ]
        panels.append(Subplot(label, list(points), series))
    if baseline == ACCESSES:
        note = '"alg, no swaps" leaves out ALG\'s paid swaps too, so it is not a real cost.'
        return Chart(title, "cost ÷ PRED's accesses", panels, [note] if "alg" in series else [])
    return Chart(title, "cost ÷ PRED", panels, _win_count_notes(results, model.points(predictor)))


def _win_count_notes(results: Results, points: list[Point]) -> list[str]:
    """A note on how often ALG beats all classical rivals, or none if that cannot be told.

    A win or a loss needs its whole interval on one side of 1.
    """
    names = results.grid.algorithms
    rivals = [name for name, one in names.items() if one and not one.uses_pred]
    if "alg" not in names or not rivals or len(results.grid.seeds) == 1:
        return []
    ratios = [[results.ratio(point, "alg", rival) for rival in rivals] for point in points]
    wins = sum(all(ratio and ratio.high < 1 for ratio in each) for each in ratios)
    losses = sum(any(ratio and ratio.low > 1 for ratio in each) for each in ratios)
    count = len(points)
    return [f"Of {count} points, ALG beats every classical rival at {wins}, and loses at {losses}."]
