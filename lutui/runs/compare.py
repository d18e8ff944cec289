"""Policies side by side on one trace."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from lutui import opt, progress
from lutui.algorithms import ALGORITHMS, algorithm_named
from lutui.engine.algorithm import Algorithm
from lutui.engine.batch import Cost
from lutui.engine.cost_model import CostModel
from lutui.engine.epsilon import Eps
from lutui.engine.trace import Trace
from lutui.opt import Bracket
from lutui.runs.expectation import (
    Interval,
    confidence_interval,
    exact_costs,
    require_repeatable,
    sample_costs,
)
from lutui.runs.scenario import Scenario
from lutui.spec import Named, canonical, is_users, name_of, require, split_specs

OPT = "opt"
PATIENCE_IF_ASKED = 600  # seconds that exact OPT may take when it is named, not just a default


@dataclass(frozen=True)
class Result:
    cost: Cost  # of the one run that the seed, or the trace's own coins, pick
    randomized: bool = False
    expected: Fraction | None = None  # exact, over all coins
    interval: Interval | None = None  # the mean of several runs, with its 95% interval


@dataclass(frozen=True)
class Comparison:
    scenario: Scenario
    cost_model: CostModel
    runs: int
    policies: dict[str, Algorithm]
    results: dict[str, Result]
    raw_predictor: Cost | None  # what the predictor's own list paid, where PRED's differs
    opt: Bracket | None

    @property
    def error(self) -> tuple[Fraction, Fraction] | None:
        """The range of the prediction's error δ = PRED/OPT − 1."""
        if self.opt is None or self.opt.lower == 0 or "pred" not in self.results:
            return None
        low, high = self.opt.ratio(self.results["pred"].cost.total)
        return low - 1, high - 1

    @property
    def first_requests(self) -> tuple[int, int]:
        """How many requests are the first for their item, and the least that they can cost.

        An item cannot pass another for free before it is requested, so every algorithm pays for
        the item's starting position: in the access, or in swaps before it.
        """
        requested = np.zeros(self.scenario.trace.n, bool)
        requested[self.scenario.trace.requests] = True
        positions = np.flatnonzero(requested) + 1
        return len(positions), self.cost_model.convert(int(positions.sum()), len(positions))

    def as_json(self) -> dict[str, Any]:
        results = {name: _result_json(result) for name, result in self.results.items()}
        if self.raw_predictor is not None:
            results["pred"]["raw"] = _result_json(Result(self.raw_predictor))
        if self.opt is not None:
            results[OPT] = self.opt._asdict()
        scenario = self.scenario
        return {
            "requests": len(scenario.trace),
            "items": scenario.trace.n,
            "eps": f"1/{scenario.k}",
            "seed": scenario.seed,
            "predictor": scenario.predictor_name,
            "sees_future": scenario.sees_future,
            "cost_model": self.cost_model,
            "runs": self.runs,
            "first_requests": dict(zip(("requests", "cost"), self.first_requests, strict=True)),
            "results": results,
            "error": self.error and [float(end) for end in self.error],
        }


def _result_json(result: Result) -> dict[str, Any]:
    entry: dict[str, Any] = {**result.cost._asdict(), "cost": result.cost.total}
    if result.expected is not None:
        entry["expected_cost"] = str(result.expected)
    if result.interval is not None:
        entry |= {"mean_cost": result.interval.mean, "interval": list(result.interval[1:])}
    return entry


def compare(
    trace: Trace,
    algorithms: str | Sequence[Named] | None = None,
    *,
    eps: Eps | None = None,
    predictor: Named | None = None,
    seed: int = 0,
    cost_model: str = "full",
    runs: int = 1,
    exact: bool = False,
) -> Comparison:
    """What each algorithm pays on the trace. By default all the built-in ones run, and OPT."""
    names = _by_name(algorithms)
    policies = {name: algorithm_named(spec) for name, spec in names.items() if name != OPT}
    scenario = Scenario.of(trace, eps, predictor, seed)
    model = CostModel.named(cost_model)

    def in_model(cost: Any) -> Any:
        return model.convert(cost, len(trace))

    require(runs >= 1, "runs must be at least 1")

    results = {}
    for name, policy in policies.items():
        runner = scenario.start(policy)
        access, swaps = scenario.cost(policy, runner=runner, label=name)
        results[name] = Result(Cost(in_model(access), swaps), runner.randomized)
        if exact or runs > 1:
            require_repeatable(scenario, policy, None, access + swaps)
        if exact and runner.randomized:
            expected = in_model(sum(exact_costs(scenario, policy), Fraction(0)))
            results[name] = replace(results[name], expected=expected)
        if runs > 1 and runner.randomized:
            # Unless the trace fixes coins, the run above is the first of the independent ones.
            done = [access + swaps] if trace.coins is None else []
            totals = done + sample_costs(scenario, policy, range(len(done), runs))
            interval = confidence_interval([in_model(total) for total in totals])
            results[name] = replace(results[name], interval=interval)

    raw = None
    if "pred" in results:
        access, swaps = scenario.prediction.raw_cost
        raw = Cost(in_model(access), swaps)
        raw = None if raw == results["pred"].cost else raw

    bracket = None
    if OPT in names:
        lower, upper = opt.bracket(trace, opt.PATIENCE if algorithms is None else PATIENCE_IF_ASKED)
        bracket = Bracket(in_model(lower), in_model(upper))
        bracket = bracket.at_most(*(result.cost.total for result in results.values()))
        if algorithms is None and not bracket.exact and trace.n < opt.exact.MAX_ITEMS:
            progress.notice("Exact OPT is slow on this trace; name opt in --algorithms to wait")
    return Comparison(scenario, model, runs, policies, results, raw, bracket)


def _by_name(algorithms: str | Sequence[Named] | None) -> dict[str, Named]:
    if algorithms is None:
        algorithms = [*ALGORITHMS.entries, OPT]
    specs = split_specs(algorithms) if isinstance(algorithms, str) else algorithms
    require(len(specs) > 0, "name at least one algorithm")
    tidy = [canonical(s) if isinstance(s, str) and not is_users(s) else s for s in specs]
    return {name_of(spec): spec for spec in tidy}
