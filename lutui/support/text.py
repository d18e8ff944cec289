"""Users' text, made safe to show."""

import os
import re
import shlex

WINDOWS = os.name == "nt"


def visible(text: str, limit: int | None = None) -> str:
    """Spell out control characters, and cut the result to `limit` characters."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    return text if limit is None or len(text) <= limit else text[: limit - 1] + "…"


def spreadsheet_safe(text: str) -> str:
    """A CSV cell that a spreadsheet will show, not run as a formula."""
    return "'" + text if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text


def shell_command(*words: object) -> str:
    """The words as a line to paste into this platform's shell."""
    return " ".join(map(_windows_word if WINDOWS else shlex.quote, map(str, words)))


def path_argument(path: str | os.PathLike[str]) -> str:
    """The path in a form that a command cannot take for an option."""
    name = os.fspath(path)
    return os.path.join(os.curdir, name) if name.startswith("-") else name


def _windows_word(word: str) -> str:
    """Quote a word for cmd and PowerShell alike.

    `list2cmdline` would leave `&`, `;` and `,` to the shell.
    """
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    return '"' + re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", word) + '"'


def counted(number: int, noun: str) -> str:
    """The number with its noun, as "1 item" or "2,000 items"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
