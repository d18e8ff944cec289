"""The real runs on which every hypothesis, loop invariant and step of a proof is tested.

A step that one of them reaches has hypotheses that can be met, so it is not vacuous.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import cached_property, partial
from itertools import chain, combinations
from typing import Any

import numpy as np

from lutui import opt
from lutui.algorithms.alg.reference import AlgReference
from lutui.algorithms.classical import Mtf
from lutui.algorithms.pred import Pred
from lutui.engine.algorithm import Algorithm
from lutui.engine.reference import put_at
from lutui.engine.rule import RuleRunner
from lutui.engine.trace import Trace, numbered
from lutui.predictors.recorded import recorded_in
from lutui.runs.expectation import expected_cost
from lutui.runs.scenario import Scenario
from verifier.checks.supporting import check_against_reference
from verifier.proofs.logic import Sample, StepFailed
from verifier.proofs.switching import room_left
from verifier.subject import Subject

REQUESTS = 40
SETTINGS = (
    (5, 2, 0),
    (6, 2, 0.5),
    (7, 2, 0.5),
    (7, 3, 0.1),
)  # n, 1/ε, and how often the predictor reorders
_WHEN = "", " afterwards"


def traces() -> Iterator[Trace]:
    """A trace that takes thrifty away and home again, and random ones with bursts."""
    there_and_back = np.array([1, *[2] * 10, *[0, 1, 2] * 4], np.int32)
    yield Trace(numbered(3), there_and_back, np.zeros_like(there_and_back), k=2)
    rng = random.Random(0)
    for n, k, reordering in SETTINGS:
        bursts = ([rng.randrange(n)] * rng.choice([1, 1, 1, 8]) for _ in range(REQUESTS))
        requests = np.array([*chain.from_iterable(bursts)][:REQUESTS], np.int32)
        to = np.array([rng.choice([0, 0, rng.randint(1, n)]) for _ in requests], np.int32)
        when = [t for t in range(REQUESTS) if rng.random() < reordering]
        orders = {t: np.array(rng.sample(range(n), n), np.int32) for t in when}
        yield Trace(numbered(n), requests, to, orders, k=k)


class Samples:
    """One algorithm's runs, as the inputs that its lemmas ask for by name. Each is made once."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.scenarios = [subject.scenario(trace) for trace in traces()]

    @cached_property
    def requests(self) -> list[Sample]:
        """A sample for each request, with its lists and numbers, and the totals before it."""
        algorithm, found = self.subject.tested, list[Sample]()
        for scenario in self.scenarios:
            samples = _requests(scenario, Mtf() if algorithm.uses_pred else algorithm)
            found += (
                _with_variables(samples, scenario, algorithm) if algorithm.variables else samples
            )
        return found

    def expected_totals(self) -> Iterator[Sample]:
        """The exact expected cost and OPT, in the partial model, on the shortest list."""
        scenario = self.scenarios[0]
        requests, cost = len(scenario.trace), expected_cost(scenario, self.subject.tested)
        totals = {"E[cost]": cost - requests, "OPT": opt.optimum(scenario.trace) - requests}
        yield {"k": scenario.k, "requests": requests, **totals}

    @cached_property
    def alg(self) -> dict[str, list[Sample]]:
        """The samples of ALG's reference, by lemma. The engine must match it on these runs."""
        samples = defaultdict[str, list[Sample]](list)
        for scenario in self.scenarios:
            _, difference = check_against_reference(self.subject, scenario, np.inf)
            if difference:
                raise StepFailed(f"on a real run, the engine is not the proved text: {difference}")
            trace, alg = scenario.trace, _WatchedAlg(scenario.trace.n, scenario.k)
            alg.samples = samples
            assert trace.to is not None
            for t, (e, to) in enumerate(
                zip(trace.requests.tolist(), trace.to.tolist(), strict=True)
            ):
                order = trace.orders[t].tolist() if t in trace.orders else None
                alg.request(e, scenario.coins().heads_at(t), to, order)
            totals = {"PRED's accesses": alg.pred_access, "PRED's swaps": alg.pred_swaps}
            samples["totals"].append(
                {"k": alg.k, "OPT": opt.optimum(trace), **totals, **alg.totals}
            )
        return samples


