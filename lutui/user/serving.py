"""One run of a user's policy or predictor, in the process that holds it."""

import inspect
import io
import pickle
from array import array
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import chain, count
from numbers import Real
from types import CodeType, ModuleType
from typing import NamedTuple, TypeVar

import cloudpickle
import numpy as np

from lutui.engine import lazy
from lutui.engine.batch import Batch, Charges, Cost, batch_of, request_at
from lutui.engine.coins import Coins, Outcomes
from lutui.engine.compiled import fast
from lutui.engine.compiled.columns import Column, column, find, item_column
from lutui.engine.moves import ACCESS, FIRST_OWN_LINE, PRED_MOVE, PRED_SWAP, Move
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
from lutui.user.request import (
    ClassRun,
    ClassRunWithPred,
    PolicyRequest,
    Request,
    something_returned,
)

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


def _with_room(order: Column, n: int) -> Column:
    """A column of n items: this one, or if it is too short, one with new items at the back.

    It gets spare items too, so that a growing list is seldom copied.
    """
    if n <= np.count_nonzero(is_item := order != order[0]):
        return order
    items = order[is_item]
    return column(np.append(items, np.arange(len(items), 2 * n)), filler=-1)


class PredictorRun(ClassRun):
    """One run of a user's predictor, with lazy PRED trailing it."""

    def __init__(
        self, program: Program, constructor: Constructor, names: Sequence[str], coins: Coins
    ) -> None:
        super().__init__(names)
        self.program, self.predictor, self.coins = program, constructor(program), coins
        self.has_used_generators: Callable[[], bool] = bool
        self._raw_cost, self._tosses = Cost(), count()
        self._pred: Column | None = None  # until the first paid swap, it is the predictor's list

    def add_item(self, name: str) -> None:
        super().add_item(name)
        if self._pred is not None:
            self._pred = _with_room(self._pred, len(self.names))

    def pay(self, swaps: int) -> None:
        super().pay(swaps)
        if self._pred is None:
            self._pred = column(self.order(), filler=-1)

    def toss(self, chance: Fraction, earlier: int) -> bool:
        return self.coins.toss(chance, f"predictor {next(self._tosses)}")

    def predict(self, batch: Batch) -> tuple[Batch, Cost]:
        """The requests with lazy PRED's moves, and all that the predictor's own list has paid."""
        access, targets, starts, dropped = 0, list[int](), [0], array("i")
        for self.number, item in enumerate(batch.items.tolist(), batch.first + 1):
            heartbeat()
            request = Request(self, item, self.items.index(item) + 1, 0)
            try:
                if self.predictor.predict(request) is not None:
                    raise something_returned("predict")
            except FAILURES as error:
                raise self.program.explain(error, self.number) from error
            access += request._access or request.position
            # The lazy step leaves free moves as they are.
            targets.append(request.position if self._pred is None else self._trail(item, dropped))
            starts.append(len(dropped))
        self._raw_cost = self._raw_cost.plus(Cost(access, sum(self.swaps.values())))
        self.swaps.clear()
        moves = np.array(targets, np.int32), np.array(starts), np.array(dropped, np.int32)
        return Batch(batch.first, batch.items, *moves), self._raw_cost

    def _trail(self, item: int, dropped: "array[int]") -> int:
        """Take the lazy step, and add its dropped positions to `dropped`. Returns its `to`."""
        assert self._pred is not None
        n, raw = len(self.names), self._pred.copy()
        raw[1 : n + 1] = self.order()
        marks, scratch = np.zeros(len(raw), np.uint8), np.empty(n, np.int32)
        to, size = fast(lazy.trail, 1 + n / 100)(raw, self._pred, marks, item, scratch)
        dropped.frombytes(scratch[:size].tobytes())
        return to


def source_line(number: int) -> int:
    """The line under which a move is logged, if this line of the user's file made it."""
    return FIRST_OWN_LINE + number


