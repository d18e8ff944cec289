import subprocess
import sys
from collections import Counter
from fractions import Fraction
from pathlib import Path

import pytest

import lutui
from lutui.algorithms.alg.lists import REPAIR_I
from lutui.engine.claims import Base
from verifier import api
from verifier.cli import main
from verifier.cli.output import settings_line
from verifier.fuzz.cases import Plan, Round
from verifier.fuzz.search import worst_found
from verifier.modes import suite
from verifier.modes.fuzz import run_round
from verifier.report import Report
from verifier.subject import Subject

HALFWAY = f"{Path(__file__).parents[2] / 'examples' / 'mine.py'}:Halfway"
OWN = f"{Path(__file__).parent / 'policies.py'}:"


def fuzzed_round(spec, family, cases, first=0, seed=0, **bounds):
    subject = Subject.named(OWN + spec if spec[0].isupper() else spec, **bounds)
    return subject, run_round(Plan(subject, seed, paid=False), Round(0, family, cases, first))


def fuzz(cli, *args):
    result = cli("verify", "fuzz", "--workers", 1, "--json", *args)
    return result, {claim["id"]: claim for claim in result.json["claims"]}


@pytest.mark.slow
@pytest.mark.parametrize(("algorithm", "seed"), [("alg", 1), ("thrifty", 3), ("hedge", 4)])
def test_no_seed_raises_a_false_alarm(algorithm, seed):
    report = api.fuzz(algorithm, cases=150, seed=seed)
    assert {finding.verdict for finding in report.findings} == {"held"}
    assert all(report.figures["lines"].values())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "ratio"),
    [
        *(("mtf", 1.95), ("timestamp", 1.95), ("bit", 1.6), ("comb", 1.5)),
        *(("Mtf", 1.95), ("Timestamp", 1.95), ("Bit", 1.5), ("Comb", 1.4)),
        *(("transpose", 20), ("frequency", 20), ("Transpose", 20), ("Frequency", 20)),
        ("thrifty", "1/eps"),
    ],
)
def test_the_search_refutes_a_ratio_that_is_too_low(spec, ratio):
    subject, evidence = fuzzed_round(spec, "search against robustness", 2, robust=ratio)
    assert evidence.refuted[:1] == ["robustness"]
    if spec != "Bit":  # whose sample takes seconds
        again = api.check_trace(evidence.closest["robustness"].witness, subject.name)
        assert again.exit_status == 1


@pytest.mark.parametrize(
    ("spec", "ratio", "share"),
    [("mtf", 2, 0.99), ("timestamp", 2, 0.99), ("bit", 1.75, 0.9), ("comb", 1.6, 0.9)],
)
def test_the_search_comes_near_a_true_ratio_and_raises_no_alarm(spec, ratio, share):
    _, evidence = fuzzed_round(spec, "search against competitive", 2)
    assert "competitive" not in [*evidence.refuted, *evidence.suspected]
    assert evidence.closest["competitive"].closest > share


@pytest.mark.parametrize(("model", "ratio"), [("full", Fraction(3, 2)), ("partial", 2)])
def test_the_worst_ratio_found_for_mtf_on_three_items_is_the_known_one(model, ratio):
    worst = worst_found(Subject.named("mtf", cost_model=model), Base.OPT, 2, 0.2, n=3)
    assert ratio * 0.99 < worst.ratio <= ratio and worst.trace.n == 3


@pytest.mark.parametrize(
    ("spec", "family", "index", "claim"),
    [
        ("Follows:items=100", "far", 0, "smoothness"),
        ("Follows:place=2000", "far", 0, "smoothness"),
        ("Follows:requests=30000", "far", 2, "smoothness"),
        ("Follows:k=13", "every ε", 22, "smoothness"),
        ("Tires:items=2000", "far", 1, "robustness"),
        ("Tires:requests=5000", "far", 3, "robustness"),
        ("Tires:k=17", "every ε", 31, "robustness"),
    ],
)
def test_a_class_that_goes_wrong_only_far_out_is_refuted(spec, family, index, claim):
    bounds = {"smooth": "1+6eps"} if claim == "smoothness" else {"robust": "3/eps^2"}
    assert claim in fuzzed_round(spec, family, 1, index, **bounds)[1].refuted


