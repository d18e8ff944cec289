"""Any text, with each word as a request."""

import re
import unicodedata
from collections.abc import Iterator

from lutui.support.read_options import ReadOptions
from lutui.support.spec import require
from lutui.traces import limits
from lutui.traces.keys import KeyBatch
from lutui.traces.report import ReadReport
from lutui.traces.text import Text


def read(text: Text, options: ReadOptions, report: ReadReport) -> Iterator[KeyBatch]:
    """Words are cut from pieces, not lines, since a corpus may be one long line."""
    # Accents and vowel signs may be characters of their own, which \w leaves out.
    marks = "".join(c for c in map(chr, range(0x3100)) if unicodedata.category(c)[0] == "M")
    word, rest = re.compile(rf"\w++(?:['’]\w++|[{marks}]\w*+)*+"), ""
    for data in text.pieces():
        piece = rest + data.decode()
        end = max(piece.rfind(" "), piece.rfind("\n")) + 1
        rest = piece[end:]
        most = limits.MAX_LINE
        require(len(rest) <= most, f"{text.name} has over {most:,} characters without a space")
        yield KeyBatch([word.findall(piece, 0, end)])
    yield KeyBatch([word.findall(rest)])
