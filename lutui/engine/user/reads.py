"""Which files a user's code reads: no output may replace them, and a change to one matters."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

_reads: ContextVar[set[str] | None] = ContextVar("reads", default=None)


@contextmanager
def noting_reads() -> Iterator[set[str]]:
    """Collects the files that Python opens meanwhile."""
    _listen_for_reads()
    token = _reads.set(paths := set[str]())
    try:
        yield paths
    finally:
        _reads.reset(token)


@cache
def _listen_for_reads() -> None:
    def hear(event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and (paths := _reads.get()) is not None:
            path, _, flags = args
            if not (isinstance(path, int) or flags & os.O_WRONLY):
                paths.add(os.path.abspath(os.fsdecode(path)))

    sys.addaudithook(hear)


def stamp(path: str) -> object:
    """Changes when the file does."""
    with suppress(OSError):
        status = os.stat(path)
        return status.st_mtime_ns, status.st_size
    return None
