"""Ways to decide a policy's coins in place of the seed: from a script, or with rare ones forced.

An override travels to the process that holds the class, where this module is already loaded.
"""

import math
import random
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Protocol

MAX_FOLLOWED_COINS = 64  # in one request
MAX_WEIGHT = 2.0  # no outcome is forced that could take a run's weight past this

CoinKind = tuple[bool, int]  # a coin's less likely outcome, and the binary exponent of its chance


class CoinOverride(Protocol):
    """Decides the outcomes of a policy's coins, in place of the seed."""

    def answer(self, chance: Fraction, seeded: bool) -> bool:
        """The outcome of a coin with this chance. `seeded` is what the seed would have said."""


class Script:
    """Answers coins from a list. Past its end they are false, or fair if they go on and on."""

    def __init__(self, script: Sequence[bool]) -> None:
        self.script, self.answers, self.chances = script, list[bool](), list[Fraction]()

    def answer(self, chance: Fraction, seeded: bool) -> bool:
        if (asked := len(self.answers)) < len(self.script):
            outcome = self.script[asked]
        else:
            outcome = asked >= MAX_FOLLOWED_COINS and seeded
        self.answers.append(outcome)
        self.chances.append(chance if outcome else 1 - chance)
        return outcome


class ImportanceSampler:
    """Counts one run's coins by kind, and raises the chances of the rare kinds that it is given.

    The run's `weight` is how much likelier it is without the forcing than with it.
    """

    def __init__(self, seed: str, raised_chances: dict[CoinKind, float]) -> None:
        self.raised_chances, self.weight = raised_chances, 1.0
        self.asked, self.seen = Counter[CoinKind](), set[CoinKind]()
        self._rng = random.Random(seed if raised_chances else 0)

    def answer(self, chance: Fraction, seeded: bool) -> bool:
        outcome, (kind, natural) = seeded, _kind_of(*chance.as_integer_ratio())
        rarer = kind[0]
        self.asked[kind] += 1
        raised = self.raised_chances.get(kind, 0)
        if raised > natural and self.weight * (1 - natural) / (1 - raised) <= MAX_WEIGHT:
            if self._rng.random() < (raised - natural) / (1 - natural):
                outcome = rarer
            self.weight *= natural / raised if outcome == rarer else (1 - natural) / (1 - raised)
        if outcome == rarer:
            self.seen.add(kind)
        return outcome


@lru_cache(256)
def _kind_of(yes: int, of: int) -> tuple[CoinKind, float]:
    """The kind of a coin whose chance is yes/of, and the chance of its less likely outcome."""
    natural = max(min(yes, of - yes) / of, 1e-300)
    return (2 * yes <= of, math.frexp(natural)[1]), natural
