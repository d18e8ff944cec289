"""`lutui advice`: one of the lecture notes' algorithms on one input."""

import re
from collections.abc import Callable, Iterable

import click

from lutui.advice import binpack as packing
from lutui.advice import search as searching
from lutui.advice import ski as skiing
from lutui.advice.inputs import read_array, read_sizes
from lutui.advice.runs import AdviceRun, BoundStatus, Number, NumberRange, rounded, spell
from lutui.cli import options
from lutui.cli.console import print_json
from lutui.render.table import field_lines, padded
from lutui.support.spec import parse_fraction, require

MAX_BYTES = 200_000_000
MAX_VIEWED_ITEMS = 100_000  # each change of a setting packs them again
COLOURS = {BoundStatus.WITHIN: "green", BoundStatus.OVER: "red", BoundStatus.UNDECIDED: "yellow"}

Command = Callable[..., int]  # a command's function, which returns the exit status


def whole_number(text: str) -> int:
    """Parse an option's value as an integer."""
    if not re.fullmatch(r"-?\d{1,18}", text):
        raise click.BadParameter(f"{text!r} is not a whole number of at most 18 digits")
    return int(text)


def algorithm_option(names: Iterable[str], default: str) -> Callable[[Command], Command]:
    """The --algorithm option, with one problem's algorithms as its choices."""
    choices = click.Choice(list(names), case_sensitive=False)
    return click.option("--algorithm", type=choices, default=default, show_default=True)


view = click.option("--view", is_flag=True, help="Step through it in the app.")
column = click.option("--column", metavar="NAME", help="The column to read, if FILE is a table.")


@click.group()
def advice() -> None:
    """Run the lecture notes' algorithms: search, ski rental and bin packing."""


@advice.command()
@click.argument("file", required=False)
@click.option("--array", metavar="VALUES", help='A sorted array in place of FILE: "2 3 5 7".')
@click.option("-n", type=whole_number, metavar="N", help="The array 1, 2, …, N in place of FILE.")
@click.option("--request", required=True, metavar="VALUE", help="The value r to find.")
@click.option(
    "--predicted",
    type=whole_number,
    metavar="P",
    help="Its position, from 1.  [default: the right one]",
)
@algorithm_option(searching.ALGORITHMS, default="1")
@column
@view
@options.as_json
def search(
    file: str | None,
    array: str | None,
    n: int | None,
    request: str,
    predicted: int | None,
    algorithm: str,
    column: str | None,
    view: bool,
    as_json: bool,
) -> int:
    """Search a sorted array from a predicted position.

    FILE holds the array, as a row or a column; - is standard input.
    """
    require([file, array, n].count(None) == 2, "give one of FILE, --array and -n")
    if n is None:
        values = read_array(*_read_input(file, array, "--array"), column)
    else:
        values = searching.SortedArray(range(1, n + 1))
    run = searching.search(values, parse_fraction(request, "--request"), predicted, algorithm)
    return _show_run(run, view, as_json)


@advice.command()
@click.option(
    "--price", type=whole_number, required=True, metavar="B", help="To buy; renting is 1 a day."
)
@click.option(
    "--days", type=whole_number, required=True, metavar="S", help="The true days of skiing."
)
@click.option(
    "--predicted", type=whole_number, metavar="P", help="The predicted days.  [default: S]"
)
@algorithm_option(skiing.ALGORITHMS, default="7")
@click.option(
    "--k", "-k", type=whole_number, metavar="K", help="Algorithm 4's day, 1 to B.  [default: ⌈B/2⌉]"
)
@click.option("--alpha", metavar="α", help="Algorithm 7's trust, in (0, 1).  [default: 1/2]")
@view
@options.as_json
def ski(
    price: int,
    days: int,
    predicted: int | None,
    algorithm: str,
    k: int | None,
    alpha: str | None,
    view: bool,
    as_json: bool,
) -> int:
    """Rent or buy skis, given a forecast of the season."""
    require(k is None or algorithm == "4", "--k goes with --algorithm 4")
    require(alpha is None or algorithm == "7", "--alpha goes with --algorithm 7")
    trust = _optional_number(alpha, "--alpha") if k is None else k
    return _show_run(skiing.rent_or_buy(price, days, predicted, algorithm, trust), view, as_json)


