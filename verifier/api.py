"""The verifier for scripts and notebooks: each command, run to its end."""

from collections import deque
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from verifier import jobs
from verifier.report import Report

Options = ParamSpec("Options")


def _finished(job: Callable[Options, jobs.Job]) -> Callable[Options, Report]:
    @wraps(job)
    def run(*args: Options.args, **options: Options.kwargs) -> Report:
        return deque(job(*args, **options), maxlen=1).pop()

    return run


everything = _finished(jobs.everything)
check_trace = _finished(jobs.check_trace)
fuzz = _finished(jobs.fuzz)
exhaustive = _finished(jobs.exhaustive)
worst_case = _finished(jobs.worst_case)
tradeoff = _finished(jobs.tradeoff)
lower_bounds = _finished(jobs.lower_bounds)
arithmetic = _finished(jobs.arithmetic)
mutants = _finished(jobs.mutants)
advice = _finished(jobs.advice)
