"""What verdicts rest on, beside the algorithm's claims. A report shows one when it fails."""

from lutui.algorithms import DEFAULT_ALGORITHM, algorithm_named
from lutui.engine.claims import Claim, Conformance, FairCoin
from lutui.user.policy import UserPolicy
from verifier.report import Finding, Verdict
from verifier.subject import Subject

LAZY_STEP = Claim("lazy-step", "ours", "PRED trails the raw predictor as the lazy step says")
OPT_BRACKET = Claim("opt-bracket", "ours", "OPT lies between the two ends of its bracket")
DEFINITION = Claim(Conformance.ID, "ours", "lists and charges are those of its definition")
COINS = Claim("coins", "ours", "its coins have their stated chances, and are independent")
USERS_COINS = Claim(
    "users-coins", "ours", "a class's coins have the chances asked for, and are independent"
)


def of(subject: Subject) -> dict[str, Claim]:
    """By id. A declared claim about the same thing takes the place of one."""
    algorithm, users = subject.algorithm, isinstance(subject.algorithm, UserPolicy)
    tossed = any(isinstance(claim, FairCoin) for claim in subject.claims.values())
    needed = (
        (LAZY_STEP, True),
        (OPT_BRACKET, True),
        (
            DEFINITION,
            algorithm.verification.reference is not None and DEFINITION.id not in subject.claims,
        ),
        (COINS, algorithm.uses_coins and not users and not tossed),
        (USERS_COINS, users or algorithm == algorithm_named(DEFAULT_ALGORITHM)),
    )
    return {ground.id: ground for ground, wanted in needed if wanted}


def under_totals(subject: Subject) -> list[str]:
    """The ids of all that a verdict on a total rests on, the subject's own such claims included."""
    own = (id for id, claim in subject.claims.items() if isinstance(claim, Conformance | FairCoin))
    return [*of(subject), *own]


def on_any_trace(subject: Subject) -> list[str]:
    """The ids of those that each trace tests anew."""
    return [id for id in of(subject) if id in (LAZY_STEP.id, DEFINITION.id)]


def held(ground: Claim, scope: str) -> Finding:
    return Finding(ground, Verdict.HELD, scope)
