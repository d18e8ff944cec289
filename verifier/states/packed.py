"""A far faster search of ALG's states, which fit three words once the items are renamed."""

import math
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.alg.claims import PER_REQUEST, k_times_expected_cost
from lutui.algorithms.alg.log_checker import AlgMetrics
from lutui.engine.batch import Batch
from lutui.engine.compiled import fast
from lutui.engine.moves import Branches
from lutui.engine.trace import numbered
from verifier.checks.steps import ClosestCalls
from verifier.states.graph import Graph, Step, trace_of
from verifier.states.packed_kernels import (
    DIGIT,
    METRICS,
    NOT_THE_RUNNERS,
    STRIDE,
    SWAP,
    WORDS,
    Pending,
    StateTable,
    WideLists,
    Workspace,
    finisher,
    is_state,
    new_scratch,
    new_table,
    number_of,
    packed,
    starter,
)
from verifier.subject import Subject

MAX_STATES = 2**25
BATCH = 2**17  # steps
REPORTED = 16  # batches
REPLAYED_PATHS = 8

_NOT_THE_RUNNERS = "the code that serves traces does not take the step that its lines take"


class PackedSearch:
    def __init__(
        self,
        subject: Subject,
        n: int,
        k: int,
        actions: Batch,
        swaps: bool,
        keep_edges: bool = False,
    ) -> None:
        self.n, self.k, self.actions, self.swaps, self.keep_edges = n, k, actions, swaps, keep_edges
        runner: Any = subject.tested.start(numbered(n), k)
        line_2, line_3, on_swap = runner.parts
        self._compiles = subject.compiles
        self._subject = subject
        self._kernels: tuple[Any, Any] = (
            starter(line_2, on_swap),
            finisher(line_3, on_swap, type(runner).serve_request),
        )
        self.closest, self.expanded = ClosestCalls(subject.claims.values()), 0
        self._work = Workspace(
            new_table(2 ** max(14, math.factorial(min(n, 8)).bit_length() + 2)),
            new_scratch(n, k),
            found=np.zeros(actions.size, np.int64),
            seen_requests=np.zeros(DIGIT**5, np.int64),
            seen_items=np.zeros(DIGIT**4, np.int64),
            alarm=np.zeros(5, np.int64),
            requests=actions._replace(items=actions.items.copy()),
            after_heads=np.zeros(0, np.int32),
            edges=np.zeros(0, np.int32),
        )
        number_of(self._work.table, packed(self._work.scratch.wide_base), 0)

    @property
    def states(self) -> int:
        return int(self._work.table.size[0])

    @property
    def complete(self) -> bool:
        return self.expanded == self.states

    def run(self, max_states: int = MAX_STATES) -> Iterator[int]:
        """Yields how many more states were expanded. Stops early at a violation.

        While one thread finishes a batch of steps, another starts the next.
        """
        work = math.factorial(self.n) * self.actions.size
        start, finish = (fast(each, work) if self._compiles else each for each in self._kernels)
        scratch, size = new_scratch(self.n, self.k), BATCH // self.actions.size
        buffers = cycle(
            [
                (np.empty(WORDS * BATCH, np.int64), np.empty(METRICS * BATCH, np.int16))
                for _ in range(2)
            ]
        )

        def started(first: int, stop: int, table: StateTable) -> tuple[Pending, int]:
            start(table, scratch, self.actions, pending := Pending(first, *next(buffers)), stop)
            return pending, stop

        def begin(first: int) -> Future[tuple[Pending, int]]:
            return beside.submit(started, first, min(first + size, self.states), self._work.table)

        with ThreadPoolExecutor(1) as beside:
            coming, reported = begin(0), 0
            while not (self.complete or self.closest.broken or self.states > max_states):
                pending, stop = coming.result()
                coming = begin(stop)
                while self.expanded < stop and not self._work.alarm[0]:
                    self._make_room()
                    self.expanded = finish(
                        self._work, self.actions, pending, self.swaps, self.expanded, stop
                    )
                ended = self.complete or self._work.alarm[0] or self.states > max_states
                if ended or self.expanded - reported > REPORTED * size:
                    self._weigh()
                    if self.complete and not self.closest.broken:
                        self._replay_paths()
                    yield self.expanded - reported
                    reported = self.expanded

    def _weigh(self) -> None:
        """Check the claims on each different set of facts that the kernel has seen."""
        work, harmless = self._work, {"k": self.k, "x": 1, "y": 1, "i_x": 1, "ii_z": 1}
        for seen, digits in (
            (work.seen_requests, ["x", "y", "swaps_2_3", "x_at_3", "swaps_3_3"]),
            (work.seen_items, ["i_x ii_x", "i_inv", "ii_z", "i_after ii_after"]),
        ):
            keys = np.flatnonzero(seen > 0)
            keys = keys[np.argsort(seen[keys])]
            steps, zeros = seen[keys] - 1, np.zeros(len(keys), np.int64)
            columns = {name: zeros + harmless.get(name, 0) for name in AlgMetrics._fields}
            values = np.unravel_index(keys, [DIGIT] * len(digits))
            for names, column in zip(digits, values, strict=True):
                columns |= dict.fromkeys(names.split(), column)
            self.closest.weigh(AlgMetrics(**columns), Branches(steps, steps % 2, zeros, zeros))
        _, step, fault, charged, cost = work.alarm.tolist()
        if not step:
            return
        if fault == NOT_THE_RUNNERS:
            text = _NOT_THE_RUNNERS
        elif charged != cost:
            text = f"it was charged {charged} for what cost {cost}"
        else:
            text = "its count of |INV| does not follow from its moves"
        self.closest.fault(step - 1, (step - 1) % 2, text)

    def _replay_paths(self) -> None:
        """Serve the ways to some states as whole traces, which also tests the runner's loop."""
        table = self._work.table
        for state in np.unique(np.linspace(1, self.states - 1, REPLAYED_PATHS, dtype=int)).tolist():
            step = int(table.origin[state])
            if state >= self.states or any(action >= SWAP for action, _ in self.path(step)):
                continue
            scenario = self._subject.scenario(
                trace_of(self.path(step), self.actions, self.n, self.k)
            )
            runner = scenario.start_built_in(self._subject.tested)
            scenario.cost(self._subject.tested, runner=runner)
            if not is_state(table, state, packed(WideLists.of(runner.state))):
                self.closest.fault(step, step % 2, _NOT_THE_RUNNERS)

    def worst_request(self) -> tuple[Fraction, list[Step]]:
        """As in Lemma 0.13, this leaves out Algorithm 2's swaps and PRED's."""
        call = self.closest.calls[PER_REQUEST.id]
        ratio = Fraction(k_times_expected_cost(call.facts), self.k * call.facts.y)
        return ratio, self.path(call.where)

    def _make_room(self) -> None:
        work, table = self._work, self._work.table
        if self.states + 2 * STRIDE > len(table.origin):
            table = new_table(2 * len(table.origin), table)
        capacity, kept = len(table.origin), self.keep_edges
        self._work = work._replace(
            table=table,
            after_heads=_grown(work.after_heads, kept * capacity * self.n),
            edges=_grown(work.edges, kept * capacity * self.actions.size * 3),
        )

    def path(self, step: int) -> list[Step]:
        """The steps from the start up to and including this one."""
        steps: list[Step] = []
        while True:
            state, action = divmod(step // 2, STRIDE)
            steps.insert(0, (action, bool(step % 2)))
            if state == 0:
                return steps
            step = int(self._work.table.origin[state])

    def graph(self) -> Graph:
        shape = self.states, self.actions.size, 3
        edges = self._work.edges[: math.prod(shape)].reshape(shape)
        chance = np.broadcast_to([self.k - 1, 1], edges[..., :2].shape)
        return Graph(
            self.actions, edges[..., :2], chance, edges[..., 2].astype(np.int64), self.k, True
        )


def _grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    if len(array) >= size:
        return array
    grown = np.zeros(size, array.dtype)  # takes no memory until it is written
    grown[: len(array)] = array
    return grown
