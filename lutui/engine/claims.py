"""The kinds of claim that an algorithm can declare. Their texts are for display only."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

from lutui.engine.settings import CostModel

# A NamedTuple from a `LogChecker`, of columns with a row for each branch, or of one branch's
# numbers. Each log checker has its own fields, so only the claims that read them know the type.
Metrics = Any
Values = Any  # a metric, or a formula of metrics: the same formula serves a column and a number

# Where floats come in, a cost this near its bound, as a share of it, decides nothing.
ROUNDING = Fraction(1, 10**10)


class Setting(NamedTuple):
    """What a claim's hypothesis and its bound may depend on. Costs are in the cost model."""

    n: int
    k: int  # 1/ε
    cost_model: CostModel = CostModel.FULL
    requests: int = 0
    pred_swaps: int = 0
    # These take time, so they are functions. For OPT, a check tries each end of its bracket.
    pred: Callable[[], int] = int
    opt: Callable[[], int] = int

    @property
    def eps(self) -> Fraction:
        return Fraction(1) / self.k


Reason = Callable[[Setting], str | None]


def never(setting: Setting) -> None:
    """The `Reason` that never applies."""
    return


def in_the_partial_model(setting: Setting) -> str | None:
    """Why the paper's bounds do not apply, if the cost model is the partial one."""
    full = setting.cost_model is CostModel.FULL
    return None if full else "the paper's bounds are for the full cost model"


def if_pred_pays(setting: Setting) -> str | None:
    """Why a claim about free moves does not apply, if PRED pays for swaps."""
    return "PRED pays for swaps" if setting.pred_swaps else None


def if_pred_pays_more_than_opt(setting: Setting) -> str | None:
    """Why a bound with paid swaps does not apply, unless PRED's are known to be at most OPT."""
    affordable = not setting.pred_swaps or setting.pred_swaps <= setting.opt()
    return None if affordable else "PRED's paid swaps are not known to be at most OPT"


def outside_the_paper(setting: Setting) -> str | None:
    """Why the paper's bounds on the total do not apply in this setting, if they do not."""
    return in_the_partial_model(setting) or if_pred_pays(setting)


@dataclass(frozen=True)
class Claim:
    """Something that is said of an algorithm. A subclass says how to check it."""

    id: str
    source: str  # "Lemma 0.13"
    statement: str  # "E[ALG(r)] ≤ (1+6ε)·y"
    # Each gives the reason, or None: why the hypothesis is not met, and why nothing could fail.
    not_applicable: Reason = never
    vacuous: Reason = never
    about: int | None = None  # the one line that must have run for a check to mean anything
    erratum: bool = False  # known to be wrong as printed, so refuting it does not fail a run

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle only its texts, which are all that a finding from another process needs."""
        return Claim, (self.id, self.source, self.statement, never, never, None, self.erratum)


class Inequality(NamedTuple):
    """left ≤ right, on one branch: a request served with one random outcome."""

    left: str
    right: str
    sides: Callable[[Metrics], tuple[Values, Values]]
    times_k: bool = False  # both sides were multiplied by 1/ε, to keep them whole
    says: Callable[[Metrics], str] | None = None  # in place of the two sides' values

    def with_numbers(self, metrics: Metrics) -> str:
        """The inequality with one branch's values, such as `x = 7 ≤ (1+2ε)·y = 7.2`."""
        if self.says is not None:
            return self.says(metrics)
        unit = Fraction(1, int(metrics.k) if self.times_k else 1)
        sides = (int(s) if isinstance(s, Integral) else float(s) for s in self.sides(metrics))
        left, right = (side * unit for side in sides)
        return compared(self.left, left, self.right, right)


@dataclass(frozen=True, kw_only=True)
class StepBound(Claim):
    """Inequalities that hold on every branch, whatever the coins did before."""

    inequalities: Sequence[Inequality]
    implies: str | None = None  # the id of the bound on the total that is its sum


def on_every_step(id: str, source: str, inequality: Inequality, **more: Any) -> StepBound:
    """The claim that this one inequality holds on every branch."""
    statement = f"{inequality.left} ≤ {inequality.right}"
    return StepBound(id, source, statement, inequalities=[inequality], **more)


class Base(StrEnum):
    """What a bound on the cost is a multiple of."""

    PRED = "PRED"
    OPT = "OPT"
    REQUESTS = "requests"


@dataclass(frozen=True, kw_only=True)
class CostBound(Claim):
    """Expected cost ≤ factor × base + additive, over all the coins, on a trace fixed in advance."""

    left: str
    right: str
    base: Base
    factor: Callable[[Setting], Fraction | float]
    additive: Callable[[Setting], Fraction | float] = lambda setting: 0
    each_request: bool = False  # rather than on the total; the base is then PRED

    def is_rounded(self, setting: Setting) -> bool:
        """Whether a term is a float, which stands for a number that no fraction gives exactly."""
        return any(isinstance(term(setting), float) for term in (self.factor, self.additive))

    def limit(self, setting: Setting) -> Fraction:
        """The most that the expected cost may be: factor × base + additive."""
        costs = {Base.PRED: setting.pred, Base.OPT: setting.opt}
        base = costs[self.base]() if self.base in costs else setting.requests
        return Fraction(self.factor(setting)) * base + Fraction(self.additive(setting))


