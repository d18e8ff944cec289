"""Wherever a user's class keeps its state, every run behaves as if that were in `self`."""

import csv
import io
import random
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import lutui
from lutui.algorithms import algorithm_named
from lutui.app.model.track import Forecast, Track
from lutui.engine.coins import Coins
from lutui.engine.user import state
from lutui.engine.user.instance import Instance, own_class
from lutui.errors import TooLarge
from lutui.runs.scenario import Scenario

TEMPLATE = """
import functools, itertools, random, sqlite3, threading, types
from collections import Counter, defaultdict
import numpy as np
{top}

class Mine:
    {body}
    def serve(self, request):
        item = request.item
        if request.coin(0.5):
            {count}
            if seen % 3 == 0:
                request.move_to(1)
    predict = serve
"""
HELPER = """
from collections import Counter
C = Counter()
def bump(item): C[item] += 1; return C[item]
"""


def counting_in(counter, top="", body=""):
    return top, body, f"c = {counter}; c[item] += 1; seen = c[item]"


IN_SELF = counting_in("self.c", body="def __init__(self): self.c = Counter()")
LARGE = "C = Counter({n: n for n in range(30_000)})"
COPYABLE = {
    "global": counting_in("C", "C = Counter()"),
    "global in self": counting_in("self.c", "C = Counter()", "def __init__(self): self.c = C"),
    "two names": ("C = D = Counter()", "", "C[item] += 1; seen = D[item]"),
    "assigned global": ("T = ()", "", "global T; T += (item,); seen = T.count(item)"),
    "new global": counting_in("globals().setdefault('C', Counter())"),
    "named global": counting_in("globals()['c'.upper()]", "C = Counter()"),
    "class attribute": counting_in("self.C", body="C = Counter()"),
    "assigned attribute": ("", "t = ()", "Mine.t += (item,); seen = self.t.count(item)"),
    "nested class": counting_in("self.Inner._c", body="class Inner: _c = Counter()"),
    "object": counting_in("S.c", "S = types.SimpleNamespace(c=Counter(), lock=threading.Lock())"),
    "default": counting_in("self.c()", body="def c(self, c=Counter()): return c"),
    "keyword default": counting_in("f()", "def f(*, c=Counter()): return c"),
    "function attribute": counting_in("f.c", "def f(): pass\nf.c = Counter()"),
    "closure": counting_in("f()", "f = (lambda c: lambda: c)(Counter())"),
    "nonlocal": (
        "def make(t=()):\n def add(x):\n  nonlocal t; t += (x,)\n return add, lambda: t\n"
        "add, log = make()",
        "",
        "add(item); seen = log().count(item)",
    ),
    "bound method": ("L = []; add = L.append", "", "add(item); seen = L.count(item)"),
    "cache": counting_in("f()", "@functools.cache\ndef f(): return Counter()"),
    "method cache": counting_in("self.f()", body="f = functools.lru_cache(9)(lambda _: Counter())"),
    "static cache": counting_in("self.f()", body="f = staticmethod(functools.cache(Counter))"),
    "property": counting_in("self.c", "C = Counter()", "c = property(lambda _: C)"),
    "cached property": counting_in(
        "self.c", "C = Counter()", "c = functools.cached_property(lambda _: C)"
    ),
    "array": ("A = np.zeros(9)", "", "A[ord(item) % 9] += 1; seen = A[ord(item) % 9]"),
    "sibling": counting_in("helper.C", "import helper"),
    "sibling's function": ("from helper import bump", "", "seen = bump(item)"),
    "sibling imported late": ("", "", "import helper; seen = helper.bump(item)"),
    "large": counting_in("C", LARGE),
    "part of a large value": (
        "D = Counter(); M = [D, list(range(50_000))]",
        "",
        "D[item] += 1; seen = M[0][item]",
    ),
}
UNCOPYABLE = {
    "generator": (
        "G = {item: (n for n in range(1, 99)) for item in 'abcd'}",
        "",
        "seen = next(G[item])",
    ),
    "database": (
        "DB = sqlite3.connect(':memory:'); DB.execute('create table t (x)')",
        "",
        "DB.execute('insert into t values (?)', item); "
        "(seen,) = DB.execute('select count(*) from t where x = ?', item).fetchone()",
    ),
}
KEYS = "ddcdddcdd"
TRACE = lutui.from_keys(KEYS, "abcd")


