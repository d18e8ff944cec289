from fractions import Fraction
from functools import partial
from pathlib import Path

import pytest

from verifier import api
from verifier.cli import output
from verifier.modes.exhaustive import verify_exhaustively
from verifier.states.graph import Limits
from verifier.subject import Subject, declared_mutants


def verify(cli, *args):
    result = cli("verify", *args, "--json")
    return result, {claim["id"]: claim for claim in result.json["claims"]}


@pytest.mark.parametrize(
    ("n", "eps", "free", "paid"),
    [
        (3, "1/2", 7, 8),
        (5, "1/2", 233, 432),
        (6, "1/3", 1_410, 2_880),
        (8, "1/3", 236_946, 777_600),
    ],
)
def test_the_state_counts(cli, n, eps, free, paid):
    for flags, states in (([], free), (["--paid"], paid)):
        result, claims = verify(cli, "exhaustive", "-n", n, "--eps", eps, *flags)
        assert (result.status, result.json["states"]) == (0, states)
        assert {claim["verdict"] for claim in claims.values()} == {"proved"}
        assert ("smoothness" in claims) == (not flags)


@pytest.mark.parametrize(
    ("n", "eps", "per_request", "free", "paid"),
    [
        (3, "1/2", "2", "8/5", "28/17"),
        (5, "1/2", "7/3", "5/3", "2"),
        (6, "1/3", "5/3", "3/2", "28/17"),
    ],
)
def test_the_worst_cases_and_the_traces_that_show_them(cli, n, eps, per_request, free, paid):
    for flags, long_run in (([], free), (["--paid"], paid)):
        result = cli("verify", "worst-case", "-n", n, "--eps", eps, "--json", *flags).json
        assert (result["per_request"], result["long_run"]) == (per_request, long_run)
        costs = cli("run", result["traces"]["worst-long-run"], "--algorithms", "alg,pred", "--json")
        alg, pred = (entry["cost"] for entry in costs.json["results"].values())
        assert alg / pred == pytest.approx(float(Fraction(long_run)), rel=0.05)
        _, claims = verify(cli, "trace", result["traces"]["worst-request"])
        bound = 1 + 6 * Fraction(eps)
        assert claims["per-request"]["closest"] == pytest.approx(Fraction(per_request) / bound)


def test_the_exact_ratio_does_not_depend_on_the_first_guess(cli, monkeypatch):
    monkeypatch.setattr("verifier.states.long_run.SWEEPS", 0)
    assert cli("verify", "worst-case", "-n", 5, "--eps", "1/2", "--json").json["long_run"] == "5/3"


def test_an_unfinished_search_proves_nothing():
    reports = verify_exhaustively(Subject.named(), 8, 3, paid=False)
    for report in (next(reports), next(reports)):
        assert {finding.verdict for finding in report.findings} == {"inconclusive"}


def test_a_list_no_longer_than_one_over_eps_exercises_nothing(cli):
    result, claims = verify(cli, "exhaustive", "-n", 4)
    assert (result.json["states"], claims["invariant"]["verdict"]) == (24, "vacuous")


@pytest.mark.parametrize(
    ("mutant", "flags", "claim"),
    [
        ("no-2.3", [], "invariant"),
        ("free-2.3", [], "conformance"),
        ("always-2.1", ["--paid"], "invariant"),
    ],
)
def test_a_wrong_alg_is_refuted_with_a_witness(cli, mutant, flags, claim):
    options = "-n", 5, "--eps", "1/2", "--algorithm", f"mutant:{mutant}"
    result, claims = verify(cli, "exhaustive", *options, *flags)
    assert (result.status, claims[claim]["verdict"]) == (1, "refuted")
    assert "proved" not in {claim["verdict"] for claim in claims.values()}
    assert cli("verify", "trace", claims[claim]["witness"]).status == 1


def test_other_policies_have_worst_cases_too(cli):
    # On n items MTF is (2 − 2/(n+1))-competitive, and no better.
    result = cli("verify", "worst-case", "-n", 3, "--algorithm", "mtf", "--json").json
    assert (result["per_request"], result["long_run"]) == ("3", "3/2")
    assert (
        verify(cli, "exhaustive", "-n", 3, "--algorithm", "pred")[1]["smoothness"]["verdict"]
        == "proved"
    )
    assert (
        verify(cli, "exhaustive", "-n", 3, "--algorithm", "mtf")[1]["per-request"]["verdict"]
        == "refuted"
    )


@pytest.mark.parametrize("clock", ["request.number", "next(TICKS)", "random.randrange(1001)"])
def test_a_policy_that_depends_on_more_than_its_state_is_never_proved(cli, monkeypatch, clock):
    monkeypatch.setattr("verifier.states.explore.THOROUGH_LIMITS", Limits(500))
    Path("late.py").write_text(
        "import random\n"
        "TICKS = iter(range(10**9))\n"
        "class Late:\n"
        "    def serve(self, request):\n"
        f"        if {clock} < 1000:\n"
        "            request.move_to(request.predicted_position)\n"
    )
    result, claims = verify(cli, "exhaustive", "-n", 3, "--algorithm", "late.py:Late")
    assert (result.status, claims["smoothness"]["verdict"]) == (3, "inconclusive")


