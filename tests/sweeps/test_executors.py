import itertools
import math
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from importlib.metadata import requires

import pytest

from lutui.support.errors import InputError
from lutui.support.parallel import run_tasks
from lutui.traces import generate


@pytest.mark.parametrize("workers", [1, 3])
def test_each_task_comes_back_with_its_result(workers):
    done = dict(run_tasks(math.factorial, range(30), workers=workers))
    assert done == {n: math.factorial(n) for n in range(30)}


@pytest.mark.parametrize("workers", [1, 2])
def test_endless_tasks_are_drawn_only_as_needed(workers):
    tasks = itertools.count()
    with closing(run_tasks(abs, tasks, workers=workers)) as results:
        assert len(list(itertools.islice(results, 20))) == 20
    assert next(tasks) <= 20 + 4 * workers


def test_closing_does_not_wait_for_running_tasks():
    with closing(run_tasks(time.sleep, [0, 10**6, 10**6], workers=2)) as results:
        assert next(results) == (0, None)


def test_a_tasks_error_is_raised():
    with pytest.raises(ValueError, match="negative"):
        list(run_tasks(math.factorial, [1, -1], workers=2))


def test_a_worker_that_dies_is_reported():
    with pytest.raises(InputError, match="a worker died"):
        list(run_tasks(os._exit, [1], workers=2))


def test_a_task_may_print():
    assert list(run_tasks(print, ["hello"], workers=2)) == [("hello", None)]


def test_an_unguarded_script_runs_once(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from lutui.support.parallel import run_tasks\n"
        "print(sorted(run_tasks(abs, [-1, -2], workers=2)))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("[(-2, 2), (-1, 1)]\n", "")


def test_dask_runs_endless_tasks_and_passes_errors_on(cluster):
    tasks = ((abs, -n) for n in itertools.count())  # which Dask would take for its own
    with closing(run_tasks(len, tasks, scheduler=cluster.address)) as results:
        assert [size for _, size in itertools.islice(results, 80)] == [2] * 80
    with pytest.raises(ValueError, match="negative"):
        list(run_tasks(math.factorial, [-1], scheduler=cluster.address))


def test_dask_is_an_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="the dask extra"):
        list(run_tasks(abs, [1], scheduler="unused"))


@pytest.mark.slow
def test_a_fuzz_campaign_is_the_same_on_dask(cli, cluster):
    fuzz = "verify", "fuzz", "--cases", 20, "--json"
    here, there = cli(*fuzz, "--workers", 1), cli(*fuzz, "--scheduler", cluster.address)
    assert there.json == here.json
    assert there.json["cases"] == 20


@pytest.mark.parametrize("workers", [1, 2])
def test_each_tasks_progress_adds_up_to_one(workers):
    heard = Counter()
    tasks = "zipf:m=100", "zipf:m=3000000"
    list(run_tasks(generate, tasks, workers=workers, advance=lambda t, s: heard.update({t: s})))
    assert heard == pytest.approx(dict.fromkeys(tasks, 1))


def test_workers_stop_without_pgrep():
    assert any(each.startswith("psutil") and "extra" not in each for each in requires("lutui"))
    script = "from lutui.support.parallel import *; [*run_tasks(abs, [1], workers=2)]"
    bare = os.environ | {"PATH": ""}
    done = subprocess.run(
        [sys.executable, "-c", script], env=bare, capture_output=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, b"")
