"""`verify tradeoff`: how smooth and how robust each algorithm is found to be, across ε."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from lutui.engine.claims import Base, CostBound, Setting
from lutui.render.figure import Chart, Limit, Subplot
from lutui.support import progress
from lutui.support.parallel import run_tasks
from lutui.support.statistics import Interval
from lutui.user.policy import FailedAssertion
from verifier.checks import assertions, supporting
from verifier.checks.claims import QUICK, check_claims
from verifier.fuzz.search import Worst, worst_found
from verifier.report import Finding, Report, Table
from verifier.subject import Subject
from verifier.witnesses.shrink import shrink

LEFT_EDGE = 0.001  # of smoothness − 1, for a logarithmic axis has no 0
KINDS = {Base.PRED: "smoothness", Base.OPT: "robustness"}

Row = dict[str, Any]


class Question(NamedTuple):
    subject: int
    k: int
    base: Base


class Answer(NamedTuple):
    worst: Worst | None
    refuted: list[Finding]


def find_tradeoff(
    subjects: Sequence[Subject],
    ks: Sequence[int],
    effort: float,
    n: int | None,
    seed: int,
    workers: int | None,
) -> Iterator[Report]:
    questions = [
        Question(index, k, base)
        for index, subject in enumerate(subjects)
        for k, base in product(ks if subject.algorithm.uses_eps else ks[:1], KINDS)
    ]
    answers: dict[Question, Answer] = {}
    results = run_tasks(partial(_answer, subjects, effort, n, seed), questions, workers=workers)
    with closing(results), progress.task("Searching for bad traces", len(questions)) as advance:
        progress.advise("a lower --effort")
        for question, answer in results:
            answers[question] = answer
            advance(1)
            ordered = {each: answers[each] for each in questions if each in answers}
            yield _report(subjects, ks, seed, ordered)


def _answer(
    subjects: Sequence[Subject], effort: float, n: int | None, seed: int, question: Question
) -> Answer:
    subject = subjects[question.subject]
    try:
        worst = worst_found(subject, question.base, question.k, effort, n=n, seed=seed)
    except FailedAssertion as failure:
        return Answer(None, [shrink(subject, assertions.refuted(subject, failure))])
    proved = _proved(subject, question.k, question.base, worst.trace.n)
    if proved is None or worst.ratio <= proved:
        return Answer(worst, [])
    own = [claim.id for claim in subject.algorithm.own_claims if isinstance(claim, CostBound)]
    checked = check_claims(
        subject, subject.scenario(worst.trace), QUICK, own + supporting.under_totals(subject)
    )
    return Answer(worst, [shrink(subject, f) for f in checked.findings.values() if f.witness])


def _proved(subject: Subject, k: int, base: Base, n: int) -> float | None:
    """OPT is at most PRED, so a ratio to OPT is one to PRED as well."""
    setting = Setting(n, k, subject.cost_model)
    ratios = (subject.algorithm.guarantee(each, setting) for each in {base, Base.OPT})
    return min((float(ratio) for ratio in ratios if ratio is not None), default=None)


def _report(
    subjects: Sequence[Subject], ks: Sequence[int], seed: int, answers: dict[Question, Answer]
) -> Report:
    report, points = Report(), dict[tuple[int, int], Row]()
    findings: dict[tuple[int, str], Finding] = {}
    for (index, k, base), (worst, refuted) in answers.items():
        subject, kind = subjects[index], KINDS[base]
        for finding in refuted:
            scope = f"{subject.name}, eps=1/{k}"
            findings.setdefault((index, finding.claim.id), replace(finding, scope=scope))
        if worst is not None:
            eps = f"1/{k}" if subject.algorithm.uses_eps else None
            name = f"{kind}-{subject.name}" + f"-{k}" * bool(eps)
            report.examples[name] = subject.example(worst.trace)
            points.setdefault((index, k), {"algorithm": subject.name, "eps": eps})[kind] = {
                "found": float(worst.ratio),
                "proved": _proved(subject, k, base, worst.trace.n),
                "items": worst.trace.n,
                "requests": len(worst.trace),
                "method": worst.method,
                "trace": name,
            }
    report.findings = list(findings.values())
    rows = [row for row in points.values() if row.keys() >= set(KINDS.values())]
    limits = [
        {"eps": f"1/{k}", "smoothness": 1 + 1 / k, "deterministic": k, "randomized": math.log2(k)}
        for k in ks
    ]
    report.figures = {"seed": seed, "cost_model": subjects[0].cost_model}
    report.figures |= {"tradeoff": rows, "lower_bounds": limits}
    if rows:
        columns = "algorithm", "ε", "÷ PRED, found", "proved ≤", "÷ OPT, found", "proved ≤"
        cells = [[row["algorithm"], row["eps"] or "–", *_cells(row)] for row in rows]
        report.tables.append(Table("The worst fixed traces that a search found", columns, cells))
        report.chart = _chart(rows, limits)
    return report


def _cells(row: Row) -> list[str]:
    values = (row[kind][key] for kind in KINDS.values() for key in ("found", "proved"))
    return [
        "–" if value is None else f"{value:.{3 if at < 2 else 2}f}"
        for at, value in enumerate(values)
    ]


def _chart(rows: list[Row], limits: list[Row]) -> Chart:
    def corner(row: Row, key: str) -> tuple[float, float]:
        return max(row["smoothness"][key] - 1, LEFT_EDGE), row["robustness"][key]

    names = list(dict.fromkeys(row["algorithm"] for row in rows))
    xs, ys = zip(*(corner(row, "found") for row in rows), strict=True)
    series = {
        name: [
            Interval(y, y, y) if row["algorithm"] == name else None
            for row, y in zip(rows, ys, strict=True)
        ]
        for name in names
    }
    proved = [row for row in rows if all(row[kind]["proved"] for kind in KINDS.values())]
    lines = [
        Limit(f"{name}, proved", corners, name)
        for name in names
        if (corners := [corner(row, "proved") for row in proved if row["algorithm"] == name])
    ]
    lines += [
        Limit(f"{kind}, Ω({text})", [(row["smoothness"] - 1, row[kind]) for row in limits])
        for kind, text in (("deterministic", "1/ε"), ("randomized", "log₂ 1/ε"))
    ]
    notes = [
        "Each point is one ε; lower and further left is better. The true worst case lies between "
        "what was found and what is proved. The Ω lines are the paper's lower bounds for a "
        "(1+ε)-smooth algorithm, drawn with the constant 1; the randomized one is for the partial "
        "cost model."
    ]
    panel = Subplot("worst cost ÷ PRED, less 1", [], series, xs=list(xs), limits=lines)
    return Chart("Smoothness against robustness", "worst cost ÷ OPT", [panel], notes)
