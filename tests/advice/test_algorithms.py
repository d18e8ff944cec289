import random
from fractions import Fraction as F
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lutui.advice import ski
from lutui.advice.binpack import FIRST_FIT, RESERVE, ROBUST, Items, SizeClass, bracket, pack
from lutui.advice.inputs import read_sizes
from lutui.advice.runs import measure_error, rounded, spell
from lutui.advice.search import SortedArray, search
from lutui.support.errors import InputError

W = ".32 .33 .185 .168 .168 .168 .168 .33 .33 .175 .168 .168 .168"
sixtieths = st.lists(st.integers(1, 20) | st.integers(1, 60), min_size=1, max_size=60)


def test_error_measures():
    assert measure_error(3, 7) == (4, 16, 1)
    assert measure_error(F(1, 2), F(1, 3)) == (F(1, 6), F(1, 36), 1)
    assert measure_error(5, 5) == (0, 0, 0)


def test_numbers_are_written_exactly_or_to_three_decimals():
    assert [spell(x) for x in (10, F(-1, 8), F(1, 3))] == ["10", "-0.125", "1/3"]
    assert [rounded(x) for x in (0, 1000, F(7, 6))] == ["0", "1,000", "1.167"]


@pytest.mark.parametrize(
    ("algorithm", "probes"),
    [("1", [3, 12, 7, 9, 10]), ("doubling", [3, 4, 5, 7, 11, 9, 10]), ("binary", [10])],
)
def test_probes(algorithm, probes):
    run = search(SortedArray(range(1, 21)), 10, 3, algorithm)
    assert (run.probes, run.found, run.error.absolute) == (probes, 10, 7)


def test_the_nearest_copy_of_the_request_sets_the_error():
    array = SortedArray([1, 5, 5, 5, 9])
    assert [search(array, 5, p).error.absolute for p in range(1, 6)] == [1, 0, 0, 0, 1]


def test_doubling_pays_for_the_error_and_not_for_the_length():
    assert search(SortedArray(range(1, 10**18)), 10**9, 10**9 - 5, "doubling").cost == 7


def test_algorithm_3_can_lose_to_algorithm_2():
    assert [ski.rent_or_buy(2, 2, 1, name).cost for name in "32"] == [3, 2]
    for days in range(10, 30):
        no_worse = ski.rent_or_buy(10, days, 0, "3").cost <= ski.rent_or_buy(10, days, 0, "2").cost
        assert no_worse == (days >= 19)


def test_algorithm_7_rounds_its_days_up():
    assert ski.rent_or_buy(2, 2, 2, "7", F(1, 3)).cost == 3
    assert [ski.rent_or_buy(10, 5, p, "7", F(1, 4)).buy_day for p in (10, 9)] == [8, 14]


@pytest.mark.parametrize(
    ("algorithm", "trust"), [("3", 0), ("no-advice", 0), ("4", 1), ("7", F(1, 3)), ("7", F(4, 5))]
)
def test_tradeoff_is_the_worst_over_all_seasons(algorithm, trust):
    for price in (1, 2, 7):
        ratios = {
            (days, p): F(ski.rent_or_buy(price, days, p, algorithm, trust).cost, min(days, price))
            for days, p in product(range(1, 40), range(40))
        }
        right = max(ratio for (days, p), ratio in ratios.items() if days == p)
        assert ski.tradeoff(algorithm, price, trust) == (right, max(ratios.values()))
    assert ski.tradeoff("2", 7, 0) == (1, None)


def test_class_boundaries_are_exact():
    kinds = read_sizes("1/3 0.3333333333333333334 1/2 0.5000000000000000001 2/3 0.67").kinds
    assert kinds == [
        SizeClass.TINY,
        SizeClass.SMALL,
        SizeClass.SMALL,
        SizeClass.CRITICAL,
        SizeClass.CRITICAL,
        SizeClass.LARGE,
    ]
    assert pack(read_sizes("0.1 0.2 0.7"), FIRST_FIT).cost == 1


@pytest.mark.parametrize("scale", [1, 10])
def test_the_printed_room_wastes_bins(scale):
    items = read_sizes(f"{12 * scale}x0.21 {12 * scale}x0.26 {12 * scale}x0.51")
    printed, corrected = pack(items, room=F(1, 6)), pack(items)
    assert (printed.cost, corrected.cost) == (19 * scale, 16 * scale)
    assert printed.opt == (12 * scale, 12 * scale)


