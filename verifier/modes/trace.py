"""`verify trace`: every claim on one given trace."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.threads import run_parts
from verifier.checks.claims import Checking
from verifier.checks.totals import PaidRatios
from verifier.report import Finding, Report, Table, Verdict
from verifier.subject import Subject
from verifier.witnesses.shrink import shrink, with_neutral_names


def add_lines(report: Report, subject: Subject, lines: Counter[int]) -> None:
    if lines:
        declared = subject.algorithm.lines.items()
        report.figures["lines"] = {line.name: lines[at] for at, line in declared if line.logged}
        rows = [(name, f"{count:,}") for name, count in report.figures["lines"].items()]
        title = "How often each line did something, over every way in which the coins fell"
        report.tables.append(Table(title, ("line", "times"), rows))


def add_paid_ratios(report: Report, ratios: list[tuple[int, PaidRatios]]) -> None:
    """The worst of what was measured, by k and by whether the theorem's hypothesis held."""
    words = {True: "held", False: "failed", None: "undecided"}
    worst: dict[tuple[int, str], tuple[float, float]] = {}
    for k, (hypothesis, *measured) in ratios:
        before = worst.get((k, words[hypothesis]), (0, 0))
        worst[k, words[hypothesis]] = max(before[0], measured[0]), max(before[1], measured[1])
    rows = [
        (f"1/{k}", word, round(a, 3), round(b, 3)) for (k, word), (a, b) in sorted(worst.items())
    ]
    if rows:
        keys = ("eps", "hypothesis", "to_pred", "to_opt_at_most")
        report.figures["paid_swaps"] = [dict(zip(keys, row, strict=True)) for row in rows]
        title = "Measured with paid swaps"
        columns = ("ε", "PRED's swaps ≤ OPT", "E[cost]/PRED", "E[cost]/OPT at most")
        cells = [(eps, word, f"{a:.3f}", f"{b:.3f}") for eps, word, a, b in rows]
        report.tables.append(Table(title, columns, cells))


def verify_trace(subject: Subject, scenario: Scenario, to_share: bool = True) -> Iterator[Report]:
    """A witness `to_share` is shrunk and has neutral names; any other is the trace as it is.

    The first report comes at once, and is kept up to date while the checks run.
    """
    trace, checking, report = scenario.trace, Checking(subject, scenario), Report()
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
        setting = f"n={trace.n:,}, eps=1/{scenario.k}"
        report.findings = [replace(f, scope=f"{setting}, {f.scope}") for f in findings]

    def conclude(findings: Iterable[Finding]) -> None:
        show(with_neutral_names(subject, each) if to_share else each for each in findings)

    def catch_up() -> None:
        show(replace(finding, witness=None) for finding in checking.so_far())
        for id, verdict in ((f.claim.id, f.verdict) for f in report.findings):
            if verdict is not Verdict.INCONCLUSIVE and id not in previewed:
                previewed.add(id)
                progress.preview(f"{verdict:<15} {id}")

    catch_up()
    yield report
    threads = scenario.worth_threads and subject.mutant is None
    try:
        found = checking.run(partial(run_parts, "Verifying", threads=threads, on_tick=catch_up))
    except KeyboardInterrupt:
        conclude(checking.so_far())
        raise progress.Stopped(report) from None
    conclude(map(found.with_closest_call, found.findings))
    add_lines(report, subject, found.lines)
    add_paid_ratios(report, [(scenario.k, found.paid)] if found.paid else [])
    yield report
    if to_share and trace.witness is None:  # a witness is small already
        for index, finding in enumerate(report.findings):
            if finding.witness is not None:
                report.findings[index] = replace(finding, witness=shrink(subject, finding).witness)
                yield report
