"""A researcher's own bounds, invariants and proofs."""

import inspect
import math
import shlex
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import pytest

import lutui
from lutui.replay.run import Setup
from verifier import api
from verifier.cli.main import verify
from verifier.formulas import bound_at, formula_of
from verifier.states.graph import Limits
from verifier.subject import Theorem

EXAMPLE = f"{Path(__file__).parents[2]}/examples/potential.py:MoveToFront"


def findings(report):
    return {finding.claim.id: finding for finding in report.findings}


def verdicts(report):
    return {id: finding.verdict for id, finding in findings(report).items()}


def claims(result):
    return {claim["id"]: claim for claim in result.json["claims"]}


@pytest.mark.parametrize(
    ("bound", "value"),
    [
        ("2-2/(n+1)", Fraction(8, 5)),
        ("n(n-1)/2", 6),
        ("3n²", 48),
        ("eps n", 2),
        ("n log(n)", 8),
        ("2^n", 16),
        ("n^0.5", 2),
        ("eps^-2", 4),
        ("ln(n)/ln(n)", 1),
        (1.4, Fraction(7, 5)),
        (4 / 3, Fraction(4, 3)),
        (Fraction(4, 3), Fraction(4, 3)),
        (1e-7, Fraction(1, 10**7)),
    ],
)
def test_bounds_may_use_n_or_be_numbers(bound, value):
    assert bound_at(formula_of(bound), 2, 4) == value


@pytest.mark.parametrize("bound", [0, -1, float("nan"), True, "m", "1/(n-n)", "9^9^9", "", [2]])
def test_what_is_no_bound_is_refused(bound):
    with pytest.raises(lutui.InputError, match="a bound is"):
        api.fuzz(robust=bound)


def test_a_formula_says_nothing_where_it_has_no_value():
    assert verdicts(api.exhaustive("mtf", n=3, robust="2/(n-3)"))["robustness"] == "not-applicable"


class Wasteful:
    """Move-to-front, after six swaps that achieve nothing."""

    started = False

    def serve(self, request):
        for _ in range(0 if self.started else 6):
            request.swap(2)
        self.started = True
        request.move_to(1)


def test_an_additive_term_excuses_a_start_up_effect_and_no_more():
    strict = api.exhaustive(Wasteful, n=3, robust=2)
    assert strict.figures["repeated"]["robustness"] == {"excess": "start-up", "least_additive": "5"}
    for additive, verdict in (("n+2", "proved"), (4.99, "refuted")):
        found = api.exhaustive(Wasteful, n=3, robust=2, additive=additive)
        assert verdicts(found) == {"robustness": verdict}


@pytest.mark.parametrize(
    ("algorithm", "bound", "excess"),
    [(Wasteful, 1.7, "start-up"), ("mtf", 1.1, "grows"), ("transpose", 1.2, "grows")],
)
def test_a_refuted_strict_bound_says_whether_its_excess_grows(algorithm, bound, excess):
    trace = lutui.from_keys(list("dcdc"), list("abcd"))
    report = api.check_trace(trace, algorithm, robust=bound)
    assert report.figures["repeated"]["robustness"]["excess"] == excess
    assert "Repeated" in findings(report)["robustness"].detail


@pytest.mark.parametrize(
    ("claim", "terms"),
    [
        ("robustness", ["--robust", "2-2/n", "--additive", "n^2"]),
        ("smoothness", ["--smooth", "2-2/n", "--additive", "0", "--smooth-additive", "n^2"]),
    ],
)
def test_a_witness_records_its_terms(cli, claim, terms):
    options = "-n", 3, "--algorithm", "mtf", "--cost-model", "partial", "--json"
    found = claims(cli("verify", "exhaustive", *options, *terms))[claim]
    again = claims(cli("verify", "trace", found["witness"], "--json"))[claim]
    assert (again["verdict"], again["statement"]) == ("refuted", found["statement"])
    assert again["statement"].endswith("+ n^2")
    eased = cli("verify", "trace", found["witness"], terms[-2], "1000", "--json")
    assert claims(eased)[claim]["verdict"] == "vacuous"


def test_a_term_that_no_case_outgrew_is_not_said_to_hold():
    report = api.fuzz("mtf", n=5, robust=1, additive="10^9", cases=4)
    assert verdicts(report)["robustness"] == "inconclusive"


