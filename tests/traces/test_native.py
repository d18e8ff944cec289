import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lutui import traces
from lutui.engine.trace import UNSET, Cue, Scene, Witness
from lutui.support.errors import InputError

HEADER = {"format": "lutui-trace", "version": 1, "items": ["a", "b", "c"]}


def native(*rows, **header):
    return "".join(json.dumps(record) + "\n" for record in [HEADER | header, *rows])


def contents(trace):
    arrays = (trace.requests, trace.to, trace.scores, trace.coins, *(trace.probabilities or ()))
    return (
        list(trace.names),
        [None if array is None else array.tolist() for array in arrays],
        {at: order.tolist() for at, order in trace.orders.items()},
        trace.k,
        trace.witness,
        trace.scene,
    )


def test_rows(save):
    rows = {"item": "c", "to": 1, "coin": True}, {"item": "b", "order": ["b", "a", "c"]}
    trace = traces.read(save(native(*rows, eps="1/2")))
    arrays = [[2, 1], [1, 0], None, [1, UNSET]]
    assert contents(trace) == (["a", "b", "c"], arrays, {1: [1, 0, 2]}, 2, None, Scene())


def test_rows_with_no_move_still_predict_unless_the_header_says_not(save):
    assert traces.read(save(native({"item": "a"}))).to.tolist() == [0]
    assert not traces.read(save(native({"item": "a"}, prediction=False))).has_prediction


def test_the_items_may_be_left_out(keys):
    assert keys(native({"item": "z"}, {"item": 7}, items=None)) == ["z", "7"]


def test_unknown_keys_are_pointed_out(save):
    _, report = traces.read_with_report(save(native({"item": "a", "too": 1})))
    assert '"too"' in report.warnings[0]


@pytest.mark.parametrize("name", ["copy.jsonl", "copy.jsonl.gz", "copy.zst"])
def test_round_trips(cases, tmp_path, small_chunks, name):
    odd = traces.from_keys(['a"\n', " é😀 ", "\ufeff", "\0", 'a"\n'])
    originals = [
        *map(traces.read, cases.glob("*.jsonl")),
        *(traces.generate(f"{name}:n=9,m=300") for name in traces.GENERATORS.entries),
        replace(odd, scores=np.array([0.1, -3, 1e300, 0, 5e-324])),
        replace(odd, k=7, witness=Witness("invariant", "mine.py:X", 2, "3 < 2", smooth="3/2")),
    ]
    for trace in originals:
        traces.write(trace, tmp_path / name)
        assert contents(traces.read(tmp_path / name)) == contents(trace)


def test_a_scene_survives_writing_and_cutting(save, tmp_path):
    rows = [
        {"item": "a", "note": 'ε [b] "x"\n'},
        {"item": "b"},
        {"item": "c", "note": "", "watch": "b", "panels": []},
    ]
    header = {"title": "T", "algorithm": "mtf", "rivals": ["bit"], "cost_model": "partial"}
    path = save(native(*rows, **header, next="two.jsonl", note="Hello", panels=["code"]))
    trace, report = traces.read_with_report(path)
    cues = {0: Cue("Hello", None, ("code",)), 1: Cue(rows[0]["note"]), 3: Cue("", "b", ())}
    assert trace.scene == Scene("T", "mtf", ("bit",), "partial", "two.jsonl", cues)
    assert report.warnings == []
    traces.write(trace, tmp_path / "copy.jsonl")
    assert traces.read(tmp_path / "copy.jsonl").scene == trace.scene
    assert traces.read(path, limit=2).scene == trace.prefix(2).scene
    assert list(trace.prefix(2).scene.cues) == [0, 1]
    assert traces.read(path, ignore=["b"]).scene.cues[2] == cues[3]


def test_a_scenes_key_of_another_type_does_not_stop_a_trace(save):
    path = save(native({"item": "a"}, {"item": "b", "note": {"by": "me"}}, cost_model="half"))
    trace, report = traces.read_with_report(path)
    assert (len(trace), trace.scene) == (2, Scene())
    assert 'line 1: "cost_model" is "full" or "partial", not "half"' in report.warnings[0]
    assert 'line 3: "note" is text' in report.warnings[1]


