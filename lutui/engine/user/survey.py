"""Finding all that a user's class can reach other than through `self`.

That is every global, class attribute, default and captured variable of the user's own code that
the class leads to, in whichever module. Installed libraries are not looked into.
"""

import copy
import dis
import gc
import io
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from lutui.engine.user.copying import CACHED_FUNCTION, Copier, cell_contents, function_attributes

Place = dict[str, Any] | type | FunctionType | CellType  # holds values by name
Slot = tuple[int, str]  # a place's number, and a name in it

MISSING = object()

_ATOMS = (type(None), bool, int, float, complex, str, bytes, range)
_WAYS_TO_ANY_GLOBAL = {"globals", "__globals__", "eval", "exec", "modules"}
_NOT_FOR_REQUESTS = {"__init__", "__post_init__", "potential"}
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)


def read(place: Place) -> dict[str, Any]:
    if isinstance(place, dict):
        return place.copy()
    if isinstance(place, CellType):
        return cell_contents(place)
    if isinstance(place, type):
        return vars(place).copy()
    return function_attributes(place)


def write(place: Place, name: str, value: object) -> None:
    if isinstance(place, dict):
        if value is MISSING:
            place.pop(name, None)
        else:
            place[name] = value
    elif value is not MISSING:
        setattr(place, name, value)
    elif name in read(place):
        delattr(place, name)


def is_own(module: object) -> bool:
    """Whether the module is the user's: neither Python's, nor ours, nor an installed library."""
    top = _package(module)
    if top in sys.stdlib_module_names or top in ("lutui", "verifier"):
        return False
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    where = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
    return not {"site-packages", "dist-packages"} & set(Path(where or "").parts)


