"""The general rules for finding a key, on files in the shapes of real ones."""

import json
import random
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import lutui
from lutui import traces
from lutui.support.read_options import ReadOptions, parse_flags
from tests.traces.test_formats import parquet

INPUTS = Path(__file__).parent.parent / "inputs"
ORDER = [0, 1, 0, 2] + [0, 1] * 4

# The flags that read each file, and what a refusal without them must say.
FILES = {
    "minus-score.csv": ("", None),
    "ragged.trace": ("--column 2", "--column: 1 (1, 2); 2 (64, 128, 192). Or"),
    "pzstd.txt.zst": ("", None),
    "pzstd.oracleGeneral.zst": ("", None),
    "pretty-stream.json": ("", None),
    "comments.txt": ("", None),
    "stray-quote.tsv": ("--column 2", "2 (band1, band2, band3)"),
    "comment-header.csv": ("--column 3", "3 (k1, k2, k3)"),
    "colons.dat": ("--column 2", "2 (1, 2, 3)"),
    "monitor.txt": ("--column 5", "5 (k1, k2, k3). Or"),
    "two-columns.csv": ("--column 1 --column 2", "--column"),
    "alb.log": ("", None),
    "docker.json": (
        """--column log --pattern '"[A-Z]+ (?:https?://[^/ ]*)?([^ ?"]+)'""",
        "--pattern",
    ),
    "mixed-app.log": ("", None),
    "json-query.log": ("--column request.uri --pattern '^[^?]*'", ""),
}
SIZES = {"pzstd.oracleGeneral.zst": (81, 3), "two-columns.csv": (12, 5), "json-query.log": (24, 3)}


@pytest.mark.parametrize("name", FILES)
def test_each_file_is_read_right_or_refused_with_the_option_that_reads_it(cli, name):
    flags, said = FILES[name]
    if flags:
        refused = cli("inspect", INPUTS / name)
        assert refused.status == 2 and (said or flags) in refused.err
    facts = cli("inspect", INPUTS / name, *shlex.split(flags), "--json").json
    trace = lutui.read(INPUTS / name, **parse_flags(flags))
    assert (facts["requests"], facts["items"]) == (len(trace), trace.n) == SIZES.get(name, (12, 3))


@pytest.mark.parametrize(
    ("name", "options", "first"),
    [
        ("colons.dat", {"separator": "::", "column": 2}, "1"),
        ("monitor.txt", {"pattern": r'" "([^"]*)"'}, "k1"),
        ("monitor.txt", {"pattern": r'(?<=t" ")\w+'}, "k1"),
        ("mixed-app.log", {"pattern": r"GET (\S+)"}, "/p/1"),
        ("mixed-app.log", {"format": "log"}, "/p/1"),
        ("pretty-stream.json", {"pattern": '"uri": "(.*)"'}, "/p/1"),
        ("docker.json", {"pattern": r"(GET) (\S+)"}, "GET,/p/1"),
        ("alb.log", {"column": 13, "pattern": r"/p/\d"}, "/p/1"),
        ("comment-header.csv", {"column": 3, "header": False}, "k1"),
        ("minus-score.csv", {"pattern": r"^\w+"}, "k1"),
    ],
)
def test_other_ways_to_read_them(name, options, first):
    trace = lutui.read(INPUTS / name, **options)
    assert (len(trace), trace.n, trace.names[0]) == (12, 3, first)


def test_a_numpy_array_is_refused_with_the_call_that_reads_it(cli):
    assert "lutui.from_keys(numpy.load(FILE))" in cli("inspect", INPUTS / "array.npy").err
    trace = lutui.from_keys(np.load(INPUTS / "array.npy"))
    assert (len(trace), trace.n) == (12, 3)


@pytest.mark.parametrize("wanted", ["-gap", "+gap", "gap%", "1/gap", "p05", "t-1", "t1"])
def test_a_columns_name_keeps_its_meaning(refusal, wanted):
    assert f"no column {wanted!r}" in refusal("key,gap,p0.5,t+1\na,1,2,3\n", score_column=wanted)


