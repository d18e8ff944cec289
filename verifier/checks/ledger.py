"""The closest call so far for each claim about single steps, kept where kernels can write it."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.alg import lemmas
from lutui.algorithms.alg.lemmas import Facts, Sides, inequality_i, inequality_ii, request_sides
from lutui.engine.machine.columns import get, put
from lutui.engine.machine.kernels import jitable
from lutui.verdicts import Claim

# A row is the share of the bound that was used, then where that happened and five numbers.
Ledger = NDArray[np.float64]
WIDTH = 7
ROW_CLAIMS = (lemmas.INVARIANT, lemmas.INVARIANT, *lemmas.REQUEST_CLAIMS, lemmas.CONFORMANCE)
ROW_I, ROW_II, FIRST_REQUEST_ROW, FAULT_ROW = 0, 1, 2, len(ROW_CLAIMS) - 1
ROWS = len(ROW_CLAIMS)


class Fault(IntEnum):
    ILLEGAL_MOVE = 0
    WRONG_CHARGE = 1
    WRONG_LISTS = 2
    ENDLESS = 3


_FAULTS = {
    Fault.ILLEGAL_MOVE: "a move from {} to {} is not one that the pseudocode allows",
    Fault.WRONG_CHARGE: "ALG was charged {} for what cost {}",
    Fault.WRONG_LISTS: "at position {} the engine's lists or |INV| do not follow from its moves",
    Fault.ENDLESS: "the repairs had not ended after {} moves",
}


def new_ledger() -> Ledger:
    ledger = np.zeros(ROWS * WIDTH)
    ledger[::WIDTH] = -1  # never tested
    return ledger


@jitable
def _note(ledger: Ledger, row: int, sides: Sides, where: int, numbers: tuple[int, ...]) -> None:
    left, right = sides
    share = get(ledger, row * WIDTH)
    if share <= 1 and (left > right or left > share * right):  # a first violation stays
        put(ledger, row * WIDTH, left / right if right else np.inf)
        put(ledger, row * WIDTH + 1, where)
        for index in range(len(numbers)):
            put(ledger, row * WIDTH + 2 + index, numbers[index])


@jitable
def note_item(ledger: Ledger, k: int, x: int, inv: int, z: int, where: int, line: int) -> None:
    """Check the invariant for the item at `x`, after the given line of the pseudocode."""
    _note(ledger, ROW_I, inequality_i(k, inv, x), where, (x, inv, z, line))
    _note(ledger, ROW_II, inequality_ii(k, x, z), where, (x, inv, z, line))


@jitable
def note_request(ledger: Ledger, k: int, facts: Facts, where: int) -> None:
    sides = request_sides(k, facts)
    for index in range(len(sides)):
        _note(ledger, FIRST_REQUEST_ROW + index, sides[index], where, facts[:])


@jitable
def note_fault(ledger: Ledger, fault: Fault, where: int, a: int, b: int, line: int) -> None:
    _note(ledger, FAULT_ROW, (1, 0), where, (fault.value + 0, a, b, line))


@jitable
def is_broken(ledger: Ledger) -> bool:
    broken = False
    for row in range(ROWS):
        broken |= get(ledger, row * WIDTH) > 1
    return broken


# The `line` of the entries: what had just run.
AFTER_ALGORITHM_2, AFTER_2_3, AFTER_3_3 = range(3)
_AFTER = ("Algorithm 2", "line 2.3", "line 3.3")


class Entry(NamedTuple):
    claim: Claim
    share: float
    where: int
    text: str
    heads: bool  # whether it takes heads to see it
    facts: Facts | None = None  # for a claim about a request


def entries(ledger: Ledger, k: int) -> dict[Claim, Entry]:
    """The closest call, or first violation, of each claim that was tested."""
    return {entry.claim: entry for entry in sorted(_rows(ledger, k), key=lambda e: e.share)}


def _rows(ledger: Ledger, k: int) -> Iterator[Entry]:
    for row, (share, *fields) in enumerate(ledger.reshape(ROWS, WIDTH).tolist()):
        where, *numbers = map(int, fields)
        claim, (a, b, c, line, _) = ROW_CLAIMS[row], numbers
        if share < 0:
            continue
        if claim in lemmas.REQUEST_CLAIMS:
            facts = Facts(*numbers)
            yield Entry(claim, share, where, lemmas.with_numbers(claim, k, facts), True, facts)
            continue
        eps_x = f"ε·x = {a}/{k}"
        if row == ROW_I:
            text = f"I: |INV| = {b} {'≥' if share > 1 else '<'} {eps_x}, after {_AFTER[line]}"
        elif row == ROW_II:
            text = f"II: {eps_x} {'>' if share > 1 else '≤'} z = {c}, after {_AFTER[line]}"
        else:
            text = _FAULTS[Fault(a)].format(b, c)
        yield Entry(claim, share, where, text, line == AFTER_3_3)
