"""Web access logs: lines that quote a request, and the W3C format of IIS and CloudFront."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from lutui.support.read_options import ReadOptions
from lutui.support.spec import require
from lutui.traces.columns import columns_given_by_name
from lutui.traces.keys import KeyBatch, Skip
from lutui.traces.report import LINE_START, ReadReport
from lutui.traces.text import Text, TextBlock

if TYPE_CHECKING:
    import polars as pl

_COMMON = re.compile(r'(\S+ ){3,4}\[[^\]]{1,40}\] "|.*?\[\d[^\]]{15,40}\][^"]* "[A-Z]+ .* HTTP/')
_QUOTES_A_REQUEST = re.compile(r'[^"]*[^",;|] "[A-Z]+ \S+ HTTP/')
_W3C = "#Fields:"

_REQUEST = r'"+[A-Z-]+ +((?:[/*]|[\w.-]+:)(?:[^"\\]|\\.)*?)'  # the target may have spaces
# Only the first quoted field counts, after the time if there is one. Apache writes a quote as \".
_HAS_REQUEST = rf'^(?:.*\[[0-9]+[/-])?(?:[^"\\]|\\.)* {_REQUEST}["?]'
# The common format starts with the client, its identity, and a user's name that may have spaces.
_WHO = r'([^\s"-][^\s"]*) (?:- [^\[ ]+(?: [^\[ -]+)*|[^\s-]\S* \S*[^\s:]) \[\d'
_VIRTUAL_HOST = rf'(?:^"?| )(\w[\w.-]*)(?::\d+)? {_WHO}'
_ADDRESS = r"\d{1,3}(?:\.\d{1,3}){3}|(?:[\da-f]+:){7}[\da-f]+|[\da-f:]*::[\da-f:]+?"
_CLIENTS = (  # the first of these that the log's lines match is used
    r"([\w.:-]{1,60}):\d+ \[\d\d/",  # HAProxy
    _WHO,
    rf'^"?(?:[^"]*?[^\w.:"])??({_ADDRESS})(?::\d{{4,5}})?[ ,]',  # the first address
)

_TIME = re.compile(rb"\[(\d\d/\w{3}/\d{4}:\d\d:\d\d:\d\d [+-]\d{4})\]")
_SLOWEST = timedelta(hours=6)  # Apache logs a request as it ends, with the time that it began


def recognise(text: Text, options: ReadOptions) -> bool:
    """Whether the text is a W3C log, or a fifth of its lines quote a web request."""
    lines = [line[:LINE_START] for line in text.sample]
    as_table = options.prediction or options.column != tuple(columns_given_by_name(options))
    shapes = [_COMMON] if as_table else [_COMMON, _QUOTES_A_REQUEST]
    requests = sum(any(shape.match(line) for shape in shapes) for line in lines)
    return requests * 5 >= len(lines) > 0 or _w3c_fields(text) is not None


def read(text: Text, options: ReadOptions, report: ReadReport) -> Iterator[KeyBatch]:
    """Yield the chosen parts of each logged request, by default its path."""
    import polars as pl

    fields = _w3c_fields(text)
    line = pl.first()
    columns = _columns(line, text) if fields is None else _w3c_columns(line, text, fields)
    wanted = [name.lower() for name in options.column] or ["path"]
    require(columns.keys() >= set(wanted), f"in this log, --column is one of {', '.join(columns)}")
    report.column = " + ".join(wanted)
    key, *more = (columns[name].alias(str(i)) for i, name in enumerate(wanted))
    # Apart from the key's pattern, which it would make three times slower.
    key = pl.when(line.str.contains(_HAS_REQUEST if fields is None else "^[^#]")).then(key)
    skip = pl.when(line.str.contains(r"\S")).then(pl.lit(Skip.NOT_LOGGED.value))
    for block in _noticing_time_going_back(text.blocks(), report):
        lines = pl.read_lines(block.data)
        for at in lines.to_series().str.starts_with(_W3C).arg_true():
            if fields and lines.item(at, 0).lower().split()[1:] != fields:
                raise text.error(block.line + at, "the log's fields change; split the file here")
        keys = lines.lazy().select(pl.coalesce(key, skip, pl.lit("")), *more)
        yield KeyBatch(keys.collect(engine="streaming").get_columns(), block.line)


def _columns(line: "pl.Expr", text: Text) -> dict[str, "pl.Expr"]:
    """An expression for each `--column` of a log whose lines quote their requests."""
    extract = line.str.extract
    target = extract(rf' {_REQUEST}(?: +HTTP/|")')
    logged = [row[:LINE_START] for row in text.sample if " HTTP/" in row][:20]
    clients = (each for each in _CLIENTS if any(re.search(each, row) for row in logged))
    return {
        "path": _without_host(extract(rf' {_REQUEST}(?: +HTTP/|["?])')),
        "url": _without_host(target),
        "target": (extract(_VIRTUAL_HOST) + _without_host(target)).fill_null(target),
        "method": extract(r' "+([A-Z-]+) +(?:[/*]|[\w.-]+:)'),
        "client": extract(next(clients, _WHO)),
    }


def _without_host(target: "pl.Expr") -> "pl.Expr":
    """The URL without its scheme and host.

    The same request is logged as /a over HTTP/1.1, and as https://host/a over HTTP/2.
    """
    return target.str.replace(r"^https?://[^/?]*/?", "/")


def _w3c_fields(text: Text) -> list[str] | None:
    """The names on a W3C log's `#Fields:` line, or None if the text is no such log."""
    lines = (line.lower().split() for line in [*text.comments, *text.head[:20]])
    listed = (words[1:] for words in lines if words[:1] == [_W3C.lower()])
    return next((fields for fields in listed if {"cs-uri-stem", "cs-uri"} & {*fields}), None)


