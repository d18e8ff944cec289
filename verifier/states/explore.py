"""The state graph of any algorithm. Its memory is opaque, so items cannot be renamed."""

import math
from collections.abc import Hashable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from lutui import progress
from lutui.algorithms.pred import PredRunner
from lutui.engine.batch import Batch, request_at, single
from lutui.engine.coins import Coins
from lutui.engine.moves import plays_of
from lutui.engine.recount import Recount
from lutui.engine.runner import Runner
from lutui.engine.trace import numbered
from lutui.errors import TooLarge
from verifier.checks.steps import ClosestCalls, lines_run
from verifier.states.graph import Graph, Step
from verifier.subject import Subject

MAX_BRANCHES = 500_000
CHECKING_TAKES = 10  # times as long as only following a branch


class _State(NamedTuple):
    runner: Runner
    pred: Runner
    recount: Recount | None  # if there are claims about steps
    path: tuple[Step, ...]

    def key(self) -> Hashable:
        return self.runner.key(), self.pred.key(), self.recount and self.recount.key()


class Exploration:
    """Breadth first, checking the claims about steps on every branch."""

    def __init__(self, subject: Subject, n: int, k: int, actions: Batch) -> None:
        self.subject, self.n, self.actions = subject, n, actions
        self.closest = ClosestCalls(subject.claims.values())
        recount = subject.algorithm.recount(n, k) if self.closest.claims else None
        self.found = [_State(subject.tested.start(numbered(n), k), PredRunner(n), recount, ())]
        self.edges: list[list[tuple[int, Fraction, int]]] = []  # successor, chance, cost
        self.lines: set[int] = set()
        self._paths: list[tuple[Step, ...]] = []  # of the branches that were checked
        self.expanded = 0

    @property
    def states(self) -> int:
        return len(self.found)

    @property
    def complete(self) -> bool:
        return self.expanded == self.states

    def path(self, where: int) -> list[Step]:
        return list(self._paths[where])

    def run(self) -> None:
        """Stops at a violation."""
        numbers, followed = {self.found[0].key(): 0}, 0
        most = MAX_BRANCHES // (CHECKING_TAKES if self.closest.claims else 1)
        with progress.task("Visiting states") as advance:
            for state in self.found:
                for action in range(self.actions.size):
                    self.edges.append([])
                    for chance, cost, successor in self._branches(state, action):
                        number = numbers.setdefault(successor.key(), self.states)
                        if number == self.states:
                            self.found.append(successor)
                        self.edges[-1].append((number, chance, cost))
                        followed += 1
                    if self.closest.broken:
                        return
                    if max(followed, self.states * self.actions.size) > most:
                        raise TooLarge(
                            f"the algorithm has over {self.states - 1:,} states on {self.n} items; "
                            "one that counts requests or time has no end of them"
                        )
                self.expanded += 1
                advance(1)

    def _branches(self, state: _State, action: int) -> list[tuple[Fraction, int, _State]]:
        place, dropped, to = request_at(self.actions, action)
        request = single(len(state.path), int(state.pred.order()[place - 1]), to, dropped.tolist())
        pred, algorithm, branches = state.pred.copy(), self.subject.algorithm, []
        pred.serve(request, Coins(2))
        for face, branch in enumerate(state.runner.branches(request, state.recount is not None)):
            path = (*state.path, (action, bool(face) if algorithm.uses_eps_coin else None))
            recount = state.recount and state.recount.copy()
            if recount is not None and branch.log is not None:
                facts, plays = recount.read(branch.log, request.items), plays_of(branch.log)
                self._paths.append(path)
                where = len(self._paths) - 1
                asked = request._replace(first=where) if algorithm.steers_by else None
                self.closest.weigh(facts, plays._replace(t=np.array([where])), asked)
                self.lines |= set(lines_run(branch.log))
            branches.append(
                (branch.chance, branch.cost, _State(branch.runner, pred, recount, path))
            )
        return branches

    def graph(self) -> Graph:
        scale = math.lcm(*(chance.denominator for edge in self.edges for _, chance, _ in edge))
        if scale > 10**12:
            raise TooLarge("the algorithm's chances have no small common denominator")
        table = np.zeros((len(self.edges), max(map(len, self.edges)), 3), np.int64)
        for row, edge in zip(table, self.edges, strict=True):
            row[: len(edge)] = [
                (number, int(chance * scale), cost) for number, chance, cost in edge
            ]
        shape = self.states, self.actions.size, -1, 3
        successor, chances, costs = np.moveaxis(table.reshape(shape), 3, 0)
        cost, coin = (chances * costs).sum(2), self.subject.algorithm.uses_eps_coin
        return Graph(self.actions, successor.astype(np.int32), chances, cost, scale, coin)
