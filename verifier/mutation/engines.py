"""The code under test: lutui's own, or a private copy of it with one bug planted."""

import ast
import copy
import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partialmethod
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple, cast

import numpy as np

import lutui
from lutui.engine.algorithm import Algorithm, Mutant
from lutui.engine.batch import Batch, Charges
from lutui.engine.coins import Coins, Outcomes
from lutui.engine.compiled.columns import LANES, Column
from lutui.engine.moves import Log, LogFull
from lutui.engine.runner import KernelRunner, Runner
from lutui.opt import Bracket
from lutui.runs.scenario import Scenario
from lutui.support.errors import InputError
from lutui.support.spec import Catalogue

# The imports that lead to the copy. What only the checks stand on is shared with the original.
_SHARED = r"compiled\.|batch|moves|claims|log_checker|trace|reference|settings"
_COPIED = re.compile(rf"from lutui(?=\.(engine(?!\.({_SHARED}))|algorithms|predictors|opt|runs))")
_COPY = "_lutui_mutant"

MOST_ITERATIONS = 2**17  # of one `while` loop in a mutant


class StaleMutant(InputError):
    """A mutant cannot be planted, for the text that it replaces has been edited."""


class Engine(NamedTuple):
    """The parts of lutui that the checks test, from the real package or from a mutant's copy."""

    algorithms: Catalogue[Algorithm]
    scenario: type[Scenario]
    bracket: Callable[..., Bracket]


def _engine_in(package: str) -> Engine:
    """Import the engine's parts from this package: lutui, or the private copy."""
    return Engine(
        import_module(f"{package}.algorithms").ALGORITHMS,
        import_module(f"{package}.runs.scenario").Scenario,
        import_module(f"{package}.opt").bracket,
    )


def source_of(module: str) -> str:
    """The source text of a module of lutui, such as `engine.lazy`."""
    return Path(str(import_module(f"lutui.{module}").__file__)).read_text("utf-8")


@lru_cache(4)
def engine_with(mutant: Mutant | None) -> Engine:
    """A private copy of the engine with the mutant planted in it; with None, the real engine."""
    if mutant is None:
        return _engine_in("lutui")
    if source_of(mutant.module).count(mutant.right) != 1:
        raise StaleMutant(f"{mutant.module} no longer has exactly one {mutant.right!r}")
    sys.modules[_COPY] = ModuleType(_COPY)
    sys.modules[_COPY].__path__ = lutui.__path__
    finder = _Finder(mutant)
    sys.meta_path.insert(0, finder)
    try:
        # Compiled, a wrong index would corrupt memory; plain, it raises.
        vars(import_module(f"{_COPY}.engine.compiled"))["WORTH_COMPILING"] = math.inf
        engine = _engine_in(_COPY)
    finally:
        sys.meta_path.remove(finder)
        for name in [name for name in sys.modules if name.partition(".")[0] == _COPY]:
            del sys.modules[name]
    return _delayed(engine, mutant.after) if mutant.after else engine


class _Finder(MetaPathFinder):
    """Makes imports of the private copy go through `_Loader`."""

    def __init__(self, mutant: Mutant) -> None:
        self.mutant = mutant

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        """The module of the private copy with this name, which our own loader will load."""
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{_COPY}.") else None
        if spec is not None and spec.origin is not None:
            mutant = self.mutant if name == f"{_COPY}.{self.mutant.module}" else None
            spec.loader = _Loader(name, spec.origin, mutant)
        return spec


class _Loader(SourceFileLoader):
    """Loads one module of the private copy, with the bug planted if it is the mutant's module."""

    def __init__(self, name: str, path: str, mutant: Mutant | None) -> None:
        super().__init__(name, path)
        self.mutant = mutant

    def get_code(self, name: str | None) -> CodeType:
        """The module's compiled code, with the bug planted if it belongs here."""
        if self.mutant is None:
            return _unchanged(self.path)
        source = source_of(self.mutant.module).replace(self.mutant.right, self.mutant.wrong)
        return _compiled(source, self.path)

    def exec_module(self, module: ModuleType) -> None:
        """Run the module, with the helpers that its rewritten loops and passes need."""
        vars(module)["_iterations"] = _iterations
        super().exec_module(module)
        if self.mutant is not None and "blocks" in vars(module):
            vars(module).update(_IN_BLOCKS)


