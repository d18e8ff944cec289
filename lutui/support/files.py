"""Turning bytes into text, writing a file whole or not at all, and digests of source code."""

import errno
import hashlib
import io
import math
import os
import re
import shutil
import signal
import sys
import threading
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

from lutui.support.errors import InputError
from lutui.support.text import WINDOWS, visible

PathLike = str | os.PathLike[str]

ENCODINGS = ["utf_8", "utf_16", "cp1252"]

_ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
_drafts: set[Path] = set()


def encoding_of(data: bytes, name: str) -> str:
    """The encoding of a text file: UTF-8, UTF-16 or Windows-1252, as editors save it."""
    from charset_normalizer import from_bytes

    # Keys need not look like a language, so the first encoding that fits beats the likeliest.
    fits = from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not fits:
        raise InputError(f"{name} is binary, or text that is not UTF-8, UTF-16 or Windows-1252")
    return min((fit.encoding for fit in fits), key=ENCODINGS.index)


def decode(data: bytes, name: str) -> str:
    """The text of the file called `name`, without its byte-order mark."""
    return data.decode(encoding_of(data, name)).removeprefix("\ufeff")


def check_outputs(
    outputs: Sequence[PathLike], inputs: Iterable[PathLike] = (), force: bool = True
) -> None:
    """Refuse, before the work, outputs that cannot be written or that would replace something.

    `force` lets an output replace an old file, but never an input or another output.
    """
    if not any(_is_file(path, stream=1) for path in outputs):
        inputs = ()  # finding them may mean loading a user's model
    read: dict[Hashable, PathLike] = {}
    for path in inputs:
        if _is_file(path, stream=0):
            read.setdefault(_identity(path, stream=0), path)
    written: dict[Hashable, PathLike] = {}
    for path in outputs:
        identity, stream = _identity(path, stream=1), _standard_stream(path)
        if identity in read:
            raise InputError(f"cannot write {path}: it is the input {read[identity]}")
        if identity in written and identity != _identity(os.devnull):
            raise InputError(f"{written[identity]} and {path} are one file; give each its own")
        written[identity] = path
        if stream is None and not _is_device(path):
            with _blaming(path), _draft_for(path):
                if os.path.exists(path) and not force:
                    raise InputError(f"{path} already exists; add --force to replace it")


def check_folder(path: PathLike) -> None:
    """Refuse a folder that can be neither written to nor made. Makes nothing."""
    folder = Path(path).absolute()
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    with _blaming(path), _draft_for(nearest / os.urandom(6).hex()):
        pass


@contextmanager
def writing(path: PathLike, mode: str = "w") -> Iterator[IO[Any]]:
    """Open `path` (`-` is stdout) as "w" or "wb". A file changes only if the block succeeds."""
    with _blaming(path):
        if (stream := _standard_stream(path)) is not None:
            sys.stdout.flush()
            with _opened(stream, mode) as file:
                yield file
        elif _is_device(path):
            with _opened(path, mode) as file:
                yield file
        else:
            with _draft_for(path) as draft:
                with _opened(draft, mode) as file:
                    yield file
                draft.replace(os.path.realpath(path))


def is_closed_pipe(error: OSError) -> bool:
    """Whether the reader has gone, as `head` does. Windows calls that an invalid argument."""
    invalid = error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (WINDOWS and invalid)


@contextmanager
def leaving_no_drafts() -> Iterator[None]:
    """Meanwhile a signal to end removes every thread's drafts first. For the main thread."""

    def end(number: int, frame: object) -> None:
        for draft in list(_drafts):
            with suppress(OSError):
                draft.unlink()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    in_main = threading.current_thread() is threading.main_thread()
    ours = [number for number in _ENDINGS if in_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in ours:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _draft_for(path: PathLike) -> Iterator[Path]:
    """An empty file that can take the place of `path`, or of the file that it links to."""
    if not os.path.basename(path):
        raise InputError(f"cannot write {os.fspath(path)!r}: give a file's name")
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".lutui-{os.urandom(6).hex()}.part")
    with leaving_no_drafts():
        _drafts.add(draft)
        try:
            draft.touch(exist_ok=False)
            with suppress(FileNotFoundError):
                target.open("r+b").close()  # fails on a read-only file, which a rename would not
                shutil.copymode(target, draft)
            yield draft
        finally:
            with suppress(OSError):
                draft.unlink()
            _drafts.remove(draft)


@contextmanager
def _blaming(path: PathLike) -> Iterator[None]:
    """Turn an `OSError` into a one-line "cannot write" error that names the path."""
    try:
        yield
    except OSError as error:
        if is_closed_pipe(error):
            raise
        reason = error.strerror or error
        if isinstance(error, FileNotFoundError):
            reason = f"there is no folder {Path(path).parent}"
        raise InputError(f"cannot write {path}: {reason}") from None


class _TerminalText(io.TextIOWrapper):
    """Spells out control characters, which a terminal would obey."""

    def write(self, text: str) -> int:
        super().write("\n".join(map(visible, re.split("\r?\n", text))))
        return len(text)


def _opened(where: PathLike | int, mode: str) -> IO[Any]:
    """Open a path or a descriptor for writing. Text is UTF-8, and made safe for a terminal."""
    file = open(where, "wb", closefd=not isinstance(where, int))  # noqa: SIM115
    if "b" in mode:
        return file
    return (_TerminalText if file.isatty() else io.TextIOWrapper)(file, "utf-8", newline="")


def _is_file(path: PathLike, stream: int) -> bool:
    """Whether the path is a regular file. `-` stands for the descriptor `stream`."""
    return os.path.isfile(stream if os.fspath(path) == "-" else path)


def _is_device(path: PathLike) -> bool:
    """Whether the path is a device or a pipe, which is written to and not replaced."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def _identity(path: PathLike, stream: int = 1) -> Hashable:
    """A value that is equal for all names of one file, made yet or not. `-` is `stream`."""
    dash = os.fspath(path) == "-"
    with suppress(OSError):
        status = os.stat(stream if dash else path)
        if status.st_ino:  # Windows has only zero for pipes, consoles and some network drives
            return status.st_dev, status.st_ino
    if dash:
        return stream
    name = os.path.realpath(path)
    return name.casefold() if WINDOWS or sys.platform == "darwin" else name


def _standard_stream(path: PathLike) -> int | None:
    """The descriptor behind `-`, /dev/stdout or /dev/stderr, which may be a redirected file."""
    return next((n for n in (1, 2) if _identity(path) == _identity("-", stream=n)), None)


@cache
def source_digest(module: str = "lutui") -> bytes:
    """A digest of the source of the module's whole package, or of its one file if it has none."""
    top = sys.modules.get(module.partition(".")[0])
    folders = map(Path, getattr(top, "__path__", ()))
    files = sorted((file for folder in folders for file in folder.rglob("*.py")), key=Path.as_posix)
    digest = hashlib.sha256()
    try:
        for file in files or [Path(getattr(top, "__file__", None) or "")]:
            digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    except OSError:  # nothing would show an edit, so nothing may be used again
        return os.urandom(32)
    return digest.digest()
