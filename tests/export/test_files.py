import json
import re
import shutil
import subprocess
import sys
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from lutui import traces
from lutui.algorithms import ALGORITHMS
from lutui.export import WRITERS, Handout
from lutui.replay.explainer import QUOTE
from lutui.replay.run import Setup, course

MINE = Path(__file__).parents[2] / "examples" / "mine.py"


def rendered(path):
    return MarkdownIt().enable(["table", "strikethrough"]).render(path.read_text("utf-8"))


def table(path):
    rows = re.findall(r"<tr>(.*?)</tr>", rendered(path), re.S)
    cells = (re.findall(r"<td.*?>(.*?)</td>", row) for row in rows)
    rows = ([unescape(re.sub("</?(strong|em)>", "", cell)) for cell in row] for row in cells)
    return [row for row in rows if row and row[2]]  # the others hold the panels


def test_a_table_of_move_to_front(export):
    assert table(export("a.md", "--requests", "abcc", "--algorithm", "mtf", "--from", 2)) == [
        ["Start", "", "MTF", "a b c", "", "", "1"],
        ["2: b", "", "MTF", "b a c", "b 2→1", "2", "3"],
        ["3: c", "", "MTF", "c b a", "c 3→1", "3", "6"],
        ["4: c", "", "MTF", "c b a", "", "1", "7"],
    ]


@pytest.mark.parametrize("algorithm", [*ALGORITHMS.entries, f"{MINE}:Halfway"])
@pytest.mark.parametrize("source", ["paid", "demo"])
def test_the_moves_give_the_lists_and_the_costs_are_those_of_run(cli, export, algorithm, source):
    options = source, "--limit", 25, "--cost-model", "partial"
    rows = table(export("a.md", *options, "--algorithm", algorithm, "--rival", "transpose"))
    orders, totals = {}, {}
    for _, _, label, order, moves, cost, total in rows:
        order = re.sub(r"\[.*?\]|\|", "", order)  # the items' states, and the blocks
        now = orders.setdefault(label, order.split())
        for name, start, end in re.findall(r"(\w+) (\d+)→(\d+)", moves):
            assert now.pop(int(start) - 1) == name
            now.insert(int(end) - 1, name)
        if re.search("more|reordered", moves):
            now[:] = order.split()
        totals[label] = totals.get(label, 0) + int(cost or 0)
        assert (now, totals[label]) == (order.split(), int(total))
    (paid,) = cli("run", *options, "--algorithms", algorithm, "--json").json["results"].values()
    run = Setup.of(source, algorithm=algorithm).open()
    assert totals[run.labels[run.primary]] == paid["cost"]


@pytest.mark.parametrize("scene", course())
def test_a_scene_has_the_apps_sentences_and_captions(export, scene):
    run, text = Setup.of(scene).open(), unescape(rendered(export("a.md", scene)))
    said = [
        run.explainer.sentence(cursor).replace(QUOTE, "")
        for cursor in run.cursors(1, len(run.trace))
    ]
    assert re.findall("<li>(.*)</li>", text) == said
    assert all(f"<p>{cue.note}</p>" in text for cue in run.scene.cues.values() if cue.note)


def test_an_exercise_is_its_solution_with_only_the_givens(export):
    options = "scene-rescue", "--rival", "bit,hedge"
    solution, sheet = export("a.md", *options), export("b.md", *options, "--exercise")
    assert table(sheet)[:5] == table(solution)[:5]
    for asked, answered in zip(table(sheet)[5:], table(solution)[5:], strict=True):
        given = 5 if asked[2] in ("PRED", "BIT", "hedge") else 3
        assert asked == answered[:given] + [""] * (7 - given)


@pytest.mark.parametrize("suffix", [".md", ".tex", ".svg"])
def test_an_exercise_tells_no_answer_in_words(export, suffix):
    options = "scene-thrifty", "--from", 10, "--to", 11
    solution = export(f"a{suffix}", *options).read_text("utf-8")
    sheet = export(f"b{suffix}", *options, "--exercise").read_text("utf-8")
    assert "away, with MTF" in solution and "away, with MTF" not in sheet and "Fill in" in sheet
    assert Setup.of("scene-thrifty").open().caption(11)[:20] not in sheet