@pytest.fixture
def written(tmp_path):
    """Writes a class's file, and gives its SPEC."""
    (tmp_path / "helper.py").write_text(HELPER)

    def write(parts, name="mine.py"):
        top, body, count = parts
        (tmp_path / name).write_text(TEMPLATE.format(top=top, body=body, count=count or "pass"))
        return f"{tmp_path / name}:Mine"

    return write


@pytest.fixture
def handed_over(tmp_path, written, monkeypatch):
    """Gives the class as a notebook would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "helper", raising=False)

    def define(parts):
        written(parts)
        notebook = ModuleType("__main__")
        exec((tmp_path / "mine.py").read_text(), vars(notebook))
        return notebook.Mine

    yield define
    sys.modules.pop("helper", None)


def costs(mine, **settings):
    """As a policy, over several runs, and then as a predictor."""
    (policy,) = lutui.compare(TRACE, [mine], runs=4, **settings).results.values()
    predicted = (lutui.compare(TRACE, "pred", predictor=mine, seed=seed) for seed in (0, 1, 2, 0))
    return policy, *(comparison.results["pred"].cost for comparison in predicted)


@pytest.mark.parametrize("way", COPYABLE)
@pytest.mark.parametrize("source", ["written", "handed_over"])
def test_state_anywhere_is_as_state_in_self(request, written, source, way):
    exact = way not in ("large", "part of a large value")  # which would be right, but slow
    expected = costs(written(IN_SELF, "plain.py"), exact=exact)
    mine = request.getfixturevalue(source)(COPYABLE[way])
    assert costs(mine, exact=exact) == expected


@pytest.mark.parametrize("way", UNCOPYABLE)
def test_what_cannot_be_copied_is_made_afresh_or_refused(written, handed_over, way):
    mine = written(UNCOPYABLE[way])
    assert costs(mine) == costs(written(IN_SELF, "plain.py"))
    with pytest.raises(TooLarge, match="cannot be copied"):
        costs(mine, exact=True)
    with pytest.raises(lutui.InputError, match="make it in __init__"):
        costs(handed_over(UNCOPYABLE[way]))


def test_the_state_shows_in_every_cost(written):
    counting, stateless = costs(written(IN_SELF)), costs(written(("", "", "seen = 1"), "still.py"))
    assert counting[0] != stateless[0] and counting[1:] != stateless[1:]


def test_a_notebooks_values_are_read_as_they_stand_and_left_so(handed_over):
    mine = handed_over(COPYABLE["global"])
    counter, first = mine.serve.__globals__["C"], costs(mine)
    assert mine.serve.__globals__["C"] is counter and not counter
    counter["d"] = 1
    assert costs(mine) != first


@pytest.mark.parametrize("workers", [1, 2])
def test_a_sweep_gives_the_same_with_a_global(written, workers):
    def swept(mine):
        rows = lutui.sweep(TRACE, mine, predictor=mine, seeds=4, workers=workers).rows()
        return [row["cost"] for row in rows]

    assert swept(written(COPYABLE["sibling"])) == swept(written(IN_SELF, "plain.py"))


def test_steps_add_up_to_the_table(cli, written):
    mine = written(COPYABLE["global"])
    both = f"{mine},{mine.replace('mine.py', './mine.py')}"
    run = "run", "--requests", KEYS * 3, "--algorithms", both
    rows = list(csv.DictReader(io.StringIO(cli(*run, "--steps", "-").out)))
    for name, result in cli(*run, "--json").json["results"].items():
        assert sum(int(row[name]) for row in rows) == result["cost"]


def test_copies_and_other_runs_go_their_own_ways(written):
    def bump(instance):
        with instance.running() as mine:
            return mine.bump()

    user = own_class(written(("import helper", "def bump(_): return helper.bump(0)", "")), "serve")
    first, second = Instance(user), Instance(user)
    assert [bump(first), bump(first), bump(second)] == [1, 2, 1]
    assert first.frozen() != second.frozen()
    checkpoint = first.copy()
    assert [bump(first), bump(checkpoint.copy()), bump(checkpoint), bump(second)] == [3, 3, 3, 2]


@pytest.mark.parametrize("way", ["sibling", "cache", "large"])
def test_the_app_rewinds_state_anywhere(written, way):
    def totals(spec):
        scenario = Scenario.of(lutui.from_keys(KEYS * 30, "abcd"))
        track = Track(algorithm_named(spec), scenario, Forecast(scenario))
        track.index_on(360)
        return [track.after(served).cost for served in (360, 5, 300, 70, 299)]

    assert totals(written(COPYABLE[way])) == totals(written(IN_SELF, "plain.py"))


def test_a_parameter_is_not_shared_either(written):
    count = "self.t += item; seen = self.t.count(item)"
    mine = written(("", "def __init__(self, t): self.t = t", count))
    assert costs(f"{mine}:t=[]") == costs(written(IN_SELF, "plain.py"))


def test_a_large_model_is_loaded_once_and_never_copied(written, capsys):
    top = "print('loading'); MODEL = {n: n for n in range(30_000)}; LOCK = threading.Lock()"
    body = "def __init__(self): self.c, self.model, self.lock = Counter(), MODEL, LOCK"
    mine = written((top, body, "self.c[item] += MODEL[1]; seen = self.c[item]"))
    assert costs(mine, exact=True) == costs(written(IN_SELF, "plain.py"), exact=True)
    assert capsys.readouterr().err.count("loading") == 1
    instance = Instance(own_class(mine, "serve"))
    assert instance.copy().object.model is instance.object.model
    assert len(instance.frozen()) < 1000


@pytest.mark.parametrize("noticed", ["at once", "late"])
def test_a_run_that_shared_a_changed_model_is_refused(written, monkeypatch, noticed):
    user = own_class(written((LARGE, "def bump(_): C[0] += 1", "")), "serve")
    first, second = Instance(user), Instance(user)
    with second.running():
        pass
    with monkeypatch.context() as patch:
        patch.setattr(state, "CHECKING_SECONDS", 60 if noticed == "at once" else -60)
        with first.running() as mine:
            mine.bump()
    with pytest.raises(lutui.InputError, match="a run changed C"), second.running():
        pass


def test_an_edited_model_or_module_is_read_again(written, tmp_path):
    mine = written((f"import helper; N = int(open({str(tmp_path / 'n')!r}).read())", "", ""))
    Path(mine[:-5]).write_text(Path(mine[:-5]).read_text() + "    sum = N + helper.M\n")
    sums = []
    for n, m in [(1, 1), (10, 1), (10, 100)]:
        (tmp_path / "n").write_text(str(n))
        if m != 1 or n == 1:
            (tmp_path / "helper.py").write_text(f"M = {m}")
        sums.append(Instance(own_class(mine, "serve")).object.sum)
    assert sums == [2, 11, 110]


ROLLS = {
    "random": ("", "", "seen = random.randrange(3)"),
    "imported by name": ("from random import randrange", "", "seen = randrange(3)"),
    "numpy": ("", "", "seen = np.random.randint(3)"),
    "in __init__": ("", "def __init__(self): self.n = random.randrange(3)", "seen = self.n"),
}


@pytest.mark.parametrize("way", ROLLS)
def test_the_global_dice_follow_the_seed_and_cannot_be_enumerated(written, way):
    mine, outside = written(ROLLS[way]), (random.getstate(), np.random.get_state()[1].tolist())
    first = costs(mine)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == outside
    random.random(), np.random.rand()
    assert costs(mine) == first
    with pytest.raises(TooLarge, match="uses the global dice"):
        costs(mine, exact=True)


@pytest.mark.parametrize("way", ROLLS)
def test_runs_roll_the_global_dice_independently(written, way):
    def first_roll(seed, run):
        instance = Instance(user)
        instance.seed(Coins(2, seed, run))
        with instance.running():
            return random.random(), np.random.rand()

    user = own_class(written(ROLLS[way]), "serve")
    assert len({first_roll(seed, run) for seed in (0, 1) for run in (0, 1)}) == 4


@pytest.mark.parametrize("top", ["random.seed(5); R = random", "R = random.Random(5)"])
def test_seeded_dice_are_as_a_seeded_generator_in_self(written, top):
    in_self = "", "def __init__(self): self.r = random.Random(5)", "seen = self.r.randrange(3)"
    outside, inside = costs(written((top, "", "seen = R.randrange(3)"))), costs(written(in_self))
    assert (outside[0].cost, outside[1:]) == (inside[0].cost, inside[1:])


@pytest.mark.parametrize("generator", ["random.Random()", "np.random.default_rng()"])
def test_an_unseeded_generator_is_not_taken_for_a_fixed_one(written, generator):
    user = own_class(written((f"R = {generator}", "def roll(_): return R.random()", "")), "serve")
    rolls = set()
    for _ in range(3):
        with Instance(user).running() as mine:
            rolls.add(mine.roll())
    assert len(rolls) == 3
