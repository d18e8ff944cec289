"""The panels under the lists: what each shows, where it goes, and the work that it needs."""

import time
from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len

from lutui.app.replay.view import FREE, PAID, TONES, View, ViewPart
from lutui.app.widgets import FAINT, MUTED, Canvas
from lutui.app.worker import Worker
from lutui.engine.claims import Metrics
from lutui.render.chart import Axis, Curve, draw_plot
from lutui.replay import readings
from lutui.replay.frames import PRED
from lutui.replay.gauges import Optimum, Readings, brief
from lutui.replay.readings import Odds, gauges
from lutui.replay.run import Run
from lutui.replay.story import Listing, short
from lutui.support.text import visible

HEADINGS = "access", "swaps", "total", "÷PRED"
NARROWEST_LABEL = 5


def paint_code(canvas: Canvas, view: View) -> None:
    """Every listing if they fit; else the one with the current line, scrolled to that."""
    listings, line = view.cursor.story.listings(), view.cursor.frame.line
    if canvas.height >= sum(len(listing.lines) + 2 for listing in listings) - 1:
        y = 0
        for listing in listings:
            _listing(canvas, view, y, listing)
            y += len(listing.lines) + 2
        return
    places = ((each, i) for each in listings for i, row in enumerate(each.lines) if line in row.lit)
    (listing, lit), room = next(places, (listings[0], 0)), canvas.height - 1
    first = max(0, min(lit - room // 2, len(listing.lines) - room))
    _listing(canvas, view, 0, listing._replace(lines=listing.lines[first:]))


def _listing(canvas: Canvas, view: View, top: int, listing: Listing) -> None:
    canvas.rule(top, visible(listing.title, canvas.width))
    indent = 2 + max(len(row.label) for row in listing.lines)
    full = all(indent + cell_len(row.code) + 5 <= canvas.width for row in listing.lines)
    for y, row in enumerate(listing.lines, top + 1):
        lit = view.cursor.frame.line in row.lit
        ground = " on $primary 25%" * lit
        canvas.put(0, y, f"{'▶' if lit else ' '}{row.label}".ljust(canvas.width), MUTED + ground)
        text = visible(row.code if full else row.brief or row.code, max(canvas.width - indent, 1))
        canvas.put(indent, y, text, f"bold{ground}" if lit else MUTED)
        if full and row.paid is not None:
            word, style = ("paid", PAID) if row.paid else ("free", FREE)
            canvas.put_right(canvas.width, y, word, style + ground)


def paint_costs(canvas: Canvas, view: View) -> None:
    labels, costs = view.run.labels, view.cursor.costs
    base = costs[PRED].total
    ratios = [f"{cost.total / base:.2f}" if base else "–" for cost in costs.values()]
    numbers = [(*cost, cost.total) for cost in costs.values()]
    # As long as they fit, the counters are exact.
    for spell, with_ratio in ("{:,}".format, True), (str, True), (str, False), (brief, True):
        rows = [
            [*map(spell, row), *[ratio] * with_ratio]
            for row, ratio in zip(numbers, ratios, strict=True)
        ]
        rows.insert(0, list(HEADINGS[: len(rows[0])]))
        widths = [max(map(len, column)) + 1 for column in zip(*rows, strict=True)]
        if sum(widths) + NARROWEST_LABEL <= canvas.width:
            break
    longest = max(map(len, labels.values()))
    spare = max(0, min((canvas.width - sum(widths) - longest) // len(widths), 5))
    canvas.rule(0, "Costs")
    for y, (spec, row) in enumerate(zip((None, *costs), rows, strict=True)):
        x = canvas.width
        for heading, text, width in reversed(list(zip(HEADINGS, row, widths, strict=False))):
            style = {"total": "bold", "swaps": PAID if text != "0" else MUTED}.get(heading, "")
            canvas.put_right(x, y, text.rjust(width + spare), style if spec else MUTED)
            x -= width + spare
        if spec is not None:
            label = short(labels[spec], max(x, NARROWEST_LABEL))
            canvas.put(0, y, label, f"bold {view.colour(spec)}")


def paint_gauges(canvas: Canvas, view: View, readings: Readings) -> None:
    run, width = view.run, canvas.width
    canvas.rule(0, f"{short(run.labels[run.primary], width // 2)}'s bounds")
    every = gauges(run, view.cursor, readings)
    if not every:
        canvas.put(0, 1, "None is claimed here.", MUTED)
    pitch = 3 if canvas.height > 3 * len(every) else 2
    shown = every[: max((canvas.height - 1) // pitch, 1)]
    if any(gauge.shares for gauge in every[len(shown) :]):
        canvas.put_right(width, 0, f" {len(shown)} of {len(every)} fit", MUTED)
    for index, gauge in enumerate(shown):
        y = 1 + index * pitch
        if pitch == 3:
            canvas.put(0, y, visible(gauge.title, width), "bold")
            y += 1
        fits = cell_len(gauge.statement) <= width
        statement = gauge.statement if fits else gauge.brief or gauge.statement
        canvas.put(0, y, visible(statement, width), "" if gauge.shares else MUTED)
        note = visible(gauge.note or gauge.title * (pitch == 2), width)
        bar = width - max(cell_len(note) + 1, width // 2) if gauge.shares else -1
        canvas.put(bar + 1, y + 1, note, MUTED)
        if gauge.shares and bar > 1:
            low, high = (round(max(0, min(share, 1)) * (bar - 1)) for share in gauge.shares)
            canvas.put(0, y + 1, "─" * (bar - 1) + "┤", FAINT)
            canvas.put(0, y + 1, "━" * low + "╍" * (high - low), TONES[gauge.tone])


def paint_item(canvas: Canvas, view: View) -> None:
    if (item := view.inspected) is None:
        canvas.rule(0, "Item")
        canvas.put(0, 1, "Select one with ↑ ↓ or the mouse.", MUTED)
        return
    canvas.rule(0, f"Item {view.name(item, canvas.width - 8)}")
    for y, fact in enumerate(view.cursor.story.facts(view.cursor, item), 1):
        end = canvas.put_right(canvas.width, y, fact.value, TONES[fact.tone] or "bold")
        canvas.put(0, y, visible(fact.about, max(end - 1, 1)), MUTED)


def paint_odds(canvas: Canvas, view: View, odds: Odds | None) -> None:
    run = view.run
    canvas.rule(0, f"Chance that {short(run.labels[run.primary], 12)} has it last")
    if odds is None or odds.served != view.cursor.served:
        return
    if odds.last is None:
        canvas.put(0, 1, "Too many ways for the coins to fall.", MUTED)
        return
    likeliest = sorted(odds.last, key=odds.last.__getitem__, reverse=True)
    items, left = sorted(likeliest[: max(canvas.height - 3, 2)]), min(run.name_width, 10) + 1
    for y, item in enumerate(items, 1):
        chance, bar = odds.last[item], canvas.width - left - 5
        canvas.put(0, y, view.name(item, 10), "bold" * (item == likeliest[0]))
        canvas.put(left, y, "─" * bar, FAINT)
        canvas.put(left, y, "█" * round(chance * bar), view.colour(run.primary))
        canvas.put_right(canvas.width, y, f"{chance:.0%}", "bold")
    when = f"after request {odds.served:,}" if odds.served else "at the start"
    canvas.put(0, len(items) + 1, f"Over all coins, {when}:", MUTED)
    canvas.put(0, len(items) + 2, f"mean cost {odds.mean:,.2f}; PRED's is {odds.pred:,}")


def curves(view: View, points: int, relative: bool) -> dict[str, list[tuple[float, float]]]:
    """Each list's cost so far, or that over PRED's, at evenly spaced requests up to now."""
    run = view.run
    last = min(view.cursor.served, run.tracks[PRED].indexed, run.tracks[run.primary].indexed)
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
    settling = len(series[PRED]) // 10 if view.cursor.served > 200 else 0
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


COLUMNS = (("code",), ("costs", "bounds"), ("item", "odds", "plot"))  # when they must be stacked
PANELS = ("code", "costs", "bounds", "plot", "item", "odds")
TURNS = ((), *(("code", name) for name in ("costs", "bounds", "plot", "item")))  # for tab
NARROWEST, CODE_WIDTH = 36, 42  # columns

CHEAP_BRACKET = 20_000  # requests × items, up to which OPT keeps up during play
LINGER = 0.3  # seconds at one request before a dearer bracket is worth starting
PATIENCE = 0.01  # seconds: readings that are ready by then need no frame of their own


def as_many_as_fit(width: int) -> tuple[str, ...]:
    return PANELS[: 5 if width >= CODE_WIDTH + 2 * NARROWEST else 3]


def columns_for(names: Sequence[str], width: int) -> list[list[str]]:
    names, most = [name for name in PANELS if name in names], max(width // (NARROWEST + 2), 1)
    if len(names) <= most:
        return [[name] for name in names]
    columns = [found for column in COLUMNS if (found := [n for n in column if n in names])]
    while len(columns) > most:
        columns[-2:] = [columns[-2] + columns[-1]]
    return columns


class PanelArea(ViewPart):
    relative = True  # whether the plot is of costs over PRED's

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker(self)
        self._readings = Readings()
        self._odds: readings.Odds | None = None
        self._asked: tuple[Run, int, int, tuple[str, ...]] | None = None

    def show(self, view: View) -> None:
        if self.view is None or view.run is not self.view.run:
            self._readings, self._odds = Readings(), None
        elif view.cursor.number != self.view.cursor.number:
            self._readings = Readings(self._readings.optimum)  # that one names its request
        super().show(view)

    def rows_wanted(self, view: View, width: int) -> int:
        columns = columns_for(view.panels, width)
        return max((sum(_rows(name, view) + 1 for name in c) for c in columns), default=1) - 1

    def keep_up(self, playing: bool) -> None:
        """Take the slow readings that the open panels need. A long trace waits for a pause."""
        if self.view is None:
            return
        run, cursor, shown = self.view.run, self.view.cursor, self.view.panels
        served, wanted = cursor.served, (run, cursor.number, cursor.served, shown)
        cheap = served * run.trace.n <= CHEAP_BRACKET and run.trace.n <= 1000
        if wanted == self._asked:
            return

        def for_the_request() -> tuple[Sequence[Metrics], readings.Odds | None]:
            plays = readings.plays(run, cursor) if "bounds" in shown else []
            return plays, readings.odds(run, served) if "odds" in shown else None

        def for_the_run() -> Optimum | None:
            time.sleep(0 if cheap else LINGER)
            return readings.optimum(run, served)

        def halfway(results: tuple[Sequence[Metrics], readings.Odds | None]) -> None:
            self._readings, self._odds = self._readings._replace(plays=results[0]), results[1]
            self.redraw()
            if "bounds" in shown and (served or self._readings.optimum):
                self.worker.start("Bounding OPT", for_the_run, done)

        def done(optimum: Optimum | None) -> None:
            self._readings = self._readings._replace(optimum=optimum)
            self.redraw()

        self.worker.cancel()
        self._asked = None
        if {"bounds", "odds"} & set(shown) and (cheap or not playing):
            self._asked = wanted
            self.worker.start("Gauging", for_the_request, halfway, timeout=PATIENCE)

    def paint(self, canvas: Canvas, view: View) -> None:
        columns, x = columns_for(view.panels, canvas.width + 2), 0
        gap = 1 if canvas.width < 110 else 2
        for index, names in enumerate(columns):
            left = len(columns) - index
            width = (canvas.width - x - gap * (left - 1)) // left
            if names == ["code"]:
                width = max(width, min(CODE_WIDTH - 1, canvas.width))
            spare = canvas.height >= sum(_rows(name, view) + 1 for name in names) - 1
            y = 0
            for name in names:
                room = canvas.height - y
                part = Canvas(width, room if name == names[-1] else min(_rows(name, view), room))
                if part.height > 1:
                    self._paint(name, part, view)
                    canvas.paste(x, y, part)
                y += part.height + spare
            x += width + gap

    def _paint(self, name: str, canvas: Canvas, view: View) -> None:
        match name:
            case "code":
                paint_code(canvas, view)
            case "costs":
                paint_costs(canvas, view)
            case "bounds":
                paint_gauges(canvas, view, self._readings)
            case "plot":
                paint_plot(canvas, view, self.relative)
            case "item":
                paint_item(canvas, view)
            case "odds":
                paint_odds(canvas, view, self._odds)


def _rows(name: str, view: View) -> int:
    """The height that a panel would like. It stays the same throughout a run."""
    listings = view.cursor.story.listings()
    code = 1 + max(len(listing.lines) for listing in listings)
    odds = 3 + min(view.run.trace.n, 6)
    rows = {"code": code, "costs": 1 + len(view.run.tracks), "odds": odds}
    return (
        1 + len(view.cursor.story.facts(view.cursor, 0)) if name == "item" else rows.get(name, 10)
    )
