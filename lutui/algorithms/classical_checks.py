"""What the classical rules are checked with: their definitions on a Python list, and mutants."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

from lutui.engine.algorithm import Mutant
from lutui.engine.reference import Reference, put_at


class RuleReference(Reference):
    """A classical rule on a Python list. A subclass gives `target`."""

    def __init__(self, n: int, k: int) -> None:
        super().__init__(n, k)
        self.times = defaultdict[int, list[int]](list)  # of each item's requests before this one
        self.now = 0

    def work(self, outcome: int, paid_swaps: int) -> int:
        return 10 + len(self.own) // 4

    def request(
        self, e: int, outcome: int, to: int = 0, order: Sequence[int] | None = None
    ) -> None:
        self.access += (x := self.x(e))
        put_at(self.own, e, self.target(e, x, outcome))
        self.times[e].append(self.now)
        self.now += 1

    def target(self, e: int, x: int, outcome: int) -> int:
        """The position that e, now at x, moves to."""
        raise NotImplementedError


class MtfReference(RuleReference):
    def target(self, e: int, x: int, outcome: int) -> int:
        return 1


class MtfEpsReference(RuleReference):
    def target(self, e: int, x: int, outcome: int) -> int:
        return 1 if outcome == 1 else x


class TransposeReference(RuleReference):
    def target(self, e: int, x: int, outcome: int) -> int:
        return x - 1 if x > 1 else x


class FrequencyReference(RuleReference):
    def target(self, e: int, x: int, outcome: int) -> int:
        while x > 1 and len(self.times[self.own[x - 2]]) < len(self.times[e]) + 1:
            x -= 1
        return x


class TimestampReference(RuleReference):
    def target(self, e: int, x: int, outcome: int) -> int:
        for position, other in enumerate(self.own[: x - 1] if self.times[e] else (), 1):
            if sum(time > self.times[e][-1] for time in self.times[other][-2:]) <= 1:
                return position
        return x


class BitReference(RuleReference):
    """BIT. The outcome of an item's first request is its bit after the first flip."""

    chances: Sequence[Fraction] = (Fraction(1, 2), Fraction(1, 2))

    def __init__(self, n: int, k: int) -> None:
        super().__init__(n, k)
        self.bits: dict[int, int] = {}

    def target(self, e: int, x: int, outcome: int) -> int:
        self.bits[e] = 1 - self.bits[e] if e in self.bits else outcome
        return 1 if self.bits[e] == 1 else x


class CombReference(BitReference, TimestampReference):
    """COMB. Outcomes 0 and 1 of the first request pick BIT; odd outcomes are the bit 1."""

    chances = tuple(pick / 2 for pick in (Fraction(4, 5), Fraction(1, 5)) for _ in range(2))

    def target(self, e: int, x: int, outcome: int) -> int:
        if self.now == 0:
            self.picked = BitReference if outcome in (0, 1) else TimestampReference
        return self.picked.target(self, e, x, outcome % 2)


_RULES = "algorithms.classical"

# fmt: off
MTF_MUTANTS = {
    "shy-mtf": Mutant(
        "MTF stops at position 2 when it comes from past 256", _RULES,
        "        return 1\n", "        return 1 + (position > 256)\n"),
}
TIMESTAMP_MUTANTS = {
    "late-timestamp": Mutant(
        "TIMESTAMP's clock wraps round at 65,536", _RULES,
        "put(last, item, t + 1)", "put(last, item, (t + 1) % 2**16)", after=65_535),
}
COMB_MUTANTS = {
    "loaded-comb": Mutant(
        "COMB picks BIT with probability 3/5", _RULES,
        "(2, 5), Fraction(2, 5), Fraction(1, 10), Fraction(1, 10)",
        "(3, 10), Fraction(3, 10), Fraction(1, 5), Fraction(1, 5)"),
}
# fmt: on