def test_exhaustive_checks_robustness_below_n(monkeypatch):
    assert verdicts(api.exhaustive("mtf", n=4, robust="2-2/(n+1)"))["robustness"] == "proved"
    assert verdicts(api.exhaustive("mtf", n=4, robust=4))["robustness"] == "vacuous"
    assert verdicts(api.exhaustive("mtf", n=3))["competitive"] == "proved"
    assert (
        verdicts(api.exhaustive(n=3, eps="1/2", robust="8/3", additive=9))["robustness"] == "proved"
    )
    assert verdicts(api.exhaustive(n=3, eps="1/2", robust=2))["robustness"] == "refuted"
    monkeypatch.setattr(
        "verifier.states.explore.THOROUGH_LIMITS", Limits(5_000)
    )  # its states have no end
    assert verdicts(api.exhaustive("frequency", n=3, robust=1.2))["robustness"] == "refuted"
    assert verdicts(api.exhaustive("frequency", n=3, robust=2.9))["robustness"] == "inconclusive"


def test_an_adversary_that_sees_coins_refutes_nothing():
    # It forces BIT to 5/2, but a fixed trace cannot.
    report = api.exhaustive("bit", n=3, robust=1.75, cost_model="partial")
    assert verdicts(report)["robustness"] == "proved"


# Invariants

UNLUCKY = """
class Unlucky:
    run = 0

    def serve(self, request):
        self.run = self.run + 1 if request.coin(0.001) and request.heads() else 0
        assert self.run < 2 or request.position < 3, f"{request.item} is far back"
        request.move_to(1)
"""


@pytest.mark.parametrize(
    "mode",
    [
        ["trace", "--requests", "secret1 secret2 secret3 secret1 secret2"],
        ["fuzz", "--cases", 6, "-n", 4, "--workers", 1],
        ["exhaustive", "-n", 3],
        ["worst-case", "-n", 3],
        ["lower-bounds", "--eps", "1/2"],
    ],
    ids=lambda mode: mode[0],
)
def test_a_failed_assert_is_a_refutation_that_fails_again(cli, mode):
    source = UNLUCKY.replace("0.001", "0.1") if mode[0] == "lower-bounds" else UNLUCKY
    Path("mine.py").write_text(source)
    result = cli("verify", *mode, "--algorithm", "mine.py:Unlucky", "--json")
    found = claims(result)["assertions"]
    assert (result.status, found["verdict"]) == (1, "refuted")
    assert "secret" not in result.out + Path(found["witness"]).read_text()
    witness = lutui.read(found["witness"])
    assert len(witness) == 2 and witness.n <= 3
    assert cli(*shlex.split(found["replay"])[1:]).status == 1

    # Its coins are rare, so only the witness can bring them back.
    run = cli("run", found["witness"], "--algorithms", "mine.py:Unlucky")
    assert run.status == 2 and "mine.py, line 7, request 2: AssertionError" in run.err
    opened = Setup.of(found["witness"], algorithm="mine.py:Unlucky").open()
    opened.at(opened.witness.request)
    assert all("is far back" in alarm for alarm in opened.alarms()) and len(opened.alarms()) == 2


def test_a_predictors_assert_is_refuted_too(cli):
    Path("mine.py").write_text(
        "class Near:\n def predict(self, request):\n  assert request.position < 3, request.item\n"
    )
    keys, named = "secret1 secret2 secret1 secret3 secret4", ["--predictor", "mine.py:Near"]
    result = cli("verify", "trace", "--requests", keys, *named, "--json")
    found = claims(result)["assertions"]
    assert (result.status, len(lutui.read(found["witness"]))) == (1, 1)
    assert "secret" not in result.out + Path(found["witness"]).read_text()
    assert cli(*shlex.split(found["replay"])[1:]).status == 1
    assert "--predictor" in cli("verify", "trace", found["witness"]).err
    assert cli("run", found["witness"], *named).status == 2


class Careful:
    def serve(self, request):
        request.move_to(1)
        assert request.position == 1


class Trusting:
    def __init__(self, depth=1):
        assert depth == 1

    def serve(self, request):
        request.move_to(1)


def test_only_a_class_that_asserts_has_the_claim(cli):
    Path("mine.py").write_text(inspect.getsource(Careful) + inspect.getsource(Trusting))
    trace = lutui.read("demo")
    assert verdicts(api.check_trace(trace, "mine.py:Careful"))["assertions"] == "held"
    assert verdicts(api.exhaustive("mine.py:Careful", n=3))["assertions"] == "proved"
    assert "assertions" not in verdicts(api.check_trace(trace, "mine.py:Trusting"))
    with pytest.raises(lutui.InputError, match="assert depth == 1"):
        api.check_trace(trace, "mine.py:Trusting:depth=2")


# Proofs


def test_sleator_and_tarjans_proof(cli):
    options = "verify", "exhaustive", "-n", 4, "--algorithm", EXAMPLE, "--robust"
    result = cli(*options, 2, "--json")
    assert (result.status, claims(result)["potential"]["verdict"]) == (0, "proved")
    assert result.json["potential"]["additive"] == "0"
    result = cli(*options, 1.4, "--json")
    assert (result.status, claims(result)["potential"]["verdict"]) == (1, "refuted")
    step = result.json["failing_step"]
    assert int(step["cost"]) + int(step["rise"]) > 1.4 * step["adversary_cost"]
    assert "The step that fails" in cli(*options, 1.4).out


