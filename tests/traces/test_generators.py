from fractions import Fraction

import numpy as np
import pytest

from lutui import traces
from lutui.support.errors import InputError


def weights_over_time(trace):
    """The weights in force at each request."""
    weights, changes = np.zeros((len(trace), trace.n)), trace.probabilities
    current, done = np.zeros(trace.n), 0
    for now in range(len(trace)):
        while done < len(changes.at) and changes.at[done] <= now:
            current[changes.item[done]] = changes.weight[done]
            done += 1
        weights[now] = current
    assert done == len(changes.at)
    return weights


def normalized(weights):
    return weights / weights.sum(axis=1, keepdims=True)


def from_logs(weights):
    return normalized(np.exp(weights - weights.max(axis=1, keepdims=True)))


@pytest.mark.parametrize("name", traces.GENERATORS.entries)
def test_generators_are_seeded_and_in_range(name):
    trace = traces.generate(name, 1)
    assert (trace.n, len(trace), trace.requests.dtype) == (100, 10_000, np.int32)
    assert 0 <= trace.requests.min() <= trace.requests.max() < 100
    assert np.array_equal(trace.requests, traces.generate(trace.title, 1).requests)
    same = np.array_equal(trace.requests, traces.generate(name, 2).requests)
    assert same == (name == "round-robin")
    assert len(traces.generate(f"{name}:n=5,m=1")) == 1


@pytest.mark.parametrize(
    ("spec", "distribution"),
    [
        ("uniform:", from_logs),
        ("zipf:s=1.2,", from_logs),
        ("drift-decay:gamma=0.7,", from_logs),
        ("drift-decay:gamma=0.9,block=7,", from_logs),
        ("drift-mult:gamma=1.01,block=3,", from_logs),
        ("locality:window=3,", lambda w: 0.8 * normalized(w + 1e-12) + 0.2 / 6),
        ("phases:length=5,hot=2,", lambda w: 0.9 * normalized(w) + 0.1 / 6),
    ],
)
def test_requests_follow_the_stated_distribution(spec, distribution):
    trace = traces.generate(spec + "n=6,m=20000")
    chances = distribution(weights_over_time(trace))
    by_rank = np.argsort(-chances, axis=1, kind="stable")
    observed = (by_rank == trace.requests[:, None]).sum(axis=0)
    expected = np.take_along_axis(chances, by_rank, axis=1).sum(axis=0)
    assert np.all(abs(observed - expected) < 4 * np.sqrt(expected) + 1)


@pytest.mark.parametrize(("name", "gamma"), [("decay", "9/10"), ("mult", "5/4")])
def test_drift_is_the_papers_rule(name, gamma):
    trace = traces.generate(f"drift-{name}:n=5,m=201,block=4,gamma={gamma}")
    gamma, exact = Fraction(gamma), [Fraction(1, 5)] * 5
    for item in trace.probabilities.item:
        if name == "decay":
            exact = [p * gamma for p in exact]
            exact[item] += 1 - gamma
        else:
            exact[item] *= gamma
    assert trace.probabilities.at.tolist() == [at for at in range(4, 201, 4) for _ in range(4)]
    stated = from_logs(weights_over_time(trace))[-1]
    assert stated == pytest.approx([float(p / sum(exact)) for p in exact], rel=1e-9)


def test_drift_weights_keep_their_order_over_a_long_trace():
    # With gamma below 1/2, the last item chosen outweighs all the others together.
    weights = traces.generate("drift-decay:m=300000,gamma=0.4").probabilities.weight
    assert np.all(np.diff(weights) > 0)


def test_zipf_popularity_is_unrelated_to_the_starting_order():
    weights = traces.generate("zipf:n=1000,m=1").probabilities.weight
    assert abs(np.corrcoef(weights, np.arange(1000))[0, 1]) < 0.15


def test_requests_do_not_come_from_the_coins_stream():
    coins = np.random.Generator(np.random.PCG64(0)).integers(100, size=10_000, dtype=np.int32)
    assert (traces.generate("uniform").requests == coins).mean() < 0.02


@pytest.mark.parametrize(
    "spec",
    [
        *("zipf:n=0", "zipf:m=1e9", "zipf:s=-1", "drift-decay:gamma=1", "drift-mult:gamma=1"),
        *("drift-mult:block=0", "locality:p=2", "phases:hot=0", "phases:m=1e8,length=1"),
    ],
)
def test_bad_parameters_are_refused(spec):
    with pytest.raises(InputError, match=r"must be|limited"):
        traces.generate(spec)
