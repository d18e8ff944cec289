"""The strips across the screen: the heading, the note, the sentence and the timeline."""

import shlex
from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len
from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from lutui.app.canvas import FAINT, MUTED, Canvas
from lutui.app.model.moment import Moment
from lutui.app.model.names import ALG, short
from lutui.app.model.narration import QUOTE, narrate
from lutui.app.model.run import Run
from lutui.app.replay.panel import FREE, PAID, RED, Panel, View
from lutui.predictors import OWN_PREDICTION
from lutui.text import counted, visible


class Heading(Panel):
    def draw(self, canvas: Canvas) -> None:
        canvas.put(0, 0, " lutui ", "bold reverse $text-primary")
        super().draw(canvas)

    def paint(self, canvas: Canvas, view: View) -> None:
        run, scenario = view.moment.run, view.moment.run.scenario
        own = scenario.predictor_name == OWN_PREDICTION
        predictor = "own prediction" if own else short(scenario.predictor_name, canvas.width // 4)
        facts = [
            counted(run.trace.n, "item"),
            f"ε = 1/{run.k}",
            predictor + " (sees the future)" * scenario.sees_future,
            f"seed {scenario.seed}",
            *["partial"] * run.partial,
        ]
        title = run.trace.title or "trace"
        room = canvas.width - 10 - min(cell_len(title), 25)
        if cell_len(" · ".join(facts)) > room:
            del facts[0]
        text = visible(" · ".join(facts), max(room, canvas.width - 20, 1))
        start = canvas.put_right(canvas.width - 1, 0, text, MUTED)
        canvas.put(8, 0, short(title, start - 9), "bold")


class Prose(Widget):
    """Wrapped text that changes without a new layout."""

    text = Content()

    def say(self, text: Content, layout: bool = False) -> None:
        if not text.is_same(self.text):
            self.text = text
            self.refresh(layout=layout)

    def render(self) -> Content:
        return self.text


class Sentence(Prose):
    def show(self, view: View) -> None:
        parts = enumerate(narrate(view.moment).split(QUOTE))
        self.say(Content.assemble(*((text, "bold $text-primary" * (i % 2)) for i, text in parts)))


class Note(Prose):
    """A failure of the user's policy, a witness's claim, or a scene's guidance."""

    def show(self, view: View) -> None:
        run = view.moment.run
        failures = [track.failure for track in run.tracks.values() if track.failure]
        alarms = [f"× {visible(failure, 200)}" for failure in failures[:1]] + _witness(run)
        text = "\n".join(alarms) or run.note(view.moment.number)
        self.screen.set_class(bool(text), "-noted")
        self.set_class(bool(alarms), "-alarm")
        self.say(Content(text), layout=True)


def _witness(run: Run) -> list[str]:
    if (witness := run.witness) is None:
        return []
    algorithm = visible(witness.algorithm, 80)
    where = f"{algorithm} fails {visible(witness.claim, 30)} at request {witness.request:,}"
    broken = witness.broken.removeprefix(f"request {witness.request}: ")
    lines = [f"× Witness: {where}: {visible(broken, 160)}"]
    if witness.algorithm.startswith("mutant:"):
        lines.append("That is a deliberately wrong ALG. The lists below are the true ALG's.")
    elif witness.algorithm not in run.tracks:
        lines.append(
            f"A trace loads no code. To see its list: --algorithm {shlex.quote(algorithm)}"
        )
    return lines


class Timeline(Panel):
    @dataclass
    class Picked(Message):
        number: int

    transport = ""
    status = ""  # of the work in the background
    bar = range(0)  # its columns

    def paint(self, canvas: Canvas, view: View) -> None:
        moment, size = view.moment, len(view.moment.run.trace)
        canvas.put(0, 0, self.transport, "bold" if self.transport.startswith("▶") else MUTED)
        total = f"/{size:,}"
        end = canvas.put_right(canvas.width, 0, total, MUTED)
        canvas.put_right(end, 0, f"{moment.number:,}", "bold")
        self.bar = range(17, max(end - len(total) - 1, 19))
        self._bar(canvas, moment, size)
        if self.status:
            text = f" {short(self.status, max(len(self.bar) - 4, 4))}… "
            canvas.put_right(self.bar.stop, 0, text, "italic $text-warning")

    def _bar(self, canvas: Canvas, moment: Moment, size: int) -> None:
        run, start, last = moment.run, self.bar.start, len(self.bar) - 1

        def column(number: int) -> int:
            return start + round(number * last / size)

        canvas.put(start, 0, "─" * len(self.bar), FAINT)
        canvas.put(start, 0, "━" * (column(moment.number) - start), "$text-primary")
        if size <= 2 * last:  # on a longer trace every column would have both marks
            for marks, glyph, style in (run.heads, "•", FREE), (run.tracks[ALG].swapped, "$", PAID):
                for number in np.flatnonzero(marks).tolist():
                    canvas.put(column(number), 0, glyph, style)
        if run.witness is not None:
            canvas.put(column(min(run.witness.request, size)), 0, "×", f"bold {RED}")
        canvas.put(column(moment.number), 0, "█", "$text-primary")

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._pick(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button:
            self._pick(event)

    def _pick(self, event: events.MouseEvent) -> None:
        at = event.get_content_offset(self)
        if self.view is not None and at is not None and at.x in self.bar:
            share = (at.x - self.bar.start) / (len(self.bar) - 1)
            self.post_message(self.Picked(round(share * len(self.view.moment.run.trace))))