@advice.command()
@click.argument("file", required=False)
@click.option("--sizes", metavar="SIZES", help='In place of FILE: "12x0.21 3x(1/3 0.5) 0.9".')
@algorithm_option(packing.ALGORITHMS, default=packing.RESERVE)
@click.option(
    "--predicted",
    metavar="C|R",
    help="The number c of critical items or, for the robust algorithm, the share r = c/(c+t)."
    "  [default: the right one]",
)
@click.option("--alpha", metavar="α", help="The robust one's trust, 0 to 1.  [default: 1/2]")
@click.option(
    "--room",
    metavar="SIZE",
    default=str(packing.ROOM),
    show_default=True,
    help="For tiny items in a critical bin; the notes print 1/6.",
)
@column
@view
@options.as_json
def binpack(
    file: str | None,
    sizes: str | None,
    algorithm: str,
    predicted: str | None,
    alpha: str | None,
    room: str,
    column: str | None,
    view: bool,
    as_json: bool,
) -> int:
    """Pack items into bins, given advice on the critical ones.

    FILE holds sizes in (0, 1] in order of arrival, as a row or a column; - is standard input.
    """
    require([file, sizes].count(None) == 1, "give one of FILE and --sizes")
    robust = algorithm == packing.ROBUST
    require(alpha is None or robust, f"--alpha goes with --algorithm {packing.ROBUST}")
    prediction = _optional_number(predicted, "--predicted")
    trust = _optional_number(alpha, "--alpha")
    space = parse_fraction(room, "--room")
    items = read_sizes(*_read_input(file, sizes, "--sizes"), column)
    require(
        not view or len(items.sizes) <= MAX_VIEWED_ITEMS,
        f"--view takes at most {MAX_VIEWED_ITEMS:,} items",
    )
    return _show_run(packing.pack(items, algorithm, prediction, trust, space), view, as_json)


def _optional_number(text: str | None, option: str) -> Number | None:
    """Parse an option's value as an exact number, if it was given."""
    return None if text is None else parse_fraction(text, option)


def _read_input(file: str | None, inline: str | None, option: str) -> tuple[str, str]:
    """The text of the file, or else of the inline option, and its name for messages."""
    if file is None:
        return inline or "", option
    from lutui.support.files import decode

    name = "standard input" if file == "-" else file
    with click.open_file(file, "rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    require(len(data) <= MAX_BYTES, f"{name} is over the limit of {MAX_BYTES // 10**6} MB")
    return decode(data, name), name


def _show_run(run: AdviceRun, view: bool, as_json: bool) -> int:
    """Show a run in the app, as JSON or as text, and return the exit status."""
    require(not (view and as_json), "give one of --view and --json")
    if view:
        from lutui.app.advice import AdviceScreen
        from lutui.app.shell import require_terminal, show

        require_terminal(click.get_current_context().command_path)
        return show(AdviceScreen(run))
    if as_json:
        print_json(_as_json(run))
    else:
        _print_run(run)
    return 1 if any(check.refutes for check in run.checks()) else 0


def _print_run(run: AdviceRun) -> None:
    """Print what the algorithm did, its figures, and a line for each bound that applies."""
    errors = run.error._asdict() if run.error else {}
    checks = run.checks()
    fields = {
        "Input": ", ".join(f"{letter} = {spell(value)}" for letter, value in run.inputs().items()),
        "Cost": f"{run.cost:,}",
        "OPT": str(run.opt),
        "Ratio": str(run.ratio),
        "Error": ", ".join(f"{name} {rounded(e)}" for name, e in errors.items()) or "no prediction",
        "Bounds": "" if checks else "none is claimed for this case",
    }
    click.secho(run.summary(), bold=True)
    click.echo(field_lines(list(fields.items())))
    for check, comparison in zip(checks, padded(each.comparison for each in checks), strict=True):
        click.secho(f"  {comparison}", fg=COLOURS[check.status], nl=False)
        click.echo(check.bound.statement + (f"  ({check.caveat})" if check.caveat else ""))


def _as_json(run: AdviceRun) -> dict[str, object]:
    """The run as `--json` prints it."""

    def range_json(figure: NumberRange, kind: type[int | str] = str) -> object:
        """Both ends of the range for bin packing, and its one value for the other problems."""
        lower, upper = map(kind, figure)
        return {"lower": lower, "upper": upper} if isinstance(run, packing.PackRun) else lower

    return {
        "algorithm": run.algorithm,
        **run.details(),
        "cost": run.cost,
        "opt": range_json(run.opt, int),
        "ratio": range_json(run.ratio),
        "error": run.error and run.error._asdict(),
        "bounds": [
            {
                "id": check.bound.id,
                "statement": check.bound.statement,
                "limit": range_json(check.limit),
                "standing": check.status,
                "erratum": check.bound.erratum,
                "asymptotic": check.bound.asymptotic,
            }
            for check in run.checks()
        ],
    }
