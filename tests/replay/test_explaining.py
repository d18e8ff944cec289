"""Frames, sentences and gauges without the app, against `lutui run` and against the definitions."""

import math
import random
import re
from bisect import bisect
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np
import pytest

from lutui import traces
from lutui.algorithms import ALGORITHMS
from lutui.algorithms.alg.lists import ORDER_JPQ, ORDER_JQP, REPAIR_I, REPAIR_II, SWAP_QJ
from lutui.algorithms.classical import Transpose
from lutui.algorithms.switching import thrifty
from lutui.engine.algorithm import Line
from lutui.engine.claims import Inequality, on_every_step
from lutui.engine.moves import FREE_MOVE
from lutui.engine.trace import Cue, Witness
from lutui.replay.explainer import QUOTE, Tone
from lutui.replay.frames import PRED, Cursor
from lutui.replay.gauges import gauges, odds, step_metrics
from lutui.replay.run import AdversaryRequest, Setup, Unsaved, course
from lutui.runs.compare import compare
from lutui.runs.scenario import Scenario

ALG, MTF = "alg", "mtf-eps"
SCENES = ["demo", *course()]


def generated(spec, **settings):
    return Setup(lambda seed: traces.generate(spec, seed), seeded=True, **settings).open()


def scene(name):
    return Setup.of(name if name == "demo" else f"scene-{name}").open()


def requests_of(run):
    return [run.frames_of(number) for number in range(1, len(run.trace) + 1)]


def paying_lines(request):
    return [frame.line for frame in request.frames if frame.pays]


def paid(run, spec):
    return [Cursor(request).request_costs[spec].total for request in requests_of(run)]


def by_swap(run):
    cursor = run.at(0)
    yield cursor
    while not run.ends_at(cursor):
        yield (cursor := run.step_swap(cursor, 1))


@pytest.mark.parametrize(
    ("algorithm", "predictor", "model"),
    [
        ("alg", "decay:gamma=0.9", "full"),
        ("alg", "window:w=20", "partial"),
        ("alg", "true", "full"),
        *((name, "window:w=20", "full") for name in ALGORITHMS.entries if name != "alg"),
    ],
)
def test_any_mix_of_steps_and_seeks_gives_the_costs_of_that_prefix(algorithm, predictor, model):
    settings = {"eps": "1/3", "predictor": predictor, "seed": 5, "cost_model": model}
    run = generated("drift-decay:n=9,m=300", algorithm=algorithm, rivals=("bit",), **settings)
    rng = random.Random(predictor)
    for attempt in range(4):
        if attempt == 2:  # seeks work both before and after this
            run.index()
        cursor = run.at(rng.randrange(20, 280))
        for _ in range(12):
            step = rng.choice([run.step_swap, run.step_lines, run.step_requests])
            cursor = step(cursor, rng.choice([1, -1]))
        cursor = Cursor(cursor.request)
        expected = compare(run.trace.prefix(cursor.number), [*run.checkpointed], **settings)
        assert cursor.costs == {name: result.cost for name, result in expected.results.items()}
        for spec, order in run.frames_of(cursor.number + 1).lists_before.orders.items():
            assert cursor.lists.orders[spec].tolist() == order.tolist()


@pytest.mark.parametrize("name", SCENES)
def test_each_swap_moves_one_pair_and_back_is_the_same_way(name):
    def seen(cursor):
        orders = {spec: order.tolist() for spec, order in cursor.lists.orders.items()}
        return (
            cursor.number,
            cursor.index,
            cursor.coin,
            cursor.costs,
            run.explainer.sentence(cursor),
            orders,
        )

    run = Setup.of(name).open()
    cursors = list(by_swap(run))
    for earlier, cursor in pairwise(cursors):
        before, after = seen(earlier)[-1], seen(cursor)[-1]
        logged = [spec for spec in after if spec not in cursor.serving]
        changed = sum((np.array(before[spec]) != after[spec]).sum() for spec in logged)
        assert changed == (2 if cursor.frame.moves else 0)
        assert seen(run.step_swap(cursor, -1)) == seen(earlier)


