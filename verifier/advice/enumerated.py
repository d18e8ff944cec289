"""Search and ski rental, on every input up to a size."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import product

from lutui.advice import search, ski
from lutui.advice.runs import AdviceBound, Number, R, rounded, spell
from lutui.support import progress
from verifier.report import Finding, Verdict

LONGEST = 33  # one past a power of two, where the logarithms step
DEAREST = 12
ALPHAS = tuple(map(Fraction, ("1/3", "1/4", "1/2", "2/3", "3/4")))


def check_search(
    algorithms: Mapping[str, search.Searcher] = search.ALGORITHMS, longest: int = LONGEST
) -> list[Finding]:
    runs = [
        search.search(search.SortedArray(range(1, n + 1)), request, predicted, name, algorithms)
        for n in range(1, longest + 1)
        for request, predicted, name in product(range(1, n + 1), range(1, n + 1), algorithms)
    ]
    scope = f"n ≤ {longest}, every r and p"
    bounded = _judge(search.BOUNDS, runs, lambda name: scope, _search_command)
    return [_judge_finding(runs, scope), *bounded]


def _judge_finding(runs: list[search.SearchRun], scope: str) -> Finding:
    for run in runs:
        inside = all(1 <= position <= run.n for position in run.probes)
        if not (inside and run.probes[-1:] == [run.found] == [run.actual]):
            detail = f"answers {run.found} for {run.actual}" if inside else "probes off the array"
            return Finding(
                search.FINDS, Verdict.REFUTED, scope, detail, replay=_search_command(run)
            )
    return Finding(search.FINDS, Verdict.PROVED, scope, f"{len(runs):,} cases")


def check_ski(
    algorithms: Mapping[str, ski.BuyingRule] = ski.ALGORITHMS, dearest: int = DEAREST
) -> list[Finding]:
    def scope(name: str) -> str:
        trusts = {"4": ", every k", "7": ", α = i/3, i/4"}.get(name, "")
        return f"B ≤ {dearest}, S ≤ 4B+1, p ≤ 2B or S{trusts}"

    return _judge(ski.BOUNDS, _seasons(algorithms, dearest), scope, _ski_command)


def _seasons(algorithms: Mapping[str, ski.BuyingRule], dearest: int) -> Iterator[ski.SkiRun]:
    with progress.task("Ski rental", dearest) as advance:
        # A price of 1 leaves nothing to decide, so it would make a poor first witness.
        for price in [*range(2, dearest + 1), 1]:
            trusts: dict[str, Iterable[Number]] = {"4": range(1, price + 1), "7": ALPHAS}
            # 4B + 1 is past the latest day of buying, B/(1 − 3/4).
            for days, name in product(range(1, 4 * price + 2), algorithms):
                predictions = sorted({*range(2 * price + 1), days}, reverse=True)
                for trust, predicted in product(trusts.get(name, [0]), predictions):
                    yield ski.rent_or_buy(price, days, predicted, name, trust, algorithms)
            advance(1)


def _judge(
    bounds: list[AdviceBound[R]],
    runs: Iterable[R],
    scope: Callable[[str], str],
    command: Callable[[R], str],
) -> list[Finding]:
    """Each bound on each run that it covers. The witness is the first run over it."""
    by_algorithm: dict[str, list[R]] = {}
    for run in runs:
        by_algorithm.setdefault(run.algorithm, []).append(run)
    findings = []
    for bound in bounds:
        covered = [*filter(bound.applies, by_algorithm.get(bound.algorithm, []))]
        verdict = Verdict.PROVED if covered else Verdict.VACUOUS
        detail, closest, nearest, replay = f"{len(covered):,} cases", (0.0, 0), None, None
        for run in covered:
            limit = bound.limit(run, run.opt.upper)
            # Of equal calls the dearest has the most to show.
            if (call := (run.cost / float(limit), run.cost)) > closest:
                closest, nearest = call, run
            if run.cost > limit:
                detail = f"{_inputs(run)}: {run.cost} > {rounded(limit)}"
                verdict, replay = Verdict.REFUTED, command(run)
                break
        finding = Finding(bound.claim, verdict, scope(bound.algorithm), detail, closest[0])
        findings.append(replace(finding, replay=replay, advice_run=nearest))
    return findings


def _inputs(run: R) -> str:
    return ", ".join(f"{letter}={spell(value)}" for letter, value in run.inputs().items())


def _search_command(run: search.SearchRun) -> str:
    return (
        f"lutui advice search --algorithm {run.algorithm} -n {run.n}"
        f" --request {run.request} --predicted {run.predicted}"
    )


def _ski_command(run: ski.SkiRun) -> str:
    trust = {"4": f" --k {run.trust}", "7": f" --alpha {run.trust}"}.get(run.algorithm, "")
    return (
        f"lutui advice ski --algorithm {run.algorithm} --price {run.price} --days {run.days}"
        f" --predicted {run.predicted}{trust}"
    )
