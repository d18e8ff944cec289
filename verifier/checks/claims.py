"""Checking every claim on one trace, along with the supporting checks.

Each check is a function that adds findings to a `CheckedTrace`. `_checks` lists them, with what
each must wait for. A claim that rests on a failed check is *blocked*, and so `inconclusive`.
"""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from lutui import opt
from lutui.engine.claims import ASSERTIONS, Base, Claim, Conformance, CostBound, FairCoin, StepBound
from lutui.engine.rule import Rule
from lutui.engine.trace import Trace
from lutui.runs.recording import recorded
from lutui.runs.scenario import Scenario
from lutui.support.errors import CrossedBracket, TooLarge
from lutui.support.text import counted
from lutui.support.threads import Part
from lutui.user.classes import in_fresh_processes
from lutui.user.policy import FailedAssertion
from verifier.checks import THOROUGH, Effort, assertions, coins, supporting
from verifier.checks.estimate import FALSE_ALARM
from verifier.checks.steps import CheckedSteps, failure_text
from verifier.checks.supporting import (
    COINS,
    DEFINITION,
    LAZY_STEP,
    OPT_BRACKET,
    USERS_COINS,
    Result,
)
from verifier.checks.totals import PaidRatios, Totals, why_vacuous
from verifier.report import Finding, Verdict
from verifier.subject import Subject

REFERENCE_REQUESTS = 20_000  # at most, where every move is checked against the log too
FRESH_FROM = 5_000  # requests, beside which a new process for each run of a class costs little
BLOCKED = "something that this rests on failed"


class Place(NamedTuple):
    """Where in a trace a claim failed, or came closest to it."""

    requests: int  # up to and including that one
    outcome: int | None = None  # None if the claim is about all the coins, not these


