"""The strips across the screen: heading, caption, requests, sentence and timeline."""

from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len
from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from lutui.app.replay.view import FREE, RED, STAR, View, ViewPart
from lutui.app.widgets import FAINT, MUTED, Canvas
from lutui.engine.settings import CostModel
from lutui.predictors import OWN_PREDICTION
from lutui.replay.frames import PRED
from lutui.replay.story import QUOTE, short
from lutui.support.text import counted, visible

COINS = {True: ("● heads", f"bold {FREE}"), False: ("○ tails", "")}
SAME_COST = 0.02  # the timeline takes costs within this share of each other as level


class Heading(ViewPart):
    def draw(self, canvas: Canvas) -> None:
        canvas.put(0, 0, " lutui ", "bold reverse $text-primary")
        super().draw(canvas)

    def paint(self, canvas: Canvas, view: View) -> None:
        run, scenario = view.run, view.run.scenario
        own = scenario.predictor_name == OWN_PREDICTION
        predictor = short(scenario.predictor_name, canvas.width // 4)
        facts = [
            counted(run.trace.n, "item"),
            *[f"ε = 1/{run.k}"] * any(t.algorithm.uses_eps for t in run.tracks.values()),
            *[predictor + " (sees the future)" * scenario.sees_future] * (not own),
            *[f"seed {scenario.seed}"] * (not run.scene.cues or scenario.seed != 0),
            *["partial costs"] * (run.cost_model is CostModel.PARTIAL),
        ]
        title, unsaved = run.trace.title or "trace", " (unsaved)" * bool(run.unsaved)
        room = (
            canvas.width - 10 - min(cell_len(title), 45 if run.scene.title else 25) - len(unsaved)
        )
        if cell_len(" · ".join(facts)) > room:
            del facts[0]
        text = visible(" · ".join(facts), max(room, canvas.width - 20, 1))
        start = canvas.put_right(canvas.width - 1, 0, text, MUTED)
        x = canvas.put(8, 0, short(title, start - 9 - len(unsaved)), "bold")
        canvas.put(x, 0, unsaved, "$text-warning")


class Prose(Widget):
    """Wrapped text that changes without a new layout."""

    text = Content()

    def say(self, text: Content) -> None:
        if not text.is_same(self.text):
            self.text = text
            self.refresh()

    def fit(self, width: int, most: int) -> int:
        """Take the rows that the text needs, but enough that usual ones never shift the lists."""
        usual = 3 if width < 118 else 2
        rows = max(self.text.get_height({}, max(width - 2, 1)), usual) if self.text else 0
        self.styles.height = rows = min(rows, most)
        return rows

    def render(self) -> Content:
        return self.text


class Sentence(Prose):
    keys: str | None = None  # of a mode in which the arrows do not step

    def show(self, view: View) -> None:
        cursor = view.cursor
        parts = enumerate(cursor.sentence.split(QUOTE))
        text = Content.assemble(*((text, f"bold {STAR}" * (i % 2)) for i, text in parts))
        hint = "" if cursor.number else self.keys or "→ steps, space plays, ? explains."
        if view.run.ends_at(cursor) and view.run.scene.next and not self.keys:
            hint = "→ opens the next scene."
        self.say(Content.assemble(text, " ", (hint, "bold $text-warning")))


class Caption(Prose):
    """A failure of the user's class, a witness's claim, or a scene's note."""

    def show(self, view: View) -> None:
        run = view.run
        alarms = "\n".join(run.alarms())
        note, aside = run.note(view.cursor.number), run.note_was_for
        text = Content.assemble(note, (f" (Written for {aside}.)" * bool(note and aside), "italic"))
        self.set_class(alarms.startswith("×"), "-alarm")
        self.say(Content("\n").join(line for line in (Content(alarms), text) if line))


class Requests(ViewPart):
    """The problem's input: the requests that are over, the one in hand, and those to come."""

    def paint(self, canvas: Canvas, view: View) -> None:
        cursor, requests = view.cursor, view.run.trace.requests
        left, right = canvas.put(0, 0, "Requests", "bold") + 2, canvas.width
        if cursor.story.toss is not None:
            right = canvas.width - 14
            if cursor.coin is not None:
                canvas.put(right + 2, 0, "coin", MUTED)
                canvas.put(right + 7, 0, *COINS[cursor.coin])

        def name(index: int) -> str:
            return view.name(int(requests[index]), 14)

        now = cursor.number - 1
        first, used = max(now, 0), 0
        while first > 0 and (used := used + cell_len(name(first - 1)) + 1) < (right - left) // 3:
            first -= 1
        x = canvas.put(left, 0, "… " * (first > 0), MUTED)
        for index in range(first, len(requests)):
            text = f"▸{name(index)} " if index == now else name(index)
            if x + cell_len(text) + 2 * (index < len(requests) - 1) > right:
                canvas.put(x, 0, "…", MUTED)
                break
            style = f"bold reverse {STAR}" if index == now else MUTED if index < now else ""
            x = canvas.put(x, 0, text, style) + 1


class Timeline(ViewPart):
    @dataclass
    class Sought(Message):
        number: int

    transport = ""
    status = ""  # of the work in the background
    bar = range(0)  # its columns

    def paint(self, canvas: Canvas, view: View) -> None:
        run, size = view.run, len(view.run.trace)
        canvas.put(0, 0, self.transport, "bold" if self.transport.startswith("▶") else MUTED)
        total = f"/{size:,}"
        end = canvas.put_right(canvas.width, 0, total, MUTED)
        canvas.put_right(end, 0, f"{view.cursor.number:,}", "bold")
        stop = end - len(total) - 1
        compared = PRED in run.lists and run.primary != PRED
        if compared and canvas.width >= 70:
            stop = canvas.put_right(stop, 0, " ▴▾ over/under PRED", MUTED) - 1
        self.bar = range(15, max(stop, 17))
        self._bar(canvas, view, compared)
        if self.status:
            text = f" {short(self.status, max(len(self.bar) - 4, 4))}… "
            canvas.put_right(self.bar.stop, 0, text, "italic $text-warning")

    def _bar(self, canvas: Canvas, view: View, compared: bool) -> None:
        run, start, last = view.run, self.bar.start, len(self.bar) - 1
        size = len(run.trace)

        def column(number: int) -> int:
            return start + round(number * last / size)

        canvas.put(start, 0, "─" * len(self.bar), FAINT)
        canvas.put(start, 0, "━" * (column(view.cursor.number) - start), STAR)
        if compared:  # each column by the requests that end in it
            own, pred = run.tracks[run.primary], run.tracks[PRED]
            ends = np.unique(np.linspace(0, size, min(size, last) + 1).round().astype(np.int64))
            ends = ends[ends <= min(own.indexed, pred.indexed)]
            excess = np.diff(own.totals[ends]) / np.diff(pred.totals[ends]) - 1
            for number, share in zip(ends[1:].tolist(), excess.tolist(), strict=True):
                if abs(share) > SAME_COST:
                    canvas.put(column(number), 0, *(("▴", RED) if share > 0 else ("▾", FREE)))
        if run.witness is not None and not run.witness.holds:
            canvas.put(column(min(run.witness.request, size)), 0, "×", f"bold {RED}")
        canvas.put(column(view.cursor.number), 0, "█", STAR)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._pick(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button:
            self._pick(event)

    def _pick(self, event: events.MouseEvent) -> None:
        at = event.get_content_offset(self)
        if self.view is not None and at is not None and at.x in self.bar:
            share = (at.x - self.bar.start) / (len(self.bar) - 1)
            self.post_message(self.Sought(round(share * len(self.view.run.trace))))
