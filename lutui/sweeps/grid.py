"""What a sweep covers: traces × predictors × ε × algorithms × seeds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product
from typing import NamedTuple, Protocol

from lutui.algorithms import ALGORITHMS, algorithm_named
from lutui.engine.algorithm import Algorithm
from lutui.engine.rule import Rule
from lutui.engine.settings import DEFAULT_K, CostModel, Eps, parse_eps
from lutui.engine.trace import Trace
from lutui.predictors import DEFAULT_PREDICTOR, OWN_PREDICTION, PREDICTORS, predictor_named
from lutui.runs.compare import OPT
from lutui.runs.scenario import Scenario
from lutui.support.spec import (
    Named,
    Specs,
    as_list,
    canonical,
    distinctly_named,
    expand,
    is_users,
    name_of,
    parse_fraction,
    require,
    whole_number,
)
from lutui.traces import GENERATORS, generate
from lutui.user.classes import UserClass

PAPERS_RIVALS = ["mtf", "mtf-eps", "timestamp", "bit"]
MAX_ROWS = 2_000_000

# These are measured like algorithms, but serve no requests.
ACCESSES = "accesses"  # what the predictor's own list pays if its swaps are not charged
OPT_LOWER, OPT_UPPER = "opt-lower", "opt-upper"

Predictor = Rule | UserClass
Epsilons = Eps | Sequence[Eps]


class Maker(Protocol):
    """Makes a trace for each seed. It travels to the workers, and the traces do not."""

    def load(self, seed: int) -> Trace: ...


@dataclass(frozen=True)
class Generated:
    spec: str

    def load(self, seed: int) -> Trace:
        return generate(self.spec, seed)


class Point(NamedTuple):
    trace: str
    predictor: str
    k: int


@dataclass(frozen=True, eq=False)
class Grid:
    traces: dict[str, Trace | Maker]
    predictors: dict[str, Predictor]
    algorithms: dict[str, Algorithm | None]
    points: list[Point]
    seeds: range
    cost_model: CostModel
    holdout: Fraction  # the share of each trace, at its end, whose cost is also kept apart

    @classmethod
    def of(
        cls,
        source: Trace | str | Sequence[str],
        algorithms: Specs | None = None,
        *,
        predictor: Specs | None = None,
        eps: Epsilons | None = None,
        seeds: int | None = None,
        seed: int = 0,
        cost_model: str = "full",
        holdout: str | float | Fraction = 0,
        maker: Callable[[str], Maker] = Generated,
    ) -> "Grid":
        """What is not given comes from the trace, or else from the defaults."""
        traces: dict[str, Trace | Maker]
        if isinstance(source, Trace):
            own, traces = source, {source.title or "trace": source}
        else:
            specs = (
                GENERATORS.spell(GENERATORS.build(name_of(s))) for s in as_list(source, expand)
            )
            own, traces = None, {spec: maker(spec) for spec in specs}
        if predictor is None:
            predictor = OWN_PREDICTION if own and own.has_prediction else DEFAULT_PREDICTOR
        given = distinctly_named(as_list(predictor, expand), [*PREDICTORS.entries, OWN_PREDICTION])
        predictors = dict(_predictor(name, spec, own) for name, spec in given.items())
        ks = [(own and own.k) or DEFAULT_K] if eps is None else _ks(eps)
        algorithms = [*guarded(), *PAPERS_RIVALS] if algorithms is None else algorithms
        named = dict(_algorithms(algorithms))
        count = (5 if own else 20) if seeds is None else whole_number(seeds, "seeds")
        sizes = {"trace": len(traces), "predictor": len(predictors), "ε": len(ks), "seed": count}
        rows = 1
        for what, size in (sizes | {"algorithm": len(named)}).items():
            require(size > 0, f"a sweep needs at least one {what}")
            rows *= size
        require(rows <= MAX_ROWS, f"this sweep has {rows:,} rows; the limit is {MAX_ROWS:,}")
        seed = whole_number(seed, "the seed")
        model = CostModel.named(cost_model)
        share = parse_fraction(str(holdout), "the holdout")
        require(0 <= share < 1, f"the holdout must be at least 0 and below 1, not {holdout}")
        points = [Point(*point) for point in product(traces, predictors, ks)]
        return cls(traces, predictors, named, points, range(seed, seed + count), model, share)

    @property
    def generated(self) -> bool:
        """Whether each seed has its own trace, and not just its own coins."""
        return not isinstance(next(iter(self.traces.values())), Trace)

    @property
    def ks(self) -> list[int]:
        """Each 1/ε, from the smallest ε."""
        return sorted({point.k for point in self.points}, reverse=True)

    def measuring(self, algorithms: Specs) -> "Grid":
        """The same with more algorithms, such as a baseline."""
        more = self.algorithms | dict(_algorithms(algorithms))
        return replace(self, algorithms=more)


def guarded() -> list[str]:
    """The algorithms that follow a prediction, as far as ε lets them."""
    built_in = {name: kind() for name, kind in ALGORITHMS.entries.items()}
    return [name for name, one in built_in.items() if one.uses_pred and one.uses_eps]


def algorithm_name(spec: str) -> str:
    """The name under which one algorithm's costs are kept."""
    names = [name for name, _ in _algorithms(spec)]
    require(len(names) == 1, f"name one algorithm, not {', '.join(names) or 'none'}")
    return names[0]


def _predictor(name: str, spec: Named, trace: Trace | None) -> tuple[str, Predictor]:
    if spec == OWN_PREDICTION and trace is not None:
        return name, Scenario.of(trace, predictor=spec).predictor
    predictor = predictor_named(spec)
    return PREDICTORS.spell(predictor) if isinstance(predictor, Rule) else name, predictor


def _ks(eps: Epsilons) -> list[int]:
    if isinstance(eps, str):
        eps = [value for value in eps.split(",") if value.strip()]
    return sorted({*map(parse_eps, eps if isinstance(eps, Sequence) else [eps])}, reverse=True)


def _algorithms(specs: Specs) -> Iterator[tuple[str, Algorithm | None]]:
    reserved = [*ALGORITHMS.entries, ACCESSES, OPT_LOWER, OPT_UPPER]
    for given, spec in distinctly_named(as_list(specs, expand), reserved).items():
        name = canonical(given)
        if not isinstance(spec, str) or is_users(spec):
            yield given, algorithm_named(spec)
        elif name == "all":
            yield from _algorithms([*ALGORITHMS.entries])
        elif name == OPT:
            yield from _algorithms([OPT_LOWER, OPT_UPPER])
        elif name in (ACCESSES, OPT_LOWER, OPT_UPPER):
            yield name, None
        else:
            algorithm = algorithm_named(spec)
            yield ALGORITHMS.spell(algorithm), algorithm
