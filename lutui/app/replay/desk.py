"""The space under the lists: which panels are open, where each goes, and the work they need."""

import time
from collections.abc import Sequence

from lutui.app.canvas import Canvas
from lutui.app.model import readings
from lutui.app.model.run import Run
from lutui.app.replay import panels
from lutui.app.replay.panel import View, ViewPart
from lutui.app.replay.plot import paint_plot
from lutui.app.worker import Worker
from lutui.engine.claims import Facts
from lutui.engine.story import Optimum, Readings

COLUMNS = (("code",), ("costs", "bounds"), ("item", "odds", "plot"))  # when they must be stacked
PANELS = ("code", "costs", "bounds", "plot", "item", "odds")
TURNS = ((), *(("code", name) for name in ("costs", "bounds", "plot", "item")))  # for tab
NARROWEST, CODE_WIDTH = 36, 42  # columns

CHEAP_BRACKET = 20_000  # requests × items, up to which OPT keeps up during play
LINGER = 0.3  # seconds at one request before a dearer bracket is worth starting
PATIENCE = 0.01  # seconds: readings that are ready by then need no frame of their own


def as_many_as_fit(width: int) -> tuple[str, ...]:
    return PANELS[: 5 if width >= CODE_WIDTH + 2 * NARROWEST else 3]


def columns_for(names: Sequence[str], width: int) -> list[list[str]]:
    names, most = [name for name in PANELS if name in names], max(width // (NARROWEST + 2), 1)
    if len(names) <= most:
        return [[name] for name in names]
    columns = [found for column in COLUMNS if (found := [n for n in column if n in names])]
    while len(columns) > most:
        columns[-2:] = [columns[-2] + columns[-1]]
    return columns


class Desk(ViewPart):
    relative = True  # whether the plot is of costs over PRED's

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker(self)
        self._readings = Readings()
        self._odds: readings.Odds | None = None
        self._asked: tuple[Run, int, int, tuple[str, ...]] | None = None

    def show(self, view: View) -> None:
        if self.view is None or view.run is not self.view.run:
            self._readings, self._odds = Readings(), None
        elif view.moment.number != self.view.moment.number:
            self._readings = Readings(self._readings.optimum)  # that one names its request
        super().show(view)

    def rows_wanted(self, view: View, width: int) -> int:
        columns = columns_for(view.panels, width)
        return max((sum(_rows(name, view) + 1 for name in c) for c in columns), default=1) - 1

    def keep_up(self, playing: bool) -> None:
        """Take the slow readings that the open panels need. A long trace waits for a pause."""
        if self.view is None:
            return
        run, moment, shown = self.view.run, self.view.moment, self.view.panels
        served, wanted = moment.served, (run, moment.number, moment.served, shown)
        cheap = served * run.trace.n <= CHEAP_BRACKET and run.trace.n <= 1000
        if wanted == self._asked:
            return

        def for_the_request() -> tuple[Sequence[Facts], readings.Odds | None]:
            plays = readings.plays(run, moment) if "bounds" in shown else []
            return plays, readings.odds(run, served) if "odds" in shown else None

        def for_the_run() -> Optimum | None:
            time.sleep(0 if cheap else LINGER)
            return readings.optimum(run, served)

        def halfway(results: tuple[Sequence[Facts], readings.Odds | None]) -> None:
            self._readings, self._odds = self._readings._replace(plays=results[0]), results[1]
            self.redraw()
            if "bounds" in shown and (served or self._readings.optimum):
                self.worker.start("Bounding OPT", for_the_run, done)

        def done(optimum: Optimum | None) -> None:
            self._readings = self._readings._replace(optimum=optimum)
            self.redraw()

        self.worker.cancel()
        self._asked = None
        if {"bounds", "odds"} & set(shown) and (cheap or not playing):
            self._asked = wanted
            self.worker.start("Gauging", for_the_request, halfway, timeout=PATIENCE)

    def paint(self, canvas: Canvas, view: View) -> None:
        columns, x = columns_for(view.panels, canvas.width + 2), 0
        gap = 1 if canvas.width < 110 else 2
        for index, names in enumerate(columns):
            left = len(columns) - index
            width = (canvas.width - x - gap * (left - 1)) // left
            if names == ["code"]:
                width = max(width, min(CODE_WIDTH - 1, canvas.width))
            spare = canvas.height >= sum(_rows(name, view) + 1 for name in names) - 1
            y = 0
            for name in names:
                room = canvas.height - y
                part = Canvas(width, room if name == names[-1] else min(_rows(name, view), room))
                if part.height > 1:
                    self._paint(name, part, view)
                    canvas.paste(x, y, part)
                y += part.height + spare
            x += width + gap

    def _paint(self, name: str, canvas: Canvas, view: View) -> None:
        match name:
            case "code":
                panels.paint_code(canvas, view)
            case "costs":
                panels.paint_costs(canvas, view)
            case "bounds":
                panels.paint_gauges(canvas, view, self._readings)
            case "plot":
                paint_plot(canvas, view, self.relative)
            case "item":
                panels.paint_item(canvas, view)
            case "odds":
                panels.paint_odds(canvas, view, self._odds)


def _rows(name: str, view: View) -> int:
    """The height that a panel would like. It stays the same throughout a run."""
    listings = view.moment.story.listings()
    code = 1 + max(len(listing.lines) for listing in listings)
    odds = 3 + min(view.run.trace.n, 6)
    rows = {"code": code, "costs": 1 + len(view.run.tracks), "odds": odds}
    return (
        1 + len(view.moment.story.facts(view.moment, 0)) if name == "item" else rows.get(name, 10)
    )
