"""`lutui export`"""

from pathlib import Path
from typing import Any

import click

from lutui.cli.options import check_outputs
from lutui.cli.replay import setup_for, setup_options
from lutui.cli.source import force, listing_all, source_options
from lutui.support.files import writing
from lutui.support.spec import require

NUMBER = click.IntRange(min=1)


@click.command(cls=listing_all)
@click.option("-o", "--output", required=True, metavar="FILE", help="A .html, .svg, .md or .tex.")
@click.option("--from", "first", type=NUMBER, default=1, metavar="N", help="The first request.")
@click.option("--to", "last", type=NUMBER, metavar="N", help="The last.  [default: the end]")
@force
@source_options
@setup_options
def export(output: str, first: int, last: int | None, force: bool, **settings: Any) -> None:
    """Write what the app shows as a web page, a figure or a table.

    \b
      lutui export scene-rescue -o rescue.html   a page to step through
      lutui export demo --from 8 --to 9 -o a.svg a figure of the lists
      lutui export scene-paid -o paid.tex        a worked example, or as .md
    """
    from lutui.export import WRITERS, worked_example

    suffix = Path(output).suffix.lower()
    require(suffix in WRITERS, f"cannot write {output}: its name must end in {', '.join(WRITERS)}")
    check_outputs(output)
    text = WRITERS[suffix](worked_example(setup_for(**settings).open(), first, last))
    with writing(output) as file:
        file.write(text)
