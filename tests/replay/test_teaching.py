"""OPT as a rival, potentials, the rules' own state, users' source, and the quiz."""

from collections import Counter
from fractions import Fraction
from itertools import combinations

import pytest

from lutui import opt, traces
from lutui.algorithms import ALGORITHMS
from lutui.replay.explainer import Tone
from lutui.replay.frames import Cursor
from lutui.replay.gauges import gauges
from lutui.replay.quiz import questions
from lutui.replay.run import AdversaryRequest, Setup
from lutui.runs.compare import compare
from lutui.support.errors import InputError

MINE = """\
import os

def bump(request):
    request.swap(request.position)

class Unrelated:
    pass

class Counting:
    served = 0

    def serve(self, request):
        self.served += 1
        if request.position > 3:
            request.move_to(2)
        elif request.position > 1:
            bump(request)

    def potential(self, order, adversary, eps):
        return self.served * eps + adversary.index(order[0])

class Failing(Counting):
    def potential(self, order, adversary):
        return 1 / (2 - self.served)

class Unrepeatable(Counting):
    def serve(self, request):
        first_run = not os.path.exists("ran")
        open("ran", "w").close()
        request.move_to(1 if first_run else request.position)
"""


def generated(spec="uniform:n=5,m=30", **settings):
    return Setup(lambda seed: traces.generate(spec, seed), seeded=True, **settings).open()


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MINE)
    trace = traces.from_keys("edbbca", "abcde")
    return lambda name, **more: Setup(lambda _: trace, algorithm=f"mine.py:{name}", **more).open()


@pytest.mark.parametrize("model", ["full", "partial"])
@pytest.mark.parametrize("seed", range(3))
def test_opt_pays_the_optimum_and_mtfs_potential_proves_its_ratio(model, seed):
    run = generated(algorithm="mtf", rivals=("opt",), cost_model=model, seed=seed)
    assert run.at(30).costs["opt"].total == run.cost_model.convert(opt.optimum(run.trace), 30)
    for cursor in run.cursors(1, 30):
        own, other = (cursor.lists.orders[spec].tolist() for spec in ("mtf", "opt"))
        inversions = sum(other.index(a) > other.index(b) for a, b in combinations(own, 2))
        assert run.role(cursor, "opt").endswith(f"Φ is {inversions}")
        if cursor.ends_request:
            gauge = gauges(run, cursor)[0]
            assert gauge.tone is Tone.GOOD and " ≤ 2 × OPT's " in gauge.statement


def test_opt_follows_a_changed_trace_and_is_saved(tmp_path):
    run = generated(rivals=("opt",))
    for changed in run.with_seed(1), run.with_request(9, AdversaryRequest(4, 1)):
        assert changed.at(30).costs["opt"].total == opt.optimum(changed.trace)
    traces.write(run.as_trace(), path := str(tmp_path / "saved.jsonl"))
    assert Setup.of(path).open().at(30).costs == run.at(30).costs
    assert run.at(30).request.potentials is None  # ALG has none


@pytest.mark.parametrize(
    ("spec", "settings", "why"),
    [
        ("uniform:n=11,m=99", {"rivals": ("opt",)}, "at most 10 items, not 11"),
        ("uniform:n=10,m=99999", {"rivals": ("opt",)}, "try --limit"),
        ("uniform:n=3,m=9", {"algorithm": "opt"}, "only be a rival"),
    ],
)
def test_opt_is_refused_where_it_cannot_be_shown(spec, settings, why):
    with pytest.raises(InputError, match=why):
        generated(spec, **settings)


def test_a_classs_potential_sees_its_state_in_any_order_of_seeks(own):
    run = own("Counting", rivals=("opt",), eps="1/4")
    for number in 5, 2, 6, 1:
        cursor = run.at(number)
        front = cursor.lists.item(run.primary, 1)
        expected = Fraction(number, 4) + cursor.lists.position("opt", front) - 1
        assert cursor.request.potentials[1] == expected
    assert "Φ is now 0.25, so cost + ΔΦ = 5 + 0.25 = 5.25" in run.explainer.sentence(cursor)


