"""`lutui generate`"""

import click

from lutui.cli import options
from lutui.cli.options import check_outputs
from lutui.cli.source import GENERATORS, force, listing
from lutui.support import progress


@click.command(cls=listing(Generators=GENERATORS))
@click.argument("spec")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="-",
    help="Compressed if it ends in .gz, .bz2, .xz or .zst.  [default: stdout]",
)
@force
@options.seed
def generate(spec: str, output: str, force: bool, seed: int) -> None:
    """Write a made-up trace, such as zipf:n=1000,m=100000.

    Running the file gives the same result as --generate SPEC with the same seed.
    """
    from lutui import traces

    check_outputs(output)
    trace = traces.generate(spec, seed)
    traces.write(trace, output)
    if output != "-":
        progress.notice(f"Wrote {trace.title} with seed {seed} to {output}")
