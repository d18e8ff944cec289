"""Copying a user's values within this process: data by value, and code by reference."""

import copyreg
import functools
import io
import pickle
import random
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

CACHED_FUNCTION = type(functools.cache(abs))

_GLOBAL_DICE = random._inst, np.random.mtrand._rand


class Copier:
    """Pickles for itself alone. Unlike deepcopy, it also copies what a function has captured."""

    def __init__(self) -> None:
        # By id, what a copy points to and does not repeat. Looking for plain data is slower.
        self.referred: dict[int, Any] = {}
        self.shared_data: dict[int, Any] = {}

    def dumps(self, value: object) -> bytes:
        self.pickler(buffer := io.BytesIO()).dump(value)
        return buffer.getvalue()

    def loads(self, data: bytes) -> Any:
        unpickler = _Unpickler(io.BytesIO(data))
        unpickler.copier = self
        return unpickler.load()

    def pickler(self, file: Any, sharing: bool = True) -> pickle.Pickler:
        pickler = (_SharingPickler if sharing and self.shared_data else _Pickler)(file, protocol=5)
        pickler.copier = self
        return pickler

    def refer(self, value: object) -> Any:
        self.referred[id(value)] = value
        return _referent, (id(value),)

    def reduce(self, value: Any) -> Any:
        """How to build the value again, as `__reduce__` would say it."""
        if id(value) in self.referred or _is_fixed(value):
            return self.refer(value)
        if isinstance(value, FunctionType):
            if "<locals>" not in value.__code__.co_qualname:
                return self.refer(value)
            self.referred.setdefault(id(value.__code__), value)  # stands for its code and globals
            parts = _Key(id(value.__code__)), value.__closure__
            return _function_like, parts, function_attributes(value), None, None, _fill
        if isinstance(value, _Key):
            return _referent, (int(value),)
        if isinstance(value, CellType):
            return CellType, (), cell_contents(value), None, None, _fill
        if isinstance(value, CACHED_FUNCTION):
            return _memoized, (value.__wrapped__, value.cache_parameters()["maxsize"])
        if isinstance(value, property):
            return type(value), (value.fget, value.fset, value.fdel)
        if isinstance(value, staticmethod | classmethod):
            return type(value), (value.__func__,)
        special = copyreg.dispatch_table.get(type(value))
        recipe = special(value) if special else value.__reduce_ex__(5)
        return self.refer(value) if isinstance(recipe, str) else recipe


def cell_contents(cell: CellType) -> dict[str, Any]:
    with suppress(ValueError):  # it is empty
        return {"cell_contents": cell.cell_contents}
    return {}


def function_attributes(function: FunctionType) -> dict[str, Any]:
    defaults = {"__defaults__": function.__defaults__, "__kwdefaults__": function.__kwdefaults__}
    return defaults | vars(function)


def _is_fixed(value: object) -> bool:
    dice = any(value is die for die in _GLOBAL_DICE)
    return dice or isinstance(value, type | ModuleType | Enum) or type(value) is object


class _Key(int):
    """Loads as what is referred to under this id."""


class _Pickler(pickle.Pickler):
    copier: Copier

    def reducer_override(self, value: Any) -> Any:
        return NotImplemented if value is _referent else self.copier.reduce(value)


class _SharingPickler(_Pickler):
    def persistent_id(self, value: Any) -> int | None:
        return id(value) if id(value) in self.copier.shared_data else None


class _Unpickler(pickle.Unpickler):
    copier: Copier

    def find_class(self, module: str, name: str) -> Any:
        return self.copier.referred.__getitem__  # `_referent` is all that is saved by name

    def persistent_load(self, key: int) -> Any:
        return self.copier.shared_data[key]


def _referent(key: int) -> Any:
    raise NotImplementedError("only its own copier can load this")


def _function_like(model: FunctionType, closure: tuple[CellType, ...] | None) -> FunctionType:
    return FunctionType(model.__code__, model.__globals__, closure=closure)


def _fill(target: object, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)


def _memoized(function: Callable[..., Any], size: int | None) -> Callable[..., Any]:
    """An empty `lru_cache` that can be copied, which the standard one cannot."""
    memo: dict[object, Any] = {}

    def cached(*args: object, **named: object) -> Any:
        key = args, tuple(named.items())
        memo[key] = result = memo.pop(key) if key in memo else function(*args, **named)
        if size is not None and len(memo) > size:
            del memo[next(iter(memo))]
        return result

    vars(cached).update(__wrapped__=function, cache_clear=memo.clear)
    return cached
