"""Repeating a witness, to tell a ratio that is too high from a cost of starting up."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from lutui.engine.claims import CostBound, Setting, number
from lutui.engine.trace import Trace
from lutui.runs.recording import real_moves
from lutui.support import progress
from lutui.support.errors import InputError
from verifier.checks.claims import QUICK, totals_of
from verifier.report import Finding, Report
from verifier.subject import Subject

MOST_REQUESTS, MOST_POSITIONS = 6_000, 10**8
EFFORT = QUICK._replace(branches=3_000, requests=2e4, patience=0.5)


def repeated(trace: Trace, times: int, renaming: np.ndarray | None = None) -> Trace:
    """A native trace again and again. Each round, `renaming[i]` takes over the part of item i."""
    renaming = np.arange(trace.n) if renaming is None else renaming
    parts, requests, orders = np.arange(trace.n, dtype=np.int32), [], dict[int, np.ndarray]()
    for start in range(0, times * len(trace), len(trace)):
        requests.append(parts[trace.requests])
        orders |= {start + t: parts[order] for t, order in trace.orders.items()}
        parts = parts[renaming]
    to = np.tile(real_moves(trace), times)
    return Trace(trace.names, np.concatenate(requests), to, orders, k=trace.k)


class Growth(NamedTuple):
    excess: str  # "grows", "start-up" or "undecided"
    renamed: bool
    repeats: list[int]
    amounts: list[float]  # of cost above the bound, after each number of repeats

    @property
    def text(self) -> str:
        times, amounts = (
            "{}, {} and {}".format(*map(number, row)) for row in (self.repeats, self.amounts)
        )
        how = ", each time from the list as it then is" * self.renamed
        return (
            f"Repeated {times} times{how}, the witness has an excess of {amounts}: "
            + {
                "grows": "it grows, so an additive term is no cure",
                "start-up": "here that is only a start-up effect, so try again with --additive",
                "undecided": "that does not tell whether it goes on growing",
            }[self.excess]
        )


def with_growth(subject: Subject, report: Report) -> Report:
    """Says of each strict bound that was refuted how its excess behaves."""
    findings, growths = [], dict(report.figures.get("repeated", {}))
    for finding in report.findings:
        if finding.claim.id not in growths and (growth := _growth(subject, finding)):
            growths[finding.claim.id] = growth._asdict()
            finding = replace(finding, detail=f"{finding.detail}. {growth.text}")
        findings.append(finding)
    figures = report.figures | ({"repeated": growths} if growths else {})
    return replace(report, findings=findings, figures=figures)


def _growth(subject: Subject, finding: Finding) -> Growth | None:
    bound, trace = subject.claims.get(finding.claim.id), finding.witness
    if trace is None or trace.k is None or not isinstance(bound, CostBound) or subject.mutant:
        return None
    if bound.each_request or bound.additive(Setting(trace.n, trace.k)):
        return None
    # Long enough for a rare coin, or for savings of the order of n², to take effect.
    wanted = max(48, 16 * max(trace.k, trace.n) * 2 // len(trace))
    room = min(MOST_REQUESTS, MOST_POSITIONS // trace.n ** (1 + bool(trace.orders))) // len(trace)
    times = max(min(wanted, room), 4)
    times -= times % (48 if times >= 48 else 4)  # so that a short period cannot pass for growth
    found = []
    with progress.task("Repeating the witness"), progress.listening(progress.Listener()):
        scenario = subject.scenario(trace)
        scenario.cost(subject.tested, runner=(runner := scenario.start(subject.tested)))
        for renaming in (None, np.array(runner.order())):
            with suppress(InputError):  # the class may fail, on a trace that is not the user's
                found.append(_measured(subject, bound, trace, times, renaming))
            if found and found[-1].excess == "grows":
                break
    return min(
        found, key=lambda g: ["grows", "undecided", "start-up"].index(g.excess), default=None
    )


def _measured(
    subject: Subject, bound: CostBound, trace: Trace, times: int, renaming: np.ndarray | None
) -> Growth:
    repeats, lows, highs = [times // 4, times // 2, times], [], []
    for count in repeats:
        scenario = subject.scenario(repeated(trace, count, renaming))
        totals = totals_of(subject, scenario, EFFORT)
        limits = bound.limit(totals.setting), totals.highest_limit(bound)
        highs.append(totals.mean - limits[0])
        lows.append(totals.mean - limits[1])
    estimate = totals.estimate
    shift = estimate.mean - totals.mean  # an estimate is in the full model

    def within(excess: Fraction) -> bool | None:
        return estimate.settle(limits[0] + shift + excess, limits[1] + shift + excess)

    first, second = lows[1] - lows[0], lows[2] - lows[1]
    excess = "undecided"
    if first > 0 and second >= 1.5 * first and within(max(lows[1], Fraction(0))) is False:
        excess = "grows"
    elif within(max(*highs[:2], Fraction(0)) + Fraction(1, 100) + max(first, Fraction(0)) / 2):
        excess = "start-up"
    return Growth(excess, renaming is not None, repeats, [round(float(low), 3) for low in lows])
