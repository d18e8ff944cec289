"""The log of what an algorithm did. The app animates it, and the verifier checks it.

A log holds *branches*: one request, served with one outcome of the algorithm's random draw. A
branch is a heading row and then a row for each move or note, under the number of the line that made
it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.engine.compiled.columns import Column, find, get, jitable, put, rotate

# The lines that algorithms have in common. Each numbers any further ones from FIRST_OWN_LINE.
ACCESS, PAID_MOVE, FREE_MOVE, PRED_SWAP, PRED_MOVE, MTF_MOVE, FIRST_OWN_LINE = range(7)

OWN, PRED, MTF = range(3)  # the algorithm's list, and the two that it may steer by

HEADING = -1  # in place of a line
NOTE = -1  # in place of an item


@jitable
def list_of(line: int) -> int:
    """Which list a line moves."""
    return PRED if line in (PRED_SWAP, PRED_MOVE) else MTF if line == MTF_MOVE else OWN


class Move(NamedTuple):
    """In the list that `line` moves, `item` went forward from `source` to `target`.

    An access stays where it is. In a note, the variable numbered `source` became `target`.
    """

    line: int
    item: int
    source: int
    target: int
    paid: int  # the swaps charged for it


Log = NDArray[np.int64]  # the number of rows, then their fields
Row = tuple[int, int, int, int, int]  # a `Move`, as kernels hold it
FIELDS = len(Move._fields)


class LogFull(Exception):
    """More moves than any request should take: a loop does not end."""


def new_log(rows: int) -> Log:
    """An empty log with room for so many rows."""
    log = np.empty(1 + FIELDS * rows, np.int64)
    log[0] = 0
    return log


def rows_of(log: Log) -> NDArray[np.int64]:
    """The rows written so far, as a table with the fields of `Move`."""
    return log[1 : 1 + FIELDS * int(log[0])].reshape(-1, FIELDS)


def logged_moves(log: Log) -> list[Move]:
    """The moves and notes in a log, without its headings."""
    return [Move(*row) for row in rows_of(log).tolist() if row[0] != HEADING]


@jitable
def row_at(log: Log, index: int) -> Row:
    """The fields of one row, as in `Move`."""
    at = 1 + FIELDS * index
    return get(log, at), get(log, at + 1), get(log, at + 2), get(log, at + 3), get(log, at + 4)


@jitable
def record(log: Log | None, line: int, item: int, source: int, target: int, paid: int) -> None:
    """Add a row to the log, if there is a log."""
    if log is not None:
        at = 1 + FIELDS * get(log, 0)
        if at == len(log):
            raise LogFull
        put(log, 0, get(log, 0) + 1)
        put(log, at, line)
        put(log, at + 1, item)
        put(log, at + 2, source)
        put(log, at + 3, target)
        put(log, at + 4, paid)


@jitable
def note(log: Log | None, line: int, variable: int, value: int) -> None:
    """Log that a line set one of the algorithm's declared variables."""
    record(log, line, NOTE, variable, value, 0)


@jitable
def record_reordering(log: Log | None, line: int, order: Column, goal: Column, n: int) -> None:
    """Log the fewest paid swaps that turn `order` into `goal`, and make them."""
    for slot in range(1, n + 1):
        if get(order, slot) != get(goal, slot):
            source = find(order, get(goal, slot))
            record(log, line, get(goal, slot), source, slot, source - slot)
            rotate(order, source, slot)


@jitable
def begin_branch(log: Log, t: int, outcome: int, taken: bool) -> int:
    """Log a branch's heading, and return its row.

    `taken` is false for an outcome that is only tried, on a copy.
    """
    record(log, HEADING, t, outcome, 1 if taken else 0, 0)
    return int(get(log, 0) - 1)


@jitable
def end_branch(log: Log, heading: int, charged: int) -> None:
    """Write into the heading what the branch was charged."""
    put(log, FIELDS * (heading + 1), charged)


@jitable
def depth_of_moves(log: Log, start: int, end: int) -> int:
    """The deepest position, in any list, that these rows of one branch move an item from."""
    depth = 1
    for index in range(start, end):
        _, item, source, _, _ = row_at(log, index)
        depth = max(depth, 1 if item == NOTE else source)
    return depth


class Branches(NamedTuple):
    """The headings of a log, as columns."""

    t: NDArray[np.int64]  # the request's index in its trace
    outcome: NDArray[np.int64]
    taken: NDArray[np.int64]  # of a request's branches, the one that was taken comes last
    charged: NDArray[np.int64]  # the engine's own figure


def branches_in(log: Log) -> Branches:
    """The headings of the log's branches."""
    rows = rows_of(log)
    return Branches(*rows.take(np.flatnonzero(rows[:, 0] == HEADING), axis=0).T[1:].copy())
