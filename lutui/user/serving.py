"""One run of a user's policy or predictor, in the process that holds it."""

import inspect
import io
import pickle
from array import array
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import chain, count
from numbers import Real
from types import CodeType, ModuleType
from typing import Any, NamedTuple, TypeVar

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from lutui.engine import lazy
from lutui.engine.batch import Batch, Charges, Cost, batch_of, request_at
from lutui.engine.coins import Coins, Outcomes
from lutui.engine.compiled import fast
from lutui.engine.compiled.columns import item_column
from lutui.engine.moves import PRED_MOVE, PRED_SWAP, Move
from lutui.support.errors import TooLarge
from lutui.support.forks import heartbeat
from lutui.user.loading import (
    FAILURES,
    ClassFailure,
    Constructor,
    Program,
    generator_states,
    import_file,
    seed_generators,
)
from lutui.user.overrides import MAX_FOLLOWED_COINS, CoinOverride, Script
from lutui.user.request import Names, PolicyRequest, Request, nothing_returned

PlainRequest = tuple[int, tuple[int, ...], int]  # the item, PRED's dropped positions, its target

Run = TypeVar("Run", bound="PredictorRun | PolicyRun")

MAX_OUTCOMES = 2**16  # of one request


def import_seeded(path: str, source: bytes) -> Program:
    """Import a file, noting which of the global random generators it seeds or uses."""
    seed_generators("")
    before, program = generator_states(), import_file(path, source)
    pairs = zip(before, generator_states(), strict=True)
    pythons, numpys = (after if after != old else None for old, after in pairs)
    return program._replace(seeded=(pythons, numpys))


def handed_over(path: str, kind: type) -> Program:
    """The program for a script's class. Loading it here spares each fork this module's import."""
    return Program(path, {kind.__name__: kind})


def start_seeded(
    program: Program,
    kind: Callable[..., Run],
    constructor: Constructor,
    names: Sequence[str],
    coins: Coins,
) -> Run:
    """Start a run whose global random generators follow its seed.

    One that the file has seeded stays so in the first run. The other runs must be independent.
    """
    seed_generators(f"{coins.seed} {coins.run}", None if coins.run else program.seeded)
    unused, run = generator_states(), kind(program, constructor, names, coins)
    run.has_used_generators = lambda: generator_states() != unused
    return run


class PredictorRun:
    """One run of a user's predictor, with lazy PRED trailing it."""

    def __init__(
        self, program: Program, constructor: Constructor, names: Sequence[str], coins: Coins
    ) -> None:
        self.program, self.predictor, self.names = program, constructor(program), Names(names)
        self.raw, self.pred = item_column(len(names)), item_column(len(names))
        self.has_used_generators: Callable[[], bool] = bool
        self.toss, self.raw_cost = partial(_predictors_toss, coins, count()), Cost()

    def add_item(self, name: str) -> None:
        """Put a new item at the back of the lists."""
        self.raw, self.pred = self.names.add(name, self.raw, self.pred)

    def predict(self, batch: Batch) -> tuple[Batch, Cost]:
        """The requests with lazy PRED's moves, and all that the predictor's own list has paid."""
        n, starts, dropped = len(self.names.of), np.zeros(batch.size + 1, np.int64), array("i")
        marks, scratch = np.zeros(len(self.raw), np.uint8), np.empty(n, np.int32)
        for t, item in enumerate(batch.items.tolist()):
            heartbeat()
            request = Request(batch.first + t + 1, item, self.raw, self.names, self.toss)
            try:
                nothing_returned(self.predictor.predict(request), "predict")
            except FAILURES as error:
                raise self.program.explain(error, batch.first + t + 1) from error
            self.raw_cost = self.raw_cost.plus(Cost(request._accessed(), request._swaps))
            if self.raw_cost.paid_swaps:
                trail = fast(lazy.trail, 1 + n / 100)
                batch.to[t], size = trail(self.raw, self.pred, marks, item, scratch)
                dropped.frombytes(scratch[:size].tobytes())
            else:  # the lazy step leaves free moves as they are
                batch.to[t] = request.position
                lazy.follow(self.pred, item, scratch[:0], request.position)
            starts[t + 1] = len(dropped)
        return batch._replace(starts=starts, dropped=np.array(dropped, np.int32)), self.raw_cost


def _predictors_toss(coins: Coins, numbers: Iterator[int], chance: Fraction | None) -> bool:
    """Toss a predictor's next coin."""
    assert chance is not None  # a predictor has no ε-coin
    return coins.toss(chance, f"predictor {next(numbers)}")


