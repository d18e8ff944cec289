import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

import lutui

EXAMPLES = Path(__file__).parents[2] / "examples" / "mine.py"


class OwnMtfEps:
    def serve(self, request):
        if request.heads():
            request.move_to(1)


class OwnBit:
    def __init__(self):
        self.bits = {}

    def serve(self, request):
        known = request.item in self.bits
        self.bits[request.item] = not self.bits[request.item] if known else request.coin(0.5)
        if self.bits[request.item]:
            request.move_to(1)


class OwnPred:
    def serve(self, request):
        request.move_to(request.predicted_position)
        assert request.order == request.predicted_order


class PaysFirst:
    def prepare(self, request):
        while request.position > 1:
            request.swap(request.position)

    def serve(self, request):
        assert request.item_at(1) == request.item


class Reverses:
    def predict(self, request):
        request.reorder(reversed(request.order))


def test_own_policies_are_charged_and_enumerated_like_built_in_ones(monkeypatch):
    monkeypatch.setattr("lutui.runs.expectation.MOST_PATHS", 16)
    trace = lutui.generate("zipf:n=5,m=14")
    algorithms = ["mtf-eps", OwnMtfEps, "bit", OwnBit, "pred", OwnPred, "mtf", PaysFirst]
    results = lutui.compare(trace, algorithms, eps="1/3", exact=True).results
    assert results["OwnMtfEps"] == results["mtf-eps"]
    assert results["OwnBit"].expected == results["bit"].expected
    assert results["OwnPred"] == results["pred"]
    assert results["PaysFirst"].cost == (14, results["mtf"].cost.total - 14)


def test_a_reordering_predictor_goes_through_the_lazy_step():
    comparison = lutui.compare(lutui.from_keys("bb", items="abc"), "pred", predictor=Reverses)
    assert comparison.raw_predictor == (2 + 2, 3 + 3)
    assert comparison.results["pred"].cost == (2 + 1, 0)


def test_the_examples_run_with_parameters(cli):
    always = "--predictor", f"{EXAMPLES}:Regulars:needed=1"
    results = cli("run", "zipf", *always, "--algorithms", f"pred,mtf,{EXAMPLES}:Halfway", "--json")
    pred, mtf, halfway = results.json["results"].values()
    assert pred == mtf == halfway


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("request.move_to(request.position + 1)", "line 4, request 1: illegal move: move_to"),
        ("request.move_to(0)", "position from 1 to 1, not 0"),
        ("request.move_to(1.0)", "needs a whole number"),
        ("request.swap(1)", "swap needs a position from 2 to 3"),
        ("request.reorder(['a', 'a', 'b'])", "each of the 3 items exactly once"),
        ("request.coin(2)", "a chance from 0 to 1"),
        ("1 / (3 - request.number)", "line 4, request 3: ZeroDivisionError"),
        ("return 1", "must return nothing"),
        ("raise SystemExit(0)", "line 4, request 1: SystemExit"),
        ("if", "line 4: SyntaxError"),
    ],
)
@pytest.mark.parametrize(
    ("method", "option"), [("serve", "--algorithms"), ("predict", "--predictor")]
)
def test_a_mistake_is_one_line_with_its_place(cli, body, message, method, option):
    source = f"""
        class Mine:
            def {method}(self, request):
                {body}
    """
    Path("mine.py").write_text(dedent(source))
    status, out, err = cli("run", "--requests", "abca", option, "mine.py:Mine")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_printing_does_not_spoil_the_json(cli):
    Path("mine.py").write_text("class Mine:\n def serve(self, request): print('hello')\n")
    result = cli("run", "--requests", "ab", "--algorithms", "mine.py:Mine", "--json")
    assert result.json["results"]["mine.py:Mine"]["cost"] == 3
    assert "hello" in result.err


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gone.py:Mine", "gone.py: No such file"),
        (f"{EXAMPLES}", "name the class"),
        (f"{EXAMPLES}:Other", "has no class Other"),
        (f"{EXAMPLES}:Regulars", "needs a method serve"),
        (f"{EXAMPLES}:Halfway:depth=3", "TypeError"),
    ],
)
def test_a_class_that_cannot_be_loaded_says_why(cli, spec, message):
    result = cli("run", "zipf", "--algorithms", spec)
    assert result.status == 2
    assert message in result.err


