"""A model's scores and gaps, from files and from memory."""

import sys

import numpy as np
import polars as pl
import pytest

import lutui
from lutui import traces
from lutui.runs.scenario import Scenario

TRACE = lutui.generate("zipf:n=40,m=3000", seed=1)
KEYS = [TRACE.names[item] for item in TRACE.requests]
TIMES = np.arange(len(KEYS))
GAPS = np.array([[*KEYS[t + 1 :], key].index(key) + 1.0 for t, key in enumerate(KEYS)])
NOISY = GAPS * np.exp(np.random.default_rng(0).standard_normal(len(KEYS)))


def table(column):
    return "key,p\n" + "".join(f"{key},{value}\n" for key, value in zip(KEYS, column, strict=True))


def cost(trace, name="pred"):
    return lutui.compare(trace, [name]).results[name].cost.total


def moves(keys, gaps):
    return Scenario.of(lutui.from_keys(keys, gaps=gaps)).prediction.batch.to.tolist()


def test_an_item_passes_those_that_are_due_later():
    assert moves("abc", [9, 9, 1]) == [1, 2, 1]
    assert moves("abc", [3, 9, 2]) == [1, 2, 2]
    assert moves("abc", [9, 9, None]) == [1, 2, 3]
    assert moves("ab", [np.inf, 1e300]) == [1, 1]


def test_an_overdue_item_is_expected_after_as_long_as_it_has_been_away():
    assert moves("abbbbb", [1, 3, 3, 3, 3, 3]) == [1, 2, 2, 2, 1, 1]


def test_noisy_gaps_beat_mtf_and_negated_arrival_times(save, cli):
    path = save(table(NOISY))
    pred = cli("run", path, "--gap-column", "p", "--algorithms", "pred", "--json").json
    as_gaps = lutui.from_keys(KEYS, gaps=NOISY)
    assert pred["results"]["pred"]["cost"] == cost(as_gaps) < 0.9 * cost(as_gaps, "mtf")
    assert cost(as_gaps) < 0.9 * cost(lutui.from_keys(KEYS, scores=-(TIMES + NOISY)))


def test_gaps_survive_writing_cutting_and_reordering(save, tmp_path):
    trace = lutui.read(save("key;p\nb;1,5\na;\nb;inf\nc;0\n"), gap_column="p")
    lutui.write(trace, tmp_path / "t.jsonl")
    for each in (trace, lutui.read(tmp_path / "t.jsonl"), traces.reorder(trace, "sorted")):
        np.testing.assert_array_equal(each.gaps, [1.5, np.nan, sys.float_info.max, 0])
        assert (each.to, each.scores, len(each.prefix(2).gaps)) == (None, None, 2)


def test_a_schedule_replaces_the_gaps(cli, save):
    path = save("key,p\na,9\nb,9\nc,9\nc,9\nc,9\n")
    opt = cli("run", path, "--gap-column", "p", "--schedule", "opt.jsonl", "--json").json
    assert cost(lutui.read("opt.jsonl")) == 8 < opt["results"]["pred"]["cost"]


def test_a_native_row_has_a_gap_only_if_the_header_says_so(save):
    path = save('{"format": "lutui-trace"}\n{"item": 1, "gap": ""}')
    trace, report = traces.read_with_report(path)
    assert trace.gaps is None and '"gap"' in report.warnings[0]


@pytest.mark.parametrize(
    ("option", "column", "sign"),
    [
        ("score_column", NOISY, "scores look reversed"),
        ("score_column", -(TIMES + NOISY), "scores fall steadily"),
        ("gap_column", 1 / NOISY, "gaps look reversed"),
        ("gap_column", TIMES + NOISY, "gaps grow steadily"),
        ("score_column", -NOISY, None),
        ("score_column", TIMES, None),
        ("score_column", np.ones(len(KEYS)), None),
        ("score_column", np.random.default_rng(0).random(len(KEYS)), None),
        ("gap_column", NOISY, None),
    ],
)
def test_predictions_that_seem_to_mean_something_else(save, option, column, sign):
    warnings = traces.read_with_report(save(table(column)), **{option: "p"})[1].warnings
    assert [sign in warning for warning in warnings] == ([True] if sign else [])


