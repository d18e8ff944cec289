"""The paper's claims. Each inequality is written once, here, in whole numbers (k = 1/ε).

A claim's *sides* are a pair (left, right), and it holds when left ≤ right.
"""

from fractions import Fraction
from typing import NamedTuple

from lutui.engine.machine.kernels import jitable
from lutui.verdicts import Claim

INVARIANT = Claim("invariant", "Lemmas 0.4–0.6, 0.16", "|INV| < ε·x and ε·x ≤ z, for every item")
SWAPS_2_3 = Claim("swaps-2.3", "Lemma 0.8", "swaps in line 2.3 ≤ ε·x")
SWAPS_3_3 = Claim("swaps-3.3", "Lemma 0.9", "swaps in line 3.3 ≤ x")
COST_BY_X = Claim("cost-by-position", "Lemma 0.11", "E[ALG(r)] ≤ (1+2ε)·x")
X_BY_Y = Claim("position", "Lemma 0.12", "x ≤ (1+2ε)·y")
PER_REQUEST = Claim("per-request", "Lemma 0.13", "E[ALG(r)] ≤ (1+6ε)·y")
SMOOTHNESS = Claim("smoothness", "Corollary 0.14", "E[ALG] ≤ (1+6ε)·PRED")
ROBUSTNESS = Claim("robustness", "Lemma 0.15", "E[ALG] ≤ (3/ε²)·OPT")
PAID = Claim("paid-swaps", "Theorem 0.18", "1+O(ε)-smooth and O(1/ε⁴)-robust if PRED's swaps ≤ OPT")
DETERMINISTIC_BOUND = Claim("lower-bound-deterministic", "Lemma 0.19", "robustness is Ω(1/ε)")
RANDOMIZED_BOUND = Claim("lower-bound-randomized", "Lemma 0.20", "robustness is Ω(log 1/ε)")
MTF_EPS = Claim("mtf-eps", "in the text", "MTF_ε is O(1/ε)-competitive")
CONFORMANCE = Claim("conformance", "ours", "lists and charges are the pseudocode's")
COIN_RATE = Claim("coin-rate", "ours", "heads come at rate ε")

Sides = tuple[int, int]

SMOOTHNESS_SLOPE = 6  # in 1+6ε


def smoothness_bound(k: int) -> Fraction:
    return 1 + Fraction(SMOOTHNESS_SLOPE, k)


def robustness_bound(k: int) -> int:
    return 3 * k * k


@jitable
def inequality_i(k: int, inv: int, x: int) -> Sides:
    return k * inv, x - 1


@jitable
def inequality_ii(k: int, x: int, z: int) -> Sides:
    return x, k * z


class Facts(NamedTuple):
    """What Algorithm 1 does on one request, for both coins. x and y follow any lazy swaps."""

    x: int
    y: int
    swaps_2_3: int
    x_at_3: int  # the item's position when the coin is tossed
    swaps_3_3: int  # if it falls heads


@jitable
def k_times_expected_cost(k: int, facts: Facts) -> int:
    return k * (facts.x + facts.swaps_2_3) + facts.swaps_3_3


@jitable
def per_request(k: int, facts: Facts) -> Sides:
    return k_times_expected_cost(k, facts), (k + SMOOTHNESS_SLOPE) * facts.y


REQUEST_CLAIMS = (SWAPS_2_3, SWAPS_3_3, COST_BY_X, X_BY_Y, PER_REQUEST)


@jitable
def request_sides(k: int, facts: Facts) -> tuple[Sides, Sides, Sides, Sides, Sides]:
    """The sides of each of REQUEST_CLAIMS."""
    return (
        (k * facts.swaps_2_3, facts.x),
        (facts.swaps_3_3, facts.x_at_3),
        (k_times_expected_cost(k, facts), (k + 2) * facts.x),
        (k * facts.x, (k + 2) * facts.y),
        per_request(k, facts),
    )


def with_numbers(claim: Claim, k: int, facts: Facts) -> str:
    """One of REQUEST_CLAIMS as it stands on a request, such as `x = 7 ≤ (1+2ε)·y = 7.2`."""
    left, right = request_sides(k, facts)[REQUEST_CLAIMS.index(claim)]
    scale = 1 if claim is SWAPS_3_3 else k
    return compared(claim.statement, Fraction(left, scale), Fraction(right, scale))


def compared(statement: str, left: Fraction | float, right: Fraction | float) -> str:
    """A statement `A ≤ B` with the values of A and B, and with the sign that is true of them."""
    a, b = statement.split(" ≤ ")
    digits = next((d for d in (2, 6) if number(left, d) != number(right, d)), 2)
    return (
        f"{a} = {number(left, digits)} {'>' if left > right else '≤'} {b} = {number(right, digits)}"
    )


def number(value: Fraction | float, digits: int = 2) -> str:
    return f"{float(value):,.{digits}f}".rstrip("0").rstrip(".")
