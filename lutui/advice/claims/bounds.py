"""A claim's limit on one algorithm's cost, and how a run stands against it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

from lutui.advice.runs import Number, Run
from lutui.verdicts import Claim

R = TypeVar("R", bound=Run)


@dataclass(frozen=True)
class Bound(Generic[R]):
    claim: Claim
    algorithm: str
    limit: Callable[[R, int], Number]  # from the run and OPT; never falls as OPT rises
    applies: Callable[[R], bool] = lambda run: True
    asymptotic: bool = False  # the additive constant is a guess, so one input refutes nothing

    def covers(self, run: R) -> bool:
        return run.algorithm == self.algorithm and self.applies(run)


class Standing(StrEnum):
    WITHIN = "within"
    OVER = "over"
    UNDECIDED = "undecided"  # the cost lies between the limits at the two ends of OPT's bracket


class Reading(NamedTuple):
    claim: Claim
    standing: Standing
    lower: Number
    upper: Number
    asymptotic: bool

    @property
    def refutes(self) -> bool:
        return self.standing is Standing.OVER and not (self.asymptotic or self.claim.erratum)


def read(bounds: Iterable[Bound[R]], run: R) -> list[Reading]:
    """The bounds that cover this run, each with its limit."""
    readings = []
    for bound in bounds:
        if bound.covers(run):
            lower, upper = (bound.limit(run, opt) for opt in run.opt)
            unmet = Standing.OVER if run.cost > upper else Standing.UNDECIDED
            standing = Standing.WITHIN if run.cost <= lower else unmet
            readings.append(Reading(bound.claim, standing, lower, upper, bound.asymptotic))
    return readings


def is_right(run: Run) -> bool:
    return run.error is not None and run.error.absolute == 0
