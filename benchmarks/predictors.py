"""The tables that chose the default predictor and the rule for gaps.

python -m benchmarks.predictors DATA [defaults|gaps]
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import click
import numba
import numpy as np

import lutui
from benchmarks.__main__ import print_table

GAMMAS = "0.9", "0.99", "0.995", "0.999", "0.9999", "0.99999"
GAP_REQUESTS = 25_000  # of each trace
OVERDUE = (
    "is due now",
    "never comes",
    "comes after its gap again",
    "comes after as long as it is overdue",
    "**comes after as long as it has been away**",
)


def public_traces(data: Path, limit: int | None = None) -> dict[str, list[lutui.Trace]]:
    def read(pattern: str, **options: object) -> list[lutui.Trace]:
        if not (paths := sorted(data.glob(pattern))):
            raise SystemExit(f"{data} has no {pattern}")
        return [lutui.read(path, limit=limit, **options) for path in paths]

    return {
        "Calgary and Canterbury corpora, six files as bytes and one as words": [
            *read("calgary/*", format="bytes"),
            *read("alice29.txt", format="bytes"),
            *read("alice29.txt", format="words"),
        ],
        "Citi Bike stations": read("citibike/*.txt"),
        "Cache traces from LIRS, CloudPhysics and AdaptSize": [
            *read("lirs/*.trace.gz", ignore="*"),
            *read("cloudphysics/cloudPhysicsIO.txt"),
            *read("adapt_size_request.trace.xz", column=2),
        ],
    }


def cost(trace: lutui.Trace, algorithm: str, predictor: str | None = None) -> int:
    comparison = lutui.compare(trace, [algorithm], eps="1/10", predictor=predictor)
    return comparison.results[algorithm].cost.total


def over_mtf(trace: lutui.Trace, predictor: str | None = None) -> float:
    return cost(trace, "alg", predictor) / cost(trace, "mtf")


def defaults(data: Path) -> Iterator[list[str]]:
    def row(name: str, ratios: list[list[float]], summary: object = geometric_mean) -> list[str]:
        return [name, *(f"{summary(column):.3f}" for column in zip(*ratios, strict=True))]

    predictors, every = [*(f"decay:gamma={gamma}" for gamma in GAMMAS), "frequency"], []
    for name, traces in public_traces(data).items():
        ratios = [[over_mtf(trace, predictor) for predictor in predictors] for trace in traces]
        every += ratios
        yield row(f"{name}: {len(traces)}", ratios)
    yield row(f"All {len(every)}", every)
    yield row("The worst trace", every, max)


def models(trace: lutui.Trace) -> list[np.ndarray]:
    """The true gaps times e^(σZ) for σ = 0, 1 and 2; and a running mean of the item's past gaps."""
    true, learned, last, mean = np.full(len(trace), len(trace)), np.empty(len(trace)), {}, {}
    for t, item in enumerate(trace.requests.tolist()):
        if item in last:
            gap = true[last[item]] = t - last[item]
            mean[item] = 0.7 * mean.get(item, gap) + 0.3 * gap
        learned[t], last[item] = mean.get(item, t + 1), t
    noise = np.random.default_rng(0).standard_normal(len(trace))
    return [*(true * np.exp(sigma * noise) for sigma in (0, 1, 2)), learned]


@numba.njit
def moves(requests: np.ndarray, gaps: np.ndarray, n: int, overdue: int) -> np.ndarray:
    """The moves of lutui's rule for gaps, with any of the treatments in OVERDUE."""
    order, due, last = np.arange(n), np.full(n, np.inf), np.zeros(n)
    to = np.empty(len(requests), np.int32)
    for t, item in enumerate(requests):
        position = 0
        while order[position] != item:
            position += 1
        goal, gain, best = position, 0, 0
        for ahead in range(position - 1, -1, -1):
            other = order[ahead]
            wait = due[other] - t
            if wait <= 0:
                wait = (0.0, np.inf, due[other] - last[other], -wait, t - last[other])[overdue]
            gain += 1 if wait > gaps[t] else -1
            if gain > best:
                goal, best = ahead, gain
        order[goal + 1 : position + 1] = order[goal:position].copy()
        order[goal], due[item], last[item], to[t] = item, t + gaps[t], t, goal + 1
    return to


def gap_rules(data: Path) -> Iterator[list[str]]:
    traces = [trace for group in public_traces(data, GAP_REQUESTS).values() for trace in group]
    names = ["Scores: minus the time of arrival", "Scores: minus the gap"]
    names += [f"Gaps: an overdue item {treatment}" for treatment in OVERDUE]
    ratios = []  # by trace, model and rule
    for trace in traces:
        ratios.append([])
        for gaps in models(trace):
            tried = [replace(trace, scores=-(gaps + t)) for t in (np.arange(len(trace)), 0)]
            for rule in range(len(OVERDUE)):
                tried.append(replace(trace, to=moves(trace.requests, gaps, trace.n, rule)))
            ratios[-1].append([over_mtf(each) for each in tried])
            if over_mtf(replace(trace, gaps=gaps)) != ratios[-1][-1][-1]:
                raise SystemExit(f"{trace.title}: the last rule is not the one that lutui uses")
    for name, by_model in zip(names, np.transpose(ratios), strict=True):
        yield [name, *(f"{geometric_mean(each):.3f}" for each in by_model), f"{by_model.max():.3f}"]


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("tables", nargs=-1, type=click.Choice(["defaults", "gaps"]))
def main(data: Path, tables: tuple[str, ...]) -> None:
    """Print ALG's cost over MTF's on the public traces in the folder DATA."""
    if "defaults" in tables or not tables:
        columns = "Public traces", f"γ = {GAMMAS[0]}", *GAMMAS[1:], "`frequency`"
        print_table(columns, defaults(data))
    if "gaps" in tables or not tables:
        columns = "Rule", "Exact", "σ = 1", "σ = 2", "Learned", "Worst"
        print_table(columns, gap_rules(data))


if __name__ == "__main__":
    main()