class Survey(Copier):
    """Walks by pickling, so it sees just what a copy would hold."""

    def __init__(self, root: object) -> None:
        super().__init__()
        self.places: list[Place] = []
        self.values: dict[Slot, Any] = {}  # those that could change without being assigned to
        self.sizes: dict[Slot, int] = {}  # in bytes
        self.may_roll = False  # whether it could reach the global dice, as most libraries can
        self.draws: list[float] = []  # what each generator of random numbers would draw next
        self.uncopyable: str | None = None  # what holds state that no copy can have
        self.words: set[str] = set()  # in its code, that could name an attribute
        self.asserts = False  # whether it has an `assert` that serving a request could reach

        self._home = _package(getattr(root, "__module__", "__main__"))
        self._numbers: dict[int, int] = {}  # of places, by id
        self._seen: set[Slot] = set()
        self._code: list[Any] = []  # found, and not yet looked into
        self._modules: list[ModuleType] = []
        self._name = ""  # of the value being walked

        self.dumps(root)
        while self._code:
            while self._code:
                self._look_into(self._code.pop())
            for module in self._modules:
                self._visit(vars(module), self.words)
        self.may_roll |= "random" in self.words

    def refer(self, value: object) -> Any:
        if id(value) not in self.referred:
            self._code.append(value)
        return super().refer(value)

    def reduce(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            return self.refer(value)
        try:
            recipe = super().reduce(value)
            if isinstance(value, _GENERATORS) and id(value) not in self.referred:
                self.draws.append(copy.deepcopy(value).random())
            return recipe
        except Exception:
            if _has_hidden_state(value):
                self.uncopyable = self._name
            return self.refer(value)  # a handle, such as a lock or a compiled model

    def _owns(self, module: object) -> bool:
        top = _package(module)
        if top == self._home or is_own(top):
            return True
        plain = top in ("lutui", "numpy") or top in sys.stdlib_module_names
        self.may_roll |= not plain or "random" in str(module).split(".")
        return False

    def _look_into(self, thing: Any) -> None:
        if isinstance(thing, ModuleType):
            if self._owns(thing.__name__):
                self._modules.append(thing)
        elif isinstance(thing, type):
            if self._owns(thing.__module__):
                self.dumps((type(thing), thing.__mro__))
                self._visit(thing)
        elif isinstance(thing, FunctionType):
            written_here = self._owns(thing.__globals__.get("__name__"))
            if written_here:
                self._visit(thing.__globals__, self._globals_of(thing))
            if written_here or self._owns(thing.__module__):  # or it is a library's decorator
                self._visit(thing)
                for cell in thing.__closure__ or ():
                    self._visit(cell)
        else:
            self.dumps([type(thing), *(f for f in gc.get_referents(thing) if callable(f))])

    def _globals_of(self, function: FunctionType) -> set[str]:
        names, codes = set[str](), [function.__code__]
        for code in codes:
            codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
            strings = {constant for constant in code.co_consts if isinstance(constant, str)}
            self.words |= strings | set(code.co_names)
            if not _WAYS_TO_ANY_GLOBAL.isdisjoint(code.co_names):
                names.update(function.__globals__)
            steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
            for at, step in enumerate(steps):
                if step.opname == "LOAD_ASSERTION_ERROR" or step.argrepr.endswith("AssertionError"):
                    self.asserts |= function.__name__ not in _NOT_FOR_REQUESTS
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    names.add(step.argval)
                elif step.opname == "IMPORT_NAME":
                    level, parts = (earlier.argval for earlier in steps[at - 2 : at])
                    self._import("." * level + step.argval, parts or (), function)
        return names

    def _import(self, name: str, parts: tuple[str, ...], function: FunctionType) -> None:
        """A module that a function imports must be there before the first run can change it."""
        with suppress(ImportError):
            name = resolve_name(name, function.__globals__.get("__package__"))
            if self._owns(name):
                self.dumps([__import__(name), import_module(name)])
                __import__(name, fromlist=parts)

    def _visit(self, place: Place, names: set[str] | None = None) -> None:
        number = self._numbers.setdefault(id(place), len(self.places))
        if number == len(self.places):
            self.places.append(place)
        for name, value in read(place).items():
            if (names is None or name in names) and (number, name) not in self._seen:
                self._seen.add((number, name))
                if not _is_pythons(name, value):
                    self._walk((number, name), value)

    def _walk(self, slot: Slot, value: object) -> None:
        self._name, counter = slot[1], _ByteCounter()
        try:
            self.pickler(counter).dump(value)
        except Exception:  # such as a structure nested too deeply
            self.uncopyable = self._name
            return
        if not self._is_constant(value):
            self.values[slot], self.sizes[slot] = value, counter.size

    def _is_constant(self, value: Any) -> bool:
        if type(value) in (tuple, frozenset):
            return all(map(self._is_constant, value))
        if isinstance(value, staticmethod | classmethod):
            return self._is_constant(value.__func__)
        if isinstance(value, property):
            return self._is_constant(value.fget)
        return type(value) in _ATOMS or id(value) in self.referred


class _ByteCounter:
    size = 0

    def write(self, data: Any) -> None:
        self.size += memoryview(data).nbytes


def _package(module: object) -> str:
    """A compiled class may have anything as its `__module__`."""
    return module.partition(".")[0] if module and isinstance(module, str) else "builtins"


def _is_pythons(name: str, value: object) -> bool:
    """Bookkeeping such as `__annotations__` or an enum's `_member_map_`. Methods are the user's."""
    special = name[0] == name[-1] == "_" and name.strip("_") and "defaults" not in name
    code = isinstance(value, FunctionType | staticmethod | classmethod | CACHED_FUNCTION)
    return bool(special) and not code and name != "__wrapped__"


def _has_hidden_state(handle: object) -> bool:
    """Whether a run could change what it tells the next, as a generator or a database does."""
    if isinstance(handle, io.IOBase):
        return not handle.closed and handle.readable() and handle not in (sys.stdout, sys.stderr)
    kind = type(handle)
    stores = kind.__module__ in ("sqlite3", "mmap") or kind.__name__ in ("_local", "ContextVar")
    return stores or isinstance(handle, Iterator)
