"""Hard inputs for bin packing, each at any scale.

An input is written as `--sizes` takes it, so the text that is checked is the text that replays.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from itertools import product
from typing import NamedTuple

from lutui.advice.binpack import ROOM, reserve_critical
from lutui.advice.bins import SizeClass
from lutui.advice.inputs import read_sizes
from lutui.advice.runs import spell

UNIT = 1000  # sizes are in thousandths
# Just over 1/7, 1/6, 1/4, 1/3, 1/2 and 2/3, where one item fewer fits or the class changes.
AWKWARD = (143, 167, 251, 334, 501, 667)
PLANTED_BINS = 24
RANDOM_PLANTS = 24

Pattern = tuple[int, ...]  # the items of one full bin
Blocks = list[tuple[int, Pattern]]  # so many times this run of items, then the next


class HardInput(NamedTuple):
    sizes: str
    opt: int | None  # known when planted


InputFamily = Callable[[int], HardInput]


def families(seed: int) -> Iterator[InputFamily]:
    rng = random.Random(seed)
    for pattern in _awkward_patterns():
        yield from _orders([(PLANTED_BINS, pattern)], rng)
    # Halves kept apart by specks, for an algorithm that does not look back.
    yield partial(_planted, [(PLANTED_BINS, (UNIT // 2, 1)), (1, (UNIT - PLANTED_BINS,))])
    for _ in range(RANDOM_PLANTS):
        plant = [(rng.randint(4, PLANTED_BINS // 2), _random_pattern(rng)) for _ in range(3)]
        yield from _orders(plant, rng)
    for (critical, tiny), dust in product([(3, 1), (7, 2), (4, 1)], range(4)):
        yield partial(_baited, critical, tiny, dust)


def _awkward_patterns() -> Iterator[Pattern]:
    """As many of one awkward size as fit, or two such sizes; one last item fills the bin."""
    starts = [(size,) * (UNIT // size) for size in AWKWARD]
    starts += [(a, b) for a, b in product(AWKWARD, repeat=2) if a < b and a + b < UNIT]
    return ((*start, UNIT - sum(start)) for start in starts)


def _random_pattern(rng: random.Random) -> Pattern:
    pattern: list[int] = []
    while left := UNIT - sum(pattern):
        size = rng.choice(AWKWARD) + rng.choice((-1, 0, 0, rng.randrange(80)))
        pattern.append(min(size, left))
    return tuple(pattern)


def _orders(plant: Blocks, rng: random.Random) -> Iterator[InputFamily]:
    """The planted items bin by bin, rising, falling, and with their sizes in a random order."""
    counts = Counter(size for times, pattern in plant for size in pattern * times)
    rising: Blocks = [(counts[size], (size,)) for size in sorted(counts)]
    for order in (plant, rising, rising[::-1], rng.sample(rising, len(rising))):
        yield partial(_planted, order)


def _planted(blocks: Blocks, scale: int) -> HardInput:
    """The items come from full bins, so OPT is their total size."""
    scaled = [(times * scale, pattern) for times, pattern in blocks]
    return HardInput(_write(scaled), sum(times * sum(pattern) for times, pattern in scaled) // UNIT)


def _baited(critical: int, tiny: int, dust: int, scale: int) -> HardInput:
    """Plays against Algorithm 6's rule for opening bins, at β = critical/(critical + tiny).

    A bin that will be critical gets one item of just over 1/6. One that will be tiny gets just
    over 5/6 in larger items, which Algorithm 5 would put in its critical bins. So Algorithm 6
    opens more critical bins than there are critical items, although r is right. Dust comes
    first, to fill the optimum's gaps.
    """
    cycle: Pattern = ()
    opened = 0
    for total in range(critical + tiny):
        is_critical = opened * (critical + tiny) < critical * total
        opened += is_critical
        cycle += (167,) if is_critical else (332, 332, 170)
    rounds = 60 * scale
    # A critical bin takes 10 specks and a tiny one 30, so the dust ends with a whole cycle.
    specks = (10 * critical + 30 * tiny) * dust * 2 * scale
    head: Blocks = [(specks, (33,))]
    # Stop the bait where Algorithm 5's tiny bins make r exactly β.
    endless = read_sizes(_write([*head, (2 * rounds, cycle)]))
    packing = reserve_critical(endless, critical * rounds, 0, ROOM)
    tiny_bins = [index for index, kind in enumerate(packing.bins) if kind is SizeClass.TINY]
    whole, part = divmod(packing.bin_of.index(tiny_bins[tiny * rounds]) - specks, len(cycle))
    blocks = [*head, (whole, cycle), (1, cycle[:part]), (critical * rounds, (501,))]
    return HardInput(_write(blocks), None)


def _write(blocks: Blocks) -> str:
    def term(times: int, pattern: Pattern) -> str:
        sizes = " ".join(spell(Fraction(size, UNIT)).removeprefix("0") for size in pattern)
        if times == 1:
            return sizes
        return f"{times}x{sizes}" if len(pattern) == 1 else f"{times}x({sizes})"

    return " ".join(term(times, pattern) for times, pattern in blocks if times and pattern)
