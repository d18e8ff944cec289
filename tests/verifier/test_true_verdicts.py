"""No verdict may rest on code that does not run, on rounding, or on a check that failed."""

import math
import re
import shlex
from collections import deque
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest

import lutui
from lutui.algorithms.alg import Alg
from lutui.algorithms.alg.reference import AlgReference
from lutui.engine.algorithm import Mutant
from lutui.engine.claims import compared
from verifier import api
from verifier.fuzz.cases import Plan
from verifier.modes.exhaustive import verify_exhaustively
from verifier.modes.fuzz import run_plan
from verifier.subject import Subject

LITERATURE = Path(__file__).parents[1] / "inputs" / "classes" / "literature.py"


def verdicts(report):
    return {finding.claim.id: finding.verdict for finding in report.findings}


def mutated(name, module, right, wrong, **terms):
    return replace(Subject.named(name, **terms), mutant=Mutant("", module, right, wrong))


SERVING_BUGS = {
    "no line 2": ("algorithms.alg.algorithm1", "line_2(lists, access, to, log)", "access, 0"),
    "no line 3": ("algorithms.alg.algorithm1", "    if heads:", "    if False:"),
    "cheap access": ("algorithms.alg.algorithm1", "return access, swaps", "return x, swaps"),
    "wrong outcome": ("algorithms.alg", "outcome == 1", "outcome == 0"),
    "names stay": ("algorithms.alg.lists", "    rotate(lists.item, source, target)", ""),
    "no Algorithm 2": ("algorithms.alg.algorithm2", "if len(dropped) == 0:", "if True:"),
    "one coin a batch": (
        "engine.runner",
        "t, get(outcomes, t), None)",
        "t, get(outcomes, 0), None)",
    ),
}


@pytest.mark.parametrize("bug", SERVING_BUGS)
def test_exhaustive_proves_nothing_of_an_alg_that_serves_otherwise(bug):
    subject = mutated("alg", *SERVING_BUGS[bug])
    n = 5 if bug in ("no line 2", "names stay") else 4
    report = deque(verify_exhaustively(subject, n, 2, bug == "no Algorithm 2"), 1).pop()
    assert verdicts(report)["conformance"] == "refuted"
    assert "proved" not in verdicts(report).values()


@pytest.mark.slow
@pytest.mark.parametrize("bound", ["sqrt(3)", "3^0.5", math.sqrt(3)])
def test_rounding_does_not_refute_a_tight_theorem(bound):
    options = {"robust": bound, "cost_model": "partial"}
    trace = lutui.from_keys("bbb", "ab")  # on which it pays exactly √3, and OPT 1
    report = api.check_trace(trace, f"{LITERATURE}:Reset", **options)
    assert verdicts(report)["robustness"] == "inconclusive"
    assert "rounding" in report.findings[-1].detail
    options["robust"] = "sqrt(3)-0.000001"
    assert api.check_trace(trace, f"{LITERATURE}:Reset", **options).exit_status == 1


def test_rounded_chances_do_not_refute_an_exact_bound():
    class Halfway:
        def serve(self, request):
            if request.coin(math.sqrt(2) / 2) and request.coin(1 / math.sqrt(2)):
                request.move_to(1)

    trace = lutui.from_keys("bb", "ab")
    report = api.check_trace(trace, Halfway, robust="3/2", cost_model="partial")
    assert verdicts(report)["robustness"] == "inconclusive"


@pytest.mark.parametrize(
    ("bound", "verdict"),
    [
        ("sqrt(9/4)", "proved"),
        ("log(8)/2", "proved"),
        ("sqrt(3)*sqrt(3)/2", "inconclusive"),
        ("sqrt(2)*sqrt(2)*3/4", "inconclusive"),
        ("sqrt(2.26)", "proved"),
        ("sqrt(2.24)", "refuted"),
    ],
)
def test_rounding_decides_no_game(bound, verdict):
    report = api.exhaustive("mtf", n=3, robust=bound)  # whose ratio is 3/2
    assert verdicts(report)["robustness"] == verdict


@pytest.mark.parametrize("gap", [Fraction(1, 10**power) for power in (1, 3, 7, 12, 25)])
def test_a_printed_inequality_can_be_seen_to_be_true(gap):
    left, right = re.findall(
        r"= ([\d.]+)", compared("a", Fraction(5, 3) + gap, "b", Fraction(5, 3))
    )
    assert Fraction(left) > Fraction(right)


@pytest.mark.parametrize(
    "command", ["trace paid", "exhaustive -n 3", "worst-case -n 3", "fuzz --cases 4 --workers 1"]
)
def test_no_lemma_is_cited_of_another_algorithm(cli, command):
    out = cli("verify", *command.split(), "--algorithm", "mtf").out
    assert not re.search("Lemma|Corollary|Theorem|paper's 1", out)
    assert "worst-case" in command or "ALG's bound, tried on this algorithm" in out


@pytest.mark.slow
def test_a_bound_is_undecided_when_the_coins_are_unfair():
    bias = "count += draws < whole", "count += draws < 2 * whole + 30_000"
    subject = mutated("comb", "engine.coins", *bias, robust="1.01")
    report = deque(run_plan(Plan(subject, k=2, n=6, paid=False), cases=12, workers=1), 1).pop()
    found = verdicts(report)
    assert found["coins"] == "refuted"
    assert found["competitive"] == found["robustness"] == "inconclusive"


def test_algs_totals_rest_on_its_coin_too():
    found = verdicts(api.check_trace(lutui.read("demo"), "mutant:biased-coin"))
    assert (found["coin-rate"], found["smoothness"]) == ("refuted", "inconclusive")


@pytest.mark.parametrize("algorithm", ["mtf", f"{LITERATURE}:Even"])
def test_a_worst_case_replays_as_it_was_solved(cli, algorithm):
    given = ["--algorithm", algorithm, "--cost-model", "partial"]
    out = cli("verify", "worst-case", "-n", 2, "--against", "opt", *given).out
    _, _, path, *options = shlex.split(out.splitlines()[-1].partition(": ")[2])
    scene = lutui.read(path).scene
    assert options == given and (scene.algorithm, scene.cost_model) == (algorithm, "partial")


def test_totals_are_undecided_when_only_the_reference_disagrees():
    class Overcharging(AlgReference):
        def serve(self, e, to, outcome):
            super().serve(e, to, outcome)
            self.access += 1

    class Disputed(Alg):
        verification = Alg.verification._replace(reference=Overcharging)

    found = verdicts(api.check_trace(lutui.read("demo"), Disputed))
    assert (found["conformance"], found["smoothness"]) == ("refuted", "inconclusive")
