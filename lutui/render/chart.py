"""Curves and axes, and how they are drawn in characters, for the commands and the app alike.

A cell has one colour, so curves that meet take turns: none can hide another.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise
from string import ascii_lowercase

from rich.cells import cell_len

from lutui.render.canvas import FAINT, MUTED, Canvas
from lutui.support.text import visible

_COLOURS = ("red", "blue", "cyan", "green", "magenta", "yellow")
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # braille's, by row and column
_EMPTY_BRAILLE = 0x2800
_MAX_TICKS = 7
_DIGITS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))  # of logarithmic ticks, densest first

_Place = tuple[float, float]  # a column and a row; whole numbers are the middles of cells
_Cell = tuple[int, int]
_Scale = Callable[[float], float]


@dataclass(frozen=True)
class Curve:
    """A named line through points. If it has no mark for the legend, its name is at its end."""

    name: str
    points: Sequence[tuple[float, float]]
    style: str = ""
    mark: str = ""  # one character, drawn at each point
    joined: bool = True
    # Only image files use these two.
    error_bars: Sequence[tuple[float, float]] | None = None  # None if it was not measured
    colour_index: int | None = None  # None is black


@dataclass(frozen=True)
class Axis:
    """One of a chart's two axes."""

    title: str = ""
    logarithmic: bool = False
    span: tuple[float, float] | None = None  # by default all the points; others go to the edge
    ticks: Mapping[float, str] | None = None  # by default, round numbers
    whole: bool = False  # fractions mean nothing on it

    def extent(self, values: Iterable[float]) -> tuple[float, float]:
        """The lowest and highest value on the axis: its span, or else the values' and ticks'."""
        every = list(self.span or [*values, *(self.ticks or ())]) or [1]
        return min(every), max(every)

    def labels(self, low: float, high: float, most: int) -> Mapping[float, str]:
        """The ticks from `low` to `high`, each with its text: about `most` of them at most."""
        if self.ticks is not None:
            return self.ticks
        for count in range(most, most + 6):  # a narrow range may hold no rounder numbers
            ticks = round_ticks(low, high, self.logarithmic, count)
            if len(ticks) > 1:
                break
        ticks = [tick for tick in ticks if not (self.whole and tick % 1)]
        if self.logarithmic or high >= 100_000:
            return {tick: _abbreviated(tick) for tick in ticks}
        digits = max((len(f"{t:f}".rstrip("0").partition(".")[2]) for t in ticks), default=0)
        return {tick: f"{tick:.{digits}f}" for tick in ticks}

    def scale(self, low: float, high: float, first: float, last: float) -> _Scale:
        """A function that maps values from `low` to `high` onto cells from `first` to `last`."""
        if low == high:
            return lambda _: (first + last) // 2
        transform = math.log if self.logarithmic else float
        start = transform(low)
        slope = (last - first) / (transform(high) - start)
        return lambda value: first + slope * (transform(min(max(value, low), high)) - start)


def styles_and_marks(names: Iterable[str]) -> list[tuple[str, str]]:
    """A colour and a letter for each name: its initial, or the first letter that is free."""
    looks: list[tuple[str, str]] = []
    for name, colour in zip(names, cycle(_COLOURS)):
        words = name.replace("-", " ").replace("eps", "ε").split()
        candidates = (
            name[:1].upper() + "".join(w[0] for w in words[1:]) + name[1:] + ascii_lowercase
        )
        taken = {letter for _, letter in looks}
        free = (
            c for c in candidates if c not in taken and (c == "ε" or (c.isascii() and c.isalpha()))
        )
        looks.append((colour, next(free, "*")))
    return looks


def draw_chart(canvas: Canvas, curves: Sequence[Curve], x: Axis, y: Axis) -> None:
    """Draw the legend, and the plot under it."""
    heading = legend(curves, y, canvas.width)
    canvas.paste(0, 0, heading)
    plot = Canvas(canvas.width, canvas.height - heading.height)
    draw_plot(plot, curves, x, y)
    canvas.paste(0, heading.height, plot)


def legend(curves: Sequence[Curve], y: Axis, width: int) -> Canvas:
    """A canvas that names the vertical axis and each curve's mark, in as many rows as it takes."""
    scale = " (log scale)" if y.logarithmic else ""
    entries = [(visible(f"↑ {y.title}{scale}"), MUTED)] if y.title else []
    entries += [(visible(f"{c.mark} {c.name}"), c.style) for c in curves if c.mark]
    canvas = Canvas(width, len(entries))
    column, row = width, -1
    for text, style in entries:
        if column + cell_len(text) > width:
            column, row = 0, row + 1
        column = canvas.put(column, row, text, style) + 2
    canvas.rows, canvas.height = canvas.rows[: row + 1], row + 1
    return canvas


