"""What a user's class is handed for each request: the present, its moves, and coins.

A simple class takes less time than anything here does, so this code avoids calls and NumPy.
"""

from abc import ABC, abstractmethod
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from numbers import Integral, Real
from typing import cast

import numpy as np

from lutui.engine.compiled.columns import Column
from lutui.engine.moves import FREE_MOVE, PAID_MOVE, Move
from lutui.support.spec import as_fraction

MAX_COINS = 10_000


class IllegalMove(Exception):
    """The user's class asked for something that the rules of list update forbid."""


class _LongList(array):  # type: ignore[type-arg]
    """An array of items that NumPy searches, which is far quicker than its own `index`."""

    def index(self, item: int, /) -> int:  # type: ignore[override]
        return int((np.frombuffer(self, self.typecode) == item).argmax())


def _list_of(items: Iterable[int], n: int) -> bytearray | _LongList:
    """These n items, in the kind of list that finds and moves one soonest."""
    return bytearray(items) if n <= 256 else _LongList("H" if n <= 2**16 else "I", items)


class ClassRun(ABC):
    """The list that a user's class keeps, with all that its requests read and change."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self.items = _list_of(range(len(names)), len(names))  # front to back, from index 0
        self.number = 0  # of the request in hand, from 1
        self.swaps: dict[int, int] = {}  # that were paid for, by the request's number
        self.moves: list[Move] | None = None  # of the request in hand, if they are logged
        self.asked_number = False
        self._numbers: dict[str, int] = {}
        self._name_array = np.empty(0, object)

    def add_item(self, name: str) -> None:
        """Put a new item at the back of the list."""
        n = len(self.names)
        self.names.append(name)
        try:
            self.items.append(n)
        except (ValueError, OverflowError):  # this kind of list has no room for the number
            self.items = _list_of([*self.items, n], n + 1)

    def order(self) -> Column:
        """A copy of the items, front to back."""
        return np.array(self.items)

    def rearrange(self, order: Column) -> None:
        """Put the items in this order."""
        np.asarray(self.items)[:] = order

    def numbers(self) -> dict[str, int]:
        """Each name's item number."""
        if len(self._numbers) < len(self.names):
            self._numbers = {name: number for number, name in enumerate(self.names)}
        return self._numbers

    def named(self, order: Column) -> list[str]:
        """The names of these items."""
        if len(self._name_array) < len(self.names):
            self._name_array = np.array(self.names, object)
        names: list[str] = self._name_array.take(order).tolist()
        return names

    def log(self, line: int, item: int, source: int, target: int, cost: int) -> None:
        """Note a move, if moves are logged."""
        if self.moves is not None:
            self.moves.append(Move(line, item, source, target, cost))

    def pay(self, swaps: int) -> None:
        """Charge the request in hand for paid swaps that are about to be made."""
        self.swaps[self.number] = self.swaps.get(self.number, 0) + swaps

    @abstractmethod
    def toss(self, chance: Fraction, earlier: int) -> bool:
        """Toss a coin with this chance, after so many `earlier` ones on this request."""


class ClassRunWithPred(ClassRun):
    """The same for a policy, which may also ask about ε and PRED."""

    k: int

    @abstractmethod
    def heads(self) -> bool:
        """The ε-coin of the request in hand."""

    @abstractmethod
    def pred_position(self, item: int) -> int:
        """Where PRED has the item, after the request in hand."""

    @abstractmethod
    def pred_now(self) -> tuple[Column, int]:
        """PRED's list after the request in hand, and what that request cost it."""