def test_a_columns_name_may_be_spelled_another_way(save):
    path = save("key,Next Gap,-next gap,model_2\na,1,2,3\n")
    found = [lutui.read(path, score_column=c).scores[0] for c in ("next-gap", "-NextGap", "model2")]
    assert found == [1, 2, 3]


@pytest.mark.parametrize("pattern", ["k(\\d)", "(?<=k)\\d"])
def test_lines_that_do_not_match_are_counted(save, small_chunks, pattern):
    trace, report = traces.read_with_report(save("k1 a\nnone\n\nb k2\n" * 200), pattern=pattern)
    assert (list(trace.names), len(trace)) == (["1", "2"], 400)
    assert report.skipped == {"blank": (200, 3), "not matching --pattern": (200, 2)}


@pytest.mark.parametrize(
    ("pattern", "line", "key"),
    [
        (r"\w+", "x²½ y", "x²½"),
        (r"\w+", "cafe\u0301s", "cafe"),
        (r"\<(\w+)\>", "to <ann>", "ann"),
        (r"a++a|b", "aab", "b"),
        (r"(?x) [a b]+", "a b", "a b"),
        (r"in=(\d+)|out=(\d+)", "in=5", "5,"),
        (r"in=(\d+)|out=(\d+)", "out=5", ",5"),
        (r"(.*) (.*)", "a,b c", r"a\,b,c"),
    ],
)
def test_a_pattern_is_pythons_and_its_groups_keep_their_places(
    keys, small_chunks, pattern, line, key
):
    assert keys(line, pattern=pattern) == [key]
    assert keys(f"{line}\n" * 500, pattern=pattern) == [key] * 500


def test_a_prediction_stays_beside_its_key_when_a_pattern_skips_rows(save):
    trace = lutui.read(save("url,p\n/a?1,1\nnone,x\n/a?2,3\n"), pattern="^/\\w", score_column="p")
    assert (list(trace.names), trace.scores.tolist()) == (["/a"], [1, 3])


@pytest.mark.parametrize("repeats", [1, 200])
def test_joined_columns_keep_keys_apart_in_every_format(keys, small_chunks, repeats):
    rows = [("a,b", "c"), ("a", "b,c"), (None, "c"), (None, None), ("c", None)] * repeats
    expected = ["a\\,b,c", "a,b\\,c", ",c", "c,"] * repeats
    tsv = "x\ty\n" + "".join(f"{x or ''}\t{y or ''}\n" for x, y in rows)
    jsonl = "\n".join(json.dumps({"x": x, "y": y}) for x, y in rows)
    for content in (tsv, jsonl, parquet(x=[x for x, _ in rows], y=[y for _, y in rows])):
        assert keys(content, column=["x", "y"]) == expected


@pytest.mark.parametrize("separator", ["\t", "::", "\x01", " -> ", "¦", ".*"])
@pytest.mark.parametrize("odd", [0, 0.005, 0.3])
def test_any_separator_and_no_quote_swallows_a_row(keys, small_chunks, separator, odd):
    rng = random.Random(0)
    cells = ['"Open', 'shut"', '"a" b "c"', '"', '5" disk', '"x"y', "a,b"]
    rows = [
        [rng.choice(cells) if rng.random() < odd else f"k{rng.randrange(9)}" for _ in range(3)]
        for _ in range(900)
    ]
    rows += [["k1", '"Open', '"Last']]
    content = "\n".join(map(separator.join, rows))
    typed = separator.replace("\t", r"\t").replace("\x01", r"\x01")
    for index in range(3):
        read = keys(content, separator=typed, column=index + 1, header=False)
        assert read == [row[index] for row in rows]


@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize("first", ["0 a", "0 a 5 6 7"])
def test_rows_may_differ_in_length(keys, small_chunks, separator, first):
    content = f"{first}\n" + "1 b 5\n2 c\n3 d 5\n4 e 5 6\n" * 100
    assert keys(content.replace(" ", separator), column=2) == ["a", *"bcde" * 100]


