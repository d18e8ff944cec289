"""Going back and forth through one straight run of a user's class, by its recorded moves."""

import copy
import threading
from array import array
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from numpy.typing import NDArray

from lutui import progress
from lutui.engine.batch import Batch, Charges
from lutui.engine.coins import Coins
from lutui.engine.machine.columns import item_column, rotate
from lutui.engine.moves import ACCESS, FIELDS, OWN, Move, list_of
from lutui.engine.runner import Rewindable
from lutui.errors import InputError
from lutui.user.policy import UserPolicy

MOST_AT_ONCE = 512  # requests


class _Recording:
    """The moves of a run, which gets only as far as it has been asked to."""

    def __init__(self, policy: UserPolicy, names: Sequence[str], k: int) -> None:
        self.runner, self._lock = policy.start(names, k), threading.Lock()
        self._fields, self._ends = array("i"), array("q", [0])  # where each request's fields end
        self._failure: InputError | None = None

    def __len__(self) -> int:
        return len(self._ends) - 1

    def moves(self, index: int) -> list[Move]:
        fields = self._fields[self._ends[index] : self._ends[index + 1]]
        return [Move(*fields[at : at + FIELDS]) for at in range(0, len(fields), FIELDS)]

    def extend(self, batch: Batch, coins: Coins) -> None:
        """Record up to the end of a batch that starts within what is recorded."""
        while len(self) < batch.first + batch.size:
            with progress.holding(self._lock, "Running your class"):
                if len(self) >= batch.first + batch.size:  # another thread got there meanwhile
                    return
                if self._failure is not None:
                    raise self._failure
                # A crash loses the requests that it came with, so early parts are short.
                start, size = len(self) - batch.first, min(1 + len(self) // 16, MOST_AT_ONCE)
                self._record(batch.part(start, start + size), coins)

    def _record(self, batch: Batch, coins: Coins) -> None:
        try:
            self.runner.serve(batch, coins, logged=True)
        except InputError as error:
            self._failure = error
        with suppress(InputError):  # it has crashed
            for fields in self.runner.started(coins).take_moves():
                self._fields.frombytes(fields)
                self._ends.append(len(self._fields))


class RecordedRunner(Rewindable):
    """Replays a recording, which its copies share."""

    def __init__(self, policy: UserPolicy, names: Sequence[str], k: int) -> None:
        self._recording, self._n = _Recording(policy, names, k), len(names)
        self._list, self.randomized = item_column(self._n), False

    def serve(self, batch: Batch, coins: Coins) -> Charges:
        self._recording.extend(batch, coins)
        self.randomized = self._recording.runner.randomized
        charges = Charges.blank(batch.size)
        for t in range(batch.size):
            own = [m for m in self._recording.moves(batch.first + t) if list_of(m.line) == OWN]
            for move in own:
                if move.line == ACCESS:
                    charges.access[t] = move.source
                else:
                    rotate(self._list, move.source, move.target)
            charges.paid_swaps[t] = sum(move.paid for move in own)
        return charges

    def step(self, request: Batch, coins: Coins) -> list[Move]:
        self.serve(request, coins)
        return self._recording.moves(request.first)

    def order(self) -> NDArray[Any]:
        return self._list[1 : self._n + 1]

    def copy(self) -> Self:
        clone = copy.copy(self)
        clone._list = self._list.copy()
        return clone
