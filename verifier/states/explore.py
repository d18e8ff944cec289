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
from lutui.engine.user.policy import UserPolicy, UserRunner
from lutui.errors import TooLarge
from verifier.checks.steps import ClosestCalls, lines_run
from verifier.states.graph import Graph, Step, staying
from verifier.subject import Subject

MAX_BRANCHES = 500_000
MAX_DEPTH = 1_000  # requests that it may take to reach a state
ENDLESS_BRANCHES = 10_000  # where only a refutation can come of it
CHECKING_TAKES = 10  # times as long as only following a branch


class _Path(NamedTuple):
    """Paths share their beginnings."""

    length: int = 0
    last: "tuple[_Path, Step] | None" = None

    def steps(self) -> list[Step]:
        steps, path = [], self
        while path.last is not None:
            path, step = path.last
            steps.append(step)
        return steps[::-1]


class _State(NamedTuple):
    runner: Runner
    pred: Runner
    recount: Recount | None  # if there are claims about steps
    path: _Path

    def key(self, timed: bool) -> Hashable:
        time = self.path.length if timed else 0
        return self.runner.key(), self.pred.key(), self.recount and self.recount.key(), time


class Exploration:
    """Breadth first, checking the claims about steps on every branch.

    PRED stays as it is for as long as nothing depends on it, which leaves n! times fewer states.
    Likewise, time tells states apart only if the algorithm asks for it in some state.
    """

    def __init__(
        self, subject: Subject, n: int, k: int, actions: Batch, needs_pred: bool = False
    ) -> None:
        self.subject, self.n, self.k, self.all_actions = subject, n, k, actions
        self.closest = ClosestCalls(subject.claims.values())
        told = subject.algorithm.uses_pred and not isinstance(subject.algorithm, UserPolicy)
        self.timed = False
        self._start(blind=not (needs_pred or told or self.closest.claims))

    def _start(self, blind: bool) -> None:
        subject, n, k = self.subject, self.n, self.k
        self.blind, self.actions = blind, staying(n) if blind else self.all_actions
        recount = subject.algorithm.recount(n, k) if self.closest.claims else None
        runner = subject.tested.start(numbered(n), k)
        self.found = [_State(runner, PredRunner(n), recount, _Path())]
        self.edges: list[list[tuple[int, Fraction, int]]] = []  # successor, chance, cost
        self.lines: set[int] = set()
        self._paths: list[_Path] = []  # of the branches that were checked
        self.expanded = 0

    @property
    def states(self) -> int:
        return len(self.found)

    @property
    def complete(self) -> bool:
        return self.expanded == self.states

    def path(self, where: int) -> list[Step]:
        return self._paths[where].steps()

    def run(self) -> None:
        """Stops at a violation."""
        algorithm = self.subject.algorithm
        if isinstance(algorithm, UserPolicy) and algorithm.has_own_generator:
            raise TooLarge(
                f"{algorithm.user.name} has a random generator of its own, which cannot be "
                "followed; draw all its randomness from request.coin"
            )
        while not self._visit():
            pass

    def _visit(self) -> bool:
        """False if it must start again."""
        numbers, followed = {self.found[0].key(self.timed): 0}, 0
        most = MAX_BRANCHES // (CHECKING_TAKES if self.closest.claims else 1)
        most = most if self.subject.algorithm.finite else min(most, ENDLESS_BRANCHES)
        with progress.task("Visiting states") as advance:
            for state in self.found:
                for action in range(self.actions.size):
                    self.edges.append([])
                    for chance, cost, successor in self._branches(state, action):
                        if self._starts_again(successor.runner):
                            return False
                        number = numbers.setdefault(successor.key(self.timed), self.states)
                        if number == self.states:
                            self.found.append(successor)
                        self.edges[-1].append((number, chance, cost))
                        followed += 1
                    if self.closest.broken:
                        return True
                    too_many = max(followed, self.states * self.actions.size) > most
                    if too_many or state.path.length > MAX_DEPTH:
                        raise TooLarge(
                            f"the algorithm has over {self.states - 1:,} states on {self.n} items; "
                            "one that counts requests or time has no end of them"
                        )
                self.expanded += 1
                advance(1)
        return True

    def _starts_again(self, runner: Runner) -> bool:
        """It does if the class has asked for something that the states so far leave out."""
        if not isinstance(runner, UserRunner):
            return False
        now = self.blind and not runner.asked_pred, self.timed or runner.clock > 0
        if changed := now != (self.blind, self.timed):
            blind, self.timed = now
            self._start(blind)
        return changed

    def _branches(self, state: _State, action: int) -> list[tuple[Fraction, int, _State]]:
        place, dropped, to = request_at(self.actions, action)
        time = state.path.length
        request = single(time, int(state.pred.order()[place - 1]), to, dropped.tolist())
        pred, algorithm, branches = state.pred, self.subject.algorithm, []
        if not self.blind:
            (pred := pred.copy()).serve(request, Coins(2))
        for face, branch in enumerate(state.runner.branches(request, state.recount is not None)):
            step = action, bool(face) if algorithm.uses_eps_coin else None
            path = _Path(time + 1, (state.path, step))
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
        """Of the states that were expanded."""
        edges = self.edges[: self.expanded * self.actions.size]
        scale = math.lcm(*{chance.denominator for edge in edges for _, chance, _ in edge})
        if scale > 10**12:
            raise TooLarge("the algorithm's chances have no small common denominator")
        coin, rows = self.subject.algorithm.uses_eps_coin, []
        for edge in edges:
            outcomes: dict[int, tuple[int, int, int]] = {}
            for face, (number, chance, cost) in enumerate(edge):
                weight = chance.numerator * (scale // chance.denominator)
                _, before, paid = outcomes.get(key := face if coin else number, (0, 0, 0))
                outcomes[key] = number, before + weight, paid + weight * cost
            rows.append(list(outcomes.values()))
        width = max(map(len, rows), default=1)
        table = np.array([row + [(0, 0, 0)] * (width - len(row)) for row in rows], np.int64)
        return Graph.of(self.actions, table.reshape(-1, width, 3), self.states, scale, coin)
