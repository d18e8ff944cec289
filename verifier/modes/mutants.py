"""`verify mutants`: the verifier's own test. Every planted bug must be caught."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import takewhile
from typing import NamedTuple

from lutui.algorithms import ALGORITHMS
from lutui.engine.claims import Claim, CostBound
from lutui.engine.trace import Trace
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.parallel import run_tasks
from verifier.checks.claims import Effort, check_claims
from verifier.checks.findings import CheckedTrace
from verifier.fuzz.cases import CaseGenerator, Plan
from verifier.modes.fuzz import Campaign, families_for
from verifier.mutation.engines import StaleMutant
from verifier.report import Finding, Report, Table, Verdict
from verifier.subject import Subject, declared_mutants

CAUGHT = Claim("mutants", "ours", "every planted bug is caught")
REQUESTS = 300  # of a case, from where the bug can act. A mutant runs as plain Python.


class Case(NamedTuple):
    family: str
    trace: Trace
    predictor: str
    seed: int
    ids: Sequence[str]
    effort: Effort


@dataclass
class _Collecting(CaseGenerator):
    found: list[Case] = field(default_factory=list)

    def _checked(self, scenario: Scenario, only: list[str], effort: Effort) -> CheckedTrace:
        self.made += 1
        ids = [id for id in only if not isinstance(self.subject.claims.get(id), CostBound)]
        setting = scenario.predictor_name, scenario.seed
        case = Case(self.round.family, scenario.trace, *setting, ids, effort)
        self.found += [case] * bool(ids)
        return CheckedTrace(self.subject, scenario)


@cache
def first_cases(algorithm: str, seed: int, after: int = 0, requests: int = REQUESTS) -> list[Case]:
    """What any fuzzing of the algorithm starts with, cut short and without the bounds on totals.

    So a bug that these catch is caught by `lutui verify` too. Cheap and varied cases come first.
    """
    cases = [
        case._replace(trace=case.trace.prefix(after + requests * (2 if after else 1)))
        for case in _first_lap(algorithm, seed)
        if len(case.trace) > after
    ]
    turns, keys = Counter[str](), {}
    for index, case in sorted(enumerate(cases), key=lambda each: work_of(each[1])):
        turns[case.family] += 1
        keys[index] = (work_of(case) + 30) * turns[case.family]
    return [cases[index] for index in sorted(keys, key=keys.__getitem__)]


def work_of(case: Case, after: int = 0) -> float:
    n, trace = case.trace.n, case.trace
    return (len(trace) - after) * (1 + n / 100) + len(trace.orders) * min(n, 400) ** 2 / 20


@cache
def _first_lap(algorithm: str, seed: int) -> list[Case]:
    subject = Subject.named(algorithm)
    campaign = Campaign(plan := Plan(subject, seed, paid=subject.algorithm.answers_paid_swaps))
    cases = []
    for round in takewhile(lambda round: round.number < campaign.later_from, campaign.rounds()):
        family, attack = families_for(plan)[round.family], _Collecting(plan, round)
        while attack.has_budget and not family.adapts:
            family.make(attack)
        cases += attack.found
    return cases


def refutations(subject: Subject, cases: Sequence[Case], witnesses: bool = False) -> list[Finding]:
    """Those of the first case that has any."""
    with progress.listening(progress.Listener()):
        for _, trace, predictor, seed, ids, effort in cases:
            scenario = subject.scenario(trace, predictor=predictor, seed=seed)
            checked = check_claims(subject, scenario, effort._replace(witnesses=witnesses), ids)
            findings = checked.findings.values()
            if caught := [each for each in findings if each.verdict is Verdict.REFUTED]:
                return caught
    return []


def hunt(name: str, seed: int, witnesses: bool = True) -> list[Finding]:
    subject = Subject.named(f"mutant:{name}")
    assert subject.mutant is not None
    cases = first_cases(ALGORITHMS.spell(subject.algorithm), seed, subject.mutant.after)
    return refutations(subject, cases, witnesses)


def caught_by(name: str, seed: int) -> list[str]:
    """One that cannot be planted counts as not caught. It must not hide the other verdicts, for
    the edit that outdated it may be the very bug that they would show."""
    try:
        return [finding.claim.id for finding in hunt(name, seed, witnesses=False)]
    except StaleMutant:
        return []


def verify_mutants(seed: int = 0, workers: int | None = 1) -> Iterator[Report]:
    caught, mutants = dict[str, list[str]](), declared_mutants()
    results = run_tasks(partial(caught_by, seed=seed), mutants, workers=workers)
    yield mutants_report(caught, seed)
    with closing(results), progress.task("Hunting mutants", len(mutants)) as advance:
        for name, caught[name] in results:  # noqa: B007
            advance(1)
            yield mutants_report(caught, seed)


def mutants_report(caught: dict[str, list[str]], seed: int) -> Report:
    mutants = declared_mutants()
    by = {name: caught[name] for name in mutants if name in caught}
    scope = f"{sum(map(bool, by.values()))} of {len(mutants)} caught"
    if missed := [name for name in mutants if not by.get(name)]:
        why = f"not caught, or no longer in the source: {', '.join(missed)}"
        finding = Finding(CAUGHT, Verdict.INCONCLUSIVE, scope, why)
    else:
        finding = Finding(CAUGHT, Verdict.HELD, scope)
    rows = [(name, mutants[name][1].what, ", ".join(ids) or "nothing") for name, ids in by.items()]
    listed = [{"name": name, "caught": bool(ids), "caught_by": ids} for name, ids in by.items()]
    return Report(
        [finding],
        {"seed": seed, "mutants": listed},
        [Table("Mutants", ("mutant", "what is wrong", "caught by"), rows)],
    )
