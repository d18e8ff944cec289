"""`verify mutants`: the verifier's own test. Every planted bug must be caught.

The bugs are those that the algorithms declare, or with `--mechanical`, ones that nobody chose. A
mechanical one that is caught is tried twice more: acting only on long lists, and only late in a
trace.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import cache, partial
from itertools import accumulate, takewhile
from typing import NamedTuple

from lutui.algorithms import ALGORITHMS
from lutui.engine.algorithm import Mutant
from lutui.engine.claims import Claim, CostBound
from lutui.engine.trace import Trace
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.parallel import run_tasks
from verifier.checks import Effort
from verifier.checks.claims import CheckedTrace, check_claims
from verifier.fuzz.cases import CaseGenerator, Plan, Round
from verifier.fuzz.families import LONGEST_PAID
from verifier.modes import last_report, require_in_range
from verifier.modes.fuzz import Fuzzer, families_for
from verifier.modes.proof import proof_of, prove_subject
from verifier.mutation.engines import StaleMutant, source_of
from verifier.mutation.mechanical import LAZY_MODULE, Change, changes, reason_for
from verifier.report import Finding, Job, Report, Table, Verdict
from verifier.subject import Subject, declared_mutants

DECLARED = Claim("mutants", "ours", "every planted bug is caught")
MECHANICAL = Claim("mechanical-mutants", "ours", "every mechanical change is caught, or harmless")

REQUESTS = 300  # of a case, from where the bug can act. A mutant runs as plain Python.
WORK = 5_000  # of the cases that a mechanical mutant gets at first
LONG, LATE = 256, 2**15  # items, and requests
ALWAYS, ON_LONG_LISTS, LATER = "always", f"past {LONG} items", f"past request {LATE:,}"
CAUGHT, EQUIVALENT, LEFT = "caught", "equivalent", "left"


def mutants(*, mechanical: bool = False, seed: int = 0, workers: int | None = 1) -> Job:
    """Show that the checks catch planted bugs, as `lutui verify mutants` does."""
    require_in_range(seed=seed, workers=workers)
    return _try_mechanical(seed, workers) if mechanical else _try_declared(seed, workers)


# The cases that mutants get


class Case(NamedTuple):
    """One of the fuzzer's cases, kept to be checked on mutants."""

    family: str
    trace: Trace
    predictor: str
    seed: int
    ids: Sequence[str]  # of what to check
    effort: Effort

    def work(self, after: int = 0) -> float:
        """A rough measure of the time that it takes to check the requests `after` so many."""
        n, trace = self.trace.n, self.trace
        swaps = len(trace.orders) * min(n, LONGEST_PAID) ** 2
        return (len(trace) - after) * (1 + n / 100) + swaps / 20


class _CaseCollector(CaseGenerator):
    """Keeps a round's cases instead of checking them, and leaves out the bounds on costs."""

    def __init__(self, plan: Plan, round: Round) -> None:
        super().__init__(plan, round)
        self.collected: list[Case] = []

    def _check_case(self, scenario: Scenario, only: list[str], effort: Effort) -> CheckedTrace:
        """Keep the case for later, and return it unchecked."""
        if ids := [id for id in only if not isinstance(self.subject.claims.get(id), CostBound)]:
            inputs = scenario.trace, scenario.predictor_name, scenario.seed
            self.collected.append(Case(self.round.family, *inputs, ids, effort))
        return CheckedTrace(self.subject, scenario, only=())


@cache
def _first_pass(algorithm: str, seed: int) -> list[Case]:
    """The cases of the fuzzer's first pass, except those that depend on how others went."""
    plan = Plan.default(Subject.named(algorithm), seed)
    fuzzer, cases = Fuzzer(plan), []
    for round in takewhile(lambda round: round.number < fuzzer.second_pass_from, fuzzer.rounds()):
        family, collector = families_for(plan)[round.family], _CaseCollector(plan, round)
        while collector.has_budget and not family.adapts:
            family.make(collector)
        cases += collector.collected
    return cases


