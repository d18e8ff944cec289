"""What `lutui advice` prints."""

from collections import Counter
from typing import Any

import click

from lutui.advice.binpack import FIRST_FIT, PackRun
from lutui.advice.claims import summary as words
from lutui.advice.claims.bounds import Standing
from lutui.advice.claims.summary import AnyRun, Summary
from lutui.advice.packers import first_fit
from lutui.advice.runs import Number
from lutui.advice.search import SearchRun

COLOURS = {Standing.WITHIN: "green", Standing.OVER: "red", Standing.UNDECIDED: "yellow"}


def print_summary(run: AnyRun, summary: Summary) -> None:
    rows = {
        "Input": words.inputs_in_words(summary),
        "Cost": f"{run.cost:,}",
        "OPT": words.span(*run.opt),
        "Ratio": words.span(*words.ratio(run)),
        "Error": words.error_in_words(run),
    }
    if isinstance(run, PackRun) and run.algorithm != FIRST_FIT:
        rows["Cost"] += f" (First-Fit: {_first_fit_cost(run):,})"
    click.secho(f"{summary.title} {summary.outcome}", bold=True)
    for label, value in rows.items():
        click.echo(f"{label:7}{value}")
    click.echo("Bounds" if summary.readings else "Bounds none is claimed for this case")
    comparisons = words.comparisons(run.cost, summary.readings)
    for reading, comparison in zip(summary.readings, comparisons, strict=True):
        mark = click.style(words.MARKS[reading.standing], COLOURS[reading.standing])
        caveat = f"  ({caveat})" if (caveat := words.caveat(reading)) else ""
        click.echo(f"  {mark} {comparison}  {reading.claim.statement}{caveat}")


def as_dict(run: AnyRun, summary: Summary) -> dict[str, Any]:
    """Counts are numbers, and whatever may be a fraction is a string."""
    bracketed = isinstance(run, PackRun)

    def ends(lower: Number | str, upper: Number | str) -> object:
        return {"lower": lower, "upper": upper} if bracketed else lower

    return {
        "algorithm": run.algorithm,
        **_particulars(run),
        "cost": run.cost,
        "opt": ends(*run.opt),
        "ratio": ends(*map(str, words.ratio(run))),
        "error": run.error and run.error._asdict(),
        "bounds": [
            {
                "id": reading.claim.id,
                "statement": reading.claim.statement,
                "limit": ends(str(reading.lower), str(reading.upper)),
                "standing": reading.standing,
                "erratum": reading.claim.erratum,
                "asymptotic": reading.asymptotic,
            }
            for reading in summary.readings
        ],
    }


def _particulars(run: AnyRun) -> dict[str, Any]:
    if isinstance(run, SearchRun):
        return {
            "n": run.n,
            "request": str(run.request),
            "predicted": run.predicted,
            "position": run.found,
            "probes": run.probes,
        }
    if isinstance(run, PackRun):
        return {
            "items": len(run.items.sizes),
            **{key: str(getattr(run, key)) for key in ("predicted", "actual", "alpha", "room")},
            "bins": Counter(run.packing.bins),
            "first_fit": _first_fit_cost(run),
        }
    return {
        **{key: getattr(run, key) for key in ("price", "days", "predicted", "buy_day", "bought")},
        "trust": str(run.trust),
    }


def _first_fit_cost(run: PackRun) -> int:
    return run.cost if run.algorithm == FIRST_FIT else len(first_fit(run.items).bins)
