"""Moving through a run with keys and the mouse."""

import random
import re

import pytest

from lutui import traces
from lutui.algorithms.alg.lists import FOLLOW, REPAIR_I, REPAIR_II, TOSS
from lutui.app.replay.bars import Timeline
from lutui.app.replay.lists import ListsView
from lutui.engine.moves import ACCESS
from lutui.replay.frames import FrameKind
from lutui.replay.gauges import gauges, step_metrics
from lutui.replay.run import Setup


def test_steps_by_line_swap_and_request(drive):
    @drive()
    async def _(user):
        await user.press("tab", "right")
        assert user.place == (1, ACCESS)
        assert "fox is requested. ALG finds it at position 6 and pays 6" in user.text
        await user.press("right", "full_stop")
        assert "Swap 1 of 4: in ALG, fox passes eel, for free." in user.text
        assert "▶2.2" in user.text
        await user.press("right")
        assert (user.place, user.cursor.move.target) == ((1, FOLLOW), 2)
        await user.press("comma")
        assert user.cursor.move.target == 3
        await user.press("right_square_bracket", "right_square_bracket")
        assert (user.cursor.number, user.cursor.ends_request) == (2, True)
        await user.press("left_square_bracket", "left")
        assert user.place == (1, REPAIR_II)
        await user.press("end")
        assert user.screen.at_end
        await user.press("home", "left")
        assert user.place == (0, FrameKind.START)


def test_the_counters_on_screen_equal_lutui_run_on_that_prefix(drive, cli):
    spec, seen = "phases:n=30,m=700,length=100", {}
    setup = Setup(
        lambda seed: traces.generate(spec, seed), eps="1/4", predictor="window:w=30", seed=3
    )

    @drive(setup, size=(120, 35))
    async def _(user):
        rng, keys = random.Random(1), ["right", "left", "comma", "full_stop", "pageup", "n", "H"]
        for _ in range(3):
            await user.answer("g", rng.randrange(50, 650))
            await user.press(*rng.choices(keys, k=6), "pagedown")
            found = re.findall(r"(?:ALG|PRED|MTF_ε) +([\d,]+) +([\d,]+) +([\d,]+) ", user.text)
            seen[user.cursor.number] = [[int(n.replace(",", "")) for n in row] for row in found]

    for number, rows in seen.items():
        options = ["--eps", "1/4", "--predictor", "window:w=30", "--seed", 3, "--limit", number]
        run = cli("run", "--generate", spec, *options, "--algorithms", "alg,pred,mtf-eps", "--json")
        results = run.json["results"].values()
        assert rows == [[each["access"], each["paid_swaps"], each["cost"]] for each in results]


def test_jumps(drive):
    @drive()
    async def _(user):
        await user.press("n")
        assert (user.place, user.cursor.frame.iteration) == ((4, REPAIR_I), 1)
        await user.press("n", "n")
        assert user.place == (6, REPAIR_II)
        await user.press("N")
        assert (user.place, user.cursor.frame.iteration) == ((4, REPAIR_I), 2)
        await user.press("h")
        assert (user.place, user.cursor.coin) == ((8, TOSS), True)
        assert "● heads" in user.text
        await user.press("H", "H", "H")
        assert (user.place, user.toasts) == ((3, TOSS), ["No earlier heads in this trace"])

        def share(number):
            cursor = user.run.at(number)
            return gauges(user.run, cursor, step_metrics(user.run, cursor))[0].shares[0]

        await user.press("c")
        assert user.cursor.number == max(range(4, 81), key=share)
        await user.answer("g", "81")
        assert "from 0 to 80" in user.toasts[-1]


