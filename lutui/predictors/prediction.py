"""From a predictor to PRED's moves. These depend on neither ALG, ε nor the coins."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from lutui import progress
from lutui.engine import lazy
from lutui.engine.batch import Batch, Cost
from lutui.engine.coins import Coins
from lutui.engine.machine.columns import Column, find, get, item_column, put, rotate
from lutui.engine.machine.kernels import fast, jitable, work_of
from lutui.engine.rule import Memory, Rule, RuleRunner
from lutui.engine.trace import Trace
from lutui.spec import Catalogue

PREDICTORS: Catalogue[Rule] = Catalogue("predictor")


@dataclass(frozen=True, eq=False)
class Prediction:
    batch: Batch  # the whole trace, with lazy PRED's moves
    raw_cost: Cost  # what the predictor's own list paid


def predict(rule: Rule, trace: Trace, seed: int = 0) -> Prediction:
    whole = Batch(0, trace.requests, np.empty(len(trace), np.int32))
    memory = rule.memory_for(trace, seed)
    with progress.task("Predicting", whole.effort(rule.scans)) as advance:
        if rule.reorder is None:
            return _free(RuleRunner(rule, trace.n, 2, memory), whole, Coins(2, seed), advance)
        return _lazy(_kernel(rule.reorder, rule.target), memory, trace.n, whole, advance)


def _free(runner: RuleRunner, whole: Batch, coins: Coins, advance: progress.Advance) -> Prediction:
    """The lazy step leaves a predictor that pays for no swaps as it is."""
    access = 0
    for batch in whole.chunks(runner.scanned):
        faces = runner.roll(coins, batch.first, batch.first + batch.size)
        access += int(runner.moves(batch, faces, batch.to).access.sum())
        advance(batch.effort(runner.rule.scans))
    return Prediction(whole, Cost(access))


def _lazy(kernel: Any, memory: Memory, n: int, whole: Batch, advance: Any) -> Prediction:
    lists = item_column(n), item_column(n), np.zeros(n, np.uint8)
    starts, parts, raw_cost = np.zeros(whole.size + 1, np.int64), [whole.dropped], Cost()
    for batch in whole.chunks(n):
        counts = starts[batch.first + 1 : batch.first + batch.size + 1]
        dropped = np.empty(batch.size * n, np.int32)  # at worst; unused pages cost nothing
        serve = fast(kernel, work_of(batch.size * (1 + n // 50), n))
        raw_cost = raw_cost.plus(Cost(*serve(lists, memory, batch, counts, dropped)))
        parts.append(dropped[: counts.sum()].copy())
        advance(batch.effort(scanning=True))
    np.cumsum(starts, out=starts)
    return Prediction(whole._replace(starts=starts, dropped=np.concatenate(parts)), raw_cost)


@jitable
def trail(raw: Column, pred: Column, marks: Column, item: int, dropped: Column) -> tuple[int, int]:
    """PRED serves a request behind the raw list. Returns `to` and the size of `dropped`."""
    to, count = lazy.plan(pred, raw, item, marks, dropped)
    lazy.follow(pred, item, dropped[:count], to)
    return to, count


@cache
def _kernel(reorder: Callable[..., int], target: Callable[..., int]) -> Any:
    def serve(lists: Any, memory: Memory, batch: Batch, counts: Column, dropped: Column) -> Any:
        raw, pred, marks = lists
        access = swaps = used = 0
        for t in range(len(batch.items)):
            item = get(batch.items, t)
            swaps += reorder(raw, memory, item, batch.first + t)
            position = find(raw, item)
            access += position
            rotate(raw, position, target(raw, memory, item, position, batch.first + t, 0))
            to, count = trail(raw, pred, marks, item, dropped[used:])
            put(batch.to, t, to)
            put(counts, t, count)
            used += count
        return access, swaps

    return serve
