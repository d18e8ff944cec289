"""What the checks of one trace have found, and the traces that show it."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from lutui.engine.claims import (
    Claim,
)
from lutui.engine.trace import Trace
from lutui.runs.recording import recorded
from lutui.runs.scenario import Scenario
from lutui.support.errors import TooLarge
from verifier.checks import lazy_step, supporting
from verifier.checks.estimate import FALSE_ALARM
from verifier.checks.totals import PaidRatios
from verifier.report import Finding, Verdict
from verifier.subject import Subject


class Place(NamedTuple):
    """Where a claim failed, or came closest to it."""

    requests: int  # up to and including that one
    outcome: int | None = None  # None if the claim is about all the coins, not these


@dataclass
class CheckedTrace:
    """The collections are of claims' ids. A ground has a finding only if it failed."""

    subject: Subject
    scenario: Scenario
    findings: dict[str, Finding] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)
    reached: dict[str, int] = field(default_factory=dict)  # the requests on which it held
    lines: Counter[int] = field(default_factory=Counter)
    too_much_for_pred: set[str] = field(default_factory=set)  # PRED itself breaks these here
    suspected: set[str] = field(default_factory=set)  # the runs were too few to refute these
    paid: PaidRatios | None = None
    witnesses: bool = True

    def add(self, finding: Finding, place: Place | None = None) -> None:
        id = finding.claim.id
        if place is not None:
            self.places[id] = place
        if finding.verdict is Verdict.HELD:
            self.reached.setdefault(id, len(self.scenario.trace))
        if finding.verdict is Verdict.REFUTED and self.witnesses:
            self.findings[id] = finding  # it stands, even if recording the witness is cut short
            try:
                finding = replace(finding, witness=self._up_to(finding))
            except TooLarge as error:
                finding = replace(finding, detail=f"{finding.detail}; the witness is {error}")
        self.findings[id] = finding

    def add_ground(self, ground: Claim, requests: int, fault: str | None) -> None:
        if fault is None:
            self.reached[ground.id] = requests
            return
        scope, place = f"{requests:,} requests", Place(requests)
        if ground is supporting.DEFINITION:
            place = place._replace(outcome=self.scenario.coins().heads_at(requests - 1))
        elif not requests:
            scope, place = f"false alarm under {FALSE_ALARM:g}", Place(1)
        self.add(Finding(ground, Verdict.REFUTED, scope, fault), place)

    def with_closest_call(self, id: str) -> Finding:
        """Recording it takes time, so it is made only for the findings that are shown."""
        finding = self.findings[id]
        if finding.verdict is not Verdict.REFUTED and id in self.places:
            with suppress(TooLarge):
                return replace(finding, closest_call=self._up_to(finding))
        return finding

    def _up_to(self, finding: Finding) -> Trace:
        stop, outcome = self.places[finding.claim.id]
        if finding.claim.id == supporting.LAZY_STEP.id:
            trace = lazy_step.with_raw_moves(self.subject, self.scenario, stop)
        else:
            trace = recorded(self.scenario, stop)
        if outcome is None or trace.coins is None:
            trace = replace(trace, coins=None)
        elif self.subject.algorithm.uses_eps_coin:
            trace.coins[-1] = outcome
        holds = finding.verdict is not Verdict.REFUTED
        return self.subject.witness(
            trace, finding.claim.id, finding.detail, self.scenario.seed, holds
        )
