"""Where a sweep's results go: the terminal, a table of costs, and images."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lutui import __version__, progress
from lutui.cli.console import print_json
from lutui.cli.outputs import check_outputs
from lutui.cli.sweep_output import print_choices, print_figures
from lutui.cli.sweep_plan import Plan
from lutui.files import writing
from lutui.spec import require
from lutui.sweeps import images
from lutui.sweeps.choice import choices
from lutui.sweeps.figures import method
from lutui.sweeps.results import Results


@dataclass(frozen=True)
class Destinations:
    output: str | None
    plot: str | None
    figure_count: int
    as_json: bool

    @property
    def images(self) -> list[str]:
        """Several figures go to `name-1.png`, `name-2.png` and so on."""
        if self.plot is None or self.figure_count == 1:
            return [self.plot] if self.plot else []
        stem, suffix = os.path.splitext(self.plot)
        return [f"{stem}-{number + 1}{suffix}" for number in range(self.figure_count)]

    def check(self, store: str | None) -> None:
        """Refuse now what would fail after the work."""
        if self.plot is not None:
            images.image_format(self.plot)
        if self.output == "-":
            require(not self.as_json, "-o - prints CSV; give that or --json, not both")
        elif self.output is not None:
            known = Path(self.output).suffix.lower() in (".csv", ".json")
            require(known, f"cannot write {self.output}: its name must end in .csv or .json")
        check_outputs(self.output, *self.images, updated=store)

    def deliver(self, plan: Plan, results: Results) -> None:
        if self.output is not None:
            with writing(self.output) as file:
                if self.output.lower().endswith(".json"):
                    json.dump(_as_json(plan, results), file)
                else:
                    results.write_csv(file)
        if self.as_json:
            print_json(_as_json(plan, results))
        elif self.output != "-" and results.grid.holdout:
            print_choices(results, choices(results))
        elif self.output != "-":
            print_figures(results, plan.figures(results))
        if self.images:
            for figure, path in zip(plan.figures(results), self.images, strict=True):
                images.save(figure, method(results.grid), path)
                progress.notice(f"Drew {path}")


def _as_json(plan: Plan, results: Results) -> dict[str, Any]:
    grid = results.grid
    return {
        "version": __version__,
        "seeds": list(grid.seeds),
        "cost_model": grid.cost_model,
        "choices": [choice.as_json() for choice in choices(results)] if grid.holdout else [],
        "ratios": results.ratios(plan.baseline),
        "rows": results.rows(),
    }
