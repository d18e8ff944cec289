"""The code under test: lutui's own, or a private copy of it with one bug planted."""

import math
import re
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import lutui
from lutui.engine.algorithm import Algorithm, Mutant
from lutui.engine.trace import Trace
from lutui.opt import Bracket
from lutui.runs.scenario import Scenario
from lutui.spec import Catalogue

# The imports that lead to the copy. What only the checks stand on is shared with the original.
_SHARED = r"machine\.(?!kernels)|machine |moves|claims|recount|trace|twin|cost_model"
_COPIED = re.compile(rf"from lutui(?=\.(engine(?!\.({_SHARED}))|algorithms|predictors|opt|runs))")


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


@cache
def engine_with(mutant: Mutant | None) -> Engine:
    if mutant is None:
        return _engine_in("lutui")
    source = Path(str(import_module(f"lutui.{mutant.module}").__file__)).read_text("utf-8")
    if source.count(mutant.right) != 1:
        raise LookupError(f"{mutant.module} no longer has exactly one {mutant.right!r}")
    package = f"_lutui_mutant_{abs(hash(mutant))}"
    sys.modules[package] = ModuleType(package)
    sys.modules[package].__path__ = lutui.__path__
    finder = _Finder(package, mutant)
    sys.meta_path.insert(0, finder)
    try:
        # Compiled, a wrong index would corrupt memory; plain, it raises.
        vars(import_module(f"{package}.engine.machine.kernels"))["WORTH_COMPILING"] = math.inf
        return _engine_in(package)
    finally:
        sys.meta_path.remove(finder)


class _Finder(MetaPathFinder):
    def __init__(self, package: str, mutant: Mutant) -> None:
        self.package, self.mutant = package, mutant

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{self.package}.") else None
        if spec is not None and spec.origin is not None:
            mutant = self.mutant if name == f"{self.package}.{self.mutant.module}" else None
            spec.loader = _Loader(name, spec.origin, mutant)
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, mutant: Mutant | None) -> None:
        super().__init__(name, path)
        self.mutant = mutant

    def get_code(self, name: str | None) -> CodeType:
        source = Path(self.path).read_text(encoding="utf-8")
        if self.mutant:
            source = source.replace(self.mutant.right, self.mutant.wrong)
        source = _COPIED.sub(f"from {self.name.partition('.')[0]}", source)
        # With no real file name, this code stays out of both Python's and the kernels' caches.
        return compile(source, f"<{name}>", "exec")
