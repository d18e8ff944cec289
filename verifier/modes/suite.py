"""`lutui verify`: a little of every mode, for every built-in algorithm."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Unpack

from lutui.algorithms import ALGORITHMS
from lutui.support import progress
from lutui.support.spec import Named
from verifier import advice
from verifier.checks.supporting import COINS, LAZY_STEP, OPT_BRACKET, USERS_COINS
from verifier.crashes import Crash, run_guarded
from verifier.formulas import OWN_SOURCE
from verifier.fuzz.cases import Plan
from verifier.modes import concluded, last_report, require_in_range
from verifier.modes.exhaustive import verify_exhaustively
from verifier.modes.fuzz import Fuzzer, cases_in_first_pass, run_fuzzer
from verifier.modes.lower_bounds import measure
from verifier.modes.mutants import DECLARED, mutants
from verifier.modes.proof import proof, proof_of, prove_subject
from verifier.modes.worst_case import find_worst_case
from verifier.report import ENGINE_CHECKS, Finding, Job, Json, Report, Verdict, grouped
from verifier.subject import Subject, Theorem
from verifier.watchdog import watched

CASES = 1_000  # for an algorithm that is named. Otherwise each gets one pass of the families.
BRIEF_SEARCH = 0.1  # of the searches' budgets, against bounds that have proofs
_SELF_CHECKS = LAZY_STEP.id, OPT_BRACKET.id, COINS.id, USERS_COINS.id, DECLARED.id
_STRONGEST_FIRST = [Verdict.REFUTED, Verdict.PROVED, Verdict.HELD, Verdict.INCONCLUSIVE]


def everything(
    algorithm: Named | None = None,
    *,
    seed: int = 0,
    workers: int | None = 1,
    **theorem: Unpack[Theorem],
) -> Job:
    """Run a little of every mode, as `lutui verify` does."""
    require_in_range(seed=seed, workers=workers)
    progress.notice(f"Seed {seed}")
    subject = Subject.named(algorithm, **theorem)
    return concluded(subject, _run_suite(subject, seed, workers))


def _run_suite(subject: Subject, seed: int, workers: int | None) -> Job:
    """Yield the joined report as the suite's parts come in."""
    parts: dict[str, Report] = {}
    is_default = subject == Subject.named()
    for name, report in (_every_part if is_default else _parts_on)(subject, seed, workers):
        parts[name] = report
        yield _joined(subject, seed, parts)


