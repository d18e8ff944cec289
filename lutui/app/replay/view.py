"""What the screen's parts share: the view that they draw, and what each colour means."""

from dataclasses import dataclass

from lutui.app.widgets import MUTED, Canvas, Drawing
from lutui.replay.frames import PRED, Cursor
from lutui.replay.gauges import Tone
from lutui.replay.run import Run
from lutui.replay.story import short

FREE, PAID, RED = "$text-success", "$text-accent", "$text-error"
STAR, PREDICTED = "$text-primary", "$text-warning"
TONES = {
    Tone.PLAIN: "",
    Tone.QUIET: MUTED,
    Tone.GOOD: "$text-success",
    Tone.WARY: "$text-warning",
    Tone.BAD: RED,
}
_OTHERS = ("$text-secondary", "$text-success", "$text-accent", "$text-error", "$foreground")


@dataclass(frozen=True)
class View:
    run: Run
    cursor: Cursor
    selected: int | None = None
    panels: tuple[str, ...] = ()

    @property
    def picked(self) -> int | None:
        """The item that the user selected, or else the one that the scene watches."""
        return self.run.watched(self.cursor.number) if self.selected is None else self.selected

    @property
    def inspected(self) -> int | None:
        return self.cursor.subject if self.picked is None else self.picked

    def name(self, item: int, cells: int) -> str:
        return short(self.run.trace.names[item], cells)

    def colour(self, spec: str) -> str:
        if spec in (PRED, self.run.primary):
            return PREDICTED if spec == PRED else STAR
        others = [other for other in self.run.tracks if other not in (PRED, self.run.primary)]
        return _OTHERS[others.index(spec) % len(_OTHERS)]


class ViewPart(Drawing):
    """Blank until it is shown a view."""

    view: View | None = None

    def show(self, view: View) -> None:
        self.view = view
        self.redraw()

    def draw(self, canvas: Canvas) -> None:
        if self.view is not None:
            self.paint(canvas, self.view)

    def paint(self, canvas: Canvas, view: View) -> None:
        raise NotImplementedError
