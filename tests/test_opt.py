from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given, settings

import lutui
from lutui import opt
from lutui.algorithms import ALGORITHMS
from lutui.algorithms.pred import Pred
from lutui.engine.compiled import running
from lutui.runs.scenario import Scenario
from lutui.support.statistics import student_t
from verifier.strategies import traces


def brute_force(trace):
    """With free moves and paid swaps both spelled out."""

    def distance(a, b):
        return sum(b.index(i) > b.index(j) for i, j in combinations(a, 2))

    best = {tuple(range(trace.n)): 0}
    for item in trace.requests:
        after = {}
        for order in permutations(range(trace.n)):
            place = order.index(item)
            cost = min(paid + distance(old, order) for old, paid in best.items()) + place + 1
            for to in range(place + 1):
                moved = (*order[:to], item, *order[to:place], *order[place + 1 :])
                after[moved] = min(cost, after.get(moved, cost))
        best = after
    return min(best.values())


def test_paid_swaps_can_beat_free_moves():
    assert opt.bracket(lutui.from_keys("3232", items="123")) == (8, 8)


@settings(max_examples=30)
@given(traces(range(1, 5), paid=False, requests=10))
def test_exact_opt_is_the_brute_force_one(trace):
    assert opt.optimum(trace) == brute_force(trace)


@given(traces(range(1, 7)))
def test_opt_lies_in_its_bracket_and_below_every_policy(trace):
    best, rough = opt.optimum(trace), opt.bracket(trace, timeout=0)
    assert rough.lower <= best <= rough.upper
    scenario = Scenario.of(trace)
    assert all(best <= scenario.cost(policy()).total for policy in ALGORITHMS.entries.values())


@given(traces(range(2, 7)))
def test_the_cheaper_lower_bound_is_lower(trace):
    tight = opt.bracket(trace, timeout=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(opt, "PAIRS_BUDGET", 0)
        assert len(trace) <= opt.bracket(trace, timeout=0).lower <= tight.lower


@pytest.mark.parametrize("form", ["plain", "compiled"])
def test_the_pairs_bound_is_the_sum_of_two_item_optima(form, monkeypatch):
    monkeypatch.setattr(opt, "TABLE_ENTRIES", 1)  # so that it takes two slices
    trace, total = lutui.generate("zipf:n=140,m=300"), 0
    for front, back in combinations(range(trace.n), 2):
        seen = [item for item in trace.requests.tolist() if item in (front, back)]
        for item, following in zip(seen, [*seen[1:], None], strict=False):
            total += item == back
            if item == back == following:
                front, back = back, front
    with running(form):
        assert opt.pairs_bound(trace) == total


@given(traces(range(1, 7)))
def test_following_the_schedule_costs_opt(trace):
    assert Scenario.of(opt.schedule(trace)).cost(Pred()).total == opt.optimum(trace)


def test_nine_items_are_exact_with_a_schedule(cli):
    source = "--generate", "uniform:n=9,m=40"
    best = cli("run", *source, "--schedule", "opt.jsonl", "--json").json["results"]["opt"]
    assert best["lower"] == best["upper"]
    assert cli("run", "opt.jsonl", "--json").json["results"]["pred"]["cost"] == best["lower"]


def test_exact_expectations(cli, cases):
    results = cli("run", cases / "no-coins.jsonl", "--exact", "--json").json["results"]
    assert results["alg"]["expected_cost"] == "1665/64"
    assert (results["pred"]["cost"], results["opt"]) == (27, {"lower": 21, "upper": 21})
    partial = cli("run", cases / "no-coins.jsonl", "--exact", "--json", "--cost-model", "partial")
    assert partial.json["results"]["alg"]["expected_cost"] == "1025/64"
    assert partial.json["results"]["opt"] == {"lower": 11, "upper": 11}


def test_the_interval_of_many_runs_covers_the_expectation_and_ignores_recorded_coins(cases):
    trace = lutui.read(cases / "free-small.jsonl")
    alg = lutui.compare(trace, "alg", runs=600, exact=True).results["alg"]
    assert alg.interval.low < alg.expected < alg.interval.high < alg.interval.low + 1
    assert alg.cost.total == 46


def test_threads_give_each_run_its_own_coins():
    trace = lutui.generate("zipf:m=20000")
    comparison = lutui.compare(trace, "alg", runs=4)
    singly = [comparison.scenario.cost(comparison.algorithms["alg"], run).total for run in range(4)]
    assert comparison.results["alg"].interval.mean == np.mean(singly)
    assert len(set(singly)) == 4


def test_students_t_matches_the_tables():
    values = [student_t(0.95, 1), student_t(0.95, 19), student_t(0.999, 15), student_t(0.95, 10**6)]
    assert values == pytest.approx([12.706, 2.093, 4.073, 1.960], abs=0.001)
