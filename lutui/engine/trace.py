"""A trace in memory: the starting list, the requests, and whatever came with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui.support.errors import InputError

UNSET = -1  # in `Trace.coins`: the seed decides


class Probabilities(NamedTuple):
    """A generator's true distribution, as changes to the items' weights, sorted by `at`.

    Before request `at[i]` (from 0), `item[i]` gets `weight[i]`. Weights start at 0.0, and only
    their order matters, so they may be logarithms.
    """

    at: NDArray[np.int64]
    item: NDArray[np.int32]
    weight: NDArray[np.float64]


@dataclass(frozen=True)
class Witness:
    """The claim that a trace refutes, so that it can be checked and shown again."""

    claim: str
    algorithm: str  # a SPEC; never loaded from here unless it is built in
    request: int  # the failing request, from 1
    broken: str  # the inequality with its numbers
    smooth: str | None = None  # the user's own bounds, as formulas
    robust: str | None = None
    cost_model: str | None = None  # if it is not the full one
    seed: int | None = None  # if it is not 0, for the coins that the trace does not record
    holds: bool | None = None  # true of a closest call, which refutes nothing
    additive: str | None = None
    smooth_additive: str | None = None
    tosses: str | None = None  # the outcomes of a class's own coins, in order; 1 is True
    predictor: str | None = None  # the user's, if it is one of its asserts that fails


class Cue(NamedTuple):
    """What a scene says and shows from one request on. None leaves that as it was."""

    note: str | None = None
    watch: str | None = None  # an item's name; "" for no item
    panels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Scene:
    """How to show a trace. It changes no cost, and nothing that it names is loaded as code."""

    title: str = ""
    algorithm: str | None = None  # the SPEC of the primary one
    rivals: tuple[str, ...] = ()
    cost_model: str | None = None
    next: str | None = None  # the scene that follows: a sample, or a file in the same folder
    cues: Mapping[int, Cue] = field(default_factory=dict)  # by request from 1; 0 is the start

    def prefix(self, length: int) -> "Scene":
        """The scene for the first `length` requests."""
        return replace(self, cues={at: cue for at, cue in self.cues.items() if at <= length})


@dataclass(frozen=True, eq=False)
class Trace:
    """A starting list and its requests. Items are the numbers 0 … n−1, and start in that order."""

    names: Sequence[str]
    requests: NDArray[np.int32]

    # The trace's own prediction: `to` (with `orders`, if it pays for swaps), `scores` or `gaps`.
    to: NDArray[np.int32] | None = None  # each request's free move, from 1; 0 stays put
    orders: Mapping[int, NDArray[np.int32]] = field(default_factory=dict)  # by request index
    scores: NDArray[np.float64] | None = None  # the requested item's new score; higher is better
    gaps: NDArray[np.float64] | None = None  # the requests until its next one; NaN if not given

    coins: NDArray[np.int8] | None = None  # 1 heads, 0 tails, or UNSET
    k: int | None = None  # 1/ε, if the trace states one
    seed: int | None = None  # likewise, for the coins that it does not record
    probabilities: Probabilities | None = None
    witness: Witness | None = None
    scene: Scene = field(default_factory=Scene)
    title: str = ""  # where it came from, for display

    def __len__(self) -> int:
        return len(self.requests)

    @property
    def n(self) -> int:
        return len(self.names)

    @property
    def has_prediction(self) -> bool:
        return self.to is not None or self.scores is not None or self.gaps is not None

    @property
    def own_seed(self) -> int:
        """The seed to use if none is given: the one that it was saved with, or its witness's."""
        if self.seed is not None:
            return self.seed
        return (self.witness and self.witness.seed) or 0

    def prefix(self, length: int) -> "Trace":
        """The first `length` requests, on the same list."""
        return replace(
            self,
            requests=self.requests[:length],
            to=None if self.to is None else self.to[:length],
            orders={t: order for t, order in self.orders.items() if t < length},
            scores=None if self.scores is None else self.scores[:length],
            gaps=None if self.gaps is None else self.gaps[:length],
            coins=None if self.coins is None else self.coins[:length],
            witness=self.witness if length >= len(self) else None,
            scene=self.scene.prefix(length),
        )


def require_trace(given: object) -> None:
    """Refuse anything but a `Trace`."""
    if not isinstance(given, Trace):
        raise InputError(f"expected a trace, as lutui.read gives, not {given!r:.60}")


def numbered(n: int) -> list[str]:
    """The names "1" to "n"."""
    return [str(number) for number in range(1, n + 1)]
