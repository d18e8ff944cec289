import io
import subprocess
import sys

import pytest
from rich.cells import cell_len
from rich.console import Console

from lutui.render.table import field_lines, print_table


def printed(headings, rows, width=80, **options):
    """The table's lines, from a console that would read markup in a string."""
    out = Console(file=io.StringIO(), width=width, color_system=None)
    print_table(out, headings, rows, **options)
    return [line.rstrip() for line in out.file.getvalue().splitlines()]


def test_names_and_words_go_left_and_numbers_right():
    rows = [[7, "1,000", "slow"], [10, "–", "no"], [200, "", "ok"]]
    assert printed(["item", "requests", "note"], rows, title="Items") == [
        "",
        "Items",
        "item  requests  note",
        "────────────────────",
        "7        1,000  slow",
        "10           –  no",
        "200             ok",
    ]


def test_text_is_never_markup():
    text = "[b]:smile:\x1b[/]"
    lines = printed([text], [[text]], title=text)
    assert lines.count("[b]:smile:\\x1b[/]") == 3
    assert field_lines([("a", text), ("long", "")]) == "a     [b]:smile:\\x1b[/]\nlong"


@pytest.mark.parametrize("name", ["alg", "名前" * 30])
@pytest.mark.parametrize("width", [30, 47, 80, 120])
def test_a_wide_table_goes_on_below_and_breaks_no_number(name, width):
    numbers = [f"{1_000_000 + i:,}" for i in range(12)]
    lines = printed(["name", *"abcdefghijkl"], [[name, *numbers]], width)
    assert max(map(cell_len, lines)) <= width
    assert [word for word in " ".join(lines).split() if word[0].isdigit()] == numbers


def test_words_wrap_in_one_table():
    lines = printed(["name", "why"], [["alg", "it tosses coins " * 5]], width=30)
    assert sum(line.startswith("name") for line in lines) == 1
    assert " ".join(lines).count("coins") == 5


@pytest.mark.parametrize("command", ["--help", "advice ski --price 2 --days 2"])
def test_quick_commands_import_neither_rich_nor_numpy(command):
    line = [sys.executable, "-X", "importtime", "-m", "lutui", *command.split()]
    imports = subprocess.run(line, capture_output=True, check=True).stderr.split()
    assert b"lutui.render.table" in imports
    assert b"rich" not in imports and b"numpy" not in imports
