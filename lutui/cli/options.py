"""Options that mean the same in every command."""

import click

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
