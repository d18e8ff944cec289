"""A user's class as the rest of lutui holds it, and the process that each of its runs gets."""

import ast
import os
import pickle
import sys
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from lutui.engine.coins import Coins
from lutui.support.errors import InputError
from lutui.support.forks import CAN_FORK, ForkServer, Process, Remote
from lutui.support.progress import notice
from lutui.support.spec import Named, Spec, require
from lutui.user import loading, serving
from lutui.user.loading import Constructor, Program, Traits

Run = TypeVar("Run")

KEPT_IMPORTS = 8  # files whose servers wait for a script's next call

T = TypeVar("T")
Pool = tuple[defaultdict[ForkServer, list[Process]], Counter[ForkServer]]  # the idle; the runs

COMPARED_EVERY = 16  # runs; before that, those whose number is a power of two

_pool: ContextVar[Pool | None] = ContextVar("pool", default=None)


@dataclass(frozen=True)
class UserClass:
    """A user's class, with the means to start runs of it.

    It can be pickled for workers, and carries a file's source for those on other machines.
    """

    path: str
    source: bytes | None  # None for a class that a script handed over
    constructor: Constructor
    origin: ForkServer | Program = field(compare=False)  # a `Program` runs in this process
    traits: Traits = field(default_factory=Traits)
    files: Sequence[str] = field(default=(), compare=False)  # those that it reads as it starts

    @classmethod
    def named(cls, spec: Named, method: str, isolated: bool = True) -> Self:
        """The class that a SPEC names, or the class itself. It must have that method."""
        stamps: dict[str, object] = {}
        if isinstance(spec, str):
            path, source, constructor = _parsed(spec, method)
            if not isolated:
                return cls(path, source, constructor, loading.import_file(path, source))
            server, stamps = _imported(path, source)
        else:
            code = getattr(getattr(spec, method, None), "__code__", None)
            if code is None:
                raise InputError(f"{spec.__name__} needs a method {method}(self, request)")
            path, source, constructor = code.co_filename, None, Constructor(spec.__name__, method)
            load = partial(serving.handed_over, path, spec)
            if not isolated:
                return cls(path, source, constructor, load())
            home = sys.modules.get(spec.__module__)
            importable = spec.__module__ != "__main__" and getattr(home, spec.__name__, 0) is spec
            server = ForkServer(path, load if importable else None, load)
        process = server.process()
        if CAN_FORK and not server.is_forking and not stamps:
            notice(f"{path} starts threads or opens connections, so each run imports it again")
        traits = Traits(**Remote(process.ask, loading.traits_of, constructor)._asdict())
        files = [os.path.expanduser(path), *process.ask("paths_read")] if source else []
        stamps |= {file: _stamp(file) for file in files}
        return cls(path, source, constructor, server, traits, files)

    @property
    def name(self) -> str:
        return self.constructor.name

    @property
    def isolated(self) -> bool:
        """Whether each run has a process of its own."""
        return isinstance(self.origin, ForkServer)

    def start(self, kind: Callable[..., Run], names: Sequence[str], coins: Coins) -> Run:
        """A run of that kind from `serving`, in which the class has served nothing before."""
        if isinstance(self.origin, Program):
            return kind(self.origin, self.constructor, names, coins)
        ask = process_from(self.origin)
        return cast(Run, Remote(ask, serving.start_seeded, kind, self.constructor, names, coins))

    def imported_again(self) -> Self:
        """The same class from a second import of its file, if it has one."""
        return (
            replace(self, origin=_imported(self.path, self.source, 2)[0]) if self.source else self
        )


def _imported(path: str, source: bytes, number: int = 1) -> tuple[ForkServer, dict[str, object]]:
    """The file's server, and the stamps of what it has read. It is new if any has changed."""
    key = path, source, number, os.getcwd(), tuple(sys.path), tuple(os.environ.items())
    if any(_stamp(file) != stamp for file, stamp in _kept_import(*key)[1].items()):
        _kept_import.cache_clear()
    return _kept_import(*key)


@lru_cache(KEPT_IMPORTS)
def _kept_import(path: str, source: bytes, *key: object) -> tuple[ForkServer, dict[str, object]]:
    """A fork server for the file, and an empty record of its stamps; cached by all arguments."""
    return ForkServer(path, partial(serving.import_seeded, path, source), None), {}


def _stamp(path: str) -> object:
    """A value that changes when the file does. Those in /proc have no size, and do not count."""
    with suppress(OSError):
        status = os.stat(path)
        return status.st_size and (status.st_mtime_ns, status.st_size)
    return None


def _parsed(text: str, method: str) -> tuple[str, bytes, Constructor]:
    """The path and the source of the file that a SPEC names, and how to make its class."""
    spec = Spec.parse(text)
    assert spec.file is not None
    require(bool(spec.name), f"name the class too, as in {spec.file}:Name")
    try:
        source = Path(spec.file).expanduser().read_bytes()
    except (OSError, ValueError) as error:
        raise InputError(f"{spec.file}: {getattr(error, 'strerror', error)}") from None
    parameters = tuple((key, _literal(value)) for key, value in spec.parameters.items())
    return spec.file, source, Constructor(spec.name, method, parameters)


def _literal(text: str) -> object:
    """A parameter's text as a Python value, or else as it is."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


class _SharingMatters(BaseException):
    """A run in a used process differed from a fresh one. No check may take this for its own."""


def in_shared_processes(work: Callable[[], T], confirm: Callable[[T], bool]) -> T:
    """Do the work with runs that take turns in a process, or else again with a fresh one for each.

    The quick result stands only if no run failed, the runs that were also made in a fresh process
    went alike there, and `confirm`, whose runs are all fresh, accepts it.
    """
    with suppress(_SharingMatters, InputError):
        token = _pool.set((defaultdict(list), Counter()))
        try:
            result = work()
        finally:
            _pool.reset(token)
        if confirm(result):
            return result
    return work()


@contextmanager
def in_fresh_processes() -> Iterator[None]:
    """Give each run a process of its own, even within `in_shared_processes`."""
    token = _pool.set(None)
    try:
        yield
    finally:
        _pool.reset(token)


def is_sharing() -> bool:
    """Whether runs now share processes, as they do within `in_shared_processes`."""
    return _pool.get() is not None


def process_from(server: ForkServer) -> Callable[..., Any]:
    """The `ask` of a process for one run. It is fresh, unless within `in_shared_processes`."""
    if (pool := _pool.get()) is None:
        return server.process().ask
    idle, number = pool[0][server], pool[1][server]
    pool[1][server] += 1
    idle[:] = [process for process in idle if process.is_ready]
    compared = idle and (number % COMPARED_EVERY == 0 or number.bit_count() == 1)
    fresh = server.process() if compared else None
    used = idle.pop() if idle else server.process()

    def ask(*question: Any) -> Any:
        answer = used.ask(*question)
        if fresh and pickle.dumps(fresh.ask(*question)) != pickle.dumps(answer):
            raise _SharingMatters
        return answer

    weakref.finalize(ask, idle.append, used)
    return ask
