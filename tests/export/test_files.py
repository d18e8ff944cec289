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
from lutui.export import WRITERS, worked_example
from lutui.replay.explainer import QUOTE
from lutui.replay.run import Setup, course

MINE = Path(__file__).parents[2] / "examples" / "mine.py"


def rendered(path):
    return MarkdownIt().enable(["table", "strikethrough"]).render(path.read_text("utf-8"))


def table(path):
    rows = re.findall(r"<tr>(.*?)</tr>", rendered(path), re.S)
    cells = (re.findall(r"<td.*?>(.*?)</td>", row) for row in rows)
    return [[unescape(re.sub("</?strong>", "", cell)) for cell in row] for row in cells if row]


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


def test_captions_for_other_settings_say_so(export):
    assert "(Written for ε = 1/3.)" in export("a.md", "demo", "--eps", "1/2").read_text("utf-8")


def test_a_long_list_shows_its_front_and_the_request():
    def positions(request):
        return [at for at in request.steps[0].positions if at]

    trace = traces.generate("zipf:n=5000,m=30,s=0")
    example = worked_example(Setup(lambda seed: trace, algorithm="mtf").open(), 20, 30)
    for request in example.requests[1:]:
        (state,) = request.steps[0].lists
        assert len(state.items) <= 8 and positions(request)[:5] == [1, 2, 3, 4, 5]
        assert positions(request)[state.items.index(request.item)] == request.costs[0]
    assert all(len(write(example)) < 60_000 for write in WRITERS.values())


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
@pytest.mark.parametrize("source", ["awkward.jsonl", "scene-paid"])
def test_the_latex_compiles(export, awkward, source):
    line = ["pdflatex", "-halt-on-error", "-no-shell-escape", export("a.tex", source)]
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
