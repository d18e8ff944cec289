"""What the three problems share: exact numbers, the shape of a run, and bounds on its cost."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from typing import Any, Generic, NamedTuple, Self, TypeVar

from lutui.engine.claims import Claim
from lutui.support.spec import require

Number = int | Fraction
T = TypeVar("T")
R = TypeVar("R", bound="AdviceRun")


class NumberRange(NamedTuple):
    """What is known of a figure that rests on OPT."""

    lower: Number
    upper: Number

    def __str__(self) -> str:
        low, high = map(rounded, self)
        return low if low == high else f"{low} to {high}"


class ErrorMeasures(NamedTuple):
    absolute: Number
    squared: Number
    classification: int


class AdviceRun(ABC):
    """One algorithm on one input."""

    algorithm: str

    @property
    @abstractmethod
    def cost(self) -> int: ...

    @property
    @abstractmethod
    def opt(self) -> NumberRange: ...

    @property
    @abstractmethod
    def error(self) -> ErrorMeasures | None: ...

    @abstractmethod
    def inputs(self) -> dict[str, Number]:
        """By their letters in the notes."""

    @abstractmethod
    def outcome(self) -> str:
        """What the algorithm did, in a line."""

    @abstractmethod
    def particulars(self) -> dict[str, Any]:
        """The keys of the JSON that only this problem has. What may be a fraction is a string."""

    @abstractmethod
    def bounds(self) -> "Iterable[AdviceBound[Self]]":
        """All that is claimed about the problem."""

    @property
    def ratio(self) -> NumberRange:
        return NumberRange(Fraction(self.cost, self.opt.upper), Fraction(self.cost, self.opt.lower))

    def checks(self) -> list["BoundCheck"]:
        """The bounds that cover this run, each with its limit."""
        return [
            BoundCheck(bound, self.cost, NumberRange(*(bound.limit(self, opt) for opt in self.opt)))
            for bound in self.bounds()
            if bound.covers(self)
        ]


@dataclass(frozen=True)
class AdviceBound(Generic[R]):
    """A claim, as the most that a run of one algorithm may cost."""

    claim: Claim
    algorithm: str
    limit: Callable[[R, Number], Number]  # from the run and OPT; never falls as OPT rises
    applies: Callable[[R], bool] = lambda run: True
    asymptotic: bool = False  # the additive constant is a guess, so one input refutes nothing

    def covers(self, run: R) -> bool:
        return run.algorithm == self.algorithm and self.applies(run)


class BoundStatus(StrEnum):
    WITHIN = "within"
    OVER = "over"
    UNDECIDED = "undecided"  # the cost lies between the limits at the two ends of OPT's range


class BoundCheck(NamedTuple):
    bound: AdviceBound[Any]
    cost: int
    limit: NumberRange

    @property
    def status(self) -> BoundStatus:
        if self.cost <= self.limit.lower:
            return BoundStatus.WITHIN
        return BoundStatus.OVER if self.cost > self.limit.upper else BoundStatus.UNDECIDED

    @property
    def refutes(self) -> bool:
        excused = self.bound.asymptotic or self.bound.claim.erratum
        return self.status is BoundStatus.OVER and not excused

    @property
    def comparison(self) -> str:
        """As `✗ 3 > 2.333`, with the end of OPT's range that decides it."""
        return {
            BoundStatus.WITHIN: f"✓ {self.cost:,} ≤ {rounded(self.limit.lower)}",
            BoundStatus.OVER: f"✗ {self.cost:,} > {rounded(self.limit.upper)}",
            BoundStatus.UNDECIDED: f"? {self.cost:,} vs {self.limit}",
        }[self.status]

    @property
    def caveat(self) -> str:
        if self.bound.claim.erratum:
            return "wrong as printed" + ", though not here" * (self.status is BoundStatus.WITHIN)
        if self.status is BoundStatus.UNDECIDED:
            return "OPT is only bracketed"
        over = self.status is BoundStatus.OVER
        return "asymptotic: one input refutes nothing" if over and self.bound.asymptotic else ""


def measure_error(predicted: Number, actual: Number) -> ErrorMeasures:
    distance = max(predicted, actual) - min(predicted, actual)
    return ErrorMeasures(distance, distance**2, int(distance != 0))


def is_right(run: AdviceRun) -> bool:
    return run.error is not None and run.error.absolute == 0


def choose(algorithms: Mapping[str, T], name: str) -> T:
    require(name in algorithms, f"unknown algorithm {name!r}; choose from {', '.join(algorithms)}")
    return algorithms[name]


def spell(number: Number) -> str:
    """Write a number exactly: as a decimal where there is one, else as a fraction."""
    if number.denominator == 1 or pow(10, 64, number.denominator):
        return str(number)
    whole, part = divmod(abs(int(number * 10**64)), 10**64)
    return f"{'-' * (number < 0)}{whole}.{part:064}".rstrip("0")


def rounded(number: Number) -> str:
    """Write a number for the eye, to three decimals."""
    whole, part = divmod(abs(round(number * 1000)), 1000)
    return f"{'-' * (number < 0)}{whole:,}.{part:03}".rstrip("0").rstrip(".")