class SentenceChecker:
    """Checks each statement in a sentence against the lists and costs that are on screen."""

    def __init__(self, run, earlier, cursor):
        self.run, self.cursor, self.earlier = run, cursor, earlier
        self.specs = {label: spec for spec, label in run.labels.items()}

    def order(self, label, lists=None):
        order = (lists or self.cursor.lists).orders[self.specs[label]]
        return [self.run.trace.names[item] for item in order]

    def at(self, label, name, lists=None):
        if name == "it":
            name = self.run.trace.names[self.cursor.request.item]
        return self.order(label, lists).index(name.strip(QUOTE)) + 1

    def wrongly_ahead(self, name):
        alg, pred, name = self.order("ALG"), self.order("PRED"), name.strip(QUOTE)
        return set(alg[: alg.index(name)]) & set(pred[pred.index(name) :])

    def block(self, name):
        return math.ceil(self.at("ALG", name) / self.run.k)

    def distance(self, label="PRED", lists=None):
        other, mtf = self.order(label, lists), self.order("MTF", lists)
        return sum(mtf.index(a) > mtf.index(b) for a, b in combinations(other, 2))

    def savings(self):
        pred, own = (self.cursor.costs[spec].total for spec in (PRED, "thrifty"))
        accesses = self.cursor.number if self.cursor.accessed else self.cursor.number - 1
        return (pred - accesses) / self.run.k + pred - own

    def charged(self, label):
        spec = self.specs[label]
        return self.cursor.costs[spec].total - self.earlier.costs[spec].total

    def statements(self):
        k, before = self.run.k, self.cursor.lists_before
        who = "(" + "|".join(sorted(map(re.escape, self.specs), key=len, reverse=True)) + ")"
        name, n = f"({QUOTE}[^{QUOTE}]*{QUOTE}|it)", r"(\d+)"

        def moved(w, e, a, b):
            return (self.at(w, e, before), self.at(w, e)) == (a, b)

        return {
            rf"{who} pays {n} to move {name} from {n} to {n}": lambda w, c, e, a, b: (
                moved(w, e, a, b) and c == a - b
            ),
            rf"{who} pays {n} and moves it from {n} to {n}": lambda w, c, a, b: (
                moved(w, "it", a, b) and self.charged(w) == c
            ),
            rf"{who} moves {name} from {n} to {n}": lambda w, e, a, b: (
                moved(w, e, a, b) and self.charged(w) == 0
            ),
            rf"{who} finds {name} at position {n} and pays {n}": lambda w, e, x, c: (
                self.at(w, e) == x and self.charged(w) == c
            ),
            rf"{who} (?:leaves|has) {name} at position {n}": lambda w, e, x: self.at(w, e) == x,
            rf"{who} has {name} at its front": lambda w, e: self.at(w, e) == 1,
            rf"{who} pays {n}(?=[,.;])": lambda w, c: self.charged(w) == c,
            rf"in {who}, {name} passes {name}": lambda w, e, f: self.at(w, e) + 1 == self.at(w, f),
            rf"{name}, in block {n}, breaks \(II\): at position {n}\D+{n}": lambda e, b, z, most: (
                self.block(e) == b > most == z == self.at("MTF_ε", e)
            ),
            rf"{name}, in block {n}, breaks \(I\)\D+{n}\D+{n}": lambda e, b, inv, most: (
                self.block(e) == b and len(self.wrongly_ahead(e)) == inv > most == b - 1
            ),
            rf"move {name} from \d+ to \d+, back into block {n}": lambda e, b: self.block(e) == b,
            rf"{who} pays {n} \({n} for swaps\) and leaves it at position {n}": lambda w, c, s, x: (
                (self.charged(w), self.at(w, "it")) == (c, x)
                and self.cursor.request_costs[self.specs[w]].paid_swaps == s
            ),
            rf"Φ gains {n} and loses {n}": lambda gain, loss: (
                self.distance("OPT") - self.distance("OPT", before) == gain - loss
            ),
            rf"Φ is now {n}": lambda value: value == self.distance("OPT"),
            rf"way home goes from {n} to {n}": lambda d, later: (
                (d, later)
                == (self.distance(), self.distance(lists=Cursor(self.cursor.request).lists))
            ),
            rf"margin goes from {n} to": lambda was: (
                f"margin {was}" in self.run.role(self.earlier, "thrifty")
            ),
            r"No item is over \d+ times as deep": lambda: all(
                x <= k * self.at("MTF_ε", e) for x, e in enumerate(self.order("ALG"), 1)
            ),
            r"near enough to PRED's|breaks nothing": lambda: all(
                k * len(self.wrongly_ahead(e)) < x for x, e in enumerate(self.order("ALG"), 1)
            ),
            rf"{who} goes \w+: it pays {n} to put its list in {who}'s order": lambda w, c, v: (
                self.order(w) == self.order(v) and self.charged(w) == c == self.distance()
            ),
            rf"way \w+ would cost {n}": lambda d: d == self.distance(),
            rf"now order {n} pairs? differently": lambda d: d == self.distance(),
            r"savings are now (\d+(?:\.\d+)?)": lambda amount: (
                abs(float(amount) - self.savings()) < 0.01
            ),
            rf"past {n} items? that": lambda c: c == self.cursor.frame.swaps,
            rf"(?:request cost|,) {who} {n}(?=[,.])": lambda w, c: (
                self.cursor.request_costs[self.specs[w]].total == c
            ),
        }

    def check(self):
        """Returns the statements found, and what is left of the sentence."""
        text = rest = self.run.explainer.sentence(self.cursor)
        found = set()
        for index, (pattern, true) in enumerate(self.statements().items()):
            for match in re.finditer(pattern, text):
                assert true(*(int(g) if g.isdigit() else g for g in match.groups())), text
                rest = rest.replace(match[0], "")
                found.add(index)
        return found, rest


