"""Opening, changing and saving runs; the adversary; users' classes; witnesses."""

import asyncio
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from textual.screen import Screen

from lutui import traces
from lutui.algorithms import ALGORITHMS
from lutui.app.replay import ReplayScreen
from lutui.app.shell import Shell
from lutui.engine.trace import Scene, Witness
from lutui.replay.frames import FrameKind
from lutui.replay.run import Setup
from lutui.runs.compare import compare

MINE = """
open("loaded", "w").close()

class Front:
    def serve(self, request):
        request.move_to(1)

    predict = serve

class Broken:
    seen = 0

    def serve(self, request):
        self.seen += 1
        1 / (7 - self.seen)

    predict = serve
"""


def costs_of(trace, names="alg,pred,mtf-eps", **settings):
    return {name: each.cost for name, each in compare(trace, names, **settings).results.items()}


def test_changing_the_source_predictor_eps_and_seed(drive):
    @drive()
    async def _(user):
        await user.answer("o", "zipf:n=20,m=50")
        await user.answer("g", 30)
        await user.answer("p", "freq")
        await user.answer("e", "0.3")
        assert "becomes 1/4" in user.toasts[-1]
        await user.answer("d", 7)
        trace = traces.generate("zipf:n=20,m=50", 7).prefix(30)
        assert user.cursor.costs == costs_of(trace, eps="1/4", predictor="frequency", seed=7)
        assert "ε = 1/4 · frequency · seed 7" in user.rows[0]

        Path("my log.csv").write_text("who,page\nx,a\ny,b\nz,a\n")
        await user.answer("o", "my log.csv --column page")
        assert list(user.run.trace.names) == ["a", "b"]
        await user.answer("o", "scored")
        assert len(user.run.trace) == len(traces.read("scored"))


def test_a_bad_answer_is_explained_and_changes_nothing(drive):
    @drive()
    async def _(user):
        run = user.run
        for key, text, cause in [
            ("o", "a[/b].txt", "no such file: a[/b].txt"),
            ("o", "demo --colum 2", "--column"),
            ("o", "-", "standard input"),
            ("p", "true", "needs a generator"),
            ("e", "0", "above 0"),
            ("d", "-1", "whole number"),
            ("r", "nobody", "unknown algorithm"),
        ]:
            await user.answer(key, text)
            assert cause in user.toasts[-1]
            assert user.run is run


def test_rivals_come_and_go(drive):
    @drive()
    async def _(user):
        await user.press("end")
        await user.answer("r", "all")
        await user.press("2")
        assert user.cursor.costs == costs_of(user.run.trace, [*ALGORITHMS.entries])
        await user.answer("r", "bit")
        assert "bit" not in user.run.rivals
        assert "frequency" in user.text
        await user.answer("r", "none")
        assert user.run.rivals == ()


def test_the_adversary_picks_request_move_and_coin(drive):
    @drive()
    async def _(user):
        await user.answer("g", 2)
        demo, past = user.run, user.cursor.costs
        await user.press("a", "left", "up", "up", "c")
        assert "Request 3  owl   PRED  11 → 9   Coin  ● heads" in user.text
        await user.press("enter", "pagedown")
        owl = demo.trace.names.index("owl")
        assert (len(user.run.trace), user.cursor.coin) == (3, True)
        assert [user.cursor.lists.position(spec, owl) for spec in demo.drawn] == [9, 3, 1]
        await user.press("c", "f", "enter", "pagedown")
        assert (user.cursor.coin, user.cursor.lists.position("pred", owl)) == (False, 1)
        await user.press("escape", "pageup", "pageup")
        assert user.cursor.costs == past
        await user.press("u", "down", "enter")
        assert (user.run, user.cursor.number) == (demo, 2)


def test_the_adversary_makes_pred_pay_for_swaps(drive):
    @drive()
    async def _(user):
        await user.press("a", "p", "f")
        assert "PRED  ant 1 → 12, $10" in user.text
        await user.press("enter", "pagedown", "up", "up", "enter", "pagedown")
        names, costs = user.run.trace.names, user.cursor.costs
        pred = " ".join(names[item] for item in user.cursor.lists.orders["pred"])
        assert pred == "bee cat dog eel fox gnu hen jay owl pig koi ant"
        assert costs["pred"] == (12 + 11, 10 + 1)
        assert costs["alg"].paid_swaps > 0
        await user.press("escape")
        await user.answer("w", "paid.jsonl")
        await user.until(lambda: "Saved paid.jsonl" in user.toasts)
        await user.answer("o", "paid.jsonl")
        await user.press("end")
        assert (user.run.setup.path, user.cursor.costs) == ("paid.jsonl", costs)


