"""What the screen's widgets share: the view that they draw, and what each colour means."""

from dataclasses import dataclass

from lutui.app.widgets import Canvas, Drawing
from lutui.replay.explainer import Blocks, ItemStates, Tone
from lutui.replay.frames import PRED, Cursor
from lutui.replay.run import Run

FREE, PAID, RED = "$text-success", "$text-accent", "$text-error"
PRIMARY, PREDICTED = "$text-primary", "$text-warning"
TONES = {
    Tone.PLAIN: "",
    Tone.GOOD: "$text-success",
    Tone.WARNING: "$text-warning",
    Tone.BAD: RED,
}
_OTHERS = ("$text-secondary", "$text-success", "$text-accent", "$text-error", "$foreground")


@dataclass(frozen=True)
class View:
    """All that the screen shows at one time: a point in a run, and what the user has chosen."""

    run: Run
    cursor: Cursor
    selected: int | None = None  # the item
    panels: tuple[str, ...] = ()

    @property
    def marked(self) -> int | None:
        """The item that the user selected, or else the one that the scene watches."""
        return self.run.watched(self.cursor.number) if self.selected is None else self.selected

    @property
    def inspected(self) -> int | None:
        """The item whose details are shown: the marked one, or else the frame's own."""
        return self.cursor.subject if self.marked is None else self.marked

    @property
    def summarized(self) -> int | None:
        """The item whose details get a line under the lists: the selected one, if no panel does."""
        return None if "item" in self.panels else self.selected

    @property
    def blocks(self) -> Blocks | None:
        """The primary list's blocks, if it has more than one."""
        blocks = self.run.explainer.blocks(self.cursor, self.run.primary, self.marked)
        return blocks if blocks and blocks.size < self.run.trace.n else None

    @property
    def item_states(self) -> ItemStates | None:
        """What the primary algorithm remembers of each item."""
        return self.run.explainer.item_states(self.cursor, self.run.primary)

    @property
    def rows_under_primary(self) -> int:
        """The rows that the primary list's blocks, or its items' states, take."""
        return 1 if self.blocks or self.item_states else 0

    def name(self, item: int, cells: int) -> str:
        """An item's name, shortened to that many cells."""
        return self.run.lineup.short_name(item, cells)

    def colour(self, spec: str) -> str:
        """The colour in which a list is drawn."""
        if spec in (PRED, self.run.primary):
            return PREDICTED if spec == PRED else PRIMARY
        others = [other for other in self.run.checkpointed if other not in (PRED, self.run.primary)]
        return _OTHERS[others.index(spec) % len(_OTHERS)]


class ViewWidget(Drawing):
    """A widget that draws a `View`. It is blank until it is shown one."""

    view: View | None = None

    def show(self, view: View) -> None:
        """Draw this view from now on."""
        self.view = view
        self.redraw()

    def draw(self, canvas: Canvas) -> None:
        """Paint the view, if there is one."""
        if self.view is not None:
            self.paint(canvas, self.view)

    def paint(self, canvas: Canvas, view: View) -> None:
        """Draw the view on a blank canvas. A subclass gives this."""
        raise NotImplementedError
