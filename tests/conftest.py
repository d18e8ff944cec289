import gc
import json
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from lutui.cli.main import main
from lutui.sweeps import store

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def small_heap():
    """Hides what earlier tests imported from the collector, and from the search for open files."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def own_store(tmp_path, monkeypatch):
    """Sweeps keep their cells here, not in the user's cache."""
    path = tmp_path / "cells.sqlite"
    monkeypatch.setattr(store, "default_path", lambda: path)
    return path


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        return Outcome(stop.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def cases():
    return ROOT / "tests" / "cases"
