"""`verify exhaustive`: proofs for traces of any length, at one n and ε."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from lutui import progress
from lutui.algorithms.alg import lemmas
from lutui.engine.trace import Trace
from lutui.errors import TooLarge
from lutui.spec import require
from lutui.verdicts import Claim, Finding, Report, Verdict
from verifier.checks import ledger as books
from verifier.checks.examine import SHORT_LIST, examine
from verifier.shrink import shrink
from verifier.states.expand import SWAP
from verifier.states.graph import Graph, actions_on, trace_of
from verifier.states.rivals import rival_graph
from verifier.states.search import MAX_STATES, Search
from verifier.states.table import MAX_ITEMS
from verifier.subject import Subject


def check_length(n: int) -> None:
    require(n <= MAX_ITEMS, f"n must be at most {MAX_ITEMS}: there are n! states or more; try fuzz")


def verify_exhaustively(subject: Subject, n: int, k: int, paid: bool) -> Iterator[Report]:
    check_length(n)
    require(subject.robust is None, "robustness needs long lists; check --robust with verify fuzz")
    scope = f"n={n}, eps=1/{k}, " + ("free moves and paid swaps" if paid else "free moves")
    figures = {"algorithm": subject.name, "items": n, "eps": f"1/{k}"}
    if not subject.is_alg:
        yield _of_rival(subject, n, k, paid, scope, figures)
        return
    require(subject.smooth is None, "for ALG's true constants see verify worst-case, not --smooth")
    search = Search(subject, n, k, actions_on(n, False), paid)

    def report(findings: list[Finding]) -> Report:
        return Report(findings, figures | {"states": search.states})

    yield report(conclusions(search, scope, paid))
    with progress.task("Visiting states") as advance:
        for expanded in search.run():
            advance(expanded)
            if not search.broken:
                yield report(conclusions(search, scope, paid))
    yield report([with_witness(subject, search, f) for f in conclusions(search, scope, paid)])


def conclusions(search: Search, scope: str, paid: bool) -> list[Finding]:
    entries = books.entries(search.ledger, search.k)

    def about(claim: Claim) -> Finding:
        entry = entries.get(claim)
        if entry and entry.share > 1:
            return Finding(claim, Verdict.REFUTED, scope, entry.text, entry.share)
        if search.broken or not search.complete:
            why = f"no violation in the first {search.expanded:,} states"
            why += f"; the limit is {MAX_STATES:,}" * (search.states > MAX_STATES)
            return Finding(claim, Verdict.INCONCLUSIVE, scope, why, entry and entry.share)
        if search.n <= search.k:
            return Finding(claim, Verdict.VACUOUS, scope, SHORT_LIST)
        assert entry is not None
        return Finding(claim, Verdict.PROVED, scope, entry.text, entry.share)

    findings = [about(claim) for claim in (lemmas.INVARIANT, *lemmas.REQUEST_CLAIMS)]
    if not paid and findings[-1].verdict is Verdict.PROVED:
        why = "the per-request bound, summed over the requests"
        findings.append(Finding(lemmas.SMOOTHNESS, Verdict.PROVED, scope, why))
    return findings + ([about(lemmas.CONFORMANCE)] if lemmas.CONFORMANCE in entries else [])


def with_witness(subject: Subject, search: Search, finding: Finding) -> Finding:
    if finding.verdict is not Verdict.REFUTED:
        return finding
    entry = books.entries(search.ledger, search.k)[finding.claim]
    steps = search.path(entry.where)
    if any(action >= SWAP for action, _ in steps):
        # A trace holds only lazy swaps, so look for the same failure among those.
        search = Search(subject, search.n, search.k, actions_on(search.n, True), False)
        for _ in search.run():
            pass
        again = books.entries(search.ledger, search.k).get(finding.claim)
        if again is None or again.share <= 1:
            return replace(finding, detail=f"{finding.detail}; no lazy prediction shows it")
        steps = search.path(again.where)
    return (
        _replayed(subject, trace_of(steps, search.actions, search.n, search.k), finding) or finding
    )


def _replayed(subject: Subject, trace: Trace, finding: Finding) -> Finding | None:
    """The finding with a witness, if the trace refutes its claim."""
    id = finding.claim.id
    again = examine(subject, subject.scenario(trace), only=[id]).findings[id]
    return replace(shrink(subject, again), scope=finding.scope) if again.witness else None


def _of_rival(
    subject: Subject, n: int, k: int, paid: bool, scope: str, figures: dict[str, Any]
) -> Report:
    """A bound that holds for each request from every state holds in expectation, and in total."""
    ids = [lemmas.SMOOTHNESS.id] if paid else [lemmas.PER_REQUEST.id, lemmas.SMOOTHNESS.id]
    claims = [claim for id, claim in subject.claims.items() if id in ids]
    try:
        graph = rival_graph(subject.policy, n, k, actions_on(n, paid))
    except TooLarge as error:
        return Report(
            [Finding(c, Verdict.INCONCLUSIVE, scope, str(error)) for c in claims], figures
        )
    ratio, trace = worst_request(graph, n, k)
    bound, findings = subject.smoothness(k), []
    detail = f"the worst request costs {ratio} × PRED, from a state that the coins can reach"
    for claim in claims:
        if ratio <= bound:
            findings.append(Finding(claim, Verdict.PROVED, scope, detail, float(ratio / bound)))
        else:
            why = f"{detail}, which alone refutes nothing; try verify worst-case and verify fuzz"
            undecided = Finding(claim, Verdict.INCONCLUSIVE, scope, why)
            findings.append(_replayed(subject, trace, undecided) or undecided)
    return Report(findings, figures | {"states": len(graph.cost)})


def worst_request(graph: Graph, n: int, k: int) -> tuple[Fraction, Trace]:
    """The highest expected cost of one request over PRED's, and a trace that ends with it."""
    costs, pred = graph.cost.max(axis=0).tolist(), graph.pred_cost.tolist()
    ratios = [Fraction(cost, graph.scale * base) for cost, base in zip(costs, pred, strict=True)]
    action = ratios.index(max(ratios))
    steps = [*graph.path_to(int(np.argmax(graph.cost[:, action]))), graph.step(action, 1)]
    return max(ratios), trace_of(steps, graph.actions, n, k)
