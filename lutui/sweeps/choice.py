"""Choosing an algorithm, a predictor and ε on a trace's first part, and judging on the rest."""

from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean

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
HEAVY_SIZE = 10**9  # items × requests, from which a run takes seconds
# A predictor that is not listed here is tried with its defaults.
_TRIED = {
    "decay": ["decay:gamma=0.99,0.999,0.9999"],
    "window": ["window:w=1000,10000"],
    "multiplicative": [],  # the same order as frequency
}


@dataclass(frozen=True)
class Selection:
    """The algorithm and point that were best on a trace's first part, and how all did after."""

    algorithm: str
    point: Point
    held_out: dict[str, Interval]  # each algorithm's cost ÷ MTF's, at that point
    own: tuple["Selection", ...] = ()  # the same for each of the user's predictions, at its best ε

    def as_json(self) -> dict[str, object]:
        return {
            "trace": self.point.trace,
            "algorithm": self.algorithm,
            "predictor": self.point.predictor,
            "eps": f"1/{self.point.k}",
            "held_out_over_mtf": {name: ratio._asdict() for name, ratio in self.held_out.items()},
        } | ({"own": [choice.as_json() for choice in self.own]} if self.own else {})


def is_heavy(trace: Trace | None) -> bool:
    """Whether a run on the trace takes seconds. Then coins matter little, and few seeds will do."""
    return trace is not None and trace.n * len(trace) > HEAVY_SIZE


def candidate_predictors(trace: Trace | None) -> list[str]:
    """The SPECs to try: the trace's own prediction, and each built-in one without foresight."""
    online = {name: kind for name, kind in PREDICTORS.entries.items() if not foresight(kind())}
    slow = [name for name, kind in online.items() if kind.reorder and is_heavy(trace)]
    if slow:
        notice(f"Paid swaps are slow on this trace; to try {', '.join(slow)}, use --predictor")
    own = [OWN_PREDICTION] if trace and trace.has_prediction else []
    return own + [spec for name in online if name not in slow for spec in _TRIED.get(name, [name])]


def candidate_algorithms(grid: Grid) -> list[str]:
    """The grid's algorithms to choose from: those that use a prediction, and ε if any does.

    Raises an InputError if every predictor has foresight, so that none could be chosen.
    """
    require(
        not all(map(foresight, grid.predictors.values())),
        "every predictor given knows too much to be chosen; add --holdout 0 to compare them",
    )
    followers = {name: one for name, one in grid.algorithms.items() if one and one.uses_pred}
    return [name for name, one in followers.items() if one.uses_eps] or list(followers)


def choices(results: Results) -> list[Selection]:
    """The best selection for each trace, judged only on the part that is not held out."""
    grid = results.grid
    selections = []
    online = [name for name, predictor in grid.predictors.items() if not foresight(predictor)]
    own = [n for n in online if n == OWN_PREDICTION or isinstance(grid.predictors[n], UserClass)]
    for trace in grid.traces:
        each_own = tuple(_best_selection(results, trace, [name]) for name in own)
        selections.append(replace(_best_selection(results, trace, online), own=each_own))
    return selections


def _best_selection(results: Results, trace: str, predictors: list[str]) -> Selection:
    """The algorithm, ε and one of these predictors that pay least on the trace's first part."""
    grid = results.grid
    points = [p for p in grid.points if p.trace == trace and p.predictor in predictors]
    # A tie goes to the larger ε, which is the more robust.
    best, algorithm = min(
        product(points, candidate_algorithms(grid)),
        key=lambda pair: (fmean(results.costs(pair[0], pair[1], "first")), pair[0].k),
    )
    names = [name for name, one in grid.algorithms.items() if one]
    ratios = {name: results.ratio(best, name, "mtf", "held out") for name in names}
    require(all(ratios.values()), "MTF pays nothing on the part that is held out")
    return Selection(algorithm, best, {name: ratio for name, ratio in ratios.items() if ratio})


def choice_figure(results: Results) -> Figure:
    """For each trace, a chart of the chosen algorithm's held-out cost by ε and predictor."""
    grid = results.grid
    charts = []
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
