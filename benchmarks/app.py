"""How quickly the app starts, seeks and plays. Each part runs headless, in a fresh process.

python benchmarks/app.py
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

BARE = """
import os
from textual.app import App
from textual.widgets import Static

class Frame(Static):
    def render_line(self, y):
        os._exit(0)

class Bare(App):
    def compose(self):
        yield Frame("hello")

Bare().run(headless=True)
"""
DEMO = """
import os, sys
from textual.app import App

def run_headless(app, run=App.run):
    from lutui.app.replay.lists import ListsView

    ListsView.paint = lambda *_: os._exit(0)  # the first frame that has the lists in it
    run(app, headless=True)

App.run = run_headless
sys.stdin.isatty = sys.stdout.isatty = sys.stderr.isatty = lambda: True
from lutui.cli.main import script

script()
"""
OPENING = """
import os, sys, time
from lutui import traces
from lutui.replay.run import Setup
from lutui.app.replay import ReplayScreen
from lutui.app.replay.lists import ListsView
from lutui.app.shell import SWITCH_INTERVAL, Shell

def load(seed):
    trace = traces.generate(sys.argv[1], seed)
    times.append(time.perf_counter())
    return trace

def timed_paint(lists, canvas, view, paint=ListsView.paint):
    paint(lists, canvas, view)
    if len(times) == 1 + view.cursor.number:
        times.append(time.perf_counter())
        screen.call_later(screen.action_step, 1)
    if len(times) == 3:
        os.write(1, f"{times[1] - times[0]} {times[2] - times[1]}".encode())
        os._exit(0)

times, screen, ListsView.paint = [], ReplayScreen(Setup(load)), timed_paint
sys.setswitchinterval(SWITCH_INTERVAL)
Shell(screen).run(headless=True, size=(200, 50))
"""
LONGEST = "zipf:n=1000000,m=10000000"
TRACES = {
    "a million requests, 100 items": "zipf:n=100,m=1000000",
    "114,000 requests, 49,000 items": "zipf:n=49000,m=114000,s=0.5",
}


def measure() -> list[tuple[str, str]]:
    """Run all the app's benchmarks, and return a (what, figure) row for each."""
    bare, demo = _start_up_seconds()
    rows = [
        ("First frame of the demo", f"{demo:.2f} s, {demo / bare:.1f}× a bare app's {bare:.2f} s")
    ]
    with tempfile.TemporaryDirectory() as empty:
        frame, step = map(float, _python("-c", OPENING, LONGEST, cache=empty).split())
    figure = f"{frame:.2f} s after reading, and the first step {step:.2f} s later, cold"
    rows.append(("Ten million requests, a million items: first frame", figure))
    for name, spec in TRACES.items():
        with tempfile.TemporaryDirectory() as empty:
            cold, warm = _measure_session(spec, empty), _measure_session(spec, empty)
        memory = f", {cold['memory']:.0f} MB at most"
        rows += [
            (f"{name}: open and index", f"{warm['index']:.1f} s ({cold['index']:.1f} s cold)"),
            (f"{name}: longest stall meanwhile, cold", f"{cold['stall'] * 1000:.0f} ms"),
            (f"{name}: seek and redraw", "{:.0f} ms median, {:.0f} ms worst".format(*warm["seek"])),
            (f"{name}: play at 30 requests/s", f"{warm['frames']:.0f} frames/s{memory}"),
        ]
    return rows


def _start_up_seconds() -> tuple[float, float]:
    """Median seconds to the first frame of a bare Textual app, and of the demo, taking turns.

    numba's cache is empty; Python's is not.
    """

    def seconds(script: str) -> float:
        """How long a fresh Python takes to run that script."""
        started = time.perf_counter()
        _python("-X", f"pycache_prefix={folder}", "-c", script, cache=folder)
        return time.perf_counter() - started

    with tempfile.TemporaryDirectory() as folder:
        bare, demo = zip(*[(seconds(BARE), seconds(DEMO)) for _ in range(12)][1:], strict=True)
    return statistics.median(bare), statistics.median(demo)


def _python(*args: str, cache: str) -> str:
    """Run Python with these arguments and that folder as numba's cache, for its output."""
    env = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-P", *args]
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def _measure_session(source: str, cache: str) -> dict[str, Any]:
    """The figures of `_drive` on that source, from a fresh process."""
    return json.loads(_python(__file__, source, cache=cache))


async def _drive(source: str) -> dict[str, Any]:
    """Open the app on a SPEC or a file, then time its indexing, seeking and playing."""
    import asyncio
    import random

    from lutui import traces
    from lutui.app.replay import ReplayScreen
    from lutui.app.replay.lists import ListsView
    from lutui.app.shell import SWITCH_INTERVAL, Shell
    from lutui.replay.run import Setup

    def load(seed):
        """Read the source if it is a file, or else generate it."""
        return traces.read(source) if os.path.exists(source) else traces.generate(source, seed)

    painted, paint = [], ListsView.paint

    def counted_paint(lists, canvas, view):
        """Paint the lists, and note which request they showed."""
        paint(lists, canvas, view)
        painted.append(view.cursor.number)

    ListsView.paint = counted_paint
    sys.setswitchinterval(SWITCH_INTERVAL)
    screen = ReplayScreen(Setup(load))
    async with Shell(screen).run_test(size=(200, 50)) as pilot:
        started, stall = time.perf_counter(), 0.0
        while screen.view is None or screen.busy:
            before = time.perf_counter()
            await asyncio.sleep(0.005)
            stall = max(stall, time.perf_counter() - before)
        index = time.perf_counter() - started
        seeks = []
        for number in random.Random(0).sample(range(1, len(screen.view.run.trace)), 40):
            before = time.perf_counter()
            screen.seek(number)
            while painted[-1:] != [number]:
                await asyncio.sleep(0.001)
            seeks.append((time.perf_counter() - before) * 1000)
            await asyncio.sleep(0.1)
        screen.seek(len(screen.view.run.trace) // 2)
        await pilot.pause(0.5)
        painted.clear()
        screen.speed, screen.playing = 30, True
        await asyncio.sleep(3)
        screen.playing = False
        frames = len(set(painted)) / 3
    seek = statistics.median(seeks), max(seeks)
    return {"index": index, "stall": stall, "seek": seek, "frames": frames, "memory": _peak_mb()}


def _peak_mb() -> float:
    """This process's peak memory in MB, from Linux's VmHWM.

    getrusage would count the process that this one was forked from.
    """
    with open("/proc/self/status") as status:
        return int(next(line for line in status if "VmHWM" in line).split()[1]) / 1024


if __name__ == "__main__":
    if len(sys.argv) > 1:  # one session, on a generator's SPEC or a file
        import asyncio

        print(json.dumps(asyncio.run(_drive(sys.argv[1]))), flush=True)
        os._exit(0)
    for what, figure in measure():
        print(f"{what}: {figure}")
