"""The panels: pseudocode, costs, gauges, one item's standing, and the odds of each list."""

from rich.cells import cell_len

from lutui.app.canvas import FAINT, MUTED, Canvas
from lutui.app.model.readings import Odds, gauges
from lutui.app.replay.panel import FREE, PAID, TONES, View
from lutui.engine.story import PRED, Listing, Readings, brief, short
from lutui.text import visible

HEADINGS = "access", "swaps", "total", "÷PRED"
NARROWEST_LABEL = 5


def paint_code(canvas: Canvas, view: View) -> None:
    """Every listing if they fit; else the one with the current line, scrolled to that."""
    listings, line = view.moment.story.listings(), view.moment.frame.line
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
        lit = view.moment.frame.line in row.lit
        ground = " on $primary 25%" * lit
        canvas.put(0, y, f"{'▶' if lit else ' '}{row.label}".ljust(canvas.width), MUTED + ground)
        text = visible(row.code if full else row.brief or row.code, max(canvas.width - indent, 1))
        canvas.put(indent, y, text, f"bold{ground}" if lit else MUTED)
        if full and row.paid is not None:
            word, style = ("paid", PAID) if row.paid else ("free", FREE)
            canvas.put_right(canvas.width, y, word, style + ground)


def paint_costs(canvas: Canvas, view: View) -> None:
    labels, costs = view.run.labels, view.moment.costs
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
    canvas.rule(0, f"{short(run.labels[run.star], width // 2)}'s bounds")
    every = gauges(run, view.moment, readings)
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
    for y, fact in enumerate(view.moment.story.facts(view.moment, item), 1):
        end = canvas.put_right(canvas.width, y, fact.value, TONES[fact.tone] or "bold")
        canvas.put(0, y, visible(fact.about, max(end - 1, 1)), MUTED)


def paint_odds(canvas: Canvas, view: View, odds: Odds | None) -> None:
    run = view.run
    canvas.rule(0, f"Chance that {short(run.labels[run.star], 12)} has it last")
    if odds is None or odds.served != view.moment.served:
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
        canvas.put(left, y, "█" * round(chance * bar), view.colour(run.star))
        canvas.put_right(canvas.width, y, f"{chance:.0%}", "bold")
    when = f"after request {odds.served:,}" if odds.served else "at the start"
    canvas.put(0, len(items) + 1, f"Over all coins, {when}:", MUTED)
    canvas.put(0, len(items) + 2, f"mean cost {odds.mean:,.2f}; PRED's is {odds.pred:,}")
