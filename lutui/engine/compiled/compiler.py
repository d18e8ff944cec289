"""Compiles kernels with numba and keeps them on disk. Imported only when `fast` needs it."""

import copy
import hashlib
import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.serialize import dumps
from numba.extending import register_jitable
from platformdirs import user_cache_path

from lutui.engine.compiled.simd import JIT_OPTIONS  # this import also teaches numba the columns
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.files import check_folder, source_digest, writing

_lock = threading.Lock()
_dispatchers: dict[Any, Any] = {}
_registered: set[Any] = set()


def compiled(kernel: Callable[..., Any]) -> Any:
    """The compiled form of a kernel. numba compiles it, or loads it, at its first call."""
    with _lock:
        if kernel not in _dispatchers:
            _dispatchers[kernel] = _dispatcher(kernel)
    return _dispatchers[kernel]


def _dispatcher(kernel: Any) -> Any:
    """Wrap a kernel, and all that it calls, for numba, with our cache."""
    functions = _reachable(kernel, [kernel])
    for function in set(functions) - _registered:
        register_jitable(pipeline_class=_InlinedCompiler, **JIT_OPTIONS)(function)
        _registered.add(function)
    digest = _source_digest(functions)
    # Kernels made by one factory share a name, and numba would mix up their cached symbols.
    kernel = FunctionType(kernel.__code__, kernel.__globals__, closure=kernel.__closure__)
    kernel.__qualname__ = f"{kernel.__name__}_{digest[:20]}"
    dispatcher = numba.njit(nogil=True, **JIT_OPTIONS | {"forceinline": False})(kernel)
    dispatcher._cache = _KernelCache(digest)
    dispatcher._compiler.compile = progress.compiling()(dispatcher._compiler.compile)
    return dispatcher


class _InlinedLibrary(JITCodeLibrary):  # type: ignore[misc]
    """The code of a function that is only ever inlined into kernels.

    numba would also optimize it alone, and make machine code of it that nothing calls. That is a
    quarter of the time to compile.
    """

    def __init__(self, codegen: Any) -> None:
        codegen = copy.copy(codegen)
        codegen.set_env = lambda name, environment: None  # which would write to the machine code
        super().__init__(codegen, "inlined")

    def _optimize_final_module(self) -> None:
        """Leave that to the kernel."""

    def _finalize_final_module(self) -> None:
        """Mark it as ready to be linked, with no machine code."""
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        """The null pointer."""
        self._ensure_finalized()
        return 0


class _InlinedCompiler(Compiler):  # type: ignore[misc]
    """Compiles a function into an `_InlinedLibrary`."""

    def __init__(self, typing: Any, target: Any, library: Any, *more: Any) -> None:
        super().__init__(typing, target, _InlinedLibrary(target.codegen()), *more)


def _named_by(function: FunctionType) -> list[object]:
    """The globals that a function names, directly or in a module, and what its closure holds."""
    names = function.__code__.co_names
    values = [function.__globals__.get(name) for name in names]
    modules = [vars(value) for value in values if isinstance(value, ModuleType)]
    values += [module.get(name) for module in modules for name in names]
    return values + [cell.cell_contents for cell in function.__closure__ or ()]


def _reachable(function: FunctionType, found: list[FunctionType]) -> list[FunctionType]:
    """Extend `found` with the jitable functions that `function` calls, directly or not."""
    for value in _named_by(function):
        if isinstance(value, FunctionType) and hasattr(value, "jitable") and value not in found:
            found.append(value)
            _reachable(value, found)
    return found


def _source_digest(functions: list[FunctionType]) -> str:
    """A digest of all that a kernel can depend on: its functions' packages and named values."""
    digest = hashlib.sha256(source_digest())
    for function in functions:
        digest.update(source_digest(function.__module__))
        digest.update(repr((function.__qualname__, function.__code__.co_code)).encode())
        for value in _named_by(function):
            if isinstance(value, FunctionType) and value in functions:
                digest.update(b"%d" % functions.index(value))
            elif isinstance(value, np.ndarray):
                digest.update(value.tobytes())
            elif isinstance(value, int | float | str | tuple | np.generic):
                digest.update(repr(value).encode())
    return digest.hexdigest()


class _KernelCache(NullCache):  # type: ignore[misc]
    """A file for each compiled form, named after all that decides it, and led by a checksum.

    numba's own cache numbers its files through an index, which two first runs can cross, and it
    runs whatever it finds in them. Here a bad file is a miss, and writers have nothing to share.
    """

    announced = False

    def __init__(self, digest: str) -> None:
        self.digest = digest
        self.folder = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("lutui"), "kernels")

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The cached code for this signature, or None if it must be compiled."""
        path = self._path(signature, context.codegen())
        with suppress(OSError):
            checksum, _, code = path.read_bytes().partition(b"\n")
            if checksum == _checksum(path, code):
                return CompileResult._rebuild(context, *pickle.loads(code))
        # Only now: it takes as long as importing numba, and a kernel, which never allocates, needs
        # none of it to run.
        context.refresh()
        self._announce()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Write newly compiled code to the cache, if that can be done."""
        if result.library.has_dynamic_globals:  # addresses, which mean nothing to another process
            return
        path, code = self._path(signature, result.codegen), dumps(result._reduce())
        with suppress(OSError, InputError):
            self.folder.mkdir(parents=True, exist_ok=True)
            with writing(path, "wb") as file:
                file.write(_checksum(path, code) + b"\n" + code)

    def _path(self, signature: Any, codegen: Any) -> Path:
        """The file for this signature, on this machine and with these versions."""
        machine = codegen.magic_tuple(), numba.__version__, llvmlite.__version__, sys.version
        options = config.OPT, config.BOUNDSCHECK, np.__version__
        key = repr((self.digest, str(signature), machine, options))
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.nbc"

    def _announce(self) -> None:
        """Tell the user, once, why the first run pauses."""
        if not _KernelCache.announced:
            _KernelCache.announced = True
            try:
                check_folder(self.folder)
                later = "later runs start at once"
            except InputError:
                later = "set NUMBA_CACHE_DIR to keep the result"
            progress.notice(f"Compiling for this machine; {later}")


def _checksum(path: Path, code: bytes) -> bytes:
    """A digest of a cache file's name and code, to show damage."""
    return hashlib.sha256(path.name.encode() + code).hexdigest().encode()
