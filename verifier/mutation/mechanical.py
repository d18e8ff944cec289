"""Mechanical mutants: bugs that nobody chose.

Each is one change to an operator, a constant, a condition or a statement of the code that serves
requests. Those that are harmless are listed in `equivalent.toml`.
"""

import ast
import copy
import sys
import tomllib
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from lutui.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from lutui.engine.compiled import running
from lutui.runs.scenario import Scenario
from lutui.traces import generate
from verifier.mutation.engines import source_of

LAZY_MODULE = "engine.lazy"
_SERVING_MODULES = "algorithms.", "engine.rule", "predictors."

_OTHER_OPERATORS: dict[type, tuple[type, ...]] = {
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Add,),
    ast.Div: (ast.Mult,),
    ast.FloorDiv: (ast.Mod,),
    ast.Mod: (ast.FloorDiv,),
    ast.BitAnd: (ast.BitOr,),
    ast.BitOr: (ast.BitAnd,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
}


class Change(NamedTuple):
    """One mechanical change to one function of lutui."""

    module: str
    function: str
    right: str  # the line as it is
    wrong: str
    source: str  # of the whole module, changed
    algorithms: tuple[str, ...]  # that run the function

    @property
    def key(self) -> tuple[str, str]:
        """The function and the changed line, as reports and `equivalent.toml` name the change."""
        return f"{self.module.rpartition('.')[2]}.{self.function}", self.wrong


@cache
def changes() -> list[Change]:
    """Every distinct mechanical change to the functions that serve requests."""
    found = {}
    for (module, function), algorithms in _functions_run().items():
        for change in _changes_to(module, function, tuple(algorithms)):
            found[change.source] = change
    return list(found.values())


def _functions_run() -> dict[tuple[str, str], list[str]]:
    """The functions that serve requests, by module and name, with the algorithms that call each.

    The arrays' primitives are left out, for the checks stand on them too; tests compare their plain
    and compiled forms.
    """
    callers: dict[tuple[str, str], list[str]] = {}

    def record_calls(algorithm: str, modules: tuple[str, ...], work: Callable[[], object]) -> None:
        """Do the work as plain Python, noting each function of these modules that it calls."""

        def on_event(frame: FrameType, event: str, _: object) -> None:
            module = frame.f_globals.get("__name__", "").removeprefix("lutui.")
            if event == "call" and module.startswith(modules):
                known = callers.setdefault((module, frame.f_code.co_qualname), [])
                if algorithm not in known:
                    known.append(algorithm)

        sys.setprofile(on_event)
        try:
            with running("plain"):
                work()
        finally:
            sys.setprofile(None)

    scenario = Scenario.of(generate("phases:n=12,m=400"), "1/2", "window:w=9")
    whole = scenario.prediction.batch
    for name, kind in ALGORITHMS.entries.items():
        if kind().is_checked_step_by_step:
            runner = scenario.start_built_in(ALGORITHMS.build(name))
            record_calls(name, _SERVING_MODULES, partial(runner.copy().expected_costs, whole))
            for request in whole.singles():
                step = partial(runner.step, request, scenario.coins())
                record_calls(name, _SERVING_MODULES, step)
    record_calls(DEFAULT_ALGORITHM, (LAZY_MODULE,), scenario.predict)
    return callers


def _changes_to(module: str, function: str, algorithms: tuple[str, ...]) -> Iterator[Change]:
    """Every mechanical change to one function, if it is jitable."""
    source = source_of(module)
    if (definition := _jitable_named(function, ast.parse(source))) is None:
        return
    data = source.encode()  # as the columns count bytes
    starts = [0, *accumulate(map(len, data.splitlines(True)))]
    for node in (node for statement in definition.body for node in _changeable_nodes(statement)):
        assert node.end_lineno is not None and node.end_col_offset is not None
        start = starts[node.lineno - 1] + node.col_offset
        stop = starts[node.end_lineno - 1] + node.end_col_offset
        for other in _replacements(node):
            changed = (data[:start] + other.encode() + data[stop:]).decode()
            right, wrong = (
                text.splitlines()[node.lineno - 1].partition("  # ")[0].strip()
                for text in (source, changed)
            )
            wrong = f"without {right}" if other == "pass" else wrong
            yield Change(module, function, right, wrong, changed, algorithms)


def _jitable_named(qualified_name: str, module: ast.Module) -> ast.FunctionDef | None:
    """The definition of a function or method, if the module has it and it is jitable."""
    scope: ast.AST | None = module
    for name in qualified_name.split("."):
        body = getattr(scope, "body", ())
        scope = next((node for node in body if getattr(node, "name", "") == name), None)
    if isinstance(scope, ast.FunctionDef) and "jitable" in map(ast.unparse, scope.decorator_list):
        return scope
    return None


def _changeable_nodes(node: ast.AST) -> Iterator[ast.stmt | ast.expr]:
    """The node and all within it, except docstrings, and notes, which only the screen reads."""
    if isinstance(node, ast.Expr) and ast.unparse(node).startswith(("note(", "'", '"')):
        return
    if isinstance(node, ast.stmt | ast.expr):
        yield node
    for child in ast.iter_child_nodes(node):
        yield from _changeable_nodes(child)


def _replacements(node: ast.AST) -> Iterator[str]:
    """The source texts to try in place of this node."""

    def with_(**fields: object) -> str:
        """The node's source text, with these fields replaced."""
        other = copy.copy(node)
        vars(other).update(fields)
        return ast.unparse(other)

    match node:
        case ast.Constant(bool() as truth):
            yield str(not truth)
        case ast.Constant(int() | float() as number):
            yield from (str(number + 1), f"({number - 1})" if number < 1 else str(number - 1))
        case ast.BinOp(op=op) | ast.BoolOp(op=op):
            yield from (f"({with_(op=other())})" for other in _OTHER_OPERATORS.get(type(op), ()))
        case ast.Compare(ops=[op]):
            yield from (with_(ops=[other()]) for other in _OTHER_OPERATORS.get(type(op), ()))
        case ast.UnaryOp(operand=operand):
            yield f"({ast.unparse(operand)})"
        case ast.Call(ast.Name("min" | "max" as name)):
            yield with_(func=ast.Name("min" if name == "max" else "max"))
        case ast.AugAssign(op=op):
            yield from (with_(op=other()) for other in _OTHER_OPERATORS.get(type(op), ()))
            yield "pass"
        case ast.Expr():
            yield "pass"


def reason_for(function: str, line: str, restricted: bool, late: bool) -> str | None:
    """Why a changed line behaves as the real one does, if `equivalent.toml` lists it.

    A `restricted` change acts only on long lists, or only `late` in a trace.
    """
    listed = tomllib.loads(Path(__file__).with_name("equivalent.toml").read_text("utf-8"))
    applies = {"always": True, "restricted": restricted, "late": late}
    for entry in (entry for kind in listed if applies[kind] for entry in listed[kind]):
        if f"{function}: {line}".startswith(tuple(entry["lines"].strip().splitlines())):
            return str(entry["reason"])
    return None
