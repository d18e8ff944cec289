from fractions import Fraction
from pathlib import Path

import pytest

import lutui
from verifier import api
from verifier.modes.proof import _Proofs, proof_of
from verifier.proofs import prover
from verifier.proofs.logic import Lemma, StepFailed
from verifier.subject import Subject, declared_mutants

HALFWAY = f"{Path(__file__).parents[2] / 'examples' / 'mine.py'}:Halfway"


def is_in_proved_text(name):
    subject = Subject.named(f"mutant:{name}")
    proof = proof_of(subject)
    return proof is not None and proof.module == subject.mutant.module


def verdicts(report):
    return {finding.claim.id: finding.verdict for finding in report.findings}


def test_every_theorem_is_proved_and_every_step_is_reached_by_a_real_run(cli):
    result = cli("verify", "proof", "--json")
    claims = {claim["id"]: claim for claim in result.json["claims"]}
    assert result.status == 0 and {claim["verdict"] for claim in claims.values()} == {"proved"}
    assert claims.keys() >= {
        *("invariant", "repairs-end", "algorithm-2", "swaps-2.3", "swaps-3.3", "position"),
        *("per-request", "per-request-sharp", "robustness", "robustness-sharp", "robustness-paid"),
        *("mtf: competitive", "mtf-eps: competitive", "thrifty: t2", "thrifty: fact-3"),
        *("thrifty: smoothness", "hedge: h2", "hedge: robustness", "lazy-step"),
    }
    assert "every ε" in claims["invariant"]["scope"]
    assert "only for free" in claims["robustness"]["scope"]
    assert all(step["paths"] and step["real_cases"] for step in result.json["steps"])


def test_ski_rental_is_proved_but_for_the_errata():
    findings = api.proof("ski").findings
    assert len(findings) > 3
    assert all(each.verdict == "proved" and not each.claim.erratum for each in findings)


@pytest.mark.parametrize("name", list(filter(is_in_proved_text, declared_mutants())))
def test_a_wrong_version_loses_its_proof_at_a_named_step_with_a_state(name):
    report = api.proof(f"mutant:{name}")
    lost = [finding.detail for finding in report.findings if finding.verdict != "proved"]
    assert report.exit_status == 3 and "“" in lost[0] and " = " in lost[0]


@pytest.mark.parametrize(
    "name", ["distance-ignores-swaps", pytest.param("no-2.3", marks=pytest.mark.slow)]
)
def test_a_bug_outside_the_proved_text_gets_no_proof(name):
    assert "proved" not in verdicts(api.proof(f"mutant:{name}")).values()


@pytest.mark.parametrize(
    ("algorithm", "options", "verdict"),
    [
        ("mtf", {"robust": 2}, "proved"),
        ("mtf", {"robust": "1.99"}, "inconclusive"),
        ("mtf", {"smooth": "2+eps"}, "proved"),
        ("mtf-eps", {"robust": "1/eps"}, "proved"),
        ("mtf-eps", {"robust": "sqrt(1/eps)"}, "inconclusive"),
        ("mtf-eps", {"robust": 4, "eps": "1/4"}, "proved"),
        ("mtf-eps", {"robust": 4, "eps": "1/5"}, "inconclusive"),
        ("mtf-eps", {"robust": 4}, "inconclusive"),
        pytest.param("alg", {"robust": "2/eps^2"}, "proved", marks=pytest.mark.slow),
        pytest.param("alg", {"smooth": "1+4eps"}, "inconclusive", marks=pytest.mark.slow),
        ("thrifty", {"robust": "15/eps"}, "proved"),
        ("thrifty", {"smooth": "1+eps/2"}, "inconclusive"),
        ("hedge", {"robust": "25+3*ln(1/eps)"}, "proved"),
        ("hedge", {"robust": "24+3*ln(1/eps)"}, "inconclusive"),
    ],
)
def test_a_users_bound_is_proved_just_if_it_follows(algorithm, options, verdict):
    id = "smoothness" if "smooth" in options else "robustness"
    assert verdicts(api.proof(algorithm, **options))[id] == verdict


@pytest.mark.parametrize("algorithm", ["bit", HALFWAY])
def test_an_algorithm_without_a_proof_is_refused(algorithm):
    with pytest.raises(lutui.InputError, match="there are proofs for alg"):
        api.proof(algorithm)


def failure_of(argue, *samples):
    return _Proofs()._failure(Lemma("lemma", argue, lambda: samples))


def test_a_step_that_no_run_reaches_is_not_proved():
    def argue(logic):
        x = logic.integer("x")
        if x > 9:
            logic.prove("large", x > 5)

    assert "may be vacuous" in failure_of(argue, {"x": 1})
    assert failure_of(argue, {"x": 10}) is None


def test_contradictory_hypotheses_prove_nothing():
    def argue(logic):
        x = logic.integer("x")
        logic.assume("nonsense", (x > 1) & (x < 1))
        logic.prove("anything", x == 7)

    assert "the hypothesis “nonsense” is false on a real run" in failure_of(argue, {"x": 7})


def test_a_step_that_is_true_only_of_the_samples_fails_with_a_counterexample():
    def argue(logic):
        x = logic.real("x")
        logic.assume("positive", x > 0)
        logic.prove("a square is larger", x * x >= x)

    assert "fails with x = " in failure_of(argue, {"x": Fraction(2)})


def test_a_solver_that_gives_up_proves_nothing(monkeypatch):
    monkeypatch.setattr(prover, "ARITHMETIC_LIMIT", 1)

    def argue(logic):
        x, y = logic.real("x"), logic.real("y")
        logic.prove("a square", x * x + y * y >= 2 * x * y)

    with pytest.raises(StepFailed, match="could not decide the step “a square”"):
        prover.Prover(Lemma("lemma", argue, list))
