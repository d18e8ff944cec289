"""Every claim on one trace."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from lutui import progress
from lutui.engine.claims import ASSERTIONS, Conformance, CostBound, FairCoin, Proposition, StepBound
from lutui.engine.trace import Trace
from lutui.engine.user.history import FailedAssertion
from lutui.errors import TooLarge
from lutui.runs.recording import recorded
from lutui.runs.scenario import Scenario
from lutui.verdicts import Finding, Verdict
from verifier.checks import assertions
from verifier.checks.conformance import against_twin, coin_rate
from verifier.checks.estimate import FIRST_RUNS, Estimate
from verifier.checks.steps import CheckedSteps
from verifier.checks.totals import PaidRatios, Totals
from verifier.subject import Subject


class Effort(NamedTuple):
    branches: int  # followed for an exact expectation
    requests: float  # served, over all the runs of a sample; far fewer for plain Python
    patience: float  # seconds for exact OPT
    twin: float  # items that the naive twin may look at


THOROUGH = Effort(branches=30_000, requests=2e8, patience=10, twin=1e8)
QUICK = Effort(branches=400, requests=5e5, patience=0.005, twin=3e4)


class Place(NamedTuple):
    """Where a claim failed, or came closest to it."""

    requests: int  # up to and including that one
    face: int | None = None  # None if the claim is about all the coins, not these


@dataclass
class CheckedTrace:
    subject: Subject
    scenario: Scenario
    findings: dict[str, Finding] = field(default_factory=dict)  # by the claim's id
    places: dict[str, Place] = field(default_factory=dict)
    lines: Counter[int] = field(default_factory=Counter)
    too_much_for_pred: set[str] = field(default_factory=set)  # PRED itself breaks these here
    paid: PaidRatios | None = None

    def add(self, finding: Finding, place: Place | None = None) -> None:
        id = finding.claim.id
        if place is not None:
            self.places[id] = place
        if finding.verdict is Verdict.REFUTED:
            try:
                finding = replace(finding, witness=self._up_to(finding))
            except TooLarge as error:
                finding = replace(finding, detail=f"{finding.detail}; the witness is {error}")
        self.findings[id] = finding

    def with_closest_call(self, id: str) -> Finding:
        """Recording it takes time, so it is made only for the findings that are shown."""
        finding = self.findings[id]
        if finding.verdict is not Verdict.REFUTED and id in self.places:
            with suppress(TooLarge):
                return replace(finding, closest_call=self._up_to(finding))
        return finding

    def _up_to(self, finding: Finding) -> Trace:
        stop, face = self.places[finding.claim.id]
        trace = recorded(self.scenario, stop)
        if face is None or trace.coins is None:
            trace = replace(trace, coins=None)
        elif self.subject.algorithm.uses_eps_coin:
            trace.coins[-1] = face
        holds = finding.verdict is not Verdict.REFUTED
        return self.subject.witness(
            trace, finding.claim.id, finding.detail, self.scenario.seed, holds
        )


def check_claims(
    subject: Subject,
    scenario: Scenario,
    effort: Effort = THOROUGH,
    only: Collection[str] | None = None,
) -> CheckedTrace:
    """Check the subject's claims, or `only` those with these ids."""
    claims = [claim for id, claim in subject.claims.items() if only is None or id in only]
    checked = CheckedTrace(subject, scenario)
    try:
        _check(checked, claims, effort)
    except FailedAssertion as failure:
        checked.findings = {
            claim.id: Finding(claim.claim, Verdict.INCONCLUSIVE, "not checked", assertions.STOPPED)
            for claim in claims
        } | {ASSERTIONS.id: assertions.refuted(subject, failure)}
        checked.places.clear()
    return checked


def check_failure(subject: Subject, failure: FailedAssertion) -> CheckedTrace:
    finding = assertions.refuted(subject, failure)
    assert finding.witness is not None
    return CheckedTrace(subject, subject.scenario(finding.witness), {ASSERTIONS.id: finding})


