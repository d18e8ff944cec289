import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import lutui
from lutui.algorithms.alg import Alg
from lutui.algorithms.alg.lines import REPAIR_I
from lutui.engine.algorithm import Mutant
from lutui.engine.machine.kernels import running
from verifier import api
from verifier.checks.claims import check_claims
from verifier.cli import reporting
from verifier.engines import engine_with
from verifier.fuzz import campaign
from verifier.fuzz.attack import Plan
from verifier.mutants import hunt
from verifier.shrink import shrink
from verifier.subject import Subject, declared_mutants

HALFWAY = f"{Path(__file__).parents[2] / 'examples' / 'mine.py'}:Halfway"


def fuzz(cli, *args):
    result = cli("verify", "fuzz", "--workers", 1, "--json", *args)
    return result, {claim["id"]: claim for claim in result.json["claims"]}


@pytest.mark.parametrize("seed", range(20))
def test_no_seed_raises_a_false_alarm(seed):
    report = api.fuzz(cases=186, seed=seed)
    assert {finding.verdict for finding in report.findings} == {"held"}
    assert all(report.figures["lines"].values())


def test_the_seed_comes_first_and_workers_change_nothing(cli):
    alone, _ = fuzz(cli, "--cases", 200, "--seed", 7)
    assert alone.err.startswith("Seed 7\n")
    assert alone.json["cases"] == 200
    assert fuzz(cli, "--cases", 200, "--seed", 7, "--workers", 2)[0].json == alone.json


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
    result, claims = fuzz(cli, "--cases", 400, "--algorithm", *args)
    assert (result.status, claims[claim]["verdict"]) == (1, "refuted")
    witness = lutui.read(claims[claim]["witness"])
    assert witness.n <= items and len(witness) <= requests
    assert " > " in witness.witness.broken
    again = cli(*claims[claim]["replay"].split()[1:], "--json")
    assert again.status == 1
    assert {c["id"]: c["verdict"] for c in again.json["claims"]}[claim] == "refuted"
    assert "invariant" not in claims


def test_a_true_bound_of_ones_own_holds(cli):
    result, claims = fuzz(cli, "--cases", 200, "--algorithm", "mtf", "--smooth", 2, "--robust", 2)
    assert result.status == 0
    assert {id: claim["verdict"] for id, claim in claims.items()} == {
        "smoothness": "held",
        "robustness": "held",
        "competitive": "held",
    }


def test_short_lists_make_robustness_vacuous(cli):
    result, claims = fuzz(cli, "--cases", 186, "-n", 9, "--eps", "1/3")
    assert (result.status, claims["robustness"]["verdict"]) == (0, "vacuous")


def test_a_branch_never_reached_or_a_bound_that_never_bit_is_not_held():
    plan, subject = Plan(Subject.named()), Subject.named()
    evidence = campaign.play(plan, campaign.Round(0, "random", 8))
    claims = subject.claims
    assert evidence.conclusion(subject, claims["invariant"], paid=False).verdict == "held"
    assert evidence.conclusion(subject, claims["invariant"], paid=True).verdict == "inconclusive"
    evidence.lines -= Counter({REPAIR_I: 10**9})
    assert "line 3.3" in evidence.conclusion(subject, claims["per-request"], paid=False).detail
    assert evidence.verdicts["robustness", "held"]
    assert evidence.conclusion(subject, claims["robustness"], paid=False).verdict == "inconclusive"


@pytest.mark.parametrize("name", list(declared_mutants()))
def test_every_mutant_is_caught_with_a_witness(cli, name):
    finding = shrink(Subject.named(f"mutant:{name}"), hunt(name, seed=0)[0], seconds=2)
    lutui.write(finding.witness, "witness.jsonl")
    assert cli("verify", "trace", "witness.jsonl").status == 1
    assert cli("verify", "trace", "witness.jsonl", "--algorithm", "alg").status == 0


def test_an_unchanged_copy_of_the_engine_is_not_caught(cli, monkeypatch):
    same = Mutant("nothing", "algorithms.alg.algorithm1", "if x > lists.k:", "if lists.k < x:")
    monkeypatch.setattr("verifier.mutants.CASES", 60)
    for module in ("mutants", "subject"):
        monkeypatch.setattr(f"verifier.{module}.declared_mutants", lambda: {"same": (Alg(), same)})
    result = cli("verify", "mutants")
    assert result.status == 3 and "not caught: same" in result.out


def test_a_pattern_that_no_longer_matches_is_an_error():
    with pytest.raises(LookupError):
        engine_with(Mutant("stale", "algorithms.alg.algorithm1", "no such line", ""))


def test_ctrl_c_keeps_what_was_found(cli, monkeypatch):
    def interrupted(job):
        for report in job:
            yield report
            if report.exit_status == 1:
                raise KeyboardInterrupt

    follow = reporting._followed
    monkeypatch.setattr(reporting, "_followed", lambda job: follow(interrupted(job)))
    result, claims = fuzz(cli, "--algorithm", "pred", "--seconds", 600)
    assert (result.status, result.json["finished"]) == (1, False)
    assert cli("verify", "trace", claims["robustness"]["witness"]).status == 1


def test_a_witness_that_cannot_be_saved_does_not_hide_the_verdict(cli):
    Path("lutui-witnesses").symlink_to("nowhere/folder")
    result, claims = fuzz(cli, "--algorithm", "pred", "--cases", 30)
    assert (result.status, claims["robustness"]["witness"]) == (1, None)
    assert "No trace was saved" in result.err


def test_a_repair_that_never_ends_is_reported(cases):
    test = "breaks_ii(lists, red + 1)"
    endless = Mutant(
        "endless", "algorithms.alg.algorithm1", f"if {test}:", f"while {test} or swaps:"
    )
    subject = Subject("endless", Alg(), endless)
    with running("plain"):
        found = check_claims(
            subject, subject.scenario(lutui.read(cases / "free-long.jsonl"))
        ).findings
    assert found["conformance"].verdict == "refuted"
    assert "had not ended" in found["conformance"].detail


def test_a_campaign_that_refutes_nothing_leaves_no_files(tmp_path):
    command = [sys.executable, "-m", "lutui", "verify", "fuzz", "--cases", "60", "--workers", "1"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode in (0, 3)
    assert not list(tmp_path.iterdir())
