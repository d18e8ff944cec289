"""Forcing the rare faces of the coins that a user's class asks for.

A run with forced faces has a weight: how much likelier it is without the forcing than with it.
Weighted so, its cost has the same expectation as any other run's.
"""

import math
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction

RARE = 1 / 8  # a kind of face that a run sees less often than this is forced
FORCED = 1 / 3  # about so many faces are forced in a run
HEAVIEST = 2.0  # no face is forced that could take a run's weight past this

Kind = tuple[bool, int]  # a coin's less likely face, and the binary exponent of its chance


@dataclass
class Tally:
    """What the runs so far have asked for."""

    runs: Counter[Kind] = field(default_factory=Counter)  # that asked
    asked: Counter[Kind] = field(default_factory=Counter)
    seen: set[Kind] = field(default_factory=set)

    @property
    def unseen(self) -> float | None:
        """About the chance of a face that was asked for and never fell."""
        return max((2.0**exponent for _, exponent in self.asked.keys() - self.seen), default=None)

    def raised_chances(self) -> dict[Kind, float]:
        each = {kind: self.asked[kind] / self.runs[kind] for kind in self.asked}
        rare = [kind for kind in each if each[kind] * 2.0 ** kind[1] <= RARE]
        return {kind: FORCED / len(rare) / each[kind] for kind in rare}

    def add(self, coins: "WatchedCoins") -> None:
        self.runs.update(coins.asks.keys())
        self.asked += coins.asks
        self.seen |= coins.seen


class WatchedCoins:
    """Hears one run's coins, and raises the chances of some kinds of face."""

    def __init__(self, label: str, raised: dict[Kind, float]) -> None:
        self.raised, self.weight = raised, 1.0
        self.asks, self.seen = Counter[Kind](), set[Kind]()
        self._dice = random.Random(label if raised else 0)

    def answer(self, chance: Fraction, toss: Callable[[], bool]) -> bool:
        fell = toss()
        yes, of = chance.numerator, chance.denominator
        face, natural = 2 * yes <= of, max(min(yes, of - yes) / of, 1e-300)
        kind = face, math.frexp(natural)[1]
        self.asks[kind] += 1
        raised = self.raised.get(kind, 0)
        if raised > natural and self.weight * (1 - natural) / (1 - raised) <= HEAVIEST:
            if self._dice.random() < (raised - natural) / (1 - natural):
                fell = face
            self.weight *= natural / raised if fell == face else (1 - natural) / (1 - raised)
        if fell == face:
            self.seen.add(kind)
        return fell
