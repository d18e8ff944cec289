"""A user's own bounds, as numbers or formulas in ε and n: `1.5`, `1+3*eps`, `2-2/(n+1)`."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from numbers import Real

from lutui.engine.claims import CostBound, Setting, Values
from lutui.engine.settings import CostModel
from lutui.support.errors import InputError
from lutui.support.spec import as_fraction, parse_fraction

Bound = str | float | Fraction

OWN_SOURCE = "your bound"

_WORD = r"eps|log|ln|sqrt|n"
_FORMULA = re.compile(rf"([\d.+\-*/() ]|{_WORD}){{1,100}}", re.ASCII)
_PRODUCT = re.compile(r"([\d.)]|eps|(?<!l)n) *(?=[(elns])")  # as in 3eps or n(n-1)
FULL_DIGITS = 15  # a number with so many was written from a float

_OPERATORS: dict[type, Callable[..., Fraction | float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def formula_of(bound: Bound | None, additive: bool = False) -> str | None:
    """A bound or an additive term as text. Raises `InputError` if it makes sense for no list."""
    if bound is None:
        return None
    formula = str(bound).strip()
    if isinstance(bound, Real) and not isinstance(bound, bool) and math.isfinite(bound):
        exact = as_fraction(bound)
        if "e" in formula or Fraction(formula) != exact:
            formula = str(exact)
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
    """The formula's value at ε = 1/k on n items, or None if that is undefined or negative.

    It is a float only where no fraction is known to give it exactly.
    """
    names = {"eps": Fraction(1, k), "n": Fraction(n), "power": _power, "ln": _ln, "log": _log}
    try:
        value: Fraction | float = evaluate(formula, names)
    except (SyntaxError, ValueError, ArithmeticError):
        return None
    return value if 0 <= value < 10**60 else None


def evaluate(formula: str, names: Mapping[str, Values]) -> Values:
    """A formula's value, given the numbers `eps` and `n` and the functions `power`, `ln` and `log`.

    They come in two forms: on numbers from this module, and on symbols from `verify proof`.
    Raises `ValueError` or `SyntaxError` for anything that is not allowed.
    """
    text = formula.lower().translate(str.maketrans({"ε": "eps", "²": "^2", "−": "-", "·": "*"}))
    text = text.replace("^", "**").strip()
    if not _FORMULA.fullmatch(text):
        raise ValueError
    return _evaluate(ast.parse(_PRODUCT.sub(r"\1*", text), mode="eval").body, names)


def _evaluate(node: ast.expr, names: Mapping[str, Values]) -> Values:
    """The value of a parsed formula."""
    match node:
        case ast.Constant(int() | float() as number):
            digits = len(Decimal(str(number)).as_tuple().digits)
            if isinstance(number, float) and digits >= FULL_DIGITS:
                return number
            return parse_fraction(str(number), "a bound")
        case ast.Name("eps" | "n" as name):
            return names[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluate(operand, names)
        case ast.BinOp(left, ast.Pow(), right):
            return names["power"](_evaluate(left, names), _evaluate(right, names))
        case ast.Call(ast.Name("sqrt"), [argument], []):
            return names["power"](_evaluate(argument, names), Fraction(1, 2))
        case ast.Call(ast.Name("log" | "ln" as name), [argument], []):
            return names[name](_evaluate(argument, names))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_evaluate(left, names), _evaluate(right, names))
    raise ValueError


def _ln(value: Fraction | float) -> Fraction | float:
    """The natural logarithm: a fraction if it is one."""
    return Fraction(0) if value == 1 else math.log(value)


def _log(value: Fraction | float) -> Fraction | float:
    """The logarithm to base 2: a fraction if it is a whole number."""
    whole = round(math.log2(value))
    return Fraction(whole) if value == Fraction(2) ** whole else math.log2(value)


def _power(base: Fraction | float, power: Fraction | float) -> Fraction | float:
    """`base` to that power: a fraction if it is one, as the root of a square is, else a float."""
    if isinstance(base, float) or isinstance(power, float):
        return math.pow(base, power)
    if abs(power.numerator) * (abs(base.numerator) + base.denominator).bit_length() > 10**5:
        return math.pow(base, power)
    if power.denominator == 1:
        return base ** int(power)
    root = math.pow(base, power)
    simple = as_fraction(root)
    if power.denominator < 100 and simple**power.denominator == base**power.numerator:
        return simple
    return root


def restated(bound: CostBound, factor: str | None, additive: str | None) -> CostBound:
    """The bound with the user's terms. It keeps its hypothesis, but takes either cost model."""

    def term(formula: str) -> Callable[[Setting], Fraction | float]:
        """The formula as a function of the setting, with 0 where it has no value."""
        return lambda setting: bound_at(formula, setting.k, setting.n) or Fraction(0)

    def not_applicable(setting: Setting) -> str | None:
        """Why the restated bound says nothing in this setting, if it does not."""
        for formula in filter(None, (factor, additive)):
            if bound_at(formula, setting.k, setting.n) is None:
                return f"{formula} is negative or undefined at n={setting.n:,}, eps=1/{setting.k}"
        return bound.not_applicable(setting._replace(cost_model=CostModel.FULL))

    right = f"({factor})·{bound.base}" if factor else bound.right
    if additive:
        right += f" + {additive}"
    return replace(
        bound,
        source=OWN_SOURCE,
        statement=f"{bound.left} ≤ {right}",
        right=right,
        factor=term(factor) if factor else bound.factor,
        additive=term(additive) if additive else bound.additive,
        not_applicable=not_applicable,
    )
