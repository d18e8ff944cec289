"""A worked example as an SVG figure: the lists at the start, and after each request."""

from html import escape
from textwrap import wrap

from rich.cells import cell_len

from lutui.export.example import ShownRequest, WorkedExample, captioned
from lutui.replay.story import short
from lutui.support import progress

MOST_PANELS = 12
LONGEST_NAME = 16
COLOURS = "#1552c8", "#9a4a00", "#07706b", "#1a7530", "#8a2aa0"
PAPER, INK, MUTED, EDGE = "#fff", "#22262c", "#61666e", "#c4c8ce"
LETTER, LINE, TILE, MARGIN = 8.5, 20, 26, 16  # a letter's width; a line's and a tile's height
BOLD, SMALL = ' font-weight="bold"', ' font-size="11"'
CENTRED, RIGHT = ' text-anchor="middle"', ' text-anchor="end"'


def figure(example: WorkedExample) -> str:
    start, *requests = example.requests
    before = f"Before request {requests[0].number:,}"
    if len(requests) > MOST_PANELS:
        progress.notice(
            "The figure shows the start and the end. To see every request,"
            f" choose at most {MOST_PANELS} with --from and --to"
        )
        requests = requests[-1:]
    sheet = _Sheet(example, [start, *requests])
    sheet.paragraph(example.title, INK, BOLD)
    sheet.paragraph(example.settings, MUTED)
    for request, caption in captioned([start, *requests]):
        heading, coin = before, request.steps[-1].coin
        if request.item is not None:
            heading = f"After request {request.number:,}, for {example.names[request.item]}"
        sheet.y += LINE
        sheet.paragraph(heading + f" ({coin})" * bool(coin), INK, BOLD)
        for line in caption:
            sheet.paragraph(line, MUTED)
        sheet.lists(request)
    width, height = f"{sheet.width:g}", f"{sheet.y + MARGIN:g}"
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}"'
            ' font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">',
            f"<title>{escape(example.title)}</title>",
            f'<rect width="100%" height="100%" fill="{PAPER}"/>',
            *sheet.elements,
            "</svg>\n",
        ]
    )


class _Sheet:
    """Fills from the top down, in columns that suit all of these requests."""

    def __init__(self, example: WorkedExample, requests: list[ShownRequest]) -> None:
        steps = [request.steps[-1] for request in requests]
        items = {item for step in steps for state in step.lists for item in state.items}
        self.names = {item: short(example.names[item], LONGEST_NAME) for item in items}
        numbers = [str(at or 0) for step in steps for at in step.positions]
        self.pitch = LETTER * max(2, *map(cell_len, [*self.names.values(), *numbers])) + 18
        self.left = MARGIN + LETTER * max(cell_len(each.label) for each in example.lists) + 12
        self.right = self.left + self.pitch * max(len(step.positions) for step in steps)
        self.column = LETTER * max(5, *(len(f"{each.total:,}") for each in steps[-1].lists)) + 12
        self.width = max(self.right + 2 * self.column + MARGIN, 560)
        self.example, self.elements, self.y = example, list[str](), MARGIN

    def write(self, x: float, down: int, text: str, fill: str, style: str = "") -> None:
        place = f'x="{x:g}" y="{self.y + down}"'
        self.elements.append(f'<text {place} fill="{fill}"{style}>{escape(text)}</text>')

    def paragraph(self, text: str, fill: str, style: str = "") -> None:
        letters = (self.width - 2 * MARGIN) / LETTER * len(text) / max(cell_len(text), 1)
        for line in wrap(text, max(int(letters), 1)):
            self.write(MARGIN, 15, line, fill, style)
            self.y += LINE

    def lists(self, request: ShownRequest) -> None:
        step, middles = request.steps[-1], []
        for slot, position in enumerate(step.positions):
            x = self.left + (slot + 0.5) * self.pitch
            self.write(x, 15, str(position or "…"), MUTED, CENTRED + SMALL)
            middles += [x] * (position is not None)
        costs, totals = self.right + self.column, self.right + 2 * self.column
        self.write(costs, 15, "cost" if request.costs else "", MUTED, RIGHT + SMALL)
        self.write(totals, 15, "total", MUTED, RIGHT + SMALL)
        self.y += LINE
        for lane, (shown, state) in enumerate(zip(self.example.lists, step.lists, strict=True)):
            colour = COLOURS[shown.colour % len(COLOURS)]
            self.write(MARGIN, 18, shown.label, colour, BOLD)
            for x, item in zip(middles, state.items, strict=True):
                lit = item == request.item
                self.elements.append(
                    f'<rect x="{x - self.pitch / 2 + 3:g}" y="{self.y}" width="{self.pitch - 6:g}"'
                    f' height="{TILE}" rx="5" fill="{colour if lit else PAPER}"'
                    f' stroke="{colour if lit else EDGE}"/>'
                )
                self.write(x, 18, self.names[item], PAPER if lit else INK, CENTRED)
            self.write(costs, 18, f"{request.costs[lane]:,}" if request.costs else "", INK, RIGHT)
            self.write(totals, 18, f"{state.total:,}", INK, RIGHT)
            self.y += TILE + 6
