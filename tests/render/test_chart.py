import pytest
from hypothesis import given
from hypothesis import strategies as st

from lutui.render.canvas import Canvas
from lutui.render.chart import Axis, Curve, draw_chart, draw_plot, styles_and_marks

COLOURS = ["red", "green", "blue", "cyan", "yellow", "magenta"]
points = st.lists(st.tuples(st.integers(1, 5), st.integers(1, 3)), min_size=1, max_size=6)


def chart(curves, x, y, width=80, height=20):
    canvas = Canvas(width, height)
    draw_chart(canvas, curves, x, y)
    return canvas.text()


def cells(curves, width=40, height=10):
    draw_plot(canvas := Canvas(width, height), curves, Axis(), Axis())
    return [cell for row in canvas.rows for cell in row]


@given(st.lists(points, min_size=1, max_size=6), st.booleans())
def test_every_curve_shows_its_mark(each, joined):
    curves = [Curve("", p, "", mark, joined) for p, mark in zip(each, "ABCDEF", strict=False)]
    assert {curve.mark for curve in curves} <= {character for character, _ in cells(curves)}


@pytest.mark.parametrize("count", [2, 3, 6])
def test_equal_lines_share_their_cells_evenly(count):
    curves = [Curve(colour, [(0, 0), (1, 2), (2, 2)], colour) for colour in COLOURS[:count]]
    dotted = [style for character, style in cells(curves) if "⠀" < character <= "⣿"]
    shares = [dotted.count(colour) for colour in COLOURS[:count]]
    assert min(shares) >= max(shares) - 1 >= 3
    text = chart(curves, Axis(), Axis(), 40, 10).plain
    assert all(colour in text for colour in COLOURS[:count])


def test_crowded_marks_take_turns():
    row = [(x, 1) for x in range(200)]
    drawn = [character for character, _ in cells([Curve("", row, mark=mark) for mark in "AB"])]
    assert min(drawn.count("A"), drawn.count("B")) >= 15


def test_a_mark_stands_at_its_value_on_logarithmic_axes():
    curve = Curve("a", [(1, 1), (10, 100), (100, 10)], mark="A")
    lines = chart([curve], Axis(logarithmic=True), Axis(logarithmic=True)).plain.splitlines()
    (line,) = (line for line in lines if line.startswith("100 ┤"))
    assert lines[-1][line.index("A") - 1 :].startswith("10 ")


def test_names_stay_text_and_get_letters_of_their_own():
    assert [mark for _, mark in styles_and_marks(["mtf", "mtf-eps", "mine", "名"])] == [*"Mεia"]
    assert "[b]\\x1b" in chart([Curve("[b]\x1b", [(0, 0)], mark="x")], Axis(), Axis()).plain


@pytest.mark.parametrize("size", [(0, 0), (1, 1), (5, 3), (30, 2)])
def test_any_size_will_do(size):
    curves = [Curve("a", [(0, 0), (1e18, 1e-9)]), Curve("b", [], mark="b")]
    lines = chart(curves, Axis(), Axis(), *size).plain.split("\n")
    assert max(map(len, lines)) <= size[0]