def test_a_potential_that_cannot_be_trusted_is_an_error(own):
    with pytest.raises(InputError, match=r"mine\.py, line 24: ZeroDivisionError"):
        own("Failing", rivals=("opt",)).at(2)
    with pytest.raises(InputError, match="two runs of Unrepeatable differ"):
        own("Unrepeatable", rivals=("opt",)).at(1)


def test_a_class_shows_its_source_lit_at_the_line_that_moves(own):
    run = own("Failing")
    listings = run.explainer.listings()
    assert [listing.title for listing in listings] == ["Failing", "Counting", "bump"]
    rows = [row for listing in listings for row in listing.lines]
    assert all(row.code == MINE.splitlines()[int(row.label) - 1] for row in rows)
    lit = {
        (row.code.strip(), cursor.frame.pays)
        for cursor in run.cursors(1, 6)
        for row in rows
        if cursor.frame.line in row.highlighted_at
    }
    assert lit == {
        ("def serve(self, request):", False),
        ("request.move_to(2)", False),
        ("request.swap(request.position)", True),
    }


def test_each_algorithm_has_pseudocode_of_its_own_with_a_line_for_every_frame():
    codes = set()
    for name in ALGORITHMS.entries:
        run = generated(algorithm=name, predictor="window:w=4")
        rows = [row for listing in run.explainer.listings() for row in listing.lines]
        codes.add(tuple(row.code for row in rows))
        for line in {cursor.frame.line for cursor in run.cursors(1, 30)}:
            assert not isinstance(line, int) or any(line in row.highlighted_at for row in rows)
    assert len(codes) == len(ALGORITHMS.entries)


def states(run, cursor):
    return [*map(run.explainer.item_states(cursor, run.primary).of, range(run.trace.n))]


def test_counts_and_times_are_those_of_the_requests_so_far():
    counting, timing = (generated(algorithm=name) for name in ("frequency", "timestamp"))
    for run in counting, timing:
        for cursor in run.cursors(1, 30):
            seen = run.trace.requests[: cursor.number - (cursor.index == 0)].tolist()
            times = [[str(t) for t, e in enumerate(seen, 1) if e == item] for item in range(5)]
            counts = [str(Counter(seen)[item]) for item in range(5)]
            last_two = [",".join(each[-2:]) or "–" for each in times]
            assert states(run, cursor) == (counts if run is counting else last_two)


def test_a_bit_is_shown_or_given_before_it_decides_a_move():
    picked = set()
    for name, seed in ("bit", 0), *(("comb", seed) for seed in range(12)):
        run = generated("uniform:n=5,m=12", algorithm=name, seed=seed)
        picked.add(role := run.role(run.at(1), name))
        for number in range(1, 13) if "TIMESTAMP" not in role else ():
            request = run.frames_of(number)
            bit = states(run, run.at(number - 1))[request.item]
            cost, position = questions(run, request)
            bit = cost.given[-2] if bit == "?" else bit
            assert position.answer == (1 if bit == "0" else cost.answer)
            assert states(run, Cursor(request))[request.item] == str(1 - int(bit))
    assert {"has picked BIT", "has picked TIMESTAMP"} < picked


@pytest.mark.parametrize("name", ALGORITHMS.entries)
def test_the_quizs_answers_are_what_then_happens(name):
    settings = {"eps": "1/2", "predictor": "window:w=4", "cost_model": "partial"}
    run = generated(algorithm=name, **settings)
    asked = [questions(run, run.frames_of(number)) for number in range(1, 31)]
    total = compare(run.trace, [name], **settings).results[name].cost.total
    assert sum(cost.answer for cost, *_ in asked) == total
    for number, (cost, *positions) in enumerate(asked, 1):
        assert "guess" not in cost.given and "\0" not in cost.given
        assert ("PRED" in cost.given) == run.algorithm.uses_pred
        for position in positions:
            assert (
                run.at(number).lists.item(name, position.answer) == run.trace.requests[number - 1]
            )
