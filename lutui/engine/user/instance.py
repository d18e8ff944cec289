"""One run's object of a user's class, with all the state that belongs to that run."""

import copy
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import Any, Self

from lutui.engine.coins import Coins
from lutui.engine.user.dice import Dice
from lutui.engine.user.loading import UserClass, noting_reads
from lutui.engine.user.state import ONE_AT_A_TIME, Surroundings
from lutui.errors import TooLarge
from lutui.spec import Named, require


def own_class(spec: Named, method: str) -> UserClass:
    """The class that a SPEC names, or the class itself, if it has that method."""
    if not isinstance(spec, str):
        return UserClass.from_class(spec, method)
    user = UserClass.from_spec(spec)
    require(
        callable(getattr(Instance(user).object, method, None)),
        f"{user.path}: {user.name} needs a method {method}(self, request)",
    )
    return user


def files_behind(spec: str) -> set[str]:
    """The files that a user's class is read from, reads as it starts, or has as parameters."""
    user = UserClass.from_spec(spec)
    with noting_reads() as paths:
        Instance(user)
    named = {os.path.expanduser(value) for _, value in user.parameters if isinstance(value, str)}
    return user.files | paths | named


class Instance:
    def __init__(self, user: UserClass) -> None:
        self.user, self._loaded = user, user.loaded()
        self._seeded = False
        self._make(Dice(states=self._loaded.dice))

    @property
    def has_rolled(self) -> bool:
        """Whether it has used the global dice."""
        return self._dice.rolled

    @property
    def asserts(self) -> bool:
        return self._loaded.origin.asserts

    def seed(self, coins: Coins) -> None:
        """The first call makes the global dice follow the run's seed, as its coins do.

        Dice that the file has seeded stay so in the first run. The others must be independent.
        """
        if not self._seeded:
            self._seeded = True
            dice = Dice(f"{coins.seed} {coins.run}", None if coins.run else self._loaded.dice)
            if self.has_rolled:  # in __init__, before the seed was known
                self._make(dice)
            self._dice = dice

    @contextmanager
    def running(self) -> Iterator[Any]:
        """The object, to be called only within this block."""
        with ONE_AT_A_TIME:
            self._start_again_if_spoiled()
            self._untouched = False
            with self._installed():
                yield self.object

    def frozen(self) -> bytes:
        """All its state but the dice. Equal bytes mean equal behaviour."""
        origin = self._loaded.origin
        try:
            if origin.uncopyable is not None:
                raise TypeError(f"it uses {origin.uncopyable}")
            with ONE_AT_A_TIME:
                self._start_again_if_spoiled()
                self._surroundings.require_intact()
                return origin.copier.dumps((self.object, self._surroundings.values))
        except (pickle.PicklingError, TypeError, RecursionError) as error:
            raise TooLarge(f"{self.user.name} cannot be copied: {error}") from None

    def copy(self) -> Self:
        twin, origin = copy.copy(self), self._loaded.origin
        with ONE_AT_A_TIME:
            state = self.frozen()
            with self.user.blame():
                twin.object, values = origin.copier.loads(state)
            twin._surroundings, twin._dice = Surroundings(origin, values), copy.copy(self._dice)
        return twin

    def _make(self, dice: Dice) -> None:
        self.object: Any = None
        with ONE_AT_A_TIME:
            self._dice, self._surroundings = dice, Surroundings(self._loaded.origin)
            with self._installed(), self.user.blame():
                self.object = self._loaded.kind(**copy.deepcopy(dict(self.user.parameters)))
        self._untouched = True

    def _start_again_if_spoiled(self) -> None:
        """A run that has not begun, such as the app's first checkpoint, loses nothing by that."""
        if self._untouched and self._surroundings.spoiled:
            self._make(self._dice)

    @contextmanager
    def _installed(self) -> Iterator[None]:
        dice = self._dice.installed() if self._loaded.origin.may_roll else nullcontext()
        with dice, self._surroundings.installed(), redirect_stdout(sys.stderr):
            sys.modules.update(self._loaded.modules)
            yield
