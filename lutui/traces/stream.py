"""A file or stdin, unpacked and handed out a chunk at a time, so that memory stays bounded."""

import bz2
import io
import lzma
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


def _unpacked(file: BinaryIO, compression: str | None) -> Iterator[bytes]:
    """The content in chunks, all full but the last."""
    if compression in ("gz", "zst"):
        from xopen import xopen

        file = xopen(file, "rb", format=compression, threads=0)
    if compression not in ("xz", "bz2"):
        yield from iter(lambda: file.read(CHUNK), b"")
        return
    # The standard readers of these two stop without a word at padding, or at a damaged stream.
    start = lzma.LZMADecompressor if compression == "xz" else bz2.BZ2Decompressor
    stream, chunk = start(), bytearray()
    while data := file.read(1 << 16):
        while data.strip(b"\0") if stream.eof else (data or not stream.needs_input):
            if stream.eof:
                stream, data = start(), data.lstrip(b"\0")
            chunk += stream.decompress(data, CHUNK - len(chunk))
            data = stream.unused_data
            if len(chunk) == CHUNK:
                yield bytes(chunk)
                chunk.clear()
    if not stream.eof:
        raise EOFError
    yield bytes(chunk)


class Stream:
    """`head` is the first chunk, for telling the format; `chunks` starts with it."""

    def __init__(self, name: str, file: BinaryIO, size: int, advance: progress.Advance) -> None:
        self.name, self.file, self._packed_size, self.advance = name, file, size, advance
        self._packed, self._size = _Counted(file), 0
        buffered = io.BufferedReader(self._packed)
        start = buffered.peek(8)
        self.compression = next((c for c, m in _COMPRESSIONS.items() if re.match(m, start)), None)
        self._unpacked = _unpacked(buffered, self.compression)
        self.head = self._read()
        self.large = len(self.head) == CHUNK  # enough to repay importing polars

    def chunks(self) -> Iterator[bytes]:
        yield self.head
        if self.large:
            yield from iter(self._read, b"")

    def _read(self) -> bytes:
        before = self._packed.count
        try:
            chunk = next(self._unpacked, b"")
        except Exception as error:  # each decompressor has error types of its own
            if not self.compression or isinstance(error, MemoryError):
                raise
            fault = "truncated" if isinstance(error, EOFError) else f"damaged ({error})"
            raise InputError(f"{self.name}: the {self.compression} archive is {fault}") from None
        self._size += len(chunk)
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
