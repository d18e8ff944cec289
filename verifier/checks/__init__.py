"""Checking every claim on one trace. The modes of the verifier choose the traces."""

from typing import NamedTuple


class Effort(NamedTuple):
    """How much work the checks of one trace may do."""

    branches: int  # followed for an exact expectation
    requests: float  # served, over all the runs of a sample; far fewer for plain Python
    requests_to_refute: float  # the same, while the runs are on course to refute a claim
    opt_timeout: float  # seconds for exact OPT
    reference_items: float  # that the reference implementation may look at
    minimum_runs: int  # a user's class may do what is rare, so it gets these before any verdict
    witnesses: bool = True  # whether to record the traces that refute


THOROUGH = Effort(
    branches=30_000,
    requests=2e8,
    requests_to_refute=3e9,
    opt_timeout=10,
    reference_items=1e8,
    minimum_runs=1_024,
)
QUICK = Effort(
    branches=400,
    requests=5e5,
    requests_to_refute=1e7,
    opt_timeout=0.005,
    reference_items=3e4,
    minimum_runs=16,
)
