"""Which algorithm, predictor and ε? Chosen on a trace's first part, and judged on the rest."""

from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean
from typing import Any

from lutui.engine.trace import Trace
from lutui.predictors import OWN_PREDICTION, PREDICTORS, foresight
from lutui.render.figure import Chart, Figure, Subplot
from lutui.support.progress import notice
from lutui.support.spec import require
from lutui.support.statistics import Interval
from lutui.sweeps.figures import predictor_label
from lutui.sweeps.grid import Grid, Point
from lutui.sweeps.results import Results
from lutui.user.classes import UserClass

EPS = "1/2,1/5,1/10,1/20,1/50"
# A predictor that is not listed here is tried with its defaults.
_TRIED = {
    "decay": ["decay:gamma=0.99,0.999,0.9999"],
    "window": ["window:w=1000,10000"],
    "multiplicative": [],  # the same order as frequency
}


@dataclass(frozen=True)
class Selection:
    algorithm: str
    point: Point
    held_out: dict[str, Interval]  # each algorithm's cost ÷ MTF's, at that point
    own: tuple["Selection", ...] = ()  # the same for each of the user's predictions, at its best ε

    def as_json(self) -> dict[str, Any]:
        return {
            "trace": self.point.trace,
            "algorithm": self.algorithm,
            "predictor": self.point.predictor,
            "eps": f"1/{self.point.k}",
            "held_out_over_mtf": {name: ratio._asdict() for name, ratio in self.held_out.items()},
        } | ({"own": [choice.as_json() for choice in self.own]} if self.own else {})


def is_heavy(trace: Trace | None) -> bool:
    """Whether a run takes seconds. The coins then matter very little, so few seeds will do."""
    return trace is not None and trace.n * len(trace) > 10**9


def candidates(trace: Trace | None) -> list[str]:
    """The trace's own prediction, and every built-in one that could run for real."""
    real = {name: kind for name, kind in PREDICTORS.entries.items() if not foresight(kind())}
    slow = [name for name, kind in real.items() if kind.reorder and is_heavy(trace)]
    if slow:
        notice(f"Paid swaps are slow on this trace; to try {', '.join(slow)}, use --predictor")
    own = [OWN_PREDICTION] if trace and trace.has_prediction else []
    return own + [spec for name in real if name not in slow for spec in _TRIED.get(name, [name])]


def contenders(grid: Grid) -> list[str]:
    """The algorithms to choose from. Refuses a vain choice."""
    require(
        not all(map(foresight, grid.predictors.values())),
        "every predictor given knows too much to be chosen; add --holdout 0 to compare them",
    )
    users = {name: one for name, one in grid.algorithms.items() if one and one.uses_pred}
    return [name for name, one in users.items() if one.uses_eps] or list(users)


def choices(results: Results) -> list[Selection]:
    """One for each trace. Nothing that was held out has a say."""
    grid, made = results.grid, []
    fair = [name for name, predictor in grid.predictors.items() if not foresight(predictor)]
    own = [n for n in fair if n == OWN_PREDICTION or isinstance(grid.predictors[n], UserClass)]
    for trace in grid.traces:
        each_own = tuple(_best(results, trace, [name]) for name in own)
        made.append(replace(_best(results, trace, fair), own=each_own))
    return made


def _best(results: Results, trace: str, predictors: list[str]) -> Selection:
    grid = results.grid
    points = [p for p in grid.points if p.trace == trace and p.predictor in predictors]
    # A tie goes to the larger ε, which is the more robust.
    best, algorithm = min(
        product(points, contenders(grid)),
        key=lambda pair: (fmean(results.costs(pair[0], pair[1], "first")), pair[0].k),
    )
    names = [name for name, one in grid.algorithms.items() if one]
    ratios = {name: results.ratio(best, name, "mtf", "held out") for name in names}
    require(all(ratios.values()), "MTF pays nothing on the part that is held out")
    return Selection(algorithm, best, {name: ratio for name, ratio in ratios.items() if ratio})


def choice_figure(results: Results) -> Figure:
    grid, charts = results.grid, []
    for choice in choices(results):
        trace, predictor, k = choice.point
        series = {
            predictor_label(grid, name): [
                results.ratio(Point(trace, name, each), choice.algorithm, "mtf", "held out")
                for each in grid.ks
            ]
            for name in grid.predictors
        }
        panel = Subplot("ε", [f"1/{each}" for each in grid.ks], series)
        note = f"Chosen on the first part: {choice.algorithm}, {predictor}, ε = 1/{k}."
        charts.append(Chart(trace, f"{choice.algorithm} ÷ mtf, held out", [panel], [note]))
    return Figure("", charts)
