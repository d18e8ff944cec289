"""Reading, writing and generating traces."""

from lutui.traces.formats.native_writer import write
from lutui.traces.generators import GENERATORS, generate
from lutui.traces.load import from_keys, read, read_with_report, reorder, samples

examine = read_with_report  # a documented alias

__all__ = [
    "GENERATORS",
    "examine",
    "from_keys",
    "generate",
    "read",
    "read_with_report",
    "reorder",
    "samples",
    "write",
]
