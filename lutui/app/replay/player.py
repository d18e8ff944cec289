"""The replay screen's layout, and travel through a run."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.widgets import Footer

from lutui.app.playback import PlaybackScreen
from lutui.app.replay.adversary import Adversary
from lutui.app.replay.bars import Caption, Heading, Requests, Sentence, Timeline
from lutui.app.replay.panels import PANELS, TURNS, PanelArea, as_many_as_fit
from lutui.app.replay.stage import BARE, TITLED, Stage
from lutui.app.replay.view import View, ViewPart
from lutui.app.worker import Worker, tell
from lutui.replay import travel
from lutui.replay.frames import Cursor
from lutui.replay.run import Run

Trip = Callable[[Run, Cursor], Cursor]

BY_REQUEST = 10  # from this speed on, play counts requests instead of lines
PATIENCE = 0.05  # seconds that a key waits for its moment before the screen carries on without it
ROOMY = 110, 32  # a smaller terminal starts with no panels
TALL = 40  # rows, from which the parts have margins
FIXED_ROWS = 4  # of the heading, the requests, the timeline and the footer
USUAL_PANEL_ROWS, FEWEST_PANEL_ROWS = 9, 7
JUMPS = {"repair": travel.to_paid_swap, "heads": travel.to_heads, "call": travel.to_closest_call}


class Player(PlaybackScreen):
    DEFAULT_CSS = Path(__file__).with_name("replay.tcss").read_text(encoding="utf-8")
    AUTO_FOCUS = ""
    VERTICAL_BREAKPOINTS = [(0, "-short"), (TALL, "-tall")]  # noqa: RUF012
    speeds = (0.25, 0.5, 1, 2, 4, 8, 10, 30, 100, 1000, 10_000)

    def __init__(self) -> None:
        super().__init__()
        self.view: View | None = None
        self.loader, self._seeker, self._indexer = Worker(self), Worker(self), Worker(self)
        self._stage, self._panel_area, self._timeline = Stage(), PanelArea(), Timeline()
        self._trips: list[Trip] = []  # asked for while the seeker was busy
        self.chosen_panels: tuple[str, ...] | None = None  # until the scene asks for others
        self._cued_panels: tuple[str, ...] | None = None

    def compose(self) -> ComposeResult:
        yield from (Heading(), Caption(), Requests(), self._stage, Adversary(), Sentence())
        yield from (
            self._panel_area,
            self._timeline,
            Footer(compact=True, show_command_palette=False),
        )

    def on_mount(self) -> None:
        self._prose = self.query_one(Caption), self.query_one(Sentence)
        self._parts: list[ViewPart | Caption | Sentence] = [*self.query(ViewPart), *self._prose]
        self.set_interval(0.2, self._show_status)
        self.show_transport()

    def on_resize(self) -> None:
        self.update()

    def on_unmount(self) -> None:
        for worker in self._workers:
            worker.cancel()

    @property
    def _workers(self) -> tuple[Worker, ...]:
        return self.loader, self._seeker, self._indexer, self._panel_area.worker

    @property
    def busy(self) -> bool:
        return any(worker.status for worker in self._workers)

    def _show_status(self) -> None:
        status = next((worker.status or "" for worker in self._workers if worker.slow), "")
        if status != self._timeline.status:
            self._timeline.status, self._stage.waiting = status, status and f"{status}…"
            for part in self._timeline, self._panel_area if self.view else self._stage:
                part.redraw()

    @property
    def transport(self) -> str:
        unit = "req" if self.speed >= BY_REQUEST else "line" if self.speed <= 1 else "lines"
        return f"{'▶' if self.playing else '‖'} {self.speed:,g} {unit}/s"

    def show_transport(self) -> None:
        self._timeline.transport = self.transport
        self._timeline.redraw()
        self._panel_area.keep_up(self.playing)

    def show(self, view: View) -> None:
        self.view = view = replace(view, panels=self._panels(view))
        for part in self._parts:
            part.show(view)
        self._share_the_rows(view)
        self._panel_area.keep_up(self.playing)

    def update(self) -> None:
        if self.view is not None:
            self.show(self.view)

    def _panels(self, view: View) -> tuple[str, ...]:
        """The user's choice or the scene's, whichever came last; or else what suits the size."""
        cued = view.run.cue(view.cursor.number).panels
        if cued != self._cued_panels:
            self._cued_panels, self.chosen_panels = cued, None
        width, height = self.app.size
        usual = as_many_as_fit(width) if width >= ROOMY[0] and height >= ROOMY[1] else ()
        return next(names for names in (self.chosen_panels, cued, usual) if names is not None)

    def _share_the_rows(self, view: View) -> None:
        """The lists get their titles if the panels can spare the rows, and else two rows each."""
        width, height = self.app.size
        free = height - FIXED_ROWS - 3 * (height >= TALL) - self.query_one(Adversary).display
        free -= sum(prose.fit(width, height // 3) for prose in self._prose)
        lists, legend = len(view.run.lists), 1 + (view.selected is not None)
        overview = view.run.trace.n > 12
        roomy, four, three = (
            free - legend - rows
            for rows in (
                (TITLED + 1) * lists,
                *(BARE * min(lists, most) + overview for most in (4, 3)),
            )
        )
        wanted = self._panel_area.rows_wanted(view, width)
        rows = min(wanted, max(roomy, min(four, USUAL_PANEL_ROWS), min(three, FEWEST_PANEL_ROWS)))
        self._panel_area.display, self._panel_area.styles.height = rows > 1, max(rows, 0)

    def choose_panels(self, names: tuple[str, ...]) -> None:
        self.chosen_panels = names
        self.update()

    def action_panels(self) -> None:
        if self.view is not None:
            now = self.view.panels
            self.choose_panels(TURNS[(TURNS.index(now) + 1) % len(TURNS) if now in TURNS else 1])

    def action_panel(self, number: int) -> None:
        if self.view is not None:
            shown = {*self.view.panels} ^ {PANELS[number - 1]}
            self.choose_panels(tuple(name for name in PANELS if name in shown))

    def action_lecture_view(self) -> None:
        if self.view is not None:
            self.choose_panels(() if self.view.panels else as_many_as_fit(self.app.size.width))

    def action_plot(self) -> None:
        if self.view is not None:
            shown = "plot" in self.view.panels
            self._panel_area.relative ^= shown
            self.choose_panels(self.view.panels if shown else ("code", "plot"))

    def begin(self, run: Run, cursor: Cursor) -> None:
        """Show another run."""
        old = self.view
        self._seeker.cancel()
        self._trips.clear()
        same_items = old is not None and old.run.trace.names is run.trace.names
        if not same_items and run.cue(cursor.number).panels is not None:
            self.chosen_panels = None
        self.show(View(run, cursor, old.selected if old and same_items else None))

        def index() -> None:
            self._stage.painted.wait(1)  # a compile would hold up the first frame
            run.index()

        self._indexer.start("Indexing", index, lambda _: self.update())

    def go(self, trip: Trip, onward: bool = False) -> None:
        """Travel. A trip `onward` waits for those before it; any other replaces them."""
        if not onward:
            self._seeker.cancel()
            self._trips.clear()
        self._trips.append(trip)
        self._set_off()

    def _set_off(self) -> None:
        if self.view is None or self._seeker.status or not self._trips:
            return
        trips, self._trips, start = self._trips, [], self.view

        def arrive() -> Cursor:
            cursor = start.cursor
            for trip in trips:
                cursor = trip(start.run, cursor)
            return cursor

        patience = 0 if self.playing else PATIENCE
        self._seeker.start("Seeking", arrive, self._arrived, self._stopped, patience)

    def _stopped(self, why: str) -> None:
        self.playing = False
        self._trips.clear()
        tell(self, why)

    def _arrived(self, cursor: Cursor) -> None:
        assert self.view is not None
        old = self.view.cursor
        if cursor is not old:
            self.show(replace(self.view, cursor=cursor))
            if not (self.playing and self.speed >= BY_REQUEST):
                near = cursor.episode is old.episode and abs(cursor.index - old.index) <= 1
                seconds = min(0.5, 0.7 / self.speed) if self.playing else 0.35
                self._stage.travel_from(old.board if near else cursor.before, seconds)
        self._set_off()

    @property
    def at_end(self) -> bool:
        view = self.view
        return view is not None and view.run.ends_at(view.cursor) and not self._seeker.status

    def advance(self, steps: int) -> bool:
        if self.view is None or (steps > 0 and self.at_end):
            return False
        if not (self.playing and self._seeker.status):  # play never runs ahead of the screen
            fast = self.playing and self.speed >= BY_REQUEST
            self.go(partial(travel.by_requests if fast else travel.by_lines, steps=steps), True)
        return True

    def rewind(self, to_end: bool) -> None:
        self.go(lambda run, _: run.at(len(run.trace) * to_end))

    def seek(self, number: int) -> None:
        self.playing = False
        self.go(lambda run, _: run.at(number))

    def on_timeline_sought(self, event: Timeline.Sought) -> None:
        self.seek(event.number)

    def action_swap(self, way: int) -> None:
        self.playing = False
        self.go(partial(travel.by_swap, way=way), onward=True)

    def action_request(self, way: int) -> None:
        self.playing = False
        self.go(partial(travel.by_requests, steps=way), onward=True)

    def action_jump(self, kind: str, way: int) -> None:
        self.playing = False
        self.go(partial(JUMPS[kind], way=way))

    def select(self, item: int | None) -> None:
        if self.view is not None:
            self.show(replace(self.view, selected=item))

    def action_select(self, way: int) -> None:
        if (view := self.view) is not None:
            board, item, primary = view.cursor.board, view.inspected, view.run.primary
            step = way * (view.selected is not None)
            at = 1 if item is None else board.position(primary, item) + step
            self.select(board.item(primary, (at - 1) % view.run.trace.n + 1))

    def on_stage_wheeled(self, event: Stage.Wheeled) -> None:
        self.action_select(event.way)
