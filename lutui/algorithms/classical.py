"""The classical algorithms, which use no prediction."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from lutui.algorithms import classical_checks as checks
from lutui.engine.algorithm import ALGORITHMS, FREE_LINES, Display, Line, Uses, Verification
from lutui.engine.claims import PAPERS_BOUNDS, Base, competitive, on_the_total
from lutui.engine.compiled.columns import Column, Order, get, jitable, put
from lutui.engine.moves import ACCESS, FIRST_OWN_LINE, FREE_MOVE
from lutui.engine.rule import Memory, Rule, past_lighter
from lutui.predictors.learning import Frequency

REMEMBER, SET_UP = FIRST_OWN_LINE, FIRST_OWN_LINE + 1


def _pseudocode(move: str, remember: str = "", set_up: str = "") -> dict[int, Line]:
    """A rule's lines: any setting up, the access, any update of its memory, and its move."""
    lines = {
        SET_UP: Line("0", set_up, logged=False),
        ACCESS: FREE_LINES[ACCESS],
        REMEMBER: Line("2", remember, logged=False),
        FREE_MOVE: Line("3" if remember else "2", move),
    }
    return {number: line for number, line in lines.items() if line.code}


def _explainer(name: str) -> str:
    """Where the app finds a rule's explainer."""
    return f"lutui.replay.rule_explainer:{name}Explainer"


@ALGORITHMS.add("mtf-eps")
@dataclass(frozen=True)
class MtfEps(Rule):
    """Moves the item to the front with probability ε, on the same coin as ALG."""

    lines = _pseudocode("with chance ε: move e to the front")
    display = Display("MTF_ε", "move-to-front, but only on heads")
    claims = (*PAPERS_BOUNDS, on_the_total("competitive", "ours", "(1/ε)", lambda s: s.k, Base.OPT))
    uses = Uses.EPS_COIN
    verification = Verification(reference=checks.MtfEpsReference)

    @staticmethod
    @jitable
    def target(order: Order, memory: Memory, item: int, position: int, t: int, outcome: int) -> int:
        return 1 if outcome else position


@ALGORITHMS.add("mtf")
@dataclass(frozen=True)
class Mtf(Rule):
    """Moves the item to the front."""

    lines = _pseudocode("move e to the front")
    display = Display("MTF", "move-to-front", _explainer("Mtf"))
    claims = (*PAPERS_BOUNDS, competitive("2", "Sleator and Tarjan"))
    verification = Verification(reference=checks.MtfReference, mutants=checks.MTF_MUTANTS)

    @staticmethod
    @jitable
    def target(order: Order, memory: Memory, item: int, position: int, t: int, outcome: int) -> int:
        return 1


@jitable
def _timestamp(
    order: Order, last: Column, second_last: Column, item: int, position: int, t: int
) -> int:
    """Note the time of this request, and return where TIMESTAMP puts the item."""
    # The items requested at most once since this one's last request are those whose second-last
    # request is older than that. So the list stays sorted by `second_last`, in which 0 is never.
    put(second_last, item, get(last, item))
    put(last, item, t + 1)
    return past_lighter(order, second_last, position)


@ALGORITHMS.add("timestamp")
@dataclass(frozen=True)
class Timestamp(Rule):
    """Passes the items that were requested at most once since the item's last request."""

    lines = _pseudocode(
        "e passes the items requested at most once since t", "t ← e's previous request, if any"
    )
    display = Display("TIMESTAMP", "passes items seen at most once since", _explainer("Timestamp"))
    claims = (*PAPERS_BOUNDS, competitive("2", "Albers"))
    verification = Verification(
        reference=checks.TimestampReference, mutants=checks.TIMESTAMP_MUTANTS
    )

    def memory(self, n: int) -> Memory:
        return np.zeros(n, np.uint32), np.zeros(n, np.uint32)

    def canonical(self, memory: Memory) -> Memory:
        """The times as ranks, for only their order matters, and which are 0."""
        times = np.concatenate(memory)
        return (np.sort(times[times > 0]).searchsorted(times, side="right"),)

    @staticmethod
    @jitable
    def target(order: Order, memory: Memory, item: int, position: int, t: int, outcome: int) -> int:
        return _timestamp(order, memory[0], memory[1], item, position, t)


