import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from lutui.render.canvas import Canvas
from lutui.render.names import COMPARED, ShortNames, shorten
from lutui.support.text import isolated, visible

FAMILY = "👨\u200d👩\u200d👧"
URLS = [f"https://example.org/docs/{part}/guide/pages/index.html" for part in ("v1", "v2", "beta")]


def labels(names, cells):
    short = ShortNames(names)
    return [short(item, cells) for item in range(len(names))]


def test_names_that_would_look_alike_show_where_they_differ():
    assert labels([*URLS, "https://example.org/about.html", "ant"], 14) == [
        "…v1/guide/pag…",
        "…v2/guide/pag…",
        "…beta/guide/p…",
        "http…bout.html",
        "ant",
    ]
    assert labels(["a b", "a\xa0b"], 8) == ["a b#1", "a\xa0b#2"]


@given(st.lists(st.text("ab/名\n", max_size=20), unique=True, max_size=30), st.integers(3, 12))
def test_short_names_fit_and_differ(names, cells):
    short = labels(names, cells)
    assert len(set(short)) == len(names) and all(cell_len(label) <= cells for label in short)


def test_they_differ_on_a_list_too_long_to_compare():
    names = [f"/images/{number}/thumbnail.png" for number in range(COMPARED + 50)]
    assert len(set(labels(names, 14))) == len(names)


@pytest.mark.parametrize("text", [FAMILY, "1\xa0km\u202f", "می\u200cخواهم", "שלום C++\u200e", "🩷"])
def test_valid_text_is_left_as_it_is(text):
    assert visible(text) == text


@pytest.mark.parametrize("text", ["a\u200d", "é\u202e", "é\x1b", "é\u2028", "é\uffff", "é\ud800"])
def test_what_would_hide_or_disguise_is_spelled_out(text):
    assert visible(text) == text[0] + repr(text[1])[1:-1]


def test_joined_emoji_are_cut_and_drawn_whole():
    assert set(shorten(FAMILY * 9, 8).split("…")) <= {FAMILY, FAMILY * 2}
    canvas = Canvas(6, 1)
    assert canvas.put(0, 0, f"{FAMILY}ab") == 4


def test_only_right_to_left_text_is_isolated():
    assert isolated("naïve") == "naïve" and isolated("שלום") == "\u2068שלום\u2069"