@pytest.mark.parametrize(
    "draw", ["np.random.default_rng().random()", "secrets.randbelow(10**9)", "RNG.random()"]
)
def test_a_policy_with_its_own_generator_is_never_proved(cli, draw):
    Path("own.py").write_text(
        "import random, secrets, numpy as np\n"
        "RNG = random.Random()\n"
        "class Own:\n"
        "    def serve(self, request):\n"
        f"        request.move_to(1 if {draw} else request.position)\n"
    )
    _, claims = verify(cli, "exhaustive", "-n", 3, "--algorithm", "own.py:Own", "--robust", 2)
    assert claims["robustness"]["verdict"] == "inconclusive"
    assert "request.coin" in claims["robustness"]["detail"]


def test_a_state_that_is_reached_again_later_is_not_taken_for_the_earlier_one(monkeypatch):
    class Early:
        """It wastes 4 swaps on request 1 or 2, but never on both."""

        stage = 0

        def serve(self, request):
            waste = request.item == "2" and self.stage == 1  # the long way to stage 2
            if self.stage < 2:
                self.stage = 2 if request.item == "2" else 1
            elif self.stage == 2:
                self.stage, waste = 3, request.number == 2
            for _ in range(4 * waste):
                request.swap(2)

    monkeypatch.setattr("verifier.states.explore.MAX_DEPTH", 20)
    [finding] = api.exhaustive(Early, n=2, robust=2, additive=4).findings
    assert finding.verdict == "inconclusive"


def test_with_coins_a_short_witness_does_not_hide_that_the_excess_grows():
    report = api.exhaustive("mtf-eps", n=3, eps="1/2", robust=1.2)
    growth = report.figures["repeated"]["robustness"]
    assert growth["excess"] == "grows" and growth["cycle"]


def test_a_failure_that_does_not_happen_again_refutes_nothing(tmp_path):
    done = tmp_path / "done"

    class Once:
        def serve(self, request):
            if not done.exists():  # state that no copy has
                done.touch()
                for _ in range(9):
                    request.swap(2)

    [finding] = api.exhaustive(Once, n=2, robust=2.5).findings
    assert finding.verdict == "inconclusive"


@pytest.mark.parametrize("side", [True, False])
def test_tossing_until_one_side_comes_up_is_no_illegal_move(side):
    class Waits:
        def serve(self, request):
            while request.coin(0.5) != side:
                pass

    [finding] = api.exhaustive(Waits, n=2, robust=1.5).findings
    assert (finding.verdict, "too many coins" in finding.detail) == ("inconclusive", True)


def test_a_chance_may_be_written_as_a_float():
    def ratio(chance):
        class Sometimes:
            def serve(self, request):
                request.move_to(1 if request.coin(chance) else request.position)

        return api.worst_case(Sometimes, n=2).figures["long_run"]

    assert ratio(1 - 1 / 3) == ratio(Fraction(2, 3)) != ratio(False)


def test_the_lower_bound_families_trade_smoothness_for_robustness(cli):
    result = cli("verify", "lower-bounds", "--json").json
    for kind, family, ratio in (
        ("deterministic", "thrifty", "to_opt_at_least"),
        ("randomized", "doubling", "to_opt"),
    ):
        rows = [row for row in result[kind] if row["algorithm"] == family]
        assert len(rows) >= 4
        for row in rows:
            assert row["to_pred"] <= 1 + Fraction(row["eps"])
            assert row[ratio] > 0.9 * row["curve"]
        # It grows as the lower bound does, after a constant.
        rise = (rows[-1][ratio] - rows[0][ratio]) / (rows[-1]["curve"] - rows[0]["curve"])
        assert 0.6 < rise < 1.6
    assert {row["algorithm"] for row in result["deterministic"]}.isdisjoint({"alg", "bit"})
    assert {row["to_opt"] for row in result["randomized"] if row["algorithm"] == "alg"} == {120}


def noting(reports, as_json, report, paths):
    reports.append(report)
    return as_json(report, paths)


def test_the_default_suite_proves_the_main_claims_on_one_screen(cli, capfd, monkeypatch):
    monkeypatch.setattr("verifier.modes.suite.cases_in_first_pass", lambda plan: 100)
    monkeypatch.setattr("verifier.modes.suite._rivals", lambda subject: ["transpose"])
    few = dict(list(declared_mutants().items())[:2])
    monkeypatch.setattr("verifier.modes.mutants.declared_mutants", lambda: few)
    printed = []
    monkeypatch.setattr("verifier.cli.output.as_json", partial(noting, printed, output.as_json))
    result, claims = verify(cli, "--workers", 1)
    assert result.status == 0
    output.print_report(*printed)
    lines = capfd.readouterr().out.splitlines()
    assert len(lines) < 35 and "invariant  |INV| < ε·x" in "".join(lines[:3])
    main = [
        claims[id]["verdict"] for id in ("invariant", "per-request", "smoothness", "robustness")
    ]
    assert main == ["proved"] * 4
    for id in ("mutants", "opt-bracket", "users-coins", "transpose: conformance"):
        assert claims[id]["verdict"] == "held"
    assert any(claim["erratum"] and claim["verdict"] == "refuted" for claim in claims.values())
