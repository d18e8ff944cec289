"""Checks every step of ALG on a trace, for both coins, from its moves alone."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from lutui import progress
from lutui.algorithms.alg.lists import Line, Lists, Log, copy_lists, in_algorithm_2, move_at
from lutui.algorithms.alg.recount import inversions, read_facts
from lutui.engine.batch import Batch
from lutui.engine.coins import Faces
from lutui.engine.machine.columns import Column, get, put
from lutui.engine.machine.kernels import fast, jitable
from lutui.runs.scenario import Scenario
from lutui.verdicts import Claim
from verifier.checks import ledger as books
from verifier.checks.ledger import Entry, Fault, Ledger, note_fault, note_item
from verifier.checks.shadow import (
    ALG,
    MTF,
    PRED,
    Shadow,
    copy_shadow,
    inv_of,
    item_at,
    new_shadow,
    place_of,
    replay,
)
from verifier.subject import Subject


class Audit(NamedTuple):
    entries: dict[Claim, Entry]  # `where` is the request's index
    lines: Counter[Line]  # how often each line moved something
    requests: int  # it stops at the first request that breaks a claim


def audit(subject: Subject, scenario: Scenario) -> Audit:
    runner: Any = scenario.start(subject.policy)
    n, coins = runner.n, scenario.coins()
    worlds = (runner.copy().state, new_shadow(n)), (runner.copy().state, new_shadow(n))
    ledger, lines, done = books.new_ledger(), np.zeros(len(Line), np.int64), 0
    with progress.task("Checking each step", len(scenario.trace)) as advance:
        for batch in scenario.prediction.batch.chunks(8 * n):
            kernel = fast(_kernel(runner.serve_request), batch.size * (10 + n / 4))
            heads, log = coins.heads(batch.first, batch.first + batch.size), runner.log_for(batch)
            costs = np.zeros(batch.size, np.int64)  # stays 0 for the requests that are not reached
            try:
                kernel(worlds, batch, heads, log, ledger, lines, costs)
            except OverflowError:
                t = int(np.count_nonzero(costs))
                note_fault(ledger, Fault.ENDLESS, done + t, get(log, 0), 0, books.AFTER_3_3)
                done += t + 1
                break
            if books.is_broken(ledger):
                done += int(np.count_nonzero(costs))
                break
            # Runs and totals use the engine's own loop over a batch, so check that too.
            charged = runner.serve(batch, coins).totals
            if len(wrong := np.flatnonzero(charged != costs)):
                t = int(wrong[0])
                line = books.AFTER_3_3 if heads[t] else books.AFTER_2_3
                note_fault(ledger, Fault.WRONG_CHARGE, done + t, charged[t], costs[t], line)
                done += t + 1
                break
            done += batch.size
            advance(batch.size)
    counts = Counter(dict(zip(Line, lines.tolist(), strict=True)))
    counts[Line.ORDER_JQP] //= 2  # that line is two moves
    return Audit(books.entries(ledger, scenario.k), counts, done)


@cache
def _kernel(serve_request: Callable[..., Any]) -> Callable[..., None]:
    def check(
        worlds: Any,
        batch: Batch,
        coins: Faces,
        log: Log,
        ledger: Ledger,
        lines: Column,
        costs: Column,
    ) -> None:
        for t in range(len(batch.items)):
            item, to, where = get(batch.items, t), get(batch.to, t), batch.first + t
            copy_lists(worlds[0][0], worlds[1][0])
            copy_shadow(worlds[0][1], worlds[1][1])
            fallen_cost = 0
            for coin in range(2):  # the coin that did not fall is played on the copy
                lists, shadow = worlds[coin ^ get(coins, t)]
                line = books.AFTER_3_3 if coin else books.AFTER_2_3
                put(log, 0, 0)
                access, swaps = serve_request(lists, batch, t, coin == 1, log)
                x, cost, depth = _replay(shadow, log, lists.k, item, ledger, where, line)
                if (access, access + swaps) != (x, cost):
                    note_fault(ledger, Fault.WRONG_CHARGE, where, access + swaps, cost, line)
                if place_of(shadow, PRED, item) != to:
                    note_fault(ledger, Fault.WRONG_LISTS, where, x, 0, line)
                last = t == len(batch.items) - 1
                _compare(lists, shadow, lists.n if last else depth, last, ledger, where, line)
                if coin == get(coins, t):
                    fallen_cost = cost
                if coin:
                    books.note_request(ledger, lists.k, read_facts(log, item, x, to), where)
                    for index in range(get(log, 0)):
                        ran = move_at(log, index)[0]
                        put(lines, ran, get(lines, ran) + 1)
            put(costs, t, fallen_cost)
            if books.is_broken(ledger):
                return

    return check


@jitable
def _replay(
    shadow: Shadow, log: Log, k: int, item: int, ledger: Ledger, where: int, after: int
) -> tuple[int, int, int]:
    """Replay a request's moves, checking the invariant after each run of Algorithm 2.

    Returns the access cost, the total cost, and how deep in ALG's list anything changed.
    """
    x, swaps, depth, i, x_j, moves = place_of(shadow, ALG, item), 0, 0, 0, 0, get(log, 0)
    for index in range(moves):
        line, moved, source, target, _ = move_at(log, index)
        which = PRED if line == Line.PRED_SWAP.value or line == Line.PRED_MOVE.value else ALG
        which = MTF if line == Line.MTF_MOVE.value else which
        free = line == Line.FOLLOW.value or line == Line.RESCUE.value
        legal = 1 <= target <= source == place_of(shadow, which, moved)
        if in_algorithm_2(line) and which == ALG:
            legal = legal and x_j - 2 <= target and source <= x_j
        if not legal or (free and moved != item):
            note_fault(ledger, Fault.ILLEGAL_MOVE, where, source, target, after)
            break
        if line == Line.PRED_SWAP.value:
            i, x_j = item_at(shadow, PRED, target), place_of(shadow, ALG, moved)
        depth = max(depth, replay(shadow, which, source, target))
        swaps += source - target if which == ALG and not free else 0
        if in_algorithm_2(line):
            x = place_of(shadow, ALG, item)
            following = move_at(log, index + 1)[0] if index + 1 < moves else Line.PRED_MOVE.value
            if following == Line.PRED_SWAP.value or not in_algorithm_2(following):
                for place in range(max(x_j - 2, 1), x_j + 1):  # only p, q, j and i have changed
                    _check(shadow, k, place, ledger, where, books.AFTER_ALGORITHM_2)
                _check(shadow, k, place_of(shadow, ALG, i), ledger, where, books.AFTER_ALGORITHM_2)
    return x, x + swaps, depth


@jitable
def _check(shadow: Shadow, k: int, x: int, ledger: Ledger, where: int, line: int) -> None:
    item = item_at(shadow, ALG, x)
    note_item(ledger, k, x, inv_of(shadow, item), place_of(shadow, MTF, item), where, line)


@jitable
def _compare(
    lists: Lists, shadow: Shadow, depth: int, recount: bool, ledger: Ledger, where: int, line: int
) -> None:
    """Check the invariant down to `depth`, and that the engine agrees with the shadow there."""
    for x in range(1, depth + 1):
        _check(shadow, lists.k, x, ledger, where, line)
        item = item_at(shadow, ALG, x)
        mine = item, place_of(shadow, PRED, item), place_of(shadow, MTF, item), inv_of(shadow, item)
        theirs = get(lists.item, x), get(lists.y, x), get(lists.z, x), get(lists.inv, x)
        if mine != theirs or (recount and inversions(lists.y, x) != mine[3]):
            note_fault(ledger, Fault.WRONG_LISTS, where, x, 0, line)
