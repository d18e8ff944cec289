import csv
import io
import random

import pytest

from lutui import traces

KEYS = ["café", "007", "7", "NA", "null", "café", "007"]


def table(separator=",", header="time key size", quote=""):
    rows = [header.split()] if header else []
    rows += [[str(time), quote + key + quote, "10"] for time, key in enumerate(KEYS)]
    return "".join(separator.join(row) + "\n" for row in rows)


CLEAN = table()
COLUMN = "".join(key + "\n" for key in KEYS)
SAME = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": table("\t").replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": table(";").replace("10", "1,5"),
    "pipes": table("|"),
    "spaces": table(" "),
    "aligned": table("  \t "),
    "padded": table(", ", quote='"'),
    "quoted": table(quote='"'),
    "blank rows": "\n \n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Requests in March\n" + CLEAN,
    "padded title": "Items,,\n,,\n" + CLEAN,
    "title with commas": "Requests, March, 2025\n" + CLEAN,
    "title that names a key": "Page views report\n" + table(" "),
    "comments": "# made today\n\n# by a, b, c\n" + CLEAN,
    "header in a comment": "# made today\n# " + CLEAN,
    "header after a hash": "#" + table(" "),
    "markdown": table(" | ").replace("size\n", "size\n:---|---|---\n"),
    "sep line": "sep=;\n" + table(";"),
    "no final newline": CLEAN[:-1],
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "upper case": table(header="TIME URL SIZE"),
    "spelled-out name": table(header="time Item_ID size"),
    "repeating id": table(header="time id size"),
    "pandas index": ",key\n" + "".join(f"{i},{key}\n" for i, key in enumerate(KEYS)),
    "joined files": CLEAN.replace("3,NA", "\ufefftime,key,size\n3,NA"),
    "cell of two lines": CLEAN.replace("NA,10", 'NA,"1\n0"'),
    "column": COLUMN,
    "column with header": "Key\n" + COLUMN,
    "column with title": "Requests in March\nkey\n" + COLUMN,
    "column with sep line": "sep=,\nkey\n" + COLUMN,
    "quoted column": "".join(f'"{key}"\r\n' for key in ["key", *KEYS]),
    "padded column": COLUMN.replace("\n", " \n\n "),
    "column with empty neighbour": COLUMN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_files_as_people_save_them_give_the_same_keys(keys, content):
    assert keys(content) == KEYS


@pytest.mark.parametrize(
    "lines",
    [
        ["the", "key", "is", "the", "key"],
        ["New York", "Paris", "San Jose", "Rio de Janeiro"],
        ["/a,b", "/c", "/d", "/e;f"],
        ["station", "1", "2"],
        ['"exact phrase" search', 'a 5" disk', "plain"],
        ["#tag", "a", "[b]", "{c}", "#tag"],
        ["#a", "#b"],
        ["file manager", "page speed", "file manager", "red shoes", "red hat"],
        ["iphone 15", "pixel 8", "galaxy 24"] * 3,
        ["best phone 2024", "best laptop 2023", "best phone 2024", "best tv"] * 3,
        ["2001:db8::1", "2001:db8::2", "2001:db9::3", "2001:db8::4"],
        ["red shoes", "red hat", "blue shoes", "blue hat", "red hat"],
        ["iphone 15 case", "tv", "best phone 2024", "how to boil 2 eggs", "iphone 15", "tv"],
        ["std::map", "std::vector", "File::open", "std::map"],
        ["user:1:cart", "user:2:cart", "user:3:name", "user:4:cart"],
        [f"user:{i * 7 % 12}:{['cart', 'name'][i % 2]}" for i in range(30)],
        [f"app:user:{i}" for i in range(30)],
        ["[a]", "[b]"],
    ],
)
def test_lines_that_are_no_table_are_keys(keys, lines):
    assert keys("\n".join(lines)) == lines


def test_columns_by_name_or_number(keys):
    assert keys(CLEAN, column="SIZE") == keys(CLEAN, column=3) == ["10"] * 7
    assert keys(table(header=""), column=2) == KEYS
    assert keys(table(header="when what bytes"), column=2) == KEYS
    assert keys("station\n1\n2\n", column="station") == ["1", "2"]


