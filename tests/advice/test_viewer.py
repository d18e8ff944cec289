import asyncio
import random
from fractions import Fraction

import pytest
from textual.content import Content
from textual.screen import Screen

from lutui.advice import binpack, ski
from lutui.advice.binpack import ROBUST, pack
from lutui.advice.inputs import read_sizes
from lutui.advice.search import SortedArray, search
from lutui.advice.ski import rent_or_buy
from lutui.app.advice import ERRATA, AdviceScreen
from lutui.app.advice.binpack import PackView
from lutui.app.advice.search import SearchView
from lutui.app.advice.ski import SkiView
from lutui.app.shell import Shell
from lutui.render.canvas import Canvas


def after(keys, run=None, size=(80, 24)):
    """The screen once the keys are pressed, and the text on it."""

    async def drive():
        screen = AdviceScreen(run)
        async with Shell(screen).run_test(size=size) as pilot:
            await pilot.press(*keys.split())
            await pilot.pause()
            shown = [w for w in pilot.app.screen.query("Static, Picture") if w.region]
            lines = (w.render_line(y).text for w in shown for y in range(w.size.height))
            return screen, " ".join(" ".join(lines).split())

    return asyncio.run(drive())


def test_it_opens_on_the_problem_and_ends_on_the_bounds():
    run = rent_or_buy(2, 2, 2, "7", Fraction(1, 3))
    screen, text = after("", run)
    assert (screen.view.name, screen.step) == ("Ski rental", 0)
    assert "On which day do you buy?" in text and "Consistency is" in text and "✗" not in text
    _, text = after("end", run)
    assert "✗ 3 > 2.333" in text and "wrong as printed" in text and "now 1.5, 2" in text


@pytest.mark.parametrize("keys", ["1", "2", "3", "3 shift+tab up"])
def test_the_statement_and_the_terms_fit_a_small_screen(keys):
    screen, text = after(keys)
    view = screen.view
    for said in view.problem, view.rule(), Content.from_markup(view.terms()).plain:
        assert " ".join(said.split()) in text


def test_help_defines_the_terms_and_lists_the_keys():
    _, text = after("2 question_mark", size=(140, 45))
    assert "competitive ratio" in text and "min(S, B)" in text and "counterexample" in text


def test_every_erratum_has_a_preset_that_breaks_it():
    tables = [*ski.BOUNDS.values(), *binpack.BOUNDS.values()]
    printed = {bound.id for table in tables for bound in table if bound.erratum}
    checks = [check for erratum in ERRATA.values() for check in erratum.run().checks()]
    assert {check.bound.id for check in checks if check.status == "over"} == printed


@pytest.mark.parametrize(("row", "erratum"), [*enumerate(ERRATA.values())])
def test_an_erratum_is_told_in_full(row, erratum):
    keys = f"e {'down ' * row} enter"
    assert f"{erratum.printed} {erratum.case}" in after(keys)[1]
    _, text = after(f"{keys} end")
    assert erratum.correction in text and "wrong as printed" in text


def test_bins_stand_apart_with_their_sizes():
    view, canvas = PackView(pack(read_sizes("0.3 0.52 0.501 0.8"))), Canvas(18, 12)
    view.draw(canvas, view.steps)
    text = canvas.text().plain
    assert all(f"│{size}│" in text for size in ("0.30", "0.52", ".501", "0.80"))
    assert text.endswith("crit. crit. large")


def test_stepping_through_a_search():
    screen, text = after("home right right")
    assert screen.step == 2
    assert "r is in positions 23 to 42" in text and "A[32]" not in text


def test_prediction_and_trust_change_live():
    screen, text = after("2 pagedown tab down down")
    run = screen.view.run
    assert (run.predicted, run.trust, run.buy_day) == (8, Fraction(2, 5), 17)
    assert "buy 17" in text


def test_a_change_keeps_the_step():
    screen, text = after("3 home right right shift+tab up")
    assert (screen.view.run.algorithm, screen.step) == (ROBUST, 2)
    assert "Item 2 is tiny, of size 0.15. It joins tiny bin 1" in text


def test_focus_leaves_a_setting_that_the_next_problem_lacks():
    screen, _ = after("2 tab tab tab 1 up")
    assert screen.view.run.algorithm == "doubling"


def test_a_wide_screen_adds_a_chart():
    assert "First-Fit" not in after("3")[1]
    assert "First-Fit" in after("3", size=(200, 50))[1]


def test_a_click_switches_and_escape_goes_back():
    async def drive():
        app = Shell(first := Screen())
        async with app.run_test() as pilot:
            await app.push_screen(screen := AdviceScreen())
            await pilot.pause()
            await pilot.click(screen.query("ProblemTab").last())
            assert screen.view.name == "Bin packing"
            await pilot.press("escape")
            assert app.screen is first

    asyncio.run(drive())


@pytest.mark.parametrize(
    "view",
    [
        SearchView(),
        SearchView(search(SortedArray([7]), 7)),
        SearchView(search(SortedArray([1, 2, 2, 2, 3]), 2)),
        SearchView(search(SortedArray(range(10**17)), 5, 10**16, "doubling")),
        SkiView(),
        SkiView(rent_or_buy(1, 1, 0)),
        SkiView(rent_or_buy(10**9, 10**12, 5, "2")),
        PackView(),
        PackView(pack(read_sizes("1"))),
        PackView(pack(read_sizes("300x0.0001 99x(0.3 0.6 1/7)"), ROBUST)),
    ],
)
def test_any_adjustments_at_any_size_draw_something(view):
    rng = random.Random(0)
    for _ in range(40):
        for draw in (view.draw_side_chart, lambda c, s=view: s.draw(c, rng.randint(0, s.steps))):
            canvas = Canvas(rng.choice([20, 30, 78, 130]), rng.choice([1, 3, 12, 35]))
            draw(canvas)
            assert any(cell.strip() for row in canvas.rows for cell, _ in row)
        assert str(view.steps)[-3:] in view.narrate(view.steps)
        view = rng.choice(view.settings()).adjust(rng.choice([-10, -1, 1, 10]))
