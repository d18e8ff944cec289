"""One request cut into frames, and the lists and costs at any point in it, down to the swap.

A list goes by the SPEC of the algorithm that keeps it. Positions count from 1.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lutui.engine.algorithm import Algorithm
from lutui.engine.batch import Batch, Cost
from lutui.engine.claims import Setting
from lutui.engine.compiled.columns import Column
from lutui.engine.moves import ACCESS, NOTE, OWN, Move, list_of
from lutui.engine.runner import Rewindable
from lutui.engine.settings import CostModel
from lutui.render.names import ShortNames

PRED = "pred"
OPT = "opt"
RAW = "predictor"  # the predictor's own list, which lazy PRED trails

# Stepping by line shows only the first iterations of a longer loop, and its last.
LONGEST_LOOP, FIRST_ITERATIONS = 12, 3


class ListOrders:
    """The order of every list at one time. It never changes."""

    def __init__(self, orders: Mapping[str, Column]) -> None:
        self.orders = orders  # the items, front to back
        self._positions: dict[str, Column] = {}
        self._ranks: dict[tuple[str, str], Column] = {}

    def with_orders(self, changed: Mapping[str, Column]) -> "ListOrders":
        """These lists, with some of them replaced."""
        if not changed:
            return self
        lists = ListOrders({**self.orders, **changed})
        known = dict(self._positions)  # a copy, as another thread may be adding to it
        lists._positions = {spec: known[spec] for spec in known if spec not in changed}
        return lists

    def after(self, moves: Iterable[tuple[str, Move]]) -> "ListOrders":
        """The lists once each move is made in the list that it is paired with."""
        changed: dict[str, Column] = {}
        for spec, (_, item, source, target, _) in moves:
            if spec not in changed:
                changed[spec] = self.orders[spec].copy()
            order = changed[spec]
            order[target:source] = order[target - 1 : source - 1]
            order[target - 1] = item
        return self.with_orders(changed)

    def differs_from(self, other: "ListOrders") -> bool:
        """Whether any list that both have is in another order there."""
        pairs = ((order, other.orders.get(spec, order)) for spec, order in self.orders.items())
        return any(a is not b and (a != b).any() for a, b in pairs)

    def item(self, spec: str, position: int) -> int:
        """The item at a position, from 1, of the list with this SPEC."""
        return int(self.orders[spec][position - 1])

    def position(self, spec: str, item: int) -> int:
        return int(self.positions(spec)[item])

    def positions(self, spec: str) -> Column:
        """Every item's position in one list, indexed by item."""
        if spec not in self._positions:
            order = self.orders[spec]
            positions = np.empty(len(order), np.int32)
            positions[order] = np.arange(1, len(order) + 1, dtype=np.int32)
            self._positions[spec] = positions
        return self._positions[spec]

    def inverted(self, spec: str, other: str, item: int) -> Column:
        """The items that are ahead of this one in the list `spec`, and behind it in `other`."""
        if (spec, other) not in self._ranks:
            self._ranks[spec, other] = self.positions(other)[self.orders[spec]]
        ranks = self._ranks[spec, other]
        ahead = self.position(spec, item) - 1
        return np.asarray(self.orders[spec][:ahead][ranks[:ahead] > ranks[ahead]])


@dataclass(frozen=True, eq=False)
class Lineup:
    """The algorithms, the items and the settings, which are the same throughout a run."""

    algorithm: Algorithm  # the primary one, whose lines are stepped through
    primary: str  # its SPEC
    rivals: Sequence[str]  # the lists that are drawn beside those that it steers by
    labels: Mapping[str, str]  # by SPEC
    names: Sequence[str]  # the items'
    k: int
    cost_model: CostModel

    @cached_property
    def short_name(self) -> ShortNames:
        """Gives an item's name in so many cells, unlike any other item's."""
        return ShortNames(self.names)

    def moved_by(self, line: int) -> str:
        """The SPEC of the list that a line of the pseudocode moves."""
        which = list_of(line)
        return self.primary if which == OWN else self.algorithm.steers_by[which - 1]