def test_a_title_with_a_number_above_a_table_with_no_header(keys):
    rows = "".join(f"{key},2024-01-02 03:04:0{i},{i},x\n" for i, key in enumerate(KEYS))
    assert keys("Export,March,2024\n" + rows, column=1) == KEYS


def test_header_can_be_overridden(keys):
    assert keys("key\na\n", header=False) == ["key", "a"]
    assert keys("station\na\nkey\nb\n", header=True) == ["a", "key", "b"]
    assert keys("who,what\nann,x\nbob,y\n", column=2, header=True) == ["x", "y"]


def test_format_lines_takes_lines_as_they_are(keys):
    assert keys('a,"b\n"c",d\n', format="lines") == ['a,"b', '"c",d']


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (table(header="a b c"), {}, "--column: 1 a (0, 1, 2); 2 b (café, 007, 7); 3 c (10)"),
        (table(header="url path c"), {}, "which column"),
        ("id,name\n1,a\n2,a\n", {}, "which column"),
        ("page 1\npage 2\npage 1\n", {}, "--format lines"),
        ("who,what\nann,x\nbob,y\n", {"column": 2}, "--header or --no-header"),
        (CLEAN, {"column": "nope"}, "no column 'nope'; it has 1 time"),
        (CLEAN, {"column": 0}, "no column '0'"),
        (CLEAN.replace("NA", '"NA'), {}, "line 5: an unclosed quote"),
        (table(header="").replace("NA", '"NA'), {"column": 2}, "line 4: an unclosed quote"),
        (CLEAN.replace("NA", '"NA').replace("null", 'null"'), {}, "line 5: an unclosed quote"),
        (COLUMN.replace("NA", '"NA'), {}, "line 4: an unclosed quote"),
        (CLEAN + "8", {}, "line 9: 1 column where the table has 3, and no key"),
        (table(header="") + "8,a\n", {}, "--column: 1 (0, 1, 2); 2 (café, 007, 7). Or"),
        (CLEAN.replace("NA", "N,A"), {}, "line 5: 4 columns"),
        ("time,key\n", {}, "has no requests"),
    ],
)
def test_refusals_name_the_cause(refusal, content, options, cause):
    assert cause in refusal(content, **options)


@pytest.mark.parametrize(
    ("content", "options", "sign"),
    [
        (CLEAN + "8,a", {}, "rows differ in length, first at line 9"),
        ("# keys\na\n# more\nb\n", {}, "not only at the top"),
        ("route\n/a\n/b\n/c\n/a\n", {}, "'route', is unlike the others"),
        ("0\na\nb\nc\na\n", {}, "'0', is unlike the others"),
        ("/a.css\n/b\n", {"ignore": ["*.css"]}, "'*.css' left nothing out"),
        ("".join(f"k{i % 99}\n" for i in range(100)), {}, "hardly any key repeats"),
        ("product\n" + "mug\ntea\n" * 20, {}, "'product', is unlike the others"),
        ("0\n" + "".join(f"{i * i % 97 + 2}\n" for i in range(70)), {}, "--header"),
        ("key,n\na,1\nb,1\nc,1\ntotal,3\n", {}, "--ignore total"),
        ("key,n\n" + "a,1\nb,1\n" * 20 + "summe,40\n", {}, "--ignore summe"),
        ("day,url\n1,/a\n2,/b\n3,/c\nAll,3\n", {}, "--ignore 3"),
    ],
)
def test_likely_misreadings_are_pointed_out(save, content, options, sign):
    (warning,) = traces.read_with_report(save(content), **options)[1].warnings
    assert sign in warning


@pytest.mark.parametrize("content", [*SAME.values(), "0\n1\n2\n1\n3\n", "/\n/a\n/b\n/a\n/c\n"])
def test_ordinary_first_and_last_keys_are_not_pointed_out(save, content):
    assert not any("unlike" in sign for sign in traces.read_with_report(save(content))[1].warnings)


def test_lines_that_hardly_repeat_are_asked_about(keys, refusal):
    lines = [f"took {t}ms: fetch of entry/{t % 3}" + (" again" if t % 2 else "") for t in range(12)]
    content = "\n".join(lines)
    assert "hardly any line repeats; --pattern REGEX or --column N" in refusal(content)
    assert keys(content, column=5) == keys(content, pattern=r"entry/\d")
    assert keys(content, format="lines") == keys(f"key\n{content}") == lines
    assert keys("\n".join(lines * 2)) == lines * 2


