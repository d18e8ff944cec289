import gzip
import io
import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lutui import traces
from lutui.cli.source import Source
from lutui.traces.formats import FORMATS
from lutui.traces.statistics import describe

DATA = Path(os.environ.get("LUTUI_DATA", ""))
real_data = pytest.mark.skipif("LUTUI_DATA" not in os.environ, reason="LUTUI_DATA is not set")


@pytest.mark.parametrize("name", traces.samples())
def test_samples_load(cli, name):
    assert cli("inspect", name, "--json").json["requests"] > 0


def test_inspect(cli, save):
    path = save("1\n2\n1\n\n3\n*\n1\n1\n")
    result = cli("inspect", path, "--json").json
    assert (result["format"], result["requests"], result["distinct"]) == ("lines", 7, 4)
    assert result["skipped"] == [{"reason": "blank", "lines": 1, "first": 4}]
    assert result["top"][0] == {"item": "1", "requests": 4}
    assert "every key is a number except '*'" in cli("inspect", path).out


def test_inspect_shows_keys_as_text(cli, save):
    out = cli("inspect", save("a[/b]\n\x1b[2J\n")).out
    assert "a[/b]" in out and "\\x1b[2J" in out and "\x1b" not in out


def test_locality_matches_a_direct_count():
    trace = traces.generate("locality:n=500,m=70000")
    last, gaps = {}, []
    for now, item in enumerate(trace.requests.tolist()):
        gaps.append(now - last.get(item, -np.inf))
        last[item] = now
    for row in describe(trace)["locality"]:
        assert row["share"] == sum(gap <= row["window"] for gap in gaps) / len(trace)


def test_shuffled_locality_is_the_mean_over_all_shuffles():
    keys = "aaaaaaaabbcd"
    shares = []
    for b1, b2, c, d in itertools.permutations(range(12), 4):
        order = [{b1: "b", b2: "b", c: "c", d: "d"}.get(i, "a") for i in range(12)]
        shares.append(
            [sum(order[i] in order[max(0, i - w) : i] for i in range(12)) for w in (1, 10)]
        )
    stated = [row["shuffled"] for row in describe(traces.from_keys(keys))["locality"]]
    assert stated == pytest.approx(np.mean(shares, axis=0) / 12)


def test_stdin(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"a\nb\na"))))
    assert cli("inspect", "-", "--json").json["requests"] == 3


def test_loading_says_how_in_one_line(save, monkeypatch):
    said = []
    monkeypatch.setattr("lutui.traces.report.notice", said.append)
    monkeypatch.chdir(save("t;url\n1;a\n\n2;b\n", "log.csv").parent)
    Source("log.csv").load()
    assert said == [
        "Read log.csv as semicolons, with a header, column url: 2 requests, 2 items; "
        "skipped 1 blank (line 3)"
    ]


@pytest.mark.parametrize("text", ["cab", "c a b", "c, a,b,"])
def test_inline_requests(text):
    trace = Source(requests=text, items="abcd").load()
    assert (list(trace.names), trace.requests.tolist()) == (list("abcd"), [2, 0, 1])


@pytest.mark.parametrize(
    ("start", "names"),
    [
        ("first", "k9 k10 k2"),
        ("sorted", "k2 k9 k10"),
        ("reversed", "k2 k10 k9"),
        ("popular", "k10 k9 k2"),
    ],
)
def test_starting_orders(start, names):
    trace = Source(requests="k9 k10 k2 k10", start=start).load()
    assert list(trace.names) == names.split()
    assert [trace.names[item] for item in trace.requests] == ["k9", "k10", "k2", "k10"]


def test_reordering_keeps_what_a_trace_says_about_each_item():
    def by_name(trace):
        orders = [[trace.names[i] for i in order] for order in trace.orders.values()]
        return orders, trace.probabilities and [trace.names[i] for i in trace.probabilities.item]

    for trace in map(traces.read, ("paid", "zipf")):
        shuffled = traces.reorder(trace, "random")
        assert shuffled.names != trace.names
        assert by_name(shuffled) == by_name(trace)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "give one trace"),
        (["zipf", "--generate", "zipf"], "give one trace"),
        (["nothing"], "no such file: nothing; the samples are"),
        (["zipf:n=5"], "use --generate"),
        (["."], "is a folder"),
        (["zipf", "--column", "a"], "--column does not apply"),
        (["--generate", "zipf", "--ignore", "a"], "--ignore applies only to a file"),
        (["log", "log.1"], "pipe them in, oldest first"),
        (["zipf", "--format", "xml"], "unknown format"),
        (["zipf", "--start", "best"], "unknown starting order"),
        (["--requests", "abc", "--items", "ab"], "'c' is in the trace, but not"),
        (["--requests", " "], "from 1 to"),
    ],
)
def test_bad_usage_gets_one_line(cli, args, cause):
    status, out, err = cli("inspect", *args)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_generate_replaces_a_file_only_when_told_to(cli):
    Path("t.jsonl").write_text("mine")
    assert "--force" in cli("generate", "zipf:m=9", "-o", "t.jsonl").err
    assert Path("t.jsonl").read_text() == "mine"
    assert cli("generate", "zipf:m=9", "-o", "t.jsonl", "--force").status == 0
    assert Path("t.jsonl").read_text() == cli("generate", "zipf:m=9").out


@pytest.mark.parametrize("predictor", [[], ["--predictor", "true"]])
def test_a_generated_file_runs_as_its_spec_does(cli, predictor):
    spec = "drift-decay:n=20,m=200,block=3"
    cli("generate", spec, "-o", "t.jsonl", "--seed", 5)
    from_file = cli("run", "t.jsonl", "--seed", 5, "--json", *predictor).json
    from_spec = cli("run", "--generate", spec, "--seed", 5, "--json", *predictor).json
    assert from_file["results"] == from_spec["results"]


def test_help_lists_every_generator_and_format(cli):
    text = cli("inspect", "--help").out
    assert all(name in text for name in [*traces.GENERATORS.entries, *FORMATS])


def test_small_files_do_not_import_polars(save):
    script = (
        "import sys; from lutui.traces import read; read('zipf'); read('scored'); "
        "read(sys.argv[1]); read(sys.argv[1], format='bytes'); sys.exit('polars' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, save("a\nb\n")]).returncode == 0


@real_data
def test_one_real_trace_three_ways():
    stem = DATA / "cloudphysics" / "cloudPhysicsIO"
    first, *others = (
        traces.read(f"{stem}.txt"),
        traces.read(f"{stem}.csv", column="lbn"),
        traces.read(f"{stem}.oracleGeneral.bin"),
    )
    assert (len(first), first.n) == (113_872, 48_974)
    assert all(np.array_equal(first.requests, other.requests) for other in others)


@real_data
def test_real_traces_load():
    assert len(traces.read(DATA / "lirs" / "lirs_cs.trace.gz", ignore=["*"])) == 6781
    assert len(traces.read(DATA / "adapt_size_request.trace.xz", column=2)) == 66_987
    assert {len(traces.read(path)) for path in DATA.glob("citibike/*")} == {25_000}
    for path in DATA.glob("calgary/*"):
        assert len(traces.read(path, format="bytes")) == path.stat().st_size