@cache
def first_cases(algorithm: str, seed: int, after: int = 0, requests: int = REQUESTS) -> list[Case]:
    """The cases that any fuzzing starts with, cut short for a bug that acts `after` so many.

    So a bug that these catch is caught by `lutui verify` too. Cheap and varied cases come first.
    """
    length = after + 2 * requests if after else requests
    cases = [
        case._replace(trace=case.trace.prefix(length))
        for case in _first_pass(algorithm, seed)
        if len(case.trace) > after
    ]
    turns, keys = Counter[str](), {}
    for index, case in sorted(enumerate(cases), key=lambda each: each[1].work()):
        turns[case.family] += 1
        keys[index] = (case.work() + 30) * turns[case.family]
    return [cases[index] for index in sorted(keys, key=keys.__getitem__)]


def refutations(subject: Subject, cases: Sequence[Case], witnesses: bool = False) -> list[Finding]:
    """Check the cases in turn, and return the refutations of the first one that has any."""
    with progress.listening(progress.Listener()):
        for _, trace, predictor, seed, ids, effort in cases:
            scenario = subject.scenario(trace, predictor=predictor, seed=seed)
            checked = check_claims(subject, scenario, effort._replace(witnesses=witnesses), ids)
            if caught := [f for f in checked.findings.values() if f.verdict is Verdict.REFUTED]:
                return caught
    return []


# Declared mutants


def refutations_of(name: str, seed: int, witnesses: bool = True) -> list[Finding]:
    """The refutations with which the fuzzer's first cases catch a declared mutant, if they do."""
    subject = Subject.named(f"mutant:{name}")
    assert subject.mutant is not None
    cases = first_cases(ALGORITHMS.spell(subject.algorithm), seed, subject.mutant.after)
    return refutations(subject, cases, witnesses)


def caught_by(name: str, seed: int) -> list[str]:
    """The ids of the claims that catch a declared mutant, or none if it cannot be planted.

    That must not hide the other verdicts, for the edit that outdated the mutant may be the very
    bug that they would show.
    """
    try:
        return [finding.claim.id for finding in refutations_of(name, seed, witnesses=False)]
    except StaleMutant:
        return []


def _try_declared(seed: int, workers: int | None) -> Job:
    """Try every declared mutant, yielding the report after each."""
    names = declared_mutants()
    caught: dict[str, list[str]] = {}
    results = run_tasks(partial(caught_by, seed=seed), names, workers=workers)
    yield _declared_report(caught, seed)
    with closing(results), progress.task("Trying mutants", len(names)) as advance:
        for name, ids in results:
            caught[name] = ids
            advance(1)
            yield _declared_report(caught, seed)


def _declared_report(caught: dict[str, list[str]], seed: int) -> Report:
    """The report on the declared mutants, given the claims that caught each one tried so far."""
    declared = declared_mutants()
    by = {name: caught[name] for name in declared if name in caught}
    missed = [name for name in declared if not by.get(name)]
    scope = f"{len(declared) - len(missed)} of {len(declared)} caught"
    if missed:
        why = f"not caught, or no longer in the source: {', '.join(missed)}"
        finding = Finding(DECLARED, Verdict.INCONCLUSIVE, scope, why)
    else:
        finding = Finding(DECLARED, Verdict.HELD, scope)
    rows = [(name, declared[name][1].what, ", ".join(ids) or "nothing") for name, ids in by.items()]
    listed = [{"name": name, "caught": bool(ids), "caught_by": ids} for name, ids in by.items()]
    table = Table("Mutants", ("mutant", "what is wrong", "caught by"), rows)
    return Report([finding], {"seed": seed, "mutants": listed}, [table])


# Mechanical mutants