def inversions(order, adversary):
    return [(a, b) for a, b in combinations(order, 2) if adversary.index(a) > adversary.index(b)]


def proving(potential, **options):
    kind = type("Proof", (Trusting,), {"potential": potential})
    return api.exhaustive(kind, **{"n": 3, "robust": 2} | options)


def test_a_proof_must_cover_the_adversarys_swaps():
    # At a ratio of n, no request that leaves the adversary's list alone breaks this potential.
    def steep(self, order, adversary):
        return 100 * (adversary[0] != "1")

    report = proving(steep, robust=3)
    assert verdicts(report)["potential"] == "refuted"
    assert "pays to swap" in report.figures["failing_step"]["step"]


def test_a_proof_states_the_additive_term_that_follows():
    def shifted(self, order, adversary, eps):
        return len(inversions(order, adversary)) + eps * (adversary[0] == "1") - 7

    report = proving(shifted, robust=2.5, eps="1/4")
    assert report.figures["potential"] == {"start": "-27/4", "least": "-7", "additive": "1/4"}


@pytest.mark.parametrize(
    ("of_inversions", "verdict"),
    [
        (lambda i: i + 0.1 + 0.2 - 0.3 + (i * 0.1 * 3 - i * 0.3), "proved"),
        (lambda i: i + math.log(3), "inconclusive"),
        (lambda i: i * math.sqrt(2), "refuted"),
        (lambda i: i * (1 + Fraction(1, 10**15)), "refuted"),
    ],
)
def test_rounding_refutes_no_proof(of_inversions, verdict):
    def potential(self, order, adversary):
        return of_inversions(len(inversions(order, adversary)))

    assert verdicts(proving(potential, cost_model="partial"))["potential"] == verdict


@pytest.mark.parametrize("value", [float("-inf"), float("nan"), None])
def test_a_potential_must_be_a_finite_number(value):
    with pytest.raises(lutui.InputError, match="finite number"):
        proving(lambda self, order, adversary: value)


class Bit:
    """With Reingold, Westbrook and Sleator's potential, which needs the bits to be unknown."""

    def __init__(self):
        self.bits = None

    def serve(self, request):
        bits = self.bits or [request.coin(0.5) for _ in range(request.n)]
        bits[int(request.item) - 1] ^= True
        self.bits = bits
        if bits[int(request.item) - 1]:
            request.move_to(1)

    def potential(self, order, adversary):
        late = (int(b) - 1 for _, b in inversions(order, adversary))
        return sum(1 + (self.bits[item] if self.bits else 0.5) for item in late)


@pytest.mark.parametrize(("ratio", "verdict"), [(1.75, "proved"), (1.5, "refuted")])
def test_a_proof_may_average_over_earlier_coins(ratio, verdict):
    report = api.exhaustive(Bit, n=3, robust=ratio, cost_model="partial")
    assert verdicts(report)["potential"] == verdict


# The API


@pytest.mark.parametrize("name", verify.commands)
def test_the_api_has_every_option_of_every_command(name):
    function = getattr(api, {"trace": "check_trace"}.get(name, name.replace("-", "_")))
    taken = set(inspect.signature(function).parameters)
    taken |= set(Theorem.__annotations__) if "theorem" in taken else set()
    offered = {option.name for option in verify.commands[name].params}
    if name == "trace":  # the others say how to read it
        offered = {"predictor", "eps", "seed", "algorithm", *Theorem.__annotations__}
    assert offered - {"out", "watch", "verbose", "as_json", "plot", "force"} <= taken


def test_the_api_gives_the_commands_verdicts(cli):
    options = "--algorithm", "mtf", "-n", 4, "--smooth", 2, "--cases", 8, "--cost-model", "partial"
    printed = claims(cli("verify", "fuzz", *options, "--workers", 1, "--json"))
    report = api.fuzz("mtf", n=4, smooth=2, cases=8, cost_model="partial")
    assert {id: f.detail for id, f in findings(report).items()} == {
        id: claim["detail"] for id, claim in printed.items()
    }
    assert (
        api.check_trace(lutui.read("demo"), cost_model="partial").figures["cost_model"] == "partial"
    )
    for wrong in ({"n": 1}, {"cases": 0}, {"seconds": -1}, {"cost_model": "half"}, {"seed": 0.5}):
        with pytest.raises(lutui.InputError):
            api.fuzz(**wrong)


def test_lower_bounds_says_why_it_leaves_a_policy_out():
    [row] = api.lower_bounds("bit").figures["left_out"]
    assert row["construction"] == "deterministic" and "tosses coins" in row["reason"]