@pytest.mark.parametrize("separator", ["\t", "::"])
def test_a_quoted_cell_may_hold_the_separator_if_the_row_is_too_long_otherwise(keys, separator):
    content = "note|key\n" + '"x|y"|a\n"x|b"\nx|"c|d"\n' + "x|e\n" * 20
    found = keys(content.replace("|", separator), separator=separator)
    assert found[:4] == ["a", 'b"', f"c{separator}d", "e"]


def test_a_stray_quote_in_a_ragged_tsv_does_not_make_it_a_table_of_spaces(keys):
    rows = "u\ta\tsong 1\tx\n" * 3
    content = f'{rows}u\tb\t"Open\nu\tc\tsong\nu\td\tsong\nu\te\tmix 12"\tx y\n{rows}'
    assert "".join(keys(content, column=2)) == "aaabcdeaaa"


def test_a_row_that_lacks_one_of_the_keys_columns_is_an_error(refusal):
    assert "line 2: 2 columns" in refusal("1 a 5\n2 b\n3 c\n4 d\n", column=[3, 1])


def records(shape):
    return "".join(shape.format(t=1000 + t, k=f"k{key}") + "\n" for t, key in enumerate(ORDER))


@pytest.mark.parametrize(
    "content",
    [
        records("{t}~{k}~5"),
        records("{t}\x01{k}"),
        records("{t}||{k}"),
        records("170000{t}:{k}:512"),
        records("{k}:2024-01-02T03:04:{t}Z"),
        records("{t}=>{k}"),
        records("2024-01-02 03:04:{t} get {k}") + "2024-01-02 03:05:00 get k0 and some more\n",
        records("t={t} {k}") + "t=2000 k0 slow\n",
        records("2024-01-02 03:04:{t},{k}") + "2024-01-02 03:05:00,k0,slow\n",
        "Keys seen in March\n" + records("{t} {k} 5"),
        "# page requests\n" + records("{t} {k}"),
    ],
)
def test_records_are_never_read_as_lines_and_the_column_offered_is_right(keys, refusal, content):
    column = re.search(r"(\d) \(k0, k1, k2\)", refusal(content))[1]
    assert keys(content, column=column)[:12] == [f"k{key}" for key in ORDER]
    assert keys(content, format="lines") == content.splitlines()


@pytest.mark.parametrize(
    ("content", "line"),
    [(records('{t} open "{k}": done'), 1), (records("{t} R {k}") + "end\n", 13)],
)
def test_lines_that_do_not_split_are_left_to_a_pattern(keys, refusal, content, line):
    assert "--pattern" in refusal(content)
    assert re.search(f"line {line}: .*--pattern", refusal(content, column=3))
    assert keys(content, pattern=r"k\d") == [f"k{key}" for key in ORDER]


def test_words_in_even_rows_are_records(keys, refusal):
    names = [["ann", "bob", "cat"][key] for key in ORDER]
    content = "".join(f"{'set' if t % 3 else 'get'} {name}\n" for t, name in enumerate(names))
    assert "2 (ann, bob, cat)" in refusal(content)
    assert keys(content, column=2) == names


def test_records_among_other_kinds_of_line_are_not_read_as_lines(keys, refusal):
    content = records('Started GET "/{k}" at 03:04:{t}\nProcessing as HTML\nCompleted OK')
    assert "--pattern REGEX" in refusal(content)
    assert keys(content, pattern='GET "(.*)"') == [f"/k{key}" for key in ORDER]


