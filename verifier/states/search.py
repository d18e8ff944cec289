"""Breadth-first search of ALG's states."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutui.algorithms.alg.lemmas import Facts
from lutui.algorithms.alg.lists import new_log, starting_lists
from lutui.engine.batch import Batch
from lutui.engine.machine.kernels import fast
from verifier.checks import ledger as books
from verifier.states.expand import PENDING, STRIDE, Work, expander
from verifier.states.graph import Graph, Step
from verifier.states.table import new_table, number_of, packed
from verifier.subject import Subject

MAX_STATES = 2**25


class Search:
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
        one, two = (
            subject.module("algorithms.alg.algorithm1"),
            subject.module("algorithms.alg.algorithm2"),
        )
        self._kernel = expander(one.line_2, one.line_3, two.before_request, two.on_paid_swap)
        self.ledger, self.expanded = books.new_ledger(), 0
        self._work = Work(
            new_table(2 ** max(14, math.factorial(min(n, 8)).bit_length() + 2)),
            self.ledger,
            starting_lists(n, k),
            starting_lists(n, k),
            new_log(400),
            pending=np.zeros(PENDING * actions.size, np.int64),
            seen_facts=np.zeros(16 ** len(Facts._fields), np.uint8),
            heads_swaps=np.zeros(0, np.int8),
            after_heads=np.zeros(0, np.int32),
            edges=np.zeros(0, np.int32),
        )
        number_of(self._work.table, packed(self._work.base), 0)

    @property
    def states(self) -> int:
        return int(self._work.table.size[0])

    @property
    def complete(self) -> bool:
        return self.expanded == self.states

    @property
    def broken(self) -> bool:
        return books.is_broken(self.ledger)

    def run(self, max_states: int = MAX_STATES) -> Iterator[int]:
        """Yields how many more states were expanded. Stops early at a violation."""
        while not (self.complete or self.broken or self.states > max_states):
            self._make_room()
            kernel = fast(self._kernel, math.factorial(self.n) * self.actions.size)
            first, stop = self.expanded, self.expanded + 2**21 // self.actions.size
            self.expanded = kernel(self._work, self.actions, self.swaps, first, stop)
            yield self.expanded - first

    def _make_room(self) -> None:
        work, table = self._work, self._work.table
        if self.states + 2 * STRIDE > len(table.origin):
            table = new_table(2 * len(table.origin), table)
        capacity, kept = len(table.origin), self.keep_edges
        self._work = work._replace(
            table=table,
            heads_swaps=_grown(work.heads_swaps, capacity * self.n),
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
