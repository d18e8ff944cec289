"""What many examined traces add up to."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from lutui.algorithms.alg import lemmas
from lutui.algorithms.alg.lists import Line, in_algorithm_2
from lutui.runs.scenario import Scenario
from lutui.verdicts import Claim, Finding, Verdict
from verifier.checks.examine import NEEDS_LINE, Examination
from verifier.checks.totals import PaidRatios
from verifier.subject import Subject
from verifier.trace import line_name


@dataclass
class Evidence:
    cases: Counter[str] = field(default_factory=Counter)  # by family of input
    requests: int = 0
    settings: set[tuple[int, int]] = field(default_factory=set)  # (n, k)
    lines: Counter[Line] = field(default_factory=Counter)
    verdicts: defaultdict[str, Counter[Verdict]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    telling: dict[str, Finding] = field(default_factory=dict)  # the refutation or closest call
    bites: Counter[int] = field(default_factory=Counter)  # by k: robust where blind PRED is not
    paid: list[tuple[int, PaidRatios]] = field(default_factory=list)

    def add(self, family: str, scenario: Scenario, found: Examination) -> None:
        n, k = scenario.trace.n, scenario.k
        self.cases[family] += 1
        self.requests += len(scenario.trace)
        self.settings.add((n, k))
        self.lines += found.lines
        for id, finding in found.findings.items():
            self.verdicts[id][finding.verdict] += 1
            self._keep(replace(finding, scope=f"n={n:,}, eps=1/{k}, {family}"))
        if found.bites and found.findings[lemmas.ROBUSTNESS.id].verdict is Verdict.HELD:
            self.bites[k] += 1
        if found.paid:
            self.paid.append((k, found.paid))

    def merge(self, other: "Evidence") -> None:
        self.cases += other.cases
        self.requests += other.requests
        self.settings |= other.settings
        self.lines += other.lines
        self.bites += other.bites
        self.paid += other.paid
        for id, verdicts in other.verdicts.items():
            self.verdicts[id] += verdicts
        for finding in other.telling.values():
            self._keep(finding)

    def _keep(self, finding: Finding) -> None:
        best = self.telling.setdefault(finding.claim.id, finding)
        if _interest(finding) > _interest(best):
            self.telling[finding.claim.id] = finding

    def conclusion(self, subject: Subject, claim: Claim, paid: bool) -> Finding:
        """Held only if the cases could have shown a violation."""
        verdicts, telling = self.verdicts[claim.id], self.telling.get(claim.id)
        if telling is None:
            return Finding(claim, Verdict.INCONCLUSIVE, "0 cases", "no case has tested it yet")
        if telling.verdict is Verdict.REFUTED:
            return telling
        scope = f"{verdicts[Verdict.HELD]:,} cases"
        if undecided := verdicts[Verdict.INCONCLUSIVE]:
            scope += f" ({undecided:,} more undecided)"
        if not verdicts[Verdict.HELD]:
            bounded = subject.is_alg and any(n > k for n, k in self.settings)
            unreached = claim in NEEDS_LINE and bounded
            verdict = Verdict.INCONCLUSIVE if undecided or unreached else telling.verdict
            return Finding(claim, verdict, scope, telling.detail)
        if gap := self._gap(subject, claim, paid):
            return Finding(claim, Verdict.INCONCLUSIVE, scope, gap, telling.closest)
        if claim.id == lemmas.ROBUSTNESS.id:
            at = ", ".join(f"1/{k}" for k in sorted(self.bites))
            scope += f"; {self.bites.total():,} refute blind PRED, at eps={at}"
        detail = f"{telling.scope}: {telling.detail}"
        if claim is lemmas.CONFORMANCE:
            detail = "all charges recounted; on short lists, each step is the naive transcription's"
        return Finding(claim, Verdict.HELD, scope, detail, telling.closest)

    def _gap(self, subject: Subject, claim: Claim, paid: bool) -> str | None:
        if claim.id == lemmas.ROBUSTNESS.id:
            return None if self.bites else "no trace was bad enough to refute blind PRED"
        if not subject.is_alg or claim is lemmas.COIN_RATE:
            return None
        if claim in NEEDS_LINE or all(n <= k for n, k in self.settings):  # no repair can happen
            return None
        lines = [
            line for line in Line if not in_algorithm_2(line) or (paid and claim in _ABOUT_BOTH)
        ]
        unreached = [line_name(line) for line in lines if not self.lines[line]]
        return f"never reached: {'; '.join(unreached)}" if unreached else None


_ABOUT_BOTH = (lemmas.INVARIANT, lemmas.CONFORMANCE)  # Algorithms 1 and 2
_RANK = [Verdict.NOT_APPLICABLE, Verdict.VACUOUS, Verdict.INCONCLUSIVE, Verdict.HELD]


def witness_size(finding: Finding) -> int:
    assert finding.witness is not None
    return len(finding.witness) + finding.witness.n


def _interest(finding: Finding) -> tuple[int, float]:
    if finding.witness is not None:
        return len(_RANK), -witness_size(finding)
    return _RANK.index(finding.verdict), finding.closest or 0
