"""A counterexample to each claim that the lecture notes print wrongly."""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from lutui.advice.binpack import PRINTED_ROOM, ROBUST, pack
from lutui.advice.inputs import read_sizes
from lutui.advice.runs import AdviceRun
from lutui.advice.ski import rent_or_buy

BAIT = "520x.0333 55x(.32 .33 .185 .168 .168 .168 .168 .33 .33 .175 .168 .168 .168) 343x.501"


class Erratum(NamedTuple):
    printed: str
    case: str  # said before the run
    correction: str  # said after it
    run: Callable[[], AdviceRun]


ERRATA = {
    "Algorithm 3": Erratum(
        "Algorithm 3 beats Algorithm 2 whenever p < B ≤ S.",
        "Here skis cost B = 10, the forecast is p = 5 days, and the season has S = 12.",
        "Algorithm 2 rents on, and pays 12. Buying on day B is no worse only from S = 2B − 1.",
        lambda: rent_or_buy(price=10, days=12, predicted=5, algorithm="3"),
    ),
    "Algorithm 7": Erratum(
        "Algorithm 7 has consistency 2 − α − 1/B.",
        "Here skis cost B = 10, the trust is α = 1/4, and the forecast of 12 days is right.",
        "The notes buy on day B(1−α) = 7.5, but a day must be whole: ⌈7.5⌉ = 8.",
        lambda: rent_or_buy(price=10, days=12, algorithm="7", trust=Fraction(1, 4)),
    ),
    "Theorem 1": Erratum(
        "With room 1/6, Reserve-Critical is 1.5-competitive.",
        "Here 24 items of each size come: 0.21, 0.26 and 0.51. One of each would share a bin.",
        "No tiny item fits in 1/6, so 24 critical bins stay half empty, and more items waste"
        " more. Room 1/3 takes 32 bins.",
        lambda: pack(read_sizes("24x0.21 24x0.26 24x0.51"), room=PRINTED_ROOM),
    ),
    "Theorem 2": Erratum(
        "With r right and α = 1, the ratio is at most 1.5.",
        "Here tiny items bait the algorithm into reserving more bins than there are critical"
        " items. The End key skips to the result.",
        "Some reserved bins never get a critical item. No violation is known for α ≤ 0.9.",
        lambda: pack(read_sizes(BAIT), ROBUST, alpha=1),
    ),
}
