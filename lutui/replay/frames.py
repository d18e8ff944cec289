"""One request cut into frames, and the lists at any point in it, down to the swap."""

import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.engine.algorithm import Algorithm
from lutui.engine.batch import Batch, Cost
from lutui.engine.moves import ACCESS, NOTE, OWN, Move, list_of
from lutui.engine.runner import Rewindable
from lutui.engine.settings import CostModel

if TYPE_CHECKING:
    from lutui.replay.story import Story


Items = NDArray[Any]  # front to back


class Board:
    """Lists go by the SPEC of the algorithm that keeps them. Positions count from 1."""

    def __init__(self, orders: Mapping[str, Items]) -> None:
        self.orders = orders
        self._positions: dict[str, Items] = {}
        self._ranks: dict[tuple[str, str], Items] = {}

    def with_orders(self, changed: Mapping[str, Items]) -> "Board":
        if not changed:
            return self
        board = Board({**self.orders, **changed})
        board._positions = {s: p for s, p in dict(self._positions).items() if s not in changed}
        return board

    def after(self, moves: Iterable[tuple[str, Move]]) -> "Board":
        changed: dict[str, Items] = {}
        for spec, (_, item, source, target, _) in moves:
            if spec not in changed:
                changed[spec] = self.orders[spec].copy()
            order = changed[spec]
            order[target:source] = order[target - 1 : source - 1]
            order[target - 1] = item
        return self.with_orders(changed)

    def differs_from(self, other: "Board") -> bool:
        pairs = ((order, other.orders.get(spec, order)) for spec, order in self.orders.items())
        return any(a is not b and (a != b).any() for a, b in pairs)

    def item(self, spec: str, position: int) -> int:
        return int(self.orders[spec][position - 1])

    def position(self, spec: str, item: int) -> int:
        return int(self.positions(spec)[item])

    def positions(self, spec: str) -> Items:
        if spec not in self._positions:
            positions = np.empty(len(order := self.orders[spec]), np.int32)
            positions[order] = np.arange(1, len(order) + 1, dtype=np.int32)
            self._positions[spec] = positions
        return self._positions[spec]

    def inverted(self, spec: str, other: str, item: int) -> Items:
        """The items that are ahead of this one in one list and behind it in the other."""
        if (spec, other) not in self._ranks:
            self._ranks[spec, other] = self.positions(other)[self.orders[spec]]
        ranks, ahead = self._ranks[spec, other], self.position(spec, item) - 1
        return np.asarray(self.orders[spec][:ahead][ranks[:ahead] > ranks[ahead]])


PRED = "pred"
RAW = "predictor"  # the predictor's own list, which lazy PRED trails

LONGEST_LOOP = 12  # frames; stepping by line skips the middle of a longer one


@dataclass(frozen=True, eq=False)
class Lineup:
    """What is on stage throughout a run. Lists go by SPEC."""

    algorithm: Algorithm
    story: "type[Story]"
    primary: str  # the algorithm's own list
    rivals: Sequence[str]  # the lists that are drawn beside those it steers by
    labels: Mapping[str, str]
    names: Sequence[str]  # the items'
    k: int
    cost_model: CostModel

    def moved_by(self, line: int) -> str:
        which = list_of(line)
        return self.primary if which == OWN else self.algorithm.steers_by[which - 1]


class FrameKind(Enum):
    """The frames that belong to no line."""

    START = auto()  # before any request
    ARRIVAL = auto()  # of a request that has swaps before its access
    RIVALS = auto()


class Frame(NamedTuple):
    """One line of pseudocode, run once."""

    line: int | FrameKind
    moves: Sequence[Move] = ()  # all in one list; none where the line finds nothing to do
    notes: Sequence[Move] = ()  # the variables that it sets
    turn: int = 1  # of its loop's `turns`
    turns: int = 1

    @property
    def skipped(self) -> bool:
        return self.turns > LONGEST_LOOP and 3 < self.turn < self.turns

    @property
    def swaps(self) -> int:
        """The steps that it takes by swap."""
        return max(sum(move.source - move.target for move in self.moves), 1)

    @property
    def pays(self) -> bool:
        """Whether the algorithm on stage pays for swaps in it."""
        return any(move.paid and list_of(move.line) == OWN for move in self.moves)

    def first_swaps(self, count: int) -> Iterator[Move]:
        for move in self.moves:
            if count <= 0:
                return
            made = min(count, move.source - move.target)
            yield move._replace(target=move.source - made, paid=min(move.paid, made))
            count -= made


class FinalState(NamedTuple):
    """Where a request leaves a list whose moves are not in the log."""

    order: Items
    cost: Cost  # so far