def test_the_adversarys_mode_names_its_own_keys(drive):
    @drive()
    async def _(user):
        await user.press("a")
        await user.until(lambda: "enter Request" in user.rows[-1])
        assert all(key in user.rows[-1] for key in ["←→ Item", "f Front", "c Coin", "esc Done"])
        assert "→ step" not in user.text.lower()


WAYS_OUT = [
    ["q"],
    ["ctrl+c"],
    ["ctrl+q"],
    ["s", "enter"],
    ["o", "enter"],
    ["u"],
    ["p", "down", "enter"],
]


def test_unsaved_play_is_never_dropped_without_asking(drive):
    @drive()
    async def _(user):
        await user.press("a", "enter", "pagedown", "enter", "pagedown", "escape")
        run = user.run
        for keys in [*WAYS_OUT, ["home", "a", "enter"]]:
            await user.press(*keys)
            await user.until(lambda: "You would lose" in user.text)
            if keys == ["q"]:
                await user.press("ctrl+q")
            await user.press("escape")
            assert (user.run, user.app.screen) == (run, user.screen)
        await user.press("escape", "l", "q")
        await user.until(lambda: "You would lose 2 played requests." in user.text)
        await user.press("down", "enter")
        assert user.app.return_code == 0


def test_captions_are_written_kept_and_saved(drive):
    Path("log.txt").write_text("a\nb\nc\nb\n")

    @drive("log.txt")
    async def _(user):
        await user.press("pagedown", "pagedown", "down", "1")
        await user.answer("k", "b is [b]next[/b]")
        await user.until(lambda: "b is [b]next[/b]" in user.text)
        await user.answer("e", "1/2")
        assert "b is [b]next[/b] (Written for ε = 1/10.)" in user.text
        await user.answer("e", "1/10")
        assert "b is [b]next[/b]  " in user.text
        await user.answer("w", "log.txt")
        await user.press("down", "enter")
        await user.until(lambda: "it is the input" in user.toasts[-1])
        await user.answer("o", "demo")
        assert "You would lose 1 caption." in user.text
        await user.press("enter", "enter")
        await user.until(lambda: user.run.trace.title == "Demo")
        assert traces.read("scene.jsonl").scene.cues == {2: ("b is [b]next[/b]", "b", ("code",))}


def test_a_users_own_scenes_lead_on_and_load_no_code(drive):
    Path("talk").mkdir()
    Path("mine.py").write_text(MINE)
    trace = traces.from_keys("ab")
    first = Scene(algorithm="mine.py:Front", rivals=("mine.py:Front",), next="two.jsonl")
    traces.write(replace(trace, scene=first), "talk/one.jsonl")
    traces.write(replace(trace, scene=Scene("Two", "mtf", next="../x")), "talk/two.jsonl")

    @drive("talk/one.jsonl")
    async def _(user):
        await user.until(lambda: "--algorithm mine.py:Front" in "".join(user.toasts))
        assert (user.run.primary, Path("loaded").exists()) == ("alg", False)
        await user.press("end", "right")
        assert (user.run.trace.title, user.run.drawn) == ("Two", ["mtf"])
        await user.press("end", "right")
        assert "same folder" in user.toasts[-1]


def test_any_algorithm_can_be_the_primary(drive):
    Path("mine.py").write_text(MINE)

    @drive(size=(120, 35))
    async def _(user):
        for spec in "mtf", "thrifty", "hedge", "mine.py:Front":
            await user.answer("A", spec)
            await user.press("home", "n", "c", "right")
            assert f"{user.run.labels[spec]}'s bounds" in user.text
            assert "▶" in user.text or user.cursor.frame.line in FrameKind
        await user.press("home", "right", "right", "right")
        assert "Front moves fox from 6 to 1, for free." in user.text


@pytest.mark.parametrize(("key", "start"), [("w", '{"format"'), ("i", "<svg")])
def test_saving_never_replaces_a_file_unasked(drive, key, start):
    @drive()
    async def _(user):
        kept = Path("kept")
        kept.write_text("mine")
        for reply in "enter", "escape":
            await user.answer(key, kept)
            await user.press(reply)
            await user.app.workers.wait_for_complete()
            assert kept.read_text() == "mine"
        await user.answer(key, kept)
        await user.press("down", "enter")
        await user.until(lambda: "Saved kept" in user.toasts)
        assert kept.read_text(encoding="utf-8").startswith(start)
        await user.answer(key, "missing/file")
        await user.until(lambda: "cannot write" in user.toasts[-1])


