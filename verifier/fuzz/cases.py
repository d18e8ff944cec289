"""One round of fuzzing: making and checking its cases, and the evidence that they add up to."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from lutui.engine.claims import Base, Claim, Conformance, CostBound, FairCoin, Setting
from lutui.engine.trace import Trace
from lutui.runs.scenario import Scenario
from lutui.support.forks import processor_time
from lutui.support.text import counted
from verifier.checks import QUICK, Effort, supporting
from verifier.checks.claims import CheckedTrace, check_claims
from verifier.checks.totals import PaidRatios, why_vacuous
from verifier.report import Finding, Json, LongRunRatio, Verdict
from verifier.subject import Subject

T = TypeVar("T")

KS = range(2, 21)
MAX_K = 1_000  # a list must be longer than k to exercise ALG
CLEARLY_ABOVE = 1.005  # of a bound's factor: a measured long-run ratio can be a little off
TIMED_REQUESTS = 60  # before a class is given a large trace
_LEAST_TELLING_FIRST = [Verdict.NOT_APPLICABLE, Verdict.VACUOUS, Verdict.INCONCLUSIVE, Verdict.HELD]


class Plan(NamedTuple):
    """What all the rounds of one fuzzing run share."""

    subject: Subject
    seed: int = 0
    k: int | None = None  # None ranges over KS
    n: int | None = None  # None ranges from 2 to thousands
    paid: bool = True  # whether predictions may pay for swaps
    scale: float = 1  # under 1 when the budget is too small for the usual lengths
    timed: bool = False  # whether the budget is in seconds, so that slow work may be cut short
    searching: float = 1  # of the searches' usual budgets

    @classmethod
    def default(cls, subject: Subject, seed: int) -> "Plan":
        """The plan for any n and ε, with paid predictions if the algorithm answers those."""
        return cls(subject, seed, paid=subject.algorithm.answers_paid_swaps)


class Round(NamedTuple):
    """Some cases from one family of inputs: the work that one worker gets at a time."""

    number: int
    family: str
    cases: int
    first: int = 0  # how many cases the family has had before
    refuted: Collection[str] = ()  # ids, which need no more cases
    seconds: float = np.inf  # of processor time, after which no case is begun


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

    def text(self, with_eps: bool) -> str:
        """The coverage in words, with or without the range of ε."""
        parts = (
            [f"longest list {self.items:,}", f"longest trace {self.requests:,}"]
            if self.items
            else []
        )
        if with_eps:
            parts.append(self.eps_range)
        return ": ".join(filter(None, [counted(self.cases, "case"), ", ".join(parts)]))

    @property
    def eps_range(self) -> str:
        """The largest and the smallest ε, as `eps=1/2 to 1/20`."""
        return "eps=" + " to ".join(f"1/{k}" for k in sorted({min(self.ks), max(self.ks)}))

    def as_json(self) -> Json:
        return {
            "cases": self.cases,
            "longest_list": self.items or None,
            "longest_trace": self.requests or None,
            "eps": [f"1/{k}" for k in sorted(self.ks)],
        }


class Evidence:
    """What many checked traces add up to. Mappings are by a claim's or a supporting check's id."""

    def __init__(self) -> None:
        self.cases = Counter[str]()  # by family of inputs
        self.requests = 0
        self.settings: set[tuple[int, int]] = set()  # (n, k)
        self.lines = Counter[int]()
        self.verdicts = Counter[tuple[str, Verdict]]()
        self.closest: dict[str, Finding] = {}  # the refutation, or the case that came closest
        self.suspected: dict[str, Finding] = {}
        self.coverage = defaultdict[str, Coverage](Coverage)
        self.hard = defaultdict[str, Coverage](Coverage)  # where following PRED would have failed
        self.paid: list[tuple[int, PaidRatios]] = []
        self.long_run: dict[str, LongRunRatio] = {}  # the worst found
        self.solved: dict[str, tuple[Finding, Json]] = {}  # refuted by a game, with its cycle

    @property
    def refuted(self) -> list[str]:
        """The ids of all that some case has refuted."""
        return [id for id, finding in self.closest.items() if finding.verdict is Verdict.REFUTED]

    def add(self, family: str, checked: CheckedTrace) -> None:
        """Count one checked case from this family."""
        n, k = checked.scenario.trace.n, checked.scenario.k
        self.cases[family] += 1
        self.lines += checked.lines
        if checked.findings:
            self.requests += len(checked.scenario.trace)
            self.settings.add((n, k))
        for id, requests in checked.held_for.items():
            case = Coverage(1, n if requests else 0, requests, frozenset([k]))
            self.coverage[id] += case
            if id in checked.broken_by_pred:
                self.hard[id] += case
        for id, finding in checked.findings.items():
            scope = f"{checked.subject.setting_text(finding.claim, n, k)}, {family}"
            self.verdicts[id, finding.verdict] += 1
            if self._is_closer(finding):
                self.closest[id] = replace(checked.with_closest_trace(id), scope=scope)
            if id in checked.suspected and id not in self.suspected:
                self.suspected[id] = replace(checked.with_closest_trace(id), scope=scope)
        if checked.paid:
            self.paid.append((k, checked.paid))

    def merge(self, other: "Evidence") -> None:
        """Add the evidence of a later round to this."""
        self.cases += other.cases
        self.requests += other.requests
        self.settings |= other.settings
        self.lines += other.lines
        self.verdicts += other.verdicts
        self.paid += other.paid
        self.suspected = other.suspected | self.suspected
        for mine, theirs in ((self.coverage, other.coverage), (self.hard, other.hard)):
            for id, coverage in theirs.items():
                mine[id] += coverage
        self.merge_closest(other)

    def merge_closest(self, other: "Evidence") -> None:
        """Take only the other's refutations and closest cases, where they beat those here."""
        self.closest |= {id: found for id, found in other.closest.items() if self._is_closer(found)}
        self.solved = other.solved | self.solved
        for id, ratio in other.long_run.items():
            self.add_long_run(id, ratio)

    def add_long_run(self, id: str, found: LongRunRatio) -> None:
        """Keep a long-run ratio, if it is the worst so far against this bound."""
        if id not in self.long_run or found.share > self.long_run[id].share:
            self.long_run[id] = found

    def _is_closer(self, finding: Finding) -> bool:
        """Whether the finding tells more about its claim than the one that is kept."""
        best = self.closest.get(finding.claim.id)
        return best is None or _rank(finding) > _rank(best)

    def conclusion(self, subject: Subject, claim: Claim, paid: bool) -> Finding:
        """The finding on a claim from all the cases so far.

        It is `held` only if the cases could have shown a violation, and none seemed to.
        """
        if (closest := self.closest.get(claim.id)) is None:
            return Finding(claim, Verdict.INCONCLUSIVE, "0 cases", "no case has tested it yet")
        if closest.verdict is Verdict.REFUTED:
            return closest
        if suspect := self.suspected.get(claim.id):
            return suspect
        if claim.id in self.long_run and self.long_run[claim.id].share > CLEARLY_ABOVE:
            why = "its ratio seems too high, but a witness would take too long to check"
            return Finding(claim, Verdict.INCONCLUSIVE, "not refuted", why)
        coverage = self.coverage.get(claim.id)
        with_eps = subject.depends_on_eps(claim)
        scope = coverage.text(with_eps) if coverage else "0 cases"
        if undecided := self.verdicts[claim.id, Verdict.INCONCLUSIVE]:
            scope += f"; {undecided:,} more undecided"
        if not coverage:
            untested = claim.about is not None and self._could_fail(claim)
            if isinstance(claim, CostBound) and closest.verdict is Verdict.VACUOUS:
                # Longer traces than these could outgrow an additive term.
                settings = (Setting(n, k, subject.cost_model) for n, k in self.settings)
                untested = not all(why_vacuous(claim, s) or claim.vacuous(s) for s in settings)
            verdict = Verdict.INCONCLUSIVE if undecided or untested else closest.verdict
            return replace(closest, verdict=verdict, scope=scope, closest=None)
        if hole := self._coverage_hole(subject, claim, paid):
            return replace(closest, verdict=Verdict.INCONCLUSIVE, scope=scope, detail=hole)
        if hard := self.hard.get(claim.id):
            at = f" ({hard.eps_range})" if with_eps and hard.eps_range != coverage.eps_range else ""
            scope += f"; following PRED would break it in {hard.cases:,}{at}"
        detail = f"{closest.scope}: {closest.detail}"
        if isinstance(claim, Conformance):
            detail = "all charges checked against the log"
            if subject.algorithm.verification.reference:
                detail += "; on short lists, each step is the reference implementation's"
        return replace(closest, scope=scope, detail=detail)

    def _could_fail(self, claim: Claim) -> bool:
        """Whether the claim is not vacuous at some n and ε that were tried."""
        return any(not claim.vacuous(Setting(n, k)) for n, k in self.settings)

    def _coverage_hole(self, subject: Subject, claim: Claim, paid: bool) -> str | None:
        """What the cases left untested that keeps the claim from being `held`, if anything."""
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


