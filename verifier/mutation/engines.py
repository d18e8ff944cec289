"""The code under test: lutui's own, or a private copy of it with one bug planted."""

import ast
import copy
import math
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partialmethod
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import numpy as np

import lutui
from lutui.engine.algorithm import Algorithm, Mutant
from lutui.engine.batch import Batch, Charges
from lutui.engine.coins import Coins, Outcomes
from lutui.engine.compiled.columns import LANES
from lutui.engine.moves import Log, LogFull
from lutui.engine.trace import Trace
from lutui.opt import Bracket
from lutui.runs.scenario import Scenario
from lutui.support.errors import InputError
from lutui.support.spec import Catalogue

# The imports that lead to the copy. What only the checks stand on is shared with the original.
_SHARED = r"compiled\.|batch|moves|claims|log_checker|trace|reference|settings"
_COPIED = re.compile(rf"from lutui(?=\.(engine(?!\.({_SHARED}))|algorithms|predictors|opt|runs))")
_COPY = "_lutui_mutant"

MOST_TURNS = 2**17  # of one `while` loop in a mutant


class StaleMutant(InputError):
    """The text that it replaces has been edited."""


class Engine(NamedTuple):
    algorithms: Catalogue[Algorithm]
    scenario: type[Scenario]
    bracket: Callable[[Trace, float], Bracket]


def _engine_in(package: str) -> Engine:
    return Engine(
        import_module(f"{package}.algorithms").ALGORITHMS,
        import_module(f"{package}.runs.scenario").Scenario,
        import_module(f"{package}.opt").bracket,
    )


def source_of(module: str) -> str:
    return Path(str(import_module(f"lutui.{module}").__file__)).read_text("utf-8")


@lru_cache(4)
def engine_with(mutant: Mutant | None) -> Engine:
    if mutant is None:
        return _engine_in("lutui")
    if source_of(mutant.module).count(mutant.right) != 1:
        raise StaleMutant(f"{mutant.module} no longer has exactly one {mutant.right!r}")
    sys.modules[_COPY] = ModuleType(_COPY)
    sys.modules[_COPY].__path__ = lutui.__path__
    sys.meta_path.insert(0, finder := _Finder(mutant))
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
    def __init__(self, mutant: Mutant) -> None:
        self.mutant = mutant

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{_COPY}.") else None
        if spec is not None and spec.origin is not None:
            mutant = self.mutant if name == f"{_COPY}.{self.mutant.module}" else None
            spec.loader = _Loader(name, spec.origin, mutant)
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, mutant: Mutant | None) -> None:
        super().__init__(name, path)
        self.mutant = mutant

    def get_code(self, name: str | None) -> CodeType:
        if self.mutant is None:
            return _unchanged(self.path)
        return _compiled(source_of(self.mutant.module).replace(*self.mutant[2:4]), self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["_turns"] = _turns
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
    return _compiled(Path(path).read_text("utf-8"), path)


def _compiled(source: str, path: str) -> CodeType:
    tree = ast.parse(_COPIED.sub(f"from {_COPY}", source))
    # With no real file name, this code stays out of both Python's and the kernels' caches.
    return compile(_EndingLoops().visit(tree) if "while " in source else tree, f"<{path}>", "exec")


class _EndingLoops(ast.NodeTransformer):
    def visit_While(self, loop: ast.While) -> ast.AST:
        counted: Any = ast.parse("for _turn in _turns():\n if not 0: break").body[0]
        counted.body[0].test.operand = loop.test
        counted.body += map(self.visit, loop.body)
        return loop if loop.orelse else counted


def _turns() -> Iterator[int]:
    yield from range(MOST_TURNS)
    raise LogFull


def _delayed(faulty: Engine, after: int) -> Engine:
    """Its algorithms are the sound ones, which are compiled, for the first requests."""
    sound = engine_with(None)

    def start(self: Algorithm, name: str, own_start: Any, *setting: Any) -> Any:
        runner, early = own_start(self, *setting), sound.algorithms.build(name).start(*setting)
        late: Any = object.__new__(type("Late", (_Late, type(runner)), {}))
        vars(late).update(vars(runner), after=after, early=early, state=vars(early)["state"])
        return late

    for name, kind, own in [(n, kind, kind.start) for n, kind in faulty.algorithms.entries.items()]:
        kind.start = partialmethod(start, name, own)
    return sound._replace(algorithms=faulty.algorithms)


class _Late:
    """Before a mutant's runner in a class's bases. The sound runner works on the same arrays."""

    after: int
    early: Any
    state: Any

    def _parts(self, batch: Batch) -> Iterator[tuple[Any, Batch]]:
        cut, early = min(max(self.after - batch.first, 0), batch.size), copy.copy(self.early)
        early.state = self.state
        parts = (early, batch.part(0, cut)), (super(), batch.part(cut, batch.size))
        return (part for part in parts if part[1].size)

    def play(self, batch: Batch, outcomes: Outcomes) -> Charges:
        each = [
            r.play(b, outcomes[b.first - batch.first :][: b.size]) for r, b in self._parts(batch)
        ]
        return Charges(*map(np.concatenate, zip(*each, strict=True)))

    def serve_logged(self, request: Batch, *play: Any, **more: Any) -> Any:
        return next(self._parts(request))[0].serve_logged(request, *play, **more)

    def logs(self, batch: Batch, coins: Coins) -> Iterator[Log]:
        for runner, part in self._parts(batch):
            yield from runner.logs(part, coins)

    def expected_costs(self, batch: Batch) -> Any:
        each = [runner.expected_costs(part) for runner, part in self._parts(batch)]
        return None if each[0] is None else np.concatenate(each)
