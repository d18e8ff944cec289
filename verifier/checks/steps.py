"""The claims about single steps, checked for every face of the die, from the moves alone."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from lutui.engine.batch import Batch
from lutui.engine.claims import Claim, Conformance, Metrics, StepBound
from lutui.engine.log_checker import row_of
from lutui.engine.moves import HEADING, Branches, Log, LogFull, branches_in, rows_of
from lutui.runs.scenario import Scenario
from lutui.support import progress
from verifier.subject import Subject

T = TypeVar("T")


class Call(NamedTuple):
    """How near a claim came to failing, or how it failed."""

    share: float  # of the bound
    broken: bool
    where: int  # the request's index, or a search's step
    outcome: int
    text: str
    facts: Metrics = None


class ClosestCalls:
    """For each claim about steps, its first violation, or else its closest call."""

    def __init__(self, claims: Iterable[Claim]) -> None:
        self.claims = [claim for claim in claims if isinstance(claim, StepBound | Conformance)]
        self.calls: dict[str, Call] = {}
        self.broken = False

    def weigh(self, facts: Metrics, plays: Branches, asked: Batch | None = None) -> None:
        """`asked` has the requests, if the algorithm logs what PRED does on them."""

        def fault_on(mask: Any, says: Any) -> None:
            if mask.any():
                play = int(mask.argmax())
                self.fault(plays.t[play], plays.outcome[play], says(row_of(facts, play), play))

        if facts.illegal.any():  # nothing is known from there on
            fault_on(facts.illegal, lambda *_: "a move broke the rules of list update")
            known = int(facts.illegal.argmax())
            facts, plays = (type(t)(*(column[:known] for column in t)) for t in (facts, plays))
        if not len(plays.t):
            return
        fault_on(
            plays.charged != facts.cost,
            lambda row, play: f"it was charged {plays.charged[play]:,} for what cost {row.cost:,}",
        )
        if asked is not None:
            t = plays.t - asked.first
            wrong = (facts.to != asked.to[t]) | (facts.pred_swaps != asked.pred_swaps()[t])
            fault_on(wrong, lambda *_: "its copy of PRED did not make PRED's moves")
        for claim in self.claims:
            if isinstance(claim, StepBound):
                self._weigh(claim, facts, plays)
            else:
                for rule in claim.requirements:
                    fault_on(rule.broken(facts), lambda row, _, says=rule.says: says(row))

    def _weigh(self, bound: StepBound, facts: Metrics, plays: Branches) -> None:
        for inequality in bound.inequalities:
            left, right = np.broadcast_arrays(*inequality.sides(facts))
            failing = ~(left <= right)  # so that "not a number" fails
            broken = bool(failing.any())
            shares = np.divide(left, right, out=np.where(failing, np.inf, 0), where=right > 0)
            play = int((failing if broken else shares).argmax())
            call = Call(
                float(shares[play]), broken, int(plays.t[play]), int(plays.outcome[play]), ""
            )
            if self._is_closer(bound.id, call):
                row = row_of(facts, play)
                self._keep(bound.id, call._replace(text=inequality.with_numbers(row), facts=row))

    def fault(self, where: int, outcome: int, text: str) -> None:
        """The moves are not what they should be."""
        call = Call(np.inf, True, int(where), int(outcome), text)
        if self._is_closer(Conformance.ID, call):
            self._keep(Conformance.ID, call)

    def _is_closer(self, id: str, call: Call) -> bool:
        if (best := self.calls.get(id)) is None:
            return True
        if best.broken:
            return call.broken and call.where < best.where
        return call.broken or call.share > best.share

    def _keep(self, id: str, call: Call) -> None:
        self.calls[id] = call
        self.broken |= call.broken


class CheckedSteps:
    """Runs the algorithm, and weighs every play. It stops soon after a claim breaks."""

    def __init__(self, subject: Subject, scenario: Scenario) -> None:
        self.closest = ClosestCalls(subject.claims.values())
        self.lines = Counter[int]()  # how often each ran
        self.requests = 0  # that were checked
        self._subject, self._items, self._coins = subject, scenario.trace.requests, scenario.coins()
        self._logging, self._serving, self._expecting = (
            scenario.start_built_in(subject.tested) for _ in range(3)
        )
        self._log_checker = subject.algorithm.verification.log_checker(scenario.trace.n, scenario.k)
        self._whole = scenario.batch_for(subject.tested)

    def run(self) -> Self:
        with progress.task("Checking each step", self._whole.effort(scanning=True)) as advance:
            for batch in self._whole.chunks(max(self._log_checker.n, 2**10)):
                self._follow(batch, advance)
                if self.closest.broken:
                    break
        return self

    def _follow(self, batch: Batch, advance: progress.Advance) -> None:
        costs, outcomes = [], []
        formula = self._from_the_engine(batch, lambda: self._expecting.expected_costs(batch))
        logs = self._logging.logs(batch, self._coins)
        while (log := self._from_the_engine(batch, lambda: next(logs, None))) is not None:
            plays = branches_in(log)
            facts = self._log_checker.read(log, self._items[plays.t])
            done = self._whole.part(self.requests, int(plays.t[-1]) + 1)
            self.closest.weigh(facts, plays, done if self._subject.algorithm.steers_by else None)
            if formula is not None:
                self._compare_with_the_formula(formula[plays.t - batch.first], facts, plays)
            self.lines.update(lines_run(log))
            self.requests += done.size
            advance(done.effort(scanning=True))
            costs.append(facts.cost[plays.fell == 1])
            outcomes.append(plays.outcome[plays.fell == 1])
            if self.closest.broken:
                return
        if not self.closest.broken:
            self._compare_with_a_run(batch, np.concatenate(costs), np.concatenate(outcomes))

    def _compare_with_the_formula(self, promised: Any, facts: Metrics, plays: Branches) -> None:
        claim = self._subject.claims.get(Conformance.ID)
        if isinstance(claim, Conformance) and claim.expected_cost and not self.closest.broken:
            due = claim.expected_cost(facts)
            for play in np.flatnonzero(~np.isclose(promised, due, rtol=1e-9, atol=0))[:1]:
                text = f"its formula expects {promised[play]:,g}, and its moves {due[play]:,g}"
                self.closest.fault(plays.t[play], plays.outcome[play], text)

    def _compare_with_a_run(self, batch: Batch, costs: Any, outcomes: Any) -> None:
        """Runs and totals use the engine's loop over a batch, which logs nothing."""
        charges = self._from_the_engine(batch, lambda: self._serving.serve(batch, self._coins))
        if charges is not None and len(wrong := np.flatnonzero(charges.totals != costs)):
            t = wrong[0]
            text = f"it was charged {charges.totals[t]:,} for what cost {costs[t]:,}"
            self.closest.fault(batch.first + t, outcomes[t], text)
        orders = self._from_the_engine(batch, self._serving.orders) or []
        for which, order in enumerate(orders):
            if not np.array_equal(order, self._log_checker.order(which)):
                text = "by then its lists did not follow from its moves"
                self.closest.fault(self.requests - 1, outcomes[-1], text)

    def _from_the_engine(self, batch: Batch, call: Callable[[], T]) -> T | None:
        """A mutant may fail in any way. In lutui's own code, that is a bug to be shown."""
        expected = Exception if self._subject.mutant else LogFull
        try:
            return call()
        except expected as error:
            self.requests = batch.first + batch.size
            what = "its moves had not ended" if type(error) is LogFull else f"it raised {error!r}"
            outcome = self._coins.heads_at(self.requests - 1)
            self.closest.fault(self.requests - 1, outcome, f"by then {what}")
            return None


def lines_run(log: Log) -> Counter[int]:
    counts = np.bincount(rows_of(log)[:, 0] - HEADING)[1:].tolist()
    return Counter({line: count for line, count in enumerate(counts) if count})