def _w3c_columns(line: "pl.Expr", text: Text, fields: list[str]) -> dict[str, "pl.Expr"]:
    """An expression for each `--column` of a W3C log: the usual ones, and its own fields."""
    tabs = any(row.count("\t") >= len(fields) - 1 > 0 for row in text.sample if row[0] != "#")
    cell, gap = (r"[^\t]*", r"\t") if tabs else (r'"[^"]*"|\S+', r"\s+")
    own = {
        name: line.str.extract(rf"^(?:(?:{cell}){gap}){{{index}}}({cell})")
        for index, name in enumerate(fields)
    }
    url = _without_host(own.get("cs-uri", own.get("cs-uri-stem", line)))
    columns = {"path": own.get("cs-uri-stem", url.str.replace(r"\?.*", "")), "url": url}
    if "cs-uri" not in own and "cs-uri-query" in own:
        columns["url"] = url + ("?" + own["cs-uri-query"]).replace("?-", "")
    usual = {"method": "cs-method", "client": "c-ip"}
    return columns | {name: own[field] for name, field in usual.items() if field in own} | own


def _noticing_time_going_back(
    blocks: Iterator[TextBlock], report: ReadReport
) -> Iterator[TextBlock]:
    """Pass the blocks on, and warn once if the logged times jump back by hours.

    They do in rotated logs that were joined newest first, which is how a shell lists them.
    """
    latest = None
    warned = False
    for block in blocks:
        for start in range(0, len(block.data), len(block.data) // 50 + 1):  # a few times will do
            if warned or not (found := _TIME.search(block.data, start, start + 1000)):
                continue
            with suppress(ValueError):
                time = datetime.strptime(found[1].decode(), "%d/%b/%Y:%H:%M:%S %z")
                if latest is not None and latest - time > _SLOWEST:
                    warned = True
                    line = block.line + block.data.count(b"\n", 0, found.start())
                    report.warn(
                        f"time has gone back by line {line:,}, and requests count in the order "
                        "of their lines; join rotated logs oldest first"
                    )
                latest = time
        yield block
