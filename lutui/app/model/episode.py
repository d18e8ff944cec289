"""One request, cut into frames: a frame is one line of pseudocode, run once."""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

from lutui.algorithms.alg import AlgRunner
from lutui.algorithms.alg.lemmas import Facts
from lutui.algorithms.alg.lists import Line, Move
from lutui.algorithms.alg.recount import facts_of
from lutui.app.model.board import Board, Order
from lutui.app.model.names import ALG, LABELS, MTF, PRED
from lutui.app.model.run import Run
from lutui.engine.batch import Cost
from lutui.errors import InputError

LONGEST_LOOP = 12  # frames; stepping by line skips the middle of a longer one


class Beat(Enum):
    """The frames in which none of the three lists moves."""

    START = auto()
    LAZY = auto()
    ACCESS = auto()
    COIN = auto()
    RIVALS = auto()


class Frame(NamedTuple):
    line: Line | Beat
    move: Move | None = None  # None where the line finds nothing to do
    turn: int = 1  # of its loop's `turns`
    turns: int = 1

    @property
    def skipped(self) -> bool:
        return self.turns > LONGEST_LOOP and 3 < self.turn < self.turns

    @property
    def swaps(self) -> int:
        """The steps that it takes by swap."""
        return max(self.move.source - self.move.target, 1) if self.move else 1

    @property
    def repairs(self) -> bool:
        return self.move is not None and self.move.paid > 0 and self.line is not Line.PRED_SWAP


class Outcome(NamedTuple):
    """Where a request leaves a rival."""

    order: Order
    cost: Cost


class Episode:
    """Number 0 is the start, before any request."""

    def __init__(self, run: Run, number: int) -> None:
        self.run, self.number = run, number
        self.frames = [Frame(Beat.START)]
        self.item: int | None = None
        self.facts: Facts | None = None
        self.heads = False
        self.outcomes: dict[str, Outcome] = {}

        served = max(number - 1, 0)
        marks = {spec: run.tracks[spec].after(served) for spec in LABELS}
        alg = marks[ALG].runner.copy()
        assert isinstance(alg, AlgRunner)
        orders = dict(zip((ALG, PRED, MTF), alg.orders(), strict=True))
        for spec in run.rivals:
            try:
                before, after = run.tracks[spec].after(served), run.tracks[spec].after(number)
            except InputError:  # the track tells why
                continue
            marks[spec], orders[spec] = before, before.runner.order()
            self.outcomes[spec] = Outcome(after.runner.order(), after.cost)
        self.board = Board(run.k, orders)
        self.costs = {spec: mark.cost for spec, mark in marks.items()}

        if number:
            request = run.scenario.prediction.batch.part(served, number)
            self.item, self.facts = int(request.items[0]), facts_of(alg, request)
            self.heads = bool(run.scenario.coins().heads(served, number)[0])
            self.frames = list(self._frames(alg.step(request, self.heads)[1]))

    def _frames(self, moves: list[Move]) -> Iterator[Frame]:
        lazy = [move for move in moves if move.line < Line.PRED_MOVE]
        by_line = {line: list(run) for line, run in groupby(moves[len(lazy) :], lambda m: m.line)}

        def frames_of(line: Line) -> list[Frame]:
            return _loop(by_line.get(line, [])) or [Frame(line)]

        if lazy:
            yield from [Frame(Beat.LAZY), *_loop(lazy)]
        yield from [Frame(Beat.ACCESS), *frames_of(Line.PRED_MOVE)]
        if Line.PRED_MOVE in by_line or Line.FOLLOW in by_line:
            yield from frames_of(Line.FOLLOW)
        if Line.FOLLOW in by_line:
            yield from frames_of(Line.REPAIR_II)
        yield Frame(Beat.COIN)
        if self.heads:
            for line in Line.MTF_MOVE, Line.RESCUE, Line.REPAIR_I:
                yield from frames_of(line)
        if self.outcomes:
            yield Frame(Beat.RIVALS)

    def index_of(self, beat: Beat) -> int:
        """Its frame, or one past the last."""
        found = (index for index, frame in enumerate(self.frames) if frame.line is beat)
        return next(found, len(self.frames))


def _loop(moves: list[Move]) -> list[Frame]:
    return [
        Frame(move.line, move if move.source > move.target else None, turn, len(moves))
        for turn, move in enumerate(moves, 1)
    ]