def _parts_on(subject: Subject, seed: int, workers: int | None) -> Iterator[tuple[str, Report]]:
    """The parts of the suite that are about one algorithm, by name, as they grow."""
    fuzzer = Fuzzer(Plan.default(subject, seed), cases=CASES if subject.compiles else CASES // 2)
    for report in _with_support(fuzzer, workers):
        yield "fuzz", report
    known = proof_of(subject)
    if known and (subject.mutant is None or subject.mutant.module == known.module):
        yield "proof", last_report(prove_subject(subject))
    if subject.mutant is None:
        yield "lower_bounds", last_report(measure(subject))


def _every_part(subject: Subject, seed: int, workers: int | None) -> Iterator[tuple[str, Report]]:
    """The parts of the default suite, by name, as they finish.

    Each is one worker's job, so that no two compile the same algorithm. The longest start first.
    """
    subjects = {"fuzz": subject} | {name: _as_rival(name) for name in _rivals(subject)}
    fuzzing = {name: partial(_fuzz_once, each, seed) for name, each in subjects.items()}
    jobs: dict[str, Callable[[], Job]] = {
        "fuzz": fuzzing["fuzz"],
        "proof": proof,
        "mutants": partial(mutants, seed=seed),
        "exhaustive": partial(verify_exhaustively, subject, 8, 3, paid=True),
        **fuzzing,
        "advice": partial(_check_advice, seed),
        "lower_bounds": measure,
        "worst_case": partial(find_worst_case, subject, 6, 3, paid=False),
    }
    yield "fuzz", _one_pass_fuzzer(subject, seed).report()
    # The parts differ too much in size for an estimate, so the task only counts them.
    with progress.task(f"Verifying, in {len(jobs)} parts") as advance:
        results = run_guarded(_run_job, jobs.items(), workers, lambda job, share: advance(0))
        try:
            with closing(results):
                for (name, _), report in results:
                    advance(1)
                    yield name, report
        except Crash as crash:
            name = crash.case.algorithm if crash.case and crash.case.algorithm in jobs else "fuzz"
            fuzzer = _one_pass_fuzzer(subjects[name], seed)
            fuzzer.add_crash(crash)
            yield name, fuzzer.report()


def _with_support(fuzzer: Fuzzer, workers: int | None) -> Job:
    """Run the fuzzer. Its reports include the supporting checks that have held."""
    for report in run_fuzzer(fuzzer, workers):
        yield replace(report, findings=report.findings + fuzzer.supporting_findings())


def _rivals(subject: Subject) -> list[str]:
    """The names of the other built-in algorithms whose every step can be checked."""
    checked = (name for name, kind in ALGORITHMS.entries.items() if kind().is_checked_step_by_step)
    return [name for name in checked if name != subject.name]


def _as_rival(name: str) -> Subject:
    """An algorithm with its own claims alone. It may well fail the paper's, which are about ALG."""
    return replace(Subject.named(name), tries_papers_bounds=False)


def _one_pass_fuzzer(subject: Subject, seed: int) -> Fuzzer:
    """A fuzzer that gives each family of inputs one turn."""
    plan = Plan.default(subject, seed)._replace(searching=BRIEF_SEARCH)
    return Fuzzer(plan, cases=cases_in_first_pass(plan))


def _fuzz_once(subject: Subject, seed: int) -> Job:
    """One pass of fuzzing, in this process."""
    return _with_support(_one_pass_fuzzer(subject, seed), workers=1)


def _check_advice(seed: int) -> Job:
    """The check of the lecture notes' claims, as a job."""
    yield advice.check(seed)


def _run_job(named: tuple[str, Callable[[], Job]]) -> Report:
    """Run a named job to its end under the watchdog, and return its final report."""
    name, job = named
    if name in ("fuzz", *ALGORITHMS.entries):  # each of its rounds is watched
        return last_report(job())
    return watched(lambda: last_report(job()), name)


def _joined(subject: Subject, seed: int, parts: dict[str, Report]) -> Report:
    """One report from those of the suite's parts: a finding for each claim, and the measurements.

    A rival's claims get its name before their ids.
    """
    by_claim: dict[str, list[Finding]] = {}
    coverage: Json = {}
    for name, part in sorted(parts.items(), key=lambda each: _place_of(each[0])):
        rival = name if name in ALGORITHMS.entries else ""
        prefix = f"{rival}: " if rival else ""
        coverage |= {prefix + id: each for id, each in part.figures.get("reach", {}).items()}
        for finding in part.findings if name != "worst_case" else ():
            id = finding.claim.id
            if rival and id in (LAZY_STEP.id, OPT_BRACKET.id) and finding.verdict is Verdict.HELD:
                continue  # the subject's own fuzzing says as much
            if name == "advice":
                finding = replace(finding, group="lecture notes")
            elif not rival and id in _SELF_CHECKS:
                finding = replace(finding, group="self-checks")
            elif name != "proof":
                finding = grouped(finding, rival)
            elif _is_about_other_code(finding, parts):
                continue
            elif finding.verdict is Verdict.INCONCLUSIVE and finding.claim.source != OWN_SOURCE:
                # A lost proof must show, even where the claim has held in tests.
                finding = replace(finding, claim=replace(finding.claim, id=f"{id} (proof)"))
            by_claim.setdefault(finding.claim.id, []).append(finding)
    measuring = [parts[name] for name in ("worst_case", "lower_bounds") if name in parts]
    tables = [table for part in measuring for table in part.tables]
    figures = {"algorithm": subject.name, "seed": seed, "reach": coverage}
    figures |= {name: part.figures for name, part in parts.items() if part.figures}
    if "exhaustive" in figures:
        figures["states"] = parts["exhaustive"].figures["states"]
    findings = [_strongest(findings) for findings in by_claim.values()]
    return Report(findings, figures, details=tables, brief=True)


def _place_of(part: str) -> tuple[int, str]:
    """A sort key for the suite's parts, so that a report does not depend on which ended first."""
    fuzzed = ["fuzz", *ALGORITHMS.entries]
    return fuzzed.index(part) if part in fuzzed else len(fuzzed), part


def _is_about_other_code(proved: Finding, parts: dict[str, Report]) -> bool:
    """Whether the fuzzer found that the engine is not the algorithm that this proof is about."""
    fuzzed = parts.get(proved.group if proved.group in ALGORITHMS.entries else "fuzz", Report())
    refuted = {each.claim.id for each in fuzzed.findings if each.verdict is Verdict.REFUTED}
    return not refuted.isdisjoint(ENGINE_CHECKS)


def _strongest(findings: list[Finding]) -> Finding:
    """The most decisive of several findings on one claim, with the others named in its scope."""

    def rank(finding: Finding) -> int:
        """The verdict's place in `_STRONGEST_FIRST`; any other comes last."""
        return [*_STRONGEST_FIRST, finding.verdict].index(finding.verdict)

    first, *others = sorted(findings, key=rank)
    also = "".join(f"; {other.verdict} in {other.scope}" for other in others)
    trace = next((each.closest_trace for each in (first, *others) if each.closest_trace), None)
    long_run = next((each.long_run for each in findings if each.long_run), None)
    return replace(first, scope=first.scope + also, closest_trace=trace, long_run=long_run)
