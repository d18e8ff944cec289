"""The panels under the lists: what each shows, where it goes, and the work that it needs."""

import time
from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len

from lutui.app.replay.view import FREE, PAID, TONES, View, ViewWidget
from lutui.app.widgets import FAINT, MUTED, Canvas
from lutui.app.worker import Worker
from lutui.engine.claims import Metrics
from lutui.render.chart import Axis, Curve, draw_plot
from lutui.render.names import shorten
from lutui.replay import gauges
from lutui.replay.explainer import Gauge, Listing
from lutui.replay.frames import PRED, Cursor
from lutui.replay.run import Run
from lutui.support.text import visible

PANELS = ("code", "costs", "bounds", "plot", "item", "odds")
STACKS = (("code",), ("costs", "bounds"), ("item", "odds", "plot"))  # when columns are too few
TAB_ORDER = ((), *(("code", name) for name in ("costs", "bounds", "plot", "item")))
NARROWEST, CODE_WIDTH = 36, 42  # columns
COST_HEADINGS = "access", "swaps", "total", "÷PRED"
NARROWEST_LABEL = 5  # columns
GRAPHIC_ROWS = 10  # that the gauges and the plot would like

CHEAP_BRACKET = 20_000  # requests × items, up to which OPT keeps up during play
BRACKET_DELAY = 0.3  # seconds at one request before a dearer bracket is worth starting
GAUGE_TIMEOUT = 0.01  # seconds: figures that are ready by then need no frame of their own


