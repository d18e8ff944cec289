"""The two programs to beat: Algorithm 1 in C, and the exhaustive search in SPIN."""

import json
import re
from pathlib import Path

import numpy as np

from benchmarks.timing import Timed, command
from lutui.runs.scenario import Scenario

SOURCES = Path(__file__).parent / "baseline"
GCC = "gcc", "-O3", "-march=native", "-w"


class C:
    def __init__(self, folder: Path) -> None:
        self.program, self.workload = folder / "alg1", folder / "workload.bin"
        command(*GCC, "-o", self.program, SOURCES / "alg1.c")

    def run(self, scenario: Scenario, run: int | None = None, repeats: int = 1) -> Timed:
        """The whole command's time, and its JSON. It is handed PRED's moves and the coins."""
        batch = scenario.prediction.batch
        columns = batch.items, batch.to - 1, scenario.coins(run).heads(0, batch.size)
        np.stack(columns, axis=1, dtype=np.int32).tofile(self.workload)
        tries = [
            command(self.program, scenario.trace.n, scenario.k, self.workload)
            for _ in range(repeats)
        ]
        seconds, printed = min(tries)
        return Timed(seconds, json.loads(printed))


def spin(folder: Path, n: int, k: int, repeats: int) -> Timed:
    """The search's time, without compiling it, and the number of states."""
    command("spin", f"-DN={n}", f"-DK={k}", "-a", SOURCES / "alg1.pml", cwd=folder)
    command(*GCC, "-DSAFETY", "-DNOREDUCE", "-DMEMLIM=8000", "-o", "pan", "pan.c", cwd=folder)
    printed = command(folder / "pan", "-w24", "-m2000000", cwd=folder, repeats=repeats).result
    if "errors: 0" not in printed:
        raise SystemExit("SPIN found a violation")
    seconds = float(re.findall(r"elapsed time (\S+) seconds", printed)[0])
    return Timed(
        seconds, int(re.findall(r"(\d+) states, stored", printed)[0]) - 1
    )  # less its start
