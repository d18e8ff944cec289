"""`verify proof`: the theorems for every list length, every ε and every trace."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from operator import or_
from typing import Unpack

import numpy as np

from lutui.algorithms import ALGORITHMS
from lutui.engine.claims import Base, Claim, CostBound, Setting, never
from lutui.engine.compiled import running
from lutui.engine.settings import CostModel, Eps
from lutui.support import progress
from lutui.support.spec import Named, require
from lutui.support.text import counted
from verifier.formulas import OWN_SOURCE, evaluate
from verifier.modes import k_of
from verifier.proofs import PROOFS, Proof, ski_lemmas
from verifier.proofs.logic import Evaluator, Lemma, Logic, StepFailed, Value
from verifier.proofs.pairs import eps_inverse
from verifier.report import Finding, Job, Report, Table, Verdict, grouped
from verifier.subject import Subject, Theorem

SKI = "ski"  # in place of an algorithm's name

ON_TRUST = (
    "z3; induction; adding up over requests, items and pairs; that a request's coin is fair and "
    "independent of the past; the laws of ln; that hedge's floats are real numbers; and that the "
    "engine's lists move as the proofs' do, which is tested here and by `verify fuzz`."
)


def proof(
    algorithm: Named | None = None, *, eps: Eps | None = None, **theorem: Unpack[Theorem]
) -> Job:
    """Prove the theorems, as `lutui verify proof` does: by default, all that lutui has proofs of.

    A bound of the user's is proved if it follows from one of them, for every ε or for `eps`.
    """
    k, proofs = k_of(eps), _Proofs()
    has_own_bounds = any(theorem.values())
    if algorithm == SKI:
        require(not has_own_bounds, "the proofs for ski rental take no bounds of yours")
        return iter([proofs.report(proofs.of_ski(), {"algorithm": SKI})])
    if algorithm is None and not has_own_bounds:
        return _prove_everything(proofs)
    subject = Subject.named(algorithm, **theorem)
    require(
        proof_of(subject) is not None,
        f"there are proofs for {', '.join(PROOFS)} and {SKI}; "
        f"for {subject.name}, try verify fuzz or verify exhaustive",
    )
    return prove_subject(subject, k)


def proof_of(subject: Subject) -> Proof | None:
    """The proof that is about the subject's algorithm, if there is one."""
    names = (name for name in PROOFS if type(subject.algorithm) is ALGORITHMS.entries[name])
    return PROOFS.get(next(names, "")) if subject.cost_model is CostModel.FULL else None


def prove_subject(subject: Subject, k: int | None = None) -> Job:
    """Prove one algorithm's claims, and any bounds that the user gave."""
    proofs = _Proofs()
    findings = [grouped(finding) for finding in proofs.of_subject(subject, k)]
    yield proofs.report(findings, {"algorithm": subject.name})


def _prove_everything(proofs: "_Proofs") -> Job:
    """Prove every theorem. The claims of all but ALG get its name before their ids."""
    findings: list[Finding] = []
    with progress.task("Proving", len(PROOFS) + 1) as advance:
        for name in PROOFS:
            rival = name if findings else ""
            findings += (grouped(each, rival) for each in proofs.of_subject(Subject.named(name)))
            advance(1)
            yield proofs.report(findings, {})
        yield proofs.report(findings + proofs.of_ski(), {})


