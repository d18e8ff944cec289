"""`lutui verify`: a little of every mode, in about a minute."""

from collections.abc import Iterator
from dataclasses import replace

from lutui.verdicts import Finding, Report, Table, Verdict
from verifier import advice
from verifier.fuzz.attack import Plan
from verifier.fuzz.campaign import fuzz
from verifier.lower_bounds import measure
from verifier.mutants import verify_mutants
from verifier.states.exhaustive import verify_exhaustively
from verifier.states.worst_case import find_worst_case
from verifier.subject import Subject

CASES = 6_000
_WORST_FIRST = [Verdict.REFUTED, Verdict.INCONCLUSIVE, Verdict.PROVED, Verdict.HELD]


def verify_all(subject: Subject, seed: int = 0, workers: int | None = None) -> Iterator[Report]:
    plan = Plan(subject, seed, paid=subject.algorithm.answers_paid_swaps)
    jobs = {"fuzz": fuzz(plan, cases=CASES // (1 if subject.compiles else 6), workers=workers)}
    if everything := subject == Subject.named():
        jobs |= {
            "exhaustive": verify_exhaustively(subject, 8, 3, paid=True),
            "worst_case": find_worst_case(subject, 6, 3, paid=False),
            "mutants": verify_mutants(seed),
            "advice": (advice.check(seed) for _ in range(1)),
        }
    if subject.mutant is None:
        jobs["lower_bounds"] = measure(None if everything else subject.name)
    parts: dict[str, Report] = {}
    for name, job in jobs.items():
        for parts[name] in job:
            yield _joined(subject, seed, parts)


def _joined(subject: Subject, seed: int, parts: dict[str, Report]) -> Report:
    """One line a claim, with every part's scope; and the tables of measurements."""
    by_claim: dict[str, list[Finding]] = {}
    tables: list[Table] = []
    for name, part in parts.items():
        for finding in part.findings if name != "worst_case" else ():
            by_claim.setdefault(finding.claim.id, []).append(finding)
        tables += part.tables if name in ("worst_case", "lower_bounds") else []
    figures = {"algorithm": subject.name, "seed": seed} | {n: p.figures for n, p in parts.items()}
    if "exhaustive" in parts:
        figures["states"] = parts["exhaustive"].figures["states"]
    return Report(
        [_strongest(findings) for findings in by_claim.values()], figures, tables, brief=True
    )


def _strongest(findings: list[Finding]) -> Finding:
    def rank(finding: Finding) -> int:
        return [*_WORST_FIRST, finding.verdict].index(finding.verdict)

    first, *others = sorted(findings, key=rank)
    also = "".join(f"; {other.verdict} in {other.scope}" for other in others)
    call = next((each.closest_call for each in (first, *others) if each.closest_call), None)
    return replace(first, scope=first.scope + also, closest_call=call)