def test_an_exercise_gives_the_prediction_and_the_coins_that_a_rival_needs(export):
    rows = table(export("a.md", "demo", "--algorithm", "mtf", "--rival", "alg", "--exercise"))
    assert {row[2] for row in rows} == {"MTF", "ALG", "PRED"}
    assert {row[1] for row in rows} == {"", "heads", "tails"}


def test_an_exercise_on_bit_gives_the_bits_that_its_solution_flips(export):
    options = "--requests", "abcd", "--algorithm", "bit"
    sheet = export("b.md", *options, "--exercise").read_text("utf-8")
    flipped = re.findall(r"([a-d])\[(\d)\]", table(export("a.md", *options))[-1][3])
    given = re.findall(r"turns out to be (\d)", sheet)
    assert dict(flipped) == {
        item: str(1 - int(bit)) for item, bit in zip("abcd", given, strict=True)
    }


@pytest.mark.parametrize("suffix", [".md", ".tex", ".svg"])
def test_files_carry_the_scenes_panels(export, suffix):
    text = export(f"a{suffix}", "scene-lower-randomized-2").read_text("utf-8")
    assert re.search(r"ant: 52\\?%;\s+bee: 48", text) and "5.22;" in text


def test_a_table_has_blocks_and_opt_with_the_potential(export):
    assert table(export("a.md", "scene-repair-i"))[1][3].startswith("ant bee cat | dog eel fox | ")
    written = export("b.md", "--requests", "abccb", "--algorithm", "mtf", "--rival", "opt")
    assert table(written)[-1][2::4] == ["OPT", "9"] and "Φ" in written.read_text("utf-8")


def test_a_course_follows_next_until_it_comes_round(export):
    for name, following in ("a", "b.jsonl"), ("b", "a.jsonl"):
        head = {"format": "lutui-trace", "version": 1, "title": name, "next": following}
        Path(f"{name}.jsonl").write_text(f'{json.dumps(head)}\n{{"item": "x"}}\n')
    html = rendered(export("a.md", "a.jsonl", "--course", "--algorithm", "transpose"))
    assert re.findall("<h1>(.*)</h1>", html) == ["List update, in 2 scenes", "a", "b"]
    assert "<h3>The problem</h3>" in html and "claimed" not in html and "<td>ALG</td>" not in html


@pytest.mark.parametrize("suffix", WRITERS)
def test_long_keys_stay_distinct(export, suffix):
    parts = ["alpha", "bravo", "delta"]
    Path("keys.txt").write_text("".join(f"{'/docs' * 9}/{part}{'/page' * 9}\n" for part in parts))
    text = export(f"a{suffix}", "keys.txt", "--algorithm", "mtf").read_text("utf-8")
    assert all(text.count(part) > 3 for part in parts)


def test_right_to_left_names_keep_their_places(export):
    Path("keys.txt").write_text("אב\nגד\n", "utf-8")
    last = table(export("a.md", "keys.txt", "--algorithm", "mtf"))[-1]
    assert last[3:5] == ["\u2068גד\u2069 · \u2068אב\u2069", "\u2068גד\u2069 2→1"]


def test_the_latex_is_fit_to_edit(export):
    text = export("a.tex", "scene-paid").read_text("utf-8")
    assert max(map(len, text.splitlines())) <= 100 and "allowbreak" not in text
    assert r"\requested{hen}" in text and "% Request 2\n" in text


def test_captions_for_other_settings_say_so(export):
    assert "(Written for ε = 1/3.)" in export("a.md", "demo", "--eps", "1/2").read_text("utf-8")


def test_a_long_list_shows_its_front_and_the_request():
    def positions(request):
        return [at for at in request.steps[0].positions if at]

    trace = traces.generate("zipf:n=5000,m=30,s=0")
    handout = Handout.of([Setup(lambda seed: trace, algorithm="mtf").open()], 20, 30)
    for request in handout.examples[0].requests[1:]:
        (state,) = request.steps[0].lists
        assert len(state.items) <= 8 and positions(request)[:5] == [1, 2, 3, 4, 5]
        assert positions(request)[state.items.index(request.item)] == request.costs[0]
    assert all(len(write(handout)) < 70_000 for write in WRITERS.values())


