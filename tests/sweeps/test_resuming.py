import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import pytest

from lutui import traces
from lutui.algorithms import ALGORITHMS
from lutui.support import parallel as dask_side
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
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(line, text=True, **pipes) as process:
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
    resumed, whole = (cli(*command, "--workers", 1, *more) for more in (["--resume"], ["--fresh"]))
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
        out, errors = process.communicate(timeout=60)
    kept, stopped = filter(None, errors.splitlines())
    assert kept.endswith("cells are kept for a rerun with --resume")
    assert (stopped, process.returncode) == ("lutui: stopped", 130)
    resumes(cli, command)
    so_far, whole = json.loads(out), cli(*command, "--workers", 1).json["rows"]
    assert so_far["unfinished"] and 0 < len(so_far["rows"]) < len(whole)
    assert all(row in whole for row in so_far["rows"])


def test_after_ctrl_c_a_table_has_the_finished_cells(cli, monkeypatch):
    def stopping(grid, job):
        if job[0].seed == 1 and job[0].predictor:
            raise KeyboardInterrupt
        return measure(grid, job)

    measure, source = sweeps.measure, ("--generate", "zipf:n=12,m=40", "--eps", "1/2")
    first_seed = cli("run", *source, "--json").json["results"]
    monkeypatch.setattr(sweeps, "measure", stopping)
    stopped = cli("sweep", *source, "--algorithms", "alg,mtf,pred", "--workers", 1)
    assert stopped.status == 130 and "Not finished" in stopped.out
    rows = [" ".join(line.split()) for line in stopped.out.splitlines()]
    assert f"alg, decay:gamma=0.999, ε = 1/2 1 {first_seed['alg']['cost']}" in rows
    assert any(row.startswith("mtf 2 ") for row in rows)


def test_a_scheduler_that_stops_is_reported(cli, command, held, cluster, monkeypatch):
    with held("--scheduler", cluster.address) as process:
        cluster.kill()
        errors = process.communicate(timeout=60)[1]
    assert errors.count("\n") == 2, errors
    kept, error = errors.splitlines()
    assert kept.endswith("cells are kept for a rerun with --resume")
    assert error == f"lutui: the Dask scheduler at {cluster.address} has stopped"
    assert process.returncode == 2

    monkeypatch.setattr(dask_side, "CONNECT_SECONDS", 0.2)
    again = cli(*command, "--resume", "--scheduler", cluster.address)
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


def stopped(*args, **settings):
    """A sweep that is stopped once it has saved the second seed of a user's class."""
    save = store.Store.save

    def save_and_stop(self, measurements):
        save(self, measurements)
        if any(
            cell.seed == 1 and ".py" in cell.algorithm + cell.predictor for cell in measurements
        ):
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(store.Store, "save", save_and_stop)
        sweep(*args, **settings)


@pytest.mark.parametrize(("edited", "again"), [(None, 0), ("gate.py", 2), ("helper.py", 2)])
def test_resuming_sees_edits_to_users_code(measured, gate, tmp_path, edited, again):
    stopped("zipf:n=8,m=30", gate)
    if edited:
        with open(tmp_path / edited, "a") as file:
            file.write("# edited\n")
    measured.clear()
    sweep("zipf:n=8,m=30", gate, resume=True)
    assert [cell.algorithm for cell in measured].count(gate) == again


MODELLED = """
from pathlib import Path

class Modelled:
    def __init__(self):
        self.to = int(Path(__file__).with_name("model").read_text())

    def predict(self, request):
        request.move_to(min(self.to, request.position))

    serve = predict
"""


@pytest.mark.parametrize("role", ["algorithms", "predictor"])
def test_a_stopped_sweep_never_mixes_two_models(tmp_path, role):
    (tmp_path / "modelled.py").write_text(MODELLED)
    settings = {"source": "zipf:n=8,m=30", role: f"{tmp_path / 'modelled.py'}:Modelled"}
    (tmp_path / "model").write_text("1")
    old = sweep(**settings).rows()
    stopped(**settings)
    (tmp_path / "model").write_text("5")
    assert old != sweep(**settings).rows() == sweep(**settings, fresh=True).rows()


def test_a_finished_sweep_forgets_users_cells(measured, gate):
    sweep("zipf:n=8,m=30", gate)
    measured.clear()
    sweep("zipf:n=8,m=30", gate, resume=True)
    assert [cell.algorithm for cell in measured] == [gate] * 2


def test_an_algorithm_that_a_script_adds_is_a_users_code(measured, monkeypatch):
    added = type("Added", (ALGORITHMS.entries["mtf"],), {"__module__": "script"})
    monkeypatch.setitem(sys.modules, "script", SimpleNamespace(Added=added))
    monkeypatch.setitem(ALGORITHMS.entries, "added", added)
    sweep("zipf:n=8,m=30", "added")
    measured.clear()
    sweep("zipf:n=8,m=30", "added")
    assert [cell.algorithm for cell in measured] == ["added"] * 2


SMALL = "sweep", "--generate", "zipf:n=5,m=9", "--workers", 1, "--json"
DAMAGE = {
    "cut": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
    "zeroed after the schema": lambda data: data[:4096].ljust(len(data), b"\0"),
    "with other costs": lambda data: data.replace(b", 9, 1", b", 9, 7"),
    "with another schema": lambda data: data.replace(b"outcome", b"\xffutcome"),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("how", ["by default", "fresh", "named"])
def test_a_damaged_store_is_rebuilt(cli, own_store, measured, damage, how):
    options = {"by default": [], "fresh": ["--fresh"], "named": ["--store", own_store]}[how]
    whole, data = cli(*SMALL), own_store.read_bytes()
    assert DAMAGE[damage](data) != data
    own_store.write_bytes(DAMAGE[damage](data))
    assert cli(*SMALL, *options).json == whole.json
    measured.clear()
    assert cli(*SMALL).json == whole.json and not measured


def test_a_full_store_does_not_stop_a_sweep(cli, monkeypatch):
    monkeypatch.setattr(store, "_SETUP", store._SETUP + "PRAGMA max_page_count = 3;")
    result = cli(*SMALL)
    assert result.err.count("will not be kept") == 1
    assert result.json == cli(*SMALL, "--fresh", "--store", "other").json


def test_another_file_is_never_taken_for_a_damaged_store(cli, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "it is not a database" in cli(*SMALL, "--store", "notes").err
    assert (tmp_path / "notes").read_text() == "mine"
