"""How long work tells whoever is watching what it is doing.

The library is silent unless a `Listener` is installed. A listener cancels the work by raising.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]

WORKER = "lutui worker"  # the name of a thread whose work may be abandoned when the user leaves


class Listener:
    """Hears nothing; subclasses draw bars and show notices."""

    def task(self, label: str, total: float | None) -> AbstractContextManager[Advance]:
        return nullcontext(lambda amount: None)

    def notice(self, message: str) -> None:
        pass


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send this thread's progress and notices to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def task(label: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """`with task("Reading", size) as advance:`, then `advance(amount)` as the work gets done."""
    return (_listener.get() or Listener()).task(label, total)


def notice(message: str) -> None:
    """Tell the user one line that is not part of the result."""
    (_listener.get() or Listener()).notice(message)
