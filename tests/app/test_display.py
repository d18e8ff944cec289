"""What the screen shows."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from rich.cells import cell_len

from lutui import traces
from lutui.app.advice import AdviceScreen
from lutui.app.canvas import Canvas
from lutui.app.help import Help
from lutui.app.model.names import short
from lutui.app.model.run import Setup
from lutui.app.model.scenes import DEMO, SCENES
from lutui.app.replay.stage import Stage

SIZES = [(80, 24), (200, 50)]
URL = "https://example.org/" + "x" * 270 + "/page.html"
ODD_NAMES = ["a[/b]", "日本語", URL, "\x1b[31m", "[@click=app.quit]x", "<b>&", "e\u0301", " "]


def test_a_violation_shows_until_its_repair_and_moves_look_different(drive):
    @drive()
    async def _(user):
        await user.answer("g", 6)
        await user.press("right", "right", "right")
        assert "2◀╌╌" in user.text
        assert "◆3" in user.text
        assert ["4×II" in user.text, "7×II" in user.text] == [True, True]
        await user.press("right")
        assert "◀$═" in user.text
        assert ["4×II" in user.text, "7×II" in user.text] == [True, False]
        assert "(II: 7 > 3·2)" in user.text
        await user.press("right")
        assert "×" not in user.text


def test_selecting_by_key_name_and_mouse(drive):
    @drive()
    async def _(user):
        def selected():
            return user.run.trace.names[user.screen.view.selected]

        await user.press("down", "down", "up", "up")
        assert selected() == "pig"
        await user.answer("g", 3)
        await user.press("right")
        await user.answer("slash", "BE")
        assert "bee x=5 y=4 z=3  I: slack 1  II: slack 4  INV {owl}" in user.text
        assert "~owl" in user.text
        y = next(y for y, row in enumerate(user.rows) if row.startswith(" MTF_ε"))
        await user.pilot.click(offset=(user.rows[y].index("gnu"), y))
        assert selected() == "gnu"
        await user.press("x")
        assert user.screen.view.selected is None


def test_every_panel_can_be_seen_on_a_small_screen(drive):
    @drive()
    async def _(user):
        await user.answer("g", 6)
        assert "OPT = 38 to request 6" in user.text
        for shown in "Cost so far ÷ PRED's", "ALG/PRED = 1.13; 1+6ε = 3", "|INV|/ε < x":
            assert shown not in user.text
            await user.press("tab")
            assert shown in user.text
        await user.press("v")
        assert "Cost so far ──" in user.text
        assert any("⠁" <= character <= "⣿" for character in user.text)


def test_an_unlucky_coin_is_no_failure(drive, cases):
    @drive(traces.read(cases / "unlucky-coin.jsonl"))
    async def _(user):
        await user.press("end")
        assert "≤ (1+6ε)·y = 44.8" in user.text
        assert "heads 46: unlucky, not wrong" in user.text
        assert not any(
            "error" in style for row in user.part("Gauges").canvas.rows for _, style in row
        )


def test_bounds_are_not_claimed_where_the_paper_does_not(drive):
    @drive(traces.read("scene-paid"), size=SIZES[1])
    async def _(user):
        await user.press("end")
        assert user.text.count("not claimed: PRED swaps") == 2
        await user.press("m")
        assert user.text.count("not claimed: partial") == 3


@pytest.mark.parametrize("size", SIZES)
def test_odd_names_are_text_and_break_no_layout(drive, size):
    @drive(Setup(lambda seed: traces.from_keys(ODD_NAMES[::-1] + ODD_NAMES), eps="1/2"), size=size)
    async def _(user):
        seen = ""
        await user.answer("g", len(ODD_NAMES))
        for key in [*["right", "pagedown"] * len(ODD_NAMES), "a", "escape", "slash"]:
            await user.press(key)
            assert {cell_len(row) for row in user.rows} == {size[0]}
            ElementTree.fromstring(user.app.image())
            seen += user.text
        assert "\x1b" not in seen
        for text in "a[/b] is", "日本語 is", "page.html is", "\\x1b[31m is", "<b>& is", '" " is':
            assert text in seen


def test_a_name_is_cut_to_any_width():
    for name in ODD_NAMES:
        assert all(cell_len(short(name, cells)) <= max(cells, 0) for cells in range(-2, 12))
    assert short(URL, 14) == "http…page.html"


def test_half_a_wide_character_is_blanked():
    canvas = Canvas(6, 1)
    canvas.put(-1, 0, "日本語だ")
    assert "".join(cell for cell, _ in canvas.rows[0]) == " 本語 "
    canvas.put(2, 0, "ab")
    assert "".join(cell for cell, _ in canvas.rows[0]) == "  ab  "


def test_every_scene_opens_and_fits_a_small_screen(drive):
    @drive()
    async def _(user):
        for scene in [*SCENES[1:], DEMO]:
            await user.press("s", "enter")  # the next scene is lit
            assert scene.title in user.rows[0]
            for number, note in scene.notes.items():
                user.screen.seek(number)
                await user.settle()
                await user.pilot.pause()
                assert note in " ".join(user.text.split())
                assert [*user.part(Stage).grid.tops] == ["pred", "alg", "mtf-eps", *scene.rivals]
                assert f"{number}/{len(user.run.trace)}" in user.rows[-2]


@pytest.mark.parametrize("size", [(1, 1), (30, 8), (100, 60), (250, 20)])
def test_no_size_crashes(drive, size):
    @drive(size=size)
    async def _(user):
        await user.press("n", "tab", "tab", "tab", "a")
        assert len(user.rows) == size[1]


def test_help_palette_theme_and_lecture_notes(drive):
    @drive()
    async def _(user):
        await user.press("question_mark")
        assert isinstance(user.app.screen, Help)
        await user.press("escape", "t")
        assert not user.app.current_theme.dark
        await user.press("l")
        assert isinstance(user.app.screen, AdviceScreen)
        await user.press("escape", "escape")
        assert user.app.screen is user.screen
        titles = {command.title for command in user.app.get_system_commands(user.screen)}
        assert {"Lecture notes", "Scenes", "Save image", "Adversary"} <= titles
        await user.press("ctrl+p", *"heads")
        await user.until(lambda: "Next heads" in user.text and "Next swap" not in user.text)
        await user.press("enter")
        await user.until(lambda: user.moment.coin)


@pytest.mark.parametrize("key", ["ctrl+p", "s", "question_mark", "l"])
def test_a_screen_that_is_closed_twice_takes_no_other_with_it(drive, key):
    @drive()
    async def _(user):
        await user.press(key)
        top = user.app.screen
        top.dismiss()
        top.dismiss()
        await user.settle()
        assert top is not user.screen and user.app.screen is user.screen


def test_paging_in_a_palette_that_has_no_room(drive):
    @drive(size=(1, 1))
    async def _(user):
        await user.press("ctrl+p")
        commands = user.app.screen.query_one("CommandList")
        await user.until(lambda: commands.highlighted is not None)
        await user.press("pagedown")
        assert commands.highlighted == commands.option_count - 1


def test_a_long_dialog_fits_a_small_screen(drive):
    for number in range(30):
        Path(f"{number}.log").touch()

    @drive()
    async def _(user):
        await user.press("o")
        await user.until(lambda: "access" in user.text)
        assert "esc cancel" in user.text


def test_no_color(drive, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")

    @drive()
    async def _(user):
        await user.press("n")
        strips = user.part(Stage).render_lines(user.part(Stage).size.region)
        colours = {segment.style.color.triplet for strip in strips for segment in strip}
        assert all(red == green == blue for red, green, blue in colours)