UNDRAWN = 2


@jitable
def _bit(bits: Column, item: int, position: int, random_bit: int) -> int:
    """Flip the item's bit, and return where BIT puts the item."""
    # A bit is drawn when first needed, so that exact expectations split only on requested items.
    bit = random_bit if get(bits, item) == UNDRAWN else 1 - get(bits, item)
    put(bits, item, bit)
    return 1 if bit else position


@ALGORITHMS.add("bit")
@dataclass(frozen=True)
class Bit(Rule):
    """Flips the item's random bit, and moves it to the front when that becomes 1."""

    lines = _pseudocode(
        "if it is 1: move e to the front", "flip e's bit", "at first: a random bit for each item"
    )
    display = Display("BIT", "to the front on every second request", _explainer("Bit"))
    claims = (*PAPERS_BOUNDS, competitive("1.75", "Reingold, Westbrook and Sleator"))
    verification = Verification(reference=checks.BitReference)
    chances = (Fraction(1, 2), Fraction(1, 2))

    def memory(self, n: int) -> Memory:
        return (np.full(n, UNDRAWN, np.uint8),)

    @staticmethod
    @jitable
    def target(order: Order, memory: Memory, item: int, position: int, t: int, outcome: int) -> int:
        return _bit(memory[0], item, position, outcome)


@ALGORITHMS.add("comb")
@dataclass(frozen=True)
class Comb(Rule):
    """Picks once: BIT with probability 4/5, else TIMESTAMP."""

    lines = _pseudocode(
        "move e as that rule does",
        "flip e's bit, or note the time",
        "pick once: BIT (4/5) or TIMESTAMP",
    )
    display = Display("COMB", "BIT or TIMESTAMP, by one toss", _explainer("Comb"))
    claims = (*PAPERS_BOUNDS, competitive("1.6", "Albers, von Stengel and Werchner"))
    verification = Verification(reference=checks.CombReference, mutants=checks.COMB_MUTANTS)
    chances = (Fraction(2, 5), Fraction(2, 5), Fraction(1, 10), Fraction(1, 10))  # BIT on 0 and 1

    def memory(self, n: int) -> Memory:
        return np.zeros(1, np.uint8), *Bit().memory(n), *Timestamp().memory(n)

    def canonical(self, memory: Memory) -> Memory:
        return memory[:2] if memory[0][0] else Timestamp().canonical(memory[2:])

    @staticmethod
    @jitable
    def target(order: Order, memory: Memory, item: int, position: int, t: int, outcome: int) -> int:
        picked_bit, bits, last, second_last = memory
        if t == 0:
            put(picked_bit, 0, 1 - outcome // 2)
        if get(picked_bit, 0):
            return _bit(bits, item, position, outcome % 2)
        return _timestamp(order, last, second_last, item, position, t)


@ALGORITHMS.add("transpose")
@dataclass(frozen=True)
class Transpose(Rule):
    """Moves the item one place forward."""

    lines = _pseudocode("move e one place forward")
    verification = Verification(reference=checks.TransposeReference)

    @staticmethod
    @jitable
    def target(order: Order, memory: Memory, item: int, position: int, t: int, outcome: int) -> int:
        return max(position - 1, 1)


@ALGORITHMS.add("frequency")
@dataclass(frozen=True)
class FrequencyCount(Frequency):
    """Orders the items by how often they were requested."""

    lines = _pseudocode("e passes the items with lower counts", "add 1 to e's count")
    display = Display(explainer=_explainer("Frequency"))
    # It has no end of states, for one count can lead another by any amount.
    verification = Verification(reference=checks.FrequencyReference, finite=False)
