"""Exact modes work on copies of a class, and the fuzzer shares processes. Both are checked."""

import runpy
from collections import Counter
from pathlib import Path

import pytest

import lutui
from lutui.support.errors import TooLarge
from verifier import api
from verifier.states.graph import Limits

CLASSES = Path(__file__).parents[1] / "inputs" / "classes"
Sbr = runpy.run_path(CLASSES / "literature.py")["Sbr"]
SEEN = Counter()


def robustness(report):
    return next(finding for finding in report.findings if finding.claim.id == "robustness")


def test_a_view_that_copies_would_break_proves_no_false_bound():
    finding = robustness(api.exhaustive(f"{CLASSES}/third.py:View", n=3, robust="8/5", additive=10))
    assert finding.verdict == "inconclusive" and "no NumPy views" in finding.detail
    with pytest.raises(TooLarge, match="straight run"):
        api.worst_case(f"{CLASSES}/third.py:View", n=3, against="opt")
    plain = api.worst_case(f"{CLASSES}/third.py:Plain", n=3, against="opt")
    assert plain.figures["long_run"] == "9/5"


class Mtf:
    def serve(self, request):
        request.move_to(1)


class TiresLate:
    def serve(self, request):
        SEEN["requests"] += 1
        request.move_to(1 if SEEN["requests"] < 5_000 else request.position)


class TiresOfRuns:
    def serve(self, request):
        SEEN["run"] = SEEN["run"] + 1 if request.position == 1 else 0
        SEEN["tired"] += SEEN["run"] == 30
        request.move_to(request.position if SEEN["tired"] else 1)


def test_a_proof_says_what_it_assumes():
    finding = robustness(api.exhaustive(Mtf, n=3, robust=2))
    assert finding.verdict == "proved" and "acts only on self" in finding.detail


@pytest.mark.parametrize("policy", [TiresLate, TiresOfRuns])
def test_state_in_a_global_that_the_search_never_wakes_is_found(policy):
    assert robustness(api.exhaustive(policy, n=3, robust=2)).verdict == "inconclusive"


class ByRank(Sbr):
    """With `a=1` only the order of the times matters."""

    def __init__(self):
        super().__init__(a=1)

    def state(self):
        times = sorted({0, *(time for pair in self.w.values() for time in pair)})
        return {item: [*map(times.index, self.w[item])] for item in sorted(self.w)}


class Forgetful(ByRank):
    def state(self):
        return ()


@pytest.mark.slow
def test_a_class_with_timestamps_says_which_states_are_equal(monkeypatch):
    monkeypatch.setattr("verifier.states.explore.THOROUGH_LIMITS", Limits(3_000))
    with pytest.raises(TooLarge, match=r"state\(self\)"):
        api.worst_case(Sbr, n=3, against="opt")
    ratios = (
        api.worst_case(a, n=3, against="opt").figures["long_run"] for a in (ByRank, "timestamp")
    )
    assert len(set(ratios)) == 1
    with pytest.raises(TooLarge, match="tell apart"):
        api.worst_case(Forgetful, n=3, against="opt")


def test_a_wrong_state_gives_no_wrong_expectation():
    class Wrong:
        heads = 0

        def serve(self, request):
            self.heads += request.coin(0.5)
            request.move_to(1 if self.heads >= 3 else request.position)

        def state(self):
            return 0

    with pytest.raises(TooLarge, match="tell apart"):
        lutui.compare(lutui.from_keys("c" * 8, "abc"), [Wrong], exact=True)


class SpoiltBySharing:
    """Move-to-front in a process's first run, and a list that never moves in any other."""

    def __init__(self):
        SEEN["runs"] += 1

    def serve(self, request):
        request.move_to(1 if SEEN["runs"] == 1 else request.position)


class FlatteredBySharing(SpoiltBySharing):
    def serve(self, request):
        request.move_to(1 if SEEN["runs"] > 1 else request.position)


@pytest.mark.slow
def test_the_fuzzer_notices_when_sharing_a_process_matters():
    options = {"robust": 2, "n": 12, "eps": "1/2", "cases": 8}
    spoilt, plain = (robustness(api.fuzz(each, **options)) for each in (SpoiltBySharing, Mtf))
    assert (spoilt.verdict, spoilt.scope, spoilt.detail) == ("held", plain.scope, plain.detail)
    assert robustness(api.fuzz(FlatteredBySharing, **options)).verdict == "refuted"
