"""A chart in characters: a letter for each series' points, joined by braille dots."""

import math
from collections.abc import Callable, Iterable
from itertools import cycle, pairwise
from string import ascii_lowercase

from rich.text import Text

from lutui.engine.user.loading import is_users
from lutui.sweeps.figures import Chart, Panel, round_ticks
from lutui.sweeps.specs import parts
from lutui.text import visible

HEIGHT = 15  # roughly
MAX_WIDTH = 110
_GAP = 2
_COLOURS = ("red", "blue", "cyan", "green", "magenta", "yellow")
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # braille's, by row and column

Scale = Callable[[float], float]


def markers(names: Iterable[str]) -> dict[str, Text]:
    """A coloured letter for each series: its initial, or the first one that is free."""
    letters: dict[str, Text] = {}
    for name, colour in zip(names, cycle(_COLOURS)):
        short = parts(name)[0].rpartition(":")[2] if is_users(name) else name
        words = short.replace("-", " ").replace("eps", "ε").split()
        wishes = short[:1].upper() + "".join(w[0] for w in words[1:]) + short[1:] + ascii_lowercase
        taken = {letter.plain for letter in letters.values()}
        free = (c for c in wishes if c not in taken and (c == "ε" or (c.isascii() and c.isalpha())))
        letters[name] = Text(next(free, "*"), f"bold {colour}")
    return letters


def draw(chart: Chart, width: int) -> Text:
    low, high = min(chart.heights), max(chart.heights)
    ticks, height = round_ticks(low, high, chart.logarithmic), HEIGHT
    if chart.panels[0].xs:  # both axes span decades
        height += HEIGHT // 2
    if len(ticks) > 1 and not chart.logarithmic:
        # Stretch the axis a little, so that every label falls on a row exactly.
        step = ticks[1] - ticks[0]
        rise = step / round(height * step / (high - low))
        bottom, top = round(low / rise), round(high / rise)
        low, high, height = bottom * rise, top * rise, top - bottom + 1
    row_of = _scale(low, high, height - 1, 0, chart.logarithmic)
    digits = max(len(f"{tick:f}".rstrip("0").partition(".")[2]) for tick in ticks)
    labels = {round(row_of(tick)): f"{tick:.{digits}f}" for tick in ticks}
    margin = max(map(len, labels.values())) + 1
    each = (min(width, MAX_WIDTH) - margin + _GAP) // len(chart.panels) - _GAP - 1
    letters = markers(chart.panels[0].series)
    panels = [_panel(panel, max(each, 12), height, row_of, letters) for panel in chart.panels]

    lines = [Text(visible(chart.y_label) + " (log scale)" * chart.logarithmic)]
    for row, pieces in enumerate(zip(*panels, strict=True)):
        edge = "┤" if row in labels else "│" if row < height else "└" if row == height else ""
        line = Text(labels.get(row, "").rjust(margin - 1) + " ")
        lines.append(line + Text(" " * _GAP).join(Text(edge) + piece for piece in pieces))
    legend = [letter + f" {visible(name)}" for name, letter in letters.items()]
    legend += [Text("• guarantee")] * bool(chart.panels[0].guarantee)
    lines.append(Text(" " * margin) + Text("   ").join(legend))
    for line in lines:
        line.rstrip()
    return Text("\n").join(lines)


def _scale(low: float, high: float, first: float, last: float, logarithmic: bool) -> Scale:
    if low == high:
        return lambda _: (first + last) // 2
    f = math.log if logarithmic else float
    return lambda value: first + (last - first) * (f(value) - f(low)) / (f(high) - f(low))


def _panel(
    panel: Panel, width: int, height: int, row_of: Scale, letters: dict[str, Text]
) -> list[Text]:
    if panel.xs:
        column_of = _scale(min(panel.xs), max(panel.xs), 1, width - 2, True)
        ticks = {x: f"{x:g}" for x in round_ticks(min(panel.xs), max(panel.xs), True)}
    else:
        column_of = _scale(0, len(panel.ticks) - 1, 1, width - 2, False)
        ticks = dict(enumerate(panel.ticks))
    cells = {(round(row_of(1)), column): Text("┈", "dim") for column in range(width)}

    corners = [(row_of(y), column_of(x)) for x, y in panel.guarantee]
    for row, column in _between(corners):
        cells[round(row), round(column)] = Text("•")
    lines = {
        name: [(row_of(ratio.mean), column_of(x)) for x, ratio in points]
        for name, points in panel.lines()
    }
    for name, points in reversed(lines.items()):  # the first series goes on top
        dots: dict[tuple[int, int], int] = {}
        for y, x in _between(points):
            (row, down), (column, across) = divmod(int(y * 4 + 2), 4), divmod(int(x * 2 + 1), 2)
            dots[row, column] = dots.get((row, column), 0) | _DOTS[down][across]
        colour = str(letters[name].style).removeprefix("bold ")
        cells |= {place: Text(chr(0x2800 + bits), colour) for place, bits in dots.items()}
    marked: dict[tuple[int, int], Text] = {}
    for name, points in lines.items():
        for y, x in points:
            # Letters that would cover each other stand side by side.
            near = [(round(y), round(x) + shift) for shift in (0, 1, -1, 2)]
            marked.setdefault(next((p for p in near if p not in marked), near[0]), letters[name])
    cells |= marked

    rows = [
        Text().join(cells.get((row, column), Text(" ")) for column in range(width))
        for row in range(height)
    ]
    axis = _axis({round(column_of(x)): label for x, label in ticks.items()}, width)
    return [*rows, *axis, Text(visible(panel.x_label, width).center(width + 1))]


def _between(points: list[tuple[float, float]]) -> Iterable[tuple[float, float]]:
    """Places along the straight lines that join the points, close enough to leave no dot out."""
    for (y0, x0), (y1, x1) in pairwise(points):
        steps = math.ceil(max(4 * abs(y1 - y0), 2 * abs(x1 - x0), 1))
        yield from ((y0 + (y1 - y0) * i / steps, x0 + (x1 - x0) * i / steps) for i in range(steps))


def _axis(ticks: dict[int, str], width: int) -> list[Text]:
    """The axis, and under it, from its corner on, every label that there is room for."""
    labels, shown = "", set()
    for column, label in ticks.items():
        start = max(0, min(column + 1 - len(label) // 2, width + 1 - len(label)))
        if start > len(labels) or not labels:
            labels = labels.ljust(start) + label
            shown.add(column)
    line = "".join("┬" if column in shown else "─" for column in range(width))
    return [Text(line), Text(labels.ljust(width + 1))]
