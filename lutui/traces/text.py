"""A stream as text, in blocks of whole lines."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from lutui.errors import InputError
from lutui.files import encoding_of
from lutui.spec import require
from lutui.traces import limits
from lutui.traces.report import ReadReport
from lutui.traces.stream import CHUNK, Stream

SAMPLE = 300  # the lines or rows that a file is judged by
_HEAD = 200_000  # bytes that the format and the columns are told from
_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_BLANK = b" \t\n,;|"  # all that an empty row holds
_AS_BYTES = "--format bytes reads any file"
_CUT_LOG = r"If it is a log that was cut while being written, tr -d '\000' mends it"


class TextBlock(NamedTuple):
    line: int  # the number of its first line
    size: int  # in lines
    data: bytes  # UTF-8; every line ends in a line feed

    def lines(self) -> list[str]:
        return self.data.decode().split("\n")[:-1]

    def after(self, line: int) -> "TextBlock":
        """Without the lines up to number `line`."""
        if (drop := min(line + 1 - self.line, self.size)) <= 0:
            return self
        return TextBlock(self.line + drop, self.size - drop, self.data.split(b"\n", drop)[-1])


class Text:
    """`head` is the first lines from line `start` on; those before it are blank or comments."""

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
        """Leading `#` lines are comments if the megabytes after them have requests, and no more."""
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
        self._first = first
        self.head = self._first[:_HEAD].decode(errors="ignore").split("\n")
        if (self.large or len(self._first) > _HEAD) and len(self.head) > 1:
            self.head.pop()  # cut short
        self.sample = [line.strip() for line in self.head[:SAMPLE] if line.strip()]

    def pieces(self) -> Iterator[bytes]:
        """The text from line `start` on, as UTF-8, cut between any two characters."""
        return chain([self._first], self._pieces)

    def blocks(self, longest: int = limits.MAX_LINE) -> Iterator[TextBlock]:
        line, length, blanks = self.start, 0, 0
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
                if line + size > limits.MAX_LINES:
                    raise self.error(line, f"more than the limit of {limits.MAX_LINES:,} lines")
                if blanks > limits.MAX_BLANK_RUN:
                    raise self.error(line, f"over {limits.MAX_BLANK_RUN:,} blank lines in a row")
                yield TextBlock(line, size, b"".join([*unfinished, memoryview(piece)[:end]]))
                line, length, unfinished = line + size, len(piece) - end, []
            unfinished.append(piece[end:])
        if length:
            yield TextBlock(line, 1, b"".join([*unfinished, b"\n"]))

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {message}")

    def refuse_binary(self, piece: bytes, line: int) -> None:
        if (at := piece.find(0)) >= 0:
            line += _count_lines(piece[:at])
            raise self.error(line, f"a NUL byte, so this is a binary file; {_AS_BYTES}. {_CUT_LOG}")

    def _decode(self, stream: Stream) -> Iterator[bytes]:
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        decoder = codecs.getincrementaldecoder("ascii")()
        ready = True  # so far, nothing has needed decoding
        for chunk in chain(stream.chunks(), [b""]):
            if ready := ready and chunk.isascii() and b"\r" not in chunk:
                yield chunk
                continue
            last = len(chunk) < CHUNK
            try:
                if self.encoding is None and not chunk.isascii():
                    encoding = encoding_of(chunk if last else _whole_characters(chunk), self.name)
                    self.encoding = _NAMES[encoding]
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
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10))  # bytes.count is 5x slower


def _whole_characters(chunk: bytes) -> bytes:
    """The chunk up to a place that is between characters in UTF-8 and UTF-16 alike."""
    end = next((end for end in range(len(chunk), 0, -2) if chunk[end - 1] < 0x80), 0)
    return chunk[:end]
