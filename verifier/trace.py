"""`verify trace`: every claim on one given trace."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from lutui.algorithms.alg import lemmas
from lutui.algorithms.alg.lists import Line
from lutui.engine.trace import Trace
from lutui.runs.scenario import Scenario
from lutui.verdicts import Report, Table
from verifier.checks.examine import examine
from verifier.checks.totals import PaidRatios
from verifier.shrink import shrink
from verifier.subject import Subject

LINE_NAMES = {
    Line.PRED_MOVE: (1, "2.1"),
    Line.FOLLOW: (1, "2.2"),
    Line.REPAIR_II: (1, "2.3"),
    Line.MTF_MOVE: (1, "3.1"),
    Line.RESCUE: (1, "3.2"),
    Line.REPAIR_I: (1, "3.3"),
    Line.PRED_SWAP: (2, "1"),
    Line.SWAP_QJ: (2, "2.1.1"),
    Line.ORDER_JQP: (2, "2.2.1.1"),
    Line.ORDER_JPQ: (2, "2.2.2.1"),
}


def line_name(line: Line) -> str:
    return "Algorithm {}, line {}".format(*LINE_NAMES[line])


def add_lines(report: Report, lines: Counter[Line]) -> None:
    report.figures["lines"] = {line_name(line): lines[line] for line in LINE_NAMES}
    rows = [(name, f"{count:,}") for name, count in report.figures["lines"].items()]
    report.tables.append(Table("How often each line moved something", ("line", "times"), rows))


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
        title = f"{lemmas.PAID.source}, measured: it proves no constants"
        columns = ("ε", "PRED's swaps ≤ OPT", "E[cost]/PRED", "E[cost]/OPT at most")
        cells = [(eps, word, f"{a:.3f}", f"{b:.3f}") for eps, word, a, b in rows]
        report.tables.append(Table(title, columns, cells))


def verify_trace(subject: Subject, scenario: Scenario) -> Iterator[Report]:
    trace: Trace = scenario.trace
    found = examine(subject, scenario)
    setting = f"n={trace.n:,}, eps=1/{scenario.k}"
    report = Report([replace(f, scope=f"{setting}, {f.scope}") for f in found.findings.values()])
    report.figures = {
        "algorithm": subject.name,
        "requests": len(trace),
        "items": trace.n,
        "eps": f"1/{scenario.k}",
        "seed": scenario.seed,
        "predictor": scenario.predictor_name,
        "cost_model": subject.cost_model,
    }
    if subject.is_alg:
        add_lines(report, found.lines)
    add_paid_ratios(report, [(scenario.k, found.paid)] if found.paid else [])
    yield report
    if trace.witness is None:  # a witness is small already
        for index, finding in enumerate(report.findings):
            if finding.witness is not None:
                report.findings[index] = replace(finding, witness=shrink(subject, finding).witness)
                yield report
