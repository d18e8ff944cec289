"""Finished cells on disk, each under a digest of everything that decided its cost."""

import hashlib
import json
import pickle
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from platformdirs import user_cache_path

from lutui import progress
from lutui.engine.user.loading import UserClass
from lutui.engine.user.policy import UserPolicy
from lutui.errors import InputError
from lutui.files import PathLike
from lutui.sweeps.cells import Cell, Outcome
from lutui.sweeps.grid import Grid

KEPT_SECONDS = 30 * 24 * 3600

_SETUP = """
    PRAGMA synchronous = OFF;  -- a commit still outlives this process, and costs no disk wait
    CREATE TABLE IF NOT EXISTS lutui_cells (key BLOB PRIMARY KEY, outcome TEXT, saved REAL);
"""


class Store:
    def __init__(self, database: sqlite3.Connection, grid: Grid) -> None:
        self.database, self.grid = database, grid
        self.common = _digest(code_digest(), grid.holdout)
        self.traces = {name: _digest(trace) for name, trace in grid.traces.items()}
        self.predictors = {name: _identity(one) for name, one in grid.predictors.items()}
        self.algorithms = {
            name: _identity(one) + name.encode() for name, one in grid.algorithms.items()
        }

    def load(self, cells: Iterable[Cell]) -> dict[Cell, Outcome]:
        query = "SELECT outcome FROM lutui_cells WHERE key = ?"
        rows = (
            (cell, self.database.execute(query, [self._key(cell)]).fetchone()) for cell in cells
        )
        return {cell: Outcome(*json.loads(row[0])) for cell, row in rows if row}

    def save(self, outcomes: dict[Cell, Outcome]) -> None:
        rows = [(self._key(cell), json.dumps(one), time.time()) for cell, one in outcomes.items()]
        with self.database:
            self.database.executemany("REPLACE INTO lutui_cells VALUES (?, ?, ?)", rows)

    def forget(self, cells: Iterable[Cell]) -> None:
        keys = ([self._key(cell)] for cell in cells)
        with self.database:
            self.database.executemany("DELETE FROM lutui_cells WHERE key = ?", keys)

    def tidy(self, cells: Iterable[Cell]) -> None:
        """After a whole sweep, drop old cells, and those of users' code.

        That code may read a model or a file, and we would not see it change.
        """
        grid = self.grid
        self.forget(
            cell
            for cell in cells
            if isinstance(grid.algorithms[cell.algorithm], UserPolicy)
            or isinstance(grid.predictors.get(cell.predictor), UserClass)
        )
        oldest = time.time() - KEPT_SECONDS
        with self.database:
            self.database.execute("DELETE FROM lutui_cells WHERE saved < ?", [oldest])

    def _key(self, cell: Cell) -> bytes:
        named = self.traces[cell.trace], self.predictors.get(cell.predictor, b"")
        parts = self.common, *named, self.algorithms[cell.algorithm], b"%d %d" % (cell.seed, cell.k)
        return hashlib.sha256(b"\0".join(parts)).digest()


def default_path() -> Path:
    return user_cache_path("lutui") / "sweeps.sqlite"


@contextmanager
def opened(path: PathLike | None, grid: Grid) -> Iterator[Store]:
    """The store at `path`, or else in the user's cache folder, if that can be written."""
    where = default_path() if path is None else Path(path).absolute()
    try:
        if path is None:
            with suppress(OSError):
                where.parent.mkdir(parents=True, exist_ok=True)
        try:
            database = _connect(where)
        except sqlite3.Error as error:
            if path is not None:
                raise
            progress.notice(f"Finished cells will not be kept: {where}: {error}")
            database = _connect(":memory:")
        with closing(database):
            yield Store(database, grid)
    except sqlite3.Error as error:
        raise InputError(f"cannot keep finished cells in {where}: {error}") from None


def _connect(path: PathLike) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=60)
    database.executescript(_SETUP)
    return database


@cache
def code_digest() -> bytes:
    """Changes with any code that could change a cost, numpy's random streams included."""
    here = Path(__file__).parent
    files = [here / "cells.py"]
    for package in ("engine", "traces"):
        files += sorted((here.parent / package).rglob("*.py"), key=Path.as_posix)
    return _digest(np.__version__.split(".")[:2], [file.read_text("utf-8") for file in files])


def _identity(thing: object) -> bytes:
    """A user's class is its source, and that of the files beside it, which it may import."""
    user = thing.user if isinstance(thing, UserPolicy) else thing
    beside = []
    if isinstance(user, UserClass):
        for file in sorted(Path(user.path).expanduser().resolve().parent.glob("*.py")):
            with suppress(OSError):
                beside.append(file.read_bytes())
    return _digest(thing, beside)


def _digest(*things: object) -> bytes:
    digest = hashlib.sha256()
    pickler = pickle.Pickler(SimpleNamespace(write=digest.update), protocol=5)
    pickler.fast = True  # or equal things would differ by which of their parts are shared
    pickler.dump(things)
    return digest.digest()