def test_a_users_predictor_and_policy(drive):
    @drive()
    async def _(user):
        Path("mine.py").write_text(MINE)
        await user.press("end")
        await user.answer("p", "mine.py:Front")
        await user.answer("r", "mine.py:Front")
        costs, mtf = user.cursor.costs, costs_of(user.run.trace, "mtf")["mtf"]
        assert costs["pred"] == costs["mine.py:Front"] == mtf

        failure = "mine.py, line 15, request 7: ZeroDivisionError"
        await user.answer("p", "mine.py:Broken")
        assert failure in user.toasts[-1]
        await user.answer("r", "mine.py:Broken")
        await user.until(lambda: failure in user.text)
        assert "mine.py:Broken" not in user.cursor.costs
        await user.answer("g", 6)
        assert user.cursor.costs["mine.py:Broken"].total == 6 + 8 + 11 + 10 + 8 + 6
        await user.press("end")
        await user.answer("A", "mine.py:Broken")
        assert (user.run.primary, user.cursor.number) == ("mine.py:Broken", 6)
        assert failure in user.text


def witnessed(algorithm):
    witness = Witness("smoothness", algorithm, 9, "E[ALG] = 108 > [/b] = 99")
    return replace(traces.read("scene-rescue"), witness=witness, scene=Scene())


@pytest.mark.parametrize(
    ("algorithm", "primary", "said"),
    [
        ("pred", "pred", "PRED's bounds"),
        ("mtf", "mtf", "mtf fails smoothness at request 9"),
        ("mine.py:Front", "pred", "--algorithm mine.py:Front"),
        ("mutant:no-rescue", "alg", "the true ALG"),
    ],
)
def test_a_witness_opens_at_its_failing_step_and_loads_no_code(drive, algorithm, primary, said):
    Path("mine.py").write_text(MINE)

    @drive(witnessed(algorithm))
    async def _(user):
        await user.press("3")
        await user.until(lambda: said in user.text)
        assert (user.cursor.served, user.run.primary) == (9, primary)
        assert ("smoothness: " in user.text) == (primary == algorithm)
        assert "robustness: " not in user.text
        assert "E[ALG] = 108 > [/b] = 99" in " ".join(user.text.split())
        assert not Path("loaded").exists()


def test_escape_closes_a_replay_that_was_pushed():
    async def session():
        app = Shell(bottom := Screen())
        async with app.run_test() as pilot:
            await app.push_screen(ReplayScreen(witnessed("pred")))
            await pilot.press("escape")
            assert app.screen is bottom

    asyncio.run(session())


def test_keys_work_while_a_load_hangs(drive):
    release = threading.Event()

    @drive()
    async def _(user):
        user.screen.open(lambda: Setup(lambda seed: release.wait() and traces.read("paid")))
        await user.pilot.press("right")
        await user.until(lambda: user.cursor.number == 1 and "Loading…" in user.text)
        release.set()
        await user.settle()
        assert user.run.trace.title == "paid"


def test_a_first_trace_that_cannot_be_read_ends_the_app_with_its_message():
    app = Shell(ReplayScreen(Setup(lambda seed: traces.read("no/such.txt"))))
    app.run(headless=True)
    assert app.failure == "no such file: no/such.txt"


@pytest.mark.parametrize("args", [(), ("replay", "demo")])
def test_without_a_terminal_it_points_to_run(cli, args):
    status, _, err = cli(*args)
    assert (status, err.count("\n")) == (2, 1)
    assert "`lutui run`" in err


def test_the_demo_needs_neither_numba_nor_polars():
    script = """
import sys
from lutui.replay.run import Setup
from lutui.app.replay import ReplayScreen
from lutui.app.shell import Shell

async def use(pilot):
    await pilot.press("z", "c", "end")
    while screen.busy:
        await pilot.pause(0.01)
    pilot.app.exit()

screen = ReplayScreen(Setup.of("demo"))
Shell(screen).run(headless=True, auto_pilot=use)
print(screen.at_end, {"numba", "polars"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "True set()"


@pytest.mark.parametrize("command", [(), ("replay",)])
def test_with_no_trace_the_command_opens_the_demo(cli, monkeypatch, command):
    shown = []
    monkeypatch.setattr("lutui.app.shell.require_terminal", lambda instead: None)
    monkeypatch.setattr("lutui.app.shell.show", shown.append)
    monkeypatch.setattr("gc.freeze", lambda: None)
    assert cli(*command).status == 0
    assert shown[0]._opening.open().trace.title == "Demo"
