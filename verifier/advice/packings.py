"""Bin packing, on planted optima and adversarial orders.

The theorems are asymptotic. An input over a bound is only a suspect: it refutes the bound if the
excess keeps growing when the input is scaled up.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise, product

from lutui.advice.binpack import (
    ALGORITHMS,
    BOUNDS,
    FEASIBLE,
    FIRST_FIT,
    HIGHEST_CONSISTENT_ALPHA,
    PRINTED_ROOM,
    RESERVE,
    ROBUST,
    ROOM,
    Packer,
    PackRun,
    pack,
)
from lutui.advice.bins import bracket
from lutui.advice.inputs import read_sizes
from lutui.advice.runs import AdviceBound, Number, NumberRange, rounded
from lutui.support import progress
from verifier.advice.families import InputFamily, families
from verifier.report import Finding, Verdict

ALPHAS = (*(Fraction(quarters, 4) for quarters in range(5)), HIGHEST_CONSISTENT_ALPHA)
SCALES = (1, 3, 9)
SUSPECTS = 4  # how many of a bound's worst inputs are scaled up

Setting = tuple[str, Number | None, Number, Number]  # algorithm, prediction, α, room

SETTINGS: list[Setting] = [
    (FIRST_FIT, None, 0, ROOM),
    (RESERVE, None, 0, ROOM),
    (RESERVE, None, 0, PRINTED_ROOM),
    # None is the right r; 0 and 1 are the furthest wrong.
    *((ROBUST, r, alpha, ROOM) for r, alpha in product((None, 0, 1), ALPHAS)),
]


@dataclass(frozen=True)
class PackingTrial:
    family: InputFamily
    setting: Setting
    sizes: str
    run: PackRun

    def limit(self, bound: AdviceBound[PackRun]) -> Number:
        return bound.limit(self.run, self.run.opt.upper)

    def share(self, bound: AdviceBound[PackRun]) -> float:
        return self.run.cost / float(self.limit(bound))

    def finding(
        self, bound: AdviceBound[PackRun], verdict: Verdict, scope: str, detail: str
    ) -> Finding:
        share, replay = self.share(bound), None if verdict is Verdict.HELD else self.command
        return Finding(
            bound.claim, verdict, scope, detail, share, replay=replay, advice_run=self.run
        )

    @property
    def command(self) -> str:
        algorithm, predicted, alpha, room = self.setting
        return (
            f'lutui advice binpack --algorithm {algorithm} --sizes "{self.sizes}"'
            + (f" --predicted {predicted}" if predicted is not None else "")
            + (f" --alpha {alpha}" if algorithm == ROBUST else "")
            + (f" --room {room}" if room != ROOM else "")
        )


def check_packing(seed: int = 0, algorithms: Mapping[str, Packer] = ALGORITHMS) -> list[Finding]:
    inputs = list(families(seed))
    trials: list[PackingTrial] = []
    with progress.task("Bin packing", len(inputs)) as advance:
        for family in inputs:
            trials += _trials(family, 1, SETTINGS, algorithms)
            advance(1)
    scope = f"{len(inputs)} hard inputs"
    return [
        _judge_feasibility(trials, scope),
        *(_judge(bound, trials, scope, algorithms) for bound in BOUNDS),
    ]


def _trials(
    family: InputFamily, scale: int, settings: list[Setting], algorithms: Mapping[str, Packer]
) -> Iterator[PackingTrial]:
    sizes, planted = family(scale)
    items = read_sizes(sizes)
    opt = bracket(items) if planted is None else NumberRange(planted, planted)
    for setting in settings:
        yield PackingTrial(family, setting, sizes, pack(items, *setting, opt, algorithms))


def _judge_feasibility(trials: list[PackingTrial], scope: str) -> Finding:
    for trial in trials:
        if fault := _fault(trial.run):
            return Finding(FEASIBLE, Verdict.REFUTED, scope, fault, replay=trial.command)
    return Finding(FEASIBLE, Verdict.HELD, scope, f"{len(trials):,} packings")


def _fault(run: PackRun) -> str | None:
    bin_of, loads = run.packing.bin_of, [0] * run.cost
    if len(bin_of) != len(run.items.sizes) or not set(bin_of) <= set(range(run.cost)):
        return "an item is in no bin"
    for size, index in zip(run.items.sizes, bin_of, strict=True):
        loads[index] += size
    fullest = Fraction(max(loads), run.items.capacity)
    return f"a bin holds {rounded(fullest)}" if fullest > 1 else None


def _judge(
    bound: AdviceBound[PackRun],
    trials: list[PackingTrial],
    scope: str,
    algorithms: Mapping[str, Packer],
) -> Finding:
    covered = [trial for trial in trials if bound.covers(trial.run)]
    if bound.algorithm == ROBUST:
        scope += ", α = " + " ".join(map(rounded, sorted({trial.run.alpha for trial in covered})))
    suspects = [trial for trial in covered if trial.run.cost > trial.limit(bound)]
    if not suspects:
        nearest = max(covered, key=lambda trial: trial.share(bound))
        # Where OPT is only bracketed, a packing may be neither within the bound nor over it.
        within = sum(t.run.cost <= bound.limit(t.run, t.run.opt.lower) for t in covered)
        undecided = f", {len(covered) - within} undecided" if within < len(covered) else ""
        return nearest.finding(bound, Verdict.HELD, scope, f"{within:,} packings{undecided}")
    suspects.sort(key=lambda trial: _as_replayed(trial).share(bound), reverse=True)
    for suspect in suspects[:SUSPECTS]:
        scaled = [
            trial
            for scale in SCALES
            for trial in _trials(suspect.family, scale, [suspect.setting], algorithms)
        ]
        excess = [trial.run.cost - trial.limit(bound) for trial in scaled]
        # A constant excess, give or take rounding, would not double.
        growing = all(0 < 2 * a <= b for a, b in pairwise(excess))
        if not bound.asymptotic or (growing and all(bound.covers(t.run) for t in scaled)):
            detail = (
                f"{suspect.run.cost} bins, OPT ≤ {suspect.run.opt.upper};"
                f" excess {' → '.join(map(rounded, excess))} as it triples"
            )
            return suspect.finding(bound, Verdict.REFUTED, scope, detail)
    detail = f"{len(suspects)} packings are over, but the excess does not grow"
    return suspects[0].finding(bound, Verdict.INCONCLUSIVE, scope, detail)


def _as_replayed(trial: PackingTrial) -> PackingTrial:
    """The command does not know a planted optimum, so the best witness is one it can bracket."""
    return replace(trial, run=replace(trial.run, bracket=bracket(trial.run.items)))
