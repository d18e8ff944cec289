import shlex
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings

import lutui
from lutui import opt
from lutui.algorithms.alg import Alg
from lutui.algorithms.alg import claims as lemmas
from lutui.algorithms.classical import Mtf
from lutui.engine.compiled import running
from lutui.runs.recording import recorded
from lutui.runs.scenario import Scenario
from lutui.user.classes import in_shared_processes
from verifier.api import check_trace
from verifier.checks import QUICK
from verifier.checks.claims import check_claims
from verifier.checks.estimate import Estimate, Runs
from verifier.checks.steps import CheckedSteps
from verifier.formulas import bound_at
from verifier.strategies import traces
from verifier.subject import Subject


def verdicts(result):
    return {claim["id"]: claim["verdict"] for claim in result.json["claims"]}


def test_an_unlucky_coin_raises_no_alarm(cli, cases):
    scenario = Scenario.of(lutui.read(cases / "unlucky-coin.jsonl"))
    runner = scenario.start(Alg())
    *earlier, third = scenario.prediction.batch.singles()
    for request in earlier:
        runner.serve(request, scenario.coins())
    metrics = CheckedSteps(Subject.named(), scenario).run().closest.by_claim["per-request"].metrics
    assert runner.serve(third, scenario.coins()).cost.total == 46 > 1.6 * metrics.y
    assert lemmas.k_times_expected_cost(metrics) == 307

    result = cli("verify", "trace", cases / "unlucky-coin.jsonl", "--json")
    assert (result.status, verdicts(result)["per-request"]) == (0, "held")


def test_a_bound_on_the_total_is_judged_on_its_closest_prefix(cli):
    def claims(*options):
        result = cli("verify", "trace", "scene-thrifty", "--json", *options)
        return {claim["id"]: claim for claim in result.json["claims"]}

    found = claims("--algorithm", "thrifty")
    assert found["smoothness"]["detail"] == "request 10: cost = 73 ≤ (1+ε)·PRED = 96"
    assert found["smoothness"]["closest"] == 73 / 96
    assert found["t2"]["detail"].startswith("request 10: in partial costs, cost = 63 ≤")
    found = claims("--algorithm", "thrifty", "--smooth", "1.1")  # in all, it pays 105 to PRED's 129
    assert found["smoothness"]["verdict"] == "refuted"
    found = claims("--algorithm", "mtf", "--cost-model", "partial")
    trace = lutui.read("scene-thrifty")
    mtf = np.cumsum(next(Scenario.of(trace).charges(Mtf())).totals - 1)
    shares = [mtf[t - 1] / (2 * (opt.optimum(trace.prefix(t)) - t)) for t in range(1, 21)]
    assert found["competitive"]["closest"] == max(shares)


def test_robustness_is_vacuous_on_a_short_list(cli, cases):
    result = cli("verify", "trace", cases / "free-small.jsonl", "--eps", "1/10", "--json")
    assert (result.status, verdicts(result)["robustness"]) == (0, "vacuous")
    assert (
        verdicts(cli("verify", "trace", cases / "free-long.jsonl", "--eps", "1/2", "--json"))[
            "robustness"
        ]
        == "held"
    )


def test_with_paid_swaps_the_totals_are_measured_and_the_steps_checked(cli, cases):
    result = cli("verify", "trace", cases / "paid-long.jsonl", "--json")
    found = verdicts(result)
    assert result.status == 0
    assert found["smoothness"] == found["robustness"] == "not-applicable"
    assert found["invariant"] == found["per-request"] == "held"
    assert result.json["paid_swaps"][0]["hypothesis"] == "held"
    assert all(result.json["lines"].values())


def test_the_partial_model_is_measured_only(cli, cases):
    found = verdicts(
        cli("verify", "trace", cases / "free-long.jsonl", "--cost-model", "partial", "--json")
    )
    assert {found[id] for id in ("per-request", "smoothness", "robustness")} == {"not-applicable"}
    assert found["invariant"] == "held"


def stuck_at_the_tail(n, m):
    requests = np.full(m, n - 1, np.int32)
    return lutui.Trace([str(i) for i in range(n)], requests, np.zeros(m, np.int32), k=2)


def test_recorded_tails_refute_nothing():
    trace = replace(stuck_at_the_tail(60, 400), coins=np.zeros(400, np.int8))
    assert lutui.compare(trace, "alg").results["alg"].cost.total > 12 * (60 + 399)
    report = check_trace(trace)
    assert report.exit_status == 0
    assert {f.claim.id: f.verdict for f in report.findings}["robustness"] == "held"


@pytest.mark.parametrize(("m", "verdict"), [(23, "held"), (24, "refuted")])
def test_robustness_is_decided_exactly_at_the_bound(m, verdict):
    findings = check_trace(stuck_at_the_tail(24, m), "pred").findings
    assert {f.claim.id: f.verdict for f in findings}["robustness"] == verdict


def test_a_bound_inside_the_bracket_is_inconclusive(cli):
    results = cli("run", "zipf", "--json").json["results"]
    between = f"{2 * results['mtf']['cost']}/{results['opt']['lower'] + results['opt']['upper']}"
    result = cli(
        "verify",
        "trace",
        "zipf",
        "--algorithm",
        "mtf",
        "--smooth",
        "9",
        "--robust",
        between,
        "--json",
    )
    assert (result.status, verdicts(result)["robustness"]) == (3, "inconclusive")


class RarelyCheap:
    """Its expected cost is just 0.9 of what nearly every run pays."""

    def serve(self, request):
        if request.number == 1 and request.coin(0.11):
            request.move_to(1)


@pytest.mark.slow
def test_sampling_refutes_only_with_overwhelming_evidence():
    scenario = Scenario.of(stuck_at_the_tail(50, 20))
    policy = Subject.named(RarelyCheap).tested
    mean = Estimate(scenario, policy, 1_000, Runs(4, 4, 4)).mean
    assert mean == Fraction(89, 100) * 1000 + Fraction(11, 100) * 69
    assert Estimate(scenario, policy, 0, Runs(64, 64, 64)).decide(mean, mean) is None
    assert Estimate(scenario, policy, 0, Runs(16, 16, 256)).decide(mean / 2, mean / 2) is False
    assert Estimate(scenario, policy, 0, Runs(16, 256, 256)).decide(2 * mean, 2 * mean) is True


def test_a_policy_with_its_own_generator_is_refused():
    class Wild:
        def __init__(self):
            self.rng = np.random.default_rng()

        def serve(self, request):
            request.move_to(int(self.rng.integers(1, request.position + 1)))

    with pytest.raises(lutui.InputError, match=r"request\.coin"):
        check_trace(lutui.generate("uniform:n=30,m=200"), Wild)


def test_a_generator_of_its_own_is_noticed_even_if_two_runs_agree():
    class SeldomWild:
        def serve(self, request):
            if request.number == 1 and np.random.default_rng().random() < 0.1:
                request.swap(2)

    with pytest.raises(lutui.InputError, match=r"request\.coin"):
        check_trace(stuck_at_the_tail(3, 2), SeldomWild, smooth=1)


@settings(max_examples=40)
@given(traces())
def test_no_trace_raises_an_alarm_on_alg_plain_or_compiled(trace):
    closest = []
    for form in ("plain", "compiled"):
        with running(form):
            closest.append(CheckedSteps(Subject.named(), Scenario.of(trace)).run().closest.by_claim)
    assert closest[0] == closest[1]
    found = check_claims(Subject.named(), Scenario.of(trace), QUICK).findings.values()
    assert not {"refuted", "inconclusive"} & {finding.verdict for finding in found}


@pytest.mark.parametrize(
    ("claim", "edge", "field"),
    [
        (lemmas.SWAPS_2_3, (10, 10, 2, 10, 0), "swaps_2_3"),
        (lemmas.SWAPS_3_3, (10, 10, 0, 7, 7), "swaps_3_3"),
        (lemmas.COST_BY_X, (10, 10, 2, 10, 10), "swaps_3_3"),
        (lemmas.X_BY_Y, (14, 10, 0, 1, 0), "x"),
        (lemmas.PER_REQUEST, (20, 10, 1, 9, 5), "swaps_3_3"),
    ],
)
def test_each_lemma_is_tight_where_the_paper_says(claim, edge, field):
    metrics = dict(zip(("x", "y", "swaps_2_3", "x_at_3", "swaps_3_3"), edge, strict=True), k=5)
    left, right = claim.inequalities[0].sides(SimpleNamespace(**metrics))
    assert left == right
    metrics[field] += 1
    left, right = claim.inequalities[0].sides(SimpleNamespace(**metrics))
    assert left > right


