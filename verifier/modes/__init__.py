"""A module for each command of the verifier, and here what they share.

A mode's entry point checks its options and returns a `Job`. The commands and `verifier.api` both
start there.
"""

from collections import deque
from dataclasses import replace

from lutui.engine.claims import ASSERTIONS
from lutui.engine.settings import Eps, parse_eps
from lutui.support.spec import whole_number
from lutui.user.policy import FailedAssertion
from verifier.checks import assertions
from verifier.report import Job, Report
from verifier.subject import Subject
from verifier.witnesses.repetition import with_growth
from verifier.witnesses.shrink import shrink

_RANGES = {"n": (2, 20_000), "seed": (0, 2**63 - 1), "workers": (1, 1024), "cases": (1, 10**18)}


def require_in_range(**options: object) -> None:
    """Refuse an `n`, `seed`, `workers` or `cases` that a command's parser would have refused."""
    for name, value in options.items():
        if value is not None:
            whole_number(value, name, *_RANGES[name])


def k_of(eps: Eps | None) -> int | None:
    """1/ε, if an ε is given."""
    return None if eps is None else parse_eps(eps)


def last_report(job: Job) -> Report:
    """Run the job to its end, and return its final report."""
    return deque(job, maxlen=1).pop()


def concluded(subject: Subject, job: Job) -> Job:
    """The job, with the ending that the modes share.

    A failed assert ends it as a refutation, and the last report says of each refuted bound whether
    its excess grows.
    """
    report = Report(figures={"algorithm": subject.name})
    try:
        for report in job:
            yield report
    except FailedAssertion as failure:
        others = [finding for finding in report.findings if finding.claim.id != ASSERTIONS.id]
        found = assertions.refuted(subject, failure)
        yield replace(report, findings=[found, *others])
        report = replace(report, findings=[shrink(subject, found), *others])
        yield report
    yield with_growth(subject, report)
