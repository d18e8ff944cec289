"""Thrifty and hedge."""

import math
import os
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

import lutui
from lutui.algorithms import algorithm_named
from lutui.engine.compiled import running
from lutui.runs.expectation import Distribution, expected_cost
from lutui.runs.scenario import Scenario
from tests.algorithms.switching_references import HedgeReference, ThriftyReference
from tests.strategies import traces
from verifier.checks.claims import THOROUGH, check_claims
from verifier.subject import Subject

BOTH = ["thrifty", "hedge"]
REFERENCES = {"thrifty": ThriftyReference, "hedge": HedgeReference}
DATA = Path(os.environ.get("LUTUI_DATA", "no public traces"))


@pytest.mark.parametrize("form", ["plain", "compiled"])
@pytest.mark.parametrize("name", BOTH)
@settings(max_examples=25)
@given(trace=traces([1, 2, 3, 4, 5, 8, 33], requests=40))
def test_each_is_its_reference_and_keeps_its_claims(name, form, trace):
    with running(form), pytest.MonkeyPatch.context() as patch:
        kind = type(algorithm_named(name))
        patch.setattr(kind, "verification", kind.verification._replace(reference=REFERENCES[name]))
        checked = check_claims(
            Subject.named(name), Scenario.of(trace), THOROUGH._replace(opt_timeout=0)
        )
    assert f"agrees on the first {len(trace)} request" in checked.findings["conformance"].detail
    assert "refuted" not in {finding.verdict for finding in checked.findings.values()}


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the public traces")
@pytest.mark.parametrize(
    ("file", "predictor", "pred", "thrifty", "changes", "hedge"),
    [
        ("citibike/citi01.txt", "static", 5_816_380, 5_198_591, 1, 5_828_348.45),
        ("citibike/citi01.txt", "frequency", 4_540_802, 4_540_802, 0, 4_566_713.10),
        ("calgary/paper1", "static", 4_692_464, 899_422, 1, 871_634.26),
        ("calgary/paper1", "frequency", 674_766, 651_949, 4, 679_481.21),
    ],
)
def test_the_costs_on_public_traces(file, predictor, pred, thrifty, changes, hedge):
    trace = lutui.read(DATA / file, format="bytes" if "calgary" in file else None)
    found = lutui.compare(trace, ["pred", *BOTH], predictor=predictor, exact=True)
    assert [found.results[name].cost.total for name in ("pred", "thrifty")] == [pred, thrifty]
    assert found.results["hedge"].expected == pytest.approx(hedge, abs=0.006)
    charges = found.scenario.charges(algorithm_named("thrifty"))
    assert sum(np.count_nonzero(part.paid_swaps) for part in charges) == changes


def test_thrifty_leaves_once_it_can_afford_the_way_there_and_back():
    # Each request for b saves 1/2, and the lists are 1 apart: it takes six to have funds of 3.
    trace = lutui.from_keys("b" * 8, "ab")
    scenario = Scenario.of(trace, "1/2", "static")
    (charges,) = scenario.charges(algorithm_named("thrifty"))
    assert charges.totals.tolist() == [2, 2, 2, 2, 2, 3, 1, 1]


@settings(max_examples=20)
@given(traces(range(2, 7)))
def test_hedges_formula_is_what_following_every_coin_gives(trace):
    scenario, hedge = Scenario.of(trace), algorithm_named("hedge")
    states = Distribution(scenario.first_state(hedge))
    followed = sum(states.serve(request) for request in scenario.prediction.batch.singles())
    assert expected_cost(scenario, hedge) == pytest.approx(float(followed), rel=1e-12)


@pytest.mark.parametrize("predictor", ["static", "window:w=40"])
def test_the_mean_of_hedges_runs_agrees_with_its_formula(cli, predictor):
    options = "--predictor", predictor, "--algorithms", "hedge", "--eps", "1/3"
    source = "--generate", "phases:n=20,m=3000"
    result = cli("run", *source, *options, "--exact", "--runs", 400, "--json").json["results"]
    low, high = result["hedge"]["interval"]
    expected, mean = float(result["hedge"]["expected_cost"]), result["hedge"]["mean_cost"]
    assert "/" not in result["hedge"]["expected_cost"]
    assert 0 < high - low < expected / 50
    assert abs(mean - expected) < high - low


@pytest.mark.parametrize("name", BOTH)
def test_recorded_coins_are_not_theirs(name):
    trace = lutui.generate("phases:n=20,m=500")
    heads = replace(trace, coins=np.ones(len(trace), np.int8))
    costs = (lutui.compare(each, name, predictor="static").results[name] for each in (trace, heads))
    assert len({result.cost for result in costs}) == 1


def test_each_stands_beside_the_lower_bound_that_it_meets(cli):
    rows = cli("verify", "lower-bounds", "--algorithm", "thrifty", "--json").json["deterministic"]
    rows += cli("verify", "lower-bounds", "--algorithm", "hedge", "--json").json["randomized"]
    assert len(rows) >= 8
    for row in rows:
        eps = Fraction(row["eps"])
        assert row["to_pred"] <= 1 + eps
        proved = 9 / eps + 12 if row["algorithm"] == "thrifty" else 20 + 3 * math.log(4 / eps)
        assert row["proved"] == pytest.approx(float(proved))
        assert row["curve"] / 2 < row.get("to_opt", row.get("to_opt_at_least")) < row["proved"]