class PolicyRun(ClassRunWithPred):
    """One run of a user's policy. PRED's list catches up only when it is asked for."""

    def __init__(
        self, program: Program, constructor: Constructor, names: Sequence[str], coins: Coins
    ) -> None:
        super().__init__(names)
        self.program, self.policy, self.coins = program, constructor(program), coins
        self.name, self.k = constructor.name, coins.k
        self.asked_pred = self.randomized = False
        self.has_used_generators: Callable[[], bool] = bool
        self.pred, self._pred_cost = item_column(len(names)), 0
        self._unfollowed = deque[Batch]()  # the requests that `pred` has yet to serve
        self._heads, self._tosses = array("q"), bytearray()  # its coins' outcomes
        self._logged: list[bytes] = []

    def add_item(self, name: str) -> None:
        super().add_item(name)
        self.pred = _with_room(self.pred, len(self.names))

    def coin_outcomes(self) -> tuple[Sequence[int], str]:
        """The indices of the requests on which it saw heads, and its own coins as 0s and 1s."""
        return self._heads, "".join(map(str, self._tosses))

    def log(self, line: int, item: int, source: int, target: int, cost: int) -> None:
        """Note a move if moves are logged: under its `source_line`, if the file has that line."""
        if self.moves is not None:
            frame = inspect.currentframe()
            while frame is not None and frame.f_code.co_filename != self.program.path:
                frame = frame.f_back
            line = line if frame is None else source_line(frame.f_lineno)
            super().log(line, item, source, target, cost)

    def potential(
        self, order: list[str], adversary: list[str], more: dict[str, object]
    ) -> Fraction | float:
        """The policy's potential as it is now, for these two lists."""
        with self.program.blame():
            value: Fraction | float = self.policy.potential(order, adversary, **more)
            if not (isinstance(value, Real) and abs(float(value)) < 1e100):
                raise ValueError(f"potential must return a finite number, not {value!r}")
        return value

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
        self._eps_coin = 0, False  # the last request that asked for it, and the answer
        self._unfollowed.append(batch)
        self.swaps.clear()
        accesses = self._serve(batch, logged)
        if batch.size == 1:  # or a live list would pile up a batch for every request
            self._follow_pred()
        swaps = np.zeros(batch.size, np.int64)
        for number, paid in self.swaps.items():
            swaps[number - batch.first - 1] = paid
        self.randomized = self.randomized or self.has_used_generators()
        return Charges(np.array(accesses, np.int64), swaps), self.randomized, override

    def _serve(self, batch: Batch, logged: bool) -> list[int]:
        """Hand the policy each request, and return the access costs."""
        serve, prepare = self.policy.serve, getattr(self.policy, "prepare", None)
        index_of, accesses, self.moves = self.items.index, [], None
        for self.number, item in enumerate(batch.items.tolist(), batch.first + 1):
            heartbeat()
            access = index_of(item) + 1
            request = PolicyRequest(self, item, access, access)
            if logged:
                self.moves, pred_move = self._pred_moves()
            try:
                if prepare is not None:
                    request._access = 0
                    if prepare(request) is not None:
                        raise something_returned("prepare")
                    access = request._access = request.position
                if self.moves is not None:
                    self.moves += Move(ACCESS, item, access, access, 0), *pred_move
                if serve(request) is not None:
                    raise something_returned("serve")
            except FAILURES as error:
                raise self.program.explain(error, self.number) from error
            accesses.append(access)
            if self.moves is not None:
                self._logged.append(array("i", chain.from_iterable(self.moves)).tobytes())
        return accesses

    def _pred_moves(self) -> tuple[list[Move], list[Move]]:
        """PRED's paid swaps on the request in hand, and its free move if it makes one."""
        self._follow_pred(self.number - 1)
        item, dropped, to = request_at(self._batch, self.number - self._batch.first - 1)
        swaps = []
        for slot in range(lazy.first_moved(dropped, to), to):
            source = lazy.origin(dropped, slot)
            swaps.append(Move(PRED_SWAP, int(self.pred[source]), source, slot, source - slot))
        y = find(self.pred, item)
        return swaps, [Move(PRED_MOVE, item, y, to, 0)] if to < y else []

    def _follow_pred(self, until: int | None = None) -> None:
        """Serve PRED's list up to the request with this number; by default, the one in hand."""
        until = self.number if until is None else until
        while self._unfollowed and (batch := self._unfollowed[0]).first < until:
            due = min(until - batch.first, batch.size)
            for t in range(due):
                heartbeat()
                self._pred_cost = sum(lazy.follow(self.pred, *request_at(batch, t)))
            self._unfollowed.popleft()
            if due < batch.size:
                self._unfollowed.appendleft(batch.part(due, batch.size))

    def pred_now(self) -> tuple[Column, int]:
        self.asked_pred = True
        self._follow_pred()
        return self.pred[1 : len(self.names) + 1], self._pred_cost

    def pred_position(self, item: int) -> int:
        self.asked_pred = True
        batch, t = self._batch, self.number - self._batch.first - 1
        if batch.items.item(t) == item:
            return batch.to.item(t)
        return find(self.pred_now()[0], item) + 1  # the class has kept an earlier request

    def heads(self) -> bool:
        if self._eps_coin[0] != self.number:
            self.randomized, first = True, self._batch.first
            if self._eps_coins is None:
                self._eps_coins = self.coins.heads(first, first + self._batch.size)
            outcome = bool(self._eps_coins[self.number - first - 1])
            if self._override is not None:
                outcome = self._override.answer(Fraction(1, self.k), outcome)
            if outcome:
                self._heads.append(self.number - 1)
            self._eps_coin = self.number, outcome
        return self._eps_coin[1]

    def toss(self, chance: Fraction, earlier: int) -> bool:
        self.randomized = True
        if (tossed := len(self._tosses)) < len(self.coins.tosses):  # a witness recorded it
            outcome = self.coins.tosses[tossed] == "1"
        else:
            outcome = self.coins.toss(chance, f"{self.number - 1} {earlier}")
        if self._override is not None:
            outcome = self._override.answer(chance, outcome)
        self._tosses.append(outcome)
        return outcome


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
    lists: tuple[bytes, bytes]  # its own and PRED's, with 32 bits for an item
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
        own, pred = self.order(), self.pred[1 : len(self.names) + 1]
        lists = own.astype(np.int32).tobytes(), pred.astype(np.int32).tobytes()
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
        own, pred = (np.frombuffer(saved, np.int32) for saved in snapshot.lists)
        self.rearrange(own)
        self.pred[1 : len(pred) + 1] = pred
        self._unfollowed.clear()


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
