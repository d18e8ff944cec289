"""The long-run ratio to OPT, against figures that are known or computed another way."""

from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import lutui
from lutui.algorithms import algorithm_named
from lutui.engine.batch import single
from lutui.engine.coins import Coins
from lutui.engine.trace import numbered
from lutui.opt import rises
from lutui.runs.expectation import exact_costs
from lutui.runs.scenario import Scenario
from verifier import api
from verifier.states.graph import Limits


def against_opt(algorithm, n, **options):
    return api.worst_case(algorithm, n=n, against="opt", **options)


def late_ratio(algorithm, trace, requests):
    """Of exact expectations to exact OPT, on the last so many requests."""
    costs, _ = exact_costs(Scenario.of(trace), algorithm_named(algorithm))
    return Fraction(sum(costs[-requests:])) / sum(list(rises(trace))[-requests:])


def cyclic(lead_in, cycle, rounds):
    return lutui.from_keys([*lead_in, *cycle * rounds], numbered(3))


@pytest.mark.parametrize(
    ("algorithm", "n", "model", "ratio"),
    [
        ("mtf", 3, "full", "3/2"),  # 2 − 2/(n+1)
        ("mtf", 4, "full", "8/5"),
        ("mtf", 3, "partial", "2"),
        ("timestamp", 3, "partial", "2"),
        ("timestamp", 4, "full", "8/5"),
        ("transpose", 4, "full", "8/3"),  # 2n/3
        ("pred", 3, "full", "3"),
        ("pred", 3, "partial", "inf"),
    ],
)
def test_known_ratios(algorithm, n, model, ratio):
    assert against_opt(algorithm, n, cost_model=model).figures["long_run"] == ratio


@pytest.mark.parametrize("algorithm", ["mtf", "timestamp", "transpose"])
def test_the_cycle_forces_the_ratio(cli, algorithm):
    found = cli(
        "verify", "worst-case", "-n", 3, "--against", "opt", "--algorithm", algorithm, "--json"
    ).json
    trace = cyclic(found["lead_in"], found["cycle"], 12)
    assert late_ratio(algorithm, trace, 6 * len(found["cycle"])) == Fraction(found["long_run"])
    assert len(lutui.read(found["traces"]["worst-long-run"])) >= 2_000


def test_bits_two_ends_enclose_its_exact_expectations():
    found = against_opt("bit", 3).figures
    low, high = Fraction(found["fixed_trace"]), Fraction(found["long_run"])
    assert found["fixed_trace_is_worst"]
    trace = cyclic(found["lead_in"], found["cycle"], 4)
    assert late_ratio("bit", trace, 2 * len(found["cycle"])) == low < high
    words = [["1", *word] for size in (1, 2, 3) for word in product(numbered(3), repeat=size)]
    assert 1 < max(late_ratio("bit", cyclic([], word, 8), 4 * len(word)) for word in words) <= low


def test_comb_is_as_good_as_its_theorem_only_on_fixed_traces():
    found = against_opt("comb", 3, cost_model="partial").figures
    assert (found["fixed_trace"], found["long_run"]) == ("8/5", "5/2")


def test_algs_two_ends_are_what_their_traces_cost(monkeypatch):
    monkeypatch.setattr("verifier.states.explore.THOROUGH_LIMITS", Limits(cycles=40_000))
    report = against_opt("alg", 3, eps="1/2")
    low, high = Fraction(report.figures["fixed_trace"]), Fraction(report.figures["long_run"])
    assert 2 < low < high == Fraction(8, 3)
    period = 6 * len(report.figures["cycle"])
    fixed = report.examples["worst-fixed-trace"].prefix(60 + period)
    assert late_ratio("alg", fixed, period) == pytest.approx(low, rel=1e-3)
    seen = report.examples["worst-long-run"]  # OPT knows even the coins to come, so it pays less
    costs = lutui.compare(seen, ["alg", "opt"])
    assert costs.results["alg"].cost.total / costs.opt.upper > 0.97 * high


class Follower:
    """It reads PRED in a way that no look at its code would show."""

    def serve(self, request):
        request.move_to(
            min(request.position, getattr(request, "".join(["pred", "icted_position"])))
        )


def test_a_class_that_asks_for_pred_meets_every_prediction():
    figures = api.worst_case(Follower, n=3).figures
    assert (figures["long_run"], figures["states"]) == ("1", 6)


@pytest.mark.parametrize("algorithm", ["timestamp", "comb", "frequency"])
def test_equal_keys_mean_equal_futures(algorithm):
    rng, futures, merged = np.random.default_rng(0), {}, 0
    future = rng.integers(3, size=12).tolist()
    for seed in range(150):
        runner, coins = algorithm_named(algorithm).start(numbered(3), 2), Coins(2, seed)
        past = rng.integers(3, size=rng.integers(9)).tolist()
        for t, item in enumerate(past):
            runner.serve(single(t, item, 1), coins)
        key, costs = runner.key(), []
        for t, item in enumerate(future, len(past)):
            branch = next(runner.branches(single(t, item, 1)))
            runner = branch.state
            costs.append((branch.cost, *runner.order().tolist()))
        merged += key in futures
        assert futures.setdefault(key, costs) == costs
    assert merged > 20


def test_what_has_too_many_states_is_refused(monkeypatch):
    monkeypatch.setattr("verifier.states.explore.THOROUGH_LIMITS", Limits(5_000))
    for algorithm, n in (("frequency", 3), ("mtf", 10)):
        with pytest.raises(lutui.InputError, match=r"no end of them|shorter list"):
            against_opt(algorithm, n)


def test_the_tradeoff_is_what_its_traces_cost(cli):
    options = "--algorithms", "thrifty,pred", "--eps", "1/2,1/4", "--effort", 0.02, "-n", 6
    options = "verify", "tradeoff", *options, "--workers", 1
    found = cli(*options, "--json", "--plot", "chart.svg").json
    points = [(row["algorithm"], row["eps"]) for row in found["tradeoff"]]
    assert points == [("thrifty", "1/2"), ("thrifty", "1/4"), ("pred", None)]
    assert [row["robustness"]["proved"] for row in found["tradeoff"]] == [30, 48, None]
    for row in found["tradeoff"]:
        trace = lutui.read(found["traces"][row["smoothness"]["trace"]])
        costs = lutui.compare(trace, [row["algorithm"], "pred"]).results
        ratio = costs[row["algorithm"]].cost.total / costs["pred"].cost.total
        assert ratio == pytest.approx(row["smoothness"]["found"])
        assert 1 < row["robustness"]["found"] <= (row["robustness"]["proved"] or 6)
    assert "thrifty, proved" in Path("chart.svg").read_text()
    assert cli(*options, "--plot", "chart.svg").status == 2  # it is there already
    assert "Ω(1/ε)" in cli(*options).out
