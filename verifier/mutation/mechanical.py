"""`verify mutants --mechanical`: bugs that nobody chose.

Each is one change to an operator, a constant, a condition or a statement of the code that serves
requests. One that the fuzzer's first cases catch is tried twice more: acting only on long lists,
and acting only late in a trace.
"""

import ast
import copy
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache, partial
from itertools import accumulate
from typing import Any, NamedTuple

from lutui.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from lutui.engine.algorithm import Mutant
from lutui.engine.claims import Claim
from lutui.engine.compiled import running
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.parallel import run_tasks
from lutui.traces import generate
from verifier.modes.arithmetic import check_arithmetic
from verifier.modes.mutants import REQUESTS, Case, first_cases, refutations, work_of
from verifier.mutation.engines import source_of
from verifier.mutation.equivalent import reason_for
from verifier.report import Finding, Report, Table, Verdict
from verifier.subject import Subject

ALL_CAUGHT = Claim("mechanical-mutants", "ours", "every mechanical change is caught, or harmless")
LONG, LATE = 256, 2**15
ALWAYS, ON_LONG_LISTS, LATER = "always", f"past {LONG} items", f"past request {LATE:,}"
CAUGHT, EQUIVALENT, LEFT = "caught", "equivalent", "left"
WORK = 5_000  # of the cases that a mutant gets at first
_LAZY = "engine.lazy"

