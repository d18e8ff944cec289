"""`verify worst-case`: the true constants that the paper bounds by 1+6ε."""

from collections.abc import Iterator

import numpy as np

from lutui import progress
from lutui.engine.claims import Base, Setting, smoothness_bound
from lutui.engine.trace import Trace
from lutui.errors import TooLarge
from lutui.verdicts import Report, Table
from verifier.states.exhaustive import Search, check_length, conclusions, worst_request
from verifier.states.explore import Exploration
from verifier.states.graph import Graph, actions_on, trace_of
from verifier.states.long_run import LongRun, worst_long_run
from verifier.states.packed.search import PackedSearch
from verifier.subject import Subject

MAX_EDGES = 12_000_000
EXAMPLE_LENGTH = 2_000


def find_worst_case(
    subject: Subject, n: int, k: int, paid: bool, seed: int = 0, base: Base = Base.PRED
) -> Iterator[Report]:
    check_length(n)
    report = Report(figures={"algorithm": subject.name, "items": n, "eps": f"1/{k}"}, brief=True)
    actions = actions_on(n, paid)
    search: Search
    if subject.has_packed_search:
        search = PackedSearch(subject, n, k, actions, swaps=False, keep_edges=True)
        for _ in search.run(MAX_EDGES // actions.size):
            pass
    else:
        search = Exploration(subject, n, k, actions)
        search.run()
    if not (search.complete or search.closest.broken):
        raise TooLarge(f"too many states for a worst case at n={n}, ε=1/{k}; try a shorter list")
    scope = f"n={n}, eps=1/{k}, " + ("lazy predictions" if paid else "free moves")
    report.findings = conclusions(subject, search, Setting(n, k, pred_swaps=int(paid)), scope)
    if search.closest.broken:
        yield report
        return
    graph = search.graph()
    if isinstance(search, PackedSearch):
        per_request, steps = search.worst_request()
        example = trace_of(steps, actions, n, k)
    else:
        per_request, example = worst_request(graph, n, k)
    report.figures |= {"states": len(graph.cost), "per_request": str(per_request), "long_run": None}
    # A trace can fix the ε-coin, but not a policy's other coins.
    replayable = graph.coin_decides or not graph.chance[..., 1:].any()
    if replayable:
        report.examples["worst-request"] = example
    yield report

    worst = worst_long_run(graph)
    report.figures["long_run"] = str(worst.ratio)
    if replayable:
        report.examples["worst-long-run"] = _played(graph, worst, n, k, seed)
    ratios = {
        "one request's expected cost": per_request,
        "long run, if the adversary sees past coins": worst.ratio,
        "the paper's 1+6ε": smoothness_bound(k),
    }
    rows = [(name, f"{float(ratio):.4f}", str(ratio)) for name, ratio in ratios.items()]
    report.tables.append(
        Table(f"Worst ratios to PRED at n = {n}, ε = 1/{k}", ("", "about", "exactly"), rows)
    )
    if worst.ratio > smoothness_bound(k) and graph.chance[..., 1:].any():
        progress.notice("The paper's adversary cannot see coins, so this refutes nothing in it")
    yield report


def _played(graph: Graph, worst: LongRun, n: int, k: int, seed: int) -> Trace:
    """Walk to where the worst strategy starts, and then play it against fair coins."""
    steps, state, rng = graph.path_to(worst.state), worst.state, np.random.default_rng(seed)
    for draw in rng.integers(graph.scale, size=EXAMPLE_LENGTH):
        action = int(worst.strategy[state])
        outcome = int(np.searchsorted(graph.chance[state, action].cumsum(), draw, side="right"))
        steps.append(graph.step(action, outcome))
        state = int(graph.successor[state, action, outcome])
    return trace_of(steps, graph.actions, n, k)
