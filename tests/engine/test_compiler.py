"""These start fresh processes, because the kernel cache is what outlives one."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lutui

RUN = ["-m", "lutui", "run", "--generate", "zipf:m=6000", "--json", "--algorithms"]


@pytest.fixture
def python(tmp_path):
    def start(*args, cache=tmp_path / "cache", **variables):
        env = os.environ | {"NUMBA_CACHE_DIR": str(cache)} | variables
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, *args], cwd=tmp_path, env=env, **pipes)

    return start


def results(process):
    out, err = process.communicate()
    assert process.returncode == 0, err
    return json.loads(out)["results"], "Compiling" in err


def test_kernels_cached_by_separate_runs_do_not_mix(python):
    first_runs = [python(*RUN, name) for name in ("mtf", "transpose", "mtf")]
    (mtf, compiled), (transpose, _), (again, compiled_again) = map(results, first_runs)
    assert (compiled or compiled_again) and mtf == again
    assert results(python(*RUN, "mtf,transpose")) == (mtf | transpose, False)


def test_an_edit_to_a_callee_is_not_hidden_by_the_cache(python, tmp_path):
    shutil.copytree(Path(lutui.__file__).parent, tmp_path / "lutui")  # the working folder wins
    before, _ = results(python(*RUN, "frequency"))
    rule = tmp_path / "lutui" / "engine" / "rule.py"
    rule.write_text(rule.read_text("utf-8").replace(">= weight", "> weight"), "utf-8")
    assert results(python(*RUN, "frequency"))[0] != before


def test_damaged_kernels_are_compiled_again(python, tmp_path):
    rules = "mtf,transpose,frequency,bit"
    whole, _ = results(python(*RUN, rules))
    paths = sorted(path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    cut, _, holed, *_ = (path.read_bytes() for path in paths)
    damaged = cut[: len(cut) // 2], b"", holed[:600] + bytes(2000) + holed[2600:], cut
    for path, data in zip(paths, damaged):  # noqa: B905  (any further files stay whole)
        path.write_bytes(data)
    assert results(python(*RUN, rules)) == (whole, True)
    assert results(python(*RUN, rules)) == (whole, False)


@pytest.mark.slow
def test_first_runs_for_other_processors_and_widths_share_no_file(python, tmp_path):
    def run(n, **variables):
        spec = f"zipf:n={n},m=6000"
        return python(*RUN, "mtf", "--generate", spec, **variables)

    def every():
        return [*map(results, [run(20), run(70_000), run(20, NUMBA_CPU_NAME="generic")])]

    first = every()
    assert first[0] == first[2] and all(compiled for _, compiled in first)
    assert sum(path.is_file() for path in (tmp_path / "cache").rglob("*")) == 3
    assert every() == [(costs, False) for costs, _ in first]


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_it_runs_where_the_cache_is_full(python, tmp_path):
    limited = (
        "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100));"
        "runpy.run_module('lutui', run_name='__main__')"
    )
    assert results(python("-B", "-c", limited, *RUN[2:], "mtf"))[0]["mtf"]["cost"] > 0
    assert not any(path.is_file() for path in (tmp_path / "cache").rglob("*"))


def test_it_runs_where_no_cache_can_be_written(python, tmp_path):
    (tmp_path / "file").touch()
    assert results(python(*RUN, "mtf", cache=tmp_path / "file" / "cache"))[0]["mtf"]["cost"] > 0


@pytest.mark.parametrize(
    ("args", "unwanted"),
    [(["--help"], {"numpy", "rich", "textual"}), (["run", "zipf"], {"numba", "polars", "textual"})],
)
def test_small_commands_import_nothing_heavy(python, args, unwanted):
    process = python("-X", "importtime", "-m", "lutui", *args)
    imported = {line.split("|")[-1].strip() for line in process.communicate()[1].splitlines()}
    assert process.returncode == 0 and "click" in imported
    assert not imported & unwanted


def test_no_edit_to_the_package_is_hidden_by_the_cache(python, tmp_path):
    shutil.copytree(Path(lutui.__file__).parent, tmp_path / "lutui")
    results(python(*RUN, "mtf"))
    path = tmp_path / "lutui" / "engine" / "coins.py"
    path.write_text(path.read_text("utf-8").replace("2**53", "2**60"), "utf-8")
    assert results(python(*RUN, "mtf"))[1]


def test_a_constant_from_outside_the_package_counts_too(python, tmp_path):
    (tmp_path / "script.py").write_text(
        "from constants import STEP\n"
        "from lutui.engine.compiled import fast\n"
        "print(fast(lambda x: x + STEP)(1))\n"
    )
    for step in (1, 20):
        (tmp_path / "constants.py").write_text(f"STEP = {step}")
        assert python("script.py").communicate()[0] == f"{1 + step}\n"
