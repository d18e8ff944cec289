"""What the API does with classes and with wrong arguments, and the command with broken streams."""

import os
import subprocess
import sys

import pytest

import lutui
from verifier import api

TRACE = lutui.from_keys("cbcbca", "abc")


def moving_to(target, name="Mine"):
    def serve(self, request):
        request.move_to(min(target, request.position))

    return type(name, (), {"serve": serve, "predict": serve})


def test_classes_with_one_name_are_all_run():
    front, still, impostor = moving_to(1), moving_to(9), moving_to(9, "mtf")
    results = lutui.compare(TRACE, [front, still, front, impostor, "mtf"]).results
    costs = {name: result.cost.total for name, result in results.items()}
    assert costs == {"Mine": 15, "Mine (2)": 14, "mtf (2)": 14, "mtf": 15}


@pytest.mark.parametrize("workers", [1, 2])
def test_a_sweep_takes_classes(workers):
    front, still = moving_to(1), moving_to(9)
    rows = lutui.sweep(TRACE, [front, still], predictor=still, seeds=1, workers=workers).rows()
    costs = {row["algorithm"]: row["cost"] for row in rows}
    assert costs == {"Mine": 15, "Mine (2)": 14, "pred": 14, "mtf": 15}


WRONG = {
    "seed": [-1, 0.5, "1"],
    "predictor": [3, moving_to(1)()],
    "algorithms": [3, [None], [moving_to(1)()]],
    "cost_model": ["half", 3],
    "eps": [0, "x", [[1]], float("nan"), float("inf")],
}


@pytest.mark.parametrize("call", [lutui.compare, lutui.sweep])
@pytest.mark.parametrize(("name", "value"), [(n, v) for n, values in WRONG.items() for v in values])
def test_a_wrong_argument_is_an_input_error(call, name, value):
    with pytest.raises(lutui.InputError):
        call(TRACE, **{name: value})


@pytest.mark.parametrize(
    "call",
    [
        lambda: lutui.compare("zipf"),
        lambda: lutui.compare(TRACE, runs=2.5),
        lambda: lutui.sweep(TRACE, seeds=1.5),
        lambda: lutui.sweep(TRACE, workers="2"),
        lambda: lutui.sweep(3),
        lambda: lutui.LiveList(seed=0.5),
        lambda: lutui.generate("zipf", seed=0.5),
        lambda: api.check_trace("zipf"),
        lambda: api.fuzz(moving_to(1)()),
    ],
)
def test_other_wrong_calls_are_input_errors(call):
    with pytest.raises(lutui.InputError):
        call()


def test_a_schedule_that_would_take_hours_is_refused(cli):
    result = cli("run", "--generate", "uniform:n=10,m=500000", "--schedule", "opt.jsonl")
    assert result.status == 2 and "try --limit" in result.err


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("verify trace demo 2>/dev/full", 0),
        ("verify trace demo 2>&-", 0),
        ("verify trace gone 2>/dev/full", 2),
        ("verify trace demo >&-", 2),
        ("verify trace demo >/dev/full 2>/dev/full", 2),
        ("generate zipf:m=5 -o out.jsonl <&- >&- 2>&-", 0),
        ("run - <&-", 2),
    ],
)
def test_a_broken_stream_is_no_verdict(tmp_path, command, status):
    line = f"{sys.executable} -m lutui {command}"
    done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr
