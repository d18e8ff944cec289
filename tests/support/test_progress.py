"""One bar and one estimate for a whole job. The clock here is the test's own."""

import math
import re
import threading
import time
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest

from lutui.cli import console
from lutui.support import progress, threads
from lutui.support.threads import Part, run_parts


class Heard(progress.Listener):
    def __init__(self):
        self.labels, self.done, self.advice = [], [0], []

    @contextmanager
    def task(self, label, total):
        self.labels.append(label)
        yield lambda amount: self.done.append(self.done[-1] + amount)

    def advise(self, shorter):
        self.advice.append(shorter)


@pytest.fixture
def heard():
    with progress.listening(listener := Heard()):
        yield listener


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(threads, "time", clock)
    monkeypatch.setattr(console, "time", clock)
    monkeypatch.setattr(progress, "time", clock)
    monkeypatch.setattr(progress, "_compiled_at", [-math.inf])
    return clock


def steps(count, each=lambda: None):
    with progress.task("A step", count) as advance:
        for _ in range(count):
            each()
            advance(1)


def test_portions_fill_one_task_exactly(heard):
    with progress.task("Whole", 10) as advance:
        with progress.portion(advance, 8):
            steps(4, lambda: steps(3))
        with progress.portion(advance, 2):
            pass
    assert heard.labels == ["Whole"] and sorted(set(heard.done)) == [0, 2, 4, 6, 8, 10]


def test_the_estimate_is_for_all_parts_and_names_the_longest(heard, clock):
    def second():
        clock.now += 1

    work = [
        Part(lambda: steps(100, second), advice=shorter) for shorter in ("--limit N", "--runs N")
    ]
    run_parts("Whole", work, threads=False)
    assert heard.labels == ["Whole"]
    assert heard.done[11] == pytest.approx(10 / 200, rel=0.1)  # after the tenth step
    assert heard.advice[10] == "--runs N"


@pytest.mark.parametrize("cores", [1, 2])
def test_quick_parts_finish_before_long_ones_that_are_listed_first(monkeypatch, cores):
    monkeypatch.setattr(threads, "cores", lambda: cores)

    def endless():
        steps(10**9, lambda: time.sleep(0.001))

    def quick():
        steps(100, lambda: time.sleep(0.001))
        raise LookupError("finished")

    with pytest.raises(LookupError, match="finished"):
        run_parts("Whole", [Part(endless), Part(endless), Part(endless), Part(quick, weight=0)])


def test_a_part_waits_for_the_one_it_needs_and_plain_ones_stay_on_this_thread():
    seen = []
    first = Part(lambda: (time.sleep(0.1), seen.append("first")))
    plain = Part(lambda: seen.append(threading.current_thread()), threaded=False, after=first)
    run_parts("Whole", [first, plain, Part(lambda: seen.append("last"), after=plain)])
    assert seen == ["first", threading.current_thread(), "last"]


def test_a_log_is_told_once_how_long_a_long_job_takes(clock, capsys):
    with progress.listening(console.Terminal()):
        for seconds in (10, 600):
            with progress.task("Running", seconds) as advance:
                progress.advise("--limit N")
                with progress.portion(advance, 0):
                    progress.advise("an option of some other command")
                for _ in range(seconds):
                    clock.now += 1
                    advance(1)
    assert capsys.readouterr().err == "Running: about 10 min left. To shorten it: --limit N\n"


def log_of(clock, capsys, steps):
    """What a log is told of a task that takes these steps, a second each. None is compiling."""
    with progress.listening(console.Terminal()), progress.task("Running", 1_000) as advance:
        for amount in steps:
            with progress.compiling() if amount is None else nullcontext():
                clock.now += 1
            advance(amount or 0)
    return capsys.readouterr().err


def test_time_spent_compiling_is_not_taken_for_the_pace(clock, capsys):
    told = log_of(clock, capsys, [1, *[None] * 30, *[10] * 99])
    assert re.fullmatch(r"Running: about (9\d s|2 min) left.\n", told)


def test_no_estimate_is_given_while_the_pace_changes(clock, capsys):
    assert not log_of(clock, capsys, [0.001 * 2**second for second in range(19)])


def test_a_bar_says_when_it_is_compiling(clock):
    with progress.compiling():
        assert console._Bar("Running", 10).estimate() == "compiling"
