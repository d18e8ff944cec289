"""The global generators behind `random` and `numpy.random`, as part of one run's state."""

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

States = dict[str, Any]


class Dice:
    def __init__(self, label: str = "", states: States | None = None) -> None:
        """A generator that has no state here is seeded from the label."""
        self.seed, self.states = zlib.crc32(f"lutui {label}".encode()), states or {}
        self.rolled = False

    @contextmanager
    def installed(self) -> Iterator[None]:
        outer = _current()
        random.seed(self.seed)
        np.random.seed(self.seed)
        _restore(self.states)
        before = _current()
        try:
            yield
        finally:
            for name, state in _current().items():
                if state != before[name]:
                    self.states, self.rolled = self.states | {name: state}, True
            _restore(outer)


def _current() -> States:
    kind, words, *rest = np.random.get_state()
    return {"python": random.getstate(), "numpy": (kind, np.asarray(words).tobytes(), *rest)}


def _restore(states: States) -> None:
    if "python" in states:
        random.setstate(states["python"])
    if "numpy" in states:
        kind, words, at, has_normal, normal = states["numpy"]
        np.random.set_state((kind, np.frombuffer(words, np.uint32), at, has_normal, normal))
