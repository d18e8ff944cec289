"""`verify fuzz`: rounds of every family of inputs, until the budget is spent."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from lutui.engine.claims import CostBound
from lutui.support import progress
from lutui.support.parallel import run_tasks
from lutui.support.spec import require
from lutui.user.policy import FailedAssertion
from lutui.user.sharing import in_shared_processes
from verifier.checks import supporting
from verifier.checks.claims import check_failure, without_baseless
from verifier.checks.watchdog import watched
from verifier.fuzz import families, searches
from verifier.fuzz.cases import KS, MAX_K, CaseGenerator, Plan, Round
from verifier.fuzz.evidence import Evidence, witness_size
from verifier.modes.trace import add_lines, add_paid_ratios
from verifier.report import Finding, Report, Table
from verifier.witnesses.shrink import fails_again, shrink

FULL_SECONDS = 15  # a time budget below this gets shorter traces and searches
FIRST_ROUND_SECONDS, LATER_ROUND_SECONDS = 10, 1.5  # at most, under a time budget


class Family(NamedTuple):
    make: Callable[[CaseGenerator], None]
    first: int  # cases in the first lap
    later: int  # and in each of the others
    together: int = 1_000  # at most, in one round
    adapts: bool = False  # to how its cases go


def families_for(plan: Plan) -> dict[str, Family]:
    """In the order of their turns."""
    algorithm, any_k = plan.subject.algorithm, plan.k is None
    steps = bool(families.about_steps(plan))
    totals = [
        id for id, c in plan.claims.items() if isinstance(c, CostBound) and not c.each_request
    ]
    climbs = bool(searches.on_each_request(plan)) * (100 if algorithm.compiles else 30)
    tosses = len(KS) if algorithm.uses_eps_coin and any_k else int(algorithm.uses_coins)
    aimed = {
        name: partial(families.aiming, aim)
        for name, aim in algorithm.verification.adversaries.items()
    }
    searching = {f"search against {id}": partial(searches.searching, id) for id in totals}
    found = searches.SEARCHED
    every = {
        "random": Family(families.random_free, 8, 8),
        "bad prediction": Family(families.bad_prediction, 4, 4),
        "random, paid": Family(families.random_paid, 8 * plan.paid, 8 * plan.paid),
        "small": Family(families.small, 30, 60),
        **{name: Family(make, 6, 6) for name, make in aimed.items()},
        **{name: Family(make, found, found, found, True) for name, make in searching.items()},
        "lower bounds": Family(families.lower_bounds, 6, 6),
        "generators": Family(families.generated, 10, 10),
        "far": Family(families.far, bool(totals) * (len(families.FAR) + 1), 1, 1),
        "bulk": Family(families.bulk, len(families.bulk_cases(plan)), steps * 2, 2),
        "every ε": Family(families.every_eps, bool(totals and any_k) * 2 * len(KS), 0, 14),
        "steps at every ε": Family(
            families.steps_at_every_eps,
            steps * any_k * algorithm.uses_eps * len(families.STEP_KS),
            0,
        ),
        "coins": Family(families.coins, tosses, 0),
        "OPT": Family(families.optimum, bool(totals) * 12, 0),
        "climbing": Family(searches.climbing, climbs, climbs, adapts=True),
    }
    return {name: family for name, family in every.items() if family.first}


def first_lap(plan: Plan) -> int:
    """The cases that it takes for every family to have its full turn."""
    return sum(family.first for family in families_for(plan).values())


class Campaign:
    """The rounds to play, and what has come of them. Without a time budget, neither depends on
    the number of workers."""

    def __init__(self, plan: Plan, seconds: float | None = None, cases: int | None = None) -> None:
        require((plan.k or 2) <= MAX_K, f"fuzzing needs ε of at least 1/{MAX_K:,}")
        self.share = min(1, (cases or np.inf) / first_lap(plan))  # of each family's cases
        scale = min(plan.scale, self.share, (seconds or np.inf) / FULL_SECONDS)
        self.plan, self.cases = plan._replace(scale=scale, timed=bool(seconds)), cases
        self.evidence, self.shrunk = Evidence(), dict[str, Finding]()
        self.later_from = np.inf  # the number of the second lap's first round
        self._early: dict[int, tuple[Round, Evidence]] = {}
        self._due = 0
        self._starts: dict[str, Finding] = {}  # what each of `shrunk` was shrunk from

    def rounds(self) -> Iterator[Round]:
        """A small budget is spread over all the families."""
        plan, numbers, made, left = self.plan, count(), Counter[str](), self.cases or np.inf
        for lap in count():
            limit = LATER_ROUND_SECONDS if lap else FIRST_ROUND_SECONDS
            seconds = max(limit * plan.scale, 0.5) if plan.timed else np.inf
            for name, family in families_for(plan).items():
                due = family.later if lap else family.first
                due = int(min(max(due * self.share, min(due, 2)), left))
                while due:
                    size, number = min(due, family.together), next(numbers)
                    self.later_from = min(self.later_from, number) if lap else np.inf
                    refuted = self.evidence.refuted if plan.timed else ()
                    yield Round(number, name, size, made[name], refuted, seconds)
                    made[name], due, left = made[name] + size, due - size, left - size
            if not left:
                return

    def take(self, round: Round, found: Evidence) -> Iterator[Round]:
        """Adds the rounds in their own order, and yields each one that it has added."""
        self._early[round.number] = round, found
        while self._due in self._early:
            round, found = self._early.pop(self._due)
            self._due += 1
            self.evidence.merge(found)
            yield round

    def check_grounds(self) -> None:
        """Before a bound stays refuted, check the coins and OPT, if their turn has not come."""
        refuted = (self.plan.claims.get(id) for id in self.evidence.refuted)
        if any(isinstance(claim, CostBound) for claim in refuted):
            for name in families_for(self.plan).keys() & {"coins", "OPT"}:
                if not self.evidence.cases[name]:
                    found = play(
                        self.plan, Round(0, name, min(families_for(self.plan)[name].first, 6))
                    )
                    self.evidence.merge(Evidence(closest=found.closest))

    @property
    def is_settled(self) -> bool:
        return self.plan.claims.keys() <= set(self.evidence.refuted)

    def shrink_new(self) -> Iterator[Report]:
        for id, finding in self.evidence.closest.items():
            if finding.witness is not None and id not in self.shrunk:
                self._starts[id], self.shrunk[id] = finding, self._smaller(finding)
                yield self.report()

    def shrink_again(self) -> None:
        """A later round may have found a better start."""
        for id, first in self.shrunk.items():
            later = self.evidence.closest[id]
            if later is not self._starts[id] and witness_size(later) < 3 * witness_size(first):
                self.shrunk[id] = min(first, self._smaller(later), key=witness_size)

    def _smaller(self, finding: Finding) -> Finding:
        subject = self.plan.subject
        with progress.task("Shrinking the witness") as advance:
            small = watched(partial(shrink, subject, finding), subject.name, partial(advance, 1))
        assert small.witness is not None
        return replace(small, scope=f"n={small.witness.n:,}, eps=1/{small.witness.k}")

    def report(self) -> Report:
        plan, evidence, subject = self.plan, self.evidence, self.plan.subject
        failed = {id: evidence.closest[id] for id in evidence.refuted} | self.shrunk
        findings = {id: evidence.conclusion(subject, c, plan.paid) for id, c in plan.claims.items()}
        report = Report(list(without_baseless(subject, findings | failed).values()))
        sizes, ks = ({setting[i] for setting in evidence.settings} for i in (0, 1))
        report.figures = {
            "algorithm": subject.name,
            "seed": plan.seed,
            "cost_model": subject.cost_model,
            "cases": evidence.cases.total(),
            "requests": evidence.requests,
            "items": [min(sizes, default=0), max(sizes, default=0)],
            "eps": [f"1/{k}" for k in sorted(ks)],
            "families": dict(evidence.cases),
            "reach": {id: reach.as_json() for id, reach in evidence.reach.items()},
        }
        rows = [(family, f"{cases:,}") for family, cases in evidence.cases.items()]
        report.tables.append(Table("Inputs", ("family", "cases"), rows))
        add_lines(report, subject, evidence.lines)
        add_paid_ratios(report, evidence.paid)
        if rows := [(f.claim.id, f.scope) for f in self.grounds() if f.claim.id not in failed]:
            report.tables.append(Table("Also checked, for verdicts rest on it", ("", "on"), rows))
        return report

    def grounds(self) -> list[Finding]:
        """Those that have held, of the things that verdicts rest on."""
        return [
            supporting.held(ground, str(reach))
            for id, ground in supporting.of(self.plan.subject).items()
            if (reach := self.evidence.reach.get(id)) and id not in self.evidence.refuted
        ]


def play(plan: Plan, round: Round) -> Evidence:
    def cases() -> Evidence:
        attack, make = CaseGenerator(plan, round), families_for(plan)[round.family].make
        while attack.has_budget:
            try:
                make(attack)
            except FailedAssertion as failure:  # while an adversary was watching the class
                attack.evidence.add(round.family, check_failure(plan.subject, failure))
                attack.made += 1
        return attack.evidence

    def confirmed(evidence: Evidence) -> bool:
        refuted = (evidence.closest[id] for id in evidence.refuted)
        return all(fails_again(plan.subject, finding) for finding in refuted)

    if plan.subject.runs_users_code:
        return watched(partial(in_shared_processes, cases, confirmed), plan.subject.name)
    return watched(cases, plan.subject.name)


def fuzz(
    plan: Plan,
    seconds: float | None = None,
    cases: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Report]:
    """The report so far, after each round.

    A time budget starts after the first lap, so that a slow start cannot cut its reach short.
    """
    campaign = Campaign(plan, seconds, cases)
    yield campaign.report()
    playing = partial(play, campaign.plan)
    results = run_tasks(playing, campaign.rounds(), workers=workers, scheduler=scheduler)
    with closing(results), progress.task("Fuzzing", cases or seconds) as advance:
        spent, clock = 0.0, time.monotonic()
        for round in (round for result in results for round in campaign.take(*result)):
            yield campaign.report()
            step = (time.monotonic() - clock) * (round.number >= campaign.later_from)
            yield from campaign.shrink_new()
            spent, clock = spent + step, time.monotonic()
            advance(round.cases if cases else step)
            if spent >= (seconds or np.inf) or campaign.is_settled:
                break
    campaign.shrink_again()
    campaign.check_grounds()
    yield campaign.report()
