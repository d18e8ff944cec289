"""Explaining any algorithm from its declaration: its frames, sentences, marks and pseudocode."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from itertools import groupby
from typing import ClassVar, NamedTuple

from lutui.engine.batch import Batch
from lutui.engine.claims import Metrics, number
from lutui.engine.moves import ACCESS, FREE_MOVE, NOTE, PAID_MOVE, PRED_MOVE, PRED_SWAP, Log, Move
from lutui.render.names import shorten
from lutui.replay.frames import (
    OPT,
    PRED,
    RAW,
    Cursor,
    Frame,
    FrameKind,
    Lineup,
    ListOrders,
    RequestFrames,
)
from lutui.support.text import counted, visible

QUOTE = "\0"  # stands on both sides of each item's name, where it can be no part of the name
MOST_LISTED = 12  # items of a list that a sentence spells out

PROBLEM = (
    "The problem",
    "Serving an item costs its position in a list. It may then move forward for free; any other "
    "swap of neighbours costs 1. PRED is the list that follows a predictor, MTF is move-to-front, "
    "and OPT is the least that any algorithm could pay if it knew every request in advance.",
)


class Tone(Enum):
    """What kind of news something is. The screen gives each a colour."""

    PLAIN = auto()
    GOOD = auto()
    WARNING = auto()
    BAD = auto()


class CodeLine(NamedTuple):
    """A row of the pseudocode, as it is shown."""

    label: str
    code: str
    highlighted_at: Container[int | FrameKind]  # frames of these lines
    brief: str = ""  # the code, for a narrow panel
    paid: bool | None = None  # whether its moves are, if it makes any


class Listing(NamedTuple):
    """One piece of pseudocode."""

    title: str
    lines: list[CodeLine]


class Mark(NamedTuple):
    """A sign beside an item."""

    glyph: str  # one cell
    meaning: str  # in a few words, for the legend
    tone: Tone


class Blocks(NamedTuple):
    """How a list is cut into blocks, numbered from 1, and which of them one item may be in."""

    size: int  # positions
    allowed: range = range(0)
    meaning: str = ""  # of `allowed`, for the legend; empty if no item is looked at


class ItemStates(NamedTuple):
    """What an algorithm remembers of each item, to show under it."""

    meaning: str  # in a few words, for the legend
    of: Callable[[int], str]


class ItemDetail(NamedTuple):
    """A row of the panel about one item."""

    label: str
    value: str
    brief: str = ""  # both at once, if it belongs on a single line about the item
    tone: Tone = Tone.PLAIN


class Gauge(NamedTuple):
    """How close the run is to one bound, in words and as a bar."""

    title: str
    statement: str
    note: str = ""
    shares: tuple[float, float] | None = None  # of the bound: at least, and at most
    tone: Tone = Tone.GOOD
    brief: str = ""  # the statement, for a narrow panel


class Explainer:
    """Puts a run into words. An algorithm that has more to say names a subclass in its `Display`.

    Every sentence is true of the lists as its frame leaves them.
    """

    brief_code: ClassVar[Mapping[int, str]] = {}  # shorter code, for some lines
    paid_lines: ClassVar[Mapping[int, bool]] = {PAID_MOVE: True, FREE_MOVE: False}
    potential_proves: ClassVar[int | None] = None  # c, where cost + ΔΦ ≤ c × OPT's cost

    def __init__(self, lineup: Lineup) -> None:
        self.lineup = lineup
        self.algorithm = lineup.algorithm
        self.primary = lineup.primary
        self.k = lineup.k
        self.label = lineup.labels[lineup.primary]

    # Frames

    @property
    def coin_line(self) -> int | None:
        """The line at which the ε-coin shows, if the algorithm tosses it."""
        return ACCESS if self.algorithm.uses_eps_coin else None

    def frames(self, log: Sequence[Move], heads: bool) -> Iterator[Frame]:
        """Cut one request's log into frames.

        PRED's paid swaps, with the answers to them, make one loop.
        """
        lazy = {key for key, line in self.algorithm.lines.items() if line.after_paid_swap}
        for line, rows in groupby(log, lambda row: PRED_SWAP if row.line in lazy else row.line):
            yield from loop_frames(line, list(rows))

    # Sentences

    def name(self, item: int) -> str:
        """An item's name as a sentence has it: shortened, and between two of `QUOTE`."""
        return QUOTE + self.lineup.short_name(item, 14) + QUOTE

    def requested_name(self, cursor: Cursor) -> str:
        """The requested item's name, as a sentence has it."""
        return self.name(cursor.request.item or 0)

    def requested_position(self, cursor: Cursor, spec: str) -> int:
        """Where a list has the requested item now."""
        return cursor.lists.position(spec, cursor.request.item or 0)

    def sentence(self, cursor: Cursor) -> str:
        """What happens at the cursor, in words. `QUOTE` stands around each item's name."""
        frame = cursor.frame
        if frame.line is FrameKind.START:
            return self.describe_start()
        if cursor.midway and cursor.move is not None:
            text = self._describe_swap(cursor, cursor.move)
        elif frame.line is FrameKind.ARRIVAL:
            text = self.describe_arrival(cursor)
        elif frame.line is FrameKind.RIVALS:
            rivals = self._describe_others(cursor, cursor.request.rivals)
            text = f"For {self.requested_name(cursor)}, {rivals}."
            if cursor.request.potentials is not None:
                after = number(cursor.request.potentials[1])
                text += f" Φ is now {after}, so {self.potential_gauge(cursor).statement}."
        elif frame.line == ACCESS:
            text = self._describe_access(cursor)
        else:
            text = self.describe_line(cursor, frame.line)
        if frame.iterations > 1:
            text = f"[{frame.iteration:,} of {frame.iterations:,}] {text}"
        steers_by = self.algorithm.steers_by
        if cursor.ends_request and (steers_by or any(each.pays for each in cursor.request.frames)):
            costs = (
                f"{self.lineup.labels[spec]} {cursor.request_costs[spec].total:,}"
                for spec in (self.primary, *steers_by[:1])
            )
            text += f" The request cost {', '.join(costs)}."
        return text

    def describe_start(self) -> str:
        """The sentence before the first request."""
        summary = "" if self.algorithm.display.role else visible(self.algorithm.summary, 160)
        return f"{self.label} has the items in their starting order. {summary}".strip()

    def describe_arrival(self, cursor: Cursor) -> str:
        """The sentence that announces a request which has frames before its access."""
        e = self.requested_name(cursor)
        moves = (move for frame in cursor.request.frames for move in frame.moves)
        if swaps := sum(move.paid for move in moves if move.line == PRED_SWAP):
            return (
                f"{e} is requested. The predictor has reordered its own list. PRED is lazy, and "
                f"only now pays for the part that matters to {e}: {counted(swaps, 'swap')}."
            )
        return f"{e} is requested. {self.label} has something to do before the access."

    def describe_line(self, cursor: Cursor, line: int) -> str:
        """The sentence for a line other than the access: its declared one, or else a plain one."""
        move, declared = cursor.move, self.algorithm.lines.get(line)
        fields = defaultdict(lambda: "?", item=self.requested_name(cursor))
        fields.update({name: f"{value:,}" for name, value in cursor.variables.items()})
        if move is not None:
            numbers = {name: f"{getattr(move, name):,}" for name in ("source", "target", "paid")}
            fields.update(numbers, item=self.name(move.item))
        if declared is not None and declared.says and (move or cursor.frame.notes):
            return declared.says.format_map(fields)
        if move is not None:
            return self.describe_move(move)
        names = (self.algorithm.variables[note.source] for note in cursor.frame.notes)
        changes = ", ".join(f"sets {name} to {fields[name]}" for name in names)
        who = f"Line {declared.label}" if declared else "It"
        return f"{who} {changes or 'moves nothing'}."

    def describe_move(self, move: Move) -> str:
        """A sentence on who moves which item where, and at what price."""
        who = self.lineup.labels[self.lineup.moved_by(move.line)]
        e = self.name(move.item)
        if move.paid:
            return f"{who} pays {move.paid:,} to move {e} {from_to(move)}."
        if move.line == PRED_MOVE:
            return f"The predictor expects {e} again: {who} moves it {from_to(move)}, for free."
        return f"{who} moves {e} {from_to(move)}, for free."

    def _describe_access(self, cursor: Cursor) -> str:
        """The sentence on where the item is found, what each list pays, and the coin."""
        e = self.requested_name(cursor)
        if cursor.index > 0:  # an earlier frame has announced the request
            text = f"{self.label} finds {e}"
        else:
            text = f"{e} is requested. {self.label} finds it"
        text += f" at position {self.requested_position(cursor, self.primary):,}"
        text += f" and pays {cursor.request_costs[self.primary].access:,}"
        if self.algorithm.steers_by:
            text += f"; {self._describe_others(cursor, self.algorithm.steers_by)}"
        if cursor.coin is not None:
            text += f". The coin falls {'heads' if cursor.coin else 'tails'}"
        return text + "."

    def _describe_others(self, cursor: Cursor, specs: Iterable[str]) -> str:
        """A clause on what each of these lists pays in this frame, and its move if they are few."""
        specs = [spec for spec in specs if spec in cursor.costs]
        parts = []
        for spec in specs:
            cost = cursor.request_costs[spec]
            paid = cost.total if spec in cursor.serving else cost.access
            part = f"{shorten(self.lineup.labels[spec], 20)} pays {paid:,}"
            if spec in cursor.serving and cost.paid_swaps:
                position = self.requested_position(cursor, spec)
                part += f" ({cost.paid_swaps:,} for swaps) and leaves it at position {position:,}"
            elif len(specs) <= 2 and (move := cursor.move_in(spec)):
                part += f" and moves it {from_to(move)}"
            parts.append(part)
        return ", ".join(parts)

    def _describe_swap(self, cursor: Cursor, move: Move) -> str:
        """The sentence for the latest single swap of a move that is under way."""
        spec = self.lineup.moved_by(move.line)
        passed = self.name(cursor.lists.item(spec, move.target + 1))
        return (
            f"Swap {cursor.swaps:,} of {cursor.frame.swaps:,}: in {self.lineup.labels[spec]}, "
            f"{self.name(move.item)} passes {passed}, {'for 1' if move.paid else 'for free'}."
        )

    def given(self, end: Cursor) -> list[str]:
        """Sentences on what decides a request, beside the lists before it: PRED's move and coins.

        `end` is the cursor at the request's end.
        """
        pred = [self._pred_sentence(end)] if self.algorithm.uses_pred else []
        return pred + self.given_coins(end)

    def _pred_sentence(self, end: Cursor) -> str:
        """A sentence on what PRED does on a request."""
        source = end.request.lists_before.position(PRED, end.request.item or 0)
        target = self.requested_position(end, PRED)
        if end.request_costs[PRED].paid_swaps:
            front = end.lists.orders[PRED][:MOST_LISTED].tolist()
            more = " and so on" if len(self.lineup.names) > MOST_LISTED else ""
            return f"PRED pays for swaps, and ends as {' '.join(map(self.name, front))}{more}."
        return f"PRED moves it to {target:,}." if target < source else "PRED does not move it."

    def given_coins(self, end: Cursor) -> list[str]:
        """Sentences on how the algorithm's coins fall on a request."""
        if end.coin is not None:
            return [f"The coin falls {'heads' if end.coin else 'tails'}."]
        return ["Its coins are hidden, so guess."] if end.request.randomized else []

    def help_sections(self) -> list[tuple[str, str]]:
        """The help's paragraphs on this algorithm, each after its heading."""
        claims = "\n".join(f"{claim.id}: {claim.statement}" for claim in self.algorithm.own_claims)
        return [
            (self.label, self.algorithm.summary),
            ("What is claimed of it", claims or "Nothing."),
        ]

    # Marks and panels. `detailed` is true when the pseudocode or an item's details are in sight.

    def role(self, cursor: Cursor, spec: str) -> str | None:
        """A few words to show beside a list's name, or None for its algorithm's declared ones."""
        if spec == OPT and cursor.request.potentials is not None:
            before, after = cursor.request.potentials
            now = after if cursor.ends_request else self.potential(cursor.lists)
            value = f"was {number(before)}" if now is None else f"is {number(now)}"
            return f"optimal for the whole trace · potential Φ {value}"
        return "the predictor's own list" if spec == RAW else None

    def blocks(self, cursor: Cursor, spec: str, marked: int | None) -> Blocks | None:
        """The blocks of one list, if it has any, with those that the `marked` item may be in."""
        return None

    def item_states(self, cursor: Cursor, spec: str) -> ItemStates | None:
        """What the algorithm of one list remembers of each item, if that is to be shown."""
        return None

    def item_mark(
        self, cursor: Cursor, spec: str, item: int, inspected: int | None, detailed: bool
    ) -> Mark | None:
        """The sign to draw beside an item in one list, if any, while `inspected` is looked at."""
        return None

    def listings(self) -> list[Listing]:
        """The algorithm's pieces of pseudocode."""
        listings: dict[str, list[CodeLine]] = {}
        for key, line in self.algorithm.lines.items():
            brief, paid = self.brief_code.get(key, ""), self.paid_lines.get(key)
            title = line.listing or f"{self.label}: a request for e"
            listings.setdefault(title, []).append(
                CodeLine(line.label, line.code, {key}, brief, paid)
            )
        return [Listing(title, lines) for title, lines in listings.items()]

    def item_details(self, cursor: Cursor, item: int) -> list[ItemDetail]:
        """The rows of the panel about an item: its position in each list that matters."""
        details = []
        for spec in dict.fromkeys([self.primary, PRED, *self.algorithm.steers_by]):
            label = self.lineup.labels[spec]
            position = f"{cursor.lists.position(spec, item):,}"
            details.append(ItemDetail(f"position in {label}", position, f"{position} in {label}"))
        if states := self.item_states(cursor, self.primary):
            details.append(ItemDetail(states.meaning, states.of(item)))
        return details

    # The potential Φ, which is shown when OPT is a rival

    def potential(self, lists: ListOrders) -> int | None:
        """Φ of the algorithm's list and OPT's, if it has one that depends on these alone."""
        return None

    def potential_gauge(self, cursor: Cursor) -> Gauge:
        """The gauge of a request's cost plus the change in Φ, against OPT's cost."""
        assert cursor.request.potentials is not None
        (before, after), ratio = cursor.request.potentials, self.potential_proves
        title = "This request's cost + ΔΦ"
        if not (cursor.number and cursor.ends_request):
            return Gauge(title, "cost + ΔΦ: once OPT has paid")
        cost, opt = (cursor.request_costs[spec].total for spec in (self.primary, OPT))
        amortized = cost + after - before
        change = f"{'−' if after < before else '+'} {number(abs(after - before))}"
        brief = f"{cost:,} {change} = {number(amortized).replace('-', '−')}"
        shares, tone = None, Tone.GOOD
        if ratio is None:
            brief += f", against OPT's {opt:,}"
        else:
            sign, tone = ("≤", Tone.GOOD) if amortized <= ratio * opt else (">", Tone.BAD)
            brief += f" {sign} {ratio} × OPT's {opt:,}"
            share = float(amortized / max(ratio * opt, 1))
            shares = share, share
        return Gauge(title, f"cost + ΔΦ = {brief}", "", shares, tone, brief)

    # Gauges. Where these give None, the declared claims and the log checker are used.

    def step_gauges(self, cursor: Cursor, metrics: Sequence[Metrics]) -> dict[str, Gauge] | None:
        """Its own gauges on the current request, by the id of the claim that each is about."""
        return None

    def step_metrics(self, request: RequestFrames) -> Sequence[Metrics] | None:
        """The metrics that its own `step_gauges` needs for a request. This may take time."""
        return None

    def quick_metrics(self, log: Log, batch: Batch) -> Metrics | None:
        """The metrics that the claim behind smoothness needs, read straight from a log."""
        return None


def loop_frames(line: int, rows: Sequence[Move]) -> list[Frame]:
    """A frame for each move among a line's logged rows, or one frame if it makes none."""
    moves = [row for row in rows if row.item != NOTE and row.source != row.target]
    frames = [
        Frame(move.line, [move], (), iteration, len(moves))
        for iteration, move in enumerate(moves, 1)
    ]
    last = frames.pop() if frames else Frame(line)
    return [*frames, last._replace(notes=[row for row in rows if row.item == NOTE])]


def from_to(move: Move) -> str:
    """A move's positions in words: "from 6 to 2"."""
    return f"from {move.source:,} to {move.target:,}"
