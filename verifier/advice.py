"""Checks of every bound that the lecture notes claim.

Search and ski rental are run on every input up to a size. Bin packing is run on planted optima and
adversarial orders. Its theorems are asymptotic, so an input over a bound refutes it only if the
excess keeps growing when the input is scaled up.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

from lutui.advice import binpack, search, ski
from lutui.advice.binpack import FIRST_FIT, RESERVE, ROBUST, ROOM, Packer, PackRun, SizeClass
from lutui.advice.inputs import read_sizes
from lutui.advice.runs import AdviceBound, AdviceRun, Number, NumberRange, R, rounded, spell
from lutui.engine.claims import Claim
from lutui.support import progress
from verifier.report import Finding, Report, Verdict


def check(
    seed: int = 0,
    searchers: Mapping[str, search.Searcher] = search.ALGORITHMS,
    rules: Mapping[str, ski.BuyingRule] = ski.ALGORITHMS,
    packers: Mapping[str, Packer] = binpack.ALGORITHMS,
) -> Report:
    """Check the claims about all three problems. The seed picks the bin-packing inputs."""
    return Report([*check_search(searchers), *check_ski(rules), *check_packing(seed, packers)])


def _claim(bound: AdviceBound[R], source: str) -> Claim:
    """The bound as a claim, for a finding to name."""
    return Claim(bound.id, source, bound.statement, erratum=bound.erratum)


# Search and ski rental

MAX_LENGTH = 33  # one past a power of two, where the logarithms step
MAX_PRICE = 12
SKI_ALPHAS = tuple(map(Fraction, ("1/3", "1/4", "1/2", "2/3", "3/4")))
# The option of `lutui advice` that sets each of a run's inputs.
OPTIONS = {
    "n": "-n",
    "r": "--request",
    "p": "--predicted",
    "B": "--price",
    "S": "--days",
    "k": "--k",
    "α": "--alpha",
}


def check_search(
    algorithms: Mapping[str, search.Searcher] = search.ALGORITHMS, longest: int = MAX_LENGTH
) -> list[Finding]:
    """Check the claims about search on every request and prediction, up to an array length."""
    runs = [
        search.search(search.SortedArray(range(1, n + 1)), request, predicted, name, algorithms)
        for n in range(1, longest + 1)
        for request, predicted, name in product(range(1, n + 1), range(1, n + 1), algorithms)
    ]
    scope = f"n ≤ {longest}, every r and p"
    bounds = _check_bounds(search.BOUNDS, search.TITLES, runs, lambda name: scope)
    return [_check_answers(runs, scope), *bounds]


def _check_answers(runs: list[search.SearchRun], scope: str) -> Finding:
    """Check that every search stays in the array, and ends on the request."""
    for run in runs:
        inside = all(1 <= position <= run.n for position in run.probes)
        if not (inside and run.probes[-1:] == [run.found] == [run.actual]):
            detail = f"answers {run.found} for {run.actual}" if inside else "probes off the array"
            return Finding(search.FINDS, Verdict.REFUTED, scope, detail, replay=_command(run))
    return Finding(search.FINDS, Verdict.PROVED, scope, f"{len(runs):,} cases")


def check_ski(
    algorithms: Mapping[str, ski.BuyingRule] = ski.ALGORITHMS, dearest: int = MAX_PRICE
) -> list[Finding]:
    """Check the claims about ski rental on every season, with prices up to `dearest`."""

    def scope(algorithm: str) -> str:
        """The inputs that an algorithm is run on, in words."""
        trusts = {"4": ", every k", "7": ", α = i/3, i/4"}.get(algorithm, "")
        return f"B ≤ {dearest}, S ≤ 4B+1, p ≤ 2B or S{trusts}"

    return _check_bounds(ski.BOUNDS, ski.TITLES, _ski_runs(algorithms, dearest), scope)


def _ski_runs(algorithms: Mapping[str, ski.BuyingRule], max_price: int) -> Iterator[ski.SkiRun]:
    """Run each algorithm with every price, season, prediction and trust in the scope."""
    with progress.task("Ski rental", max_price) as advance:
        # A price of 1 leaves nothing to decide, so it would make a poor first witness.
        for price in [*range(2, max_price + 1), 1]:
            trusts: dict[str, Iterable[Number]] = {"4": range(1, price + 1), "7": SKI_ALPHAS}
            # 4B + 1 is past the latest day of buying, B/(1 − 3/4).
            for days, name in product(range(1, 4 * price + 2), algorithms):
                predictions = sorted({*range(2 * price + 1), days}, reverse=True)
                for trust, predicted in product(trusts.get(name, [0]), predictions):
                    yield ski.rent_or_buy(price, days, predicted, name, trust, algorithms)
            advance(1)


def _check_bounds(
    table: Mapping[str, list[AdviceBound[R]]],
    sources: Mapping[str, str],
    runs: Iterable[R],
    scope: Callable[[str], str],
) -> list[Finding]:
    """A finding for each bound in the table. `sources` and `scope` go by the algorithm's name."""
    runs_of = defaultdict(list)
    for run in runs:
        runs_of[run.algorithm].append(run)
    return [
        _check_bound(bound, sources[algorithm], runs_of[algorithm], scope(algorithm))
        for algorithm, bounds in table.items()
        for bound in bounds
    ]