def test_a_rare_and_ruinous_coin_is_refuted_among_others():
    _, evidence = fuzzed_round("RarelyRuinous:odds=200,swaps=4000000", "every ε", 1, 24, robust=2)
    assert evidence.refuted == ["robustness"]


def test_each_claim_states_its_own_coverage(cli):
    result, claims = fuzz(cli, "--cases", 30, "--algorithm", "hedge")
    for claim in (claim for claim in claims.values() if claim["verdict"] == "held"):
        coverage = claim["reach"]
        assert (
            f"list {coverage['longest_list']:,}, longest trace {coverage['longest_trace']:,}"
            in claim["scope"]
        )
        assert f"eps={coverage['eps'][0]} to {coverage['eps'][-1]}" in claim["scope"]
        assert coverage["cases"] < result.json["cases"]
    assert claims["smoothness"]["verdict"] == "held"
    assert "items" not in settings_line(Report(figures=result.json))


def test_no_eps_is_stated_for_an_algorithm_that_ignores_it(cli):
    result = cli(
        "verify", "fuzz", "--algorithm", "mtf", "--robust", 2, "--cases", 30, "--workers", 1
    )
    assert result.status == 0 and "eps" not in result.out and "ε" not in result.out


def test_one_fault_is_reported_once_with_what_was_expected(cli):
    result = cli("verify", "fuzz", "--algorithm", "mutant:no-2.3", "--cases", 10, "--workers", 1)
    assert result.status == 1 and result.out.count("✗") == 1
    assert "expected a move" in result.out and "but got" in " ".join(result.out.split())
    assert "Inputs" not in result.out and len(result.out.splitlines()) < 40


def test_the_first_pass_has_every_eps():
    _, evidence = fuzzed_round("alg", "every ε", 38)
    for claim in ("smoothness", "robustness"):
        assert evidence.coverage[claim].ks == set(range(2, 21))


def test_a_sample_above_the_bound_keeps_a_claim_from_holding(monkeypatch):
    monkeypatch.setattr("verifier.checks.totals.MOST_RUNS", 200)
    subject, evidence = fuzzed_round("bit", "search against robustness", 2, robust=1.6)
    evidence.merge(fuzzed_round("bit", "bad prediction", 1, robust=3)[1])
    found = evidence.conclusion(subject, subject.claims["robustness"], paid=False)
    assert evidence.coverage["robustness"].cases
    assert found.verdict == "inconclusive" and "too few" in found.detail


def test_a_proof_under_way_does_not_undo_a_verdict():
    subject = Subject.named()
    fuzzed = api.fuzz(cases=100)
    under_way = next(suite.verify_exhaustively(subject, 8, 3, paid=True))
    assert "inconclusive" in {finding.verdict for finding in under_way.findings}
    joined = suite._joined(subject, 0, {"fuzz": fuzzed, "exhaustive": under_way})
    assert {finding.verdict for finding in joined.findings} == {"held"}


def test_a_bound_that_any_list_meets_is_not_proved(cli):
    args = "-n", 4, "--eps", "1/2", "--algorithm", f"{OWN}Follows:items=0", "--json"
    claims = cli("verify", "exhaustive", *args).json["claims"]
    assert {claim["id"]: claim["verdict"] for claim in claims}["smoothness"] == "vacuous"


def test_the_seed_comes_first_and_workers_change_nothing(cli):
    alone, _ = fuzz(cli, "--cases", 30, "--seed", 7)
    assert alone.err.startswith("Seed 7\n")
    assert alone.json["cases"] == 30
    assert fuzz(cli, "--cases", 30, "--seed", 7, "--workers", 2)[0].json == alone.json


