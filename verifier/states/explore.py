"""The state graph of any algorithm. Its memory is opaque, so items cannot be renamed."""

import math
import random
from collections.abc import Hashable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from lutui.algorithms.pred import PredRunner
from lutui.engine.batch import Batch, request_at, single
from lutui.engine.coins import Coins
from lutui.engine.log_checker import LogChecker
from lutui.engine.moves import branches_in
from lutui.engine.runner import Branch, State
from lutui.engine.trace import numbered
from lutui.support import progress
from lutui.support.errors import TooLarge
from lutui.user.policy import CopiedState, CopiesDiffer, UserPolicy
from verifier.checks.steps import ClosestCalls, lines_run
from verifier.states.graph import Graph, Step, staying
from verifier.subject import Subject

MAX_BRANCHES = 500_000
MAX_DEPTH = 1_000  # requests that it may take to reach a state
ENDLESS_BRANCHES = 10_000  # where only a refutation can come of it
CHECKING_TAKES = 10  # times as long as only following a branch

# The straight runs that confirm the states of a user's class, and their lengths in requests.
FEWEST_WALKS, MOST_WALKS = 32, 128
SHORT_WALK, LONG_WALK = 200, 20_000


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
    runner: State
    pred: PredRunner
    log_checker: LogChecker | None  # if there are claims about steps
    path: _Path

    def key(self, timed: bool) -> Hashable:
        time = self.path.length if timed else 0
        return self.runner.key(), self.pred.key(), self.log_checker and self.log_checker.key(), time