def draw_plot(
    canvas: Canvas, curves: Sequence[Curve], x: Axis, y: Axis, level: float | None = None
) -> None:
    """Draw the curves and both axes, with a faint line at the height `level`.

    Where curves meet, the earlier one has the first turn.
    """
    rows = max(canvas.height - 2, 1)
    low, high = y.extent(value for curve in curves for _, value in curve.points)
    heights = y.labels(low, high, min(rows // 2 + 1, _MAX_TICKS))
    if len(heights) > 1 and not y.logarithmic:
        low, high = _range_aligned_to_rows(low, high, [*heights], rows)
    row_of = y.scale(low, high, rows - 1, 0)
    margin = max(map(len, heights.values()), default=0) + 1
    names = max((cell_len(curve.name) for curve in curves if not curve.mark), default=0)
    columns = max(canvas.width - margin - 1 - names, 3)
    first, last = x.extent(value for curve in curves for value, _ in curve.points)
    column_of = x.scale(first, last, margin + 2, margin + columns - 1)

    for row in range(rows):
        canvas.put(margin, row, "│", FAINT)
    for value, label in heights.items():
        canvas.put(0, round(row_of(value)), label.rjust(margin - 1), MUTED)
        canvas.put(margin, round(row_of(value)), "┤", FAINT)
    if level is not None:
        canvas.put(margin + 1, round(row_of(level)), "┈" * columns, FAINT)
    canvas.put(margin, rows, "└" + "─" * columns, FAINT)
    stop = canvas.put_right(canvas.width, rows, f" {visible(x.title)} →" if x.title else "", MUTED)
    free = 0
    for value, label in x.labels(first, last, min(max(columns // 8, 2), _MAX_TICKS)).items():
        column = round(column_of(value))
        start = max(min(column - len(label) // 2, canvas.width - len(label)), 0)
        if start >= free:
            free = canvas.put(start, rows + 1, label, MUTED) + 1
            if column < stop:
                canvas.put(column, rows, "┬", FAINT)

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
    """Draw the lines between each curve's points, in braille dots.

    A shared cell has all its dots, in the colour that has waited longest for a turn.
    """
    cells: dict[_Cell, dict[int, int]] = defaultdict(dict)
    for index, (_, places) in enumerate(placed):
        for x, y in _interpolated(places):
            column, across = divmod(int(x * 2 + 1), 2)
            row, down = divmod(int(y * 4 + 2), 4)
            dots = cells[column, row]
            dots[index] = dots.get(index, 0) | _DOTS[down][across]
    last_turn = [-1] * len(placed)
    for turn, (cell, dots) in enumerate(sorted(cells.items())):
        owner = min(dots, key=last_turn.__getitem__)
        last_turn[owner] = turn
        pattern = _EMPTY_BRAILLE
        for bits in dots.values():
            pattern |= bits
        canvas.put(*cell, chr(pattern), placed[owner][0].style)


def _draw_marks(
    canvas: Canvas, placed: list[tuple[Curve, list[_Place]]], columns: range, rows: range
) -> None:
    """Draw each curve's mark at its points, within these columns and rows.

    Marks that would cover each other stand side by side, or with no room there, take turns.
    """
    wanted: dict[_Cell, list[int]] = defaultdict(list)
    for index, (_, places) in enumerate(placed):
        for cell in {(round(x), round(y)) for x, y in places}:
            wanted[cell].append(index)
    owners: dict[_Cell, int] = {}
    shown = Counter[int]()
    for (x, y), sharing in sorted(wanted.items()):
        owners[x, y], *others = sorted(sharing, key=shown.__getitem__)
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


def _interpolated(places: list[_Place]) -> Iterator[_Place]:
    """Places on the straight lines that join these, close enough to leave no dot out."""
    for (x0, y0), (x1, y1) in pairwise(places):
        steps = math.ceil(max(4 * abs(y1 - y0), 2 * abs(x1 - x0), 1))
        yield from ((x0 + (x1 - x0) * i / steps, y0 + (y1 - y0) * i / steps) for i in range(steps))
    yield places[-1]


def _range_aligned_to_rows(
    low: float, high: float, ticks: list[float], rows: int
) -> tuple[float, float]:
    """Widen a range a little, so that every tick falls exactly on a row."""
    step = ticks[1] - ticks[0]
    most = (rows - 1) * step / (high - low)
    rows_per_step = int(most + 1e-9)
    if rows_per_step <= 0.8 * most:  # too much of the plot would stand empty
        return low, high
    rise = step / rows_per_step
    bottom = round(low / rise)
    return bottom * rise, (bottom + rows - 1) * rise


def _abbreviated(number: float) -> str:
    """The number as a short label, such as 20k or 3M."""
    power = min(int(math.log10(abs(number))) // 3, 6) if abs(number) >= 10_000 else 0
    return f"{number / 1000**power:g}{' kMGTPE'[power]}".rstrip()


def round_ticks(
    low: float, high: float, logarithmic: bool = False, most: int = _MAX_TICKS
) -> list[float]:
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
