"""Cost against the prediction's error, with each algorithm's guarantee.

OPT is usually only bracketed, so both axes are in units of its upper bound, the cheapest schedule
known. In those units a guarantee is still a theorem: cost ≤ c × OPT ≤ c × that schedule.
"""

import math
from statistics import fmean

from lutui.engine.claims import Base, Setting
from lutui.predictors import foresight
from lutui.render.figure import Chart, Figure, Subplot
from lutui.support.spec import require
from lutui.sweeps.figures import predictor_label
from lutui.sweeps.grid import ACCESSES, OPT_LOWER, OPT_UPPER, Grid, Point
from lutui.sweeps.results import Results, mean_ratio

# From well informed, through random (a noise of 1), to hostile.
PREDICTORS = "lookahead:noise=0,0.5,1,hostile:noise=0.5,0.2,0.05,0.01,0.002,0"
# Long enough that 3/ε² can matter, and skewed enough that a hostile predictor can do harm.
TRACE = "zipf:n=1000,m=50000,s=2"
EPS = "1/2,1/5"
RIVALS = ["mtf", "mtf-eps", "pred"]


def error_figure(results: Results) -> Figure:
    grid = results.grid
    brackets = {trace: _bracket(results, trace) for trace in grid.traces}
    groups: dict[tuple[str, int, bool], list[Point]] = {}
    for point in grid.points:
        pays = any(run.paid_swaps for run in results.runs(point, "pred"))
        groups.setdefault((point.trace, point.k, pays), []).append(point)
    charts = [
        _chart(results, points, *brackets[trace], pays)
        for (trace, _, pays), points in groups.items()
    ]
    return Figure("Cost against the prediction's error δ = PRED/OPT − 1", charts)


def _bracket(results: Results, trace: str) -> tuple[list[int], list[int]]:
    """OPT's bounds for each seed. Every run is a schedule, and may tighten the upper one."""
    points = [point for point in results.grid.points if point.trace == trace]
    real = [name for name in results.grid.algorithms if name not in (ACCESSES, OPT_LOWER)]
    schedules = [results.costs(point, name) for point in points for name in real]
    lower = results.costs(points[0], OPT_LOWER)
    require(all(lower), f"OPT may pay nothing on {trace}, so δ has no value")
    return lower, [min(costs) for costs in zip(*schedules, strict=True)]


def _chart(
    results: Results, points: list[Point], lower: list[int], upper: list[int], pays: bool
) -> Chart:
    grid, (trace, _, k) = results.grid, points[0]

    def pred_over(bound: list[int], point: Point) -> float:
        return fmean(a / b for a, b in zip(results.costs(point, "pred"), bound, strict=True))

    points = sorted(points, key=lambda point: pred_over(upper, point))
    xs = [pred_over(upper, point) for point in points]
    names = [name for name in grid.algorithms if name not in (OPT_LOWER, OPT_UPPER)]
    series = {name: [mean_ratio(results.costs(p, name), upper) for p in points] for name in names}
    remarks = {"δ": [_range(pred_over(upper, p) - 1, pred_over(lower, p) - 1) for p in points]}

    unit, notes, corners = "OPT", [], []
    if lower != upper:
        unit, gap = "best known", max(high / low for low, high in zip(lower, upper, strict=True))
        percent = math.ceil(1000 * (gap - 1)) / 10
        notes.append(f"OPT is bracketed: the best schedule known is at most {percent:g}% above it.")
    items = results.runs(points[0], "pred")[0].items
    guarantees = _guarantees(grid, Setting(items, k, grid.cost_model, pred_swaps=int(pays)))
    if guarantees:
        drawn, (slope, cap) = next(iter(guarantees.items()))
        knee = [cap / slope] if xs[0] < cap / slope < xs[-1] else []
        corners = [(x, min(slope * x, cap)) for x in (xs[0], *knee, xs[-1])]
        for name, (smooth, robust) in guarantees.items():
            shown = ", and is the one drawn" * (name == drawn)
            notes.append(f"{name}'s guarantee is min{{{smooth:.3g}(1+δ), {robust:.3g}}}{shown}.")
    else:
        reason = "PRED pays for swaps" if pays else "none of these algorithms has one here"
        notes.append(f"No guarantee is drawn: {reason}.")

    # When every predictor knows the same, say so once.
    known = {foresight(grid.predictors[point.predictor]) for point in points}
    ticks = [p.predictor if len(known) == 1 else predictor_label(grid, p.predictor) for p in points]
    notes += [f"Each predictor here {fact}." for fact in known if fact and len(known) == 1]
    x_label = "1 + δ = PRED ÷ OPT" if lower == upper else "PRED ÷ best known (at most 1 + δ)"
    panel = Subplot(x_label, ticks, series, xs=xs, guarantee=corners, remarks=remarks)
    return Chart(f"{trace}, ε = 1/{k}", f"cost ÷ {unit}", [panel], notes)


def _guarantees(grid: Grid, setting: Setting) -> dict[str, tuple[float, float]]:
    """The ratios to PRED and to OPT, of the algorithms that are proved to have both."""
    found = {}
    for name, algorithm in grid.algorithms.items():
        smooth = algorithm and algorithm.guarantee(Base.PRED, setting)
        robust = algorithm and algorithm.guarantee(Base.OPT, setting)
        if smooth and robust:
            found[name] = float(smooth), float(robust)
    return found


def _range(low: float, high: float) -> str:
    digits = 2 if high < 10 else 1
    if low == high:
        return f"{low:.{digits}f}"
    scale = 10**digits  # round outwards, so that the range still holds δ
    return (
        f"{math.floor(low * scale) / scale:.{digits}f}–{math.ceil(high * scale) / scale:.{digits}f}"
    )
