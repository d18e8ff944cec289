"""What a lemma is written in, and how it is tested on numbers.

A lemma is a Python function of a `Logic`. It asks for its inputs, assumes its hypotheses, runs the
code that it is about, and proves its steps. Given a `Prover`, the inputs are symbols and each step
goes to z3. Given an `Evaluator`, they are numbers from a real run, and each hypothesis and step
must be true of them.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import permutations
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from lutui.engine.claims import Claim

Value = (
    Any  # a number, a truth value or an item: either a plain one, or a `Term` that stands for it
)
Table = Callable[[Value], Value]  # a number for each item
Order = Table  # each item's position in a list
Sample = Mapping[str, Any]  # a lemma's inputs, and what the real code made of them, by name
Function = TypeVar("Function", bound=Callable[..., object])

FLOAT_TOLERANCE = 1e-9


class StepFailed(Exception):
    """A step of a proof did not go through. The message names it, and says why."""


class Logic(ABC):
    """A lemma's inputs, hypotheses and steps. `steps` counts how often each step was reached."""

    def __init__(self) -> None:
        self.steps = Counter[str]()

    @abstractmethod
    def integer(self, name: str) -> Value:
        """An input that is a whole number."""

    @abstractmethod
    def real(self, name: str) -> Value:
        """An input that is a real number."""

    @abstractmethod
    def item(self, name: str) -> Value:
        """An input that is one of the list's items."""

    def constant(self, number: Value) -> Value:
        """A number in the form that inputs have, so that arithmetic on it stays exact."""
        return number

    @abstractmethod
    def order(self, name: str) -> Order:
        """An input that is a list of all the items."""

    @abstractmethod
    def assume(self, reason: str, hypothesis: Value) -> None:
        """Take something as true from here on."""

    @abstractmethod
    def prove(self, step: str, goal: Value) -> None:
        """Show the goal, or raise `StepFailed`."""

    def deduce(self, step: str, goal: Value) -> None:
        """Prove a step, and keep it as a hypothesis for later ones."""
        self.prove(step, goal)
        self.assume(step, goal)

    def conclude(self, claim: Claim, goal: Value) -> None:
        """Prove the step that is a claim's own statement."""
        self.prove(claim.statement, goal)

    def observe(self, name: str, value: Value | Order) -> None:  # noqa: B027
        """On a real run, check that the engine came to this value too."""

    @abstractmethod
    def at_most(self, left: Value, right: Value) -> Value:
        """left ≤ right, for numbers that a real run keeps as floats."""

    def equal(self, left: Value, right: Value) -> Value:
        """left = right, for numbers that a real run keeps as floats."""
        return self.at_most(left, right) & self.at_most(right, left)

    @abstractmethod
    def choose(self, condition: Value, yes: Value, no: Value) -> Value:
        """`yes if condition else no`, without splitting the proof in two."""

    @abstractmethod
    def every(self, holds: Callable[[Value], Value]) -> Value:
        """Whether something holds of every item."""

    @abstractmethod
    def first(self, name: str, holds: Callable[[Value], Value], key: Table) -> Value | None:
        """Of the items for which something holds, the one with the lowest key; None if none."""

    @abstractmethod
    def item_at(self, name: str, order: Order, position: Value) -> Value:
        """The item at a position that the list is known to have."""

    @abstractmethod
    def count_pairs(self, holds: Callable[[Value, Value], Value]) -> Value:
        """The number of ordered pairs of different items of which something holds.

        On symbols it is one arbitrary pair's share of that number. What is linear in such shares,
        and is proved of them, is true of the whole numbers, which are their sums.
        """

    @abstractmethod
    def count_items(self, holds: Callable[[Value], Value]) -> Value:
        """The number of items of which something holds. On symbols, one arbitrary item's share."""

    @abstractmethod
    def table(self, name: str, compute: Table) -> Table:
        """A number for each item. On symbols nothing is known of it but what is then assumed."""

    @abstractmethod
    def function(
        self, name: str, compute: Callable[[Value], Value], law: Callable[..., Value]
    ) -> Callable[[Value], Value]:
        """A function f of whole numbers. On symbols, only `law(p, f(p), q, f(q))` is known."""

    def generalize(self, forget: Callable[[], None]) -> None:  # noqa: B027
        """On symbols, call `forget` at a loop's head, so that one turn stands for all of them."""

    def end_turn(self) -> None:  # noqa: B027
        """Note that a turn has kept its loop's invariant. On symbols, the path ends here."""


