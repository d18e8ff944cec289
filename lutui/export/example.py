"""A worked example: what the app shows and says over some requests, as plain data."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from lutui.engine.moves import Move
from lutui.predictors import OWN_PREDICTION
from lutui.render.names import shorten
from lutui.replay.explainer import QUOTE, CodeLine, Mark
from lutui.replay.frames import PRED, Cursor
from lutui.replay.run import Run
from lutui.support import progress
from lutui.support.spec import require
from lutui.support.text import counted, visible

MOST_REQUESTS = 1000
MOST_STEPS = 20_000
LONGEST_WHOLE = 30  # items; a longer list shows its front, and the places where things happen
FRONT = 5  # items
LONGEST_NAME = 40  # cells
MOST_MOVES = 8  # of one list in one request; the rest are counted
COINS = {None: "", True: "heads", False: "tails"}


class ShownList(NamedTuple):
    """What stays the same of one list throughout an example."""

    label: str
    role: str
    colour: int  # 0 for the primary list, 1 for PRED, and so on


class ListState(NamedTuple):
    """One list at one step."""

    items: list[int]  # at the step's positions
    total: int  # its cost so far
    move: Move | None
    item_marks: list[str]  # a glyph or "", for each of the items
    position_marks: list[str]
    role: str


class ShownStep(NamedTuple):
    """One frame of a request: its sentence, and the lists as it leaves them."""

    sentence: str
    highlighted: list[int]  # indices into the example's code
    coin: str  # "heads" or "tails", once it is tossed
    positions: list[int | None]  # None stands for some that are left out
    lists: list[ListState]
    legend: list[str]  # what its marks mean


class ShownRequest(NamedTuple):
    """One request of an example, with its steps and what it did to each list."""

    number: int  # 0 for the start of the example, which has one step and no item
    item: int | None
    caption: str
    steps: list[ShownStep]
    moves: list[str]  # each list's, in words
    costs: list[int]


class WorkedExample(NamedTuple):
    """All that any exported file shows."""

    title: str
    settings: str
    names: dict[int, str]  # of the items that are shown
    lists: list[ShownList]
    code: list[tuple[str, str]]  # each line's label and text; a listing's title has no label
    requests: list[ShownRequest]  # after the start


def worked_example(run: Run, first: int = 1, last: int | None = None) -> WorkedExample:
    """Step through the run's requests from `first` to `last`, and collect what is shown."""
    size = len(run.trace)
    last = size if last is None else last
    require(max(first, last) <= size, f"the trace has only {counted(size, 'request')}")
    require(first <= last, f"--from {first} is after --to {last}")
    require(
        last - first < MOST_REQUESTS,
        f"{last - first + 1:,} requests are too many to export; the limit is {MOST_REQUESTS:,}."
        f" Choose some, as with --from {first} --to {first + 19}",
    )
    start = run.at(first - 1)
    code = _code_lines(run)
    requests = [_shown_start(run, start)]
    steps = 0
    with progress.task("Exporting", last - first + 1) as advance:
        for number, cursors in groupby(run.cursors(first, last), lambda cursor: cursor.number):
            requests.append(_shown_request(run, cursors, code))
            steps += len(requests[-1].steps)
            require(
                steps <= MOST_STEPS,
                f"requests {first:,} to {number:,} take over {MOST_STEPS:,} steps; export fewer",
            )
            advance(1)

    states = (state for request in requests for step in request.steps for state in step.lists)
    shown = sorted({item for state in states for item in state.items})
    by_colour = list(dict.fromkeys([run.primary, PRED, *run.drawn]))
    colours = {spec: by_colour.index(spec) for spec in run.drawn}
    return WorkedExample(
        visible(run.scene.title or run.trace.title or "List update"),
        _describe_settings(run, first, last),
        {item: shorten(run.trace.names[item], LONGEST_NAME) for item in shown},
        [ShownList(run.labels[s], _role(run, start, s), colours[s]) for s in run.drawn],
        [(line.label, line.code) for line in code],
        requests,
    )


def with_new_captions(requests: list[ShownRequest]) -> Iterator[tuple[ShownRequest, list[str]]]:
    """Each request with the lines of its caption, unless the one before it had the same."""
    previous = ""
    for request in requests:
        lines = [*filter(str.strip, request.caption.splitlines())]
        yield request, lines if request.caption != previous else []
        previous = request.caption


def _describe_settings(run: Run, first: int, last: int) -> str:
    """The line under the title: which requests, under which settings, and any alarms."""
    scenario = run.scenario
    algorithms = [run.checkpointed[spec].algorithm for spec in run.drawn]
    settings = [counted(run.trace.n, "item")]
    if any(algorithm.uses_eps for algorithm in algorithms):
        settings.append(f"ε = 1/{run.k}")
    if any(algorithm.uses_pred for algorithm in algorithms):
        name = scenario.predictor_name
        own = name == OWN_PREDICTION
        settings.append("the trace's own prediction" if own else f"predictor {name}")
    settings += [f"seed {scenario.seed}", f"{run.cost_model} cost model"]
    requests = f"Request {last:,}" if first == last else f"Requests {first:,} to {last:,}"
    alarms = (alarm.removeprefix("× ") for alarm in run.alarms())
    return visible(" ".join([f"{requests} of {len(run.trace):,}; {', '.join(settings)}.", *alarms]))


