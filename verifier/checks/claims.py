"""Every claim on one trace, and all that the verdicts rest on."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from lutui.engine.claims import ASSERTIONS, Conformance, CostBound, FairCoin, Proposition, StepBound
from lutui.engine.trace import Trace
from lutui.engine.user.history import FailedAssertion
from lutui.engine.user.policy import UserPolicy
from lutui.errors import CrossedBracket, TooLarge
from lutui.runs.recording import recorded
from lutui.runs.scenario import Scenario
from lutui.verdicts import Finding, Verdict
from verifier.checks import assertions, dice, grounds, lazy_step, optimum
from verifier.checks.conformance import against_twin
from verifier.checks.estimate import FALSE_ALARM, FEWEST_RUNS, Estimate, Runs
from verifier.checks.steps import CheckedSteps
from verifier.checks.totals import PaidRatios, Totals
from verifier.subject import Subject


class Effort(NamedTuple):
    branches: int  # followed for an exact expectation
    requests: float  # served, over all the runs of a sample; far fewer for plain Python
    refuting: float  # the same, while the runs are on course to refute a claim
    patience: float  # seconds for exact OPT
    twin: float  # items that the naive twin may look at
    wary_runs: int  # a user's class may do what is rare, so it gets these before any verdict


THOROUGH = Effort(
    branches=30_000, requests=2e8, refuting=3e9, patience=10, twin=1e8, wary_runs=1_024
)
QUICK = Effort(branches=400, requests=5e5, refuting=3e8, patience=0.005, twin=3e4, wary_runs=16)

MOST_RUNS = 8_192


class Place(NamedTuple):
    """Where a claim failed, or came closest to it."""

    requests: int  # up to and including that one
    face: int | None = None  # None if the claim is about all the coins, not these


@dataclass
class CheckedTrace:
    """The collections are of claims' ids. A ground has a finding only if it failed."""

    subject: Subject
    scenario: Scenario
    findings: dict[str, Finding] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)
    reached: dict[str, int] = field(default_factory=dict)  # the requests on which it held
    lines: Counter[int] = field(default_factory=Counter)
    too_much_for_pred: set[str] = field(default_factory=set)  # PRED itself breaks these here
    suspected: set[str] = field(default_factory=set)  # the runs were too few to refute these
    paid: PaidRatios | None = None

    def add(self, finding: Finding, place: Place | None = None) -> None:
        id = finding.claim.id
        if place is not None:
            self.places[id] = place
        if finding.verdict is Verdict.HELD:
            self.reached.setdefault(id, len(self.scenario.trace))
        if finding.verdict is Verdict.REFUTED:
            try:
                finding = replace(finding, witness=self._up_to(finding))
            except TooLarge as error:
                finding = replace(finding, detail=f"{finding.detail}; the witness is {error}")
        self.findings[id] = finding

    def add_ground(self, ground: Proposition, requests: int, fault: str | None) -> None:
        if fault is None:
            self.reached[ground.id] = requests
            return
        scope, place = f"{requests:,} requests", Place(requests)
        if ground is grounds.DEFINITION:
            place = place._replace(face=int(self.scenario.coins().heads(requests - 1, requests)[0]))
        elif not requests:
            scope, place = f"false alarm under {FALSE_ALARM:g}", Place(1)
        self.add(Finding(ground.claim, Verdict.REFUTED, scope, fault), place)

    def with_closest_call(self, id: str) -> Finding:
        """Recording it takes time, so it is made only for the findings that are shown."""
        finding = self.findings[id]
        if finding.verdict is not Verdict.REFUTED and id in self.places:
            with suppress(TooLarge):
                return replace(finding, closest_call=self._up_to(finding))
        return finding

    def _up_to(self, finding: Finding) -> Trace:
        stop, face = self.places[finding.claim.id]
        if finding.claim.id == grounds.LAZY_STEP.id:
            trace = lazy_step.with_raw_moves(self.subject, self.scenario, stop)
        else:
            trace = recorded(self.scenario, stop)
        if face is None or trace.coins is None:
            trace = replace(trace, coins=None)
        elif self.subject.algorithm.uses_eps_coin:
            trace.coins[-1] = face
        holds = finding.verdict is not Verdict.REFUTED
        return self.subject.witness(
            trace, finding.claim.id, finding.detail, self.scenario.seed, holds
        )


def totals_of(subject: Subject, scenario: Scenario, effort: Effort) -> Totals:
    def estimate() -> Estimate:
        work = (len(scenario.trace) + 50) * (1 + scenario.trace.n / 1_000)
        work *= 1 if subject.compiles else 100
        runs = effort.requests / work
        first = min(runs, effort.wary_runs) if isinstance(subject.tested, UserPolicy) else 0
        allowed = Runs(
            int(max(first, FEWEST_RUNS)),
            int(min(max(runs, 4 * FEWEST_RUNS), MOST_RUNS)),
            int(min(max(effort.refuting / work, 16 * FEWEST_RUNS), MOST_RUNS)),
        )
        return Estimate(scenario, subject.tested, effort.branches, allowed)

    return Totals(subject, scenario, estimate, effort.patience)