class FrameKind(Enum):
    """The frames that belong to no line."""

    START = auto()  # before any request
    ARRIVAL = auto()  # of a request that has swaps before its access
    RIVALS = auto()  # in which they serve the request


class Frame(NamedTuple):
    """One line of pseudocode, run once."""

    line: int | FrameKind
    moves: Sequence[Move] = ()  # all in one list; none where the line finds nothing to do
    notes: Sequence[Move] = ()  # the variables that it sets
    iteration: int = 1  # of its loop's `iterations`
    iterations: int = 1

    @property
    def skipped(self) -> bool:
        """Whether it is in the middle of a long loop, which stepping by line passes over."""
        in_the_middle = FIRST_ITERATIONS < self.iteration < self.iterations
        return self.iterations > LONGEST_LOOP and in_the_middle

    @property
    def swaps(self) -> int:
        """How many swaps of neighbours its moves take, or 1 if it has none."""
        return max(sum(move.source - move.target for move in self.moves), 1)

    @property
    def pays(self) -> bool:
        """Whether the primary algorithm pays for swaps in it."""
        return any(move.paid and list_of(move.line) == OWN for move in self.moves)

    def first_swaps(self, count: int) -> Iterator[Move]:
        """Its moves, cut off after that many swaps of neighbours."""
        for move in self.moves:
            if count <= 0:
                return
            made = min(count, move.source - move.target)
            yield move._replace(target=move.source - made, paid=min(move.paid, made))
            count -= made


class FinalState(NamedTuple):
    """Where a request leaves a list whose moves are not in the log, and what it costs there."""

    order: Column
    cost: Cost


@dataclass(eq=False)
class RequestFrames:
    """One request, cut into frames. Number 0 is the start, before any request.

    `frames` is given those of the pseudocode's lines, and gains those of a `FrameKind`.
    Costs are in the run's cost model.
    """

    lineup: Lineup
    number: int
    lists_before: ListOrders
    costs_before: Mapping[str, Cost]
    runner_before: Rewindable  # the primary's; never to be served: only its copies are
    runner_after: Rewindable
    frames: list[Frame]
    batch: Batch | None = None  # of this one request
    heads: bool = False
    coin_line: int | None = None  # at which the coin shows
    final_states: Mapping[str, FinalState] = field(default_factory=dict)
    potentials: tuple[Fraction, Fraction] | None = None  # Φ before and after it, if Φ is shown

    def __post_init__(self) -> None:
        self.item = None if self.batch is None else int(self.batch.items[0])
        if self.number and self.frames[0].line != ACCESS:
            self.frames.insert(0, Frame(FrameKind.ARRIVAL))
        self.rivals = [
            spec for spec in self.lineup.rivals if spec in self.final_states and spec != RAW
        ]
        if self.rivals:
            self.frames.append(Frame(FrameKind.RIVALS))
        self.access_index = self.index_of(ACCESS)
        self.coin_index = self.index_of(self.coin_line)

    @property
    def randomized(self) -> bool:
        """Whether the primary algorithm's costs, with this request's, can depend on the seed."""
        return self.runner_after.randomized

    def index_of(self, line: int | FrameKind | None) -> int:
        """The index of a line's first frame, or the number of frames if it has none."""
        found = (index for index, frame in enumerate(self.frames) if frame.line == line)
        return next(found, len(self.frames))

    def has_line(self, line: int) -> bool:
        """Whether that line of the pseudocode has a frame in this request."""
        return self.index_of(line) < len(self.frames)

    def serving_index(self, spec: str) -> int:
        """The index of the frame in which a list jumps to its `FinalState`."""
        if spec == RAW:
            return 0
        return len(self.frames) - 1 if spec in self.rivals else self.access_index

    def moves_before(self, index: int) -> list[tuple[str, Move]]:
        """The moves of the frames before that one, each with the SPEC of its list."""
        moves = (move for frame in self.frames[:index] for move in frame.moves)
        return [(self.lineup.moved_by(move.line), move) for move in moves]

    @cached_property
    def access_costs(self) -> dict[str, int]:
        """What the access costs in each list whose moves are in the log."""
        assert self.item is not None
        lists = self.lists_before.after(self.moves_before(self.access_index))
        return {
            spec: self.lineup.cost_model.convert(lists.position(spec, self.item), 1)
            for spec in self.costs_before
            if spec not in self.final_states
        }


