"""`verify exhaustive`: proofs for traces of any length, at one n and ε."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from lutui.engine.claims import ASSERTIONS, Base, Conformance, CostBound, Setting, StepBound
from lutui.support import progress
from verifier.checks.formulas import OWN_SOURCE
from verifier.checks.totals import beyond_reach
from verifier.report import Finding, Report, Verdict
from verifier.states.cost_bounds import Judge, replayed
from verifier.states.explore import Exploration
from verifier.states.graph import actions_on, trace_of
from verifier.states.packed import MAX_STATES, PackedSearch
from verifier.states.packed_kernels import SWAP
from verifier.states.potential import check_potential, potential_parameters
from verifier.states.space import Search, StateSpace
from verifier.subject import Subject

LAZY_STATES = 10_000  # in which the runner's answers to paid swaps are compared with the search's


def verify_exhaustively(subject: Subject, n: int, k: int, paid: bool) -> Iterator[Report]:
    parameters = potential_parameters(subject) or ()
    space = StateSpace(subject, n, k, paid, needs_pred="predicted_order" in parameters)
    scope = f"n={n}, eps=1/{k}, " + ("free moves and paid swaps" if paid else "free moves")
    setting = Setting(n, k, subject.cost_model, pred_swaps=int(paid))
    figures = {"algorithm": subject.name, "items": n, "eps": f"1/{k}"}
    figures["cost_model"] = subject.cost_model
    bounds, judge = _bounds_to_judge(subject, setting), Judge(space, setting, scope)

    def so_far(search: Search) -> Report:
        findings = conclusions(subject, search, setting, scope, space.too_large or "")
        return Report(findings, figures | {"states": search.states})

    if subject.has_packed_search:
        search = PackedSearch(subject, n, k, actions_on(n, False), paid)
        yield _waiting(report := so_far(search), bounds, scope)
        with progress.task("Visiting states") as advance:
            for expanded in search.run():
                advance(expanded)
                yield _waiting(report := so_far(search), bounds, scope)
        if (
            paid
            and not search.closest.broken
            and (lazy := _lazy_search(subject, n, k)).closest.broken
        ):
            report = so_far(lazy)
    else:
        yield _waiting(Report(figures=figures | {"states": 0}), bounds, scope)
        report = so_far(space.search)
    for bound in bounds:
        if bound.id not in {finding.claim.id for finding in report.findings}:
            yield _waiting(report, bounds, scope)
            report.findings.append(judge.judge(bound))
    if potential_parameters(subject) is not None:
        check_potential(judge, report)
    report.figures |= {"repeated": judge.excesses} if judge.excesses else {}
    yield report if subject.has_packed_search else with_assumption(report, space.search)


def _lazy_search(subject: Subject, n: int, k: int) -> PackedSearch:
    """The first states with lazy predictions, which is how the runner meets PRED's paid swaps."""
    search = PackedSearch(subject, n, k, actions_on(n, True), False)
    deque(search.run(LAZY_STATES if subject.compiles else LAZY_STATES // 100), 0)
    return search


def with_assumption(report: Report, search: Search) -> Report:
    """The report, with what each `proved` assumes of a user's class."""
    if not (isinstance(search, Exploration) and (assumption := search.assumption)):
        return report
    findings = [
        replace(each, detail=f"{each.detail}; {assumption}")
        if each.verdict is Verdict.PROVED
        else each
        for each in report.findings
    ]
    return replace(report, findings=findings)


def _bounds_to_judge(subject: Subject, setting: Setting) -> list[CostBound]:
    """All of the user's. Of the declared ones, not those that cannot bite on so short a list."""
    implied = {claim.implies for claim in subject.claims.values() if isinstance(claim, StepBound)}

    def is_idle(bound: CostBound) -> bool:
        if bound.base is Base.OPT:
            return bool(beyond_reach(bound, setting))
        return bool((bound.id in implied or bound.each_request) and setting.pred_swaps) or (
            bound.id in implied and subject.has_packed_search
        )

    bounds = [claim for claim in subject.claims.values() if isinstance(claim, CostBound)]
    return [bound for bound in bounds if bound.source == OWN_SOURCE or not is_idle(bound)]


def _waiting(report: Report, bounds: list[CostBound], scope: str) -> Report:
    decided = {finding.claim.id for finding in report.findings}
    rest = [bound for bound in bounds if bound.id not in decided]
    waiting = [Finding(claim, Verdict.INCONCLUSIVE, scope, "it was not reached") for claim in rest]
    return replace(report, findings=report.findings + waiting)


def conclusions(
    subject: Subject, search: Search, setting: Setting, scope: str, stopped: str = ""
) -> list[Finding]:
    """On the claims about steps, and on the totals that they add up to."""
    calls, findings, summed = search.closest.calls, [], []
    stopped = stopped or f"no violation in the first {search.expanded:,} states"
    stopped += f"; the limit is {MAX_STATES:,}" * (search.states > MAX_STATES)
    if ASSERTIONS.id in subject.claims:  # had one failed, the search would have ended there
        verdict = Verdict.PROVED if search.complete else Verdict.INCONCLUSIVE
        detail = "in every state, however its coins fall" if search.complete else stopped
        findings.append(Finding(ASSERTIONS, verdict, scope, detail))
    for claim in search.closest.claims:
        call = calls.get(claim.id)
        if why := claim.not_applicable(setting):
            findings.append(Finding(claim, Verdict.NOT_APPLICABLE, scope, why))
        elif call and call.broken:
            refuted = Finding(claim, Verdict.REFUTED, scope, call.text, call.share)
            findings.append(_with_witness(subject, search, setting, refuted))
        elif isinstance(claim, Conformance):
            continue  # the search looks only at what it needs
        elif search.closest.broken or not search.complete or call is None:
            share = call and call.share
            findings.append(Finding(claim, Verdict.INCONCLUSIVE, scope, stopped, share))
        elif why := claim.vacuous(setting):
            findings.append(Finding(claim, Verdict.VACUOUS, scope, why))
        else:
            proved = Finding(claim, Verdict.PROVED, scope, call.text, call.share)
            findings.append(proved := _with_closest_call(subject, search, setting, proved))
            total = subject.claims.get(claim.implies or "")
            if total in subject.algorithm.claims and total and not total.not_applicable(setting):
                why = f"the {claim.id} bound, summed over the requests"
                summed.append(replace(proved, claim=total, detail=why, closest=None))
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
    return replayed(subject, trace_of(steps, search.actions, n, k), finding) or finding