@pytest.mark.parametrize("column", [list, iter, np.array, pl.Series])
@pytest.mark.parametrize("keys", [[30, 10, 30, 20], ["c", "nan", "c", "b"], [0.5, 2.0, 0.5, 1.0]])
def test_from_keys_takes_any_column(column, keys):
    trace = lutui.from_keys(column(keys), scores=column([1.0, 2.0, None, 3.0]))
    assert list(trace.names) == [str(keys[i]) for i in (0, 1, 3)]
    assert (trace.requests.tolist(), trace.scores.tolist()) == ([0, 1, 0, 2], [1, 2, 1, 3])


def test_a_table_of_one_column_is_a_column():
    days = pl.DataFrame({"day": [3, 1]}).cast(pl.Date).cast(pl.Datetime)
    trace = lutui.from_keys(days, items=days["day"].sort(), scores=np.array([[0.5], [2]]))
    assert (trace.requests.tolist(), trace.scores.tolist()) == ([1, 0], [0.5, 2])


@pytest.mark.parametrize(
    ("keys", "options", "cause"),
    [
        (pl.DataFrame({"a": [1], "b": [2]}), {}, "one column"),
        (pl.Series([1, None]), {}, "key of row 2 is missing"),
        (pl.Series(["None", None]), {}, "key of row 2 is missing"),
        (np.array([]), {}, "from 1 to"),
        ("ab", {"scores": [1]}, "one score for each of the 2 requests"),
        ("ab", {"scores": ["x", "y"]}, "must be numbers"),
        ("ab", {"gaps": np.array([1, 2], "m8[s]")}, "not times"),
        ("ab", {"gaps": [1, -1]}, "row 2: the gap must be"),
        ("ab", {"gaps": [1, 1], "scores": [1, 1]}, "not both"),
    ],
)
def test_from_keys_refuses(keys, options, cause):
    with pytest.raises(lutui.InputError, match=cause):
        lutui.from_keys(keys, **options)


@pytest.mark.parametrize("others", [[], ["--predictor", "decay"]])
def test_a_sweep_shows_the_users_prediction_even_if_it_loses(cli, save, others):
    words = "sweep", save(table(NOISY)), "--score-column", "p", "--seeds", 1, "--eps", "1/2,1/50"
    words += "--algorithms", "alg", "--limit", 400, "--workers", 1, *others
    (choice,) = cli(*words, "--json").json["choices"]
    (own,) = choice["own"]
    assert choice["predictor"] != own["predictor"] == "trace"
    trace = lutui.from_keys(KEYS[:400], scores=NOISY[:400])
    late = [cost(trace, name) - cost(trace.prefix(200), name) for name in ("pred", "mtf")]
    assert own["held_out_over_mtf"]["pred"]["mean"] == pytest.approx(late[0] / late[1])
    out = " ".join(cli(*words).out.split())
    assert "Your prediction (trace) was not chosen" in out
    assert f"blindly pays {late[0] / late[1] - 1:.1%} more" in out


@pytest.mark.parametrize(("model", "floor"), [("full", 7), ("partial", 4)])
def test_the_cost_of_first_requests(cli, model, floor):
    words = "run", "--requests", "dadbd", "--items", "abcd", "--cost-model", model
    result = cli(*words, "--json").json
    assert result["first_requests"] == {"requests": 3, "cost": floor}
    assert result["results"]["opt"]["lower"] >= floor
    out, mtf = cli(*words).out, result["results"]["mtf"]["cost"]
    assert f"at least {floor}, {floor / mtf:.0%} of MTF's" in out
    assert f"{(result['results']['opt']['lower'] - floor) / (mtf - floor):.3f}" in out