_OTHERS: dict[type, tuple[type, ...]] = {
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
    module: str
    function: str
    right: str  # the line as it is
    wrong: str
    source: str  # of the whole module, changed
    algorithms: tuple[str, ...]  # that run the function

    @property
    def key(self) -> tuple[str, str]:
        return f"{self.module.rpartition('.')[2]}.{self.function}", self.wrong


@cache
def changes() -> list[Change]:
    found = {}
    for (module, function), algorithms in _functions_run().items():
        for change in _changes_to(module, function, tuple(algorithms)):
            found[change.source] = change
    return list(found.values())


def _functions_run() -> dict[tuple[str, str], list[str]]:
    """By module and name, with the algorithms that call each. The arrays' primitives are left
    out, for the checks stand on them too; tests compare their plain and compiled forms."""
    run: dict[tuple[str, str], list[str]] = {}

    def listen(name: str, modules: tuple[str, ...], work: Callable[[], object]) -> None:
        def hear(frame: Any, event: str, _: Any) -> None:
            module = frame.f_globals.get("__name__", "").removeprefix("lutui.")
            if event == "call" and module.startswith(modules):
                callers = run.setdefault((module, frame.f_code.co_qualname), [])
                callers += [name] * (name not in callers)

        sys.setprofile(hear)
        try:
            with running("plain"):
                work()
        finally:
            sys.setprofile(None)

    scenario = Scenario.of(generate("phases:n=12,m=400"), "1/2", "window:w=9")
    whole, serving = scenario.prediction.batch, ("algorithms.", "engine.rule", "predictors.")
    for name in (
        name for name, kind in ALGORITHMS.entries.items() if kind().is_checked_step_by_step
    ):
        runner = scenario.start_built_in(ALGORITHMS.build(name))
        listen(name, serving, partial(runner.copy().expected_costs, whole))
        for request in whole.singles():
            listen(name, serving, partial(runner.step, request, scenario.coins()))
    listen(DEFAULT_ALGORITHM, (_LAZY,), scenario.predict)
    return run


def _changes_to(module: str, function: str, algorithms: tuple[str, ...]) -> Iterator[Change]:
    source = source_of(module)
    scope: Any = ast.parse(source)
    for name in function.split("."):
        scope = next((node for node in scope.body if getattr(node, "name", "") == name), None)
        if scope is None:
            return
    if "jitable" not in map(ast.unparse, scope.decorator_list):
        return
    data, starts = source.encode(), [0, *accumulate(map(len, source.encode().splitlines(True)))]
    for node in (node for statement in scope.body for node in _parts(statement)):
        start = starts[node.lineno - 1] + node.col_offset
        stop = starts[node.end_lineno - 1] + node.end_col_offset
        for other in _instead_of(node):
            changed = (data[:start] + other.encode() + data[stop:]).decode()
            right, wrong = (
                text.splitlines()[node.lineno - 1].partition("  # ")[0].strip()
                for text in (source, changed)
            )
            wrong = f"without {right}" if other == "pass" else wrong
            yield Change(module, function, right, wrong, changed, algorithms)


def _parts(node: Any) -> Iterator[Any]:
    """A note only tells the screen a value, so it is left alone."""
    if not (isinstance(node, ast.Expr) and ast.unparse(node).startswith(("note(", "'", '"'))):
        yield from [node] * hasattr(node, "lineno")
        for child in ast.iter_child_nodes(node):
            yield from _parts(child)


def _instead_of(node: Any) -> Iterator[str]:
    def with_(**fields: Any) -> str:
        other = copy.copy(node)
        vars(other).update(fields)
        return ast.unparse(other)

    match node:
        case ast.Constant(bool() as truth):
            yield str(not truth)
        case ast.Constant(int() | float() as number):
            yield from (str(number + 1), f"({number - 1})" if number < 1 else str(number - 1))
        case ast.BinOp(op=op) | ast.BoolOp(op=op):
            yield from (f"({with_(op=other())})" for other in _OTHERS.get(type(op), ()))
        case ast.Compare(ops=[op]):
            yield from (with_(ops=[other()]) for other in _OTHERS.get(type(op), ()))
        case ast.UnaryOp(operand=operand):
            yield f"({ast.unparse(operand)})"
        case ast.Call(ast.Name("min" | "max" as name)):
            yield with_(func=ast.Name("min" if name == "max" else "max"))
        case ast.AugAssign(op=op):
            yield from (with_(op=other()) for other in _OTHERS.get(type(op), ()))
            yield "pass"
        case ast.Expr():
            yield "pass"


def _cases(name: str, when: str, seed: int, thorough: bool) -> list[Case]:
    """The long ones among the fuzzer's first cases, and as many others as are quick."""
    after, scale = LATE * (when == LATER), 6 if thorough else 1
    cases = first_cases(name, seed, after, REQUESTS * scale)
    cases = [case for case in cases if when != ON_LONG_LISTS or case.trace.n > LONG]
    long = [case for case in cases if case.family == "bulk" and work_of(case, after) < WORK * scale]
    others = [case for case in cases if case.family not in ("bulk", "coins", "OPT")]
    spent = accumulate(work_of(case, after) for case in others)
    others = [case for case, work in zip(others, spent, strict=True) if work < WORK * scale]
    if thorough:
        return [case for case in cases if case.family == "coins"][:1] + long + others
    return others + long[:3] if when == ALWAYS else long


def fate(change: Change, when: str, seed: int) -> str:
    """An excuse spares a mutant only the longer cases."""
    after = LATE * (when == LATER)
    mutant = Mutant(change.wrong, change.module, source_of(change.module), change.source, after)
    for thorough in (False, True):
        for name in change.algorithms:
            subject = Subject(name, ALGORITHMS.build(name), mutant)
            if refutations(subject, _cases(name, when, seed, thorough)):
                return CAUGHT
        if reason_for(*change.key, when != ALWAYS, when == LATER):
            return EQUIVALENT
    if (
        when == ALWAYS and subject.algorithm.verification.arithmetic
    ):  # which `lutui verify` checks too
        return CAUGHT if check_arithmetic(subject, 50).verdict is Verdict.REFUTED else LEFT
    return LEFT


def fates(seed: int, change: Change) -> dict[str, str]:
    """By when it acts. The lazy step does not know what time it is."""
    always = fate(change, ALWAYS, seed)
    variants = [ON_LONG_LISTS] + [LATER] * (change.module != _LAZY) if always == CAUGHT else []
    return {ALWAYS: always} | {when: fate(change, when, seed) for when in variants}


def verify_mechanically(seed: int = 0, workers: int | None = 1) -> Iterator[Report]:
    done: dict[Change, dict[str, str]] = {}
    results = run_tasks(partial(fates, seed), changes(), workers=workers)
    with closing(results), progress.task("Trying mechanical mutants", len(changes())) as advance:
        for change, done[change] in results:  # noqa: B007
            advance(1)
            yield _report(done, seed)


def _report(done: dict[Change, dict[str, str]], seed: int) -> Report:
    tried = [(change, *each) for change in changes() for each in done.get(change, {}).items()]
    counts = Counter((when, fate) for _, when, fate in tried)
    left = [(*change.key, when) for change, when, fate in tried if fate == LEFT]
    fates = CAUGHT, EQUIVALENT, LEFT
    table = {when: {f: counts[when, f] for f in fates} for when in (ALWAYS, ON_LONG_LISTS, LATER)}
    rows = [(when, sum(row.values()), *row.values()) for when, row in table.items()]
    tables = [Table("Mechanical mutants", ("acting", "mutants", *fates), rows)]
    tables += [Table("Left", ("function", "changed line", "acting"), left)] * bool(left)
    scope = f"{len(done):,} of {len(changes()):,} changes tried"
    if left or len(done) < len(changes()):
        finding = Finding(ALL_CAUGHT, Verdict.INCONCLUSIVE, scope, f"{len(left):,} left")
    else:
        finding = Finding(ALL_CAUGHT, Verdict.HELD, scope)
    return Report([finding], {"seed": seed, "mechanical": table, "left": left}, tables)
