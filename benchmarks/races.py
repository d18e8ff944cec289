"""lutui beside a baseline. The two take turns, and their answers must agree."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from inspect import getsource
from itertools import product
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import polars as pl

import lutui
from benchmarks.baselines import Alg1, Fenwick, Follow, Halve, bare_loop, spin
from benchmarks.timing import LUTUI, Timed, call, command, one_core
from lutui.algorithms import ALGORITHMS, algorithm_named
from lutui.algorithms.alg import Alg
from lutui.engine.rule import Rule
from lutui.engine.trace import Trace
from lutui.runs.expectation import sample_costs
from lutui.runs.scenario import Scenario
from lutui.support import progress

LARGE, HUGE = "zipf:n=100000,m=1000000", "zipf:n=1000000,m=10000000"
SHORT_LISTS = (
    "zipf:n=8",
    "uniform:n=16",
    "drift-mult:n=30,gamma=1.01",
    "drift-mult:n=100,gamma=1.01",
    "drift-decay:n=100",
    "zipf:n=100",
    "zipf:n=256",
)
COLUMNS = "Work", "Baseline", "lutui", "Time ÷ baseline's"


class Row(NamedTuple):
    work: str
    theirs: Sequence[float]  # seconds, round by round
    ours: Sequence[float]

    def cells(self) -> tuple[str, ...]:
        ratios = sorted(ours / theirs for theirs, ours in zip(self.theirs, self.ours, strict=True))
        ends = dict.fromkeys(f"{ratio:.2f}" for ratio in (ratios[0], ratios[-1]))
        times = (f"{median(side):.3g} s" for side in (self.theirs, self.ours))
        return self.work, *times, "–".join(ends)


def agree(ours: object, theirs: object) -> None:
    if ours != theirs:
        raise SystemExit(f"the answers differ: lutui {ours}, baseline {theirs}")


@dataclass
class Races:
    """Each public method is a part, and yields its rows."""

    folder: Path
    data: Path | None
    rounds: int

    def mtf(self) -> Iterator[Row]:
        fenwick = Fenwick(self.folder)
        for spec in HUGE, "uniform:n=1000000,m=10000000":
            path = self._keys(spec)
            theirs, ours = partial(fenwick.run, path), self._run(path, "mtf")
            yield self._race(f"MTF, {spec}: command, against fenwick.c", theirs, ours)

    def rules(self) -> Iterator[Row]:
        path = self._keys(HUGE)
        rules = [name for name, kind in ALGORITHMS.entries.items() if issubclass(kind, Rule)]
        runs = {name: self._run(path, name) for name in (*rules, "opt")}
        for name in "static", "decay":  # the other learning predictors move as frequency does
            runs[f"pred, with {name}"] = self._run(path, "pred", "--predictor", name)
        rounds = [{name: run().seconds for name, run in runs.items()} for _ in range(self.rounds)]
        for name in runs:
            if name != "mtf":
                times = ([each[side] for each in rounds] for side in ("mtf", name))
                yield Row(f"{name}, {HUGE}: command, against MTF's", *times)

    def default_run(self) -> Iterator[Row]:
        path = self._keys(LARGE)
        alone, every = self._run(path, "alg"), self._run(path, None)
        yield self._race(f"The default `run`, {LARGE}: command, against ALG alone", alone, every)

    def verifying(self) -> Iterator[Row]:
        for spec in "zipf:n=6,m=1000000", "zipf:n=1000,m=1000000", LARGE:
            path = self._keys(spec)
            verify = partial(command, *LUTUI, "verify", "trace", path)
            verify("--limit", 50_000)
            work = f"`verify trace`, {spec}: command, against the default `run`"
            yield self._race(work, self._run(path, None), verify, same=False)

    def alg(self) -> Iterator[Row]:
        long = "zipf:n=1000,m=500000", "zipf:n=30000,m=30000", "zipf:n=100000,m=10000"
        for name, trace in (self._short_lists | {s: lutui.generate(s) for s in long}).items():
            scenario = Scenario.of(trace)
            theirs, ours = partial(self._c.loop, scenario), self._serve(scenario, "alg")
            with one_core():
                yield self._race(f"ALG, {name}: API, against alg1.c's loop", theirs, ours)

    def alg_commands(self) -> Iterator[Row]:
        """On one core. lutui also reads text and runs the predictor; C does not."""
        specs = "zipf:n=1000,m=10000000", "uniform:n=1000,m=3000000", "zipf:n=10000,m=1000000"
        paths = {spec: self._keys(spec) for spec in (*specs, "uniform:n=10000,m=300000")}
        if self.data:
            paths["cloudphysics"] = self.data / "cloudphysics" / "cloudPhysicsIO.txt"
        for name, path in paths.items():
            theirs = partial(self._c.run, Scenario.of(lutui.read(path)))
            with one_core():
                work = f"ALG, {name}: command, against alg1.c"
                yield self._race(work, theirs, self._run(path, "alg"))

    def own_class(self) -> Iterator[Row]:
        path = self.folder / "mine.py"
        path.write_text(getsource(Halve) + getsource(Follow))
        for kind, n in product((Halve, Follow), (10, 30, 100)):
            scenario = Scenario.of(lutui.generate(f"zipf:n={n},m=500000"))
            theirs = partial(call, partial(bare_loop, kind, scenario), repeats=3)
            ours = self._serve(scenario, f"{path}:{kind.__name__}")
            yield self._race(f"{kind.__name__}, zipf:n={n}: API, against a bare loop", theirs, ours)

    def many_seeds(self) -> Iterator[Row]:
        scenario, runs = Scenario.of(lutui.generate("zipf:n=100,m=2000000")), range(32)

        def theirs() -> Timed:
            seconds, costs = zip(*(self._c.loop(scenario, run, 1) for run in runs), strict=True)
            return Timed(sum(seconds), list(costs))

        ours = partial(call, partial(sample_costs, scenario, Alg(), runs))
        scenario.cost(Alg())
        yield self._race("32 seeds, zipf:n=100: API on all cores, against alg1.c", theirs, ours)

    def rivals(self) -> Iterator[Row]:
        specs = "zipf:n=100,m=2000000", "zipf:n=1000,m=1000000", "zipf:n=100000,m=20000"
        for name, trace in (self._book | {spec: lutui.generate(spec) for spec in specs}).items():
            serve = partial(self._serve, Scenario.of(trace))
            rules = [name for name, kind in ALGORITHMS.entries.items() if not kind.scans]
            others = [name for name in ALGORITHMS.entries if name not in (*rules, "alg")]
            for rival in max(rules, key=lambda rule: serve(rule)().seconds), *others:
                work = (
                    f"{rival}{' (the slowest rule)' * (rival in rules)}, {name}: API, against ALG"
                )
                yield self._race(work, serve("alg"), serve(rival), same=False)

    def exhaustive(self) -> Iterator[Row]:
        search = "verify", "exhaustive", "--eps", "1/3", "--json", "-n"

        def ours() -> Timed:
            seconds, printed = command(*LUTUI, *search, 8)
            return Timed(seconds, json.loads(printed)["states"])

        ours()
        work = "Exhaustive, n = 8, ε = 1/3: command, against SPIN's search"
        yield self._race(work, spin(self.folder, 8, 3), ours)

    def fuzzing(self) -> Iterator[Row]:
        options = "-n", 100, "--eps", "1/10", "--workers", 1, "--json", "--cases"
        fuzz = partial(command, *LUTUI, "verify", "fuzz", *options)
        fuzz(200)
        with one_core():
            ours = fuzz(1000)
            trace = lutui.generate(f"zipf:n=100,m={json.loads(ours.result)['requests']}")
            theirs = self._c.loop(Scenario.of(trace))
        work = "Fuzzing, n = 100: command, against alg1.c on as many unchecked requests"
        yield Row(work, [theirs.seconds], [ours.seconds])

    def start_up(self) -> Iterator[Row]:
        for modules, words, cold in (
            ("click, rich.console", ["--help"], False),
            ("numba", ["run", "zipf"], False),
            ("numba", ["run", "zipf"], True),
        ):
            theirs = partial(command, sys.executable, "-c", f"import {modules}", repeats=5)
            ours = partial(command, *LUTUI, *words, repeats=5, cold=cold)
            work = f"`lutui {' '.join(words)}`{', first use' * cold}, against importing {modules}"
            yield self._race(work, theirs, ours, same=False)

    def estimates(self) -> Iterator[Row]:
        large = lutui.generate(LARGE)
        jobs = {
            f"The default `run`, {LARGE}": partial(lutui.compare, large),
            "`sweep`, 200,000 of those requests": partial(
                lutui.sweep, large.prefix(200_000), eps=[0.5, 0.1], seeds=2, fresh=True
            ),
        }
        lutui.compare(large.prefix(20_000))
        for name, job in jobs.items():
            watches = [_Estimate() for _ in range(self.rounds)]
            for watch in watches:
                with progress.listening(watch):
                    job()
            times = [watch.taken for watch in watches], [watch.expected for watch in watches]
            yield Row(f"{name}: the estimate after 3 s, against the time it took", *times)

    def _race(
        self, work: str, theirs: Callable[[], Timed], ours: Callable[[], Timed], same: bool = True
    ) -> Row:
        rounds = [(theirs(), ours()) for _ in range(self.rounds)]
        for their_round, our_round in rounds if same else ():
            agree(our_round.result, their_round.result)
        return Row(work, *([each[side].seconds for each in rounds] for side in (0, 1)))

    def _run(self, path: Path, algorithm: str | None, *options: str) -> Callable[[], Timed]:
        """A warm `lutui run`, whose result is the cost of this algorithm, or by default of ALG."""
        words = *LUTUI, "run", path, "--json", *options
        words += ("--algorithms", algorithm) if algorithm else ()

        def run() -> Timed:
            seconds, printed = command(*words)
            return Timed(seconds, json.loads(printed)["results"][algorithm or "alg"].get("cost"))

        # Kernels are compiled for short, long or very long lists, so the warm-up's is as long.
        warm = self.folder / f"start of {path.name}.jsonl"
        if not warm.exists():
            trace = lutui.read(path)
            lutui.write(Trace(trace.names[:70_000], trace.requests[:20_000]), warm)
        command(*(warm if word is path else word for word in words))
        return run

    def _serve(self, scenario: Scenario, name: str) -> Callable[[], Timed]:
        """On a loaded trace with its prediction, the best of three."""
        return partial(call, lambda: scenario.cost(algorithm_named(name)).total, repeats=3)

    def _keys(self, spec: str) -> Path:
        """A file with a whole number on each line."""
        path = self.folder / f"{spec.replace(':', ',')}.txt"
        if not path.exists():
            pl.DataFrame(lutui.generate(spec).requests).write_csv(path, include_header=False)
        return path

    @cached_property
    def _c(self) -> Alg1:
        return Alg1(self.folder)

    @cached_property
    def _book(self) -> dict[str, Trace]:
        if self.data is None:
            return {}
        book = lutui.read(self.data / "calgary" / "book1", format="bytes")
        return {"book1, repeated": Trace(book.names, np.tile(book.requests, 3))}

    @property
    def _short_lists(self) -> dict[str, Trace]:
        return {spec: lutui.generate(f"{spec},m=2000000") for spec in SHORT_LISTS} | self._book


class _Estimate(progress.Listener):
    """What a job's bar says that the whole will take, three seconds in, and what it took."""

    expected = taken = 0.0

    @contextmanager
    def task(self, label: str, total: float | None) -> Iterator[progress.Advance]:
        started, done = time.monotonic(), 0.0

        def advance(amount: float) -> None:
            nonlocal done
            done, self.taken = done + amount, time.monotonic() - started
            if total and done and not self.expected and self.taken >= 3:
                self.expected = self.taken * total / done

        yield advance
