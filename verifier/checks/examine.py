"""Every claim on one trace."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from lutui import progress
from lutui.algorithms.alg import lemmas
from lutui.algorithms.alg.lists import Line
from lutui.engine.trace import Trace
from lutui.errors import TooLarge
from lutui.runs.compare import discount
from lutui.runs.recording import recorded
from lutui.runs.scenario import Scenario
from lutui.verdicts import Claim, Finding, Verdict
from verifier.checks.audit import Audit, audit
from verifier.checks.conformance import against_transcription, coin_rate
from verifier.checks.estimate import FIRST_RUNS, Estimate
from verifier.checks.totals import PARTIAL_MODEL, PaidRatios, Totals
from verifier.subject import Subject

STEP_CLAIMS = (lemmas.INVARIANT, *lemmas.REQUEST_CLAIMS, lemmas.CONFORMANCE)
NEEDS_LINE = {lemmas.SWAPS_2_3: Line.REPAIR_II, lemmas.SWAPS_3_3: Line.REPAIR_I}
SHORT_LIST = "with at most 1/ε items ALG simply is PRED; try a larger --eps"


class Effort(NamedTuple):
    branches: int  # followed for an exact expectation
    requests: float  # served, over all the runs of a sample; far fewer for plain Python
    patience: float  # seconds for exact OPT
    transcription: float  # items that the naive transcription may look at


THOROUGH = Effort(branches=30_000, requests=2e8, patience=10, transcription=1e8)
QUICK = Effort(branches=400, requests=5e5, patience=0.005, transcription=3e4)


@dataclass
class Examination:
    findings: dict[str, Finding] = field(default_factory=dict)  # by claim id
    lines: Counter[Line] = field(default_factory=Counter)
    bites: bool = False  # following PRED blindly would break the robustness bound
    paid: PaidRatios | None = None


def examine(
    subject: Subject,
    scenario: Scenario,
    effort: Effort = THOROUGH,
    only: Collection[str] | None = None,
) -> Examination:
    """Check the subject's claims, or `only` those with these ids."""
    claims = {id: c for id, c in subject.claims.items() if only is None or id in only}
    result, less = Examination(), discount(subject.cost_model, len(scenario.trace))

    def add(finding: Finding, stop: int, heads: bool | None = None) -> None:
        if finding.verdict is Verdict.REFUTED and finding.witness is None:
            finding = _witnessed(subject, finding, scenario, stop, heads)
        result.findings[finding.claim.id] = finding

    sound = True
    if subject.is_alg and any(claim.id in claims for claim in STEP_CLAIMS):
        steps = audit(subject, scenario)
        result.lines, sound = steps.lines, all(e.share <= 1 for e in steps.entries.values())
        for claim in STEP_CLAIMS:
            entry = steps.entries.get(claim)
            finding = _step_finding(claim, steps, scenario, sound, less)
            if claim is lemmas.CONFORMANCE and claim.id in claims and entry is None:
                stop = min(steps.requests, int(effort.transcription / scenario.trace.n**2))
                finding = _transcribed(subject, recorded(scenario, stop), effort, finding)
            if claim.id in claims:
                add(finding, steps.requests, entry and entry.heads)
    if lemmas.COIN_RATE.id in claims:
        add(coin_rate(subject, scenario), 1)

    whole = [claim for id, claim in claims.items() if id not in result.findings]
    if whole and not sound:  # past its first wrong step the engine may do anything
        for claim in whole:
            add(Finding(claim, Verdict.INCONCLUSIVE, "not checked", "an earlier claim broke"), 0)
    elif whole:
        runs = effort.requests / (200 if subject.is_slow else 1) / len(scenario.trace)
        runs = int(min(max(FIRST_RUNS, runs / (1 + scenario.trace.n / 200)), 8192))
        estimate = Estimate(scenario, subject.policy, effort.branches, runs)
        totals = Totals(subject, scenario, estimate, effort.patience, less)
        for claim in whole:
            if claim.id == lemmas.PER_REQUEST.id:
                finding, t = totals.per_request(claim)
                add(finding, t + 1)
            elif claim.id == lemmas.SMOOTHNESS.id:
                add(totals.smoothness(claim), len(scenario.trace))
            else:
                add(totals.robustness(claim), len(scenario.trace))
                result.bites, result.paid = totals.refutes_blind_pred, totals.paid_ratios

    if subject.is_alg and scenario.trace.n <= scenario.k:
        for claim in (lemmas.INVARIANT, *lemmas.REQUEST_CLAIMS, lemmas.SMOOTHNESS):
            if (found := result.findings.get(claim.id)) and found.verdict is Verdict.HELD:
                add(Finding(found.claim, Verdict.VACUOUS, found.scope, SHORT_LIST), 0)
    result.findings = {id: result.findings[id] for id in claims}
    return result


def _step_finding(
    claim: Claim, steps: Audit, scenario: Scenario, sound: bool, less: int
) -> Finding:
    entry, scope = steps.entries.get(claim), f"{steps.requests:,} requests, both coins"
    detail = "" if entry is None else f"request {entry.where + 1:,}: {entry.text}"
    if less and claim in (lemmas.COST_BY_X, lemmas.PER_REQUEST):
        return Finding(claim, Verdict.NOT_APPLICABLE, scope, PARTIAL_MODEL)
    if entry is not None and entry.share > 1:
        return Finding(claim, Verdict.REFUTED, scope, detail, entry.share)
    if not sound and steps.requests < len(scenario.trace):
        return Finding(claim, Verdict.INCONCLUSIVE, scope, "stopped where another claim broke")
    if claim in NEEDS_LINE and not steps.lines[NEEDS_LINE[claim]]:
        return Finding(claim, Verdict.VACUOUS, scope, "that line never swapped anything here")
    return Finding(claim, Verdict.HELD, scope, detail, entry and entry.share)


def _transcribed(subject: Subject, trace: Trace, effort: Effort, recounted: Finding) -> Finding:
    with progress.task("Comparing with the transcription", len(trace)) as advance:
        requests, difference = against_transcription(subject, trace, effort.transcription, advance)
    if difference is None:
        detail = f"all charges recounted; {requests:,} requests equal the naive transcription's"
        return replace(recounted, detail=recounted.detail or detail)
    detail = f"request {requests:,}: {difference}"
    witness = subject.witness(trace.prefix(requests), recounted.claim, detail)
    return Finding(recounted.claim, Verdict.REFUTED, recounted.scope, detail, witness=witness)


def _witnessed(
    subject: Subject, finding: Finding, scenario: Scenario, stop: int, heads: bool | None
) -> Finding:
    """With the run's first `stop` requests as a witness; the last has the coin that fails."""
    try:
        trace = recorded(scenario, stop)
    except TooLarge as error:
        return replace(finding, detail=f"{finding.detail}; the witness is {error}")
    if heads is None or trace.coins is None:  # the claim is about all the coins, not these
        trace = replace(trace, coins=None)
    else:
        trace.coins[-1] = heads
    return replace(finding, witness=subject.witness(trace, finding.claim, finding.detail))
