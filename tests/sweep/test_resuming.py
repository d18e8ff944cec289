import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import partial

import pytest

from lutui import traces
from lutui.parallel import cluster as dask_side
from lutui.sweeps import store
from lutui.sweeps import sweep as sweeps

sweep = partial(sweeps.sweep, workers=1, seeds=2)


@pytest.fixture
def command(gate):
    grid = "sweep --generate zipf:n=12,m=40,s=1,2 --eps 1/2,1/3 --seeds 3 --json"
    return [*grid.split(), "--algorithms", f"alg,bit,{gate}"]


@pytest.fixture
def held(command, tmp_path, own_store, saved, until):
    """Starts the sweep in another process, and gives it once it is stuck part of the way."""

    @contextmanager
    def start(*options):
        (tmp_path / "hold").touch()
        line = [sys.executable, "-m", "lutui", *command, "--store", own_store, *options]
        with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
            try:
                until(lambda: saved() and not (tmp_path / "hold").exists())
                yield process
            finally:
                process.kill()

    return start


def test_every_executor_gives_the_same_numbers(cli, command, cluster):
    ways = ["--workers", 1], ["--workers", 2], ["--scheduler", cluster.address]
    one, two, dask = (cli(*command, "--fresh", *way) for way in ways)
    assert len(one.json["rows"]) == 2 * 2 * 3 * 4
    assert one.json == two.json == dask.json


def resumes(cli, command):
    resumed, whole = (cli(*command, "--workers", 1, *more) for more in ([], ["--fresh"]))
    assert "were finished earlier" in resumed.err
    assert "were finished earlier" not in whole.err
    assert resumed.json == whole.json


def test_a_killed_sweep_leaves_no_worker_and_resumes(cli, command, held):
    with held("--workers", "2") as process:
        process.kill()
        # The workers share this pipe, so it closes only when they too have ended.
        assert process.communicate(timeout=60)[1] == ""
    resumes(cli, command)


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
@pytest.mark.parametrize("workers", ["1", "2"])
def test_ctrl_c_stops_quietly_and_resumes(cli, command, held, workers):
    with held("--workers", workers) as process:
        process.send_signal(signal.SIGINT)
        kept, stopped = filter(None, process.communicate(timeout=60)[1].splitlines())
    assert kept.endswith("cells are kept for a rerun")
    assert (stopped, process.returncode) == ("lutui: stopped", 130)
    resumes(cli, command)


def test_a_scheduler_that_stops_is_reported(cli, command, held, cluster, monkeypatch):
    with held("--scheduler", cluster.address) as process:
        cluster.kill()
        errors = process.communicate(timeout=60)[1]
    assert errors.count("\n") == 2, errors
    kept, error = errors.splitlines()
    assert kept.endswith("cells are kept for a rerun")
    assert error == f"lutui: the Dask scheduler at {cluster.address} has stopped"
    assert process.returncode == 2

    monkeypatch.setattr(dask_side, "CONNECT_SECONDS", 0.2)
    again = cli(*command, "--scheduler", cluster.address)
    assert again.status == 2
    assert f"cannot reach a Dask scheduler at {cluster.address}" in again.err
    resumes(cli, command)


@pytest.fixture
def measured(monkeypatch):
    """The cells that were really measured."""
    cells, measure = [], sweeps.measure
    monkeypatch.setattr(
        sweeps, "measure", lambda grid, job: cells.extend(job) or measure(grid, job)
    )
    return cells


def test_a_larger_grid_measures_only_what_is_new(measured):
    sweep("zipf:n=8,m=30", "alg", eps=0.5)
    measured.clear()
    sweep("zipf:n=8,m=30", "alg", eps=[0.5, 0.25])
    assert {(cell.algorithm, cell.k) for cell in measured} == {("alg", 4)}


@pytest.mark.parametrize(
    "change",
    [
        {"source": traces.from_keys("abcdddccabba")},  # another trace under the same name
        {"source": traces.from_keys("abcddcbaabcd", items="dcba")},
        {"predictor": "decay:gamma=0.6"},
        {"eps": "1/3"},
        {"seed": 7},
        {"holdout": 0.25},
        {"cost_model": "partial"},
    ],
)
def test_other_parameters_are_never_mixed_in(change):
    settings = {"source": traces.from_keys("abcddcbaabcd"), "eps": "1/2", "holdout": 0.5}
    before = sweep(**settings).rows()
    after = sweep(**settings | change).rows()
    assert before != after == sweep(**settings | change, fresh=True).rows()


def test_cells_from_other_code_are_not_used(measured, monkeypatch):
    sweep("zipf:n=8,m=30")
    count = len(measured)
    monkeypatch.setattr(store, "code_digest", lambda: b"edited")
    sweep("zipf:n=8,m=30")
    assert len(measured) == 2 * count


@pytest.mark.parametrize(("edited", "again"), [(None, 0), ("gate.py", 2), ("helper.py", 2)])
def test_a_stopped_sweep_sees_edits_to_users_code(measured, gate, tmp_path, edited, again):
    with pytest.MonkeyPatch.context() as patch, suppress(ZeroDivisionError):
        patch.setattr(store.Store, "tidy", lambda *_: 1 / 0)
        sweep("zipf:n=8,m=30", gate)
    if edited:
        with open(tmp_path / edited, "a") as file:
            file.write("# edited\n")
    measured.clear()
    sweep("zipf:n=8,m=30", gate)
    assert [cell.algorithm for cell in measured] == [gate] * again


def test_a_finished_sweep_forgets_users_cells(measured, gate):
    sweep("zipf:n=8,m=30", gate)
    measured.clear()
    sweep("zipf:n=8,m=30", gate)
    assert [cell.algorithm for cell in measured] == [gate] * 2


def test_a_broken_cache_does_not_stop_a_sweep(cli, own_store):
    own_store.write_text("not a database, and long enough to show it")
    result = cli("sweep", "--generate", "zipf:n=5,m=9", "--workers", 1)
    assert result.status == 0
    assert "will not be kept" in result.err
