import os
from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lutui
from lutui.algorithms import ALGORITHMS
from lutui.algorithms.classical import Comb
from lutui.engine.coins import Coins
from lutui.engine.compiled import running
from lutui.engine.compiled.columns import jitable
from lutui.engine.rule import Rule
from lutui.engine.settings import parse_eps
from lutui.predictors import PREDICTORS
from lutui.predictors.learning import Decay
from lutui.predictors.prediction import predict
from lutui.runs.scenario import Scenario

sequences = st.lists(st.integers(0, 5), min_size=1, max_size=40)


def trace_of(requests, n=6):
    return lutui.Trace([str(i) for i in range(n)], np.array(requests, np.int32))


def costs(trace, algorithms, **options):
    results = lutui.compare(trace, algorithms, **options).results
    return [result.cost.total for result in results.values()]


def test_the_textbook_example():
    trace = lutui.from_keys("FDFGEGFADFGE", items="ABCDEFGH")
    assert costs(trace, "frequency,mtf,transpose") == [45, 54, 62]
    assert costs(trace, "frequency,mtf,transpose", cost_model="partial") == [33, 42, 50]


@pytest.mark.skipif("LUTUI_DATA" not in os.environ, reason="needs the Calgary corpus")
@pytest.mark.parametrize(
    ("name", "expected"),
    [("paper1", [786_637, 706_630, 674_766]), ("progc", [688_904, 641_326, 617_700])],
)
def test_the_calgary_corpus(name, expected):
    trace = lutui.read(Path(os.environ["LUTUI_DATA"], "calgary", name), format="bytes")
    assert costs(trace, "mtf,timestamp,frequency") == expected


@given(sequences)
def test_timestamp_is_its_definition(requests):
    order, cost = list(range(6)), 0
    for t, item in enumerate(requests):
        cost += order.index(item) + 1
        if item in requests[:t]:
            since = requests[t - 1 :: -1][: requests[t - 1 :: -1].index(item)]
            goal = next(p for p, other in enumerate(order) if since.count(other) <= 1)
            order.insert(goal, order.pop(order.index(item)))
    assert costs(trace_of(requests), "timestamp") == [cost]


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12))
def test_bit_and_comb_average_over_all_starting_bits(requests):
    total = 0
    for bits in map(list, product([0, 1], repeat=4)):
        order = list(range(4))
        for item in requests:
            total += order.index(item) + 1
            bits[item] ^= 1
            if bits[item]:
                order.insert(0, order.pop(order.index(item)))
    results = lutui.compare(trace_of(requests, 4), "bit,comb,timestamp", exact=True).results
    assert results["bit"].expected == Fraction(total, 16)
    assert 5 * results["comb"].expected == Fraction(total, 4) + results["timestamp"].cost.total


@given(sequences, st.integers(1, 8))
def test_the_window_keeps_its_list_sorted_by_recent_counts(requests, w):
    order, access, swaps = list(range(6)), 0, 0
    for t, item in enumerate(requests):
        earlier = Counter(requests[max(0, t - w + 1) : t])
        if not (t >= w and requests[t - w] == item):
            resorted = sorted(order, key=lambda i: -earlier[i])
            swaps += sum(
                resorted.index(a) > resorted.index(b)
                for i, a in enumerate(order)
                for b in order[i:]
            )
            order = resorted
        access += order.index(item) + 1
        order.sort(key=lambda i: -earlier[i] - (i == item))
    assert Scenario.of(trace_of(requests), predictor=f"window:w={w}").prediction.raw_cost == (
        access,
        swaps,
    )


def exact_decay_moves(requests, n, gamma):
    """Whole numbers only: every weight is scaled by denominator^t / γ^t."""
    order, weights, worth = list(range(n)), [0] * n, 1
    for item in requests:
        weights = [weight * gamma.numerator for weight in weights]
        worth *= gamma.denominator
        weights[item] += worth
        to = order.index(item)
        order.pop(to)
        while to and weights[order[to - 1]] < weights[item]:
            to -= 1
        order.insert(to, item)
        yield to + 1


@pytest.mark.parametrize("gamma", ["1/2", "2/3", "0.9", "0.999"])
def test_decay_agrees_with_exact_arithmetic(gamma):
    rng = np.random.default_rng(1)
    # Items 3 to 6 go unseen for 100,000 requests, long after their weights underflow.
    quiet = 100_000 if gamma == "2/3" else 12_000
    parts = (
        rng.integers(7, size=300),
        [2] * 70,
        rng.integers(3, size=quiet),
        rng.integers(7, size=300),
    )
    requests = np.concatenate(parts).tolist()
    moves = predict(Decay(float(Fraction(gamma))), trace_of(requests, 7)).batch.to
    assert moves.tolist() == list(exact_decay_moves(requests, 7, Fraction(gamma)))


