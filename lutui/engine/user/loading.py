"""Finding a user's class, and blaming the right line when it fails."""

import ast
import hashlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from lutui.errors import InputError
from lutui.spec import Spec, expand, is_users, require

__all__ = ["IllegalMove", "UserClass", "files_behind", "is_users"]


class IllegalMove(Exception):
    """The user's class asked for something that the rules of list update forbid."""


def files_behind(specs: str) -> Iterator[Path]:
    """The files that the users' classes in a list of SPECs are read from."""
    for spec in map(Spec.parse, expand(specs)):
        if spec.file:
            yield Path(spec.file).expanduser()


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
    def from_spec(cls, spec: str, method: str) -> Self:
        parsed = Spec.parse(spec)
        path, name, given = parsed.file, parsed.name, parsed.parameters
        assert path is not None
        require(bool(name), f"name the class too, as in {path}:Name")
        try:
            source = Path(path).expanduser().read_bytes()
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None
        user = cls(path, source, name, tuple((key, _literal(text)) for key, text in given.items()))
        require(
            callable(getattr(user.create(), method, None)),
            f"{path}: {name} needs a method {method}(self, request)",
        )
        return user

    def create(self) -> Any:
        with self.blame():
            found = self.given or getattr(_module(self.path, self.source), self.name, None)
            made = found and found(**dict(self.parameters))
        require(found is not None, f"{self.path} has no class {self.name}")
        return made

    @contextmanager
    def blame(self, request: int | None = None) -> Iterator[None]:
        """Turn a failure into one line. What the user prints goes to stderr, not into results."""
        try:
            with redirect_stdout(sys.stderr):
                yield
        except (Exception, SystemExit) as error:
            frames = traceback.walk_tb(error.__traceback__)
            lines = [line for frame, line in frames if frame.f_code.co_filename == self.path]
            message = str(error)
            if isinstance(error, SyntaxError) and error.filename == self.path:
                lines, message = [error.lineno or 1], error.msg
            where = f"{self.path}, line {lines[-1]}" if lines else f"{self.path}:{self.name}"
            when = f", request {request}" if request else ""
            kind = "illegal move" if isinstance(error, IllegalMove) else type(error).__name__
            raise InputError(f"{where}{when}: {kind}: {message}") from error


@cache
def _module(path: str, source: bytes) -> ModuleType:
    module = ModuleType("lutui_user_" + hashlib.sha256(path.encode() + source).hexdigest()[:12])
    module.__file__ = path
    sys.modules[module.__name__] = module  # dataclasses look their module up
    sys.path.append(str(Path(path).expanduser().resolve().parent))  # so do its imports
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text
