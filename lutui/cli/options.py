"""Options that mean the same in every command, and the check of a command's outputs."""

import os
from collections.abc import Iterator
from typing import Any

import click

from lutui.support import files
from lutui.support.files import PathLike
from lutui.support.spec import expand, is_users, split_specs

# For `listing`, which imports them only to show help.
ALGORITHMS = "lutui.algorithms:ALGORITHMS"
PREDICTORS = "lutui.predictors:PREDICTORS"

eps = click.option(
    "--eps",
    metavar="ε",
    help="As 0.1 or 1/10; rounded down to 1/k.  [default: the trace's own, else 1/10]",
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    metavar="N",
    default=0,
    help="Fixes the coins and generated traces.  [default: the trace's own, else 0]",
)
predictor = click.option(
    "--predictor",
    metavar="SPEC",
    help="A predictor, or your own mine.py:Name.  [default: the trace's own, else decay]",
)
cost_model = click.option(
    "--cost-model",
    type=click.Choice(["full", "partial"], case_sensitive=False),
    default="full",
    show_default=True,
    help="An access costs the item's position (full), or one less (partial).",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
workers = click.option(
    "--workers",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Processes to use.  [default: one a core]",
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on a Dask cluster, as tcp://HOST:8786."
)


def given(option: str) -> bool:
    """Whether the command line has the option. If not, a trace may have its own value."""
    source = click.get_current_context().get_parameter_source(option)
    return source is not click.core.ParameterSource.DEFAULT


_SPEC_OPTIONS = ("algorithm", "algorithms", "rivals", "predictor", "baseline")


def check_outputs(*paths: PathLike | None, updated: PathLike | None = None) -> None:
    """Refuse any output path that is unwritable, repeated, an input, or there without --force.

    `updated` is one more output, which is meant to be there already.
    """
    context = click.get_current_context()
    options = context.params
    outputs = [path for path in paths if path is not None]
    every = outputs if updated is None else [*outputs, updated]
    if every:
        files.check_outputs(
            every, _input_paths(options, several_values=context.command.name == "sweep")
        )
        files.check_outputs(outputs, force=options.get("force", False))


def _input_paths(options: dict[str, Any], several_values: bool) -> Iterator[PathLike]:
    """Every path that the command may read: its trace, and what users' classes may open."""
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