def test_users_text_stays_text_in_markdown(export, awkward):
    path, names, captions = awkward
    html = rendered(written := export("a.md", path))
    tags = {
        "h1",
        "h2",
        "h3",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "ul",
        "li",
        "strong",
        "pre",
        "code",
    }
    assert set(re.findall(r"<(\w+)", html)) == tags and html.count("<h1>") == 1
    assert all(name in table(written)[0][3] for name in names)
    assert all(f"<p>{line}</p>" in unescape(html) for text in captions for line in text.split("\n"))


def test_users_text_stays_text_in_a_figure(export, awkward):
    path, _, captions = awkward
    root = ElementTree.parse(export("a.svg", path)).getroot()
    assert {element.tag.partition("}")[2] for element in root} == {"title", "rect", "text"}
    assert captions[0] in " ".join(element.text or "" for element in root)


def test_a_figure_of_many_requests_has_the_start_and_the_end(cli):
    assert "the start and the end" in cli("export", "demo", "-o", "a.svg").err
    headings = re.findall(r">((?:Before|After) request \d+)", Path("a.svg").read_text("utf-8"))
    assert headings == ["Before request 1", "After request 80"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(
    "source", ["awkward.jsonl", "scene-list --course", "access --to 3", "scene-paid --exercise"]
)
def test_the_latex_compiles(export, awkward, source):
    line = ["pdflatex", "-halt-on-error", "-no-shell-escape", export("a.tex", *source.split())]
    done = subprocess.run(line, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-2000:]
    assert b"Overfull" not in done.stdout and b"Missing character" not in Path("a.log").read_bytes()


def test_users_text_stays_text_in_latex(export, awkward):
    text = export("a.tex", awkward[0]).read_text("utf-8")
    assert text.count(r"\end{document}") == 1 and r"\input" not in text and "^^" not in text
    assert r"100\%" in text and "\x1b" not in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("demo -o a.pdf", "must end in .html, .svg, .md, .tex"),
        ("demo -o kept.md", "already exists"),
        ("kept.md -o kept.md --force", "it is the input"),
        ("demo -o missing/a.md", "no folder"),
        ("demo -o a.md --to 81", "only 80 requests"),
        ("demo -o a.md --from 81", "only 80 requests"),
        ("demo -o a.md --from 5 --to 4", "is after"),
        ("access -o a.md --course", "needs a scene that has a next one"),
        ("scene-list -o a.md --course --to 3", "takes no --from or --to"),
        ("scene-list -o a.svg --course", "a figure is of one scene"),
        ("demo -o a.svg --exercise", "choose at most 12"),
        ("--generate zipf:n=31,m=5 -o a.md --exercise", "at most 30 items"),
        ("demo -o a.md --algorithm nobody", "nobody"),
        ("demo -o a.md --rival bad.py:Bad", "ZeroDivisionError"),
        ("--generate zipf:m=5000 -o a.html", "the limit is 1,000. Choose some, as with --from 1"),
    ],
)
def test_bad_input_writes_nothing(cli, options, message):
    Path("kept.md").write_text("a\nb\n")
    Path("bad.py").write_text("class Bad:\n    def serve(self, request):\n        1 / 0\n")
    result = cli("export", *options.split())
    assert result.status == 2 and message in result.err.splitlines()[-1]
    assert not list(Path().glob("a.*")) and Path("kept.md").read_text() == "a\nb\n"


def test_it_needs_no_terminal_and_never_imports_textual(tmp_path):
    line = [sys.executable, "-X", "importtime", "-m", "lutui", "export", "scene-good"]
    done = subprocess.run([*line, "-o", tmp_path / "a.html"], capture_output=True, check=True)
    assert b"lutui.export" in done.stderr and b"textual" not in done.stderr
