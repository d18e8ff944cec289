"""What a user's class is handed for each request: the present, its moves, and coins."""

import inspect
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from lutui.engine.compiled.columns import Column, column, exchange, find, rotate
from lutui.engine.moves import ACCESS, FIRST_OWN_LINE, FREE_MOVE, PAID_MOVE, Move
from lutui.support.spec import as_fraction

Toss = Callable[[Fraction | None], bool]  # None asks for the ε-coin

MAX_COINS = 10_000


def source_line(number: int) -> int:
    """The line under which a move is logged, if this line of the user's file made it."""
    return FIRST_OWN_LINE + number


class IllegalMove(Exception):
    """The user's class asked for something that the rules of list update forbid."""


class Names:
    """Items' names and numbers, both ways."""

    def __init__(self, names: Sequence[str]) -> None:
        self.of = list(names)
        self._spare = 0
        self._array: np.ndarray | None = None

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each name's item number."""
        return {name: number for number, name in enumerate(self.of)}

    def add(self, name: str, *orders: Column) -> list[Column]:
        """Add an item at the back of these lists, and return them. They keep spare items."""
        n = self.numbers[name] = len(self.of)
        self.of.append(name)
        self._array = None
        if not self._spare:
            self._spare = n + 1
            back = np.arange(n, n + self._spare)
            orders = tuple(column([*order[1 : n + 1], *back], filler=-1) for order in orders)
        self._spare -= 1
        return list(orders)

    def listed(self, order: Column) -> list[str]:
        """The names in a list, front to back."""
        if self._array is None:
            self._array = np.array(self.of, object)
        names: list[str] = self._array.take(order[1 : len(self.of) + 1]).tolist()
        return names


class Request:
    """One request, as a predictor sees it. Positions count from 1."""

    def __init__(self, number: int, item: int, order: Column, names: Names, toss: Toss) -> None:
        self._number, self._asked_number = number, False
        self.item = names.of[item]
        self.n = len(names.of)
        self._item, self._order, self._names, self._toss = item, order, names, toss
        self._access: int | None = None
        self._swaps = self._coins = self._position = 0
        self._moves: list[Move] | None = None  # kept if this is a list
        self._file = ""  # the user's, whose lines the kept moves name

    @property
    def number(self) -> int:
        """Which request this is, from 1."""
        self._asked_number = True
        return self._number

    @property
    def position(self) -> int:
        """Where your list has the requested item now."""
        if self._order.item(self._position) != self._item:
            self._position = find(self._order, self._item)
        return self._position

    @property
    def order(self) -> list[str]:
        """A copy of your list, front to back."""
        return self._names.listed(self._order)

    def item_at(self, position: int) -> str:
        """The item at this position of your list."""
        item: int = self._order.item(_checked(position, 1, self.n, "item_at"))
        return self._names.of[item]

    def move_to(self, position: int) -> None:
        """Move the requested item forward, for free."""
        source = self.position
        target = _checked(position, 1, source, f"move_to, for an item at {source},")
        self._moving_freely()
        if target < source:
            rotate(self._order, source, target)
            if self._moves is not None:
                self._moves.append(Move(self._line(FREE_MOVE), self._item, source, target, 0))

    def swap(self, position: int) -> None:
        """Swap the item at `position` with its predecessor. Costs 1."""
        position = _checked(position, 2, self.n, "swap")
        self._paying()
        exchange(self._order, position - 1, position)
        self._swaps += 1
        if self._moves is not None:
            passer = int(self._order[position - 1])
            self._moves.append(Move(self._line(PAID_MOVE), passer, position, position - 1, 1))

    def reorder(self, order: Iterable[str]) -> None:
        """Rearrange the whole list. Costs 1 for each pair of items that changes order."""
        items = [self._names.numbers.get(name, -1) for name in order]
        if len(items) != self.n or len(set(items) - {-1}) != self.n:
            raise IllegalMove(f"reorder needs each of the {self.n} items exactly once")
        self._paying()
        current = self._order[1 : self.n + 1]
        positions = np.empty(self.n, np.int64)
        positions[current] = np.arange(self.n)
        sources = positions[items]
        if len(changed := np.flatnonzero(sources != np.arange(self.n))):
            # From the front, each item passes those that are ahead of it and not yet in place.
            first, stop = int(changed[0]), int(changed[-1]) + 1
            waiting = list(range(first, stop))
            for slot, source in enumerate(sources[first:stop].tolist(), first + 1):
                del waiting[passed := bisect_left(waiting, source)]
                self._swaps += passed
                if passed and self._moves is not None:
                    line = self._line(PAID_MOVE)
                    move = Move(line, items[slot - 1], slot + passed, slot, passed)
                    self._moves.append(move)
            current[:] = items

    def coin(self, chance: Fraction | float) -> bool:
        """True with this chance. Use no other randomness, or expectations cannot be computed."""
        if not (isinstance(chance, Real) and 0 <= float(chance) <= 1):
            raise IllegalMove(f"coin needs a chance from 0 to 1, not {chance!r}")
        self._coins += 1
        if self._coins > MAX_COINS:
            raise IllegalMove(f"more than {MAX_COINS:,} coins in one request")
        exact = _exact_chance(chance)
        return exact == 1 if exact.denominator == 1 else self._toss(exact)

    def _line(self, otherwise: int) -> int:
        """The `source_line` that is making a move, or `otherwise` if it is not in the file."""
        frame = inspect.currentframe()
        while frame is not None and frame.f_code.co_filename != self._file:
            frame = frame.f_back
        return otherwise if frame is None else source_line(frame.f_lineno)

    def _moving_freely(self) -> None:
        """Get ready for a free move, or raise if none is allowed now."""
        self._accessed()

    def _paying(self) -> None:
        """Raise if a paid swap is not allowed now."""
        if self._access is not None:
            raise IllegalMove("a predictor's paid swaps come before its move_to")

    def _accessed(self) -> int:
        """The access cost, which is charged the first time that this is called."""
        if self._access is None:
            self._access = self.position
            if self._moves is not None:
                self._moves.append(Move(ACCESS, self._item, self._access, self._access, 0))
        return self._access


