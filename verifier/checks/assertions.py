"""A user's own invariants: the `assert` statements in their class."""

from dataclasses import replace
from itertools import islice

import numpy as np

from lutui.engine.batch import batch_of, request_at
from lutui.engine.claims import ASSERTIONS
from lutui.engine.trace import Trace
from lutui.runs.recording import real_moves, with_moves
from lutui.support.text import counted
from lutui.user.policy import FailedAssertion, FailedPrediction
from verifier.checks.totals import Totals
from verifier.report import Finding, Verdict
from verifier.subject import Subject

# The most that are tried, to make a class that uses the global random generator fail again.
SEEDS, SEEDED_REQUESTS = 10_000, 200_000


def held(totals: Totals) -> Finding:
    """Run the class, and give the finding that none of its asserts failed.

    It runs with the trace's own coins and those of the expectation. Raises `FailedAssertion`.
    """
    totals.scenario.cost(totals.subject.tested)
    estimate = totals.estimate
    tried = "however its coins fall" if estimate.per_request else f"{len(estimate.values):,} runs"
    return Finding(ASSERTIONS, Verdict.HELD, f"{len(totals.scenario.trace):,} requests, {tried}")


def refuted(subject: Subject, failure: FailedAssertion) -> Finding:
    """The finding for a failed assert, with a witness that fixes every coin which led to it."""
    if isinstance(failure, FailedPrediction):
        if subject.predictor is None:
            raise failure
        items = np.concatenate([batch.items for batch in failure.batches])[: failure.request]
        trace = Trace(failure.names, items, np.zeros_like(items), k=failure.coins.k)
    else:
        trace = _run_so_far(failure)
    tosses = failure.tosses or None

    def witness(seed: int) -> Trace:
        """The trace as a witness, with this seed and the class's own tosses."""
        marked = subject.witness(trace, ASSERTIONS.id, str(failure), seed)
        assert marked.witness is not None
        return replace(marked, witness=replace(marked.witness, tosses=tosses))

    seeds = [failure.coins.seed, *range(min(SEEDS, SEEDED_REQUESTS // len(trace)))]
    seed = next((seed for seed in seeds if _fails(subject, witness(seed), seed)), seeds[0])
    scope = counted(len(trace), "request")
    return Finding(ASSERTIONS, Verdict.REFUTED, scope, str(failure), witness=witness(seed))


def _run_so_far(failure: FailedAssertion) -> Trace:
    """The requests, PRED's moves and the ε-coins up to the failure, as a trace."""
    requests = (request_at(batch, t) for batch in failure.batches for t in range(batch.size))
    moves = batch_of(islice(requests, failure.request))
    coins = np.zeros(moves.size, np.int8)
    coins[list(failure.heads)] = 1
    trace = with_moves(Trace(failure.names, moves.items, coins=coins, k=failure.coins.k), moves)
    return replace(trace, to=real_moves(trace))


def _fails(subject: Subject, trace: Trace, seed: int) -> bool:
    """Whether an assert fails on the trace's last request, with this seed."""
    try:
        subject.scenario(trace, seed=seed).cost(subject.tested)
    except FailedAssertion as failure:
        return failure.request == len(trace)
    return False
