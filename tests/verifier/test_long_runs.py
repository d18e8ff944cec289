"""The search finds worst cases that it was not told about, and planted bugs of every kind."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import lutui
from lutui.engine.claims import Base
from lutui.engine.compiled import columns, running
from lutui.engine.trace import Trace, numbered
from lutui.support.parallel import WorkerDied
from verifier import api, crashes
from verifier.fuzz import search
from verifier.fuzz.cases import Plan, Round
from verifier.fuzz.costs import PatternCosts
from verifier.fuzz.families import SIZES
from verifier.fuzz.patterns import Block, Pattern, cycles_of_sweeps, lifted
from verifier.modes.fuzz import Fuzzer, run_round
from verifier.report import LongRunRatio
from verifier.subject import Subject

ROOT = Path(__file__).parents[2]
KNOWN = f"{ROOT / 'tests' / 'inputs' / 'classes' / 'literature.py'}:"


def long_run_round(spec, k=None, **bounds):
    subject = Subject.named(spec, **bounds)
    return run_round(Plan(subject, k=k, paid=False), Round(0, "long runs against robustness", 1))


def test_a_cycle_of_sweeps_refutes_a_bound_that_an_additive_term_hides():
    evidence = long_run_round(KNOWN + "Even", robust=2.4, additive="n^2")
    assert evidence.refuted == ["robustness"]
    assert 2.4 < evidence.long_run["robustness"].ratio <= 2.5


def test_algs_worst_case_is_found_by_growing_with_eps():
    evidence = long_run_round("alg", 16, robust="3/eps")
    assert evidence.refuted == ["robustness"]
    assert 48 < evidence.long_run["robustness"].ratio < 16**2 + 2 * 16


def test_the_game_on_two_items_refutes_with_its_cycle():
    subject = Subject.named("bit", robust=1.7, additive="1000000", cost_model="partial")
    fuzzer = Fuzzer(Plan(subject))
    round = next(fuzzer.rounds())
    list(fuzzer.add(round, run_round(fuzzer.plan, round)))
    report = fuzzer.report()
    found = next(each for each in report.findings if each.claim.id == "robustness")
    assert found.verdict == "refuted" and found.witness is None
    assert "again and again costs 7/4 × OPT" in found.detail and found.long_run.ratio == 1.75
    assert report.figures["repeated"]["robustness"]["cycle"]


def test_a_true_bound_is_held_and_says_how_near_the_search_came(cli):
    args = "--algorithm", "mtf", "--cases", 40, "--robust", 2, "--workers", 1
    result = cli("verify", "fuzz", *args)
    assert result.status == 0
    assert "in the long run the worst ratio found is 1.9" in " ".join(result.out.split())


def test_a_ratio_above_the_factor_keeps_a_bound_from_holding():
    subject = Subject.named("mtf", robust=2)
    evidence = run_round(Plan(subject), Round(0, "bad prediction", 2))
    bound = subject.claims["robustness"]
    assert evidence.conclusion(subject, bound, paid=False).verdict == "held"
    evidence.add_long_run("robustness", LongRunRatio(2.1, 2, "n=9"))
    assert evidence.conclusion(subject, bound, paid=False).verdict == "inconclusive"


class SlowStart:
    """Move-to-front, after many swaps that achieve nothing."""

    started = False

    def serve(self, request):
        for _ in range(0 if self.started else 600):
            request.swap(2)
        self.started = True
        request.move_to(1)


@pytest.mark.slow
@pytest.mark.parametrize(("factor", "is_advised"), [(2, True), (1.5, False)])
def test_an_additive_term_is_advised_only_where_it_could_help(factor, is_advised):
    [found] = api.fuzz(SlowStart, robust=factor, cases=10).findings
    assert found.verdict == "refuted" and (found.long_run.ratio <= factor) == is_advised
    assert ("try again with --additive" in found.detail) == is_advised


def test_the_long_run_leaves_out_the_start():
    sweeps = Pattern(10, 2, (Block(backwards=True),), cycles=12)
    costs = PatternCosts(Subject.named(SlowStart), sweeps, range(3), spare=1)
    assert costs.long_run_ratio(Base.OPT) == pytest.approx(100 / 55)
    assert costs.ratio(Base.OPT, None) > 2.5


def test_a_far_slower_class_gets_a_shorter_search(monkeypatch):
    def patterns_tried(seconds_each):
        clock = count()  # it is read before and after each pattern's runs
        monkeypatch.setattr(search, "time_in_calls", lambda: next(clock) * seconds_each)
        subject = Subject.named(KNOWN + "Even", robust=9)
        bound, rng = subject.claims["robustness"], np.random.default_rng(0)
        search.PatternSearch(subject, bound, [2], rng, budget=0.1).best()
        return next(clock) // 2

    assert patterns_tried(1) < patterns_tried(0) / 5


def test_no_cycle_of_sweeps_comes_twice_or_repeats_a_shorter_one():
    cycles = [pattern.blocks for pattern in cycles_of_sweeps(4, 2)]
    assert len(set(cycles)) == len(cycles)
    assert not any(blocks * 2 in cycles for blocks in cycles)


def test_a_lifted_cycle_is_the_same_on_each_pair_of_stretches():
    requests = np.array([1, 0, 0, 1, 1, 1], np.int32)
    pattern = lifted(Trace(numbered(2), requests, np.zeros(6, np.int32), k=2), 1, False)
    assert pattern.trace().requests.tolist() == requests.tolist()
    longer = replace(pattern, n=6).trace().requests.tolist()
    assert [item // 3 for item in longer if item in (1, 5)] == requests.tolist()


def test_columns_that_are_too_narrow_are_caught(monkeypatch):
    monkeypatch.setattr(columns, "MOST_IN_16_BITS", 2**17)
    subject = Subject.named("mutant:no-3.3")  # so that a wrong index raises, and cannot crash
    subject = replace(subject, mutant=subject.mutant._replace(wrong=subject.mutant.right))
    with running("plain"):
        sound, past = (
            run_round(Plan(subject), Round(0, "sizes", 1, SIZES.index(n))) for n in (65_504, 70_000)
        )
    assert not sound.refuted and "conformance" in past.refuted


def crash_on_a_case(signal):
    Subject.named("mtf").scenario(lutui.from_keys("abcb"), seed=7)
    os.kill(os.getpid(), signal)


def run_in_a_script(folder, text):
    shutil.copy(__file__, folder / "planted.py")
    script = f"from planted import *\n{text}"
    return subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True
    )


def test_a_crashed_worker_is_a_failed_check_with_its_case(tmp_path):
    done = run_in_a_script(tmp_path, "report_crashes()")
    assert done.returncode == 0, done.stderr


def report_crashes():
    with pytest.raises(WorkerDied):
        list(crashes.run_guarded(crash_on_a_case, [9], workers=None))
    with pytest.raises(crashes.Crash) as caught:
        list(crashes.run_guarded(crash_on_a_case, [11], workers=None))
    fuzzer = Fuzzer(Plan(Subject.named("mtf")))
    fuzzer.add_crash(caught.value)
    findings = {each.claim.id: each for each in fuzzer.report().findings}
    assert findings["competitive"].verdict == "inconclusive"
    crashed = findings["conformance"]
    assert crashed.verdict == "refuted" and "Segmentation fault" in crashed.detail
    assert (len(crashed.witness), crashed.witness.witness.seed) == (4, 7)
