"""The claims about single steps, checked from the logged moves alone, for every random outcome."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from lutui.engine.batch import Batch
from lutui.engine.claims import Claim, Conformance, Metrics, StepBound
from lutui.engine.compiled.columns import Column
from lutui.engine.log_checker import row_of
from lutui.engine.moves import HEADING, Branches, Log, LogFull, branches_in, rows_of
from lutui.runs.scenario import Scenario
from lutui.support import progress
from verifier.subject import Subject

T = TypeVar("T")


class ClosestStep(NamedTuple):
    """A step on which a claim failed, or came near to failing."""

    share: float  # of the bound
    broken: bool
    where: int  # the request's index, or a search's step
    outcome: int
    text: str = ""
    metrics: Metrics = None


class ClosestSteps:
    """For each claim about steps, its first violation, or else the step that came closest."""

    def __init__(self, claims: Iterable[Claim]) -> None:
        self.claims = [claim for claim in claims if isinstance(claim, StepBound | Conformance)]
        self.by_claim: dict[str, ClosestStep] = {}
        self.broken = False  # whether any claim is

    def share_of(self, claim: Claim) -> float | None:
        """The share of its bound that the claim's closest step used, if it has one."""
        step = self.by_claim.get(claim.id)
        return None if step is None else step.share

    def check(self, metrics: Metrics, branches: Branches, requests: Batch | None = None) -> None:
        """Check every claim on these branches, given their step metrics.

        With `requests`, also check that the algorithm's copy of PRED made the moves in them.
        """

        def refute_first(wrong: NDArray[np.bool_], says: Callable[[Metrics], str]) -> None:
            """Refute conformance at the first wrong branch, if there is one."""
            if wrong.any():
                at = int(wrong.argmax())
                text = says(row_of(metrics, at))
                self.refute_conformance(branches.t[at], branches.outcome[at], text)

        if metrics.illegal.any():  # nothing is known from there on
            refute_first(metrics.illegal, lambda _: "a move broke the rules of list update")
            known = int(metrics.illegal.argmax())
            metrics = type(metrics)(*(column[:known] for column in metrics))
            branches = Branches(*(column[:known] for column in branches))
        if not len(branches.t):
            return
        wrong = branches.charged != metrics.cost
        refute_first(wrong, lambda row: _mischarged(branches.charged[wrong][0], row.cost))
        if requests is not None:
            t = branches.t - requests.first
            to, swaps = requests.to[t], requests.pred_swaps()[t]
            astray = (metrics.to != to) | (metrics.pred_swaps != swaps)
            refute_first(
                astray,
                lambda row: (
                    f"its copy of PRED put the item at {row.to:,} with {row.pred_swaps:,} "
                    f"paid swaps, where PRED puts it at {to[astray][0]:,} with {swaps[astray][0]:,}"
                ),
            )
        for claim in self.claims:
            if isinstance(claim, StepBound):
                self._check_bound(claim, metrics, branches)
            else:
                for requirement in claim.requirements:
                    refute_first(requirement.broken(metrics), requirement.says)

    def _check_bound(self, bound: StepBound, metrics: Metrics, branches: Branches) -> None:
        """Keep the first branch that breaks the bound, or else the one that uses most of it."""
        for inequality in bound.inequalities:
            left, right = np.broadcast_arrays(*inequality.sides(metrics))
            failing = ~(left <= right)  # so that "not a number" fails
            broken = bool(failing.any())
            shares = np.divide(left, right, out=np.where(failing, np.inf, 0), where=right > 0)
            at = int((failing if broken else shares).argmax())
            where, outcome = int(branches.t[at]), int(branches.outcome[at])
            step = ClosestStep(float(shares[at]), broken, where, outcome)
            if self._is_closer(bound.id, step):
                row = row_of(metrics, at)
                self._keep(bound.id, step._replace(text=inequality.with_numbers(row), metrics=row))

    def refute_conformance(self, where: int, outcome: int, problem: str) -> None:
        """Record that a step's moves or charges are not what they should be."""
        step = ClosestStep(np.inf, True, int(where), int(outcome), problem)
        if self._is_closer(Conformance.ID, step):
            self._keep(Conformance.ID, step)

    def _is_closer(self, id: str, step: ClosestStep) -> bool:
        """Whether the step should replace the claim's closest. The earliest violation wins."""
        if (best := self.by_claim.get(id)) is None:
            return True
        if best.broken:
            return step.broken and step.where < best.where
        return step.broken or step.share > best.share

    def _keep(self, id: str, step: ClosestStep) -> None:
        """Make this the claim's closest step."""
        self.by_claim[id] = step
        self.broken |= step.broken


