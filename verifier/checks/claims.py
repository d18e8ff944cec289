"""Every claim on one trace, and all that the verdicts rest on."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeVar

from lutui import opt
from lutui.engine.claims import (
    ASSERTIONS,
    Base,
    Claim,
    Conformance,
    CostBound,
    FairCoin,
    StepBound,
)
from lutui.engine.rule import Rule
from lutui.runs.scenario import Scenario
from lutui.support.errors import CrossedBracket
from lutui.support.text import counted
from lutui.support.threads import Part
from lutui.user.policy import FailedAssertion, UserPolicy
from verifier.checks import assertions, coins, lazy_step, optimum, supporting
from verifier.checks.conformance import against_reference
from verifier.checks.estimate import FALSE_ALARM, FEWEST_RUNS, Estimate, Runs
from verifier.checks.findings import CheckedTrace, Place
from verifier.checks.steps import CheckedSteps
from verifier.checks.totals import Totals, beyond_reach
from verifier.report import Finding, Verdict
from verifier.subject import Subject

T = TypeVar("T", bound=Claim)


class Effort(NamedTuple):
    branches: int  # followed for an exact expectation
    requests: float  # served, over all the runs of a sample; far fewer for plain Python
    refuting: float  # the same, while the runs are on course to refute a claim
    patience: float  # seconds for exact OPT
    twin: float  # items that the naive twin may look at
    minimum_runs: int  # a user's class may do what is rare, so it gets these before any verdict
    witnesses: bool = True  # whether to record the traces that refute


THOROUGH = Effort(
    branches=30_000, requests=2e8, refuting=3e9, patience=10, twin=1e8, minimum_runs=1_024
)
QUICK = Effort(branches=400, requests=5e5, refuting=1e7, patience=0.005, twin=3e4, minimum_runs=16)

MOST_RUNS = 8_192
TWIN_REQUESTS = 20_000  # at most, where every move is recounted too: a second or two


def totals_of(subject: Subject, scenario: Scenario, effort: Effort) -> Totals:
    def estimate() -> Estimate:
        work = (len(scenario.trace) + 50) * (1 + scenario.trace.n / 1_000)
        work *= 1 if subject.compiles else 100
        runs = effort.requests / work
        first = min(runs, effort.minimum_runs) if isinstance(subject.tested, UserPolicy) else 0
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
    return Checking(subject, scenario, effort, only).run(_in_turn)


def _in_turn(parts: list[Part]) -> None:
    for part in parts:
        part.work()


class Checking:
    """The checks of one trace, as parts that may run side by side. Each adds its findings."""

    def __init__(
        self,
        subject: Subject,
        scenario: Scenario,
        effort: Effort = THOROUGH,
        only: Collection[str] | None = None,
    ) -> None:
        if only is None:
            named = [witness.claim] if (witness := scenario.trace.witness) else []
            only = [*subject.claims, *supporting.on_any_trace(subject), supporting.COINS.id, *named]
        self.subject, self.scenario, self.effort = subject, scenario, effort
        # An assert can also fail in code that the class calls, where it was not seen beforehand.
        claims = subject.claims | {ASSERTIONS.id: ASSERTIONS}
        self.claims = [claim for id, claim in claims.items() if id in only]
        self.grounds = [ground for id, ground in supporting.of(subject).items() if id in only]
        self.on_steps = [c for c in self.claims if isinstance(c, StepBound | Conformance)]
        self.bounds = [c for c in self.claims if isinstance(c, CostBound)]
        self.checked = CheckedTrace(subject, scenario, witnesses=effort.witnesses)
        self.totals = totals_of(subject, scenario, effort)
        self.steps: CheckedSteps | None = None
        self._recounted: tuple[Claim, Finding] | None = None  # conformance, before the twin
        self.baseless: list[Claim] = []  # the claims that rest on something that failed

    def run(self, run_parts: Callable[[list[Part]], None]) -> CheckedTrace:
        checked, subject, scenario = self.checked, self.subject, self.scenario
        try:
            run_parts(self._parts())
            if (asked := supporting.OPT_BRACKET in self.grounds) or self.totals.needed_opt:
                fault = optimum.disagreement(self.totals, thorough=asked)
                self._add_ground(supporting.OPT_BRACKET, len(scenario.trace), fault, self.bounds)
            _withhold(checked, self.baseless, _BROKE)
        except FailedAssertion as failure:
            _withhold(checked, self.claims, assertions.STOPPED)
            checked.findings[ASSERTIONS.id] = assertions.refuted(subject, failure)
        except Exception as error:
            if subject.mutant is None:  # in lutui's own code, that is a bug to be shown
                raise
            _withhold(checked, self.claims, _BROKE)
            checked.scenario = Scenario.of(
                scenario.trace, None, scenario.predictor_name, scenario.seed
            )
            checked.add_ground(supporting.DEFINITION, len(scenario.trace), f"it raised {error!r}")
        checked.findings = {finding.claim.id: finding for finding in self.so_far()}
        return checked

    def so_far(self) -> list[Finding]:
        """Any failed grounds, then the claims. One that is not fully checked is inconclusive."""
        found = self.checked.findings.copy()
        claims = [found.pop(c.id) if c.id in found else self._unfinished(c) for c in self.claims]
        baseless = {claim.id: _unchecked(claim, _BROKE) for claim in self.baseless}
        return [*found.values(), *(baseless.get(each.claim.id, each) for each in claims)]

    def _unfinished(self, claim: Claim) -> Finding:
        steps, length = self.steps, len(self.scenario.trace)
        if claim not in self.on_steps or not steps or not steps.requests or steps.closest.broken:
            return _unchecked(claim, "not finished")
        call = steps.closest.calls.get(claim.id)
        scope = f"only the first {steps.requests:,} of {length:,} requests"
        detail = "not finished; no violation so far"
        return Finding(claim, Verdict.INCONCLUSIVE, scope, detail, call and call.share)

    def _parts(self) -> list[Part]:
        """In this order, each is spared if an earlier one leaves it nothing to stand on."""
        scenario, ours = self.scenario, isinstance(self.scenario.predictor, Rule)
        shorter = "--limit N, or another --predictor"
        prediction = Part(lambda: scenario.prediction, advice=shorter, threaded=ours)
        lazy = Part(self._check_the_lazy_step, advice=shorter, after=prediction)
        quick = Part(self._check_twin_and_coins, threaded=False, after=prediction)
        steps = Part(self._check_steps, after=prediction, weight=100 if self.on_steps else 0)
        exact = opt.seconds_for(scenario.trace) <= self.effort.patience  # plain Python
        bracket = Part(self._bound_opt, threaded=not exact, after=prediction)
        totals = Part(self._check_totals, threaded=self.subject.compiles, after=bracket)
        twin = Part(self._confirm_by_the_twin, threaded=False, after=steps, weight=0)
        return [prediction, lazy, quick, steps, bracket, totals, twin]

    def _left(self, claims: Iterable[T]) -> list[T]:
        return [claim for claim in claims if claim not in self.baseless]

    def _add(self, claim: Claim, finding: Finding, place: Place | None) -> None:
        if finding.verdict is Verdict.HELD and (why_not := claim.vacuous(self.totals.setting)):
            finding = Finding(finding.claim, Verdict.VACUOUS, finding.scope, why_not)
        self.checked.add(finding, place)

    def _add_ground(
        self, ground: Claim, requests: int, fault: str | None, of: Iterable[Claim]
    ) -> None:
        self.baseless += of if fault else []
        self.checked.add_ground(ground, requests, fault)

    def _check_the_lazy_step(self) -> None:
        if supporting.LAZY_STEP in self.grounds:
            departure = lazy_step.departure(self.subject, self.scenario)
            requests, fault = departure or (len(self.scenario.trace), None)
            self._add_ground(supporting.LAZY_STEP, requests, fault, self.claims)

    def _check_twin_and_coins(self) -> None:
        subject, scenario, seed = self.subject, self.scenario, self.scenario.seed
        if (
            supporting.DEFINITION in self.grounds
            and supporting.LAZY_STEP.id not in self.checked.findings
        ):
            requests, difference = against_reference(subject, scenario, self.effort.twin)
            if requests:
                self._add_ground(supporting.DEFINITION, requests, difference, self.bounds)
        if supporting.COINS in self.grounds:
            fault = coins.unfairness(coins.die_of(subject, scenario), seed)
            self._add_ground(supporting.COINS, 0, fault, self.bounds)
        if supporting.USERS_COINS in self.grounds:
            fault = coins.unfairness(coins.users_die(scenario), seed)
            self._add_ground(supporting.USERS_COINS, 0, fault, self.bounds)
        for claim in self._left(c for c in self.claims if isinstance(c, FairCoin)):
            finding = _on_the_coin(claim, subject, scenario)
            self.checked.reached |= {claim.id: 0} if finding.verdict is Verdict.HELD else {}
            self._add(claim, finding, Place(1))
            if finding.verdict is Verdict.REFUTED:
                self.baseless += self.bounds

    def _check_steps(self) -> None:
        if not self._left(self.on_steps):
            return
        self.steps = steps = CheckedSteps(self.subject, self.scenario)
        self.checked.lines = steps.run().lines
        # Past a wrong move an engine may do anything. A false inequality leaves it sound.
        self.baseless += self.bounds if Conformance.ID in steps.closest.calls else []
        for claim in self.on_steps:
            finding, place = _on_steps(claim, steps, self.totals)
            if isinstance(claim, Conformance) and finding.verdict is Verdict.HELD:
                self._recounted = claim, finding
            else:
                self._add(claim, finding, place)

    def _confirm_by_the_twin(self) -> None:
        if self._recounted:
            claim, held = self._recounted
            self._add(claim, *_with_twin(self.subject, self.scenario, self.effort, held))

    def _bound_opt(self) -> None:
        """Ahead of the runs, so that each has its share of the bar."""
        bounds = (bound for bound in self._left(self.bounds) if bound.base is Base.OPT)
        if any(not beyond_reach(bound, self.totals.setting) for bound in bounds):
            with suppress(CrossedBracket):  # the check of the bracket says so
                _ = self.totals.opt

    def _check_totals(self) -> None:
        checked, totals = self.checked, self.totals
        for claim in self._left(self.claims):
            if claim is ASSERTIONS:
                self._add(claim, assertions.held(totals), None)
            elif isinstance(claim, CostBound):
                with suppress(CrossedBracket):
                    finding, requests = totals.judge(claim)
                    if totals.is_too_much_for_pred(claim):
                        checked.too_much_for_pred.add(claim.id)
                    if finding.verdict is Verdict.INCONCLUSIVE and totals.seems_broken(claim):
                        checked.suspected.add(claim.id)
                    checked.paid = checked.paid or totals.paid_ratios(claim)
                    self._add(claim, finding, Place(requests))
            elif not isinstance(claim, StepBound | Conformance | FairCoin):
                raise TypeError(f"no check knows a {type(claim).__name__}")


def check_failure(subject: Subject, failure: FailedAssertion) -> CheckedTrace:
    finding = assertions.refuted(subject, failure)
    assert finding.witness is not None
    return CheckedTrace(subject, subject.scenario(finding.witness), {ASSERTIONS.id: finding})


_BROKE = "something that this rests on failed"


def without_baseless(subject: Subject, findings: dict[str, Finding]) -> dict[str, Finding]:
    """The findings of several traces, with no verdict that rests on a check which failed in any."""
    failed = {id for id, finding in findings.items() if finding.verdict is Verdict.REFUTED}
    if supporting.LAZY_STEP.id in failed:
        baseless = list(subject.claims.values())
    elif failed & set(supporting.under_totals(subject)):
        baseless = [claim for claim in subject.claims.values() if isinstance(claim, CostBound)]
    else:
        baseless = []
    return findings | {c.id: _unchecked(c, _BROKE) for c in baseless if c.id in findings}


def _withhold(checked: CheckedTrace, claims: Collection[Claim], why: str) -> None:
    for claim in claims:
        checked.places.pop(claim.id, None)
        checked.reached.pop(claim.id, None)
        checked.add(_unchecked(claim, why))


def _unchecked(claim: Claim, why: str) -> Finding:
    return Finding(claim, Verdict.INCONCLUSIVE, "not checked", why)


def _on_steps(claim: Claim, steps: CheckedSteps, totals: Totals) -> tuple[Finding, Place | None]:
    call, algorithm = steps.closest.calls.get(claim.id), totals.subject.algorithm
    scope = f"{steps.requests:,} requests" + ", however each coin falls" * algorithm.uses_coins
    detail = "" if call is None else f"request {call.where + 1:,}: {call.text}"
    verdict, share = Verdict.HELD, call and call.share
    if why := claim.not_applicable(totals.setting):
        return Finding(claim, Verdict.NOT_APPLICABLE, scope, why), None
    if call is not None and call.broken:
        verdict = Verdict.REFUTED
    elif steps.requests < len(totals.scenario.trace) or (
        call is None and isinstance(claim, StepBound)
    ):
        verdict, detail, share = Verdict.INCONCLUSIVE, "stopped where another claim broke", None
    elif claim.about is not None and not steps.lines[claim.about]:
        detail = f"{algorithm.lines[claim.about].name} never moved anything here"
        verdict, share = Verdict.VACUOUS, None
    place = call and Place(call.where + 1, call.outcome)
    return Finding(claim, verdict, scope, detail, share), place


def _with_twin(
    subject: Subject, scenario: Scenario, effort: Effort, held: Finding
) -> tuple[Finding, Place | None]:
    detail = "all charges recounted"
    if subject.algorithm.verification.reference is None:
        return replace(held, detail=detail), None
    requests, difference = against_reference(subject, scenario, effort.twin, TWIN_REQUESTS)
    if difference is None:
        if requests:
            detail += f"; the naive twin agrees on the first {counted(requests, 'request')}"
        return replace(held, detail=detail), None
    detail = f"request {requests:,}: {difference}"
    place = Place(requests, scenario.coins().heads_at(requests - 1))
    return Finding(held.claim, Verdict.REFUTED, held.scope, detail), place


def _on_the_coin(claim: Claim, subject: Subject, scenario: Scenario) -> Finding:
    die = coins.die_of(subject, scenario)
    scope = f"{die.rolls:,} coins of one run, and some of others; false alarm under {FALSE_ALARM:g}"
    if fault := coins.unfairness(die, scenario.seed):
        return Finding(claim, Verdict.REFUTED, scope, fault)
    if die.rolls * min(die.chances) < coins.TOO_SURPRISING:
        detail = "heads are so rare that none at all would pass"
        return Finding(claim, Verdict.VACUOUS, scope, detail)
    detail = "the right rate early and late, and no dependence across requests, runs or seeds"
    return Finding(claim, Verdict.HELD, scope, detail)
