"""`verify lower-bounds`: the two constructions, played out. No run proves an Ω; these measure."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from lutui import opt
from lutui.algorithms import ALGORITHMS, algorithm_named
from lutui.engine.algorithm import Algorithm
from lutui.engine.claims import Base, Setting
from lutui.engine.settings import CostModel
from lutui.engine.trace import Trace, numbered
from lutui.runs.expectation import sample_costs
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.errors import TooLarge
from lutui.user.request import PolicyRequest
from verifier.fuzz.adversaries import last_item, likelier_tail
from verifier.report import Report, Table
from verifier.subject import Subject


class Doubling:
    """Randomized, for two items: after j requests in a row for PRED's last item, it has that
    item in front with probability ε·2^(j−1). In the partial model that is (1+ε)-smooth."""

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


ITEMS, REQUESTS = 32, 20_000  # far more than n² requests, so that reversing the list is cheap
PAIR_REQUESTS = 120
TOSSES = "it tosses coins, and this construction needs to know its last item"

Row = dict[str, Any]


def deterministic(algorithm: Algorithm, k: int) -> Row | str:
    """Its figures, or why there are none."""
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
        "proved": _proved(algorithm, Setting(ITEMS, k)),
    }


def randomized(algorithm: Algorithm, k: int) -> Row | str:
    """In the partial model, the worst ratios over all prefixes; or why they cannot be exact."""
    try:
        trace, costs = likelier_tail(algorithm, k, PAIR_REQUESTS)
    except TooLarge as error:
        return f"it needs exact expectations: {str(error).partition('; use a shorter')[0]}"
    paid = np.cumsum(np.array(costs) - 1)
    pred, best = np.cumsum(trace.requests), np.cumsum(np.array(list(opt.rises(trace))) - 1)
    return {
        "to_pred": _worst(paid, pred),
        "to_opt": _worst(paid, best),
        "curve": math.log2(k),
        "proved": _proved(algorithm, Setting(2, k, CostModel.PARTIAL)),
    }


def _proved(algorithm: Algorithm, setting: Setting) -> float | None:
    ratio = algorithm.guarantee(Base.OPT, setting)
    return None if ratio is None else float(ratio)


def _worst(costs: np.ndarray, bases: np.ndarray) -> float:
    # The first request is for the item at the tail, so every base is at least 1.
    return float(max(Fraction(cost, int(base)) for cost, base in zip(costs, bases, strict=True)))


def on_bursts(algorithm: Algorithm, k: int) -> Row:
    """Bursts for each item in turn: OPT pays n for one, and a rule that waits 1/ε about n/ε."""
    worst = 0.0
    for burst in (2 * k, 4 * k, 8 * k):
        n = 200 * k
        requests = np.repeat(np.arange(n - 1, n - 201, -1, dtype=np.int32), burst)
        scenario = Scenario.of(Trace(numbered(n), requests, k=k))
        mean = Fraction(sum(sample_costs(scenario, algorithm, range(8))), 8)
        # Moving each item to the front at once pays n for its first request, then 1 for each.
        worst = max(worst, float(mean / (200 * (n + burst - 1))))
    return {"eps": f"1/{k}", "to_opt_at_least": worst, "curve": k}


def measure(subject: Subject | None = None, k: int | None = None) -> Iterator[Report]:
    algorithms = {name: algorithm_named(name) for name in ALGORITHMS.entries}
    algorithms = {subject.name: subject.tested} if subject else algorithms
    example = {} if subject else {"doubling": algorithm_named(Doubling, isolated=False)}
    parts = [
        ("deterministic", deterministic, {}, [2, 4, 8, 16]),
        ("randomized", randomized, example, [2, 8, 64, 1024, 65536]),
    ]
    figures: dict[str, list[Row]] = {
        "deterministic": [],
        "randomized": [],
        "mtf_eps": [],
        "left_out": [],
    }
    with progress.task("Playing the constructions", 2 * len(algorithms) + len(example)) as advance:
        for kind, play, family, ks in parts:
            for name, algorithm in (family | algorithms).items():
                sensitive = algorithm.uses_eps
                for each in ([k] if k else ks)[: None if sensitive else 1]:
                    if isinstance(row := play(algorithm, each), str):
                        about = {"eps": f"1/{each}" if sensitive else None, "reason": row}
                        figures["left_out"].append(
                            {"algorithm": name, "construction": kind} | about
                        )
                    else:
                        about = {"eps": f"1/{each}"} if sensitive else {"eps": None, "curve": None}
                        figures[kind].append({"algorithm": name} | row | about)
                advance(1)
                yield _report(figures)
    for name, algorithm in algorithms.items():
        if algorithm.uses_eps and not algorithm.uses_pred:
            ks = [each for each in (2, 4, 8, 16, 32) if k in (None, each)]
            figures["mtf_eps"] += [{"algorithm": name} | on_bursts(algorithm, each) for each in ks]
    yield _report(figures)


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
    "mtf_eps": ("Without a prediction, measured on bursts (mean of 8 runs)", "1/ε"),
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


def _report(figures: dict[str, list[Row]]) -> Report:
    report = Report(figures=dict(figures))
    for kind, (title, curve) in _TABLES.items():
        if rows := figures[kind]:
            ends = {"curve": curve, "proved": "proved ≤"}
            headings = {k: v for k, v in (_HEADINGS | ends).items() if k in rows[0]}
            cells = [[_cell(row[key]) for key in headings] for row in rows]
            report.tables.append(Table(title, list(headings.values()), cells))
    groups: dict[tuple[str, str], dict[str, list[str]]] = {}
    for row in figures["left_out"]:
        named = groups.setdefault((row["construction"], row["reason"]), {})
        named.setdefault(row["algorithm"], []).append(row["eps"])
    reasons = [
        (", ".join(_at(name, eps, figures[kind]) for name, eps in named.items()), kind, reason)
        for (kind, reason), named in groups.items()
    ]
    if reasons:
        report.tables.append(Table("Left out", ("algorithm", "construction", "why"), reasons))
    return report


def _at(name: str, eps: list[str], measured: list[Row]) -> str:
    partly = any(row["algorithm"] == name for row in measured)
    return f"{name} at ε = {', '.join(eps)}" if partly else name


def _cell(value: object) -> str:
    return f"{value:.2f}" if isinstance(value, float) else "–" if value is None else str(value)
