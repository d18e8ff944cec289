"""A worked example: what the app shows and says over some requests, as plain data."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from lutui.engine.moves import Move
from lutui.export.panels import Panel, Panels, inspected_item
from lutui.predictors import OWN_PREDICTION
from lutui.replay import quiz
from lutui.replay.explainer import QUOTE, CodeLine
from lutui.replay.frames import OPT, PRED, RAW, Cursor
from lutui.replay.run import Run
from lutui.support import progress
from lutui.support.spec import require
from lutui.support.text import counted, isolated, visible

MOST_REQUESTS = 1000
MOST_STEPS = 20_000
LONGEST_WHOLE = 30  # items; a longer list shows its front, and the places where things happen
FRONT = 5  # items
NAME_WIDTHS = 8, 14, 24, 40  # cells; each kind of file takes the one that it has room for
MOST_MOVES = 8  # of one list in one request; the rest are counted
COINS = {None: "", True: "heads", False: "tails"}


class ShownList(NamedTuple):
    """What stays the same of one list throughout an example."""

    label: str
    role: str
    colour: int  # 0 for the primary list, 1 for PRED, and so on
    given: bool  # whether an exercise states its moves, since nobody could work them out
    state: str  # what it keeps of each item, such as "its bit"; or ""


class ListState(NamedTuple):
    """One list at one step."""

    items: list[int]  # at the step's positions
    total: int | None  # its cost so far; None where an exercise asks for that
    move: Move | None
    marks: list[str]  # a glyph or "", for each of the items
    states: list[str]  # likewise, what the algorithm keeps of it
    block_size: int  # 0 if the list has no blocks
    allowed: list[int]  # the positions in the blocks that the marked item may be in
    role: str  # where it says more than the list's own

    def ends_block(self, position: int, length: int) -> bool:
        """Whether another block starts after this position, in a list of that length."""
        return bool(self.block_size) and position % self.block_size == 0 and position < length


class ShownStep(NamedTuple):
    """One frame of a request: its sentence, and the lists as it leaves them."""

    sentence: str
    highlighted: list[int]  # indices into the example's code
    coin: str  # "heads" or "tails", once it is tossed
    positions: list[int | None]  # None stands for some that are left out
    lists: list[ListState]
    legend: list[str]  # what its marks mean
    shaded: str  # what the allowed positions are, as "for ant: 0 < block ≤ 1"; or ""
    panels: list[Panel]


class ShownRequest(NamedTuple):
    """One request of an example, with its steps and what it did to each list."""

    number: int  # 0 for the start of the example, which has one step and no item
    item: int | None
    caption: str
    watched: int | None
    opened: tuple[str, ...]  # the names of the scene's panels
    posed: ShownStep  # the lists before it, over which its questions are asked
    questions: list[quiz.Question]
    steps: list[ShownStep]
    coin: str  # the ε-coin, if any list tosses it
    draws: list[str]  # sentences on the primary algorithm's own coins, unless its moves are given
    moves: list[str]  # each list's, in words
    costs: list[int]


class WorkedExample(NamedTuple):
    """All that any exported file shows of one run."""

    title: str
    settings: str
    length: int  # of the list
    trace_length: int
    names: dict[int, dict[int, str]]  # for each of `NAME_WIDTHS`, of the items that are shown
    lists: list[ShownList]
    code: list[tuple[str | None, str]]  # each line's label and text; a listing's title has none
    requests: list[ShownRequest]  # after the start

    @property
    def introduction(self) -> str:
        """The settings, and what each list is."""
        roles = "".join(f" {each.label}: {each.role}." for each in self.lists if each.role)
        return f"Settings: {self.settings}.{roles}"

    @property
    def code_lines(self) -> list[str]:
        """The pseudocode, with its labels in a column."""
        return [text if label is None else f"{label:<6}{text}" for label, text in self.code]

    def figures(self, request: ShownRequest) -> list[str]:
        """Lines on where a request leaves things, such as the savings, and the scene's panels."""
        step = request.steps[-1]
        states = zip(self.lists, step.lists, strict=True)
        roles = [f"{shown.label}: {state.role}." for shown, state in states if state.role]
        blocks = [f"The range of blocks {step.shaded}."] if step.shaded else []
        return [*request.draws, *roles, *blocks, *map(str, step.panels)]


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
    collector = _Collector(run, start)
    requests = [collector.start()]
    steps = 0
    with progress.task("Exporting", last - first + 1) as advance:
        for number, cursors in groupby(run.cursors(first, last), lambda cursor: cursor.number):
            requests.append(collector.request(list(cursors)))
            steps += len(requests[-1].steps)
            require(
                steps <= MOST_STEPS,
                f"requests {first:,} to {number:,} take over {MOST_STEPS:,} steps; export fewer",
            )
            advance(1)

    every_step = (step for request in requests for step in (request.posed, *request.steps))
    shown = sorted({item for step in every_step for state in step.lists for item in state.items})
    return WorkedExample(
        visible(run.scene.title or run.trace.title or "List update"),
        _describe_settings(run, first, last),
        run.trace.n,
        size,
        {cells: {item: _name(run, item, cells) for item in shown} for cells in NAME_WIDTHS},
        [_shown_list(run, start, spec) for spec in run.drawn],
        [(label, visible(line.code)) for label, line in collector.code],
        requests,
    )


