"""An algorithm is one declaration: this file adds one, and everything else takes it from there."""

import asyncio
import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest

import lutui
from lutui.algorithms.alg import Alg
from lutui.algorithms.pred import PredRunner
from lutui.app.replay import ReplayScreen
from lutui.app.shell import Shell
from lutui.engine.algorithm import ALGORITHMS, Line
from lutui.engine.claims import Base, Inequality, conformance, on_every_step, on_the_total
from lutui.engine.compiled.columns import exchange, find, jitable
from lutui.engine.moves import ACCESS, FREE_MOVE, PAID_MOVE
from lutui.engine.rule import Rule
from lutui.replay.run import Setup
from verifier.api import check_trace


@dataclass(frozen=True)
class Nudge(Rule):
    """Pays to bring the item one place forward, then moves it to the front."""

    lines = {  # noqa: RUF012
        PAID_MOVE: Line("1", "nudge e forward", "A nudge takes {item} to {target}, for {paid}."),
        ACCESS: Line("2", "access e"),
        FREE_MOVE: Line("3", "move e to the front"),
    }
    claims = (
        on_every_step("in-front", "toy", Inequality("e's place", "1", lambda f: (f.landed, 1))),
        on_the_total("twice-opt", "toy", "2", lambda setting: 2, Base.OPT),
        conformance(),
    )

    @staticmethod
    @jitable
    def reorder(order, memory, item, t):
        position = find(order, item)
        if position > 1:
            exchange(order, position - 1, position)
        return int(position > 1)

    @staticmethod
    @jitable
    def target(order, memory, item, position, t, outcome):
        return 1


@dataclass(frozen=True)
class BrokenNudge(Nudge):
    """Leaves deep items where they are."""

    @staticmethod
    @jitable
    def target(order, memory, item, position, t, outcome):
        return 1 if position < 3 else position


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(ALGORITHMS.entries, "nudge", Nudge)
    monkeypatch.setitem(ALGORITHMS.entries, "broken", BrokenNudge)


def verdicts(cli, *args):
    result = cli("verify", *args, "--json")
    return {claim["id"]: claim["verdict"] for claim in result.json["claims"]}


def test_it_runs_and_pays_for_its_swaps(cli):
    result = cli("run", "--requests", "ccb", "--items", "abc", "--json").json["results"]
    assert result["nudge"] == {"access": 5, "paid_swaps": 2, "cost": 7}


def test_the_app_explains_it():
    async def first_steps():
        setup = Setup(lambda seed: lutui.from_keys("ccb", "abc"), algorithm="nudge")
        app = Shell(ReplayScreen(setup))
        async with app.run_test(size=(160, 50)) as pilot:
            await pilot.pause(0.3)
            screens = []
            for _ in range(3):
                await pilot.press("right")
                await pilot.pause(0.3)
                screens += re.findall(r">([^<]*)</text>", app.export_screenshot())
            return "".join(screens).replace("&#160;", " ")

    shown = asyncio.run(first_steps())
    for words in ("nudge e forward", "A nudge takes", "2·OPT", "s place"):
        assert words in shown


def test_it_is_fuzzed(cli):
    found = verdicts(cli, "fuzz", "--algorithm", "nudge", "--cases", 60, "--workers", 1)
    assert found == {"in-front": "held", "twice-opt": "held", "conformance": "held"}


def test_it_is_searched_exhaustively(cli):
    assert verdicts(cli, "exhaustive", "-n", 3, "--algorithm", "nudge")["in-front"] == "proved"


def test_it_is_swept(cli):
    options = "--algorithms", "nudge", "--seeds", 2, "--workers", 1, "--json"
    rows = cli("sweep", "--generate", "zipf:n=9,m=50", *options).json["rows"]
    nudge = [row for row in rows if row["algorithm"] == "nudge"]
    assert len(nudge) == 2 and all(row["paid_swaps"] for row in nudge)


def test_a_broken_copy_is_refuted(cli):
    assert verdicts(cli, "exhaustive", "-n", 4, "--algorithm", "broken")["in-front"] == "refuted"
    found = verdicts(cli, "fuzz", "--algorithm", "broken", "--cases", 30, "--workers", 1)
    assert found["in-front"] == "refuted"


@dataclass(frozen=True)
class Blind(Alg):
    """Calls itself ALG, and follows PRED."""

    def start(self, names, k):
        return PredRunner(len(names))


def test_a_subclass_of_alg_is_judged_by_what_it_does(cli, monkeypatch):
    monkeypatch.setitem(ALGORITHMS.entries, "blind", Blind)
    monkeypatch.setattr("verifier.modes.fuzz._shrunk_apart", lambda subject, finding: finding)
    options = "--algorithm", "blind", "--eps", "1/2"
    for mode in (
        ["trace", "demo"],
        ["exhaustive", "-n", 3],
        ["fuzz", "--cases", 6, "-n", 6, "--workers", 1],
    ):
        found = verdicts(cli, *mode, *options)
        assert found["conformance"] == "refuted"
        assert not {"held", "proved"} & {found[id] for id in ("invariant", "smoothness")}


def test_a_claim_on_the_total_is_judged_by_its_own_two_sides():
    @dataclass(frozen=True)
    class Claiming(Nudge):
        claims = tuple(
            on_the_total(f"{c}-each", "toy", str(c), lambda _, c=c: Fraction(c), Base.REQUESTS)
            for c in (3, 4)
        )

    trace = lutui.Trace(list("abcde"), np.array([3, 3, 4, 2], np.int32))  # it pays 4 + 1 + 5 + 5
    findings = check_trace(trace, Claiming).findings
    assert [(f.claim.id, f.verdict) for f in findings] == [
        ("3-each", "refuted"),
        ("4-each", "held"),
    ]
    assert "= 15 > 3·requests = 12" in findings[0].detail
