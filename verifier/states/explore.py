"""Visiting all the states that any algorithm can reach on one short list."""

import math
import random
from collections.abc import Hashable
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lutui.algorithms.pred import PredRunner
from lutui.engine.batch import Batch, request_at, single
from lutui.engine.claims import Base
from lutui.engine.coins import Coins
from lutui.engine.log_checker import LogChecker
from lutui.engine.moves import branches_in
from lutui.engine.runner import Branch, State
from lutui.engine.trace import numbered
from lutui.support import progress
from lutui.support.errors import TooLarge
from lutui.support.spec import require
from lutui.user.policy import CopiedState, CopiesDiffer, UserPolicy
from verifier.checks.steps import ClosestSteps
from verifier.states.graph import (
    MAX_EDGES,
    BreadthFirst,
    Graph,
    Limits,
    Step,
    actions_on,
    actions_without_moves,
    require_room,
)
from verifier.states.packed import PackedSearch
from verifier.states.packed_kernels import MAX_ITEMS
from verifier.subject import Subject

THOROUGH_LIMITS = Limits()
MAX_DEPTH = 1_000  # requests that it may take to reach a state
ENDLESS_BRANCHES = 10_000  # where only a refutation can come of it
CHECKING_SLOWDOWN = 10  # times as long as only following a branch

# The straight runs that confirm the states of a user's class, and their lengths in requests.
FEWEST_WALKS, MOST_WALKS = 32, 128
SHORT_WALK, LONG_WALK = 200, 20_000


class _Path(NamedTuple):
    """The steps from the start to a state, as a linked list, so that paths share beginnings."""

    length: int = 0
    last: "tuple[_Path, Step] | None" = None

    def steps(self) -> list[Step]:
        """Its steps, first to last."""
        steps, path = [], self
        while path.last is not None:
            path, step = path.last
            steps.append(step)
        return steps[::-1]


class _State(NamedTuple):
    """A state of the search: the algorithm's and PRED's, and the path that first led there."""

    runner: State
    pred: PredRunner
    log_checker: LogChecker | None  # if there are claims about steps
    path: _Path

    def key(self, tracks_time: bool) -> Hashable:
        """A value that is equal for states which will behave alike."""
        time = self.path.length if tracks_time else 0
        checker = self.log_checker.key() if self.log_checker else None
        return self.runner.key(), self.pred.key(), checker, time


class _Edge(NamedTuple):
    """One outcome of an action: the state that it leads to, its chance and its cost."""

    successor: int
    chance: Fraction
    cost: int
    transition: Hashable