def test_multiplicative_weights_are_the_frequency_order():
    trace = lutui.generate("zipf:n=20,m=30000")
    assert costs(trace, "pred", predictor="multiplicative:gamma=1.25") == costs(trace, "frequency")


def test_the_look_ahead_dial_runs_from_informed_to_hostile():
    trace = lutui.generate("zipf:n=50,m=4000")
    dial = ["lookahead", "lookahead:noise=0.5", "lookahead:noise=1", "hostile:noise=0.3", "hostile"]
    paid = [lutui.compare(trace, "pred", predictor=predictor) for predictor in dial]
    totals = [comparison.results["pred"].cost.total for comparison in paid]
    assert totals == sorted(set(totals))
    assert totals[0] < costs(trace, "frequency")[0]
    assert all(c.scenario.sees_future and not c.scenario.prediction.batch.pays for c in paid)


def test_true_probabilities_give_the_best_static_order():
    trace = lutui.generate("zipf:n=30,m=500")
    rank = np.argsort(np.argsort(-trace.probabilities.weight)) + 1
    assert (
        Scenario.of(trace, predictor="true").prediction.raw_cost.access
        == rank[trace.requests].sum()
    )
    with pytest.raises(lutui.InputError, match="known probabilities"):
        costs(replace(trace, probabilities=None), "pred", predictor="true")


def test_a_score_that_rises_moves_for_free_and_one_that_falls_pays():
    trace = replace(trace_of([2, 1, 2, 1], 3), scores=np.array([5.0, 3.0, 1.0, 3.0]))
    assert Scenario.of(trace).prediction.raw_cost == (3 + 3 + 1 + 1, 1)


@pytest.mark.parametrize("predictor", list(PREDICTORS.entries))
def test_plain_and_compiled_agree_for_every_policy_and_predictor(predictor):
    trace, results = lutui.generate("drift-decay:n=45,m=1100,block=20"), []
    algorithms = list(ALGORITHMS.entries) if predictor == "decay" else ["alg", "pred"]
    for form in ("plain", "compiled"):
        with running(form):
            results.append(
                lutui.compare(trace, algorithms, eps="1/3", predictor=predictor).as_json()
            )
    assert results[0] == results[1]


def test_one_definition_adds_a_policy_and_a_predictor(cli, monkeypatch):
    for catalogue in (ALGORITHMS, PREDICTORS):
        monkeypatch.setattr(catalogue, "entries", dict(catalogue.entries))

    @ALGORITHMS.add("halve")
    @PREDICTORS.add("halve")
    @dataclass(frozen=True)
    class Halve(Rule):
        """Moves the item halfway."""

        @staticmethod
        @jitable
        def target(order, memory, item, position, t, outcome):
            return (position + 1) // 2

    assert cli("run", "--help").out.count("Moves the item halfway.") == 2
    results = cli(
        "run", "--requests", "dd", "--items", "abcd", "--predictor", "halve", "--json"
    ).json
    assert results["results"]["halve"]["cost"] == results["results"]["pred"]["cost"] == 4 + 2


@pytest.mark.parametrize(
    ("eps", "k"),
    [("0.1", 10), ("1/3", 3), (1 / 3, 3), ("0.3", 4), ("0.9", 2), (5, 2), ("1e-3", 1000)],
)
def test_eps_rounds_down_to_a_unit_fraction(eps, k):
    assert parse_eps(eps) == k


def test_coins_come_at_their_rates_whatever_the_chunk():
    coins = Coins(k=7, seed=5)
    heads = coins.heads(0, 700_000)
    assert abs(int(heads.sum()) - 100_000) < 1_500
    assert (coins.heads(1_001, 300_003) == heads[1_001:300_003]).all()
    assert 60 < Coins(k=200_000).heads(0, 20_000_000).sum() < 140  # rarer than 16 bits can say
    shares = np.bincount(coins.outcomes(Comb.chances, 0, 400_000)) / 400_000
    assert shares == pytest.approx([0.4, 0.4, 0.1, 0.1], abs=0.004)


def test_frequency_count_declares_that_its_states_have_no_end():
    assert not ALGORITHMS.build("frequency").verification.finite
