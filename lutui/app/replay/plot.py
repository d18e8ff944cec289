"""Costs over time."""

import numpy as np

from lutui.app.canvas import FAINT, Canvas
from lutui.app.model.moment import Moment
from lutui.app.model.names import ALG, PRED, short
from lutui.app.replay.panel import Panel, View, colour_of
from lutui.chart import Axis, Curve, draw_plot


def curves(moment: Moment, points: int, relative: bool) -> dict[str, list[tuple[float, float]]]:
    """Each list's cost so far, or that over PRED's, at evenly spaced requests up to now."""
    run = moment.run
    last = min(moment.served, run.tracks[PRED].indexed, run.tracks[ALG].indexed)
    at = np.unique(np.linspace(1, last, points).astype(np.int64)) if last else np.zeros(0, np.int64)
    costs = {
        spec: (track.totals[known := at[at <= track.indexed]] - known * run.partial).astype(float)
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


class Plot(Panel):
    relative = True

    def paint(self, canvas: Canvas, view: View) -> None:
        run = view.moment.run
        canvas.rule(0, "Cost so far ÷ PRED's" if self.relative else "Cost so far")
        series = curves(view.moment, 2 * canvas.width, self.relative)
        if not series:
            canvas.label(canvas.width // 2, canvas.height // 2, "after the first request", FAINT)
            return
        # The first ratios of a long run swing widely, and would flatten the rest.
        settling = len(series[PRED]) // 10 if view.moment.served > 200 else 0
        values = [value for points in series.values() for _, value in points[settling:]]
        low = min(values) if self.relative else 0
        up = Axis(span=(low, max(*values, low + 0.1)), whole=not self.relative)
        lines = [
            Curve(short(run.tracks[spec].label, 9), points, colour_of(run, spec))
            for spec, points in series.items()
        ]
        plot = Canvas(canvas.width, canvas.height - 1)
        draw_plot(plot, lines, Axis("request", whole=True), up)
        canvas.paste(0, 1, plot)