def test_a_click_on_the_timeline_seeks(drive):
    @drive()
    async def _(user):
        bar = user.widget(Timeline).bar
        for column, number in (bar[-1], 80), (bar[len(bar) // 2], 40), (bar[0], 0):
            await user.pilot.click(Timeline, offset=(column + 1, 0))
            await user.settle()
            assert abs(user.cursor.number - number) <= 1


def test_play_pause_and_speed(drive):
    @drive()
    async def _(user):
        await user.press(*["plus"] * 4, "space")
        assert "▶ 16× reading" in user.text
        await user.until(lambda: user.cursor.index >= 2)
        await user.press("space")
        paused = user.cursor
        await user.pilot.pause(0.4)
        assert user.cursor is paused
        await user.press(*["plus"] * 5, "space")
        await user.until(lambda: not user.screen.playing)
        assert user.screen.at_end


def test_play_allows_time_for_the_sentence_and_for_a_new_caption(drive):
    @drive("scene-list")
    async def _(user):
        def words_allowed():
            return pytest.approx(1 / user.screen.pace / 0.3)

        def words_in_the_sentence():
            return len(user.run.explainer.sentence(user.cursor).split())

        await user.press("right")
        assert words_allowed() == words_in_the_sentence() + len(user.run.caption(1).split())
        await user.press("right")
        assert words_allowed() == words_in_the_sentence()
        await user.press("pagedown", "right")
        assert user.cursor.number == 3 and words_allowed() == words_in_the_sentence()


def test_left_goes_back_to_the_end_of_the_previous_scene(drive):
    @drive("scene-potential")
    async def _(user):
        await user.press("right", "left")
        assert "2. Why" in user.rows[0]
        await user.press("left")
        assert "1. One list" in user.rows[0] and user.screen.at_end
        await user.press("home", "left")
        assert "1. One list" in user.rows[0]

    @drive()
    async def _(user):
        await user.press("end", "right", "left")
        assert "Demo" in user.rows[0] and user.cursor.number == 80


def test_the_quiz_asks_before_it_shows(drive):
    @drive("scene-repair-ii")
    async def _(user):
        async def said(text):
            await user.until(lambda: text in " ".join(user.text.split()))

        await user.answer("g", 2)
        await user.press("y", "enter", "1", "9", "backspace", "1")
        await said("for hen. PRED moves it to 1. The coin falls tails. What will it cost ALG? 11_")
        await user.press("enter", "2", "enter")
        await said("Right. ALG pays 11: 10 for the access, and 1 paid swap. × Not 2. ALG leaves")
        await said("hen at position 1. Score: 1 of 2.")
        assert (user.cursor.number, user.screen.view.panels) == (2, ())

        await user.press(*["plus"] * 5, "space")
        await user.until(lambda: not user.screen.playing)
        await said("Request 4 is for gnu.")
        assert (user.cursor.number, user.cursor.ends_request) == (3, True)
        await user.press("a")
        assert "What will" not in user.text and "Adversary  Request 4" in user.text
        await user.press("escape", "y", "escape", "2")
        assert user.screen.view.panels == ("costs",)


def test_items_are_drawn_on_their_way(drive):
    @drive(animated=True)
    async def _(user):
        lists = user.widget(ListsView)

        def column():
            lists.redraw()
            rows = ["".join(cell for cell, _ in row) for row in lists.canvas.rows]
            return next(row.index("▸fox") for row in rows if "▸fox" in row)

        await user.press("right")
        start = column()
        await user.press("right")
        await user.until(lambda: lists.progress == 1)
        end = column()
        lists.slide_from(user.cursor.lists_before, 1000)
        assert column() == start
        lists._slide_started -= 500
        assert end < column() < start


def test_long_lists_follow_the_action(drive):
    @drive(Setup(lambda seed: traces.generate("uniform:n=3000,m=40", seed)))
    async def _(user):
        for key in ["pagedown", "right", "right", "right", "end"]:
            await user.press(key)
            name = user.run.trace.names[user.cursor.request.item]
            assert user.text.count(f"▸{name} ") == 4  # in the requests, and in each list
        for label, spec in ("PRED", "pred"), ("MTF_ε", "mtf-eps"):
            row = next(row for row in user.rows if row.startswith(f" {label} ─"))
            overview = re.search(" 1 (.*) 3,000 ", row)[1]
            position = user.cursor.lists.position(spec, user.cursor.request.item)
            assert overview.index("▸") == (position - 1) * len(overview) // 3000


def test_the_timeline_shows_where_the_algorithm_and_pred_part(drive):
    @drive("scene-rescue")
    async def _(user):
        bar = user.widget(Timeline).bar
        line = user.rows[-2][bar.start + 1 : bar.stop + 1]
        assert (line.count("▾"), line.count("▴")) == (10, 0)  # after the rescue, at request 4
        assert line.index("▾") == round(5 * (len(line) - 1) / 14)