def test_full_trust_in_the_right_share_is_not_1_5_competitive():
    run = pack(read_sizes(f"520x0.0333 55x({W}) 343x0.501"), ROBUST, alpha=1)
    assert (run.actual, run.cost, run.opt.upper) == (F(7, 9), 531, 350)


def test_a_reserved_bin_costs_nothing_until_it_is_used():
    assert pack(read_sizes("0.3 0.3 0.6"), RESERVE, predicted=10**9).cost == 2


def naive(sizes, algorithm, predicted, alpha, room):
    """The notes' pseudocode with linear scans: the bins' contents, as lists of item numbers."""
    bins = [("critical", []) for _ in range(predicted if algorithm == RESERVE else 0)]

    def first(kind, fits):
        return next((b for k, b in bins if k == kind and fits([sizes[i] for i in b])), None)

    for item, size in enumerate(sizes):
        classes = [(F(1, 3), "tiny"), (F(1, 2), "small"), (F(2, 3), "critical"), (1, "large")]
        kind = "mixed" if algorithm == FIRST_FIT else next(k for top, k in classes if size <= top)
        if kind == "critical":
            found = first(kind, lambda held: all(s <= F(1, 3) for s in held))
        else:
            found = first(kind, lambda held, size=size: sum(held) + size <= 1)
        if kind == "tiny":
            spare = first("critical", lambda h, x=size: sum(s for s in h if 3 * s <= 1) + x <= room)
            found = found if spare is None else spare
            c, t = ([k for k, _ in bins].count(k) for k in ("critical", "tiny"))
            if (
                algorithm == ROBUST
                and size <= room
                and c + t
                and F(c, c + t) < min(predicted, alpha)
            ):
                kind = "critical"
        if found is None:
            bins.append((kind, found := []))
        found.append(item)
    return sorted((held, kind) for kind, held in bins if held)


@pytest.mark.parametrize("algorithm", [FIRST_FIT, RESERVE, ROBUST])
@given(sizes=sixtieths, seed=st.integers())
def test_packings_equal_a_naive_transcription(algorithm, sizes, seed):
    rng = random.Random(seed)
    predicted, alpha = {
        FIRST_FIT: (0, 0),
        RESERVE: (rng.randrange(10), 0),
        ROBUST: (F(rng.randrange(5), 4), F(rng.randrange(6), 5)),
    }[algorithm]
    sizes, room = [F(size, 60) for size in sizes], rng.choice([F(1, 3), F(1, 6), F(2, 7)])
    packing = pack(Items.of(sizes), algorithm, predicted, alpha, room).packing
    held = [
        ([item for item, at in enumerate(packing.bin_of) if at == index], kind)
        for index, kind in enumerate(packing.bins)
    ]
    assert held == naive(sizes, algorithm, predicted, alpha, room)


def fewest_bins(sizes, loads=()):
    if not sizes:
        return len(loads)
    size, *rest = sizes
    options = [(*loads[:i], load + size, *loads[i + 1 :]) for i, load in enumerate((*loads, 0))]
    return min(fewest_bins(rest, option) for option in options if max(option) <= 60)


@given(st.lists(st.integers(8, 45), min_size=1, max_size=8))
def test_the_bracket_holds_the_optimum(sizes):
    lower, upper = bracket(Items(sizes, 60))
    assert -(-sum(sizes) // 60) <= lower <= fewest_bins(sizes) <= upper


def test_the_lower_bound_sees_items_that_cannot_share():
    assert bracket(read_sizes("10x0.8 10x0.25")) == (13, 13)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SortedArray([2, 1]), "not sorted"),
        (lambda: Items.of([F(3, 2)]), "at most 1, not 1.5"),
        (lambda: Items.of([F(1, n) for n in range(1, 500)]), "common denominator"),
        (lambda: ski.rent_or_buy(5, 5, 5, "4", F(3, 2)), "whole number"),
        (lambda: ski.rent_or_buy(5, 5, 5, "5"), "unknown algorithm"),
    ],
)
def test_bad_input_from_python(call, message):
    with pytest.raises(InputError, match=message):
        call()