class PolicyRequest(Request):
    """One request, as a policy sees it: with ε, and with PRED's answer to it."""

    def __init__(self, *request: Any, k: int, pred: Column, pred_cost: int) -> None:
        super().__init__(*request)
        self._k, self._pred, self._pred_cost, self._asked_pred = k, pred, pred_cost, False
        self._heads: bool | None = None

    @property
    def eps(self) -> Fraction:
        return Fraction(1, self._k)

    @property
    def predicted_cost(self) -> int:
        """What PRED paid for this request."""
        self._asked_pred = True
        return self._pred_cost

    @property
    def predicted_position(self) -> int:
        """Where PRED has the requested item, after its move."""
        self._asked_pred = True
        return find(self._pred, self._item)

    @property
    def predicted_order(self) -> list[str]:
        """A copy of PRED's list, after its move."""
        self._asked_pred = True
        return self._names.listed(self._pred)

    def heads(self) -> bool:
        """This request's ε-coin: the one that ALG and MTF_ε see."""
        if self._heads is None:
            self._heads = self._toss(None)
        return self._heads

    def _moving_freely(self) -> None:
        if self._access is None:
            raise IllegalMove("move_to is free only after the access, so not in prepare")

    def _paying(self) -> None:
        """Allow it, for a policy may pay for swaps at any time."""


@lru_cache(256, typed=True)
def _exact_chance(chance: Fraction | float) -> Fraction:
    """The chance as a fraction, which rounding has not turned into a certainty."""
    return simple if (simple := as_fraction(chance)) < 1 else Fraction(str(float(chance)))


def _checked(position: object, lowest: int, highest: int, call: str) -> int:
    """The position as an `int`. Raises `IllegalMove` unless it is a whole number in range."""
    if type(position) is int and lowest <= position <= highest:  # the tests below are slow
        return position
    if isinstance(position, bool) or not isinstance(position, Integral):
        raise IllegalMove(f"{call} needs a whole number, not {position!r}")
    if not lowest <= int(position) <= highest:
        raise IllegalMove(f"{call} needs a position from {lowest} to {highest}, not {position}")
    return int(position)


def nothing_returned(result: object, method: str) -> None:
    """Raise if a method returned something, as a class that would silently never move does."""
    if result is not None:
        raise IllegalMove(f"{method} must return nothing; call request.move_to or request.reorder")
