"""The paper's Figures 1 and 2.

The paper gives each parameter's range, but not the value that it keeps while another one varies.
Those are from the middle of each range.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from lutui.predictors import DEFAULT_PREDICTOR
from lutui.render.figure import Chart, Figure, Subplot
from lutui.support.spec import expand
from lutui.sweeps.figures import series_against
from lutui.sweeps.grid import ACCESSES, Grid, Point
from lutui.sweeps.results import Results, mean_ratio
from lutui.traces import GENERATORS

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