def test_an_ignored_request_hands_its_lists_to_the_next(save):
    rows = [
        {"item": "a", "to": 1},
        {"item": "b", "order": ["c", "b", "a"], "weights": [["c", 2]], "coin": True},
        {"item": "c", "to": 2, "coin": False},
        {"item": "b", "order": ["a", "b", "c"], "weights": [["a", 3]]},
    ]
    for limit in (None, 2):
        trace, report = traces.read_with_report(save(native(*rows)), ignore=["b"], limit=limit)
        arrays = [[0, 2], [1, 2], None, [UNSET, 0], [1], [2], [2.0]]
        assert contents(trace) == (["a", "b", "c"], arrays, {1: [2, 1, 0]}, None, None, Scene())
        assert report.skipped == {"ignored as 'b'": (1 if limit else 2, 3)}


def test_large_traces_read_as_small_ones(save, refusal, request):
    rows = [{"item": "abc"[i % 3], "to": i % 17, "coin": i % 5 == 0} for i in range(600)]
    rows = [{k: v for k, v in row.items() if v or (k == "coin" and row["to"] % 2)} for row in rows]
    rows[300]["order"] = ["c", "a", "b"]
    small = contents(traces.read(save(native(*rows))))
    request.getfixturevalue("small_chunks")
    assert contents(traces.read(save(native(*rows)))) == small
    for fault, cause in ({"item": "z"}, "unknown item"), ({"item": "a", "to": 0}, '"to" is a'):
        assert f"line 602: {cause}" in refusal(native(*rows, fault, *rows))


def test_limit_is_a_prefix(cases, small_chunks):
    path = cases / "paid-long.jsonl"
    assert contents(traces.read(path, limit=77)) == contents(traces.read(path).prefix(77))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (native({"item": "a"}, {"item": "z"}), 'line 3: unknown item "z"'),
        (native({"item": "a"}, version=2), "line 1: format version 2 is newer"),
        (native({"item": "a"}, items=["a", "a"]), 'lists "a" twice'),
        (native({"item": "a"}, eps=0), "ε must be above 0"),
        (native({"item": "a"}, witness={"claim": "x"}), "witness's algorithm"),
        (native({"item": "a", "to": 0}), '"to" is a position from 1'),
        (native({"item": "a", "to": True}), '"to" is a position from 1'),
        (native({"item": "a", "coin": "false"}), '"coin" is true or false'),
        (native({"item": "a", "order": ["a", "b", "b"]}), "all 3 items, once each"),
        (native({"item": "a", "score": 1}, {"item": "b"}), "in every row or in none"),
        (native({"item": "a", "to": 1}, prediction=False), '"prediction": false'),
        (native({"to": 1}), 'no "item"'),
        (native({"item": "a"}) * 2, "line 3: a second header"),
        (native({"item": "a"})[:-3], "line 2: not one whole JSON object"),
        (native() + '{"item": ' + "[" * 10**5, "nested too deeply"),
        (native() + '{"item": ' + "1" * 10**5 + "}", "too long a number"),
        (native(), "has no requests"),
        ('{"item": "a", "to": 1}\n{"item": "b", "coin": true}\n', "starts with a header"),
    ],
    ids=range(18),
)
def test_refusals_name_the_cause(refusal, content, cause):
    assert cause in refusal(content)


NAMES = st.sampled_from(["a", "b", "c"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | st.text() | NAMES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=5,
)
HEADERS = st.dictionaries(
    st.sampled_from(["version", "items", "eps", "prediction", "witness", "title", "rivals"]),
    VALUES,
    max_size=1,
)
ROWS = st.dictionaries(
    st.sampled_from(["item", "to", "order", "coin", "score", "weights", "note", "panels"]),
    VALUES,
    max_size=1,
).map(lambda row: {"item": "a"} | row)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(header=HEADERS, rows=st.lists(ROWS, min_size=1, max_size=2))
def test_any_json_gives_a_sound_trace_or_a_message(save, header, rows):
    with suppress(InputError):
        trace = traces.read(save(native(*rows, **header)))
        assert len(trace) == len(rows)
        assert 0 <= trace.requests.min() <= trace.requests.max() < trace.n
        assert trace.to is None or 0 <= trace.to.min() <= trace.to.max() <= trace.n