def test_every_sentence_is_true_of_its_frame():
    runs = [Setup.of(name).open() for name in SCENES]
    runs += [
        generated("drift-decay:n=12,m=40", eps="1/3", predictor="true", algorithm=name)
        for name in ALGORITHMS.entries
    ]
    found = set()
    for run in runs:
        earlier = run.at(0)
        for cursor in [*run.cursors(1, len(run.trace)), *list(by_swap(run))[1:40]]:
            earlier = run.step_swap(Cursor(cursor.request, cursor.index, 1), -1)
            statements, rest = (checker := SentenceChecker(run, earlier, cursor)).check()
            assert not re.search(r"position \d|from \d+ to|pays \d", rest), rest
            found |= statements
    assert len(found) == len(checker.statements())


def test_a_violation_shows_before_each_repair_and_never_between_requests():
    run = generated("drift-decay:n=12,m=80", eps="1/3", predictor="true")
    lines = set()

    def flagged(cursor):
        marks = (run.explainer.item_mark(cursor, ALG, item, None, True) for item in range(12))
        return [item for item, mark in enumerate(marks) if mark]

    for request in requests_of(run):
        assert not flagged(Cursor(request))
        for index, frame in enumerate(request.frames):
            if frame.pays:
                assert frame.moves[0].item in flagged(before := Cursor(request, index - 1))
                assert " breaks (I" in run.explainer.sentence(before)
                lines.add(frame.line)
    assert len(lines) >= 4


def test_an_items_range_of_blocks_is_where_the_papers_inequalities_hold():
    run = generated("drift-decay:n=12,m=15", eps="1/3", predictor="true")
    for cursor in run.cursors(1, 15):
        for item, name in enumerate(run.trace.names):
            checker = SentenceChecker(run, None, cursor)
            inv, z = len(checker.wrongly_ahead(name)), checker.at("MTF_ε", name)
            allowed = run.explainer.blocks(cursor, ALG, item).allowed
            assert {*allowed} == {math.ceil(x / 3) for x in range(1, 99) if 3 * inv < x <= 3 * z}


