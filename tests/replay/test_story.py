"""The model alone, against `lutui run` and against the definitions."""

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
from lutui.engine.trace import Witness
from lutui.replay import readings, travel
from lutui.replay.frames import PRED, Cursor
from lutui.replay.gauges import Readings, Tone
from lutui.replay.run import Play, Setup, course
from lutui.replay.story import QUOTE
from lutui.runs.compare import compare
from lutui.runs.scenario import Scenario

ALG, MTF = "alg", "mtf-eps"
SCENES = ["demo", *course()]


def opened(spec, **settings):
    return Setup(lambda seed: traces.generate(spec, seed), seeded=True, **settings).open()


def scene(name):
    return Setup.of(name if name == "demo" else f"scene-{name}").open()


def episodes(run):
    return [run.episode(number) for number in range(1, len(run.trace) + 1)]


def fired(episode):
    return [frame.line for frame in episode.frames if frame.pays]


def paid(run, spec):
    return [Cursor(episode).paid_now(spec) for episode in episodes(run)]


def by_swap(run):
    cursor = run.at(0)
    yield cursor
    while not run.ends_at(cursor):
        yield (cursor := travel.by_swap(run, cursor, 1))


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
    run = opened("drift-decay:n=9,m=300", algorithm=algorithm, rivals=("bit",), **settings)
    dice = random.Random(predictor)
    for turn in range(4):
        if turn == 2:  # seeks work both before and after this
            run.index()
        cursor = run.at(dice.randrange(20, 280))
        for _ in range(12):
            step = dice.choice([travel.by_swap, travel.by_lines, travel.by_requests])
            cursor = step(run, cursor, dice.choice([1, -1]))
        cursor = Cursor(cursor.episode)
        expected = compare(run.trace.prefix(cursor.number), [*run.tracks], **settings)
        assert cursor.costs == {name: result.cost for name, result in expected.results.items()}
        for spec, order in run.episode(cursor.number + 1).board.orders.items():
            assert cursor.board.orders[spec].tolist() == order.tolist()


@pytest.mark.parametrize("name", SCENES)
def test_each_swap_moves_one_pair_and_back_is_the_same_way(name):
    def seen(cursor):
        orders = {spec: order.tolist() for spec, order in cursor.board.orders.items()}
        return cursor.number, cursor.index, cursor.coin, cursor.costs, cursor.sentence, orders

    run = Setup.of(name).open()
    cursors = list(by_swap(run))
    for earlier, cursor in pairwise(cursors):
        before, after = seen(earlier)[-1], seen(cursor)[-1]
        logged = [spec for spec in after if spec not in cursor.turns]
        changed = sum((np.array(before[spec]) != after[spec]).sum() for spec in logged)
        assert changed == (2 if cursor.frame.moves else 0)
        assert seen(travel.by_swap(run, cursor, -1)) == seen(earlier)


class Reader:
    """Checks each statement in a sentence against the lists and costs that are on screen."""

    def __init__(self, run, earlier, cursor):
        self.run, self.cursor, self.earlier = run, cursor, earlier
        self.specs = {label: spec for spec, label in run.labels.items()}

    def order(self, label, board=None):
        order = (board or self.cursor.board).orders[self.specs[label]]
        return [self.run.trace.names[item] for item in order]

    def at(self, label, name, board=None):
        if name == "it":
            name = self.run.trace.names[self.cursor.episode.item]
        return self.order(label, board).index(name.strip(QUOTE)) + 1

    def wrongly_ahead(self, name):
        alg, pred, name = self.order("ALG"), self.order("PRED"), name.strip(QUOTE)
        return set(alg[: alg.index(name)]) & set(pred[pred.index(name) :])

    def distance(self):
        pred, mtf = self.order("PRED"), self.order("MTF")
        return sum(mtf.index(a) > mtf.index(b) for a, b in combinations(pred, 2))

    def savings(self):
        pred, own = (self.cursor.costs[spec].total for spec in (PRED, "thrifty"))
        return (pred - self.cursor.number + (not self.cursor.accessed)) / self.run.k + pred - own

    def charged(self, label):
        spec = self.specs[label]
        return self.cursor.costs[spec].total - self.earlier.costs[spec].total

    def statements(self):
        k, before = self.run.k, self.cursor.before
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
            rf"{name}, at position {n} in ALG, breaks \(II\)\D+{n} times its position {n}": (
                lambda e, x, times, z: (
                    (self.at("ALG", e), times, self.at("MTF_ε", e)) == (x, k, z) and x > k * z
                )
            ),
            rf"{name}, at position {n} in ALG, breaks \(I\)\D+{n}\D+{n}·{n} ≥ {n}": (
                lambda e, x, inv, *numbers: (
                    (self.at("ALG", e), len(self.wrongly_ahead(e))) == (x, inv)
                    and numbers == (k, inv, x)
                    and k * inv >= x
                )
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
                self.cursor.paid_now(self.specs[w]) == c
            ),
        }

    def check(self):
        """Returns the statements found, and what is left of the sentence."""
        text = rest = self.cursor.sentence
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
        opened("drift-decay:n=12,m=40", eps="1/3", predictor="true", algorithm=name)
        for name in ALGORITHMS.entries
    ]
    found = set()
    for run in runs:
        earlier = run.at(0)
        for cursor in [*run.cursors(1, len(run.trace)), *list(by_swap(run))[1:40]]:
            earlier = travel.by_swap(run, Cursor(cursor.episode, cursor.index, 1), -1)
            statements, rest = (reader := Reader(run, earlier, cursor)).check()
            assert not re.search(r"position \d|from \d+ to|pays \d", rest), rest
            found |= statements
    assert len(found) == len(reader.statements())


