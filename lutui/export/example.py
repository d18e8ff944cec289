"""A worked example: what the app shows and says over some requests, as plain data."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from lutui.engine.moves import Move
from lutui.predictors import OWN_PREDICTION
from lutui.replay.frames import PRED, Cursor
from lutui.replay.run import Run
from lutui.replay.story import QUOTE, CodeLine, Mark, short
from lutui.support import progress
from lutui.support.spec import require
from lutui.support.text import counted, visible

MOST_REQUESTS = 1000
MOST_STEPS = 20_000
LONGEST_WHOLE = 30  # items; a longer list shows its front, and the places where things happen
FRONT = 5
LONGEST_NAME = 40
MOST_MOVES = 8  # of one list in one request; the rest are counted


class ShownList(NamedTuple):
    label: str
    role: str
    colour: int  # 0 for the list on stage, 1 for PRED, and so on


class ListState(NamedTuple):
    items: list[int]  # at the step's positions
    total: int  # its cost so far
    move: Move | None
    item_marks: list[str]  # a glyph or "", for each of the items
    position_marks: list[str]
    role: str


class ShownStep(NamedTuple):
    sentence: str
    lit: list[int]  # indices into the example's code
    coin: str  # "heads" or "tails", once it has fallen
    positions: list[int | None]  # None stands for some that are left out
    lists: list[ListState]
    legend: list[str]  # what its marks mean


class ShownRequest(NamedTuple):
    number: int  # 0 for the start of the example, which has one step and no item
    item: int | None
    caption: str
    steps: list[ShownStep]
    moves: list[str]  # each list's, in words
    costs: list[int]


class WorkedExample(NamedTuple):
    title: str
    settings: str
    names: dict[int, str]  # of the items that are shown
    lists: list[ShownList]
    code: list[tuple[str, str]]  # each line's label and text; a listing's title has no label
    requests: list[ShownRequest]  # after the start


def worked_example(run: Run, first: int = 1, last: int | None = None) -> WorkedExample:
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
    code = _code(start)
    requests, steps = [_start(run, start)], 0
    with progress.task("Exporting", last - first + 1) as advance:
        for number, cursors in groupby(run.cursors(first, last), lambda cursor: cursor.number):
            requests.append(_request(run, cursors, code))
            steps += len(requests[-1].steps)
            require(
                steps <= MOST_STEPS,
                f"requests {first:,} to {number:,} take over {MOST_STEPS:,} steps; export fewer",
            )
            advance(1)

    states = (state for request in requests for step in request.steps for state in step.lists)
    shown = sorted({item for state in states for item in state.items})
    by_colour = list(dict.fromkeys([run.primary, PRED, *run.lists]))
    colours = {spec: by_colour.index(spec) for spec in run.lists}
    return WorkedExample(
        visible(run.scene.title or run.trace.title or "List update"),
        _settings(run, first, last),
        {item: short(run.trace.names[item], LONGEST_NAME) for item in shown},
        [ShownList(run.labels[s], _role(run, start, s), colours[s]) for s in run.lists],
        [(line.label, line.code) for line in code],
        requests,
    )


def captioned(requests: list[ShownRequest]) -> Iterator[tuple[ShownRequest, list[str]]]:
    """Each request with the lines of its caption, unless the one before it had the same."""
    previous = ""
    for request in requests:
        lines = [*filter(str.strip, request.caption.splitlines())]
        yield request, lines if request.caption != previous else []
        previous = request.caption


def _settings(run: Run, first: int, last: int) -> str:
    scenario, size = run.scenario, len(run.trace)
    own = scenario.predictor_name == OWN_PREDICTION
    algorithms = [run.tracks[spec].algorithm for spec in run.lists]
    facts = {
        f"Request {last:,}" if first == last else f"Requests {first:,} to {last:,}": True,
        counted(run.trace.n, "item"): True,
        f"ε = 1/{run.k}": any(each.uses_eps for each in algorithms),
        "the trace's own prediction" if own else f"predictor {scenario.predictor_name}": any(
            each.uses_pred for each in algorithms
        ),
        f"seed {scenario.seed}": True,
        f"{run.cost_model} cost model": True,
    }
    requests, *others = (fact for fact, matters in facts.items() if matters)
    alarms = (alarm.removeprefix("× ") for alarm in run.alarms())
    return visible(" ".join([f"{requests} of {size:,}; {', '.join(others)}.", *alarms]))


def _role(run: Run, start: Cursor, spec: str) -> str:
    """What holds throughout, where the story's words for a list change as it goes."""
    return visible(run.tracks[spec].algorithm.display.role or run.role(start, spec))


