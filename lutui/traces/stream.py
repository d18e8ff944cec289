"""A file or stdin, unpacked and handed out a chunk at a time, so that memory stays bounded."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

from lutui import progress
from lutui.errors import InputError
from lutui.spec import require
from lutui.traces import limits

CHUNK = 3_840_000  # under the longest line, and a whole number of 24-byte records

_COMPRESSIONS = {
    "gz": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9][1\x17]",
    "xz": rb"\xfd7zXZ",
    "zst": rb"\(\xb5/\xfd|[\x50-\x5f]\*M\x18",  # a frame, or a skippable one, as pzstd writes
}


class _Counted(io.RawIOBase):
    """Counts the bytes read."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.count = file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self.file.readinto(buffer)  # type: ignore[attr-defined]
        self.count += size
        return size


class Stream:
    """`head` is the first chunk, for telling the format; `chunks` starts with it."""

    def __init__(self, name: str, file: BinaryIO, size: int, advance: progress.Advance) -> None:
        self.name, self.file, self._packed_size, self.advance = name, file, size, advance
        self._packed = _Counted(file)
        self._unpacked: BinaryIO = (buffered := io.BufferedReader(self._packed))
        self._size = 0
        start = buffered.peek(8)
        self.compression = next((c for c, m in _COMPRESSIONS.items() if re.match(m, start)), None)
        if self.compression:
            from xopen import xopen

            self._unpacked = xopen(buffered, "rb", format=self.compression, threads=0)
        self.head = self._read()
        self.large = len(self.head) == CHUNK  # enough to repay importing polars

    def chunks(self) -> Iterator[bytes]:
        chunk = self.head
        while chunk:
            yield chunk
            chunk = self._read() if len(chunk) == CHUNK else b""

    def _read(self) -> bytes:
        before = self._packed.count
        try:
            chunk = self._unpacked.read(CHUNK)
        except EOFError:
            raise InputError(f"{self.name}: the {self.compression} archive is truncated") from None
        except Exception as error:  # each decompressor has error types of its own
            if not self.compression or isinstance(error, MemoryError):
                raise
            raise InputError(
                f"{self.name}: the {self.compression} archive is damaged ({error})"
            ) from None
        self._size += len(chunk)
        # bzip2 and xz stop without a word at a later stream that starts badly.
        whole = len(chunk) == CHUNK or not self.compression or not self._packed.read(1)
        require(whole, f"{self.name}: the {self.compression} archive is damaged before its end")
        ratio, packed = limits.MAX_UNPACKED_RATIO, max(self._packed_size, self._packed.count)
        so_far = "" if self._packed_size else " so far"
        require(
            self._size <= max(limits.FREE_UNPACKED_BYTES, ratio * packed),
            f"{self.name} unpacks to over {ratio:,} times its size{so_far}, "
            "past the limit; unpack it yourself, or use --limit",
        )
        self.advance(self._packed.count - before)
        return chunk


@contextmanager
def opened(path: str, name: str) -> Iterator[Stream]:
    """Open a path, or `-` for stdin, and show progress as it is read."""
    try:
        with ExitStack() as stack:
            file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            size = 0  # of a pipe
            if file.seekable():
                start = file.tell()
                size = file.seek(0, os.SEEK_END) - file.seek(start)
            advance = stack.enter_context(progress.task(f"Reading {name}", size or None))
            yield Stream(name, file, size, advance)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None
