"""The verifier for scripts and notebooks: each command, run to its end."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from verifier.advice import check as _check_advice
from verifier.modes import exhaustive as _exhaustive
from verifier.modes import fuzz as _fuzz
from verifier.modes import last_report, require_in_range, suite, trace
from verifier.modes import lower_bounds as _lower_bounds
from verifier.modes import mutants as _mutants
from verifier.modes import proof as _proof
from verifier.modes import tradeoff as _tradeoff
from verifier.modes import worst_case as _worst_case
from verifier.report import Job, Report

Options = ParamSpec("Options")


def _run_to_the_end(mode: Callable[Options, Job]) -> Callable[Options, Report]:
    """A function with the mode's options, which returns only its final report."""

    @wraps(mode)
    def run(*args: Options.args, **options: Options.kwargs) -> Report:
        return last_report(mode(*args, **options))

    return run


everything = _run_to_the_end(suite.everything)
check_trace = _run_to_the_end(trace.check_trace)
fuzz = _run_to_the_end(_fuzz.fuzz)
exhaustive = _run_to_the_end(_exhaustive.exhaustive)
worst_case = _run_to_the_end(_worst_case.worst_case)
tradeoff = _run_to_the_end(_tradeoff.tradeoff)
lower_bounds = _run_to_the_end(_lower_bounds.lower_bounds)
proof = _run_to_the_end(_proof.proof)
mutants = _run_to_the_end(_mutants.mutants)


def advice(*, seed: int = 0) -> Report:
    """Check the lecture notes' claims, as `lutui verify advice` does."""
    require_in_range(seed=seed)
    return _check_advice(seed)
