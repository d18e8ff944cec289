"""`verify trace`: every claim on one given trace."""

import copy
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from lutui import opt
from lutui.engine.claims import Base, CostBound
from lutui.engine.settings import Eps
from lutui.engine.trace import Trace, require_trace
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.spec import Named
from lutui.support.threads import run_parts
from lutui.user.policy import FailedPrediction
from verifier.checks.claims import CheckedTrace, Place, run_checks
from verifier.checks.totals import PaidRatios, Totals
from verifier.modes import concluded, require_in_range
from verifier.report import Finding, Job, Report, Table, Verdict
from verifier.subject import Subject, Theorem
from verifier.witnesses.shrink import shrink, with_neutral_names

PREFIX_OPT_SECONDS = 1  # that exact OPT may take again, to give the optimum of every prefix


def check_trace(
    trace: Trace,
    algorithm: Named | None = None,
    *,
    eps: Eps | None = None,
    predictor: Named | None = None,
    seed: int | None = None,
    **theorem: Unpack[Theorem],
) -> Job:
    """Check every claim on one trace, as `lutui verify trace` does.

    If the trace is a witness, it supplies what is not given.
    """
    require_in_range(seed=seed)
    require_trace(trace)
    subject = Subject.for_trace(trace, algorithm, **theorem)
    if trace.witness and trace.witness.predictor and predictor is None:
        raise InputError(
            f"this trace is a witness against {trace.witness.predictor}, and a trace never loads "
            "code: if you trust that file, name it with --predictor"
        )
    scenario = subject.scenario(trace, eps, predictor, seed)
    try:
        yield from concluded(subject, verify_trace(subject, scenario))
    except FailedPrediction:  # so no algorithm has a prediction to be judged with
        yield from verify_trace(replace(Subject.named("pred"), predictor=predictor), scenario)


def verify_trace(subject: Subject, scenario: Scenario, to_share: bool = True) -> Job:
    """Check the subject's claims on the scenario, on every core if that is worth it.

    The first report comes at once, and is kept up to date while the checks run. A witness
    `to_share` is shrunk and has neutral names; any other is the trace as it is.
    """
    trace, checked = scenario.trace, CheckedTrace(subject, scenario)
    report = Report()
    report.figures = {
        "algorithm": subject.name,
        "requests": len(trace),
        "items": trace.n,
        "eps": f"1/{scenario.k}",
        "seed": scenario.seed,
        "predictor": scenario.predictor_name,
        "cost_model": subject.cost_model,
    }
    previewed = set[str]()

    def show(findings: Iterable[Finding]) -> None:
        """Put the findings into the report, with n and ε in their scopes."""
        setting = f"n={trace.n:,}, eps=1/{scenario.k}"
        report.findings = [replace(f, scope=f"{setting}, {f.scope}") for f in findings]

    def conclude(findings: Iterable[Finding]) -> None:
        """Show the final findings, with neutral names in any witness that is to be shared."""
        show(with_neutral_names(subject, each) if to_share else each for each in findings)

    def catch_up() -> None:
        """Show the findings so far, and preview each new verdict above the progress bar."""
        show(replace(finding, witness=None) for finding in checked.so_far())
        for finding in report.findings:
            if finding.verdict is not Verdict.INCONCLUSIVE and finding.claim.id not in previewed:
                previewed.add(finding.claim.id)
                progress.preview(f"{finding.verdict:<15} {finding.claim.id}")

    catch_up()
    yield report
    threads = scenario.worth_threads and subject.mutant is None
    try:
        run_checks(checked, partial(run_parts, "Verifying", threads=threads, on_tick=catch_up))
        for claim in checked.claims:
            if isinstance(claim, CostBound) and not claim.each_request:
                _judge_closest_prefix(checked, claim)
    except KeyboardInterrupt:
        conclude(checked.so_far())
        raise progress.Stopped(report) from None
    conclude(map(checked.with_closest_trace, checked.findings))
    add_lines(report, subject, checked.lines)
    add_paid_ratios(report, [(scenario.k, checked.paid)] if checked.paid else [])
    yield report
    if to_share and trace.witness is None:  # a witness is small already
        for index, finding in enumerate(report.findings):
            if finding.witness is not None:
                report.findings[index] = replace(finding, witness=shrink(subject, finding).witness)
                yield report