class Cursor:
    """The point in a request at which frame `index` has made `swaps`; by default, its end.

    Sentences, gauges, panels and exports all take their positions and costs from here.
    """

    def __init__(self, request: RequestFrames, index: int = -1, swaps: int | None = None) -> None:
        self.request = request
        self.lineup = request.lineup
        self.number = request.number
        self.index = index % len(request.frames)
        self.frame = request.frames[self.index]
        self.swaps = swaps or self.frame.swaps
        self.midway = self.swaps < self.frame.swaps
        self.ends_request = self.index == len(request.frames) - 1 and not self.midway
        self.accessed = self.index >= request.access_index
        self.coin = request.heads if self.index >= request.coin_index else None

        self.moves = list(self.frame.first_swaps(self.swaps))  # of this frame, so far
        one_to_show = self.midway or len(self.moves) == 1
        self.move = self.moves[-1] if one_to_show else None

        earlier = request.moves_before(self.index)
        now = [(self.lineup.moved_by(move.line), move) for move in self.moves]
        jumped = self._final_orders(range(self.index))
        jumping = self._final_orders(range(self.index, self.index + 1))
        self.serving = list(jumping)  # the lists that serve the whole request in this frame
        self.lists_before = request.lists_before.after(earlier).with_orders(jumped)  # the frame
        self.lists = self.lists_before.after(now).with_orders(jumping)

        moves = earlier + now
        self.request_costs = {spec: self._cost(spec, moves) for spec in request.costs_before}
        self.costs = {
            spec: cost.plus(self.request_costs[spec]) for spec, cost in request.costs_before.items()
        }

    def _final_orders(self, indices: range) -> dict[str, Column]:
        """The orders of the lists that jump to their `FinalState` in one of these frames."""
        return {
            spec: state.order
            for spec, state in self.request.final_states.items()
            if self.request.serving_index(spec) in indices
        }

    def _cost(self, spec: str, moves: list[tuple[str, Move]]) -> Cost:
        """What the request has cost in one list so far, given all of its moves so far."""
        request = self.request
        if spec in request.final_states:
            return request.final_states[spec].cost if self.has_paid(spec) else Cost()
        access = request.access_costs[spec] if self.accessed else 0
        return Cost(access, sum(move.paid for moved, move in moves if moved == spec))

    def has_paid(self, spec: str) -> bool:
        """Whether a list has paid for this request's access. Only such lists' costs compare."""
        if spec in self.request.final_states:
            return self.request.serving_index(spec) <= self.index
        return self.accessed or not self.number

    def move_in(self, spec: str) -> Move | None:
        """The one move that this frame shows in a list, if there is one."""
        if self.move is not None:
            return self.move if self.lineup.moved_by(self.move.line) == spec else None
        item = self.request.item
        if item is None or spec not in self.serving or self.request_costs[spec].paid_swaps:
            return None
        source, target = self.lists_before.position(spec, item), self.lists.position(spec, item)
        return Move(NOTE, item, source, target, 0) if target < source else None

    def setting(self, opt: int = 0) -> Setting:
        """What a claim's hypothesis and bound are judged by at this point, given OPT's cost."""
        lineup, pred = self.lineup, self.costs[PRED]
        return Setting(
            n=len(lineup.names),
            k=lineup.k,
            cost_model=lineup.cost_model,
            requests=self.number,
            pred_swaps=pred.paid_swaps,
            pred=lambda: pred.total,
            opt=lambda: opt,
        )

    @property
    def variables(self) -> dict[str, int]:
        """The algorithm's variables that this request has set so far, by name."""
        finished = self.request.frames[: self.index if self.midway else self.index + 1]
        names = self.lineup.algorithm.variables
        return {names[note.source]: note.target for frame in finished for note in frame.notes}

    @property
    def served(self) -> int:
        """How many requests are over."""
        return self.number if self.ends_request else self.number - 1

    @property
    def subject(self) -> int | None:
        """The item that the frame is about: the one that moves, or else the requested one."""
        return self.move.item if self.move else self.request.item