class CheckedTrace:
    """What is to be checked on one trace, and what has been found so far.

    That is the subject's claims and supporting checks, or `only` those with these ids. The
    collections are keyed by such ids. A supporting check has a finding only if it failed.
    """

    def __init__(
        self,
        subject: Subject,
        scenario: Scenario,
        effort: Effort = THOROUGH,
        only: Collection[str] | None = None,
    ) -> None:
        if only is None:
            only = [*subject.claims, *supporting.ids_for_each_trace(subject), COINS.id]
            if scenario.trace.witness:
                only.append(scenario.trace.witness.claim)
        self.subject, self.scenario, self.effort = subject, scenario, effort
        # An assert can also fail in code that the class calls, where it was not seen beforehand.
        claims = subject.claims | {ASSERTIONS.id: ASSERTIONS}
        self.claims = [claim for id, claim in claims.items() if id in only]
        self.step_claims = [c for c in self.claims if isinstance(c, StepBound | Conformance)]
        self.supporting = [
            check for id, check in supporting.needed_by(subject).items() if id in only
        ]
        self.totals = Totals(subject, scenario, effort)
        self.steps: CheckedSteps | None = None
        self.awaiting_reference: Finding | None = None  # conformance, once the log agrees

        self.findings: dict[str, Finding] = {}
        self.places: dict[str, Place] = {}
        self.failed: set[str] = set()  # of the checks that other verdicts rest on
        self.held_for: dict[str, int] = {}  # so many requests
        self.broken_by_pred: set[str] = set()  # bounds that following PRED would break here
        self.suspected: set[str] = set()  # the runs were too few to refute these
        self.lines = Counter[int]()  # how often each line of pseudocode ran
        self.paid: PaidRatios | None = None

    @property
    def unblocked(self) -> list[Claim]:
        """The claims that rest on no check that has failed so far."""
        return [claim for claim in self.claims if not _is_blocked(claim, self.failed)]

    def add(self, finding: Finding, place: Place | None = None) -> None:
        """Record a finding. A refutation gets a witness, and `held` may turn out `vacuous`."""
        claim = finding.claim
        if finding.verdict is Verdict.HELD and (why := claim.vacuous(self.totals.setting)):
            finding = Finding(claim, Verdict.VACUOUS, finding.scope, why)
        if place is not None:
            self.places[claim.id] = place
        if finding.verdict is Verdict.HELD:
            self.held_for.setdefault(claim.id, len(self.scenario.trace))
        self.findings[claim.id] = finding  # it stands, even if recording a witness is cut short
        if finding.verdict is Verdict.REFUTED and self.effort.witnesses:
            try:
                finding = replace(finding, witness=self._trace_up_to(finding))
            except TooLarge as error:
                finding = replace(finding, detail=f"{finding.detail}; the witness is {error}")
            self.findings[claim.id] = finding

    def add_supporting(self, check: Claim, result: Result) -> None:
        """Record a supporting check's result. A failure blocks the claims that rest on it."""
        requests, problem = result
        if problem is None:
            self.held_for[check.id] = requests
            return
        self.failed.add(check.id)
        scope, place = f"{requests:,} requests", Place(requests)
        if check is DEFINITION:
            place = Place(requests, self.scenario.coins().heads_at(requests - 1))
        elif not requests:
            scope, place = f"false alarm under {FALSE_ALARM:g}", Place(1)
        self.add(Finding(check, Verdict.REFUTED, scope, problem), place)

    def withdraw(self, claims: Collection[Claim], why: str) -> None:
        """Replace whatever was found of these claims by `inconclusive`."""
        for claim in claims:
            self.places.pop(claim.id, None)
            self.held_for.pop(claim.id, None)
            self.findings[claim.id] = _unchecked(claim, why)

    def so_far(self) -> list[Finding]:
        """Any failed supporting checks, then the claims. An unfinished one is inconclusive."""
        found, on_claims = self.findings.copy(), []
        for claim in self.claims:
            finding = found.pop(claim.id, None) or self._unfinished(claim)
            blocked = _is_blocked(claim, self.failed)
            on_claims.append(_unchecked(claim, BLOCKED) if blocked else finding)
        return [*found.values(), *on_claims]

    def _unfinished(self, claim: Claim) -> Finding:
        """The finding on a claim whose check has not ended, with how far it has got."""
        steps = self.steps
        if claim not in self.step_claims or not steps or not steps.requests or steps.closest.broken:
            return _unchecked(claim, "not finished")
        scope = f"only the first {steps.requests:,} of {len(self.scenario.trace):,} requests"
        detail = "not finished; no violation so far"
        return Finding(claim, Verdict.INCONCLUSIVE, scope, detail, steps.closest.share_of(claim))

    def with_closest_trace(self, id: str) -> Finding:
        """A claim's finding, with the trace up to where it came closest to failing.

        Recording that takes time, so it is made only for the findings that are shown.
        """
        finding = self.findings[id]
        if finding.verdict is not Verdict.REFUTED and id in self.places:
            with suppress(TooLarge):
                return replace(finding, closest_trace=self._trace_up_to(finding))
        return finding

    def _trace_up_to(self, finding: Finding) -> Trace:
        """A recording of the run that ends at the finding's place, marked as its witness."""
        id = finding.claim.id
        stop, outcome = self.places[id]
        if id == LAZY_STEP.id:
            trace = supporting.with_raw_moves(self.subject, self.scenario, stop)
        else:
            trace = recorded(self.scenario, stop)
        if outcome is None or trace.coins is None:
            trace = replace(trace, coins=None)
        elif self.subject.algorithm.uses_eps_coin:
            trace.coins[-1] = outcome
        holds = finding.verdict is not Verdict.REFUTED
        return self.subject.witness(trace, id, finding.detail, self.scenario.seed, holds)


def _is_blocked(claim: Claim, failed: Collection[str]) -> bool:
    """Whether the claim rests on one of these failed checks.

    Every claim rests on the lazy step, and a bound on costs rests on all the others too.
    """
    return LAZY_STEP.id in failed or (isinstance(claim, CostBound) and bool(failed))


def _unchecked(claim: Claim, why: str) -> Finding:
    """The `inconclusive` finding on a claim that got no verdict, for this reason."""
    return Finding(claim, Verdict.INCONCLUSIVE, "not checked", why)


def without_blocked(subject: Subject, findings: dict[str, Finding]) -> dict[str, Finding]:
    """The findings of several traces, with no verdict that rests on a check which failed in any."""
    refuted = {id for id, finding in findings.items() if finding.verdict is Verdict.REFUTED}
    failed = refuted.intersection(supporting.ids_that_totals_rest_on(subject))
    blocked = (claim for claim in subject.claims.values() if _is_blocked(claim, failed))
    return findings | {c.id: _unchecked(c, BLOCKED) for c in blocked if c.id in findings}


def check_claims(
    subject: Subject,
    scenario: Scenario,
    effort: Effort = THOROUGH,
    only: Collection[str] | None = None,
) -> CheckedTrace:
    """Check the subject's claims and supporting checks, or `only` those with these ids."""
    checked = CheckedTrace(subject, scenario, effort, only)
    with in_fresh_processes() if len(scenario.trace) >= FRESH_FROM else nullcontext():
        run_checks(checked, _one_by_one)
    return checked


