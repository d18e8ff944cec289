"""Telling which case crashed a worker, as a bug in compiled code can.

Each worker keeps the case in hand in a file, and `faulthandler` writes beside it if the worker
crashes. One that is only killed, as for want of memory, leaves no such mark.
"""

import faulthandler
import os
import pickle
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

from lutui.engine.trace import Trace
from lutui.support.parallel import WorkerDied, run_tasks

T = TypeVar("T")
R = TypeVar("R")

_case_file: Path | None = None  # this worker's


class Case(NamedTuple):
    """What a worker is running."""

    algorithm: str
    trace: Trace
    predictor: str
    seed: int


class Crash(Exception):
    """A worker crashed in this way, such as `Segmentation fault`, on this case if one is known."""

    def __init__(self, how: str, case: Case | None) -> None:
        super().__init__(how, case)
        self.how, self.case = how, case


def note(case: Case) -> None:
    """Record the case that is about to run, if this is a worker of `run_guarded`."""
    if _case_file is not None:
        _case_file.write_bytes(pickle.dumps(case))


def run_guarded(
    function: Callable[[T], R],
    tasks: Iterable[T],
    workers: int | None,
    advance: Callable[[T, float], None] = lambda task, share: None,
) -> Generator[tuple[T, R], None, None]:
    """As `run_tasks` on this machine, but a worker that crashes raises `Crash`."""
    with TemporaryDirectory(prefix="lutui-", ignore_cleanup_errors=True) as folder:
        guarded = partial(_guarded, os.getpid(), Path(folder), function)
        results = run_tasks(guarded, tasks, workers=workers, advance=advance, apart=workers != 1)
        try:
            with closing(results):
                yield from results
        except WorkerDied as error:
            raise _crash_in(Path(folder)) or error from None


def _guarded(parent: int, folder: Path, function: Callable[[T], R], task: T) -> R:
    """Run one task. A worker first sets up its two files in the folder."""
    global _case_file
    if _case_file is None and os.getpid() != parent:
        _case_file = folder / f"{os.getpid()}.case"
        faulthandler.enable(os.open(_case_file.with_suffix(".fault"), os.O_WRONLY | os.O_CREAT))
    if _case_file is not None:
        _case_file.unlink(missing_ok=True)  # the last task's case is not to blame for this one
    return function(task)


def _crash_in(folder: Path) -> Crash | None:
    """The crash that a worker has left a mark of, if any has."""
    for fault in folder.glob("*.fault"):
        if first_line := fault.read_text(errors="replace").partition("\n")[0]:
            case = fault.with_suffix(".case")
            how = first_line.rpartition(": ")[2]
            return Crash(how, pickle.loads(case.read_bytes()) if case.exists() else None)
    return None
