"""`verify worst-case`: the true ratios that the theorems bound."""

import math
from dataclasses import replace
from itertools import count

import numpy as np

from lutui.engine.claims import Base, Setting
from lutui.engine.settings import DEFAULT_K, CostModel, Eps
from lutui.engine.trace import Trace
from lutui.support import progress
from lutui.support.errors import TooLarge
from lutui.support.spec import Named, require
from verifier.modes import concluded, k_of, require_in_range
from verifier.modes.exhaustive import conclusions, with_assumption
from verifier.report import Job, Report, Table
from verifier.states.cost_bounds import worst_request
from verifier.states.explore import Exploration, StateSpace
from verifier.states.fixed_traces import Cycle, cycle_of, worst_fixed
from verifier.states.graph import (
    Graph,
    Ratio,
    Step,
    game_on,
    pred_permutations,
    require_room,
    spelled,
    trace_of,
)
from verifier.states.long_run import worst_long_run
from verifier.states.packed import PackedSearch
from verifier.subject import Subject

EXAMPLE_LENGTH = 2_000
LONGEST_SHOWN = 30  # characters of an exact ratio


def worst_case(
    algorithm: Named | None = None,
    *,
    n: int,
    against: str = "pred",
    eps: Eps | None = None,
    paid: bool = False,
    seed: int = 0,
    cost_model: str | None = None,
) -> Job:
    """Compute the exact worst ratio on a list of n items, as `lutui verify worst-case` does."""
    require_in_range(n=n, seed=seed)
    require(against.upper() in (Base.PRED, Base.OPT), f"against is pred or opt, not {against!r}")
    subject = Subject.named(algorithm, cost_model=cost_model)
    k, base = k_of(eps) or DEFAULT_K, Base(against.upper())
    return concluded(subject, find_worst_case(subject, n, k, paid, seed, base))


def find_worst_case(
    subject: Subject, n: int, k: int, paid: bool, seed: int = 0, base: Base = Base.PRED
) -> Job:
    """Solve the game against PRED or OPT, and report its ratios with traces that show them."""
    space, model = StateSpace(subject, n, k, paid), subject.cost_model
    if base is Base.OPT:
        require_room(n, 1, 2 * n)
    search = space.search
    if space.too_large:
        raise TooLarge(space.too_large)
    scope = f"n={n}, eps=1/{k}, " + ("lazy predictions" if paid else "free moves")
    setting = Setting(n, k, model, pred_swaps=int(paid))
    figures = {"algorithm": subject.name, "items": n, "eps": f"1/{k}", "cost_model": model}
    findings = conclusions(subject, search, setting, scope)
    report = Report([replace(each, group="its claims") for each in findings], figures, brief=True)
    if isinstance(search, Exploration) and search.assumption:
        progress.notice(f"The search is exact, but {search.assumption}")
        report = with_assumption(report, search)
    if search.closest.broken:
        yield report
        return
    graph, ratios = space.against(base), dict[str, Ratio]()
    report.figures |= {"against": base.lower(), "states": len(graph.cost), "long_run": None}

    def example(steps: list[Step]) -> Trace:
        """The steps as a trace that replays with the subject."""
        return subject.example(trace_of(steps, graph.actions, n, k))

    # A trace can fix the ε-coin, but not an algorithm's other coins.
    replayable = graph.coin_decides or not graph.has_coins
    if base is Base.PRED:
        per_request: Ratio
        if isinstance(search, PackedSearch) and model is CostModel.FULL:
            per_request, steps = search.worst_request()
        else:
            per_request, steps = worst_request(graph, base, model)
        ratios["one request's expected cost"] = per_request
        report.figures["per_request"] = str(per_request)
        if replayable:
            report.examples["worst-request"] = example(steps)
    yield report

    game = game_on(graph, base, model)
    worst = worst_long_run(game)
    report.figures["long_run"] = str(worst.ratio)
    if replayable:
        steps = game.steps_of(worst.strategy, worst.state, EXAMPLE_LENGTH, seed)
        report.examples["worst-long-run"] = example(steps)
    cycle = None if graph.has_coins else cycle_of(game, worst)
    if graph.has_coins and base is Base.OPT:
        yield report
        cycle, is_worst = worst_fixed(game, worst, base, model, seed)
        report.figures |= {"fixed_trace": str(cycle.ratio), "fixed_trace_is_worst": is_worst}
        steps = cycle.unrolled(EXAMPLE_LENGTH)
        report.examples["worst-fixed-trace"] = example(steps)
        ratios[f"long run, on the worst fixed trace{'' if is_worst else ' found'}"] = cycle.ratio
    label = "long run, if the adversary sees past coins" if graph.has_coins else "long run"
    ratios[label] = worst.ratio
    if proved := subject.algorithm.guarantee(base, setting):
        label = "its proved bound, for fixed traces" if graph.has_coins else "its proved bound"
        ratios[label] = proved
        if worst.ratio > proved and graph.has_coins:
            progress.notice(
                "The theorem's adversary cannot see coins, so this refutes nothing in it"
            )
    rows = [(name, *_ratio_cells(ratio)) for name, ratio in ratios.items()]
    title = f"Worst ratios to {base} at n = {n}, ε = 1/{k}"
    report.tables.append(Table(title, ("", "about", "exactly"), rows))
    if cycle is not None:
        _add_cycle(report, graph, cycle, k)
    yield report


def _ratio_cells(ratio: Ratio) -> tuple[str, str]:
    """A ratio as two cells of a table: rounded, and exact."""
    if ratio == math.inf:
        return "∞", "∞"
    return f"{float(ratio):.4f}", str(ratio) if len(str(ratio)) <= LONGEST_SHOWN else "– see --json"


def _add_cycle(report: Report, graph: Graph, cycle: Cycle, k: int) -> None:
    """Add the requests of the worst fixed trace to the report: a lead-in, and then a cycle.

    The cycle goes round until PRED's list is back where it was, so that the items repeat too.
    """
    moves, places = pred_permutations(graph.actions, graph.n), np.arange(graph.n)
    for rounds in count(1):  # noqa: B007
        for action, _ in cycle.steps:
            places = places[moves[action]]
        if (places == np.arange(graph.n)).all():
            break
    steps, start = cycle.lead_in + cycle.steps * rounds, len(cycle.lead_in)
    trace = trace_of(steps, graph.actions, graph.n, k)
    items = [trace.names[item] for item in trace.requests]
    words = spelled(steps, graph.actions, graph.n)
    report.figures |= {"lead_in": items[:start], "cycle": items[start:]}
    parts = {"first": words[:start], "then again and again": words[start:]}
    title = f"The fixed trace, from the list {' '.join(trace.names)}"
    if any("→" in word for word in words):
        title += "; e→p is PRED's move of e to position p"
    rows = [(when, f"request {' '.join(part)}") for when, part in parts.items() if part]
    report.tables.append(Table(title, ("when", "what"), rows))