class PolicyRun:
    """One run of a user's policy, beside PRED's list."""

    def __init__(
        self, program: Program, constructor: Constructor, names: Sequence[str], coins: Coins
    ) -> None:
        self.program, self.policy, self.coins = program, constructor(program), coins
        self.names, self.name = Names(names), constructor.name
        self.list, self.pred = item_column(len(names)), item_column(len(names))
        self.asked_number = self.asked_pred = self.randomized = False
        self.has_used_generators: Callable[[], bool] = bool
        self._heads, self._tosses = array("q"), bytearray()  # its coins' outcomes
        self._logged: list[bytes] = []

    def add_item(self, name: str) -> None:
        """Put a new item at the back of the lists."""
        self.list, self.pred = self.names.add(name, self.list, self.pred)

    def order(self) -> NDArray[Any]:
        return self.list[1 : len(self.names.of) + 1]

    def coin_outcomes(self) -> tuple[Sequence[int], str]:
        """The indices of the requests on which it saw heads, and its own coins as 0s and 1s."""
        return self._heads, "".join(map(str, self._tosses))

    def take_moves(self) -> Sequence[bytes]:
        """The moves of each request that was logged since the last call, as 32-bit fields."""
        taken, self._logged = self._logged, []
        return taken

    def serve(
        self, batch: Batch, override: CoinOverride | None, logged: bool
    ) -> tuple[Charges, bool, CoinOverride | None]:
        """Serve the batch. Returns the charges, whether it is randomized, and the override."""
        self._override, self._batch = override, batch
        self._eps_coins: Outcomes | None = None
        charges = Charges.blank(batch.size)
        for t in range(batch.size):
            heartbeat()
            self._index, self._tossed_before = batch.first + t, len(self._tosses)
            moves: list[Move] | None = [] if logged else None
            charges.access[t], charges.paid_swaps[t] = self._serve(*request_at(batch, t), moves)
            if moves is not None:
                self._logged.append(array("i", chain.from_iterable(moves)).tobytes())
        self.randomized = self.randomized or self.has_used_generators()
        return charges, self.randomized, override

    def _serve(
        self, item: int, dropped: lazy.Dropped, to: int, moves: list[Move] | None
    ) -> tuple[int, int]:
        """Serve one request, adding to `moves` if given. Returns the access cost and paid swaps."""
        if moves is not None:
            for slot in range(lazy.first_moved(dropped, to), to):
                source = lazy.origin(dropped, slot)
                moves.append(Move(PRED_SWAP, int(self.pred[source]), source, slot, source - slot))
        y, pred_swaps = lazy.follow(self.pred, item, dropped, to)
        about = self._index + 1, item, self.list, self.names, self._toss
        request = PolicyRequest(*about, k=self.coins.k, pred=self.pred, pred_cost=y + pred_swaps)
        request._moves, request._file = moves, self.program.path
        try:
            if hasattr(self.policy, "prepare"):
                nothing_returned(self.policy.prepare(request), "prepare")
            access = request._accessed()
            if moves is not None and to < y:
                moves.append(Move(PRED_MOVE, item, y, to, 0))
            nothing_returned(self.policy.serve(request), "serve")
        except FAILURES as error:
            raise self.program.explain(error, self._index + 1) from error
        self.asked_pred |= request._asked_pred
        self.asked_number |= request._asked_number
        return access, request._swaps

    def potential(
        self, order: list[str], adversary: list[str], more: dict[str, object]
    ) -> Fraction | float:
        """The policy's potential as it is now, for these two lists."""
        with self.program.blame():
            value: Fraction | float = self.policy.potential(order, adversary, **more)
            if not (isinstance(value, Real) and abs(float(value)) < 1e100):
                raise ValueError(f"potential must return a finite number, not {value!r}")
        return value

    def _toss(self, chance: Fraction | None) -> bool:
        """Toss a coin of its own with this chance, or with None the request's ε-coin."""
        self.randomized = True
        if self._override is None:
            outcome = self._seeded_toss(chance)
        else:
            seeded = partial(self._seeded_toss, chance)
            outcome = self._override.answer(chance or Fraction(1, self.coins.k), seeded)
        if chance is not None:
            self._tosses.append(outcome)
        elif outcome:
            self._heads.append(self._index)
        return outcome

    def _seeded_toss(self, chance: Fraction | None) -> bool:
        """The outcome that the seed, or a witness, gives a coin. None is the ε-coin."""
        if chance is None:
            first = self._batch.first
            if self._eps_coins is None:
                self._eps_coins = self.coins.heads(first, first + self._batch.size)
            return bool(self._eps_coins[self._index - first])
        if (tossed := len(self._tosses)) < len(self.coins.tosses):  # a witness recorded it
            return self.coins.tosses[tossed] == "1"
        return self.coins.toss(chance, f"{self._index} {tossed - self._tossed_before}")


class Transition(NamedTuple):
    """One request, with the answers to the policy's coins, and what came of it."""

    request: PlainRequest
    answers: tuple[bool, ...]
    chances: tuple[Fraction, ...]  # of those answers
    moves: bytes = b""
    cost: int = 0