def test_a_gauge_divides_only_by_what_pred_has_paid_for_the_same_requests():
    run = scene("thrifty")
    before, accessed = (Cursor(run.frames_of(19), index) for index in (2, 3))
    assert (before.request_costs["thrifty"].total, before.request_costs[PRED].total) == (8, 0)
    assert gauges(run, before)[1].shares is None
    assert "thrifty/PRED 0.81" in gauges(run, accessed)[1].statement  # 104 / 128


def test_only_the_users_own_caption_outlasts_the_adversarys_next_request():
    request = AdversaryRequest(0, 1)
    run = scene("list").with_request(2, request)
    assert run.caption(2) and not run.caption(3)
    run = replace(run.with_cue(3, Cue("Mine.")), unsaved=Unsaved())
    assert run.with_request(3, request).with_request(4, request).caption(5) == "Mine."
    assert not run.with_request(2, request).caption(3)


def test_stepping_by_line_skips_the_middle_of_a_long_loop():
    run = generated("uniform:n=400,m=60", eps="1/2", predictor="static")
    request = max(requests_of(run), key=lambda request: len(request.frames))
    cursor, iterations = Cursor(request, 0), []
    while not cursor.ends_request:
        cursor = run.step_lines(cursor, 1)
        if cursor.frame.line == REPAIR_I:
            iterations.append(cursor.frame.iteration)
    assert iterations == [1, 2, 3, cursor.frame.iterations]
    assert cursor.frame.iterations > 12


@pytest.mark.parametrize("predictor", ["decay", "window:w=9", "true"])
def test_a_saved_run_replays_alike_with_no_options(predictor, tmp_path):
    settings = {"eps": "1/3", "predictor": predictor, "seed": 4, "cost_model": "partial"}
    run = generated("drift-decay:n=9,m=300", algorithm="mtf-eps", rivals=("alg",), **settings)
    played = run.with_request(280, AdversaryRequest(3, 1, True)).with_request(
        281, AdversaryRequest(8, 1)
    )
    for each in run, played:
        traces.write(each.as_trace(), path := str(tmp_path / "saved.jsonl"))
        again = Setup.of(path).open()
        assert (again.drawn, again.at(300).costs) == (each.drawn, each.at(300).costs)


def test_the_adversary_keeps_the_past_and_its_index():
    run = generated("zipf:n=9,m=600", eps="1/3", predictor="window:w=9", rivals=("bit",))
    run.index()
    played = run.with_request(550, AdversaryRequest(3, 1, True))
    played.index()
    assert played.at(550).costs == run.at(550).costs
    assert (played.checkpointed[ALG].totals[:551] == run.checkpointed[ALG].totals[:551]).all()
    assert played.checkpointed[ALG].totals[551] == played.at(551).costs[ALG].total


def test_a_long_trace_opens_and_steps_before_it_is_all_predicted(monkeypatch):
    predicted, predict = [], Scenario.predict
    monkeypatch.setattr(Scenario, "predict", lambda s: predicted.append(len(s.trace)) or predict(s))
    run = generated("zipf:n=50,m=100000", predictor="window:w=9")
    assert run.explainer.sentence(run.at(0)) and not predicted
    assert (
        run.at(20).costs[ALG]
        == compare(run.trace.prefix(20), [ALG], predictor="window:w=9").results[ALG].cost
    )
    assert max(predicted) <= 40


def test_a_deterministic_algorithm_over_its_bound_is_not_called_unlucky():
    witness = Witness("smoothness", "mtf", 16, "")
    trace = replace(traces.read("scene-lower-deterministic"), k=100, witness=witness)
    run = Setup(lambda seed: trace).open()
    tones = [gauge.tone for gauge in gauges(run, run.at(16)) if "PRED 1.78 >" in gauge.statement]
    assert tones == [Tone.BAD]


