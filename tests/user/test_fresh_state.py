"""Wherever a user's class keeps its state, every run starts afresh."""

import csv
import io
import random
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import psutil
import pytest

import lutui
from lutui.replay.run import AdversaryRequest, Setup
from lutui.support import forks
from lutui.support.errors import TooLarge

CLASSES = Path(__file__).parents[1] / "inputs" / "classes"
TRUE_COSTS = {
    "global_view.py:P": 757,
    "keys_view.py:P": 774,
    "keyed_by_id.py:P": 757,
    "dispatch.py:P": 757,
    "simple_queue.py:P": 782,
    "big_model.py:P:learn=1": 757,
    "big_model.py:P:learn=2": 757,
    "big_model.py:P:learn=3": 757,
    "numba_dict.py:P": 757,
    "cache_info.py:P": 789,
}


def test_true_costs_in_run_sweep_export_and_the_app(cli):
    trace, specs = CLASSES / "trace.txt", [f"{CLASSES}/{name}" for name in TRUE_COSTS]
    true = dict(zip(specs, TRUE_COSTS.values(), strict=True))
    results = cli("run", trace, "--algorithms", ",".join(specs), "--json").json["results"]
    assert {spec: result["cost"] for spec, result in results.items()} == true

    for workers in (1, 2):
        rows = lutui.sweep(lutui.read(trace), specs, seeds=2, workers=workers).rows()
        swept = {(row["algorithm"], row["cost"]) for row in rows if row["algorithm"] in true}
        assert swept == set(true.items())

    for spec, cost in true.items():
        run = Setup.of(str(trace), algorithm=spec).open()
        assert [run.at(number).costs[spec].total for number in (200, 0, 77, 200)][::3] == [cost] * 2
        cli("export", trace, "--algorithm", spec, "--from", 200, "-o", "last.md", "--force")
        assert str(cost) in Path("last.md").read_text()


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
OUTSIDE_SELF = {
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
    "open file": (
        "F = open(__file__, 'rb', buffering=0); C = Counter()",
        "",
        "C[item] += 1; seen = C[item] + F.tell() - C.total() + len(F.read(1))",
    ),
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
        notebook.__file__ = str(tmp_path / "mine.py")
        exec((tmp_path / "mine.py").read_text(), vars(notebook))
        return notebook.Mine

    yield define
    sys.modules.pop("helper", None)


def costs(mine, **settings):
    """As a policy, over several runs, and then as a predictor."""
    (policy,) = lutui.compare(TRACE, [mine], runs=4, **settings).results.values()
    predicted = (lutui.compare(TRACE, "pred", predictor=mine, seed=seed) for seed in (0, 1, 0))
    return policy, *(comparison.results["pred"].cost for comparison in predicted)


@pytest.fixture(scope="module")
def in_self(tmp_path_factory):
    """The costs of the rule that all these classes follow."""
    top, body, count = IN_SELF
    path = tmp_path_factory.mktemp("plain") / "plain.py"
    path.write_text(TEMPLATE.format(top=top, body=body, count=count))
    return costs(f"{path}:Mine")


@pytest.mark.slow
@pytest.mark.parametrize("way", OUTSIDE_SELF)
def test_state_anywhere_in_a_script_is_as_state_in_self(handed_over, in_self, way):
    assert costs(handed_over(OUTSIDE_SELF[way])) == in_self


@pytest.mark.parametrize("way", ["global", "sibling", "sibling imported late", "open file"])
def test_state_anywhere_in_a_file_is_as_state_in_self(written, in_self, way):
    assert costs(written(OUTSIDE_SELF[way])) == in_self


@pytest.mark.parametrize("way", ["global", "class attribute", "closure", "cache", "generator"])
def test_state_outside_self_gets_no_exact_expectation(handed_over, way):
    with pytest.raises(TooLarge, match="keep all its state in self"):
        costs(handed_over(OUTSIDE_SELF[way]), exact=True)


@pytest.mark.parametrize(
    "top",
    [
        "from concurrent.futures import ThreadPoolExecutor as T; "
        "P = T(1); P.submit(int).result(); f = lambda: P.submit(int).result()",
        "import os; R, W = os.pipe(); os.write(W, bytes(99)); os.close(W); "
        "f = lambda: 1 - len(os.read(R, 11))  // 11",
    ],
    ids=["thread", "pipe"],
)
def test_an_import_that_no_fork_can_keep_is_made_again(written, in_self, top):
    mine = written((f"{top}; C = Counter()", "", "C[item] += 1; seen = C[item] + f()"))
    assert lutui.compare(TRACE, [mine], runs=4).results[mine] == in_self[0]


def test_without_fork_each_run_imports_the_file(written, handed_over, in_self, monkeypatch):
    monkeypatch.setattr(forks, "CAN_FORK", False)
    mine = written(OUTSIDE_SELF["sibling"])
    assert lutui.compare(TRACE, [mine], runs=4).results[mine] == in_self[0]
    with pytest.raises(lutui.InputError, match="put it in a file of its own"):
        costs(handed_over(IN_SELF))


def test_the_state_shows_in_every_cost(written):
    counting, stateless = costs(written(IN_SELF)), costs(written(("", "", "seen = 1"), "still.py"))
    assert counting[0] != stateless[0] and counting[1:] != stateless[1:]


def test_a_notebooks_values_are_read_as_they_stand_and_left_so(handed_over):
    mine = handed_over(OUTSIDE_SELF["global"])
    counter, first = mine.serve.__globals__["C"], costs(mine)
    assert mine.serve.__globals__["C"] is counter and not counter
    counter["d"] = 1
    assert costs(mine) != first


def test_a_result_keeps_no_process_alive(handed_over):
    before = set(psutil.Process().children())
    kept = lutui.compare(TRACE, [handed_over(IN_SELF)])
    assert kept.results and set(psutil.Process().children()) <= before


@pytest.mark.parametrize("workers", [1, 2])
def test_a_sweep_gives_the_same_with_a_global(written, workers):
    def swept(mine):
        rows = lutui.sweep(TRACE, mine, predictor=mine, seeds=4, workers=workers).rows()
        return [row["cost"] for row in rows]

    assert swept(written(OUTSIDE_SELF["sibling"])) == swept(written(IN_SELF, "plain.py"))


def test_steps_add_up_to_the_table(cli, written):
    mine = written(OUTSIDE_SELF["global"])
    both = f"{mine},{mine.replace('mine.py', './mine.py')}"
    run = "run", "--requests", KEYS * 3, "--algorithms", both
    rows = list(csv.DictReader(io.StringIO(cli(*run, "--steps", "-").out)))
    for name, result in cli(*run, "--json").json["results"].items():
        assert sum(int(row[name]) for row in rows) == result["cost"]


def test_the_app_rewinds_without_running_the_class_again(written, capsys):
    mine = written(("C = Counter()", "", "C[item] += 1; seen = C[item]; print(request.number)"))
    trace = lutui.from_keys(KEYS * 30, "abcd")
    run = Setup(lambda seed: trace, algorithm=mine).open()
    shown = [run.at(number).costs[mine] for number in (270, 5, 260, 70, 270)]
    served = capsys.readouterr().err.split()
    assert len(served) == len(set(served)) > 100

    def straight(trace):
        return lutui.compare(trace, [mine]).results[mine].cost

    assert shown == [straight(trace.prefix(number)) for number in (270, 5, 260, 70, 270)]
    for served in (200, 20):  # another trace starts the class again
        run = run.with_request(served, AdversaryRequest(item=1, to=1))
        assert run.at(served + 1).costs[mine] == straight(run.trace)


def test_a_parameter_is_not_shared_either(written):
    count = "self.t += item; seen = self.t.count(item)"
    mine = written(("", "def __init__(self, t): self.t = t", count))
    assert costs(f"{mine}:t=[]") == costs(written(IN_SELF, "plain.py"))


@pytest.mark.slow
def test_a_large_model_is_loaded_once_and_never_copied(written, capsys):
    top = "print('loading'); MODEL = (n for n in [1]); LOCK = threading.Lock()"
    body = "def __init__(self): self.c, self.model, self.lock = Counter(), MODEL, LOCK"
    mine = written((top, body, "self.c[item] += 1; seen = self.c[item]"))
    assert costs(mine, exact=True) == costs(written(IN_SELF, "plain.py"), exact=True)
    lutui.sweep(TRACE, mine, seeds=4, workers=2)
    assert capsys.readouterr().err.count("loading") == 1


def test_an_edited_model_or_module_is_read_again(written, tmp_path, capsys):
    top = f"import helper; N = int(open({str(tmp_path / 'n')!r}).read())"
    mine = written((top, "def __init__(self): print(N + helper.M)", "seen = 1"))
    for n, m in [(1, 1), (10, 1), (10, 100)]:
        (tmp_path / "n").write_text(str(n))
        if m != 1 or n == 1:
            (tmp_path / "helper.py").write_text(f"M = {m}")
        lutui.compare(TRACE, [mine])
        assert set(capsys.readouterr().err.split()) == {str(n + m)}


@pytest.mark.parametrize("source", ["written", "handed_over"])
@pytest.mark.parametrize("opened", ["at import", "in __init__"])
def test_what_a_run_writes_to_a_file_is_there_once(request, tmp_path, source, opened):
    log = f"open({str(tmp_path / 'log')!r}, 'a')"
    top, body = f"F = {log}; F.write('[')", "f = F"
    if opened != "at import":
        top, body = f"{log}.write('[')", f"def __init__(self): self.f = {log}"
    mine = request.getfixturevalue(source)((top, body, "seen = self.f.write('x')"))
    lutui.compare(TRACE, "pred", predictor=mine)
    text = (tmp_path / "log").read_text()
    assert text.count("[") == 1 and 0 < text.count("x") <= len(KEYS)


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
    with pytest.raises(TooLarge, match="draw all its randomness"):
        costs(mine, exact=True)


@pytest.mark.parametrize("call", ["random.random()", "np.random.rand()"])
def test_runs_use_the_global_generators_independently(written, capsys, call):
    mine = written(("", f"def __init__(self): self.x = {call}", "seen = print(self.x) or 1"))
    for seed in (0, 1):
        lutui.compare(TRACE, [mine], runs=2, seed=seed)
    assert len(set(capsys.readouterr().err.split())) == 4


@pytest.mark.parametrize("top", ["random.seed(5); R = random", "R = random.Random(5)"])
def test_seeded_dice_are_as_a_seeded_generator_in_self(written, top):
    in_self = "", "def __init__(self): self.r = random.Random(5)", "seen = self.r.randrange(3)"
    outside, inside = costs(written((top, "", "seen = R.randrange(3)"))), costs(written(in_self))
    assert (outside[0].cost, outside[1:]) == (inside[0].cost, inside[1:])


@pytest.mark.parametrize("generator", ["random.Random()", "np.random.default_rng()"])
def test_an_unseeded_generator_is_not_taken_for_a_fixed_one(written, generator):
    swaps = "seen = len([request.swap(2) for _ in range(int(R.random() * 9_999))])"
    with pytest.raises(lutui.InputError, match="two different costs"):
        costs(written((f"R = {generator}", "", swaps)))
