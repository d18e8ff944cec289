"""A list that serves keys one at a time, as they come.

The engine's lists have a fixed length. So this one keeps spare items at the back, where they change
no cost, and gives each new key the first of them. When they run out, it starts the built-in
algorithm and predictor again on a longer list, and replays the requests so far. A user's class,
which would see the spare items and must not run twice, is told of each new key. It runs in the
caller's process, for a live list is a single run.
"""

import math
import sys
from array import array
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from numbers import Rational, Real

import numpy as np

from lutui.algorithms import DEFAULT_ALGORITHM, algorithm_named
from lutui.engine.batch import Batch, Cost
from lutui.engine.coins import Coins, Outcomes
from lutui.engine.rule import Rule
from lutui.engine.settings import DEFAULT_K, CostModel, Eps, parse_eps
from lutui.engine.trace import Trace
from lutui.predictors import DEFAULT_PREDICTOR, foresight, predictor_named
from lutui.predictors.prediction import Predicting, UserPredicting, predicting
from lutui.predictors.recorded import recorded_in
from lutui.support.errors import InputError
from lutui.support.spec import Named, name_of, require, whole_number
from lutui.traces.keys import MAX_ITEMS, MAX_REQUESTS
from lutui.user.classes import UserClass
from lutui.user.policy import UserPolicy, UserRunner
from lutui.user.serving import PolicyRun, PredictorRun

GROWTH = 4
_GIVEN = "scores", "gaps"  # as predictors: what comes with each request
_MOST = sys.float_info.max


class LiveList:
    """A list that starts empty, and serves one key at a time.

    Its costs are those of `compare` on the same keys, with the same seed.
    """

    def __init__(
        self,
        algorithm: Named = DEFAULT_ALGORITHM,
        *,
        eps: Eps | None = None,
        predictor: Named | None = None,
        seed: int = 0,
        cost_model: str = "full",
    ) -> None:
        seed = whole_number(seed, "the seed")
        self.cost, self.requests = Cost(), 0
        self._algorithm = algorithm_named(algorithm, isolated=False)
        self._model = CostModel.named(cost_model)
        self._coins = _CoinsInBulk(DEFAULT_K if eps is None else parse_eps(eps), seed)
        self._names: list[str] = []
        self._numbers: dict[str, int] = {}
        self._room = 64  # for items
        # The history. A predictor reads the first two where they lie, so they have room to spare.
        self._items, self._values = np.zeros(256, np.int32), np.zeros(256)
        self._to, self._starts, self._dropped = array("i"), array("q", [0]), array("i")
        self._scores: dict[str, float] = {}
        self._broken = False
        self._source: str | Rule | UserClass | None = None
        self._predicting: Predicting | None = None
        self._start_algorithm()
        self._users_runs: list[PolicyRun | PredictorRun] = []
        if isinstance(self._runner, UserRunner):
            self._users_runs.append(self._runner.started(self._coins))
        if predictor is not None:
            self._choose(predictor)

    @property
    def order(self) -> list[str]:
        """The keys, front to back."""
        return [self._names[item] for item in self._runner.order()[: len(self._names)].tolist()]

    def request(self, key: object, *, score: float | None = None, gap: float | None = None) -> Cost:
        """Serve `str(key)`, and return what that cost. A new key joins at the back."""
        require(not self._broken, "an earlier request failed half-way; make a new list")
        name, t = str(key), self.requests
        full = len(self._names) == MAX_ITEMS and name not in self._numbers
        require(not full and t < MAX_REQUESTS, "the list is at a trace's limit")
        value = self._value(name, score, gap)
        self._broken = True
        if name not in self._numbers:
            self._add(name)
        if t == len(self._items):
            self._items = np.resize(self._items, GROWTH * t)
            self._values = np.resize(self._values, GROWTH * t)
            self._start_predictor()
        self._items[t], self._values[t] = self._numbers[name], value
        batch = Batch(t, self._items[t : t + 1], np.zeros(1, np.int32))
        if self._predicting:
            batch = self._predicting.moves(batch)
        self._to.append(batch.to.item())
        self._dropped.frombytes(batch.dropped.tobytes())
        self._starts.append(len(self._dropped))
        access, swaps = self._runner.serve(batch, self._coins)
        cost = Cost(self._model.convert(access.item(), 1), swaps.item())
        self.cost, self.requests, self._broken = self.cost.plus(cost), t + 1, False
        return cost

    def trace(self) -> Trace:
        """The requests so far, with ε and with their scores or gaps."""
        require(self.requests > 0, "the list has had no request yet")
        return replace(self._history(list(self._names)).prefix(self.requests), title="live list")

    def __repr__(self) -> str:
        return f"<LiveList: {len(self._names):,} keys, {self.requests:,} requests, {self.cost}>"

    def _choose(self, predictor: Named) -> None:
        """Fix the predictor, and start it."""
        source = str(predictor) if predictor in _GIVEN else predictor_named(predictor, False)
        if not isinstance(source, str) and (knows := foresight(source)):
            raise InputError(f"{name_of(predictor)} {knows}, so it cannot serve a live list")
        self._source = source
        if isinstance(source, UserClass) and self._algorithm.uses_pred:
            self._predicting = UserPredicting(source, [], self._coins.seed)
            self._users_runs.append(self._predicting.run)
        self._start_predictor()

    def _value(self, name: str, score: float | None, gap: float | None) -> float:
        """The number that the history keeps for this request, as a file's column would give it."""
        require(score is None or gap is None, "give a score or a gap, not both")
        kind, value = ("gaps", gap) if score is None else ("scores", score)
        if value is not None and not (isinstance(value, Real) and not (gap or 0) < 0):
            raise InputError(f"a score is a number, and a gap a number from 0; not {value!r}")
        if self._source is None:
            self._choose(DEFAULT_PREDICTOR if value is None else kind)
        if value is not None and self._source != kind:
            raise InputError(f'this list does not follow {kind}; make it with predictor="{kind}"')
        number = math.nan if value is None else _finite(value)
        if self._source != "scores":
            return number
        if not math.isnan(number):
            self._scores[name] = number
        return self._scores.get(name, -_MOST)

    def _add(self, name: str) -> None:
        """Put a new key at the back of the list, and make more room if need be."""
        if len(self._names) == self._room:
            self._room *= GROWTH
            self._start_predictor()
            if not isinstance(self._algorithm, UserPolicy):
                self._start_algorithm()
        self._numbers[name] = len(self._names)
        self._names.append(name)
        for run in self._users_runs:
            run.add_item(name)

    def _history(self, names: Sequence[str]) -> Trace:
        """A trace of the buffers, whose first `requests` rows are filled."""
        scores, gaps = (self._values if self._source == kind else None for kind in _GIVEN)
        return Trace(
            names,
            self._items,
            scores=scores,
            gaps=gaps,
            k=self._coins.k,
            seed=self._coins.seed or None,
        )

    def _with_spares(self) -> list[str]:
        """The names of the keys, and a blank for each spare item."""
        return self._names + [""] * (self._room - len(self._names))

    def _start_predictor(self) -> None:
        """Start a built-in predictor anew, and bring it up to date."""
        if isinstance(self._source, UserClass) or not self._algorithm.uses_pred:
            return
        history, t = self._history(self._with_spares()), self.requests
        rule = self._source if isinstance(self._source, Rule) else recorded_in(history)
        self._predicting = predicting(rule, history, self._coins.seed)
        served = Batch(0, self._items[:t], np.empty(t, np.int32))
        for batch in served.chunks(self._predicting.scanned):
            self._predicting.moves(batch)

    def _start_algorithm(self) -> None:
        """Start the algorithm anew, and bring it up to date."""
        names = [] if isinstance(self._algorithm, UserPolicy) else self._with_spares()
        self._runner = self._algorithm.start(names, self._coins.k)
        moves = map(np.array, (self._to, self._starts, self._dropped))
        for batch in Batch(0, self._items[: self.requests], *moves).chunks(self._runner.scanned):
            self._runner.serve(batch, self._coins)


