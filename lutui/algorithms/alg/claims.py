"""The paper's claims about ALG. Each inequality is written once, here, in whole numbers."""

from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from lutui.algorithms.alg.lists import LINES, REPAIR_I, REPAIR_II
from lutui.algorithms.alg.log_checker import AlgMetrics
from lutui.engine import claims
from lutui.engine.claims import (
    CostBound,
    FairCoin,
    Inequality,
    Requirement,
    Setting,
    StepBound,
    Values,
    conformance,
    in_the_partial_model,
    on_every_step,
)
from lutui.engine.compiled.columns import jitable


def on_a_short_list(setting: Setting) -> str | None:
    """Why a claim about ALG cannot fail, if the list has at most 1/ε items."""
    short = setting.n <= setting.k
    return "with at most 1/ε items ALG simply is PRED; try a larger --eps" if short else None


@jitable
def inequality_i(k: int, inv: int, x: int) -> tuple[int, int]:
    """The two sides of invariant I, |INV| < ε·x, as left ≤ right in whole numbers."""
    return k * inv, x - 1


@jitable
def inequality_ii(k: int, x: int, z: int) -> tuple[int, int]:
    """The two sides of invariant II, ε·x ≤ z, as left ≤ right in whole numbers."""
    return x, k * z


def _after(line: int) -> str:
    """The step that a line belongs to, as a message names it."""
    return "Algorithm 2" if LINES[line].after_paid_swap else f"line {LINES[line].label}"


def _i_with_numbers(f: AlgMetrics) -> str:
    """Invariant I as text, with the numbers of the item that is nearest to breaking it."""
    sign = "<" if f.k * f.i_inv < f.i_x else "≥"
    return f"I: |INV| = {f.i_inv} {sign} ε·x = {f.i_x}/{f.k}, after {_after(f.i_after)}"


def _ii_with_numbers(f: AlgMetrics) -> str:
    """Invariant II as text, with the numbers of the item that is nearest to breaking it."""
    sign = "≤" if f.ii_x <= f.k * f.ii_z else ">"
    return f"II: ε·x = {f.ii_x}/{f.k} {sign} z = {f.ii_z}, after {_after(f.ii_after)}"


INVARIANT = StepBound(
    "invariant",
    "Lemmas 0.4–0.6, 0.16",
    "|INV| < ε·x and ε·x ≤ z, for every item",
    vacuous=on_a_short_list,
    inequalities=[
        Inequality(
            "|INV|", "ε·x", lambda f: inequality_i(f.k, f.i_inv, f.i_x), says=_i_with_numbers
        ),
        Inequality("ε·x", "z", lambda f: inequality_ii(f.k, f.ii_x, f.ii_z), says=_ii_with_numbers),
    ],
)


def k_times_expected_cost(f: claims.Metrics) -> Values:
    """Algorithm 1's expected cost on a request, times k, from the branch with heads."""
    return f.k * (f.x + f.swaps_2_3) + f.swaps_3_3


_lemma = partial(on_every_step, vacuous=on_a_short_list)
_times_k = partial(Inequality, times_k=True)

SWAPS_2_3 = _lemma(
    "swaps-2.3",
    "Lemma 0.8",
    _times_k("swaps in line 2.3", "ε·x", lambda f: (f.k * f.swaps_2_3, f.x)),
    about=REPAIR_II,
)
SWAPS_3_3 = _lemma(
    "swaps-3.3",
    "Lemma 0.9",
    Inequality("swaps in line 3.3", "x", lambda f: (f.swaps_3_3, f.x_at_3)),
    about=REPAIR_I,
)
COST_BY_X = _lemma(
    "cost-by-position",
    "Lemma 0.11",
    _times_k("E[ALG(r)]", "(1+2ε)·x", lambda f: (k_times_expected_cost(f), (f.k + 2) * f.x)),
    not_applicable=in_the_partial_model,
)
X_BY_Y = _lemma(
    "position", "Lemma 0.12", _times_k("x", "(1+2ε)·y", lambda f: (f.k * f.x, (f.k + 2) * f.y))
)
PER_REQUEST = _lemma(
    "per-request",
    "Lemma 0.13",
    _times_k("E[ALG(r)]", "(1+6ε)·y", lambda f: (k_times_expected_cost(f), (f.k + 6) * f.y)),
    not_applicable=in_the_partial_model,
    implies=claims.SMOOTHNESS.id,
)