def with_new_captions(requests: list[ShownRequest]) -> Iterator[tuple[ShownRequest, list[str]]]:
    """Each request with the lines of its caption, unless the one before it had the same."""
    previous = ""
    for request in requests:
        lines = [line.strip() for line in request.caption.splitlines() if line.strip()]
        yield request, lines if request.caption != previous else []
        previous = request.caption


def _name(run: Run, item: int, cells: int = NAME_WIDTHS[-1]) -> str:
    """An item's name in that many cells, fit to stand among other words."""
    return isolated(run.lineup.short_name(item, cells))


def _describe_settings(run: Run, first: int, last: int) -> str:
    """The line under the title: which requests, and under which settings."""
    scenario = run.scenario
    algorithms = [run.checkpointed[spec].algorithm for spec in run.drawn]
    settings = []
    if any(algorithm.uses_eps for algorithm in algorithms):
        settings.append(f"ε = 1/{run.k}")
    settings += [f"{run.cost_model} cost model", counted(run.trace.n, "item")]
    if any(algorithm.uses_pred for algorithm in algorithms):
        name = scenario.predictor_name
        own = name == OWN_PREDICTION
        settings.append("the trace's own prediction" if own else f"predictor {name}")
    requests = f"request {last:,}" if first == last else f"requests {first:,} to {last:,}"
    return visible(f"{', '.join(settings)}, seed {scenario.seed}; {requests} of {len(run.trace):,}")


def _shown_list(run: Run, start: Cursor, spec: str) -> ShownList:
    """What stays the same of the list with this SPEC."""
    algorithm, states = run.checkpointed[spec].algorithm, run.explainer.item_states(start, spec)
    # Coins of its own can be stated only as the state that they decide, such as BIT's bits.
    own_coins = algorithm.uses_coins and not algorithm.uses_eps_coin
    return ShownList(
        run.labels[spec],
        _fixed_role(run, start, spec),
        list(dict.fromkeys([run.primary, PRED, *run.drawn])).index(spec),
        spec in (PRED, RAW, OPT) or (own_coins and not states),
        states.meaning if states else "",
    )


def _fixed_role(run: Run, cursor: Cursor, spec: str) -> str:
    """The few words on a list that hold throughout a run."""
    declared = run.checkpointed[spec].algorithm.display.role
    return visible(run.role(cursor, spec) if spec == RAW else declared)


class _Collector:
    """Turns a run's cursors, taken in order from `start`, into requests and steps."""

    def __init__(self, run: Run, start: Cursor) -> None:
        self.run = run
        self.previous = start  # the end of the latest request
        self.panels = Panels(run)
        self.code: list[tuple[str | None, CodeLine]] = []
        for title, lines in run.explainer.listings():
            self.code += [(None, CodeLine("", title, ())), *((line.label, line) for line in lines)]

    def start(self) -> ShownRequest:
        """The example's start: the lists as they are before its first request."""
        cursor, run = self.previous, self.run
        step = self.still(cursor, None)._replace(panels=self.panels.at(cursor))
        if cursor.number:  # its sentence and caption are about a request that is not shown
            step = step._replace(sentence=f"The lists before request {cursor.number + 1:,}.")
        caption = self.caption("" if cursor.number else run.caption(0))
        watched, opened = run.watched(cursor.number), run.cue(cursor.number).panels or ()
        return ShownRequest(0, None, caption, watched, opened, step, [], [step], "", [], [], [])

    def request(self, cursors: list[Cursor]) -> ShownRequest:
        """The next request of the example, from its cursors in order."""
        run, end = self.run, cursors[-1]
        request = end.request
        posed, self.previous = self.still(self.previous, request.item), end
        tossed = any(run.checkpointed[spec].algorithm.uses_eps_coin for spec in run.drawn)
        return ShownRequest(
            end.number,
            request.item,
            self.caption(run.caption(end.number)),
            run.watched(end.number),
            run.cue(end.number).panels or (),
            posed,
            quiz.questions(run, request),
            [
                self.step(cursor, request.item)._replace(panels=self.panels.at(cursor))
                for cursor in cursors
            ],
            COINS[request.heads if tossed else None],
            run.explainer.given_coins(end) if run.explainer.item_states(end, run.primary) else [],
            [_describe_moves(run, cursors, spec) for spec in run.drawn],
            [end.request_costs[spec].total for spec in run.drawn],
        )

    def caption(self, note: str) -> str:
        """The note as a caption, with a line on the settings it was written for if they differ.

        Any failure of the user's class, or verdict on a witness, comes first.
        """
        alarms = [alarm.removeprefix("× ") for alarm in self.run.alarms()]
        settings = self.run.captions_were_for
        aside = f"(Written for {settings}.)" if note and settings else ""
        return "\n".join(filter(None, [*alarms, note, aside]))

    def still(self, cursor: Cursor, item: int | None) -> ShownStep:
        """The lists at the end of a request with no move and no marks, and `item` in sight."""
        step = self.step(cursor, item)
        lists = [each._replace(move=None, marks=[""] * len(each.marks)) for each in step.lists]
        return step._replace(highlighted=[], coin="", lists=lists, legend=[])

    def step(self, cursor: Cursor, requested: int | None) -> ShownStep:
        """The sentence, the lists and their marks at a cursor."""
        run = self.run
        for spec in run.drawn:
            if spec not in cursor.lists.orders:  # this raises the error that the app only mentions
                run.checkpointed[spec].after(cursor.number)
        positions = _shown_positions(run, cursor, requested)
        with_gaps: list[int | None] = []
        for at, following in zip(positions, [*positions[1:], run.trace.n + 1], strict=True):
            with_gaps += [at] if following == at + 1 else [at, None]
        legend: list[str] = []
        lists = [_list_state(run, cursor, spec, positions, legend) for spec in run.drawn]
        line = cursor.frame.line
        blocks = run.explainer.blocks(cursor, run.primary, run.watched(cursor.number))
        return ShownStep(
            "".join(map(isolated, run.explainer.sentence(cursor).split(QUOTE))),
            [index for index, (_, row) in enumerate(self.code) if line in row.highlighted_at],
            COINS[cursor.coin],
            with_gaps,
            lists,
            list(dict.fromkeys(legend)),
            blocks.meaning if blocks else "",
            [],
        )


