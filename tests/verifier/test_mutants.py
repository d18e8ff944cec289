import threading

import pytest

import lutui
from lutui.algorithms.alg import Alg
from lutui.engine.algorithm import Mutant
from lutui.opt import Bracket
from verifier import watchdog
from verifier.checks import QUICK
from verifier.checks.claims import check_claims
from verifier.modes.mutants import first_cases, refutations, refutations_of, results_of
from verifier.mutation import mechanical
from verifier.mutation.engines import StaleMutant, engine_with
from verifier.subject import Subject, declared_mutants


@pytest.mark.parametrize("name", list(declared_mutants()))
def test_every_mutant_is_caught_with_a_witness_that_the_sound_code_passes(name):
    subject, found = Subject.named(f"mutant:{name}"), refutations_of(name, seed=0)[0]
    assert "it raised" not in found.detail
    sound, id = Subject(name, subject.algorithm), found.claim.id
    effort = QUICK._replace(
        reference_items=2e6 if id not in sound.claims else QUICK.reference_items
    )
    seed = found.witness.witness.seed
    again = check_claims(subject, subject.scenario(found.witness, seed=seed), effort, [id])
    assert again.findings[id].verdict == "refuted"
    passed = check_claims(sound, sound.scenario(found.witness, seed=seed), effort, [id])
    assert "refuted" not in {finding.verdict for finding in passed.findings.values()}


@pytest.mark.parametrize(
    "name", ["no-3.3", "hasty-lazy-step", "doubled-opt", "one-toss", "shy-mtf"]
)
def test_a_witness_fails_again_from_its_file(cli, name):
    lutui.write(refutations_of(name, seed=0)[0].witness, "witness.jsonl")
    assert cli("verify", "trace", "witness.jsonl").status == 1
    assert cli("verify", "trace", "witness.jsonl", "--algorithm", "alg").status == 0


@pytest.mark.parametrize("after", [0, 32_768])
def test_an_unchanged_copy_of_the_engine_is_not_caught(after):
    same = Mutant("", "algorithms.alg.algorithm1", "if x > lists.k:", "if lists.k < x:", after)
    cases = first_cases("alg", 0, after)[: 1 if after else 20]
    assert cases and not refutations(Subject("same", Alg(), same), cases)


def test_a_mutant_that_is_not_caught_is_named(cli, monkeypatch):
    monkeypatch.setattr("verifier.modes.mutants.refutations_of", lambda name, *_, **__: [])
    result = cli("verify", "mutants", "--workers", 1)
    assert result.status == 3 and "not caught, or no longer in the source: no-2.2" in result.out


def test_a_pattern_that_no_longer_matches_is_an_error():
    with pytest.raises(StaleMutant):
        engine_with(Mutant("stale", "algorithms.alg.algorithm1", "no such line", ""))


def test_the_lazy_step_is_checked_from_a_built_in_predictor(cli):
    source = "--generate", "zipf:n=12,m=200", "--predictor", "window:w=9"
    args = *source, "--algorithm", "mutant:hasty-lazy-step"
    claims = {c["id"]: c for c in cli("verify", "trace", *args, "--json").json["claims"]}
    assert claims.pop("lazy-step")["verdict"] == "refuted"
    assert {claim["verdict"] for claim in claims.values()} == {"inconclusive"}


def test_a_crossed_bracket_is_never_shown(cli, monkeypatch):
    monkeypatch.setattr("lutui.opt.pairs_bound", lambda trace: 10**9)
    result = cli("run", "zipf")
    assert result.status == 2 and "lower bound" in result.err and "1,000,000" not in result.out
    assert Bracket(3, 5).at_most(3) == (3, 3)


def test_work_that_never_ends_is_given_up(monkeypatch):
    monkeypatch.setattr(watchdog, "TIMEOUT", 0.1)
    done = threading.Event()

    def spin():
        while not done.is_set():
            pass

    try:
        with pytest.raises(watchdog.Stuck):
            watchdog.watched(spin, "it")
    finally:
        done.set()


def test_the_mechanical_changes_to_one_function_are_caught_however_they_act():
    changes = [change for change in mechanical.changes() if change.function == "breaks_i"]
    assert {change.wrong for change in changes} == {
        "return bool(lists.k * get(lists.inv, x) > x)",
        "return bool(lists.k * get(lists.inv, x) < x)",
        "return bool((lists.k + get(lists.inv, x)) >= x)",
    }
    for change in changes:
        assert list(results_of(change, seed=0).values()) == ["caught"] * 3


def test_an_edited_line_leaves_its_mutant_undecided_and_the_report_whole(cli, monkeypatch):
    stale = Mutant("stale", "algorithms.alg.algorithm1", "no such line", "")
    for module in ("modes.mutants", "subject"):
        monkeypatch.setattr(f"verifier.{module}.declared_mutants", lambda: {"old": (Alg(), stale)})
    result = cli("verify", "mutants", "--workers", 1, "--json")
    assert result.status == 3 and "in the source: old" in result.json["claims"][0]["detail"]


def test_a_listed_change_is_excused_only_where_its_reason_applies():
    line = "classical._timestamp", "put(last, item, t + 0)"
    assert mechanical.reason_for(*line, restricted=True, late=True)
    assert mechanical.reason_for(*line, restricted=True, late=False) is None