def _requests(scenario: Scenario, mtf: Algorithm) -> Iterator[dict[str, Any]]:
    """How the predictor, PRED and MTF serve each request. Totals are in the partial model."""
    trace, coins, rule = scenario.trace, scenario.coins(), recorded_in(scenario.trace)
    predictor = RuleRunner(rule, trace.n, scenario.k, rule.memory_for(trace, 0))
    runners = {
        "the predictor": predictor,
        "PRED": scenario.start(Pred()),
        "MTF": scenario.start(mtf),
    }
    names = "PRED's swaps", "OPT", "first requests", "D", *(f"{name}'s total" for name in runners)
    totals, requested = dict.fromkeys(names, 0), [0] * trace.n
    for request, rise in zip(scenario.prediction.batch.singles(), opt.rises(trace), strict=True):
        e, costs = int(request.items[0]), {}
        sample: dict[str, Any] = {"n": trace.n, "k": scenario.k, "requests": request.first, "e": e}
        sample |= totals | {"the start": range(trace.n), "requested": requested.copy()}
        for name, runner in runners.items():
            sample[name] = runner.order().tolist()
            costs[name] = runner.serve(request, coins).cost
            after = sample[f"{name} afterwards"] = runner.order().tolist()
            sample[f"{name}'s target"], sample[f"{name} at the access"] = (
                after.index(e) + 1,
                [*after],
            )
            put_at(sample[f"{name} at the access"], e, costs[name].access)
            totals[f"{name}'s total"] += costs[name].total - 1
        (y, s), z = costs["PRED"], costs["MTF"].access
        d, next_d = (_distance(sample[f"PRED{when}"], sample[f"MTF{when}"]) for when in _WHEN)
        totals["PRED's swaps"] += s
        totals["OPT"] += rise - 1
        totals["first requests"] += 0 if requested[e] else e
        totals["D"], requested[e] = max(totals["D"], next_d), 1
        sample |= {"s": s, "y": y, "z": z, "d": d, "d′": next_d, "D afterwards": totals["D"]}
        yield sample | {"outcome": coins.heads_at(request.first)}


def _distance(one: list[int], other: list[int]) -> int:
    return sum(other.index(a) > other.index(b) for a, b in combinations(one, 2))


def _with_variables(
    samples: Iterable[dict[str, Any]], scenario: Scenario, algorithm: Algorithm
) -> Iterator[Sample]:
    """The samples with thrifty's or hedge's own variables and costs."""
    runner, total = scenario.start_built_in(algorithm), 0

    def variables(when: str) -> dict[str, Any]:
        values = dict(zip(algorithm.variables, runner.state.numbers.tolist(), strict=False))
        values |= zip(["q"], runner.state.reals.tolist(), strict=False)
        return {name + when: value for name, value in values.items()}

    for sample, request in zip(samples, scenario.prediction.batch.singles(), strict=True):
        before, expected = variables(""), runner.copy().expected_costs(request)
        cost = runner.serve(request, scenario.coins()).cost.total
        sample |= {"total": total, "cost": cost if expected is None else expected.item()}
        sample["room"] = room_left(scenario.k, total, sample["MTF's total"], sample["PRED's swaps"])
        total += sample["cost"] - 1
        yield before | variables(" afterwards") | sample


class _WatchedAlg(AlgReference):
    """Notes a sample of each run of Algorithm 2, and of Algorithm 1 with heads and with tails."""

    samples: dict[str, list[Sample]]

    def __init__(self, n: int, k: int) -> None:
        super().__init__(n, k)
        self.totals = dict.fromkeys(["E[Algorithm 1]", "E[Algorithm 2]", "E[MTF_ε]"], Fraction(0))

    def pred_pays(self, j: int) -> None:
        sample = self._tried(lambda alg: alg.pred_pays(j), j=j)
        self.samples["Algorithm 2"].append(sample)
        self.totals["E[Algorithm 2]"] += sample["swaps"]
        super().pred_pays(j)

    def serve(self, e: int, to: int, outcome: int) -> None:
        tails, heads = (
            self._tried(
                partial(AlgReference.serve, e=e, to=to, outcome=coin), e=e, to=to, heads=coin
            )
            for coin in (0, 1)
        )
        self.samples["Algorithm 1"] += tails, heads
        x, repairs = self.x(e), heads["swaps"] - tails["swaps"]
        numbers = {"k": self.k, "x": x, "y": self.y(e), "z": self.z(e), "inv": self.inv(e)}
        numbers |= {"block": self.block(x), "x_at_3": tails["x afterwards"].index(e) + 1}
        numbers |= zip("ur", divmod(x - 1, self.k), strict=True)
        self.samples["numbers"].append(
            numbers | {"swaps_2_3": tails["swaps"], "swaps_3_3": repairs}
        )
        self.totals["E[Algorithm 1]"] += x + tails["swaps"] + self.eps * repairs
        self.totals["E[MTF_ε]"] += self.z(e)
        super().serve(e, to, outcome)

    def _tried(self, step: Callable[[AlgReference], None], **inputs: int) -> dict[str, Any]:
        """The lists as they are, the step's inputs, and what it makes of a copy of the lists."""
        alg = AlgReference(len(self.own), self.k)
        alg.own, alg.pred, alg.mtf = [*self.own], [*self.pred], [*self.mtf]
        step(alg)
        lists = {"x": [*self.own], "y": [*self.pred], "z": [*self.mtf], "x afterwards": alg.own}
        return {"n": len(self.own), "k": self.k, "swaps": alg.swaps, **lists, **inputs}
