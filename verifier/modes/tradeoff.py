"""`verify tradeoff`: how smooth and how robust each algorithm is found to be, across ε."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import product
from numbers import Real
from typing import NamedTuple

from lutui.engine.claims import Base, CostBound, Setting
from lutui.engine.settings import Eps, parse_eps
from lutui.render import images
from lutui.render.figure import Chart, Figure, Limit, Subplot
from lutui.support import progress
from lutui.support.files import PathLike
from lutui.support.parallel import run_tasks
from lutui.support.spec import Specs, as_list, distinctly_named, expand, require, split_specs
from lutui.support.statistics import Interval
from lutui.user.policy import FailedAssertion
from verifier.checks import QUICK, assertions, supporting
from verifier.checks.claims import check_claims
from verifier.fuzz.cases import MAX_K
from verifier.fuzz.search import Worst, worst_found
from verifier.modes import require_in_range
from verifier.report import Finding, Job, Json, Report, Table
from verifier.subject import Subject
from verifier.witnesses.shrink import shrink

LEFT_EDGE = 0.001  # of smoothness − 1, for a logarithmic axis has no 0
KINDS = {Base.PRED: "smoothness", Base.OPT: "robustness"}


class SearchTask(NamedTuple):
    """One search: for a subject's worst ratio to a base, at ε = 1/k."""

    subject: int  # its index
    k: int
    base: Base


class SearchResult(NamedTuple):
    """The worst trace that a search found, and any claims that it refutes."""

    worst: Worst | None  # None if an assert failed
    refuted: list[Finding]


def tradeoff(
    algorithms: Specs = ("alg", "thrifty", "hedge"),
    *,
    eps: Eps | Sequence[Eps] = "1/2,1/4,1/8,1/16",
    effort: float = 1,
    n: int | None = None,
    seed: int = 0,
    cost_model: str | None = None,
    workers: int | None = 1,
    plot: PathLike | None = None,
) -> Job:
    """Search for the worst smoothness and robustness at each ε, as `lutui verify tradeoff` does."""
    require_in_range(n=n, seed=seed, workers=workers)
    require(isinstance(effort, Real) and 0 < effort <= 1_000, "effort must be above 0, up to 1,000")
    subjects = [
        replace(Subject.named(spec, cost_model=cost_model), name=name)
        for name, spec in distinctly_named(as_list(algorithms, expand)).items()
    ]
    if isinstance(eps, str):
        eps = split_specs(eps)
    ks = sorted(set(map(parse_eps, eps if isinstance(eps, Sequence) else [eps])))
    require(bool(subjects and ks), "give at least one algorithm and one ε")
    require(ks[-1] <= MAX_K, f"the search needs ε of at least 1/{MAX_K:,}")
    if plot is not None:
        images.image_format(plot)  # refuses a bad name before the work is done

    tasks = [
        SearchTask(index, k, base)
        for index, subject in enumerate(subjects)
        for k, base in product(ks if subject.algorithm.uses_eps else ks[:1], KINDS)
    ]
    done: dict[SearchTask, SearchResult] = {}
    results = run_tasks(partial(_search, subjects, effort, n, seed), tasks, workers=workers)
    with closing(results), progress.task("Searching for bad traces", len(tasks)) as advance:
        progress.advise("a lower --effort")
        for task, result in results:
            done[task] = result
            advance(1)
            ordered = {each: done[each] for each in tasks if each in done}
            report = _report(subjects, ks, seed, ordered)
            yield report
    if plot is not None and report.chart is not None:
        caption = f"The worst fixed traces found, seed {seed}; {subjects[0].cost_model} cost model"
        images.save(Figure("", [report.chart]), caption, plot)
        progress.notice(f"Wrote {plot}")


def _search(
    subjects: Sequence[Subject], effort: float, n: int | None, seed: int, task: SearchTask
) -> SearchResult:
    """Run one search. If it beats a ratio that is proved, check the claims on its trace too."""
    subject = subjects[task.subject]
    try:
        worst = worst_found(subject, task.base, task.k, effort, n=n, seed=seed)
    except FailedAssertion as failure:
        return SearchResult(None, [shrink(subject, assertions.refuted(subject, failure))])
    proved = _proved_ratio(subject, task.k, task.base, worst.trace.n)
    if proved is None or worst.ratio <= proved:
        return SearchResult(worst, [])
    own = [claim.id for claim in subject.algorithm.own_claims if isinstance(claim, CostBound)]
    ids = own + supporting.ids_that_totals_rest_on(subject)
    checked = check_claims(subject, subject.scenario(worst.trace), QUICK, ids)
    return SearchResult(worst, [shrink(subject, f) for f in checked.findings.values() if f.witness])


def _proved_ratio(subject: Subject, k: int, base: Base, n: int) -> float | None:
    """The lowest ratio to the base that the algorithm claims at this n and ε, if any.

    OPT is at most PRED, so a ratio to OPT is one to PRED as well.
    """
    setting = Setting(n, k, subject.cost_model)
    ratios = (subject.algorithm.guarantee(each, setting) for each in {base, Base.OPT})
    return min((float(ratio) for ratio in ratios if ratio is not None), default=None)


def _report(
    subjects: Sequence[Subject], ks: Sequence[int], seed: int, done: dict[SearchTask, SearchResult]
) -> Report:
    """The report on the searches done so far: a row and a point for each algorithm and ε."""
    report = Report()
    points: dict[tuple[int, int], Json] = {}
    findings: dict[tuple[int, str], Finding] = {}
    for (index, k, base), (worst, refuted) in done.items():
        subject, kind = subjects[index], KINDS[base]
        for finding in refuted:
            scope = f"{subject.name}, eps=1/{k}"
            findings.setdefault((index, finding.claim.id), replace(finding, scope=scope))
        if worst is not None:
            eps = f"1/{k}" if subject.algorithm.uses_eps else None
            name = f"{kind}-{subject.name}-{k}" if eps else f"{kind}-{subject.name}"
            report.examples[name] = subject.example(worst.trace)
            points.setdefault((index, k), {"algorithm": subject.name, "eps": eps})[kind] = {
                "found": float(worst.ratio),
                "proved": _proved_ratio(subject, k, base, worst.trace.n),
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


def _cells(row: Json) -> list[str]:
    """A row's four ratios as text: found and proved, for smoothness and for robustness."""
    return [
        "–" if row[kind][key] is None else f"{row[kind][key]:.{digits}f}"
        for kind, digits in (("smoothness", 3), ("robustness", 2))
        for key in ("found", "proved")
    ]


def _chart(rows: list[Json], limits: list[Json]) -> Chart:
    """The chart of robustness against smoothness, with the proved bounds and the lower bounds."""

    def corner(row: Json, key: str) -> tuple[float, float]:
        """A row's point on the chart, from its `found` or its `proved` ratios."""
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
