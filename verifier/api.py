"""The verifier for scripts and notebooks."""

from collections import deque

from lutui.engine.epsilon import Eps, parse_eps
from lutui.engine.trace import Trace
from lutui.spec import Named
from lutui.verdicts import Report
from verifier.fuzz import campaign
from verifier.fuzz.attack import Plan
from verifier.subject import Subject
from verifier.trace import verify_trace


def check_trace(
    trace: Trace,
    algorithm: Named | None = None,
    *,
    eps: Eps | None = None,
    predictor: Named | None = None,
    seed: int = 0,
    smooth: str | None = None,
    robust: str | None = None,
) -> Report:
    """As `lutui verify trace`."""
    subject = Subject.named(algorithm, smooth, robust)
    scenario = subject.scenario(trace, eps=eps, predictor=predictor, seed=seed)
    return deque(verify_trace(subject, scenario), maxlen=1).pop()


def fuzz(
    algorithm: Named | None = None,
    *,
    cases: int = 1_000,
    eps: Eps | None = None,
    seed: int = 0,
    smooth: str | None = None,
    robust: str | None = None,
) -> Report:
    """As `lutui verify fuzz`, in this process."""
    subject = Subject.named(algorithm, smooth, robust)
    plan = Plan(
        subject,
        seed,
        None if eps is None else parse_eps(eps),
        paid=subject.algorithm.answers_paid_swaps,
    )
    return deque(campaign.fuzz(plan, cases=cases, workers=1), maxlen=1).pop()
