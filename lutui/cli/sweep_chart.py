"""A sweep's chart in the terminal."""

from itertools import cycle

from rich.text import Text

from lutui.render.canvas import Canvas
from lutui.render.chart import Axis, Curve, draw_plot, legend, letters
from lutui.render.figure import Chart, Subplot
from lutui.support.spec import Spec, is_users

HEIGHT = 18
MAX_WIDTH = 110


def draw(chart: Chart, width: int) -> Text:
    width, first = min(width, MAX_WIDTH), chart.panels[0]
    height = HEIGHT * 3 // 2 if first.xs else HEIGHT  # then both axes span decades
    up = Axis(chart.y_label, chart.logarithmic, (min(chart.heights), max(chart.heights)))
    heading = legend(_curves(first), up, width)
    canvas, each = Canvas(width, heading.height + height), (width + 2) // len(chart.panels)
    canvas.paste(0, 0, heading)
    for index, panel in enumerate(chart.panels):
        ticks: dict[float, str] = dict(enumerate(panel.ticks))
        across = Axis(panel.x_label, logarithmic=bool(panel.xs), ticks=None if panel.xs else ticks)
        draw_plot(plot := Canvas(each - 2, height), _curves(panel), across, up, level=1)
        canvas.paste(index * each, heading.height, plot)
    return canvas.text()


def _curves(panel: Subplot) -> list[Curve]:
    looks = letters(Spec.parse(n).name if is_users(n) else n for n in panel.series)
    curves = [
        Curve(name, [(x, ratio.mean) for x, ratio in points], *look)
        for (name, points), look in zip(panel.lines(), looks, strict=True)
    ]
    styles, marks = {curve.name: curve.style for curve in curves}, cycle("◆◇")
    curves += [
        Curve(name, corners, *((styles[about], "•") if about else ("", next(marks))))
        for name, corners, about in panel.limits
    ]
    return curves + [Curve("guarantee", panel.guarantee, mark="•")] * bool(panel.guarantee)
