"""Reading, writing and generating traces."""

from lutui.traces.bundled import samples
from lutui.traces.formats.native_writer import write
from lutui.traces.generators import GENERATORS, generate
from lutui.traces.ordering import from_keys, reorder
from lutui.traces.reader import examine, read

__all__ = ["GENERATORS", "examine", "from_keys", "generate", "read", "reorder", "samples", "write"]
