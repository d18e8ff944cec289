"""Users' text, made safe to show."""

import os
import re
import shlex
import unicodedata

WINDOWS = os.name == "nt"

# What shapes the writing around it, and has no look of its own: the soft hyphen, the joiners, the
# marks of direction, and the tags that spell a flag. Not so the overrides, which disguise text.
_SHAPING = re.compile("[\u00ad\u061c\u200c-\u200f\u2060\U000e0020-\U000e007f]")
_NEWER_EMOJI = range(0x1F000, 0x1FB00)  # than Python's tables may be


def visible(text: str, limit: int | None = None) -> str:
    """Spell out control characters, and cut the result to `limit` characters.

    A joiner or a mark of direction is spelled out only amid ASCII, where it would just hide.
    """
    if not text.isprintable():
        shaped = not _SHAPING.sub("", text).isascii()
        text = "".join(c if _is_text(c, shaped) else repr(c)[1:-1] for c in text)
    return text if limit is None or len(text) <= limit else text[: limit - 1] + "…"


def _is_text(character: str, shaped: bool) -> bool:
    """Whether a character may be shown as it is, in text that needs shaping or does not."""
    if _SHAPING.match(character):
        return shaped
    is_space = unicodedata.category(character) == "Zs"
    return character.isprintable() or is_space or ord(character) in _NEWER_EMOJI


def isolated(text: str) -> str:
    """The text, marked to keep its own direction if it has right-to-left letters.

    Unmarked, two Hebrew names in a row would change places, and so would the numbers after one.
    """
    right_to_left = any(unicodedata.bidirectional(c) in ("R", "AL", "AN") for c in text)
    return f"\N{FIRST STRONG ISOLATE}{text}\N{POP DIRECTIONAL ISOLATE}" if right_to_left else text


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