@pytest.mark.slow
@pytest.mark.parametrize(
    ("args", "claim", "items", "requests"),
    [
        (["pred"], "robustness", 30, 30),
        (["mtf", "--eps", "1/10"], "smoothness", 6, 12),
        (["mtf", "--smooth", "1+2eps"], "smoothness", 6, 12),
        (["bit", "--eps", "1/20"], "smoothness", 12, 12),
        (["mtf-eps", "--eps", "1/10", "--smooth", "100", "--robust", "7"], "robustness", 100, 40),
        ([HALFWAY, "--smooth", "1"], "smoothness", 4, 6),
    ],
)
def test_a_refutation_is_small_and_fails_again(cli, args, claim, items, requests):
    result, claims = fuzz(cli, "--cases", 12, "--algorithm", *args)
    assert (result.status, claims[claim]["verdict"]) == (1, "refuted")
    witness = lutui.read(claims[claim]["witness"])
    assert witness.n <= items and len(witness) <= requests
    assert " > " in witness.witness.broken
    again = cli(*claims[claim]["replay"].split()[1:], "--json")
    assert again.status == 1
    assert {c["id"]: c["verdict"] for c in again.json["claims"]}[claim] == "refuted"
    assert "invariant" not in claims


def test_a_true_bound_of_ones_own_holds(cli):
    result, claims = fuzz(cli, "--cases", 30, "--algorithm", "mtf", "--smooth", 2, "--robust", 2)
    assert result.status == 0
    assert {id: claim["verdict"] for id, claim in claims.items()} == {
        "smoothness": "held",
        "robustness": "held",
        "competitive": "held",
    }


@pytest.mark.slow
def test_short_lists_make_robustness_vacuous(cli):
    result, claims = fuzz(cli, "--cases", 120, "-n", 9, "--eps", "1/3")
    assert (result.status, claims["robustness"]["verdict"]) == (0, "vacuous")


def test_a_branch_never_reached_or_a_bound_never_at_risk_is_not_held():
    plan, subject = Plan(Subject.named()), Subject.named()
    evidence = run_round(plan, Round(0, "random", 8))
    claims = subject.claims
    assert evidence.conclusion(subject, claims["invariant"], paid=False).verdict == "held"
    assert evidence.conclusion(subject, claims["invariant"], paid=True).verdict == "inconclusive"
    evidence.lines -= Counter({REPAIR_I: 10**9})
    assert "line 3.3" in evidence.conclusion(subject, claims["per-request"], paid=False).detail
    assert evidence.verdicts["robustness", "held"]
    assert evidence.conclusion(subject, claims["robustness"], paid=False).verdict == "inconclusive"


def test_ctrl_c_keeps_what_was_found(cli, monkeypatch):
    def interrupted(job):
        for report in job:
            yield report
            if report.exit_status == 1:
                raise KeyboardInterrupt

    run = main._run_until_interrupted
    monkeypatch.setattr(main, "_run_until_interrupted", lambda job: run(interrupted(job)))
    result, claims = fuzz(cli, "--algorithm", "pred", "--seconds", 600)
    assert (result.status, result.json["finished"]) == (1, False)
    assert cli("verify", "trace", claims["robustness"]["witness"]).status == 1


def test_a_witness_that_cannot_be_saved_does_not_hide_the_verdict(cli):
    Path("lutui-witnesses").symlink_to("nowhere/folder")
    result, claims = fuzz(cli, "--algorithm", "pred", "--cases", 30)
    assert (result.status, claims["robustness"]["witness"]) == (1, None)
    assert "No trace was saved" in result.err


def test_fuzzing_that_refutes_nothing_leaves_no_files(tmp_path):
    command = [sys.executable, "-m", "lutui", "verify", "fuzz", "--cases", "10", "--workers", "1"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode in (0, 3)
    assert not list(tmp_path.iterdir())
