"""`verify fuzz`: rounds of every family of inputs, until the budget is spent.

In a *pass*, each family has one turn. The first pass includes all the fixed cases.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import count
from numbers import Real
from typing import NamedTuple, Unpack

import numpy as np

from lutui.engine.claims import CostBound
from lutui.engine.settings import DEFAULT_K, Eps
from lutui.predictors import OWN_PREDICTION
from lutui.support import progress
from lutui.support.parallel import run_tasks
from lutui.support.spec import Named, require
from lutui.user.classes import in_shared_processes
from lutui.user.policy import FailedAssertion
from verifier.checks import assertions, supporting
from verifier.checks.claims import CheckedTrace, without_blocked
from verifier.crashes import Crash, run_guarded
from verifier.fuzz import attacks, families
from verifier.fuzz.cases import KS, MAX_K, CaseGenerator, Evidence, Plan, Round, witness_size
from verifier.modes import concluded, k_of, require_in_range
from verifier.modes.trace import add_lines, add_paid_ratios
from verifier.report import Finding, Job, Report, Table, Verdict, grouped
from verifier.subject import Subject, Theorem
from verifier.watchdog import watched
from verifier.witnesses.shrink import fails_again, shrink

DEFAULT_CASES = 1_000
LONG_RUNS = "long runs against "  # begins a family's name
FULL_SECONDS = 15  # a time budget below this gets shorter traces and searches
FIRST_ROUND_SECONDS, LATER_ROUND_SECONDS = 10, 1.5  # at most, under a time budget


def fuzz(
    algorithm: Named | None = None,
    *,
    seconds: float | None = None,
    cases: int | None = None,
    n: int | None = None,
    eps: Eps | None = None,
    paid: bool | None = None,
    seed: int = 0,
    workers: int | None = 1,
    scheduler: str | None = None,
    **theorem: Unpack[Theorem],
) -> Job:
    """Look for counterexamples, as `lutui verify fuzz` does. By default it tries 1,000 cases."""
    require_in_range(cases=cases, n=n, seed=seed, workers=workers)
    if seconds is None:
        cases = cases or DEFAULT_CASES
    else:
        require(isinstance(seconds, Real) and seconds > 0, "seconds must be above 0")
    progress.notice(f"Seed {seed}")
    subject = Subject.named(algorithm, **theorem)
    paid = subject.algorithm.answers_paid_swaps if paid is None else paid
    plan = Plan(subject, seed, k_of(eps), n, paid)
    return concluded(subject, run_plan(plan, seconds, cases, workers, scheduler))


def run_plan(
    plan: Plan,
    seconds: float | None = None,
    cases: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Job:
    """Fuzz until the budget is spent, yielding the report after each round.

    A time budget starts after the first pass, so that a slow start cannot cut the coverage short.
    """
    yield from run_fuzzer(Fuzzer(plan, seconds, cases), workers, scheduler)


def run_fuzzer(fuzzer: "Fuzzer", workers: int | None, scheduler: str | None = None) -> Job:
    """The same with a fuzzer that the caller keeps."""
    yield fuzzer.report()
    work = partial(run_round, fuzzer.plan)
    if scheduler is None:
        results = run_guarded(work, fuzzer.rounds(), workers)
    else:
        results = run_tasks(work, fuzzer.rounds(), workers=workers, scheduler=scheduler)
    try:
        with closing(results):
            finished = (round for result in results for round in fuzzer.add(*result))
            yield from _follow(fuzzer, finished)
    except Crash as crash:
        fuzzer.add_crash(crash)
    else:
        fuzzer.shrink_again()
        yield fuzzer.report()
        fuzzer.follow_up_refutations()
    yield fuzzer.report()


def _follow(fuzzer: "Fuzzer", finished: Iterator[Round]) -> Job:
    """Yield the report after each round, until the budget is spent or all is refuted."""
    # The first pass's cases differ too much in size for an estimate, so it only counts them.
    with progress.task("Trying every kind of input") as advance:
        made = 0
        for round in finished:
            yield fuzzer.report()
            yield from fuzzer.shrink_new()
            advance(round.cases)
            made += round.cases
            if fuzzer.has_refuted_everything:
                return
            if round.number + 1 >= fuzzer.second_pass_from:
                break
    by_cases = fuzzer.cases < np.inf
    with progress.task("Fuzzing", fuzzer.cases - made if by_cases else fuzzer.seconds) as advance:
        spent, clock = 0.0, time.monotonic()
        for round in finished:
            yield fuzzer.report()
            elapsed = time.monotonic() - clock
            yield from fuzzer.shrink_new()
            spent, clock = spent + elapsed, time.monotonic()
            advance(round.cases if by_cases else elapsed)
            if spent >= fuzzer.seconds or fuzzer.has_refuted_everything:
                return


class Family(NamedTuple):
    """A family of inputs, and how many cases it gets."""

    make: Callable[[CaseGenerator], None]
    first: int  # cases in the first pass
    later: int  # and in each of the others
    per_round: int = 1_000  # at most
    adapts: bool = False  # to how its cases go
    shares: bool = True  # whether all the runs of a user's class may take turns in a process


def families_for(plan: Plan) -> dict[str, Family]:
    """The families of inputs that suit the plan, by name, in the order of their turns."""
    algorithm = plan.subject.algorithm
    totals = attacks.targets_of(plan)
    steps, any_eps = families.step_check_ids(plan), plan.k is None

    chosen = {}
    if totals:
        chosen["exact games"] = Family(attacks.short_lists, 1, 0, adapts=True, shares=False)
    chosen["random"] = Family(families.random_free, 8, 8)
    chosen["bad prediction"] = Family(families.bad_prediction, 4, 4)
    if plan.paid:
        chosen["random, paid"] = Family(families.random_paid, 8, 8)
    chosen["small"] = Family(families.small, 30, 60)
    for name, adversary in algorithm.verification.adversaries.items():
        chosen[name] = Family(partial(families.from_adversary, adversary), 6, 6)
    for bound in totals:
        search, cases = partial(attacks.whole_traces, bound), attacks.CASES_PER_SEARCH
        chosen[f"search against {bound.id}"] = Family(search, cases, cases, cases, adapts=True)
    for bound in totals:
        search = partial(attacks.long_runs, bound)
        chosen[LONG_RUNS + bound.id] = Family(search, 1, 1, adapts=True, shares=False)
    chosen["lower bounds"] = Family(families.lower_bounds, 6, 6)
    chosen["generators"] = Family(families.generated, 10, 10)
    if totals:
        chosen["far"] = Family(families.far, len(families.FAR) + 1, 1, per_round=1)
    if steps:
        chosen["bulk"] = Family(families.bulk, len(families.bulk_cases(plan)), 2, per_round=2)
    if steps and plan.n is None:
        chosen["sizes"] = Family(families.sizes, len(families.SIZES), 0)
    if totals and any_eps:
        chosen["every ε"] = Family(families.every_eps, 2 * len(KS), 0, per_round=14)
    if steps and any_eps and algorithm.uses_eps:
        chosen["steps at every ε"] = Family(families.steps_at_every_eps, len(families.STEP_KS), 0)
    if algorithm.uses_coins:
        cases = len(KS) if algorithm.uses_eps_coin and any_eps else 1
        chosen["coins"] = Family(families.coins, cases, 0)
    if totals:
        chosen["OPT"] = Family(families.optimum, 16, 0)
    if families.per_request_ids(plan):
        cases = 100 if algorithm.compiles else 30
        chosen["climbing"] = Family(families.climbing, cases, cases, adapts=True)
    return chosen


def cases_in_first_pass(plan: Plan) -> int:
    """How many cases it takes for every family to have its full turn."""
    return sum(family.first for family in families_for(plan).values())


def run_round(plan: Plan, round: Round) -> Evidence:
    """Make and check the round's cases, and return the evidence from them."""
    subject, family = plan.subject, families_for(plan)[round.family]

    def check_cases() -> Evidence:
        cases = CaseGenerator(plan, round)
        while cases.has_budget:
            try:
                family.make(cases)
            except FailedAssertion as failure:  # while an adversary was watching the class
                finding = assertions.refuted(subject, failure)
                assert finding.witness is not None
                checked = CheckedTrace(subject, subject.scenario(finding.witness), only=())
                checked.findings[finding.claim.id] = finding
                cases.evidence.add(round.family, checked)
                cases.made += 1
        return cases.evidence

    def all_fail_again(evidence: Evidence) -> bool:
        return all(fails_again(subject, evidence.closest[id]) for id in evidence.refuted)

    if subject.runs_users_code and family.shares:
        return watched(partial(in_shared_processes, check_cases, all_fail_again), subject.name)
    return watched(check_cases, subject.name)


