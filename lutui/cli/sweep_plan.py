"""From `lutui sweep`'s options to a grid, and to the figures that will show it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from lutui.cli.source import Source
from lutui.engine.trace import Trace
from lutui.predictors import OWN_PREDICTION
from lutui.render.figure import Figure
from lutui.support.spec import parse_fraction, require
from lutui.sweeps import choice, error_curve, figures, paper
from lutui.sweeps.grid import OPT_UPPER, Grid, algorithm_name, guarded
from lutui.sweeps.results import Results


@dataclass(frozen=True)
class SweepPlan:
    grid: Grid
    figures: Callable[[Results], list[Figure]]
    baseline: str
    figure_count: int = 1


def plan_for(
    source: Source,
    preset: str | None,
    axis: str | None,
    baseline: str | None,
    holdout: str | None,
    **given: Any,
) -> SweepPlan:
    given = {key: value for key, value in given.items() if value is not None}
    if preset == "paper":
        _refuse("--preset paper", x=axis, baseline=baseline, holdout=holdout, eps=given.get("eps"))
        require(source == Source(), "--preset paper makes its own traces")
        return SweepPlan(paper.paper_grid(**given), paper.paper_figures, "pred", len(paper.MODELS))
    if preset == "error" or (axis or "").lower() == "error":
        _refuse("the error plot", x=preset and axis, baseline=baseline, holdout=holdout)
        return _error_plan(source, given)
    require(source.given, "give a trace, --generate SPEC or --preset paper; see lutui sweep --help")
    if holdout is None:
        holdout = "0" if source.generate or axis or baseline else "1/2"
    if parse_fraction(holdout, "--holdout"):
        _refuse("choosing with --holdout", x=axis, baseline=baseline)
        return _choice_plan(source, given | {"holdout": holdout})

    grid = _grid(source, given)
    name = algorithm_name(baseline or ("pred" if len(grid.predictors) == 1 else "mtf"))
    along = figures.axis_named(grid, axis)
    return SweepPlan(
        grid.measuring(["pred", name]),
        lambda results: [figures.grid_figure(results, along, name)],
        name,
    )


def _error_plan(source: Source, given: dict[str, Any]) -> SweepPlan:
    if not source.given:
        source = replace(source, generate=error_curve.TRACE)
    defaults = {
        "predictor": error_curve.PREDICTORS,
        "eps": error_curve.EPS,
        "algorithms": [*guarded(), *error_curve.RIVALS],
    }
    grid = _grid(source, defaults | given).measuring("pred,opt")
    return SweepPlan(grid, lambda results: [error_curve.error_figure(results)], OPT_UPPER)


def _choice_plan(source: Source, given: dict[str, Any]) -> SweepPlan:
    require(
        (source.start or "").lower() != "popular",
        "--start popular would look at the part that is held out; add --holdout 0",
    )
    trace = _fixed_trace(source, given["seed"])
    if source.prediction and "predictor" in given:  # the user named both, so both are tried
        given["predictor"] = f"{OWN_PREDICTION},{given['predictor']}"
    defaults = {
        "predictor": given.get("predictor") or choice.candidates(trace),
        "eps": choice.EPS,
        "algorithms": "all",
        "seeds": 2 if choice.is_heavy(trace) else None,
    }
    grid = _grid(source, defaults | given, trace).measuring("pred,mtf")
    choice.contenders(grid)
    return SweepPlan(grid, lambda results: [choice.choice_figure(results)], "mtf")


def _grid(source: Source, settings: dict[str, Any], trace: Trace | None = None) -> Grid:
    trace = trace or _fixed_trace(source, settings["seed"])
    return Grid.of(
        trace or source.generate or "",
        maker=lambda spec: replace(source, generate=spec),
        **settings,
    )


def _fixed_trace(source: Source, seed: int) -> Trace | None:
    generated = source.generate is not None and (source.path, source.requests) == (None, None)
    return None if generated else source.load(seed)


def _refuse(mode: str, **options: object) -> None:
    for name, value in options.items():
        require(value is None, f"--{name} does not go with {mode}")