# Plain code takes a column whole, which would hide a bug in where a compiled pass starts or stops.
_IN_BLOCKS = {
    "blocks": lambda first, last: range(first & -LANES, last + 1, LANES),
    "load": lambda column, start: column[start : start + LANES],
    "store": lambda column, start, block: column.__setitem__(slice(start, start + LANES), block),
    "positions": lambda column, start: np.arange(start, start + LANES),
}


@cache
def _unchanged(path: str) -> CodeType:
    """The private copy's code for a source file that has no bug planted."""
    return _compiled(Path(path).read_text("utf-8"), path)


def _compiled(source: str, path: str) -> CodeType:
    """Compile a module for the private copy: its imports lead there, and its loops must end."""
    tree = ast.parse(_COPIED.sub(f"from {_COPY}", source))
    # With no real file name, this code stays out of both Python's and the kernels' caches.
    return compile(_BoundLoops().visit(tree) if "while " in source else tree, f"<{path}>", "exec")


class _BoundLoops(ast.NodeTransformer):
    """Rewrites each `while` as a `for` over `_iterations()`, so that it cannot run for ever."""

    def visit_While(self, loop: ast.While) -> ast.AST:
        """Rewrite a `while` loop so that it raises after too many turns."""
        source = f"for _iteration in _iterations():\n if not ({ast.unparse(loop.test)}): break"
        counted = cast(ast.For, ast.parse(source).body[0])
        counted.body += map(self.visit, loop.body)
        return loop if loop.orelse else counted


def _iterations() -> Iterator[int]:
    """Count the iterations of a loop, and raise `LogFull` when they are too many."""
    yield from range(MOST_ITERATIONS)
    raise LogFull


def _delayed(faulty: Engine, after: int) -> Engine:
    """An engine that serves the first `after` requests with sound code, then with the faulty.

    The sound code is compiled, so it reaches a late request quickly.
    """
    sound = engine_with(None)

    def start(
        self: Algorithm, name: str, own_start: Callable[..., Runner], names: Sequence[str], k: int
    ) -> Runner:
        """The mutant's runner, made to hand its first requests to a sound one."""
        runner, early = own_start(self, names, k), sound.algorithms.build(name).start(names, k)
        delayed: Runner = object.__new__(type("Delayed", (_DelayedRunner, type(runner)), {}))
        vars(delayed).update(vars(runner), after=after, early=early, state=vars(early)["state"])
        return delayed

    # All are looked up first, so that a subclass does not inherit one that is already delayed.
    own_starts = {name: kind.start for name, kind in faulty.algorithms.entries.items()}
    for name, kind in faulty.algorithms.entries.items():
        kind.start = partialmethod(start, name, own_starts[name])
    return sound._replace(algorithms=faulty.algorithms)


class _DelayedRunner:
    """A mixin for a mutant's runner that hands the first `after` requests to a sound runner.

    The two work on the same arrays.
    """

    after: int
    early: KernelRunner
    state: object

    def _split(self, batch: Batch) -> list[tuple[KernelRunner, Batch]]:
        """The batch's parts from before and after the bug starts to act, each with its runner."""
        cut = min(max(self.after - batch.first, 0), batch.size)
        early, late = copy.copy(self.early), cast(KernelRunner, super())
        early.state = self.state
        parts = (early, batch.part(0, cut)), (late, batch.part(cut, batch.size))
        return [(runner, part) for runner, part in parts if part.size]

    def serve_with(self, batch: Batch, outcomes: Outcomes) -> Charges:
        charges = [
            runner.serve_with(part, outcomes[part.first - batch.first :][: part.size])
            for runner, part in self._split(batch)
        ]
        return Charges(*map(np.concatenate, zip(*charges, strict=True)))

    def serve_logged(self, request: Batch, *args: Any, **options: Any) -> int:
        runner, _ = self._split(request)[0]
        return runner.serve_logged(request, *args, **options)

    def logs(self, batch: Batch, coins: Coins) -> Iterator[Log]:
        for runner, part in self._split(batch):
            yield from runner.logs(part, coins)

    def expected_costs(self, batch: Batch) -> Column | None:
        costs = [runner.expected_costs(part) for runner, part in self._split(batch)]
        return None if costs[0] is None else np.concatenate(cast(list[Column], costs))
