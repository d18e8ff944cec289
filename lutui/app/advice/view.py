"""What the viewer needs from each problem."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from fractions import Fraction
from math import ceil, floor
from typing import ClassVar, NamedTuple

from lutui.advice.runs import AdviceRun, Number
from lutui.render.canvas import Canvas

ADVICE = "$text-warning"  # the prediction
TRUTH = "$text-success"  # what is really so, and OPT
ALG = "$text-primary"
TWENTIETH = Fraction(1, 20)


class Setting(NamedTuple):
    """A setting that the user can change while watching."""

    label: str
    value: str
    adjust: Callable[[int], "ProblemView"]  # the view after so many increments, up or down


class ProblemView(ABC):
    """Draws and narrates one run of a problem, after any number of its steps."""

    name: str
    problem: str  # its statement, in three short lines at most
    rules: ClassVar[dict[str, str]]  # each algorithm in words
    run: AdviceRun
    steps: int
    title: str
    side_chart_title: str
    always_shows_side_chart = False  # on a narrow screen too

    @abstractmethod
    def settings(self) -> list[Setting]:
        """The settings that the user can change, the algorithm first."""

    def rule(self) -> str:
        """The run's algorithm, in a sentence or two."""
        return self.rules[self.run.algorithm]

    @abstractmethod
    def terms(self) -> str:
        """Markup that defines what is on the screen, in four short lines at most."""

    @abstractmethod
    def narrate(self, step: int) -> str:
        """What happened in that step, counting from 1."""

    @abstractmethod
    def draw(self, canvas: Canvas, step: int) -> None:
        """Draw the run as it stands after so many steps."""

    @abstractmethod
    def draw_side_chart(self, canvas: Canvas) -> None:
        """Draw the chart that compares this run with others."""


def clamp(value: int, lowest: int, highest: int) -> int:
    return max(lowest, min(value, highest))


def shifted_share(share: Number, increments: int, margin: int = 0) -> Fraction:
    """The share moved by so many twentieths, staying `margin` of them away from 0 and 1."""
    twentieths = (floor if increments > 0 else ceil)(share / TWENTIETH) + increments
    return clamp(twentieths, margin, 20 - margin) * TWENTIETH


def cycled(names: Iterable[str], name: str, increments: int) -> str:
    """The name after this one, or before it if `increments` is negative, wrapping around."""
    order = list(names)
    return order[(order.index(name) + (1 if increments > 0 else -1)) % len(order)]


def evenly_spaced(first: int, last: int, most: int) -> list[int]:
    """The whole numbers from first to last, or `most` of them evenly apart."""
    return sorted({first + (last - first) * i // (most - 1) for i in range(most)})
