"""A list in chunks behaves as Python's own list does, plain and compiled."""

import numpy as np
import pytest

from lutui.engine.machine.chunks import Chunks
from lutui.engine.machine.columns import clone, find, first_lighter, get, put, rotate
from lutui.engine.machine.kernels import fast, running
from lutui.engine.machine.orders import LONG, items_of, lengthened, starting_order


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
def test_a_copy_and_a_longer_list_leave_the_first_alone(n):
    order = starting_order(n)
    rotate(order, n, 2)
    moved = [0, n - 1, *range(1, n - 1)]
    twin, longer = clone(order), lengthened(order, n, n + 3)
    assert items_of(longer, n + 3).tolist() == [*moved, n, n + 1, n + 2]
    rotate(twin, n, 1)
    rotate(longer, n + 3, 1)
    assert items_of(order, n).tolist() == moved
    assert items_of(twin, n).tolist() == [moved[-1], *moved[:-1]]
