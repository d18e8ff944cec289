from fractions import Fraction as F

import pytest

from lutui.advice.inputs import read_array, read_sizes
from lutui.support.errors import InputError


def sizes(text, column=None):
    items = read_sizes(text, "f", column)
    return [F(size, items.capacity) for size in items.sizes]


@pytest.mark.parametrize(
    "text",
    [
        "0.5\n0.25\n0.25\n1\n",
        ".5 1/4\r\n\r\n2.5e-1 1.0 # the last\r\n",
        "0.5,0.25,0.25,1",
        "[0.5, 0.25, 0.25, 1]",
        "0,5\n0,25\n0,25\n1,00",
        "0,5;0,25;0,25;1",
        "Parcels of 2026\n\nSize\n0.5\n0.25\n0.25\n1",
        "id,size\n1,0.5\n2,0.25\n,\n3,0.25\n4,1",
        'Parcels\nSIZE;name\n0,5;"a;b"\n0,25;c\n0,25;d\n1;e',
        "0.5 2x0.25 1",
        "1×(0.5 0.25, 0.25) 1",
    ],
)
def test_sizes_as_people_write_them(text):
    assert sizes(text) == [F(1, 2), F(1, 4), F(1, 4), 1]


def test_a_named_column():
    assert read_array("id;value\n1;1,5\n2;2,250\n").values == [F(3, 2), F(9, 4)]
    assert sizes("id item_size\n7 0.5\n", "Item Size") == [F(1, 2)]
    assert sizes("size\tWeight\n7\t0.5\n", "weight") == [F(1, 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5\n\n1.5", "f, line 3: a size must be above 0 and at most 1, not 1.5"),
        ("0.5 0", "not 0"),
        ("-0.5", "not -0.5"),
        ("0.5\nabc", "line 2: .* not 'abc'"),
        ("O.5\n0.5", "line 1: .* not 'O.5'"),
        ("NaN\n0.5", "line 1"),
        ("0.5\n1,1", "line 2: is 1,1 one number or several"),
        ("a,b\n0.1,0.2", "line 1: this is a table"),
        ("id,size\n1,0,5", "more cells than the header"),
        ("id,size\n1,1\n2,0,5", "line 3: more cells"),
        ("id,size\n1,0.5\n2,", "line 3: expected one number"),
        ("3x(0.5 0.2", "line 1"),
        ("0x0.5", "count above 0"),
        ("99999999999x0.5", "more than 10,000,000"),
        ("size\n", "no numbers"),
    ],
)
def test_sizes_that_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        sizes(text)


@pytest.mark.parametrize("text", ["-1 200 300", "-1,200,300", "value\n−1\n200\n3e2"])
def test_arrays(text):
    assert read_array(text).values == [-1, 200, 300]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n5\n3", "line 3: the array is not sorted: 3 comes after 5"),
        ("1,2\n3,4", "one number or several"),
        ("1,2 3,4", "one number or several"),
        ("0\n1,000,000", "one number or several"),
    ],
)
def test_arrays_that_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_array(text)
