"""The real command, in a real terminal."""

import os
import re
import select
import struct
import subprocess
import sys
import time

import pytest

pty, fcntl, termios = map(pytest.importorskip, ["pty", "fcntl", "termios"])


def test_a_lecturer_steps_plays_the_adversary_and_is_asked_before_quitting(tmp_path):
    keyboard, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    env = {k: v for k, v in os.environ.items() if k not in ("LINES", "COLUMNS")}
    app = subprocess.Popen(
        [sys.executable, "-m", "lutui", "replay", "scene-rescue", "--algorithm", "mtf"],
        **dict.fromkeys(["stdin", "stdout", "stderr"], terminal),
        cwd=tmp_path,
        env=env | {"TERM": "xterm-256color"},
        start_new_session=True,
    )

    def press(keys, expected):
        os.write(keyboard, keys.encode())
        output, deadline = b"", time.monotonic() + 120  # only so that a hang ends
        while expected not in re.sub(r"\x1b\[[\d;]*m", "", output.decode(errors="replace")):
            assert time.monotonic() < deadline, output
            if select.select([keyboard], [], [], 0.1)[0]:
                output += os.read(keyboard, 2**16)

    try:
        press("", "Every request is for the last item")
        press("\x1b[C", "pig is requested. MTF finds it at position 12 and pays 12")
        press("a", "Request 2")
        press("\r", "(unsaved)")
        press("q", "You would lose 1 played request.")
        press("\r", "scene.jsonl")
        press("\r", "\x1b[?1049l")  # the terminal gets its own screen back
        assert app.wait(120) == 0
        assert (tmp_path / "scene.jsonl").read_text().count("\n") == 3
    finally:
        app.kill()
        os.close(keyboard)
        os.close(terminal)
