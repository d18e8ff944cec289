"""A file or stdin, unpacked a chunk at a time, and as text in blocks of whole lines."""

import bz2
import codecs
import io
import lzma
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import BinaryIO, NamedTuple

import numpy as np

from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.files import encoding_of
from lutui.support.spec import require
from lutui.traces.keys import MAX_REQUESTS
from lutui.traces.report import ReadReport

# Past these, input is refused rather than left to exhaust memory.
MAX_LINES = 2 * MAX_REQUESTS  # those that are skipped included
MAX_BLANK_RUN = 2_000_000  # above the empty rows that a spreadsheet can add
MAX_LINE = 4_000_000  # bytes
# An archive may unpack to any size up to the first, and past it to this many times its own.
# A log of nothing but health checks, fifty a second, packs to about 1/1,200 with xz.
FREE_UNPACKED_BYTES = 1_000_000_000
MAX_UNPACKED_RATIO = 5_000

CHUNK = 3_840_000  # under the longest line, and a whole number of 24-byte records
SAMPLE = 300  # the lines or rows that a file is judged by
_HEAD = 200_000  # bytes that the format and the columns are told from
_ENCODING_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_BLANK = b" \t\n,;|"  # all that an empty row holds
_AS_BYTES = "--format bytes reads any file"
_CUT_LOG = r"If it is a log that was cut while being written, tr -d '\000' mends it"
_COMPRESSIONS = {
    "gz": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9][1\x17]",
    "xz": rb"\xfd7zXZ",
    "zst": rb"\(\xb5/\xfd|[\x50-\x5f]\*M\x18",  # a frame, or a skippable one, as pzstd writes
}


class _CountingReader(io.RawIOBase):
    """A file that counts the bytes read from it."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        size: int = self.file.readinto(buffer)  # type: ignore[attr-defined]
        self.count += size
        return size


def _unpacked(file: BinaryIO, compression: str | None) -> Iterator[bytes]:
    """A file's content, decompressed, in chunks that all have CHUNK bytes but the last."""
    if compression in ("gz", "zst"):
        from xopen import xopen

        file = xopen(file, "rb", format=compression, threads=0)
    if compression not in ("xz", "bz2"):
        yield from iter(lambda: file.read(CHUNK), b"")
        return
    # The standard readers of these two stop without a word at padding, or at a damaged stream.
    new_stream = lzma.LZMADecompressor if compression == "xz" else bz2.BZ2Decompressor
    stream = new_stream()
    chunk = bytearray()
    while data := file.read(1 << 16):
        while data or not (stream.eof or stream.needs_input):
            if stream.eof:
                if not (data := data.lstrip(b"\0")):  # only padding is left
                    break
                stream = new_stream()
            chunk += stream.decompress(data, CHUNK - len(chunk))
            data = stream.unused_data
            if len(chunk) == CHUNK:
                yield bytes(chunk)
                chunk.clear()
    if not stream.eof:
        raise EOFError
    yield bytes(chunk)


class Stream:
    """A file's bytes, decompressed if need be. `head` is the first chunk, to tell the format by."""

    def __init__(self, name: str, file: BinaryIO, size: int, advance: progress.Advance) -> None:
        self.name, self.file = name, file
        self._advance = advance
        self._packed = _CountingReader(file)
        self._packed_size = size  # 0 for a pipe
        self._unpacked_size = 0  # so far
        buffered = io.BufferedReader(self._packed)
        start = buffered.peek(8)
        self.compression = next((c for c, m in _COMPRESSIONS.items() if re.match(m, start)), None)
        self._unpacked = _unpacked(buffered, self.compression)
        self.head = self._next_chunk()
        self.large = len(self.head) == CHUNK  # enough to repay importing polars

    def chunks(self) -> Iterator[bytes]:
        """The whole content, starting with `head`. It can be read only once."""
        yield self.head
        if self.large:
            yield from iter(self._next_chunk, b"")

    def _next_chunk(self) -> bytes:
        """Read a chunk, or b"" at the end. A damaged or hugely expanding archive is refused."""
        before = self._packed.count
        try:
            chunk = next(self._unpacked, b"")
        except Exception as error:  # each decompressor has error types of its own
            if not self.compression or isinstance(error, MemoryError):
                raise
            fault = "truncated" if isinstance(error, EOFError) else f"damaged ({error})"
            raise InputError(f"{self.name}: the {self.compression} archive is {fault}") from None
        self._unpacked_size += len(chunk)
        packed = max(self._packed_size, self._packed.count)
        so_far = "" if self._packed_size else " so far"
        require(
            self._unpacked_size <= max(FREE_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed),
            f"{self.name} unpacks to over {MAX_UNPACKED_RATIO:,} times its size{so_far}, "
            "past the limit; unpack it yourself, or use --limit",
        )
        self._advance(self._packed.count - before)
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


class TextBlock(NamedTuple):
    """A run of whole lines."""

    line: int  # the number of its first line
    size: int  # in lines
    data: bytes  # UTF-8; every line ends in a line feed

    def lines(self) -> list[str]:
        """The lines of the block, as text."""
        return self.data.decode().split("\n")[:-1]

    def after(self, line: int) -> "TextBlock":
        """The part of the block that comes after line number `line`."""
        drop = min(line + 1 - self.line, self.size)
        if drop <= 0:
            return self
        return TextBlock(self.line + drop, self.size - drop, self.data.split(b"\n", drop)[-1])