def _one_by_one(parts: list[Part]) -> None:
    """Run the checks in order, on this thread."""
    for part in parts:
        part.work()


def run_checks(checked: CheckedTrace, run_parts: Callable[[list[Part]], None]) -> None:
    """Fill in all the findings. `run_parts` may run the checks side by side."""
    subject, scenario = checked.subject, checked.scenario
    try:
        run_parts(_checks(checked))
        asked = OPT_BRACKET in checked.supporting
        if asked or checked.totals.needed_opt:
            checked.add_supporting(OPT_BRACKET, supporting.check_bracket(checked.totals, asked))
        checked.withdraw([c for c in checked.claims if _is_blocked(c, checked.failed)], BLOCKED)
    except FailedAssertion as failure:
        checked.withdraw(checked.claims, "an assert failed first")
        checked.findings[ASSERTIONS.id] = assertions.refuted(subject, failure)
    except Exception as error:
        if subject.mutant is None:  # in lutui's own code, that is a bug to be shown
            raise
        checked.withdraw(checked.claims, BLOCKED)
        # The witness is recorded by the sound engine, for the mutant's may raise again.
        checked.scenario = Scenario.of(scenario.trace, None, scenario.predictor_name, scenario.seed)
        checked.add_supporting(DEFINITION, Result(len(scenario.trace), failure_text(error)))
    checked.findings = {finding.claim.id: finding for finding in checked.so_far()}


def _checks(checked: CheckedTrace) -> list[Part]:
    """Every check, with the one that it waits for.

    A check comes before those that rest on it, so that they are skipped if it fails.
    """
    scenario, shorter = checked.scenario, "--limit N, or another --predictor"
    built_in_predictor = isinstance(scenario.predictor, Rule)
    # Exact OPT is plain Python, which gains nothing from a thread.
    exact_opt = opt.seconds_for(scenario.trace) <= checked.effort.opt_timeout
    steps_weight = 100 if checked.step_claims else 0

    prediction = Part(lambda: scenario.prediction, advice=shorter, threaded=built_in_predictor)
    lazy_step = Part(partial(_check_lazy_step, checked), after=prediction, advice=shorter)
    definition = Part(partial(_check_definition, checked), after=prediction, threaded=False)
    fair_coins = Part(partial(_check_coins, checked), after=prediction, threaded=False, weight=0)
    steps = Part(partial(_check_steps, checked), after=prediction, weight=steps_weight)
    bracket = Part(partial(_bound_opt, checked), after=prediction, threaded=not exact_opt)
    totals = Part(partial(_check_totals, checked), after=bracket, threaded=checked.subject.compiles)
    reference = Part(partial(_finish_conformance, checked), after=steps, threaded=False, weight=0)
    return [prediction, lazy_step, definition, fair_coins, steps, bracket, totals, reference]


def _check_lazy_step(checked: CheckedTrace) -> None:
    """Run the supporting check of the lazy step, if it is asked for."""
    if LAZY_STEP in checked.supporting:
        result = supporting.check_lazy_step(checked.subject, checked.scenario)
        checked.add_supporting(LAZY_STEP, result)


def _check_definition(checked: CheckedTrace) -> None:
    """Compare an algorithm that claims no conformance itself with its reference implementation."""
    if DEFINITION in checked.supporting and LAZY_STEP.id not in checked.failed:
        budget = checked.effort.reference_items
        result = supporting.check_against_reference(checked.subject, checked.scenario, budget)
        if result.requests:
            checked.add_supporting(DEFINITION, result)


def _check_coins(checked: CheckedTrace) -> None:
    """Test that the random draws are fair, as a supporting check or as the algorithm's claim."""
    subject, scenario = checked.subject, checked.scenario
    if COINS in checked.supporting:
        problem = coins.unfairness(coins.draw_of_built_in(subject, scenario), scenario.seed)
        checked.add_supporting(COINS, Result(0, problem))
    if USERS_COINS in checked.supporting:
        problem = coins.unfairness(coins.draw_of_users_class(scenario), scenario.seed)
        checked.add_supporting(USERS_COINS, Result(0, problem))
    for claim in checked.unblocked:
        if isinstance(claim, FairCoin):
            finding = coins.judge(claim, subject, scenario)
            if finding.verdict is Verdict.HELD:
                checked.held_for[claim.id] = 0  # the trace played no part
            checked.add(finding, Place(1))
            if finding.verdict is Verdict.REFUTED:
                checked.failed.add(claim.id)


