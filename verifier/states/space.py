"""An algorithm's states on one short list, and the graphs that the games are played on."""

from functools import cached_property

from lutui.engine.claims import Base
from lutui.support.errors import TooLarge
from lutui.support.spec import require
from verifier.states.explore import Exploration
from verifier.states.graph import MAX_EDGES, Graph, actions_on, require_room
from verifier.states.packed import PackedSearch
from verifier.states.packed_kernels import MAX_ITEMS
from verifier.subject import Subject

Search = PackedSearch | Exploration


class StateSpace:
    def __init__(
        self, subject: Subject, n: int, k: int, paid: bool, needs_pred: bool = False
    ) -> None:
        require(
            n <= MAX_ITEMS, f"n must be at most {MAX_ITEMS}: there are n! states or more; try fuzz"
        )
        self.subject, self.n, self.k, self.needs_pred = subject, n, k, needs_pred
        self.actions = actions_on(n, paid)
        self.too_large: str | None = None  # why the search gave up

    @cached_property
    def search(self) -> Search:
        subject, n, k = self.subject, self.n, self.k
        if subject.has_packed_search:
            packed = PackedSearch(subject, n, k, self.actions, swaps=False, keep_edges=True)
            for _ in packed.run(MAX_EDGES // self.actions.size):
                pass
            if not (packed.complete or packed.closest.broken):
                self.too_large = f"too many states for a game at n={n}, ε=1/{k}; try a shorter list"
            return packed
        exploration = Exploration(subject, n, k, self.actions, self.needs_pred)
        try:
            exploration.run()
        except TooLarge as error:
            self.too_large = str(error)
        return exploration

    @cached_property
    def graph(self) -> Graph:
        """PRED never moves in it, if the algorithm ignores PRED. It may be only a beginning."""
        search = self.search
        if not (search.complete or (isinstance(search, Exploration) and search.expanded)):
            raise TooLarge(self.too_large or "stopped where another claim broke")
        return search.graph()

    def against(self, base: Base, graph: Graph | None = None) -> Graph:
        """The graph, or one derived from it, with all that the adversary can do for this base."""
        if base is Base.OPT:
            require_room(self.n, 1, self.n)  # before any search
        graph = self.graph if graph is None else graph
        blind = isinstance(self.search, Exploration) and self.search.blind
        return graph.with_predictions(self.actions) if blind and base is Base.PRED else graph
