"""What an algorithm declares. The verifier, the app and sweeps read this, and name none."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple

import numpy as np

from lutui.engine.claims import PAPERS_BOUNDS, Arithmetic, Base, CostBound, Proposition, Setting
from lutui.engine.moves import ACCESS, FREE_MOVE, PAID_MOVE
from lutui.engine.recount import Recount
from lutui.engine.runner import Runner, State
from lutui.engine.trace import Trace
from lutui.engine.twin import Twin
from lutui.spec import Catalogue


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
        return f"{self.listing}, line {self.label}" if self.listing else f"line {self.label}"


FREE_LINES = {
    ACCESS: Line("1", "access e, paying its position"),
    FREE_MOVE: Line("2", "move e forward"),
}
PAID_LINE = Line("0", "pay for swaps")
PAID_LINES = {PAID_MOVE: PAID_LINE, **FREE_LINES}


class Mutant(NamedTuple):
    """A bug that the checks must catch: in a module of lutui, one text for another."""

    what: str
    module: str
    right: str
    wrong: str
    after: int = 0  # so many requests, an algorithm starts to run the wrong text


Adversary = Callable[[int, int, int, np.random.Generator], Trace]  # for n, k and a length


class Algorithm:
    """Subclass this as a dataclass, and add it to `ALGORITHMS`.

    Its fields are the SPEC's keys, and its docstring is its help.
    """

    label: ClassVar[str] = ""  # what screens call it, if not by its name
    role: ClassVar[str] = ""  # a few words beside its label

    # By the number under which it logs its moves, in reading order.
    lines: ClassVar[Mapping[int, Line]] = PAID_LINES
    variables: ClassVar[Sequence[str]] = ()  # what its notes in a log are about
    steers_by: ClassVar[Sequence[str]] = ()  # SPECs: "pred", and then the list that MTF_MOVE moves
    claims: ClassVar[Sequence[Proposition]] = PAPERS_BOUNDS

    # What its costs can depend on.
    uses_eps: ClassVar[bool] = True
    uses_pred: ClassVar[bool] = True
    uses_coins: ClassVar[bool] = True
    uses_eps_coin: ClassVar[bool] = False  # its die is the coin that a trace can record; 1 is heads

    compiles: ClassVar[bool] = True  # else it runs as plain Python, however much work there is
    scans: ClassVar[bool] = True  # a request takes time in proportion to its item's position

    # How the app explains it, if its lines do not say enough: a `Story`, or its "module:Name".
    story: ClassVar[Any] = None

    # For the verifier.
    recount: ClassVar[type[Recount]] = Recount  # gives the facts that its claims on steps read
    twin: ClassVar[type[Twin] | None] = None
    adversaries: ClassVar[Mapping[str, Adversary]] = {}
    mutants: ClassVar[Mapping[str, Mutant]] = {}
    arithmetic: ClassVar[Arithmetic | None] = None
    finite: ClassVar[bool] = True  # unless it is known to have no end of states on a given list
    answers_paid_swaps: ClassVar[bool] = False  # so the fuzzer lets PRED pay, unless told not to
    packed_search: ClassVar[bool] = False  # the state search made for ALG's lists; not inherited

    @property
    def summary(self) -> str:
        return (self.__doc__ or "").partition("\n")[0]

    @property
    def own_claims(self) -> list[Proposition]:
        """Its claims, without ALG's bounds where those are only tried on it."""
        return [claim for claim in self.claims if claim not in PAPERS_BOUNDS]

    def guarantee(self, base: Base, setting: Setting) -> Fraction | None:
        """The lowest ratio to PRED or OPT that it claims as its own in this setting, if any."""
        bounds = [claim for claim in self.own_claims if isinstance(claim, CostBound)]
        strict = (bound for bound in bounds if bound.base is base and not bound.additive(setting))
        met = (bound for bound in strict if not bound.not_applicable(setting))
        return min((Fraction(bound.factor(setting)) for bound in met), default=None)

    @property
    def reads_pred(self) -> bool:
        """As far as its code shows. `uses_pred` errs on the safe side."""
        return self.uses_pred

    def start(self, names: Sequence[str], k: int) -> Runner:
        """A runner at the start of a trace, on a list of these items."""
        raise NotImplementedError

    def first_state(self, names: Sequence[str], k: int) -> State:
        """The same start, for following every coin."""
        runner = self.start(names, k)
        assert isinstance(runner, State)
        return runner


ALGORITHMS: Catalogue[Algorithm] = Catalogue("algorithm")