def _check(checked: CheckedTrace, claims: list[Proposition], effort: Effort) -> None:
    subject, scenario, sound = checked.subject, checked.scenario, True

    def estimate() -> Estimate:
        runs = effort.requests / (1 if subject.compiles else 200) / len(scenario.trace)
        runs = int(min(max(FIRST_RUNS, runs / (1 + scenario.trace.n / 200)), 8192))
        return Estimate(scenario, subject.tested, effort.branches, runs)

    totals = Totals(subject, scenario, estimate, effort.patience)
    if any(isinstance(claim, StepBound | Conformance) for claim in claims):
        steps = CheckedSteps(subject, scenario)
        # Past a wrong move an engine may do anything. A false inequality leaves it sound.
        checked.lines, sound = steps.lines, Conformance.ID not in steps.closest.calls
    for claim in claims:
        match claim:
            case StepBound() | Conformance():
                finding, place = _on_steps(claim, steps, totals)
                if isinstance(claim, Conformance) and finding.verdict is Verdict.HELD:
                    finding, place = _with_twin(subject, scenario, effort, finding)
            case FairCoin():
                finding, place = coin_rate(claim.claim, subject, scenario), Place(1)
            case CostBound() if not sound:
                why = "an earlier claim broke"
                finding, place = (
                    Finding(claim.claim, Verdict.INCONCLUSIVE, "not checked", why),
                    None,
                )
            case CostBound():
                finding, requests = totals.judge(claim)
                place = Place(requests)
                if totals.is_too_much_for_pred(claim):
                    checked.too_much_for_pred.add(claim.id)
                checked.paid = checked.paid or totals.paid_ratios(claim)
            case _ if claim is ASSERTIONS:
                finding, place = assertions.held(totals), None
            case _:
                raise TypeError(f"no check knows a {type(claim).__name__}")
        if finding.verdict is Verdict.HELD and (why_not := claim.vacuous(totals.setting)):
            finding = Finding(finding.claim, Verdict.VACUOUS, finding.scope, why_not)
        checked.add(finding, place)


def _on_steps(
    claim: Proposition, steps: CheckedSteps, totals: Totals
) -> tuple[Finding, Place | None]:
    call, algorithm = steps.closest.calls.get(claim.id), totals.subject.algorithm
    scope = f"{steps.requests:,} requests" + ", however each coin falls" * algorithm.uses_coins
    detail = "" if call is None else f"request {call.where + 1:,}: {call.text}"
    verdict, share = Verdict.HELD, call and call.share
    if why := claim.not_applicable(totals.setting):
        return Finding(claim.claim, Verdict.NOT_APPLICABLE, scope, why), None
    if call is not None and call.broken:
        verdict = Verdict.REFUTED
    elif steps.requests < len(totals.scenario.trace) or (
        call is None and isinstance(claim, StepBound)
    ):
        verdict, detail, share = Verdict.INCONCLUSIVE, "stopped where another claim broke", None
    elif claim.about is not None and not steps.lines[claim.about]:
        detail = f"{algorithm.lines[claim.about].name} never moved anything here"
        verdict, share = Verdict.VACUOUS, None
    place = call and Place(call.where + 1, call.face)
    return Finding(claim.claim, verdict, scope, detail, share), place


def _with_twin(
    subject: Subject, scenario: Scenario, effort: Effort, held: Finding
) -> tuple[Finding, Place | None]:
    detail = "all charges recounted"
    if subject.algorithm.twin is None:
        return replace(held, detail=detail), None
    trace = recorded(scenario, min(len(scenario.trace), int(effort.twin / scenario.trace.n**2)))
    with progress.task("Comparing with the naive twin", len(trace)) as advance:
        again = subject.scenario(trace, seed=scenario.seed)
        requests, difference = against_twin(subject, again, effort.twin, advance)
    if difference is None:
        detail += f"; {requests:,} requests equal the naive transcription's"
        return replace(held, detail=detail), None
    assert trace.coins is not None
    finding = Finding(
        held.claim, Verdict.REFUTED, held.scope, f"request {requests:,}: {difference}"
    )
    return finding, Place(requests, int(trace.coins[requests - 1]))
