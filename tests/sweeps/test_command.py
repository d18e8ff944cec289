import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from lutui import __version__
from lutui.render.figure import Chart, Subplot
from lutui.support.statistics import Interval

SMALL = ["--generate", "zipf:n=8,m=30,s=1,2", "--seeds", 2]


@pytest.fixture
def sweep(cli):
    return lambda *args: cli("sweep", "--workers", 1, *args)


def test_csv_and_json_hold_the_same_tidy_rows(sweep):
    rows = sweep(*SMALL, "--json", "-o", "costs.json").json["rows"]
    assert json.loads(Path("costs.json").read_text())["rows"] == rows
    table = list(csv.DictReader(io.StringIO(sweep(*SMALL, "-o", "-").out)))
    assert table == [{key: "" if v is None else str(v) for key, v in row.items()} for row in rows]
    assert {(row["trace.s"], row["seed"], row["k"], row["version"]) for row in rows} == {
        (s, seed, 10, __version__) for s in (1, 2) for seed in (0, 1)
    }


def test_reading_options_apply_to_generated_traces(sweep):
    sweep(*SMALL)
    assert {row["requests"] for row in sweep(*SMALL, "--limit", 7, "--json").json["rows"]} == {7}


def test_a_trace_gets_a_choice(sweep):
    (choice,) = sweep("paid", "--seeds", 2, "--json").json["choices"]
    out = sweep("paid", "--seeds", 2).out
    assert f"With --predictor {choice['predictor']} --eps {choice['eps']}, thrifty " in out
    alone = sweep("paid", "--seeds", 2, "--algorithms", "alg", "--json").json["choices"]
    assert (choice["algorithm"], alone[0]["algorithm"]) == ("thrifty", "alg")
    assert "\ntrace " in out  # its own prediction is a candidate
    assert "lookahead" not in out


@pytest.mark.parametrize(
    "options",
    [
        [*SMALL, "--algorithms", "all,opt"],
        [*SMALL, "--x", "predictor", "--predictor", "static,true"],
        [*SMALL, "--preset", "error"],
        ["--preset", "paper", "--seeds", 2],
        ["--requests", "aaaa", "--eps", "1/2,1/3", "--holdout", 0, "--cost-model", "partial"],
    ],
)
def test_output_fits_80_columns_and_can_be_drawn(sweep, options):
    pytest.importorskip("matplotlib")
    result = sweep(*options, "--plot", "plot.svg")
    assert result.status == 0
    assert max(map(len, result.out.splitlines())) <= 80
    names = ["plot-1.svg", "plot-2.svg"] if "paper" in options else ["plot.svg"]
    assert sorted(path.name for path in Path().glob("*.svg")) == names


def test_a_chart_puts_each_letter_at_its_value():
    ratios = {"alg": [1.5, 3], "mtf": [2, 1]}
    series = {name: [Interval(r, r, r) for r in each] for name, each in ratios.items()}
    lines = Chart("", "", [Subplot("x", ["p", "q"], series)]).text(80).plain.splitlines()
    ticks = lines[-1]
    for name, each in ratios.items():
        for tick, ratio in zip("pq", each, strict=True):
            (line,) = (line for line in lines if line.startswith(f"{ratio:.1f} ┤"))
            assert line[ticks.index(tick)] == name[0].upper()


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("PDF", b"%PDF")])
def test_a_files_name_stays_text(sweep, suffix, magic):
    pytest.importorskip("matplotlib")
    name = "=[b]$_$.txt"
    Path(name).write_text("a\nb\nc\nc\n")
    result = sweep(name, "--seeds", 2, "-o", "costs.csv", "--plot", f"plot.{suffix}")
    assert name in result.out
    assert Path("costs.csv").read_text().splitlines()[1].startswith(f"'{name},")
    assert Path(f"plot.{suffix}").read_bytes().startswith(magic)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "give a trace"),
        (["--preset", "paper", "--eps", "0.1"], "--eps does not go with --preset paper"),
        (["--preset", "paper", "zipf"], "makes its own traces"),
        ([*SMALL, "--x", "colour"], "--x must be one of"),
        ([*SMALL, "--baseline", "opt"], "opt-lower, opt-upper"),
        ([*SMALL, "--seeds", 10**6], "the limit is"),
        ([*SMALL, "--eps", ""], "at least one ε"),
        ([*SMALL, "-o", "kept.csv"], "already exists"),
        ([*SMALL, "-o", "missing/costs.csv"], "no folder"),
        ([*SMALL, "-o", "costs.xlsx"], ".csv or .json"),
        ([*SMALL, "--plot", "plot.gif"], ".png, .svg or .pdf"),
        ([*SMALL, "--store", "kept.csv"], "not a database"),
        (["zipf", "--predictor", "lookahead"], "--holdout 0"),
        (["zipf", "--start", "popular"], "the part that is held out"),
        (["--requests", "a"], "too short"),
    ],
)
def test_bad_input_is_refused_before_any_work(sweep, saved, options, message):
    Path("kept.csv").write_text("someone's,own,data\n" * 9)
    result = sweep(*options)
    assert (result.status, result.out, saved()) == (2, "", 0)
    assert message in result.err.splitlines()[-1]
    assert Path("kept.csv").read_text() == "someone's,own,data\n" * 9


def test_a_users_mistake_in_a_worker_is_one_line(cli):
    Path("bad.py").write_text("class Bad:\n    def serve(self, request):\n        1 / 0\n")
    result = cli("sweep", *SMALL, "--algorithms", "bad.py:Bad", "--workers", 2)
    assert result.err.splitlines()[-1].startswith("lutui: bad.py, line 3, request 1: ZeroDivision")
    assert "Traceback" not in result.err


def test_it_never_imports_textual(own_store):
    line = [sys.executable, "-X", "importtime", "-m", "lutui", "sweep", *map(str, SMALL)]
    done = subprocess.run([*line, "--store", own_store], capture_output=True, check=True)
    assert b"lutui.render.chart" in done.stderr
    assert b"textual" not in done.stderr
