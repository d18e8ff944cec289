"""`verify exhaustive`: proofs for traces of any length, at one n and ε."""

from collections import deque
from dataclasses import replace
from typing import Unpack

from lutui.engine.claims import ASSERTIONS, Base, Conformance, CostBound, Setting, StepBound
from lutui.engine.settings import DEFAULT_K, Eps
from lutui.support import progress
from lutui.support.spec import Named
from verifier.checks.totals import why_vacuous
from verifier.formulas import OWN_SOURCE
from verifier.modes import concluded, k_of, require_in_range
from verifier.report import Finding, Job, Report, Verdict
from verifier.states.cost_bounds import Judge, replayed
from verifier.states.explore import Exploration, Search, StateSpace
from verifier.states.graph import actions_on, trace_of
from verifier.states.packed import MAX_STATES, PackedSearch, has_single_swaps
from verifier.states.potential import check_potential, potential_parameters
from verifier.subject import Subject, Theorem

LAZY_STATES = 10_000  # in which the runner's answers to paid swaps are compared with the search's


def exhaustive(
    algorithm: Named | None = None,
    *,
    n: int,
    eps: Eps | None = None,
    paid: bool = False,
    **theorem: Unpack[Theorem],
) -> Job:
    """Prove claims on a list of n items, as `lutui verify exhaustive` does."""
    require_in_range(n=n)
    subject = Subject.named(algorithm, **theorem)
    return concluded(subject, verify_exhaustively(subject, n, k_of(eps) or DEFAULT_K, paid))


def verify_exhaustively(subject: Subject, n: int, k: int, paid: bool) -> Job:
    """Visit every state to check the steps; then judge the bounds on costs, and any potential."""
    parameters = potential_parameters(subject)
    space = StateSpace(subject, n, k, paid, needs_pred="predicted_order" in (parameters or ()))
    scope = f"n={n}, eps=1/{k}, " + ("free moves and paid swaps" if paid else "free moves")
    setting = Setting(n, k, subject.cost_model, pred_swaps=int(paid))
    figures = {"algorithm": subject.name, "items": n, "eps": f"1/{k}"}
    figures["cost_model"] = subject.cost_model
    bounds, judge = _bounds_to_judge(subject, setting), Judge(space, setting, scope)

    def report_on(search: Search) -> Report:
        """The report on what the search has found so far."""
        findings = conclusions(subject, search, setting, scope, space.too_large or "")
        return Report(findings, figures | {"states": search.states})

    def unjudged(report: Report) -> list[CostBound]:
        """The bounds on costs that have no finding in the report yet."""
        judged = {finding.claim.id for finding in report.findings}
        return [bound for bound in bounds if bound.id not in judged]

    def interim(report: Report) -> Report:
        """The report, with `inconclusive` for each bound that is still to be judged."""
        why = "it was not reached"
        rest = [Finding(bound, Verdict.INCONCLUSIVE, scope, why) for bound in unjudged(report)]
        return replace(report, findings=report.findings + rest)

    if subject.has_packed_search:
        search = PackedSearch(subject, n, k, actions_on(n, lazy_swaps=False), swaps=paid)
        report = report_on(search)
        yield interim(report)
        with progress.task("Visiting states") as advance:
            for expanded in search.run():
                advance(expanded)
                report = report_on(search)
                yield interim(report)
        if paid and not search.closest.broken:
            states = LAZY_STATES if subject.compiles else LAZY_STATES // 100
            lazy = _lazy_search(subject, n, k, states)
            if lazy.closest.broken:
                report = report_on(lazy)
    else:
        yield interim(Report(figures=figures | {"states": 0}))
        report = report_on(space.search)
    for bound in unjudged(report):
        yield interim(report)
        report.findings.append(judge.judge(bound))
    if parameters is not None:
        check_potential(judge, report)
    if judge.excesses:
        report.figures["repeated"] = judge.excesses
    yield report if subject.has_packed_search else with_assumption(report, space.search)


def _lazy_search(subject: Subject, n: int, k: int, max_states: int = MAX_STATES) -> PackedSearch:
    """A finished search with lazy predictions, which is how a trace holds PRED's paid swaps."""
    search = PackedSearch(subject, n, k, actions_on(n, lazy_swaps=True), swaps=False)
    deque(search.run(max_states), 0)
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
    """The bounds on costs that get a verdict of their own from solving a game.

    Those are all the user's, and the declared ones unless they are vacuous on so short a list,
    follow from a claim about steps, or are not about paid swaps.
    """
    implied = {claim.implies for claim in subject.claims_of(StepBound)}

    def is_skipped(bound: CostBound) -> bool:
        """Whether a declared bound needs no game on this list."""
        if bound.base is Base.OPT:
            # ALG's can fail only on lists that are too long for the game.
            return subject.has_packed_search or bool(why_vacuous(bound, setting))
        if setting.pred_swaps:
            return bound.id in implied or bound.each_request
        return bound.id in implied and subject.has_packed_search

    bounds = subject.claims_of(CostBound)
    return [bound for bound in bounds if bound.source == OWN_SOURCE or not is_skipped(bound)]


def conclusions(
    subject: Subject, search: Search, setting: Setting, scope: str, stopped: str = ""
) -> list[Finding]:
    """The search's findings on the claims about steps, and on the totals that they add up to.

    `stopped` says why the search gave up, if it did.
    """
    findings, summed = [], []
    stopped = stopped or f"no violation in the first {search.expanded:,} states"
    if search.states > MAX_STATES:
        stopped += f"; the limit is {MAX_STATES:,}"
    if ASSERTIONS.id in subject.claims:  # had one failed, the search would have ended there
        verdict = Verdict.PROVED if search.complete else Verdict.INCONCLUSIVE
        detail = "in every state, however its coins fall" if search.complete else stopped
        findings.append(Finding(ASSERTIONS, verdict, scope, detail))
    for claim in search.closest.claims:
        step = search.closest.by_claim.get(claim.id)
        if why := claim.not_applicable(setting):
            findings.append(Finding(claim, Verdict.NOT_APPLICABLE, scope, why))
        elif step and step.broken:
            refuted = Finding(claim, Verdict.REFUTED, scope, step.text, step.share)
            findings.append(_with_witness(subject, search, setting, refuted))
        elif isinstance(claim, Conformance):
            continue  # the search looks only at what it needs
        elif search.closest.broken or not search.complete or step is None:
            share = search.closest.share_of(claim)
            findings.append(Finding(claim, Verdict.INCONCLUSIVE, scope, stopped, share))
        elif why := claim.vacuous(setting):
            findings.append(Finding(claim, Verdict.VACUOUS, scope, why))
        else:
            proved = Finding(claim, Verdict.PROVED, scope, step.text, step.share)
            proved = _with_closest_trace(subject, search, setting, proved)
            findings.append(proved)
            total = subject.claims.get(claim.implies or "")
            if total and total in subject.algorithm.claims and not total.not_applicable(setting):
                why = f"the {claim.id} bound, summed over the requests"
                summed.append(replace(proved, claim=total, detail=why, closest=None))
    return findings + summed


def _with_closest_trace(
    subject: Subject, search: Search, setting: Setting, proved: Finding
) -> Finding:
    """The finding with a trace that leads to its closest step, if a trace can hold that path."""
    id = proved.claim.id
    steps = search.path(search.closest.by_claim[id].where)
    if isinstance(search, PackedSearch) and has_single_swaps(steps):
        return proved
    trace = trace_of(steps, search.actions, setting.n, setting.k)
    return replace(proved, closest_trace=subject.witness(trace, id, proved.detail, 0, holds=True))


def _with_witness(subject: Subject, search: Search, setting: Setting, refuted: Finding) -> Finding:
    """The refutation with a shrunk witness, made from the path to the step that fails."""
    n, k, id = setting.n, setting.k, refuted.claim.id
    steps = search.path(search.closest.by_claim[id].where)
    if isinstance(search, PackedSearch) and has_single_swaps(steps):
        search = _lazy_search(subject, n, k)  # for the same failure, on a path that a trace holds
        again = search.closest.by_claim.get(id)
        if again is None or not again.broken:
            return replace(refuted, detail=f"{refuted.detail}; no lazy prediction shows it")
        steps = search.path(again.where)
    return replayed(subject, trace_of(steps, search.actions, n, k), refuted) or refuted
