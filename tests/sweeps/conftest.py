import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest

# The one run that takes the file `hold` never ends, so that a test can stop a sweep part-way.
GATE = """
import contextlib, pathlib, time
HERE = pathlib.Path(__file__).parent

class Gate:
    def serve(self, request):
        with contextlib.suppress(FileNotFoundError):
            (HERE / "hold").unlink()
            time.sleep(10**6)
        if request.coin(request.eps):
            request.move_to(1)
"""

CLUSTER = """
import sys
from distributed import LocalCluster

with LocalCluster(
    host="127.0.0.1", protocol="tcp", processes=False, n_workers=2, threads_per_worker=1,
    dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def gate(tmp_path):
    (tmp_path / "gate.py").write_text(GATE)
    return f"{tmp_path / 'gate.py'}:Gate"


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait


@pytest.fixture
def saved(own_store):
    def count():
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(own_store)) as database:
            return database.execute("SELECT count(*) FROM lutui_cells").fetchone()[0]
        return 0

    return count


@pytest.fixture
def cluster(tmp_path):
    """A process with a scheduler and two workers, which talk TCP on loopback."""
    pytest.importorskip("distributed")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], text=True, **pipes) as process:
        try:
            process.address = process.stdout.readline().strip()
            assert process.address.startswith("tcp://127.0.0.1:")
            yield process
        finally:
            process.kill()
