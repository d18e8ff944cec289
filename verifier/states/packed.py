"""A far faster search of ALG's states, which fit three words once the items are renamed."""

import math
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from itertools import cycle
from typing import cast

import numpy as np

from lutui.algorithms.alg import AlgRunner
from lutui.algorithms.alg.claims import PER_REQUEST, k_times_expected_cost
from lutui.algorithms.alg.log_checker import AlgMetrics
from lutui.engine.batch import Batch
from lutui.engine.compiled import fast
from lutui.engine.compiled.columns import Column
from lutui.engine.moves import Branches
from lutui.engine.trace import numbered
from verifier.checks.steps import ClosestSteps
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
    finish_kernel,
    is_state,
    new_scratch,
    new_table,
    number_of,
    packed,
    start_kernel,
)
from verifier.subject import Subject

MAX_STATES = 2**25
BATCH = 2**17  # steps
BATCHES_PER_REPORT = 16
REPLAYED_PATHS = 8

_NOT_THE_RUNNERS = "the code that serves traces does not take the step that its lines take"


class PackedSearch:
    """A breadth-first search of ALG's states in compiled kernels, checking every step."""

    def __init__(
        self,
        subject: Subject,
        n: int,
        k: int,
        actions: Batch,
        swaps: bool,
        keep_edges: bool = False,
    ) -> None:
        self.n, self.k, self.actions = n, k, actions
        self.swaps = swaps  # whether PRED may also pay for any single swap, between requests
        self.keep_edges = keep_edges  # for `graph`
        self.closest = ClosestSteps(subject.claims.values())
        self.expanded = 0
        self._subject = subject
        runner = cast(AlgRunner, subject.tested.start(numbered(n), k))
        line_2, line_3, on_swap = runner.parts
        self._start = start_kernel(line_2, on_swap)
        self._finish = finish_kernel(line_3, on_swap, type(runner).serve_request)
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
        """How many states have been found."""
        return int(self._work.table.size[0])

    @property
    def complete(self) -> bool:
        """Whether every state that can be reached has been expanded."""
        return self.expanded == self.states

    def run(self, max_states: int = MAX_STATES) -> Iterator[int]:
        """Expand states until none is left, a claim breaks, or there are over `max_states`.

        Now and then it yields how many more it has expanded. While one thread finishes a batch of
        steps, another starts the next.
        """
        start, finish = self._start, self._finish
        if self._subject.compiles:
            work = math.factorial(self.n) * self.actions.size
            start, finish = fast(start, work), fast(finish, work)
        scratch, size = new_scratch(self.n, self.k), BATCH // self.actions.size
        buffers = cycle(  # one for each thread
            (np.empty(WORDS * BATCH, np.int64), np.empty(METRICS * BATCH, np.int16))
            for _ in range(2)
        )

        def started(first: int, stop: int, table: StateTable) -> tuple[Pending, int]:
            """Take the steps of these states as far as line 2. Returns them, and `stop`."""
            pending = Pending(first, *next(buffers))
            start(table, scratch, self.actions, pending, stop)
            return pending, stop

        def begin(first: int) -> Future[tuple[Pending, int]]:
            """Start the next batch of states on the other thread."""
            return other_thread.submit(
                started, first, min(first + size, self.states), self._work.table
            )

        with ThreadPoolExecutor(1) as other_thread:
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
                if ended or self.expanded - reported > BATCHES_PER_REPORT * size:
                    self._check_claims()
                    if self.complete and not self.closest.broken:
                        self._replay_paths()
                    yield self.expanded - reported
                    reported = self.expanded

    def _check_claims(self) -> None:
        """Check the claims on each distinct set of step metrics that the kernels have seen.

        Any alarm that the kernels raised about a step refutes conformance.
        """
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
            self.closest.check(AlgMetrics(**columns), Branches(steps, steps % 2, zeros, zeros))
        _, step, problem, charged, cost = work.alarm.tolist()
        if not step:
            return
        if problem == NOT_THE_RUNNERS:
            text = _NOT_THE_RUNNERS
        elif charged != cost:
            text = f"it was charged {charged} for what cost {cost}"
        else:
            text = "its count of |INV| does not follow from its moves"
        self.closest.refute_conformance(step - 1, (step - 1) % 2, text)

    def _replay_paths(self) -> None:
        """Serve the paths to a few states as whole traces, and check that they end in those states.

        That also tests the runner's loop.
        """
        table = self._work.table
        for state in np.unique(np.linspace(1, self.states - 1, REPLAYED_PATHS, dtype=int)).tolist():
            step = int(table.origin[state])
            if state >= self.states or has_single_swaps(self.path(step)):
                continue
            trace = trace_of(self.path(step), self.actions, self.n, self.k)
            scenario = self._subject.scenario(trace)
            runner = scenario.start_built_in(self._subject.tested)
            scenario.cost(self._subject.tested, runner=runner)
            if not is_state(table, state, packed(WideLists.of(runner.state))):
                self.closest.refute_conformance(step, step % 2, _NOT_THE_RUNNERS)

    def worst_request(self) -> tuple[Fraction, list[Step]]:
        """The worst ratio of one request's expected cost to PRED's, and the steps to it.

        As in Lemma 0.13, this leaves out Algorithm 2's swaps and PRED's.
        """
        step = self.closest.by_claim[PER_REQUEST.id]
        ratio = Fraction(k_times_expected_cost(step.metrics), self.k * step.metrics.y)
        return ratio, self.path(step.where)

    def _make_room(self) -> None:
        """Grow the table and the edges, if expanding one more state could overflow them."""
        work, table = self._work, self._work.table
        if self.states + 2 * STRIDE > len(table.origin):
            table = new_table(2 * len(table.origin), table)
        kept = len(table.origin) if self.keep_edges else 0  # states
        self._work = work._replace(
            table=table,
            after_heads=_grown(work.after_heads, kept * self.n),
            edges=_grown(work.edges, kept * self.actions.size * 3),
        )

    def path(self, step: int) -> list[Step]:
        """The actions and coins from the start up to this step, given as the kernels number it."""
        steps: list[Step] = []
        while True:
            state, action = divmod(step // 2, STRIDE)
            steps.insert(0, (action, bool(step % 2)))
            if state == 0:
                return steps
            step = int(self._work.table.origin[state])

    def graph(self) -> Graph:
        """The graph of a complete search that kept its edges."""
        shape = self.states, self.actions.size, 3
        edges = self._work.edges[: math.prod(shape)].reshape(shape)
        chance = np.broadcast_to([self.k - 1, 1], edges[..., :2].shape)
        cost = edges[..., 2].astype(np.int64)
        return Graph(self.actions, edges[..., :2], chance, cost, self.k, coin_decides=True)


def has_single_swaps(steps: list[Step]) -> bool:
    """Whether a packed search's path has a swap between requests, which no trace can hold."""
    return any(action >= SWAP for action, _ in steps)


def _grown(array: Column, size: int) -> Column:
    """The array, padded with zeros to at least this size."""
    if len(array) >= size:
        return array
    grown = np.zeros(size, array.dtype)  # takes no memory until it is written
    grown[: len(array)] = array
    return grown