@pytest.mark.parametrize(
    ("content", "hint", "expected"),
    [
        ("key,n\na,1\nb,2,3\n", "--column key", "a b"),
        ("key,Score\na,1\nb,2\n", "--score-column Score", "a b"),
        ("key,gap\na,1\nb,2\n", "--gap-column gap", "a b"),
        ("route\n/a\n/b\n/c\n/a\n", "--header", "/a /b /c /a"),
        ("# keys\na\n# more\nb\n", "--pattern '^[^#].*'", "a b"),
        ('a\n"b\nc\n', "--format lines", 'a "b c'),
        ('{"url": "/a?1"}\n{"url": "/a?2"}\n', "--column url keeps", "/a?1 /a?2"),
        (
            "".join(f"0:0{t} idle {t}\n" for t in range(9)) + '0:10 r="GET /a?q HTTP/1.1"\n',
            """--pattern '"[A-Z]+ (?:https?://[^/ ]*)?([^ ?"]+)'""",
            "/a",
        ),
        ("\0\1", "--format bytes", "0x00 0x01"),
    ],
)
def test_hints_give_the_right_keys(cli, save, keys, content, hint, expected):
    _, out, err = cli("inspect", save(content))
    assert hint in out + err
    assert keys(content, **parse_flags(hint.removesuffix(" keeps"))) == expected.split()


@pytest.mark.parametrize(
    ("content", "command"),
    [
        (json.dumps({"v": 1, "log": {"all": [{"key": "a"}, {"key": "b"}]}}, indent=1), "jq .*"),
        ("a\n" + "\0" * 99 + "b\n", r"tr -d '\S+'"),
    ],
)
def test_commands_in_hints_give_the_right_keys(keys, refusal, content, command):
    words = shlex.split(re.search(command, refusal(content))[0])
    if not shutil.which(words[0]):
        pytest.skip(f"needs {words[0]}")
    done = subprocess.run(words, input=content.encode(), capture_output=True, check=True)
    assert keys(done.stdout) == ["a", "b"]


def test_typed_flags_are_the_commands_options():
    typed = r"--column Item ID --column=2 --pattern (\S+)#' --x' --no-header --limit 1,000"
    assert ReadOptions(**parse_flags(typed)) == ReadOptions(
        column=("Item ID", 2), pattern=r"(\S+)# --x", header=False, limit=1000
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--pattern (", "not a regular expression"),
        ("--pattern z", "no requests (skipped 2 not matching --pattern"),
        ("--separator ''", "--separator needs"),
        ("--score-column a --gap-column b", "one prediction"),
        ("--limit x", "--limit is a count"),
        ("--column", "--column COLUMN"),
        ("--column 'a", "never closed"),
    ],
)
def test_bad_flags(save, flags, cause):
    with pytest.raises(lutui.InputError, match=re.escape(cause)):
        lutui.read(save("a\nb\n"), **parse_flags(flags))


@pytest.mark.parametrize(
    ("name", "flags", "size"),
    [
        ("padded.txt.xz", "", (12, 3)),
        ("w3c-tabs.log", "", (12, 3)),
        ("vhosts.log", "--column target", (12, 3)),
        ("ssl-request.log", "--column client", (12, 3)),
        ("syslog-5424.log", "", (12, 3)),
        ("wrapped.log", "", (12, 3)),
        ("psql-one-column.txt", "", (40, 6)),
        ("psql-aligned.txt", "", (40, 6)),
        ("mysql-box.txt", "", (40, 6)),
        ("r-write-table.txt", "--column item_id", (40, 6)),
        ("sqlite-column.txt", "--column url", (40, 6)),
    ],
)
def test_files_that_leave_no_doubt_are_read_with_no_warning(name, flags, size):
    trace, report = traces.read_with_report(INPUTS / name, **parse_flags(flags))
    assert (len(trace), trace.n, report.warnings) == (*size, [])


@pytest.mark.parametrize(
    ("name", "hint", "flags", "size"),
    [
        ("mysql-one-column.txt", "--header", "--header", (40, 5)),
        ("pandas-series.csv", "--header", "--header", (40, 6)),
        ("totals.csv", "--ignore Total", "--ignore Total", (12, 3)),
        ("timings.log", "--pattern REGEX", r"--pattern entry/\d", (120, 3)),
    ],
)
def test_files_that_leave_a_doubt_name_the_option_that_ends_it(cli, name, hint, flags, size):
    _, out, err = cli("inspect", INPUTS / name)
    assert hint in out + err
    trace, report = traces.read_with_report(INPUTS / name, **parse_flags(flags))
    assert (len(trace), trace.n, report.warnings) == (*size, [])
