"""Finished cells on disk, each under a digest of everything that decided its cost."""

import hashlib
import json
import os
import pickle
import sqlite3
import time
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from platformdirs import user_cache_path

from lutui.support import progress
from lutui.support.files import PathLike, source_digest
from lutui.support.spec import require
from lutui.sweeps.grid import Cell, Grid, Measurement
from lutui.user.classes import UserClass
from lutui.user.policy import UserPolicy

KEPT_SECONDS = 30 * 24 * 3600
LOCK_SECONDS = 10  # to wait for another sweep's write

_SETUP = """
    PRAGMA synchronous = OFF;  -- a commit still outlives this process, and costs no disk wait
    CREATE TABLE IF NOT EXISTS lutui_cells (key BLOB PRIMARY KEY, outcome TEXT, saved REAL);
"""
_SQLITE_MARK = b"SQLite format 3"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Store:
    """An SQLite cache of measured cells.

    It never stops a sweep: a damaged one is rebuilt, and an unusable one is left out.
    """

    def __init__(self, path: PathLike | None, grid: Grid) -> None:
        """Prepare to keep this grid's cells at `path`, by default in the user's cache folder."""
        self.named_by_user = path is not None
        self.path = default_path() if path is None else Path(path).absolute()
        if self.named_by_user:
            _refuse_other_files(self.path)
        self.database: sqlite3.Connection | None = None
        self.usable = True
        self.rebuilt = False
        self.common = _digest(code_digest(), grid.holdout)
        self.traces = {name: _digest(trace) for name, trace in grid.traces.items()}
        self.predictors = {name: _digest_of_part(one) for name, one in grid.predictors.items()}
        self.algorithms = {
            name: _digest_of_part(one) + name.encode() for name, one in grid.algorithms.items()
        }

    def load(self, cells: Iterable[Cell]) -> dict[Cell, Measurement]:
        """The measurements of those cells that are stored and undamaged."""
        measured = {}
        for cell in cells:
            key = self._key(cell)
            query = "SELECT CAST(outcome AS BLOB) FROM lutui_cells WHERE key = ?"
            for (row,) in self._execute(query, [[key]]):
                numbers = (row or b"").partition(b" ")[2]
                if row == _with_checksum(key, numbers):
                    measured[cell] = Measurement(*json.loads(numbers))
        return measured

    def save(self, measured: dict[Cell, Measurement]) -> None:
        keyed = ((self._key(cell), json.dumps(one).encode()) for cell, one in measured.items())
        rows = [(key, _with_checksum(key, numbers), time.time()) for key, numbers in keyed]
        self._execute("REPLACE INTO lutui_cells VALUES (?, ?, ?)", rows)

    def forget(self, cells: Iterable[Cell]) -> None:
        """Delete these cells."""
        self._execute("DELETE FROM lutui_cells WHERE key = ?", [[self._key(c)] for c in cells])

    def forget_old(self) -> None:
        """Delete the cells that were saved more than KEPT_SECONDS ago."""
        self._execute("DELETE FROM lutui_cells WHERE saved < ?", [[time.time() - KEPT_SECONDS]])

    def close(self) -> None:
        if self.database is not None:
            self.database.close()
            self.database = None

    def _key(self, cell: Cell) -> bytes:
        """The digest of everything that decides the cell's cost."""
        named = self.traces[cell.trace], self.predictors.get(cell.predictor, b"")
        parts = self.common, *named, self.algorithms[cell.algorithm], b"%d %d" % (cell.seed, cell.k)
        return hashlib.sha256(b"\0".join(parts)).digest()

    def _execute(
        self, statement: str, rows: Sequence[Sequence[object]]
    ) -> list[tuple[bytes | None]]:
        """Run a statement once for each row of parameters, in one transaction.

        Returns the rows that it selects, or none if the store is unusable.
        """
        while self.usable:
            try:
                with self._connected() as database:
                    return [found for row in rows for found in database.execute(statement, row)]
            except (sqlite3.Error, OSError, UnicodeError) as error:
                self._recover(error)
        return []

    def _connected(self) -> sqlite3.Connection:
        """The connection to the database, which is opened and set up on first use."""
        if self.database is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.database = sqlite3.connect(self.path, timeout=LOCK_SECONDS)
            self.database.executescript(_SETUP)
        return self.database

    def _recover(self, error: Exception) -> None:
        """After an error, start a damaged database again, once; or else stop using the store."""
        self.close()
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if (code in _DAMAGE or isinstance(error, UnicodeError)) and not self.rebuilt:
            self.rebuilt = True
            with suppress(OSError):
                damaged = self.path.resolve()
                if self.named_by_user:  # it may hold the user's other tables
                    damaged.rename(f"{damaged}.damaged-{os.urandom(3).hex()}")
                damaged.unlink(missing_ok=True)
                progress.notice(f"{self.path} was damaged, and starts again")
                return
        self.usable = False
        progress.notice(f"Finished cells will not be kept: {self.path}: {error}")


def default_path() -> Path:
    """The store's file in lutui's cache folder."""
    return user_cache_path("lutui") / "sweeps.sqlite"


def _refuse_other_files(path: Path) -> None:
    """Raise an InputError if the file exists and is not a store, however cut or zeroed."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        start = file.read(len(_SQLITE_MARK)).rstrip(b"\0")
        require(_SQLITE_MARK.startswith(start), f"cannot use {path}: it is not a database")


def _with_checksum(key: bytes, numbers: bytes) -> bytes:
    """The value to store: a checksum, then the numbers. SQLite misses damage inside a value."""
    return b"%08x %s" % (zlib.crc32(key + numbers), numbers)


@cache
def code_digest() -> bytes:
    """A digest of all the code that could change a cost, NumPy's random streams included."""
    return _digest(np.__version__.split(".")[:2], source_digest())


def _digest_of_part(thing: object) -> bytes:
    """A digest of an algorithm or a predictor.

    For a user's class it covers its source, and the files beside it, which it may import.
    """
    user = thing.user if isinstance(thing, UserPolicy) else thing
    if not isinstance(user, UserClass):
        return _digest(thing)
    beside = []
    for file in sorted(Path(user.path).expanduser().resolve().parent.glob("*.py")):
        with suppress(OSError):
            beside.append(file.read_bytes())
    return _digest(user.path, user.source, user.constructor, beside)


def _digest(*things: object) -> bytes:
    """The SHA-256 of the things' pickled values."""
    digest = hashlib.sha256()
    pickler = pickle.Pickler(SimpleNamespace(write=digest.update), protocol=5)
    pickler.fast = True  # or equal things would differ by which of their parts are shared
    pickler.dump(things)
    return digest.digest()
