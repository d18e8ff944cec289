import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from lutui import traces
from lutui.algorithms.alg import Alg
from lutui.algorithms.alg.reference import AlgReference
from lutui.algorithms.classical import MtfEps
from lutui.algorithms.pred import Pred
from lutui.engine.batch import Cost
from lutui.engine.compiled import running
from lutui.engine.moves import ACCESS, PRED_SWAP, list_of
from lutui.runs.scenario import Scenario
from lutui.traces import generate
from verifier.strategies import traces as any_trace

FORMS = ["plain", "compiled"]


def rows(trace):
    for t, item in enumerate(trace.requests.tolist()):
        order = trace.orders[t].tolist() if t in trace.orders else None
        yield item, bool(trace.coins[t]), int(trace.to[t]), order


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "name", ["free-small", "free-long", "paid-small", "paid-long", "unlucky-coin"]
)
def test_the_cases_cost_what_is_expected(cli, cases, name, form):
    with running(form):
        results = cli("run", cases / f"{name}.jsonl", "--json").json["results"]
    for policy, cost in json.loads((cases / "expected.json").read_text())[name].items():
        assert {key: results[policy][key] for key in cost} == cost


def assert_same_as_naive(trace):
    scenario, naive = Scenario.of(trace), AlgReference(trace.n, trace.k)
    runner, mtf_access = scenario.start(Alg()), 0
    for request, row in zip(scenario.prediction.batch.singles(), rows(trace), strict=True):
        runner.serve(request, scenario.coins())
        mtf_access += naive.z(row[0])
        naive.request(*row)
        assert [order.tolist() for order in runner.orders()] == [naive.own, naive.pred, naive.mtf]
    assert scenario.cost(Alg()) == (naive.access, naive.swaps)
    assert scenario.cost(Pred()) == (naive.pred_access, naive.pred_swaps)
    assert scenario.cost(MtfEps()) == (mtf_access, 0)
    assert scenario.prediction.raw_cost == (naive.raw_access, naive.raw_swaps)
    assert scenario.prediction.batch.pred_swaps().sum() == naive.pred_swaps


@pytest.mark.parametrize("form", FORMS)
@given(trace=any_trace())
def test_the_engine_is_the_pseudocode(form, trace):
    with running(form):
        assert_same_as_naive(trace)


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=20)
@given(trace=any_trace([31, 32, 33, 63, 64, 70], requests=12))
def test_also_where_a_list_crosses_from_one_block_to_the_next(form, trace):
    with running(form):
        assert_same_as_naive(trace)


@pytest.mark.parametrize("n", [65_503, 65_504, 70_000])
def test_plain_and_compiled_agree_around_the_limit_of_16_bits(n):
    trace = traces.generate(f"uniform:n={n},m=40")
    trace = replace(trace, requests=np.concatenate([trace.requests, np.int32([n - 1, n - 2] * 5)]))
    costs = []
    for form in FORMS:
        with running(form):
            costs.append(Scenario.of(trace, "1/3", "lookahead:noise=1").cost(Alg()))
    assert costs[0] == costs[1]
    assert costs[0].paid_swaps > 0


@given(any_trace())
def test_lazy_pred_never_pays_more_than_the_raw_predictor_so_far(trace):
    naive, total = AlgReference(trace.n, trace.k), 0
    costs = np.concatenate([charges.totals for charges in Scenario.of(trace).charges(Pred())])
    for cost, row in zip(costs, rows(trace), strict=True):
        naive.request(*row)
        total += cost
        assert total <= naive.raw_access + naive.raw_swaps


@given(any_trace(paid=False))
def test_the_lazy_step_leaves_free_moves_alone(trace):
    # An order that changes nothing sends the same moves through the lazy step.
    lazy = replace(trace, orders={0: np.arange(trace.n, dtype=np.int32)})
    assert Scenario.of(lazy).cost(Pred()) == Scenario.of(trace).prediction.raw_cost


@given(any_trace())
def test_the_invariant_holds_after_every_run_of_algorithm_2(trace):
    scenario, lists = Scenario.of(trace), AlgReference(trace.n, trace.k)
    runner = scenario.start(Alg())
    for request in scenario.prediction.batch.singles():
        moves = runner.step(request, scenario.coins())
        for move, following in zip(moves, [*moves[1:], None], strict=False):
            order = (lists.own, lists.pred, lists.mtf)[list_of(move.line)]
            assert order.pop(move.source - 1) == move.item
            order.insert(move.target - 1, move.item)
            if following and following.line in (PRED_SWAP, ACCESS):
                assert not any(lists.breaks_i(i) or lists.breaks_ii(i) for i in lists.own)


def test_chunking_never_changes_a_run():
    scenario = Scenario.of(traces.generate("zipf:n=50,m=70000"), "1/4", "window:w=50", seed=3)
    runner, cost = scenario.start(Alg()), Cost()
    for start, stop in [(0, 1), (1, 7), (7, 40_001), (40_001, 70_000)]:
        part = scenario.prediction.batch.part(start, stop)
        cost = cost.plus(runner.serve(part, scenario.coins()).cost)
    assert cost == scenario.cost(Alg())
    assert cost != scenario.cost(Alg(), run=1)


@pytest.mark.parametrize("n", [31, 255, 256])
@pytest.mark.parametrize(("predictor", "eps"), [("hostile", "1/2"), ("window:w=90", "1/300")])
def test_plain_and_compiled_agree_around_the_limit_of_8_bits(n, predictor, eps):
    scenario = Scenario.of(generate(f"uniform:n={n},m=600"), eps, predictor)
    ends = []
    for form in FORMS:
        with running(form):
            runner = scenario.start(Alg())
            ends.append((scenario.cost(Alg(), runner=runner), runner.key()))
    assert ends[0] == ends[1]
