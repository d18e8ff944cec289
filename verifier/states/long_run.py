"""Solving a game exactly: the worst long-run ratio, and the most by which a ratio is exceeded.

A ratio ρ is certified from both sides. The adversary's strategy reaches ρ on a closed set of
states. And a value h for each state satisfies cost − ρ·base + E[h(next)] ≤ h for every action,
so no strategy does better. Floats only suggest a strategy; policy iteration in fractions ends it.
"""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutui import progress
from verifier.states.chain import Chain, Ratio, Values
from verifier.states.game import STOP, Game, Strategy

SWEEPS, SWEPT_EDGES = 600, 3 * 10**8  # the most that floats get
MARGIN = 1e-9  # of the largest value; rounding errors are far below it


class LongRun(NamedTuple):
    ratio: Ratio
    strategy: Strategy
    state: int  # from here, the strategy attains the ratio


class Excess(NamedTuple):
    amount: Ratio  # the highest expected cost − factor·base, over traces of every length
    strategy: Strategy
    state: int = 0  # where the strategy starts


def worst_long_run(game: Game) -> LongRun:
    strategy = _guess(game)
    best = LongRun(Fraction(0), strategy, 0)
    with progress.task("Certifying the ratio") as advance:
        while True:
            chain = Chain(game, strategy)
            if chain.cycles:
                state = max(chain.cycles, key=chain.cycles.__getitem__)
                if chain.cycles[state] > best.ratio:
                    best = LongRun(chain.cycles[state], strategy.copy(), state)
            strategy[list(chain.cycles)] = STOP
            advance(1)
            if best.ratio == math.inf or not _improve(game, strategy, chain, Fraction(best.ratio)):
                return best


def worst_excess(game: Game, factor: Fraction) -> Excess:
    """The adversary may stop when it likes, so this is the least additive term that will do."""
    strategy, values = np.full(len(game.cost), STOP), np.zeros(len(game.cost))
    with progress.task("Bounding the excess") as advance:
        for _ in range(_sweeps(game) // 4):
            gains = _gains(game, float(factor), values)
            best = gains.max(axis=1)
            if not (better := best > values + MARGIN * (1 + values.max())).any():
                break
            strategy[better], values[better] = gains[better].argmax(axis=1), best[better]
            advance(1)
        while True:  # a switch only ever adds value, so any cycle is one that gains
            chain = Chain(game, strategy)
            if chain.cycles:
                return Excess(math.inf, strategy, min(chain.cycles))
            advance(1)
            if not _improve(game, strategy, chain, factor):
                return Excess(chain.values(factor)[0], strategy)


def gaining(game: Game, ratio: Fraction, values: Values) -> NDArray[np.bool_]:
    """By state and action, exactly: whether cost − ratio·base + E[value next] > value."""
    slack, margin = _slack(game, ratio, values)
    gains, close = slack > margin, np.nonzero(np.abs(slack) <= margin)
    whole, unit = values.whole()
    ahead = (game.chance[close].astype(object) * whole[game.successor[close]]).sum(axis=1)
    risen = game.cost[close].astype(object) * unit + ahead - game.scale * whole[close[0]]
    allowed = game.base[close].astype(object) * (game.scale * unit * ratio.numerator)
    gains[close] = risen * ratio.denominator > allowed
    return gains


def clearly_gaining(game: Game, ratio: Fraction, values: Values) -> NDArray[np.bool_]:
    """Likewise, by more than any rounding."""
    slack, margin = _slack(game, ratio, values)
    return slack > margin


def _slack(game: Game, ratio: Fraction, values: Values) -> tuple[NDArray[Any], float]:
    slack = _gains(game, float(ratio), values.rough) - values.rough[:, None]
    return slack, MARGIN * (1 + float(ratio) + np.abs(values.rough).max())


def _improve(game: Game, strategy: Strategy, chain: Chain, ratio: Fraction) -> bool:
    """Switch each state to a strictly better action, if it has one."""
    values = chain.values(ratio)
    merit, margin = _slack(game, ratio, values)
    if merit.max() <= margin:
        merit, margin = gaining(game, ratio, values), 0
    better = merit.max(axis=1) > margin
    strategy[better] = merit[better].argmax(axis=1)
    return bool(better.any())


def _gains(game: Game, ratio: float, values: NDArray[np.float64]) -> NDArray[np.float64]:
    ahead = np.einsum("sao,sao->sa", values[game.successor], game.chance)
    return np.asarray((game.cost + ahead) / game.scale - ratio * game.base)


def _sweeps(game: Game) -> int:
    """A game without coins is quick to solve exactly, so a rough guess will do."""
    outcomes = game.successor.shape[2]
    return int(min(SWEEPS, SWEPT_EDGES // game.successor.size // (1 if outcomes > 1 else 8)))


def _guess(game: Game) -> Strategy:
    """Relative value iteration, steering the ratio to where the average gain is zero."""
    ratio, values = 1.0, np.zeros(len(game.cost))
    with progress.task("Searching for the worst strategy", _sweeps(game)) as advance:
        for _ in range(_sweeps(game)):
            change = _gains(game, ratio, values).max(axis=1) - values
            if np.abs(change).max() < 1e-9:
                break
            values += 0.7 * (change - change[0])  # damped, or it would go round with a cycle
            ratio += 0.3 * change.mean() / game.graph.n
            advance(1)
    return np.asarray(_gains(game, ratio, values).argmax(axis=1))