def _judge_closest_prefix(checked: CheckedTrace, bound: CostBound) -> None:
    """If a bound on the total held, judge it again on the prefix that comes closest to it.

    A prefix is a trace too, so one that breaks the bound refutes it.
    """
    whole = checked.findings[bound.id]
    if whole.verdict is not Verdict.HELD:
        return
    stop = _closest_prefix(checked.totals, bound)
    if stop is None:
        checked.add(replace(whole, detail=f"on the whole trace: {whole.detail}"))
        return
    finding, _ = _totals_up_to(checked.totals, stop).judge(bound)
    if finding.verdict in (Verdict.HELD, Verdict.REFUTED):
        checked.add(replace(finding, detail=f"request {stop:,}: {finding.detail}"), Place(stop))


def _closest_prefix(totals: Totals, bound: CostBound) -> int | None:
    """The length of the prefix that uses most of a bound; None if their costs are not all known."""
    trace, model, setting = totals.scenario.trace, totals.subject.cost_model, totals.setting
    if totals.estimate.per_request is None:
        return None
    if bound.base is Base.PRED:
        base = totals.pred_costs
    elif bound.base is Base.OPT and opt.seconds_for(trace) <= PREFIX_OPT_SECONDS:
        base = model.convert(np.fromiter(opt.rises(trace), np.int64), 1)
    else:
        return None
    costs = np.cumsum(model.convert(np.array(totals.estimate.per_request, float), 1))
    limits = float(bound.factor(setting)) * np.cumsum(base) + float(bound.additive(setting))
    return int(np.argmax(costs / np.maximum(limits, 1e-9))) + 1


def _totals_up_to(totals: Totals, stop: int) -> Totals:
    """The totals of the first `stop` requests, from the exact costs that are known already."""
    scenario, known = totals.scenario, totals.estimate.per_request
    assert known is not None
    shorter = replace(scenario, trace=scenario.trace.prefix(stop))
    prefix = replace(totals, scenario=shorter.with_moves(scenario.prediction.batch.part(0, stop)))
    prefix.estimate, prefix.pred_costs = copy.copy(totals.estimate), totals.pred_costs[:stop]
    prefix.estimate.per_request = known[:stop]
    return prefix


def add_lines(report: Report, subject: Subject, lines: Counter[int]) -> None:
    """Add to the report how often each line of pseudocode ran, if any did."""
    if lines:
        declared = subject.algorithm.lines.items()
        report.figures["lines"] = {line.name: lines[at] for at, line in declared if line.logged}
        rows = [(name, f"{count:,}") for name, count in report.figures["lines"].items()]
        title = "How often each line did something, over every way in which the coins fell"
        report.tables.append(Table(title, ("line", "times"), rows))


def add_paid_ratios(report: Report, ratios: list[tuple[int, PaidRatios]]) -> None:
    """Add to the report the worst ratios measured with paid swaps, each given with its 1/ε.

    They are grouped by ε, and by whether the theorem's hypothesis held.
    """
    words = {True: "held", False: "failed", None: "undecided"}
    worst: dict[tuple[int, str], tuple[float, float]] = {}
    for k, measured in ratios:
        key = k, words[measured.hypothesis]
        to_pred, to_opt = worst.get(key, (0, 0))
        worst[key] = max(to_pred, measured.to_pred), max(to_opt, measured.to_opt)
    rows = [
        (f"1/{k}", word, round(to_pred, 3), round(to_opt, 3))
        for (k, word), (to_pred, to_opt) in sorted(worst.items())
    ]
    if rows:
        keys = ("eps", "hypothesis", "to_pred", "to_opt_at_most")
        report.figures["paid_swaps"] = [dict(zip(keys, row, strict=True)) for row in rows]
        title = "Measured with paid swaps"
        columns = ("ε", "PRED's swaps ≤ OPT", "E[cost]/PRED", "E[cost]/OPT at most")
        cells = [(eps, word, f"{a:.3f}", f"{b:.3f}") for eps, word, a, b in rows]
        report.tables.append(Table(title, columns, cells))
