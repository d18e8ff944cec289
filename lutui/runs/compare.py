"""Algorithms side by side on one trace: their totals, and each request's costs."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import count, islice
from typing import IO, Any

import numpy as np

from lutui import opt
from lutui.algorithms import ALGORITHMS, algorithm_named
from lutui.algorithms.pred import Pred
from lutui.engine.algorithm import Algorithm
from lutui.engine.batch import Cost
from lutui.engine.rule import Rule
from lutui.engine.runner import estimated_seconds
from lutui.engine.settings import Amount, CostModel, Eps
from lutui.engine.trace import Trace
from lutui.opt import Bracket
from lutui.runs.expectation import expected_cost, require_repeatable, sample_into, shares_of
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.forks import closing_servers
from lutui.support.spec import (
    Named,
    Specs,
    as_list,
    canonical,
    distinctly_named,
    require,
    split_specs,
    whole_number,
)
from lutui.support.statistics import Interval, confidence_interval
from lutui.support.text import spreadsheet_safe
from lutui.support.threads import Part, run_parts

OPT = "opt"


@dataclass(frozen=True)
class Result:
    """What one algorithm paid."""

    cost: Cost  # of the one run that the seed, or the trace's own coins, pick
    randomized: bool = False
    expected: Fraction | float | None = None  # over all coins; a float if a formula gave it
    interval: Interval | None = None  # the mean of several runs, with its 95% interval


@dataclass(frozen=True)
class Comparison:
    """What each algorithm paid on one trace, with the bounds on OPT."""

    scenario: Scenario
    cost_model: CostModel
    runs: int
    algorithms: dict[str, Algorithm]
    results: dict[str, Result]
    raw_predictor: Cost | None  # what the predictor's own list paid, where PRED's differs
    opt: Bracket | None
    unfinished: tuple[str, ...] = ()  # what Ctrl-C cut short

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
        } | ({"unfinished": self.unfinished} if self.unfinished else {})


def _result_json(result: Result) -> dict[str, Any]:
    entry: dict[str, Any] = {**result.cost._asdict(), "cost": result.cost.total}
    if result.expected is not None:
        exact = isinstance(result.expected, Fraction)
        entry["expected_cost"] = str(result.expected) if exact else f"{result.expected:.6f}"
    if result.interval is not None:
        entry |= {"mean_cost": result.interval.mean, "interval": list(result.interval[1:])}
    return entry


def compare(
    trace: Trace,
    algorithms: Specs | None = None,
    *,
    eps: Eps | None = None,
    predictor: Named | None = None,
    seed: int | None = None,
    cost_model: str = "full",
    runs: int = 1,
    exact: bool = False,
) -> Comparison:
    """What each algorithm pays on the trace. By default all the built-in ones run, and OPT."""
    with closing_servers():
        scenario = Scenario.of(trace, eps, predictor, seed)
        return ComparisonJob(scenario, algorithms, cost_model, runs, exact).run()


class ComparisonJob:
    """A comparison as the parts of one job, to which a caller may add its own."""

    def __init__(
        self,
        scenario: Scenario,
        algorithms: Specs | None,
        cost_model: str,
        runs: int,
        exact: bool,
    ) -> None:
        runs = whole_number(runs, "runs", 1)
        names = _by_name(algorithms)
        self.scenario, self.model, self.runs = scenario, CostModel.named(cost_model), runs
        self.algorithms = {n: algorithm_named(spec) for n, spec in names.items() if n != OPT}
        self.results: dict[str, Result] = {}
        self.samples: dict[str, dict[int, int]] = {name: {} for name in self.algorithms}
        self.bracket: Bracket | None = None
        self.opt_timeout = opt.EXACT_SECONDS if algorithms is None else opt.MAX_SECONDS
        self.exact_opt = OPT in names and opt.seconds_for(scenario.trace) <= self.opt_timeout

        self.parts: list[Part] = []
        self.prediction = None
        if any(algorithm.uses_pred for algorithm in self.algorithms.values()):
            self.prediction = self._add_prediction()
        without = "--limit N, or --algorithms without {}" if len(names) > 1 else "--limit N"
        first_runs = {name: self._add_first_run(name, without) for name in self.algorithms}
        if OPT in names:
            exactly, bracket = opt.seconds_for(scenario.trace), 4 * self._seconds()
            weight = exactly if self.exact_opt else bracket
            self._add(Part(self._bound_opt, OPT, without, not self.exact_opt, weight=weight))
        if exact or runs > 1:
            for name, first_run in first_runs.items():
                self._add_means(name, first_run, exact)

    def run(self) -> Comparison:
        """Run all the parts. On Ctrl-C, raises `progress.Stopped` with the comparison so far."""
        try:
            run_parts("Running", self.parts, self.scenario.worth_threads)
        except KeyboardInterrupt:
            raise progress.Stopped(self._so_far()) from None
        return self._so_far()

    def _add(self, part: Part) -> Part:
        self.parts.append(part)
        return part

    def _seconds(self, scans: bool = False, plain: bool = False) -> float:
        """The estimated time of one run on this trace."""
        return estimated_seconds(self.scenario.trace.n, len(self.scenario.trace), scans, plain)

    def _add_prediction(self) -> Part:
        """Add the part that runs the predictor."""
        predictor, advice = self.scenario.predictor, "--limit N, or another --predictor"
        built_in = isinstance(predictor, Rule)
        weight = self._seconds(isinstance(predictor, Rule) and predictor.scans, not built_in)
        work = partial(getattr, self.scenario, "prediction")
        return self._add(Part(work, "the prediction", advice, built_in, weight=weight))

    def _add_first_run(self, name: str, advice: str) -> Part:
        """Add the part for the run that is shown."""
        algorithm, work = self.algorithms[name], partial(self._run_once, name)
        after = self.prediction if algorithm.uses_pred else None
        weight = self._seconds(algorithm.scans, not algorithm.compiles)
        return self._add(Part(work, name, advice, algorithm.compiles, after, weight))

    def _add_means(self, name: str, first_run: Part, exact: bool) -> None:
        """Add the parts for an algorithm's exact expectation, and for its further runs."""
        algorithm, once = self.algorithms[name], first_run.weight
        if not algorithm.compiles:
            again, label = partial(self._repeat, name), f"the second run of {name}"
            first_run = self._add(Part(again, label, "--limit N", False, first_run, once))
        if exact and algorithm.uses_coins:
            expect, advice = partial(self._expect, name), "--runs N in place of --exact"
            self._add(Part(expect, f"the expectation of {name}", advice, False, first_run, once))
        if self.runs > 1 and algorithm.uses_coins:
            # Unless the trace fixes coins, the run shown is the first of the independent ones.
            runs = range(1 if self.scenario.trace.coins is None else 0, self.runs)
            for share in shares_of(self.scenario, algorithm, runs):
                sample, label = partial(self._sample, name, share), f"the runs of {name}"
                about = "fewer --runs", algorithm.compiles, first_run, once * len(share)
                self._add(Part(sample, label, *about))

    def _run_once(self, name: str) -> None:
        """Run an algorithm with the coins that are shown, and keep its result."""
        runner = self.scenario.start(self.algorithms[name])
        access, swaps = self.scenario.cost(self.algorithms[name], runner=runner)
        self.samples[name][0] = access + swaps
        self.results[name] = Result(Cost(self._in_model(access), swaps), runner.randomized)
        progress.preview(f"{name:<14} {self.results[name].cost.total:>22,}")

    def _repeat(self, name: str) -> None:
        """Run a user's class again, and raise unless it pays the same."""
        require_repeatable(self.scenario, self.algorithms[name], None, self.samples[name][0])

    def _expect(self, name: str) -> None:
        """Add the exact expected cost to a randomized algorithm's result."""
        if self.results[name].randomized:
            expected = expected_cost(self.scenario, self.algorithms[name])
            self.results[name] = replace(self.results[name], expected=self._in_model(expected))

    def _sample(self, name: str, runs: range) -> None:
        """Add the totals of these runs to a randomized algorithm's sample."""
        if self.results[name].randomized:
            sample_into(self.samples[name], self.scenario, self.algorithms[name], runs)

    def _bound_opt(self) -> None:
        """Compute OPT, or bounds on it, and keep the result."""
        trace = self.scenario.trace
        self.bracket = Bracket(*map(self._in_model, opt.bracket(trace, self.opt_timeout)))
        lower, upper = self.bracket
        up_to = f" to {upper:,}" if lower < upper else ""
        progress.preview(f"{OPT:<14} {lower:>22,}{up_to}")

    def _in_model(self, cost: Amount) -> Amount:
        """A cost of the whole trace, converted from the full model to the chosen one."""
        return self.model.convert(cost, len(self.scenario.trace))

    def _so_far(self) -> Comparison:
        """The comparison from the parts that have finished."""
        unfinished = tuple(dict.fromkeys(part.name for part in self.parts if not part.finished))
        results = {name: self.results[name] for name in self.algorithms if name in self.results}
        for name, result in results.items():
            if 1 < self.runs == len(self.samples[name]) and f"the runs of {name}" not in unfinished:
                totals = [self._in_model(self.samples[name][run]) for run in range(self.runs)]
                results[name] = replace(result, interval=confidence_interval(totals))
        raw = None
        if "pred" in results:
            access, swaps = self.scenario.prediction.raw_cost
            raw = Cost(self._in_model(access), swaps)
            raw = None if raw == results["pred"].cost else raw
        bracket = self.bracket and self.bracket.at_most(*(r.cost.total for r in results.values()))
        is_feasible = self.opt_timeout < opt.MAX_SECONDS and self.scenario.trace.n < opt.MAX_ITEMS
        if bracket and not bracket.exact and is_feasible:
            progress.notice("Exact OPT is slow on this trace; name opt in --algorithms to wait")
        settings = self.scenario, self.model, self.runs, self.algorithms
        return Comparison(*settings, results, raw, bracket, unfinished)