@dataclass(eq=False)
class RequestFrames:
    """Number 0 is the start, before any request. Costs are in the full model."""

    cast: Lineup
    number: int
    board: Board  # these three are from before the request
    costs: Mapping[str, Cost]
    before: Rewindable  # never to be served: only its copies are
    after: Rewindable
    request: Batch | None = None
    heads: bool = False
    log: Sequence[Move] = ()
    outcomes: Mapping[str, FinalState] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.item = None if self.request is None else int(self.request.items[0])
        # In a cycle, its long lists would stay in memory until the collector came round.
        self.story = self.cast.story(weakref.proxy(self))
        self.frames = list(self.story.frames()) if self.number else [Frame(FrameKind.START)]
        if self.number and self.frames[0].line != ACCESS:
            self.frames.insert(0, Frame(FrameKind.ARRIVAL))
        self.rivals = [s for s in self.cast.rivals if s in self.outcomes and s != RAW]
        if self.rivals:
            self.frames.append(Frame(FrameKind.RIVALS))
        self.access = self.index_of(ACCESS)
        self.toss = self.index_of(self.story.toss)

    def index_of(self, line: int | FrameKind | None) -> int:
        """Its first frame, or one past the last."""
        found = (index for index, frame in enumerate(self.frames) if frame.line == line)
        return next(found, len(self.frames))

    def frame_of(self, spec: str) -> int:
        """The frame in which a list with an outcome takes its turn."""
        return 0 if spec == RAW else len(self.frames) - 1 if spec in self.rivals else self.access

    def moves_before(self, index: int) -> list[tuple[str, Move]]:
        frames = self.frames[:index]
        return [(self.cast.moved_by(move.line), move) for frame in frames for move in frame.moves]


class Cursor:
    """The episode's frame `index` (by default its last) has made `swaps` (by default all)."""

    def __init__(self, episode: RequestFrames, index: int = -1, swaps: int | None = None) -> None:
        self.episode, self.cast, self.story = episode, episode.cast, episode.story
        self.number, self.index = episode.number, index % len(episode.frames)
        self.frame = frame = episode.frames[self.index]
        self.swaps = swaps or frame.swaps
        self.midway = self.swaps < frame.swaps
        self.ends_request = self.index == len(episode.frames) - 1 and not self.midway
        self.accessed = self.index >= episode.access
        self.coin = episode.heads if self.index >= episode.toss else None

        self.moves = moves = list(frame.first_swaps(self.swaps))
        self.move = moves[-1] if moves and (self.midway or len(moves) == 1) else None
        earlier = episode.moves_before(self.index)
        now = [(self.cast.moved_by(move.line), move) for move in moves]
        self.before = episode.board.after(earlier).with_orders(self._outcomes(self.index - 1))
        self.turns = [s for s in episode.outcomes if episode.frame_of(s) == self.index]
        self.board = self.before.after(now).with_orders(
            {spec: episode.outcomes[spec].order for spec in self.turns}
        )
        self.costs = {spec: self._cost(spec, earlier + now) for spec in episode.costs}

    def _outcomes(self, index: int) -> dict[str, Items]:
        outcomes = self.episode.outcomes.items()
        return {spec: each.order for spec, each in outcomes if self.episode.frame_of(spec) <= index}

    def _cost(self, spec: str, moves: list[tuple[str, Move]]) -> Cost:
        """So far, in the run's cost model."""
        episode = self.episode
        cost, served = episode.costs[spec], self.accessed
        if spec in episode.outcomes:
            served = episode.frame_of(spec) <= self.index
            cost = episode.outcomes[spec].cost if served else cost
        else:
            paid = sum(move.paid for moved, move in moves if moved == spec)
            cost = cost.plus(Cost(self._access(spec) if served else 0, paid))
        requests = max(self.number - (not served), 0)
        return Cost(self.cast.cost_model.convert(cost.access, requests), cost.paid_swaps)

    def _access(self, spec: str) -> int:
        """Where the list has the requested item once the swaps before the access are made."""
        item = self.episode.item or 0
        position = self.episode.board.position(spec, item)
        for moved, move in self.episode.moves_before(self.episode.access):
            if moved == spec:
                passed = move.target <= position < move.source
                position = move.target if move.item == item else position + passed
        return position

    def paid_now(self, spec: str) -> int:
        """What this request has cost so far."""
        earlier = self.episode.costs[spec].total
        return self.costs[spec].total - self.cast.cost_model.convert(earlier, self.number - 1)

    def move_in(self, spec: str) -> Move | None:
        """The one move that this frame shows in a list."""
        if self.move is not None:
            return self.move if self.cast.moved_by(self.move.line) == spec else None
        if spec not in self.turns or (item := self.episode.item) is None:
            return None
        source, target = self.before.position(spec, item), self.board.position(spec, item)
        free = self.episode.outcomes[spec].cost.paid_swaps == self.episode.costs[spec].paid_swaps
        return Move(NOTE, item, source, target, 0) if free and target < source else None

    @property
    def variables(self) -> dict[str, int]:
        """Those that this request has set so far, by name."""
        frames = self.episode.frames[: self.index + (not self.midway)]
        names = self.cast.algorithm.variables
        return {names[note.source]: note.target for frame in frames for note in frame.notes}

    @property
    def served(self) -> int:
        """The requests that are over."""
        return self.number - (not self.ends_request)

    @property
    def subject(self) -> int | None:
        """The item that the frame is about."""
        return self.move.item if self.move else self.episode.item

    @property
    def sentence(self) -> str:
        """What the frame shows. `QUOTE` stands on both sides of each item's name."""
        return self.story.sentence(self)