def test_an_algorithm_is_explained_from_its_declaration_alone(monkeypatch):
    cheap = Inequality("cost", "n − 1", lambda metrics: (metrics.cost, metrics.n - 1))

    class Toy(Transpose):
        lines = Transpose.lines | {FREE_MOVE: Line("9", "step", "{item} creeps to {target}.")}
        claims = (on_every_step("cheap", "ours", cheap),)

    monkeypatch.setitem(ALGORITHMS.entries, "toy", Toy)
    run = Setup(lambda seed: traces.from_keys("bdab", "abcd"), algorithm="toy").open()
    cursor = run.at(2)
    assert run.explainer.sentence(cursor).replace(QUOTE, "") == "d creeps to 3."
    (listing,) = run.explainer.listings()
    assert [row.label for row in listing.lines if cursor.frame.line in row.highlighted_at] == ["9"]
    (gauge,) = gauges(run, cursor, step_metrics(run, cursor))
    assert (gauge.statement, gauge.tone) == ("cost = 4 > n − 1 = 3", Tone.BAD)
    assert run.find_closest_call(run.at(0), 1).number == 2


def test_the_course_is_numbered_and_has_every_scene():
    assert {*course()} == {name for name in traces.samples() if name.startswith("scene-")}
    assert [title.split(".")[0] for title in course().values()] == [
        str(number + 1) for number in range(len(course()))
    ]


def test_the_demo_does_what_its_captions_say():
    run = replace(Setup.of("demo"), seed=1).open()
    assert paid(run, ALG)[:3] == paid(run, PRED)[:3]
    assert [request.heads for request in requests_of(run)[:4]] == [False, False, True, True]
    assert [bool(paying_lines(request)) for request in requests_of(run)[:4]] == [
        False,
        False,
        False,
        True,
    ]
    assert {line for each in requests_of(run)[:8] for line in paying_lines(each)} == {
        REPAIR_II,
        REPAIR_I,
    }


def test_the_scenes_do_what_their_captions_say():
    assert scene("list").drawn == ["mtf"]
    run = scene("predictor")
    assert sum(paid(run, PRED)[:7]) < sum(paid(run, "mtf")[:7])
    assert (paid(run, PRED)[7:], paid(run, "mtf")[8:]) == ([8] * 5, [1] * 4)
    assert paid(scene("good"), ALG) == paid(scene("good"), PRED)
    assert paid(scene("rescue"), ALG) == [12] * 4 + [3] * 10
    assert paid(scene("rescue"), PRED) == [12] * 14
    two, one = [REPAIR_II], [REPAIR_I]
    assert list(map(paying_lines, requests_of(scene("repair-ii")))) == [[], [], two, two, two * 2]
    assert list(map(paying_lines, requests_of(scene("repair-i")))) == [[], one * 2, one * 4]
    run = scene("paid")
    assert [paying_lines(each)[:1] for each in requests_of(run)] == [
        [],
        [ORDER_JPQ],
        [SWAP_QJ],
        [ORDER_JQP],
    ]
    assert run.at(1).lists.orders["predictor"].tolist() == run.trace.orders[0].tolist()


def test_the_switching_scenes_do_what_their_captions_say():
    run = scene("thrifty")
    changes = [
        (each.number, *paying_lines(each)) for each in requests_of(run) if paying_lines(each)
    ]
    assert changes == [(10, thrifty.GO_AWAY), (19, thrifty.GO_HOME)]  # a frame for each
    assert (paid(run, "thrifty")[10:15], paid(run, PRED)[10:15]) == ([1] * 5, [8] * 5)

    def tips(algorithm, eps):
        setup = Setup(lambda seed: traces.from_keys("b" * 70, "ab"), eps=eps, predictor="static")
        run = replace(setup, algorithm=algorithm).open()
        return bisect(range(70), False, key=lambda t: odds(run, t).last[1] < 0.5)

    assert [tips("hedge", "1/100"), tips(MTF, "1/100"), tips("hedge", "1/1000")] == [15, 69, 20]
    run = scene("three")
    assert run.trace.requests.tolist() == scene("thrifty").trace.requests.tolist()
    assert run.primary == ALG and paying_lines(run.frames_of(7)) == [REPAIR_I]
    assert [run.at(number).lists.position(ALG, 7) for number in (6, 7)] == [8, 2]
    assert [run.at(9).lists.position(spec, 7) for spec in run.rivals] == [8, 8]
    assert [run.at(10).lists.position(spec, 7) for spec in run.rivals] == [1, 1]
    assert run.at(16).lists.position(ALG, 7) == 1
    assert sum(paid(run, ALG)) < min(sum(paid(run, spec)) for spec in (PRED, *run.rivals))


