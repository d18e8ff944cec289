"""Prints the tables of docs/speed.md. Needs Linux, gcc and spin."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from benchmarks import app, races, reading, scaling, timing

HEADLINE = "mtf", "default_run", "alg", "exhaustive"
RACES = [name for name in vars(races.Races) if not name.startswith("_")]
PARTS = *RACES, "reading", "scaling", "app"


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
    print()


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, "headline"]))
@click.option(
    "--data",
    envvar="LUTUI_DATA",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A folder with calgary/book1 and cloudphysics/cloudPhysicsIO.txt.",
)
@click.option("--rounds", default=3, show_default=True, help="How many turns each side gets.")
@click.option("--cpu", is_flag=True, help="Count processor time, as on a busy machine.")
@click.option("--only", default="", help="Of scaling, only the rows that match this pattern.")
def main(parts: Sequence[str], data: Path | None, rounds: int, cpu: bool, only: str) -> None:
    """Time lutui beside the baselines, and check that the answers agree. By default, all parts."""
    parts = [*parts, *HEADLINE] if "headline" in parts else parts or PARTS
    if cpu:
        timing.count_processor_time()
    with tempfile.TemporaryDirectory() as folder:
        if chosen := [name for name in RACES if name in parts]:
            field = races.Races(Path(folder), data, rounds)
            rows = (row.cells() for name in chosen for row in getattr(field, name)())
            print_table(races.COLUMNS, rows)
        if "scaling" in parts:
            columns = "Work (what grows tenfold)", "From", "API", "Command"
            print_table(columns, scaling.rows(Path(folder), only))
    if "reading" in parts:
        print_table(reading.COLUMNS, reading.measure())
    if "app" in parts:
        print_table(("App", "Measured"), app.measure())


if __name__ == "__main__":
    main()
