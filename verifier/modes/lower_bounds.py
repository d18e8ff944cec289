"""`verify lower-bounds`: runs of the paper's two constructions. They measure, and prove no Ω."""

import math
from fractions import Fraction

import numpy as np

from lutui import opt
from lutui.algorithms import ALGORITHMS, algorithm_named
from lutui.engine.algorithm import Algorithm
from lutui.engine.claims import Base, Setting
from lutui.engine.compiled.columns import Column
from lutui.engine.settings import CostModel, Eps
from lutui.engine.trace import Trace, numbered
from lutui.runs.expectation import sample_costs
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.errors import TooLarge
from lutui.support.spec import Named
from lutui.user.request import PolicyRequest
from verifier.fuzz.families import last_item, likelier_tail
from verifier.modes import concluded, k_of
from verifier.report import Job, Json, Report, Table
from verifier.subject import Subject

ITEMS, REQUESTS = 32, 20_000  # far more than n² requests, so that reversing the list is cheap
PAIR_REQUESTS = 120
TOSSES = "it tosses coins, and this construction needs to know its last item"
BURSTS, BURST_RUNS = 200, 8

_TABLES = {
    "deterministic": (
        f"Lemma 0.19, measured: {REQUESTS:,} requests for the last of "
        f"{ITEMS} items; PRED never moves",
        "1/ε",
    ),
    "randomized": (
        f"Lemma 0.20, measured exactly: two items, partial model, the worst "
        f"prefix of {PAIR_REQUESTS} requests",
        "log₂(1/ε)",
    ),
    "mtf_eps": (f"Without a prediction, measured on bursts (mean of {BURST_RUNS} runs)", "1/ε"),
}
_HEADINGS = {
    "algorithm": "algorithm",
    "eps": "ε",
    "to_pred": "÷ PRED",
    "to_opt": "÷ OPT",
    "to_opt_at_least": "÷ OPT ≥",
    "to_opt_at_most": "÷ OPT ≤",
    "to_reversed_list": "÷ reversed list",
}


def lower_bounds(algorithm: Named | None = None, *, eps: Eps | None = None) -> Job:
    """Measure one algorithm, or all that are built in, as `lutui verify lower-bounds` does."""
    subject = Subject.named(algorithm)
    return concluded(subject, measure(subject if algorithm else None, k_of(eps)))


class Doubling:
    """A randomized policy for two items, to set beside the randomized lower bound.

    After j requests in a row for PRED's last item, it has that item in front with probability
    ε·2^(j−1). In the partial model that is (1+ε)-smooth.
    """

    def __init__(self) -> None:
        self.chance = Fraction(0)

    def serve(self, request: PolicyRequest) -> None:
        if request.predicted_position == 1:
            request.move_to(1)
            self.chance = Fraction(0)
            return
        before, self.chance = self.chance, min(Fraction(1), 2 * self.chance or request.eps)
        if request.position > 1 and request.coin((self.chance - before) / (1 - before)):
            request.move_to(1)


def deterministic(algorithm: Algorithm, k: int) -> Json | str:
    """The algorithm's ratios when its last item is always requested, or why there are none."""
    if algorithm.start(numbered(ITEMS), k).randomized:
        return TOSSES
    scenario = Scenario.of(last_item(algorithm, ITEMS, k, REQUESTS))
    runner = scenario.start(algorithm)
    cost = scenario.cost(algorithm, runner=runner).total
    if runner.randomized:
        return TOSSES
    pred = scenario.prediction.raw_cost.total
    reversed_list = (ITEMS + 1) * REQUESTS - pred + ITEMS * (ITEMS - 1) // 2
    low, high = opt.bracket(scenario.trace).at_most(pred, reversed_list).ratio(cost)
    return {
        "to_pred": cost / pred,
        "to_opt_at_least": float(low),
        "to_opt_at_most": float(high),
        "to_reversed_list": cost / reversed_list,
        "curve": k,
        "proved": _proved_ratio(algorithm, Setting(ITEMS, k)),
    }


def randomized(algorithm: Algorithm, k: int) -> Json | str:
    """The algorithm's worst ratios on two items, over all prefixes; or why they cannot be exact.

    They are in the partial model, against an adversary that requests the likelier last item.
    """
    try:
        trace, costs = likelier_tail(algorithm, k, PAIR_REQUESTS)
    except TooLarge as error:
        return f"it needs exact expectations: {str(error).partition('; use a shorter')[0]}"
    paid = np.cumsum(np.array(costs) - 1)
    pred, best = np.cumsum(trace.requests), np.cumsum(np.array(list(opt.rises(trace))) - 1)
    return {
        "to_pred": _worst_ratio(paid, pred),
        "to_opt": _worst_ratio(paid, best),
        "curve": math.log2(k),
        "proved": _proved_ratio(algorithm, Setting(2, k, CostModel.PARTIAL)),
    }


