"""Playing the adversary: choosing the next request, PRED's move and the coin."""

from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message

from lutui.app.replay.view import View, ViewPart
from lutui.app.widgets import MUTED, Canvas
from lutui.replay.frames import PRED, Cursor
from lutui.replay.run import Play

COINS = {None: "toss it", True: "● heads", False: "○ tails"}


class Adversary(ViewPart, can_focus=True):
    """The next request is for the selected item. While this has the focus, its keys come first."""

    KEYS = "←→ picks an item, enter requests it."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "screen.select(1)", "Item", key_display="←→"),
        Binding("left", "screen.select(-1)", "Item", show=False),
        Binding("up", "aim(-1)", "Move", key_display="↑↓"),
        Binding("down", "aim(1)", "Move", show=False),
        Binding("f", "aim(-1000000000)", "Front"),
        Binding("p", "pay", "Paid"),
        Binding("c", "coin", "Coin"),
        Binding("enter", "serve", "Request", key_display="enter"),
        Binding("escape", "screen.adversary", "Done"),
    ]

    @dataclass
    class Chose(Message):
        play: Play

    heads: bool | None = None
    paid = False  # whether PRED pays to drop the item aimed at behind the requested one
    _to: int | None = None  # None leaves the item where it is

    def show(self, view: View) -> None:
        if self.view is None or view.selected != self.view.selected:
            self._to = None
        super().show(view)

    def _move(self, view: View) -> tuple[int, int]:
        """Where the request in hand will leave the item in PRED, and the position aimed at."""
        source = Cursor(view.cursor.episode).board.position(PRED, view.selected or 0)
        return source, max(1, min(self._to or source, source))

    def _play(self, view: View) -> tuple[Play, str]:
        """What was chosen, and PRED's part of it in words."""
        item, (source, to) = view.selected or 0, self._move(view)
        swaps = source - to - 1  # those in between pay to pass; the requested item passes for free
        if self.paid and swaps > 0:
            name = view.name(Cursor(view.cursor.episode).board.item(PRED, to), 8)
            words = f"{name} {to:,} → {source:,}, ${swaps:,}"
            return Play(item, source - 1, self.heads, (to,)), words
        words = f"{source:,} → {to:,}" if to < source else f"stays at {source:,}"
        return Play(item, to, self.heads), words + ", $0" * self.paid

    def paint(self, canvas: Canvas, view: View) -> None:
        if view.selected is None:
            return
        fields = (
            (f"Request {view.cursor.number + 1:,}", view.name(view.selected, canvas.width // 7)),
            ("PRED", self._play(view)[1]),
            ("Coin", COINS[self.heads]),
        )
        tossed = any(track.algorithm.uses_coins for track in view.run.tracks.values())
        x = canvas.put(0, 0, "Adversary", "bold $text-accent")
        for label, value in fields[: 2 + tossed]:
            x = canvas.put(x + 2, 0, label, MUTED)
            x = canvas.put(x + 1, 0, f" {value} ", "bold reverse")

    def action_aim(self, way: int) -> None:
        if self.view is not None:
            self._to = max(1, self._move(self.view)[1] + way)
            self.redraw()

    def action_pay(self) -> None:
        self.paid = not self.paid
        self.redraw()

    def action_coin(self) -> None:
        outcomes = list(COINS)
        self.heads = outcomes[(outcomes.index(self.heads) + 1) % len(outcomes)]
        self.redraw()

    def action_serve(self) -> None:
        if self.view is not None and self.view.selected is not None:
            self.post_message(self.Chose(self._play(self.view)[0]))
            self._to = None