def _check_steps(checked: CheckedTrace) -> None:
    """Check the claims about single steps against the log. A conformance that holds must wait."""
    if all(_is_blocked(claim, checked.failed) for claim in checked.step_claims):
        return
    checked.steps = steps = CheckedSteps(checked.subject, checked.scenario)
    checked.lines = steps.run().lines
    # Past a wrong move an engine may do anything. A false inequality leaves it sound.
    if Conformance.ID in steps.closest.by_claim:
        checked.failed.add(Conformance.ID)
    for claim in checked.step_claims:
        finding, place = _judge_steps(claim, steps, checked.totals)
        if isinstance(claim, Conformance) and finding.verdict is Verdict.HELD:
            checked.awaiting_reference = finding
        else:
            checked.add(finding, place)


def _judge_steps(claim: Claim, steps: CheckedSteps, totals: Totals) -> tuple[Finding, Place | None]:
    """The finding on a claim about steps, and where it failed or came closest to it."""
    algorithm, scope = totals.subject.algorithm, f"{steps.requests:,} requests"
    if algorithm.uses_coins:
        scope += ", however each coin falls"
    if why := claim.not_applicable(totals.setting):
        return Finding(claim, Verdict.NOT_APPLICABLE, scope, why), None
    step, detail, place = steps.closest.by_claim.get(claim.id), "", None
    if step is not None:
        detail = f"request {step.where + 1:,}: {step.text}"
        place = Place(step.where + 1, step.outcome)
        if step.broken:
            return Finding(claim, Verdict.REFUTED, scope, detail, step.share), place
    never_measured = step is None and isinstance(claim, StepBound)
    if never_measured or steps.requests < len(totals.scenario.trace):
        detail = "stopped where another claim broke"
        return Finding(claim, Verdict.INCONCLUSIVE, scope, detail), place
    if claim.about is not None and not steps.lines[claim.about]:
        detail = f"{algorithm.lines[claim.about].name} never moved anything here"
        return Finding(claim, Verdict.VACUOUS, scope, detail), place
    return Finding(claim, Verdict.HELD, scope, detail, steps.closest.share_of(claim)), place


def _finish_conformance(checked: CheckedTrace) -> None:
    """Give conformance its verdict, after comparing with any reference implementation."""
    if (held := checked.awaiting_reference) is None:
        return
    subject, scenario = checked.subject, checked.scenario
    requests, problem = Result(0)
    if subject.algorithm.verification.reference is not None:
        requests, problem = supporting.check_against_reference(
            subject, scenario, checked.effort.reference_items, REFERENCE_REQUESTS
        )
    if problem is not None:
        refuted = Finding(
            held.claim, Verdict.REFUTED, held.scope, f"request {requests:,}: {problem}"
        )
        checked.add(refuted, Place(requests, scenario.coins().heads_at(requests - 1)))
        checked.failed.add(Conformance.ID)
        return
    detail = "all charges checked against the log"
    if requests:
        first = counted(requests, "request")
        detail += f"; the reference implementation agrees on the first {first}"
    checked.add(replace(held, detail=detail))


def _bound_opt(checked: CheckedTrace) -> None:
    """Compute OPT's bracket if a bound needs it: ahead of the runs, to have a share of the bar."""
    bounds = (c for c in checked.unblocked if isinstance(c, CostBound) and c.base is Base.OPT)
    if any(not why_vacuous(bound, checked.totals.setting) for bound in bounds):
        with suppress(CrossedBracket):  # the check of the bracket says so
            _ = checked.totals.opt


def _check_totals(checked: CheckedTrace) -> None:
    """Judge the claims about whole runs: the bounds on expected costs, and a class's asserts."""
    totals = checked.totals
    for claim in checked.unblocked:
        if claim is ASSERTIONS:
            checked.add(assertions.held(totals))
        elif isinstance(claim, CostBound):
            with suppress(CrossedBracket):
                finding, requests = totals.judge(claim)
                if totals.pred_breaks(claim):
                    checked.broken_by_pred.add(claim.id)
                if finding.verdict is Verdict.INCONCLUSIVE and totals.seems_broken(claim):
                    checked.suspected.add(claim.id)
                checked.paid = checked.paid or totals.paid_ratios(claim)
                checked.add(finding, Place(requests))
        elif not isinstance(claim, StepBound | Conformance | FairCoin):
            raise TypeError(f"no check knows a {type(claim).__name__}")
