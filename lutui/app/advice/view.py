"""What the viewer needs from each problem."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from fractions import Fraction
from math import ceil, floor
from typing import Any, NamedTuple

from lutui.advice.runs import AdviceRun, Number
from lutui.render.canvas import Canvas

ADVICE = "$text-warning"  # the prediction
TRUTH = "$text-success"  # what is really so, and OPT
ALG = "$text-primary"
TWENTIETH = Fraction(1, 20)


class Knob(NamedTuple):
    """A setting that can be changed live. `turn` takes a number of notches, up or down."""

    label: str
    value: str
    turn: Callable[[int], "ProblemView"]


class ProblemView(ABC):
    """One run, drawn after any number of its steps."""

    name: str
    problem: str  # its statement, in three short lines at most
    run: AdviceRun
    steps: int
    title: str
    aside_title: str
    aside_is_needed = False  # shown on a narrow screen too

    @abstractmethod
    def __init__(self, run: Any = None) -> None:
        """Without a run of its problem, it shows an example."""

    @abstractmethod
    def knobs(self) -> list[Knob]: ...

    @abstractmethod
    def rule(self) -> str:
        """The algorithm, in a sentence or two."""

    @abstractmethod
    def terms(self) -> str:
        """Markup that defines what is on the screen, in four short lines at most."""

    @abstractmethod
    def narrate(self, step: int) -> str:
        """What happened in that step, counting from 1."""

    @abstractmethod
    def draw(self, canvas: Canvas, step: int) -> None: ...

    @abstractmethod
    def draw_aside(self, canvas: Canvas) -> None: ...


def clamp(value: int, lowest: int, highest: int) -> int:
    return max(lowest, min(value, highest))


def turned(share: Number, notches: int, margin: int = 0) -> Fraction:
    """Move a share along the twentieths, staying `margin` of them away from 0 and 1."""
    notch = (floor if notches > 0 else ceil)(share / TWENTIETH) + notches
    return clamp(notch, margin, 20 - margin) * TWENTIETH


def cycled(names: Iterable[str], name: str, notches: int) -> str:
    order = list(names)
    return order[(order.index(name) + (1 if notches > 0 else -1)) % len(order)]


def spread(first: int, last: int, most: int) -> list[int]:
    """The whole numbers from first to last, or `most` of them evenly apart."""
    return sorted({first + (last - first) * i // (most - 1) for i in range(most)})