class CheckedSteps:
    """Runs the algorithm on a trace and checks every branch. It stops soon after a claim breaks."""

    def __init__(self, subject: Subject, scenario: Scenario) -> None:
        self.closest = ClosestSteps(subject.claims.values())
        self.lines = Counter[int]()  # how often each ran
        self.requests = 0  # that were checked
        self._subject = subject
        self._items, self._coins = scenario.trace.requests, scenario.coins()
        # A runner for each of the engine's ways to serve a request, which must all agree.
        self._logging, self._serving, self._expecting = (
            scenario.start_built_in(subject.tested) for _ in range(3)
        )
        self._log_checker = subject.algorithm.verification.log_checker(scenario.trace.n, scenario.k)
        self._whole = scenario.batch_for(subject.tested)

    def run(self) -> Self:
        """Check the whole trace, or up to the batch in which a claim breaks."""
        with progress.task("Checking each step", self._whole.effort(scanning=True)) as advance:
            for batch in self._whole.chunks(max(self._log_checker.n, 2**10)):
                self._check_batch(batch, advance)
                if self.closest.broken:
                    break
        return self

    def _check_batch(self, batch: Batch, advance: progress.Advance) -> None:
        """Check the batch's logs, and that the engine's formula and plain run agree with them."""
        costs, outcomes = [], []
        formula = self._call_engine(batch, lambda: self._expecting.expected_costs(batch))
        logs = self._logging.logs(batch, self._coins)
        while (log := self._call_engine(batch, lambda: next(logs, None))) is not None:
            branches = branches_in(log)
            metrics = self._log_checker.read(log, self._items[branches.t])
            done = self._whole.part(self.requests, int(branches.t[-1]) + 1)
            steers_by_pred = self._subject.algorithm.steers_by
            self.closest.check(metrics, branches, done if steers_by_pred else None)
            if formula is not None:
                self._compare_with_formula(formula[branches.t - batch.first], metrics, branches)
            self.lines.update(lines_run(log))
            self.requests += done.size
            advance(done.effort(scanning=True))
            taken = branches.taken == 1
            costs.append(metrics.cost[taken])
            outcomes.append(branches.outcome[taken])
            if self.closest.broken:
                return
        if not self.closest.broken:
            self._compare_with_plain_run(batch, np.concatenate(costs), np.concatenate(outcomes))

    def _compare_with_formula(self, formula: Column, metrics: Metrics, branches: Branches) -> None:
        """Check the expected costs from the runner's formula against those of its logged moves."""
        claim = self._subject.claims.get(Conformance.ID)
        if isinstance(claim, Conformance) and claim.expected_cost and not self.closest.broken:
            logged = claim.expected_cost(metrics)
            if len(wrong := np.flatnonzero(~np.isclose(formula, logged, rtol=1e-9, atol=0))):
                at = wrong[0]
                problem = f"its formula expects {formula[at]:,g}, and its moves {logged[at]:,g}"
                self.closest.refute_conformance(branches.t[at], branches.outcome[at], problem)

    def _compare_with_plain_run(self, batch: Batch, costs: Column, outcomes: Column) -> None:
        """Check the log's costs and lists against the loop without a log, which totals use."""
        charges = self._call_engine(batch, lambda: self._serving.serve(batch, self._coins))
        if charges is not None and len(wrong := np.flatnonzero(charges.totals != costs)):
            t = wrong[0]
            problem = _mischarged(charges.totals[t], costs[t])
            self.closest.refute_conformance(batch.first + t, outcomes[t], problem)
        for which, order in enumerate(self._call_engine(batch, self._serving.orders) or []):
            if not np.array_equal(order, self._log_checker.order(which)):
                problem = "by then its lists did not follow from its moves"
                self.closest.refute_conformance(self.requests - 1, outcomes[-1], problem)

    def _call_engine(self, batch: Batch, call: Callable[[], T]) -> T | None:
        """What the call returns; or None, with conformance refuted, if the engine fails on it.

        A mutant may fail in any way. In lutui's own code, all but an endless loop is raised.
        """
        expected = Exception if self._subject.mutant else LogFull
        try:
            return call()
        except expected as error:
            self.requests = batch.first + batch.size
            what = failure_text(error)
            outcome = self._coins.heads_at(self.requests - 1)
            self.closest.refute_conformance(self.requests - 1, outcome, f"by then {what}")
            return None


def _mischarged(charged: int, cost: int) -> str:
    """The message for a step whose charge is not what its moves cost."""
    return f"it was charged {charged:,} for what cost {cost:,}"


def lines_run(log: Log) -> Counter[int]:
    """How often each line of pseudocode appears in the log."""
    counts = np.bincount(rows_of(log)[:, 0] - HEADING)[1:].tolist()
    return Counter({line: count for line, count in enumerate(counts) if count})


def failure_text(error: Exception) -> str:
    """In words, what it means that an algorithm raised this."""
    return "its moves had not ended" if type(error) is LogFull else f"it raised {error!r}"