def _by_name(algorithms: Specs | None) -> dict[str, Named]:
    """The algorithms to run, by the names that the results give them."""
    built_in = [*ALGORITHMS.entries, OPT]
    specs = as_list(built_in if algorithms is None else algorithms, split_specs)
    require(len(specs) > 0, "name at least one algorithm")
    return distinctly_named((canonical(s) if isinstance(s, str) else s for s in specs), built_in)


def write_steps(job: ComparisonJob, file: IO[str]) -> None:
    """Write each request's costs as a row of CSV. OPT has a column only if it is exact."""
    scenario, model, trace = job.scenario, job.model, job.scenario.trace
    columns = {name: _costs(scenario, each, model) for name, each in job.algorithms.items()}
    with progress.task("Writing the steps", len(trace) * (2 if job.exact_opt else 1)) as advance:
        if job.exact_opt:
            with progress.portion(advance, len(trace)):
                columns[OPT] = _costs(Scenario.of(opt.schedule(trace)), Pred(), model)
        names = [spreadsheet_safe(name) for name in trace.names]
        rows = zip(count(1), map(names.__getitem__, trace.requests), *columns.values())
        writer = csv.writer(file)
        writer.writerow(["request", "item", *map(spreadsheet_safe, columns)])
        while some := list(islice(rows, 2_000)):
            writer.writerows(some)
            advance(len(some))


def _costs(scenario: Scenario, algorithm: Algorithm, model: CostModel) -> Iterator[int]:
    """Each request's cost."""
    for charges in scenario.charges(algorithm):
        yield from model.convert(charges.totals, 1).tolist()
