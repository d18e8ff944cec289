"""A user's code, in the process that runs it: importing it, and blaming the line that fails."""

import inspect
import random
import re
import sys
import traceback
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from lutui.support.errors import InputError
from lutui.support.forks import Timeout
from lutui.support.spec import require
from lutui.user.request import IllegalMove

FAILURES = (Exception, SystemExit, Timeout)  # of a user's code

GeneratorStates = tuple[tuple[Any, ...] | None, tuple[Any, ...] | None]  # of random, numpy.random

_GENERATORS = r"\b(default_rng|Generator|(System)?Random(State)?|PCG64|secrets|urandom|uuid4)\b"


class ClassFailure(InputError):
    """A user's class raised an exception, or made an illegal move."""

    request: int | None = None  # from 1
    is_assertion = False


class Program(NamedTuple):
    """A user's file once it is imported, or the class that a script handed over."""

    path: str
    names: Mapping[str, Any]
    seeded: GeneratorStates | None = None  # `generator_states`, where the import changed them

    @contextmanager
    def blame(self) -> Iterator[None]:
        """Turn a failure of the user's code into one line."""
        try:
            yield
        except FAILURES as error:
            raise self.explain(error) from error

    def explain(self, error: BaseException, request: int | None = None) -> ClassFailure:
        """The error for such a failure, with its line. A note has the whole traceback."""
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == self.path]
        message = str(error)
        if isinstance(error, SyntaxError) and error.filename == self.path:
            lines, message = [error.lineno or 1], error.msg
        if isinstance(error, AssertionError) and not message:  # so show the statement
            message = traceback.extract_tb(error.__traceback__)[-1].line or ""
        where = f"{self.path}, line {lines[-1]}" if lines else self.path
        when = f", request {request}" if request else ""
        kind = "illegal move" if isinstance(error, IllegalMove) else type(error).__name__
        failure = ClassFailure(f"{where}{when}: {kind}: {message}")
        failure.request, failure.is_assertion = request, isinstance(error, AssertionError)
        failure.add_note("".join(traceback.format_exception(error)))
        return failure


def import_file(path: str, source: bytes) -> Program:
    """Execute a user's file, which may import the modules beside it."""
    module = sys.modules["lutui_user"] = ModuleType("lutui_user")  # dataclasses look it up
    module.__file__ = path
    if (folder := str(Path(path).expanduser().resolve().parent)) not in sys.path:
        sys.path.append(folder)
    with Program(path, {}).blame():
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return Program(path, vars(module))


class Constructor(NamedTuple):
    """How to make a run's object."""

    name: str  # the class's
    method: str  # that the object must have
    parameters: tuple[tuple[str, object], ...] = ()

    def __call__(self, program: Program) -> Any:
        require(self.name in program.names, f"{program.path} has no class {self.name}")
        with program.blame():
            made = program.names[self.name](**dict(self.parameters))
        needs = f"{program.path}: {self.name} needs a method {self.method}(self, request)"
        require(callable(getattr(made, self.method, None)), needs)
        return made


def seed_generators(label: str, states: GeneratorStates | None = None) -> None:
    """Seed the global generators of `random` and `numpy.random`, except where a state is given."""
    seed, (pythons, numpys) = zlib.crc32(f"lutui {label}".encode()), states or (None, None)
    random.seed(seed)
    np.random.seed(seed)
    if pythons:
        random.setstate(pythons)
    if numpys:
        algorithm, words, at, has_normal, normal = numpys
        np.random.set_state((algorithm, np.frombuffer(words, np.uint32), at, has_normal, normal))


def generator_states() -> GeneratorStates:
    """The states of the two global random generators, in a form that can be compared."""
    algorithm, words, *rest = np.random.get_state()
    return random.getstate(), (algorithm, np.asarray(words).tobytes(), *rest)


class Traits(NamedTuple):
    """What a class's source shows. This chooses which checks to make, and decides no cost."""

    asserts: bool = False
    reads_pred: bool = True
    reads_eps: bool = True  # or its coin
    has_own_generator: bool = False  # of random numbers, beside the global ones
    potential_parameters: tuple[str, ...] | None = None  # if it has a potential function


def traits_of(program: Program, constructor: Constructor) -> Traits:
    """Read a class's traits. This makes an object of it, so that a mistake shows early."""
    made = constructor(program)
    texts = dict(_sources([type(made)]))
    source, potential = "\n".join(texts.values()), getattr(made, "potential", None)
    serving = (text for code, text in texts.items() if code.__name__ != "__init__")
    return Traits(
        any(re.search(r"(^|[:;])\s*assert\b", text, re.M) for text in serving),
        "predicted_" in source,
        bool(re.search(r"\b(eps|heads)\b", source)),
        bool(re.search(_GENERATORS, source)),
        tuple(inspect.signature(potential).parameters) if callable(potential) else None,
    )


def _sources(found: list[Any]) -> Iterator[tuple[Any, str]]:
    """The user's classes and functions that these lead to: their text, and their values' types."""
    for code in found:
        if isinstance(code, type):
            text, values = "", [*vars(code).values(), *code.__bases__]
        else:
            text = " ".join(code.__code__.co_names)
            with suppress(OSError, TokenError):  # it was typed at a prompt
                text = re.sub("#.*", "", inspect.getsource(code))
            words = set(re.findall(r"\w+", text))
            values = [code.__globals__[word] for word in words & code.__globals__.keys()]
            for module in [each for each in values if isinstance(each, ModuleType)]:
                values += [vars(module)[word] for word in words & vars(module).keys()]
        yield code, " ".join([text, *(type(value).__name__ for value in values)])
        for value in values:
            value = value.__func__ if isinstance(value, staticmethod | classmethod) else value
            other = value if isinstance(value, FunctionType | type) else type(value)
            if other not in found and not _is_installed(str(other.__module__)):
                found.append(other)


def _is_installed(module: str) -> bool:
    """Whether a module is a library's, Python's or lutui's, and so not the user's own."""
    file = str(getattr(sys.modules.get(module), "__file__", ""))
    return "-packages" in file or module.split(".")[0] in {*sys.stdlib_module_names, "lutui"}
