"""What an algorithm declares. The verifier, the app and sweeps read this, and name none."""

from collections.abc import Callable, Mapping, Sequence
from enum import Flag, auto
from fractions import Fraction
from types import MappingProxyType
from typing import ClassVar, NamedTuple

import numpy as np

from lutui.engine.claims import (
    PAPERS_BOUNDS,
    Base,
    Claim,
    Conformance,
    CostBound,
    Setting,
)
from lutui.engine.log_checker import LogChecker
from lutui.engine.moves import ACCESS, FREE_MOVE, OWN, PAID_MOVE, list_of
from lutui.engine.reference import Reference
from lutui.engine.runner import Runner, State
from lutui.engine.trace import Trace
from lutui.support.spec import Catalogue


class Line(NamedTuple):
    """A line of pseudocode."""

    label: str  # "2.3"
    code: str
    says: str = ""  # explains its move, with {item}, {source}, {target} and {paid} filled in
    listing: str = ""  # which piece of pseudocode it is in, if there are several
    after_paid_swap: bool = False  # it runs only when PRED pays for a swap
    logged: bool = True  # not so a line that only leads to others

    @property
    def name(self) -> str:
        """What messages call it, such as "Algorithm 1, line 2.3"."""
        return f"{self.listing}, line {self.label}" if self.listing else f"line {self.label}"


FREE_LINES = {
    ACCESS: Line("1", "access e, paying its position"),
    FREE_MOVE: Line("2", "move e forward"),
}
PAID_LINE = Line("0", "pay for swaps")
PAID_LINES = {PAID_MOVE: PAID_LINE, **FREE_LINES}


class Mutant(NamedTuple):
    """A planted bug that the checks must catch: one text put for another in a module of lutui."""

    what: str
    module: str
    right: str
    wrong: str
    after: int = 0  # so many requests, an algorithm starts to run the wrong text


Adversary = Callable[[int, int, int, np.random.Generator], Trace]  # for n, k and a length


class Uses(Flag):
    """What an algorithm's costs can depend on, beside the requests. Sweeps vary only these."""

    NOTHING = 0
    EPS = auto()
    PRED = auto()
    COINS = auto()
    EPS_COIN = auto()  # its random draw is the coin that a trace can record; outcome 1 is heads


class Display(NamedTuple):
    """What the app and exports say of an algorithm."""

    label: str = ""  # what screens call it, if not by its name
    role: str = ""  # a few words beside its label
    explainer: str = ""  # the "module:Name" of an `Explainer`, if its lines do not explain enough


class Verification(NamedTuple):
    """What the verifier checks an algorithm with, beside its claims."""

    log_checker: type[LogChecker] = LogChecker  # gives the metrics that its claims on steps read
    reference: type[Reference] | None = None
    adversaries: Mapping[str, Adversary] = MappingProxyType({})
    mutants: Mapping[str, Mutant] = MappingProxyType({})
    finite: bool = True  # unless it is known to have no end of states on a given list


class Algorithm:
    """A list-update algorithm. Subclass this as a dataclass, and add it to `ALGORITHMS`.

    Its fields are the SPEC's keys, and its docstring is its help.
    """

    # Its pseudocode, by the number under which each line logs its moves, in reading order.
    lines: ClassVar[Mapping[int, Line]] = PAID_LINES
    variables: ClassVar[Sequence[str]] = ()  # what its notes in a log are about
    steers_by: ClassVar[Sequence[str]] = ()  # SPECs: "pred", and then the list that MTF_MOVE moves
    claims: ClassVar[Sequence[Claim]] = PAPERS_BOUNDS
    uses: ClassVar[Uses] = Uses.EPS | Uses.PRED | Uses.COINS
    scans: ClassVar[bool] = True  # a request takes time in proportion to its item's position
    display: ClassVar[Display] = Display()
    verification: ClassVar[Verification] = Verification()

    @property
    def summary(self) -> str:
        """One sentence on what it does."""
        return (self.__doc__ or "").partition("\n")[0]

    @property
    def uses_eps(self) -> bool:
        return bool(self.uses & (Uses.EPS | Uses.EPS_COIN))

    @property
    def uses_pred(self) -> bool:
        return Uses.PRED in self.uses

    @property
    def uses_coins(self) -> bool:
        return bool(self.uses & (Uses.COINS | Uses.EPS_COIN))

    @property
    def uses_eps_coin(self) -> bool:
        return Uses.EPS_COIN in self.uses

    @property
    def compiles(self) -> bool:
        """Whether it can run compiled, as all but users' classes can."""
        return True

    @property
    def answers_paid_swaps(self) -> bool:
        """Whether it has a line that moves its own list when PRED pays for a swap."""
        return any(line.after_paid_swap and list_of(at) == OWN for at, line in self.lines.items())

    @property
    def own_claims(self) -> list[Claim]:
        """Its claims, without the paper's bounds for ALG where those are only tried on it."""
        return [claim for claim in self.claims if claim not in PAPERS_BOUNDS]

    @property
    def is_checked_step_by_step(self) -> bool:
        """Whether a reference, or a claim about conformance, pins down each of its moves."""
        declared = any(isinstance(claim, Conformance) for claim in self.claims)
        return declared or self.verification.reference is not None

    def guarantee(self, base: Base, setting: Setting) -> Fraction | None:
        """The lowest ratio to PRED or OPT that it claims as its own in this setting, if any."""
        bounds = [claim for claim in self.own_claims if isinstance(claim, CostBound)]
        strict = (bound for bound in bounds if bound.base is base and not bound.additive(setting))
        met = (bound for bound in strict if not bound.not_applicable(setting))
        return min((Fraction(bound.factor(setting)) for bound in met), default=None)

    def start(self, names: Sequence[str], k: int) -> Runner:
        """A runner at the start of a trace, on a list of these items."""
        raise NotImplementedError

    def first_state(self, names: Sequence[str], k: int) -> State:
        """The `State` at the start of a trace, from which every random outcome can be followed."""
        runner = self.start(names, k)
        assert isinstance(runner, State)
        return runner


ALGORITHMS: Catalogue[Algorithm] = Catalogue("algorithm")
