"""`verify worst-case`: the true ratios that the theorems bound."""

import math
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from lutui.engine.claims import Base, Setting
from lutui.engine.settings import CostModel
from lutui.engine.trace import Trace
from lutui.support import progress
from lutui.support.errors import TooLarge
from verifier.modes.exhaustive import conclusions, with_assumption
from verifier.report import Report, Table
from verifier.states.cost_bounds import worst_request
from verifier.states.explore import Exploration
from verifier.states.fixed_traces import Cycle, cycle_of, worst_fixed
from verifier.states.graph import Game, Graph, game_on, require_room, shuffles, spelled, trace_of
from verifier.states.long_run import LongRun, Ratio, worst_long_run
from verifier.states.packed import PackedSearch
from verifier.states.space import StateSpace
from verifier.subject import Subject

EXAMPLE_LENGTH = 2_000
LONGEST_SHOWN = 30  # characters of an exact ratio


def find_worst_case(
    subject: Subject, n: int, k: int, paid: bool, seed: int = 0, base: Base = Base.PRED
) -> Iterator[Report]:
    space, model = StateSpace(subject, n, k, paid), subject.cost_model
    if base is Base.OPT:
        require_room(n, 1, 2 * n)
    search = space.search
    if space.too_large:
        raise TooLarge(space.too_large)
    scope = f"n={n}, eps=1/{k}, " + ("lazy predictions" if paid else "free moves")
    setting = Setting(n, k, model, pred_swaps=int(paid))
    figures = {"algorithm": subject.name, "items": n, "eps": f"1/{k}", "cost_model": model}
    report = Report(conclusions(subject, search, setting, scope), figures, brief=True)
    if isinstance(search, Exploration) and search.assumption:
        progress.notice(f"The search is exact, but {search.assumption}")
        report = with_assumption(report, search)
    if search.closest.broken:
        yield report
        return
    graph, ratios = space.against(base), dict[str, Ratio]()
    report.figures |= {"against": base.lower(), "states": len(graph.cost), "long_run": None}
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
            report.examples["worst-request"] = subject.example(trace_of(steps, graph.actions, n, k))
    yield report

    game = game_on(graph, base, model)
    worst = worst_long_run(game)
    report.figures["long_run"] = str(worst.ratio)
    if replayable:
        report.examples["worst-long-run"] = subject.example(_played(game, worst, k, seed))
    cycle = None if graph.has_coins else cycle_of(game, worst)
    if graph.has_coins and base is Base.OPT:
        yield report
        cycle, is_worst = worst_fixed(game, worst, base, model, seed)
        report.figures |= {"fixed_trace": str(cycle.ratio), "fixed_trace_is_worst": is_worst}
        steps = cycle.unrolled(EXAMPLE_LENGTH)
        report.examples["worst-fixed-trace"] = subject.example(trace_of(steps, graph.actions, n, k))
        ratios[f"long run, on the worst fixed trace{'' if is_worst else ' found'}"] = cycle.ratio
    ratios["long run" + ", if the adversary sees past coins" * graph.has_coins] = worst.ratio
    if proved := subject.algorithm.guarantee(base, setting):
        ratios["its proved bound" + ", for fixed traces" * graph.has_coins] = proved
        if worst.ratio > proved and graph.has_coins:
            progress.notice(
                "The theorem's adversary cannot see coins, so this refutes nothing in it"
            )
    rows = [(name, *_shown(ratio)) for name, ratio in ratios.items()]
    title = f"Worst ratios to {base} at n = {n}, ε = 1/{k}"
    report.tables.append(Table(title, ("", "about", "exactly"), rows))
    if cycle is not None:
        _add_cycle(report, graph, cycle, k)
    yield report


def _shown(ratio: Ratio) -> tuple[str, str]:
    if ratio == math.inf:
        return "∞", "∞"
    return f"{float(ratio):.4f}", str(ratio) if len(str(ratio)) <= LONGEST_SHOWN else "– see --json"


def _add_cycle(report: Report, graph: Graph, cycle: Cycle, k: int) -> None:
    """It goes round until PRED's list is back where it was, so that the items repeat too."""
    moves, places = shuffles(graph.actions, graph.n), np.arange(graph.n)
    for rounds in count(1):  # noqa: B007
        for action, _ in cycle.steps:
            places = places[moves[action]]
        if (places == np.arange(graph.n)).all():
            break
    steps, start = cycle.lead_in + cycle.steps * rounds, len(cycle.lead_in)
    trace = trace_of(steps, graph.actions, graph.n, k)
    items, words = (
        [trace.names[item] for item in trace.requests],
        spelled(steps, graph.actions, graph.n),
    )
    report.figures |= {"lead_in": items[:start], "cycle": items[start:]}
    parts = {"first": words[:start], "then again and again": words[start:]}
    title = f"The fixed trace, from the list {' '.join(trace.names)}"
    title += "; e→p is PRED's move of e to position p" * any("→" in word for word in words)
    rows = [(when, f"request {' '.join(part)}") for when, part in parts.items() if part]
    report.tables.append(Table(title, ("when", "what"), rows))


def _played(game: Game, worst: LongRun, k: int, seed: int) -> Trace:
    """Walk to where the worst strategy starts, and then play it against fair coins."""
    graph, played = game.graph, game.play(worst.strategy, worst.state, seed)
    steps = graph.path_to(worst.state // game.lists)
    steps += [step for _, step in islice(played, EXAMPLE_LENGTH)]
    return trace_of(steps, graph.actions, graph.n, k)
