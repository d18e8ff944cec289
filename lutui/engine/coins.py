"""All randomness. A coin depends only on the seed and the request's index."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutui.engine.trace import UNSET

Outcomes = NDArray[Any]  # of a random draw, one for each request

DRAWS = 2**53  # a uniform number from 0 to 1 is drawn as a whole number below this


@dataclass(frozen=True, eq=False)
class Coins:
    """One run's source of randomness."""

    k: int
    seed: int = 0
    run: int = 0  # which of several independent runs with this seed
    recorded: NDArray[np.int8] | None = None  # a trace's own ε-coins, which override the seed
    tosses: str = ""  # likewise a witness's answers to a class's own coins, in the order asked

    def heads(self, start: int, stop: int) -> Outcomes:
        """The ε-coin of each request from `start` to before `stop`: 1 for heads."""
        heads = self._below([Fraction(1, self.k)], 0, start, stop)
        if self.recorded is not None:
            recorded = self.recorded[start:stop]
            heads = np.where(recorded == UNSET, heads, recorded).astype(np.uint8)
        return heads

    def heads_at(self, index: int) -> int:
        """The ε-coin of one request: 1 for heads."""
        return int(self.heads(index, index + 1)[0])

    def outcomes(self, chances: Sequence[Fraction], start: int, stop: int) -> Outcomes:
        """For each request, an outcome 0, 1, … drawn with these chances."""
        if len(chances) == 1:
            return np.zeros(stop - start, np.uint8)
        return self._below(list(accumulate(chances[:0:-1])), 1, start, stop)

    def draws(self, start: int, stop: int) -> Outcomes:
        """For each request, a uniform whole number below `DRAWS`."""
        words = self._source(2).advance(start).random_raw(stop - start)
        words >>= np.uint64(11)
        return words.view(np.int64)

    def toss(self, chance: Fraction, label: str) -> bool:
        """Toss one more coin with this chance, independent of those with other labels."""
        digest = hashlib.blake2b(f"{self.seed} {self.run} {label}".encode(), digest_size=16)
        yes, of = chance.as_integer_ratio()
        return int.from_bytes(digest.digest()) * of < yes << 128

    def _source(self, stream: int) -> np.random.PCG64:
        """A fresh random generator for one of the run's independent streams."""
        return np.random.PCG64(np.random.SeedSequence(self.seed, spawn_key=(self.run, stream, 0)))

    def _below(self, marks: list[Fraction], stream: int, start: int, stop: int) -> Outcomes:
        """For each request, how many of the marks a uniform number in [0, 1) falls below.

        Its first 16 bits nearly always decide, and drawing only those is four times as fast.
        """
        words = self._source(stream).advance(start // 4).random_raw(stop // 4 - start // 4 + 1)
        draws = words.astype("<u8", copy=False).view("<u2")[start % 4 :][: stop - start]
        count = np.zeros(stop - start, np.uint8)
        for mark in marks:
            whole, rest = divmod(mark * 2**16, 1)
            count += draws < whole
            for t in np.flatnonzero(draws == whole):
                count[t] += self.toss(rest, f"stream {stream} {start + t}")
        return count
