import re
import shlex
from fractions import Fraction
from itertools import product
from math import ceil, floor
from pathlib import Path

import pytest

from lutui.advice import binpack, search, ski
from lutui.advice.binpack import FIRST_FIT, RESERVE, ROBUST, Items, Packing, SizeClass
from verifier.advice import check, check_packing, check_search, check_ski
from verifier.report import Verdict


@pytest.fixture(scope="module")
def report():
    return check()


def refuted(findings):
    return {f.claim.id for f in findings if f.verdict is Verdict.REFUTED and not f.claim.erratum}


def test_the_errata_are_refuted_and_the_rest_stands(report):
    assert report.exit_status == 0
    assert sum(finding.claim.erratum for finding in report.findings) == 4
    for finding in report.findings:
        standing = Verdict.HELD if finding.claim.id.startswith("pack") else Verdict.PROVED
        assert finding.verdict is (Verdict.REFUTED if finding.claim.erratum else standing)


def test_every_bound_is_nearly_reached(report):
    assert min(f.closest for f in report.findings if f.closest is not None) > 0.9


def test_each_witness_fails_again_when_replayed(report, cli):
    witnessed = [finding for finding in report.findings if finding.replay]
    assert len(witnessed) == 4
    for finding in witnessed:
        outcome = cli(*shlex.split(finding.replay)[1:], "--json")
        standings = {bound["id"]: bound["standing"] for bound in outcome.json["bounds"]}
        assert (outcome.status, standings[finding.claim.id]) == (0, "over")


def test_the_manual_has_every_claim_with_its_verdict(report):
    manual = (Path(__file__).parents[2] / "docs" / "advice.md").read_text(encoding="utf-8")
    for finding in report.findings:
        assert re.search(rf"^\| `{finding.verdict}` \| .*`{finding.claim.id}`", manual, re.M)


def test_algorithms_2_to_4_keep_their_bounds_up_to_a_price_of_30():
    for price in range(1, 31):
        settings = [("2", 0), ("3", 0), *(("4", k) for k in (1, (price + 1) // 2, price))]
        for days, (name, trust) in product(range(1, 2 * price + 2), settings):
            for predicted in (price - 1, price, days):
                checks = ski.rent_or_buy(price, days, predicted, name, trust).checks()
                assert checks and not any(each.refutes for each in checks)


def keeps_p_in_the_range(probe, n, p):
    way = probe(p)
    return search.binary_search(probe, *((p, n) if way > 0 else (1, p))) if way else p


def walks(probe, n, p):
    while way := probe(p):
        p += way
    return p


@pytest.mark.parametrize(
    ("name", "wrong", "claim"),
    [
        ("1", keeps_p_in_the_range, "search-robustness"),
        ("1", search.no_advice, "search-consistency"),
        ("1", lambda probe, n, p: probe(p) * 0 + p, "search-finds"),
        ("doubling", walks, "search-doubling"),
        ("doubling", search.from_prediction, "search-doubling"),
        ("binary", lambda probe, n, p: search.binary_search(probe, 2, n), "search-finds"),
        ("binary", lambda probe, n, p: search.from_prediction(probe, n, 1), "search-binary"),
    ],
)
def test_a_wrong_search_is_caught(name, wrong, claim):
    assert claim in refuted(check_search(search.ALGORITHMS | {name: wrong}, longest=17))


@pytest.mark.parametrize(
    ("name", "wrong", "claim"),
    [
        ("no-advice", lambda b, p, _: b + 1, "ski-no-advice"),
        ("2", lambda b, p, _: 1 if p >= b - 1 else None, "ski2-consistency"),
        ("2", lambda b, p, _: 1 if p >= b else 3 * b, "ski2-robustness"),
        ("3", ski.trusting, "ski3-robustness"),
        ("3", lambda b, p, _: 1 if p >= b else b + 1, "ski3-improves"),
        ("4", lambda b, p, k: k + 1 if p >= b else b, "ski4-consistency"),
        ("4", lambda b, p, k: max(k - 1, 1) if p >= b else b, "ski4-robustness"),
        ("7", lambda b, p, a: ceil(b * a if p >= b else b / (1 - a)), "ski7-consistency"),
        ("7", lambda b, p, a: ceil(b * (1 - a)) if p >= b else b, "ski7-renting"),
        ("7", lambda b, p, a: ceil(b * (1 - a)) if p >= b else max(b - 1, 1), "ski7-short-season"),
        ("7", lambda b, p, a: ceil(b * (1 - a)) if p >= b else floor(b / (1 - a)), "ski7-renting"),
    ],
)
def test_a_wrong_ski_rule_is_caught(name, wrong, claim):
    assert claim in refuted(check_ski(ski.ALGORITHMS | {name: wrong}, dearest=5))


def next_fit(items, *advice):
    packing, free = Packing(), 0
    for size in items.sizes:
        if size > free:
            index, free = packing.open(SizeClass.MIXED), items.capacity
        free -= size
        packing.bin_of.append(index)
    return packing


def overfills(items, *advice):
    return binpack.first_fit(Items(items.sizes, items.capacity + 1))


def reserves_nothing(items, c, alpha, room):
    return binpack.reserve_critical(items, 0, alpha, room)


def reserves_too_little_room(items, c, alpha, room):
    return binpack.reserve_critical(items, c, alpha, Fraction(1, 6))


def trusts_fully(items, r, alpha, room):
    return binpack.robust_reserve_critical(items, r, 1, room)


def never_trusts(items, r, alpha, room):
    return binpack.robust_reserve_critical(items, r, 0, room)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "wrong", "claim"),
    [
        (FIRST_FIT, next_fit, "pack-first-fit"),
        (FIRST_FIT, overfills, "pack-feasible"),
        (RESERVE, reserves_nothing, "pack5"),
        (RESERVE, reserves_too_little_room, "pack5"),
        (ROBUST, trusts_fully, "pack6-robustness"),
        (ROBUST, never_trusts, "pack6-consistency"),
    ],
)
def test_a_wrong_packer_is_caught(name, wrong, claim):
    assert claim in refuted(check_packing(0, binpack.ALGORITHMS | {name: wrong}))


def test_a_constant_excess_refutes_no_asymptotic_bound():
    def wastes_five_bins(items, *advice):
        packing = binpack.reserve_critical(items, *advice)
        packing.bins += [SizeClass.TINY] * 5
        return packing

    findings = check_packing(0, binpack.ALGORITHMS | {RESERVE: wastes_five_bins})
    assert {f.claim.id: f.verdict for f in findings}["pack5"] is Verdict.INCONCLUSIVE