def test_the_scenes_on_proofs_do_what_their_captions_say():
    run = scene("potential")
    assert [each.potentials[1] for each in requests_of(run)] == [4, 6, 4, 4, 4, 4, 0]
    assert (paid(run, "mtf"), paid(run, "opt")) == ([5, 5, 3, 1, 5, 1, 5], [5, 4, 1, 1, 4, 2, 1])
    assert run.at(5).request_costs["opt"].paid_swaps == 1
    assert "25 ≤ 2 × 18" in run.caption(7)

    run = scene("proof")
    lines = [[], [], [REPAIR_II], [REPAIR_I], [REPAIR_I] * 2]
    assert [paying_lines(each) for each in requests_of(run)[:5]] == lines

    run = scene("worst")
    assert [each.heads for each in requests_of(run)] == [False, False, True] * 15
    assert [run.at(9).lists.position(ALG, item) for item in (9, 10, 11)] == [3, 6, 9]
    assert run.at(25).request_costs["thrifty"].paid_swaps == 27
    assert (paid(run, ALG)[27:], paid(run, "thrifty")[27:]) == ([9, 9, 13] * 6, [3, 1, 1] * 6)
    assert (sum(paid(run, ALG)), sum(paid(run, "thrifty"))) == (486, 336)


def test_the_captions_on_thrifty_have_its_own_numbers():
    run = scene("thrifty")

    def amounts(number, index=-1):
        variables = run.explainer.variables(Cursor(run.frames_of(number), index))
        return variables["savings"] / run.k, variables["d"], variables["margin"] / run.k

    assert (amounts(1)[0], amounts(4)[1]) == ((3 - 1) / 2, 9)
    assert (amounts(10, -2)[0], amounts(10)) == (27, (18, 9, 9))
    assert [amounts(number)[1:] for number in (15, 16, 17)] == [(9, 9), (2, 9), (9, 2)]
    assert (amounts(18)[2], amounts(19)[2]) == (2, 2 - 6)


def test_captions_name_the_right_scenes():
    titles = {name: title.split(".")[0] for name, title in course().items()}
    for name, others in {
        "proof": ["potential"],
        "thrifty": ["lower-deterministic", "lower-deterministic-2"],
        "hedge": ["lower-randomized", "lower-randomized-2"],
        "three": ["thrifty"],
    }.items():
        notes = " ".join(cue.note or "" for cue in scene(name).scene.cues.values())
        named = " and ".join(titles[f"scene-{other}"] for other in others)
        assert re.findall(r"scenes? (\d+(?: and \d+)?)", notes) == [named]


def test_the_deterministic_adversary_requests_the_last_item():
    for name, costs in ("", (128, 72)), ("-2", (19, 96)):
        run = scene(f"lower-deterministic{name}")
        assert paid(run, run.primary) == [8] * len(run.trace)
        assert (sum(paid(run, "mtf")), sum(paid(run, PRED))) == costs
        assert all(f" {cost}" in run.caption(len(run.trace)) for cost in costs)


@pytest.mark.parametrize("name", ["lower-randomized", "lower-randomized-2"])
def test_the_randomized_adversary_requests_the_item_that_is_more_likely_last(name):
    run = scene(name)
    for served, item in enumerate(run.trace.requests):
        assert odds(run, served).last[item] >= Fraction(1, 2)
    end = odds(run, len(run.trace))
    assert f"pays {round(end.mean, 2):g}" in run.caption(len(run.trace))
    assert (sum(paid(run, run.primary)) < end.mean) == ("lucky" in run.caption(len(run.trace)))
