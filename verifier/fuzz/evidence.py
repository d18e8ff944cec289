"""What many checked traces add up to."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from lutui.engine.claims import Base, Claim, Conformance, CostBound, FairCoin, Setting
from lutui.support.text import counted
from verifier.checks.findings import CheckedTrace
from verifier.checks.totals import PaidRatios, beyond_reach
from verifier.report import Finding, Verdict
from verifier.subject import Subject


@dataclass(frozen=True)
class Coverage:
    """The cases in which something held, and could have failed."""

    cases: int = 0
    items: int = 0  # the longest list
    requests: int = 0  # the longest trace, which may be another case
    ks: frozenset[int] = frozenset()

    def __add__(self, other: "Coverage") -> "Coverage":
        longest = max(self.items, other.items), max(self.requests, other.requests)
        return Coverage(self.cases + other.cases, *longest, self.ks | other.ks)

    def __str__(self) -> str:
        sizes = f"longest list {self.items:,}, longest trace {self.requests:,}, "
        return f"{counted(self.cases, 'case')}: {sizes * bool(self.items)}eps={spans(self.ks)}"

    def as_json(self) -> dict[str, Any]:
        return {
            "cases": self.cases,
            "longest_list": self.items or None,
            "longest_trace": self.requests or None,
            "eps": [f"1/{k}" for k in sorted(self.ks)],
        }


def spans(ks: Iterable[int]) -> str:
    """Such as `1/2 to 1/5, 1/9`. A span leaves out no k."""
    runs = [list(run) for _, run in groupby(enumerate(sorted(ks)), lambda at: at[1] - at[0])]
    ends = (dict.fromkeys([f"1/{run[0][1]}", f"1/{run[-1][1]}"]) for run in runs)
    return ", ".join(map(" to ".join, ends))


@dataclass
class Evidence:
    """The mappings are by the id of a claim, or of something that verdicts rest on."""

    cases: Counter[str] = field(default_factory=Counter)  # by family of input
    requests: int = 0
    settings: set[tuple[int, int]] = field(default_factory=set)  # (n, k)
    lines: Counter[int] = field(default_factory=Counter)
    verdicts: Counter[tuple[str, Verdict]] = field(default_factory=Counter)
    closest: dict[str, Finding] = field(default_factory=dict)  # the refutation or closest call
    suspected: dict[str, Finding] = field(default_factory=dict)
    reach: defaultdict[str, Coverage] = field(default_factory=lambda: defaultdict(Coverage))
    # Where the claim held although following PRED would have broken it.
    hard: defaultdict[str, Coverage] = field(default_factory=lambda: defaultdict(Coverage))
    paid: list[tuple[int, PaidRatios]] = field(default_factory=list)

    @property
    def refuted(self) -> list[str]:
        return [id for id, finding in self.closest.items() if finding.verdict is Verdict.REFUTED]

    def add(self, family: str, checked: CheckedTrace) -> None:
        n, k = checked.scenario.trace.n, checked.scenario.k
        self.cases[family] += 1
        self.lines += checked.lines
        if checked.findings:
            self.requests += len(checked.scenario.trace)
            self.settings.add((n, k))
        for id, requests in checked.reached.items():
            self.reach[id] += (reach := Coverage(1, n * bool(requests), requests, frozenset([k])))
            if id in checked.too_much_for_pred:
                self.hard[id] += reach
        for id, finding in checked.findings.items():
            self.verdicts[id, finding.verdict] += 1
            scope = f"n={n:,}, eps=1/{k}, {family}"
            if self._is_closer(finding):
                self.closest[id] = replace(checked.with_closest_call(id), scope=scope)
            if id in checked.suspected and id not in self.suspected:
                self.suspected[id] = replace(checked.with_closest_call(id), scope=scope)
        if checked.paid:
            self.paid.append((k, checked.paid))

    def merge(self, other: "Evidence") -> None:
        self.cases += other.cases
        self.requests += other.requests
        self.settings |= other.settings
        self.lines += other.lines
        self.verdicts += other.verdicts
        self.paid += other.paid
        self.suspected = other.suspected | self.suspected
        for mine, theirs in ((self.reach, other.reach), (self.hard, other.hard)):
            for id, reach in theirs.items():
                mine[id] += reach
        self.closest |= {id: found for id, found in other.closest.items() if self._is_closer(found)}

    def _is_closer(self, finding: Finding) -> bool:
        best = self.closest.get(finding.claim.id)
        return best is None or _interest(finding) > _interest(best)

    def conclusion(self, subject: Subject, claim: Claim, paid: bool) -> Finding:
        """Held only if the cases could have shown a violation, and none seemed to."""
        if (closest := self.closest.get(claim.id)) is None:
            return Finding(claim, Verdict.INCONCLUSIVE, "0 cases", "no case has tested it yet")
        if closest.verdict is Verdict.REFUTED:
            return closest
        if suspect := self.suspected.get(claim.id):
            return suspect
        undecided, reach = self.verdicts[claim.id, Verdict.INCONCLUSIVE], self.reach.get(claim.id)
        scope = f"{reach or '0 cases'}" + f"; {undecided:,} more undecided" * bool(undecided)
        if not reach:
            unreached = claim.about is not None and self._could_fail(claim)
            if isinstance(claim, CostBound) and closest.verdict is Verdict.VACUOUS:
                # Longer traces than these could outgrow an additive term.
                settings = (Setting(n, k, subject.cost_model) for n, k in self.settings)
                unreached = not all(beyond_reach(claim, s) or claim.vacuous(s) for s in settings)
            verdict = Verdict.INCONCLUSIVE if undecided or unreached else closest.verdict
            return replace(closest, verdict=verdict, scope=scope, closest=None)
        if gap := self._gap(subject, claim, paid):
            return replace(closest, verdict=Verdict.INCONCLUSIVE, scope=scope, detail=gap)
        if hard := self.hard.get(claim.id):
            at = "" if hard.ks == reach.ks else f" (eps={spans(hard.ks)})"
            scope += f"; following PRED would break it in {hard.cases:,}{at}"
        detail = f"{closest.scope}: {closest.detail}"
        if isinstance(claim, Conformance):
            twin = "; on short lists, each step is the naive transcription's"
            detail = "all charges recounted" + twin * bool(subject.algorithm.verification.reference)
        return replace(closest, scope=scope, detail=detail)

    def _could_fail(self, claim: Claim) -> bool:
        return any(not claim.vacuous(Setting(n, k)) for n, k in self.settings)

    def _gap(self, subject: Subject, claim: Claim, paid: bool) -> str | None:
        if isinstance(claim, CostBound) and claim.base is Base.OPT:
            easy = "no trace tried was hard enough: even following PRED would have met this bound"
            return None if self.hard.get(claim.id) else easy
        if not self.lines or isinstance(claim, FairCoin) or claim.about is not None:
            return None
        if not all(map(self._could_fail, subject.claims.values())):  # so lines cannot all run
            return None
        unreached = [
            line.name
            for number, line in subject.algorithm.lines.items()
            if line.logged and (paid or not line.after_paid_swap) and not self.lines[number]
        ]
        return f"never reached: {'; '.join(unreached)}" if unreached else None


_RANK = [Verdict.NOT_APPLICABLE, Verdict.VACUOUS, Verdict.INCONCLUSIVE, Verdict.HELD]


def witness_size(finding: Finding) -> int:
    assert finding.witness is not None
    return len(finding.witness) + finding.witness.n


def _interest(finding: Finding) -> tuple[int, float]:
    if finding.verdict is Verdict.REFUTED:
        return len(_RANK), -witness_size(finding) if finding.witness else -float("inf")
    return _RANK.index(finding.verdict), finding.closest or 0
