import json
from pathlib import Path

import pytest

NAMES = [
    "</script><script>document.title='ran'</script>",
    "<img src=x onerror=alert(1)>",
    r"\input{missing} $x^2_#%&~",
    "a|b **c** `d` [e](f)",
    "名前 имя é 🙂",
    "--''\"\x1b[31m",
]
CAPTIONS = [
    "<!-- <b>bold</b> &amp; ${script} \\end{document} ^^5c 100% www.example.org",
    "# 1. | not | a table |\n---\n1. ε ≤ 1/2, naïve Ελληνικά 日本語",
]


@pytest.fixture
def awkward(cli):
    """A scene whose every text is markup somewhere: its path, its names and its captions."""
    head = {"format": "lutui-trace", "version": 1, "eps": "1/2", "items": NAMES}
    rows = [head | {"title": "</title> & {$_}", "note": CAPTIONS[0]}]
    rows += [{"item": name, "coin": True} for name in reversed(NAMES)]
    rows[2]["note"] = CAPTIONS[1]
    Path("awkward.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "awkward.jsonl", NAMES[1:-1], CAPTIONS


@pytest.fixture
def export(cli):
    def written(name, *options):
        result = cli("export", *options, "-o", name)
        assert result.status == 0, result.err
        return Path(name)

    return written