def test_a_violation_shows_before_each_repair_and_never_between_requests():
    run = opened("drift-decay:n=12,m=80", eps="1/3", predictor="true")
    lines = set()

    def flagged(cursor):
        marks = (cursor.story.item_mark(cursor, ALG, item, None, True) for item in range(12))
        return [item for item, mark in enumerate(marks) if mark]

    for episode in episodes(run):
        assert not flagged(Cursor(episode))
        for index, frame in enumerate(episode.frames):
            if frame.pays:
                assert frame.moves[0].item in flagged(before := Cursor(episode, index - 1))
                assert " breaks (I" in before.sentence
                lines.add(frame.line)
    assert len(lines) >= 4


def test_stepping_by_line_skips_the_middle_of_a_long_loop():
    run = opened("uniform:n=400,m=60", eps="1/2", predictor="static")
    episode = max(episodes(run), key=lambda episode: len(episode.frames))
    cursor, turns = Cursor(episode, 0), []
    while not cursor.ends_request:
        cursor = travel.by_lines(run, cursor, 1)
        turns += [cursor.frame.turn] * (cursor.frame.line == REPAIR_I)
    assert turns == [1, 2, 3, cursor.frame.turns]
    assert cursor.frame.turns > 12


@pytest.mark.parametrize("predictor", ["decay", "window:w=9", "true"])
def test_a_saved_run_replays_alike_with_no_options(predictor, tmp_path):
    settings = {"eps": "1/3", "predictor": predictor, "seed": 4, "cost_model": "partial"}
    run = opened("drift-decay:n=9,m=300", algorithm="mtf-eps", rivals=("alg",), **settings)
    played = run.with_request(280, Play(3, 1, True)).with_request(281, Play(8, 1))
    for each in run, played:
        traces.write(each.as_trace(), path := str(tmp_path / "saved.jsonl"))
        again = Setup.of(path).open()
        assert (again.lists, again.at(300).costs) == (each.lists, each.at(300).costs)


def test_the_adversary_keeps_the_past_and_its_index():
    run = opened("zipf:n=9,m=600", eps="1/3", predictor="window:w=9", rivals=("bit",))
    run.index()
    played = run.with_request(550, Play(3, 1, True))
    played.index()
    assert played.at(550).costs == run.at(550).costs
    assert (played.tracks[ALG].totals[:551] == run.tracks[ALG].totals[:551]).all()
    assert played.tracks[ALG].totals[551] == played.at(551).costs[ALG].total


def test_a_long_trace_opens_and_steps_before_it_is_all_predicted(monkeypatch):
    predicted, predict = [], Scenario.predict
    monkeypatch.setattr(Scenario, "predict", lambda s: predicted.append(len(s.trace)) or predict(s))
    run = opened("zipf:n=50,m=100000", predictor="window:w=9")
    assert run.at(0).sentence and not predicted
    assert (
        run.at(20).costs[ALG]
        == compare(run.trace.prefix(20), [ALG], predictor="window:w=9").results[ALG].cost
    )
    assert max(predicted) <= 40


def test_a_deterministic_algorithm_over_its_bound_is_not_called_unlucky():
    witness = Witness("smoothness", "mtf", 16, "")
    trace = replace(traces.read("scene-lower-deterministic"), k=100, witness=witness)
    run = Setup(lambda seed: trace).open()
    tones = [
        gauge.tone
        for gauge in readings.gauges(run, run.at(16), Readings())
        if "PRED 1.78 >" in gauge.statement
    ]
    assert tones == [Tone.BAD]


