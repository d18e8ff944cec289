"""Running a user's policy: a class with `serve(self, request)`, and perhaps `prepare`."""

import copy
import math
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from itertools import count
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from lutui.engine import lazy
from lutui.engine.algorithm import FREE_LINES, PAID_LINE, Algorithm, Line
from lutui.engine.batch import Batch, Charges, Cost, request_at
from lutui.engine.coins import Coins, Faces
from lutui.engine.machine.columns import item_column
from lutui.engine.moves import ACCESS, FREE_MOVE, PAID_MOVE, PRED_MOVE, PRED_SWAP, Move
from lutui.engine.runner import Branch, Runner
from lutui.engine.user.history import FailedAssertion, History
from lutui.engine.user.instance import Instance
from lutui.engine.user.loading import FAILURES, UserClass
from lutui.engine.user.request import Names, PolicyRequest, Toss, nothing_returned
from lutui.errors import TooLarge

MAX_FOLLOWED_COINS = 64  # in one request

_GENERATORS = {"default_rng", "Random", "RandomState", "SeedSequence", "PCG64"}
_SYSTEMS_DICE = {"SystemRandom", "secrets", "urandom", "uuid4"}


@dataclass(frozen=True)
class UserPolicy(Algorithm):
    user: UserClass

    lines: ClassVar[Mapping[int, Line]] = {
        PRED_SWAP: Line("", "PRED may pay for swaps", after_paid_swap=True),
        ACCESS: Line("", "access e, paying its position"),
        PRED_MOVE: Line("", "PRED may move e forward"),
        FREE_MOVE: FREE_LINES[FREE_MOVE]._replace(label="", code="request.move_to(…)"),
        PAID_MOVE: PAID_LINE._replace(label="", code="request.swap(…), request.reorder(…)"),
    }
    steers_by = ("pred",)
    compiles = False
    summary = "It is your own class."

    @property
    def reads_pred(self) -> bool:
        return any(word.startswith("predicted_") for word in self.user.loaded().origin.words)

    @property
    def has_own_generator(self) -> bool:
        """Of random numbers. One that is made and dropped again leaves no mark on the state."""
        origin = self.user.loaded().origin
        return bool(origin.draws or origin.words & (_GENERATORS | _SYSTEMS_DICE))

    @property
    def asserts(self) -> bool:
        return self.user.loaded().origin.asserts

    def start(self, names: Sequence[str], k: int) -> Runner:
        return UserRunner(Instance(self.user), names, k)


