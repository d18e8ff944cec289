"""Costs over time."""

import numpy as np

from lutui.app.canvas import FAINT, Canvas
from lutui.app.replay.panel import View
from lutui.chart import Axis, Curve, draw_plot
from lutui.engine.story import PRED, short


def curves(view: View, points: int, relative: bool) -> dict[str, list[tuple[float, float]]]:
    """Each list's cost so far, or that over PRED's, at evenly spaced requests up to now."""
    run = view.run
    last = min(view.moment.served, run.tracks[PRED].indexed, run.tracks[run.star].indexed)
    at = np.unique(np.linspace(1, last, points).astype(np.int64)) if last else np.zeros(0, np.int64)
    spared = run.cost_model.convert(0, 1) * at
    costs = {
        spec: (track.totals[at] + spared)[at <= track.indexed].astype(float)
        for spec, track in run.tracks.items()
    }
    if relative:
        # In the partial model PRED may have paid nothing yet, and then nobody has.
        base = np.maximum(costs[PRED], 1)
        costs = {spec: np.maximum(cost, 1) / base[: len(cost)] for spec, cost in costs.items()}
    return {
        spec: list(zip(at.tolist(), cost.tolist(), strict=False))
        for spec, cost in costs.items()
        if len(cost)
    }


def paint_plot(canvas: Canvas, view: View, relative: bool) -> None:
    canvas.rule(0, "Cost so far ÷ PRED's" if relative else "Cost so far")
    series = curves(view, 2 * canvas.width, relative)
    if not series:
        canvas.label(canvas.width // 2, canvas.height // 2, "after the first request", FAINT)
        return
    # The first ratios of a long run swing widely, and would flatten the rest.
    settling = len(series[PRED]) // 10 if view.moment.served > 200 else 0
    values = [value for points in series.values() for _, value in points[settling:]]
    low = min(values) if relative else 0
    up = Axis(span=(low, max(*values, low + 0.1)), whole=not relative)
    lines = [
        Curve(short(view.run.labels[spec], 9), points, view.colour(spec))
        for spec, points in series.items()
    ]
    plot = Canvas(canvas.width, canvas.height - 1)
    draw_plot(plot, lines, Axis("request", whole=True), up)
    canvas.paste(0, 1, plot)
