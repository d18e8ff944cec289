"""The families that aim at a bound on the total: exact games on short lists, and two searches."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from lutui.engine.claims import CostBound, Setting
from lutui.engine.settings import CostModel
from lutui.support.errors import TooLarge
from lutui.user.classes import in_shared_processes
from verifier.checks import QUICK, THOROUGH
from verifier.checks.totals import why_vacuous
from verifier.formulas import OWN_SOURCE
from verifier.fuzz.cases import KS, CaseGenerator, Plan
from verifier.fuzz.costs import PatternCosts
from verifier.fuzz.patterns import MOST_BLOCKS, Pattern, lifted
from verifier.fuzz.search import (
    FINAL_RUNS,
    LONGEST_TRACE,
    SMALL_LIST,
    SWEPT_LIST,
    LongRunSearch,
    PatternSearch,
)
from verifier.report import LongRunRatio, Verdict
from verifier.states.cost_bounds import Judge
from verifier.states.explore import StateSpace
from verifier.states.fixed_traces import Cycle, cycle_of, worst_fixed
from verifier.states.graph import Graph, Limits, game_on, trace_of
from verifier.states.long_run import worst_long_run
from verifier.subject import Subject

SHORT_LISTS = 2, 3
QUICK_LIMITS = Limits(branches=5_000, distributions=100_000, cycles=30_000)

CASES_PER_SEARCH = 2
LATER_SEARCH = 0.3  # of the first one's budget
LONGEST_WITNESS = 150  # seconds, by the search's estimate, that a refutation's runs may take
STANDARD_ERRORS = 3  # by which a long-run ratio that is reported is below the mean of its runs
NEAR_A_BOUND = QUICK._replace(
    requests=20 * QUICK.requests, requests_to_refute=20 * QUICK.requests_to_refute
)
PAST_A_BOUND = QUICK._replace(requests_to_refute=THOROUGH.requests_to_refute)


def total_cost_bounds(subject: Subject) -> list[CostBound]:
    """The subject's bounds on the total cost."""
    return [bound for bound in subject.claims_of(CostBound) if not bound.each_request]


def targets_of(plan: Plan) -> list[CostBound]:
    """The bounds to search against: the user's, and of the others the tightest on each base.

    Whatever a search finds is tried on them all.
    """
    bounds, setting = (
        total_cost_bounds(plan.subject),
        Setting(plan.n or SMALL_LIST, plan.k or KS[0]),
    )
    declared = [bound for bound in bounds if bound.source != OWN_SOURCE]
    loosest_first = sorted(declared, key=lambda bound: bound.factor(setting), reverse=True)
    tightest = {bound.base: bound.id for bound in loosest_first}.values()
    return [bound for bound in bounds if bound.source == OWN_SOURCE or bound.id in tightest]


def _tightest_first(plan: Plan, bound: CostBound) -> list[int]:
    """The values of 1/ε to try, starting with the one at which the bound allows the least."""
    ks = [plan.k] if plan.k else KS
    return sorted(ks, key=lambda k: bound.factor(Setting(plan.n or SMALL_LIST, k)))


# The exact games


def short_lists(cases: CaseGenerator) -> None:
    """Solve the game for each bound on two and three items, as far as that is quick."""
    plan, subject, evidence = cases.plan, cases.subject, cases.evidence
    ks = {
        k
        for bound in total_cost_bounds(subject)
        for k in (_tightest_first(plan, bound)[0], plan.k or KS[-1])
        if subject.depends_on_eps(bound)
    }
    for n in (n for n in SHORT_LISTS if plan.n in (None, n)):
        for k in sorted(ks) or [plan.k or KS[0]]:
            setting = Setting(n, k, subject.cost_model)
            judge = Judge(StateSpace(subject, n, k, False, limits=QUICK_LIMITS), setting, "")
            for bound in total_cost_bounds(subject):
                if not cases.is_unrefuted(bound.id) or why_vacuous(bound, setting):
                    continue
                scope = subject.setting_text(bound, n, k)
                finding = replace(judge.judge(bound), scope=scope)
                if finding.verdict is Verdict.REFUTED:
                    evidence.closest[bound.id] = finding
                if finding.verdict is Verdict.REFUTED and bound.id in judge.ratios:
                    evidence.solved[bound.id] = finding, judge.excesses[bound.id]
                    _add_long_run(cases, bound, setting, float(judge.ratios[bound.id]))
    evidence.cases[cases.round.family] += cases.round.cases
    cases.made = cases.round.cases


def _lifted_cycles(cases: CaseGenerator, bound: CostBound, k: int) -> Iterator[Pattern]:
    """The worst cycles on two and three items, each as patterns on a longer list.

    They are the partial model's, which the full one comes to on a long list.
    """
    plan, model = cases.plan, CostModel.PARTIAL
    for n in SHORT_LISTS:
        with suppress(TooLarge):
            space = StateSpace(cases.subject, n, k, False, limits=QUICK_LIMITS)
            if not (graph := space.against(bound.base)).complete:
                return
            cycle = _worst_cycle(graph, bound).closed(graph)
            if cases.subject.cost_model is model and plan.n in (None, n):
                _add_long_run(cases, bound, Setting(n, k, model), float(cycle.ratio))
            trace = trace_of(cycle.lead_in + cycle.steps, graph.actions, n, k)
            for backwards in (False, True):
                pattern = lifted(trace, len(cycle.lead_in), backwards)
                if len(pattern.blocks) <= 4 * MOST_BLOCKS:
                    yield replace(pattern, n=plan.n or SWEPT_LIST)