class Exploration:
    """A breadth-first search of any algorithm's states, checking claims on every branch.

    Its memory is opaque, so items cannot be renamed, as they are in the packed search. But PRED
    stays as it is for as long as nothing depends on it, which leaves n! times fewer states.
    Likewise, time tells states apart only if the algorithm asks for it in some state.
    """

    def __init__(
        self, subject: Subject, n: int, k: int, actions: Batch, needs_pred: bool, limits: Limits
    ) -> None:
        self.subject, self.n, self.k, self.all_actions = subject, n, k, actions
        self.limits = limits
        self.closest = ClosestSteps(subject.claims.values())
        algorithm = subject.algorithm  # a user's class tells what it needs only when it runs
        reads_pred = algorithm.uses_pred and not isinstance(algorithm, UserPolicy)
        self.ignores_pred = not (needs_pred or reads_pred or self.closest.claims)
        self.tracks_time = False
        self.found: list[_State] = []
        self.expanded = 0
        self.straight_runs = 0  # that confirmed the states of a user's class
        self.actions = actions
        self.edges: list[list[_Edge]] = []  # by state, then action
        self._paths: list[_Path] = []  # of the branches that were checked

    def _restart(self) -> BreadthFirst[_State]:
        """Forget all the states, and return a search that holds only the first."""
        subject, n, k = self.subject, self.n, self.k
        self.actions = actions_without_moves(n) if self.ignores_pred else self.all_actions
        log_checker = None
        if self.closest.claims:
            log_checker = subject.algorithm.verification.log_checker(n, k)
        runner = subject.tested.first_state(numbered(n), k)
        start = _State(runner, PredRunner(n), log_checker, _Path())
        search = BreadthFirst(start, start.key(self.tracks_time))
        self.found, self.edges, self._paths = search.found, [], []
        self.expanded = 0
        return search

    @property
    def states(self) -> int:
        """How many states have been found."""
        return len(self.found)

    @property
    def complete(self) -> bool:
        """Whether every state that can be reached has been expanded."""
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
        """The steps from the start up to a checked branch, given a closest step's `where`."""
        return self._paths[where].steps()

    def run(self) -> None:
        """Visit every state, or stop at a violation. Raises `TooLarge` if it must give up."""
        algorithm = self.subject.algorithm
        if isinstance(algorithm, UserPolicy) and algorithm.user.traits.has_own_generator:
            raise TooLarge(
                f"{algorithm.user.name} has a random generator of its own, which cannot be "
                "followed; draw all its randomness from request.coin"
            )
        try:
            try:
                while not self._visit(self._restart()):
                    pass
            except TooLarge:
                self._confirm()  # the states so far may still refute a bound
                raise
            self._confirm()
        except CopiesDiffer:
            self.expanded = 0
            raise

    def _visit(self, search: BreadthFirst[_State]) -> bool:
        """Expand the states in turn. Returns False if the search must start again.

        It must when a user's class turns out to read PRED or the time.
        """
        followed = 0
        most = self.limits.branches // (CHECKING_SLOWDOWN if self.closest.claims else 1)
        if not self.subject.algorithm.verification.finite:
            most = min(most, ENDLESS_BRANCHES)
        with progress.task("Visiting states") as advance:
            for state in search.found:
                requests = [self._request(state, action) for action in range(self.actions.size)]
                every = state.runner.branches_of_each(requests, state.log_checker is not None)
                for action, (request, branches) in enumerate(zip(requests, every, strict=True)):
                    self.edges.append([])
                    for branch, successor in self._successors(state, action, request, branches):
                        if self._track_needs_of(successor.runner):
                            return False
                        number = search.number(successor, successor.key(self.tracks_time))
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
        """The error with which the search gives up."""
        message = (
            f"the algorithm has over {self.states - 1:,} states on {self.n} items; "
            "one that counts requests or time has no end of them"
        )
        if isinstance(self.subject.algorithm, UserPolicy):
            message += ", unless a method state(self) says which are equal"
        return TooLarge(message)

    def _track_needs_of(self, state: State) -> bool:
        """Tell states apart by whatever the class has asked for. Returns whether that is new."""
        if not isinstance(state, CopiedState):
            return False
        before = self.ignores_pred, self.tracks_time
        self.ignores_pred &= not state.snapshot.needs_pred
        self.tracks_time |= state.snapshot.needs_time
        return (self.ignores_pred, self.tracks_time) != before

    def _confirm(self) -> None:
        """Repeat walks through the states of a user's class as straight runs.

        Each goes to some state, and on from there. One is long, to show up any counter in a global.
        """
        if not self.expanded or not isinstance(start := self.found[0].runner, CopiedState):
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
        """A random walk's transitions from a state: a few actions, often repeated, then others."""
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
        """The request that an action comes to in this state: the item at that place of PRED's."""
        place, dropped, to = request_at(self.actions, action)
        return single(state.path.length, int(state.pred.order()[place - 1]), to, dropped.tolist())

    def _successors(
        self, state: _State, action: int, request: Batch, branches: list[Branch]
    ) -> list[tuple[Branch, _State]]:
        """Each branch of a request with the state that it leads to. Checks their steps too."""
        algorithm, pred = self.subject.algorithm, state.pred
        if not self.ignores_pred:
            pred = pred.copy()
            pred.serve(request, Coins(2))
        found = []
        for outcome, branch in enumerate(branches):
            step = action, bool(outcome) if algorithm.uses_eps_coin else None
            path = _Path(request.first + 1, (state.path, step))
            log_checker = state.log_checker.copy() if state.log_checker else None
            if log_checker is not None and branch.log is not None:
                where = len(self._paths)  # it stands in for the request's index
                self._paths.append(path)
                self.closest.check(
                    log_checker.read(branch.log, request.items),
                    branches_in(branch.log)._replace(t=np.array([where])),
                    request._replace(first=where) if algorithm.steers_by else None,
                )
            found.append((branch, _State(branch.state, pred, log_checker, path)))
        return found

    def graph(self) -> Graph:
        """The graph of the states found. Those that were not expanded are dead ends."""
        edges = self.edges[: self.expanded * self.actions.size]
        scale = math.lcm(*{chance.denominator for edge in edges for _, chance, _, _ in edge})
        if scale > 10**12:
            raise TooLarge("the algorithm's chances have no small common denominator")
        coin, rows = self.subject.algorithm.uses_eps_coin, []
        for edge in edges:
            outcomes: dict[int, tuple[int, int, int]] = {}
            for outcome, (number, chance, cost, _) in enumerate(edge):
                weight = chance.numerator * (scale // chance.denominator)
                key = outcome if coin else number  # other coins that lead to one state are merged
                _, before, paid = outcomes.get(key, (0, 0, 0))
                outcomes[key] = number, before + weight, paid + weight * cost
            rows.append(list(outcomes.values()))
        width = max(map(len, rows), default=1)
        table = np.array([row + [(0, 0, 0)] * (width - len(row)) for row in rows], np.int64)
        return Graph.of(self.actions, table.reshape(-1, width, 3), self.states, scale, coin)


Search = PackedSearch | Exploration


class StateSpace:
    """An algorithm's states on one short list, and the graphs that the games are played on."""

    def __init__(
        self,
        subject: Subject,
        n: int,
        k: int,
        paid: bool,
        needs_pred: bool = False,
        limits: Limits | None = None,
    ) -> None:
        require(
            n <= MAX_ITEMS, f"n must be at most {MAX_ITEMS}: there are n! states or more; try fuzz"
        )
        self.subject, self.n, self.k, self.needs_pred = subject, n, k, needs_pred
        self.actions, self.limits = actions_on(n, paid), limits or THOROUGH_LIMITS
        self.too_large: str | None = None  # why the search gave up

    @cached_property
    def search(self) -> Search:
        """The search of all the states, which runs when first asked for. It may have given up."""
        subject, n, k = self.subject, self.n, self.k
        if subject.has_packed_search:
            packed = PackedSearch(subject, n, k, self.actions, swaps=False, keep_edges=True)
            for _ in packed.run(MAX_EDGES // self.actions.size):
                pass
            if not (packed.complete or packed.closest.broken):
                self.too_large = f"too many states for a game at n={n}, ε=1/{k}; try a shorter list"
            return packed
        exploration = Exploration(subject, n, k, self.actions, self.needs_pred, self.limits)
        try:
            exploration.run()
        except TooLarge as error:
            self.too_large = str(error)
        return exploration

    @cached_property
    def graph(self) -> Graph:
        """The graph of the states, or of as many as the search found.

        PRED never moves in it, if the algorithm ignores PRED.
        """
        search = self.search
        if not (search.complete or (isinstance(search, Exploration) and search.expanded)):
            raise TooLarge(self.too_large or "stopped where another claim broke")
        return search.graph()

    def against(self, base: Base, graph: Graph | None = None) -> Graph:
        """The graph, or one derived from it, with all that the adversary can do for this base."""
        if base is Base.OPT:
            require_room(self.n, 1, self.n)  # before any search
        graph = self.graph if graph is None else graph
        ignores_pred = isinstance(self.search, Exploration) and self.search.ignores_pred
        if ignores_pred and base is Base.PRED:
            return graph.with_predictions(self.actions)
        return graph
