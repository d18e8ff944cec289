"""Subtly wrong ALGs: each is the engine's own source with one substitution, loaded afresh."""

import re
import sys
from functools import cache
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import lutui


class Mutant(NamedTuple):
    what: str
    module: str
    right: str
    wrong: str


# fmt: off
MUTANTS = {
    "no-2.2": Mutant(
        "line 2.2 dropped", "algorithms.alg.algorithm1",
        "new_x = end_of_line_2_2(lists, x, to)", "new_x = x"),
    "short-2.2": Mutant(
        "line 2.2 swaps once, not in a loop", "algorithms.alg.algorithm1",
        "last_below(lists.y, to, x) + 1", "x - 1"),
    "no-2.3": Mutant(
        "line 2.3 dropped", "algorithms.alg.algorithm1",
        "if breaks_ii(lists, red + 1):", "if False:"),
    "eager-2.3": Mutant(
        "line 2.3 swaps at every red position", "algorithms.alg.algorithm1",
        "if breaks_ii(lists, red + 1):", "if True:"),
    "no-3.2": Mutant(
        "line 3.2 dropped", "algorithms.alg.algorithm1",
        "if x > lists.k:", "if False:"),
    "front-3.2": Mutant(
        "line 3.2 aims one place too far forward", "algorithms.alg.algorithm1",
        "move(lists, x, lists.k, Line.RESCUE", "move(lists, x, lists.k - 1, Line.RESCUE"),
    "back-3.2": Mutant(
        "line 3.2 aims one place too far back", "algorithms.alg.algorithm1",
        "move(lists, x, lists.k, Line.RESCUE", "move(lists, x, lists.k + 1, Line.RESCUE"),
    "no-3.3": Mutant(
        "line 3.3 dropped", "algorithms.alg.algorithm1",
        "return line_3_3(lists, x, log)", "return 0"),
    "loose-i": Mutant(
        "I is tested with ≤ for <", "algorithms.alg.lists",
        "get(lists.inv, x) >= x", "get(lists.inv, x) > x"),
    "free-2.3": Mutant(
        "line 2.3's swaps are not charged", "algorithms.alg.algorithm1",
        "Line.REPAIR_II, log, True", "Line.REPAIR_II, log, False"),
    "free-3.3": Mutant(
        "line 3.3's swaps are left out of the total", "algorithms.alg.algorithm1",
        "swaps += line_3(lists, x, log)", "line_3(lists, x, log)"),
    "biased-coin": Mutant(
        "heads come at rate 1/(k+1)", "engine.coins",
        "Fraction(1, self.k)", "Fraction(1, self.k + 1)"),
    "biased-weights": Mutant(
        "exact expectations weigh heads by 1/(k+1)", "engine.policy",
        "1 - Fraction(1, k), Fraction(1, k)", "1 - Fraction(1, k + 1), Fraction(1, k + 1)"),
    "stuck-coin": Mutant(
        "a batch reuses its first coin", "algorithms.alg",
        "get(heads, t) == 1", "get(heads, 0) == 1"),
    "no-algorithm-2": Mutant(
        "ALG ignores paid swaps", "algorithms.alg.algorithm2",
        "if not breaks_i(lists, x):", "if True:"),
    "exchanged-2.2": Mutant(
        "Algorithm 2's cases 2.2.1 and 2.2.2 exchanged", "algorithms.alg.algorithm2",
        "if x > lists.k * get(lists.z, x - 1):", "if x <= lists.k * get(lists.z, x - 1):"),
    "always-2.1": Mutant(
        "Algorithm 2 always takes case 2.1", "algorithms.alg.algorithm2",
        "if (x - 1) % lists.k != 0:", "if True:"),
    "no-lazy-step": Mutant(
        "PRED skips the lazy step's swaps", "engine.lazy",
        "return kept + 1, passed", "return kept + 1, 0"),
}
# fmt: on


@cache
def mutated_engine(mutant: Mutant) -> str:
    """Returns the name of a fresh copy of the engine package, with the substitution made."""
    source = Path(str(import_module(f"lutui.{mutant.module}").__file__)).read_text(encoding="utf-8")
    if source.count(mutant.right) != 1:
        raise LookupError(f"{mutant.module}.py no longer has exactly one {mutant.right!r}")
    package = f"_lutui_mutant_{abs(hash(mutant))}"
    sys.modules[package] = ModuleType(package)
    sys.modules[package].__path__ = lutui.__path__
    finder = _Finder(package, mutant)
    sys.meta_path.insert(0, finder)
    try:
        for module in ("algorithms", "runs.scenario"):
            import_module(f"{package}.{module}")
    finally:
        sys.meta_path.remove(finder)
    return package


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
        copied = r"from lutui(?=\.(engine(?!\.machine)|algorithms|predictors|runs))"
        source = re.sub(copied, f"from {self.name.partition('.')[0]}", source)
        # With no real file name, this code stays out of both Python's and the kernels' caches.
        return compile(source, f"<{name}>", "exec")
