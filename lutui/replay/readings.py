"""What the gauges and the odds show. Each takes time, so the screen asks on another thread."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lutui import opt
from lutui.engine import compiled
from lutui.engine.claims import PAPERS_BOUNDS, ROBUSTNESS, SMOOTHNESS, Metrics, StepBound
from lutui.replay.checkpoints import form_for
from lutui.replay.frames import PRED, Cursor
from lutui.replay.gauges import Gauge, Optimum, Readings, cost_gauge
from lutui.replay.run import Run
from lutui.runs.expectation import Distribution
from lutui.support import progress
from lutui.support.errors import TooLarge

OPT_PATIENCE = 0.5  # seconds
ODDS_BUDGET = 20_000  # ways of the coins to follow


def plays(run: Run, cursor: Cursor) -> Sequence[Metrics]:
    """The story's own figures for the request in hand, or else a recount's."""
    if not cursor.number:
        return []
    if (own := cursor.story.plays()) is not None:
        return own
    steps = any(isinstance(claim, StepBound) for claim in run.algorithm.claims)
    return run.tracks[run.primary].plays(cursor.number) if steps else []


def optimum(run: Run, served: int) -> Optimum | None:
    if not served:
        return None
    prefix = run.trace.prefix(served)
    with progress.task("Bounding OPT"), compiled.running(form_for(prefix)):
        bracket = opt.bracket(prefix, OPT_PATIENCE)
    specs = run.primary, PRED, *run.algorithm.steers_by
    costs = [run.tracks[spec].after(served).cost.total for spec in specs]
    figures = *bracket.at_most(*costs), costs[0]
    return Optimum(served, *(run.cost_model.convert(figure, served) for figure in figures))


def gauges(run: Run, cursor: Cursor, readings: Readings) -> list[Gauge]:
    """Under a witness, its claim comes first, and none shows that would seem to contradict it."""
    found = {} if run.stands_in else cursor.story.gauges(cursor, readings)
    if (witness := run.witness) is None:
        return list(found.values())
    for bound in PAPERS_BOUNDS:
        if bound.id == witness.claim and bound.id not in found and not run.stands_in:
            gauge = cost_gauge(cursor, bound, readings.optimum)
            found[bound.id] = gauge._replace(title=f"ALG's bound: {bound.statement}")
    replaced = {
        SMOOTHNESS.id: witness.smooth or witness.smooth_additive,
        ROBUSTNESS.id: witness.robust,
    }
    kept = (id for id in found if id not in replaced or not (replaced[id] or witness.additive))
    return [found[id] for id in sorted(kept, key=lambda id: id != witness.claim)]


class Odds(NamedTuple):
    """Over all the ways in which the coins can fall."""

    served: int
    last: Mapping[int, float] | None = None  # the chance that the algorithm has an item last
    mean: float = 0  # its cost
    pred: int = 0


def odds(run: Run, served: int) -> Odds:
    own, mean, n = run.tracks[run.primary], 0.0, run.trace.n
    try:
        distribution, left = Distribution(run.scenario.first_state(own.algorithm)), ODDS_BUDGET
        with progress.task("Following every coin", served) as advance, compiled.running("plain"):
            for request in own.batch(0, served).singles():
                mean += float(distribution.serve(request, left))
                left -= distribution.branches
                advance(1)
            distribution.confirm()
    except TooLarge:
        return Odds(served)
    last = dict.fromkeys(range(n if n <= 6 else 0), 0.0)
    for chance, state in distribution.states.values():
        item = int(state.order()[-1])
        last[item] = last.get(item, 0) + float(chance)
    pred = run.cost_model.convert(run.tracks[PRED].after(served).cost.total, served)
    return Odds(served, last, run.cost_model.convert(mean, served), pred)