def _list_state(
    run: Run, cursor: Cursor, spec: str, positions: list[int], legend: list[str]
) -> ListState:
    """One list at these positions. What its marks mean is added to `legend`."""
    explainer, inspected = run.explainer, inspected_item(run, cursor)
    items = [cursor.lists.item(spec, at) for at in positions]
    detailed = bool({"code", "item"} & {*(run.cue(cursor.number).panels or ())})
    marks = [explainer.item_mark(cursor, spec, item, inspected, detailed) for item in items]
    legend += [f"{mark.glyph} {mark.meaning}" for mark in marks if mark]
    states = explainer.item_states(cursor, spec)
    allowed = []
    if blocks := explainer.blocks(cursor, spec, run.watched(cursor.number)):
        allowed = [at for at in positions if (at - 1) // blocks.size + 1 in blocks.allowed]
    role = visible(run.role(cursor, spec))
    return ListState(
        items,
        cursor.costs[spec].total,
        cursor.move_in(spec),
        [mark.glyph if mark else "" for mark in marks],
        [states.of(item) if states else "" for item in items],
        blocks.size if blocks else 0,
        allowed,
        "" if role == _fixed_role(run, cursor, spec) else role,
    )


def _shown_positions(run: Run, cursor: Cursor, requested: int | None) -> list[int]:
    """The positions to show: all of a short list, or else its front and where things happen."""
    n = run.trace.n
    if n <= LONGEST_WHOLE:
        return [*range(1, n + 1)]
    in_focus = cursor.subject, requested, run.watched(cursor.number)
    items = {item for item in in_focus if item is not None}
    places = {cursor.lists.position(spec, item) for spec in run.drawn for item in items}
    places |= {move.source for spec in run.drawn if (move := cursor.move_in(spec))}
    near = {at + shift for at in places for shift in (-1, 0, 1) if 1 <= at + shift <= n}
    return sorted(near | {*range(1, FRONT + 1)})


def _describe_moves(run: Run, cursors: list[Cursor], spec: str) -> str:
    """One list's moves on a request, as "b 3→1, c 5→4 (pays 1)"; later ones are only counted."""
    end = cursors[-1]
    request = end.request
    unlogged = [move for at in cursors if spec in at.serving and (move := at.move_in(spec))]
    logged = [move for moved, move in request.moves_before(len(request.frames)) if moved == spec]
    moves = unlogged or logged
    said = [
        f"{_name(run, item)} {source:,}→{target:,}{_price(paid)}"
        for _, item, source, target, paid in moves[:MOST_MOVES]
    ]
    if rest := moves[MOST_MOVES:]:
        said.append(f"{len(rest):,} more{_price(sum(move.paid for move in rest))}")
    swaps = end.request_costs[spec].paid_swaps
    changed = (request.lists_before.orders[spec] != end.lists.orders[spec]).any()
    return ", ".join(said) or (f"reordered{_price(swaps)}" if changed or swaps else "")


def _price(paid: int) -> str:
    """The words that follow a paid move, as " (pays 2)"; empty for a free one."""
    return f" (pays {paid:,})" if paid else ""