def _code(cursor: Cursor) -> list[CodeLine]:
    listings = cursor.story.listings()
    return [line for title, lines in listings for line in (CodeLine("", title, ()), *lines)]


def _caption(run: Run, number: int) -> str:
    note, settings = run.note(number), run.note_was_for
    return f"(Written for {settings}.) {note}" if note and settings else note


def _start(run: Run, cursor: Cursor) -> ShownRequest:
    step = _step(run, cursor, [])._replace(coin="", legend=[])
    blank = [""] * len(step.positions)
    still = [
        each._replace(move=None, item_marks=blank, position_marks=blank) for each in step.lists
    ]
    if cursor.number:  # its sentence and caption are about a request that is not shown
        step = step._replace(sentence=f"The lists before request {cursor.number + 1:,}.")
    caption = "" if cursor.number else _caption(run, 0)
    return ShownRequest(0, None, caption, [step._replace(lists=still)], [], [])


def _request(run: Run, cursors: Iterator[Cursor], code: list[CodeLine]) -> ShownRequest:
    steps, unlogged = [], dict[str, list[Move]]()
    for cursor in cursors:
        steps.append(_step(run, cursor, code))
        unlogged |= {spec: [move] for spec in cursor.turns if (move := cursor.move_in(spec))}
    episode, told = cursor.episode, []
    logged = episode.moves_before(len(episode.frames))
    for spec in run.lists:
        moves = unlogged.get(spec) or [move for moved, move in logged if moved == spec]
        swaps = cursor.costs[spec].paid_swaps - episode.costs[spec].paid_swaps
        changed = (episode.board.orders[spec] != cursor.board.orders[spec]).any()
        reordered = f"reordered{_price(swaps)}" if changed or swaps else ""
        told.append(_in_words(run, moves) or reordered)
    costs = [cursor.paid_now(spec) for spec in run.lists]
    return ShownRequest(
        cursor.number, episode.item, _caption(run, cursor.number), steps, told, costs
    )


def _in_words(run: Run, moves: list[Move]) -> str:
    said = [
        f"{short(run.trace.names[item], LONGEST_NAME)} {source:,}→{target:,}{_price(paid)}"
        for _, item, source, target, paid in moves[:MOST_MOVES]
    ]
    if rest := moves[MOST_MOVES:]:
        said.append(f"{len(rest):,} more{_price(sum(move.paid for move in rest))}")
    return ", ".join(said)


def _price(paid: int) -> str:
    return f" (pays {paid:,})" if paid else ""


def _step(run: Run, cursor: Cursor, code: list[CodeLine]) -> ShownStep:
    for spec in run.lists:
        if spec not in cursor.board.orders:
            run.tracks[spec].after(cursor.number)  # raises the error that the app only mentions
    positions, story, legend = _positions(run, cursor), cursor.story, dict[str, None]()

    def glyph(mark: Mark | None) -> str:
        if mark is not None:
            legend[f"{mark.glyph} {mark.meaning}"] = None
        return mark.glyph if mark else ""

    def state(spec: str) -> ListState:
        items = [cursor.board.item(spec, at) for at in positions]
        return ListState(
            items,
            cursor.costs[spec].total,
            cursor.move_in(spec),
            [glyph(story.item_mark(cursor, spec, item, None, False)) for item in items],
            [glyph(story.position_mark(cursor, spec, at, False)) for at in positions],
            visible(run.role(cursor, spec)),
        )

    with_gaps: list[int | None] = []
    for at, following in zip(positions, [*positions[1:], run.trace.n + 1], strict=True):
        with_gaps += [at] if following == at + 1 else [at, None]
    return ShownStep(
        cursor.sentence.replace(QUOTE, ""),
        [index for index, line in enumerate(code) if cursor.frame.line in line.lit],
        {None: "", True: "heads", False: "tails"}[cursor.coin],
        with_gaps,
        [*map(state, run.lists)],
        [*legend],
    )


def _positions(run: Run, cursor: Cursor) -> list[int]:
    n = run.trace.n
    if n <= LONGEST_WHOLE:
        return [*range(1, n + 1)]
    items = {cursor.subject, cursor.episode.item, run.watched(cursor.number)} - {None}
    places = {cursor.board.position(spec, item or 0) for spec in run.lists for item in items}
    places |= {move.source for spec in run.lists if (move := cursor.move_in(spec))}
    near = {at + shift for at in places for shift in (-1, 0, 1) if 1 <= at + shift <= n}
    return sorted(near | {*range(1, FRONT + 1)})