def check_claims(
    subject: Subject,
    scenario: Scenario,
    effort: Effort = THOROUGH,
    only: Collection[str] | None = None,
) -> CheckedTrace:
    """Check the subject's claims and their grounds, or `only` those with these ids."""
    if only is None:
        named = [witness.claim] if (witness := scenario.trace.witness) else []
        only = [*subject.claims, *grounds.on_any_trace(subject), grounds.COINS.id, *named]
    claims = [claim for id, claim in subject.claims.items() if id in only]
    checked, totals = CheckedTrace(subject, scenario), totals_of(subject, scenario, effort)
    wanted = [ground for id, ground in grounds.of(subject).items() if id in only]
    try:
        _check_grounds(checked, wanted, effort)
        with suppress(CrossedBracket):  # the check that follows says so
            _check(checked, claims, totals, effort)
        if (asked := grounds.OPT_BRACKET in wanted) or totals.needed_opt:
            fault = optimum.disagreement(totals, thorough=asked)
            checked.add_ground(grounds.OPT_BRACKET, len(scenario.trace), fault)
            if fault:
                _withhold(checked, [c for c in claims if isinstance(c, CostBound)], _BROKE)
    except FailedAssertion as failure:
        _withhold(checked, claims, assertions.STOPPED)
        checked.findings[ASSERTIONS.id] = assertions.refuted(subject, failure)
    except Exception as error:
        if subject.mutant is None:  # in lutui's own code, that is a bug to be shown
            raise
        _withhold(checked, claims, _BROKE)
        checked.scenario = Scenario.of(scenario.trace, None, scenario.predictor_name, scenario.seed)
        checked.add_ground(grounds.DEFINITION, len(scenario.trace), f"it raised {error!r}")
    return checked


def check_failure(subject: Subject, failure: FailedAssertion) -> CheckedTrace:
    finding = assertions.refuted(subject, failure)
    assert finding.witness is not None
    return CheckedTrace(subject, subject.scenario(finding.witness), {ASSERTIONS.id: finding})


_BROKE = "something that this rests on failed"


def _withhold(checked: CheckedTrace, claims: Collection[Proposition], why: str) -> None:
    for claim in claims:
        checked.places.pop(claim.id, None)
        checked.reached.pop(claim.id, None)
        checked.add(Finding(claim.claim, Verdict.INCONCLUSIVE, "not checked", why))


def _check_grounds(checked: CheckedTrace, wanted: list[Proposition], effort: Effort) -> None:
    subject, scenario = checked.subject, checked.scenario
    if grounds.LAZY_STEP in wanted:
        departure = lazy_step.departure(subject, scenario) or (len(scenario.trace), None)
        checked.add_ground(grounds.LAZY_STEP, *departure)
    if grounds.DEFINITION in wanted and not checked.findings:
        requests, difference = against_twin(subject, scenario, effort.twin)
        if requests:
            checked.add_ground(grounds.DEFINITION, requests, difference)
    if grounds.COINS in wanted:
        die = dice.die_of(subject, scenario)
        checked.add_ground(grounds.COINS, 0, dice.unfairness(die, scenario.seed))
    if grounds.USERS_COINS in wanted:
        die = dice.users_die(scenario)
        checked.add_ground(grounds.USERS_COINS, 0, dice.unfairness(die, scenario.seed))


def _check(
    checked: CheckedTrace, claims: list[Proposition], totals: Totals, effort: Effort
) -> None:
    subject, scenario, sound = checked.subject, checked.scenario, not checked.findings
    if grounds.LAZY_STEP.id in checked.findings:  # so the moves make no sense
        _withhold(checked, claims, _BROKE)
        return
    if any(isinstance(claim, StepBound | Conformance) for claim in claims):
        steps = CheckedSteps(subject, scenario)
        # Past a wrong move an engine may do anything. A false inequality leaves it sound.
        checked.lines, sound = steps.lines, sound and Conformance.ID not in steps.closest.calls
    for claim in claims:
        match claim:
            case StepBound() | Conformance():
                finding, place = _on_steps(claim, steps, totals)
                if isinstance(claim, Conformance) and finding.verdict is Verdict.HELD:
                    finding, place = _with_twin(subject, scenario, effort, finding)
            case FairCoin():
                finding, place = _on_the_coin(claim, subject, scenario), Place(1)
                checked.reached |= {claim.id: 0} if finding.verdict is Verdict.HELD else {}
            case CostBound() if not sound:
                _withhold(checked, [claim], _BROKE)
                continue
            case CostBound():
                finding, requests = totals.judge(claim)
                place = Place(requests)
                if totals.is_too_much_for_pred(claim):
                    checked.too_much_for_pred.add(claim.id)
                if finding.verdict is Verdict.INCONCLUSIVE and totals.seems_broken(claim):
                    checked.suspected.add(claim.id)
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
    requests, difference = against_twin(subject, scenario, effort.twin)
    if difference is None:
        detail += f"; {requests:,} requests equal the naive transcription's"
        return replace(held, detail=detail), None
    detail = f"request {requests:,}: {difference}"
    place = Place(requests, int(scenario.coins().heads(requests - 1, requests)[0]))
    return Finding(held.claim, Verdict.REFUTED, held.scope, detail), place


def _on_the_coin(claim: Proposition, subject: Subject, scenario: Scenario) -> Finding:
    die = dice.die_of(subject, scenario)
    scope = f"{die.rolls:,} coins of one run, and some of others; false alarm under {FALSE_ALARM:g}"
    if fault := dice.unfairness(die, scenario.seed):
        return Finding(claim.claim, Verdict.REFUTED, scope, fault)
    if die.rolls * min(die.chances) < dice.TOO_SURPRISING:
        detail = "heads are so rare that none at all would pass"
        return Finding(claim.claim, Verdict.VACUOUS, scope, detail)
    detail = "the right rate early and late, and no dependence across requests, runs or seeds"
    return Finding(claim.claim, Verdict.HELD, scope, detail)