class Plainly:
    def __init__(self):
        self.counts = Counter()

    def hot(self, item):
        return self.counts[item] >= 2

    def serve(self, request):
        self.counts[request.item] += request.coin(0.5)
        if self.hot(request.item):
            request.move_to(1)


class WithALambda(Plainly):
    def __init__(self):
        self.counts = defaultdict(lambda: 0)
        self.hot = lambda item: self.counts[item] >= 2


class AsADict(dict):
    heads = 0

    def serve(self, request):
        self.heads += request.coin(0.5)
        if self.heads >= 2:
            request.move_to(1)


@dataclass(slots=True)
class WithSlots:
    heads: np.ndarray = field(default_factory=lambda: np.zeros(1))
    serve = AsADict.serve


@pytest.mark.parametrize("policy", [Plainly, WithALambda, AsADict, WithSlots])
def test_exact_expectations_do_not_depend_on_how_the_state_is_kept(policy, monkeypatch):
    monkeypatch.setattr("lutui.runs.expectation.MOST_PATHS", 16)
    (result,) = lutui.compare(
        lutui.from_keys("c" * 8, "abc"), [policy], exact=True
    ).results.values()
    assert result.expected == Fraction(507, 32)


def test_what_cannot_be_followed_never_gives_a_wrong_mean():
    class OwnDice:
        def __init__(self):
            self.dice = random.Random()

        def serve(self, request):
            request.move_to(self.dice.randint(1, request.position))

    class TossesOnAndOn:
        def serve(self, request):
            while request.coin(0.5):
                pass

    trace = lutui.generate("uniform:n=300,m=400")
    with pytest.raises(lutui.InputError, match="two different costs"):
        for _ in range(5):  # two runs can pay the same by chance
            lutui.compare(trace, [OwnDice], runs=2)
    with pytest.raises(lutui.InputError, match="too many coins"):
        lutui.compare(trace, [TossesOnAndOn], exact=True)


class Nosy:
    """Asks about PRED only now and then, and keeps its requests."""

    def __init__(self):
        self.last = None

    def serve(self, request):
        if request.number % 700 == 0:
            order = request.predicted_order
            assert order.index(request.item) + 1 == request.predicted_position
            assert order.index(self.last.item) + 1 == self.last.predicted_position
            request.reorder(order)
            assert request.order.index(self.last.item) + 1 == self.last.position
        self.last = request


@pytest.mark.parametrize("n", [12, 256, 257])
def test_preds_list_is_right_however_seldom_it_is_asked_for(n):
    trace = lutui.generate(f"zipf:n={n},m=1400")
    nosy = lutui.compare(trace, [Nosy], predictor="window:w=20").results["Nosy"]
    assert nosy.cost.paid_swaps > 0


class Late:
    def serve(self, request):
        getattr(self, "first", request).move_to(1)
        self.first = request


def test_a_request_that_is_over_gives_no_free_move():
    with pytest.raises(lutui.InputError, match="request 1 is over"):
        lutui.compare(lutui.from_keys("abc"), [Late])


class ToFront:
    def serve(self, request):
        request.move_to(1)

    predict = serve


@pytest.mark.parametrize("n", [256, 257, 65_536, 65_537])
def test_a_class_pays_the_same_in_each_kind_of_list(n):
    trace = lutui.from_keys([n - 1, 0, n - 2, n - 1, 255] * 2, range(n))
    results = lutui.compare(trace, [ToFront, "mtf", "pred"], predictor=ToFront).results
    assert len({result.cost for result in results.values()}) == 1