def test_an_algorithm_is_explained_from_its_declaration_alone(monkeypatch):
    cheap = Inequality("cost", "n − 1", lambda facts: (facts.cost, facts.n - 1))

    class Toy(Transpose):
        lines = Transpose.lines | {FREE_MOVE: Line("9", "step", "{item} creeps to {target}.")}
        claims = (on_every_step("cheap", "ours", cheap),)

    monkeypatch.setitem(ALGORITHMS.entries, "toy", Toy)
    run = Setup(lambda seed: traces.from_keys("bdab", "abcd"), algorithm="toy").open()
    cursor = run.at(2)
    assert cursor.sentence.replace(QUOTE, "") == "d creeps to 3."
    (listing,) = cursor.story.listings()
    assert [row.label for row in listing.lines if cursor.frame.line in row.lit] == ["9"]
    (gauge,) = readings.gauges(run, cursor, Readings(None, readings.plays(run, cursor)))
    assert (gauge.statement, gauge.tone) == ("cost = 4 > n − 1 = 3", Tone.BAD)
    assert travel.to_closest_call(run, run.at(0), 1).number == 2


def test_the_course_is_numbered_and_has_every_scene():
    assert {*course()} == {name for name in traces.samples() if name.startswith("scene-")}
    assert [title.split(".")[0] for title in course().values()] == [
        str(number + 1) for number in range(len(course()))
    ]


def test_the_demo_does_what_its_captions_say():
    run = replace(Setup.of("demo"), seed=1).open()
    assert paid(run, ALG)[:3] == paid(run, PRED)[:3]
    assert [episode.heads for episode in episodes(run)[:4]] == [False, False, True, True]
    assert [bool(fired(episode)) for episode in episodes(run)[:4]] == [False, False, False, True]
    assert {line for each in episodes(run)[:8] for line in fired(each)} == {REPAIR_II, REPAIR_I}


def test_the_scenes_do_what_their_captions_say():
    assert scene("list").lists == ["mtf"]
    run = scene("predictor")
    assert sum(paid(run, PRED)[:7]) < sum(paid(run, "mtf")[:7])
    assert (paid(run, PRED)[7:], paid(run, "mtf")[8:]) == ([8] * 5, [1] * 4)
    assert paid(scene("good"), ALG) == paid(scene("good"), PRED)
    assert paid(scene("rescue"), ALG) == [12] * 4 + [3] * 10
    assert paid(scene("rescue"), PRED) == [12] * 14
    two, one = [REPAIR_II], [REPAIR_I]
    assert list(map(fired, episodes(scene("repair-ii")))) == [[], [], two, two, two * 2]
    assert list(map(fired, episodes(scene("repair-i")))) == [[], one * 2, one * 4]
    run = scene("paid")
    assert [fired(each)[:1] for each in episodes(run)] == [[], [ORDER_JPQ], [SWAP_QJ], [ORDER_JQP]]
    assert run.at(1).board.orders["predictor"].tolist() == run.trace.orders[0].tolist()


def test_the_switching_scenes_do_what_their_captions_say():
    run = scene("thrifty")
    changes = [(each.number, *fired(each)) for each in episodes(run) if fired(each)]
    assert changes == [(10, thrifty.GO_AWAY), (19, thrifty.GO_HOME)]  # a frame for each
    assert (paid(run, "thrifty")[10:15], paid(run, PRED)[10:15]) == ([1] * 5, [8] * 5)

    def tips(algorithm, eps):
        setup = Setup(lambda seed: traces.from_keys("b" * 70, "ab"), eps=eps, predictor="static")
        run = replace(setup, algorithm=algorithm).open()
        return bisect(range(70), False, key=lambda t: readings.odds(run, t).last[1] < 0.5)

    assert [tips("hedge", "1/100"), tips(MTF, "1/100"), tips("hedge", "1/1000")] == [15, 69, 20]
    run = scene("three")
    assert run.trace.requests.tolist() == scene("thrifty").trace.requests.tolist()
    assert [run.at(11).board.position(spec, 7) for spec in run.lists] == [8, 2, 1, 1]
    assert run.at(16).board.position(ALG, 7) == 1
    assert sum(paid(run, ALG)) == min(sum(paid(run, spec)) for spec in run.lists)


def test_the_deterministic_adversary_requests_the_last_item():
    for name, costs in ("", (128, 72)), ("-2", (19, 96)):
        run = scene(f"lower-deterministic{name}")
        assert paid(run, run.primary) == [8] * len(run.trace)
        assert (sum(paid(run, "mtf")), sum(paid(run, PRED))) == costs
        assert all(f" {cost}" in run.note(len(run.trace)) for cost in costs)


@pytest.mark.parametrize("name", ["lower-randomized", "lower-randomized-2"])
def test_the_randomized_adversary_requests_the_item_that_is_more_likely_last(name):
    run = scene(name)
    for served, item in enumerate(run.trace.requests):
        assert readings.odds(run, served).last[item] >= Fraction(1, 2)
    end = readings.odds(run, len(run.trace))
    assert f"pays {round(end.mean, 2):g}" in run.note(len(run.trace))
    assert (sum(paid(run, run.primary)) < end.mean) == ("lucky" in run.note(len(run.trace)))
