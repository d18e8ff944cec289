"""Proofs for every list length and every ε, which z3 checks by running lutui's code on symbols.

This module says which lemmas make up each proof, and what each of them rests on.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from itertools import product
from typing import NamedTuple

from lutui.advice import ski
from lutui.advice.runs import AdviceBound
from lutui.algorithms.alg import claims as alg_claims
from lutui.algorithms.switching import claims as switching_claims
from lutui.engine.claims import Claim
from verifier.proofs import alg, pairs, switching
from verifier.proofs.logic import Function, Lemma, Logic, Sample, Value, rebound, unchanged
from verifier.proofs.samples import Samples
from verifier.subject import Subject


class Proof(NamedTuple):
    """How one algorithm's claims are proved."""

    lemmas: Callable[[Subject], list[Lemma]]
    module: str  # of lutui: the text that it runs on symbols


def _move_to_front(subject: Subject) -> list[Lemma]:
    """The lemma that gives MTF's or MTF_ε's ratio to OPT."""
    rule: Value = subject.tested
    samples = Samples(subject)
    claim: Value = subject.algorithm.own_claims[0]
    name = rule.display.label
    request = Lemma(
        f"{name} by pairs", partial(pairs.move_to_front, rule), lambda: samples.requests
    )
    argue = partial(pairs.competitive_in_total, claim, rule)
    return [Lemma(f"{name}'s ratio", argue, samples.expected_totals, [request], [claim])]


def _alg(subject: Subject) -> list[Lemma]:
    """The lemmas that conclude ALG's claims."""
    reference: Value = subject.tested.verification.reference
    samples = Samples(subject)

    def of(kind: str) -> Callable[[], list[Sample]]:
        return lambda: samples.alg[kind]

    counting = Lemma("counting |INV|", partial(alg.counting, reference), of("Algorithm 1"))
    blocks = Lemma("blocks", partial(alg.blocks, reference), of("numbers"))
    first, second = (
        Lemma(name, partial(argue, reference), of(name), [counting, blocks], [claim])
        for name, argue, claim in (
            ("Algorithm 1", alg.algorithm_1, alg.REPAIRS_END),
            ("Algorithm 2", alg.algorithm_2, alg.THREE_SWAPS),
        )
    )
    both = [first, second]
    invariant = Lemma("the invariant", alg.invariant, of("numbers"), both, [alg_claims.INVARIANT])
    request = Lemma(
        "a request's cost", alg.request_costs, of("numbers"), both, alg_claims.ON_EACH_REQUEST
    )
    uses = [request, *_move_to_front(Subject.named("mtf-eps"))]
    totals = Lemma("ALG's totals", alg.total_costs, of("totals"), uses, alg.TOTALS)
    lazy = Lemma("the lazy step", pairs.lazy_step, lambda: samples.requests, (), [pairs.LAZY_STEP])
    return [invariant, *both, request, totals, lazy]


def _facts(samples: Callable[[], list[Sample]]) -> Lemma:
    """The lemma that concludes Facts 1 to 3, which thrifty and hedge share."""
    uses = [
        Lemma("Fact 1", pairs.first_requests, samples),
        Lemma("Fact 2", pairs.one_request, samples),
        *_move_to_front(Subject.named("mtf")),
    ]
    claims = switching_claims.FACT_1, switching_claims.FACT_2, switching_claims.FACT_3
    return Lemma("Facts 1 to 3", switching.facts, samples, uses, claims)


def _thrifty(subject: Subject) -> list[Lemma]:
    """The lemmas that conclude thrifty's claims."""
    samples, serve = Samples(subject), _serve_request(subject)
    facts = _facts(lambda: samples.requests)
    request = Lemma(
        "thrifty's request", partial(switching.thrifty_request, serve), facts.samples, [facts]
    )
    claims = switching_claims.T1, switching_claims.T2, *switching_claims.THRIFTY_TOTALS
    return [
        facts,
        Lemma("thrifty's totals", switching.thrifty_totals, facts.samples, [request], claims),
    ]


