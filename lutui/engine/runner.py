"""An algorithm part-way through a trace, whether built in or a user's own."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import nullcontext
from fractions import Fraction
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lutui.engine.batch import Batch, Charges, Cost
from lutui.engine.coins import Coins, Outcomes
from lutui.engine.compiled import fast, work_of
from lutui.engine.compiled.chunks import Chunks, items_of
from lutui.engine.compiled.columns import clone, column, get, narrowed, put
from lutui.engine.moves import (
    ACCESS,
    FREE_MOVE,
    PAID_MOVE,
    Log,
    Move,
    begin_branch,
    depth_of_moves,
    end_branch,
    logged_moves,
    new_log,
    record,
    record_reordering,
)
from lutui.support.errors import TooLarge

MAX_LOGGED_SWAPS = 15_000_000  # of PRED's, on one request; each takes up to 120 bytes
SPARE_ROWS = 2**16  # in a log, so that it holds many requests and still fits the cache
WORTH_NARROWING = 500  # requests


class Runner(ABC):
    """Serves one trace, with one run's coins."""

    randomized: bool  # whether its costs can depend on the seed
    scanned = 2**16  # serving one request is at worst like a compiled pass over so many positions

    @abstractmethod
    def serve(self, batch: Batch, coins: Coins) -> Charges:
        """Serve the next requests, and return each one's cost."""

    def expected_costs(self, batch: Batch) -> NDArray[np.float64] | None:
        """Serve the batch, and return each request's expected cost; None if no formula gives it."""
        return None

    @abstractmethod
    def order(self) -> NDArray[Any]:
        """The items, front to back."""


class Rewindable(Runner):
    """A runner that the app can show move by move, and go back to."""

    @abstractmethod
    def step(self, request: Batch, coins: Coins) -> list[Move]:
        """Serve one request, and return all that it did."""

    def logs(self, batch: Batch, coins: Coins) -> Iterator[Log]:
        """Serve the batch, and yield logs of every branch, those only tried too.

        Each log replaces the last. Only an algorithm with claims about steps needs this.
        """
        raise NotImplementedError

    @abstractmethod
    def copy(self) -> Self: ...


class Branch(NamedTuple):
    """One outcome of the coins of a request, with what comes of it."""

    chance: Fraction
    state: "State"  # afterwards
    cost: int
    log: Log | None = None  # of this one branch, if that was asked for
    transition: Hashable = None  # for `State.confirm`, if the state needs confirming


class State(ABC):
    """An algorithm between two requests, from where every coin can be followed."""

    @abstractmethod
    def branches(self, request: Batch, logged: bool = False) -> Iterator[Branch]:
        """Serve one request with every outcome of its coins. This state does not change."""

    def branches_of_each(self, requests: Sequence[Batch], logged: bool) -> list[list[Branch]]:
        """The `branches` of several requests, any of which could come next."""
        return [list(self.branches(request, logged)) for request in requests]

    @abstractmethod
    def key(self) -> Hashable:
        """A value that is equal for states that will behave alike from here on."""

    @abstractmethod
    def order(self) -> NDArray[Any]:
        """The items, front to back."""

    def orders(self) -> Sequence[NDArray[Any]]:
        """Its own list, and then those that its algorithm steers by."""
        return [self.order().copy()]

    def confirm(self, path: Sequence[Hashable]) -> None:  # noqa: B027
        """Raise `TooLarge` unless a straight run makes these transitions, from the start."""


