"""Charts in characters, for the commands and the app alike.

A cell has one colour, so curves that meet take turns: none can hide another.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise
from string import ascii_lowercase

from rich.cells import cell_len
from rich.text import Text

from lutui.render.canvas import FAINT, MUTED, Canvas
from lutui.support.text import visible

_COLOURS = ("red", "blue", "cyan", "green", "magenta", "yellow")
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # braille's, by row and column
_DIGITS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))  # of logarithmic ticks, densest first

_Place = tuple[float, float]  # a column and a row; whole numbers are the middles of cells
_Cell = tuple[int, int]
_Scale = Callable[[float], float]


@dataclass(frozen=True)
class Curve:
    """Without a mark to tell it by, it has its name at its end."""

    name: str
    points: Sequence[tuple[float, float]]
    style: str = ""
    mark: str = ""  # one character, drawn at each point
    joined: bool = True


@dataclass(frozen=True)
class Axis:
    title: str = ""
    logarithmic: bool = False
    span: tuple[float, float] | None = None  # by default all the points; others go to the edge
    ticks: Mapping[float, str] | None = None  # by default, round numbers
    whole: bool = False  # fractions mean nothing on it

    def over(self, values: Iterable[float]) -> tuple[float, float]:
        every = list(self.span or [*values, *(self.ticks or ())]) or [1]
        return min(every), max(every)

    def labels(self, low: float, high: float, most: int) -> Mapping[float, str]:
        if self.ticks is not None:
            return self.ticks
        for count in range(most, most + 6):  # a narrow range may hold no rounder numbers
            if len(ticks := round_ticks(low, high, self.logarithmic, count)) > 1:
                break
        ticks = [tick for tick in ticks if not (self.whole and tick % 1)]
        if self.logarithmic or high >= 100_000:
            return {tick: _abbreviated(tick) for tick in ticks}
        digits = max((len(f"{t:f}".rstrip("0").partition(".")[2]) for t in ticks), default=0)
        return {tick: f"{tick:.{digits}f}" for tick in ticks}

    def scale(self, low: float, high: float, first: float, last: float) -> _Scale:
        if low == high:
            return lambda _: (first + last) // 2
        f = math.log if self.logarithmic else float
        start, slope = f(low), (last - first) / (f(high) - f(low))
        return lambda value: first + slope * (f(min(max(value, low), high)) - start)


def chart(curves: Sequence[Curve], x: Axis, y: Axis, width: int = 80, height: int = 20) -> Text:
    """A whole chart, to print."""
    draw_chart(canvas := Canvas(width, height), curves, x, y)
    return canvas.text()


def letters(names: Iterable[str]) -> list[tuple[str, str]]:
    """A style and a mark for each name: its initial, or the first letter that is free."""
    looks: list[tuple[str, str]] = []
    for name, colour in zip(names, cycle(_COLOURS)):
        words = name.replace("-", " ").replace("eps", "ε").split()
        wishes = name[:1].upper() + "".join(w[0] for w in words[1:]) + name[1:] + ascii_lowercase
        taken = {letter for _, letter in looks}
        free = (c for c in wishes if c not in taken and (c == "ε" or (c.isascii() and c.isalpha())))
        looks.append((colour, next(free, "*")))
    return looks


def draw_chart(canvas: Canvas, curves: Sequence[Curve], x: Axis, y: Axis) -> None:
    """The plot, under its legend."""
    heading = legend(curves, y, canvas.width)
    canvas.paste(0, 0, heading)
    draw_plot(plot := Canvas(canvas.width, canvas.height - heading.height), curves, x, y)
    canvas.paste(0, heading.height, plot)


def legend(curves: Sequence[Curve], y: Axis, width: int) -> Canvas:
    """What the vertical axis shows and what the marks mean, in as many rows as that takes."""
    entries = [(f"↑ {y.title}" + " (log scale)" * y.logarithmic, MUTED)] * bool(y.title)
    entries += [(f"{curve.mark} {curve.name}", curve.style) for curve in curves if curve.mark]
    canvas, column, row = Canvas(width, len(entries)), width, -1
    for text, style in entries:
        if column + cell_len(text := visible(text)) > width:
            column, row = 0, row + 1
        column = canvas.put(column, row, text, style) + 2
    canvas.rows, canvas.height = canvas.rows[: row + 1], row + 1
    return canvas


def draw_plot(
    canvas: Canvas, curves: Sequence[Curve], x: Axis, y: Axis, level: float | None = None
) -> None:
    """The curves and both axes, with a faint line at the height `level`. Earlier curves lead."""
    rows = max(canvas.height - 2, 1)
    low, high = y.over(value for curve in curves for _, value in curve.points)
    heights = y.labels(low, high, min(rows // 2 + 1, 7))
    if len(heights) > 1 and not y.logarithmic:
        low, high = _stretched(low, high, [*heights], rows)
    row_of = y.scale(low, high, rows - 1, 0)
    margin = max(map(len, heights.values()), default=0) + 1
    names = max((cell_len(curve.name) for curve in curves if not curve.mark), default=0)
    columns = max(canvas.width - margin - 1 - names, 3)
    first, last = x.over(value for curve in curves for value, _ in curve.points)
    column_of = x.scale(first, last, margin + 2, margin + columns - 1)

    for row in range(rows):
        canvas.put(margin, row, "│", FAINT)
    for value, label in heights.items():
        canvas.put(0, round(row_of(value)), label.rjust(margin - 1), MUTED)
        canvas.put(margin, round(row_of(value)), "┤", FAINT)
    if level is not None:
        canvas.put(margin + 1, round(row_of(level)), "┈" * columns, FAINT)
    canvas.put(margin, rows, "└" + "─" * columns, FAINT)
    stop = canvas.put_right(canvas.width, rows, f" {visible(x.title)} →" * bool(x.title), MUTED)
    free = 0
    for value, label in x.labels(first, last, min(max(columns // 8, 2), 7)).items():
        column = round(column_of(value))
        start = max(min(column - len(label) // 2, canvas.width - len(label)), 0)
        if start >= free:
            free = canvas.put(start, rows + 1, label, MUTED) + 1
            canvas.put(column, rows, "┬" * (column < stop), FAINT)

    placed = [
        (curve, [(column_of(a), row_of(b)) for a, b in curve.points])
        for curve in curves
        if curve.points
    ]
    _draw_lines(canvas, [(curve, places) for curve, places in placed if curve.joined])
    area = range(margin + 1, margin + 1 + columns), range(rows)
    _draw_marks(canvas, [(curve, places) for curve, places in placed if curve.mark], *area)
    ends = sorted(((p[-1][1], c) for c, p in placed if not c.mark), key=lambda end: end[0])
    row = -1
    for index, (end, curve) in enumerate(ends):  # each as near its curve as the others allow
        row = max(row + 1, min(round(end), rows - len(ends) + index))
        canvas.put(margin + 1 + columns, row, curve.name, f"bold {curve.style}")


def _draw_lines(canvas: Canvas, placed: list[tuple[Curve, list[_Place]]]) -> None:
    """A shared cell has all its dots, in the colour that has waited longest for a turn."""
    cells: dict[_Cell, dict[int, int]] = defaultdict(dict)
    for index, (_, places) in enumerate(placed):
        for x, y in _along(places):
            (column, across), (row, down) = divmod(int(x * 2 + 1), 2), divmod(int(y * 4 + 2), 4)
            dots = cells[column, row]
            dots[index] = dots.get(index, 0) | _DOTS[down][across]
    last_turn = [-1] * len(placed)
    for turn, (cell, dots) in enumerate(sorted(cells.items())):
        owner, pattern = min(dots, key=last_turn.__getitem__), 0x2800
        last_turn[owner] = turn
        for bits in dots.values():
            pattern |= bits
        canvas.put(*cell, chr(pattern), placed[owner][0].style)


def _draw_marks(
    canvas: Canvas, placed: list[tuple[Curve, list[_Place]]], columns: range, rows: range
) -> None:
    """Marks that would cover each other stand side by side, or with no room there, take turns."""
    wanted: dict[_Cell, list[int]] = defaultdict(list)
    for index, (_, places) in enumerate(placed):
        for cell in {(round(x), round(y)) for x, y in places}:
            wanted[cell].append(index)
    owners: dict[_Cell, int] = {}
    shown = Counter[int]()
    for (x, y), rivals in sorted(wanted.items()):
        owners[x, y], *others = sorted(rivals, key=shown.__getitem__)
        shown[owners[x, y]] += 1
        for index in others:
            near = [(x + shift, y) for shift in (1, -1, 2, -2) if x + shift in columns]
            if not shown[index]:  # its first mark goes as far as it must
                everywhere = ((column, row) for column in columns for row in rows)
                near += sorted(everywhere, key=lambda at: abs(at[0] - x) + 3 * abs(at[1] - y))
            if free := [cell for cell in near if cell not in wanted and cell not in owners]:
                owners[free[0]] = index
                shown[index] += 1
    for cell, index in owners.items():
        curve = placed[index][0]
        canvas.put(*cell, curve.mark, f"bold {curve.style}")


def _along(places: list[_Place]) -> Iterator[_Place]:
    """Places on the straight lines that join these, close enough to leave no dot out."""
    for (x0, y0), (x1, y1) in pairwise(places):
        steps = math.ceil(max(4 * abs(y1 - y0), 2 * abs(x1 - x0), 1))
        yield from ((x0 + (x1 - x0) * i / steps, y0 + (y1 - y0) * i / steps) for i in range(steps))
    yield places[-1]


def _stretched(low: float, high: float, ticks: list[float], rows: int) -> tuple[float, float]:
    """A range a little wider, in which every tick falls on a row exactly."""
    step = ticks[1] - ticks[0]
    most = (rows - 1) * step / (high - low)
    rows_per_step = int(most + 1e-9)
    if rows_per_step <= 0.8 * most:  # too much of the plot would stand empty
        return low, high
    rise = step / rows_per_step
    bottom = round(low / rise)
    return bottom * rise, (bottom + rows - 1) * rise


def _abbreviated(number: float) -> str:
    power = min(int(math.log10(abs(number))) // 3, 6) if abs(number) >= 10_000 else 0
    return f"{number / 1000**power:g}{' kMGTPE'[power]}".rstrip()


def round_ticks(low: float, high: float, logarithmic: bool = False, most: int = 7) -> list[float]:
    """At most `most` round numbers from `low` to `high`."""
    if low == high:
        return [float(f"{low:.3g}")]
    if logarithmic and high > 4 * low:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        options = [[d * 10.0**p for p in powers for d in ds] for ds in _DIGITS]
    else:
        unit = 10.0 ** math.floor(math.log10((high - low) / most))
        options = [
            [round(i * step, 12) for i in range(int(low / step), int(high / step) + 2)]
            for step in (unit, 2 * unit, 5 * unit, 10 * unit, 20 * unit)
        ]
    within = [[tick for tick in ticks if low <= tick <= high] for ticks in options]
    return next((ticks for ticks in within if len(ticks) <= most), within[-1])
