import random

import numpy as np
import pytest

import lutui
from lutui.algorithms import ALGORITHMS
from lutui.engine.compiled import running
from lutui.predictors import PREDICTORS, foresight

# New keys keep coming, so that the list outgrows its room for items, and for requests.
RNG = random.Random(0)
KEYS = [f"k{int(RNG.random() ** 3 * (2 + t))}" for t in range(300)]
VALUES = [RNG.choice([None, np.inf, *[RNG.random() * 50] * 5]) for _ in KEYS]
REAL = [name for name, kind in PREDICTORS.entries.items() if not foresight(kind())]


@pytest.fixture(autouse=True)
def plain():
    with running("plain"):
        yield


class Halfway:
    def serve(self, request):
        assert len(set(request.order)) == len(request.predicted_order) == request.n
        if request.heads() or request.coin(0.2):
            request.move_to(min(request.position, request.predicted_position))
        elif request.position > 1:
            request.swap(request.position)


class Fickle:
    def __init__(self):
        self.seen = 0

    def predict(self, request):
        self.seen += 1
        assert self.seen == request.number
        if request.position > 3 and request.coin(0.5):
            request.swap(2)
        request.move_to((request.position + 1) // 2)


def check(algorithm, given=None, **settings):
    live = lutui.LiveList(algorithm, seed=3, eps="1/4", **settings)
    extras = [{given: value} if given else {} for value in VALUES]
    costs = [live.request(key, **extra) for key, extra in zip(KEYS, extras, strict=True)]
    trace = lutui.from_keys(KEYS, **({f"{given}s": VALUES} if given else {}))
    settings |= {"predictor": None} if given else {}
    for each in (trace, live.trace()):
        comparison = lutui.compare(each, [algorithm], seed=3, eps="1/4", **settings)
        assert [live.cost] == [result.cost for result in comparison.results.values()]
    assert sum(cost.total for cost in costs) == live.cost.total
    (runner,) = map(comparison.scenario.start, comparison.algorithms.values())
    comparison.scenario.cost(*comparison.algorithms.values(), runner=runner)
    assert live.order == [trace.names[item] for item in runner.order()]


@pytest.mark.parametrize("predictor", [None, "window:w=20", Fickle])
@pytest.mark.parametrize("algorithm", [*ALGORITHMS.entries, Halfway])
def test_every_algorithm_pays_what_it_does_in_a_run(algorithm, predictor):
    check(algorithm, predictor=predictor)


def test_compiled_and_in_chunks(monkeypatch):
    assert len(set(KEYS)) > 64
    with running("compiled"):
        check("alg")
    monkeypatch.setattr("lutui.engine.compiled.chunks.LONG", 100)
    for algorithm in ("timestamp", "pred"):
        check(algorithm)


@pytest.mark.parametrize("predictor", REAL)
def test_every_predictor_does_too(predictor):
    check("pred", predictor=predictor, cost_model="partial")


@pytest.mark.parametrize("given", ["score", "gap"])
@pytest.mark.parametrize("algorithm", ["alg", "pred", "mtf"])
def test_scores_and_gaps(algorithm, given):
    check(algorithm, given, predictor=f"{given}s")


def test_a_new_key_joins_at_the_back_and_the_first_request_chooses_the_predictor():
    live = lutui.LiveList("pred")
    assert live.order == []
    assert [live.request(key, score=key).total for key in (1, 3, 2)] == [1, 2, 3]
    assert (live.request(1).total, live.order, live.requests) == (3, ["3", "2", "1"], 4)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"score": 1}, 'predictor="scores"'),
        ({"gap": -1}, "from 0"),
        ({"gap": "1"}, "a number"),
        ({"gap": 1, "score": 1}, "not both"),
    ],
)
def test_a_refused_request_changes_nothing(given, cause):
    live = lutui.LiveList()
    live.request("a")
    with pytest.raises(lutui.InputError, match=cause):
        live.request("b", **given)
    assert (live.request("c").total, sorted(live.order)) == (2, ["a", "c"])


@pytest.mark.parametrize("predictor", ["lookahead", "hostile", "true"])
def test_foresight_is_refused(predictor):
    with pytest.raises(lutui.InputError, match="cannot serve a live list"):
        lutui.LiveList(predictor=predictor)


def test_a_list_whose_class_failed_is_not_used_again():
    class Rash:
        def serve(self, request):
            request.move_to(0)

    live = lutui.LiveList(Rash)
    for cause in ("move_to", "failed half-way"):
        with pytest.raises(lutui.InputError, match=cause):
            live.request("a")
