"""Clocks for commands and calls."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from resource import RUSAGE_CHILDREN, getrusage
from typing import Any, NamedTuple

LUTUI = (sys.executable, "-m", "lutui")

# Linux's own figure for a child includes the memory of the process that it was forked from.
_WITH_PEAK = """
import atexit, sys
from lutui.cli.main import script
peak = lambda: next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
atexit.register(lambda: print(peak(), file=sys.stderr))
script()
"""


clock = time.perf_counter


def count_processor_time() -> None:
    """From now on, and with that of finished commands. Other work on the machine skews it less."""
    global clock
    clock = lambda: time.process_time() + sum(getrusage(RUSAGE_CHILDREN)[:2])  # noqa: E731


class Timed(NamedTuple):
    seconds: float
    result: Any


def call(function: Callable[[], Any], repeats: int = 1) -> Timed:
    """The best of some tries, since noise only ever adds time."""
    tries = []
    for _ in range(repeats):
        start = clock()
        result = function()
        tries.append(Timed(clock() - start, result))
    return min(tries, key=lambda timed: timed.seconds)


def command(*words: object, repeats: int = 1, cold: bool = False, cwd: object = None) -> Timed:
    """The result is what it printed. `cold` gives each try an empty compile cache."""

    def run() -> str:
        with tempfile.TemporaryDirectory() as empty:
            env = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
            done = subprocess.run(
                list(map(str, words)), capture_output=True, text=True, env=env, cwd=cwd
            )
        if done.returncode:
            raise SystemExit(f"{' '.join(map(str, words))} failed:\n{done.stderr[-2000:]}")
        return done.stdout

    return call(run, repeats)


def with_peak_megabytes(*arguments: object) -> tuple[Timed, float]:
    words = [sys.executable, "-c", _WITH_PEAK, *map(str, arguments)]
    seconds, done = call(lambda: subprocess.run(words, capture_output=True, text=True, check=True))
    return Timed(seconds, done.stdout), int(done.stderr.split()[-1]) / 1024


@contextmanager
def one_core() -> Iterator[None]:
    """Keep this process, and those that it starts, on one core."""
    every = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(every)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, every)