def _finite(value: float) -> float:
    """The nearest finite float. A NumPy float is widened first, or the limit would overflow."""
    number = value if isinstance(value, Rational) else float(value)
    return float(min(max(number, -_MOST), _MOST))


class _CoinsInBulk(Coins):
    """The same coins, drawn ahead: drawing one takes as long as drawing thousands."""

    AHEAD = 4096

    def __init__(self, k: int, seed: int) -> None:
        super().__init__(k, seed)
        self._drawn: dict[str, tuple[object, int, Outcomes]] = {}

    def heads(self, start: int, stop: int) -> Outcomes:
        return self._ahead(Coins.heads, start, stop)

    def outcomes(self, chances: Sequence[Fraction], start: int, stop: int) -> Outcomes:
        return self._ahead(Coins.outcomes, start, stop, chances)

    def draws(self, start: int, stop: int) -> Outcomes:
        return self._ahead(Coins.draws, start, stop)

    def _ahead(
        self, draw: Callable[..., Outcomes], start: int, stop: int, *chances: object
    ) -> Outcomes:
        """What `draw` gives from `start` to before `stop`, from a batch that is drawn ahead."""
        known, first, outcomes = self._drawn.get(draw.__name__, ((), 0, None))
        if (
            outcomes is None
            or known != chances
            or not first <= start <= stop <= first + len(outcomes)
        ):
            first, outcomes = start, draw(self, *chances, start, stop + self.AHEAD)
            self._drawn[draw.__name__] = chances, first, outcomes
        return outcomes[start - first : stop - first]
