"""What the three problems share: exact numbers, the record of a run, and bounds on its cost."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from typing import Generic, NamedTuple, Self, TypeVar

from lutui.support.spec import require

Number = int | Fraction
T = TypeVar("T")
R = TypeVar("R", bound="AdviceRun")

MAX_DECIMALS = 64  # a number that needs more is written as a fraction


class NumberRange(NamedTuple):
    """Lower and upper bounds on a number, such as OPT. They are equal if it is known."""

    lower: Number
    upper: Number

    def __str__(self) -> str:
        low, high = map(rounded, self)
        return low if low == high else f"{low} to {high}"


class ErrorMeasures(NamedTuple):
    """A prediction's error, in the notes' three measures."""

    absolute: Number
    squared: Number
    classification: int  # 1 if the prediction is wrong at all


@dataclass(frozen=True)
class AdviceRun(ABC):
    """The record of one algorithm's run on one input. Each problem adds fields of its own."""

    algorithm: str
    predicted: Number
    actual: Number  # what a right prediction would have said
    cost: int
    opt: NumberRange

    @abstractmethod
    def inputs(self) -> dict[str, Number]:
        """The run's parameters, by their letters in the notes."""

    @abstractmethod
    def summary(self) -> str:
        """What the algorithm did, in a line."""

    @abstractmethod
    def details(self) -> dict[str, object]:
        """The part of the JSON that only this problem has. What may be a fraction is a string."""

    @abstractmethod
    def bounds(self) -> "Sequence[AdviceBound[Self]]":
        """All the bounds on this algorithm's cost, whether or not they apply to this input."""

    @property
    def eta(self) -> Number:
        """η, the prediction's distance from the truth."""
        return max(self.predicted, self.actual) - min(self.predicted, self.actual)

    @property
    def error(self) -> ErrorMeasures | None:
        """The prediction's error, or None if the algorithm takes no prediction."""
        return measure_error(self.predicted, self.actual)

    @property
    def ratio(self) -> NumberRange:
        """The cost divided by OPT."""
        return NumberRange(Fraction(self.cost, self.opt.upper), Fraction(self.cost, self.opt.lower))

    def checks(self) -> "list[BoundCheck[Self]]":
        """The cost, compared with each bound that applies to this run."""
        return [
            BoundCheck(bound, self.cost, NumberRange(*(bound.limit(self, opt) for opt in self.opt)))
            for bound in self.bounds()
            if bound.applies(self)
        ]


@dataclass(frozen=True)
class AdviceBound(Generic[R]):
    """A row in a problem's table of bounds: the most that a run may cost, where it applies."""

    id: str
    statement: str
    limit: Callable[[R, Number], Number]  # from the run and OPT; never falls as OPT rises
    applies: Callable[[R], bool] = lambda run: True
    erratum: bool = False  # known to be wrong as printed
    asymptotic: bool = False  # the additive constant is a guess, so one input refutes nothing


class BoundStatus(StrEnum):
    """How a run's cost stands to a bound."""

    WITHIN = "within"
    OVER = "over"
    UNDECIDED = "undecided"  # the cost lies between the limits at the two ends of OPT's range


class BoundCheck(NamedTuple, Generic[R]):
    """A run's cost beside the most that one bound allows it."""

    bound: AdviceBound[R]
    cost: int
    limit: NumberRange

    @property
    def status(self) -> BoundStatus:
        """Whether the cost is within the limit, over it, or between its two ends."""
        if self.cost <= self.limit.lower:
            return BoundStatus.WITHIN
        return BoundStatus.OVER if self.cost > self.limit.upper else BoundStatus.UNDECIDED

    @property
    def refutes(self) -> bool:
        """Whether the run disproves the bound. An erratum or asymptotic bound is excused."""
        excused = self.bound.asymptotic or self.bound.erratum
        return self.status is BoundStatus.OVER and not excused

    @property
    def comparison(self) -> str:
        """The cost against the limit as text, such as `✗ 3 > 2.333`."""
        return {
            BoundStatus.WITHIN: f"✓ {self.cost:,} ≤ {rounded(self.limit.lower)}",
            BoundStatus.OVER: f"✗ {self.cost:,} > {rounded(self.limit.upper)}",
            BoundStatus.UNDECIDED: f"? {self.cost:,} vs {self.limit}",
        }[self.status]

    @property
    def caveat(self) -> str:
        """A remark on why the comparison may mislead, or an empty string."""
        if self.bound.erratum:
            if self.status is BoundStatus.WITHIN:
                return "wrong as printed, though not here"
            return "wrong as printed"
        if self.status is BoundStatus.UNDECIDED:
            return "OPT is only bracketed"
        if self.status is BoundStatus.OVER and self.bound.asymptotic:
            return "asymptotic: one input refutes nothing"
        return ""


def measure_error(predicted: Number, actual: Number) -> ErrorMeasures:
    """The prediction's absolute, squared and right-or-wrong error."""
    distance = max(predicted, actual) - min(predicted, actual)
    return ErrorMeasures(distance, distance**2, 1 if distance else 0)


def is_predicted_right(run: AdviceRun) -> bool:
    return run.predicted == run.actual


def algorithm_named(algorithms: Mapping[str, T], name: str) -> T:
    """Look up an algorithm, or raise an InputError that lists the names."""
    require(
        name in algorithms,
        f"unknown algorithm {name!r}; choose from {', '.join(algorithms)}",
    )
    return algorithms[name]


def spell(number: Number) -> str:
    """Write a number exactly: as a decimal where there is one, else as a fraction."""
    if number.denominator == 1 or pow(10, MAX_DECIMALS, number.denominator):
        return str(number)
    sign = "-" if number < 0 else ""
    whole, decimals = divmod(abs(int(number * 10**MAX_DECIMALS)), 10**MAX_DECIMALS)
    return f"{sign}{whole}.{decimals:0{MAX_DECIMALS}}".rstrip("0")


def rounded(number: Number) -> str:
    """Write a number to at most three decimals, with commas between thousands."""
    sign = "-" if number < 0 else ""
    whole, decimals = divmod(abs(round(number * 1000)), 1000)
    return f"{sign}{whole:,}.{decimals:03}".rstrip("0").rstrip(".")