class Text:
    """A `Stream` decoded as text, with its first lines at hand to tell the format by.

    `head` has the lines from number `start` on; those before it are blank or comments. `sample` has
    the first of them that are not blank, stripped.
    """

    def __init__(self, stream: Stream) -> None:
        self.name, self.large = stream.name, stream.large
        self.encoding: str | None = None  # until something other than ASCII is seen
        self._pieces = self._decode(stream)
        first = next(self._pieces)
        empty = "empty for megabytes" if self.large else "empty"
        require(bool(first.strip()), f"{self.name} is {empty}")
        blank = first.rfind(b"\n", 0, len(first) - len(first.lstrip())) + 1
        self.start = 1 + _count_lines(first[:blank])
        self.comments: list[str] = []
        self._begin_with(first[blank:])

    def drop_comments(self, report: ReadReport) -> None:
        """Move the leading `#` lines to `comments`, unless more such lines come further down."""
        found = re.match(rb"(?:#.*\n(?:[ \t,;]*\n)*+)++", self._first)
        rest = self._first[found.end() :] if found else b""
        if found and rest.strip() and b"\n#" not in b"\n" + rest:
            lines = found[0].decode().split("\n")[:-1]
            self.comments = [line for line in lines if line.startswith("#")]
            report.skip("of comment", len(self.comments), self.start)
            report.skip("blank", len(lines) - len(self.comments), None)
            self.start += len(lines)
            self._begin_with(rest)

    def _begin_with(self, first: bytes) -> None:
        """Take `first` as the start of the text, and set `head` and `sample` from it."""
        self._first = first
        self.head = self._first[:_HEAD].decode(errors="ignore").split("\n")
        if (self.large or len(self._first) > _HEAD) and len(self.head) > 1:
            self.head.pop()  # cut short
        self.sample = [line.strip() for line in self.head[:SAMPLE] if line.strip()]

    def pieces(self) -> Iterator[bytes]:
        """The text from line `start` on, as UTF-8, cut between any two characters."""
        return chain([self._first], self._pieces)

    def blocks(self, longest: int = MAX_LINE) -> Iterator[TextBlock]:
        """The text in blocks of whole lines. A line of over `longest` bytes is refused."""
        line = self.start
        length = blanks = 0  # of the unfinished line; blank lines in a row
        unfinished: list[bytes] = []
        for piece in self.pieces():
            self.refuse_binary(piece, line)
            end = piece.rfind(b"\n") + 1
            length += piece.find(b"\n") if end else len(piece)
            if length > longest:
                raise self.error(line, f"longer than the limit of {longest:,} bytes")
            if end:
                size = _count_lines(piece)
                blanks = 0 if piece.lstrip(_BLANK) else blanks + size
                if line + size > MAX_LINES:
                    raise self.error(line, f"more than the limit of {MAX_LINES:,} lines")
                if blanks > MAX_BLANK_RUN:
                    raise self.error(line, f"over {MAX_BLANK_RUN:,} blank lines in a row")
                yield TextBlock(line, size, b"".join([*unfinished, memoryview(piece)[:end]]))
                line += size
                length, unfinished = len(piece) - end, []
            unfinished.append(piece[end:])
        if length:
            yield TextBlock(line, 1, b"".join([*unfinished, b"\n"]))

    def error(self, line: int, message: str) -> InputError:
        """An error to raise, whose message names the file and the line."""
        return InputError(f"{self.name}, line {line}: {message}")

    def refuse_binary(self, piece: bytes, line: int) -> None:
        """Raise an error if the piece, which starts at this line, holds a NUL byte."""
        if (at := piece.find(0)) >= 0:
            line += _count_lines(piece[:at])
            raise self.error(line, f"a NUL byte, so this is a binary file; {_AS_BYTES}. {_CUT_LOG}")

    def _decode(self, stream: Stream) -> Iterator[bytes]:
        """The chunks as UTF-8 with line feeds. The first that is not ASCII decides the encoding."""
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        decoder = codecs.getincrementaldecoder("ascii")()
        plain = True  # so far, nothing has needed decoding
        for chunk in chain(stream.chunks(), [b""]):
            plain = plain and chunk.isascii() and b"\r" not in chunk
            if plain:
                yield chunk
                continue
            last = len(chunk) < CHUNK
            try:
                if self.encoding is None and not chunk.isascii():
                    encoding = encoding_of(chunk if last else _whole_characters(chunk), self.name)
                    self.encoding = _ENCODING_NAMES[encoding]
                    decoder = codecs.getincrementaldecoder(encoding)()
                piece = decoder.decode(chunk, last)
            except InputError as error:
                raise InputError(f"{error}; {_AS_BYTES}") from None
            except UnicodeError:
                raise InputError(
                    f"{self.name} starts as {self.encoding} text, but does not go on as that"
                ) from None
            # Files that were joined have byte-order marks in the middle too.
            yield newlines.decode(piece, last).replace("\ufeff", "").encode()


def _count_lines(data: bytes) -> int:
    """The number of line feeds. bytes.count is five times slower."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def _whole_characters(chunk: bytes) -> bytes:
    """The chunk up to a place that is between characters in UTF-8 and UTF-16 alike."""
    end = next((end for end in range(len(chunk), 0, -2) if chunk[end - 1] < 0x80), 0)
    return chunk[:end]