class Lemma(NamedTuple):
    name: str
    argue: Callable[[Logic], None]
    samples: Callable[[], Iterable[Sample]]  # of its inputs, from real runs
    uses: Sequence["Lemma"] = ()  # those that prove its hypotheses
    claims: Sequence[Claim] = ()  # those that it concludes


class Evaluator(Logic):
    """Runs a lemma on the numbers of real runs."""

    def __init__(self, lemma: Lemma) -> None:
        super().__init__()
        for self._sample in lemma.samples():
            self._items = range(self._sample.get("n", 0))
            self._asked: dict[str, Value] = {}
            lemma.argue(self)

    def integer(self, name: str) -> Value:
        self._asked[name] = self._sample[name]
        return self._sample[name]

    real = item = integer

    def order(self, name: str) -> Order:
        return {item: at for at, item in enumerate(self._sample[name], 1)}.__getitem__

    def assume(self, reason: str, hypothesis: Value) -> None:
        if not hypothesis:
            raise self._failure(f"the hypothesis “{reason}” is false")

    def prove(self, step: str, goal: Value) -> None:
        self.steps[step] += 1
        if not goal:
            raise self._failure(f"the step “{step}” is false")

    def observe(self, name: str, value: Value | Order) -> None:
        actual = self._sample[name]
        if callable(value):
            value = sorted(self._items, key=value)
        if not (value == actual if isinstance(value, list) else self.equal(value, actual)):
            raise self._failure(f"“{name}” is {value} in the proof but {actual} in the engine,")

    def at_most(self, left: Value, right: Value) -> bool:
        return bool(left <= right + FLOAT_TOLERANCE)

    def choose(self, condition: Value, yes: Value, no: Value) -> Value:
        return yes if condition else no

    def every(self, holds: Callable[[Value], Value]) -> bool:
        return all(map(holds, self._items))

    def first(self, name: str, holds: Callable[[Value], Value], key: Table) -> int | None:
        return min(filter(holds, self._items), key=key, default=None)

    def item_at(self, name: str, order: Order, position: Value) -> int:
        return [*map(order, self._items)].index(position)

    def count_pairs(self, holds: Callable[[Value, Value], Value]) -> int:
        return sum(holds(a, b) for a, b in permutations(self._items, 2))

    def count_items(self, holds: Callable[[Value], Value]) -> int:
        return sum(map(holds, self._items))

    def table(self, name: str, compute: Table) -> Table:
        return [*map(compute, self._items)].__getitem__

    def function(
        self, name: str, compute: Callable[[Value], Value], law: Callable[..., Value]
    ) -> Callable[[Value], Value]:
        return compute

    def _failure(self, what: str) -> StepFailed:
        return StepFailed(f"{what} on a real run, with {state_text(self._asked)}")


def state_text(values: Sample) -> str:
    """Named numbers as `k = 2, x = 3`."""
    numbers = (each for each in values.items() if isinstance(each[1], int | float | Fraction | str))
    return ", ".join(f"{name} = {value}" for name, value in numbers)


def unchanged(value: Value) -> Value:
    """Stands in for `int`, which must return a plain number."""
    return value


def rebound(function: Function, **names: object) -> Function:
    """The same code, in a copy of its module in which these global names mean something else."""
    assert isinstance(function, FunctionType)
    module, copy = function.__globals__, dict(function.__globals__)

    def in_copy(each: Any) -> Any:
        if not (isinstance(each, FunctionType) and each.__globals__ is module):
            return each
        return FunctionType(each.__code__, copy, None, each.__defaults__, each.__closure__)

    copy.update({name: in_copy(value) for name, value in module.items()}, **names)
    result: Function = in_copy(function)
    return result
