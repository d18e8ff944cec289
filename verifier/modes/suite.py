"""`lutui verify`: a little of every mode, in about a minute."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from lutui.algorithms import ALGORITHMS
from lutui.support import progress
from lutui.support.parallel import run_tasks
from verifier import advice
from verifier.checks.watchdog import watched
from verifier.fuzz.cases import Plan
from verifier.modes.arithmetic import verify_arithmetic
from verifier.modes.exhaustive import verify_exhaustively
from verifier.modes.fuzz import Campaign, first_lap, play
from verifier.modes.lower_bounds import measure
from verifier.modes.mutants import verify_mutants
from verifier.modes.worst_case import find_worst_case
from verifier.report import Finding, Report, Verdict
from verifier.subject import Subject

CASES = 1_000  # for the subject. Each other built-in algorithm gets one lap of the families.
_WORST_FIRST = [Verdict.REFUTED, Verdict.PROVED, Verdict.HELD, Verdict.INCONCLUSIVE]


class Task(NamedTuple):
    """Work for any core: a round of a campaign, or a whole job."""

    part: str
    work: Callable[[], Any]
    round: Any = None

    @property
    def weight(self) -> int:
        """On the bar. A job takes about as long as ten rounds."""
        return 1 if self.round else 10


def verify_all(subject: Subject, seed: int = 0, workers: int | None = None) -> Iterator[Report]:
    """A job's report joins the others only once it is complete."""
    plan = Plan(subject, seed, paid=subject.algorithm.answers_paid_swaps)
    campaigns = {"fuzz": Campaign(plan, cases=CASES if subject.compiles else CASES // 2)}
    jobs: dict[str, Callable[[], Any]] = {}
    if everything := subject == Subject.named():
        campaigns |= {name: _one_lap(name, seed) for name in _others(subject)}
        jobs = {
            "exhaustive": partial(verify_exhaustively, subject, 8, 3, paid=True),
            "mutants": partial(verify_mutants, seed),
            "arithmetic": verify_arithmetic,
            "worst_case": partial(find_worst_case, subject, 6, 3, paid=False),
            "lower_bounds": measure,
            "advice": partial(advice.check, seed),
        }
    rounds = [
        Task(name, partial(play, campaign.plan, round), round)
        for name, campaign in campaigns.items()
        for round in campaign.rounds()
    ]
    whole = [Task(name, partial(_last, job, name)) for name, job in jobs.items()]
    # The subject's verdicts show first, and the long jobs must not be left for the end.
    own = sum(task.part == "fuzz" for task in rounds)
    tasks = rounds[:own] + whole + rounds[own:]
    parts = dict.fromkeys([*campaigns, *jobs], Report()) | {"fuzz": campaigns["fuzz"].report()}
    yield _joined(subject, seed, parts)
    results = run_tasks(_run, tasks, workers=workers)
    total = sum(task.weight for task in tasks)
    with closing(results), progress.task("Verifying", total) as advance:
        for task, result in results:
            if campaign := campaigns.get(task.part):
                for _ in campaign.take(task.round, result):
                    deque(campaign.shrink_new(), 0)
                result = campaign.report()
                result.findings += campaign.grounds()
            parts[task.part] = result
            advance(task.weight)
            yield _joined(subject, seed, parts)
    if not everything and subject.mutant is None:
        parts["lower_bounds"] = deque(measure(subject), maxlen=1).pop()
        yield _joined(subject, seed, parts)


def _others(subject: Subject) -> list[str]:
    entries = ALGORITHMS.entries.items()
    return [
        name for name, kind in entries if kind().is_checked_step_by_step and name != subject.name
    ]


def _one_lap(name: str, seed: int) -> Campaign:
    """For the algorithm's own claims. It may well fail the paper's, which are about ALG."""
    subject = replace(Subject.named(name), borrows=False)
    plan = Plan(subject, seed, paid=subject.algorithm.answers_paid_swaps)
    return Campaign(plan, cases=first_lap(plan))


def _run(task: Task) -> Any:
    return task.work()


def _last(job: Callable[[], Any], name: str) -> Report:
    def finished() -> Report:
        made = job()
        return made if isinstance(made, Report) else deque[Report](made, maxlen=1).pop()

    return watched(finished, name)


def _joined(subject: Subject, seed: int, parts: dict[str, Report]) -> Report:
    """One line a claim, with every part's scope; and the tables of measurements."""
    by_claim: dict[str, list[Finding]] = {}
    reach: dict[str, Any] = {}
    for name, part in parts.items():
        prefix = f"{name}: " * (name in ALGORITHMS.entries)
        reach |= {prefix + id: each for id, each in part.figures.get("reach", {}).items()}
        for finding in part.findings if name != "worst_case" else ():
            id = finding.claim.id
            shared = id in ("lazy-step", "opt-bracket") and finding.verdict is Verdict.HELD
            if not (prefix and shared):
                named = replace(finding, claim=replace(finding.claim, id=prefix + id))
                by_claim.setdefault(prefix + id, []).append(named)
    tables = [t for n in ("worst_case", "lower_bounds") if n in parts for t in parts[n].tables]
    figures = {"algorithm": subject.name, "seed": seed, "reach": reach}
    figures |= {name: part.figures for name, part in parts.items() if part.figures}
    if "exhaustive" in figures:
        figures["states"] = parts["exhaustive"].figures["states"]
    findings = [_strongest(findings) for findings in by_claim.values()]
    return Report(findings, figures, tables, brief=True)


def _strongest(findings: list[Finding]) -> Finding:
    """A part that decided nothing takes nothing away from one that did."""

    def rank(finding: Finding) -> int:
        return [*_WORST_FIRST, finding.verdict].index(finding.verdict)

    first, *others = sorted(findings, key=rank)
    also = "".join(f"; {other.verdict} in {other.scope}" for other in others)
    call = next((each.closest_call for each in (first, *others) if each.closest_call), None)
    return replace(first, scope=first.scope + also, closest_call=call)
