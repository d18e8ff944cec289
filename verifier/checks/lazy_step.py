"""That PRED trails the raw predictor as the lazy step says, on every request."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from lutui.engine.batch import single
from lutui.engine.compiled import fast, work_of
from lutui.engine.compiled.columns import Column, find, get, item_column, put, rotate
from lutui.engine.rule import Memory, RuleRunner
from lutui.engine.trace import Trace
from lutui.runs.recording import MAX_POSITIONS, recorded
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.errors import TooLarge
from verifier.subject import Subject


def departure(subject: Subject, scenario: Scenario) -> tuple[int, str] | None:
    """The number of requests up to where PRED left the lazy step, and how it did."""
    whole, raw = scenario.prediction.batch, scenario.prediction.raw_cost
    pred = subject.engine.algorithms.build("pred")
    if not raw.total:  # PRED's moves were given, with no predictor behind them
        return None
    if (rule := _paying_rule(subject, scenario)) is None:
        cost = scenario.cost(pred).total
        if cost > raw.total or (cost < raw.total and not raw.paid_swaps):
            return whole.size, f"PRED paid {cost:,}, and the predictor itself {raw.total:,}"
        return None
    n, runner, coins = scenario.trace.n, scenario.start(pred), scenario.coins()
    lists = item_column(n), np.arange(n), np.zeros(n, np.int64), np.zeros(n, np.int64)
    memory = rule.memory_for(scenario.trace, scenario.seed)
    with progress.task("Checking the lazy step", whole.size) as advance:
        for batch in whole.chunks(8 * n):
            due = np.empty((3, batch.size), np.int64)
            kernel = fast(_naive(rule.reorder, rule.target), work_of(batch.size * (1 + n // 20), n))
            kernel(lists, memory, batch.items, batch.first, *due)
            for what, right, ours in (
                ("the item's new position", due[0], lambda: batch.to),  # noqa: B023
                ("its number of swaps", due[1], batch.pred_swaps),
                ("its cost", due[1] + due[2], lambda: runner.serve(batch, coins).totals),  # noqa: B023
            ):
                values = ours()
                for t in np.flatnonzero(values != right)[:1]:
                    text = f"{what} is {values[t]:,}, but the lazy step gives {right[t]:,}"
                    return batch.first + int(t) + 1, f"in PRED, {text}"
            if not np.array_equal(runner.order(), lists[1]):
                return batch.first + batch.size, "PRED's list is not the one the lazy step gives"
            advance(batch.size)
    return None


def with_raw_moves(subject: Subject, scenario: Scenario, stop: int) -> Trace:
    """The first requests with the raw predictor's own moves, which a recording leaves out."""
    rule, trace = _paying_rule(subject, scenario), scenario.trace
    if rule is None or trace.orders:
        return recorded(scenario, stop)
    if stop * trace.n > MAX_POSITIONS:
        raise TooLarge(f"too large to save: {stop:,} lists of {trace.n:,} items")
    runner = RuleRunner(rule, trace.n, 2, rule.memory_for(trace, scenario.seed))
    to, orders = np.empty(stop, np.int32), {}
    for t, item in enumerate(trace.requests[:stop].tolist()):
        if runner.moves(single(t, item, 0), np.zeros(1, np.uint8), to[t:]).cost.paid_swaps:
            orders[t] = runner.order().astype(np.int32)
    return replace(trace.prefix(stop), to=to, orders=orders, scores=None, gaps=None, k=scenario.k)


def _paying_rule(subject: Subject, scenario: Scenario) -> Any:
    """A mutant's copy of the predictor would not compile."""
    if getattr(scenario.predictor, "reorder", None) is None:
        return None
    if subject.mutant is None:
        return scenario.predictor
    return Scenario.of(scenario.trace, predictor=scenario.predictor_name).predictor


@cache
def _naive(reorder: Callable[..., int], target: Callable[..., int]) -> Any:
    def serve(
        lists: Any, memory: Memory, items: Column, first: int, to: Column, swaps: Column, y: Column
    ) -> None:
        raw, pred, ahead_at, dropped = lists  # PRED's places count from 0 here
        for t in range(len(items)):
            item, now = get(items, t), first + t + 1
            reorder(raw, memory, item, first + t)
            position = find(raw, item)
            rotate(raw, position, target(raw, memory, item, position, first + t, 0))
            for position in range(1, find(raw, item)):
                put(ahead_at, get(raw, position), now)
            kept = passed = paid = 0
            while get(pred, kept + passed) != item:
                other = get(pred, kept + passed)
                if get(ahead_at, other) == now:
                    put(pred, kept, other)
                    kept, paid = kept + 1, paid + passed
                else:
                    put(dropped, passed, other)
                    passed += 1
            put(pred, kept, item)
            for index in range(passed):
                put(pred, kept + 1 + index, get(dropped, index))
            put(to, t, kept + 1)
            put(swaps, t, paid)
            put(y, t, kept + passed + 1)

    return serve
