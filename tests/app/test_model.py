"""The model alone, against `lutui run` and against the definitions."""

import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from lutui import traces
from lutui.algorithms.alg.lists import Line
from lutui.app.model import travel
from lutui.app.model.episode import Episode
from lutui.app.model.moment import Moment
from lutui.app.model.names import ALG, MTF, PRED
from lutui.app.model.narration import narrate
from lutui.app.model.run import Setup
from lutui.app.model.scenes import DEMO, SCENES
from lutui.app.model.script import Play
from lutui.runs.compare import compare
from lutui.runs.recording import recorded

SAMPLES = {scene.sample: scene for scene in SCENES}


def opened(spec, **settings):
    return Setup(lambda seed: traces.generate(spec, seed), seeded=True, **settings).open()


def episodes(run):
    return [Episode(run, number) for number in range(1, len(run.trace) + 1)]


def fired(episode):
    return [frame.line for frame in episode.frames if frame.repairs]


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("predictor", ["decay:gamma=0.9", "window:w=20", "true"])
def test_any_mix_of_steps_and_seeks_gives_the_costs_of_that_prefix(predictor, partial):
    settings = {"eps": "1/3", "predictor": predictor, "seed": 5}
    run = opened("drift-decay:n=14,m=600", rivals=("bit", "timestamp"), partial=partial, **settings)
    moment, dice = travel.to_request(run, 0), random.Random(predictor)
    for turn in range(8):
        if turn == 3:  # seeks work both before and after this
            run.index()
        moment = travel.to_request(run, dice.randrange(20, 580))
        for _ in range(12):
            step = dice.choice([travel.by_swap, travel.by_lines, travel.by_requests])
            moment = step(moment, dice.choice([1, -1]))
        moment = Moment(moment.episode)
        model = "partial" if partial else "full"
        expected = compare(
            run.trace.prefix(moment.number), [*run.tracks], cost_model=model, **settings
        )
        assert moment.costs == {name: result.cost for name, result in expected.results.items()}


@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.sample)
def test_each_swap_moves_one_pair_and_back_is_the_same_way(scene):
    def seen(moment):
        orders = [moment.board.orders[spec].tolist() for spec in (ALG, PRED, MTF)]
        return moment.number, moment.index, moment.coin, moment.costs, orders, narrate(moment)

    moments = [travel.to_request(scene.setup().open(), 0)]
    while not moments[-1].at_end:
        moments.append(travel.by_swap(moments[-1], 1))
        changed = np.array(seen(moments[-1])[4]) != seen(moments[-2])[4]
        assert changed.sum() == (2 if moments[-1].move else 0)
        assert seen(travel.by_swap(moments[-1], -1)) == seen(moments[-2])


def test_a_violation_shows_before_each_repair_and_never_between_requests():
    run = opened("drift-decay:n=12,m=80", eps="1/3", predictor="true")
    lines = set()
    for episode in episodes(run):
        board = Moment(episode).board
        assert not any(board.standing(item).broken for item in range(12))
        for index, frame in enumerate(episode.frames):
            if frame.repairs:
                before, item = Moment(episode, index).before, frame.move.item
                alg, pred = (before.orders[spec].tolist() for spec in (ALG, PRED))
                inv = [i for i in alg[: alg.index(item)] if i in pred[pred.index(item) :]]
                assert before.inverted(item).tolist() == inv
                assert before.standing(item).inv == len(inv)
                assert before.standing(item).broken
                lines.add(frame.line)
    assert len(lines) >= 4


def test_stepping_by_line_skips_the_middle_of_a_long_loop():
    run = opened("uniform:n=400,m=60", eps="1/2", predictor="static")
    episode = max(episodes(run), key=lambda episode: len(episode.frames))
    moment, turns = Moment(episode, 0), []
    while not moment.ends_request:
        moment = travel.by_lines(moment, 1)
        turns += [moment.frame.turn] * (moment.frame.line is Line.REPAIR_I)
    assert turns == [1, 2, 3, moment.frame.turns]
    assert moment.frame.turns > 12


@pytest.mark.parametrize("predictor", ["decay", "window:w=9", "true"])
def test_a_saved_run_replays_alike_with_no_options(predictor, tmp_path):
    run = opened("drift-decay:n=9,m=300", eps="1/3", predictor=predictor, seed=4)
    played = run.with_request(280, Play(3, 1, True)).with_request(281, Play(8, 1))
    for each in run, played:
        traces.write(recorded(each.scenario), tmp_path / "saved.jsonl")
        again = compare(traces.read(tmp_path / "saved.jsonl"), [ALG, PRED, MTF])
        costs = travel.to_request(each, 300).costs
        assert costs == {name: result.cost for name, result in again.results.items()}


def test_the_adversary_keeps_the_past_and_its_index():
    run = opened("zipf:n=9,m=600", eps="1/3", predictor="window:w=9", rivals=("bit",))
    run.index()
    played = run.with_request(550, Play(3, 1, True))
    played.index()
    assert travel.to_request(played, 550).costs == travel.to_request(run, 550).costs
    assert (played.tracks[ALG].totals[:551] == run.tracks[ALG].totals[:551]).all()
    assert played.tracks[ALG].totals[551] == travel.to_request(played, 551).costs[ALG].total


def test_both_repairs_fire_early_in_the_demo_whatever_the_seed():
    for seed in 0, 1:
        early = episodes(replace(DEMO.setup(), seed=seed).open())[:12]
        assert {line for episode in early for line in fired(episode)} == {
            Line.REPAIR_II,
            Line.REPAIR_I,
        }


def scene(name):
    return episodes(SAMPLES[f"scene-{name}"].setup().open())


def paid(run, spec):
    return [Moment(episode).paid_now(spec) for episode in run]


def test_the_scenes_do_what_their_notes_say():
    assert paid(scene("good"), ALG) == paid(scene("good"), PRED)
    assert paid(scene("rescue"), ALG) == [12] * 4 + [3] * 10
    assert paid(scene("rescue"), PRED) == [12] * 14
    two, one = [Line.REPAIR_II], [Line.REPAIR_I]
    assert list(map(fired, scene("repair-ii"))) == [[], [], two, two, two * 2]
    assert list(map(fired, scene("repair-i"))) == [[], one * 2, one * 4]
    firsts = [fired(episode)[:1] for episode in scene("paid")]
    assert firsts == [[], [Line.ORDER_JPQ], [Line.SWAP_QJ], [Line.ORDER_JQP]]


def test_the_demo_does_what_its_notes_say():
    demo = episodes(SCENES[0].setup().open())[:4]
    assert paid(demo[:3], ALG) == paid(demo[:3], PRED)
    assert [episode.heads for episode in demo] == [False, False, True, True]
    assert [bool(fired(episode)) for episode in demo] == [False, False, False, True]


def test_the_lower_bound_scenes_follow_their_constructions():
    run = scene("lower-deterministic")
    assert paid(run, "mtf") == [8] * 17 + [1] * 23
    assert sum(paid(run[:16], PRED)) == 16 * 4.5
    assert paid(run[16:], PRED) == [8] * 24
    assert max(paid(run[32:], ALG)) <= 3

    run, second_is_last = scene("lower-randomized"), Fraction(1)
    for episode in run[:14]:
        assert episode.item == (second_is_last > Fraction(1, 2))
        second_is_last = second_is_last * Fraction(3, 4) + Fraction(1 - episode.item, 4)
    assert paid(run[14:], ALG) == [1] * 16
