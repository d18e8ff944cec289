"""Each speed target, with both sides timed in this run and their answers compared."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lutui
from benchmarks.baselines import C, spin
from benchmarks.timing import LUTUI, call, command, one_core, with_peak_megabytes
from lutui.algorithms import ALGORITHMS
from lutui.algorithms.alg import Alg
from lutui.engine.trace import Trace
from lutui.predictors import PREDICTORS
from lutui.predictors.prediction import predict
from lutui.runs.expectation import sample_costs
from lutui.runs.scenario import Scenario


class Row(NamedTuple):
    work: str
    theirs: float  # seconds
    ours: float
    target: float  # the least that theirs / ours should be

    def cells(self) -> tuple[str, ...]:
        ratio = self.theirs / self.ours
        shown = (f"{r:.2f}×" if r >= 0.1 else f"1/{1 / r:.0f}" for r in (ratio, self.target))
        met = "yes" if ratio >= self.target else "**no**"
        return self.work, f"{self.theirs:.3g} s", f"{self.ours:.3g} s", *shown, met


def agree(ours: object, theirs: object) -> None:
    if ours != theirs:
        raise SystemExit(f"the answers differ: lutui {ours}, baseline {theirs}")


@dataclass
class Races:
    folder: Path
    data: Path | None
    seconds: float  # that the baseline should take

    def __post_init__(self) -> None:
        self.c = C(self.folder)

    def _length(self, trace: Trace, seconds: float) -> int:
        """How many such requests keep the C program busy for that long."""
        return min(
            int(len(trace) * seconds / self.c.run(Scenario.of(trace)).result["seconds"]), 10**8
        )

    def _made(self, spec: str, seconds: float) -> Trace:
        length = self._length(lutui.generate(f"{spec},m=100000"), seconds)
        return lutui.generate(f"{spec},m={min(length, 10**7) if 'drift' in spec else length}")

    def _book(self, length: int) -> dict[str, Trace]:
        if self.data is None:
            return {}
        book = lutui.read(self.data / "calgary" / "book1", format="bytes")
        return {"book1, repeated": Trace(book.names, np.resize(book.requests, length))}

    def long_lists(self) -> Iterator[Row]:
        """Whole commands on one core. lutui also reads text and runs the predictor; C does not."""
        specs = "zipf:n=1000", "uniform:n=1000", "zipf:n=10000", "uniform:n=10000"
        traces = {spec: partial(self._made, spec, self.seconds) for spec in specs}
        if self.data:
            traces["cloudphysics"] = partial(
                lutui.read, self.data / "cloudphysics" / "cloudPhysicsIO.txt"
            )
        path = self.folder / "keys.txt"
        for name, make in traces.items():
            trace = make()
            with path.open("w") as file:
                names = np.array([f"{name}\n" for name in trace.names], object)
                for part in np.array_split(trace.requests, 100):
                    file.write("".join(names[part]))
            scenario = Scenario.of(lutui.read(path))
            with one_core():
                theirs = self.c.run(scenario)
                ours = command(*LUTUI, "run", path, "--algorithms", "alg", "--json", repeats=2)
            agree(json.loads(ours.result)["results"]["alg"]["cost"], _total(theirs.result))
            yield Row(
                f"ALG, {name}, {len(trace):,} requests: command", theirs.seconds, ours.seconds, 2
            )

    def short_lists(self) -> Iterator[Row]:
        """ALG alone, on a loaded trace with its prediction, against the time that C reports."""
        specs = (
            "drift-decay:n=100",
            "drift-mult:n=100,gamma=1.01",
            "drift-mult:n=30,gamma=1.01",
            "zipf:n=100",
        )
        traces = {spec: self._made(spec, self.seconds / 10) for spec in specs}
        for name, trace in (traces | self._book(30_000_000)).items():
            scenario = Scenario.of(trace)
            with one_core():
                theirs = self.c.run(scenario, repeats=3).result
                ours = call(partial(scenario.cost, Alg()), repeats=3)
            agree(ours.result.total, _total(theirs))
            yield Row(f"ALG, {name}: API", theirs["seconds"], ours.seconds, 1)

    def many_seeds(self) -> Iterator[Row]:
        scenario = Scenario.of(self._made("zipf:n=100", self.seconds / 32))
        theirs = [self.c.run(scenario, run).result for run in range(32)]
        ours = call(lambda: sample_costs(scenario, Alg(), range(32)), repeats=2)
        agree(ours.result, list(map(_total, theirs)))
        yield Row(
            "32 seeds, zipf:n=100, all cores: API",
            sum(t["seconds"] for t in theirs),
            ours.seconds,
            2,
        )

    def rivals(self) -> Iterator[Row]:
        """Here the time to beat is ALG's own."""
        traces = {
            spec: lutui.generate(f"{spec},m=2000000") for spec in ("zipf:n=100", "zipf:n=1000")
        }
        for name, trace in (traces | self._book(3_000_000)).items():
            scenario, times = Scenario.of(trace), {}
            for rival, policy in ALGORITHMS.entries.items():
                times[rival] = call(partial(scenario.cost, policy()), repeats=4).seconds
            oracles = {}
            for rival, rule in PREDICTORS.entries.items():
                if rule.reorder is None:
                    seconds = call(partial(predict, rule(), trace), repeats=4).seconds
                    (oracles if rule.sees_future else times)[rival] = seconds
            alg = times.pop("alg")
            for kind, group in (("rival or predictor", times), ("look-ahead predictor", oracles)):
                slowest = max(group, key=group.__getitem__)
                yield Row(f"Slowest {kind} ({slowest}) against ALG, {name}", alg, group[slowest], 1)

    def exhaustive(self) -> Iterator[Row]:
        search = "verify", "exhaustive", "--eps", "1/3", "--json", "-n"
        theirs, ours = spin(self.folder, 8, 3, repeats=2), command(*LUTUI, *search, 8, repeats=4)
        agree(json.loads(ours.result)["states"], theirs.result)
        yield Row(
            "Exhaustive, n = 8, ε = 1/3: command against SPIN's search",
            theirs.seconds,
            ours.seconds,
            5,
        )
        (seconds, printed), peak = with_peak_megabytes(*search, 9)
        states = json.loads(printed)["states"]
        print(f"n = 9, ε = 1/3: {states:,} states, {seconds:.0f} s, {peak:.0f} MB", file=sys.stderr)

    def fuzzing(self) -> Iterator[Row]:
        fuzz = (
            *LUTUI,
            "verify",
            "fuzz",
            "-n",
            100,
            "--eps",
            "1/10",
            "--workers",
            1,
            "--json",
            "--cases",
        )
        command(*fuzz, 200)
        with one_core():
            ours = command(*fuzz, int(190 * self.seconds))
            trace = lutui.generate(f"zipf:n=100,m={json.loads(ours.result)['requests']}")
            theirs = self.c.run(Scenario.of(trace), repeats=3)
        work = "Fuzzing, n = 100: command against as many unchecked Zipf requests"
        yield Row(work, theirs.result["seconds"], ours.seconds, 1 / 75)

    def start_up(self) -> Iterator[Row]:
        def importing(modules: str) -> float:
            return command(sys.executable, "-c", f"import {modules}", repeats=10).seconds

        ours = command(*LUTUI, "--help", repeats=10).seconds
        yield Row(
            "`lutui --help` against importing click and rich.console",
            importing("click, rich.console"),
            ours,
            0.5,
        )
        numba = importing("numba")
        for state, cold in (("warm", False), ("first use", True)):
            ours = command(*LUTUI, "run", "zipf", repeats=5, cold=cold).seconds
            yield Row(f"`lutui run zipf`, {state}, against importing numba", numba, ours, 0.5)


def _total(printed: dict[str, int]) -> int:
    return printed["access"] + printed["paid_swaps"]