class _Proofs:
    """Checks lemmas, each of them once, and keeps what came of it."""

    def __init__(self) -> None:
        self.failures: dict[tuple[str, str], str | None] = {}  # by check, and lemma
        self.paths: dict[str, Counter[str]] = {}  # that reached each step, by lemma
        self.steps: list[tuple[str, str, int, int]] = []  # lemma, step, paths, and real cases

    def of_subject(self, subject: Subject, k: int | None = None) -> list[Finding]:
        """The findings on all that the subject's proof concludes, and on the user's bounds."""
        proof = proof_of(subject)
        assert proof is not None
        findings = {}
        for lemma in proof.lemmas(subject):
            for claim in lemma.claims:
                findings[claim.id] = self._finding(lemma, claim, _scope(subject, claim))
        proved = [each.claim for each in findings.values() if each.verdict is Verdict.PROVED]
        for bound in subject.claims_of(CostBound):
            if bound.source == OWN_SOURCE:
                findings[bound.id] = _own_bound(subject, bound, proved, k)
        if subject.mutant and subject.mutant.module != proof.module:
            why = "the planted bug is in code that the proof does not run; try verify fuzz"
            for id in (id for id, each in findings.items() if each.verdict is Verdict.PROVED):
                findings[id] = Finding(findings[id].claim, Verdict.INCONCLUSIVE, "not proved", why)
        return [*findings.values()]

    def of_ski(self) -> list[Finding]:
        """The findings on the lecture notes' bounds for ski rental."""
        scope = "every price, season, prediction and trust"
        findings = (self._finding(lemma, lemma.claims[0], scope) for lemma in ski_lemmas())
        return [replace(finding, group="lecture notes") for finding in findings]

    def report(self, findings: list[Finding], figures: dict[str, object]) -> Report:
        """A report with these findings, every step so far, and what is taken on trust."""
        keys = "lemma", "step", "paths", "real_cases"
        steps = [dict(zip(keys, row, strict=True)) for row in self.steps]
        table = Table("Steps", ("lemma", "step", "paths", "real cases"), [*self.steps])
        notes = [
            f"z3 proved {counted(len(steps), 'step')}, and real runs met the hypotheses of each. "
            "The proofs are ours, and not peer-reviewed.",
            f"Taken on trust: {ON_TRUST}",
        ]
        figures = figures | {"steps": steps, "on_trust": ON_TRUST}
        return Report([*findings], figures, details=[table], brief=True, notes=notes)

    def _finding(self, lemma: Lemma, claim: Claim, scope: str) -> Finding:
        """The finding on a claim that this lemma concludes. A lost proof refutes nothing."""
        if failure := self._failure(lemma):
            return Finding(claim, Verdict.INCONCLUSIVE, "not proved", failure)
        return Finding(claim, Verdict.PROVED, scope)

    def _failure(self, lemma: Lemma) -> str | None:
        """Why the lemma, or one that it uses, is not proved; None if all are.

        All go to the solver before any is tested on real runs, for its failures say more.
        """
        for check in (self._prove, self._test):
            for each in _with_all_used(lemma):
                if failure := self._run_once(check, each):
                    return failure
        return None

    def _run_once(self, check: Callable[[Lemma], None], lemma: Lemma) -> str | None:
        """Why this check of the lemma fails, or None if it passes."""
        key = check.__name__, lemma.name
        if key not in self.failures:
            self.failures[key] = None
            try:
                with progress.task(lemma.name), running("plain"):
                    check(lemma)
            except StepFailed as error:
                self.failures[key] = f"{lemma.name}: {error}"
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
                self.failures[key] = f"{lemma.name}: the code that it is about raised {error!r}"
        return self.failures[key]

    def _prove(self, lemma: Lemma) -> None:
        """Prove a lemma on symbols, or raise `StepFailed`."""
        from verifier.proofs.prover import Prover

        self.paths[lemma.name] = Prover(lemma).steps

    def _test(self, lemma: Lemma) -> None:
        """Raise `StepFailed` unless real runs reach each step of a proved lemma, and pass it."""
        proved, tested = self.paths[lemma.name], Evaluator(lemma).steps
        for step in [*proved, *tested, *(claim.statement for claim in lemma.claims)]:
            if not (proved[step] and tested[step]):
                where = "on any real run, so it may be vacuous" if proved[step] else "on symbols"
                raise StepFailed(f"the step “{step}” is not reached {where}")
        self.steps += ((lemma.name, step, proved[step], tested[step]) for step in proved)


def _with_all_used(lemma: Lemma) -> Iterator[Lemma]:
    """Every lemma that this one rests on, each after those that it uses, and last this one."""
    for used in lemma.uses:
        yield from _with_all_used(used)
    yield lemma


def _scope(subject: Subject, claim: Claim, k: int | None = None) -> str:
    """In words, the cases that a proof of the claim covers."""
    eps = ""
    if subject.depends_on_eps(claim):
        eps = f", eps=1/{k}" if k else ", every ε"
    scope = f"every list and trace{eps}"
    with_paid_swaps = Setting(2, 2, pred_swaps=1, opt=lambda: 1)
    if isinstance(claim, CostBound) and claim.not_applicable(with_paid_swaps):
        scope += ", if PRED moves only for free"
    return scope


def _own_bound(subject: Subject, bound: CostBound, proved: list[Claim], k: int | None) -> Finding:
    """The finding on a user's bound: whether it follows from a bound that is proved."""
    from verifier.proofs.prover import Prover

    declared = next((claim for claim in subject.algorithm.own_claims if claim.id == bound.id), None)
    hypotheses = never, declared and declared.not_applicable
    # No schedule costs less than OPT, so a ratio to OPT holds against PRED too.
    stronger = [
        claim
        for claim in proved
        if isinstance(claim, CostBound)
        and claim.not_applicable in hypotheses
        and claim.base in (bound.base, Base.OPT)
    ]
    formula = subject.smooth if bound.base is Base.PRED else subject.robust
    known = " or ".join(claim.right for claim in stronger)
    try:
        if not stronger or not (formula or declared in stronger):
            raise StepFailed("none is of this kind")
        if formula:
            Prover(Lemma(bound.id, partial(_is_no_less, formula, stronger, k), list))
    except StepFailed as error:
        why = f"it is not shown to follow from a proved bound: {error}"
        return Finding(bound, Verdict.INCONCLUSIVE, "not proved", why)
    return Finding(bound, Verdict.PROVED, _scope(subject, bound, k), f"it is at least {known}")


def _is_no_less(formula: str, bounds: list[CostBound], k: Value, logic: Logic) -> None:
    """Prove that a formula is at least one of the bounds' factors, at this 1/ε or at any."""
    n, k = logic.integer("n"), logic.constant(k) if k else eps_inverse(logic)
    logic.assume("a list has two items", n >= 2)

    def ln(value: Value) -> Value:
        return np.log(logic.constant(value))

    def power(base: Value, exponent: Value) -> Value:
        return logic.constant(base) ** exponent

    names = {"eps": 1 / k, "n": n, "ln": ln, "log": lambda x: ln(x) / ln(2), "power": power}
    factors = [bound.factor(Setting(n, k)) for bound in bounds]
    logic.assume("the logarithm in hedge's bound", ln(4 * k) == ln(4) + ln(k))
    yours = logic.constant(evaluate(formula, names))
    logic.prove("it is no smaller", reduce(or_, (yours >= factor for factor in factors)))
