"""A list in chunks behaves as Python's own list does, plain and compiled."""

import numpy as np
import pytest

import lutui
from lutui.algorithms import algorithm_named
from lutui.engine.batch import single
from lutui.engine.coins import Coins
from lutui.engine.compiled import chunks, fast, running
from lutui.engine.compiled.chunks import LONG, Chunks, items_of, starting_order
from lutui.engine.compiled.columns import clone, find, first_lighter, get, put, rotate
from lutui.runs.scenario import Scenario


def _play(order, weights, items, gains, seen):
    for t in range(len(items)):
        item = get(items, t)
        position = find(order, item)
        put(weights, item, get(weights, item) + get(gains, t))
        goal = first_lighter(order, weights, get(weights, item), 1, position)
        put(seen, t, get(order, goal))
        rotate(order, position, goal)


@pytest.mark.parametrize("form", ["plain", "compiled"])
@pytest.mark.parametrize(("n", "room"), [(1, 4), (3, 4), (50, 4), (200, 8), (300, 64)])
@pytest.mark.parametrize("requests", ["uniform", "skewed", "backwards"])
@pytest.mark.parametrize("gains", ["counts", "to the front"])
def test_chunks_agree_with_a_list(form, n, room, requests, gains):
    rng, m = np.random.default_rng(n), 1500
    items = {
        "uniform": rng.integers(n, size=m),
        "skewed": rng.zipf(1.2, m) % n,
        "backwards": -np.arange(1, m + 1) % n,
    }[requests]
    gains = rng.integers(3, size=m) * 1.0 if gains == "counts" else 1.5 ** np.arange(m)
    expected, weights, passed = rng.permutation(n).tolist(), np.zeros(n), []
    order, seen = Chunks.of(np.array(expected), room), np.empty(m, np.int64)
    with running(form):
        fast(_play)(order, weights.copy(), items, gains, seen)
    for item, gain in zip(items, gains, strict=True):
        weights[item] += gain
        goal = next(i for i, e in enumerate(expected) if e == item or weights[e] < weights[item])
        passed.append(expected[goal])
        expected.remove(item)
        expected.insert(goal, item)
    assert seen.tolist() == passed and order.items().tolist() == expected
    assert [get(order, find(order, item)) for item in range(n)] == list(range(n))


@pytest.mark.parametrize("n", [5, LONG, LONG + 1])
def test_a_copy_leaves_the_first_alone(n):
    order = starting_order(n)
    rotate(order, n, 2)
    moved = [0, n - 1, *range(1, n - 1)]
    twin = clone(order)
    rotate(twin, n, 1)
    assert items_of(order, n).tolist() == moved
    assert items_of(twin, n).tolist() == [moved[-1], *moved[:-1]]


RULES = ["mtf", "mtf-eps", "timestamp", "bit", "comb", "transpose", "frequency", "pred"]


@pytest.mark.parametrize("predictor", ["decay:gamma=0.6", "window:w=50"])
def test_every_rule_pays_the_same_on_chunks_as_on_a_flat_list(monkeypatch, predictor):
    trace = lutui.generate("zipf:n=120,m=1500")

    def served():
        scenario = Scenario.of(trace, predictor=predictor)
        for algorithm in map(algorithm_named, RULES):
            runner = scenario.start(algorithm)
            cost = scenario.cost(algorithm, runner=runner)
            yield cost, runner.order().tolist(), isinstance(runner.state[0], Chunks)

    with running("plain"):
        flat = list(served())
        monkeypatch.setattr(chunks, "LONG", 0)
        chunked = list(served())
    assert [each[:2] for each in chunked] == [each[:2] for each in flat]
    assert all(in_chunks for *_, in_chunks in chunked[:-1])  # PRED leaves them if it pays


def test_a_long_list_costs_what_its_stack_distances_add_up_to():
    trace = lutui.generate(f"zipf:n={LONG + 1},m=6000,s=0.7")
    stack, cost = list(range(trace.n)), 0
    for item in trace.requests.tolist():
        cost += (index := stack.index(item)) + 1
        stack.insert(0, stack.pop(index))
    assert Scenario.of(trace).cost(algorithm_named("mtf")).total == cost


def test_equal_lists_have_equal_keys_however_they_came_about():
    n, mtf, coins = LONG + 1, algorithm_named("mtf"), Coins(2)
    fresh = mtf.start(range(n), 2)
    turned = fresh.copy()
    turned.serve(single(0, 299, 0), coins)
    assert turned.key() != fresh.key()
    for t, item in enumerate(range(298, -1, -1), 1):
        turned.serve(single(t, item, 0), coins)
    assert turned.key() == fresh.key() and turned.order().tolist() == list(range(n))