def _hedge(subject: Subject) -> list[Lemma]:
    """The lemmas that conclude hedge's claims."""
    samples, serve = Samples(subject), _serve_request(subject)
    facts = _facts(lambda: samples.requests)

    def later() -> list[Sample]:
        """The samples but for each first request, before which q is 0."""
        return [sample for sample in samples.requests if sample["q"]]

    argue = partial(switching.hedge_request, serve, serve.__globals__["_expect"])
    h1 = Lemma("hedge's request", argue, facts.samples, [facts], [switching_claims.H1])
    h2 = Lemma("hedge's logarithms", switching.hedge_logarithms, later, [h1], [switching_claims.H2])
    totals = Lemma(
        "hedge's totals", switching.hedge_totals, later, [h2], switching_claims.HEDGE_TOTALS
    )
    return [facts, h1, h2, totals]


def _serve_request(subject: Subject) -> Value:
    """The function with which the algorithm under test serves a request."""
    runner: Value = subject.tested.start(["a"], 2)
    return type(runner).serve_request


def ski_lemmas() -> list[Lemma]:
    """A lemma for each of the notes' bounds on ski rental, but for those that are misprinted."""
    lemmas = []
    for algorithm, bounds in ski.BOUNDS.items():
        for bound in (bound for bound in bounds if not bound.erratum):
            claim = Claim(bound.id, ski.TITLES[algorithm], bound.statement)
            argue = partial(_season, algorithm, bound, claim)
            lemmas.append(Lemma(bound.id, argue, partial(_seasons, algorithm), (), [claim]))
    return lemmas


def _season(algorithm: str, bound: AdviceBound[ski.SkiRun], claim: Claim, logic: Logic) -> None:
    """Prove that one bound on ski rental holds in every season that it applies to."""
    price, days, predicted = map(logic.integer, ("B", "S", "p"))
    logic.assume("the input is valid", (price >= 1) & (days >= 1) & (predicted >= 0))
    trust: Value = 0
    if algorithm == "4":
        trust = logic.integer("k")
        logic.assume("k is a day up to the price", (trust >= 1) & (trust <= price))
    elif algorithm == "7":
        trust = logic.real("α")
        logic.assume("α is between 0 and 1", (trust > 0) & (trust < 1))
    rules = {algorithm: _on_symbols(ski.ALGORITHMS[algorithm])}
    run = _on_symbols(ski.rent_or_buy)(price, days, predicted, algorithm, trust, rules)
    logic.observe("cost", run.cost)
    if _on_symbols(bound.applies)(run):
        logic.conclude(claim, run.cost <= _on_symbols(bound.limit)(run, run.opt.upper))


def _seasons(algorithm: str) -> Iterator[Sample]:
    """Some real runs of an algorithm for ski rental."""
    for price, days, predicted in product((2, 3), (1, 3, 4, 7), (1, 3)):
        trust = {"4": 2, "7": Fraction(1, 2)}.get(algorithm, 0)
        run = ski.rent_or_buy(price, days, predicted, algorithm, trust)  # type: ignore[arg-type]
        yield {**run.inputs(), "cost": run.cost}


def _on_symbols(function: Function) -> Function:
    """A function of the ski module, without the conversions that only plain numbers allow."""
    return rebound(
        function,
        int=unchanged,
        Fraction=lambda top, bottom=1: Fraction(1) * top / bottom,
        _checked_trust=lambda algorithm, price, trust: trust,
    )


PROOFS = {
    "alg": Proof(_alg, "algorithms.alg.reference"),
    "mtf": Proof(_move_to_front, "algorithms.classical"),
    "mtf-eps": Proof(_move_to_front, "algorithms.classical"),
    "thrifty": Proof(_thrifty, "algorithms.switching.thrifty"),
    "hedge": Proof(_hedge, "algorithms.switching.hedge"),
}
