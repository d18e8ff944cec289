import csv
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lutui import InputError
from lutui.algorithms import ALGORITHMS
from lutui.engine.settings import parse_eps
from lutui.predictors import PREDICTORS
from lutui.runs.scenario import Scenario
from lutui.support.spec import split_specs
from lutui.traces import GENERATORS
from verifier.formulas import formula_of


def test_every_result_states_its_settings(cli):
    result = cli("run", "zipf", "--json").json
    assert (result["eps"], result["seed"], result["cost_model"]) == ("1/10", 0, "full")
    assert f"ε = 1/10, predictor {result['predictor']}, seed 0" in cli("run", "zipf").out


def test_a_bound_is_never_called_opt(cli):
    assert "OPT is ≥" in cli("run", "zipf").out
    assert "OPT is" not in cli("run", "--requests", "abcab").out


def test_a_rounded_eps_is_announced(cli):
    result = cli("run", "zipf", "--eps", "0.3", "--json")
    assert result.json["eps"] == "1/4"
    assert "becomes 1/4" in result.err


def test_the_raw_predictor_shows_only_where_it_differs(cli, cases):
    pred = cli("run", cases / "paid-long.jsonl", "--json").json["results"]["pred"]
    assert pred["raw"]["cost"] > pred["cost"]
    assert "raw" not in cli("run", cases / "free-long.jsonl", "--json").json["results"]["pred"]


@pytest.mark.parametrize("model", ["full", "partial"])
def test_the_steps_add_up_and_keep_text_as_text(cli, model):
    options = "--requests", "=1+1,b,c,c,=1+1,c", "--cost-model", model, "--steps", "s.csv"
    results = cli("run", *options, "--json").json["results"]
    rows = list(csv.DictReader(Path("s.csv").read_text().splitlines()))
    assert rows[0]["item"] == "'=1+1"
    for name, result in results.items():
        assert sum(int(row[name]) for row in rows) == result.get("cost", result.get("lower"))
    assert "already exists" in cli("run", *options).err


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["missing.txt"], "missing.txt"),
        (["empty.txt"], "empty.txt"),
        (["broken.jsonl"], "line 2"),
        (["zipf", "--eps", "0"], "above 0"),
        (["zipf", "--eps", "-1/4"], "above 0"),
        (["zipf", "--eps", "1/0"], "must be a number"),
        (["zipf", "--eps", "nan"], "must be a number"),
        (["zipf", "--eps", "1e-50"], "at least"),
        (["zipf", "--predictor", "decay:gamma=1"], "between 0 and 1"),
        (["zipf", "--predictor", "decay:g=1"], "it has gamma"),
        (["zipf", "--algorithms", "alg,best"], "unknown algorithm 'best'"),
        (["zipf", "--colour"], "No such option"),
        (["zipf", "--schedule", "s.jsonl"], "at most 10 items"),
        (["--generate", "zipf:n=40,m=3000", "--exact"], "--runs N"),
    ],
)
def test_bad_input_is_one_line_and_status_2(cli, args, message):
    Path("empty.txt").touch()
    Path("broken.jsonl").write_text('{"format": "lutui-trace", "version": 1, "items": ["a"]}\n{"it')
    status, out, err = cli("run", *args)
    errors = [line for line in err.splitlines() if not line.startswith(("Read ", "Compiling"))]
    assert (status, out, len(errors)) == (2, "", 1)
    assert message in errors[0]


_WORDS = "zipf decay window n m w gamma s eps ε 0 1 -1 0.5 1/2 1e9 1e99 9e-99 inf ٣ \0 \ud800"
_SPECS = st.lists(st.sampled_from([*_WORDS.split(), *":=,/^*(). "]), max_size=9).map("".join)


@settings(max_examples=500)
@given(_SPECS)
def test_specs_parse_or_are_refused(text):
    parsers = [ALGORITHMS.build, PREDICTORS.build, GENERATORS.build, parse_eps, split_specs]
    for parse in [*parsers, formula_of]:
        for spec in (text, f"zipf:{text}", f"decay:gamma={text}"):
            with suppress(InputError):
                assert parse(spec) is not None


@pytest.mark.parametrize("args", [["run", "zipf"], ["run", "zipf", "--json"], ["--help"]])
def test_a_closed_pipe_is_quiet_and_no_verdict(args):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "lutui", *args], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert done.returncode == 141
    assert b"Error" not in done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full disk")
def test_a_full_disk_is_one_line():
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "lutui", "run", "--requests", "ab"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (
        2,
        "lutui: cannot print the result: No space left on device\n",
    )


@pytest.fixture
def stopping(tmp_path):
    """An algorithm on whose third request Ctrl-C comes."""
    source = (
        "class Stop:\n"
        "    def serve(self, request):\n"
        "        if request.number == 3:\n"
        "            raise KeyboardInterrupt\n"
    )
    (tmp_path / "stop.py").write_text(source, "utf-8")
    return "stop.py:Stop"


def test_ctrl_c_prints_what_is_finished_and_writes_no_file(cli, stopping):
    whole = cli("run", "zipf", "--algorithms", "mtf,bit", "--json").json["results"]
    options = "run", "zipf", "--algorithms", f"mtf,bit,{stopping},opt", "--runs", "3"
    stopped = cli(*options, "--json", "--steps", "steps.csv")
    assert stopped.status == 130 and stopped.json["results"] == whole
    assert {stopping, "opt", "the runs of bit", "--steps"} < set(stopped.json["unfinished"])
    assert not Path("steps.csv").exists()
    table = cli(*options).out
    assert f"{whole['mtf']['cost']:,}" in table and f"Not finished: {stopping}, opt" in table


def test_threads_change_no_result(cli, monkeypatch):
    options = "run", "phases", "--runs", "5", "--json"
    alone = cli(*options).json
    monkeypatch.setattr(Scenario, "worth_threads", True)
    assert cli(*options).json == alone