def test_a_recording_replays_the_same_run():
    scenario = Scenario.of(lutui.generate("zipf:n=12,m=200"), "1/3", "window:w=9", seed=4)
    again = Scenario.of(recorded(scenario, 200))
    assert again.prediction.batch.pays
    assert again.cost(Alg()) == scenario.cost(Alg())


def test_a_witness_never_loads_code(cli):
    Path("lazy.py").write_text("class Stays:\n def serve(self, request): pass\n")
    source = "--requests", "e" * 30, "--items", "abcde"
    found = cli("verify", "trace", *source, "--algorithm", "lazy.py:Stays", "--json").json["claims"]
    refuted = next(claim for claim in found if claim["verdict"] == "refuted")
    assert cli(*shlex.split(refuted["replay"])[1:]).status == 1
    Path("lazy.py").write_text("open('loaded', 'w')")
    result = cli("verify", "trace", refuted["witness"])
    assert result.status == 2 and "--algorithm" in result.err
    assert not Path("loaded").exists()


class RarelyAwful:
    def serve(self, request):
        if request.number == 1:
            self.awful = request.coin(0.05)
        for _ in range(20 * self.awful + request.coin(0.02)):
            request.swap(3)


@pytest.mark.parametrize("seed", range(4))
def test_a_rare_costly_coin_is_not_overlooked(seed):
    trace = stuck_at_the_tail(3, 30)
    scenario = Scenario.of(replace(trace, requests=trace.requests * 0), seed=seed)
    policy = Subject.named(RarelyAwful).tested

    def is_at_most_40():
        return Estimate(scenario, policy, 0, Runs(4, 400, 400)).decide(Fraction(40), Fraction(40))

    assert not in_shared_processes(is_at_most_40, lambda _: True)  # the expectation is 60.6


def rarely_ruinous(**odds):
    spec = f"{Path(__file__).parent / 'policies.py'}:RarelyRuinous:"
    return Subject.named(spec + ",".join(f"{key}={value}" for key, value in odds.items()), robust=2)


@pytest.mark.slow
def test_forced_coins_leave_the_mean_as_it_was():
    scenario = Scenario.of(lutui.generate("uniform:n=4,m=14"))
    policy = rarely_ruinous(odds=100, swaps=1200).tested
    exact = Estimate(scenario, policy, 10**4, Runs(4, 4, 4))
    sampled = Estimate(scenario, policy, 0, Runs(300, 300, 300))
    assert exact.method == "exact expectation"
    assert sampled.method == "mean of 300 runs, with rare coins forced"
    assert float(sampled.mean) == pytest.approx(float(exact.mean), rel=0.08)


@pytest.mark.parametrize(("swaps", "verdict"), [(10**7, "refuted"), (10**4, "held")])
def test_a_coin_too_rare_to_come_up_is_forced(swaps, verdict):
    subject = rarely_ruinous(odds=2_000, swaps=swaps)
    scenario = subject.scenario(lutui.generate("uniform:n=200,m=20"))
    found = check_claims(subject, scenario, QUICK, ["robustness"]).findings["robustness"]
    assert found.verdict == verdict and "%" not in found.scope


def test_an_outcome_never_seen_leaves_the_verdict_open():
    scenario = Scenario.of(lutui.generate("uniform:n=30,m=20"), eps="1/100000")
    own = Estimate(scenario, rarely_ruinous(odds=2_000).tested, 0, Runs(1, 1, 1))
    built_in = Estimate(scenario, Alg(), 0, Runs(4, 64, 64))
    assert "never came up" in own.unseen_coin and "1/100000" in built_in.unseen_coin
    assert built_in.decide(Fraction(10**6), Fraction(10**6)) is None


def test_a_witness_keeps_its_cost_model_and_bounds(cli):
    source = "--requests", "ca", "--items", "abc", "--predictor", "static"
    bound = "--algorithm", "mtf", "--smooth", "1.4", "--cost-model", "partial"
    witness = cli("verify", "trace", *source, *bound, "--json").json["claims"][0]["witness"]
    assert cli("verify", "trace", witness).status == 1
    assert (
        cli("verify", "trace", witness, "--algorithm", "transpose", "--json").json["claims"][0][
            "source"
        ]
        == "your bound"
    )


@pytest.mark.parametrize(
    ("formula", "value"),
    [("1.5", 1.5), ("1+2ε", 1.5), ("3/ε²", 48), ("(1+eps)^2", 1.5625), ("2 log(1/eps)/eps", 16)],
)
def test_bounds_as_people_write_them(formula, value):
    assert bound_at(formula, 4, 3) == value
