"""A user's own bounds, as numbers or formulas in ε and n: `1.5`, `1+3*eps`, `2-2/(n+1)`."""

import ast
import math
import operator
import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from numbers import Real

from lutui.engine.claims import CostBound, Setting
from lutui.engine.settings import CostModel
from lutui.support.errors import InputError
from lutui.support.spec import as_fraction, parse_fraction

Bound = str | float | Fraction

OWN_SOURCE = "your bound"

_WORD = r"eps|log|ln|sqrt|n"
_FORMULA = re.compile(rf"([\d.+\-*/() ]|{_WORD}){{1,100}}", re.ASCII)
_PRODUCT = re.compile(r"([\d.)]|eps|(?<!l)n) *(?=[(elns])")  # as in 3eps or n(n-1)
FULL_DIGITS = 15  # a number with so many was written from a float

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def formula_of(bound: Bound | None, additive: bool = False) -> str | None:
    """The bound as text, once it is known to make sense for some list."""
    if bound is None:
        return None
    formula = str(bound).strip()
    if isinstance(bound, Real) and not isinstance(bound, bool) and math.isfinite(bound):
        exact = as_fraction(bound)
        formula = formula if "e" not in formula and Fraction(formula) == exact else str(exact)
    values = (bound_at(formula, k, n) for k in (2, 10, 1_000) for n in (2, 5, 1_000))
    if not any(value is not None and (additive or value > 0) for value in values):
        what = "an additive term is a number from 0" if additive else "a bound is a positive number"
        raise InputError(
            f"{what}, or a formula of eps, n, + - * / ^, log (base 2), ln and sqrt, such as "
            f"1+3*eps or 2-2/(n+1); not {formula!r}"
        )
    return formula


@lru_cache(maxsize=4096)
def bound_at(formula: str, k: int, n: int) -> Fraction | float | None:
    """A float where it is irrational; None where it has no value, or a negative one."""
    text = formula.lower().translate(str.maketrans({"ε": "eps", "²": "^2", "−": "-", "·": "*"}))
    if not _FORMULA.fullmatch(text := text.replace("^", "**").strip()):
        return None
    try:
        tree = ast.parse(_PRODUCT.sub(r"\1*", text), mode="eval").body
        value = _value(tree, {"eps": Fraction(1, k), "n": Fraction(n)})
    except (SyntaxError, ValueError, ArithmeticError):
        return None
    return value if 0 <= value < 10**60 else None


def _value(node: ast.expr, names: dict[str, Fraction]) -> Fraction | float:
    match node:
        case ast.Constant(int() | float() as number):
            if (
                isinstance(number, float)
                and len(Decimal(str(number)).as_tuple().digits) >= FULL_DIGITS
            ):
                return number
            return parse_fraction(str(number), "a bound")
        case ast.Name(name) if name in names:
            return names[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand, names)
        case ast.BinOp(left, ast.Pow(), right):
            return _power(_value(left, names), _value(right, names))
        case ast.Call(ast.Name("sqrt"), [argument], []):
            return _power(_value(argument, names), Fraction(1, 2))
        case ast.Call(ast.Name("log" | "ln" as name), [argument], []):
            value = _value(argument, names)
            logarithm = math.log2(value) if name == "log" else math.log(value)
            exact = value == 1 or (name == "log" and value == Fraction(2) ** round(logarithm))
            return Fraction(round(logarithm)) if exact else logarithm
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            result: Fraction | float = _OPERATORS[type(sign)](
                _value(left, names), _value(right, names)
            )
            return result
    raise ValueError


def _power(base: Fraction | float, power: Fraction | float) -> Fraction | float:
    """A fraction if it is one, as the root of a square is, and else a float."""
    if isinstance(base, float) or isinstance(power, float):
        return math.pow(base, power)
    if abs(power.numerator) * (abs(base.numerator) + base.denominator).bit_length() > 10**5:
        return math.pow(base, power)
    if power.denominator == 1:
        return base ** int(power)
    simple = as_fraction(root := math.pow(base, power))
    return (
        simple
        if power.denominator < 100 and simple**power.denominator == base**power.numerator
        else root
    )


def restated(bound: CostBound, factor: str | None, additive: str | None) -> CostBound:
    """The bound with the user's terms. It keeps its hypothesis, but takes either cost model."""

    def term(formula: str) -> Callable[[Setting], Fraction | float]:
        return lambda setting: bound_at(formula, setting.k, setting.n) or Fraction(0)

    def not_applicable(setting: Setting) -> str | None:
        for formula in filter(None, (factor, additive)):
            if bound_at(formula, setting.k, setting.n) is None:
                return f"{formula} is negative or undefined at n={setting.n:,}, eps=1/{setting.k}"
        return bound.not_applicable(setting._replace(cost_model=CostModel.FULL))

    right = (f"({factor})·{bound.base}" if factor else bound.right) + f" + {additive}" * bool(
        additive
    )
    return replace(
        bound,
        source=OWN_SOURCE,
        statement=f"{bound.left} ≤ {right}",
        right=right,
        factor=term(factor) if factor else bound.factor,
        additive=term(additive) if additive else bound.additive,
        not_applicable=not_applicable,
    )