def _role(run: Run, start: Cursor, spec: str) -> str:
    """A few words on a list that hold throughout: its declared role, or its first."""
    return visible(run.checkpointed[spec].algorithm.display.role or run.role(start, spec))


def _code_lines(run: Run) -> list[CodeLine]:
    """All the pseudocode in one list, with each listing's title as a line that has no label."""
    listings = run.explainer.listings()
    return [line for title, lines in listings for line in (CodeLine("", title, ()), *lines)]


def _caption(run: Run, number: int) -> str:
    """The caption at a request, saying first if it was written for other settings."""
    note, settings = run.caption(number), run.captions_were_for
    return f"(Written for {settings}.) {note}" if note and settings else note


def _shown_start(run: Run, cursor: Cursor) -> ShownRequest:
    """The example's start: the lists at the cursor, with no move and no marks."""
    step = _shown_step(run, cursor, [])._replace(coin="", legend=[])
    blank = [""] * len(step.positions)
    still = [
        each._replace(move=None, item_marks=blank, position_marks=blank) for each in step.lists
    ]
    if cursor.number:  # its sentence and caption are about a request that is not shown
        step = step._replace(sentence=f"The lists before request {cursor.number + 1:,}.")
    caption = "" if cursor.number else _caption(run, 0)
    return ShownRequest(0, None, caption, [step._replace(lists=still)], [], [])


def _shown_request(run: Run, cursors: Iterator[Cursor], code: list[CodeLine]) -> ShownRequest:
    """One request of the example, from its cursors in order."""
    steps = []
    unlogged: dict[str, list[Move]] = {}
    for cursor in cursors:
        steps.append(_shown_step(run, cursor, code))
        unlogged |= {spec: [move] for spec in cursor.serving if (move := cursor.move_in(spec))}
    request = cursor.request
    logged = request.moves_before(len(request.frames))
    described = []
    for spec in run.drawn:
        moves = unlogged.get(spec) or [move for moved, move in logged if moved == spec]
        swaps = cursor.request_costs[spec].paid_swaps
        changed = (request.lists_before.orders[spec] != cursor.lists.orders[spec]).any()
        reordered = f"reordered{_price(swaps)}" if changed or swaps else ""
        described.append(_describe_moves(run, moves) or reordered)
    costs = [cursor.request_costs[spec].total for spec in run.drawn]
    caption = _caption(run, cursor.number)
    return ShownRequest(cursor.number, request.item, caption, steps, described, costs)


def _describe_moves(run: Run, moves: list[Move]) -> str:
    """One list's moves in short, as "b 3→1, c 5→4 (pays 1)"; the later ones are only counted."""
    said = [
        f"{shorten(run.trace.names[item], LONGEST_NAME)} {source:,}→{target:,}{_price(paid)}"
        for _, item, source, target, paid in moves[:MOST_MOVES]
    ]
    if rest := moves[MOST_MOVES:]:
        said.append(f"{len(rest):,} more{_price(sum(move.paid for move in rest))}")
    return ", ".join(said)


def _price(paid: int) -> str:
    """The words that follow a paid move, as " (pays 2)"; empty for a free one."""
    return f" (pays {paid:,})" if paid else ""


def _shown_step(run: Run, cursor: Cursor, code: list[CodeLine]) -> ShownStep:
    """One step of the example: the sentence, the lists and their marks at a cursor."""
    for spec in run.drawn:
        if spec not in cursor.lists.orders:
            run.checkpointed[spec].after(
                cursor.number
            )  # raises the error that the app only mentions
    positions, explainer = _shown_positions(run, cursor), run.explainer
    legend: list[str] = []

    def glyph(mark: Mark | None) -> str:
        """The mark's glyph, or nothing. Its meaning is added to the legend."""
        if mark is None:
            return ""
        legend.append(f"{mark.glyph} {mark.meaning}")
        return mark.glyph

    def state(spec: str) -> ListState:
        """One list at this step."""
        items = [cursor.lists.item(spec, at) for at in positions]
        return ListState(
            items,
            cursor.costs[spec].total,
            cursor.move_in(spec),
            [glyph(explainer.item_mark(cursor, spec, item, None, False)) for item in items],
            [""] * len(positions),
            visible(run.role(cursor, spec)),
        )

    with_gaps: list[int | None] = []
    for at, following in zip(positions, [*positions[1:], run.trace.n + 1], strict=True):
        with_gaps += [at] if following == at + 1 else [at, None]
    return ShownStep(
        explainer.sentence(cursor).replace(QUOTE, ""),
        [index for index, line in enumerate(code) if cursor.frame.line in line.highlighted_at],
        COINS[cursor.coin],
        with_gaps,
        [*map(state, run.drawn)],
        list(dict.fromkeys(legend)),
    )


def _shown_positions(run: Run, cursor: Cursor) -> list[int]:
    """The positions to show: all of a short list, or else its front and where things happen."""
    n = run.trace.n
    if n <= LONGEST_WHOLE:
        return [*range(1, n + 1)]
    in_focus = cursor.subject, cursor.request.item, run.watched(cursor.number)
    items = {item for item in in_focus if item is not None}
    places = {cursor.lists.position(spec, item) for spec in run.drawn for item in items}
    places |= {move.source for spec in run.drawn if (move := cursor.move_in(spec))}
    near = {at + shift for at in places for shift in (-1, 0, 1) if 1 <= at + shift <= n}
    return sorted(near | {*range(1, FRONT + 1)})
