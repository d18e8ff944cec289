"""What each moment means. An algorithm with more to say subclasses `Story`."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import ClassVar, NamedTuple

from rich.cells import cell_len

from lutui.engine.batch import Batch
from lutui.engine.claims import CostBound, Metrics, StepBound
from lutui.engine.moves import ACCESS, FREE_MOVE, NOTE, PAID_MOVE, PRED_MOVE, PRED_SWAP, Log, Move
from lutui.replay.frames import PRED, RAW, Cursor, Frame, FrameKind, RequestFrames
from lutui.replay.gauges import Gauge, Readings, Tone, cost_gauge, step_gauge
from lutui.support.text import counted, visible

QUOTE = "\0"  # stands on both sides of each item's name, where it can be no part of the name


class CodeLine(NamedTuple):
    label: str
    code: str
    lit: Container[int | FrameKind]  # by frames of these lines
    brief: str = ""  # the code, for a narrow panel
    paid: bool | None = None  # whether its moves are, if it makes any


class Listing(NamedTuple):
    title: str
    lines: list[CodeLine]


class Mark(NamedTuple):
    glyph: str  # one cell
    meaning: str  # in a few words, for the legend
    tone: Tone


class Fact(NamedTuple):
    """A row about an item."""

    about: str
    value: str
    brief: str = ""  # both at once, if it belongs on a single line about the item
    tone: Tone = Tone.PLAIN


class Story:
    """Explains one episode. Every sentence is true of the lists as its frame leaves them."""

    briefs: ClassVar[Mapping[int, str]] = {}  # shorter code, for some lines
    paid_lines: ClassVar[Mapping[int, bool]] = {PAID_MOVE: True, FREE_MOVE: False}

    def __init__(self, episode: RequestFrames) -> None:
        self.episode, self.cast = episode, episode.cast
        self.primary, self.k = self.cast.primary, self.cast.k
        self.label = self.cast.labels[self.primary]

    # Frames

    @property
    def toss(self) -> int | None:
        """The line at which the ε-coin shows, if the algorithm tosses it."""
        return ACCESS if self.cast.algorithm.uses_eps_coin else None

    def frames(self) -> Iterator[Frame]:
        """PRED's paid swaps, with the answers to them, make one loop."""
        lazy = {key for key, line in self.cast.algorithm.lines.items() if line.after_paid_swap}
        for line, rows in groupby(
            self.episode.log, lambda r: PRED_SWAP if r.line in lazy else r.line
        ):
            yield from self.loop(line, rows)

    def loop(self, line: int, rows: Iterable[Move]) -> list[Frame]:
        """A frame for each move of a line, or one frame if it makes none."""
        rows = list(rows)
        moves = [row for row in rows if row.item != NOTE and row.source != row.target]
        frames = [
            Frame(each.line, [each], (), turn, len(moves)) for turn, each in enumerate(moves, 1)
        ]
        last = frames.pop() if frames else Frame(line)
        return [*frames, last._replace(notes=[row for row in rows if row.item == NOTE])]

    # Sentences

    def name(self, item: int) -> str:
        return QUOTE + short(self.cast.names[item], 14) + QUOTE

    @property
    def requested(self) -> str:
        return self.name(self.episode.item or 0)

    def sentence(self, cursor: Cursor) -> str:
        frame = cursor.frame
        if frame.line is FrameKind.START:
            return self.opening()
        if cursor.midway and cursor.move is not None:
            text = self._swap(cursor, cursor.move)
        elif frame.line is FrameKind.ARRIVAL:
            text = self.arrival(cursor)
        elif frame.line is FrameKind.RIVALS:
            text = f"For {self.requested}, {self._turns(cursor, self.episode.rivals)}."
        else:
            text = self.explain(cursor, frame.line)
        if frame.turns > 1:
            text = f"[{frame.turn:,} of {frame.turns:,}] {text}"
        lists = self.primary, *self.cast.algorithm.steers_by[:1]
        if cursor.ends_request and (lists[1:] or any(each.pays for each in self.episode.frames)):
            costs = (f"{self.cast.labels[spec]} {cursor.paid_now(spec):,}" for spec in lists)
            text += f" The request cost {', '.join(costs)}."
        return text

    def opening(self) -> str:
        algorithm = self.cast.algorithm
        summary = "" if algorithm.display.role else visible(algorithm.summary, 160)
        return (
            f"{self.label} is on stage, with the items in their starting order. {summary}".strip()
        )

    def arrival(self, cursor: Cursor) -> str:
        e = self.requested
        if swaps := sum(row.paid for row in self.episode.log if row.line == PRED_SWAP):
            return (
                f"{e} is requested. The predictor has reordered its own list. PRED is lazy, and "
                f"only now pays for the part that matters to {e}: {counted(swaps, 'swap')}."
            )
        return f"{e} is requested. {self.label} has something to do before the access."

    def explain(self, cursor: Cursor, line: int) -> str:
        if line == ACCESS:
            return self.access(cursor)
        move, declared = cursor.move, self.cast.algorithm.lines.get(line)
        fields = defaultdict(lambda: "?", item=self.requested)
        fields.update({name: f"{value:,}" for name, value in cursor.variables.items()})
        if move is not None:
            numbers = {name: f"{getattr(move, name):,}" for name in ("source", "target", "paid")}
            fields.update(numbers, item=self.name(move.item))
        if declared is not None and declared.says and (move or cursor.frame.notes):
            return declared.says.format_map(fields)
        if move is not None:
            return self.moved(move)
        names = (self.cast.algorithm.variables[note.source] for note in cursor.frame.notes)
        changes = ", ".join(f"sets {name} to {fields[name]}" for name in names)
        return f"{f'Line {declared.label}' if declared else 'It'} {changes or 'moves nothing'}."

    def access(self, cursor: Cursor) -> str:
        item, told = self.episode.item or 0, cursor.index > 0
        position = cursor.board.position(self.primary, item)
        text = (
            f"{self.label} finds {self.requested}"
            if told
            else f"{self.requested} is requested. {self.label} finds it"
        )
        text += f" at position {position:,} and pays {self._access_cost(cursor, self.primary):,}"
        if others := self.cast.algorithm.steers_by:
            text += f"; {self._turns(cursor, others)}"
        if cursor.coin is not None:
            text += f". The coin falls {'heads' if cursor.coin else 'tails'}"
        return text + "."

    def _access_cost(self, cursor: Cursor, spec: str) -> int:
        swaps = cursor.costs[spec].paid_swaps - self.episode.costs[spec].paid_swaps
        return cursor.paid_now(spec) - swaps

    def _turns(self, cursor: Cursor, specs: Iterable[str]) -> str:
        specs, parts = [spec for spec in specs if spec in cursor.costs], []
        for spec in specs:
            whole = spec in cursor.turns
            cost = cursor.paid_now(spec) if whole else self._access_cost(cursor, spec)
            parts.append(f"{short(self.cast.labels[spec], 20)} pays {cost:,}")
            if len(specs) <= 2 and (move := cursor.move_in(spec)):
                parts[-1] += f" and moves it from {move.source:,} to {move.target:,}"
        return ", ".join(parts)

    def moved(self, move: Move) -> str:
        who, e = self.cast.labels[self.cast.moved_by(move.line)], self.name(move.item)
        way = f"from {move.source:,} to {move.target:,}"
        if move.paid:
            return f"{who} pays {move.paid:,} to move {e} {way}."
        why = f"The predictor expects {e} again: " * (move.line == PRED_MOVE)
        return f"{why}{who} moves {'it' if why else e} {way}, for free."

    def _swap(self, cursor: Cursor, move: Move) -> str:
        spec = self.cast.moved_by(move.line)
        passed = self.name(cursor.board.item(spec, move.target + 1))
        return (
            f"Swap {cursor.swaps:,} of {cursor.frame.swaps:,}: in {self.cast.labels[spec]}, "
            f"{self.name(move.item)} passes {passed}, {'for 1' if move.paid else 'for free'}."
        )

    def about(self) -> list[tuple[str, str]]:
        """Paragraphs for the help, each under a heading."""
        algorithm = self.cast.algorithm
        claims = "\n".join(f"{claim.id}: {claim.statement}" for claim in algorithm.own_claims)
        return [(self.label, algorithm.summary), ("What is claimed of it", claims or "Nothing.")]

    # Marks and panels. `detailed` is true when the pseudocode or an item's details are in sight.

    def role(self, cursor: Cursor, spec: str) -> str | None:
        """A few words beside a list's name, if the story has its own."""
        return "the predictor's own list" if spec == RAW else None

    def position_mark(
        self, cursor: Cursor, spec: str, position: int, detailed: bool
    ) -> Mark | None:
        return None

    def item_mark(
        self, cursor: Cursor, spec: str, item: int, inspected: int | None, detailed: bool
    ) -> Mark | None:
        return None

    def listings(self) -> list[Listing]:
        listings: dict[str, list[CodeLine]] = {}
        for key, line in self.cast.algorithm.lines.items():
            row = CodeLine(
                line.label, line.code, {key}, self.briefs.get(key, ""), self.paid_lines.get(key)
            )
            listings.setdefault(line.listing or f"{self.label}: a request for e", []).append(row)
        return [Listing(*listing) for listing in listings.items()]

    def facts(self, cursor: Cursor, item: int) -> list[Fact]:
        facts = []
        for spec in dict.fromkeys([self.primary, PRED, *self.cast.algorithm.steers_by]):
            label, at = self.cast.labels[spec], f"{cursor.board.position(spec, item):,}"
            facts.append(Fact(f"position in {label}", at, f"{at} in {label}"))
        return facts

    def plays(self) -> Sequence[Metrics] | None:
        """What its gauges get as `Readings.plays`. None asks for a recount from the start."""
        return None

    @staticmethod
    def quick_metrics(log: Log, batch: Batch, k: int) -> Metrics | None:
        """Those that the claim behind smoothness reads, if a log gives them with no recount."""
        return None

    def gauges(self, cursor: Cursor, readings: Readings) -> dict[str, Gauge]:
        """By the id of the claim that each is about, the most telling first."""
        return self.step_gauges(cursor, readings) | self.cost_gauges(cursor, readings)

    def cost_gauges(self, cursor: Cursor, readings: Readings) -> dict[str, Gauge]:
        claims = (claim for claim in self.cast.algorithm.own_claims if isinstance(claim, CostBound))
        return {claim.id: cost_gauge(cursor, claim, readings.optimum) for claim in claims}

    def step_gauges(self, cursor: Cursor, readings: Readings) -> dict[str, Gauge]:
        gauges = {}
        for claim in self.cast.algorithm.claims:
            if isinstance(claim, StepBound):
                each = (step_gauge(cursor, claim, i, readings.plays) for i in claim.inequalities)
                gauges[claim.id] = max(each, key=lambda g: (g.tone is Tone.BAD, g.shares or ()))
        return gauges


@lru_cache(4096)
def short(name: str, cells: int) -> str:
    """A name made safe and no wider than `cells`. Keys often differ at the end, so that stays."""
    text = visible(name) if name.strip() else visible(f'"{name}"')
    if cell_len(text) <= cells:
        return text
    if cells < 1:
        return ""
    head, tail = text[: (cells - 1) // 3], text[-cells:]
    while cell_len(head) > (cells - 1) // 3:
        head = head[:-1]
    while tail and cell_len(f"{head}…{tail}") > cells:
        tail = tail[1:]
    return f"{head}…{tail}"
