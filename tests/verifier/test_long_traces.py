"""What makes `verify trace` quick on long traces must change nothing that it finds."""

from contextlib import contextmanager
from itertools import combinations

import numpy as np
import pytest

import lutui
from lutui.algorithms import algorithm_named
from lutui.engine.compiled import running
from lutui.engine.compiled.columns import clone
from lutui.engine.log_checker import LogChecker, catch_up, jump, rebuilt_lists, row_of
from lutui.engine.moves import MTF, OWN, PRED, branches_in, logged_moves
from lutui.runs.recording import recorded
from lutui.runs.scenario import Scenario
from lutui.support import progress
from verifier.checks.steps import CheckedSteps
from verifier.modes.trace import verify_trace
from verifier.subject import Subject

PREDICTORS = "decay:gamma=0.9", "static", "hostile:noise=0.3", "window:w=20"


def several_blocks(predictor):
    return Scenario.of(lutui.generate("zipf:n=100,m=120,s=0.7"), "1/3", predictor)


def every_branch(scenario, algorithm):
    """Each request's branches, from whole copies of the runner, with the outcome taken last."""
    runner = scenario.start(algorithm)
    outcomes = runner.draw_outcomes(scenario.coins(), 0, len(scenario.trace))
    for request, taken in zip(scenario.prediction.batch.singles(), outcomes, strict=True):
        branches = list(runner.branches(request, logged=True))
        runner = branches[taken].state
        yield from (branch for branch in branches if branch.state is not runner)
        yield branches[taken]


def read_whole(scenario, algorithm, log_checker):
    """The moves and metrics of each branch, as the verifier gets them."""
    moves, rows = [], []
    with running("compiled"):
        for log in scenario.start(algorithm).logs(scenario.prediction.batch, scenario.coins()):
            metrics = log_checker.read(log, scenario.trace.requests[branches_in(log).t])
            moves += logged_moves(log)
            rows += [row_of(metrics, branch) for branch in range(len(metrics.k))]
    return moves, rows


def places(branch):
    """For each of ALG's positions, the item's position in PRED and in MTF_ε."""
    own, pred, mtf = branch.state.orders()
    return np.argsort(pred)[own] + 1, np.argsort(mtf)[own] + 1


@pytest.mark.parametrize("predictor", PREDICTORS)
def test_the_log_checker_agrees_with_the_definitions_on_both_coins(predictor):
    scenario, alg = several_blocks(predictor), algorithm_named("alg")
    n, xs = scenario.trace.n, np.arange(1, scenario.trace.n + 1)
    moves, rows = read_whole(scenario, alg, alg.verification.log_checker(n, 3))
    served = read_whole(scenario, alg, LogChecker(n, 3))[1]
    branches = list(every_branch(scenario, alg))
    assert moves == [move for branch in branches for move in logged_moves(branch.log)]
    pairs = np.array(list(combinations(range(n), 2))).T
    for branch, metrics, plain in zip(branches, rows, served, strict=True):
        y, z = places(branch)
        assert (metrics.departs, metrics.illegal, metrics.cost) == (0, 0, branch.cost)
        in_pred, in_mtf = y[pairs[0]] > y[pairs[1]], z[pairs[0]] > z[pairs[1]]
        distances = in_pred.sum(), in_mtf.sum(), (in_pred != in_mtf).sum()
        assert (plain.from_pred, plain.from_mtf, plain.apart) == distances
        # No item down to the access is nearer to breaking I or II than the one that it names.
        inv, x = np.bincount(pairs[1], in_pred, n), metrics.x
        assert (inv * (metrics.i_x - 1) <= metrics.i_inv * (xs - 1))[:x].all()
        assert (xs * metrics.ii_z <= metrics.ii_x * z)[:x].all()
        if not metrics.pred_swaps:
            assert (metrics.i_inv, metrics.ii_z) == (inv[metrics.i_x - 1], z[metrics.ii_x - 1])


def test_a_copy_reaches_every_row_that_a_move_near_the_front_changed():
    lists = rebuilt_lists(100)
    for position in range(2, 101):  # reverse PRED and MTF, so that their fronts are the last rows
        for which in PRED, MTF:
            jump(lists, which, position, position, 1)
    spare = clone(lists)
    for which, row in (OWN, 3), (PRED, 98), (MTF, 98):
        jump(lists, which, row, 3, 1)
    catch_up(lists, spare, depth=3)
    assert all(map(np.array_equal, lists, spare))


def test_a_recording_of_paid_swaps_is_the_same_compiled():
    scenario, orders = several_blocks("window:w=20"), []
    for form in "plain", "compiled":
        with running(form):
            trace = recorded(scenario)
        orders.append({t: order.tolist() for t, order in trace.orders.items()})
    assert orders[0] and orders[0] == orders[1]


def findings_of(report):
    return [(f.claim.id, f.verdict, f.scope, f.detail, f.closest) for f in report.findings]


@pytest.mark.parametrize("algorithm", ["alg", "hedge", "mtf"])
def test_one_bar_and_the_same_findings_on_threads(algorithm, monkeypatch):
    class Bars(progress.Listener):
        @contextmanager
        def task(self, label, total):
            labels.append(label)
            yield lambda amount: None

    subject, trace, reports = Subject.named(algorithm), lutui.generate("zipf:n=12,m=300"), []
    for threads in False, True:
        monkeypatch.setattr(Scenario, "worth_threads", threads)
        labels = []
        with progress.listening(Bars()):
            job = verify_trace(subject, subject.scenario(trace, eps="1/3"), to_share=False)
            reports.append(findings_of(list(job)[-1]))
        assert [label for label in labels if label != "Recording PRED"] == ["Verifying"]
    assert reports[0] == reports[1]


def test_ctrl_c_keeps_what_is_finished_and_calls_no_prefix_held(cli, monkeypatch):
    check_batch = CheckedSteps._check_batch

    def once(self, *arguments):
        if self.requests:
            raise KeyboardInterrupt
        check_batch(self, *arguments)

    monkeypatch.setattr(CheckedSteps, "_check_batch", once)
    monkeypatch.setattr(Scenario, "worth_threads", False)
    result = cli("verify", "trace", "--generate", "zipf:n=50,m=40000", "--json")
    claims = {claim["id"]: claim for claim in result.json["claims"]}
    assert (result.status, result.json["finished"]) == (3, False)
    assert claims.pop("coin-rate")["verdict"] == "held"
    assert {claim["verdict"] for claim in claims.values()} == {"inconclusive"}
    assert "only the first 32,768 of 40,000 requests" in claims["invariant"]["scope"]
    assert "not checked" in claims["smoothness"]["scope"]


def test_a_refutation_outlives_ctrl_c_without_the_logs_keys(cli, monkeypatch):
    def stop(checked):
        raise KeyboardInterrupt

    monkeypatch.setattr("verifier.checks.claims._bound_opt", stop)
    options = "--algorithm", "mutant:no-3.2", "--predictor", "static", "--eps", "1/2", "--json"
    result = cli("verify", "trace", "--requests", "secret,b,c,d,e,e,e", *options)
    witnesses = [claim["witness"] for claim in result.json["claims"] if claim["witness"]]
    assert (result.status, result.json["finished"]) == (1, False)
    assert witnesses and not any("secret" in lutui.read(path).names for path in witnesses)
