"""Finding a user's class, and blaming the right line when it fails."""

import ast
import hashlib
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, Self
from weakref import WeakSet

from lutui.engine.user.dice import Dice, States
from lutui.engine.user.state import ONE_AT_A_TIME, Origin
from lutui.engine.user.survey import is_own
from lutui.errors import InputError
from lutui.spec import Spec, require

FAILURES = (Exception, SystemExit)  # of a user's code


class IllegalMove(Exception):
    """The user's class asked for something that the rules of list update forbid."""


@dataclass(frozen=True)
class Loaded:
    """A class, and what each of its runs starts from."""

    kind: Any
    origin: Origin
    modules: dict[str, ModuleType]  # the user's own that came with it
    dice: States  # those that its file seeded or rolled


@dataclass(frozen=True)
class UserClass:
    """Carries its source, so that it can travel to other processes and machines."""

    path: str
    source: bytes
    name: str
    parameters: tuple[tuple[str, Any], ...] = ()
    given: type | None = None  # from a script or notebook, which hands over the class itself

    @classmethod
    def from_class(cls, given: type, method: str) -> Self:
        code = getattr(getattr(given, method, None), "__code__", None)
        if code is None:
            raise InputError(f"{given.__name__} needs a method {method}(self, request)")
        return cls(code.co_filename, b"", given.__name__, given=given)

    @classmethod
    def from_spec(cls, text: str) -> Self:
        spec = Spec.parse(text)
        assert spec.file is not None
        require(bool(spec.name), f"name the class too, as in {spec.file}:Name")
        try:
            source = Path(spec.file).expanduser().read_bytes()
        except (OSError, ValueError) as error:
            raise InputError(f"{spec.file}: {getattr(error, 'strerror', error)}") from None
        values = tuple((key, _literal(value)) for key, value in spec.parameters.items())
        user = cls(spec.file, source, spec.name, values)
        if (known := _programs.get(user._key)) and known.is_stale():
            del _programs[user._key]
        return user

    def loaded(self) -> Loaded:
        """For one more run. A file whose state no copy would do for is executed again."""
        with ONE_AT_A_TIME:
            if self.given is not None:
                return self._as_handed_over
            if self._key not in _programs:
                _programs[self._key] = _Program(self)
            return _programs[self._key].for_a_run(self)

    @contextmanager
    def blame(self) -> Iterator[None]:
        """Turn a failure into one line. What the user prints goes to stderr, not into results."""
        try:
            with redirect_stdout(sys.stderr):
                yield
        except FAILURES as error:
            raise self.explain(error) from error

    def explain(self, error: BaseException, request: int | None = None) -> InputError:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == self.path]
        message = str(error)
        if isinstance(error, SyntaxError) and error.filename == self.path:
            lines, message = [error.lineno or 1], error.msg
        if isinstance(error, AssertionError) and not message:  # so show the statement
            message = traceback.extract_tb(error.__traceback__)[-1].line or ""
        where = f"{self.path}, line {lines[-1]}" if lines else f"{self.path}:{self.name}"
        when = f", request {request}" if request else ""
        kind = "illegal move" if isinstance(error, IllegalMove) else type(error).__name__
        return InputError(f"{where}{when}: {kind}: {message}")

    @property
    def files(self) -> set[str]:
        """Its file, with those that loading it has read: the modules beside it, and any model."""
        self.loaded()
        return {os.path.expanduser(self.path), *_programs[self._key].stamps}

    @property
    def _key(self) -> tuple[str, bytes]:
        return os.path.abspath(os.path.expanduser(self.path)), self.path.encode() + self.source

    @cached_property
    def _as_handed_over(self) -> Loaded:
        with self.blame():
            origin = Origin(self.given)
        require(
            origin.uncopyable is None,
            f"all runs of {self.name} would share {origin.uncopyable}, which cannot be copied; "
            "make it in __init__",
        )
        return Loaded(self.given, origin, {}, {})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


class _Program:
    """A user's file, executed once, with its own copy of the modules beside it."""

    def __init__(self, user: UserClass) -> None:
        name = "lutui_user_" + hashlib.sha256(user._key[1]).hexdigest()[:12]
        self.module, self.folder = ModuleType(name), Path(user._key[0]).resolve().parent
        self.module.__file__ = user.path
        self.modules = {name: self.module}  # dataclasses look their module up
        self.stamps: dict[str, object] = {}  # of the files that it has read
        self.classes: dict[str, Loaded] = {}
        self.afresh: dict[str, bool] = {}  # whether each run of a class needs the file executed
        for sibling in _siblings:
            if sys.modules.get(sibling.__name__) is sibling:
                del sys.modules[sibling.__name__]
        with self._importing(user), (dice := Dice()).installed():
            exec(compile(user.source, user.path, "exec", dont_inherit=True), vars(self.module))
        self.dice = dice.states

    def for_a_run(self, user: UserClass) -> Loaded:
        loaded = self._class(user)
        if user.name not in self.afresh:
            origin = loaded.origin
            # A generator that the system seeded must differ from run to run, as it would in self.
            self.afresh[user.name] = origin.uncopyable is not None or (
                origin.draws != [] and origin.draws != _Program(user)._class(user).origin.draws
            )
        return _Program(user)._class(user) if self.afresh[user.name] else loaded

    def is_stale(self) -> bool:
        return any(_stamp(path) != old for path, old in self.stamps.items())

    def _class(self, user: UserClass) -> Loaded:
        if user.name not in self.classes:
            kind = getattr(self.module, user.name, None)
            require(kind is not None, f"{user.path} has no class {user.name}")
            with self._importing(user), Dice().installed():
                self.classes[user.name] = Loaded(kind, Origin(kind), self.modules, self.dice)
        return self.classes[user.name]

    @contextmanager
    def _importing(self, user: UserClass) -> Iterator[None]:
        """Lets the file import those beside it, ahead of any beside another user's file."""
        _folders[:] = dict.fromkeys([str(self.folder), *_folders])
        sys.path[:] = [entry for entry in sys.path if not isinstance(entry, _Added)]
        sys.path += map(_Added, _folders)
        sys.modules.update(self.modules)
        before = set(sys.modules)
        with user.blame(), noting_reads() as paths:
            yield
        for name in sys.modules.keys() - before:
            file = getattr(sys.modules[name], "__file__", None)
            if file and Path(file).is_relative_to(self.folder) and is_own(name):
                self.modules[name] = sys.modules[name]
                _siblings.add(sys.modules[name])
                paths.add(file)
        self.stamps |= {path: _stamp(path) for path in paths}


class _Added(str):
    """An entry of `sys.path` that is ours."""


_programs: dict[tuple[str, bytes], _Program] = {}
_folders: list[str] = []
_siblings = WeakSet[ModuleType]()
_reads: ContextVar[set[str] | None] = ContextVar("reads", default=None)


@contextmanager
def noting_reads() -> Iterator[set[str]]:
    """The files opened meanwhile: no output may replace them, and a change to one matters."""
    _listen_for_reads()
    token = _reads.set(paths := set[str]())
    try:
        yield paths
    finally:
        _reads.reset(token)


@cache
def _listen_for_reads() -> None:
    def hear(event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and (paths := _reads.get()) is not None:
            path, _, flags = args
            if not (isinstance(path, int) or flags & os.O_WRONLY):
                paths.add(os.path.abspath(os.fsdecode(path)))

    sys.addaudithook(hear)


def _stamp(path: str) -> object:
    """Changes when the file does."""
    with suppress(OSError):
        status = os.stat(path)
        return status.st_mtime_ns, status.st_size
    return None


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text
