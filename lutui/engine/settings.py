"""The two settings of the problem: the cost model, and ε, which the engine holds as k = 1/ε."""

import math
from enum import StrEnum
from fractions import Fraction
from typing import Any, TypeVar

from lutui.support.progress import notice
from lutui.support.spec import parse_fraction, require

Amount = TypeVar("Amount")  # a number, or an array of them


class CostModel(StrEnum):
    """What an access costs."""

    FULL = "full"  # an access costs the item's position
    PARTIAL = "partial"  # one less

    @classmethod
    def named(cls, name: str) -> "CostModel":
        require(name in list(cls), "the cost model must be full or partial")
        return cls(name)

    def convert(self, full_cost: Amount, requests: int) -> Amount:
        """What requests that cost `full_cost` in the full model cost in this one."""
        saved: Any = requests if self is CostModel.PARTIAL else 0
        converted: Amount = full_cost - saved
        return converted


DEFAULT_K = 10
MAX_K = 1_000_000

Eps = str | float | Fraction


def parse_eps(eps: Eps) -> int:
    """The k for a given ε, rounding ε down to 1/k ≤ 1/2 as the paper does, and saying so."""
    value = parse_fraction(str(eps), "ε")
    # The float 1/3 is a hair under a third, which must not round down to 1/4.
    if isinstance(eps, float) and value > 0 and 1 / max(1, round(1 / eps)) == eps:
        value = Fraction(1, round(1 / eps))
    require(value > 0, f"ε must be above 0, not {eps}")
    k = max(2, math.ceil(1 / value))
    require(k <= MAX_K, f"ε must be at least 1/{MAX_K}, not {eps}")
    if value != Fraction(1, k):
        notice(f"ε = {eps} becomes 1/{k}: the algorithm needs 1/ε whole and at least 2")
    return k
