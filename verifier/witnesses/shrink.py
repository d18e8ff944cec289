"""Making a refutation as small as it will go, in items plus requests."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lutui.engine.trace import Trace, numbered
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.progress import Listener, listening, notice
from lutui.support.text import counted
from lutui.user.classes import in_shared_processes
from verifier.checks import THOROUGH, Effort
from verifier.checks.claims import FRESH_FROM, check_claims
from verifier.report import Finding
from verifier.subject import Subject

# Enough to decide a small trace; whatever this refutes, a thorough check refutes too.
EFFORT = Effort(
    branches=3_000,
    requests=2e5,
    requests_to_refute=1e7,
    opt_timeout=0.02,
    reference_items=2e6,
    minimum_runs=4,
)
CONFIRMING = EFFORT._replace(requests_to_refute=THOROUGH.requests_to_refute)


def shrink(subject: Subject, finding: Finding, seconds: float = 10) -> Finding:
    """The refutation with as small a witness as can be found in so many seconds."""

    def cut() -> Finding:
        return _cut_down(subject, finding, seconds)

    if subject.runs_users_code:
        return in_shared_processes(
            cut, lambda small: small is finding or fails_again(subject, small)
        )
    return cut()


def fails_again(subject: Subject, finding: Finding) -> bool:
    """Whether a refutation's witness refutes its claim, as it must when it is replayed."""
    witness, claim = finding.witness, finding.claim.id
    if witness is not None and len(witness) >= FRESH_FROM:
        return True  # it was checked just as a replay would, and that may have taken a minute
    quietly = progress.Portion(lambda amount: None, 0)
    return witness is not None and bool(_refutation(subject, witness, claim, quietly, CONFIRMING))


def _cut_down(subject: Subject, finding: Finding, seconds: float) -> Finding:
    """Cut out ever shorter stretches of requests and of items, while the claim still fails."""
    assert finding.witness is not None
    size = max(len(finding.witness), finding.witness.n)
    with progress.task("Shrinking the witness") as advance, suppress(progress.Cancelled):
        deadline = _Deadline(advance, seconds)
        while size:
            assert finding.witness is not None
            for candidate in _smaller_traces(finding.witness, size):
                smaller = _refutation(subject, candidate, finding.claim.id, deadline)
                # A check tries every coin, so it may put back one that the candidate left out.
                if smaller and _size(smaller.witness) < _size(finding.witness):
                    finding = smaller
                    break
            else:
                size = size * 2 // 3
    return finding


def _size(trace: Trace | None) -> tuple[int, ...]:
    """A sort key for witnesses: items, then requests, reorderings, moves and heads."""
    assert trace is not None
    marks = (0 if part is None else int(np.count_nonzero(part)) for part in (trace.to, trace.coins))
    return trace.n, len(trace), len(trace.orders), *marks


class _Deadline(Listener):
    """Cancels a check part-way once time is up, for one that samples can take many seconds."""

    def __init__(self, advance: progress.Advance, seconds: float) -> None:
        self.advance, self.deadline = advance, time.monotonic() + seconds

    def task(self, label: str, total: float | None) -> AbstractContextManager[progress.Advance]:
        self.advance(1)
        if time.monotonic() > self.deadline:
            raise progress.Cancelled
        return super().task(label, total)


def with_neutral_names(subject: Subject, finding: Finding, seconds: float = 10) -> Finding:
    """The finding, with its witness's items renamed to numbers wherever it still fails so.

    Witnesses get shared, and a log's keys may be private.
    """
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
        renamed = None
        if len(set(tried)) == trace.n:
            candidate = replace(trace, names=tried)
            renamed = _refutation(subject, candidate, finding.claim.id, Listener(), THOROUGH)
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
    """The claim's refutation on this trace, with a witness, or None if it is not refuted.

    It is checked with the witness's seed, which is what replaying it uses.
    """
    scenario = subject.scenario(trace)
    try:
        with listening(listener):
            finding = check_claims(subject, scenario, effort, [claim]).findings.get(claim)
    except InputError:  # a user's class may not work on so short a list, or with these names
        return None
    return finding if finding and finding.witness is not None else None


def _smaller_traces(trace: Trace, size: int) -> Iterator[Trace]:
    """The trace with each stretch of `size` requests or items left out in turn.

    At size 1, also with each reordering, move or heads left out.
    """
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


def _keeping(trace: Trace, rows: NDArray[np.bool_]) -> Trace:
    """The trace with only the requests that `rows` marks."""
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
    """The trace with the items from `start` to `stop` left out of every list and request."""
    assert trace.to is not None
    gone = set(range(start, min(stop, trace.n)))
    raw, to = list(range(trace.n)), trace.to.copy()  # the raw predictor's list, and its moves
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