class Request:
    """One request, as a predictor sees it. Positions count from 1."""

    __slots__ = "_access", "_coins", "_item", "_number", "_position", "_run", "_tosses", "item"

    def __init__(self, run: ClassRun, item: int, position: int, access: int) -> None:
        self.item = run.names[item]
        self._run = run
        self._number = run.number
        self._item = item
        self._position = position  # where the item was last seen
        self._access = access  # its cost; 0 before the access
        self._coins = self._tosses = 0  # asked for, and of those the ones that were not certain

    @property
    def number(self) -> int:
        """Which request this is, from 1."""
        self._run.asked_number = True
        return self._number

    @property
    def n(self) -> int:
        """The number of items in the list."""
        return len(self._run.names)

    @property
    def position(self) -> int:
        """Where your list has the requested item now."""
        if self._run.items[self._position - 1] != self._item:
            self._position = self._run.items.index(self._item) + 1
        return self._position

    @property
    def order(self) -> list[str]:
        """A copy of your list, front to back."""
        return self._run.named(self._run.order())

    def item_at(self, position: int) -> str:
        """The item at this position of your list."""
        run = self._run
        return run.names[run.items[_checked(position, 1, len(run.names), "item_at") - 1]]

    def move_to(self, position: int) -> None:
        """Move the requested item forward, for free."""
        run, source = self._run, self._position
        if run.items[source - 1] != self._item:
            source = self.position
        if type(position) is not int or not 1 <= position <= source:
            position = _checked(position, 1, source, f"move_to, for an item at {source},")
        if not self._access or self._number != run.number:
            self._begin_free_move()
        if position < source:
            run.items.insert(position - 1, run.items.pop(source - 1))
            self._position = position
            if run.moves is not None:
                run.log(FREE_MOVE, self._item, source, position, 0)

    def swap(self, position: int) -> None:
        """Swap the item at `position` with its predecessor. Costs 1."""
        run, position = self._run, _checked(position, 2, self.n, "swap")
        self._require_paying_allowed()
        run.pay(1)
        passed, passer = run.items[position - 2], run.items[position - 1]
        run.items[position - 2], run.items[position - 1] = passer, passed
        run.log(PAID_MOVE, passer, position, position - 1, 1)

    def reorder(self, order: Iterable[str]) -> None:
        """Rearrange the whole list. Costs 1 for each pair of items that changes order."""
        run, n, numbers = self._run, self.n, self._run.numbers()
        items = [numbers.get(name, -1) for name in order]
        if len(items) != n or len(set(items) - {-1}) != n:
            raise IllegalMove(f"reorder needs each of the {n} items exactly once")
        self._require_paying_allowed()
        positions = np.empty(n, np.int64)
        positions[run.order()] = np.arange(n)
        sources = positions[items]
        if len(changed := np.flatnonzero(sources != np.arange(n))):
            # From the front, each item passes those that are ahead of it and not yet in place.
            first, stop = int(changed[0]), int(changed[-1]) + 1
            waiting, swaps = list(range(first, stop)), 0
            for slot, source in enumerate(sources[first:stop].tolist(), first + 1):
                del waiting[passed := bisect_left(waiting, source)]
                swaps += passed
                if passed and run.moves is not None:
                    run.log(PAID_MOVE, items[slot - 1], slot + passed, slot, passed)
            run.pay(swaps)
            run.rearrange(np.array(items))

    def coin(self, chance: Fraction | float) -> bool:
        """True with this chance. Use no other randomness, or expectations cannot be computed."""
        exact = chance if type(chance) is Fraction else _exact_chance(chance)
        yes, of = exact.as_integer_ratio()
        if not 0 <= yes <= of:
            raise _bad_chance(chance)
        self._coins += 1
        if self._coins > MAX_COINS:
            raise IllegalMove(f"more than {MAX_COINS:,} coins in one request")
        if of == 1:
            return yes == 1
        self._tosses += 1
        return self._run.toss(exact, self._tosses - 1)

    def _begin_free_move(self) -> None:
        """Charge the access, which a predictor's first free move comes after."""
        self._require_in_hand()
        self._access = self.position

    def _require_in_hand(self) -> None:
        """Raise if the class has kept this request from earlier."""
        if self._number != self._run.number:
            raise IllegalMove(f"request {self._number} is over, so its item cannot move for free")

    def _require_paying_allowed(self) -> None:
        """Raise if a paid swap is not allowed now."""
        if self._access:
            raise IllegalMove("a predictor's paid swaps come before its move_to")


class PolicyRequest(Request):
    """One request, as a policy sees it: with ε, and with PRED's answer to it."""

    __slots__ = ()
    _run: ClassRunWithPred

    @property
    def eps(self) -> Fraction:
        return _reciprocal(self._run.k)

    @property
    def predicted_cost(self) -> int:
        """What PRED paid for this request."""
        return self._run.pred_now()[1]

    @property
    def predicted_position(self) -> int:
        """Where PRED has the requested item, after its move."""
        return self._run.pred_position(self._item)

    @property
    def predicted_order(self) -> list[str]:
        """A copy of PRED's list, after its move."""
        return self._run.named(self._run.pred_now()[0])

    def heads(self) -> bool:
        """This request's ε-coin: the one that ALG and MTF_ε see."""
        return self._run.heads()

    def _begin_free_move(self) -> None:
        self._require_in_hand()
        raise IllegalMove("move_to is free only after the access, so not in prepare")

    def _require_paying_allowed(self) -> None:
        """Allow it, for a policy may pay for swaps at any time."""


@lru_cache(16)
def _reciprocal(k: int) -> Fraction:
    return Fraction(1, k)


def _exact_chance(chance: object) -> Fraction:
    """The chance as a fraction. Raises `IllegalMove` unless it is a number from 0 to 1."""
    if not (isinstance(chance, Real) and 0 <= float(chance) <= 1):
        raise _bad_chance(chance)
    return _as_uncertain_fraction(cast(float, chance))


@lru_cache(256, typed=True)
def _as_uncertain_fraction(chance: float) -> Fraction:
    """The chance as a fraction, which rounding has not turned into a certainty."""
    return simple if (simple := as_fraction(chance)) < 1 else Fraction(str(float(chance)))


def _bad_chance(chance: object) -> IllegalMove:
    return IllegalMove(f"coin needs a chance from 0 to 1, not {chance!r}")


def _checked(position: object, lowest: int, highest: int, call: str) -> int:
    """The position as an `int`. Raises `IllegalMove` unless it is a whole number in range."""
    if type(position) is int and lowest <= position <= highest:  # the tests below are slow
        return position
    if isinstance(position, bool) or not isinstance(position, Integral):
        raise IllegalMove(f"{call} needs a whole number, not {position!r}")
    if not lowest <= int(position) <= highest:
        raise IllegalMove(f"{call} needs a position from {lowest} to {highest}, not {position}")
    return int(position)


def something_returned(method: str) -> IllegalMove:
    """The error for a method that returns something, as one that would silently never move does."""
    return IllegalMove(f"{method} must return nothing; call request.move_to or request.reorder")
