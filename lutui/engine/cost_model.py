"""What an access costs. The engine counts in the full model, and this converts."""

from enum import StrEnum
from typing import Any, TypeVar

from lutui.spec import require

Amount = TypeVar("Amount")  # a number, or an array of them


class CostModel(StrEnum):
    FULL = "full"  # an access costs the item's position
    PARTIAL = "partial"  # one less

    @classmethod
    def named(cls, name: str) -> "CostModel":
        require(name in list(cls), "the cost model must be full or partial")
        return cls(name)

    def convert(self, full_cost: Amount, requests: int) -> Amount:
        """What that many requests cost in this model. Every algorithm moves alike in both."""
        saved: Any = requests if self is CostModel.PARTIAL else 0
        converted: Amount = full_cost - saved
        return converted
