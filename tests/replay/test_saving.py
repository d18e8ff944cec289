"""A saved run replays exactly, and saving keeps all that was not changed."""

import json
from pathlib import Path

import numpy as np
import pytest

import lutui
from lutui.engine.trace import Cue
from lutui.replay.gauges import gauges, optimum
from lutui.replay.run import Setup
from verifier.cli.dashboard import verdicts_on


@pytest.mark.parametrize("algorithm", ["hedge", "bit", "comb", "alg"])
def test_a_saved_run_replays_exactly(cli, algorithm):
    run = Setup.of("phases", algorithm=algorithm, predictor="static", eps="1/4", seed=3).open()
    cost = run.at(600).costs[algorithm].total
    lutui.write(run.as_trace(), "saved.jsonl")
    assert Setup.of("saved.jsonl").open().at(600).costs[algorithm].total == cost
    assert lutui.compare(lutui.read("saved.jsonl"), algorithm).results[algorithm].cost.total == cost
    printed = cli("run", "saved.jsonl", "--algorithms", algorithm, "--json").json
    assert (printed["seed"], printed["results"][algorithm]["cost"]) == (3, cost)
    assert cli("run", "saved.jsonl", "--algorithms", "mtf", "--seed", 0, "--json").json["seed"] == 0


SCENES = {
    "gaps": ({"prediction": "gaps", "eps": "1/3"}, [{"gap": 2.0}, {}, {"gap": 1.0}]),
    "scores": ({"seed": 7}, [{"score": 2.0}, {"score": 1.0}, {"score": 3.0, "coin": True}]),
    "no prediction": ({"prediction": False, "algorithm": "alg", "cost_model": "full"}, [{}] * 3),
    "orders": ({"rivals": ["pred", "mtf"]}, [{"order": [*"cba"]}, {"to": 1}, {}]),
    "a class": ({"algorithm": "mine.py:Mine", "rivals": ["mine.py:Other", "bit"]}, [{}] * 3),
}


@pytest.mark.parametrize("kind", SCENES)
def test_editing_a_caption_changes_nothing_else(tmp_path, kind):
    more, rows = SCENES[kind]
    header = {"format": "lutui-trace", "version": 1, "items": [*"abc"], "note": "Hi", **more}
    lines = [header, *({"item": item, **row} for item, row in zip("cbc", rows, strict=True))]
    (path := tmp_path / "scene.jsonl").write_text("\n".join(map(json.dumps, lines)))
    lutui.write(Setup.of(str(path)).open().with_cue(2, Cue("New")).as_trace(), path)
    lines[2]["note"] = "New"
    assert [*map(json.loads, path.read_text().splitlines())] == lines


@pytest.mark.parametrize("kind", ["score", "gap"])
@pytest.mark.parametrize("infinity", [np.float32("inf"), np.float16("inf"), float("inf"), 10**400])
def test_an_infinite_value_is_saved_as_a_number(tmp_path, kind, infinity):
    live = lutui.LiveList("pred")
    for key, value in zip("abcb", [1, infinity, 2, infinity], strict=True):
        live.request(key, **{kind: value})
    lutui.write(live.trace(), tmp_path / "live.jsonl")
    assert (
        lutui.compare(lutui.read(tmp_path / "live.jsonl"), "pred").results["pred"].cost == live.cost
    )


def test_the_app_shows_only_the_claims_of_the_primary_algorithm():
    run = Setup.of(str(Path(lutui.traces.samples()["scene-lower-deterministic"]))).open()
    shown = gauges(run, run.at(5), best=optimum(run, 5))
    assert [gauge.statement.partition(":")[0] for gauge in shown] == ["competitive"]
    *_, report = verdicts_on(run).job
    assert [finding.claim.id for finding in report.findings] == ["competitive"]
    with pytest.raises(lutui.InputError, match="PRED claims no bound"):
        next(verdicts_on(run.with_algorithm("pred")).job)