def _worst_cycle(graph: Graph, bound: CostBound) -> Cycle:
    """The fixed cycle with the worst ratio to the bound's base that is quick to find."""
    game = game_on(graph, bound.base, CostModel.PARTIAL)
    worst = worst_long_run(game)
    if not graph.has_coins:
        return cycle_of(game, worst)
    return worst_fixed(game, worst, bound.base, CostModel.PARTIAL, 0, QUICK_LIMITS)[0]


# The searches


def _search_settings(cases: CaseGenerator, bound: CostBound) -> tuple[list[int], float, int]:
    """A search's values of 1/ε, its share of the usual budget, and its first list's length.

    The first search is the longest, and starts at the ε where the bound is tightest.
    """
    plan, ks = cases.plan, _tightest_first(cases.plan, bound)
    share = plan.scale * plan.searching
    if cases.index == 0:
        return ks, share, SMALL_LIST
    return [cases.random_k(), *ks], LATER_SEARCH * share, cases.between(4, 200)


def whole_traces(bound: CostBound, cases: CaseGenerator) -> None:
    """Search for traces whose total comes near the bound, and check the best."""
    plan, (ks, share, n) = cases.plan, _search_settings(cases, bound)
    budget = share * (0.4 if cases.subject.compiles else 1)
    search = PatternSearch(cases.subject, bound, ks, cases.rng, budget, plan.n, plan.paid)
    search.deadline = cases.deadline
    if cases.is_unrefuted(bound.id):
        for pattern in search.best(n)[: cases.round.cases]:
            cases.check(pattern.trace(), effort=NEAR_A_BOUND)
    cases.made = cases.round.cases


def long_runs(bound: CostBound, cases: CaseGenerator) -> None:
    """Search for the worst long-run ratio. If it is above the bound's, repeat it to a witness."""
    plan, (ks, share, n) = cases.plan, _search_settings(cases, bound)
    is_open = cases.is_unrefuted(bound.id)
    if is_open or cases.index == 0:
        budget = share * (1 if cases.subject.compiles else 1.5)
        search = LongRunSearch(cases.subject, bound, ks, cases.rng, budget, plan.n, plan.paid)
        search.seeks_witness, search.enough = is_open, search.enough if is_open else math.inf
        # The first is what a verdict rests on, so only a class far slower than most cuts it short.
        search.deadline = cases.deadline + (60 * plan.scale if cases.index == 0 else 0)
        cycles = [*_lifted_cycles(cases, bound, ks[0])] if share > LATER_SEARCH else []
        # What it finds is measured again in fresh processes, so it needs no confirming.
        best = in_shared_processes(partial(search.best, n, cycles), lambda patterns: True)[0]
        _measure_and_check(cases, search, best)
    cases.evidence.cases[cases.round.family] += cases.round.cases - cases.made
    cases.made = cases.round.cases


def _measure_and_check(cases: CaseGenerator, search: LongRunSearch, pattern: Pattern) -> None:
    """Record the pattern's long-run ratio, and check the bounds on a trace of it."""
    subject, bound = cases.subject, search.bound

    def costs_of(pattern: Pattern) -> PatternCosts:
        first = int(cases.rng.integers(2**31))
        runs = range(first, first + search.runs_for(pattern, FINAL_RUNS))
        return PatternCosts(subject, pattern, runs, spare=1)

    pattern = search.at_length(pattern, share=0.05)
    costs = costs_of(pattern)
    ratio = costs.long_run_ratio(bound.base, STANDARD_ERRORS)
    bounds = [each for each in total_cost_bounds(subject) if each.base is bound.base]
    witness = costs.cheapest_witness(bound) if search.share_of(costs) > 1 else None
    if witness and cases.is_unrefuted(bound.id) and _is_affordable(cases, search, *witness):
        longer = witness[0]
        cases.check(longer.trace(LONGEST_TRACE), only=[bound.id], effort=PAST_A_BOUND)
        if longer.cycles > pattern.cycles:  # then it gives the better estimate
            costs = costs_of(longer)
            ratio = costs.long_run_ratio(bound.base, STANDARD_ERRORS)
            if cases.is_unrefuted(bound.id):  # its cost did not keep up
                ratio = min(ratio, costs.ratio(bound.base, None, errors=STANDARD_ERRORS))
    else:
        cases.check(pattern.trace(), only=[each.id for each in bounds])
    for each in bounds:
        _add_long_run(cases, each, costs.setting(), ratio)


def _is_affordable(
    cases: CaseGenerator, search: LongRunSearch, pattern: Pattern, runs: float
) -> bool:
    """Whether there is time to check so many runs of the pattern."""
    allowed = LONGEST_WITNESS * cases.plan.scale * (1 if cases.index == 0 else LATER_SEARCH**2)
    return pattern.length <= LONGEST_TRACE and search.seconds(pattern, runs) <= allowed


def _add_long_run(cases: CaseGenerator, bound: CostBound, setting: Setting, ratio: float) -> None:
    """Add a long-run ratio to the evidence on a bound, if the bound applies in that setting."""
    if not bound.not_applicable(setting) and (factor := float(bound.factor(setting))):
        scope = cases.subject.setting_text(bound, setting.n, setting.k)
        cases.evidence.add_long_run(bound.id, LongRunRatio(ratio, factor, scope))
