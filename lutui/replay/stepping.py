"""Stepping through a run: its requests as frames, and getting from one cursor to another."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from pkgutil import resolve_name

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len

from lutui.engine import compiled
from lutui.engine.algorithm import Algorithm
from lutui.engine.batch import Cost
from lutui.engine.claims import StepBound
from lutui.engine.moves import NOTE
from lutui.engine.settings import CostModel
from lutui.engine.trace import Trace
from lutui.render.names import shorten
from lutui.replay.checkpoints import CachedPrediction, Checkpoint, CheckpointedRun
from lutui.replay.explainer import Explainer
from lutui.replay.frames import (
    OPT,
    PRED,
    RAW,
    Cursor,
    FinalState,
    Frame,
    FrameKind,
    Lineup,
    ListOrders,
    RequestFrames,
)
from lutui.replay.optimum import ClassPotential
from lutui.runs.scenario import Scenario
from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.spec import Spec
from lutui.support.text import visible
from lutui.user.policy import UserPolicy

WIDEST_NAME = 30  # cells

Scores = NDArray[np.bool_ | np.uint8 | np.floating]  # by request number


@dataclass(frozen=True, eq=False, kw_only=True)
class Replay:
    """A primary algorithm and its rivals on one scenario, to be stepped through in any order.

    A `direction` is 1 for forward and -1 for back.
    """

    scenario: Scenario
    prediction: CachedPrediction
    primary: str  # the SPEC of the algorithm whose lines are stepped through
    rivals: tuple[str, ...]
    cost_model: CostModel
    checkpointed: Mapping[str, CheckpointedRun] = field(default_factory=dict)  # by SPEC, with PRED

    @property
    def trace(self) -> Trace:
        return self.scenario.trace

    @property
    def k(self) -> int:
        """1/ε."""
        return self.scenario.k

    @property
    def algorithm(self) -> Algorithm:
        """The primary algorithm."""
        return self.checkpointed[self.primary].algorithm

    @property
    def step_bounds(self) -> list[StepBound]:
        """The primary algorithm's claims about each single request."""
        return [claim for claim in self.algorithm.claims if isinstance(claim, StepBound)]

    @cached_property
    def drawn(self) -> list[str]:
        """The SPECs of the lists to draw, from the top. The primary is amid those it steers by."""
        steers_by = self.algorithm.steers_by
        raw = [RAW] if RAW in self.rivals else []
        specs = [*raw, *steers_by[:1], self.primary, *steers_by[1:], *self.rivals]
        return list(dict.fromkeys(specs))

    @cached_property
    def labels(self) -> dict[str, str]:
        """What each list is called on screen, by SPEC. A user's class goes without its file."""
        return {
            spec: visible(each.algorithm.display.label or str(replace(Spec.parse(spec), file=None)))
            for spec, each in self.checkpointed.items()
        }

    @cached_property
    def lineup(self) -> Lineup:
        """What frames and explainers need to know of this run."""
        return Lineup(
            self.algorithm,
            self.primary,
            self.rivals,
            self.labels,
            self.trace.names,
            self.k,
            self.cost_model,
        )

    @cached_property
    def explainer(self) -> Explainer:
        """The explainer that the primary algorithm names, or else the general one."""
        named = self.algorithm.display.explainer
        kind: type[Explainer] = resolve_name(named) if named else Explainer
        return kind(self.lineup)

    @cached_property
    def name_width(self) -> int:
        """The cells that the widest item's name takes, judging by a thousand of them."""
        names = self.trace.names[:: 1 + self.trace.n // 1000]
        return max(cell_len(shorten(name, WIDEST_NAME)) for name in names)

    def role(self, cursor: Cursor, spec: str) -> str:
        """A few words to show beside a list's name."""
        return self.explainer.role(cursor, spec) or self.checkpointed[spec].algorithm.display.role

    # Frames

    def frames_of(self, number: int) -> RequestFrames:
        """Replay one request with a log, and cut it into frames. Number 0 is the start."""
        served = max(number - 1, 0)
        before: dict[str, Checkpoint] = {}
        after: dict[str, Checkpoint] = {}
        for spec, each in self.checkpointed.items():
            try:
                before[spec], after[spec] = each.after(served), each.after(number)
            except InputError:  # a rival that has failed is left out; its `failure` tells why
                if spec not in self.rivals or spec == PRED:
                    raise
        lists_before, lists_after = (
            ListOrders({spec: point.runner.order() for spec, point in points.items()})
            for points in (before, after)
        )
        first, last = self._potential(served, lists_before), self._potential(number, lists_after)
        start = RequestFrames(
            self.lineup,
            0,
            lists_before,
            {spec: self._cost_since(Cost(), point.cost, served) for spec, point in before.items()},
            before[self.primary].runner,
            after[self.primary].runner,
            [Frame(FrameKind.START)],
            potentials=None if first is None or last is None else (first, last),
        )
        if not number:
            return start

        batch = self.checkpointed[self.primary].batch(served, number)
        coins = self.scenario.coins()
        heads = bool(coins.heads(served, number)[0])
        with compiled.running("plain"):
            log = start.runner_before.copy().step(batch, coins)
        logged = {self.lineup.moved_by(row.line) for row in log if row.item != NOTE}
        final_states = {
            spec: FinalState(
                lists_after.orders[spec], self._cost_since(before[spec].cost, end.cost, 1)
            )
            for spec, end in after.items()
            if spec != self.primary and spec not in logged
        }
        return replace(
            start,
            number=number,
            frames=list(self.explainer.frames(log, heads)),
            batch=batch,
            heads=heads,
            coin_line=self.explainer.coin_line,
            final_states=final_states,
        )

    def _potential(self, served: int, lists: ListOrders) -> Fraction | None:
        """Φ after that many requests, if OPT is a rival and the primary algorithm has a Φ."""
        if OPT not in self.rivals:
            return None
        if self._class_potential is not None:
            return self._class_potential.after(served, lists)
        potential = self.explainer.potential(lists)
        return None if potential is None else Fraction(potential)

    @cached_property
    def _class_potential(self) -> ClassPotential | None:
        """The primary algorithm's potential, if it is a user's class that gives one."""
        policy = self.algorithm
        if isinstance(policy, UserPolicy) and policy.user.traits.potential_parameters is not None:
            return ClassPotential(self.primary, policy, self.scenario, self.prediction)
        return None

    def _cost_since(self, earlier: Cost, later: Cost, requests: int) -> Cost:
        """The cost of the requests between two full-model totals, in this run's cost model."""
        access = self.cost_model.convert(later.access - earlier.access, requests)
        return Cost(access, later.paid_swaps - earlier.paid_swaps)

    def at(self, number: int) -> Cursor:
        """The cursor at the end of that request, or of the nearest that can be reached."""
        number = max(0, min(number, len(self.trace)))
        self.prediction.until(number)
        try:
            return Cursor(self.frames_of(number))
        except InputError:
            primary = self.checkpointed[self.primary]
            primary.index_until(number)
            if primary.failure is None:
                raise
            return Cursor(self.frames_of(primary.indexed))

    def cursors(self, first: int, last: int) -> Iterator[Cursor]:
        """Every cursor that stepping by line stops at, from request `first` to `last`."""
        for request in map(self.frames_of, range(first, last + 1)):
            for index, frame in enumerate(request.frames):
                if not frame.skipped:
                    yield Cursor(request, index)

    def ends_at(self, cursor: Cursor) -> bool:
        """Whether the cursor is at the end of the last request."""
        return cursor.served == len(self.trace)

    def index(self, until: Callable[[], object] = lambda: False) -> None:
        """Run all the algorithms through the trace, for their totals and checkpoints.

        It stops early once `until` returns true.
        """
        size = len(self.trace)
        self.prediction.until(size)
        step = min(each.step for each in self.checkpointed.values())
        with progress.task("Indexing", size) as advance:
            for start in range(0, size, step):
                if until():
                    break
                for each in self.checkpointed.values():
                    each.index_until(min(start + step, size))
                advance(step)

    # Steps

    def step_requests(self, cursor: Cursor, steps: int) -> Cursor:
        """The cursor that many requests on, or back. Finishing the current one counts as one."""
        number = (cursor.served if steps > 0 else cursor.number) + steps
        return Cursor(cursor.request) if number == cursor.number else self.at(number)

    def step_lines(self, cursor: Cursor, steps: int) -> Cursor:
        """The cursor that many lines of the pseudocode on, or back."""
        direction = 1 if steps > 0 else -1
        for _ in range(abs(steps)):
            if direction > 0 and cursor.midway:
                cursor = Cursor(cursor.request, cursor.index)
            else:
                found = _next_frame(cursor, direction, lambda frame: not frame.skipped)
                cursor = found or self._adjacent_request(cursor, direction)
        return cursor

    def step_swap(self, cursor: Cursor, direction: int) -> Cursor:
        """The cursor one swap of neighbours on, or back."""
        request = cursor.request
        if 1 <= cursor.swaps + direction <= cursor.frame.swaps:
            return Cursor(request, cursor.index, cursor.swaps + direction)
        if 0 <= cursor.index + direction < len(request.frames):
            return Cursor(request, cursor.index + direction, 1 if direction > 0 else None)
        return self._adjacent_request(cursor, direction)

    def _adjacent_request(self, cursor: Cursor, direction: int) -> Cursor:
        """The next request's first frame, or the previous one's last; or else the same cursor."""
        if not 0 <= cursor.number + direction <= len(self.trace):
            return cursor
        return Cursor(self.frames_of(cursor.number + direction), 0 if direction > 0 else -1)

    # Jumps. Each raises `InputError` if there is nowhere to go.

    def find_paid_swap(self, cursor: Cursor, direction: int) -> Cursor:
        """The next frame, or the previous, in which the primary algorithm pays for a swap."""
        if found := _next_frame(cursor, direction, lambda frame: frame.pays):
            return found
        primary = self.checkpointed[self.primary]
        if direction > 0:
            self.index(until=lambda: primary.swapped[cursor.number + 1 : primary.indexed + 1].any())
        else:
            self.index(until=lambda: primary.indexed >= cursor.number)
        request = self.frames_of(_best_request(primary.swapped, cursor, direction, "paid swap"))
        paying = [index for index, frame in enumerate(request.frames) if frame.pays]
        if not paying:
            return Cursor(request)
        return Cursor(request, paying[0] if direction > 0 else paying[-1])

    def find_heads(self, cursor: Cursor, direction: int) -> Cursor:
        """The next frame, or the previous, in which the coin shows heads."""
        coin_line = self.explainer.coin_line
        if coin_line is None:
            raise InputError(f"{self.explainer.label} shows no coin")
        found = _next_frame(cursor, direction, lambda frame: frame.line == coin_line)
        if found and cursor.request.heads:
            return found
        heads = np.insert(self.scenario.coins().heads(0, len(self.trace)), 0, 0)
        request = self.frames_of(_best_request(heads, cursor, direction, "heads"))
        return Cursor(request, request.coin_index)

    def find_closest_call(self, cursor: Cursor, direction: int) -> Cursor:
        """The access of the later request, or the earlier, that comes nearest to its bound.

        That is the bound which smoothness follows from, or else any on a step, or else PRED's cost.
        """
        primary, pred = self.checkpointed[self.primary], self.checkpointed[PRED]
        if self.step_bounds:
            claims = [claim for claim in self.step_bounds if claim.implies] or self.step_bounds
            shares: Scores = primary.shares_of_bounds(claims, self.explainer.quick_metrics)
        else:
            self.index()
            own_costs = np.diff(primary.totals[: primary.indexed + 1], prepend=0)
            pred_costs = np.diff(pred.totals[: primary.indexed + 1], prepend=0)
            shares = own_costs / np.maximum(pred_costs, 1)
        request = self.frames_of(_best_request(shares, cursor, direction, "request"))
        return Cursor(request, request.access_index)


def _next_frame(cursor: Cursor, direction: int, wanted: Callable[[Frame], bool]) -> Cursor | None:
    """The nearest wanted frame in that direction, within the cursor's request."""
    frames = cursor.request.frames
    for index in range(cursor.index + direction, len(frames) if direction > 0 else -1, direction):
        if wanted(frames[index]):
            return Cursor(cursor.request, index)
    return None


def _best_request(scores: Scores, cursor: Cursor, direction: int, what: str) -> int:
    """The number of the nearest request with the highest score in that direction.

    If all score 0, it raises an `InputError` which says that there is no such `what`.
    """
    ahead = scores[cursor.number + 1 :] if direction > 0 else scores[: cursor.number][::-1]
    if not ahead.any():
        raise InputError(f"No {'later' if direction > 0 else 'earlier'} {what} in this trace")
    return cursor.number + direction * (int(ahead.argmax()) + 1)
