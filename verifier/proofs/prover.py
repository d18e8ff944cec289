"""Running a lemma on symbols, with z3 checking each step. No other module imports z3.

Where the code branches on a symbol, the lemma is run again for the other answer. So every path
through it is followed, and a step's hypotheses are those of its path.
"""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from itertools import count

import numpy as np
import z3

from lutui.algorithms.alg.reference import negated
from verifier.proofs.logic import (
    FLOAT_TOLERANCE,
    Lemma,
    Logic,
    Order,
    StepFailed,
    Table,
    Value,
    state_text,
)

# Limits are in z3's own units of work and not in seconds, so that a busy machine gives the same
# verdict. A step's limit is over ten times what the hardest true step needs.
LIST_LIMIT = 20_000_000  # for a step about lists, which is linear but has quantifiers
ARITHMETIC_LIMIT = 500_000  # for a step about numbers alone, which is not linear
BRANCH_LIMIT = 20_000  # for showing that a branch cannot be taken, which only saves work
EXAMPLE_LIMIT = 2_000_000  # for finding lists on which a step fails
MAX_PATHS = 2_000
MAX_POWER = 8
EXAMPLE_SIZES = (2, 4), (2, 8), (3, 12), (2, 1_000)  # k, and the largest position, to try in turn


class Term:
    """A formula that Python code can use as a number or a truth value.

    `_define_operator` gives it the arithmetic, the comparisons, and `&`, `|` and `^`.
    """

    def __init__(self, prover: "Prover", formula: z3.ExprRef) -> None:
        self.prover, self.formula = prover, formula

    def __bool__(self) -> bool:
        return self.prover.decide(self.formula)

    def __int__(self) -> int:
        """1 or 0, for a truth value."""
        return 1 if self.prover.decide(self.formula) else 0

    def __truediv__(self, divisor: Value) -> Value:
        return self.prover.quotient(self, divisor)

    def __rtruediv__(self, dividend: Value) -> Value:
        return self.prover.quotient(dividend, self)

    def __neg__(self) -> Value:
        return Term(self.prover, -self.prover.number(self))

    def __abs__(self) -> Value:
        return Term(self.prover, z3.Abs(self.formula))

    def __pow__(self, power: Value) -> Value:
        """A small whole power, or the square root."""
        if isinstance(power, Fraction) and power == Fraction(1, 2):
            return self.prover.root(self)
        if not (isinstance(power, Fraction) and power.denominator == 1 and abs(power) <= MAX_POWER):
            raise StepFailed("the solver takes only square roots and small whole powers")
        product = reduce(operator.mul, [self] * abs(int(power)), self.prover.constant(1))
        return product if power >= 0 else self.prover.quotient(1, product)

    def __ceil__(self) -> Value:
        return self.prover.ceiling(self)

    def log(self) -> Value:
        """The natural logarithm. `numpy.log` calls this."""
        return self.prover.logarithm(self)


def _define_operator(name: str, apply: Callable[..., z3.ExprRef], on_numbers: bool) -> None:
    """Give `Term` an operator, from either side. Truth values count as 0 and 1 `on_numbers`."""

    def method(prover: "Prover", *operands: Value) -> Term:
        formulas = map(prover.number if on_numbers else prover.formula, operands)
        return Term(prover, apply(*formulas))

    setattr(Term, f"__{name}__", lambda self, other: method(self.prover, self, other))
    setattr(Term, f"__r{name}__", lambda self, other: method(self.prover, other, self))


for _name in ("add", "sub", "mul", "le", "ge", "mod"):
    _define_operator(_name, getattr(operator, _name), on_numbers=True)
_define_operator("lt", lambda a, b: _less(a, b), on_numbers=True)
_define_operator("gt", lambda a, b: _less(b, a), on_numbers=True)
_define_operator("floordiv", operator.truediv, on_numbers=True)  # z3 rounds whole numbers down
for _name, _apply in {"eq": operator.eq, "ne": operator.ne, "and": z3.And, "or": z3.Or}.items():
    _define_operator(_name, _apply, on_numbers=False)
_define_operator("xor", z3.Xor, on_numbers=False)


class _EndOfPath(Exception):
    """Nothing is left to prove on this path."""


