"""Tables as database shells, R and pandas print them."""

import pytest

from lutui import traces

KEYS = ["/a", "/b c", "/a", "/d"]
ROWS = [("10:00 am", "ann", "/a"), ("10:01 am", "", "/b c"), ("", "bo", "/a"), ("noon", "x", "/d")]


def printed(top, shape, bottom="", header=("time", "who", "url"), rule=""):
    """A table with each row laid out by `shape`, whose fields are the three cells."""
    rows = [shape.format(*row) for row in (header, *ROWS)]
    return "\n".join([top, rows[0], rule, *rows[1:], bottom]).replace("\n\n", "\n")


BORDER, BOXED = "+----------+-----+------+", "| {:8} | {:3} | {:4} |"
MYSQL = printed(BORDER, BOXED, BORDER, rule=BORDER)
COLUMNS = printed("", "{:8} {:3} {:4}", rule="-------- --- ----")
ONE = printed("", " {2}", rule="------")
BOX = "│ {:8} │ {:3} │ {:4} │"
PRINTED = {
    "mysql": f"mysql> select * from hits;\n{MYSQL}\n4 rows in set, 1 warning (0.00 sec)\n",
    "hive": f"{MYSQL}\n4 rows selected (0.1 seconds)\n",
    "psql": printed("", " {:8} | {:3} | {}", "(4 rows)\n\nTime: 0.3 ms", rule="----+---+---"),
    "psql unaligned": printed("", "{}|{}|{}", "(4 rows)"),
    "psql unaligned, one column": printed("", "{2}", "(4 rows)"),
    "psql in German, one column": f"Timing is on.\n{ONE}(4 Zeilen)\n",
    "sqlite box": printed("┌───┬───┬───┐", BOX, "└───┴───┴───┘", rule="├───┼───┼───┤"),
    "duckdb": printed("┌───┐", BOX, "└───┘\n  4 rows   3 columns", rule="│ a │ b │ c │\n├───┤"),
    "sql server": f"{COLUMNS}\n(4 rows affected)\n\nCompletion time: 2024-03-01T10:00:00\n",
    "sql server with commas": printed("", "{},{},{}", "\n(4 rows affected)", rule="---,---,---"),
    "oracle": f"{COLUMNS}\n4 rows selected.\n",
    "db2": f"{COLUMNS}\n  4 record(s) selected.\n",
    "wide characters": printed("", "{:8}  {:4}  {}", rule="--------  ----  ----").replace(
        "ann ", "東京"
    ),
    "grid": printed(BORDER, f"{BOXED}\n{BORDER}"),
    "fenced markdown": printed("```text", BOXED, "```", rule="|---|:-:|---|"),
    "r": '"who" "url"\n' + "".join(f'"{i}" "x" "{key}"\n' for i, key in enumerate(KEYS, 1)),
    "r with tabs": "who\turl\n" + "".join(f"{i}\tx\t{key}\n" for i, key in enumerate(KEYS, 7)),
    "pandas": "       time   url\n"
    + "".join(f"{i}  10:00 am  {k:>4}\n" for i, k in enumerate(KEYS)),
}


@pytest.mark.parametrize("content", PRINTED.values(), ids=PRINTED)
def test_a_printed_table_gives_its_keys(keys, save, content):
    assert keys(content) == keys(content, column="url") == KEYS
    assert not traces.read_with_report(save(content))[1].warnings


def test_every_line_of_a_box_is_accounted_for(save):
    assert traces.read_with_report(save(PRINTED["mysql"]))[1].skipped == {
        "of title": (1, 1),
        "of border or footer": (4, 2),
    }


@pytest.mark.parametrize("page", [MYSQL + "\n", COLUMNS, ONE], ids=["box", "columns", "one"])
def test_a_large_table_may_repeat_its_heading_on_each_page(keys, small_chunks, page):
    assert keys(page * 100 + "(400 rows)\n") == KEYS * 100


def test_a_rule_shows_a_header_with_any_name(keys):
    assert keys(ONE.replace("url", "thing")) == KEYS
    assert keys(COLUMNS.replace("url", "to"), column=3) == KEYS


@pytest.mark.parametrize("lines", [["a", "b", "---", "3 rows"], ["a", "---", "b", "a"]])
def test_a_list_keeps_keys_that_look_like_rules(keys, lines):
    assert keys("\n".join(lines)) == lines


def test_format_lines_keeps_rules_and_row_counts(keys):
    lines = ["thing", "-----", "a", "(2 rows)"]
    assert keys("\n".join(lines), format="lines") == lines


def test_a_table_that_was_cut_short_for_display_is_refused(refusal):
    assert "line 9" in refusal(f"{MYSQL}\nonly showing top 4 rows\n")


def test_a_header_is_not_shifted_by_a_time_with_a_space(refusal):
    rows = "".join(f"{i} /a 2024-03-01 10:00:0{i}\n" for i in range(5))
    assert "--column" in refusal("id url time\n" + rows)
