"""Drawing one list: its title, its ruler, the trail of its move, and its items."""

from dataclasses import dataclass

from rich.cells import cell_len

from lutui.app.canvas import FAINT, MUTED, Canvas
from lutui.app.replay.grid import BARE, BOXED, Placement
from lutui.app.replay.panel import FREE, PAID, TONES, View
from lutui.engine.story import Board, Mark, Tone
from lutui.text import visible

THIN, THICK, DOUBLE = "╭─╮│╰╯", "┏━┓┃┗┛", "╔═╗║╚╝"
PAID_SWAP = "paid swaps"
Legend = dict[str, tuple[str, str]]  # for each meaning, its glyph and style


@dataclass
class Lane:
    canvas: Canvas
    view: View
    grid: Placement
    spec: str
    first: int  # position in sight
    legend: Legend  # gets each mark that is drawn

    def __post_init__(self) -> None:
        self.moment, self.board = self.view.moment, self.view.moment.board
        self.colour, self.n = self.view.colour(self.spec), self.view.run.trace.n
        self.ruler = self.grid.tops[self.spec] + (self.grid.rows > BARE)
        self.row = self.ruler + 1 + (self.grid.rows == BOXED)  # of the items' names
        self.positions = range(self.first, self.first + self.grid.cells)
        moves = (m for m in self.moment.moves if self.moment.cast.moved_by(m.line) == self.spec)
        self.paid_for = {move.item for move in moves if move.paid}
        self.detailed = bool({"code", "item"} & set(self.view.panels))

    def draw(self, origin: Board, phase: float) -> None:
        """The items are a share `phase` of the way from their places in `origin`."""
        if self.grid.rows > BARE:
            self._title()
        self._trail()
        self._ruler()
        ways = []
        for position in self.positions:
            item = self.board.item(self.spec, position)
            known = phase < 1 and self.spec in origin.orders
            was = origin.position(self.spec, item) if known else position
            ways.append((abs(was - position), was > position, item, was, position))
        subject = self.moment.subject
        for _, _, item, was, position in sorted(ways, key=lambda way: (way[2] == subject, way)):
            was = max(self.first, min(was, self.positions[-1]))
            lifted = item == subject and was != position and 0.08 < phase < 0.92
            self._item(item, was + (position - was) * phase - self.first, lifted)
        self._margins()

    def _explained(self, glyph: str, style: str, meaning: str) -> tuple[str, str]:
        self.legend.setdefault(meaning, (glyph, style))
        return glyph, style

    def _marked(self, mark: Mark) -> tuple[str, str]:
        return self._explained(mark.glyph, TONES[mark.tone], mark.meaning)

    def _title(self) -> None:
        canvas, run, y = self.canvas, self.view.run, self.ruler - 1
        canvas.put(1, y, "─" * (canvas.width - 2), FAINT)
        label = visible(run.labels[self.spec], canvas.width // 3)
        x = canvas.put(1, y, f"{label} ", f"bold {self.colour}")
        stop = canvas.put_right(
            canvas.width - 1, y, f"{self.moment.costs[self.spec].total:,}", f"bold {self.colour}"
        )
        stop = canvas.put_right(stop, y, " cost so far ", MUTED)
        if self.grid.cells < self.n:
            self.overview(y, range(max(x, 10), min(stop, canvas.width - 26)))
        elif role := run.role(self.moment, self.spec):
            canvas.put(x, y, f" {visible(role, max(stop - x - 3, 1))} ", MUTED)

    def overview(self, y: int, columns: range) -> None:
        """The whole list on one line, with the part in sight and the request marked."""
        canvas = self.canvas
        start = canvas.put(columns.start, y, " 1 ", MUTED)
        width = canvas.put_right(columns.stop, y, f" {self.n:,} ", MUTED) - start
        if width < 2:
            return

        def column(position: int) -> int:
            return start + (position - 1) * width // self.n

        canvas.put(start, y, "─" * width, self.colour)
        if move := self.moment.move_in(self.spec):
            low, high = sorted([column(move.source), column(move.target)])
            line, style = ("═", PAID) if move.paid else ("╌", FREE)
            canvas.put(low, y, line * (high - low + 1), style)
        window = range(column(self.first), column(self.positions[-1]) + 1)
        self._explained("█", MUTED, "in sight")
        canvas.put(window.start, y, "█" * len(window), self.colour)
        if (item := self.moment.episode.item) is not None:
            at = column(self.board.position(self.spec, item))
            canvas.put(at, y, "▸", f"bold {self.colour}" + " reverse" * (at in window))

    def _margins(self) -> None:
        canvas, left = self.canvas, self.grid.left
        if self.grid.rows == BARE:
            label = visible(self.view.run.labels[self.spec], left - 1 - (self.first > 1))
            canvas.put(1, self.row, label, f"bold {self.colour}")
        if self.first > 1:
            canvas.put(left - 1, self.row, "‹", MUTED)
        if self.positions[-1] < self.n:
            canvas.put(self.grid.column(self.grid.cells) - 1, self.row, "›", MUTED)

    def _ruler(self) -> None:
        for slot, position in enumerate(self.positions):
            text, style = str(position), f"{self.colour} 75%"
            if mark := self.moment.story.position_mark(
                self.moment, self.spec, position, self.detailed
            ):
                glyph, style = self._marked(mark)
                text = glyph + text
            self.canvas.put(self._ruled(slot) - len(text) + 1, self.ruler, text, style)

    def _ruled(self, slot: int) -> int:
        """The column in which a position's number ends."""
        return self.grid.middle(slot) + len(str(self.positions[-1])) // 3

    def _trail(self) -> None:
        """An arrow through the ruler: dotted for a free move, doubled and priced for a paid one."""
        move, grid = self.moment.move_in(self.spec), self.grid
        if move is None:
            return
        line, style = ("═", PAID) if move.paid else ("╌", FREE)
        self._explained(*(("◀$", style, PAID_SWAP) if move.paid else ("◀╌", style, "free move")))
        head, tail = (self._ruled(at - self.first) for at in (move.target, move.source))
        start, stop = max(head, grid.left), min(tail, grid.column(grid.cells) - 1)
        self.canvas.put(start, self.ruler, line * (stop - start), style)
        if move.target in self.positions:
            self.canvas.put(head + 1, self.ruler, "◀$" if move.paid else "◀", f"bold {style}")

    def _item(self, item: int, slot: float, lifted: bool) -> None:
        mark, style = self._look(item)
        boxed, picked = self.grid.rows == BOXED, item == self.view.picked
        x, y, width = self.grid.column(slot), self.row - lifted, self.grid.pitch - 1
        inside = width - 2 * boxed
        name = self.view.name(item, inside - 2)
        text = f"{' ' * ((inside - cell_len(name)) // 2 - 1)}{mark}{name}"
        text += " " * (inside - cell_len(text))
        if picked:
            meaning = "watched" if self.view.selected is None else "selected"
            self._explained("╔╗" if boxed else "[]", "bold", meaning)
            style += " bold underline"
            if not boxed:
                text = f"{text[0].strip() or '['}{text[1:-1]}]"
        if not boxed:
            self.canvas.put(x, y, text, style if "reverse" in style else f"{style} on $panel")
            return
        box = DOUBLE if picked else THICK if item == self.moment.episode.item else THIN
        edge = FAINT if box == THIN else self.colour
        self.canvas.put(x, y - 1, box[0] + box[1] * inside + box[2], edge)
        self.canvas.put(x, y, box[3] + " " * inside + box[3], edge)
        self.canvas.put(x + 1, y, text, style)
        self.canvas.put(x, y + 1, box[4] + box[1] * inside + box[5], edge)

    def _look(self, item: int) -> tuple[str, str]:
        """An item's mark and style."""
        moment = self.moment
        mark = moment.story.item_mark(moment, self.spec, item, self.view.inspected, self.detailed)
        if mark is not None and mark.tone is Tone.BAD:
            glyph, style = self._marked(mark)
        elif item == moment.episode.item:
            glyph, _ = self._marked(mark) if mark else self._explained("▸", "bold", "requested")
            style = self.colour
        elif item in self.paid_for:
            glyph, style = self._explained("$", PAID, PAID_SWAP)
        else:
            return (" ", "") if mark is None else self._marked(mark)
        return glyph, f"bold reverse {style}"
