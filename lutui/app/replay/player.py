"""The replay screen's layout, loading a run into it, and moving through that run."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.widgets import Footer

from lutui.app.replay import bars
from lutui.app.replay.lists import BARE, TITLED, ListsView
from lutui.app.replay.panels import PANELS, TAB_ORDER, PanelArea, as_many_as_fit
from lutui.app.replay.view import View, ViewWidget
from lutui.app.shell import Shell
from lutui.app.widgets import PlaybackScreen
from lutui.app.worker import Worker, tell
from lutui.replay.frames import Cursor
from lutui.replay.run import Run, Setup

Motion = Callable[[Run, Cursor], Cursor]  # from one cursor to another
Place = tuple[Run, Cursor]

READING_SPEEDS = 0.5, 1, 2, 4, 8, 16  # times the pace of reading, line by line
REQUEST_SPEEDS = 3, 10, 30, 100, 1000, 10_000  # requests a second
SECONDS_A_WORD, SHORTEST_READING = 0.3, 1.5
SEEK_TIMEOUT = 0.05  # seconds that a key waits for its cursor, before the screen carries on
LOAD_TIMEOUT = 0.15  # seconds: a quick load then needs no frame of its own
ROOMY_WIDTH, ROOMY_HEIGHT = 110, 32  # a smaller terminal starts with no panels
TALL = 40  # rows, from which the widgets have margins
MARGIN_ROWS = 3
FIXED_ROWS = 4  # of the title, the requests, the timeline and the footer
USUAL_PANEL_ROWS, FEWEST_PANEL_ROWS = 9, 7
JUMPS = {"paid": Run.find_paid_swap, "heads": Run.find_heads, "close": Run.find_closest_call}


class Player(PlaybackScreen):
    """A screen that lays out a run's widgets, loads runs, and moves through them on threads."""

    DEFAULT_CSS = Path(__file__).with_name("replay.tcss").read_text(encoding="utf-8")
    AUTO_FOCUS = ""
    VERTICAL_BREAKPOINTS = [(0, "-short"), (TALL, "-tall")]  # noqa: RUF012
    speeds = (*READING_SPEEDS, *REQUEST_SPEEDS)

    def __init__(self) -> None:
        super().__init__()
        self.view: View | None = None
        self.original: Place | None = None  # where the adversary stepped in
        self._loader, self._seeker, self._indexer = Worker(self), Worker(self), Worker(self)
        self._lists_view = ListsView()
        self._panel_area = PanelArea()
        self._timeline = bars.Timeline()
        self._sentence_bar = bars.SentenceBar()
        self.quiz = bars.QuizBar()
        self._pending: list[Motion] = []  # asked for while the seeker was busy
        self.chosen_panels: tuple[str, ...] | None = None  # until the scene asks for others
        self._cued_panels: tuple[str, ...] | None = None

    def compose(self) -> ComposeResult:
        yield bars.TitleBar()
        yield bars.CaptionBar()
        yield bars.RequestBar()
        yield self._lists_view
        yield bars.AdversaryBar()
        yield self._sentence_bar
        yield self.quiz
        yield self._panel_area
        yield self._timeline
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        """Find the widgets that show a view, and start showing the workers' status."""
        self._text_bars = self.query_one(bars.CaptionBar), self._sentence_bar, self.quiz
        self._drawings = list(self.query(ViewWidget))
        self.set_interval(0.2, self._show_status)
        self.show_transport()

    def on_resize(self) -> None:
        """Lay the view out again."""
        self.update()

    def on_unmount(self) -> None:
        """Abandon all work in the background."""
        for worker in self._workers:
            worker.cancel()

    @property
    def _workers(self) -> tuple[Worker, ...]:
        """All of the screen's background workers."""
        return self._loader, self._seeker, self._indexer, self._panel_area.worker, self.quiz.worker

    @property
    def busy(self) -> bool:
        """Whether any work is going on in the background."""
        return any(worker.status for worker in self._workers)

    def _show_status(self) -> None:
        """Show what the first slow worker is doing, if that has changed."""
        status = next((worker.status or "" for worker in self._workers if worker.slow), "")
        if status != self._timeline.status:
            self._timeline.status = status
            self._lists_view.placeholder = f"{status}…" if status else ""
            for widget in self._timeline, self._panel_area if self.view else self._lists_view:
                widget.redraw()

    @property
    def transport(self) -> str:
        """The sign for playing or paused, with the speed."""
        unit = " req/s" if self.speed in REQUEST_SPEEDS else "× reading"
        return f"{'▶' if self.playing else '‖'} {self.speed:,g}{unit}"

    @property
    def pace(self) -> float:
        """Steps a second. By line, play waits for the sentence and any new caption to be read."""
        if self.view is None or self.speed in REQUEST_SPEEDS:
            return self.speed
        run, cursor, text = self.view.run, self.view.cursor, self._sentence_bar.text.plain
        if cursor.index == 0 and cursor.number in run.scene.cues:
            text += f" {run.scene.cues[cursor.number].note or ''}"
        return self.speed / max(SECONDS_A_WORD * len(text.split()), SHORTEST_READING)

    def show_transport(self) -> None:
        """Put the speed on the timeline, and let the panels catch up if play has paused."""
        self._timeline.transport = self.transport
        self._timeline.redraw()
        self._panel_area.update_figures(self.playing)

    # Layout

    def show(self, view: View) -> None:
        """Show a view in every widget, with the panels that are due."""
        self.view = view = replace(view, panels=self._panels_for(view))
        for drawing in self._drawings:
            drawing.show(view)
        for bar in self._text_bars:
            bar.show(view)
        self._share_out_rows(view)
        self._panel_area.update_figures(self.playing)

    def update(self) -> None:
        """Show the current view again."""
        if self.view is not None:
            self.show(self.view)

    def _panels_for(self, view: View) -> tuple[str, ...]:
        """The panels to open: the later of the user's choice and the scene's, or else the usual."""
        cued = view.run.cue(view.cursor.number).panels
        if cued != self._cued_panels:
            self._cued_panels = cued
            self.chosen_panels = None
        width, height = self.app.size
        usual = as_many_as_fit(width) if width >= ROOMY_WIDTH and height >= ROOMY_HEIGHT else ()
        return next(names for names in (self.chosen_panels, cued, usual) if names is not None)

    def _share_out_rows(self, view: View) -> None:
        """Set the heights of the text bars and the panels. The lists get the rest."""
        width, height = self.app.size
        free = height - FIXED_ROWS - sum(bar.fit(width, height // 3) for bar in self._text_bars)
        free -= 1 if view.summarized is None else 2  # the legend, and the item's summary
        if height >= TALL:
            free -= MARGIN_ROWS
        if self.query_one(bars.AdversaryBar).display:
            free -= 1
        free -= view.rows_under_primary
        lists = len(view.run.drawn)
        overview = 1 if view.run.trace.n > 12 else 0
        # The panels get more than usual only if every list keeps its title. To get their usual
        # rows they may leave four bare lists, and to get their fewest, three.
        beside_titled = free - (TITLED + 1) * lists
        beside_four = min(free - BARE * min(lists, 4) - overview, USUAL_PANEL_ROWS)
        beside_three = min(free - BARE * min(lists, 3) - overview, FEWEST_PANEL_ROWS)
        wanted = self._panel_area.rows_wanted(view, width)
        rows = min(wanted, max(beside_titled, beside_four, beside_three))
        self._panel_area.display = rows > 1
        self._panel_area.styles.height = max(rows, 0)

    def choose_panels(self, names: tuple[str, ...]) -> None:
        """Open exactly these panels, as the user's own choice."""
        self.chosen_panels = names
        self.update()

    def action_next_panels(self) -> None:
        """Go on to the next set of panels in `TAB_ORDER`."""
        if self.view is not None:
            now = self.view.panels
            index = TAB_ORDER.index(now) if now in TAB_ORDER else 0
            self.choose_panels(TAB_ORDER[(index + 1) % len(TAB_ORDER)])

    def action_toggle_panel(self, number: int) -> None:
        """Show or hide one panel, by its number from 1."""
        if self.view is not None:
            shown = {*self.view.panels} ^ {PANELS[number - 1]}
            self.choose_panels(tuple(name for name in PANELS if name in shown))

    def action_lecture_view(self) -> None:
        """Hide all the panels; or if none is open, open as many as fit."""
        if self.view is not None:
            self.choose_panels(() if self.view.panels else as_many_as_fit(self.app.size.width))

    def action_plot(self) -> None:
        """Open the plot; or if it is open, switch it between totals and ratios."""
        if self.view is not None:
            shown = "plot" in self.view.panels
            if shown:
                self._panel_area.relative = not self._panel_area.relative
            self.choose_panels(self.view.panels if shown else ("code", "plot"))

    # Loading

    @property
    def unsaved_work(self) -> str:
        """What leaving this run would lose, in words; empty if nothing."""
        return self.view.run.unsaved.describe() if self.view else ""

    def open(self, setup: Callable[[], Setup], at_end: bool = False) -> None:
        """Load a new run, and show its start, its end or its witness's request. It asks nothing."""

        def opened() -> Place:
            """Open the run, and find the cursor to start at."""
            run = setup().open()
            start = run.witness.request if run.witness else 0
            return run, run.at(len(run.trace) if at_end else start)

        self.load(opened)

    def change(self, changed: Callable[[Run], Run]) -> None:
        """Load a run that is made from the current one, and stay at the same request."""
        if (view := self.view) is None:
            return

        def same_request() -> Place:
            """The changed run at this request; at this very cursor, if no list or cost changed."""
            run = changed(view.run)
            if run.checkpointed is view.run.checkpointed and run.cost_model is view.run.cost_model:
                return run, view.cursor
            return run, run.at(view.cursor.number)

        self.load(same_request, self.original)

    def load(
        self, work: Callable[[], Place], original: Place | None = None, play: bool = False
    ) -> None:
        """Get a run and a cursor from `work` on a thread, then show them, playing if `play`.

        `original` is the place that the user can then restore.
        """

        def prepared() -> Place:
            """Do the work, and measure the items' names while still off the UI thread."""
            run, cursor = work()
            _ = run.name_width
            return run, cursor

        def loaded(place: Place) -> None:
            """Show the loaded run."""
            self.original = original
            self.show_run(*place)
            self.refresh_bindings()
            self.playing = play

        self.playing = False
        self._loader.start("Loading", prepared, loaded, self._load_failed, LOAD_TIMEOUT)

    def _load_failed(self, message: str) -> None:
        """Show the error; or end the app with it, if there is nothing else to show."""
        if self.view is None and self is self.app.screen_stack[0] and isinstance(self.app, Shell):
            self.app.failure = message
            self.app.exit()
        else:
            tell(self, message, error=True)

    def show_run(self, run: Run, cursor: Cursor) -> None:
        """Show another run at that cursor, and start indexing it in the background."""
        old = self.view
        self._seeker.cancel()
        self._pending.clear()
        same_items = old is not None and old.run.trace.names is run.trace.names
        if not same_items and run.cue(cursor.number).panels is not None:
            self.chosen_panels = None
        self.show(View(run, cursor, old.selected if old and same_items else None))

        def index() -> None:
            """Index the run, once the lists have been drawn."""
            self._lists_view.painted.wait(1)  # a compile would hold up the first frame
            run.index()

        self._indexer.start("Indexing", index, lambda _: self.update())

    # Navigation

    def navigate(self, motion: Motion, queued: bool = False) -> None:
        """Move the cursor, on a thread. Unless `queued`, the motion replaces those under way."""
        if not queued:
            self._seeker.cancel()
            self._pending.clear()
        self._pending.append(motion)
        self._start_seek()

    def _start_seek(self) -> None:
        """Give the pending motions to the seeker, unless it is busy."""
        if self.view is None or self._seeker.status or not self._pending:
            return
        start, motions = self.view, self._pending
        self._pending = []

        def destination() -> Cursor:
            """The cursor that the motions lead to, one after another."""
            cursor = start.cursor
            for motion in motions:
                cursor = motion(start.run, cursor)
            return cursor

        timeout = 0 if self.playing else SEEK_TIMEOUT
        self._seeker.start("Seeking", destination, self._seek_done, self._seek_failed, timeout)

    def _seek_failed(self, why: str) -> None:
        """Pause, drop the pending motions, and say why."""
        self.playing = False
        self._pending.clear()
        tell(self, why)

    def _seek_done(self, cursor: Cursor) -> None:
        """Show the new cursor, slide the items there, and start on any further motions."""
        assert self.view is not None
        old = self.view.cursor
        if cursor is not old:
            self.show(replace(self.view, cursor=cursor))
            if not self._playing_by_request:
                near = cursor.request is old.request and abs(cursor.index - old.index) <= 1
                seconds = min(0.5, 0.7 / self.speed) if self.playing else 0.35
                self._lists_view.slide_from(old.lists if near else cursor.lists_before, seconds)
        self._start_seek()

    @property
    def _playing_by_request(self) -> bool:
        """Whether it is playing so fast that it steps by request, and not by line."""
        return self.playing and self.speed in REQUEST_SPEEDS

    @property
    def at_start(self) -> bool:
        """Whether the cursor is before the first request, with no seek under way."""
        return self.view is not None and not self.view.cursor.number and not self._seeker.status

    @property
    def at_end(self) -> bool:
        """Whether the cursor is at the end of the run, with no seek under way."""
        view = self.view
        return view is not None and view.run.ends_at(view.cursor) and not self._seeker.status

    def advance(self, steps: int) -> bool:
        """Go that many lines on or back, or requests in fast play.

        Returns False at the end, and where play has to stop for a question.
        """
        if self.view is None or (steps > 0 and self.at_end) or (self.playing and self.quiz.waiting):
            return False
        if not (self.playing and self._seeker.status):  # play never runs ahead of the screen
            step = Run.step_requests if self._playing_by_request else Run.step_lines
            self.navigate(partial(step, steps=steps), queued=True)
        return True

    def rewind(self, to_end: bool) -> None:
        """Go to the start of the run, or to its end."""
        self.navigate(lambda run, _: run.at(len(run.trace) if to_end else 0))

    def seek(self, number: int) -> None:
        """Pause, and go to the end of that request."""
        self.playing = False
        self.navigate(lambda run, _: run.at(number))

    def on_timeline_seek_requested(self, event: bars.Timeline.SeekRequested) -> None:
        """Go to the request that was clicked on the timeline."""
        self.seek(event.number)

    def action_swap(self, direction: int) -> None:
        """Pause, and go one swap on (1) or back (-1)."""
        self.playing = False
        self.navigate(partial(Run.step_swap, direction=direction), queued=True)

    def action_request(self, direction: int) -> None:
        """Pause, and go one request on (1) or back (-1)."""
        self.playing = False
        self.navigate(partial(Run.step_requests, steps=direction), queued=True)

    def action_jump(self, kind: str, direction: int) -> None:
        """Pause, and make one of the `JUMPS`, forward (1) or back (-1)."""
        self.playing = False
        self.navigate(partial(JUMPS[kind], direction=direction))

    # Selection

    def select(self, item: int | None) -> None:
        """Select an item, or none."""
        if self.view is not None:
            self.show(replace(self.view, selected=item))

    def action_select(self, direction: int) -> None:
        """Select the next item in the primary list, or the previous; at first, the frame's own."""
        if (view := self.view) is not None:
            lists, primary = view.cursor.lists, view.run.primary
            at = 1 if view.inspected is None else lists.position(primary, view.inspected)
            if view.selected is not None:
                at += direction
            self.select(lists.item(primary, (at - 1) % view.run.trace.n + 1))
