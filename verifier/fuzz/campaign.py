"""`verify fuzz`: rounds of every family of inputs, until the budget is spent."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from lutui import progress
from lutui.engine.user.history import FailedAssertion
from lutui.parallel.executors import run_tasks
from lutui.spec import require
from lutui.verdicts import Finding, Report, Table
from verifier.checks.claims import check_failure
from verifier.fuzz import families, searches
from verifier.fuzz.attack import MAX_K, Attack, Plan
from verifier.fuzz.evidence import Evidence, witness_size
from verifier.shrink import shrink
from verifier.trace import add_lines, add_paid_ratios


class Family(NamedTuple):
    make: Callable[[Attack], None]
    cases: int  # in a round


def families_for(plan: Plan) -> dict[str, Family]:
    aimed = plan.subject.algorithm.adversaries
    every = {
        "random": Family(families.random_free, 8),
        "bad prediction": Family(families.bad_prediction, 4),
        "random, paid": Family(families.random_paid, 8 * plan.paid),
        **{name: Family(partial(families.aiming, aim), 6) for name, aim in aimed.items()},
        "lower bounds": Family(families.lower_bounds, 6),
        "generators": Family(families.generated, 10),
        "small": Family(families.small, 30),
        "climbing": Family(searches.climbing, 100),
        "bulk": Family(families.bulk, 4 * bool(families.about_steps(plan.subject))),
    }
    return {name: family for name, family in every.items() if family.cases}


class Round(NamedTuple):
    number: int
    family: str
    cases: int


def rounds(plan: Plan, cases: int | None) -> Iterator[Round]:
    """The same for any number of workers. A small budget is spread over all the families."""
    every = families_for(plan)
    names = list(every)
    left = np.inf if cases is None else cases
    scale = min(1, left / sum(family.cases for family in every.values()))
    for number in count():
        name = names[number % len(names)]
        size = int(min(max(2, every[name].cases * scale), left))
        if not size:
            return
        left -= size
        yield Round(number, name, size)


def play(plan: Plan, round: Round) -> Evidence:
    attack = Attack(
        plan, round.family, round.cases, np.random.default_rng([plan.seed, round.number])
    )
    with progress.listening(progress.Listener()):
        while attack.has_budget:
            try:
                families_for(plan)[round.family].make(attack)
            except FailedAssertion as failure:  # while an adversary was watching the class
                attack.evidence.add(round.family, check_failure(plan.subject, failure))
    return attack.evidence


def fuzz(
    plan: Plan,
    seconds: float | None = None,
    cases: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Report]:
    """The report so far, after each round.

    A time budget starts once each family has had a round, so that compiling cannot use it up.
    """
    require((plan.k or 2) <= MAX_K, f"fuzzing needs ε of at least 1/{MAX_K:,}")
    plan = plan._replace(
        round_seconds=max(seconds / len(families_for(plan)), 0.5) if seconds else np.inf
    )
    evidence, shrunk = Evidence(), dict[str, Finding]()
    starts: dict[str, Finding] = {}  # what each of `shrunk` was shrunk from
    yield _report(plan, evidence, shrunk)
    results = run_tasks(
        partial(play, plan), rounds(plan, cases), workers=workers, scheduler=scheduler
    )
    with closing(results), progress.task("Fuzzing", cases or seconds) as advance:
        spent, clock = 0.0, time.monotonic()
        for number, found in enumerate(_in_order(results)):
            evidence.merge(found)
            yield _report(plan, evidence, shrunk)
            step = time.monotonic() - clock if number >= len(families_for(plan)) else 0
            for id, finding in evidence.closest.items():
                if finding.witness is not None and id not in shrunk:
                    starts[id], shrunk[id] = finding, _shrunk(plan, finding)
                    yield _report(plan, evidence, shrunk)
            spent, clock = spent + step, time.monotonic()
            advance(found.cases.total() if cases else step)
            if spent >= (seconds or np.inf) or len(shrunk) == len(plan.subject.claims):
                break
    for id, first in shrunk.items():  # a later round may have found a better start
        later = evidence.closest[id]
        if later is not starts[id] and witness_size(later) < 10 * witness_size(first):
            shrunk[id] = min(first, _shrunk(plan, later), key=witness_size)
    yield _report(plan, evidence, shrunk)


def _in_order(results: Iterator[tuple[Round, Evidence]]) -> Iterator[Evidence]:
    waiting, due = {}, 0
    for round, evidence in results:
        waiting[round.number] = evidence
        while due in waiting:
            yield waiting.pop(due)
            due += 1


def _shrunk(plan: Plan, finding: Finding) -> Finding:
    small = shrink(plan.subject, finding)
    assert small.witness is not None
    return replace(small, scope=f"n={small.witness.n:,}, eps=1/{small.witness.k}")


def _report(plan: Plan, evidence: Evidence, shrunk: dict[str, Finding]) -> Report:
    subject = plan.subject
    report = Report(
        [
            shrunk.get(id) or evidence.conclusion(subject, claim, plan.paid)
            for id, claim in subject.claims.items()
        ]
    )
    sizes, ks = ({setting[i] for setting in evidence.settings} for i in (0, 1))
    report.figures = {
        "algorithm": subject.name,
        "seed": plan.seed,
        "cases": evidence.cases.total(),
        "requests": evidence.requests,
        "items": [min(sizes, default=0), max(sizes, default=0)],
        "eps": [f"1/{k}" for k in sorted(ks)],
        "families": dict(evidence.cases),
    }
    rows = [(family, f"{cases:,}") for family, cases in evidence.cases.items()]
    report.tables.append(Table("Inputs", ("family", "cases"), rows))
    add_lines(report, subject, evidence.lines)
    add_paid_ratios(report, evidence.paid)
    return report