class KernelRunner(Rewindable, State):
    """A built-in algorithm: its state is a tuple of arrays, and it makes one random draw a request.

    A subclass gives `serve_with`. Its moves are then read off the list: paid swaps, the access, and
    a free move. One that has more to tell is a `LoggingRunner`.
    """

    def __init__(self, n: int, state: Any, chances: Sequence[Fraction] = (Fraction(1),)) -> None:
        self.n, self.state, self.chances = n, state, chances
        self.randomized = len(chances) > 1
        self.scanned = state[0].room if isinstance(state[0], Chunks) else n

    @abstractmethod
    def serve_with(self, batch: Batch, outcomes: Outcomes) -> Charges:
        """Serve the batch with these outcomes of the random draws."""

    def draw_outcomes(self, coins: Coins, start: int, stop: int) -> Outcomes:
        """The random outcomes of the requests from `start` to before `stop`."""
        return coins.outcomes(self.chances, start, stop)

    def outcomes_for(self, request: Batch) -> Iterator[tuple[int, Fraction]]:
        """Each outcome that makes a difference to this request, with its chance."""
        return enumerate(self.chances)

    def serve(self, batch: Batch, coins: Coins) -> Charges:
        return self.serve_with(
            batch, self.draw_outcomes(coins, batch.first, batch.first + batch.size)
        )

    def step(self, request: Batch, coins: Coins) -> list[Move]:
        log = new_log(self.rows_for(request))
        self.serve_logged(
            request, int(self.draw_outcomes(coins, request.first, request.first + 1)[0]), log
        )
        return logged_moves(log)

    def branches(self, request: Batch, logged: bool = False) -> Iterator[Branch]:
        for outcome, chance in self.outcomes_for(request):
            runner = self.copy()
            if logged:
                log = new_log(self.rows_for(request))
                yield Branch(chance, runner, runner.serve_logged(request, outcome, log), log)
            else:
                access, swaps = runner.serve_with(request, self.as_outcomes(outcome))
                yield Branch(chance, runner, access.item() + swaps.item())

    def as_outcomes(self, outcome: int) -> Outcomes:
        """One outcome, in the form that `serve_with` takes."""
        return np.array([outcome], np.uint8)

    def logs(self, batch: Batch, coins: Coins) -> Iterator[Log]:
        outcomes = self.draw_outcomes(coins, batch.first, batch.first + batch.size)
        log = new_log(len(self.chances) * self.rows_for(batch) + SPARE_ROWS)
        for request, drawn in zip(batch.singles(), outcomes.tolist(), strict=True):
            for outcome in set(range(len(self.chances))) - {drawn}:
                self.copy().serve_logged(request, outcome, log, taken=False)
            self.serve_logged(request, drawn, log)
            if log[0] > SPARE_ROWS or request.first == batch.first + batch.size - 1:
                yield log
                log[0] = 0

    def rows_for(self, batch: Batch) -> int:
        """The rows that a log needs for any one branch of the batch."""
        return self.n + 3

    def serve_logged(self, request: Batch, outcome: int, log: Log, taken: bool = True) -> int:
        """Serve one request with this outcome, as a branch of the log. Returns its charge."""
        heading = begin_branch(log, request.first, outcome, taken)
        charged = self._serve_logged(request, outcome, log).total
        end_branch(log, heading, charged)
        return charged

    def _serve_logged(self, request: Batch, outcome: int, log: Log) -> Cost:
        """Serve one request, and log the moves that the lists before and after imply."""
        item, before = int(request.items[0]), self.order().copy()
        cost = self.serve_with(request, self.as_outcomes(outcome)).cost
        landed = int((self.order() == item).argmax()) + 1
        accessed = np.insert(np.delete(self.order(), landed - 1), cost.access - 1, item)
        if not np.array_equal(before, accessed):
            orders = column(before, filler=-1), column(accessed, filler=-1)
            fast(record_reordering, self.n / 50)(log, PAID_MOVE, *orders, self.n)
        record(log, ACCESS, item, cost.access, cost.access, 0)
        if landed != cost.access:
            record(log, FREE_MOVE, item, cost.access, landed, 0)
        return cost

    def order(self) -> NDArray[Any]:
        return items_of(self.state[0], self.n)

    def key(self) -> Hashable:
        # Equal lists may be cut into chunks differently.
        parts = (part.items() if isinstance(part, Chunks) else part for part in self.state)
        return b"".join(part.tobytes() for part in parts if isinstance(part, np.ndarray))

    def copy(self) -> Self:
        other = copy.copy(self)
        other.state = clone(self.state)
        return other