def _check_bound(bound: AdviceBound[R], source: str, runs: list[R], scope: str) -> Finding:
    """Check a bound on every run that it applies to. The witness is the first run over it."""
    covered = [run for run in runs if bound.applies(run)]
    verdict = Verdict.PROVED if covered else Verdict.VACUOUS
    detail = f"{len(covered):,} cases"
    replay = closest_run = None
    closest = (0.0, 0)
    for run in covered:
        limit = bound.limit(run, run.opt.upper)
        # Of runs that are equally close to the limit, the costliest has the most to show.
        closeness = (run.cost / float(limit), run.cost)
        if closeness > closest:
            closest, closest_run = closeness, run
        if run.cost > limit:
            inputs = ", ".join(f"{letter}={spell(value)}" for letter, value in run.inputs().items())
            verdict = Verdict.REFUTED
            detail = f"{inputs}: {run.cost} > {rounded(limit)}"
            replay = _command(run)
            break
    claim = _claim(bound, source)
    return Finding(claim, verdict, scope, detail, closest[0], replay=replay, advice_run=closest_run)


def _command(run: AdviceRun) -> str:
    """The command line that repeats a run of search or ski rental."""
    problem = "search" if isinstance(run, search.SearchRun) else "ski"
    options = " ".join(f"{OPTIONS[letter]} {value}" for letter, value in run.inputs().items())
    return f"lutui advice {problem} --algorithm {run.algorithm} {options}"


# Hard inputs for bin packing

UNIT = 1000  # sizes are in thousandths
# Just over 1/7, 1/6, 1/4, 1/3, 1/2 and 2/3, where one item fewer fits or the class changes.
BOUNDARY_SIZES = (143, 167, 251, 334, 501, 667)
PLANTED_BINS = 24
RANDOM_INPUTS = 24

Pattern = tuple[int, ...]  # the items of one full bin
Blocks = list[tuple[int, Pattern]]  # so many times this run of items, then the next


class HardInput(NamedTuple):
    """Items to pack, written as `--sizes` takes them, so that what is checked is what replays."""

    sizes: str
    opt: int | None  # known when planted


InputFamily = Callable[[int], HardInput]  # from a scale to the input of that size


