"""Repeating a witness, to tell a ratio that is too high from a cost of starting up."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from lutui.engine.claims import CostBound, Setting, number
from lutui.engine.compiled.columns import Column
from lutui.engine.trace import Trace
from lutui.runs.recording import real_moves
from lutui.support import progress
from lutui.support.errors import InputError
from verifier.checks import QUICK
from verifier.checks.totals import Totals
from verifier.report import Finding, LongRunRatio, Report
from verifier.subject import Subject

MOST_REQUESTS, MOST_POSITIONS = 6_000, 10**8
EFFORT = QUICK._replace(branches=3_000, requests=2e4, opt_timeout=0.5)
_MEANINGS = {  # the worst first
    "grows": "it grows, so an additive term is no cure",
    "undecided": "that does not tell whether it goes on growing",
    "start-up": "here that is only a start-up effect",
}


def repeated(trace: Trace, times: int, renaming: Column | None = None) -> Trace:
    """The trace so many times over, with its own moves of PRED's.

    In each round, `renaming[i]` takes over the part of item i.
    """
    renaming = np.arange(trace.n) if renaming is None else renaming
    parts = np.arange(trace.n, dtype=np.int32)  # the item that stands in for each
    requests, orders = [], dict[int, Column]()
    for start in range(0, times * len(trace), len(trace)):
        requests.append(parts[trace.requests])
        orders |= {start + t: parts[order] for t, order in trace.orders.items()}
        parts = parts[renaming]
    to = np.tile(real_moves(trace), times)
    return Trace(trace.names, np.concatenate(requests), to, orders, k=trace.k)


class Growth(NamedTuple):
    """How the excess over a refuted bound behaves as its witness is repeated."""

    excess: str  # "grows", "start-up" or "undecided"
    renamed: bool
    repeats: list[int]
    amounts: list[float]  # of cost above the bound, after each number of repeats

    @property
    def text(self) -> str:
        """The measurement as a sentence for the report."""
        times, amounts = (
            "{}, {} and {}".format(*map(number, row)) for row in (self.repeats, self.amounts)
        )
        how = ", each time from the list as it then is" if self.renamed else ""
        meaning = _MEANINGS[self.excess]
        return f"Repeated {times} times{how}, the witness has an excess of {amounts}: {meaning}"


def with_growth(subject: Subject, report: Report) -> Report:
    """The report, saying of each refuted bound without an additive term how its excess behaves."""
    findings, growths = [], dict(report.figures.get("repeated", {}))
    for finding in report.findings:
        if finding.claim.id not in growths and (growth := _growth(subject, finding)):
            growths[finding.claim.id] = growth._asdict()
            advice = _advice(finding.long_run) if growth.excess == "start-up" else ""
            finding = replace(finding, detail=f"{finding.detail}. {growth.text}{advice}")
        findings.append(finding)
    figures = report.figures | {"repeated": growths} if growths else report.figures
    return replace(report, findings=findings, figures=figures)


def _advice(long_run: LongRunRatio | None) -> str:
    """The end of the sentence on a start-up effect, given the worst long-run ratio found."""
    if long_run is None:
        return "; verify fuzz looks for traces on which it grows"
    if long_run.share > 1:
        return ", but on another trace it grows, so an additive term is no cure"
    return ", and no trace was found on which it grows, so try again with --additive"


def _growth(subject: Subject, finding: Finding) -> Growth | None:
    """How the excess behaves as the finding's witness is repeated, where that can be asked.

    It is repeated as it is, and with the items renamed to follow the algorithm's list.
    """
    bound, trace = subject.claims.get(finding.claim.id), finding.witness
    if trace is None or trace.k is None or not isinstance(bound, CostBound) or subject.mutant:
        return None
    if bound.each_request or bound.additive(Setting(trace.n, trace.k)):
        return None
    # Long enough for a rare coin, or for savings of the order of n², to take effect.
    wanted = max(48, 16 * max(trace.k, trace.n) * 2 // len(trace))
    positions = trace.n**2 if trace.orders else trace.n  # for each request
    room = min(MOST_REQUESTS, MOST_POSITIONS // positions) // len(trace)
    times = max(min(wanted, room), 4)
    times -= times % (48 if times >= 48 else 4)  # so that a short period cannot pass for growth
    found = []
    with progress.task("Repeating the witness"), progress.listening(progress.Listener()):
        scenario = subject.scenario(trace)
        runner = scenario.start(subject.tested)
        scenario.cost(subject.tested, runner=runner)
        for renaming in (None, np.array(runner.order())):
            with suppress(InputError):  # the class may fail, on a trace that is not the user's
                found.append(_measure_growth(subject, bound, trace, times, renaming))
            if found and found[-1].excess == "grows":
                break
    return min(found, key=lambda growth: list(_MEANINGS).index(growth.excess), default=None)


def _measure_growth(
    subject: Subject, bound: CostBound, trace: Trace, times: int, renaming: Column | None
) -> Growth:
    """Measure the excess after a quarter, a half and all of so many repeats, and classify it."""
    repeats = [times // 4, times // 2, times]
    lows, highs = [], []  # the excess, at each end of OPT's bracket
    for count in repeats:
        scenario = subject.scenario(repeated(trace, count, renaming))
        totals = Totals(subject, scenario, EFFORT)
        limits = bound.limit(totals.setting), totals.highest_limit(bound)
        highs.append(totals.mean - limits[0])
        lows.append(totals.mean - limits[1])
    estimate = totals.estimate
    shift = estimate.mean - totals.mean  # an estimate is in the full model

    def within(excess: Fraction) -> bool | None:
        """Whether the longest trace's excess is at most this much, if that is clear."""
        return estimate.decide(limits[0] + shift + excess, limits[1] + shift + excess)

    first, second = lows[1] - lows[0], lows[2] - lows[1]
    excess = "undecided"
    if first > 0 and second >= 1.5 * first and within(max(lows[1], Fraction(0))) is False:
        excess = "grows"
    elif within(max(*highs[:2], Fraction(0)) + Fraction(1, 100) + max(first, Fraction(0)) / 2):
        excess = "start-up"
    return Growth(excess, renaming is not None, repeats, [round(float(low), 3) for low in lows])