def _proved_ratio(algorithm: Algorithm, setting: Setting) -> float | None:
    """The ratio to OPT that the algorithm claims in this setting, if any."""
    ratio = algorithm.guarantee(Base.OPT, setting)
    return None if ratio is None else float(ratio)


def _worst_ratio(costs: Column, bases: Column) -> float:
    """The highest of the ratios cost / base, entry by entry."""
    # The first request is for the item at the tail, so every base is at least 1.
    return float(max(Fraction(cost, int(base)) for cost, base in zip(costs, bases, strict=True)))


def on_bursts(algorithm: Algorithm, k: int) -> Json:
    """The algorithm's worst ratio to OPT on bursts of requests for one item after another.

    OPT pays n for a burst, and a rule that waits 1/ε requests pays about n/ε.
    """
    worst = 0.0
    for burst in (2 * k, 4 * k, 8 * k):
        n = BURSTS * k
        requests = np.repeat(np.arange(n - 1, n - 1 - BURSTS, -1, dtype=np.int32), burst)
        scenario = Scenario.of(Trace(numbered(n), requests, k=k))
        mean = Fraction(sum(sample_costs(scenario, algorithm, range(BURST_RUNS))), BURST_RUNS)
        # Moving each item to the front at once pays n for its first request, then 1 for each.
        worst = max(worst, float(mean / (BURSTS * (n + burst - 1))))
    return {"eps": f"1/{k}", "to_opt_at_least": worst, "curve": k}


def measure(subject: Subject | None = None, k: int | None = None) -> Job:
    """Run the constructions against the subject, or else against every built-in algorithm."""
    if subject:
        algorithms, example = {subject.name: subject.tested}, {}
    else:
        algorithms = {name: algorithm_named(name) for name in ALGORITHMS.entries}
        example = {"doubling": algorithm_named(Doubling, isolated=False)}
    constructions = [
        ("deterministic", deterministic, algorithms, [2, 4, 8, 16]),
        ("randomized", randomized, example | algorithms, [2, 8, 64, 1024, 65536]),
    ]
    figures: dict[str, list[Json]] = {kind: [] for kind in (*_TABLES, "left_out")}
    with progress.task("Running the constructions", 2 * len(algorithms) + len(example)) as advance:
        for kind, run, measured, usual_ks in constructions:
            ks = [k] if k else usual_ks
            for name, algorithm in measured.items():
                for each in ks if algorithm.uses_eps else ks[:1]:
                    eps = f"1/{each}" if algorithm.uses_eps else None
                    row = run(algorithm, each)
                    if isinstance(row, str):
                        why = {"construction": kind, "eps": eps, "reason": row}
                        figures["left_out"].append({"algorithm": name} | why)
                    else:
                        curve = row["curve"] if eps else None
                        figures[kind].append({"algorithm": name, **row, "eps": eps, "curve": curve})
                advance(1)
                yield _report(figures)
    for name, algorithm in algorithms.items():
        if algorithm.uses_eps and not algorithm.uses_pred:
            ks = [each for each in (2, 4, 8, 16, 32) if k in (None, each)]
            figures["mtf_eps"] += [{"algorithm": name} | on_bursts(algorithm, each) for each in ks]
    yield _report(figures)


def _report(figures: dict[str, list[Json]]) -> Report:
    """The figures, with a table for each construction and one of what was left out."""
    report = Report(figures=dict(figures))
    for kind, (title, curve) in _TABLES.items():
        if rows := figures[kind]:
            ends = {"curve": curve, "proved": "proved ≤"}
            headings = {key: text for key, text in (_HEADINGS | ends).items() if key in rows[0]}
            cells = [[_cell(row[key]) for key in headings] for row in rows]
            report.tables.append(Table(title, list(headings.values()), cells))
    groups: dict[tuple[str, str], dict[str, list[str]]] = {}
    for row in figures["left_out"]:
        named = groups.setdefault((row["construction"], row["reason"]), {})
        named.setdefault(row["algorithm"], []).append(row["eps"])
    reasons = [
        (
            ", ".join(_left_out_name(name, eps, figures[kind]) for name, eps in named.items()),
            kind,
            reason,
        )
        for (kind, reason), named in groups.items()
    ]
    if reasons:
        report.tables.append(Table("Left out", ("algorithm", "construction", "why"), reasons))
    return report


def _left_out_name(name: str, eps: list[str], measured: list[Json]) -> str:
    """The algorithm's name; with the ε's at which it was left out, if it was measured at others."""
    partly = any(row["algorithm"] == name for row in measured)
    return f"{name} at ε = {', '.join(eps)}" if partly else name


def _cell(value: object) -> str:
    """A figure as the text of a table's cell."""
    if value is None:
        return "–"
    return f"{value:.2f}" if isinstance(value, float) else str(value)
