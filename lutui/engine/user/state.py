"""Giving each run of a user's class a state of its own.

One rule: whatever the class reaches is the run's. A run starts with a copy of it, puts that in
place while it serves, and takes it away again afterwards. So the user's modules always look as if
they had just been imported, and a run can be copied and compared like any object.
"""

import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from operator import is_
from types import SimpleNamespace
from typing import Any

from lutui.engine.user.copying import Copier
from lutui.engine.user.survey import MISSING, Slot, Survey, read, write
from lutui.errors import InputError

LARGE = 100_000  # bytes. Runs share a value past this size for as long as none changes it.
CHECKING_SECONDS, CHECKING_SHARE = 1.0, 0.1  # what looking for such a change may take

ONE_AT_A_TIME = threading.RLock()  # for threads share the user's modules


class Origin:
    """The state outside `self` that every run of one class starts from."""

    def __init__(self, root: object) -> None:
        survey = Survey(root)
        self.places, self.may_roll = survey.places, survey.may_roll
        self.draws, self.uncopyable = survey.draws, survey.uncopyable
        self.words, self.asserts = survey.words, survey.asserts
        self.copier = Copier()
        self.copier.referred = survey.referred
        self.loan: Loan | None = None
        self._values = survey.values
        try:
            large = {slot: self._values[slot] for slot, n in survey.sizes.items() if n > LARGE}
            self.loan = Loan(large, self._values, self.copier) if large else None
            self.frozen = self.copier.dumps(self._values | (self.loan.values if self.loan else {}))
            self.copier.loads(self.frozen)
        except Exception as error:  # a class that pickles, but does not come back
            self.uncopyable = f"a value outside self ({type(error).__name__}: {error})"
            self.loan, self.frozen = None, self.copier.dumps({})

    def stop_lending(self) -> None:
        self.loan, self.copier.shared_data = None, {}
        self.frozen = self.copier.dumps(self._values)


class Loan:
    """One copy of the large values, such as a model, for all runs to read."""

    def __init__(self, large: dict[Slot, Any], every: dict[Slot, Any], copier: Copier) -> None:
        self.copier, self.names = copier, " or ".join(sorted({name for _, name in large}))
        (pickler := copier.pickler(SimpleNamespace(write=id))).dump(list(large.values()))
        inside = pickler.memo.copy()  # a part that also has a name of its own must stay a part
        parts = {slot: value for slot, value in every.items() if id(value) in inside}
        self.values: dict[Slot, Any] = copier.loads(copier.dumps(large | parts))
        copier.shared_data = {id(value): value for value in self.values.values()}
        self.borrowers: set[object] = set()  # since the last check
        self._digest, self._since, self._spent = self._fingerprint(), time.monotonic(), 0.0

    def has_changed(self) -> bool:
        """Looks whenever that is affordable: at first always, and then every so often."""
        started = time.monotonic()
        if self._spent > CHECKING_SECONDS + CHECKING_SHARE * (started - self._since):
            return False
        if self._fingerprint() != self._digest:
            return True
        self._spent += time.monotonic() - started
        self.borrowers.clear()
        return False

    def _fingerprint(self) -> bytes:
        digest = hashlib.sha256()
        self.copier.pickler(SimpleNamespace(write=digest.update), sharing=False).dump(self.values)
        return digest.digest()


class Surroundings:
    """One run's values for everything outside `self`."""

    def __init__(self, origin: Origin, values: dict[Slot, Any] | None = None) -> None:
        self.origin, self.loan, self._mark = origin, origin.loan, object()
        self.values = origin.copier.loads(origin.frozen) if values is None else values

    @contextmanager
    def installed(self) -> Iterator[None]:
        self.require_intact()
        places = self.origin.places
        outer = list(map(read, places))
        try:
            for (number, name), value in self.values.items():
                write(places[number], name, value)
            yield
        finally:
            self.values = {}
            for number, (place, before) in enumerate(zip(places, outer, strict=True)):
                now = read(place)
                if len(now) == len(before) and all(map(is_, now.values(), before.values())):
                    continue
                for name in sorted(now.keys() | before.keys()):
                    if (value := now.get(name, MISSING)) is not before.get(name, MISSING):
                        self.values[number, name] = value
                        write(place, name, before.get(name, MISSING))
            self._keep_what_it_changed()

    @property
    def spoiled(self) -> bool:
        """Whether another run has changed what this one borrowed."""
        return self.loan is not None and self.loan is not self.origin.loan

    def require_intact(self) -> None:
        if self.loan and self.spoiled:
            raise InputError(
                f"a run changed {self.loan.names}, which is large and was shared with other runs; "
                "change a copy that __init__ puts in self"
            )

    def _keep_what_it_changed(self) -> None:
        """The first run to change the loan keeps it, and later runs get copies of their own."""
        if self.loan is not None:
            self.loan.borrowers.add(self._mark)
            if self.loan.has_changed():
                self.origin.stop_lending()
                if len(self.loan.borrowers) == 1:
                    self.loan = None
                self.require_intact()
