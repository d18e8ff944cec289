"""A run's figures and bounds in words, the same for the command and the viewer."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

from lutui.advice import binpack, packers, search, ski
from lutui.advice.bins import Kind
from lutui.advice.claims import binpack as binpack_claims
from lutui.advice.claims import search as search_claims
from lutui.advice.claims import ski as ski_claims
from lutui.advice.claims.bounds import Reading, Standing, read
from lutui.advice.runs import Number, Run, rounded, spell

AnyRun = search.SearchRun | ski.SkiRun | binpack.PackRun
MARKS = {Standing.WITHIN: "✓", Standing.OVER: "✗", Standing.UNDECIDED: "?"}


@dataclass(frozen=True)
class Summary:
    title: str
    inputs: dict[str, Number]  # by their letters in the notes
    outcome: str
    readings: list[Reading]


def summarize(run: AnyRun) -> Summary:
    if isinstance(run, search.SearchRun):
        return Summary(
            search.TITLES[run.algorithm],
            {"n": run.n, "r": run.request, "p": run.predicted},
            f"finds r at position {run.found}, probing {' '.join(map(str, run.probes))}",
            read(search_claims.BOUNDS, run),
        )
    if isinstance(run, ski.SkiRun):
        letter = ski.TRUST_NAMES.get(run.algorithm)
        plan = "" if run.buy_day is None else f", and would have bought on day {run.buy_day:,}"
        return Summary(
            ski.TITLES[run.algorithm],
            {"B": run.price, "S": run.days, "p": run.predicted}
            | ({letter: run.trust} if letter else {}),
            f"buys on day {run.buy_day:,}" if run.bought else f"rents every day{plan}",
            read(ski_claims.BOUNDS, run),
        )
    inputs: dict[str, Number] = {"n": len(run.items.sizes)}
    if letter := binpack.PREDICTED_NAMES.get(run.algorithm):
        inputs |= {f"predicted {letter}": run.predicted, f"true {letter}": run.actual}
        inputs |= {"α": run.alpha} if run.algorithm == binpack.ROBUST else {}
        inputs["room"] = run.room
    bins = Counter(run.packing.bins)
    return Summary(
        packers.TITLES[run.algorithm],
        inputs,
        "opens bins: " + ", ".join(f"{bins[kind]:,} {kind}" for kind in Kind if bins[kind]),
        read(binpack_claims.BOUNDS, run),
    )


def span(lower: Number, upper: Number) -> str:
    low, high = rounded(lower), rounded(upper)
    return low if low == high else f"{low} to {high}"


def ratio(run: Run) -> tuple[Fraction, Fraction]:
    return Fraction(run.cost, run.opt.upper), Fraction(run.cost, run.opt.lower)


def inputs_in_words(summary: Summary) -> str:
    return ", ".join(f"{letter} = {spell(value)}" for letter, value in summary.inputs.items())


def error_in_words(run: Run) -> str:
    if run.error is None:
        return "no prediction"
    return ", ".join(f"{name} {rounded(value)}" for name, value in run.error._asdict().items())


def comparisons(cost: int, readings: list[Reading]) -> list[str]:
    """One for each reading, padded to the same width."""
    texts = [_comparison(cost, reading) for reading in readings]
    return [text.ljust(max(map(len, texts))) for text in texts]


def _comparison(cost: int, reading: Reading) -> str:
    """As `3 > 2.333`, with the end of OPT's bracket that decides it."""
    if reading.standing is Standing.UNDECIDED:
        return f"{cost:,} vs {span(reading.lower, reading.upper)}"
    if reading.standing is Standing.OVER:
        return f"{cost:,} > {rounded(reading.upper)}"
    return f"{cost:,} ≤ {rounded(reading.lower)}"


def caveat(reading: Reading) -> str:
    if reading.claim.erratum:
        return "wrong as printed" + ", though not here" * (reading.standing is Standing.WITHIN)
    if reading.standing is Standing.UNDECIDED:
        return "OPT is only bracketed"
    over = reading.standing is Standing.OVER
    return "asymptotic: one input refutes nothing" if over and reading.asymptotic else ""