class LoggingRunner(KernelRunner):
    """An algorithm that logs its own moves, each under its line. A subclass gives two jitables."""

    # (state, batch, t, outcome, log or None) -> the access cost and the paid swaps
    serve_request: ClassVar[Callable[..., tuple[int, int]]]
    # (source, target, reach): they differ only by moves in the first `depth` places of each list
    copy_state: ClassVar[Callable[..., None]]
    fits_bytes = False  # its columns hold only numbers below 256, which is quicker

    def tried_outcomes(self) -> Outcomes:
        """The outcomes that `logs` tries on a copy, where they were not taken."""
        return np.arange(len(self.chances), dtype=np.uint8)

    def serve_with(self, batch: Batch, outcomes: Outcomes) -> Charges:
        charges = Charges.blank(batch.size)
        plain = _serving(type(self).serve_request)
        kernel = fast(plain, work_of(batch.size, self.n))
        in_bytes = self.fits_bytes and kernel is not plain and batch.size >= WORTH_NARROWING
        with narrowed(self.state, self.n) if in_bytes else nullcontext(self.state) as state:
            kernel(state, batch, outcomes, charges)
        return charges

    def logs(self, batch: Batch, coins: Coins) -> Iterator[Log]:
        outcomes = self.draw_outcomes(coins, batch.first, batch.first + batch.size)
        tried = self.tried_outcomes()
        spare = min(SPARE_ROWS, 64 * batch.size)
        log = new_log((len(tried) + 1) * self.rows_for(batch) + spare)
        kernel = _logging(type(self).serve_request, type(self).copy_state)
        kernel = fast(kernel, batch.size * (10 + self.n / 4))
        t = 0
        while t < batch.size:
            log[0] = 0
            t = kernel((self.state, clone(self.state)), batch, t, outcomes, tried, log, spare)
            yield log

    def rows_for(self, batch: Batch) -> int:
        swaps = int(batch.pred_swaps().max(initial=0))
        if swaps > MAX_LOGGED_SWAPS:
            raise TooLarge(f"PRED pays for {swaps:,} swaps on one request: too many to follow")
        return 3 * swaps + 3 * self.n + 24

    def _serve_logged(self, request: Batch, outcome: int, log: Log) -> Cost:
        return Cost(*type(self).serve_request(self.state, request, 0, outcome, log))


@cache
def _serving(serve_request: Callable[..., tuple[int, int]]) -> Callable[..., None]:
    """The kernel that serves a batch, a `serve_request` at a time."""

    def serve(state: Any, batch: Batch, outcomes: Outcomes, charges: Charges) -> None:
        for t in range(len(batch.items)):
            access, swaps = serve_request(state, batch, t, get(outcomes, t), None)
            put(charges.access, t, access)
            put(charges.paid_swaps, t, swaps)

    return serve


@cache
def _logging(
    serve_request: Callable[..., tuple[int, int]], copy_state: Callable[..., None]
) -> Callable[..., int]:
    """The kernel that serves a batch and logs every branch: those tried, then the one taken."""

    def serve(
        states: Any,
        batch: Batch,
        first: int,
        outcomes: Outcomes,
        tried: Outcomes,
        log: Log,
        spare: int,
    ) -> int:
        """Serve from request `first` on. Returns the first for which the log has no room.

        The actual and the trial state start equal.
        """
        depth = 1
        for t in range(first, len(batch.items)):
            if get(log, 0) > spare:
                return t
            for index in range(len(tried) + 1):
                taken = index == len(tried)
                outcome = get(outcomes, t) if taken else get(tried, index)
                if taken or outcome != get(outcomes, t):
                    if not taken:
                        copy_state(states[0], states[1], depth)
                        depth = 1
                    heading = begin_branch(log, batch.first + t, outcome, taken)
                    access, swaps = serve_request(states[0 if taken else 1], batch, t, outcome, log)
                    end_branch(log, heading, access + swaps)
                    depth = max(depth, depth_of_moves(log, heading + 1, get(log, 0)))
        return len(batch.items)

    return serve


def estimated_seconds(n: int, requests: int, scans: int = 0, plain: bool = False) -> float:
    """A rough, repeatable guess at one run's time, to order work and to share out a bar.

    `scans` counts the passes over the list on each request. `plain` is for a user's class.
    """
    nanoseconds = min(20 + n / 50, 150) + scans * (20 + n / 6) + (2_000 if plain else 0)
    return requests * nanoseconds / 1e9


def eps_coin(k: int) -> tuple[Fraction, Fraction]:
    """The chances of tails and heads, where heads has ε = 1/k."""
    return 1 - Fraction(1, k), Fraction(1, k)
