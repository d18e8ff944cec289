"""`lutui replay` and `lutui export`, which take the same options for what to show."""

import gc
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from lutui.cli import options
from lutui.cli.options import check_outputs
from lutui.cli.source import Source, force, listing_all, source_options
from lutui.support.files import writing
from lutui.support.spec import require, split_specs

if TYPE_CHECKING:
    from lutui.engine.trace import Trace
    from lutui.replay.run import Setup


T = TypeVar("T")


def setup_options(command: Callable[..., T]) -> Callable[..., T]:
    """Give a command the options that `setup_for` takes, beside the source's."""
    primary = click.option(
        "--algorithm",
        "--algorithms",
        "algorithms",
        metavar="SPEC",
        multiple=True,
        help="The primary one: any below, or your own mine.py:Name. Any more are rivals.  "
        "[default: the trace's own, else alg]",
    )
    rivals = click.option(
        "--rival",
        "rivals",
        metavar="SPEC",
        multiple=True,
        help="Also show this one, or opt for the optimum; repeatable.",
    )
    for option in options.cost_model, options.seed, options.eps, options.predictor, rivals, primary:
        command = option(command)
    return command


@click.command(cls=listing_all)
@source_options
@setup_options
def replay(**settings: Any) -> int:
    """Open the app on a trace, or on a demo.

    A witness from `lutui verify` opens at its failing step.
    """
    from lutui.app.replay import ReplayScreen
    from lutui.app.shell import require_terminal, show

    gc.freeze()  # or each full collection would stall the screen to look through the imports
    require_terminal("lutui run")
    return show(ReplayScreen(setup_for(**settings)))


def setup_for(
    source: Source,
    algorithms: tuple[str, ...],
    rivals: tuple[str, ...],
    predictor: str | None,
    eps: str | None,
    seed: int,
    cost_model: str,
) -> "Setup":
    """The `Setup` that a command's options ask for; the demo, if they name no trace."""
    from lutui.replay.run import Setup, announce_read
    from lutui.traces import samples

    def load(seed: int) -> "Trace":
        """The source's trace for a seed, saying how it was read if it is a file."""
        return announce_read(*source.load_with_report(seed)) if source.path else source.load(seed)

    if source.path == "-":  # read it now: the app needs standard input for the keys
        trace = source.load(seed)
        setup = Setup(lambda seed: trace)
    elif source == Source():
        setup = Setup.of(str(samples()["demo"]))
    else:
        seeded = source.generate is not None or (source.start or "").lower() == "random"
        setup = Setup(load, seeded, path=source.path, whole=source == Source(source.path))
    named = split_specs(",".join(algorithms))
    return replace(
        setup,
        eps=eps,
        predictor=predictor,
        seed=seed if options.given("seed") else None,
        cost_model=cost_model if options.given("cost_model") else None,
        algorithm=named[0] if named else None,
        rivals=(*named[1:], *split_specs(",".join(rivals))),
    )


NUMBER = click.IntRange(min=1)


@click.command(cls=listing_all)
@click.option("-o", "--output", required=True, metavar="FILE", help="A .html, .svg, .md or .tex.")
@click.option("--from", "first", type=NUMBER, default=1, metavar="N", help="The first request.")
@click.option("--to", "last", type=NUMBER, metavar="N", help="The last.  [default: the end]")
@click.option("--exercise", is_flag=True, help="Leave the answers out; in a page, ask for them.")
@click.option("--course", is_flag=True, help="Add each scene that follows, and the definitions.")
@force
@source_options
@setup_options
def export(
    output: str,
    first: int,
    last: int | None,
    exercise: bool,
    course: bool,
    force: bool,
    **settings: Any,
) -> None:
    """Write what the app shows as a web page, a figure or a table.

    \b
      lutui export scene-rescue -o rescue.html   a page to step through
      lutui export demo --from 8 --to 9 -o a.svg a figure of the lists
      lutui export scene-paid -o paid.tex        a worked example, or as .md
      lutui export scene-list --course -o a.html the whole course
    """
    from lutui.export import WRITERS, Handout, following

    suffix = Path(output).suffix.lower()
    require(suffix in WRITERS, f"cannot write {output}: its name must end in {', '.join(WRITERS)}")
    require(not course or (first, last) == (1, None), "--course takes no --from or --to")
    check_outputs(output)
    run = setup_for(**settings).open()
    require(not course or bool(run.scene.next), "--course needs a scene that has a next one")
    runs = list(following(run)) if course else [run]
    text = WRITERS[suffix](Handout.of(runs, first, last, exercise))
    with writing(output) as file:
        file.write(text)
