"""ALG, thrifty and hedge on the public traces, with a good, a stale and a hostile predictor.

python -m benchmarks.switching DATA
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import click
import numpy as np

import lutui
from benchmarks.__main__ import print_table
from benchmarks.predictors import public_traces
from lutui.runs.scenario import Scenario

CONTENDERS = "pred", "alg", "thrifty", "hedge"
TRAINED_ON = 0.1  # the share of the trace after which the stale predictor stops learning


def predicted(trace: lutui.Trace, kind: str) -> lutui.Trace:
    predictor = "hostile" if kind == "Hostile" else "decay"
    to = np.array(Scenario.of(trace, predictor=predictor).prediction.batch.to)
    if kind == "Stale":
        to[int(TRAINED_ON * len(trace)) :] = 0
    return replace(trace, to=to)


def over_mtf(trace: lutui.Trace) -> list[float]:
    """ALG's is one run's cost, and hedge's its expected cost."""
    results = lutui.compare(trace, ["pred", "alg", "thrifty", "mtf"], eps="1/10").results
    costs = {name: result.cost.total for name, result in results.items()}
    costs["hedge"] = lutui.compare(trace, "hedge", eps="1/10", exact=True).results["hedge"].expected
    return [costs[name] / costs["mtf"] for name in CONTENDERS]


def rows(data: Path) -> Iterator[list[str]]:
    groups = public_traces(data)
    for kind in ("Good", "Stale", "Hostile"):
        for name, traces in zip(("Texts", "Bikes", "Caches"), groups.values(), strict=True):
            ratios = np.array([over_mtf(predicted(trace, kind)) for trace in traces])
            cells = [f"{geometric_mean(each):.3f} ({each.max():.2f})" for each in ratios.T]
            losses = (ratios[:, 2:] > ratios[:, 1:2]).sum(axis=0)
            yield [kind, f"{name}: {len(traces)}", *cells, f"{losses[0]} · {losses[1]}"]


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    """Print costs over MTF's on the public traces in the folder DATA: the mean and the worst."""
    columns = "Predictor", "Traces", "PRED", "ALG", "`thrifty`", "`hedge`", "ALG is cheaper on"
    print_table(columns, rows(data))


if __name__ == "__main__":
    main()
