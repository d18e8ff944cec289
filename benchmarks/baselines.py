"""The programs to beat: Algorithm 1 and MTF in C, and the exhaustive search in SPIN."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.timing import Timed, command
from lutui.runs.scenario import Scenario

SOURCES = Path(__file__).parent / "baseline"
GCC = "gcc", "-O3", "-march=native", "-w"


class Alg1:
    """It is handed PRED's moves and the coins. A result is ALG's cost."""

    def __init__(self, folder: Path) -> None:
        self.program, self.workload = folder / "alg1", folder / "workload.bin"
        command(*GCC, "-o", self.program, SOURCES / "alg1.c")

    def run(self, scenario: Scenario) -> Timed:
        seconds, printed = self._tries(scenario, None, 1)[0]
        return Timed(seconds, printed["access"] + printed["paid_swaps"])

    def loop(self, scenario: Scenario, run: int | None = None, repeats: int = 3) -> Timed:
        """The best time that it reports, which leaves out reading."""
        reports = (printed for _, printed in self._tries(scenario, run, repeats))
        return min(Timed(each["seconds"], each["access"] + each["paid_swaps"]) for each in reports)

    def _tries(self, scenario: Scenario, run: int | None, repeats: int) -> list[Timed]:
        batch = scenario.prediction.batch
        columns = batch.items, batch.to - 1, scenario.coins(run).heads(0, batch.size)
        np.stack(columns, axis=1, dtype=np.int32).tofile(self.workload)
        words = self.program, scenario.trace.n, scenario.k, self.workload
        tries = (command(*words) for _ in range(repeats))
        return [Timed(seconds, json.loads(printed)) for seconds, printed in tries]


class Fenwick:
    def __init__(self, folder: Path) -> None:
        self.program = folder / "fenwick"
        command(*GCC, "-o", self.program, SOURCES / "fenwick.c")

    def run(self, keys: Path) -> Timed:
        """The whole command's time, and MTF's cost."""
        seconds, printed = command(self.program, keys)
        return Timed(seconds, int(printed.split()[2]))


def spin(folder: Path, n: int, k: int) -> Callable[[], Timed]:
    """Compiles the search. A call gives its time, and the number of states."""
    command("spin", f"-DN={n}", f"-DK={k}", "-a", SOURCES / "alg1.pml", cwd=folder)
    command(*GCC, "-DSAFETY", "-DNOREDUCE", "-DMEMLIM=8000", "-o", "pan", "pan.c", cwd=folder)

    def search() -> Timed:
        seconds, printed = command(folder / "pan", "-w24", "-m2000000", cwd=folder)
        if "errors: 0" not in printed:
            raise SystemExit("SPIN found a violation")
        reported = float(re.findall(r"elapsed time (\S+) seconds", printed)[0])
        states = int(re.findall(r"(\d+) states, stored", printed)[0]) - 1  # less its start
        return Timed(min(seconds, reported), states)

    return search


class Halve:
    def serve(self, request):
        request.move_to((request.position + 1) // 2)


class Follow:
    def serve(self, request):
        request.move_to(min(request.position, request.predicted_position))


class _BareRequest:
    """One object for all the requests of `bare_loop`. It checks nothing."""

    def __init__(self, order):
        self.order = order

    def move_to(self, position):
        self.order.insert(position - 1, self.order.pop(self.position - 1))


def bare_loop(kind, scenario):
    """The cost of a class, from the least Python that can call it."""
    order, batch = list(range(scenario.trace.n)), scenario.prediction.batch
    policy, request, cost = kind(), _BareRequest(order), 0
    for item, to in zip(batch.items.tolist(), batch.to.tolist(), strict=True):
        request.position, request.predicted_position = order.index(item) + 1, to
        cost += request.position
        policy.serve(request)
    return cost