def on_the_total(
    id: str,
    source: str,
    factor_text: str,
    factor: Callable[[Setting], Fraction | float],
    base: Base,
    left: str = "E[cost]",
    **more: Any,
) -> CostBound:
    """The claim that the expected total cost is at most `factor` times `base`."""
    right = more.pop("right", f"{factor_text}·{base}")
    statement = f"{left} ≤ {right}"
    return CostBound(
        id, source, statement, left=left, right=right, base=base, factor=factor, **more
    )


def competitive(ratio: str, source: str) -> CostBound:
    """The claim of a known ratio to OPT.

    From equal lists it needs no additive term, in either cost model.
    """
    return on_the_total("competitive", source, ratio, lambda _: Fraction(ratio), Base.OPT)


class Requirement(NamedTuple):
    """Something that the pseudocode says of every branch: a test for a breach, and its message."""

    broken: Callable[[Metrics], Values]
    says: Callable[[Metrics], str]


@dataclass(frozen=True, kw_only=True)
class Conformance(Claim):
    """The claim that the moves are legal, are charged right, and are the pseudocode's.

    That is, they meet the requirements, and match the reference implementation if there is one.
    """

    ID: ClassVar[str] = "conformance"
    requirements: Sequence[Requirement] = ()
    expected_cost: Callable[[Metrics], Values] | None = None  # what its runner's formula must give


def conformance(*requirements: Requirement, **more: Any) -> Conformance:
    """The conformance claim, with these requirements."""
    statement = "lists and charges are the pseudocode's"
    return Conformance(Conformance.ID, "ours", statement, requirements=requirements, **more)


@dataclass(frozen=True)
class FairCoin(Claim):
    """The claim that the random outcomes come with the chances that the proofs assume."""


ASSERTIONS = Claim("assertions", "your class", "none of its asserts fails")


def smoothness_bound(k: int) -> Fraction:
    """The paper's bound on ALG's ratio to PRED, 1 + 6ε, for k = 1/ε."""
    return 1 + Fraction(6) / k


def robustness_bound(k: int) -> int:
    """The paper's bound on ALG's ratio to OPT, 3/ε², for k = 1/ε."""
    return 3 * k * k


def _papers(id: str, text: str, factor: Callable[[int], Fraction | int], base: Base) -> CostBound:
    """One of the paper's bounds on the total, from its factor as a function of k = 1/ε."""
    return on_the_total(
        id,
        BORROWED,
        text,
        lambda setting: factor(setting.k),
        base,
        not_applicable=outside_the_paper,
    )


# What the paper proves of ALG. The commands try these on an algorithm that declares no claims.
BORROWED = "ALG's bound, tried on this algorithm"
PER_REQUEST = CostBound(
    "per-request",
    BORROWED,
    "E[cost(r)] ≤ (1+6ε)·y",
    outside_the_paper,
    left="E[cost(r)]",
    right="(1+6ε)·y",
    base=Base.PRED,
    factor=lambda setting: smoothness_bound(setting.k),
    each_request=True,
)
SMOOTHNESS = _papers("smoothness", "(1+6ε)", smoothness_bound, Base.PRED)
ROBUSTNESS = _papers("robustness", "(3/ε²)", robustness_bound, Base.OPT)
PAPERS_BOUNDS = (PER_REQUEST, SMOOTHNESS, ROBUSTNESS)


def compared(a: str, left: Fraction | float, b: str, right: Fraction | float) -> str:
    """Two named values, with the sign that is true of them, and enough digits to show it."""
    digits = digits_to_tell_apart(left, right)
    sign = ">" if left > right else "≤"
    return f"{a} = {number(left, digits)} {sign} {b} = {number(right, digits)}"


def digits_to_tell_apart(left: Fraction | float, right: Fraction | float) -> int:
    """The fewest decimals, from 2, with which two numbers look different if they are."""
    digits = 2
    while (left < right or left > right) and number(left, digits) == number(right, digits):
        digits += 1
    return digits


def number(value: Fraction | float, digits: int = 2) -> str:
    """The value as text, rounded to so many decimals and without trailing zeros."""
    if not math.isfinite(value):
        return str(value)
    scaled = round(Fraction(value) * 10**digits)
    whole, decimals = divmod(abs(scaled), 10**digits)
    return f"{'-' if scaled < 0 else ''}{whole:,}.{decimals:0{digits}}".rstrip("0").rstrip(".")
