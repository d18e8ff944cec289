"""List update with prediction, for scripts and notebooks.

Names are imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lutui.engine.trace import Trace
    from lutui.runs.compare import compare
    from lutui.runs.live import LiveList
    from lutui.support.errors import InputError
    from lutui.sweeps.sweep import sweep
    from lutui.traces import from_keys, generate, read, write
    from lutui.user.request import PolicyRequest, Request

__version__ = "0.2.0"

__all__ = [
    "InputError",
    "LiveList",
    "PolicyRequest",
    "Request",
    "Trace",
    "compare",
    "from_keys",
    "generate",
    "read",
    "sweep",
    "write",
]

_HOMES = {
    "InputError": "support.errors",
    "LiveList": "runs.live",
    "PolicyRequest": "user.request",
    "Request": "user.request",
    "Trace": "engine.trace",
    "compare": "runs.compare",
    "sweep": "sweeps.sweep",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'lutui' has no attribute {name!r}")
    return getattr(import_module(f"lutui.{_HOMES.get(name, 'traces')}"), name)


def __dir__() -> list[str]:
    return __all__
