"""A finished sweep: its costs, its ratios with their intervals, and its tidy rows."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import IO, Any, Literal

from lutui import __version__
from lutui.predictors import foresight
from lutui.support.spec import Spec, require
from lutui.support.statistics import Interval, confidence_interval
from lutui.support.text import spreadsheet_safe
from lutui.sweeps.grid import Cell, Grid, Measurement, Point, cell_at

Part = Literal["whole", "accesses", "first", "held out"]
Row = dict[str, Any]  # one JSON object, or one line of CSV


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """A sweep's measurements, with the costs, ratios and rows that are made from them."""

    grid: Grid
    measured: dict[Cell, Measurement]

    def __repr__(self) -> str:
        grid = self.grid
        return f"<sweep of {', '.join(grid.algorithms)}: {len(grid.points)} points, {grid.seeds}>"

    def rows(self) -> list[Row]:
        """A dictionary of costs for each point, seed and algorithm, ready for a data frame."""
        return list(self._rows())

    def ratios(self, baseline: str = "pred") -> list[Row]:
        """For each point and algorithm, the mean of cost ÷ baseline, with its 95% interval."""
        names = self.grid.algorithms
        require(baseline in names, f"the baseline must be one of {', '.join(names)}")
        rows = []
        for (point, columns), name in product(self._point_columns().items(), names):
            ratio = self.ratio(point, name, baseline)
            mean, low, high = ratio or (None, None, None)
            if len(self.grid.seeds) == 1:
                low = high = None
            named = {"algorithm": name, "baseline": baseline}
            rows.append(columns | named | {"mean": mean, "low": low, "high": high})
        return rows

    def so_far(self) -> dict[Cell, list[int]]:
        """The finished cells' costs, one for each seed, under the cell with its seed set to 0."""
        costs: dict[Cell, list[int]] = {}
        for cell, run in self.measured.items():
            costs.setdefault(cell._replace(seed=0), []).append(self._cost(run, "whole"))
        return costs

    def runs(self, point: Point, algorithm: str) -> list[Measurement]:
        """An algorithm's measurements at a point, one for each seed."""
        grid = self.grid
        return [self.measured[cell_at(grid, point, seed, algorithm)] for seed in grid.seeds]

    def costs(self, point: Point, algorithm: str, part: Part = "whole") -> list[int]:
        """An algorithm's costs at a point, one for each seed, in the grid's cost model."""
        return [self._cost(run, part) for run in self.runs(point, algorithm)]

    def ratio(
        self, point: Point, algorithm: str, baseline: str, part: Part = "whole"
    ) -> Interval | None:
        """The mean over the seeds of cost ÷ the baseline's, or None if that is ever 0."""
        return mean_ratio(self.costs(point, algorithm, part), self.costs(point, baseline, part))

    def write_csv(self, file: IO[str]) -> None:
        writer = csv.writer(file)
        for number, row in enumerate(self._rows()):
            if number == 0:
                writer.writerow(row)
            writer.writerow(spreadsheet_safe(v) if isinstance(v, str) else v for v in row.values())

    def _cost(self, run: Measurement, part: Part) -> int:
        """One part of a measurement's cost, in the grid's cost model."""
        model = self.grid.cost_model
        access = model.convert(run.access, run.requests)
        held_out = model.convert(run.held_out_cost, run.held_out_requests)
        whole = access + run.paid_swaps
        costs = {"whole": whole, "accesses": access, "first": whole - held_out}
        return held_out if part == "held out" else costs[part]

    def _rows(self) -> Iterator[Row]:
        """Yield a row for each point, seed and algorithm that was measured."""
        grid = self.grid
        every = product(self._point_columns().items(), grid.seeds, grid.algorithms)
        for (point, columns), seed, name in every:
            run = self.measured.get(cell_at(grid, point, seed, name))
            if run is None:  # Ctrl-C came first
                continue
            row = columns | {
                "seed": seed,
                "algorithm": name,
                "items": run.items,
                "requests": run.requests,
                "access": self._cost(run, "accesses"),
                "paid_swaps": run.paid_swaps,
                "cost": self._cost(run, "whole"),
            }
            if grid.holdout:
                held_out = run.held_out_requests or None  # a bound on OPT has no parts
                row["held_out_requests"] = held_out
                row["held_out_cost"] = self._cost(run, "held out") if held_out else None
            yield row | {"version": __version__}

    def _point_columns(self) -> dict[Point, Row]:
        """Each point's parameters. All have the same keys, with None where one does not apply."""
        grid = self.grid
        own = {point: parameters(grid, point) for point in grid.points}
        blank = dict.fromkeys(key for values in own.values() for key in values)
        return {
            point: {"trace": point.trace, "predictor": point.predictor}
            | blank
            | values
            | {"k": point.k, "foresight": foresight(grid.predictors[point.predictor]) or None}
            | {"cost_model": grid.cost_model}
            for point, values in own.items()
        }


def parameters(grid: Grid, point: Point) -> Row:
    """ε, and the SPECs' parameters under names such as `trace.gamma`."""
    specs = {"trace": point.trace} if grid.generated else {}
    values: Row = {
        f"{owner}.{key}": _number_or_text(text)
        for owner, spec in (specs | {"predictor": point.predictor}).items()
        for key, text in Spec.parse(spec).parameters.items()
    }
    return values | {"eps": 1 / point.k}


def _number_or_text(text: str) -> int | float | str:
    """The text as a number if it is one, and else unchanged."""
    try:
        return int(text) if text.lstrip("-").isdecimal() else float(text)
    except ValueError:
        return text


def mean_ratio(costs: Sequence[int], baseline: Sequence[int]) -> Interval | None:
    """The mean of cost ÷ baseline, seed by seed, with its 95% interval; None if one is ÷ 0."""
    if not all(baseline):
        return None
    ratios = [cost / base for cost, base in zip(costs, baseline, strict=True)]
    if len(set(ratios)) == 1:
        return Interval(ratios[0], ratios[0], ratios[0])
    return confidence_interval(ratios)
