"""What led up to a failed `assert` in a user's class, so that the failure can be shown again."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from lutui.engine.batch import Batch
from lutui.engine.coins import Faces
from lutui.errors import InputError


class History(NamedTuple):
    """Some requests, and how their coins fell. Copies of a run share what came earlier."""

    earlier: "History | None"
    batch: Batch
    heads: Callable[[], Faces]  # the ε-coins
    tosses: bytearray  # the answers to `request.coin`
    seed: int = 0  # for the global dice

    def in_order(self) -> list["History"]:
        parts = [self]
        while parts[-1].earlier is not None:
            parts.append(parts[-1].earlier)
        return parts[::-1]


class FailedAssertion(InputError):
    """An error to most commands. To the verifier it is a refuted claim."""

    def __init__(
        self, message: str, request: int, history: History, names: Sequence[str], k: int
    ) -> None:
        super().__init__(message)
        self.request, self.history, self.names, self.k = request, history, names, k

    def __reduce__(self) -> Any:
        return InputError, self.args  # only the message travels to another process


class FailedPrediction(FailedAssertion):
    """Of a predictor's assert. Only the requests and the seed of its history mean anything."""