def witness_size(finding: Finding) -> int:
    """The number of requests plus items in a refutation's witness."""
    assert finding.witness is not None
    return len(finding.witness) + finding.witness.n


def _rank(finding: Finding) -> tuple[int, float]:
    """A sort key that is highest for the smallest refutation, and next for the closest `held`."""
    if finding.verdict is Verdict.REFUTED:
        return len(_LEAST_TELLING_FIRST), -witness_size(finding) if finding.witness else -np.inf
    return _LEAST_TELLING_FIRST.index(finding.verdict), finding.closest or 0


class CaseGenerator:
    """What a family of inputs makes a round's cases with: random choices, and `check`."""

    def __init__(self, plan: Plan, round: Round) -> None:
        self.plan, self.round, self.subject = plan, round, plan.subject
        self.evidence = Evidence()
        self.made = 0  # cases, in this round
        self.rng = np.random.default_rng([plan.seed, round.number])
        self._random = random.Random(int(self.rng.integers(2**63))).random  # far quicker for one
        self.deadline = processor_time() + round.seconds

    @property
    def has_budget(self) -> bool:
        """Whether the round has cases and time left."""
        return self.made < self.round.cases and processor_time() < self.deadline

    @property
    def index(self) -> int:
        """The number of the next case, among all those of its family."""
        return self.round.first + self.made

    def is_unrefuted(self, id: str) -> bool:
        return id not in self.round.refuted and id not in self.evidence.refuted

    def pick(self, *choices: T) -> T:
        """One of the choices, at random."""
        return choices[int(self._random() * len(choices))]

    def between(self, low: float, high: float) -> int:
        """A random whole number in this range, each order of magnitude being equally likely."""
        return int(low * ((max(low, high) + 1) / low) ** self._random())

    def random_k(self, most: int = KS[-1]) -> int:
        """The plan's 1/ε, or a random one: mostly small, where the claims have the least room."""
        return self.plan.k or self.between(2, min(most, (self.plan.n or MAX_K) - 1))

    def random_n(self, k: int, most: int) -> int:
        """The plan's list length, or a random one: mostly above k, where ALG is more than PRED."""
        if not self.subject.compiles:
            most = min(most, 300)
        least = 2 if self.rng.random() < 0.05 else k + 1
        return self.plan.n or self.between(least, max(most, min(4 * k, 2 * k + 1_000)))

    def random_n_and_k(self, most_n: int = 4_000, most_k: int = KS[-1]) -> tuple[int, int]:
        """A list length and a 1/ε for the next case."""
        k = self.random_k(most_k)
        return self.random_n(k, most_n), k

    def random_length(self, work: int, most: int = 20_000) -> int:
        """A number of requests that is quick to check, if each takes `work` list positions."""
        positions = 3_000_000 if self.subject.compiles else 30_000
        return self.between(10, min(most, positions // work))

    def check(
        self,
        trace: Trace,
        predictor: str | None = None,
        only: Collection[str] | None = None,
        effort: Effort = QUICK,
    ) -> CheckedTrace:
        """Make the trace a case: check what is not yet refuted, with coins of its own."""
        if only is None:
            claims = (id for id, c in self.subject.claims.items() if not isinstance(c, FairCoin))
            only = [*claims, *supporting.ids_for_each_trace(self.subject)]
        seed = int(self.rng.integers(2**31))  # or a coin that is tossed once would never change
        scenario = self.subject.scenario(trace, predictor=predictor, seed=seed)
        self.made += 1
        return self._check_case(scenario, list(filter(self.is_unrefuted, only)), effort)

    def _check_case(self, scenario: Scenario, only: list[str], effort: Effort) -> CheckedTrace:
        """Check as much of the case as there is time for, and add that to the evidence."""
        if only and (length := self._affordable_length(scenario)) < len(scenario.trace):
            shorter = scenario.trace.prefix(length)
            scenario = Scenario.of(shorter, predictor=scenario.predictor_name, seed=scenario.seed)
        checked = check_claims(self.subject, scenario, effort, only)
        self.evidence.add(self.round.family, checked)
        return checked

    def _affordable_length(self, scenario: Scenario) -> int:
        """How many of the requests to check. A class may be slow on long lists, so it is timed."""
        trace, algorithm = scenario.trace, self.subject.algorithm
        if algorithm.compiles or trace.n * len(trace) < 100_000:
            return len(trace)
        seconds = 1.5 * self.plan.scale if self.plan.timed else 15
        runner, coins, whole = scenario.start(algorithm), scenario.coins(0), scenario.prediction
        served, spent = 0, 0.0
        while served < min(TIMED_REQUESTS, len(trace)) and spent < seconds / 8:
            batch = whole.batch.part(served, 4 * served + 1)
            started = processor_time()
            runner.serve(batch, coins)
            spent += processor_time() - started
            served += batch.size
        return max(served, int(min(len(trace), seconds * served / max(spent, 1e-9))))
