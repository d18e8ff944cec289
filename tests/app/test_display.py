"""What the screen shows."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rich.cells import cell_len
from textual.events import MouseScrollDown, MouseScrollUp

from lutui import traces
from lutui.app.advice import AdviceScreen
from lutui.app.dialogs import Help
from lutui.app.replay.lists import ListsView
from lutui.app.widgets import Canvas
from lutui.render.names import shorten
from lutui.replay.run import Setup, course

SIZES = [(80, 24), (200, 50)]
URL = "https://example.org/" + "x" * 270 + "/page.html"
ODD_NAMES = ["a[/b]", "日本語", URL, "\x1b[31m", "[@click=app.quit]x", "<b>&", "e\u0301", " "]


def test_a_violation_shows_until_its_repair_and_moves_look_different(drive):
    @drive()
    async def _(user):
        await user.answer("g", 6)
        await user.press("right", "right", "right")
        assert "2◀╌╌" in user.text
        assert "┗━━━ block 1 ━━━┛ ┗━━━ block 2 ━━━┛ ╰─── block 3 ───╯" in user.text
        assert ["!koi" in user.text, "!owl" in user.text] == [True, True]
        assert "◀╌ free move   ┗┛ for owl: 0 < block ≤ 2   ! breaks (II)" in user.text
        await user.press("right")
        assert "◀$═" in user.text
        assert ["!koi" in user.text, "!owl" in user.text] == [True, False]
        await user.press("right")
        assert "!" not in user.text


def test_a_small_screen_opens_in_the_lecture_view_and_a_large_one_with_panels(drive):
    @drive()
    async def _(user):
        await user.press("right")
        assert "Requests  ▸fox  hen owl koi" in user.text
        assert user.text.count("cost so far 6") == 3
        assert not any(symbol in user.text for symbol in ["┗", "~", "INV", "Algorithm 1"])
        assert "a Adversary" in user.rows[-1] and "l Lecture notes" in user.rows[-1]
        await user.pilot.resize_terminal(120, 35)
        await user.until(lambda: "Algorithm 1" in user.text)
        assert "Requests  ▸fox  hen owl koi" in user.text
        await user.press("z")
        await user.until(lambda: "Algorithm 1" not in user.text)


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
        assert "bee  5 in ALG  4 in PRED  3 in MTF_ε  |INV|=1 < block 2 ≤ z=3" in user.text
        assert "╰─── block 1 ───╯ ┗━━━ block 2 ━━━┛ ┗━━━ block 3 ━━━┛ ╰─── block 4" in user.text
        await user.press("5")
        await user.until(lambda: "{owl}" in user.text)
        assert "~owl" in user.text
        y = next(y for y, row in enumerate(user.rows) if "gnu" in row and "Requests" not in row)
        await user.pilot.click(offset=(user.rows[y].index("gnu"), y))
        assert selected() == "gnu"
        for wheel in MouseScrollDown, MouseScrollUp:
            user.widget(ListsView).post_message(wheel(None, 0, 0, 0, 0, 0, False, False, False))
            await user.pilot.pause()
            assert (selected() == "gnu") == (wheel is MouseScrollUp)
        await user.press("x")
        assert user.screen.view.selected is None


def test_every_panel_can_be_seen_on_a_small_screen(drive):
    @drive()
    async def _(user):
        await user.answer("g", 6)
        for shown in (
            "access  swaps",
            "ALG/OPT 1.16 ≤ 27",
            "Cost so far ÷ PRED's",
            "< block 2 ≤ z=8",
        ):
            assert shown not in user.text
            await user.press("tab")
            await user.until(lambda shown=shown: shown in user.text)
            assert "Requests" in user.text
        await user.press("v")
        await user.press("v")
        assert "Cost so far ──" in user.text
        assert any("⠁" <= character <= "⣿" for character in user.text)


def test_no_ratio_is_shown_until_both_lists_have_paid(drive):
    @drive("scene-lower-deterministic")
    async def _(user):
        await user.press("2", "pagedown", "right")
        assert re.search(r"MTF +16 +0 +16 +–", user.text)
        await user.press("pagedown")
        assert re.search(r"MTF +16 +0 +16 +1.07", user.text)


def test_a_rules_state_is_under_its_items(drive):
    @drive("scene-lower-randomized")
    async def _(user):
        await user.press("1", "right", "right")
        y = next(y for y, row in enumerate(user.rows) if "↳" in row)
        assert (user.rows[y - 1].split()[-2:], user.rows[y].split()) == (["ant", "▸bee"], [*"↳?1"])
        assert "▶2 flip e's bit" in user.text


def test_an_unlucky_coin_is_no_failure(drive, cases):
    @drive(traces.read(cases / "unlucky-coin.jsonl"))
    async def _(user):
        await user.press("end", "3")
        await user.until(lambda: "≤ (1+6ε)·28, where PRED's access cost 28" in user.text)
        assert "heads 46: unlucky, not wrong" in user.text
        assert not any(
            "error" in style for row in user.widget("PanelArea").canvas.rows for _, style in row
        )


def test_bounds_are_not_claimed_where_the_paper_does_not(drive):
    @drive("scene-paid", size=SIZES[1])
    async def _(user):
        await user.press("end", "z")
        assert user.text.count("not claimed") == 1
        assert "robustness-paid: ALG/OPT" in user.text
        await user.press("m")
        assert user.text.count("not claimed") == 3


@pytest.mark.slow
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
        assert all(cell_len(shorten(name, cells)) <= max(cells, 0) for cells in range(-2, 12))
    assert shorten(URL, 14) == "http…page.html"


def test_half_a_wide_character_is_blanked():
    canvas = Canvas(6, 1)
    canvas.put(-1, 0, "日本語だ")
    assert "".join(cell for cell, _ in canvas.rows[0]) == " 本語 "
    canvas.put(2, 0, "ab")
    assert "".join(cell for cell, _ in canvas.rows[0]) == "  ab  "


def test_the_course_leads_on_by_itself_and_fits_a_small_screen(drive):
    @drive()
    async def _(user):
        await user.press("s", "enter")
        for title in course().values():
            assert title in user.rows[0]
            for number in [*user.run.scene.cues, len(user.run.trace)]:
                user.screen.seek(number)
                await user.settle()
                await user.pilot.pause()
                for text in (
                    user.run.caption(number),
                    user.run.explainer.sentence(user.cursor).replace("\0", ""),
                ):
                    assert text in " ".join(user.text.replace("▎", " ").split())
                assert [*user.widget(ListsView).grid.tops] == user.run.drawn
                for spec in user.run.drawn:
                    assert re.search(rf"(Σ|so far) {user.cursor.costs[spec].total}\b", user.text)
                assert f"{number}/{len(user.run.trace)}" in user.rows[-2]
            await user.press("right")


@pytest.mark.parametrize("size", [(1, 1), (30, 8), (100, 60), (250, 20)])
def test_no_size_crashes(drive, size):
    @drive(size=size)
    async def _(user):
        await user.press("n", "tab", "tab", "tab", "z", "z", "6", "a")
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
        await user.until(lambda: user.cursor.coin)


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
        strips = user.widget(ListsView).render_lines(user.widget(ListsView).size.region)
        colours = {segment.style.color.triplet for strip in strips for segment in strip}
        assert all(red == green == blue for red, green, blue in colours)