def sharp_factor(k: int) -> Fraction:
    """1 + 3ε/(1−ε), our bound on the ratio of ALG's expected cost to PRED's."""
    return 1 + Fraction(3) / (k - 1)


PER_REQUEST_SHARP = _lemma(
    "per-request-sharp",
    "ours",
    Inequality(
        "E[ALG(r)]",
        "(1 + 3ε/(1−ε))·y",
        # Times k, and rounded down, which loses nothing beside a whole number and cannot overflow.
        lambda f: (k_times_expected_cost(f), (f.k + 3) * f.y + 3 * f.y // (f.k - 1)),
        says=lambda f: claims.compared(
            "E[ALG(r)]",
            Fraction(k_times_expected_cost(f), f.k),
            "(1 + 3ε/(1−ε))·y",
            sharp_factor(f.k) * f.y,
        ),
    ),
    not_applicable=in_the_partial_model,
)
ON_EACH_REQUEST = SWAPS_2_3, SWAPS_3_3, COST_BY_X, X_BY_Y, PER_REQUEST, PER_REQUEST_SHARP


def _of_alg(bound: CostBound, **more: Any) -> CostBound:
    """One of the paper's bounds, worded as a claim about ALG."""
    return replace(bound, left="E[ALG]", statement=f"E[ALG] ≤ {bound.right}", **more)


def _departure(f: AlgMetrics) -> str:
    """Say which move the pseudocode makes, and which the algorithm made in its place."""
    due = _move_text(f.due_line, f.due_source, f.due_target, f.due_paid)
    made = _move_text(f.made_line, f.made_source, f.made_target, f.made_paid)
    return f"expected {due}, but got {made}"


def _move_text(line: int, source: int, target: int, paid: int) -> str:
    """A logged move in words. A `source` of 0 stands for none."""
    if not source:
        return "no more moves"
    name = LINES[line].name if line in LINES else "an unknown line"
    return f"a move from {source:,} to {target:,} for {paid:,} ({name})"


_ours = partial(claims.on_the_total, left="E[ALG]", base=claims.Base.OPT)

ON_THE_TOTAL = (
    _of_alg(claims.SMOOTHNESS, source="Corollary 0.14", vacuous=on_a_short_list),
    _of_alg(claims.ROBUSTNESS, source="Lemma 0.15"),
    _ours(
        "robustness-sharp",
        "ours",
        "(1/ε² + 2/ε)",
        lambda s: s.k * (s.k + 2),
        not_applicable=claims.outside_the_paper,
    ),
    _ours(
        "robustness-paid",
        "ours, if PRED's paid swaps ≤ OPT",
        "(1/ε² + 2/ε + 3)",
        lambda s: s.k * (s.k + 2) + 3,
        not_applicable=lambda s: in_the_partial_model(s) or claims.if_pred_pays_more_than_opt(s),
    ),
)
# The sum of `PER_REQUEST_SHARP`, which is proved, and so needs no tests of its own.
SMOOTHNESS_SHARP = _ours(
    "smoothness-sharp",
    "ours",
    "(1 + 3ε/(1−ε))",
    lambda s: sharp_factor(s.k),
    base=claims.Base.PRED,
    not_applicable=claims.outside_the_paper,
)

CLAIMS = (
    INVARIANT,
    *ON_EACH_REQUEST,
    *ON_THE_TOTAL,
    conformance(Requirement(lambda f: f.departs, _departure)),
    FairCoin("coin-rate", "ours", "heads come at rate ε"),
)