def paint_code(canvas: Canvas, view: View) -> None:
    """Draw the pseudocode: every listing if they fit, or else the current line's part of one."""
    listings, line = view.run.explainer.listings(), view.cursor.frame.line
    if canvas.height >= sum(len(listing.lines) + 2 for listing in listings) - 1:
        y = 0
        for listing in listings:
            _paint_listing(canvas, view, y, listing)
            y += len(listing.lines) + 2
        return
    places = (
        (listing, index)
        for listing in listings
        for index, row in enumerate(listing.lines)
        if line in row.highlighted_at
    )
    listing, current = next(places, (listings[0], 0))
    room = canvas.height - 1
    first = max(0, min(current - room // 2, len(listing.lines) - room))
    _paint_listing(canvas, view, 0, listing._replace(lines=listing.lines[first:]))


def _paint_listing(canvas: Canvas, view: View, top: int, listing: Listing) -> None:
    """Draw one listing from row `top` down, with the current line highlighted."""
    canvas.rule(top, visible(listing.title, canvas.width))
    indent = 2 + max(len(row.label) for row in listing.lines)
    full = all(indent + cell_len(row.code) + 5 <= canvas.width for row in listing.lines)
    for y, row in enumerate(listing.lines, top + 1):
        current = view.cursor.frame.line in row.highlighted_at
        background = " on $primary 25%" if current else ""
        label = f"{'▶' if current else ' '}{row.label}"
        canvas.put(0, y, label.ljust(canvas.width), MUTED + background)
        text = visible(row.code if full else row.brief or row.code, max(canvas.width - indent, 1))
        canvas.put(indent, y, text, f"bold{background}" if current else MUTED)
        if full and row.paid is not None:
            word, style = ("paid", PAID) if row.paid else ("free", FREE)
            canvas.put_right(canvas.width, y, word, style + background)


def paint_costs(canvas: Canvas, view: View) -> None:
    """Draw the table of each list's access cost, paid swaps, total, and ratio to PRED."""
    labels, costs = view.run.labels, view.cursor.costs
    ratios = [_ratio_to_pred(view.cursor, spec) for spec in costs]
    numbers = [(*cost, cost.total) for cost in costs.values()]
    # As long as they fit, the counters are exact.
    formats = ("{:,}".format, True), (str, True), (str, False), (gauges.abbreviate, True)
    for format_cost, with_ratio in formats:
        rows = [list(COST_HEADINGS)]
        for counters, ratio in zip(numbers, ratios, strict=True):
            rows.append([*map(format_cost, counters), ratio])
        if not with_ratio:
            rows = [row[:-1] for row in rows]
        widths = [max(map(len, column)) + 1 for column in zip(*rows, strict=True)]
        if sum(widths) + NARROWEST_LABEL <= canvas.width:
            break
    longest = max(map(len, labels.values()))
    spare = max(0, min((canvas.width - sum(widths) - longest) // len(widths), 5))
    canvas.rule(0, "Costs")
    for y, (spec, row) in enumerate(zip((None, *costs), rows, strict=True)):
        x = canvas.width
        for heading, text, width in reversed(list(zip(COST_HEADINGS, row, widths, strict=False))):
            style = {"total": "bold", "swaps": PAID if text != "0" else MUTED}.get(heading, "")
            canvas.put_right(x, y, text.rjust(width + spare), style if spec else MUTED)
            x -= width + spare
        if spec is not None:
            label = shorten(labels[spec], max(x, NARROWEST_LABEL))
            canvas.put(0, y, label, f"bold {view.colour(spec)}")


def _ratio_to_pred(cursor: Cursor, spec: str) -> str:
    """A list's cost over PRED's, or a dash until both have paid for the same requests."""
    base = cursor.costs[PRED].total
    comparable = base and cursor.has_paid(spec) and cursor.has_paid(PRED)
    return f"{cursor.costs[spec].total / base:.2f}" if comparable else "–"


def paint_gauges(canvas: Canvas, view: View, every: list[Gauge]) -> None:
    """Draw as many of the gauges as fit, each as a statement and a bar."""
    run, width = view.run, canvas.width
    canvas.rule(0, f"{shorten(run.labels[run.primary], width // 2)}'s bounds")
    if not every:
        canvas.put(0, 1, "None is claimed here.", MUTED)
    pitch = 3 if canvas.height > 3 * len(every) else 2
    shown = every[: max(canvas.height // pitch, 1)]  # the last may go without its bar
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
        note = visible(gauge.note if pitch == 3 else gauge.note or gauge.title, width)
        bar = width - max(cell_len(note) + 1, width // 2) if gauge.shares else -1
        canvas.put(bar + 1, y + 1, note, MUTED)
        if gauge.shares and bar > 1:
            low, high = (round(max(0, min(share, 1)) * (bar - 1)) for share in gauge.shares)
            canvas.put(0, y + 1, "─" * (bar - 1) + "┤", FAINT)
            canvas.put(0, y + 1, "━" * low + "╍" * (high - low), TONES[gauge.tone])


def paint_item(canvas: Canvas, view: View) -> None:
    """Draw the details of the inspected item."""
    if (item := view.inspected) is None:
        canvas.rule(0, "Item")
        canvas.put(0, 1, "Select one with ↑ ↓ or the mouse.", MUTED)
        return
    canvas.rule(0, f"Item {view.name(item, canvas.width - 8)}")
    for y, detail in enumerate(view.run.explainer.item_details(view.cursor, item), 1):
        end = canvas.put_right(canvas.width, y, detail.value, TONES[detail.tone] or "bold")
        canvas.put(0, y, visible(detail.label, max(end - 1, 1)), MUTED)


def paint_odds(canvas: Canvas, view: View, odds: gauges.Odds | None) -> None:
    """Draw a bar for each item's chance of being last, and the mean cost."""
    run = view.run
    canvas.rule(0, f"Chance that {shorten(run.labels[run.primary], 12)} has it last")
    if odds is None or odds.served != view.cursor.served:
        return
    if odds.last is None:
        canvas.put(0, 1, "Too many ways for the coins to fall.", MUTED)
        return
    likeliest = sorted(odds.last, key=odds.last.__getitem__, reverse=True)
    items = sorted(likeliest[: max(canvas.height - 3, 2)])
    left = min(run.name_width, 10) + 1
    bar = canvas.width - left - 5
    for y, item in enumerate(items, 1):
        chance = odds.last[item]
        canvas.put(0, y, view.name(item, 10), "bold" if item == likeliest[0] else "")
        canvas.put(left, y, "─" * bar, FAINT)
        canvas.put(left, y, "█" * round(chance * bar), view.colour(run.primary))
        canvas.put_right(canvas.width, y, f"{chance:.0%}", "bold")
    when = f"after request {odds.served:,}" if odds.served else "at the start"
    canvas.put(0, len(items) + 1, f"Over all coins, {when}:", MUTED)
    canvas.put(0, len(items) + 2, f"mean cost {odds.mean:,.2f}; PRED's is {odds.pred:,}")


def cost_curves(view: View, points: int, relative: bool) -> dict[str, list[tuple[float, float]]]:
    """Each list's cost so far, or that over PRED's, at evenly spaced requests up to now."""
    run = view.run
    indexed = (run.checkpointed[spec].indexed for spec in (PRED, run.primary))
    last = min(view.cursor.served, *indexed)
    at = np.unique(np.linspace(1, last, points).astype(np.int64)) if last else np.zeros(0, np.int64)
    discount = run.cost_model.convert(0, 1) * at  # negative in the partial model
    costs = {
        spec: (each.totals[at] + discount)[at <= each.indexed].astype(float)
        for spec, each in run.checkpointed.items()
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
    """Plot each list's cost so far, or if `relative` its ratio to PRED's."""
    canvas.rule(0, "Cost so far ÷ PRED's" if relative else "Cost so far")
    series = cost_curves(view, 2 * canvas.width, relative)
    if not series:
        canvas.label(canvas.width // 2, canvas.height // 2, "after the first request", FAINT)
        return
    # The first ratios of a long run swing widely, and would flatten the rest.
    settling = len(series[PRED]) // 10 if view.cursor.served > 200 else 0
    values = [value for points in series.values() for _, value in points[settling:]]
    low = min(values) if relative else 0
    up = Axis(span=(low, max(*values, low + 0.1)), whole=not relative)
    lines = [
        Curve(shorten(view.run.labels[spec], 9), points, view.colour(spec))
        for spec, points in series.items()
    ]
    plot = Canvas(canvas.width, canvas.height - 1)
    draw_plot(plot, lines, Axis("request", whole=True), up)
    canvas.paste(0, 1, plot)


def as_many_as_fit(width: int) -> tuple[str, ...]:
    """The names of the panels to open by default, on a screen of that width."""
    return PANELS[: 5 if width >= CODE_WIDTH + 2 * NARROWEST else 3]


def columns_for(names: Sequence[str], width: int) -> list[list[str]]:
    """Arrange these panels in columns: side by side if the width allows, or else stacked."""
    names = [name for name in PANELS if name in names]
    most = max(width // (NARROWEST + 2), 1)
    if len(names) <= most:
        return [[name] for name in names]
    stacks = ([name for name in stack if name in names] for stack in STACKS)
    columns = [stack for stack in stacks if stack]
    while len(columns) > most:
        columns[-2:] = [columns[-2] + columns[-1]]
    return columns


class PanelArea(ViewWidget):
    """The open panels, in columns under the lists, with a worker for their slow figures."""

    relative = True  # whether the plot is of costs over PRED's

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker(self)
        self._metrics: Sequence[Metrics] = ()
        self._optimum: gauges.Optimum | None = None
        self._odds: gauges.Odds | None = None
        self._asked: tuple[Run, int, int, tuple[str, ...]] | None = None  # of the worker, last

    def show(self, view: View) -> None:
        """Show the view, and forget the figures that are not about it."""
        if self.view is None or view.run is not self.view.run:
            self._metrics, self._optimum, self._odds = (), None, None
        elif view.cursor.number != self.view.cursor.number:
            self._metrics = ()  # the optimum and the odds say which request they are for
        super().show(view)

    def rows_wanted(self, view: View, width: int) -> int:
        """The height that the view's panels would like, at that width."""
        columns = columns_for(view.panels, width)
        return max((_column_height(names, view) for names in columns), default=0)

    def update_figures(self, playing: bool) -> None:
        """Start working out the slow figures that the open panels need.

        On a long trace, that waits until play is paused.
        """
        if self.view is None:
            return
        run, cursor, shown = self.view.run, self.view.cursor, self.view.panels
        served = cursor.served
        wanted = run, cursor.number, served, shown
        cheap = served * run.trace.n <= CHEAP_BRACKET and run.trace.n <= 1000
        if wanted == self._asked:
            return

        def measure_request() -> tuple[Sequence[Metrics], gauges.Odds | None]:
            """The step metrics and the odds, each if its panel is open."""
            metrics = gauges.step_metrics(run, cursor) if "bounds" in shown else []
            return metrics, gauges.odds(run, served) if "odds" in shown else None

        def show_request(figures: tuple[Sequence[Metrics], gauges.Odds | None]) -> None:
            """Show the step metrics and the odds, and go on to bracket OPT."""
            self._metrics, self._odds = figures
            self.redraw()
            if "bounds" in shown and (served or self._optimum):
                self.worker.start("Bounding OPT", bracket_opt, show_optimum)

        def bracket_opt() -> gauges.Optimum | None:
            """Bracket OPT; on a long trace, only once the user has stayed for a moment."""
            time.sleep(0 if cheap else BRACKET_DELAY)
            return gauges.optimum(run, served)

        def show_optimum(found: gauges.Optimum | None) -> None:
            """Keep OPT's bracket, and redraw."""
            self._optimum = found
            self.redraw()

        self.worker.cancel()
        self._asked = None
        if {"bounds", "odds"} & set(shown) and (cheap or not playing):
            self._asked = wanted
            self.worker.start("Measuring", measure_request, show_request, timeout=GAUGE_TIMEOUT)

    def paint(self, canvas: Canvas, view: View) -> None:
        """Share the canvas out among the open panels, and draw each."""
        columns = columns_for(view.panels, canvas.width + 2)
        gap = 1 if canvas.width < 110 else 2
        x = 0
        for index, names in enumerate(columns):
            left = len(columns) - index
            width = (canvas.width - x - gap * (left - 1)) // left
            if names == ["code"]:
                width = max(width, min(CODE_WIDTH - 1, canvas.width))
            margin = 1 if canvas.height >= _column_height(names, view) else 0
            y = 0
            for name in names:
                room = canvas.height - y
                height = room if name == names[-1] else min(_panel_height(name, view), room)
                part = Canvas(width, height)
                if part.height > 1:
                    self._paint_panel(name, part, view)
                    canvas.paste(x, y, part)
                y += part.height + margin
            x += width + gap

    def _paint_panel(self, name: str, canvas: Canvas, view: View) -> None:
        """Draw the panel of that name on a canvas of its own."""
        match name:
            case "code":
                paint_code(canvas, view)
            case "costs":
                paint_costs(canvas, view)
            case "bounds":
                every = gauges.gauges(view.run, view.cursor, self._metrics, self._optimum)
                paint_gauges(canvas, view, every)
            case "plot":
                paint_plot(canvas, view, self.relative)
            case "item":
                paint_item(canvas, view)
            case "odds":
                paint_odds(canvas, view, self._odds)


def _panel_height(name: str, view: View) -> int:
    """The height that a panel would like. It stays the same throughout a run."""
    run = view.run
    match name:
        case "code":
            return 1 + max(len(listing.lines) for listing in run.explainer.listings())
        case "costs":
            return 1 + len(run.checkpointed)
        case "item":
            return 1 + len(run.explainer.item_details(view.cursor, 0))
        case "odds":
            return 3 + min(run.trace.n, gauges.MOST_ODDS_LISTED)
    return GRAPHIC_ROWS


def _column_height(names: Sequence[str], view: View) -> int:
    """The height that these panels would like, stacked with a blank row between each two."""
    return sum(_panel_height(name, view) + 1 for name in names) - 1
