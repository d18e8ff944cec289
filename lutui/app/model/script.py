"""A scenario in which the user plays the adversary, and writes out PRED's moves."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lutui.engine.batch import Batch, Cost
from lutui.engine.trace import UNSET, Trace
from lutui.predictors.prediction import Prediction
from lutui.runs.scenario import Scenario


class Play(NamedTuple):
    """A request, and what PRED and the coin do on it."""

    item: int
    to: int  # where PRED then has the item
    heads: bool | None = None  # None tosses the coin
    dropped: tuple[int, ...] = ()  # as in the lazy step


@dataclass(frozen=True, eq=False)
class Scripted(Scenario):
    moves: Batch

    @cached_property
    def prediction(self) -> Prediction:
        return Prediction(self.moves, Cost())  # there is no raw list, and the app shows none


def with_request(scenario: Scenario, served: int, play: Play) -> Scripted:
    """The first `served` requests, and then that one."""
    item, to, heads, dropped = play
    trace, past = scenario.trace, scenario.prediction.batch.part(0, served)
    requests = np.append(past.items, np.int32(item))
    starts = past.starts if len(past.starts) else np.zeros(served + 1, np.int64)
    drops = np.append(past.dropped[: starts[-1]], np.array(dropped, np.int32))
    moves = Batch(
        0, requests, np.append(past.to, np.int32(to)), np.append(starts, len(drops)), drops
    )
    coins = np.full(served, UNSET, np.int8) if trace.coins is None else trace.coins[:served]
    coins = np.append(coins, np.int8(UNSET if heads is None else heads))
    played = Trace(trace.names, requests, coins=coins, title=trace.title)
    return Scripted(played, scenario.predictor, "adversary", scenario.k, scenario.seed, moves)