class UserRunner(Runner):
    def __init__(self, instance: Instance, names: Sequence[str], k: int) -> None:
        self.instance, self.names, self.k = instance, Names(names), k
        self.list, self.pred = item_column(len(names)), item_column(len(names))
        self.randomized = False  # until it asks for a coin
        self.clock = 0  # once it has asked for a request's number, time is part of its state
        self.asked_pred = False  # until then, no other prediction would have made a difference
        self.overrule: Callable[[Fraction, bool], bool] | None = None  # hears each coin it asks for
        self._tossed = 0  # of its own coins
        self._history: History | None = None  # kept only for a class that asserts

    def add_item(self, name: str) -> None:
        self.list, self.pred = self.names.add(name, self.list, self.pred)

    def step(self, request: Batch, coins: Coins) -> list[Move]:
        moves: list[Move] = []
        self.serve(request, coins, moves)
        return moves

    def orders(self) -> Sequence[NDArray[Any]]:
        return self.order().copy(), self.pred[1 : len(self.names.of) + 1].copy()

    def serve(self, batch: Batch, coins: Coins, moves: list[Move] | None = None) -> Charges:
        heads = cache(partial(coins.heads, batch.first, batch.first + batch.size))
        tosses = self._remember(batch, heads, coins.seed)

        def toss(t: int, numbers: Iterator[int], chance: Fraction | None) -> bool:
            self.randomized = True
            if chance is None:
                if self.overrule:
                    heads()[t] = self.overrule(eps, bool(heads()[t]))
                return bool(heads()[t])
            label = f"{batch.first + t} {next(numbers)}"
            recorded = coins.tosses[self._tossed : self._tossed + 1]
            fell = recorded == "1" if recorded else coins.toss(chance, label)
            tosses.append(self.overrule(chance, fell) if self.overrule else fell)
            self._tossed += 1
            return bool(tosses[-1])

        charges, eps = Charges.blank(batch.size), Fraction(1, self.k)
        self.instance.seed(coins)
        with self.instance.running():
            for t in range(batch.size):
                cost = self._serve_one(batch, t, partial(toss, t, count()), moves)
                charges.access[t], charges.paid_swaps[t] = cost
        self.randomized |= self.instance.has_rolled
        return charges

    def branches(self, request: Batch, logged: bool = False) -> Iterator[Branch]:
        # Serve the request again and again, each time forcing other answers to its coins.
        scripts: deque[list[bool]] = deque([[]])
        while scripts:
            yield self._branch(request, scripts.popleft(), scripts)

    def _branch(self, request: Batch, script: list[bool], others: deque[list[bool]]) -> Branch:
        runner, chances, heads = self.copy(), list[Fraction](), np.zeros(1, np.uint8)
        tosses = runner._remember(request, lambda: heads)

        def toss(asked: Fraction | None) -> bool:
            chance = Fraction(1, self.k) if asked is None else asked
            if len(chances) == len(script):
                others.append([*script, True])
                # Past the limit they fall fairly, or a loop that waits for True would never end.
                beyond = len(script) >= MAX_FOLLOWED_COINS
                script.append(beyond and Coins(self.k).toss(chance, str(len(script))))
            answer = script[len(chances)]
            chances.append(chance if answer else 1 - chance)
            (heads.fill if asked is None else tosses.append)(answer)
            return answer

        with runner.instance.running():
            cost = runner._serve_one(request, 0, toss)
        if runner.instance.has_rolled:
            raise TooLarge(
                f"{self.instance.user.name} uses the global dice, which cannot be followed; "
                "draw all its randomness from request.coin"
            )
        if len(script) > MAX_FOLLOWED_COINS:
            raise TooLarge(f"request {request.first + 1} tosses too many coins to follow")
        return Branch(math.prod(chances, start=Fraction(1)), runner, cost.total)

    def _remember(self, batch: Batch, heads: Callable[[], Faces], seed: int = 0) -> bytearray:
        """Returns where to note the answers to its own coins."""
        served = History(self._history, batch, heads, bytearray(), seed)
        self._history = served if self.instance.asserts else None
        return served.tosses

    def _serve_one(self, batch: Batch, t: int, toss: Toss, moves: list[Move] | None = None) -> Cost:
        item, dropped, to = request_at(batch, t)
        if moves is not None:
            for slot in range(lazy.first_moved(dropped, to), to):
                source = lazy.origin(dropped, slot)
                moves.append(Move(PRED_SWAP, int(self.pred[source]), source, slot, source - slot))
        y, pred_swaps = lazy.follow(self.pred, item, dropped, to)
        number, pred_cost = batch.first + t + 1, y + pred_swaps
        request = PolicyRequest(
            number, item, self.list, self.names, toss, k=self.k, pred=self.pred, pred_cost=pred_cost
        )
        request._moves = moves
        policy = self.instance.object
        try:
            if hasattr(policy, "prepare"):
                nothing_returned(policy.prepare(request), "prepare")
            access = request._accessed()
            if moves is not None and to < y:
                moves.append(Move(PRED_MOVE, item, y, to, 0))
            nothing_returned(policy.serve(request), "serve")
        except FAILURES as error:
            failure = self.instance.user.explain(error, number)
            if isinstance(error, AssertionError) and self._history is not None:
                about = number, self._history, self.names.of, self.k
                failure = FailedAssertion(str(failure), *about)
            raise failure from error
        self.asked_pred |= request._asked_pred
        self.clock = number if request._told_the_time or self.clock else 0
        return Cost(access, request._swaps)

    def order(self) -> NDArray[Any]:
        return self.list[1 : len(self.names.of) + 1]

    def key(self) -> Hashable:
        return self.list.tobytes(), self.pred.tobytes(), self.clock, self.instance.frozen()

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.list, twin.pred = self.list.copy(), self.pred.copy()
        twin.instance = self.instance.copy()
        return twin
