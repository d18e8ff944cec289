"""The docs' examples run, and what they point to exists."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """Each shell or Python block of a page, as its language and its text."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(cli, page):
    """A block that starts with `# name.py` is saved as that file, for later blocks to use."""
    for language, text in examples(page):
        if named := re.match(r"# (\w+\.py)\n", text):
            Path(named[1]).write_text(text, "utf-8")
        elif language == "python":
            exec(compile(text, str(page), "exec"), {"__name__": "example"})
        else:
            for line in re.findall(r"^lutui .*", text, re.M):
                expected = 1 if line.endswith("# exit 1") else 0
                result = cli(*shlex.split(line, comments=True)[1:])
                assert result.status == expected, f"{line}\n{result.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_and_folders_that_it_names_exist(page):
    in_the_repository = r"`((?:lutui|verifier|tests|benchmarks)/[\w/]*(?:\.py|/))[`:]"
    for path in re.findall(in_the_repository, page.read_text("utf-8")):
        assert (ROOT / path).exists(), path


def test_the_map_from_the_paper_names_real_functions_and_tests():
    text = (ROOT / "docs" / "mathematics.md").read_text("utf-8")
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("*.py"))
    places = re.findall(r"`([\w/]+\.py):(\w+)`", text)
    names = re.findall(r"`(test_\w+)`", text)
    assert places and names
    for path, name in places:
        assert re.search(rf"(def|class) {name}\b", (ROOT / path).read_text("utf-8")), name
    for name in names:
        assert f"def {name}(" in tests
