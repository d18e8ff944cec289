"""The check that every command makes of its outputs, before it does the work."""

import os
from collections.abc import Iterator
from typing import Any

import click

from lutui import files
from lutui.files import PathLike
from lutui.spec import expand, is_users, split_specs

_SPEC_OPTIONS = ("algorithm", "algorithms", "rivals", "predictor", "baseline")


def check_outputs(*paths: PathLike | None, updated: PathLike | None = None) -> None:
    """Each path must be writable, distinct, none of the command's inputs, and new unless --force.

    `updated` is one more output, which is meant to be there already.
    """
    context = click.get_current_context()
    options = context.params
    outputs = [path for path in paths if path is not None]
    every = outputs if updated is None else [*outputs, updated]
    if every:
        files.check_outputs(every, _inputs(options, several_values=context.command.name == "sweep"))
        files.check_outputs(outputs, force=options.get("force", False))


def _inputs(options: dict[str, Any], several_values: bool) -> Iterator[PathLike]:
    from lutui.traces import samples
    from lutui.user.classes import UserClass

    if (path := options.get("path")) is not None:
        yield path
        yield samples().get(path, path)
    for name in _SPEC_OPTIONS:
        given = options.get(name) or ()
        text = given if isinstance(given, str) else ",".join(given)
        for spec in filter(is_users, expand(text) if several_values else split_specs(text)):
            user = UserClass.named(spec, "predict" if name == "predictor" else "serve")
            yield from user.files
            values = (value for _, value in user.constructor.parameters if isinstance(value, str))
            yield from map(os.path.expanduser, values)
