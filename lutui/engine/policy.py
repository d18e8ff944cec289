"""What every list-update policy offers, whether built in or a user's own."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from fractions import Fraction
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from lutui.engine.batch import Batch, Charges
from lutui.engine.coins import Coins, Faces
from lutui.engine.machine.columns import Column, clone
from lutui.spec import Catalogue


class Branch(NamedTuple):
    chance: Fraction
    runner: "Runner"
    cost: int


class Runner(ABC):
    """A policy part-way through a trace."""

    randomized: bool  # whether its costs can depend on the seed

    @abstractmethod
    def serve(self, batch: Batch, coins: Coins) -> Charges: ...

    @abstractmethod
    def branches(self, request: Batch) -> Iterator[Branch]:
        """Every way in which the coins of one request can fall. This runner does not change."""

    @abstractmethod
    def order(self) -> NDArray[Any]:
        """The items, front to back."""

    @abstractmethod
    def key(self) -> Hashable:
        """Equal for runners that will behave alike from here on."""

    @abstractmethod
    def copy(self) -> Self: ...

    def enumerating(self) -> AbstractContextManager[None]:
        """Goes around a search through `branches`, and raises if its copies were not apart."""
        return nullcontext()


class Policy(Protocol):
    def start(self, names: Sequence[str], k: int) -> Runner: ...


POLICIES: Catalogue[Policy] = Catalogue("algorithm")


class KernelRunner(Runner):
    """A built-in policy: its state is a tuple of arrays, and it rolls one die a request."""

    def __init__(self, n: int, state: Any, chances: Sequence[Fraction] = (Fraction(1),)) -> None:
        self.n, self.state, self.chances = n, state, chances
        self.randomized = len(chances) > 1

    @abstractmethod
    def play(self, batch: Batch, faces: Faces) -> Charges: ...

    def roll(self, coins: Coins, start: int, stop: int) -> Faces:
        return coins.faces(self.chances, start, stop)

    def serve(self, batch: Batch, coins: Coins) -> Charges:
        return self.play(batch, self.roll(coins, batch.first, batch.first + batch.size))

    def branches(self, request: Batch) -> Iterator[Branch]:
        for face, chance in enumerate(self.chances):
            runner = self.copy()
            access, swaps = runner.play(request, np.array([face], np.uint8))
            yield Branch(chance, runner, access.item() + swaps.item())

    def order(self) -> NDArray[Any]:
        order: Column = self.state[0]
        return order[1 : self.n + 1]

    def key(self) -> Hashable:
        return b"".join(part.tobytes() for part in self.state if isinstance(part, np.ndarray))

    def copy(self) -> Self:
        twin = copy.copy(self)
        parts = (clone(part) if isinstance(part, np.ndarray) else part for part in self.state)
        twin.state = tuple.__new__(type(self.state), parts)
        return twin


def eps_coin(k: int) -> tuple[Fraction, Fraction]:
    """The chances of tails and heads."""
    return 1 - Fraction(1, k), Fraction(1, k)
