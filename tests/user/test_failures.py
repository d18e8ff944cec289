"""A class that loops for ever or crashes the interpreter gets one clear line."""

from pathlib import Path

import pytest

import lutui
from lutui.replay.run import Setup

FAULTS = {
    "while True: pass": "line 5, request 3: Timeout: no answer in 0.2 s",
    "sum(itertools.count())": "line 5: no answer in 0.4 s",
    "time.sleep(999)": "line 5: no answer in 0.4 s",
    "ctypes.string_at(0)": "line 5: it crashed the interpreter (Segmentation fault)",
    "os._exit(0)": "mine.py: it ended its process",
}
SOURCE = """import ctypes, itertools, os, time
class Mine:
    def serve(self, request):
        if request.number == 3:
            {}
    predict = serve
"""
COMMANDS = [
    "run zipf --algorithms mine.py:Mine",
    "run zipf --predictor mine.py:Mine",
    "export zipf --to 5 --algorithm mine.py:Mine -o out.md",
    "sweep zipf --algorithms mine.py:Mine --workers 2",
    "verify trace zipf --algorithm mine.py:Mine",
    "verify trace zipf --predictor mine.py:Mine",
    "verify fuzz --cases 5 --workers 1 --algorithm mine.py:Mine",
    "verify exhaustive -n 2 --algorithm mine.py:Mine",
    "verify worst-case -n 2 --algorithm mine.py:Mine",
    "verify lower-bounds --algorithm mine.py:Mine",
]


@pytest.fixture
def faulty(cli, monkeypatch):
    def write(fault):
        monkeypatch.setenv("LUTUI_TIMEOUT", "0.2" if "answer" in FAULTS[fault] else "30")
        # The import is not under test, and must not run out of so short a time.
        monkeypatch.setattr("lutui.support.forks.LOADING_FACTOR", 1_000)
        Path("mine.py").write_text(SOURCE.format(fault))

    return write


@pytest.mark.parametrize("fault", FAULTS)
def test_each_kind_of_fault_is_named(cli, faulty, fault):
    faulty(fault)
    status, out, err = cli("run", "--requests", "abcd", "--algorithms", "mine.py:Mine")
    assert (status, out, err.count("\n")) == (2, "", 1)
    # On a busy machine the limit by the clock may come first.
    assert FAULTS[fault] in err or (fault.startswith("while") and "no answer in 0.4 s" in err)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_reports_a_crash(cli, faulty, command):
    faulty("ctypes.string_at(0)")
    result = cli(*command.split())
    assert result.status == 2 and "Traceback" not in result.err
    assert FAULTS["ctypes.string_at(0)"] in result.err


@pytest.mark.parametrize("fault", ["while True: pass", "ctypes.string_at(0)"])
def test_the_app_shows_the_requests_before_a_fault(faulty, fault):
    faulty(fault)
    run = Setup(lambda seed: lutui.read("zipf"), algorithm="mine.py:Mine").open()
    assert run.at(100).number == 2
    assert "mine.py, line 5" in run.alarms()[0]


@pytest.mark.parametrize(
    ("fault", "message"), [("while True: pass", "no answer"), ("import os; os.abort()", "crashed")]
)
def test_an_import_may_fail_likewise(cli, monkeypatch, fault, message):
    monkeypatch.setenv("LUTUI_TIMEOUT", "0.1")
    Path("mine.py").write_text(f"\n{fault}\n")
    result = cli("run", "zipf", "--algorithms", "mine.py:Mine")
    assert result.status == 2 and "mine.py, line 2: " in result.err and message in result.err


def test_the_timeout_is_for_one_request(cli, monkeypatch):
    monkeypatch.setenv("LUTUI_TIMEOUT", "0.5")
    Path("mine.py").write_text("import time\nclass Mine:\n def serve(self, r): time.sleep(0.04)")
    assert cli("run", "--requests", "ab" * 15, "--algorithms", "mine.py:Mine").status == 0
