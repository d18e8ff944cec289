"""No command loses an input or an output, leaves a draft, or hands a terminal raw keys."""

import errno
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from lutui.support import files, text
from lutui.support.errors import InputError

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, signals and terminals")

KEYS = "key\n" + "a\nb\nc\nb\n" * 5
MINE = "class Mine:\n    def predict(self, request): pass\n    def serve(self, request): pass\n"
LUTUI = [sys.executable, "-m", "lutui"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in.csv").write_text(KEYS)
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "link.csv").symlink_to("in.csv")
    (tmp_path / "hard.csv").hardlink_to(tmp_path / "in.csv")
    (tmp_path / "mine.csv").symlink_to("mine.py")
    (tmp_path / "later.csv").symlink_to("a.csv")
    (tmp_path / "here").symlink_to(".")
    return tmp_path


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@posix
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run in.csv --steps in.csv", "it is the input in.csv"),
        ("run in.csv --schedule link.csv", "it is the input in.csv"),
        ("run link.csv --steps hard.csv", "it is the input link.csv"),
        ("run in.csv --algorithms mtf,mine.py:Mine --steps mine.py", "the input mine.py"),
        ("sweep in.csv -o here/in.csv", "it is the input in.csv"),
        ("sweep in.csv --store in.csv", "it is the input in.csv"),
        ("sweep in.csv --predictor mine.py:Mine -o mine.csv", "the input mine.py"),
        ("run in.csv --steps a.csv --schedule ./a.csv", "are one file"),
        ("run in.csv --steps later.csv --schedule here/a.csv", "are one file"),
        ("run in.csv --steps - --schedule /dev/stdout", "are one file"),
        ("sweep in.csv -o a.csv --store ./a.csv", "are one file"),
        ("run in.csv --schedule s.jsonl --steps missing/a.csv", "there is no folder missing"),
        ("run in.csv --schedule s.jsonl --steps here", "cannot write here"),
        ("run in.csv --schedule s.jsonl --steps in.csv/a", "cannot write in.csv/a"),
    ],
)
def test_bad_outputs_are_refused_before_anything_is_written(cli, folder, line, message):
    before = contents(folder)
    result = cli(*line.split(), "--force")
    assert result.status == 2 and message in result.err
    assert contents(folder) == before


@pytest.mark.parametrize("victim", ["model.csv", "weights.csv", "late.csv", "helper.py"])
def test_what_a_users_class_reads_is_an_input(cli, victim):
    Path("mine.py").write_text(
        "import helper\nMODEL = open('model.csv').read()\n"
        "class Mine:\n"
        "    def __init__(self, late): self.weights = open('weights.csv').read()\n"
        "    def predict(self, request): pass\n"
    )
    for name in ("model.csv", "weights.csv", "late.csv", "helper.py"):
        Path(name).write_text("1")
    mine = "--predictor", "mine.py:Mine:late=late.csv"
    result = cli("run", "--requests", "ab", *mine, "--steps", victim, "--force")
    assert "it is the input" in result.err and Path(victim).read_text() == "1"


@posix
def test_redirected_stdin_is_an_input(folder):
    with open(folder / "in.csv") as stdin:
        line = [*LUTUI, "run", "-", "--steps", folder / "in.csv", "--force"]
        assert subprocess.run(line, stdin=stdin, capture_output=True).returncode == 2
    assert (folder / "in.csv").read_text() == KEYS


def test_any_number_of_outputs_may_be_thrown_away(cli):
    assert cli("run", "--requests", "ab", "--steps", os.devnull, "--schedule", os.devnull)[0] == 0


def test_a_folder_for_witnesses_is_checked_before_the_search(cli):
    Path("file").touch()
    result = cli("verify", "fuzz", "--cases", 1, "--out", "file/folder")
    assert (result.status, result.out) == (2, "") and "cannot write file/folder" in result.err


@posix
def test_a_terminal_gets_control_characters_spelled_out():
    screen, terminal = os.openpty()
    with files.writing(os.ttyname(terminal)) as file:
        file.write("1,\x1b]0;title\x07\r\x9b\r\n")
    assert os.read(screen, 100) == rb"1,\x1b]0;title\x07\r\x9b" + b"\r\n"
    os.close(screen), os.close(terminal)


def test_a_pipe_gets_keys_as_they_are(cli):
    assert "a\x1b[2J" in cli("run", "--requests", "a\x1b[2J,b", "--steps", "-").out


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_draft(tmp_path, name):
    script = (
        "import signal, sys, lutui.support.files\n"
        f"with lutui.support.files.writing(sys.argv[1]): signal.raise_signal(signal.{name})"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "out"])
    assert (done.returncode, list(tmp_path.iterdir())) == (-signal.Signals[name], [])


def test_a_replay_command_runs_from_a_folder_named_like_an_option(cli):
    fuzz = cli(
        "verify", "fuzz", "--algorithm=pred", "--cases=30", "--workers=1", "--out=-w", "--json"
    )
    replay = next(claim["replay"] for claim in fuzz.json["claims"] if claim.get("replay"))
    assert cli(*shlex.split(replay)[1:]).status == 1


def test_windows_commands_are_quoted_for_its_shells(monkeypatch):
    monkeypatch.setattr(text, "WINDOWS", True)
    words = "lutui", r"out\a.jsonl", "R&D", "m.py:A:a=1,b=2", "my folder\\", 'a"b', ""
    quoted = r'''lutui out\a.jsonl "R&D" "m.py:A:a=1,b=2" "my folder\\" "a""b" ""'''
    assert text.shell_command(*words) == quoted


def test_files_without_inode_numbers_are_told_apart_by_name(tmp_path, monkeypatch):
    path, stat = tmp_path / "out", os.stat
    path.write_text("old")

    def numberless(*args, **options):
        status = stat(*args, **options)
        return os.stat_result((status.st_mode, 0, 0, *status[3:]))

    monkeypatch.setattr(os, "stat", numberless)
    monkeypatch.setattr(os, "fstat", numberless)
    with files.writing(path) as file:
        file.write("new")
    assert path.read_text() == "new"
    with pytest.raises(InputError, match="it is the input"):
        files.check_outputs([path], [path])


def test_windows_calls_a_closed_pipe_an_invalid_argument(monkeypatch):
    monkeypatch.setattr(files, "WINDOWS", True)
    with pytest.raises(OSError) as raised, files.writing("-"):
        raise OSError(errno.EINVAL, "Invalid argument")
    assert files.is_closed_pipe(raised.value)
    assert not files.is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "a?.csv"))
