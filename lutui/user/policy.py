"""A user's policy as an algorithm: a class with `serve(self, request)`, and perhaps `prepare`."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from lutui.engine.algorithm import FREE_LINES, PAID_LINE, Algorithm, Display, Line
from lutui.engine.batch import Batch, Charges, batch_of, request_at
from lutui.engine.coins import Coins
from lutui.engine.moves import ACCESS, FREE_MOVE, PAID_MOVE, PRED_MOVE, PRED_SWAP
from lutui.engine.runner import Branch, Runner, State
from lutui.support.errors import InputError, TooLarge
from lutui.user.classes import UserClass
from lutui.user.loading import ClassFailure
from lutui.user.overrides import CoinOverride, Script
from lutui.user.serving import CopyingRun, PolicyRun, Snapshot, Transition


@dataclass(frozen=True)
class UserPolicy(Algorithm):
    """A user's class as an `Algorithm`."""

    user: UserClass

    lines: ClassVar[Mapping[int, Line]] = {
        PRED_SWAP: Line("", "PRED may pay for swaps", after_paid_swap=True),
        ACCESS: Line("", "access e, paying its position"),
        PRED_MOVE: Line("", "PRED may move e forward"),
        FREE_MOVE: FREE_LINES[FREE_MOVE]._replace(label="", code="request.move_to(…)"),
        PAID_MOVE: PAID_LINE._replace(label="", code="request.swap(…), request.reorder(…)"),
    }
    steers_by = ("pred",)
    display = Display(explainer="lutui.replay.rule_explainer:SourceExplainer")
    summary = "It is your own class."
    compiles = False

    def start(self, names: Sequence[str], k: int) -> "UserRunner":
        return UserRunner(self.user, names)

    def first_state(self, names: Sequence[str], k: int) -> "CopiedState":
        copier = self.user.start(CopyingRun, names, Coins(k))
        return CopiedState(self.user, names, k, copier, copier.first_snapshot())


class FailedAssertion(ClassFailure):
    """A failed assert in a user's class, with all that led to it.

    It is an error to most commands, and a refuted claim to the verifier.
    """

    request: int
    names: Sequence[str]
    batches: Sequence[Batch]  # from the start
    coins: Coins
    heads: Sequence[int] = ()  # the indices of the requests on which a policy saw heads
    tosses = ""  # its own coins, as 0s and 1s

    @classmethod
    def of(
        cls, error: ClassFailure, names: Sequence[str], coins: Coins, batches: Sequence[Batch]
    ) -> Self:
        failure = cls(*error.args)
        vars(failure).update(vars(error), names=names, coins=coins, batches=batches)
        return failure

    def __reduce__(self) -> Any:
        return InputError, self.args  # only the message travels to another process


class FailedPrediction(FailedAssertion):
    """A failed assert in a user's predictor."""


class UserRunner(Runner):
    """A straight run, in a process that starts with the first batch and its coins."""

    def __init__(self, user: UserClass, names: Sequence[str]) -> None:
        self.user, self.names = user, names
        self.randomized = False  # until it asks for a coin
        self.override: CoinOverride | None = None
        self._run: PolicyRun | None = None
        self._batches: list[Batch] = []

    def started(self, coins: Coins) -> PolicyRun:
        """The run, which this starts with these coins if it has not started."""
        if self._run is None:
            self._run = self.user.start(PolicyRun, self.names, coins)
        return self._run

    def serve(self, batch: Batch, coins: Coins, logged: bool = False) -> Charges:
        run = self.started(coins)
        if self.user.isolated:  # a live list has no use for them
            self._batches.append(batch)
        try:
            charges, self.randomized, self.override = run.serve(
                batch.trimmed(), self.override, logged
            )
        except ClassFailure as error:
            if not error.is_assertion:
                raise
            failure = FailedAssertion.of(error, self.names, coins, self._batches)
            failure.heads, failure.tosses = run.coin_outcomes()
            raise failure from error.__cause__
        return charges

    def order(self) -> NDArray[Any]:
        return np.arange(len(self.names)) if self._run is None else self._run.order()


class CopiesDiffer(TooLarge):
    """Copies of a class did not do what the class does, so they decide nothing."""


@dataclass(frozen=True, eq=False)
class CopiedState(State):
    """A state of a policy, as a copy of `self`.

    A copy can differ from its original: it breaks a NumPy view, and shares all state outside
    `self`. So these states are to be trusted only once `confirm` has accepted paths through them.
    """

    user: UserClass
    names: Sequence[str]
    k: int
    copier: CopyingRun
    snapshot: Snapshot
    history: tuple[Any, ...] = ()  # the earlier history and the last transition, if there is one

    def branches(self, request: Batch, logged: bool = False) -> Iterator[Branch]:
        return iter(self.branches_of_each([request], logged)[0])

    def branches_of_each(self, requests: Sequence[Batch], logged: bool) -> list[list[Branch]]:
        plain = (request_at(request, 0) for request in requests)
        asked = [(item, tuple(dropped.tolist()), to) for item, dropped, to in plain]
        found = self.copier.branches(self.snapshot, requests[0].first, asked)
        return [[self._branch(*outcome) for outcome in outcomes] for outcomes in found]

    def confirm(self, path: Sequence[Any]) -> None:
        runner, coins = UserRunner(self.user, self.names), Coins(self.k)
        runner.override = Script([answer for step in path for answer in step.answers])
        runner.serve(batch_of(step.request for step in path), coins, logged=True)
        copied = [step.moves for step in path], [each for step in path for each in step.chances]
        if (runner.started(coins).take_moves(), runner.override.chances) != copied:
            raise CopiesDiffer(
                f"copies of {self.user.name} do not do what a straight run does. For exact "
                "results, keep all its state in self, with no NumPy views, and have any state() "
                "tell apart the states that behave differently"
            )

    def key(self) -> Hashable:
        return self.snapshot.lists, self.snapshot.key

    def order(self) -> NDArray[Any]:
        return self.orders()[0]

    def orders(self) -> Sequence[NDArray[Any]]:
        return [np.frombuffer(order, np.int32) for order in self.snapshot.lists]

    def _branch(self, step: Transition, snapshot: Snapshot | None) -> Branch:
        """The branch for a transition from this state. Without a snapshot, raises its failure."""
        if snapshot is None:  # the class failed, and a straight run must say how
            self.confirm([*self._path(), step])
        assert snapshot is not None
        later = replace(self, snapshot=snapshot, history=(self.history, step))
        return Branch(math.prod(step.chances, start=Fraction(1)), later, step.cost, None, step)

    def _path(self) -> list[Transition]:
        """The transitions from the start to this state."""
        path, history = [], self.history
        while history:
            history, step = history
            path.append(step)
        return path[::-1]
