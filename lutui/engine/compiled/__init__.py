"""Runs the engine's one source as plain Python on small work, and compiled once that pays."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

# In requests on a short list: about what plain Python serves in the time that numba takes to load.
WORTH_COMPILING = 5_000

_forced: ContextVar[str | None] = ContextVar("forced", default=None)
_plain_work: defaultdict[Any, float] = defaultdict(float)


def fast(kernel: F, work: float = WORTH_COMPILING) -> F:
    """The form of `kernel` to call for `work` more requests.

    This is ski rental: run plain until that has cost as much as loading numba would.
    """
    _plain_work[kernel] += work
    worth_it = _plain_work[kernel] >= WORTH_COMPILING
    if (_forced.get() or ("compiled" if worth_it else "plain")) == "plain":
        return kernel
    from lutui.engine.compiled.compiler import compiled

    return cast(F, compiled(kernel))


def work_of(requests: int, n: int) -> float:
    """What so many requests on n items count for, in the units of `fast`."""
    return requests * (1 + n / 4_000)


@contextmanager
def running(form: Literal["plain", "compiled"]) -> Iterator[None]:
    """Make this thread use one form whatever the work: a screen must never wait for a compile."""
    token = _forced.set(form)
    try:
        yield
    finally:
        _forced.reset(token)
