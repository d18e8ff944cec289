"""Each mode of the verifier, with its options. The commands and the API both start here.

A job yields the report so far, again and again; the last one is final. Each imports its own mode,
so that none waits for the others to load.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import TypedDict, Unpack

from lutui.engine.claims import ASSERTIONS, Base
from lutui.engine.settings import DEFAULT_K, Eps, parse_eps
from lutui.engine.trace import Trace
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.files import PathLike
from lutui.support.spec import (
    Named,
    Specs,
    as_list,
    distinctly_named,
    expand,
    require,
    split_specs,
    whole_number,
)
from lutui.user.policy import FailedAssertion, FailedPrediction
from verifier.checks import assertions
from verifier.checks.formulas import Bound
from verifier.report import Report
from verifier.subject import Subject
from verifier.witnesses.repetition import with_growth
from verifier.witnesses.shrink import shrink

Job = Iterator[Report]

DEFAULT_CASES = 1_000


class Theorem(TypedDict, total=False):
    smooth: Bound | None
    robust: Bound | None
    additive: Bound | None
    smooth_additive: Bound | None
    cost_model: str | None


def _k(eps: Eps | None) -> int | None:
    return None if eps is None else parse_eps(eps)


def _check(**options: object) -> None:
    """What a command's parser has checked already, but a script's call has not."""
    ranges = {"n": (2, 20_000), "seed": (0, 2**63 - 1), "workers": (1, 1024), "cases": (1, 10**18)}
    for name, value in options.items():
        if value is not None:
            whole_number(value, name, *ranges[name])


def _concluded(subject: Subject, job: Job) -> Job:
    """In any mode, a failed assert ends the job as a refutation."""
    report = Report(figures={"algorithm": subject.name})
    try:
        for report in job:
            yield report
    except FailedAssertion as failure:
        others = [finding for finding in report.findings if finding.claim.id != ASSERTIONS.id]
        found = assertions.refuted(subject, failure)
        yield replace(report, findings=[found, *others])
        yield (report := replace(report, findings=[shrink(subject, found), *others]))
    yield with_growth(subject, report)


def everything(
    algorithm: Named | None = None,
    *,
    seed: int = 0,
    workers: int | None = 1,
    **theorem: Unpack[Theorem],
) -> Job:
    """As `lutui verify`: a little of every mode."""
    from verifier.modes.suite import verify_all

    _check(seed=seed, workers=workers)
    progress.notice(f"Seed {seed}")
    subject = Subject.named(algorithm, **theorem)
    return _concluded(subject, verify_all(subject, seed, workers))


def check_trace(
    trace: Trace,
    algorithm: Named | None = None,
    *,
    eps: Eps | None = None,
    predictor: Named | None = None,
    seed: int | None = None,
    **theorem: Unpack[Theorem],
) -> Job:
    """As `lutui verify trace`. A witness supplies what is not given."""
    from verifier.modes.trace import verify_trace

    _check(seed=seed)
    require(isinstance(trace, Trace), f"expected a trace, as lutui.read gives, not {trace!r:.60}")
    subject = Subject.for_trace(trace, algorithm, **theorem)
    if (blamed := trace.witness and trace.witness.predictor) and predictor is None:
        raise InputError(
            f"this trace is a witness against {blamed}, and a trace never loads code: "
            "if you trust that file, name it with --predictor"
        )
    scenario = subject.scenario(trace, eps=eps, predictor=predictor, seed=seed)
    try:
        yield from _concluded(subject, verify_trace(subject, scenario))
    except FailedPrediction:  # so no algorithm has a prediction to be judged with
        yield from verify_trace(replace(Subject.named("pred"), predictor=predictor), scenario)


def fuzz(
    algorithm: Named | None = None,
    *,
    seconds: float | None = None,
    cases: int | None = None,
    n: int | None = None,
    eps: Eps | None = None,
    paid: bool | None = None,
    seed: int = 0,
    workers: int | None = 1,
    scheduler: str | None = None,
    **theorem: Unpack[Theorem],
) -> Job:
    """As `lutui verify fuzz`. With no budget given, it tries 1,000 cases."""
    from verifier.fuzz.cases import Plan
    from verifier.modes import fuzz

    _check(cases=cases, n=n, seed=seed, workers=workers)
    timed = seconds is not None
    require(not timed or (isinstance(seconds, Real) and seconds > 0), "seconds must be above 0")
    progress.notice(f"Seed {seed}")
    subject = Subject.named(algorithm, **theorem)
    paid = subject.algorithm.answers_paid_swaps if paid is None else paid
    plan, cases = Plan(subject, seed, _k(eps), n, paid), cases if timed else cases or DEFAULT_CASES
    return _concluded(subject, fuzz.fuzz(plan, seconds, cases, workers, scheduler))


def exhaustive(
    algorithm: Named | None = None,
    *,
    n: int,
    eps: Eps | None = None,
    paid: bool = False,
    **theorem: Unpack[Theorem],
) -> Job:
    """As `lutui verify exhaustive`."""
    from verifier.modes.exhaustive import verify_exhaustively

    _check(n=n)
    subject = Subject.named(algorithm, **theorem)
    return _concluded(subject, verify_exhaustively(subject, n, _k(eps) or DEFAULT_K, paid))


def worst_case(
    algorithm: Named | None = None,
    *,
    n: int,
    against: str = "pred",
    eps: Eps | None = None,
    paid: bool = False,
    seed: int = 0,
    cost_model: str | None = None,
) -> Job:
    """As `lutui verify worst-case`."""
    from verifier.modes.worst_case import find_worst_case

    _check(n=n, seed=seed)
    require(against.upper() in (Base.PRED, Base.OPT), f"against is pred or opt, not {against!r}")
    subject = Subject.named(algorithm, cost_model=cost_model)
    k, base = _k(eps) or DEFAULT_K, Base(against.upper())
    return _concluded(subject, find_worst_case(subject, n, k, paid, seed, base))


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
    """As `lutui verify tradeoff`."""
    from lutui.render import images
    from lutui.render.figure import Figure
    from verifier.fuzz.cases import MAX_K
    from verifier.modes.tradeoff import find_tradeoff

    _check(n=n, seed=seed, workers=workers)
    require(isinstance(effort, Real) and 0 < effort <= 1_000, "effort must be above 0, up to 1,000")
    specs = distinctly_named(as_list(algorithms, expand))
    values = (
        split_specs(eps) if isinstance(eps, str) else eps if isinstance(eps, Sequence) else [eps]
    )
    subjects = [
        replace(Subject.named(spec, cost_model=cost_model), name=name)
        for name, spec in specs.items()
    ]
    ks = sorted(set(map(parse_eps, values)))
    require(bool(subjects and ks), "give at least one algorithm and one ε")
    require(ks[-1] <= MAX_K, f"the search needs ε of at least 1/{MAX_K:,}")
    if plot is not None:
        images.image_format(plot)
    for report in find_tradeoff(subjects, ks, effort, n, seed, workers):
        yield report
    if plot is not None and report.chart is not None:
        caption = f"The worst fixed traces found, seed {seed}; {subjects[0].cost_model} cost model"
        images.save(Figure("", [report.chart]), caption, plot)
        progress.notice(f"Wrote {plot}")


def lower_bounds(algorithm: Named | None = None, *, eps: Eps | None = None) -> Job:
    """As `lutui verify lower-bounds`."""
    from verifier.modes.lower_bounds import measure

    subject = Subject.named(algorithm)
    return _concluded(subject, measure(subject if algorithm else None, _k(eps)))


def arithmetic(algorithm: str | None = None) -> Job:
    """As `lutui verify arithmetic`."""
    from verifier.modes.arithmetic import verify_arithmetic

    return verify_arithmetic(algorithm)


def mutants(*, mechanical: bool = False, seed: int = 0, workers: int | None = 1) -> Job:
    """As `lutui verify mutants`."""
    from verifier.modes.mutants import verify_mutants
    from verifier.mutation.mechanical import verify_mechanically

    _check(seed=seed, workers=workers)
    return (verify_mechanically if mechanical else verify_mutants)(seed, workers)


def advice(*, seed: int = 0) -> Job:
    """As `lutui verify advice`."""
    from verifier.advice import check

    _check(seed=seed)
    yield check(seed)
