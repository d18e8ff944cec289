"""SOURCE and the options for reading it, shared by every command that takes a trace."""

import functools
import re
from collections.abc import Callable
from dataclasses import Field, dataclass, fields
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from lutui.cli.options import ALGORITHMS, PREDICTORS
from lutui.support.read_options import ReadOptions, flag
from lutui.support.spec import require

if TYPE_CHECKING:
    from lutui.engine.trace import Trace
    from lutui.traces.report import ReadReport

GENERATORS = "lutui.traces:GENERATORS"

Callback = Callable[..., Any]  # a command's function, whose parameters are its options

force = click.option("--force", is_flag=True, help="Replace the output file if it exists.")


@dataclass(frozen=True)
class Source(ReadOptions):
    """Where the user said that the trace is, and how to read it."""

    path: str | None = None
    generate: str | None = None
    requests: str | None = None
    start: str | None = None
    items: str | None = None

    @property
    def given(self) -> bool:
        """Whether the user named any trace."""
        return (self.path, self.generate, self.requests) != (None, None, None)

    def load(self, seed: int = 0) -> "Trace":
        """The trace. If it is from a file, a notice says how that was read."""
        trace, report = self.load_with_report(seed)
        if self.path is not None:
            report.announce(trace)
        return trace

    def load_with_report(self, seed: int = 0) -> tuple["Trace", "ReadReport"]:
        """The trace, and how it was read, with no notice."""
        from lutui import traces
        from lutui.traces.load import with_items

        require(
            [self.path, self.generate, self.requests].count(None) == 2,
            "give one trace: a file, - for stdin, --generate SPEC, --requests LIST, "
            f"or a sample ({', '.join(traces.samples())})",
        )
        require(None in (self.start, self.items), "give --start or --items, not both")
        if self.path is not None:
            trace, report = traces.read_with_report(self.path, **self.given_options)
        else:
            for name in self.given_options:
                require(name == "limit", f"{flag(name)} applies only to a file")
            trace, report = self._load_without_file(seed)
        if self.items is not None:
            trace = with_items(trace, _split_keys(self.items))
        if self.start is not None:
            trace = traces.reorder(trace, self.start.lower(), seed)
        return trace, report

    def _load_without_file(self, seed: int) -> tuple["Trace", "ReadReport"]:
        """The trace that --generate or --requests gives, with its report."""
        from lutui import traces
        from lutui.traces.report import ReadReport

        if self.generate is not None:
            trace = traces.generate(self.generate, seed)
            return trace.prefix(self.limit or len(trace)), ReadReport(trace.title, "generated")
        keys = _split_keys(self.requests or "")[: self.limit]
        return traces.from_keys(keys), ReadReport("--requests", "inline")


def _split_keys(text: str) -> list[str]:
    """The keys in `a,b,c` or `a b c`. With neither commas nor spaces, each character is one."""
    if "," in text:
        return [key.strip() for key in re.split("[,\n]", text) if key.strip()]
    words = text.split()
    return list(words[0]) if len(words) == 1 else words


def _one_path(ctx: click.Context, param: click.Parameter, paths: tuple[str, ...]) -> str | None:
    """The one SOURCE argument, or None. Refuses several."""
    # A shell lists rotated logs newest first, so joining them as given would be wrong.
    require(
        len(paths) < 2,
        f"give one trace, not {len(paths)} ({', '.join(paths[:3])}); to join files, pipe them "
        "in, oldest first: gzip -dcf log.2.gz log.1 log | lutui run -",
    )
    return paths[0] if paths else None


def _reading_option(option: Field[object]) -> Callable[[Callback], Callback]:
    """The click option for one field of ReadOptions."""
    name = flag(option.name)
    if option.metadata["metavar"] is None:
        return click.option(f"{name}/--no-{name[2:]}", default=None, **option.metadata)
    kind = click.IntRange(1) if option.type == int | None else str
    return click.option(name, type=kind, multiple=option.default == (), **option.metadata)


_OPTIONS = [
    click.argument("path", metavar="[SOURCE]", nargs=-1, callback=_one_path),
    click.option("--generate", metavar="SPEC", help="Make up the trace, as zipf:n=100,m=10000."),
    click.option("--requests", metavar="LIST", help="The trace itself, as a,b,a,c or abac."),
    *map(_reading_option, fields(ReadOptions)),
    click.option(
        "--start",
        metavar="ORDER",
        help="The starting order: first (appearance), sorted, reversed, random or popular.  "
        "[default: the trace's own, else first]",
    ),
    click.option("--items", metavar="LIST", help="The starting list itself, as a,b,c or abc."),
]


def source_options(command: Callback) -> Callback:
    """Add SOURCE and the reading options to a command, which gets them as one `source`."""

    @functools.wraps(command)
    def with_source(*args: object, **values: Any) -> object:
        """Gather the source's options into a Source, and call the command with it."""
        own = {f.name: values.pop(f.name, None) for f in fields(Source)}
        source = Source(**{name: value for name, value in own.items() if value is not None})
        return command(*args, source=source, **values)

    decorated: Callback = with_source
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def listing(**catalogues: str) -> type[click.Command]:
    """A command class whose --help ends with catalogues, imported only when that help is shown.

    As in `@click.command(cls=listing(Generators="lutui.traces:GENERATORS"))`.
    """

    class CommandWithCatalogues(click.Command):
        def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
            for title, name in catalogues.items():
                with formatter.section(title):
                    formatter.write_dl(resolve_name(name).describe())
            super().format_epilog(ctx, formatter)

    return CommandWithCatalogues


listing_all = listing(Algorithms=ALGORITHMS, Predictors=PREDICTORS, Generators=GENERATORS)