class Fuzzer:
    """Deals out the rounds of one plan, and gathers what has come of them.

    Without a time budget, neither depends on the number of workers.
    """

    def __init__(self, plan: Plan, seconds: float | None = None, cases: int | None = None) -> None:
        require((plan.k or 2) <= MAX_K, f"fuzzing needs ε of at least 1/{MAX_K:,}")
        self.cases, self.seconds = cases or np.inf, seconds or np.inf
        self.share = min(1, self.cases / cases_in_first_pass(plan))  # of each family's cases
        scale = min(plan.scale, self.share, self.seconds / FULL_SECONDS)
        self.plan = plan._replace(scale=scale, timed=bool(seconds))
        self.evidence = Evidence()
        self._next_round = 0  # to be added to the evidence
        self._waiting: dict[int, tuple[Round, Evidence]] = {}  # rounds that ended out of turn
        self._shrunk: dict[str, Finding] = {}
        self._shrunk_from: dict[str, Finding] = {}

    def rounds(self) -> Iterator[Round]:
        """The rounds to run, pass after pass. A small budget is spread over all the families."""
        plan, left = self.plan, self.cases
        numbers, made = count(), Counter[str]()
        first_pass = True
        while left:
            limit = FIRST_ROUND_SECONDS if first_pass else LATER_ROUND_SECONDS
            seconds = max(limit * plan.scale, 0.5) if plan.timed else np.inf
            for name, family in families_for(plan).items():
                due = int(min(self._due(family.first if first_pass else family.later), left))
                while due:
                    size, number = min(due, family.per_round), next(numbers)
                    refuted = self.evidence.refuted if plan.timed else ()
                    yield Round(number, name, size, made[name], refuted, seconds)
                    made[name] += size
                    due, left = due - size, left - size
            first_pass = False

    @cached_property
    def second_pass_from(self) -> int:
        """The number of the second pass's first round."""
        families = families_for(self.plan).values()
        return sum(math.ceil(self._due(each.first) / each.per_round) for each in families)

    def _due(self, cases: int) -> int:
        """How many a family gets of so many cases, on this budget."""
        return int(max(cases * self.share, min(cases, 2)))

    def add(self, round: Round, evidence: Evidence) -> Iterator[Round]:
        """Take a finished round. Rounds are added in their own order, and each is then yielded."""
        self._waiting[round.number] = round, evidence
        while self._next_round in self._waiting:
            round, evidence = self._waiting.pop(self._next_round)
            self._next_round += 1
            self.evidence.merge(evidence)
            yield round

    def add_crash(self, crash: Crash) -> None:
        """Refute conformance with the case that crashed a worker, unless it is refuted already."""
        subject, claim = self.plan.subject, supporting.DEFINITION
        claim = subject.claims.get(claim.id, claim)
        detail = f"the compiled code crashed its process ({crash.how})"
        finding = Finding(claim, Verdict.REFUTED, "before its first case", detail)
        if crash.case is not None:
            _, trace, predictor, seed = crash.case
            witness = subject.witness(trace, claim.id, detail, seed)
            if predictor != OWN_PREDICTION and witness.witness is not None:
                witness = replace(witness, witness=replace(witness.witness, predictor=predictor))
            scope = subject.setting_text(claim, trace.n, trace.k or DEFAULT_K)
            finding = replace(finding, scope=scope, witness=witness)
        if claim.id not in self.evidence.refuted:
            self.evidence.closest[claim.id] = finding

    @property
    def has_refuted_everything(self) -> bool:
        return self.plan.subject.claims.keys() <= set(self.evidence.refuted)

    def follow_up_refutations(self) -> None:
        """Run what a refuted bound on costs still needs, if it has not had its turn.

        That is the checks of the coins and of OPT, and the search for the bound's long-run ratio.
        """
        evidence = self.evidence
        refuted = set(self.plan.subject.ids_of(CostBound)) & set(evidence.refuted)
        needed = {"coins", "OPT"} if refuted else set()
        needed |= {LONG_RUNS + id for id in refuted - evidence.long_run.keys()}
        for name, family in families_for(self.plan).items():
            if name in needed and not evidence.cases[name]:
                round = Round(0, name, min(family.first, 6), refuted=refuted)
                with progress.task("Following up the refutation"):
                    evidence.merge_closest(run_round(self.plan, round))

    def shrink_new(self) -> Job:
        """Shrink the witness of each newly refuted claim, yielding the report after each."""
        for id, finding in self.evidence.closest.items():
            if finding.witness and id not in self._shrunk and id not in self.evidence.solved:
                self._shrunk[id] = self._shrink(finding)
                self._shrunk_from[id] = finding
                yield self.report()

    def shrink_again(self) -> None:
        """Shrink any promising witness that a later round found, and keep the smaller result."""
        for id, first in self._shrunk.items():
            later = self.evidence.closest[id]
            if later is not self._shrunk_from[id] and witness_size(later) < 3 * witness_size(first):
                self._shrunk[id] = min(first, self._shrink(later), key=witness_size)

    def _shrink(self, finding: Finding) -> Finding:
        """The refutation with a shrunk witness, and with that witness's n and ε as its scope."""
        subject = self.plan.subject
        with progress.task("Shrinking the witness") as advance:
            if subject.compiles and not isinstance(subject.claims.get(finding.claim.id), CostBound):
                small = _shrunk_apart(subject, finding)
            else:
                small = _shrunk(subject, finding, partial(advance, 1))
        assert small.witness is not None
        return replace(
            small, scope=subject.setting_text(small.claim, small.witness.n, small.witness.k or 0)
        )

    def report(self) -> Report:
        """The verdicts so far, with figures on what was tried."""
        plan, evidence, subject = self.plan, self.evidence, self.plan.subject
        findings = {
            id: evidence.conclusion(subject, claim, plan.paid)
            for id, claim in subject.claims.items()
        }
        findings |= {id: evidence.closest[id] for id in evidence.refuted} | self._shrunk
        findings |= {id: finding for id, (finding, _) in evidence.solved.items()}
        for id, ratio in evidence.long_run.items():
            findings[id] = replace(findings[id], long_run=ratio)
        report = Report([*map(grouped, without_blocked(subject, findings).values())], brief=True)
        sizes = {n for n, _ in evidence.settings}
        report.figures = {
            "algorithm": subject.name,
            "seed": plan.seed,
            "cost_model": subject.cost_model,
            "cases": evidence.cases.total(),
            "requests": evidence.requests,
            "items": [min(sizes, default=0), max(sizes, default=0)],
            "eps": [f"1/{k}" for k in sorted({k for _, k in evidence.settings})],
            "families": dict(evidence.cases),
            "reach": {id: coverage.as_json() for id, coverage in evidence.coverage.items()},
        }
        if growths := {id: growth for id, (_, growth) in evidence.solved.items()}:
            report.figures["repeated"] = growths
        rows = [(family, f"{cases:,}") for family, cases in evidence.cases.items()]
        report.tables.append(Table("Inputs", ("family", "cases"), rows))
        add_lines(report, subject, evidence.lines)
        add_paid_ratios(report, evidence.paid)
        if rows := [(finding.claim.id, finding.scope) for finding in self.supporting_findings()]:
            report.tables.append(Table("Also checked, for verdicts rest on it", ("", "on"), rows))
        return replace(report, tables=[], details=report.tables)

    def supporting_findings(self) -> list[Finding]:
        """A `held` finding for each supporting check that has run and has never failed."""
        return [
            Finding(check, Verdict.HELD, coverage.text(self.plan.subject.depends_on_eps(check)))
            for id, check in supporting.needed_by(self.plan.subject).items()
            if (coverage := self.evidence.coverage.get(id)) and id not in self.evidence.refuted
        ]


def _shrunk(
    subject: Subject, finding: Finding, on_tick: Callable[[], None] = lambda: None
) -> Finding:
    """The refutation with a shrunk witness, found under the watchdog."""
    return watched(partial(shrink, subject, finding), subject.name, on_tick)


def _shrunk_apart(subject: Subject, finding: Finding) -> Finding:
    """The same in another process, since compiled code that is wrong may also crash."""
    with suppress(Crash):
        [(_, finding)] = run_guarded(partial(_shrunk, subject), [finding], workers=None)
    return finding
