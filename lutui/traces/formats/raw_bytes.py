"""Any file, with each byte as a request."""

import numpy as np

from lutui.engine.trace import Trace
from lutui.support.read_options import ReadOptions
from lutui.support.spec import require
from lutui.traces.keys import check_size
from lutui.traces.report import ReadReport, ignored_as
from lutui.traces.text import Stream

BYTE_NAMES = tuple(chr(byte) if 32 < byte < 127 else f"0x{byte:02x}" for byte in range(256))


def read(stream: Stream, options: ReadOptions, report: ReadReport) -> Trace:
    for key in options.ignore:
        require(key in BYTE_NAMES, f"cannot ignore {key!r}: bytes have names such as e and 0x0a")
    data = bytearray()
    for chunk in stream.chunks():
        for key in options.ignore:
            size, chunk = len(chunk), chunk.replace(bytes([BYTE_NAMES.index(key)]), b"")
            report.skip(ignored_as(key), size - len(chunk), None)
        data += chunk
        if options.limit is not None and len(data) >= options.limit:
            del data[options.limit :]
            report.limited = True
        check_size(len(data), len(BYTE_NAMES), stream.name)
        if report.limited:
            break
    return Trace(BYTE_NAMES, np.frombuffer(data, np.uint8).astype(np.int32))
