import statistics
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np
import pytest

from lutui import traces
from lutui.algorithms import ALGORITHMS, algorithm_named
from lutui.runs.compare import compare
from lutui.runs.scenario import Scenario
from lutui.support.errors import InputError
from lutui.support.spec import expand
from lutui.sweeps import sweep as sweeps
from lutui.sweeps.choice import choices
from lutui.sweeps.figures import error_figure, paper_figures, paper_grid

sweep = partial(sweeps.sweep, workers=1)


@pytest.mark.parametrize(
    ("text", "specs"),
    [
        ("zipf", ["zipf"]),
        ("a:x=1,2,y=.5, 1/3", ["a:x=1,y=.5", "a:x=1,y=1/3", "a:x=2,y=.5", "a:x=2,y=1/3"]),
        ("a:x=0,0.1,b,c:y=1e3,-2", ["a:x=0", "a:x=0.1", "b", "c:y=1e3", "c:y=-2"]),
        ("a:x=1,2.py:B", ["a:x=1", "2.py:B"]),
        (r"C:\my.py:B:x=1,2,how=up", [r"C:\my.py:B:x=1,how=up", r"C:\my.py:B:x=2,how=up"]),
    ],
)
def test_specs_expand(text, specs):
    assert expand(text) == specs


@pytest.mark.parametrize("text", ["zipf:m=10,000", "zipf,2", "a:" + "x=1,2," * 2])
def test_doubtful_specs_are_refused(text):
    with pytest.raises(InputError):
        expand(text)


@pytest.mark.parametrize("cost_model", ["full", "partial"])
@pytest.mark.parametrize("fixed", [False, True])
def test_every_row_is_what_a_single_run_pays(cost_model, fixed):
    """Sharing cells between points must change nothing."""
    trace = traces.generate("zipf:n=9,m=40", 5)
    predictors = "window:w=5,lookahead:noise=0.5"
    source = trace if fixed else "zipf:n=9,m=40,s=1,2"
    rows = sweep(
        source, "all", predictor=predictors, eps="1/2,1/4", seeds=2, seed=3, cost_model=cost_model
    ).rows()
    assert len(rows) == (1 if fixed else 2) * 2 * 2 * 2 * len(ALGORITHMS.entries)
    for row in rows:
        one = compare(
            trace if fixed else traces.generate(row["trace"], row["seed"]),
            [row["algorithm"]],
            **{key: row[key] for key in ("eps", "predictor", "seed", "cost_model")},
        )
        cost = one.results[row["algorithm"]].cost
        assert (row["access"], row["paid_swaps"], row["cost"]) == (*cost, cost.total)


def test_recorded_coins_do_not_flatten_the_seeds():
    trace = replace(traces.generate("zipf:n=9,m=60"), coins=np.zeros(60, np.int8))
    results = sweep(trace, "mtf-eps", eps=0.5)
    assert len(set(results.costs(results.grid.points[0], "mtf-eps"))) > 1


def test_ratios_are_paired_and_have_students_interval():
    results = sweep("zipf:n=9,m=40", "bit", seeds=4)
    bit, mtf = (results.costs(results.grid.points[0], name) for name in ("bit", "mtf"))
    each = [a / b for a, b in zip(bit, mtf, strict=True)]
    row = results.ratios("mtf")[0]
    assert row["mean"] == pytest.approx(statistics.mean(each))
    assert row["high"] - row["mean"] == pytest.approx(3.1824 * statistics.stdev(each) / 2, rel=1e-4)


@pytest.mark.parametrize(
    ("trace", "reference"),
    [
        ("drift-decay:gamma=0.9", {"accesses": 85_000, "pred": 436_000, "mtf": 349_000}),
        ("drift-mult:gamma=1.25", {"accesses": 166_000, "pred": 179_000, "mtf": 226_000}),
    ],
)
def test_an_independent_run_of_each_drift_model_is_within_the_spread(trace, reference):
    results = sweep(f"{trace},n=100,m=10000,block=1", "accesses", predictor="true", seeds=20)
    costs = {name: np.array(results.costs(results.grid.points[0], name)) for name in reference}
    for name, cost in reference.items():
        assert abs(costs[name].mean() - cost) <= 3 * costs[name].std() + 500  # it is rounded
        # Costs vary widely from trace to trace, so their ratios are the sharper test.
        ratios = costs[name] / costs["pred"]
        assert abs(ratios.mean() - cost / reference["pred"]) <= 3 * ratios.std() < 0.1


def test_the_papers_claim_holds_in_one_model_only():
    decay, multiplicative = paper_figures(sweeps.run(paper_grid(seeds=3), workers=1))
    for figure, best in ((decay, "mtf"), (multiplicative, "alg")):
        charged, accesses, learned = figure.charts
        for chart in (charged, learned):
            assert [panel.x_label for panel in chart.panels] == ["block size", "γ", "ε"]
            series = chart.panels[0].series
            papers = [name for name in series if name not in ("thrifty", "hedge")]
            assert len(papers) == len(series) - 2
            assert min(papers, key=lambda name: series[name][0].mean) == best
        series = accesses.panels[0].series
        assert min(series, key=lambda name: series[name][0].mean) == "alg, no swaps"
    assert "beats every classical rival at 0, and loses at 13" in decay.charts[0].notes[0]


def test_the_held_out_cost_is_that_of_the_last_requests():
    trace = traces.generate("zipf:n=30,m=100000")  # several chunks
    results = sweep(trace, "alg", seeds=1, holdout=0.4, cost_model="partial")
    charges = Scenario.of(trace).charges(algorithm_named("alg"))
    totals = list(accumulate(cost - 1 for chunk in charges for cost in chunk.totals.tolist()))
    row = results.rows()[0]
    assert (row["held_out_requests"], row["held_out_cost"]) == (40_000, totals[-1] - totals[59_999])


def test_the_choice_sees_neither_the_future_nor_what_is_held_out():
    # Staying put is best on the first half, and by far the worst on the whole.
    trace = traces.from_keys("aba" * 20 + "h" * 60, items="abcdefgh")
    results = sweep(trace, predictor="lookahead,decay:gamma=0.1,static", eps="1/8,1/9", holdout=0.5)
    (choice,) = choices(results)
    assert (choice.point.predictor, choice.point.k) == ("static", 8)
    assert choice.held_out["alg"].mean == pytest.approx(8 * 60 / (8 + 59))


def error_charts(source, **settings):
    return error_figure(sweep(source, "alg,opt", eps=0.5, seeds=3, **settings)).charts


def test_alg_stays_under_the_guarantee_that_pred_breaks():
    (chart,) = error_charts("zipf:n=300,m=10000,s=2", predictor="hostile,lookahead")
    (panel,) = chart.panels
    assert panel.ticks == ["lookahead:noise=0.0", "hostile:noise=0.0"]
    assert panel.guarantee == [(panel.xs[0], 4 * panel.xs[0]), (2, 8), (panel.xs[1], 8)]
    assert panel.series["alg"][1].high < 12 < panel.series["pred"][1].mean
    assert "OPT" not in chart.y_label
    assert all("–" in delta for delta in panel.remarks["δ"])


def test_the_guarantee_is_drawn_only_where_it_applies():
    free, paid = error_charts("zipf:n=5,m=60", predictor="frequency,window:w=3")
    (partial_model,) = error_charts("zipf:n=5,m=60", cost_model="partial")
    drawn = [bool(chart.panels[0].guarantee) for chart in (free, paid, partial_model)]
    assert drawn == [True, False, False]
    assert free.y_label == "cost ÷ OPT"
