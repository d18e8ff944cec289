"""The bars across the screen: title, caption, requests, adversary, sentence, quiz and timeline."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from string import digits
from typing import ClassVar

import numpy as np
from rich.cells import cell_len
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from lutui.app.replay.view import FREE, PRIMARY, RED, View, ViewWidget
from lutui.app.widgets import FAINT, MUTED, Canvas
from lutui.app.worker import Worker
from lutui.engine.settings import CostModel
from lutui.predictors import OWN_PREDICTION
from lutui.render.names import shorten
from lutui.replay.explainer import QUOTE
from lutui.replay.frames import PRED, Cursor
from lutui.replay.quiz import Question, questions
from lutui.replay.run import AdversaryRequest, Run
from lutui.support.text import counted, visible

COINS = {True: ("● heads", f"bold {FREE}"), False: ("○ tails", "")}
COIN_CHOICES = {None: "toss it", True: "● heads", False: "○ tails"}
COIN_WIDTH, TRANSPORT_WIDTH = 14, 15  # columns
QUESTION_TIMEOUT = 0.05  # seconds: questions that are ready by then need no frame of their own
LONGEST_ANSWER = 12  # digits
SAME_COST = 0.02  # the timeline takes costs within this share of each other as level


class TitleBar(ViewWidget):
    """The top line: the trace's title, and the run's settings."""

    def draw(self, canvas: Canvas) -> None:
        """Draw the app's name, even before there is a view."""
        canvas.put(0, 0, " lutui ", "bold reverse $text-primary")
        super().draw(canvas)

    def paint(self, canvas: Canvas, view: View) -> None:
        """Draw the title on the left, and as many of the settings as fit on the right."""
        run, scenario = view.run, view.run.scenario
        settings = [counted(run.trace.n, "item")]
        if any(each.algorithm.uses_eps for each in run.checkpointed.values()):
            settings.append(f"ε = 1/{run.k}")
        in_sight = any(run.checkpointed[spec].algorithm.uses_pred for spec in run.drawn)
        if scenario.predictor_name != OWN_PREDICTION and (in_sight or not run.scene.cues):
            predictor = shorten(scenario.predictor_name, canvas.width // 4)
            settings.append(f"{predictor} (sees the future)" if scenario.sees_future else predictor)
        if not run.scene.cues or scenario.seed != 0:
            settings.append(f"seed {scenario.seed}")
        if run.cost_model is CostModel.PARTIAL:
            settings.append("partial costs")
        title = run.trace.title or "trace"
        unsaved = " (unsaved)" if run.unsaved else ""
        title_width = min(cell_len(title), 45 if run.scene.title else 25)
        room = canvas.width - 10 - title_width - len(unsaved)
        if cell_len(" · ".join(settings)) > room:
            del settings[0]
        text = visible(" · ".join(settings), max(room, canvas.width - 20, 1))
        start = canvas.put_right(canvas.width - 1, 0, text, MUTED)
        x = canvas.put(8, 0, shorten(title, start - 9 - len(unsaved)), "bold")
        canvas.put(x, 0, unsaved, "$text-warning")


class TextBar(Widget):
    """A bar of wrapped text, which changes without a new layout."""

    text = Content()

    def set_text(self, text: Content) -> None:
        if not text.is_same(self.text):
            self.text = text
            self.refresh()

    def fit(self, width: int, most: int) -> int:
        """Set the height that the text needs at that width, up to `most` rows, and return it.

        Where there is text and room, a short text gets a usual one's rows, lest the lists shift.
        """
        usual = 3 if width < 118 else 2  # from that width on, a long sentence fits two rows
        rows = max(self.text.get_height({}, max(width - 2, 1)), usual) if self.text else 0
        self.styles.height = rows = min(rows, most)
        return rows

    def render(self) -> Content:
        return self.text


class SentenceBar(TextBar):
    """The sentence on what happens at the cursor, with a hint on the keys."""

    keys: str | None = None  # of a mode in which the arrows do not step

    def show(self, view: View) -> None:
        """Show the view's sentence, with the items' names in bold."""
        cursor = view.cursor
        parts = view.run.explainer.sentence(cursor).split(QUOTE)  # every other one is a name
        text = Content.assemble(*zip(parts, cycle(["", f"bold {PRIMARY}"])))
        hint = "" if cursor.number else self.keys or "→ steps, space plays, y quizzes, ? explains."
        if view.run.ends_at(cursor) and view.run.scene.next and not self.keys:
            hint = "→ opens the next scene."
        self.set_text(Content.assemble(text, " ", (hint, "bold $text-warning")))


class CaptionBar(TextBar):
    """The scene's caption, under any failure of the user's class or witness's claim."""

    def show(self, view: View) -> None:
        """Show the run's alarms, and the caption at the view's request."""
        run = view.run
        alarms = "\n".join(run.alarms())
        caption, settings = run.caption(view.cursor.number), run.captions_were_for
        aside = f" (Written for {settings}.)" if caption and settings else ""
        text = Content.assemble(caption, (aside, "italic"))
        self.set_class(alarms.startswith("×"), "-alarm")
        self.set_text(Content("\n").join(line for line in (Content(alarms), text) if line))


class QuizBar(TextBar, can_focus=True):
    """Asks about each request while the lists are as the one before left them, and keeps the score.

    Stepping on skips a question. While one is open, digits are its answer.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "answer", "Answer", key_display="enter"),
        Binding("backspace", "erase", "Erase", show=False),
        Binding("right", "screen.step(1)", "Step", key_display="→"),
        Binding("right_square_bracket", "screen.request(1)", "Whole request", key_display="]"),
        Binding("escape", "screen.quiz", "End the quiz"),
    ]

    class Changed(Message):
        """Its text is due to change."""

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker(self)
        self._about: tuple[Run, int] | None = None  # the request that the questions are on
        self._questions: list[Question] = []
        self._answers: list[int] = []
        self._typed = ""
        self._in_time = False  # whether nothing of that request is shown yet
        self._score: list[bool] = []

    def switch(self) -> None:
        """Start a new quiz, or stop this one."""
        self.display = not self.display
        self._about, self._in_time, self._score = None, False, []
        self._questions, self._answers = [], []

    @property
    def waiting(self) -> bool:
        """Whether a question is open."""
        return self._in_time and len(self._answers) < len(self._questions)

    def show(self, view: View) -> None:
        """Between requests, ask about the next. During one, show how its questions went."""
        run, cursor = view.run, view.cursor
        if not self.display:
            self.set_text(Content())
            return
        self._in_time = cursor.ends_request and not run.ends_at(cursor)
        number = cursor.number + 1 if self._in_time else cursor.number
        if self._about != (run, number):
            self._about = run, number
            self._questions, self._answers, self._typed = [], [], ""
            self.worker.cancel()
            if self._in_time:
                self.worker.start(
                    "Asking",
                    lambda: questions(run, run.frames_of(number)),
                    self._ask,
                    timeout=QUESTION_TIMEOUT,
                )
        self.set_text(Content(" ").join([*self._verdicts(), self._prompt(run.ends_at(cursor))]))

    def _ask(self, asked: list[Question]) -> None:
        """Take the next request's questions."""
        self._questions = asked
        self.post_message(self.Changed())

    def _verdicts(self) -> Iterator[Content]:
        """Whether each answer about this request was right, with the solution."""
        for question, answer in zip(self._questions, self._answers, strict=False):
            right = answer == question.answer
            verdict = ("✓ Right.", f"bold {FREE}") if right else (f"× Not {answer}.", f"bold {RED}")
            yield Content.assemble(verdict, f" {question.solution}")

    def _prompt(self, over: bool) -> Content:
        """The open question with what is typed, or else the score."""
        if self.waiting:
            question = self._questions[len(self._answers)]
            typed = (f"\N{NO-BREAK SPACE}{self._typed}_\N{NO-BREAK SPACE}", "bold reverse")
            return Content.assemble(f"{question.given} ", (question.text, "bold"), " ", typed)
        score = f"Score: {sum(self._score):,} of {len(self._score):,}."
        hint = "→ shows why." if self._in_time else "The next question follows this request."
        return Content.assemble(score, " ", ("" if over else hint, "bold $text-warning"))

    def on_key(self, event: events.Key) -> None:
        """Add a digit to the answer."""
        if self.waiting and event.key in set(digits):
            event.stop()
            self._typed = (self._typed + event.key)[:LONGEST_ANSWER]
            self.post_message(self.Changed())

    def action_erase(self) -> None:
        """Take back the last digit."""
        self._typed = self._typed[:-1]
        self.post_message(self.Changed())

    def action_answer(self) -> None:
        """Mark what is typed as the answer to the open question."""
        if self.waiting and self._typed:
            answer, self._typed = int(self._typed), ""
            self._score.append(answer == self._questions[len(self._answers)].answer)
            self._answers.append(answer)
            self.post_message(self.Changed())


class RequestBar(ViewWidget):
    """The request sequence around the current request, and its coin."""

    def paint(self, canvas: Canvas, view: View) -> None:
        """Draw as many requests as fit, with up to a third of the room for past ones."""
        cursor, requests = view.cursor, view.run.trace.requests
        left = canvas.put(0, 0, "Requests", "bold") + 2
        right = canvas.width
        if view.run.explainer.coin_line is not None:
            right -= COIN_WIDTH
            if cursor.coin is not None:
                canvas.put(right + 2, 0, "coin", MUTED)
                canvas.put(right + 7, 0, *COINS[cursor.coin])

        def name(index: int) -> str:
            """The shortened name of the item that the request with this index is for."""
            return view.name(int(requests[index]), 14)

        now = cursor.number - 1
        first = max(now, 0)
        room_for_the_past = (right - left) // 3
        while first > 0 and cell_len(name(first - 1)) + 1 < room_for_the_past:
            first -= 1
            room_for_the_past -= cell_len(name(first)) + 1
        x = canvas.put(left, 0, "… " if first else "", MUTED)
        for index in range(first, len(requests)):
            if index == now:
                text, style = f"▸{name(index)} ", f"bold reverse {PRIMARY}"
            else:
                text, style = name(index), MUTED if index < now else ""
            room_for_an_ellipsis = 2 if index < len(requests) - 1 else 0
            if x + cell_len(text) + room_for_an_ellipsis > right:
                canvas.put(x, 0, "…", MUTED)
                break
            x = canvas.put(x, 0, text, style) + 1


class AdversaryBar(ViewWidget, can_focus=True):
    """Lets the user choose the next request, PRED's move and the coin.

    The request is for the selected item. While this has the focus, its keys come first.
    """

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
    class Chosen(Message):
        """The user has asked for this request to be served."""

        request: AdversaryRequest

    heads: bool | None = None
    paid = False  # whether PRED pays to drop the item aimed at behind the requested one
    _to: int | None = None  # None leaves the item where it is

    def show(self, view: View) -> None:
        """Show the view, and forget the position aimed at if another item is selected."""
        if self.view is None or view.selected != self.view.selected:
            self._to = None
        super().show(view)

    def _pred_move(self, view: View) -> tuple[int, int]:
        """Where PRED has the selected item after the current request, and the position aimed at."""
        source = Cursor(view.cursor.request).lists.position(PRED, view.selected or 0)
        return source, max(1, min(self._to or source, source))

    def _choice(self, view: View) -> tuple[AdversaryRequest, str]:
        """The request as chosen so far, and PRED's part of it in words."""
        item = view.selected or 0
        source, to = self._pred_move(view)
        swaps = source - to - 1  # those in between pay to pass; the requested item passes for free
        if self.paid and swaps > 0:
            name = view.name(Cursor(view.cursor.request).lists.item(PRED, to), 8)
            words = f"{name} {to:,} → {source:,}, ${swaps:,}"
            return AdversaryRequest(item, source - 1, self.heads, (to,)), words
        words = f"{source:,} → {to:,}" if to < source else f"stays at {source:,}"
        return AdversaryRequest(item, to, self.heads), f"{words}, $0" if self.paid else words

    def paint(self, canvas: Canvas, view: View) -> None:
        """Draw what is chosen: the item, PRED's move, and the coin if any list uses it."""
        if view.selected is None:
            return
        fields = {
            f"Request {view.cursor.number + 1:,}": view.name(view.selected, canvas.width // 7),
            "PRED": self._choice(view)[1],
        }
        if any(each.algorithm.uses_coins for each in view.run.checkpointed.values()):
            fields["Coin"] = COIN_CHOICES[self.heads]
        x = canvas.put(0, 0, "Adversary", "bold $text-accent")
        for label, value in fields.items():
            x = canvas.put(x + 2, 0, label, MUTED)
            x = canvas.put(x + 1, 0, f" {value} ", "bold reverse")

    def action_aim(self, places: int) -> None:
        """Shift the position that PRED's move is aimed at; a negative amount is to the front."""
        if self.view is not None:
            self._to = max(1, self._pred_move(self.view)[1] + places)
            self.redraw()

    def action_pay(self) -> None:
        """Switch PRED between a free move and paid swaps."""
        self.paid = not self.paid
        self.redraw()

    def action_coin(self) -> None:
        """Go on to the next choice for the coin: tossed, heads or tails."""
        outcomes = list(COIN_CHOICES)
        self.heads = outcomes[(outcomes.index(self.heads) + 1) % len(outcomes)]
        self.redraw()

    def action_serve(self) -> None:
        """Post the chosen request, for the screen to serve."""
        if self.view is not None and self.view.selected is not None:
            self.post_message(self.Chosen(self._choice(self.view)[0]))
            self._to = None


class Timeline(ViewWidget):
    """The bottom line: the speed, a clickable bar of the trace, and the request's number."""

    @dataclass
    class SeekRequested(Message):
        """The user has pointed at the request with this number."""

        number: int

    transport = ""
    status = ""  # of the work in the background
    bar = range(0)  # its columns

    def paint(self, canvas: Canvas, view: View) -> None:
        """Draw the speed, the bar, the request's number, and the status of any slow work."""
        run, size = view.run, len(view.run.trace)
        canvas.put(0, 0, self.transport, "bold" if self.transport.startswith("▶") else MUTED)
        total = f"/{size:,}"
        end = canvas.put_right(canvas.width, 0, total, MUTED)
        canvas.put_right(end, 0, f"{view.cursor.number:,}", "bold")
        stop = end - len(total) - 1
        compared = PRED in run.drawn and run.primary != PRED
        if compared and canvas.width >= 70:
            stop = canvas.put_right(stop, 0, " ▴▾ over/under PRED", MUTED) - 1
        self.bar = range(TRANSPORT_WIDTH, max(stop, TRANSPORT_WIDTH + 2))
        self._paint_bar(canvas, view, compared)
        if self.status:
            text = f" {shorten(self.status, max(len(self.bar) - 4, 4))}… "
            canvas.put_right(self.bar.stop, 0, text, "italic $text-warning")

    def _paint_bar(self, canvas: Canvas, view: View, compared: bool) -> None:
        """Draw the bar, with the cursor, any witness, and if `compared` the marks against PRED."""
        run, size = view.run, len(view.run.trace)
        start, last = self.bar.start, len(self.bar) - 1

        def column(number: int) -> int:
            """The bar's column for a request."""
            return start + round(number * last / size)

        canvas.put(start, 0, "─" * len(self.bar), FAINT)
        canvas.put(start, 0, "━" * (column(view.cursor.number) - start), PRIMARY)
        if compared:  # each column by the requests that end in it
            own, pred = run.checkpointed[run.primary], run.checkpointed[PRED]
            ends = np.unique(np.linspace(0, size, min(size, last) + 1).round().astype(np.int64))
            ends = ends[ends <= min(own.indexed, pred.indexed)]
            excess = np.diff(own.totals[ends]) / np.diff(pred.totals[ends]) - 1
            for number, share in zip(ends[1:].tolist(), excess.tolist(), strict=True):
                if abs(share) > SAME_COST:
                    glyph, style = ("▴", RED) if share > 0 else ("▾", FREE)
                    canvas.put(column(number), 0, glyph, style)
        if run.witness is not None and not run.witness.holds:
            canvas.put(column(min(run.witness.request, size)), 0, "×", f"bold {RED}")
        canvas.put(column(view.cursor.number), 0, "█", PRIMARY)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        """Seek, on a click."""
        self._seek_to_mouse(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        """Seek, on a drag."""
        if event.button:
            self._seek_to_mouse(event)

    def _seek_to_mouse(self, event: events.MouseEvent) -> None:
        """Ask to go to the request that is under the mouse, if that is on the bar."""
        at = event.get_content_offset(self)
        if self.view is not None and at is not None and at.x in self.bar:
            share = (at.x - self.bar.start) / (len(self.bar) - 1)
            self.post_message(self.SeekRequested(round(share * len(self.view.run.trace))))