def test_the_numbers_that_pandas_heads_columns_with_are_no_request(keys):
    assert keys(",0\n0,7\n1,5\n", column=2) == ["7", "5"]
    assert keys("0,1\na,0.5\nb,0.1\n", column=1) == ["a", "b"]
    assert keys("0,1\n1,5\n2,1\n", column=2) == ["1", "5", "1"]


def test_every_line_is_accounted_for(save):
    content = "\nMy title\n\ntime,key\n1,a\n\n2,\n3,*\n4,b\n5,*\n"
    trace, report = traces.read_with_report(save(content), ignore=["*"])
    assert list(trace.names) == ["a", "b"]
    assert report.skipped == {
        "blank": (3, 1),
        "of title": (1, 2),
        "without a key": (1, 7),
        "ignored as '*'": (2, 8),
    }


def test_limit_counts_requests_and_trims_the_list(save):
    trace, report = traces.read_with_report(save("a\n*\nb\nc\n*\n"), limit=2, ignore="*")
    assert (list(trace.names), len(trace)) == (["a", "b"], 2)
    assert report.skipped == {"ignored as '*'": (1, 2)}


@pytest.mark.parametrize("seed", range(24))
def test_large_tables_read_as_they_were_written(keys, small_chunks, seed):
    rng = random.Random(seed)
    separator = ",;\t "[seed % 4]
    odd = ["a,b", 'say "x"', " padded ", "é上", "a;b", "key", "x y", "'", "\\"]
    notes = ["", "two\nlines", '5" disk', "a,b", ", "]
    expected, file = [], io.StringIO()
    quoting = csv.QUOTE_ALL if seed % 3 == 0 else csv.QUOTE_MINIMAL
    writer = csv.writer(file, delimiter=separator, quoting=quoting)
    writer.writerow(["time", "key", "note"])
    for time in range(1200):
        key = rng.choice(odd) if rng.random() < 0.01 else str(rng.randrange(300))
        note = rng.choice(notes) if rng.random() < 0.01 else "n"
        if not note and separator == " ":  # spaces cannot set an empty cell apart
            note = "n"
        writer.writerow([time, key, note])
        expected.append(key.strip())
        if rng.random() < 0.003:
            file.write("\r\n")
    content = file.getvalue().encode(["utf-8", "utf-16"][seed // 4 % 2])
    assert keys(content) == expected


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ('1,"a,2', "line 502: an unclosed quote"),
        ('1,"a"b,2', "line 502: an unclosed quote"),
        ("1\n1,a,2,3,4", "line 502: 1 column"),
        ("1,a,2,3\n1,a", "line 502: 4 columns"),
        ("1,a\0,2", "line 502: a NUL"),
    ],
)
def test_faults_deep_in_a_large_table_are_found(refusal, small_chunks, fault, cause):
    rows = "1,a,2\n" * 500
    assert cause in refusal(f"time,key,size\n{rows}{fault}\n{rows}")


def test_stray_quotes_lose_no_rows_of_a_large_table(keys, small_chunks):
    rows = "a,1\n" * 500
    assert keys(f'key,size\n{rows}b,5"\nc,1\nd,6"\n{rows}')[499:504] == list("abcda")


def test_large_lists_start_in_order_of_first_appearance(save, small_chunks):
    rng = random.Random(0)
    lines = [str(rng.randrange(2000)) for _ in range(5000)]
    trace = traces.read(save("\n".join([*lines, " 7 ", "*"])), ignore=["*"])
    assert list(trace.names) == list(dict.fromkeys([*lines, "7"]))


@pytest.mark.parametrize("odd", ['"a""b"', '"a" b "c"', '"x"y', ' "a"', '5" disk', 'a "b"'])
def test_a_large_quoted_tsv_reads_as_a_small_one(keys, request, odd):
    rows = '"1"\t"k"\n' * 300
    content = f'"time"\t"key"\n{rows}"2"\t{odd}\n{rows}'
    small = keys(content)
    request.getfixturevalue("small_chunks")
    assert keys(content) == small and small[299:302:2] == ["k", "k"]