class Prover(Logic):
    """Proves a lemma on every path through it, or raises `StepFailed`."""

    def __init__(self, lemma: Lemma) -> None:
        super().__init__()
        self._context = z3.Context()  # its own, so that no earlier proof can sway the solver
        self._items = z3.DeclareSort("Item", self._context)
        self._unexplored: list[list[bool]] = [[]]
        for _ in range(MAX_PATHS):
            self._start_path(self._unexplored.pop())
            with suppress(_EndOfPath):
                lemma.argue(self)
            if not self._unexplored:
                return
        raise StepFailed(f"it has more than {MAX_PATHS:,} paths")

    def _start_path(self, script: list[bool]) -> None:
        """Forget the last path. The next one begins with the answers in `script`."""
        self._script, self._answers = script, list[bool]()
        self._hypotheses: list[z3.BoolRef] = []
        self._decided: dict[z3.BoolRef, bool] = {}
        self._proved: set[z3.BoolRef] = set()
        self._logarithms: list[tuple[Value, Value]] = []
        self._numbers = count()  # tell apart the symbols that have one name
        self._inputs: dict[str, z3.ExprRef] = {}
        self._first_inputs: dict[str, z3.ExprRef] = {}  # those from before any loop
        self._tables: dict[str, z3.FuncDeclRef] = {}
        self._functions: list[tuple[z3.FuncDeclRef, Callable[[Value], Value], z3.BoolRef]] = []
        self._pair = self._symbol("a", self._items), self._symbol("b", self._items)

    def formula(self, value: Value) -> z3.ExprRef:
        """A term or a plain value, as z3 has it. A float counts at its exact value."""
        if isinstance(value, np.ndarray | np.generic):
            value = value.item()
        if isinstance(value, Term):
            return value.formula
        if isinstance(value, bool):
            return z3.BoolVal(value, self._context)
        if isinstance(value, int):
            return z3.IntVal(value, self._context)
        return z3.RealVal(Fraction(value), self._context)

    def number(self, value: Value) -> z3.ArithRef:
        """The same, with a truth value as 0 or 1."""
        formula = self.formula(value)
        return z3.If(formula, 1, 0) if z3.is_bool(formula) else formula

    def decide(self, condition: z3.ExprRef) -> bool:
        """Take one way at a branch, and leave the other, if it is possible, for a later path."""
        condition = condition if z3.is_bool(condition) else condition != 0
        if condition not in self._decided:
            if self._is_replaying:
                answer = self._script[len(self._answers)]
            else:
                answer = self._is_possible(condition)
                if answer and self._is_possible(_negation(condition)):
                    self._unexplored.append([*self._answers, False])
            self._answers.append(answer)
            self._decided[condition] = answer
            self._hypotheses.append(condition if answer else _negation(condition))
        return self._decided[condition]

    def integer(self, name: str) -> Term:
        return self._input(name, z3.IntSort(self._context))

    def real(self, name: str) -> Term:
        return self._input(name, z3.RealSort(self._context))

    def item(self, name: str) -> Term:
        return self._input(name, self._items)

    def constant(self, number: Value) -> Term:
        return Term(self, self.number(number))

    def order(self, name: str) -> Order:
        """An unknown list: a different position for each item."""
        position = self.table(name, int)
        a, b = self._symbol("a", self._items), self._symbol("b", self._items)
        different = z3.Implies((position(a) == position(b)).formula, a.formula == b.formula)
        self._hypotheses.append(z3.ForAll([a.formula, b.formula], different))
        self.assume("positions count from 1", self.every(lambda item: position(item) >= 1))
        return position

    def assume(self, reason: str, hypothesis: Value) -> None:
        self._hypotheses.append(self.formula(hypothesis))

    def prove(self, step: str, goal: Value) -> None:
        self.steps[step] += 1
        self._check(step, self.formula(goal))

    def at_most(self, left: Value, right: Value) -> Term:
        return Term(self, self.number(left) <= self.number(right))

    def choose(self, condition: Value, yes: Value, no: Value) -> Term:
        return Term(self, z3.If(*map(self.formula, (condition, yes, no))))

    def every(self, holds: Callable[[Value], Value]) -> Term:
        item, branches = self._symbol("item", self._items), len(self._answers)
        formula = self.formula(holds(item))
        if len(self._answers) > branches:
            raise StepFailed("a statement about every item branches; write it with & and |")
        return Term(self, z3.ForAll([item.formula], formula))

    def first(self, name: str, holds: Callable[[Value], Value], key: Table) -> Term | None:
        """A symbol for the item with the lowest key of those that `holds`; None if none does."""
        if self.every(lambda item: negated(holds(item))):
            return None
        found = self.item(name)
        is_first = self.every(lambda item: negated(holds(item)) | (key(found) <= key(item)))
        self.assume("a list is finite", holds(found) & is_first)
        return found

    def item_at(self, name: str, order: Order, position: Value) -> Term:
        """A symbol for the item at this position of the list."""
        found = self.item(name)
        self.assume("a list has no gaps", order(found) == position)
        return found

    def count_pairs(self, holds: Callable[[Value, Value], Value]) -> Term:
        """One arbitrary pair's share of the number of ordered pairs of which something holds."""
        a, b = self._pair
        return self.choose(a == b, 0, holds(a, b) + holds(b, a))

    def count_items(self, holds: Callable[[Value], Value]) -> Term:
        """One arbitrary item's share of the number of items of which something holds."""
        return self.choose(holds(self._pair[0]), 1, 0)

    def table(self, name: str, compute: Table) -> Table:
        """An unknown whole number for each item."""
        whole = z3.IntSort(self._context)
        table = z3.Function(f"{name} {next(self._numbers)}", self._items, whole)
        if name:
            self._tables[name] = table
        return lambda item: Term(self, table(item.formula))

    def function(
        self, name: str, compute: Callable[[Value], Value], law: Callable[..., Value]
    ) -> Callable[[Value], Value]:
        """An unknown function of whole numbers, of which only the law is assumed."""
        whole = z3.IntSort(self._context)
        function, p, q = z3.Function(name, whole, whole), *(self._symbol(v, whole) for v in "pq")

        def apply(argument: Value) -> Term:
            return Term(self, function(self.formula(argument)))

        at_p, at_q = apply(p), apply(q)
        trigger = z3.MultiPattern(at_p.formula, at_q.formula)
        statement = law(p, at_p, q, at_q).formula
        axiom = z3.ForAll([p.formula, q.formula], statement, patterns=[trigger])
        self._hypotheses.append(axiom)
        self._functions.append((function, compute, axiom))
        return apply

    def generalize(self, forget: Callable[[], None]) -> None:
        """Forget a loop's state at its head, so that one turn stands for all of them."""
        # An example should show this loop's state, and not an earlier one's.
        self._first_inputs = self._first_inputs or self._inputs
        self._inputs = self._first_inputs.copy()
        forget()

    def end_turn(self) -> None:
        raise _EndOfPath

    def quotient(self, dividend: Value, divisor: Value) -> Term:
        """The exact quotient, once the divisor is shown not to be zero."""
        top, bottom = (_as_real(self.number(each)) for each in (dividend, divisor))
        self._check("no division is by zero", bottom != 0)
        return Term(self, top / bottom)

    def ceiling(self, value: Value) -> Value:
        """⌈value⌉, as a symbol that is the same for the same formula."""
        result: Value = Term(self, z3.Int(f"ceiling of {value.formula.sexpr()}", self._context))
        self.assume("a ceiling's definition", (result - 1 < value) & (value <= result))
        return result

    def root(self, value: Value) -> Value:
        """A symbol for the square root, once there is shown to be one."""
        self._check("a square root's argument is not negative", (value >= 0).formula)
        result: Value = self._symbol("root", z3.RealSort(self._context))
        self.assume("a root's definition", (result >= 0) & (result * result == value))
        return result

    def logarithm(self, value: Value) -> Value:
        """A symbol for ln of a number.

        All that is known of it is 1 − 1/t ≤ ln t ≤ t − 1, for the ratio t to each earlier argument,
        and the first digits of a constant's.
        """
        value = Term(self, z3.simplify(_as_real(self.number(value))))
        self._check("a logarithm's argument is positive", (value > 0).formula)
        for other, known in self._logarithms:
            if other.formula.eq(value.formula):
                return known
        result: Value = self._symbol("ln", z3.RealSort(self._context))
        if z3.is_rational_value(value.formula):
            near = Fraction(math.log(value.formula.as_fraction()))
            self.assume("a constant's logarithm", abs(result - near) <= FLOAT_TOLERANCE)
        for other, known in [(1, 0), *self._logarithms]:
            rise = result - known
            self.assume("ln", (value * rise >= value - other) & (other * rise <= value - other))
        self._logarithms.append((value, result))
        return result

    @property
    def _is_replaying(self) -> bool:
        """Whether an earlier path has come this way, and has proved the steps so far."""
        return len(self._answers) < len(self._script)

    def _symbol(self, name: str, sort: z3.SortRef) -> Term:
        return Term(self, z3.Const(f"{name} {next(self._numbers)}", sort))

    def _input(self, name: str, sort: z3.SortRef) -> Term:
        symbol = self._symbol(name, sort)
        self._inputs[name] = symbol.formula
        return symbol

    def _solvers(self, limit: int) -> Iterator[z3.Solver]:
        """The solvers to try in turn. Each gives up after so much work."""
        if not self._tables:  # this decides all real arithmetic, but may not end on whole numbers
            yield self._limited(z3.Tactic("qfnra-nlsat", self._context).solver(), limit)
        solver = self._limited(z3.SimpleSolver(self._context), limit)
        solver.set(auto_config=False, mbqi=False)  # so it soon gives up on what can be met
        yield solver

    @staticmethod
    def _limited(solver: z3.Solver, limit: int) -> z3.Solver:
        solver.set(rlimit=limit, ctrl_c=False)
        return solver

    def _is_possible(self, condition: z3.BoolRef) -> bool:
        """Whether the path could go on with this condition. In doubt, it could."""
        solver = next(self._solvers(BRANCH_LIMIT))
        return bool(_answer(solver, [*self._hypotheses, condition]) != z3.unsat)

    def _check(self, step: str, goal: z3.BoolRef) -> None:
        """Raise `StepFailed` unless the goal follows from the hypotheses."""
        if z3.is_and(goal):
            for part in goal.children():
                self._check(step, part)
        elif goal not in self._proved:
            self._proved.add(goal)
            if not self._is_replaying:
                self._refute(step, [*self._hypotheses, _negation(goal)])

    def _refute(self, step: str, formulas: list[z3.BoolRef]) -> None:
        """Show that the formulas cannot all be true, or raise with a state in which they are."""
        for solver in self._solvers(LIST_LIMIT if self._tables else ARITHMETIC_LIMIT):
            answer = _answer(solver, formulas)
            if answer == z3.unsat:
                return
            if answer == z3.sat and not self._tables:
                raise StepFailed(f"the step “{step}” fails with {self._described(solver.model())}")
        for small in self._on_short_lists(formulas) if self._tables else ():
            solver = self._limited(z3.SimpleSolver(self._context), EXAMPLE_LIMIT)
            if _answer(solver, small) == z3.sat:
                raise StepFailed(f"the step “{step}” fails with {self._described(solver.model())}")
        raise StepFailed(f"the solver could not decide the step “{step}”")

    def _on_short_lists(self, formulas: list[z3.BoolRef]) -> Iterator[list[z3.BoolRef]]:
        """The formulas with small numbers only, and each function's code in place of its law."""
        argument = Term(self, z3.Var(0, z3.IntSort(self._context)))
        laws = [law for _, _, law in self._functions]
        whole = z3.And([each for each in formulas if not any(map(each.eq, laws))])
        for function, compute, _ in self._functions:
            whole = z3.substitute_funs(whole, (function, compute(argument).formula))
        k, item = self._inputs.get("k", z3.Int("k", self._context)), self._pair[0].formula
        for value, most in EXAMPLE_SIZES:
            small = z3.ForAll(
                [item], z3.And([table(item) <= most for table in self._tables.values()])
            )
            yield [z3.substitute(whole, (k, self.formula(value))), k == value, small]

    def _described(self, model: z3.ModelRef) -> str:
        """The inputs' values, and then a row of the tables for each item that has a name."""

        def value(formula: z3.ExprRef) -> str:
            found = model.eval(formula, model_completion=True)
            return str(found.as_decimal(4) if z3.is_algebraic_value(found) else found)

        numbers = {name: value(each) for name, each in self._inputs.items() if z3.is_arith(each)}
        rows = [
            f"{name} has {state_text({n: value(table(item)) for n, table in self._tables.items()})}"
            for name, item in self._inputs.items()
            if name not in numbers
        ]
        return "; ".join(filter(None, [state_text(numbers), *rows]))


def _answer(solver: z3.Solver, formulas: Sequence[z3.BoolRef]) -> z3.CheckSatResult:
    """Whether the formulas can all be true: `sat`, `unsat` or `unknown`."""
    solver.add(*formulas)
    return solver.check()


def _less(left: z3.ArithRef, right: z3.ArithRef) -> z3.BoolRef:
    """left < right. Of whole numbers it says all that this means, for the real solver's sake."""
    return left + 1 <= right if left.is_int() and right.is_int() else left < right


def _negation(condition: z3.BoolRef) -> z3.BoolRef:
    """The opposite condition, in the form that `_less` gives where it is a comparison."""
    if z3.is_le(condition):
        return _less(*reversed(condition.children()))
    return _less(*condition.children()) if z3.is_ge(condition) else z3.Not(condition)


def _as_real(number: z3.ArithRef) -> z3.ArithRef:
    return z3.ToReal(number) if number.is_int() else number
