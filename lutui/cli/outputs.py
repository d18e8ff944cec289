"""The check that every command makes of its outputs, before it does the work."""

from collections.abc import Iterator

import click

from lutui import files
from lutui.files import PathLike

_SPEC_OPTIONS = ("algorithm", "algorithms", "predictor", "baseline")


def check_outputs(*paths: PathLike | None, updated: PathLike | None = None) -> None:
    """Each path must be writable, distinct, none of the command's inputs, and new unless --force.

    `updated` is one more output, which is meant to be there already.
    """
    options = click.get_current_context().params
    outputs = [path for path in paths if path is not None]
    every = outputs if updated is None else [*outputs, updated]
    if every:
        files.check_outputs(every, _inputs(options))
        files.check_outputs(outputs, force=options.get("force", False))


def _inputs(options: dict[str, str | None]) -> Iterator[PathLike]:
    from lutui.engine.user.loading import files_behind
    from lutui.traces import samples

    if (path := options.get("path")) is not None:
        yield path
        yield samples().get(path, path)
    for name in _SPEC_OPTIONS:
        yield from files_behind(options.get(name) or "")
