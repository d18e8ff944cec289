"""Compiles kernels with numba and keeps them on disk. Imported only when `fast` needs it."""

import hashlib
import inspect
import os
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable
from platformdirs import user_cache_path

from lutui import progress
from lutui.engine.machine import columns, kernels, simd

_lock = threading.Lock()
_dispatchers: dict[Any, Any] = {}
_registered: set[Any] = set()


def compiled(kernel: Callable[..., Any]) -> Any:
    with _lock:
        if kernel not in _dispatchers:
            _dispatchers[kernel] = _dispatcher(kernel)
    return _dispatchers[kernel]


def _dispatcher(kernel: Any) -> Any:
    functions = _reachable(kernel, [kernel])
    for function in set(functions) - _registered:
        register_jitable(**kernels.JIT_OPTIONS)(function)
        _registered.add(function)
    folder = _cache_folder(functions)
    if folder is not None:
        # Kernels made by one factory share a name, and numba would mix up their cached symbols.
        kernel = FunctionType(kernel.__code__, kernel.__globals__, closure=kernel.__closure__)
        kernel.__qualname__ = f"{kernel.__name__}_{folder.name}"
    # numba reads its cache folder when a dispatcher is made; other users of numba keep theirs.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        options = kernels.JIT_OPTIONS | {"forceinline": False}
        return numba.njit(cache=folder is not None, nogil=True, **options)(kernel)
    finally:
        numba.config.CACHE_DIR = theirs


def _reachable(function: FunctionType, found: list[FunctionType]) -> list[FunctionType]:
    """Extend `found` with the jitable functions that `function` calls, directly or not."""
    names = function.__code__.co_names
    values = [function.__globals__.get(name) for name in names]
    modules = [vars(value) for value in values if isinstance(value, ModuleType)]
    values += [module.get(name) for module in modules for name in names]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    for value in values:
        if isinstance(value, FunctionType) and hasattr(value, "jitable") and value not in found:
            found.append(value)
            _reachable(value, found)
    return found


def _cache_folder(functions: list[FunctionType]) -> Path | None:
    """A folder named after all the source in a kernel, or None if it cannot be written.

    numba alone misses an edit to a callee in another file, and would run stale code.
    """
    files = {inspect.getfile(part) for part in (columns, kernels, simd)}
    files |= {function.__code__.co_filename for function in functions}
    digest = hashlib.sha256(" ".join(function.__qualname__ for function in functions).encode())
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("lutui"))
    try:
        for file in sorted(files):
            digest.update(Path(file).read_bytes())
        folder = root / digest.hexdigest()[:20]
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the first run's pause."""

    announced = False

    def on_start(self, started: Any) -> None:
        if not self.announced and started.data["dispatcher"] in list(_dispatchers.values()):
            self.announced = True
            kept = started.data["dispatcher"].stats.cache_path is not None
            later = "later runs start at once" if kept else "set NUMBA_CACHE_DIR to keep the result"
            progress.notice(f"Compiling for this machine; {later}")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
