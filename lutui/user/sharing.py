"""Letting many runs share a process, for searches that can do their work again if that matters."""

import pickle
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from lutui.support.errors import InputError
from lutui.support.forks import ForkServer, Process

T = TypeVar("T")
Pool = tuple[defaultdict[ForkServer, list[Process]], Counter[ForkServer]]  # the idle; the runs

COMPARED_EVERY = 16  # runs; before that, those whose number is a power of two

_pool: ContextVar[Pool | None] = ContextVar("pool", default=None)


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


def is_sharing() -> bool:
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
