"""What many checked traces add up to."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from lutui.engine.claims import Base, Conformance, CostBound, FairCoin, Proposition, Setting
from lutui.verdicts import Finding, Verdict
from verifier.checks.claims import CheckedTrace
from verifier.checks.totals import PaidRatios, beyond_reach
from verifier.subject import Subject


@dataclass
class Evidence:
    cases: Counter[str] = field(default_factory=Counter)  # by family of input
    requests: int = 0
    settings: set[tuple[int, int]] = field(default_factory=set)  # (n, k)
    lines: Counter[int] = field(default_factory=Counter)
    verdicts: Counter[tuple[str, Verdict]] = field(default_factory=Counter)  # by the claim's id
    closest: dict[str, Finding] = field(default_factory=dict)  # the refutation or closest call
    # By id and k: the cases in which the claim held, although PRED itself broke it.
    hard: defaultdict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    paid: list[tuple[int, PaidRatios]] = field(default_factory=list)

    def add(self, family: str, checked: CheckedTrace) -> None:
        n, k = checked.scenario.trace.n, checked.scenario.k
        self.cases[family] += 1
        self.requests += len(checked.scenario.trace)
        self.settings.add((n, k))
        self.lines += checked.lines
        for id, finding in checked.findings.items():
            self.verdicts[id, finding.verdict] += 1
            if self._is_closer(finding):
                scope = f"n={n:,}, eps=1/{k}, {family}"
                self.closest[id] = replace(checked.with_closest_call(id), scope=scope)
            if id in checked.too_much_for_pred and finding.verdict is Verdict.HELD:
                self.hard[id][k] += 1
        if checked.paid:
            self.paid.append((k, checked.paid))

    def merge(self, other: "Evidence") -> None:
        self.cases += other.cases
        self.requests += other.requests
        self.settings |= other.settings
        self.lines += other.lines
        self.verdicts += other.verdicts
        self.paid += other.paid
        for id, hard in other.hard.items():
            self.hard[id] += hard
        self.closest |= {id: found for id, found in other.closest.items() if self._is_closer(found)}

    def _is_closer(self, finding: Finding) -> bool:
        best = self.closest.get(finding.claim.id)
        return best is None or _interest(finding) > _interest(best)

    def conclusion(self, subject: Subject, claim: Proposition, paid: bool) -> Finding:
        """Held only if the cases could have shown a violation."""
        if (closest := self.closest.get(claim.id)) is None:
            return Finding(
                claim.claim, Verdict.INCONCLUSIVE, "0 cases", "no case has tested it yet"
            )
        if closest.verdict is Verdict.REFUTED:
            return closest
        held, undecided = (self.verdicts[claim.id, v] for v in (Verdict.HELD, Verdict.INCONCLUSIVE))
        scope = f"{held:,} cases" + f" ({undecided:,} more undecided)" * bool(undecided)
        if not held:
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
            at = ", ".join(f"1/{k}" for k in sorted(hard))
            scope += f"; on {hard.total():,} of them, at eps={at}, PRED itself breaks the bound"
        detail = f"{closest.scope}: {closest.detail}"
        if isinstance(claim, Conformance):
            twin = "; on short lists, each step is the naive transcription's"
            detail = "all charges recounted" + twin * bool(subject.algorithm.twin)
        return replace(closest, scope=scope, detail=detail)

    def _could_fail(self, claim: Proposition) -> bool:
        return any(not claim.vacuous(Setting(n, k)) for n, k in self.settings)

    def _gap(self, subject: Subject, claim: Proposition, paid: bool) -> str | None:
        if isinstance(claim, CostBound) and claim.base is Base.OPT:
            easy = "on no trace tried did even following PRED blindly break this bound"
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
