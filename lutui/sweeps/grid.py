"""What a sweep covers: traces × predictors × ε × algorithms × seeds.

A cell is one algorithm's run on one trace: the unit that is measured, and saved.
"""

import math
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
FIXED_TRACE_SEEDS = 5  # by default
GENERATED_TRACE_SEEDS = 20

# These are measured like algorithms, but serve no requests.
ACCESSES = "accesses"  # what the predictor's own list pays if its swaps are not charged
OPT_LOWER, OPT_UPPER = "opt-lower", "opt-upper"

Predictor = Rule | UserClass
Epsilons = Eps | Sequence[Eps]


class TraceMaker(Protocol):
    """Makes a trace for each seed. It travels to the workers, and the traces do not."""

    def load(self, seed: int) -> Trace: ...


@dataclass(frozen=True)
class Generated:
    """Makes each seed's trace from a generator's SPEC."""

    spec: str

    def load(self, seed: int) -> Trace:
        """Generate the trace for this seed."""
        return generate(self.spec, seed)


class Point(NamedTuple):
    """A trace, a predictor and k = 1/ε, at which every algorithm is run with every seed."""

    trace: str
    predictor: str
    k: int


@dataclass(frozen=True, eq=False)
class Grid:
    """All that a sweep measures: each algorithm at each point, with each seed."""

    traces: dict[str, Trace | TraceMaker]
    predictors: dict[str, Predictor]
    algorithms: dict[str, Algorithm | None]  # None for ACCESSES and OPT's bounds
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
        maker: Callable[[str], TraceMaker] = Generated,
    ) -> "Grid":
        """Build and check a grid from a sweep's options.

        What is not given comes from the trace, or else from the defaults.
        """
        fixed = source if isinstance(source, Trace) else None
        traces: dict[str, Trace | TraceMaker]
        if isinstance(source, Trace):
            traces = {source.title or "trace": source}
        else:
            generators = (GENERATORS.build(name_of(spec)) for spec in as_list(source, expand))
            traces = {spec: maker(spec) for spec in map(GENERATORS.spell, generators)}
        if predictor is None:
            predictor = OWN_PREDICTION if fixed and fixed.has_prediction else DEFAULT_PREDICTOR
        given = distinctly_named(as_list(predictor, expand), [*PREDICTORS.entries, OWN_PREDICTION])
        predictors = dict(_named_predictor(name, spec, fixed) for name, spec in given.items())
        default_k = fixed.k if fixed and fixed.k else DEFAULT_K
        ks = [default_k] if eps is None else _parse_ks(eps)
        algorithms = [*robust_algorithms(), *PAPERS_RIVALS] if algorithms is None else algorithms
        named = dict(_named_algorithms(algorithms))
        default_seeds = FIXED_TRACE_SEEDS if fixed else GENERATED_TRACE_SEEDS
        count = default_seeds if seeds is None else whole_number(seeds, "seeds")
        sizes = {"trace": len(traces), "predictor": len(predictors), "ε": len(ks), "seed": count}
        sizes["algorithm"] = len(named)
        for what, size in sizes.items():
            require(size > 0, f"a sweep needs at least one {what}")
        rows = math.prod(sizes.values())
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

    def with_algorithms(self, algorithms: Specs) -> "Grid":
        """The same grid with more algorithms, such as a baseline."""
        more = self.algorithms | dict(_named_algorithms(algorithms))
        return replace(self, algorithms=more)


class Cell(NamedTuple):
    """Identifies one run. What cannot change its cost is blank, so that points can share it."""

    trace: str
    seed: int
    predictor: str
    k: int
    algorithm: str


class Measurement(NamedTuple):
    """What a cell's run paid, in the full cost model, and the size of its trace."""

    items: int
    requests: int
    access: int
    paid_swaps: int = 0
    held_out_requests: int = 0
    held_out_cost: int = 0


def cell_at(grid: Grid, point: Point, seed: int, algorithm: str) -> Cell:
    """The cell that holds an algorithm's cost at this point and seed."""
    instance = grid.algorithms[algorithm]
    if instance is None:
        uses_eps = uses_coins = False
        uses_pred = algorithm == ACCESSES
    else:
        uses_eps, uses_pred, uses_coins = instance.uses_eps, instance.uses_pred, instance.uses_coins
    predictor = grid.predictors[point.predictor]
    noisy = not isinstance(predictor, Rule) or predictor.uses_coins or predictor.sees_future
    uses_seed = grid.generated or uses_coins or (uses_pred and noisy)
    return Cell(
        point.trace,
        seed if uses_seed else 0,
        point.predictor if uses_pred else "",
        point.k if uses_eps else 0,
        algorithm,
    )


def robust_algorithms() -> list[str]:
    """The names of the built-in algorithms that follow a prediction only as far as ε lets them."""
    built_in = {name: kind() for name, kind in ALGORITHMS.entries.items()}
    return [name for name, one in built_in.items() if one.uses_pred and one.uses_eps]


def algorithm_name(spec: str) -> str:
    """The name under which one algorithm's costs are kept."""
    names = [name for name, _ in _named_algorithms(spec)]
    require(len(names) == 1, f"name one algorithm, not {', '.join(names) or 'none'}")
    return names[0]


def _named_predictor(name: str, spec: Named, trace: Trace | None) -> tuple[str, Predictor]:
    """Build a predictor from its SPEC, and return it after the name that it is kept under."""
    if spec == OWN_PREDICTION and trace is not None:
        return name, Scenario.of(trace, predictor=spec).predictor
    predictor = predictor_named(spec)
    return PREDICTORS.spell(predictor) if isinstance(predictor, Rule) else name, predictor


def _parse_ks(eps: Epsilons) -> list[int]:
    """Each distinct 1/ε, from the smallest ε."""
    if isinstance(eps, str):
        eps = [value for value in eps.split(",") if value.strip()]
    return sorted({*map(parse_eps, eps if isinstance(eps, Sequence) else [eps])}, reverse=True)


def _named_algorithms(specs: Specs) -> Iterator[tuple[str, Algorithm | None]]:
    """Yield each name and algorithm that the SPECs give, with `all` and `opt` expanded."""
    reserved = [*ALGORITHMS.entries, ACCESSES, OPT_LOWER, OPT_UPPER]
    for given, spec in distinctly_named(as_list(specs, expand), reserved).items():
        name = canonical(given)
        if not isinstance(spec, str) or is_users(spec):
            yield given, algorithm_named(spec)
        elif name == "all":
            yield from _named_algorithms([*ALGORITHMS.entries])
        elif name == OPT:
            yield from _named_algorithms([OPT_LOWER, OPT_UPPER])
        elif name in (ACCESSES, OPT_LOWER, OPT_UPPER):
            yield name, None
        else:
            algorithm = algorithm_named(spec)
            yield ALGORITHMS.spell(algorithm), algorithm