def _families(seed: int) -> Iterator[InputFamily]:
    """Every family of hard inputs: planted optima in several orders, then the adversary's."""
    rng = random.Random(seed)
    for pattern in _boundary_patterns():
        yield from _orders([(PLANTED_BINS, pattern)], rng)
    # Halves kept apart by very small items, for an algorithm that does not look back.
    yield partial(_planted, [(PLANTED_BINS, (UNIT // 2, 1)), (1, (UNIT - PLANTED_BINS,))])
    for _ in range(RANDOM_INPUTS):
        bins = [(rng.randint(4, PLANTED_BINS // 2), _random_pattern(rng)) for _ in range(3)]
        yield from _orders(bins, rng)
    for (critical, tiny), filler in product([(3, 1), (7, 2), (4, 1)], range(4)):
        yield partial(_against_algorithm_6, critical, tiny, filler)


def _boundary_patterns() -> Iterator[Pattern]:
    """Full bins: as many of one boundary size as fit, or two such sizes, and one last item."""
    starts = [(size,) * (UNIT // size) for size in BOUNDARY_SIZES]
    starts += [(a, b) for a, b in product(BOUNDARY_SIZES, repeat=2) if a < b and a + b < UNIT]
    return ((*start, UNIT - sum(start)) for start in starts)


def _random_pattern(rng: random.Random) -> Pattern:
    """A full bin of random sizes near the boundary ones."""
    pattern: list[int] = []
    while left := UNIT - sum(pattern):
        size = rng.choice(BOUNDARY_SIZES) + rng.choice((-1, 0, 0, rng.randrange(80)))
        pattern.append(min(size, left))
    return tuple(pattern)


def _orders(bins: Blocks, rng: random.Random) -> Iterator[InputFamily]:
    """Families with these bins' items in four orders: by bin, ascending, descending, shuffled."""
    counts = Counter(size for times, pattern in bins for size in pattern * times)
    ascending: Blocks = [(counts[size], (size,)) for size in sorted(counts)]
    for order in (bins, ascending, ascending[::-1], rng.sample(ascending, len(ascending))):
        yield partial(_planted, order)


def _planted(blocks: Blocks, scale: int) -> HardInput:
    """The input that repeats each block `scale` times. Its items fill whole bins, which is OPT."""
    scaled = [(times * scale, pattern) for times, pattern in blocks]
    return HardInput(
        _as_text(scaled), sum(times * sum(pattern) for times, pattern in scaled) // UNIT
    )


def _against_algorithm_6(critical: int, tiny: int, filler: int, scale: int) -> HardInput:
    """An input on which Algorithm 6 opens too many critical bins, although r is right.

    It is made for β = critical/(critical + tiny). A bin that will be critical gets one item of
    just over 1/6. One that will be tiny gets just over 5/6 in larger items, which Algorithm 5 would
    put in its critical bins. Very small items come first, in proportion to `filler`, to fill the
    optimum's gaps.
    """
    cycle: Pattern = ()
    opened = 0
    for total in range(critical + tiny):
        is_critical = opened * (critical + tiny) < critical * total
        if is_critical:
            opened += 1
        cycle += (167,) if is_critical else (332, 332, 170)
    rounds = 60 * scale
    # A critical bin takes 10 filler items and a tiny one 30, so the filler ends with a whole cycle.
    filler_items = (10 * critical + 30 * tiny) * filler * 2 * scale
    head: Blocks = [(filler_items, (33,))]
    # Stop the cycles where Algorithm 5's tiny bins make r exactly β.
    too_long = read_sizes(_as_text([*head, (2 * rounds, cycle)]))
    packing = binpack.reserve_critical(too_long, critical * rounds, 0, ROOM)
    tiny_bins = [index for index, kind in enumerate(packing.bins) if kind is SizeClass.TINY]
    whole, part = divmod(packing.bin_of.index(tiny_bins[tiny * rounds]) - filler_items, len(cycle))
    blocks = [*head, (whole, cycle), (1, cycle[:part]), (critical * rounds, (501,))]
    return HardInput(_as_text(blocks), None)


def _as_text(blocks: Blocks) -> str:
    """Write blocks as `--sizes` takes them, such as `24x.21 3x(.5 .25)`."""

    def term(times: int, pattern: Pattern) -> str:
        """Write one pattern with its number of repeats."""
        sizes = " ".join(spell(Fraction(size, UNIT)).removeprefix("0") for size in pattern)
        if times == 1:
            return sizes
        return f"{times}x{sizes}" if len(pattern) == 1 else f"{times}x({sizes})"

    return " ".join(term(times, pattern) for times, pattern in blocks if times and pattern)


# Bin packing

PACKING_ALPHAS = (*(Fraction(i, 4) for i in range(5)), binpack.HIGHEST_CONSISTENT_ALPHA)
SCALES = (1, 3, 9)
MAX_SCALED = 4  # how many of a bound's worst inputs are scaled up

PackSettings = tuple[str, Number | None, Number, Number]  # algorithm, prediction, α, room
SETTINGS: list[PackSettings] = [
    (FIRST_FIT, None, 0, ROOM),
    (RESERVE, None, 0, ROOM),
    (RESERVE, None, 0, binpack.PRINTED_ROOM),
    # None is the right r; 0 and 1 are the furthest wrong.
    *((ROBUST, r, alpha, ROOM) for r, alpha in product((None, 0, 1), PACKING_ALPHAS)),
]


class PackingTrial(NamedTuple):
    """A packing of a hard input, with what it takes to repeat it at another scale."""

    family: InputFamily
    settings: PackSettings
    sizes: str
    run: PackRun

    def excess(self, bound: AdviceBound[PackRun]) -> Number:
        """By how many bins the packing is surely over the bound. Negative if it is under."""
        return self.run.cost - bound.limit(self.run, self.run.opt.upper)

    def share(self, bound: AdviceBound[PackRun]) -> float:
        """The number of bins, divided by the most that the bound may allow."""
        return self.run.cost / float(bound.limit(self.run, self.run.opt.upper))

    def as_replayed(self) -> "PackingTrial":
        """The same trial with OPT as its command would bracket it, not knowing what was planted."""
        opt = binpack.bracket(self.run.items)
        opt = NumberRange(opt.lower, min(opt.upper, self.run.cost))
        return self._replace(run=replace(self.run, opt=opt))

    @property
    def command(self) -> str:
        """The command line that repeats this packing."""
        algorithm, predicted, alpha, room = self.settings
        command = f'lutui advice binpack --algorithm {algorithm} --sizes "{self.sizes}"'
        if predicted is not None:
            command += f" --predicted {predicted}"
        if algorithm == ROBUST:
            command += f" --alpha {alpha}"
        if room != ROOM:
            command += f" --room {room}"
        return command


def check_packing(
    seed: int = 0, algorithms: Mapping[str, Packer] = binpack.ALGORITHMS
) -> list[Finding]:
    """Check the claims about bin packing on hard inputs, which the seed picks."""
    families = list(_families(seed))
    trials: list[PackingTrial] = []
    with progress.task("Bin packing", len(families)) as advance:
        for family in families:
            trials += _trials(family, 1, SETTINGS, algorithms)
            advance(1)
    scope = f"{len(families)} hard inputs"
    findings = [_check_feasibility(trials, scope)]
    for algorithm, bounds in binpack.BOUNDS.items():
        for bound in bounds:
            covered = [t for t in trials if t.run.algorithm == algorithm and bound.applies(t.run)]
            alphas = " ".join(map(rounded, sorted({trial.run.alpha for trial in covered})))
            verdict, detail, trial = _judge_packings(bound, covered, algorithms)
            finding = Finding(
                _claim(bound, binpack.SOURCES[algorithm]),
                verdict,
                f"{scope}, α = {alphas}" if algorithm == ROBUST else scope,
                detail,
                trial.share(bound),
                replay=None if verdict is Verdict.HELD else trial.command,
                advice_run=trial.run,
            )
            findings.append(finding)
    return findings


def _trials(
    family: InputFamily, scale: int, settings: list[PackSettings], algorithms: Mapping[str, Packer]
) -> Iterator[PackingTrial]:
    """Pack the family's input of this scale, once with each of the settings."""
    sizes, planted = family(scale)
    items = read_sizes(sizes)
    opt = binpack.bracket(items) if planted is None else NumberRange(planted, planted)
    for each in settings:
        yield PackingTrial(family, each, sizes, binpack.pack(items, *each, opt, algorithms))


def _check_feasibility(trials: list[PackingTrial], scope: str) -> Finding:
    """Check that every packing holds all its items, and overfills no bin."""
    for trial in trials:
        if fault := _packing_fault(trial.run):
            return Finding(binpack.FEASIBLE, Verdict.REFUTED, scope, fault, replay=trial.command)
    return Finding(binpack.FEASIBLE, Verdict.HELD, scope, f"{len(trials):,} packings")


def _packing_fault(run: PackRun) -> str | None:
    """Why the packing is not a legal one, or None if it is."""
    bin_of = run.packing.bin_of
    if len(bin_of) != len(run.items.sizes) or not set(bin_of) <= set(range(run.cost)):
        return "an item is in no bin"
    loads = [0] * run.cost
    for size, index in zip(run.items.sizes, bin_of, strict=True):
        loads[index] += size
    fullest = Fraction(max(loads), run.items.capacity)
    return f"a bin holds {rounded(fullest)}" if fullest > 1 else None


def _judge_packings(
    bound: AdviceBound[PackRun], trials: list[PackingTrial], algorithms: Mapping[str, Packer]
) -> tuple[Verdict, str, PackingTrial]:
    """The verdict on a bound, its reason, and the trial that breaks it or comes closest."""
    over = [trial for trial in trials if trial.excess(bound) > 0]
    if not over:
        closest = max(trials, key=lambda trial: trial.share(bound))
        # Where OPT is only bracketed, a packing may be neither within the bound nor over it.
        within = sum(t.run.cost <= bound.limit(t.run, t.run.opt.lower) for t in trials)
        undecided = f", {len(trials) - within} undecided" if within < len(trials) else ""
        return Verdict.HELD, f"{within:,} packings{undecided}", closest
    # The best witness is one that its own command shows to be over.
    over.sort(key=lambda trial: trial.as_replayed().share(bound), reverse=True)
    for witness in over[:MAX_SCALED]:
        scaled = [
            trial
            for scale in SCALES
            for trial in _trials(witness.family, scale, [witness.settings], algorithms)
        ]
        excess = [trial.excess(bound) for trial in scaled]
        # A constant excess, give or take rounding, would not double.
        growing = all(0 < 2 * a <= b for a, b in pairwise(excess))
        if not bound.asymptotic or (growing and all(bound.applies(t.run) for t in scaled)):
            detail = (
                f"{witness.run.cost} bins, OPT ≤ {witness.run.opt.upper};"
                f" excess {' → '.join(map(rounded, excess))} as it triples"
            )
            return Verdict.REFUTED, detail, witness
    detail = f"{len(over)} packings are over, but the excess does not grow"
    return Verdict.INCONCLUSIVE, detail, over[0]
