"""Making a refutation as small as it will go, in items plus requests."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace

import numpy as np

from lutui.engine.trace import Trace, numbered
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.progress import Listener, listening, notice
from lutui.support.text import counted
from lutui.user.sharing import in_shared_processes
from verifier.checks.claims import THOROUGH, Effort, check_claims
from verifier.report import Finding
from verifier.subject import Subject

# Enough to settle a small trace; whatever this refutes, a thorough check refutes too.
EFFORT = Effort(branches=3_000, requests=2e5, refuting=1e7, patience=0.02, twin=2e6, minimum_runs=4)
CONFIRMING = EFFORT._replace(refuting=THOROUGH.refuting)


def shrink(subject: Subject, finding: Finding, seconds: float = 10) -> Finding:
    """Cut out ever shorter stretches of requests and of items while the claim still fails."""

    def cut() -> Finding:
        return _cut_down(subject, finding, seconds)

    if subject.runs_users_code:
        return in_shared_processes(cut, lambda small: fails_again(subject, small))
    return cut()


def fails_again(subject: Subject, finding: Finding) -> bool:
    """Whether a refutation's witness refutes its claim, as it must when it is replayed."""
    witness, claim = finding.witness, finding.claim.id
    quietly = progress.Portion(lambda amount: None, 0)
    return witness is not None and bool(_refutation(subject, witness, claim, quietly, CONFIRMING))


def _cut_down(subject: Subject, finding: Finding, seconds: float) -> Finding:
    assert finding.witness is not None
    size = max(len(finding.witness), finding.witness.n)
    with progress.task("Shrinking the witness") as advance, suppress(progress.Cancelled):
        clock = _Clock(advance, seconds)
        while size:
            assert finding.witness is not None
            for candidate in _smaller(finding.witness, size):
                smaller = _refutation(subject, candidate, finding.claim.id, clock)
                # A check tries every coin, so it may put back one that the candidate left out.
                if smaller and _bulk(smaller.witness) < _bulk(finding.witness):
                    finding = smaller
                    break
            else:
                size = size * 2 // 3
    return finding


def _bulk(trace: Trace | None) -> tuple[int, ...]:
    assert trace is not None
    marks = (0 if part is None else int(np.count_nonzero(part)) for part in (trace.to, trace.coins))
    return trace.n, len(trace), len(trace.orders), *marks


class _Clock(Listener):
    """Stops a check part-way, for one that samples can take many seconds."""

    def __init__(self, advance: progress.Advance, seconds: float) -> None:
        self.advance, self.deadline = advance, time.monotonic() + seconds

    def task(self, label: str, total: float | None) -> AbstractContextManager[progress.Advance]:
        self.advance(1)
        if time.monotonic() > self.deadline:
            raise progress.Cancelled
        return super().task(label, total)


def with_neutral_names(subject: Subject, finding: Finding, seconds: float = 10) -> Finding:
    """Witnesses get shared, and a log's keys may be private. Keep only those that it needs."""
    if (trace := finding.witness) is None:
        return finding
    if not subject.runs_users_code:  # a built-in algorithm never sees names
        return replace(finding, witness=replace(trace, names=numbered(trace.n)))
    assert trace.witness is not None
    neutral, deadline = numbered(trace.n), time.monotonic() + seconds
    stretches, names = deque([range(trace.n)]), list(trace.names)
    while stretches and time.monotonic() < deadline:
        stretch = stretches.popleft()
        tried = [neutral[i] if i in stretch else name for i, name in enumerate(names)]
        renamed = len(set(tried)) == trace.n and _refutation(
            subject, replace(trace, names=tried), finding.claim.id, Listener(), THOROUGH
        )
        if renamed:
            names, finding = tried, replace(renamed, scope=finding.scope)
        elif len(stretch) > 1:
            stretches += stretch[: len(stretch) // 2], stretch[len(stretch) // 2 :]
        if len(stretch) == trace.n and not renamed:  # numbers may clash with the names that stay
            neutral = [f"item {name}" for name in neutral]
    if kept := sum(name != other for name, other in zip(names, neutral, strict=True)):
        said = f"the witness keeps {counted(kept, 'real name')}, for the failure depends on names"
        notice(f"Take care in sharing it: {said}")
        finding = replace(finding, detail=f"{finding.detail}; {said}")
    return finding


def _refutation(
    subject: Subject, trace: Trace, claim: str, listener: Listener, effort: Effort = EFFORT
) -> Finding | None:
    """Checked with the witness's seed, which is what replaying it uses."""
    scenario = subject.scenario(trace)
    try:
        with listening(listener):
            finding = check_claims(subject, scenario, effort, [claim]).findings.get(claim)
    except InputError:  # a user's class may not work on so short a list, or with these names
        return None
    return finding if finding and finding.witness is not None else None


def _smaller(trace: Trace, size: int) -> Iterator[Trace]:
    # Requests go first only while there are more of them, so that neither shrinks to the
    # other's cost: a shorter list needs a longer trace to break a ratio.
    fewer_requests = (
        _without_requests(trace, start, start + size)
        for start in reversed(range(0, len(trace), size) if size < len(trace) else ())
    )
    fewer_items = (
        _without_items(trace, start, start + size)
        for start in reversed(range(0, trace.n, size) if size < trace.n else ())
    )
    both = [fewer_requests, fewer_items]
    for candidates in both if len(trace) > trace.n else reversed(both):
        yield from (candidate for candidate in candidates if len(candidate))
    if size == 1:
        for t in trace.orders:
            yield replace(trace, orders={u: o for u, o in trace.orders.items() if u != t})
        for field in ("to", "coins"):
            values = getattr(trace, field)
            for t in () if values is None else np.flatnonzero(values).tolist():
                yield replace(trace, **{field: values * (np.arange(len(trace)) != t)})


def _keeping(trace: Trace, rows: np.ndarray) -> Trace:
    assert trace.to is not None
    index = np.cumsum(rows) - 1
    orders = {int(index[t]): order for t, order in trace.orders.items() if rows[t]}
    coins = None if trace.coins is None else trace.coins[rows]
    return replace(
        trace, requests=trace.requests[rows], to=trace.to[rows], coins=coins, orders=orders
    )


def _without_requests(trace: Trace, start: int, stop: int) -> Trace:
    rows = np.ones(len(trace), bool)
    rows[start:stop] = False
    return _keeping(trace, rows)


def _without_items(trace: Trace, start: int, stop: int) -> Trace:
    """The same story with some items left out of every list."""
    assert trace.to is not None
    gone, raw, to = set(range(start, min(stop, trace.n))), list(range(trace.n)), trace.to.copy()
    for t, (item, target) in enumerate(zip(trace.requests.tolist(), to.tolist(), strict=True)):
        raw = trace.orders[t].tolist() if t in trace.orders else raw
        if target and target <= (position := raw.index(item)):
            raw.insert(target - 1, raw.pop(position))
            to[t] -= len(gone.intersection(raw[: target - 1]))
        else:
            to[t] = 0
    stays = np.ones(trace.n, bool)
    stays[start:stop] = False
    number = (np.cumsum(stays) - 1).astype(np.int32)
    renumbered = replace(
        trace,
        names=[name for name, kept in zip(trace.names, stays, strict=True) if kept],
        requests=number[trace.requests],
        to=to,
        orders={t: number[order[stays[order]]] for t, order in trace.orders.items()},
    )
    return _keeping(renumbered, stays[trace.requests])
