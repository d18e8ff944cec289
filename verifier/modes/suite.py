"""`lutui verify`: a little of every mode, in about a minute."""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Unpack

from lutui.algorithms import ALGORITHMS
from lutui.support import progress
from lutui.support.parallel import run_tasks
from lutui.support.spec import Named
from verifier import advice
from verifier.checks.supporting import COINS, LAZY_STEP, OPT_BRACKET, USERS_COINS
from verifier.formulas import OWN_SOURCE
from verifier.fuzz.cases import Evidence, Plan, Round
from verifier.modes import concluded, last_report, require_in_range
from verifier.modes.exhaustive import verify_exhaustively
from verifier.modes.fuzz import Fuzzer, cases_in_first_pass, run_round
from verifier.modes.lower_bounds import measure
from verifier.modes.mutants import DECLARED, mutants
from verifier.modes.proof import proof, proof_of, prove_subject
from verifier.modes.worst_case import find_worst_case
from verifier.report import ENGINE_CHECKS, Finding, Job, Json, Report, Verdict, grouped
from verifier.subject import Subject, Theorem
from verifier.watchdog import watched

CASES = 1_000  # for the subject. Each other built-in algorithm gets one pass of the families.
_SELF_CHECKS = LAZY_STEP.id, OPT_BRACKET.id, COINS.id, USERS_COINS.id, DECLARED.id
_STRONGEST_FIRST = [Verdict.REFUTED, Verdict.PROVED, Verdict.HELD, Verdict.INCONCLUSIVE]


class Task(NamedTuple):
    """Work for any core: a round of fuzzing, or a whole job."""

    part: str  # of the suite
    work: Callable[[], Evidence | Report]
    round: Round | None = None

    @property
    def weight(self) -> int:
        """Its share of the progress bar. A job takes about as long as ten rounds."""
        return 1 if self.round else 10

    def run(self) -> Evidence | Report:
        return self.work()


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
    """Fuzz the subject; for the default one, also run the other modes and fuzz its rivals.

    A job's report joins the others only once it is complete.
    """
    cases = CASES if subject.compiles else CASES // 2
    fuzzers = {"fuzz": Fuzzer(Plan.default(subject, seed), cases=cases)}
    jobs: dict[str, Callable[[], Job]] = {}
    is_default = subject == Subject.named()
    if is_default:
        fuzzers |= {name: _one_pass_fuzzer(name, seed) for name in _rivals(subject)}
        jobs = {
            "proof": proof,
            "exhaustive": partial(verify_exhaustively, subject, 8, 3, paid=True),
            "mutants": partial(mutants, seed=seed),
            "worst_case": partial(find_worst_case, subject, 6, 3, paid=False),
            "lower_bounds": measure,
            "advice": partial(_check_advice, seed),
        }
    elif (known := proof_of(subject)) and (
        not subject.mutant or subject.mutant.module == known.module
    ):
        jobs = {"proof": partial(prove_subject, subject)}
    rounds = [
        Task(name, partial(run_round, fuzzer.plan, round), round)
        for name, fuzzer in fuzzers.items()
        for round in fuzzer.rounds()
    ]
    whole = [Task(name, partial(_run_job, job, name)) for name, job in jobs.items()]
    # The subject's verdicts show first, and the long jobs must not be left for the end.
    own = sum(task.part == "fuzz" for task in rounds)
    tasks = rounds[:own] + whole + rounds[own:]
    parts = dict.fromkeys([*fuzzers, *jobs], Report()) | {"fuzz": fuzzers["fuzz"].report()}
    yield _joined(subject, seed, parts)
    results = run_tasks(Task.run, tasks, workers=workers)
    total = sum(task.weight for task in tasks)
    with closing(results), progress.task("Verifying", total) as advance:
        for task, result in results:
            if isinstance(result, Evidence):
                assert task.round is not None
                fuzzer = fuzzers[task.part]
                for _ in fuzzer.add(task.round, result):
                    deque(fuzzer.shrink_new(), 0)
                result = fuzzer.report()
                result.findings += fuzzer.supporting_findings()
            parts[task.part] = result
            advance(task.weight)
            yield _joined(subject, seed, parts)
    if not is_default and subject.mutant is None:
        parts["lower_bounds"] = last_report(measure(subject))
        yield _joined(subject, seed, parts)


def _rivals(subject: Subject) -> list[str]:
    """The names of the other built-in algorithms whose every step can be checked."""
    checked = (name for name, kind in ALGORITHMS.entries.items() if kind().is_checked_step_by_step)
    return [name for name in checked if name != subject.name]


def _one_pass_fuzzer(name: str, seed: int) -> Fuzzer:
    """A fuzzer for a rival's own claims. It may well fail the paper's, which are about ALG."""
    plan = Plan.default(replace(Subject.named(name), tries_papers_bounds=False), seed)
    return Fuzzer(plan, cases=cases_in_first_pass(plan))


def _check_advice(seed: int) -> Job:
    """The check of the lecture notes' claims, as a job."""
    yield advice.check(seed)


def _run_job(job: Callable[[], Job], name: str) -> Report:
    """Run a job to its end under the watchdog, and return its final report."""
    return watched(lambda: last_report(job()), name)


def _joined(subject: Subject, seed: int, parts: dict[str, Report]) -> Report:
    """One report from those of the suite's parts: a finding for each claim, and the measurements.

    A rival's claims get its name before their ids.
    """
    by_claim: dict[str, list[Finding]] = {}
    coverage: Json = {}
    for name, part in parts.items():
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
    return replace(first, scope=first.scope + also, closest_trace=trace)