class _Edge(NamedTuple):
    successor: int
    chance: Fraction
    cost: int
    transition: Hashable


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
        self.timed, self.blind = False, not (needs_pred or told or self.closest.claims)
        self.found: list[_State] = []
        self.expanded = 0
        self.straight_runs = 0  # that confirmed the states of a user's class
        self.lines: set[int] = set()

    def _start(self) -> None:
        subject, n, k = self.subject, self.n, self.k
        self.actions = staying(n) if self.blind else self.all_actions
        log_checker = (
            subject.algorithm.verification.log_checker(n, k) if self.closest.claims else None
        )
        runner = subject.tested.first_state(numbered(n), k)
        self.found = [_State(runner, PredRunner(n), log_checker, _Path())]
        self.edges: list[list[_Edge]] = []  # by state, then action
        self._paths: list[_Path] = []  # of the branches that were checked
        self.expanded = 0

    @property
    def states(self) -> int:
        return len(self.found)

    @property
    def complete(self) -> bool:
        return 0 < self.expanded == self.states

    @property
    def assumption(self) -> str | None:
        """What a result about these states takes on trust, if they are those of a user's class."""
        if not self.straight_runs:
            return None
        return (
            "it assumes that the class acts only on self, or on state(self) if it has that, and on "
            f"its request, as it did in {self.straight_runs:,} straight runs"
        )

    def path(self, where: int) -> list[Step]:
        return self._paths[where].steps()

    def run(self) -> None:
        """Stops at a violation."""
        algorithm = self.subject.algorithm
        if isinstance(algorithm, UserPolicy) and algorithm.user.traits.has_own_generator:
            raise TooLarge(
                f"{algorithm.user.name} has a random generator of its own, which cannot be "
                "followed; draw all its randomness from request.coin"
            )
        try:
            try:
                self._start()
                while not self._visit():
                    self._start()
            except TooLarge:
                self._confirm()  # the states so far may still refute a bound
                raise
            self._confirm()
        except CopiesDiffer:
            self.expanded = 0
            raise

    def _visit(self) -> bool:
        """False if it must start again."""
        numbers, followed = {self.found[0].key(self.timed): 0}, 0
        most = MAX_BRANCHES // (CHECKING_TAKES if self.closest.claims else 1)
        most = most if self.subject.algorithm.verification.finite else min(most, ENDLESS_BRANCHES)
        with progress.task("Visiting states") as advance:
            for state in self.found:
                requests = [self._request(state, action) for action in range(self.actions.size)]
                every = state.runner.branches_of_each(requests, state.log_checker is not None)
                for action, (request, branches) in enumerate(zip(requests, every, strict=True)):
                    self.edges.append([])
                    for branch, successor in self._successors(state, action, request, branches):
                        if self._widen_for(successor.runner):
                            return False
                        number = numbers.setdefault(successor.key(self.timed), self.states)
                        if number == self.states:
                            self.found.append(successor)
                        edge = _Edge(number, branch.chance, branch.cost, branch.transition)
                        self.edges[-1].append(edge)
                        followed += 1
                    if self.closest.broken:
                        return True
                    too_many = max(followed, self.states * self.actions.size) > most
                    if too_many or state.path.length > MAX_DEPTH:
                        raise self._too_many_states()
                self.expanded += 1
                advance(1)
        return True

    def _too_many_states(self) -> TooLarge:
        message = (
            f"the algorithm has over {self.states - 1:,} states on {self.n} items; "
            "one that counts requests or time has no end of them"
        )
        if isinstance(self.subject.algorithm, UserPolicy):
            message += ", unless a method state(self) says which are equal"
        return TooLarge(message)

    def _widen_for(self, state: State) -> bool:
        """Tell states apart by whatever the class has asked for. Returns whether that is new."""
        if not isinstance(state, CopiedState):
            return False
        before = self.blind, self.timed
        self.blind &= not state.snapshot.needs_pred
        self.timed |= state.snapshot.needs_time
        return (self.blind, self.timed) != before

    def _confirm(self) -> None:
        """Repeat walks through the states of a user's class as straight runs.

        Each goes to some state, and on from there. One is long, to wake any counter in a global.
        """
        if not (self.expanded and isinstance(start := self.found[0].runner, CopiedState)):
            return
        rng, count = random.Random(0), min(max(self.expanded, FEWEST_WALKS), MOST_WALKS)
        arrivals: dict[int, tuple[int, Hashable]] = {}  # how each state was first reached
        for index, edges in enumerate(self.edges):
            for edge in edges:
                arrivals.setdefault(edge.successor, (index // self.actions.size, edge.transition))
        with progress.task("Checking the copies", count) as advance:
            for walk in range(count):
                state = origin = rng.randrange(self.expanded)
                path: list[Hashable] = []
                while state:
                    state, transition = arrivals[state]
                    path.insert(0, transition)
                start.confirm(path + self._walk(origin, SHORT_WALK if walk else LONG_WALK, rng))
                advance(1)
        self.straight_runs = count

    def _walk(self, state: int, length: int, rng: random.Random) -> list[Hashable]:
        """Transitions from a state: a few random actions, often repeated, and then others."""
        path: list[Hashable] = []
        while len(path) < length:
            actions = rng.choices(range(self.actions.size), k=rng.randint(1, 2 * self.n))
            repeats = rng.choice((1, 1, 4, length // 20))
            for action in actions * repeats:
                if state >= self.expanded:
                    return path
                state, _, _, transition = rng.choice(self.edges[state * self.actions.size + action])
                path.append(transition)
        return path

    def _request(self, state: _State, action: int) -> Batch:
        place, dropped, to = request_at(self.actions, action)
        return single(state.path.length, int(state.pred.order()[place - 1]), to, dropped.tolist())

    def _successors(
        self, state: _State, action: int, request: Batch, branches: list[Branch]
    ) -> list[tuple[Branch, _State]]:
        time, pred, algorithm, found = request.first, state.pred, self.subject.algorithm, []
        if not self.blind:
            (pred := pred.copy()).serve(request, Coins(2))
        for outcome, branch in enumerate(branches):
            step = action, bool(outcome) if algorithm.uses_eps_coin else None
            path = _Path(time + 1, (state.path, step))
            log_checker = state.log_checker and state.log_checker.copy()
            if log_checker is not None and branch.log is not None:
                facts, plays = log_checker.read(branch.log, request.items), branches_in(branch.log)
                self._paths.append(path)
                where = len(self._paths) - 1
                asked = request._replace(first=where) if algorithm.steers_by else None
                self.closest.weigh(facts, plays._replace(t=np.array([where])), asked)
                self.lines |= set(lines_run(branch.log))
            found.append((branch, _State(branch.state, pred, log_checker, path)))
        return found

    def graph(self) -> Graph:
        """Of the states that were expanded."""
        edges = self.edges[: self.expanded * self.actions.size]
        scale = math.lcm(*{chance.denominator for edge in edges for _, chance, _, _ in edge})
        if scale > 10**12:
            raise TooLarge("the algorithm's chances have no small common denominator")
        coin, rows = self.subject.algorithm.uses_eps_coin, []
        for edge in edges:
            outcomes: dict[int, tuple[int, int, int]] = {}
            for outcome, (number, chance, cost, _) in enumerate(edge):
                weight = chance.numerator * (scale // chance.denominator)
                _, before, paid = outcomes.get(key := outcome if coin else number, (0, 0, 0))
                outcomes[key] = number, before + weight, paid + weight * cost
            rows.append(list(outcomes.values()))
        width = max(map(len, rows), default=1)
        table = np.array([row + [(0, 0, 0)] * (width - len(row)) for row in rows], np.int64)
        return Graph.of(self.actions, table.reshape(-1, width, 3), self.states, scale, coin)
