"""The pseudocode, with the current line lit."""

from lutui.algorithms.alg.lists import Line
from lutui.app.canvas import MUTED, Canvas
from lutui.app.model.episode import Beat
from lutui.app.replay.lane import COINS
from lutui.app.replay.panel import FREE, PAID, Panel, View

# The frame that lights each line, its number, and its text in brief and in full.
Row = tuple[Line | Beat | None, str, str, str]
ALGORITHM_1: list[Row] = [
    (Beat.ACCESS, "1", "access e, paying x", "access e, paying its position x"),
    (Line.PRED_MOVE, "2.1", "PRED may move e forward", "PRED may move e forward"),
    (
        Line.FOLLOW,
        "2.2",
        "e passes what PRED has behind it",
        "while PRED has e's predecessor behind it: swap",
    ),
    (
        Line.REPAIR_II,
        "2.3",
        "while II breaks: swap the farthest",
        "while an item breaks II: swap the farthest forward",
    ),
    (Beat.COIN, "3", "with probability ε:", "with probability ε:"),
    (Line.MTF_MOVE, "3.1", " MTF_ε moves e to its front", "  MTF_ε moves e to its front"),
    (Line.RESCUE, "3.2", " if x > 1/ε: move e to 1/ε", "  if x > 1/ε: move e to position 1/ε"),
    (
        Line.REPAIR_I,
        "3.3",
        " while I breaks: swap the nearest",
        "  while an item breaks I: swap the nearest forward",
    ),
]
ALGORITHM_2: list[Row] = [
    (
        Beat.LAZY,
        "",
        "for each swap that e needs:",
        "for each swap of the predictor's that e needs:",
    ),
    (Line.PRED_SWAP, "1", "PRED pays for j to pass i", "PRED pays for j to pass i"),
    (None, "2", "if j breaks I (ALG has p q j):", "if j now breaks I, where ALG has p, q, j:"),
    (
        Line.SWAP_QJ,
        "2.1",
        " if q is not on red: p j q",
        "  if q is not on a red position: make it p, j, q",
    ),
    (
        Line.ORDER_JQP,
        "2.2.1",
        " if q has no slack in II: j q p",
        "  else if q has no slack in II: make it j, q, p",
    ),
    (Line.ORDER_JPQ, "2.2.2", " else: j p q", "  else: make it j, p, q"),
]
TITLES = "Algorithm 1: a request for e", "Algorithm 2: PRED's paid swaps"
FREE_LINES = {Line.PRED_MOVE, Line.FOLLOW, Line.MTF_MOVE, Line.RESCUE}
FULL_WIDTH = 62  # columns that the full texts need


class Code(Panel):
    def paint(self, canvas: Canvas, view: View) -> None:
        line, listings = view.moment.frame.line, (ALGORITHM_1, ALGORITHM_2)
        if canvas.height >= len(ALGORITHM_1) + len(ALGORITHM_2) + 3:
            self._list(canvas, view, 0, TITLES[0], ALGORITHM_1)
            self._list(canvas, view, len(ALGORITHM_1) + 2, TITLES[1], ALGORITHM_2)
            return
        second = any(row[0] is line for row in ALGORITHM_2)
        rows, room = listings[second], canvas.height - 1
        lit = next((index for index, row in enumerate(rows) if row[0] is line), 0)
        first = max(0, min(lit - room // 2, len(rows) - room))
        self._list(canvas, view, 0, TITLES[second], rows[first:])

    def _list(self, canvas: Canvas, view: View, top: int, title: str, rows: list[Row]) -> None:
        moment, full = view.moment, canvas.width >= FULL_WIDTH
        canvas.rule(top, title)
        indent = 2 + (5 if full else max(len(row[1]) for row in rows))
        for y, (line, number, brief, text) in enumerate(rows, top + 1):
            lit = line is moment.frame.line
            ground = " on $primary 25%" * lit
            canvas.put(0, y, f"{'▶' if lit else ' '}{number}".ljust(canvas.width), MUTED + ground)
            end = canvas.put(indent, y, text if full else brief, f"bold{ground}" if lit else MUTED)
            if line is Beat.COIN:
                face, style = COINS[moment.coin]
                canvas.put(end + 1, y, face, style + ground)
            elif isinstance(line, Line):
                sign, word, style = (
                    ("╌", "free", FREE) if line in FREE_LINES else ("$", "paid", PAID)
                )
                canvas.put_right(canvas.width, y, word if full else sign, style + ground)
