"""`verify exhaustive`: proofs for traces of any length, at one n and ε."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from lutui import progress
from lutui.engine.claims import Base, Conformance, CostBound, Proposition, Setting
from lutui.engine.trace import Trace
from lutui.errors import TooLarge
from lutui.spec import require
from lutui.verdicts import Finding, Report, Verdict
from verifier.checks.claims import check_claims
from verifier.checks.totals import beyond_reach
from verifier.shrink import shrink
from verifier.states.explore import Exploration
from verifier.states.graph import Graph, actions_on, trace_of
from verifier.states.packed.expand import SWAP
from verifier.states.packed.search import MAX_STATES, PackedSearch
from verifier.states.packed.table import MAX_ITEMS
from verifier.subject import Subject

Search = PackedSearch | Exploration


def check_length(n: int) -> None:
    require(n <= MAX_ITEMS, f"n must be at most {MAX_ITEMS}: there are n! states or more; try fuzz")


def verify_exhaustively(subject: Subject, n: int, k: int, paid: bool) -> Iterator[Report]:
    check_length(n)
    require(subject.robust is None, "robustness needs long lists; check --robust with verify fuzz")
    scope = f"n={n}, eps=1/{k}, " + ("free moves and paid swaps" if paid else "free moves")
    setting = Setting(n, k, subject.cost_model, pred_swaps=int(paid))

    def report(search: Search, findings: list[Finding]) -> Report:
        figures = {"algorithm": subject.name, "items": n, "eps": f"1/{k}", "states": search.states}
        return Report(findings, figures)

    if not subject.has_packed_search:
        exploration = Exploration(subject, n, k, actions_on(n, paid))
        yield report(exploration, _explored(subject, exploration, setting, scope))
        return
    require(subject.smooth is None, "for its true constants see verify worst-case, not --smooth")
    search = PackedSearch(subject, n, k, actions_on(n, False), paid)
    yield report(search, conclusions(subject, search, setting, scope))
    with progress.task("Visiting states") as advance:
        for expanded in search.run():
            advance(expanded)
            yield report(search, conclusions(subject, search, setting, scope))


def conclusions(
    subject: Subject, search: Search, setting: Setting, scope: str, stopped: str = ""
) -> list[Finding]:
    """On the claims about steps, and on the totals that they add up to."""
    calls, findings, summed = search.closest.calls, [], []
    stopped = stopped or f"no violation in the first {search.expanded:,} states"
    stopped += f"; the limit is {MAX_STATES:,}" * (search.states > MAX_STATES)
    for claim in search.closest.claims:
        call = calls.get(claim.id)
        if why := claim.not_applicable(setting):
            findings.append(Finding(claim.claim, Verdict.NOT_APPLICABLE, scope, why))
        elif call and call.broken:
            refuted = Finding(claim.claim, Verdict.REFUTED, scope, call.text, call.share)
            findings.append(_with_witness(subject, search, setting, refuted))
        elif isinstance(claim, Conformance):
            continue  # the search looks only at what it needs
        elif search.closest.broken or not search.complete or call is None:
            share = call and call.share
            findings.append(Finding(claim.claim, Verdict.INCONCLUSIVE, scope, stopped, share))
        elif why := claim.vacuous(setting):
            findings.append(Finding(claim.claim, Verdict.VACUOUS, scope, why))
        else:
            proved = Finding(claim.claim, Verdict.PROVED, scope, call.text, call.share)
            findings.append(proved := _with_closest_call(subject, search, setting, proved))
            total = subject.claims.get(claim.implies or "")
            if total in subject.algorithm.claims and total and not total.not_applicable(setting):
                why = f"the {claim.id} bound, summed over the requests"
                summed.append(replace(proved, claim=total.claim, detail=why, closest=None))
    return findings + summed


def _with_closest_call(
    subject: Subject, search: Search, setting: Setting, proved: Finding
) -> Finding:
    steps = search.path(search.closest.calls[proved.claim.id].where)
    if isinstance(search, PackedSearch) and any(action >= SWAP for action, _ in steps):
        return proved  # a trace holds only lazy swaps
    trace = trace_of(steps, search.actions, setting.n, setting.k)
    return replace(
        proved, closest_call=subject.witness(trace, proved.claim.id, proved.detail, 0, holds=True)
    )


def _with_witness(subject: Subject, search: Search, setting: Setting, finding: Finding) -> Finding:
    n, k, id = setting.n, setting.k, finding.claim.id
    steps = search.path(search.closest.calls[id].where)
    if isinstance(search, PackedSearch) and any(action >= SWAP for action, _ in steps):
        # A trace holds only lazy swaps, so look for the same failure among those.
        search = PackedSearch(subject, n, k, actions_on(n, True), False)
        for _ in search.run():
            pass
        again = search.closest.calls.get(id)
        if again is None or not again.broken:
            return replace(finding, detail=f"{finding.detail}; no lazy prediction shows it")
        steps = search.path(again.where)
    return _replayed(subject, trace_of(steps, search.actions, n, k), finding) or finding


def _replayed(subject: Subject, trace: Trace, finding: Finding) -> Finding | None:
    """The finding with a witness, if the trace refutes its claim."""
    id = finding.claim.id
    again = check_claims(subject, subject.scenario(trace), only=[id]).findings[id]
    return replace(shrink(subject, again), scope=finding.scope) if again.witness else None


def _explored(subject: Subject, search: Exploration, setting: Setting, scope: str) -> list[Finding]:
    graph, stopped = None, "stopped where another claim broke"
    try:
        search.run()
        graph = search.graph() if search.complete else None
    except TooLarge as error:
        stopped = str(error)
        search.expanded = 0  # whatever it has visited, it proves nothing
    findings = conclusions(subject, search, setting, scope, stopped)
    decided = {finding.claim.id for finding in findings}
    for claim in subject.claims.values():
        if _is_a_sum(claim, setting) and claim.id not in decided:
            assert isinstance(claim, CostBound)
            undecided = Finding(claim.claim, Verdict.INCONCLUSIVE, scope, stopped)
            findings.append(_summed(subject, graph, claim, setting, scope) if graph else undecided)
    return findings


def _is_a_sum(claim: Proposition, setting: Setting) -> bool:
    """Whether it follows from a bound on each request."""
    if not isinstance(claim, CostBound) or claim.base is Base.OPT:
        return False
    return not (claim.each_request and setting.pred_swaps)


def _summed(
    subject: Subject, graph: Graph, bound: CostBound, setting: Setting, scope: str
) -> Finding:
    """A bound that holds for each request from every state holds in expectation, and in total."""
    ratio, trace = worst_request(graph, setting.n, setting.k, bound.base)
    factor = Fraction(bound.factor(setting))
    unit = "× PRED" if bound.base is Base.PRED else "on average"
    detail = f"the worst request costs {ratio} {unit}, from a state that the coins can reach"
    if ratio > factor:
        why = f"{detail}, which alone refutes nothing; try verify worst-case and verify fuzz"
        undecided = Finding(bound.claim, Verdict.INCONCLUSIVE, scope, why)
        return _replayed(subject, trace, undecided) or undecided
    if idle := beyond_reach(bound, setting) or bound.vacuous(setting):
        return Finding(bound.claim, Verdict.VACUOUS, scope, idle)
    call = subject.witness(trace, bound.id, detail, 0, holds=True)
    return Finding(
        bound.claim, Verdict.PROVED, scope, detail, float(ratio / factor), closest_call=call
    )


def worst_request(graph: Graph, n: int, k: int, base: Base = Base.PRED) -> tuple[Fraction, Trace]:
    """The highest expected cost of one request over the base's, and a trace that ends with it."""
    costs = graph.cost.max(axis=0).tolist()
    bases = graph.pred_cost.tolist() if base is Base.PRED else [1] * len(costs)
    ratios = [Fraction(cost, graph.scale * base) for cost, base in zip(costs, bases, strict=True)]
    action = ratios.index(max(ratios))
    steps = [*graph.path_to(int(np.argmax(graph.cost[:, action]))), graph.step(action, 1)]
    return max(ratios), trace_of(steps, graph.actions, n, k)