def _mechanical_cases(algorithm: str, when: str, seed: int, thorough: bool) -> list[Case]:
    """The cases for a change that acts `when`: the fuzzer's long ones, and some quick others."""
    after = LATE if when == LATER else 0
    scale = 6 if thorough else 1
    cases = first_cases(algorithm, seed, after, REQUESTS * scale)
    cases = [case for case in cases if when != ON_LONG_LISTS or case.trace.n > LONG]
    long = [case for case in cases if case.family == "bulk" and case.work(after) < WORK * scale]
    others = [case for case in cases if case.family not in ("bulk", "coins", "OPT")]
    spent = accumulate(case.work(after) for case in others)
    others = [case for case, work in zip(others, spent, strict=True) if work < WORK * scale]
    if thorough:
        return [case for case in cases if case.family == "coins"][:1] + long + others
    return others + long[:3] if when == ALWAYS else long


def _result(change: Change, when: str, seed: int) -> str:
    """Whether a change that acts `when` is `CAUGHT`, listed as `EQUIVALENT`, or `LEFT`.

    Being listed spares it only the thorough cases.
    """
    after = LATE if when == LATER else 0
    mutant = Mutant(change.wrong, change.module, source_of(change.module), change.source, after)
    for thorough in (False, True):
        for name in change.algorithms:
            subject = Subject(name, ALGORITHMS.build(name), mutant)
            if refutations(subject, _mechanical_cases(name, when, seed, thorough)):
                return CAUGHT
        if reason_for(*change.key, restricted=when != ALWAYS, late=when == LATER):
            return EQUIVALENT
    proof = proof_of(subject)  # which `lutui verify` checks too
    if when == ALWAYS and proof and proof.module == change.module:
        return CAUGHT if last_report(prove_subject(subject)).exit_status else LEFT
    return LEFT


def results_of(change: Change, seed: int) -> dict[str, str]:
    """What becomes of a mechanical change, by when it acts."""
    results = {ALWAYS: _result(change, ALWAYS, seed)}
    if results[ALWAYS] == CAUGHT:
        results[ON_LONG_LISTS] = _result(change, ON_LONG_LISTS, seed)
        if change.module != LAZY_MODULE:  # which does not know the request's index
            results[LATER] = _result(change, LATER, seed)
    return results


def _try_mechanical(seed: int, workers: int | None) -> Job:
    """Try every mechanical change, yielding the report after each."""
    done: dict[Change, dict[str, str]] = {}
    results = run_tasks(partial(results_of, seed=seed), changes(), workers=workers)
    with closing(results), progress.task("Trying mechanical mutants", len(changes())) as advance:
        for change, by_when in results:
            done[change] = by_when
            advance(1)
            yield _mechanical_report(done, seed)


def _mechanical_report(done: dict[Change, dict[str, str]], seed: int) -> Report:
    """The report on the mechanical changes, given the results of those tried so far."""
    tried = [(change, *each) for change in changes() for each in done.get(change, {}).items()]
    counts = Counter((when, result) for _, when, result in tried)
    left = [(*change.key, when) for change, when, result in tried if result == LEFT]
    results = CAUGHT, EQUIVALENT, LEFT
    table = {when: {r: counts[when, r] for r in results} for when in (ALWAYS, ON_LONG_LISTS, LATER)}
    rows = [(when, sum(row.values()), *row.values()) for when, row in table.items()]
    tables = [Table("Mechanical mutants", ("acting", "mutants", *results), rows)]
    if left:
        tables.append(Table("Left", ("function", "changed line", "acting"), left))
    scope = f"{len(done):,} of {len(changes()):,} changes tried"
    if left or len(done) < len(changes()):
        finding = Finding(MECHANICAL, Verdict.INCONCLUSIVE, scope, f"{len(left):,} left")
    else:
        finding = Finding(MECHANICAL, Verdict.HELD, scope)
    return Report([finding], {"seed": seed, "mechanical": table, "left": left}, tables)