class Snapshot(NamedTuple):
    """A policy between requests."""

    pickled: bytes  # `self`
    lists: tuple[bytes, bytes]  # its own and PRED's, as columns
    key: Hashable  # equal for objects that behave alike
    # Whether the class has asked for these in any state so far, so that they tell states apart.
    needs_time: bool
    needs_pred: bool


class CopyingRun(PolicyRun):
    """Serves requests from copies of `self`. Classes, code and globals are not copied."""

    def first_snapshot(self) -> Snapshot:
        """The snapshot before any request. Call it first: it notes what copies must share."""
        self._shared: dict[int, object] = {}  # by id
        for member in (m for kind in type(self.policy).__mro__ for m in vars(kind).values()):
            reached = member, *getattr(member, "__globals__", {}).values()
            self._shared |= {id(value): value for value in reached}
        self._declared: dict[Hashable, int] | None = None  # numbers the values of its `state()`
        with suppress(AttributeError, TypeError, ValueError):
            inspect.signature(self.policy.state).bind()
            self._declared = {}
        return self._snapshot()

    def branches(
        self, snapshot: Snapshot, index: int, requests: Sequence[PlainRequest]
    ) -> list[list[tuple[Transition, Snapshot | None]]]:
        """Serve each request from the snapshot with each outcome. A failure has no snapshot."""
        found = [self._outcomes(snapshot, index, request) for request in requests]
        if self.randomized and self.has_used_generators():
            raise TooLarge(
                f"{self.name} uses the generator of random or numpy.random, which cannot be "
                "followed; draw all its randomness from request.coin"
            )
        return found

    def _outcomes(
        self, snapshot: Snapshot, index: int, request: PlainRequest
    ) -> list[tuple[Transition, Snapshot | None]]:
        """Serve one request from the snapshot with each outcome of its coins."""
        batch, scripts = batch_of([request])._replace(first=index), deque([list[bool]()])
        found: list[tuple[Transition, Snapshot | None]] = []
        while scripts:
            self._restore(snapshot)
            script = Script(scripts.popleft())
            try:
                cost = self.serve(batch, script, logged=True)[0].cost.total
            except ClassFailure:
                return [(Transition(request, tuple(script.answers), ()), None)]
            answers, chances = tuple(script.answers), tuple(script.chances)
            if len(answers) > MAX_FOLLOWED_COINS or len(found) > MAX_OUTCOMES:
                raise TooLarge(f"request {index + 1} tosses too many coins to follow")
            scripts += ([*answers[:at], True] for at in range(len(script.script), len(answers)))
            step = Transition(request, answers, chances, self.take_moves()[0], cost)
            found.append((step, self._snapshot()))
        return found

    def potentials(
        self, snapshot: Snapshot, order: list[str], others: list[list[str]], more: dict[str, object]
    ) -> list[Fraction | float]:
        """The policy's potential in this state, for each of the adversary's lists."""
        self._restore(snapshot)
        return [self.potential(order.copy(), each, more) for each in others]

    def _snapshot(self) -> Snapshot:
        """A snapshot of the policy and the lists as they are now."""
        key: Hashable
        key = pickled = self._pickled(self.policy)
        if self._declared is not None:
            with self.program.blame():
                state = self.policy.state()
            try:
                key = self._declared.setdefault(state, len(self._declared))
            except TypeError:  # a list or a dict, say
                key = self._pickled(state)
        lists = self.list.tobytes(), self.pred.tobytes()
        needs_time = self.asked_number and self._declared is None
        return Snapshot(pickled, lists, key, needs_time, self.asked_pred)

    def _pickled(self, value: object) -> bytes:
        """The value as bytes, in which classes, code and globals are only referred to."""
        pickler = _Pickler(buffer := io.BytesIO())
        pickler.shared = self._shared
        try:
            pickler.dump(value)
        except Exception as error:
            raise TooLarge(f"{self.name} cannot be copied: {error}") from None
        return buffer.getvalue()

    def _restore(self, snapshot: Snapshot) -> None:
        """Make the policy and the lists those of the snapshot."""
        unpickler = _Unpickler(io.BytesIO(snapshot.pickled))
        unpickler.shared = self._shared
        try:
            self.policy = unpickler.load()
        except Exception as error:
            raise TooLarge(f"{self.name} cannot be copied: {error}") from None
        for column, saved in zip((self.list, self.pred), snapshot.lists, strict=True):
            column[:] = np.frombuffer(saved, column.dtype)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles an object, but only refers to classes, code and the values in `shared`."""

    shared: dict[int, object]

    def persistent_id(self, value: object) -> int | None:
        """The key by which a shared value is referred to; None for one to be copied."""
        if isinstance(value, type | ModuleType | CodeType):
            self.shared[id(value)] = value
        return id(value) if id(value) in self.shared else None


class _Unpickler(pickle.Unpickler):
    """Reads what `_Pickler` wrote."""

    shared: dict[int, object]

    def persistent_load(self, key: int) -> object:
        """The shared value with this key."""
        return self.shared[key]
